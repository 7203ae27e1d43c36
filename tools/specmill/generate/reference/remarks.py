"""Finds a place for each description inside a type or a field: on its items, its branches, its conditions."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeAlias

from specmill.core.phrases import Code, Join, Span, Text, say, series
from specmill.generate.model.annotations import description_of, is_deprecated, own_description
from specmill.generate.model.case import made_up
from specmill.generate.model.shapes import Field, Object, Shape, TypedModel, objects_in, own_object
from specmill.generate.reference.phrases import Say
from specmill.generate.reference.type_words import value_in_words
from specmill.generate.reference.wording import Known, Wording
from specmill.schema.keywords import DECLARING, ONE_SCHEMA, SCHEMA_LIST, SCHEMA_MAP
from specmill.schema.model import Node
from specmill.schema.nodes import gather, listed_values, own_keywords, properties_of
from specmill.schema.values import brief

_Step: TypeAlias = tuple[Node, str, str | int | None]
"""From a node to a subschema: the node, the keyword, and the key or index if the keyword holds several."""
_Way: TypeAlias = tuple[_Step, ...]

_BRANCHING = frozenset({"anyOf", "oneOf", "if", "then", "else", "dependentSchemas"})
_IN_PLACE = _BRANCHING | {"allOf", "$ref"}
_MOST_REFERENCES = 2
"""How many references one way follows. What lies further is listed under its pointer."""
_LONGEST_VALUE = 400
_PLAIN_SUBJECTS = {
    "items": Say.ABOUT_ITEMS,
    "unevaluatedItems": Say.ABOUT_ITEMS,
    "contains": Say.ABOUT_SOME_ITEM,
    "propertyNames": Say.ABOUT_KEYS,
    "not": Say.ABOUT_EXCLUDED,
}


@dataclass(frozen=True)
class ValueRow:
    """One constant of a described set."""

    value: Span
    description: str
    deprecated: bool


@dataclass(frozen=True)
class Detail:
    """A description of a part, as written. `subject` says which part, such as "each item"."""

    subject: Span | None
    description: str


@dataclass(frozen=True)
class Remarks:
    """All that the schema's author wrote about a type or a field."""

    description: str
    values: tuple[ValueRow, ...] = ()
    details: tuple[Detail, ...] = ()
    keywords: tuple[Span, ...] = ()
    """The project's own, such as `x-unit`, each with its value."""


class RemarkFinder:
    """Gives the `Remarks` of a model's types and fields. An object inside one keeps its own."""

    def __init__(self, model: TypedModel) -> None:
        self._model = model
        self._wording = Wording(model)
        self._named = {
            id(node) for name, node in model.schema.definitions.items() if name in model.definitions
        }
        self._conditional: dict[Object, dict[str, list[tuple[_Way, Node]]]] = {}

    def of_type(self, nodes: Sequence[Node], shape: Shape) -> Remarks:
        own = own_object(shape)
        keys = {field.key for field in own.fields} if own else set()
        inside = [own.others] if own else [shape]
        found = self._walk([((), node) for node in nodes], _nodes_of_objects(inside), keys)
        return self._remarks(description_of(nodes), found, nodes)

    def of_field(self, owner: Object, field: Field, shown: Iterable[Shape] = ()) -> Remarks:
        """`shown` are further shapes of the field, whose objects have sections."""
        conditional = self._conditional_fields(owner).get(field.key, [])
        text = description_of(field.nodes)
        if len({description_of([node]) for _, node in conditional} - {""}) > 1:
            # Each condition has its own words, so none of them describes the field as a whole.
            apart = {id(node) for _, node in conditional}
            text = description_of([node for node in field.nodes if id(node) not in apart])
        starts: dict[int, tuple[_Way, Node]] = {
            id(node): ((), node) for node in field.nodes if id(node) not in self._named
        }
        ways: dict[int, _Way] = {}
        for way, node in conditional:
            # What several branches share, as through a base type, is about none of them in particular.
            ways[id(node)] = _shared_start(ways.get(id(node), way), way)
        replaced = starts.keys() - ways.keys()
        starts |= {id(node): (ways[id(node)], node) for _, node in conditional}
        found = self._walk(starts.values(), _nodes_of_objects([field.shape, *shown]), set())
        # A description that the field's own replaces stays with the type that it was inherited from.
        return self._remarks(text, found, owner.nodes, replaced)

    def branches_of(self, owner: Object, key: str) -> Iterator[tuple[Span, list[Node]]]:
        """Each branch that declares the field and can occur: when it applies, and all that it declares."""
        known = Known(self._model.schema, owner.nodes)
        general = self._wording.logic.case(owner.nodes).member(key)
        declared = []
        for way, node in self._conditional_fields(owner).get(key, ()):
            declared.append((way, [(id(step[0]), *step[1:]) for step in way if step[1] in _BRANCHING], node))
        for way, turns, _ in declared:
            tests = [parent["if"] for parent, keyword, _ in way if keyword == "then" and "if" in parent]
            is_test = any(keyword == "if" for _, keyword, _ in way)
            if not is_test and self._wording.can_hold(made_up({"allOf": tests}), known):
                nodes = [node for _, start, node in declared if start == turns[: len(start)]]
                yield self._subjects(way, owner.nodes) or say(Say.IN_SOME_CASES), [*general, *nodes]
        # A way that passes many references is not followed to its end.
        listed = {id(node) for node in general} | {id(node) for _, _, node in declared}
        for node in properties_of(gather(self._model.schema, owner.nodes, DECLARING)).get(key, ()):
            if id(node) not in listed:
                yield say(Say.IN_SOME_CASES), [*general, node]

    def _conditional_fields(self, owner: Object) -> dict[str, list[tuple[_Way, Node]]]:
        """By key, the declarations that hold only in some branch of the object, and the way to each."""
        if owner not in self._conditional:
            found = self._conditional[owner] = defaultdict(list)
            keys = {field.key for field in owner.fields}
            for part in gather(self._model.schema, owner.nodes, {"allOf"}):
                for way, node in self._branches((), part):
                    for key in keys.intersection(node.get("properties", ())):
                        found[key].append((way, node["properties"][key]))
        return self._conditional[owner]

    def _steps(self, way: _Way, node: Node) -> Iterator[tuple[_Way, Node]]:
        """Each subschema of the node, with the way that leads to it."""
        for keyword, value in node.items():
            if keyword in ONE_SCHEMA:
                yield (*way, (node, keyword, None)), value
            elif keyword in SCHEMA_LIST or keyword in SCHEMA_MAP:
                for key, child in value.items() if keyword in SCHEMA_MAP else enumerate(value):
                    yield (*way, (node, keyword, key)), child
            elif keyword == "$ref" and sum(step[1] == keyword for step in way) < _MOST_REFERENCES:
                yield (*way, (node, keyword, node.ref)), self._model.schema.definitions[str(node.ref)]

    def _walk(
        self, starts: Iterable[tuple[_Way, Node]], apart: set[int], rows: set[str]
    ) -> Iterator[tuple[_Way, Node]]:
        """The nodes and all below them, but for named types, nodes that are `apart` and keys with `rows`."""
        for way, node in starts:
            keywords = [keyword for _, keyword, _ in way]
            key = way[-1][2] if way else None
            is_named = way and id(node) in self._named
            has_row = keywords[-1:] == ["properties"] and key in rows and _IN_PLACE.issuperset(keywords[:-1])
            if not (id(node) in apart or is_named or has_row):
                yield way, node
                yield from self._walk(self._steps(way, node), apart, rows)

    def _branches(self, way: _Way, node: Node) -> Iterator[tuple[_Way, Node]]:
        """The subschemas below the node that apply to the same value, but only in some cases."""
        for further, child in self._steps(way, node):
            if further[-1][1] in (_IN_PLACE if way else _BRANCHING):
                yield further, child
                yield from self._branches(further, child)

    def _remarks(
        self,
        text: str,
        found: Iterable[tuple[_Way, Node]],
        owners: Sequence[Node],
        replaced: Container[int] = (),
    ) -> Remarks:
        """`owners` describe the type, or the object that has the field."""
        values, details, keywords = [], [], []
        for way, node in found:
            description = own_description(node) if way or id(node) not in replaced else ""
            if _is_listed_constant(way, node):
                value = value_in_words(listed_values(node)[0])
                values.append(ValueRow(value, description or node.get("title", ""), is_deprecated([node])))
            elif description and description != text:
                details.append(Detail(self._subjects(way, owners), description))
            for key, value in own_keywords(self._model.schema, node).items():
                words = say(Say.KEYWORD, Code(key), Code(brief(value, _LONGEST_VALUE)))
                subject = self._subjects(way, owners)
                keywords.append(say(Say.KEYWORD, subject, words) if subject else words)
        is_described = any(value.description or value.deprecated for value in values)
        return Remarks(
            text,
            tuple(dict.fromkeys(values if is_described else ())),
            tuple(dict.fromkeys(details)),
            tuple(dict.fromkeys(keywords)),
        )

    def _subjects(self, way: _Way, owners: Sequence[Node]) -> Span | None:
        """What the subschema at the end of the way is about."""
        known = Known(self._model.schema, owners)
        if way and not any(part is way[0][0] for part in known.parts):
            known = Known(self._model.schema)
        subjects = []
        for parent, keyword, key in way:
            known = known.also(parent)
            if keyword not in ("allOf", "$ref"):
                subjects.append(self._subject(parent, keyword, key, known))
            if keyword not in _IN_PLACE:
                known = known.field(str(key)) if keyword == "properties" else Known(self._model.schema)
        return series(subjects, Join.COMMA) if subjects else None

    def _subject(self, parent: Node, keyword: str, key: str | int | None, known: Known) -> Span:
        match keyword:
            case "anyOf" | "oneOf":
                assert isinstance(key, int)
                name = self._wording.name_of(parent[keyword][key])
                if name and name != Code("object"):
                    return say(Say.ABOUT_BRANCH, name)
                return say(Say.ABOUT_ALTERNATIVE, Text(str(key + 1)))
            case "if" | "then" | "else" | "dependentSchemas":
                return self._wording.premise(parent, keyword, str(key), known)
            case "prefixItems":
                return say(Say.ABOUT_ITEM, Text(str(int(key or 0) + 1)))
            case "patternProperties":
                return say(Say.ABOUT_MATCHING_FIELDS, Code(str(key)))
            case "additionalProperties" | "unevaluatedProperties":
                has_others = "properties" in parent or "patternProperties" in parent
                return say(Say.ABOUT_OTHER_FIELDS if has_others else Say.ABOUT_VALUES)
            case "properties":
                return Code(str(key))
        return say(_PLAIN_SUBJECTS[keyword])


def _nodes_of_objects(shapes: Iterable[Shape]) -> set[int]:
    """The subschemas of the outermost objects in the shapes. Each of those has a section of its own."""
    return {id(node) for each in objects_in(shapes) for node in each.nodes}


def _shared_start(one: _Way, other: _Way) -> _Way:
    pairs = takewhile(lambda pair: pair[0][1:] == pair[1][1:], zip(one, other, strict=False))
    return tuple(step for step, _ in pairs)


def _is_listed_constant(way: _Way, node: Node) -> bool:
    """Whether the node is a branch that allows one value, for the value itself or for its items."""
    keywords = [keyword for _, keyword, _ in way]
    is_branch = keywords[-1:] in (["anyOf"], ["oneOf"])
    return (
        is_branch and len(listed_values(node)) == 1 and set(keywords) <= {"anyOf", "oneOf", "allOf", "items"}
    )
