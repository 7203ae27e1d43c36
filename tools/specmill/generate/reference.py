"""Finds a place for each description inside a type or a field: on its items, its branches, its conditions.

What the reference says of one type or nested object, and of each of its fields.

What the reference of one schema says, in no format and no language. The MDX and the site print it.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TypeAlias

from specmill.core.phrases import Code, Join, Span, Text, say, series
from specmill.generate.cases import made_up
from specmill.generate.declarations import TypeScript
from specmill.generate.shapes import (
    ANY,
    NEVER,
    Definition,
    Field,
    Named,
    Object,
    Shape,
    TypedModel,
    description_of,
    is_deprecated,
    objects_in,
    own_description,
    own_object,
    union,
    walk,
)
from specmill.generate.shaping import typed_model
from specmill.generate.wording import Known, Say, Wording, type_in_words, unresolved_in, value_in_words
from specmill.schema import keywords
from specmill.schema.examples import Example
from specmill.schema.keywords import DECLARING, ONE_SCHEMA, SCHEMA_LIST, SCHEMA_MAP
from specmill.schema.model import (
    FastValidator,
    Node,
    Schema,
    gather,
    listed_values,
    own_keywords,
    properties_of,
)
from specmill.schema.validation import Violation, find_violations
from specmill.schema.values import Json, brief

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


@dataclass(frozen=True)
class FieldRow:
    """A field. Here and in a section, descriptions are as their author wrote them."""

    name: str
    type: Span
    required: bool
    deprecated: bool
    constraints: tuple[Span, ...]
    description: str
    values: tuple[ValueRow, ...]
    details: tuple[Detail, ...]
    nested: str | None
    """The name of the section of the object that is written in place as its type."""


@dataclass(frozen=True)
class TypeSection:
    name: str
    description: str
    deprecated: bool
    type: Span | None
    """None for an object, which has fields instead."""
    fields: tuple[FieldRow, ...]
    values: tuple[ValueRow, ...]
    details: tuple[Detail, ...]
    conditions: tuple[Span, ...]
    applies: tuple[Span, ...] = ()
    """For an object that a field has only in some branches, the field and each of those."""

    def descriptions(self) -> Iterator[str]:
        """Every description that the section shows."""
        parts: tuple[TypeSection | FieldRow, ...] = (self, *self.fields)
        for part in parts:
            yield part.description
            yield from (each.description for each in part.values)
            yield from (each.description for each in part.details)


class SectionWriter:
    """Makes the sections of one model."""

    def __init__(self, model: TypedModel) -> None:
        self._model = model
        self._wording = Wording(model)
        self._remarks = RemarkFinder(model)
        self._names = set(model.definitions)
        self._branches: dict[tuple[Object, str], list[tuple[Span, Shape]]] = {}
        self._applies: dict[Shape, dict[Span, None]] = defaultdict(dict)
        self.nested: dict[str, list[Object]] = {}
        """For each definition, the objects that have a section below it."""
        for name, definition in model.definitions.items():
            own = own_object(definition.shape)
            self.nested[name] = list(self._inside(own) if own else self._new_objects([definition.shape]))

    def _new_objects(self, shapes: Iterable[Shape]) -> Iterator[Object]:
        for part in objects_in(shapes):
            if part.name and part.name not in self._names:
                self._names.add(part.name)
                yield part
                yield from self._inside(part)

    def _inside(self, owner: Object) -> Iterator[Object]:
        """The code has an object for each mix of branches, even an impossible one. Here each is alone."""
        for field in owner.fields:
            shapes = [field.shape]
            if len({case.shape for case in field.cases}) > 1 and any(
                objects_in(c.shape for c in field.cases)
            ):
                general = self._model.shape_of(self._wording.logic.case(owner.nodes).member(field.key))
                found = self._remarks.branches_of(owner, field.key)
                branches = list(dict.fromkeys((when, self._model.shape_of(nodes)) for when, nodes in found))
                self._branches[owner, field.key] = branches
                shapes = [general, *(shape for _, shape in branches)]
                for when, shape in branches:
                    for part in set(objects_in([shape])).difference(objects_in([general])):
                        self._applies[part][say(Join.COMMA, Code(field.key), when)] = None
            yield from self._new_objects(shapes)
        yield from self._new_objects([owner.others])

    def section(self, name: str, shape: Shape, nodes: Sequence[Node]) -> TypeSection:
        own = own_object(shape)
        shown = own or own_object(self._model.resolved(shape))
        remarks = self._remarks.of_type(nodes, shape)
        return TypeSection(
            name,
            remarks.description,
            is_deprecated(nodes),
            None if own else type_in_words(shape, nodes=nodes),
            tuple(self._rows(shown)) if shown else (),
            remarks.values,
            remarks.details,
            (*self._wording.conditions(nodes, shape), *remarks.keywords),
            tuple(self._applies.get(shape, ())),
        )

    def _rows(self, owner: Object) -> Iterator[FieldRow]:
        general, in_unions, anywhere = (
            properties_of(gather(self._model.schema, owner.nodes, through))
            for through in ({"allOf"}, {"allOf", "anyOf", "oneOf"}, DECLARING)
        )
        for field in owner.fields:
            # An object may list a key only to allow it, and leave its type to the branches of a union.
            declarations = (in_unions if field.key in general else anywhere).get(field.key, ())
            in_branches = set(map(id, declarations)).difference(map(id, general.get(field.key, ())))
            possible = [case for case in field.cases if case.shape != NEVER]
            declaring = [case for case in possible if not in_branches.isdisjoint(map(id, case.nodes))]
            # A field that only some branches declare has the shape of any value, since the others allow any.
            shape = (
                union(case.shape for case in declaring) if declaring and field.shape == ANY else field.shape
            )
            if shape != field.shape:
                cases, notes = declaring, [say(Say.IN_SOME_CASES)] if len(declaring) < len(possible) else []
            else:
                cases, notes = possible if possible and field.key not in general else [field], []
            limits = [self._constraints(case) for case in cases]
            constraints = [limit for limit in limits[0] if all(limit in each for each in limits)]
            branches = self._branches.get((owner, field.key), [])
            if branches and (field.key not in general or shape != field.shape):
                others = [case.shape for case in cases if in_branches.isdisjoint(map(id, case.nodes))]
                shape = union([*(each for _, each in branches), *(each for each in others if each != ANY)])
            notes += [
                say(Say.KEYWORD, when, type_in_words(each, self._names))
                for when, each in branches
                if any(part in self._applies for part in objects_in([each]))
            ]
            remarks = self._remarks.of_field(owner, field, (each for _, each in branches))
            nested = own_object(shape if branches else field.shape)
            yield FieldRow(
                field.key,
                type_in_words(shape, self._names, field.nodes),
                field.required,
                all(is_deprecated(case.nodes) for case in cases),
                (*constraints, *notes, *remarks.keywords),
                remarks.description,
                remarks.values,
                remarks.details,
                nested.name if nested and nested.name in self._names else None,
            )

    def _constraints(self, field: Field) -> list[Span]:
        is_forbidden = self._model.resolved(field.shape) == NEVER and not any(map(unresolved_in, field.nodes))
        return [] if is_forbidden else self._wording.constraints(field.nodes, field.shape)


_MOST_MAPPED = {True: 3, False: 2}
"""How many valid and invalid examples of a type are shown, of those that `[[examples]]` names."""
_LONGEST_MAPPED = 5000


@dataclass(frozen=True)
class Sample:
    name: str
    json: str
    violations: tuple[Violation, ...]
    """Empty for a valid example."""


@dataclass(frozen=True)
class TypeEntry:
    """A named type."""

    section: TypeSection
    nested: tuple[TypeSection, ...]
    uses: tuple[str, ...]
    used_by: tuple[str, ...]
    typescript: str
    samples: tuple[Sample, ...]


@dataclass(frozen=True)
class Reference:
    schema: Schema
    model: TypedModel
    title: str
    """The schema's own title, or empty."""
    description: str
    identifier: str
    entries: tuple[TypeEntry, ...]
    nested: Mapping[str, Sequence[Object]]
    """The objects that each entry's nested sections show."""


def build_reference(
    schema: Schema, examples: Sequence[Example], model: TypedModel | None = None
) -> Reference:
    """The reference of a schema. An example whose verdict is not the one that it claims is left out."""
    model = model or typed_model(schema)
    sections = SectionWriter(model)
    printer = TypeScript(model)
    samples = _samples(model, examples)
    uses = {name: _names_in(model, definition) for name, definition in model.definitions.items()}
    used_by = defaultdict(list)
    for name, targets in uses.items():
        for target in targets:
            used_by[target].append(name)
    entries = tuple(
        TypeEntry(
            sections.section(name, definition.shape, definition.nodes),
            tuple(sections.section(part.name, part, part.nodes) for part in sections.nested[name]),
            uses[name],
            tuple(used_by[name]),
            printer.declarations(definition),
            tuple(sorted(samples[name], key=lambda sample: bool(sample.violations))),
        )
        for name, definition in model.definitions.items()
    )
    entries = _with_remaining_descriptions(model, entries)
    written = schema.root.written if isinstance(schema.root.written, dict) else {}
    identifier = written.get(schema.dialect.id_keyword, "")
    title, description = schema.root.get("title", ""), description_of([schema.root])
    return Reference(schema, model, title, description, identifier, entries, sections.nested)


def heading_anchors(reference: Reference) -> dict[str, str]:
    """Each heading's anchor, as GitHub and rehype-slug number them."""
    taken = Counter(["overview"])
    anchors = {}
    for entry in reference.entries:
        for section in (entry.section, *entry.nested):
            slug = section.name.lower()
            anchors[section.name] = f"{slug}-{taken[slug]}" if taken[slug] else slug
            taken[slug] += 1
    return anchors


def _with_remaining_descriptions(model: TypedModel, entries: Sequence[TypeEntry]) -> tuple[TypeEntry, ...]:
    """A description that found no other place goes to its type, under its pointer in the schema."""
    sections = (section for entry in entries for section in (entry.section, *entry.nested))
    shown = {"", *(text for section in sections for text in section.descriptions())}
    completed = []
    for entry in entries:
        nodes = model.definitions[entry.section.name].nodes
        remaining = []
        for node in gather(model.schema, nodes, keywords.VALIDATION, stop_at=model.definitions):
            text = own_description(node)
            if text not in shown:
                shown.add(text)
                remaining.append(Detail(Code(f"#{node.origin.pointer}"), text))
        section = replace(entry.section, details=(*entry.section.details, *remaining))
        completed.append(replace(entry, section=section))
    return tuple(completed)


def _names_in(model: TypedModel, definition: Definition) -> tuple[str, ...]:
    """The definitions that this one holds or builds on."""
    held = [shape.name for shape in walk(definition.shape, set()) if isinstance(shape, Named)]
    referred = [part.ref for node in definition.nodes for part in node.walk() if part.ref]
    names = dict.fromkeys([*held, *referred])
    return tuple(name for name in names if name != definition.name and name in model.definitions)


def _samples(model: TypedModel, examples: Sequence[Example]) -> dict[str, list[Sample]]:
    schema, validator = model.schema, FastValidator(model.schema)
    inline: list[tuple[str, str, Json, bool]] = [
        (name, "", value, True) for name, node in schema.types.items() for value in node.get("examples", ())
    ]
    samples = defaultdict(list)
    for name, label, value, meant_valid in [
        *((e.type_name, e.name, e.file.value, e.meant_valid) for e in _shown(examples, validator)),
        *inline,
    ]:
        if validator.accepts(name, value) == meant_valid:
            violations = () if meant_valid else tuple(find_violations(schema, name, value))
            samples[name].append(Sample(label, _printed(value), violations))
    return samples


def _shown(examples: Sequence[Example], validator: FastValidator) -> Iterator[Example]:
    """Each example in a type's folder, and the few smallest of the mapped ones."""
    yield from (example for example in examples if not example.is_mapped)
    mapped = [(_printed(example.file.value), example) for example in examples if example.is_mapped]
    taken: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for text, example in sorted(mapped, key=lambda pair: len(pair[0])):
        texts = taken[example.type_name, example.meant_valid]
        fits = len(text) <= _LONGEST_MAPPED and len(texts) < _MOST_MAPPED[example.meant_valid]
        is_right = fits and validator.accepts(example.type_name, example.file.value) == example.meant_valid
        if is_right and text not in texts:
            texts.add(text)
            yield example


def _printed(value: Json) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
