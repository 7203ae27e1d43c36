"""Works out the step that led to each page of the schema, from the releases and the diff.

What the editor knows of one version: its normal form, the rows of its fields, and documents to start from.

The validator in the browser gets only the normal form, so it meets no dialect, no other file, no dynamic
reference and no `format`.

Reads a version's schema for the site. It is slow to import, so `schemas` imports it only when it must.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import msgspec
from msgspec.structs import replace

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import Link, Phrase, Series, Span, leaves, plain
from specmill.diff.counterexamples import Dresser, ExampleParts, values_in
from specmill.diff.edits.views import SpotScope
from specmill.diff.lineage import all_nodes
from specmill.diff.report import Change, ChangeSite, Report
from specmill.diff.solver.solve import HARD_QUESTIONS, Solver
from specmill.diff.solver.terms import Found, OutOfSteps, TermLogic
from specmill.diff.solver.translate import Translator
from specmill.generate.reference import Reference, TypeEntry, TypeSection, build_reference, heading_anchors
from specmill.generate.run import OutputStore
from specmill.generate.shapes import NEVER, own_object
from specmill.generate.wording import Say
from specmill.release.record import Erratum, read_changes
from specmill.release.releases import Release, changes_between, changes_of, list_releases, made_up_numbers
from specmill.repo.root import Repo, VersionCache
from specmill.repo.version import Version
from specmill.schema import keywords
from specmill.schema.examples import read_examples
from specmill.schema.load import read_schema
from specmill.schema.model import Node
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.validation import described
from specmill.schema.values import Json, kind_of
from specmill.site.plan.versions import SchemaFacts, SectionFacts, Step, VersionList

_NAMED_BY_WHOLE_URL = re.compile("(?:Https?|Urn)[A-Z0-9]")


class SchemaHistory:
    """A trial build, as `check` makes one, only reads the records: comparing large schemas is slow."""

    def __init__(self, repo: Repo, pages: VersionList) -> None:
        self._repo, self._pages, self._is_trial = repo, pages, not repo.saves_cache

    def jobs(self) -> Iterator[Callable[[], object]]:
        """The comparisons that `steps` will most likely ask for, the newest first."""

        def compare(old: Version, new: Version) -> None:
            with suppress(SpecmillError):
                recorded = None if new.is_draft else read_changes(self._repo, new)
                if recorded is None or not _are_complete(recorded):
                    self._changes(old, new)

        for name in reversed(list(self._pages.states)):
            version = self._first(name)
            yield from (partial(compare, old, version) for old in self._earlier(version)[:1])

    def steps(self) -> dict[str, Step]:
        """By the name of each page. What cannot be read is a fault of the step, and stops no other."""
        faults: tuple[Finding, ...] = ()
        try:
            releases = {each.name: each for each in list_releases(self._repo)}
        except SpecmillError as error:
            releases, faults = {}, (error.finding,)
        last = next((each for each in reversed(releases.values()) if each.version.is_release), None)
        made_up = made_up_numbers(self._repo, last) if last and not self._is_trial else set()
        steps = {}
        for name in self._pages.states:
            version = self._first(name)
            release = releases.get(version.name)
            if self._is_trial:
                step = Step(faults=tuple(self._faults_of_list(release)))
            else:
                step = (release and self._of_release(release)) or self._compared(version)
            step.faults += faults
            if release:
                if release.name in made_up:
                    step.made_up_number = release.number
                elif version.is_release and not version.number:
                    step.number = release.number
                step.errata, step.revised = release.errata, release.revised
            steps[name] = step
        return steps

    def _faults_of_list(self, release: Release | None) -> Iterator[Finding]:
        try:
            if release and release.recorded and release.previous:
                read_changes(self._repo, release.version)
        except SpecmillError as error:
            yield error.finding

    def _of_release(self, release: Release) -> Step | None:
        """None where no release comes before it."""
        found = changes_of(self._repo, release)
        if found.fault:
            return Step(faults=(found.fault,))
        if not found.since:
            return None
        changes, errata = found.changes, (*release.errata, *found.since.errata)
        # An erratum has replaced the schema that the record describes.
        if any(map(_corrects_rules, errata)):
            changes = tuple(map(_without_declarations, changes))
        elif _names_lost_types(changes, found.since.version, release.version):
            with suppress(SpecmillError):
                changes = self._changes(found.since.version, release.version)
        elif not _are_complete(changes):
            with suppress(SpecmillError):
                fresh = self._changes(found.since.version, release.version)
                if all(change.sentence for change in changes):
                    changes = _completed(changes, fresh)
                elif not errata:
                    changes = fresh
        return self._step(found.since.version, changes)

    def _compared(self, version: Version) -> Step:
        """With the nearest earlier version that can be read."""
        try:
            read_schema(version)
        except SpecmillError as error:
            return Step(faults=(error.finding,))
        faults = []
        for old in self._earlier(version):
            try:
                return self._step(old, self._changes(old, version))
            except SpecmillError as error:
                faults.append(error.finding)
        return Step(faults=tuple(faults))

    def _step(self, since: Version, changes: tuple[Change, ...]) -> Step:
        return Step(previous=self._pages.page_of(since.name), bump=Report(changes).bump, changes=changes)

    def _changes(self, old: Version, new: Version) -> tuple[Change, ...]:
        return changes_between(self._repo, old, new).changes

    def _first(self, name: str) -> Version:
        return self._repo.layout.require(self._pages.first_name(name))

    def _earlier(self, version: Version) -> list[Version]:
        """The releases before it, newest first, or else the pre-releases."""
        versions = self._repo.layout.versions
        earlier = versions[: versions.index(version)][::-1]
        return [each for each in earlier if each.is_release] or earlier


def _are_complete(changes: tuple[Change, ...]) -> bool:
    """The first records hold English only, and later ones no ways and no declarations."""
    return all(change.sentence and all(site.way is not None for site in change.sites) for change in changes)


def _names_lost_types(changes: tuple[Change, ...], old: Version, new: Version) -> bool:
    """Whether they were recorded when a type took its name from all of a URL, so that no page has it now."""
    names = {site.type for change in changes for site in change.sites}
    suspects = {name for name in names if name and _NAMED_BY_WHOLE_URL.match(name)}
    with suppress(SpecmillError):
        return bool(suspects and suspects.difference(*(read_schema(each).definitions for each in (old, new))))
    return False


def _completed(recorded: tuple[Change, ...], fresh: tuple[Change, ...]) -> tuple[Change, ...]:
    """The recorded changes, with the places and constants that a diff gives the same edits now.

    Their levels and accepted breaks stay, since the settings of that day are gone.
    """

    def key(change: Change, site: ChangeSite) -> Hashable:
        return change.rule, site.type, site.path, site.pointer

    sites: dict[Hashable, list[tuple[Change, ChangeSite]]] = defaultdict(list)
    for change in fresh:
        for site in change.sites:
            sites[key(change, site)].append((change, site))

    def complete(change: Change) -> Change:
        found = []
        for site in change.sites:
            twins = sites[key(change, site)]
            same_label = [twin for twin in twins if twin[1].label == site.label]
            twin, fuller = (same_label or (twins if len(twins) == 1 else [(change, site)]))[0]
            found.append((twin, replace(fuller, detail=site.detail)))
        gone = dict.fromkeys(name for twin, _ in found for name in twin.gone)
        new = dict.fromkeys(name for twin, _ in found for name in twin.new)
        return replace(change, sites=tuple(site for _, site in found), gone=tuple(gone), new=tuple(new))

    return tuple(map(complete, recorded))


def _corrects_rules(erratum: Erratum) -> bool:
    """Whether it changed more of the schema than its wording, or may have."""
    return bool(erratum.replaces) and {change.rule for change in erratum.changes} != {"wording-changed"}


def _without_declarations(change: Change) -> Change:
    return replace(change, sites=tuple(replace(site, before=None, after=None) for site in change.sites))


_LARGEST_EXACT = 2**53 - 1
_FILLED_LEVELS = 2
_LONGEST_START = 20_000


def editor_file(repo: Repo, version: Version, reference: Reference | None = None) -> str:
    """The file of a readable version, from the cache if it is there. Pass its reference if that is built."""

    def compute() -> str:
        if reference:
            return _written(reference)
        schema = read_schema(version)
        return _written(build_reference(schema, read_examples(schema)[0]))

    return VersionCache(repo, "site-editor", str).remember([version], compute)


def _written(reference: Reference) -> str:
    writer, starts = _NodeWriter(reference), _Starts(reference)
    definitions = {name: writer.write(node) for name, node in reference.schema.definitions.items()}
    types = {}
    for entry in reference.entries:
        name = entry.section.name
        nodes = reference.model.definitions[name].nodes
        if name not in definitions:
            # The reference also names an object that holds itself, which several subschemas may describe.
            definitions[name] = {"allOf": list(map(writer.write, nodes))}
        documents = [
            {"kind": "counterexample" if each.violations else "example", "name": each.name, "text": each.json}
            for each in entry.samples
        ]
        if all(each.violations for each in entry.samples):
            documents.insert(0, {"kind": "made", "name": "", "text": starts.text(nodes)})
        types[name] = documents
    content = {
        "definitions": definitions | writer.unresolved,
        "types": types,
        "unknownToCommand": [name for name in types if name not in reference.schema.types],
        "large": sorted(writer.large),
        "divides": writer.divides,
    }
    return json.dumps(content, separators=(",", ":"))


class _NodeWriter:
    """Writes nodes for the browser's validator, with what an explanation needs under keys that it ignores."""

    def __init__(self, reference: Reference) -> None:
        self.large: set[str] = set()
        """The exact value of each number that a browser may round."""
        self.divides = False
        """Whether any node has `multipleOf`."""
        self.unresolved: dict[str, Json] = {}
        """A definition for each reference that leads to no schema, under a name that no type can have."""
        self._sections: dict[tuple[int, str], list[str]] = defaultdict(list)
        model = reference.model
        for name, definition in model.definitions.items():
            nested = [(part.name, part) for part in reference.nested[name]]
            for section, shape in [(name, own_object(model.resolved(definition.shape))), *nested]:
                for field in shape.fields if shape else ():
                    for node in field.nodes:
                        # A row that forbids the field does not explain a rule on its value.
                        if field.shape != NEVER or node.is_false:
                            self._sections[id(node), field.key].append(section)

    def write(self, node: Node) -> dict[str, Json]:
        written = {key: self._value(node, key) for key in node if key in keywords.VALIDATION}
        if node.unresolved:
            self.unresolved[name := f"?{node.unresolved}"] = {"unresolved": node.unresolved}
            written["allOf"] = [*written.get("allOf", ()), {"$ref": name}]
        for keyword in ("not", "contains"):
            if keyword in node:
                written[f"{keyword}Described"] = msgspec.to_builtins(described(node[keyword]))
        if "unevaluatedProperties" in node or "unevaluatedItems" in node:
            # The validator lets these see what the schemas around them evaluated, except under an `if`.
            return {"if": written, "else": False, "wraps": True}
        return written

    def _value(self, node: Node, keyword: str) -> Json:
        value = node[keyword]
        if keyword == "$ref":
            return node.ref
        if keyword == "properties":
            return {key: self._property(key, member) for key, member in value.items()}
        if keyword in keywords.ONE_SCHEMA:
            return self.write(value)
        if keyword in keywords.SCHEMA_LIST:
            return [
                self.write(each) | ({"title": each["title"]} if "title" in each else {}) for each in value
            ]
        if keyword in keywords.SCHEMA_MAP:
            return {key: self.write(member) for key, member in value.items()}
        self.divides |= keyword == "multipleOf"
        integers = (each for each, _ in values_in(value) if kind_of(each) == "integer")
        self.large.update(str(int(each)) for each in integers if abs(each) > _LARGEST_EXACT)
        return value

    def _property(self, key: str, node: Node) -> dict[str, Json]:
        """With the sections of the reference that have a row for it."""
        sections = self._sections.get((id(node), key))
        return self.write(node) | ({"sections": sections} if sections else {})


class _HastySolver(Solver):
    """Takes the small budget from the first question on. A start is not worth a long search."""

    def __init__(self) -> None:
        super().__init__(TermLogic())
        self._hard_questions = HARD_QUESTIONS


class _Starts:
    """Makes a valid document for a type with no example, as the diff makes a witness."""

    def __init__(self, reference: Reference) -> None:
        self._schema, self._solver = reference.schema, _HastySolver()
        self._terms = Translator(self._solver.logic, self._schema, ())
        examples = [
            (entry.section.name, json.loads(sample.json))
            for entry in reference.entries
            for sample in entry.samples
            if not sample.violations
        ]
        nodes = (node for definition in self._schema.definitions.values() for node in definition.walk())
        inline = [(node, value) for node in nodes for value in node.get("examples", ())]
        parts = ExampleParts(self._terms, self._solver, examples, inline)
        self._dresser = Dresser(self._terms, parts, self._solver)

    def text(self, nodes: Sequence[Node]) -> str:
        """Where none is found, the violations of an empty object say what is needed."""
        with suppress(OutOfSteps, PatternTooCostly, RecursionError):
            term, scope = self._terms.all(nodes), SpotScope(self._schema, nodes)
            fits = partial(self._solver.surely_holds, term)
            if isinstance(smallest := self._solver.decide(term), Found):
                fuller = self._with_items(smallest.value, scope, _FILLED_LEVELS)
                document = self._dresser.dressed(fuller if fits(fuller) else smallest.value, scope, fits)
                text = json.dumps(document, indent=2, ensure_ascii=False)
                return text if len(text) <= _LONGEST_START else "{}"
        return "{}"

    def _with_items(self, value: Json, scope: SpotScope, levels: int) -> Json:
        """The value with an item in each empty array, which would otherwise show nothing of the type."""
        if isinstance(value, dict):
            return {
                key: self._with_items(each, scope.of_property(key), levels) for key, each in value.items()
            }
        if value == [] and levels and (items := scope.of_item(0)).roots:
            item = self._solver.decide(self._terms.all(items.roots))
            return [self._with_items(item.value, items, levels - 1)] if isinstance(item, Found) else value
        return value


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

    def __init__(self, repo: Repo, outputs: OutputStore) -> None:
        self._outputs = outputs
        self._editor_file = partial(editor_file, repo)
        self._contents = VersionCache(repo, "site-references", ReferenceContent)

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
