"""What the reference of one schema says, in no format and no language. The MDX and the site print it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from specmill.core.phrases import Code
from specmill.generate.declarations import TypeScript
from specmill.generate.model.annotations import description_of, own_description
from specmill.generate.model.shapes import (
    Definition,
    Named,
    Object,
    TypedModel,
    walk,
)
from specmill.generate.model.shaping import typed_model
from specmill.generate.reference.remarks import Detail
from specmill.generate.reference.sections import SectionWriter, TypeSection
from specmill.schema import keywords
from specmill.schema.examples import Example
from specmill.schema.fast import FastValidator
from specmill.schema.model import Schema
from specmill.schema.nodes import gather
from specmill.schema.values import Json
from specmill.schema.violations import Violation, find_violations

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
