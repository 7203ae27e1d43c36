"""Decides what each edit does to the documents of a named type."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from specmill.diff.edits.align import Alignment, Spot
from specmill.diff.edits.pairs import Edit
from specmill.diff.judging.lineage import Lineage
from specmill.diff.judging.witnesses import Samples, weight
from specmill.diff.report import Level, Witness
from specmill.diff.rules import RULES
from specmill.diff.solver.answers import TOO_LARGE, Found, Unknown
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import Term, TermLogic
from specmill.diff.solver.translate import Translator
from specmill.schema.extended import ReferenceValidator
from specmill.schema.model import Place, Schema

Survivor = tuple[str, str]
"""The names of a type in OLD and in NEW."""

_MOST_NEIGHBOURS = 12


@dataclass(frozen=True)
class Evidence:
    """A document that is valid on one side only, as yet unconfirmed, or why none was found."""

    owner: Survivor
    term: Term
    answer: Found | Unknown


@dataclass(frozen=True)
class Verdict:
    rule: str
    words: str
    owner: Survivor
    place: Place
    former: Place | None = None
    steps: tuple[str, ...] = ()
    """The way from the type to the edit, as it is shown."""
    name: str | None = None
    """The property of the type that the way starts with."""
    about: str | None = None
    """The property at the end of the way that the edit is about."""
    lost: Evidence | None = None
    gained: Evidence | None = None

    @property
    def level(self) -> Level:
        return RULES[self.rule].level

    def evidence(self, lost: bool) -> Evidence | None:
        return self.lost if lost else self.gained

    def shown_by(self, evidence: Evidence, lost: bool) -> "Verdict":
        return replace(self, lost=evidence) if lost else replace(self, gained=evidence)


class Judge:
    def __init__(self, old: Schema, new: Schema, lineage: Lineage) -> None:
        self._schemas, self._examples = (old, new), Samples(old, new)
        logic, common = TermLogic(), lineage.unchanged()
        self._solver = Solver(logic, self._examples.samples)
        self._old, self._new = Translator(logic, old, common), Translator(logic, new, common)
        # The alignment asks questions in the middle of a search, so it has a solver of its own.
        self._alignment = Alignment(self._old, self._new, Solver(logic), lineage.successors)
        self._validators = ReferenceValidator(old), ReferenceValidator(new)
        self.overall = cache(self._overall)

    def _evidence(self, owner: Survivor, term: Term) -> Evidence | None:
        answer = self._solver.decide(term)
        return Evidence(owner, term, answer) if answer else None

    def _overall(self, owner: Survivor, lost: bool) -> Evidence | None:
        """Any document that the type lost, or gained. None is the proof that there is none."""
        old, new = self._old.definition(owner[0]), self._new.definition(owner[1])
        if not lost or old is new:
            return self._evidence(owner, new & ~old)
        return self._evidence(owner, old & ~new & self._alignment.unaware(self._alignment.of_types(*owner)))

    def verdicts(self, owner: Survivor) -> Iterator[Verdict]:
        any_verdict = False
        for spot, edits in self._alignment.spots(self._alignment.of_types(*owner)):
            levels = set()
            for edit in sorted(edits, key=lambda edit: edit.last_resort):
                verdict = self._verdict(owner, spot, edit, edits)
                if verdict and not (edit.last_resort and verdict.level in levels):
                    levels.add(verdict.level)
                    any_verdict = True
                    yield verdict
        old, new = (schema.types[name] for schema, name in zip(self._schemas, owner, strict=True))
        if not any_verdict and json.dumps(old) != json.dumps(new):
            yield Verdict("respelled", "written differently, with the same meaning", owner, new.origin)

    def _verdict(self, owner: Survivor, spot: Spot, edit: Edit, neighbours: list[Edit]) -> Verdict | None:
        lost = self._loss(owner, spot, edit, neighbours)
        gained = self._effect(owner, spot, edit.gained[1], lost=False) if edit.gained else None
        if lost and edit.lost:
            rule = edit.lost[0]
        elif gained and edit.gained:
            rule = edit.gained[0]
        elif edit.otherwise:
            rule = edit.otherwise
        else:
            return None
        routes = spot.routes
        name = next((route.name for route in routes if route.name is not None), edit.name)
        place, former = edit.place or spot.pair.new.place, None if edit.place else edit.former
        if rule == "property-removed":
            former = edit.former
        steps = tuple(route.label for route in routes)
        return Verdict(rule, edit.words, owner, place, former, steps, name, edit.name, lost, gained)

    def _effect(self, owner: Survivor, spot: Spot, focus: Term, lost: bool) -> Evidence | None:
        if (overall := self.overall(owner, lost)) and self._solver.decide(spot.here(focus, lost)):
            return self._evidence(owner, overall.term & spot.embed(focus, lost))
        return None

    def _loss(self, owner: Survivor, spot: Spot, edit: Edit, neighbours: list[Edit]) -> Evidence | None:
        if not edit.lost or not (evidence := self._effect(owner, spot, edit.lost[1], lost=True)):
            return None
        others = [each.lost[1] for each in neighbours if each.lost and each is not edit]
        if isinstance(evidence.answer, Found) and 0 < len(others) <= _MOST_NEIGHBOURS:
            # A document that shows this edit alone is the clearer one.
            alone = self._effect(owner, spot, edit.lost[1] & ~spot.pair.logic.any(others), lost=True)
            if alone and isinstance(alone.answer, Found):
                return alone
        return evidence

    def confirmed(self, evidence: Evidence, lost: bool) -> Witness | Unknown:
        if isinstance(evidence.answer, Unknown):
            return evidence.answer
        if weight(evidence.answer.value) is None:
            return TOO_LARGE
        owner, side = evidence.owner, 0 if lost else 1
        document = self._examples.dressed(
            self._schemas[side],
            owner[side],
            evidence.answer.value,
            partial(self._solver.surely_holds, evidence.term),
        )
        verdicts = [
            validator.accepts(schema.types[name], document)
            for validator, schema, name in zip(self._validators, self._schemas, owner, strict=True)
        ]
        if verdicts != [lost, not lost]:
            return Unknown("the validator did not confirm the document that was found")
        return Witness(owner[1], document)
