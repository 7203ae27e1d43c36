"""Decides what each edit does to the documents of a named type.

Accounts for each type whose documents changed although no edit was blamed.

The solver alone decides whether a type lost or gained documents. So an edit that the walk over the two
schemas misses is still reported, in vaguer words.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import islice

from specmill.core.phrases import Code, Span, say
from specmill.diff.counterexamples import (
    ExampleParts,
    SchemaExamples,
    WitnessMaker,
    distinct_values,
    values_in,
)
from specmill.diff.edits.align import Alignment, Spot
from specmill.diff.edits.keywords import values_in_words
from specmill.diff.edits.views import Edit, SpotScope
from specmill.diff.lineage import NO_TYPE, Lineage, Survivor, with_new_names
from specmill.diff.report import PROMISED, Compatibility
from specmill.diff.rules import RULES, Remark, Words, code
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import MOST_MEMBERS, Found, Term, TermLogic
from specmill.diff.solver.translate import Translator
from specmill.diff.verdicts import Evidence, Undone, Verdict
from specmill.diff.version_fields import Restamping
from specmill.schema.model import Node, Place, Schema, gather
from specmill.schema.values import Json

_MOST_LISTED = 200
"""A longer list of values is named as written, since each question about one value reads the whole list."""
_MOST_NEIGHBOURS = 12


class Judge:
    """Puts each edit that the alignment finds to the solver, within the whole of its type."""

    def __init__(self, old: Schema, new: Schema, lineage: Lineage, restamping: Restamping) -> None:
        """`old` is the schema of the `restamping`."""
        self._lineage, common = lineage, lineage.unchanged()
        self.logic = logic = TermLogic()
        self._old, self._new = self.sides = Translator(logic, old, common), Translator(logic, new, common)
        # The alignment asks questions in the middle of a search, so it has a solver of its own.
        self._alignment = Alignment(self._old, self._new, Solver(logic), lineage.successors)
        released, drafted = SchemaExamples(old), SchemaExamples(new)
        released.by_type = [(name, restamping.as_new(document)) for name, document in released.by_type]
        released.written = [(node, restamping.as_new(value)) for node, value in released.written]
        self._solver = solver = Solver(logic, partial(distinct_values, released, drafted))
        self.overall = cache(self._overall)
        self.warnings = released.warnings

        self._rejected = [each for each in released.by_type if self._is_rejected(*each)]
        valid = [each for each in released.written if solver.surely_holds(self._old.term(each[0]), each[1])]
        self._in_use = ExampleParts(self._old, solver, self._rejected, valid)
        old_parts = ExampleParts(self._old, solver, released.by_type, released.written)
        new_parts = ExampleParts(self._new, solver, drafted.by_type + released.by_type, drafted.written)
        self.witnesses = WitnessMaker(solver, restamping, (self._old, old_parts), (self._new, new_parts))

    def verdicts(self, owner: Survivor) -> Iterator[Verdict]:
        """A verdict on each edit in the type that has any effect, be it only on the wording."""
        old, new = self._nodes(owner)
        pair, any_verdict = self._alignment.start(old, new), False
        for spot, edits in self._alignment.spots(pair):
            reported: list[Verdict] = []
            for edit in sorted(edits, key=lambda edit: edit.last_resort):
                verdict = self._verdict(owner, spot, edit, edits)
                if verdict and edit.last_resort:
                    verdict = self._beyond(verdict, reported)
                if verdict:
                    reported.append(verdict)
                    any_verdict = True
                    yield verdict
        if not any_verdict and json.dumps(with_new_names(old, self._lineage.renamed)) != json.dumps(new):
            yield Verdict("respelled", owner, Edit(say(Words.RESPELLED), pair.new.place))

    def new_root(self, name: str) -> Iterator[Verdict]:
        """The verdict on a root that only held definitions, and is now the type `name`."""
        owner, rejected = (NO_TYPE, name), ~self._new.definition(name)
        evidence = self._evidence(owner, rejected)
        if evidence:
            edit = Edit(say(Words.ROOT_CONSTRAINED), self._new.schema.types[name].origin)
            as_object = rejected & rejected.logic.of_kind("object")
            yield Verdict("root-constrained", owner, edit, lost=replace(evidence, alone=as_object))

    def rejected_example(self, owner: Survivor) -> Evidence | None:
        """A released example of the type that NEW rejects."""
        for name, document in self._rejected:
            if name == owner[0]:
                return Evidence(owner, self._lost_documents(owner), Found(document))
        return None

    def despite(self, owner: Survivor, undone: Translator, lost: bool) -> Evidence | None:
        """Like `overall`, for the documents that are rejected even with some edits `undone`."""
        overall = self.overall(owner, lost)
        return overall and self._evidence(owner, overall.term & ~undone.definition(owner[1 if lost else 0]))

    def loss_in(self, owner: Survivor, term: Term) -> Evidence | None:
        """A document that the type lost, and that satisfies the term."""
        overall = self.overall(owner, True)
        return overall and self._evidence(owner, overall.term & term)

    def spot_around(self, owner: Survivor, place: Place, is_new: bool) -> Spot | None:
        """The innermost spot of the type in whose text the place lies, in NEW or else in OLD."""
        around = [
            spot
            for spot, _ in self._alignment.spots(self._alignment.start(*self._nodes(owner)))
            for part in (spot.pair.new if is_new else spot.pair.old).parts
            if part.origin.encloses(place)
        ]
        return around[-1] if around else None

    def _nodes(self, owner: Survivor) -> tuple[Node, Node]:
        old, new = self._old.schema, self._new.schema
        return old.types.get(owner[0], old.root), new.types.get(owner[1], new.root)

    def _evidence(self, owner: Survivor, term: Term) -> Evidence | None:
        answer = self._solver.decide(term)
        return Evidence(owner, term, answer) if answer else None

    def _lost_documents(self, owner: Survivor) -> Term:
        return self._old.definition(owner[0]) & ~self._new.definition(owner[1])

    def _is_rejected(self, name: str, document: Json) -> bool:
        heir = self._lineage.successors.get(name)
        return bool(heir and self._solver.surely_holds(self._lost_documents((name, heir)), document))

    def _overall(self, owner: Survivor, lost: bool) -> Evidence | None:
        """Any document that the type lost, or gained. None is the proof that there is none."""
        if NO_TYPE in owner:
            return None
        old, new = self._old.definition(owner[0]), self._new.definition(owner[1])
        if not lost or old is new:
            return self._evidence(owner, new & ~old)
        unaware = self._alignment.unaware(self._alignment.start(*self._nodes(owner)))
        return self._evidence(owner, old & ~new & unaware)

    def _verdict(self, owner: Survivor, spot: Spot, edit: Edit, neighbours: list[Edit]) -> Verdict | None:
        lost = self._loss(owner, spot, edit, neighbours)
        gained = self._effect(owner, spot, edit.gained[1], lost=False) if edit.gained else None
        if edit.if_harmless and (lost or gained):
            return None
        rule = edit.otherwise
        if lost and edit.lost:
            rule = edit.lost[0]
        elif gained and edit.gained:
            rule = edit.gained[0]
        if rule == "property-in-use":
            edit = replace(edit, words=say(Words.PROPERTY_IN_USE, code(edit.name)))
        if rule and edit.listed:
            fewer = (
                self._shown(owner, spot, edit.listed[0], True),
                self._shown(owner, spot, edit.listed[1], False),
            )
            edit = replace(edit, words=values_in_words(*fewer)) if any(fewer) else edit
        verdict = Verdict(rule, owner, edit, spot, lost, gained) if rule else None
        if verdict and verdict.renames_root:
            return replace(verdict, remarks=(say(Remark.ROOT_RENAMED, *map(Code, owner)),))
        return verdict

    def _beyond(self, verdict: Verdict, reported: list[Verdict]) -> Verdict | None:
        """The verdict if it is the first of its level, or a document shows it and none of the `reported`."""
        if all(RULES[each.rule].level != RULES[verdict.rule].level for each in reported):
            return verdict
        lost = bool(verdict.lost)
        evidence = verdict.evidence(lost)
        if not (evidence and evidence.spot and evidence.focus):
            return None
        # One edit stands for all that a free value must meet now, and for all that a new branch lets in.
        if lost:
            is_covered = evidence.spot.pair.old.term is self.logic.true and not verdict.edit.name
        else:
            is_covered = any(each.gained and not each.edit.last_resort for each in reported)
        if not is_covered:
            others = (shown.focus for each in reported if (shown := each.evidence(lost)) and shown.focus)
            own = self._effect(verdict.owner, evidence.spot, evidence.focus & ~self.logic.any(others), lost)
            if own and isinstance(own.answer, Found):
                return verdict.shown_by(own, lost)
        return None

    def _shown(self, owner: Survivor, spot: Spot, listed: Mapping[Term, Span], lost: bool) -> list[Span]:
        """Those that a whole document proves lost, or gained. Failing any, those that are undecided."""
        if len(listed) > _MOST_LISTED:
            return [*listed.values()]
        effects = {term: each for term in listed if (each := self._effect(owner, spot, term, lost))}
        proven = [term for term, each in effects.items() if isinstance(each.answer, Found)]
        return [listed[term] for term in proven or effects]

    def _effect(self, owner: Survivor, spot: Spot, focus: Term, lost: bool) -> Evidence | None:
        """A document that the type lost, or gained, and whose value at the spot satisfies `focus`."""
        overall = self.overall(owner, lost)
        if not overall or not self._solver.decide(spot.here(focus, lost)):
            return None
        evidence = self._evidence(owner, overall.term & spot.embed(focus, lost))
        return evidence and replace(evidence, spot=spot, focus=focus)

    def _loss(self, owner: Survivor, spot: Spot, edit: Edit, neighbours: list[Edit]) -> Evidence | None:
        if not edit.lost:
            return None
        if edit.lost[0] == "property-in-use":
            return self._use_in_example(owner, spot, edit)
        evidence = self._effect(owner, spot, edit.lost[1], lost=True)
        # To get past a new required property, a document would have to use a field that OLD lacks.
        avoidable = [
            each for each in neighbours if each is not edit and not (each.brought or each.if_harmless)
        ]
        others = [each.lost[1] for each in avoidable if each.lost]
        if evidence and 0 < len(others) <= _MOST_NEIGHBOURS:
            alone = spot.embed(edit.lost[1] & ~spot.pair.logic.any(others), lost=True)
            return replace(evidence, alone=evidence.term & alone)
        return evidence

    def _use_in_example(self, owner: Survivor, spot: Spot, edit: Edit) -> Evidence | None:
        """A released example that gives a newly declared property a value which NEW rejects."""
        assert edit.lost and edit.name is not None
        logic = spot.pair.logic
        for value in self._in_use.at(spot.pair.old.nodes):
            if self._solver.surely_holds(spot.here(edit.lost[1], lost=True), value):
                focus = edit.lost[1] & logic.at(edit.name, logic.one_of_values([value[edit.name]]))
                evidence = self._evidence(owner, self._lost_documents(owner) & spot.embed(focus, lost=True))
                if evidence:
                    return replace(evidence, spot=spot, focus=focus)
        return None


class Remainder:
    """Its methods look at the documents that are `lost`, or else at those that are gained."""

    def __init__(self, judge: Judge, lineage: Lineage, new: Schema) -> None:
        self._judge, self._lineage, self._new = judge, lineage, new

    def in_heirs(self, verdict: Verdict) -> Verdict:
        """A new property is a constraint, if a type that extends its owner had the name from elsewhere."""
        edit, spot, old = verdict.edit, verdict.spot, self._judge.sides[0].schema
        if verdict.rule != "property-added" or not (spot and edit.lost and all(verdict.owner)):
            return verdict
        for heir in self._lineage.users([verdict.owner])[1:]:
            parts = gather(self._new, [self._new.types[heir[1]]], {"allOf"})
            if not any(part is self._new.types[verdict.owner[1]] for part in parts):
                continue
            scope = reduce(SpotScope.of_property, spot.path, SpotScope(old, [old.types[heir[0]]]))
            if edit.name in scope.properties:
                evidence = self._judge.loss_in(heir, spot.embed(edit.lost[1], lost=True))
                if evidence and isinstance(evidence.answer, Found):
                    edit = replace(edit, words=say(Words.CONSTRAINT_ADDED, code(edit.name)))
                    return replace(verdict, rule="property-constrained", edit=edit, lost=evidence)
        return verdict

    def explained(self, verdicts: list[Verdict], lost: bool, exempt: Collection[Survivor]) -> list[Verdict]:
        """The verdicts, with one more for each changed type that has none in or below it, unless `exempt`."""
        verdicts, judge, users = list(verdicts), self._judge, self._lineage.users
        shown = [evidence for verdict in verdicts if (evidence := verdict.evidence(lost))]
        proven = set(users(each.owner for each in shown if isinstance(each.answer, Found)))
        suspected = set(users(each.owner for each in shown))
        left = (
            judge.overall(owner, lost) or (judge.rejected_example(owner) if lost else None)
            for owner in self._lineage.survivors
            if owner not in proven and owner not in exempt
        )
        for evidence in self._innermost_first(left):
            known = proven if isinstance(evidence.answer, Found) else suspected
            if evidence.owner not in known:
                known.update(users([evidence.owner]))
                suspected.update(known)
                self._blame(verdicts, evidence, lost)
        return verdicts

    def hidden(
        self,
        verdicts: list[Verdict],
        lost: bool,
        mode_of: Callable[[Survivor], Compatibility],
        is_unstable: Callable[[Survivor, tuple[str, ...]], object],
    ) -> Iterator[Verdict]:
        """Verdicts on the types whose own break was put down to a tolerated change in or below them."""
        users, audience = self._lineage.users, "senders" if lost else "receivers"
        shown = [(evidence.owner, verdict) for verdict in verdicts if (evidence := verdict.evidence(lost))]
        known = {owner for owner, verdict in shown if not verdict.spot}
        known.update(users(owner for owner, verdict in shown if verdict.level == "major"))
        suspects = [
            each
            for each in users(owner for owner, _ in shown)
            if each not in known and audience in PROMISED[mode_of(each)] and not is_unstable(each, ())
        ]
        if not suspects:
            return
        # A property that a base type lost or gained may show only in a closed type that extends it.
        declaring = "property-removed" if lost else "property-added"
        tolerated = (
            each
            for each in verdicts
            if each.level != "major"
            and (
                each.evidence(lost)
                or (each.rule == declaring and (lost or is_unstable(each.owner, each.path)))
            )
        )
        undone = Undone(self._judge.sides, self._lineage, tolerated, lost, is_unstable)
        for evidence in self._innermost_first(self._judge.despite(each, undone, lost) for each in suspects):
            if evidence.owner not in known:
                known.update(users([evidence.owner]))
                beside = (each.evidence(lost) for owner, each in shown if owner == evidence.owner)
                alone = undone.logic.all([evidence.term, *(~each.term for each in beside if each)])
                yield self._vague(replace(evidence, alone=alone), lost)

    def _innermost_first(self, found: Iterator[Evidence | None]) -> list[Evidence]:
        return sorted(filter(None, found), key=lambda each: -len(self._lineage.users([each.owner])))

    def _blame(self, verdicts: list[Verdict], evidence: Evidence, lost: bool) -> None:
        # A property of a base type matters only in a type that extends it and is closed.
        values = values_in(evidence.answer.value) if isinstance(evidence.answer, Found) else ()
        names = {
            name for value, _ in islice(values, MOST_MEMBERS) if isinstance(value, dict) for name in value
        }
        for index, verdict in enumerate(verdicts):
            fits = (
                verdict.rule == ("property-removed" if lost else "property-added")
                and verdict.edit.name in names
            )
            if fits and evidence.owner in self._lineage.users([verdict.owner]):
                verdicts[index] = verdict.shown_by(verdict.evidence(lost) or evidence, lost)
                return
        verdicts.append(self._vague(evidence, lost))

    def _vague(self, evidence: Evidence, lost: bool) -> Verdict:
        owner = evidence.owner
        words = Words.ACCEPTS_LESS if lost else Words.ACCEPTS_MORE
        if not isinstance(evidence.answer, Found):
            words = Words.RECOMBINED
        elif not self._judge.overall(owner, lost):
            words = Words.EXAMPLE_REJECTED
        edit = Edit(say(words), self._new.types[owner[1]].origin)
        return Verdict("schema-narrowed" if lost else "schema-widened", owner, edit).shown_by(evidence, lost)
