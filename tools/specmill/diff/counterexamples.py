"""The example documents of a schema, and which of their parts each node describes.

Turns the smallest document that the solver found into one that an implementer would send.

Makes a witness of what the solver found: readable, confirmed by the validator, and explained.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TypeAlias

from specmill.core.phrases import say
from specmill.core.recursion import MAX_DEPTH
from specmill.diff.edits.views import UNIONS, Edit, Keyword, Route, SpotScope, View, possible_catch_alls
from specmill.diff.lineage import all_nodes
from specmill.diff.report import Witness
from specmill.diff.rules import code
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import MOST_MEMBERS, TOO_LARGE, Doubt, Found, Term, Unknown, kind
from specmill.diff.solver.translate import Translator
from specmill.diff.verdicts import Evidence, Undone, Verdict
from specmill.diff.version_fields import Restamping
from specmill.schema import keywords
from specmill.schema.examples import read_examples
from specmill.schema.model import Node, Schema, gather, item_of
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.validation import Violation, Why, find_violations, is_valid
from specmill.schema.values import Json, brief, child_pointer, identity, pointer_steps

_MOST_SAMPLES = 5000


def values_in(document: Json) -> Iterator[tuple[Json, int]]:
    """The document and every value in it, each with its depth."""
    pending = [(document, 0)]
    while pending:
        value, depth = pending.pop()
        yield value, depth
        if isinstance(value, dict | list):
            pending += ((each, depth + 1) for each in (value.values() if isinstance(value, dict) else value))


class SchemaExamples:
    """The examples of one schema: the files beside it, and the values of its `examples` keywords."""

    def __init__(self, schema: Schema) -> None:
        self._files, unread = read_examples(schema)
        self.warnings = [replace(finding, level="warning") for finding in unread]
        """One for each file that could not be read, and so proves nothing."""
        self.written = [(node, value) for node in all_nodes(schema) for value in node.get("examples", ())]
        self.by_type = [(each.type_name, each.file.value) for each in self._files if each.meant_valid]
        """The whole documents that are meant to be valid, each with the name of its type."""
        for name, node in schema.types.items():
            self.by_type += ((name, value) for value in node.get("examples", ()))

    @property
    def documents(self) -> list[Json]:
        return [*(example.file.value for example in self._files), *(value for _, value in self.written)]


def distinct_values(*examples: SchemaExamples) -> list[Json]:
    """The values within the examples, for the solver to try where it has no answer."""
    documents = (document for each in examples for document in each.documents)
    values = islice((value for document in documents for value, _ in values_in(document)), _MOST_SAMPLES)
    return list({identity(value): value for value in values}.values())


class ExampleParts:
    """For each node of one schema, the values that it describes in some documents."""

    def __init__(
        self,
        side: Translator,
        solver: Solver,
        by_type: list[tuple[str, Json]],
        by_node: list[tuple[Node, Json]],
    ) -> None:
        """Each document comes with the type or the node that it is meant for. They are read on first use."""
        types = side.schema.types
        self._side, self._solver = side, solver
        self._documents = [(types[name], each) for name, each in by_type if name in types] + by_node

    def at(self, nodes: Iterable[Node]) -> list[Json]:
        """The values that any of the nodes describes."""
        found = {key: value for node in nodes for key, value in self._by_node.get(id(node), {}).items()}
        return list(found.values())

    @cached_property
    def _by_node(self) -> dict[int, dict[int, Json]]:
        found: dict[int, dict[int, Json]] = defaultdict(dict)
        pending = self._documents[::-1]
        while pending:
            node, value = pending.pop()
            if id(value) not in found[id(node)]:
                found[id(node)][id(value)] = value
                pending += self._below(node, value)
        return found

    def _below(self, node: Node, value: Json) -> Iterator[tuple[Node, Json]]:
        """The subschemas that apply to the value or to its members, each with what it applies to."""

        def fits(part: Node) -> bool:
            return self._solver.surely_holds(self._side.term(part), value)

        parts = [*node.get("allOf", ()), *filter(fits, node.children({"anyOf", "oneOf"}))]
        if node.ref:
            parts.append(self._side.schema.definitions[node.ref])
        if "if" in node:
            parts += node.children({"then" if fits(node["if"]) else "else"})
        if isinstance(value, dict):
            parts += (part for key, part in node.get("dependentSchemas", {}).items() if key in value)
            declared = node.get("properties", {})
            for key, member in value.items():
                describing = [declared[key]] if key in declared else possible_catch_alls(node, key)
                yield from ((each, member) for each in describing)
        for index, member in enumerate(value if isinstance(value, list) else ()):
            item = item_of(node, index)
            if item is not None:
                yield item, member
        yield from ((part, value) for part in parts)


Fits: TypeAlias = Callable[[Json], bool]
"""Whether the document is still a witness with this value in a given place."""

_MOST_VALUES = 60
"""A larger document is hard to read, so no larger example is used, and no larger witness is dressed."""
_MOST_TRIES = 6
_LONGEST_TEXT = 80
_LONG_ARRAY = 8
_PLACEHOLDER = re.compile("[abc]")
_INSTANCE = re.compile(
    r"(?:e\.g\.|for example|example|such as|like)[,:]?\s+[\"'`]+([^\"'`\n]+)[\"'`]", re.IGNORECASE
)
_FORMATS = {
    "byte": "YQ==",
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "duration": "PT1S",
    "email": "a@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "iri": "https://example.com",
    "json-pointer": "/a",
    "time": "00:00:00Z",
    "uri": "https://example.com",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


class Dresser:
    """Takes values from the examples, defaults and descriptions of the side that accepts the document."""

    def __init__(self, side: Translator, examples: ExampleParts, solver: Solver) -> None:
        self._side, self._examples, self._solver = side, examples, solver

    def dressed(self, document: Json, scope: SpotScope, fits: Fits) -> Json:
        """A document for which `fits` holds, as it does for the given one."""
        if _size(document) > _MOST_VALUES:
            return document
        document = self._dress(document, scope, fits)
        return self._filled(scope, fits) if document == {} else document

    def _dress(self, value: Json, scope: SpotScope, fits: Fits) -> Json:
        scope, branches = self._branches_taken(value, scope)
        models = self._models(value, scope, branches)
        for model in models:
            if fits(model):
                return model
        if isinstance(value, dict):
            return self._dress_object(value, scope, models, fits)
        if isinstance(value, list) and len(value) > _LONG_ARRAY:
            item = self._dress(value[0], scope.of_item(0), lambda each: fits([each] * len(value)))
            return [item] * len(value) if fits([item] * len(value)) else value
        for index in range(len(value) if isinstance(value, list) else 0):
            item = self._dress(value[index], scope.of_item(index), partial(_fits_at, fits, value, index))
            value = _with(value, index, item)
        return value

    def _branches_taken(self, value: Json, scope: SpotScope) -> tuple[SpotScope, list[Term]]:
        """The scope with only the first branch of each union that the value fits, and those branches."""
        taken, pending = {}, list(scope.roots)
        while pending:
            for node in gather(scope.schema, [pending.pop()], {"allOf"}):
                branches = list(node.children(UNIONS))
                fitting = (
                    each for each in branches if self._solver.surely_holds(self._side.term(each), value)
                )
                chosen = next(fitting, None)
                if chosen is not None and id(chosen) not in taken:
                    taken[id(chosen)] = self._side.term(chosen)
                    scope = scope.without(each for each in branches if each is not chosen)
                    pending.append(chosen)
        return scope, list(taken.values())

    def _dress_object(self, value: Json, scope: SpotScope, models: list[Json], fits: Fits) -> Json:
        """The object with as much of the nearest example as fits, and its keys in their declared order."""
        model: Json = max(models, key=lambda each: len(each.keys() & value.keys()), default={})
        for key in list(value):
            without = {other: member for other, member in value.items() if other != key}
            if key not in model and fits(without):
                value = without
            elif key in model and fits(_with(value, key, model[key])):
                value = _with(value, key, model[key])
            else:
                member = self._dress(value[key], scope.of_property(key), partial(_fits_at, fits, value, key))
                value = _with(value, key, member)
        for key in model:
            if key not in value and fits(_with(value, key, model[key])):
                value = _with(value, key, model[key])
        return {key: value[key] for key in (*scope.properties, *value) if key in value}

    def _filled(self, scope: SpotScope, fits: Fits) -> Json:
        """An object with one optional property, since `{}` looks like no real document."""
        answers = (
            (name, self._solver.decide(self._side.all(nodes))) for name, nodes in scope.properties.items()
        )
        samples = [
            {name: answer.value}
            for name, answer in islice(answers, _MOST_VALUES)
            if isinstance(answer, Found)
        ]
        samples.sort(
            key=lambda sample: (any(isinstance(each, dict | list) for each in sample.values()), _size(sample))
        )
        sample = next(filter(fits, samples), None)
        return self._dress(sample, scope, lambda each: bool(each) and fits(each)) if sample else {}

    def _models(self, value: Json, scope: SpotScope, branches: list[Term]) -> list[Json]:
        """Values of the same kind and `branches` that could stand at this spot, the likeliest first."""
        found = self._examples.at(scope.nodes)
        found += (node["default"] for node in scope.nodes if "default" in node)
        alike = (
            each
            for each in found
            if kind(each) == kind(value) and each not in ({}, [], "") and _is_short(each)
        )
        akin = (each for each in alike if all(self._solver.surely_holds(term, each) for term in branches))
        models = sorted(islice(akin, 4 * _MOST_TRIES), key=_size)[:_MOST_TRIES]
        return [*models, *_plausible_texts(value, scope)] if isinstance(value, str) else models


def _plausible_texts(value: str, scope: SpotScope) -> Iterator[str]:
    for node in scope.nodes:
        yield from _INSTANCE.findall(node.get("description", ""))[:_MOST_TRIES]
    yield from (_FORMATS[node["format"]] for node in scope.nodes if node.get("format") in _FORMATS)
    if _PLACEHOLDER.fullmatch(value):
        yield "example"
    # Many engines let `$` match before a final line break, and would disagree about such a text.
    if value.endswith("\n"):
        yield f"{value}a"


def _size(value: Json) -> int:
    """The number of values in it, where a long array counts as one item."""
    pending, size = [value], 0
    while pending and size <= _MOST_VALUES:
        value = pending.pop()
        size += 1
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value[:1] if len(value) > _LONG_ARRAY else value
    return size


def _is_short(value: Json) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST_TEXT
    return len(list(islice(values_in(value), _MOST_VALUES + 1))) <= _MOST_VALUES


def _with(container: Json, key: str | int, member: Json) -> Json:
    changed = container.copy()
    changed[key] = member
    return changed


def _fits_at(fits: Fits, container: Json, key: str | int, member: Json) -> bool:
    return fits(_with(container, key, member))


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
                found.sort(key=lambda each: not edited.isdisjoint(pointer_steps(each.pointer)[:1]))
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
            if _is_missing(edit, each) or pointer_steps(each.pointer)[:1] == [edit.name]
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
            yield from _reached(key, rest, child_pointer(pointer, key))
    elif route.name is None and not route.to_members:
        yield from _reached(value, rest, pointer)
    elif isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if route.to_members or key == route.name:
                yield from _reached(value[key], rest, child_pointer(pointer, key))


def _is_missing(edit: Edit, violation: Violation) -> bool:
    return (
        edit.name is not None and violation.keyword == "required" and brief(edit.name) in violation.expected
    )


def _concerns_property(edit: Edit, violation: Violation) -> bool:
    return _is_missing(edit, violation) or edit.name in pointer_steps(violation.pointer)
