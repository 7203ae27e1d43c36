"""Accounts for each type whose documents changed although no edit was blamed.

The solver alone decides whether a type lost or gained documents. So an edit that the walk over the two
schemas misses is still reported, in vaguer words.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice

from specmill.core.phrases import say
from specmill.diff.edits.pairs import Edit
from specmill.diff.edits.views import SpotScope
from specmill.diff.judging.examples import values_in
from specmill.diff.judging.judge import Judge
from specmill.diff.judging.lineage import Lineage, Survivor
from specmill.diff.judging.undoing import Undone
from specmill.diff.judging.verdicts import Evidence, Verdict
from specmill.diff.report import PROMISED, Compatibility
from specmill.diff.sentences import Words, code
from specmill.diff.solver.answers import MOST_MEMBERS, Found
from specmill.schema.model import Schema
from specmill.schema.nodes import gather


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
