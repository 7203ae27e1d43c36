"""Decides what the reference says, in no format and no language. The MDX and the site print it.

`Documenter` collects what the author wrote about a type or a field, for the comments in code too. It places
each description by the *route* that leads to it, such as "each item" or "if `kind` is `box`".
"""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from specmill.core.phrases import Code, Join, Span, Text, say, series
from specmill.generate.cases import synthetic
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
    described_object,
    objects_in,
    union,
    walk,
)
from specmill.generate.shaping import typed_model
from specmill.generate.wording import Known, Say, Wording, type_in_words, unresolved_in, value_in_words
from specmill.schema.examples import Example
from specmill.schema.keywords import DECLARING, VALIDATION
from specmill.schema.model import (
    FastValidator,
    Node,
    Schema,
    custom_keywords,
    description_of,
    gather,
    is_deprecated,
    listed_values,
    properties_of,
    tidy_description,
)
from specmill.schema.validation import Violation, find_violations
from specmill.schema.values import Json, as_object, brief

_BRANCHING = frozenset({"anyOf", "oneOf", "if", "then", "else", "dependentSchemas"})
_IN_PLACE = _BRANCHING | {"allOf", "$ref"}
_MAX_REFERENCES = 2
"""How many references one route follows. A description that lies further is listed under its pointer."""
_MAX_VALUE_LENGTH = 400
_MAX_MAPPED_EXAMPLES = {True: 3, False: 2}
"""How many valid and invalid examples of a type are shown, of those that `[[examples]]` names."""
_MAX_MAPPED_LENGTH = 5000
_SUBJECTS = {
    "items": Say.ABOUT_ITEMS,
    "unevaluatedItems": Say.ABOUT_ITEMS,
    "contains": Say.ABOUT_SOME_ITEM,
    "propertyNames": Say.ABOUT_KEYS,
    "not": Say.ABOUT_EXCLUDED,
}


@dataclass(frozen=True)
class ValueRow:
    """One constant in a union of described constants."""

    value: Span
    description: str
    deprecated: bool


@dataclass(frozen=True)
class Detail:
    """The description of a part of a type or a field. `subject` says which part, such as "each item"."""

    subject: Span | None
    description: str


@dataclass(frozen=True)
class Documentation:
    """What the schema's author wrote about a type or a field. Descriptions are as they were written."""

    description: str
    values: tuple[ValueRow, ...]
    details: tuple[Detail, ...]
    custom_keywords: tuple[Span, ...]
    """The keywords that no dialect knows, such as `x-unit`, each with its value."""


@dataclass(frozen=True)
class FieldRow(Documentation):
    """A row in the table of an object's fields."""

    name: str
    type: Span
    required: bool
    deprecated: bool
    constraints: tuple[Span, ...]


@dataclass(frozen=True)
class TypeSection(Documentation):
    """What stands under the heading of a named type or a nested object."""

    name: str
    deprecated: bool
    type: Span | None
    """None for an object, which has fields instead."""
    fields: tuple[FieldRow, ...]
    conditions: tuple[Span, ...]
    applies: tuple[Span, ...]
    """For an object that a field has only in some branches: the field, with each of those branches."""


@dataclass(frozen=True)
class Sample:
    """An example, as the reference shows it."""

    name: str
    json: str
    violations: tuple[Violation, ...]
    """Empty for a valid example."""


@dataclass(frozen=True)
class TypeEntry:
    """All that the reference says of one named type."""

    section: TypeSection
    nested: tuple[TypeSection, ...]
    uses: tuple[str, ...]
    used_by: tuple[str, ...]
    typescript: str
    samples: tuple[Sample, ...]


@dataclass(frozen=True)
class Reference:
    """The reference of one schema, with an entry for each named type."""

    schema: Schema
    model: TypedModel
    title: str
    """The schema's own title, or an empty string."""
    description: str
    identifier: str
    entries: tuple[TypeEntry, ...]
    nested: Mapping[str, Sequence[Object]]
    """The objects that each entry's nested sections show."""


def build_reference(
    schema: Schema, examples: Sequence[Example], model: TypedModel | None = None
) -> Reference:
    """Builds the reference of a schema. An example that fails `check_examples` is left out."""
    model = model or typed_model(schema)
    writer = _SectionWriter(model)
    printer = TypeScript(model)
    samples = _samples(schema, examples)
    uses = {name: _types_used_by(model, definition) for name, definition in model.definitions.items()}
    used_by = defaultdict(list)
    for name, targets in uses.items():
        for target in targets:
            used_by[target].append(name)
    entries = [
        TypeEntry(
            writer.section(definition),
            tuple(writer.section(Definition(part.name, part, part.nodes)) for part in writer.nested[name]),
            uses[name],
            tuple(used_by[name]),
            printer.declarations(definition),
            tuple(sorted(samples[name], key=lambda sample: bool(sample.violations))),
        )
        for name, definition in model.definitions.items()
    ]
    return Reference(
        schema,
        model,
        title=schema.root.get("title", ""),
        description=description_of([schema.root]),
        identifier=as_object(schema.root.written).get(schema.dialect.id_keyword, ""),
        entries=tuple(_with_remaining_descriptions(model, entries)),
        nested=writer.nested,
    )


def heading_anchors(reference: Reference) -> dict[str, str]:
    """Returns each heading's anchor, numbered as GitHub and rehype-slug do."""
    taken = Counter(["overview"])
    anchors = {}
    for entry in reference.entries:
        for section in (entry.section, *entry.nested):
            slug = section.name.lower()
            anchors[section.name] = f"{slug}-{taken[slug]}" if taken[slug] else slug
            taken[slug] += 1
    return anchors


class _Step(NamedTuple):
    """A step from a node into one of its subschemas."""

    parent: Node
    keyword: str
    key: Json
    """The key or index, if the keyword holds several subschemas. For `$ref` it is the name."""


_Route: TypeAlias = tuple[_Step, ...]
_Reached: TypeAlias = tuple[_Route, Node]


class Documenter:
    """Collects the documentation of a model's types and fields. A nested object keeps its own."""

    def __init__(self, model: TypedModel) -> None:
        self._model = model
        self._wording = Wording(model)
        self._branch_fields = cache(self._find_branch_fields)

    def of_type(self, definition: Definition) -> Documentation:
        described = described_object(definition.shape)
        keys = {field.key for field in described.fields} if described else set()
        nested = _nodes_of_objects([described.others if described else definition.shape])
        reached = self._walk([((), node) for node in definition.nodes], nested, keys)
        return self._collect(description_of(definition.nodes), reached, definition.nodes)

    def of_field(self, owner: Object, field: Field, branch_shapes: Iterable[Shape] = ()) -> Documentation:
        """Documents a field. `branch_shapes` are further shapes of it, whose objects have sections too."""
        in_branches = self._branch_fields(owner)[field.key]
        routes: dict[int, _Route] = {}
        for route, node in in_branches:
            # What several branches share, as through a base type, is about none of them in particular.
            routes[id(node)] = _common_prefix(routes.get(id(node), route), route)
        general = [node for node in field.nodes if id(node) not in routes]
        # If each branch has its own description, none of those describes the field as a whole.
        branches_differ = len({description_of([node]) for _, node in in_branches} - {""}) > 1
        description = description_of(general if branches_differ else field.nodes)
        starts = {id(node): node for node in field.nodes if not self._is_named(node)}
        starts |= {id(node): node for _, node in in_branches}
        reached = self._walk(
            [(routes.get(id(node), ()), node) for node in starts.values()],
            _nodes_of_objects([field.shape, *branch_shapes]),
        )
        # A description that the field overrides stays with the type that it was inherited from.
        return self._collect(description, reached, owner.nodes, overridden=set(map(id, general)))

    def branches_of(self, owner: Object, key: str) -> Iterator[tuple[Span, list[Node]]]:
        """Yields each possible branch that declares the field: when it applies, and its subschemas."""
        schema = self._model.schema
        known = Known(schema, owner.nodes)
        general = self._model.logic.case(owner.nodes).member(key)
        declared = [(route, _choices_on(route), node) for route, node in self._branch_fields(owner)[key]]
        for route, choices, _ in declared:
            tests = [parent["if"] for parent, keyword, _ in route if keyword == "then" and "if" in parent]
            is_a_test = any(step.keyword == "if" for step in route)
            if not is_a_test and self._wording.can_hold(synthetic({"allOf": tests}), known):
                nodes = [node for _, start, node in declared if start == choices[: len(start)]]
                yield self._subject_of(route, owner.nodes) or say(Say.IN_SOME_CASES), [*general, *nodes]
        # A route that passes many references is not followed to its end.
        listed = {id(node) for node in general} | {id(node) for _, _, node in declared}
        for node in properties_of(gather(schema, owner.nodes, DECLARING)).get(key, ()):
            if id(node) not in listed:
                yield say(Say.IN_SOME_CASES), [*general, node]

    def _is_named(self, node: Node) -> bool:
        return self._model.schema.names_by_id.get(id(node)) in self._model.definitions

    def _find_branch_fields(self, owner: Object) -> dict[str, list[_Reached]]:
        """Finds the declarations of each key that hold only in some branch of the object."""
        declarations = defaultdict(list)
        for part in gather(self._model.schema, owner.nodes, {"allOf"}):
            for route, branch in self._branches((), part):
                for key, member in branch.get("properties", {}).items():
                    declarations[key].append((route, member))
        return declarations

    def _children(self, route: _Route, node: Node) -> Iterator[_Reached]:
        """Yields each subschema of the node, and the target of its reference, with the route to it."""
        for keyword in node:
            if keyword == "$ref" and sum(step.keyword == keyword for step in route) < _MAX_REFERENCES:
                yield (*route, _Step(node, keyword, node.ref)), self._model.schema.definitions[str(node.ref)]
            for _, key, child in node.keyed_children({keyword}):
                yield (*route, _Step(node, keyword, key)), child

    def _walk(
        self, starts: Iterable[_Reached], nested: set[int], rows: Container[str] = ()
    ) -> Iterator[_Reached]:
        """Yields the nodes and all below them, except for what is documented elsewhere.

        That is each named type, the nodes of `nested` objects, and the keys that have `rows` in a table.
        """
        for route, node in starts:
            keywords = [step.keyword for step in route]
            is_field = keywords[-1:] == ["properties"] and _IN_PLACE.issuperset(keywords[:-1])
            has_row = is_field and route[-1].key in rows
            if not (id(node) in nested or (route and self._is_named(node)) or has_row):
                yield route, node
                yield from self._walk(self._children(route, node), nested, rows)

    def _branches(self, route: _Route, node: Node) -> Iterator[_Reached]:
        """Yields the subschemas below the node that apply to the same value, but only in some cases."""
        for longer, child in self._children(route, node):
            if longer[-1].keyword in (_IN_PLACE if route else _BRANCHING):
                yield longer, child
                yield from self._branches(longer, child)

    def _collect(
        self,
        description: str,
        reached: Iterable[_Reached],
        owners: Sequence[Node],
        overridden: Container[int] = (),
    ) -> Documentation:
        """Sorts the nodes' descriptions and custom keywords into rows of values, details and keywords.

        `owners` are the subschemas of the type, or of the object that has the field. The description of a
        starting node is left out if its `id()` is in `overridden`.
        """
        values, details, keywords = [], [], []
        for route, node in reached:
            text = tidy_description(node) if route or id(node) not in overridden else ""
            if _is_listed_constant(route, node):
                value = value_in_words(listed_values(node)[0])
                values.append(ValueRow(value, text or node.get("title", ""), is_deprecated([node])))
            elif text and text != description:
                details.append(Detail(self._subject_of(route, owners), text))
            for key, value in custom_keywords(self._model.schema, node).items():
                words = say(Say.KEYWORD, Code(key), Code(brief(value, _MAX_VALUE_LENGTH)))
                subject = self._subject_of(route, owners)
                keywords.append(say(Say.KEYWORD, subject, words) if subject else words)
        is_described = any(value.description or value.deprecated for value in values)
        return Documentation(
            description,
            tuple(dict.fromkeys(values if is_described else ())),
            tuple(dict.fromkeys(details)),
            tuple(dict.fromkeys(keywords)),
        )

    def _subject_of(self, route: _Route, owners: Sequence[Node]) -> Span | None:
        """Says what the subschema at the end of the route is about."""
        known = Known(self._model.schema, owners)
        if route and id(route[0].parent) not in map(id, known.parts):
            known = Known(known.schema)
        subjects = []
        for step in route:
            known = known.also(step.parent)
            if step.keyword not in ("allOf", "$ref"):
                subjects.append(self._step_in_words(*step, known))
            if step.keyword not in _IN_PLACE:
                known = known.of_field(step.key) if step.keyword == "properties" else Known(known.schema)
        return series(subjects, Join.COMMA) if subjects else None

    def _step_in_words(self, parent: Node, keyword: str, key: Json, known: Known) -> Span:
        match keyword:
            case "anyOf" | "oneOf":
                name = self._wording.name_of(parent[keyword][key])
                if name and name != Code("object"):
                    return say(Say.ABOUT_BRANCH, name)
                return say(Say.ABOUT_ALTERNATIVE, Text(str(key + 1)))
            case "if" | "then" | "else" | "dependentSchemas":
                return self._wording.premise(parent, keyword, key, known)
            case "prefixItems":
                return say(Say.ABOUT_ITEM, Text(str(key + 1)))
            case "patternProperties":
                return say(Say.ABOUT_MATCHING_FIELDS, Code(key))
            case "additionalProperties" | "unevaluatedProperties":
                has_declared = "properties" in parent or "patternProperties" in parent
                return say(Say.ABOUT_OTHER_FIELDS if has_declared else Say.ABOUT_VALUES)
            case "properties":
                return Code(key)
        return say(_SUBJECTS[keyword])


class _SectionWriter:
    """Makes the section of each named type and of each nested object, with its table of fields."""

    def __init__(self, model: TypedModel) -> None:
        self._model = model
        self._wording = Wording(model)
        self._documenter = Documenter(model)
        self._headings = set(model.definitions)
        self._branches: dict[tuple[Object, str], list[tuple[Span, Shape]]] = defaultdict(list)
        """For a field that is a different object in different branches: when each applies, and its shape."""
        self._applies: dict[Shape, dict[Span, None]] = defaultdict(dict)
        self.nested: dict[str, list[Object]] = {}
        """The objects that have a section below each definition."""
        for name, definition in model.definitions.items():
            described = described_object(definition.shape)
            self.nested[name] = list(
                self._inside(described) if described else self._new_objects([definition.shape])
            )

    def section(self, definition: Definition) -> TypeSection:
        shape, nodes = definition.shape, definition.nodes
        tabled = described_object(self._model.resolved(shape))
        documentation = self._documenter.of_type(definition)
        return TypeSection(
            **vars(documentation),
            name=definition.name,
            deprecated=is_deprecated(nodes),
            type=None if described_object(shape) else type_in_words(shape, nodes=nodes),
            fields=tuple(self._rows(tabled)) if tabled else (),
            conditions=(*self._wording.conditions(nodes, shape), *documentation.custom_keywords),
            applies=tuple(self._applies.get(shape, ())),
        )

    def _new_objects(self, shapes: Iterable[Shape]) -> Iterator[Object]:
        """Yields the objects in the shapes that have no section yet, each before those inside it."""
        for shape in objects_in(shapes):
            if shape.name and shape.name not in self._headings:
                self._headings.add(shape.name)
                yield shape
                yield from self._inside(shape)

    def _inside(self, owner: Object) -> Iterator[Object]:
        """Yields the new objects in an object's fields.

        The code has an object for each mix of branches, even an impossible one. The reference shows one for
        each branch alone.
        """
        for field in owner.fields:
            shapes = [field.shape]
            case_shapes = {case.shape for case in field.cases}
            if len(case_shapes) > 1 and any(objects_in(case_shapes)):
                general = self._model.shape_of(self._model.logic.case(owner.nodes).member(field.key))
                branches = dict.fromkeys(
                    (when, self._model.shape_of(nodes))
                    for when, nodes in self._documenter.branches_of(owner, field.key)
                )
                self._branches[owner, field.key] = list(branches)
                shapes = [general, *(shape for _, shape in branches)]
                for when, shape in branches:
                    for part in set(objects_in([shape])).difference(objects_in([general])):
                        self._applies[part][say(Join.COMMA, Code(field.key), when)] = None
            yield from self._new_objects(shapes)
        yield from self._new_objects([owner.others])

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
                cases = declaring
                notes = [say(Say.IN_SOME_CASES)] if len(declaring) < len(possible) else []
            else:
                cases = possible if possible and field.key not in general else [field]
                notes = []
            branches = self._branches[owner, field.key]
            branch_shapes = [shape for _, shape in branches]
            if branches and (field.key not in general or shape != field.shape):
                others = [case.shape for case in cases if in_branches.isdisjoint(map(id, case.nodes))]
                shape = union([*branch_shapes, *(other for other in others if other != ANY)])
            notes += [
                say(Say.KEYWORD, when, type_in_words(branch, self._headings))
                for when, branch in branches
                if any(part in self._applies for part in objects_in([branch]))
            ]
            documentation = self._documenter.of_field(owner, field, branch_shapes)
            yield FieldRow(
                **vars(documentation),
                name=field.key,
                type=type_in_words(shape, self._headings, field.nodes),
                required=field.required,
                deprecated=all(is_deprecated(case.nodes) for case in cases),
                constraints=(*self._common_constraints(cases), *notes, *documentation.custom_keywords),
            )

    def _common_constraints(self, cases: list[Field]) -> list[Span]:
        """Lists the constraints that hold for a field in all its cases. A forbidden field has none."""
        for case in cases:
            if self._model.resolved(case.shape) == NEVER and not any(map(unresolved_in, case.nodes)):
                return []
        first, *others = (self._wording.constraints(case.nodes, case.shape) for case in cases)
        return [constraint for constraint in first if all(constraint in other for other in others)]


def _nodes_of_objects(shapes: Iterable[Shape]) -> set[int]:
    """Returns the `id()` of each subschema of the outermost objects in the shapes."""
    return {id(node) for shape in objects_in(shapes) for node in shape.nodes}


def _choices_on(route: _Route) -> list[tuple[int, str, Json]]:
    """Lists the steps of the route that pick a branch, in a form that compares nodes by identity."""
    return [(id(parent), keyword, key) for parent, keyword, key in route if keyword in _BRANCHING]


def _common_prefix(one: _Route, other: _Route) -> _Route:
    """Returns the first steps of a route, as far as the other has the same keywords and keys."""
    pairs = takewhile(lambda pair: pair[0][1:] == pair[1][1:], zip(one, other, strict=False))
    return tuple(step for step, _ in pairs)


def _is_listed_constant(route: _Route, node: Node) -> bool:
    """Tells whether the node is a branch that allows one value, for the value itself or for its items."""
    is_branch = bool(route) and route[-1].keyword in ("anyOf", "oneOf")
    is_direct = all(step.keyword in ("anyOf", "oneOf", "allOf", "items") for step in route)
    return is_branch and is_direct and len(listed_values(node)) == 1


def _with_remaining_descriptions(model: TypedModel, entries: Sequence[TypeEntry]) -> Iterator[TypeEntry]:
    """Adds each description that found no other place to its type, under its pointer in the schema."""
    sections = [section for entry in entries for section in (entry.section, *entry.nested)]
    shown = {""}
    for part in (*sections, *(row for section in sections for row in section.fields)):
        shown.add(part.description)
        shown.update(row.description for row in part.values)
        shown.update(detail.description for detail in part.details)
    for entry in entries:
        nodes = model.definitions[entry.section.name].nodes
        details = entry.section.details
        for node in gather(model.schema, nodes, VALIDATION, stop_at=model.definitions):
            text = tidy_description(node)
            if text not in shown:
                shown.add(text)
                details += (Detail(Code(f"#{node.origin.pointer}"), text),)
        yield replace(entry, section=replace(entry.section, details=details))


def _types_used_by(model: TypedModel, definition: Definition) -> tuple[str, ...]:
    """Lists the other definitions that this one holds or builds on."""
    held = [shape.name for shape in walk(definition.shape, set()) if isinstance(shape, Named)]
    referred = [part.ref for node in definition.nodes for part in node.walk() if part.ref]
    names = dict.fromkeys([*held, *referred])
    return tuple(name for name in names if name != definition.name and name in model.definitions)


def _samples(schema: Schema, examples: Sequence[Example]) -> dict[str, list[Sample]]:
    """Returns the examples to show for each type: from files, and then from its `examples` keyword."""
    validator = FastValidator(schema)
    samples = defaultdict(list)
    for example in _chosen_examples(examples, validator):
        name, value = example.type_name, example.file.value
        violations = () if example.meant_valid else find_violations(schema, name, value)
        samples[name].append(Sample(example.name, _printed(value), tuple(violations)))
    for name, node in schema.types.items():
        valid = (value for value in node.get("examples", ()) if validator.accepts(name, value))
        samples[name] += (Sample("", _printed(value), ()) for value in valid)
    return samples


def _chosen_examples(examples: Sequence[Example], validator: FastValidator) -> Iterator[Example]:
    """Yields each correct example in a type's folder, and the few smallest of the mapped ones."""

    def is_correct(example: Example) -> bool:
        return validator.accepts(example.type_name, example.file.value) == example.meant_valid

    yield from (example for example in examples if not example.is_mapped and is_correct(example))
    mapped = [(_printed(example.file.value), example) for example in examples if example.is_mapped]
    chosen: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for text, example in sorted(mapped, key=lambda pair: len(pair[0])):
        texts = chosen[example.type_name, example.meant_valid]
        fits = len(text) <= _MAX_MAPPED_LENGTH and len(texts) < _MAX_MAPPED_EXAMPLES[example.meant_valid]
        if fits and text not in texts and is_correct(example):
            texts.add(text)
            yield example


def _printed(value: Json) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
