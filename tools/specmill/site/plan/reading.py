"""Reads a version's schema for the site. It is slow to import, so `schemas` imports it only when it must."""

from collections.abc import Iterator

from specmill.core.files import digest
from specmill.core.phrases import Link, Span, leaves
from specmill.generate.reference.entries import Reference, build_reference, heading_anchors
from specmill.generate.reference.sections import TypeSection
from specmill.repo.version import Version
from specmill.schema.examples import read_examples
from specmill.schema.load import read_schema
from specmill.site.plan.facts import SchemaFacts, SectionFacts


def read_reference(version: Version) -> Reference:
    """Raises a `SpecmillError` for a version that cannot be read."""
    schema = read_schema(version)
    return build_reference(schema, read_examples(schema)[0])


def sections_of(reference: Reference) -> dict[str, TypeSection]:
    """Each named type and nested object, by name."""
    return {
        section.name: section for entry in reference.entries for section in (entry.section, *entry.nested)
    }


def facts_of(version: Version, reference: Reference) -> SchemaFacts:
    anchors = heading_anchors(reference)
    named = {entry.section.name for entry in reference.entries}
    sections = {
        name: SectionFacts(
            anchors[name],
            name not in named,
            section.type is None or bool(section.fields),
            tuple(_names_in(section.type)),
            {row.name: tuple(_names_in(row.type)) for row in section.fields},
        )
        for name, section in sections_of(reference).items()
    }
    texts = [ascii((file.path, file.text)) for file in reference.schema.files]
    examples = [
        part for path in version.example_files() for part in (ascii(path), version.source.read(path) or b"")
    ]
    key = digest(version.name, *sections, *texts, *examples)
    return SchemaFacts(key, reference.title, sections, reference.schema.slips)


def _names_in(span: Span | None) -> Iterator[str]:
    return (leaf.name for leaf in (leaves(span) if span else ()) if isinstance(leaf, Link))
