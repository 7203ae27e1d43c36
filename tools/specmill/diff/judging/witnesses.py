"""Makes a witness of what the solver found: readable, confirmed by the validator, and explained."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from specmill.core.phrases import say
from specmill.core.recursion import MAX_DEPTH
from specmill.diff.edits.pairs import Edit, Route
from specmill.diff.edits.views import UNIONS, Keyword, SpotScope, View
from specmill.diff.judging.dressing import Dresser
from specmill.diff.judging.examples import ExampleParts, values_in
from specmill.diff.judging.undoing import Undone
from specmill.diff.judging.verdicts import Evidence, Verdict
from specmill.diff.judging.versions import Restamping
from specmill.diff.report import Witness
from specmill.diff.sentences import code
from specmill.diff.solver.answers import MOST_MEMBERS, TOO_LARGE, Doubt, Found, Unknown
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import Term
from specmill.diff.solver.translate import Translator
from specmill.schema import keywords, pointers
from specmill.schema.model import Node
from specmill.schema.nodes import gather
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.reasons import Why
from specmill.schema.values import Json, brief
from specmill.schema.violations import Violation, find_violations, is_valid

_DEMANDING = keywords.VALIDATION - {"$ref", "allOf", "then", "else"}
"""The keywords that reject a value themselves. An `if` does so for its outcomes."""
_CONTEXT = {"properties", "patternProperties", "prefixItems", "contains", "minContains", "then", "else"}
"""The keywords on which the meaning of another depends."""
_ON_PROPERTIES = ("properties", "required")


def weight(document: Json) -> int | None:
    """How many values a document has, or None if it is too large or too deep to show."""
    depths = [depth for _, depth in islice(values_in(document), 2 * MOST_MEMBERS + 1)]
    return len(depths) if len(depths) <= 2 * MOST_MEMBERS and max(depths) < MAX_DEPTH else None


class WitnessMaker:
    """Side 0 is OLD and side 1 is NEW. A document that is `lost` is valid on side 0."""

    def __init__(
        self, solver: Solver, restamping: Restamping, *sides: tuple[Translator, ExampleParts]
    ) -> None:
        self._solver, self._restamping = solver, restamping
        self._schemas = [side.schema for side, _ in sides]
        self._examples = [examples for _, examples in sides]
        self._dressers = [Dresser(side, examples, solver) for side, examples in sides]

    def best(
        self, verdicts: Sequence[Verdict], lost: bool, undone: Undone | None = None
    ) -> Witness | Unknown | None:
        """One witness for all the verdicts, or why there is none. None if nothing is lost, or gained.

        If it can be, a lost document is one that NEW rejects even with the other findings' edits `undone`.
        """
        shown = [(evidence, verdict.edit) for verdict in verdicts if (evidence := verdict.evidence(lost))]
        doubt = None
        for evidence, edit in sorted(shown, key=lambda each: self._awkwardness(each[0], lost)):
            try:
                result = self._confirmed(evidence, edit, lost, undone)
            except PatternTooCostly:
                result = Unknown(say(Doubt.COSTLY))
            if isinstance(result, Witness):
                return result
            doubt = doubt or result
        return doubt

    def _node(self, evidence: Evidence, side: int) -> Node:
        schema = self._schemas[side]
        return schema.types.get(evidence.owner[side], schema.root)

    def _awkwardness(self, evidence: Evidence, lost: bool) -> tuple[float, ...]:
        """Least for a type with examples, and then for a small document that is not empty."""
        size = isinstance(evidence.answer, Found) and weight(evidence.answer.value)
        if not size:
            return (math.inf,)
        side = 0 if lost else 1
        return not self._examples[side].at([self._node(evidence, side)]), size == 1, size

    def _confirmed(
        self, evidence: Evidence, edit: Edit, lost: bool, undone: Undone | None
    ) -> Witness | Unknown:
        answer, term = evidence.answer, evidence.term
        if isinstance(answer, Unknown):
            return answer
        with_an_item = term & term.logic.size("array", 1) if answer.value == [] else None
        for narrower in filter(None, (with_an_item, evidence.alone)):
            clearer = self._solver.decide(narrower)
            if isinstance(clearer, Found) and weight(clearer.value):
                answer, term = clearer, narrower
        if undone:
            answer, term = self._despite(undone, evidence, term, answer) or (answer, term)
        if weight(answer.value) is None:
            return TOO_LARGE
        valid, invalid = (0, 1) if lost else (1, 0)
        schema, node = self._schemas[valid], self._node(evidence, valid)
        fits = partial(self._solver.surely_holds, term)
        document = self._dressers[valid].dressed(answer.value, SpotScope(schema, [node]), fits)
        other, other_node = self._schemas[invalid], self._node(evidence, invalid)
        if not is_valid(schema, node, document) or is_valid(other, other_node, document):
            return Unknown(say(Doubt.UNCONFIRMED))
        if evidence.spot:
            violations = self._violations_at_spot(evidence, edit, document, lost)
        else:
            violations = find_violations(other, other_node, document)
        if not violations:
            return Unknown(say(Doubt.UNCONFIRMED))
        if undone:
            violations.sort(key=lambda each: any(_is_missing(other, each) for other in undone.edits))
        violation = max(violations, key=partial(_concerns_property, edit))
        document = self._with_old_version(evidence, document) if lost else document
        return Witness(evidence.owner[1], document, violation.pointer, violation.message, violation.reason)

    def _despite(
        self, undone: Undone, evidence: Evidence, term: Term, answer: Found
    ) -> tuple[Found, Term] | None:
        """A document that `undone` rejects too, with its term. The `answer` stays if it will do."""
        rejected = ~undone.term(self._node(evidence, 1))
        if self._solver.surely_holds(rejected, answer.value):
            return answer, term & rejected
        for narrower in dict.fromkeys((term & rejected, evidence.term & rejected)):
            clearer = self._solver.decide(narrower)
            if isinstance(clearer, Found) and weight(clearer.value):
                return clearer, narrower
        return None

    def _with_old_version(self, evidence: Evidence, document: Json) -> Json:
        """A lost document as it was sent. It is known to be rejected with the new version in it too."""
        old, sent = self._restamping.original, self._restamping.as_old(document)
        if sent is not document and is_valid(old, old.types.get(evidence.owner[0], old.root), sent):
            return sent
        return document

    def _violations_at_spot(
        self, evidence: Evidence, edit: Edit, document: Json, lost: bool
    ) -> list[Violation]:
        """How the edit rejects the very value that shows it. The document may break other new rules too."""
        spot, focus = evidence.spot, evidence.focus
        assert spot and focus
        view = spot.pair.new if lost else spot.pair.old
        # A property that came or went is an edit of its own.
        edited = spot.pair.old.scope.properties.keys() ^ spot.pair.new.scope.properties.keys()
        for pointer, value in _reached(document, spot.routes):
            if self._solver.surely_holds(spot.here(focus, lost), value):
                found = _own_violations(view, edit, value)
                found.sort(key=lambda each: not edited.isdisjoint(pointers.steps(each.pointer)[:1]))
                if any(route.to_names for route in spot.routes):
                    found = [replace(each, seen=say(Why.THE_NAME, code(value))) for each in found]
                return [replace(each, pointer=pointer + each.pointer) for each in found]
        return []


def _own_violations(view: View, edit: Edit, value: Json) -> list[Violation]:
    """Those of the edit's property, or else of the keyword that is likeliest to be the edited one."""
    schema = view.side.schema
    if edit.name is not None:
        found = (each for node in view.nodes for each in find_violations(schema, node, value))
        return [
            each
            for each in found
            if _is_missing(edit, each) or pointers.steps(each.pointer)[:1] == [edit.name]
        ]
    places = [place for place in (edit.place, edit.former) if place]

    def distance(suspect: Keyword) -> tuple[bool, ...]:
        is_named = any(place.pointer.endswith(f"/{suspect.keyword}") for place in places)
        is_choice = suspect.keyword in ("type", *UNIONS)
        return suspect.place not in places, not is_named, not is_choice, suspect.keyword in _ON_PROPERTIES

    parts = gather(schema, view.nodes, {"allOf"})
    suspects = (Keyword(part, keyword) for part in parts for keyword in part if keyword in _DEMANDING)
    for part, keyword in sorted(suspects, key=distance):
        context = (part.keys() if keyword.startswith("unevaluated") else _CONTEXT) - {keyword}
        others = set(find_violations(schema, part.with_only(context), value))
        violations = find_violations(schema, part.with_only(context | {keyword}), value)
        if own := [each for each in violations if each not in others]:
            return own
    return []


def _reached(value: Json, routes: Sequence[Route], pointer: str = "") -> Iterator[tuple[str, Json]]:
    """Each value that the routes can lead to, with its pointer."""
    if not routes:
        yield pointer, value
        return
    route, *rest = routes
    if route.to_names:
        for key in value if isinstance(value, dict) else ():
            yield from _reached(key, rest, pointers.child(pointer, key))
    elif route.name is None and not route.to_members:
        yield from _reached(value, rest, pointer)
    elif isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if route.to_members or key == route.name:
                yield from _reached(value[key], rest, pointers.child(pointer, key))


def _is_missing(edit: Edit, violation: Violation) -> bool:
    return (
        edit.name is not None and violation.keyword == "required" and brief(edit.name) in violation.expected
    )


def _concerns_property(edit: Edit, violation: Violation) -> bool:
    return _is_missing(edit, violation) or edit.name in pointers.steps(violation.pointer)
