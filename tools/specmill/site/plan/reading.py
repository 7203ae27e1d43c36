"""Reads a version's schema for the site. It is slow to import, so `schemas` imports it only when it must."""

from collections.abc import Iterable, Iterator
from functools import partial

import msgspec

from specmill.core.files import digest
from specmill.core.findings import SpecmillError
from specmill.core.phrases import Link, Phrase, Series, Span, leaves, plain
from specmill.diff.judging.contents import all_nodes
from specmill.generate.reference.entries import Reference, TypeEntry, build_reference, heading_anchors
from specmill.generate.reference.phrases import Say
from specmill.generate.reference.sections import TypeSection
from specmill.generate.stored import OutputStore
from specmill.repo.root import Repo
from specmill.repo.version import Version
from specmill.repo.version_cache import VersionCache
from specmill.schema.examples import read_examples
from specmill.schema.load import read_schema
from specmill.site.plan.editor_file import editor_file
from specmill.site.plan.facts import SchemaFacts, SectionFacts


class ReferenceContent(msgspec.Struct):
    """What a version's reference says, without the schema that it was made from."""

    title: str
    description: str
    identifier: str
    entries: tuple[TypeEntry, ...]

    def sections(self) -> dict[str, TypeSection]:
        """Each named type and nested object, by name."""
        return {section.name: section for entry in self.entries for section in (entry.section, *entry.nested)}


class SchemaReader:
    """Builds each version's reference once, and leaves all that is made from it in the cache."""

    def __init__(self, repo: Repo, outputs: OutputStore, *, writable: bool) -> None:
        self._outputs = outputs
        self._editor_file = partial(editor_file, repo, writable=writable)
        self._contents = VersionCache(repo, "site-references", ReferenceContent, writable=writable)

    def facts(self, version: Version, *, with_outputs: bool) -> SchemaFacts:
        """Of a version that cannot be read, only the fault. `with_outputs` also renders and keeps those."""
        try:
            reference = _reference_of(version)
        except SpecmillError as error:
            return SchemaFacts(fault=error.finding)
        content = self._contents.put([version], _content_of(reference))
        if with_outputs:
            self._outputs.outputs(version, reference)
            self._editor_file(version, reference)
        return _facts_of(version, reference, content)

    def content(self, version: Version) -> ReferenceContent:
        """The version must be one that can be read."""
        return self._contents.remember([version], lambda: _content_of(_reference_of(version)))


def _reference_of(version: Version) -> Reference:
    schema = read_schema(version)
    return build_reference(schema, read_examples(schema)[0])


def _content_of(reference: Reference) -> ReferenceContent:
    return ReferenceContent(reference.title, reference.description, reference.identifier, reference.entries)


def _facts_of(version: Version, reference: Reference, content: ReferenceContent) -> SchemaFacts:
    anchors = heading_anchors(reference)
    named = {entry.section.name for entry in reference.entries}
    sections = {
        name: SectionFacts(
            anchors[name],
            name not in named,
            section.type is None or bool(section.fields),
            tuple(_names_in(section.type)),
            {row.name: tuple(_names_in(row.type)) for row in section.fields},
            tuple(row.name for row in section.fields if _has_map(row.type)),
            (
                *_keyed(None, section.conditions),
                *(each for row in section.fields for each in _keyed(row.name, row.constraints)),
            ),
        )
        for name, section in content.sections().items()
    }
    held = {
        name
        for each in sections.values()
        for names in (each.members, *each.fields.values())
        for name in names
    }
    held |= {name for each in sections.values() for *_, name in each.keyed}
    for entry in reference.entries:
        sections[entry.section.name].unheld = tuple(
            each.name for each in entry.nested if each.name not in held
        )
    schema = reference.schema
    roots = {file: schema.roots.get(file, "") for file in version.files}
    titled = tuple(name for name in roots.values() if name and not schema.types[name].origin.pointer)
    texts = [ascii((file.path, file.text)) for file in schema.files]
    examples = [
        part for path in version.example_files() for part in (ascii(path), version.source.read(path) or b"")
    ]
    key = digest(version.name, *sections, *texts, *examples)
    unresolved = tuple(node.unresolved for node in all_nodes(schema) if node.unresolved)
    return SchemaFacts(key, reference.title, sections, schema.slips, None, unresolved, roots, titled)


def _keyed(field: str | None, rules: Iterable[Span]) -> Iterator[tuple[str | None, str, str]]:
    """The sections that rules on undeclared keys name, with the step to each as the diff spells it."""
    for rule in rules:
        if isinstance(rule, Phrase) and rule.template in (Say.MATCHING_FIELDS, Say.OTHER_FIELDS):
            step = f"./{plain(rule.parts[0])}/" if rule.parts[1:] else ".*"
            yield from ((field, step, name) for name in _names_in(rule))


def _has_map(span: Span) -> bool:
    if isinstance(span, Phrase):
        return span.template == Say.MAP_OF or any(map(_has_map, span.parts))
    return isinstance(span, Series) and any(map(_has_map, span.items))


def _names_in(span: Span | None) -> Iterator[str]:
    return (leaf.name for leaf in (leaves(span) if span else ()) if isinstance(leaf, Link))
