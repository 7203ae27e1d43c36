"""What the reference of one schema says, in no format and no language. The MDX and the site print it."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from specmill.core.phrases import Span
from specmill.generate.declarations import TypeScript
from specmill.generate.model.annotations import description_of, is_deprecated, own_parts
from specmill.generate.model.shapes import (
    NEVER,
    Const,
    Definition,
    Field,
    Named,
    Object,
    Shape,
    TypedModel,
    own_object,
    walk,
)
from specmill.generate.model.shaping import typed_model
from specmill.generate.reference.wording import Wording, type_in_words
from specmill.schema.examples import Example
from specmill.schema.fast import FastValidator
from specmill.schema.model import Node, Schema
from specmill.schema.values import Json
from specmill.schema.violations import Violation, find_violations


@dataclass(frozen=True)
class FieldRow:
    """A field, or a described alternative of a union (which has no name). Descriptions are as written."""

    name: str
    type: Span
    required: bool
    deprecated: bool
    constraints: tuple[Span, ...]
    description: str


@dataclass(frozen=True)
class Sample:
    name: str
    json: str
    violations: tuple[Violation, ...]
    """Empty for a valid example."""


@dataclass(frozen=True)
class TypeSection:
    name: str
    description: str
    deprecated: bool
    type: Span | None
    """None for an object, which has fields instead."""
    fields: tuple[FieldRow, ...]
    alternatives: tuple[FieldRow, ...]
    conditions: tuple[Span, ...]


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


def build_reference(
    schema: Schema, examples: Sequence[Example], model: TypedModel | None = None
) -> Reference:
    """An example whose verdict is not the one its folder claims is left out."""
    model = model or typed_model(schema)
    sections = _Sections(model)
    printer = TypeScript(model, documented=False)
    samples = _samples(model, examples)
    uses = {name: _names_in(model, definition) for name, definition in model.definitions.items()}
    used_by = defaultdict(list)
    for name, targets in uses.items():
        for target in targets:
            used_by[target].append(name)
    entries = tuple(
        TypeEntry(
            sections.of(name, definition.shape, definition.nodes),
            tuple(sections.of(part.name, part, part.nodes) for part in definition.nested),
            uses[name],
            tuple(used_by[name]),
            printer.declarations(definition),
            tuple(sorted(samples[name], key=lambda sample: bool(sample.violations))),
        )
        for name, definition in model.definitions.items()
    )
    written = schema.root.written if isinstance(schema.root.written, dict) else {}
    identifier = written.get("id" if schema.dialect.name == "draft-04" else "$id", "")
    return Reference(
        schema, model, schema.root.get("title", ""), description_of([schema.root]), identifier, entries
    )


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
        *((e.type_name, e.name, e.file.value, e.meant_valid) for e in examples),
        *inline,
    ]:
        if validator.accepts(name, value) == meant_valid:
            violations = () if meant_valid else tuple(find_violations(schema, name, value))
            samples[name].append(Sample(label, json.dumps(value, indent=2, ensure_ascii=False), violations))
    return samples


class _Sections:
    def __init__(self, model: TypedModel) -> None:
        self._model = model
        self._wording = Wording(model)

    def of(self, name: str, shape: Shape, nodes: Sequence[Node]) -> TypeSection:
        own = own_object(shape)
        shown = own or own_object(self._model.resolved(shape))
        return TypeSection(
            name,
            description_of(nodes),
            is_deprecated(nodes),
            None if own else type_in_words(shape),
            tuple(self._field(field) for field in shown.fields) if isinstance(shown, Object) else (),
            tuple(self._alternatives(nodes)),
            tuple(self._wording.conditions(nodes, shape)),
        )

    def _field(self, field: Field) -> FieldRow:
        shape = self._model.resolved(field.shape)
        constraints = () if shape == NEVER else tuple(self._wording.constraints(field.nodes, field.shape))
        return FieldRow(
            field.key,
            type_in_words(field.shape),
            field.required,
            is_deprecated(field.nodes),
            constraints,
            description_of(field.nodes),
        )

    def _alternatives(self, nodes: Sequence[Node]) -> list[FieldRow]:
        """The constants of a union that carry a description of their own."""
        return [
            FieldRow("", type_in_words(Const(branch["const"])), False, is_deprecated([branch]), (), text)
            for part in own_parts(nodes)
            for branch in part.children({"anyOf", "oneOf"})
            if "const" in branch and (text := description_of([branch]) or branch.get("title", ""))
        ]
