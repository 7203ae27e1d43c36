"""Turns the smallest document that the solver found into a counterexample for a report.

`Refiner` makes the document look like one that an implementer would send, with values from the schema's
examples. `CounterexampleMaker` then has the validator confirm it, and says where and why it is rejected.

Values come from the examples of the side that accepts the document, or else from its defaults, its formats
and the samples in its descriptions. A property that the nearest example lacks is dropped unless the document
needs it. The reason comes from the edited keyword, even if the document breaks other rules too.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import TypeAlias

from specmill.core.phrases import say
from specmill.core.recursion import MAX_DEPTH
from specmill.diff.edits import (
    UNIONS,
    Edit,
    KeywordUse,
    Location,
    LocationScope,
    Route,
    View,
    possible_catch_alls,
)
from specmill.diff.lineage import Lineage, all_nodes
from specmill.diff.report import Counterexample
from specmill.diff.sentences import code
from specmill.diff.solver import (
    MOST_MEMBERS,
    TOO_LARGE,
    Doubt,
    Found,
    Solver,
    Term,
    Translator,
    Unknown,
    term_kind,
)
from specmill.diff.verdicts import Evidence, Undone, Verdict
from specmill.diff.version_fields import VersionSubstitution
from specmill.schema import keywords
from specmill.schema.examples import read_examples
from specmill.schema.model import Node, Schema, gather, item_of
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.validation import Violation, Why, find_violations, is_valid
from specmill.schema.values import Json, brief, child_pointer, identity, pointer_steps

_MOST_SAMPLES = 5000
_MOST_VALUES = 60
"""A document with more values is hard to read, so it is neither used as an example nor refined."""
_MOST_TRIES = 6
_LONGEST_TEXT = 80
_LONG_ARRAY = 8
_SAMPLE_IN_PROSE = re.compile(
    r"(?:e\.g\.|for example|example|such as|like)[,:]?\s+[\"'`]+([^\"'`\n]+)[\"'`]", re.IGNORECASE
)
_FORMAT_SAMPLES = {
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
_REJECTING = keywords.VALIDATION - {"$ref", "allOf", "then", "else"}
"""The keywords that reject a value themselves. An `if` does so for its outcomes."""
_CONTEXT = {"properties", "patternProperties", "prefixItems", "contains", "minContains", "then", "else"}
"""The keywords on which the meaning of another depends."""

_Fits: TypeAlias = Callable[[Json], bool]
"""Says whether the document still serves its purpose with this value in a given place."""


class SchemaExamples:
    """The examples of one schema: the files beside it, and the values of its `examples` keywords."""

    def __init__(self, schema: Schema, convert: Callable[[Json], Json] = lambda value: value) -> None:
        """`convert` is applied to each example in `by_node` and `by_type`."""
        self.files, unread = read_examples(schema)
        self.warnings = [replace(finding, level="warning") for finding in unread]
        """One for each file that could not be read, and so proves nothing."""
        self.by_node = [
            (node, convert(value)) for node in all_nodes(schema) for value in node.get("examples", ())
        ]
        in_files = [(example.type_name, example.file.value) for example in self.files if example.meant_valid]
        inline = [(name, value) for name, node in schema.types.items() for value in node.get("examples", ())]
        self.by_type = [(name, convert(document)) for name, document in in_files + inline]
        """The whole documents that are meant to be valid, each with the name of its type."""


def distinct_values(*sides: SchemaExamples) -> list[Json]:
    """Lists the values within the examples, for the solver to try where it has no answer."""
    documents: list[Json] = []
    for examples in sides:
        documents += (example.file.value for example in examples.files)
        documents += (value for _, value in examples.by_node)
    values = islice((value for document in documents for value, _ in values_in(document)), _MOST_SAMPLES)
    return list({identity(value): value for value in values}.values())


def values_in(document: Json) -> Iterator[tuple[Json, int]]:
    """Yields the document and every value in it, each with its depth."""
    pending = [(document, 0)]
    while pending:
        value, depth = pending.pop()
        yield value, depth
        pending += ((member, depth + 1) for _, member in _members(value))


def _members(value: Json) -> Iterable[tuple[Json, Json]]:
    """Gives the members of an object or an array with their keys. A scalar has none."""
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


@dataclass
class ExampleParts:
    """Finds the parts of some example documents that each node of a schema describes.

    Each document comes with the type or the node that it is meant for. They are read on first use.
    """

    translator: Translator
    solver: Solver
    by_type: list[tuple[str, Json]]
    by_node: list[tuple[Node, Json]]

    def at(self, nodes: Iterable[Node]) -> list[Json]:
        """Lists the values that any of the nodes describes."""
        values = {key: value for node in nodes for key, value in self._described.get(id(node), {}).items()}
        return list(values.values())

    @cached_property
    def _described(self) -> dict[int, dict[int, Json]]:
        """By the id of each node, the values that it describes, by their ids."""
        described: dict[int, dict[int, Json]] = defaultdict(dict)
        types = self.translator.schema.types
        documents = [(types[name], value) for name, value in self.by_type if name in types] + self.by_node
        pending = documents[::-1]
        while pending:
            node, value = pending.pop()
            if id(value) not in described[id(node)]:
                described[id(node)][id(value)] = value
                pending += self._below(node, value)
        return described

    def _below(self, node: Node, value: Json) -> Iterator[tuple[Node, Json]]:
        """Yields the subschemas that apply to the value or to its members, each with what it applies to."""

        def fits(part: Node) -> bool:
            return self.solver.surely_holds(self.translator.term(part), value)

        parts = [*node.get("allOf", ()), *filter(fits, node.children(UNIONS))]
        if node.ref:
            parts.append(self.translator.schema.definitions[node.ref])
        if "if" in node:
            parts += node.children({"then" if fits(node["if"]) else "else"})
        if isinstance(value, dict):
            parts += (part for key, part in node.get("dependentSchemas", {}).items() if key in value)
            declared = node.get("properties", {})
            for key, member in value.items():
                describing = [declared[key]] if key in declared else possible_catch_alls(node, key)
                yield from ((part, member) for part in describing)
        elif isinstance(value, list):
            items = ((item_of(node, index), member) for index, member in enumerate(value))
            yield from ((part, member) for part, member in items if part is not None)
        yield from ((part, value) for part in parts)


@dataclass
class Refiner:
    """Makes a document realistic, with values from the examples, defaults, formats and descriptions."""

    translator: Translator
    examples: ExampleParts
    solver: Solver

    def refined(self, document: Json, scope: LocationScope, fits: _Fits) -> Json:
        """Returns a more realistic document for which `fits` holds, as it does for the given one."""
        if _visible_size(document) > _MOST_VALUES:
            return document
        document = self._refine(document, scope, fits)
        return self._with_one_property(scope, fits) if document == {} else document

    def _refine(self, value: Json, scope: LocationScope, fits: _Fits) -> Json:
        scope, branches = self._branches_taken(value, scope)
        candidates = self._candidates(value, scope, branches)
        for candidate in filter(fits, candidates):
            return candidate
        if isinstance(value, dict):
            return self._refine_object(value, scope, candidates, fits)
        if isinstance(value, list) and len(value) > _LONG_ARRAY:
            item = self._refine(value[0], scope.of_item(0), lambda item: fits([item] * len(value)))
            return [item] * len(value) if fits([item] * len(value)) else value
        for index, _ in _members(value):
            value = self._refine_member(value, index, scope.of_item(index), fits)
        return value

    def _refine_member(self, container: Json, key: str | int, scope: LocationScope, fits: _Fits) -> Json:
        member = self._refine(container[key], scope, lambda member: fits(_with(container, key, member)))
        return _with(container, key, member)

    def _refine_object(self, value: Json, scope: LocationScope, candidates: list[Json], fits: _Fits) -> Json:
        """Takes as much of the nearest example as fits, and puts the keys in their declared order."""
        example: Json = max(
            candidates, key=lambda candidate: len(candidate.keys() & value.keys()), default={}
        )
        for key in list(value):
            if key in example:
                like_example = _with(value, key, example[key])
            else:
                like_example = {other: member for other, member in value.items() if other != key}
            value = (
                like_example
                if fits(like_example)
                else self._refine_member(value, key, scope.of_property(key), fits)
            )
        for key in example:
            if key not in value and fits(_with(value, key, example[key])):
                value = _with(value, key, example[key])
        return {key: value[key] for key in (*scope.properties, *value) if key in value}

    def _branches_taken(self, value: Json, scope: LocationScope) -> tuple[LocationScope, list[Term]]:
        """Narrows the scope to the first branch of each union that the value fits, and gives their terms."""
        taken, pending, term_of = {}, list(scope.roots), self.translator.term
        while pending:
            for node in gather(scope.schema, [pending.pop()], {"allOf"}):
                branches = list(node.children(UNIONS))
                chosen = next(
                    (branch for branch in branches if self.solver.surely_holds(term_of(branch), value)), None
                )
                if chosen is not None and id(chosen) not in taken:
                    taken[id(chosen)] = term_of(chosen)
                    scope = scope.without(branch for branch in branches if branch is not chosen)
                    pending.append(chosen)
        return scope, list(taken.values())

    def _candidates(self, value: Json, scope: LocationScope, branches: list[Term]) -> list[Json]:
        """Lists values of the same kind and `branches` that could replace this one, the likeliest first."""
        known = self.examples.at(scope.nodes) + [node["default"] for node in scope.nodes if "default" in node]
        usable = (
            other
            for other in known
            if term_kind(other) == term_kind(value)
            and other not in ({}, [], "")
            and _is_short(other)
            and all(self.solver.surely_holds(term, other) for term in branches)
        )
        candidates = sorted(islice(usable, 4 * _MOST_TRIES), key=_visible_size)[:_MOST_TRIES]
        return [*candidates, *_plausible_texts(value, scope)] if isinstance(value, str) else candidates

    def _with_one_property(self, scope: LocationScope, fits: _Fits) -> Json:
        """Makes an object with one optional property, since `{}` looks like no real document."""
        properties = islice(scope.properties.items(), _MOST_VALUES)
        answers = {name: self.solver.decide(self.translator.all(nodes)) for name, nodes in properties}
        values = [(name, answer.value) for name, answer in answers.items() if isinstance(answer, Found)]
        values.sort(key=lambda entry: (isinstance(entry[1], dict | list), _visible_size(dict([entry]))))
        sample = next(filter(fits, ({name: value} for name, value in values)), None)
        return self._refine(sample, scope, lambda value: bool(value) and fits(value)) if sample else {}


def _plausible_texts(value: str, scope: LocationScope) -> Iterator[str]:
    """Yields strings that could replace the value: samples from descriptions and formats come first."""
    for node in scope.nodes:
        yield from _SAMPLE_IN_PROSE.findall(node.get("description", ""))[:_MOST_TRIES]
    yield from (
        _FORMAT_SAMPLES[node["format"]] for node in scope.nodes if node.get("format") in _FORMAT_SAMPLES
    )
    # The solver picks one of these where any text will do.
    if value in ("a", "b", "c"):
        yield "example"
    # Many engines let `$` match before a final line break, and would disagree about such a text.
    if value.endswith("\n"):
        yield f"{value}a"


def _visible_size(value: Json) -> int:
    """Counts nested values, up to just over `_MOST_VALUES`. A long array counts as having one item."""
    pending, size = [value], 0
    while pending and size <= _MOST_VALUES:
        value = pending.pop()
        size += 1
        is_long = isinstance(value, list) and len(value) > _LONG_ARRAY
        pending += value[:1] if is_long else (member for _, member in _members(value))
    return size


def _is_short(value: Json) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST_TEXT
    return len(list(islice(values_in(value), _MOST_VALUES + 1))) <= _MOST_VALUES


def _with(container: Json, key: str | int, member: Json) -> Json:
    """Copies an object or an array, with one member set."""
    changed = container.copy()
    changed[key] = member
    return changed


@dataclass
class CounterexampleMaker:
    """Picks, refines, confirms and explains the document that shows a change."""

    solver: Solver
    lineage: Lineage
    versions: VersionSubstitution
    refiners: tuple[Refiner, Refiner]
    """One for OLD and one for NEW."""

    def best(
        self, verdicts: Sequence[Verdict], lost: bool, undone: Undone | None = None
    ) -> Counterexample | Unknown | None:
        """Makes one counterexample for all the verdicts, or says why it cannot. None means none exists.

        If possible, a lost document is one that NEW rejects even with the other changes' edits `undone`.
        """
        candidates = [
            (evidence, verdict.edit) for verdict in verdicts if (evidence := verdict.evidence(lost))
        ]
        doubt = None
        for evidence, edit in sorted(candidates, key=lambda entry: self._rank(entry[0], lost)):
            try:
                result = self._confirmed(evidence, edit, lost, undone)
            except PatternTooCostly:
                result = Unknown(say(Doubt.COSTLY))
            if isinstance(result, Counterexample):
                return result
            doubt = doubt or result
        return doubt

    def _rank(self, evidence: Evidence, lost: bool) -> tuple[float, ...]:
        """Puts a type with examples first, and then a small document that is not empty."""
        size = _showable_size(evidence.answer)
        if not size:
            return (math.inf,)
        side = 0 if lost else 1
        has_examples = self.refiners[side].examples.at([self.lineage.nodes(evidence.owner)[side]])
        return not has_examples, size == 1, size

    def _confirmed(
        self, evidence: Evidence, edit: Edit, lost: bool, undone: Undone | None
    ) -> Counterexample | Unknown:
        """Refines the solver's document, and makes it a counterexample if the validator agrees."""
        if isinstance(evidence.answer, Unknown):
            return evidence.answer
        answer, term = self._clearest(evidence, evidence.answer, undone)
        if not _showable_size(answer):
            return TOO_LARGE
        schemas, nodes = self.lineage.schemas, self.lineage.nodes(evidence.owner)
        valid, invalid = (0, 1) if lost else (1, 0)
        fits = partial(self.solver.surely_holds, term)
        document = self.refiners[valid].refined(
            answer.value, LocationScope(schemas[valid], [nodes[valid]]), fits
        )
        violations = []
        if is_valid(schemas[valid], nodes[valid], document) and not is_valid(
            schemas[invalid], nodes[invalid], document
        ):
            if evidence.location and evidence.focus:
                violations = self._violations_at(evidence.location, evidence.focus, edit, document, lost)
            else:
                violations = find_violations(schemas[invalid], nodes[invalid], document)
        if not violations:
            return Unknown(say(Doubt.UNCONFIRMED))
        if undone:
            violations.sort(
                key=lambda violation: any(_is_missing(other.edit, violation) for other in undone.verdicts)
            )
        violation = max(
            violations,
            key=lambda violation: (
                _is_missing(edit, violation) or edit.name in pointer_steps(violation.pointer)
            ),
        )
        document = self.versions.as_sent(evidence.owner.old, document) if lost else document
        return Counterexample(
            type=evidence.owner.new,
            document=document,
            pointer=violation.pointer,
            reason=violation.message,
            reason_parts=violation.reason,
        )

    def _clearest(self, evidence: Evidence, answer: Found, undone: Undone | None) -> tuple[Found, Term]:
        """Prefers a document that is no empty array and shows no other edit. Returns it with its term."""
        term = evidence.term
        with_an_item = term & term.logic.size("array", 1) if answer.value == [] else None
        for narrower in filter(None, (with_an_item, evidence.alone)):
            clearer = self.solver.decide(narrower)
            if isinstance(clearer, Found) and _showable_size(clearer):
                answer, term = clearer, narrower
        if not undone:
            return answer, term
        rejected = ~undone.term(self.lineage.nodes(evidence.owner)[1])
        if self.solver.surely_holds(rejected, answer.value):
            return answer, term & rejected
        for narrower in dict.fromkeys((term & rejected, evidence.term & rejected)):
            clearer = self.solver.decide(narrower)
            if isinstance(clearer, Found) and _showable_size(clearer):
                return clearer, narrower
        return answer, term

    def _violations_at(
        self, location: Location, focus: Term, edit: Edit, document: Json, lost: bool
    ) -> list[Violation]:
        """Finds how the edit rejects the very value that shows it. The document may break other rules too."""
        pair = location.pair
        _, rejecting = pair.accepting_and_rejecting(lost)
        # A property that was added or removed is an edit of its own, so its violations come last.
        edited = pair.old.scope.properties.keys() ^ pair.new.scope.properties.keys()
        for pointer, value in _values_along(document, location.routes):
            if self.solver.surely_holds(location.here(focus, lost), value):
                violations = _violations_of_edit(rejecting, edit, value)
                violations.sort(
                    key=lambda violation: not edited.isdisjoint(pointer_steps(violation.pointer)[:1])
                )
                if any(route.target == "names" for route in location.routes):
                    violations = [
                        replace(violation, seen=say(Why.THE_NAME, code(value))) for violation in violations
                    ]
                return [replace(violation, pointer=pointer + violation.pointer) for violation in violations]
        return []


def _showable_size(answer: Found | Unknown) -> int:
    """Counts the values in a document. Returns 0 if there is none, or it is too large or too deep to show."""
    values = values_in(answer.value) if isinstance(answer, Found) else ()
    depths = [depth for _, depth in islice(values, 2 * MOST_MEMBERS + 1)]
    return len(depths) if len(depths) <= 2 * MOST_MEMBERS and max(depths, default=0) < MAX_DEPTH else 0


def _values_along(value: Json, routes: Sequence[Route], pointer: str = "") -> Iterator[tuple[str, Json]]:
    """Yields each value that the routes can lead to, with its pointer."""
    if not routes:
        yield pointer, value
    elif routes[0].target == "same value":
        yield from _values_along(value, routes[1:], pointer)
    else:
        for key, member in _members(value):
            if routes[0].target == "members" or key == routes[0].name:
                yield from _values_along(member, routes[1:], child_pointer(pointer, key))
            elif routes[0].target == "names" and isinstance(value, dict):
                yield from _values_along(key, routes[1:], child_pointer(pointer, key))


def _violations_of_edit(view: View, edit: Edit, value: Json) -> list[Violation]:
    """Finds the violations of the edit's property, or else of the keyword that is likeliest to be edited."""
    schema = view.scope.schema
    if edit.name is not None:
        violations = [violation for node in view.nodes for violation in find_violations(schema, node, value)]
        return [
            violation
            for violation in violations
            if _is_missing(edit, violation) or pointer_steps(violation.pointer)[:1] == [edit.name]
        ]
    places = [place for place in (edit.new_place, edit.old_place) if place]

    def distance(use: KeywordUse) -> tuple[bool, ...]:
        is_named = any(place.pointer.endswith(f"/{use.keyword}") for place in places)
        is_choice = use.keyword in ("type", *UNIONS)
        return use.place not in places, not is_named, not is_choice, use.keyword in ("properties", "required")

    parts = gather(schema, view.nodes, {"allOf"})
    suspects = (KeywordUse(part, keyword) for part in parts for keyword in part if keyword in _REJECTING)
    for part, keyword in sorted(suspects, key=distance):
        context = (part.keys() if keyword.startswith("unevaluated") else _CONTEXT) - {keyword}
        without_it = set(find_violations(schema, part.with_only(context), value))
        with_it = find_violations(schema, part.with_only(context | {keyword}), value)
        if violations := [violation for violation in with_it if violation not in without_it]:
            return violations
    return []


def _is_missing(edit: Edit, violation: Violation) -> bool:
    """Says whether the violation is that the edit's property is missing."""
    return (
        edit.name is not None and violation.keyword == "required" and brief(edit.name) in violation.expected
    )
