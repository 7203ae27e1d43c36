"""Decides what each edit does to the documents of a named type, and accounts for what no edit explains.

The solver alone decides whether a type lost or gained documents. So an edit that the alignment misses is
still reported, in vaguer words. Where a method takes `lost`, it looks at the documents that OLD accepts and
NEW rejects if that is true, and otherwise at those that NEW has gained.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import islice

from specmill.core.phrases import Code, Span, say
from specmill.diff.counterexamples import (
    CounterexampleMaker,
    ExampleParts,
    Refiner,
    SchemaExamples,
    distinct_values,
    values_in,
)
from specmill.diff.edits import Alignment, Edit, Location, LocationScope, kinds_changed
from specmill.diff.lineage import Lineage, TypePair, with_new_names
from specmill.diff.report import PROMISED, Compatibility
from specmill.diff.rules import Rule
from specmill.diff.sentences import Remark, Words, code
from specmill.diff.solver import MOST_MEMBERS, Found, Solver, Term, TermLogic, Translator
from specmill.diff.verdicts import Evidence, Undone, Verdict
from specmill.diff.version_fields import VersionSubstitution
from specmill.schema.model import Place, gather

_MOST_LISTED = 200
"""A sentence omits the changed values that the rest of the type rejects anyway, unless there are more than
these. Checking more would take quadratic time, since each question reads the whole list."""
_MOST_NEIGHBOURS = 12
"""Beside more edits than these, a counterexample is not asked to avoid them."""


class Judge:
    """Puts the edits to the solver, each within the whole of its type."""

    def __init__(self, lineage: Lineage, versions: VersionSubstitution) -> None:
        self._lineage, common = lineage, lineage.unchanged()
        self.logic = logic = TermLogic()
        self._old, self._new = Translator(logic, lineage.old, common), Translator(logic, lineage.new, common)
        self.undone = partial(Undone, (self._old, self._new), lineage)
        """Makes an `Undone` for these two schemas."""
        # The alignment asks questions in the middle of a search, so it has a solver of its own.
        self._alignment = Alignment(self._old, self._new, Solver(logic), lineage.new_names)
        old, new = SchemaExamples(lineage.old, versions.as_new), SchemaExamples(lineage.new)
        self._solver = solver = Solver(logic, partial(distinct_values, old, new))
        self.overall = cache(self._overall)
        """A memoised `_overall`."""
        self.warnings = old.warnings

        self._rejected_examples = [
            (name, document)
            for name, document in old.by_type
            if name in lineage.new_names
            and solver.surely_holds(self._lost_documents(TypePair(name, lineage.new_names[name])), document)
        ]
        valid = [
            (node, value) for node, value in old.by_node if solver.surely_holds(self._old.term(node), value)
        ]
        # Only these examples can show that a newly declared name was in use already.
        self._values_in_use = ExampleParts(self._old, solver, self._rejected_examples, valid)
        old_parts = ExampleParts(self._old, solver, old.by_type, old.by_node)
        new_parts = ExampleParts(self._new, solver, new.by_type + old.by_type, new.by_node)
        refiners = Refiner(self._old, old_parts, solver), Refiner(self._new, new_parts, solver)
        self.counterexamples = CounterexampleMaker(solver, lineage, versions, refiners)

    def verdicts(self) -> Iterator[Verdict]:
        """Yields a verdict on each edit that has any effect, even if only on the wording."""
        for owner in self._lineage.survivors:
            yield from self._type_verdicts(owner)
        for root in self._lineage.roots:
            if root.new and not root.old:
                yield from self._new_root_verdicts(root)
            elif self._lineage.has_one_file and not root.name:
                yield from self._type_verdicts(root)

    def location_around(self, owner: TypePair, place: Place, in_new: bool) -> Location | None:
        """Finds the innermost location of the type in whose text the place lies, in NEW or else in OLD."""
        around = [
            location
            for location, _ in self._alignment.locations(self._alignment.start(*self._lineage.nodes(owner)))
            for part in (location.pair.new if in_new else location.pair.old).parts
            if part.origin.encloses(place)
        ]
        return around[-1] if around else None

    def _overall(self, owner: TypePair, lost: bool) -> Evidence | None:
        """Finds any document that the type lost or gained. None is the proof that there is none.

        A document that uses a newly declared optional property does not count as lost.
        """
        if not all(owner):
            return None
        old, new = self._old.definition(owner.old), self._new.definition(owner.new)
        if not lost or old is new:
            return self._evidence(owner, new & ~old)
        avoids_new_names = self._alignment.avoids_new_names(
            self._alignment.start(*self._lineage.nodes(owner))
        )
        return self._evidence(owner, old & ~new & avoids_new_names)

    def _lost_documents(self, owner: TypePair) -> Term:
        return self._old.definition(owner.old) & ~self._new.definition(owner.new)

    def _evidence(
        self, owner: TypePair, term: Term, location: Location | None = None, focus: Term | None = None
    ) -> Evidence | None:
        answer = self._solver.decide(term)
        return Evidence(owner, term, answer, location, focus) if answer else None

    def _such_that(self, owner: TypePair, term: Term, lost: bool) -> Evidence | None:
        """Like `overall`, for the documents that satisfy the term."""
        overall = self.overall(owner, lost)
        return overall and self._evidence(owner, overall.term & term)

    def _effect(self, owner: TypePair, location: Location, focus: Term, lost: bool) -> Evidence | None:
        """Like `overall`, for the documents whose value at the location satisfies `focus`."""
        overall = self.overall(owner, lost)
        if not overall or not self._solver.decide(location.here(focus, lost)):
            return None
        return self._evidence(owner, overall.term & location.in_document(focus, lost), location, focus)

    # The edits that the alignment finds

    def _type_verdicts(self, owner: TypePair) -> list[Verdict]:
        old, new = self._lineage.nodes(owner)
        verdicts: list[Verdict] = []
        for location, edits in self._alignment.locations(self._alignment.start(old, new)):
            reported: list[Verdict] = []
            for edit in sorted(edits, key=lambda edit: edit.last_resort):
                verdict = self._verdict(owner, location, edit, edits)
                if verdict and edit.last_resort:
                    verdict = self._unless_covered(verdict, reported)
                if verdict:
                    reported.append(verdict)
            verdicts += reported
        if not verdicts and json.dumps(with_new_names(old, self._lineage.renamed)) != json.dumps(new):
            return [Verdict(Rule.RESPELLED, owner, Edit(Rule.RESPELLED.say(), new.origin))]
        return verdicts

    def _new_root_verdicts(self, root: TypePair) -> Iterator[Verdict]:
        """Judges a root that only held definitions, and now has rules."""
        rejected = ~self._new.definition(root.new)
        if evidence := self._evidence(root, rejected):
            edit = Edit(Rule.ROOT_CONSTRAINED.say(), self._lineage.new.types[root.new].origin)
            as_object = rejected & self.logic.of_kind("object")
            yield Verdict(Rule.ROOT_CONSTRAINED, root, edit, lost=replace(evidence, alone=as_object))

    def _verdict(
        self, owner: TypePair, location: Location, edit: Edit, neighbours: list[Edit]
    ) -> Verdict | None:
        lost = self._loss(owner, location, edit, neighbours)
        gained = edit.gained and self._effect(owner, location, edit.gained.values, lost=False)
        claim = edit.lost if lost else edit.gained if gained else None
        rule = claim.rule if claim else edit.otherwise
        if not rule or (claim and edit.if_harmless):
            return None
        if rule is Rule.PROPERTY_IN_USE:
            edit = replace(edit, sentence=rule.say(code(edit.name)))
        if edit.listed:
            lost_values = self._confirmed_values(owner, location, edit.listed[0], lost=True)
            gained_values = self._confirmed_values(owner, location, edit.listed[1], lost=False)
            if lost_values or gained_values:
                edit = replace(edit, sentence=kinds_changed(lost_values, gained_values))
        verdict = Verdict(rule, owner, edit, location, lost, gained)
        if verdict.renames_root:
            return replace(verdict, remarks=(say(Remark.ROOT_RENAMED, *map(Code, owner)),))
        return verdict

    def _loss(
        self, owner: TypePair, location: Location, edit: Edit, neighbours: list[Edit]
    ) -> Evidence | None:
        """Finds a document that the edit loses. `neighbours` are all the edits at the location."""
        if not edit.lost:
            return None
        if edit.lost.rule is Rule.PROPERTY_IN_USE and edit.name is not None:
            return self._use_in_example(owner, location, edit.name, edit.lost.values)
        evidence = self._effect(owner, location, edit.lost.values, lost=True)
        # A new required property cannot be avoided, since the document would need a field that OLD lacks.
        avoidable = (
            other for other in neighbours if other is not edit and not (other.added or other.if_harmless)
        )
        others = [other.lost.values for other in avoidable if other.lost]
        if evidence and 0 < len(others) <= _MOST_NEIGHBOURS:
            alone = location.in_document(edit.lost.values & ~self.logic.any(others), lost=True)
            return replace(evidence, alone=evidence.term & alone)
        return evidence

    def _use_in_example(
        self, owner: TypePair, location: Location, name: str, rejected: Term
    ) -> Evidence | None:
        """Finds an example of OLD that gives a newly declared property a value which NEW rejects."""
        for value in self._values_in_use.at(location.pair.old.nodes):
            if self._solver.surely_holds(location.here(rejected, lost=True), value):
                focus = rejected & self.logic.at(name, self.logic.one_of_values([value[name]]))
                term = self._lost_documents(owner) & location.in_document(focus, lost=True)
                if evidence := self._evidence(owner, term, location, focus):
                    return evidence
        return None

    def _confirmed_values(
        self, owner: TypePair, location: Location, listed: Mapping[Term, Span], lost: bool
    ) -> list[Span]:
        """Keeps the listed values that a whole document proves lost or gained, or else the undecided ones."""
        if len(listed) > _MOST_LISTED:
            return [*listed.values()]
        effects = {term: effect for term in listed if (effect := self._effect(owner, location, term, lost))}
        proven = [term for term, effect in effects.items() if effect.is_proof]
        return [listed[term] for term in proven or effects]

    def _unless_covered(self, verdict: Verdict, reported: list[Verdict]) -> Verdict | None:
        """Keeps a `last_resort` verdict if it is the first of its level, or a document shows it alone."""
        if all(other.rule.entry.level != verdict.rule.entry.level for other in reported):
            return verdict
        lost = bool(verdict.lost)
        evidence = verdict.evidence(lost)
        if not (evidence and evidence.location and evidence.focus):
            return None
        # Where OLD allowed any value, one edit covers every new limit. One new branch covers every gain.
        if lost:
            is_covered = evidence.location.pair.old.term is self.logic.true and not verdict.edit.name
        else:
            is_covered = any(other.gained and not other.edit.last_resort for other in reported)
        if is_covered:
            return None
        others = (theirs.focus for other in reported if (theirs := other.evidence(lost)) and theirs.focus)
        alone = self._effect(verdict.owner, evidence.location, evidence.focus & ~self.logic.any(others), lost)
        return verdict.with_evidence(alone, lost) if alone and alone.is_proof else None

    # What those edits leave unexplained

    def in_subtypes(self, verdict: Verdict) -> Verdict:
        """Makes a new property a constraint if a subtype had that property already, and loses documents."""
        edit, location, old, new = verdict.edit, verdict.location, self._lineage.old, self._lineage.new
        if verdict.rule is not Rule.PROPERTY_ADDED or not (location and edit.lost and all(verdict.owner)):
            return verdict
        for user in self._lineage.with_users([verdict.owner])[1:]:
            bases = gather(new, [new.types[user.new]], {"allOf"})
            if not any(base is new.types[verdict.owner.new] for base in bases):
                continue
            scope = reduce(
                LocationScope.of_property, location.path, LocationScope(old, [old.types[user.old]])
            )
            if edit.name in scope.properties:
                evidence = self._such_that(user, location.in_document(edit.lost.values, lost=True), True)
                if evidence and evidence.is_proof:
                    edit = replace(edit, sentence=Rule.PROPERTY_CONSTRAINED.say(code(edit.name)))
                    return replace(verdict, rule=Rule.PROPERTY_CONSTRAINED, edit=edit, lost=evidence)
        return verdict

    def add_unexplained(self, verdicts: list[Verdict], lost: bool, exempt: Collection[TypePair]) -> None:
        """Gives a verdict to each type that changed and has none in or below it, unless it is `exempt`."""
        with_users = self._lineage.with_users
        all_evidence = [evidence for verdict in verdicts if (evidence := verdict.evidence(lost))]
        proven = set(with_users(evidence.owner for evidence in all_evidence if evidence.is_proof))
        suspected = set(with_users(evidence.owner for evidence in all_evidence))
        unexplained = (
            self.overall(owner, lost) or (self._rejected_example(owner) if lost else None)
            for owner in self._lineage.survivors
            if owner not in proven and owner not in exempt
        )
        for evidence in self._innermost_first(unexplained):
            explained = proven if evidence.is_proof else suspected
            if evidence.owner not in explained:
                explained.update(with_users([evidence.owner]))
                suspected.update(explained)
                self._blame(verdicts, evidence, lost)

    def hidden_breaks(
        self,
        verdicts: list[Verdict],
        lost: bool,
        mode_of: Callable[[TypePair], Compatibility],
        is_unstable: Callable[[TypePair, tuple[str, ...]], object],
    ) -> Iterator[Verdict]:
        """Yields a verdict for each type whose break was blamed on a tolerated edit in or below it.

        An accepted break excuses only itself. So the tolerated edits are undone, and what is still rejected
        becomes `schema-narrowed`, or `schema-widened` if not `lost`.
        """
        with_users, audience = self._lineage.with_users, "senders" if lost else "receivers"
        all_evidence = [(evidence, verdict) for verdict in verdicts if (evidence := verdict.evidence(lost))]
        explained = {evidence.owner for evidence, verdict in all_evidence if not verdict.location}
        explained.update(
            with_users(evidence.owner for evidence, verdict in all_evidence if verdict.level == "major")
        )
        suspects = [
            owner
            for owner in with_users(evidence.owner for evidence, _ in all_evidence)
            if owner not in explained and audience in PROMISED[mode_of(owner)] and not is_unstable(owner, ())
        ]
        if not suspects:
            return
        # A property that a base type lost or gained may show only in a closed type that extends it.
        declaring = Rule.PROPERTY_REMOVED if lost else Rule.PROPERTY_ADDED
        tolerated = (
            verdict
            for verdict in verdicts
            if verdict.level != "major"
            and (
                verdict.evidence(lost)
                or (verdict.rule is declaring and (lost or is_unstable(verdict.owner, verdict.path)))
            )
        )
        undone = self.undone(tolerated, lost, is_unstable)
        still_rejected = (
            self._such_that(owner, ~undone.definition(owner.new if lost else owner.old), lost)
            for owner in suspects
        )
        for evidence in self._innermost_first(still_rejected):
            if evidence.owner not in explained:
                explained.update(with_users([evidence.owner]))
                unlike_others = [~other.term for other, _ in all_evidence if other.owner == evidence.owner]
                yield self._vague_verdict(
                    replace(evidence, alone=self.logic.all([evidence.term, *unlike_others])), lost
                )

    def _rejected_example(self, owner: TypePair) -> Evidence | None:
        documents = (document for name, document in self._rejected_examples if name == owner.old)
        return next((Evidence(owner, self._lost_documents(owner), Found(value)) for value in documents), None)

    def _innermost_first(self, evidence: Iterable[Evidence | None]) -> list[Evidence]:
        return sorted(filter(None, evidence), key=lambda item: -len(self._lineage.with_users([item.owner])))

    def _blame(self, verdicts: list[Verdict], evidence: Evidence, lost: bool) -> None:
        """Gives the evidence to the verdict on a property that its document uses, or else to a new verdict.

        A property of a base type matters only in a type that extends it and is closed.
        """
        values = values_in(evidence.answer.value) if isinstance(evidence.answer, Found) else ()
        names = {
            name for value, _ in islice(values, MOST_MEMBERS) if isinstance(value, dict) for name in value
        }
        declaring = Rule.PROPERTY_REMOVED if lost else Rule.PROPERTY_ADDED
        for index, verdict in enumerate(verdicts):
            is_used = verdict.rule is declaring and verdict.edit.name in names
            if is_used and evidence.owner in self._lineage.with_users([verdict.owner]):
                verdicts[index] = verdict.with_evidence(verdict.evidence(lost) or evidence, lost)
                return
        verdicts.append(self._vague_verdict(evidence, lost))

    def _vague_verdict(self, evidence: Evidence, lost: bool) -> Verdict:
        """Makes the verdict for a lost or gained document that no edit explains."""
        rule = Rule.SCHEMA_NARROWED if lost else Rule.SCHEMA_WIDENED
        sentence = rule.say()
        if not evidence.is_proof:
            sentence = say(Words.RECOMBINED)
        elif not self.overall(evidence.owner, lost):
            sentence = say(Words.EXAMPLE_REJECTED)
        edit = Edit(sentence, self._lineage.new.types[evidence.owner.new].origin)
        return Verdict(rule, evidence.owner, edit).with_evidence(evidence, lost)
