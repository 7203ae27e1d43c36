"""Makes a witness of what the solver found: readable, confirmed by the validator, and explained."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from specmill.core.phrases import say
from specmill.core.recursion import MAX_DEPTH
from specmill.diff.edits.pairs import Edit, Route
from specmill.diff.edits.views import SpotScope
from specmill.diff.judging.dressing import Dresser
from specmill.diff.judging.examples import ExampleParts, values_in
from specmill.diff.judging.verdicts import Evidence, Verdict
from specmill.diff.judging.versions import Restamping
from specmill.diff.report import Witness
from specmill.diff.solver.answers import MOST_MEMBERS, TOO_LARGE, Doubt, Found, Unknown
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.translate import Translator
from specmill.schema import pointers
from specmill.schema.model import Node
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.values import Json, brief
from specmill.schema.violations import Violation, find_violations, is_valid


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

    def best(self, verdicts: Sequence[Verdict], lost: bool) -> Witness | Unknown | None:
        """One witness for all the verdicts, or why there is none. None if nothing is lost, or gained."""
        shown = [(evidence, verdict.edit) for verdict in verdicts if (evidence := verdict.evidence(lost))]
        doubt = None
        for evidence, edit in sorted(shown, key=lambda each: self._awkwardness(each[0], lost)):
            try:
                result = self._confirmed(evidence, edit, lost)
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

    def _confirmed(self, evidence: Evidence, edit: Edit, lost: bool) -> Witness | Unknown:
        answer, term = evidence.answer, evidence.term
        if isinstance(answer, Unknown):
            return answer
        with_an_item = term & term.logic.size("array", 1) if answer.value == [] else None
        for narrower in filter(None, (with_an_item, evidence.alone)):
            clearer = self._solver.decide(narrower)
            if isinstance(clearer, Found) and weight(clearer.value):
                answer, term = clearer, narrower
        if weight(answer.value) is None:
            return TOO_LARGE
        valid, invalid = (0, 1) if lost else (1, 0)
        schema, node = self._schemas[valid], self._node(evidence, valid)
        fits = partial(self._solver.surely_holds, term)
        document = self._dressers[valid].dressed(answer.value, SpotScope(schema, [node]), fits)
        other, other_node = self._schemas[invalid], self._node(evidence, invalid)
        if not is_valid(schema, node, document) or is_valid(other, other_node, document):
            return Unknown(say(Doubt.UNCONFIRMED))
        violations = self._violations_at_spot(evidence, document, lost) or find_violations(
            other, other_node, document
        )
        violation = max(violations, key=partial(_relevance, edit))
        document = self._with_old_version(evidence, document) if lost else document
        return Witness(evidence.owner[1], document, violation.pointer, violation.message, violation.reason)

    def _with_old_version(self, evidence: Evidence, document: Json) -> Json:
        """A lost document as it was sent. It is known to be rejected with the new version in it too."""
        old, sent = self._restamping.original, self._restamping.as_old(document)
        if sent is not document and is_valid(old, old.types.get(evidence.owner[0], old.root), sent):
            return sent
        return document

    def _violations_at_spot(self, evidence: Evidence, document: Json, lost: bool) -> list[Violation]:
        """Why the very value that shows the edit is invalid. The document may break other new rules too."""
        spot, focus = evidence.spot, evidence.focus
        if not (spot and focus):
            return []
        view = spot.pair.new if lost else spot.pair.old
        for pointer, value in _reached(document, spot.routes):
            if self._solver.surely_holds(spot.here(focus, lost), value):
                found = (
                    each for node in view.nodes for each in find_violations(view.side.schema, node, value)
                )
                return [replace(each, pointer=pointer + each.pointer) for each in found]
        return []


def _reached(value: Json, routes: Sequence[Route], pointer: str = "") -> Iterator[tuple[str, Json]]:
    """Each value that the routes can lead to, with its pointer."""
    if not routes:
        yield pointer, value
        return
    route, *rest = routes
    if route.name is None and not route.to_members:
        yield from _reached(value, rest, pointer)
    elif isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if route.to_members or key == route.name:
                yield from _reached(value[key], rest, pointers.child(pointer, key))


def _relevance(edit: Edit, violation: Violation) -> tuple[bool, bool]:
    """Highest for a violation that concerns the edit's property, and then for one of its keyword."""
    name = edit.name
    is_missing = name is not None and violation.keyword == "required" and brief(name) in violation.expected
    is_wrong = name is not None and name in pointers.steps(violation.pointer)
    places = filter(None, (edit.place, edit.former))
    return is_missing or is_wrong, any(place.pointer.endswith(f"/{violation.keyword}") for place in places)
