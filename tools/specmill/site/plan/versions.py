"""The versions of the schema or of the specification, as a reader meets them.

How a version differs from the one before it, and the anchor of each change.

What other pages need to know of a version's reference, small enough to read in every build.

The `$id` of each published schema, and the files that its references lead to.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, reduce
from itertools import groupby
from pathlib import Path
from urllib.parse import urljoin

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import Code, Link, Span, Text, leaves
from specmill.diff.report import Change
from specmill.docs.links import SCHEMA, schema_files_of
from specmill.docs.names import is_draft, latest_of, specification_versions
from specmill.docs.tree import Tree
from specmill.release.record import Erratum
from specmill.repo.root import Repo
from specmill.repo.sources import FileSource
from specmill.repo.version import Version, VersionState, parse_version_name
from specmill.schema import keywords
from specmill.schema.jsonfile import read_from
from specmill.schema.resolve import FileLookup
from specmill.schema.strays import schema_in
from specmill.schema.values import Json


@dataclass(frozen=True)
class VersionList:
    """The versions that have pages."""

    states: Mapping[str, VersionState] = field(default_factory=dict)
    """By name: oldest first, and the draft last."""
    sharers: Mapping[str, list[str]] = field(default_factory=dict)
    """For a page that several tags share: all their names, oldest first."""

    def __contains__(self, name: object) -> bool:
        return name in self.states

    @cached_property
    def latest(self) -> str:
        """The newest release, or an empty string if there is none."""
        return next((name for name, state in self.states.items() if state == "latest"), "")

    @cached_property
    def by_interest(self) -> list[str]:
        """The latest, the draft, then the others from new to old."""
        ranks = {"latest": 0, "draft": 1}
        newest_first = list(self.states)[::-1]
        return sorted(newest_first, key=lambda name: ranks.get(self.states[name], 2))

    def page_of(self, name: str) -> str:
        """The version whose page shows the one of this name."""
        return next((page for page, names in self.sharers.items() if name in names), name)

    def first_name(self, name: str) -> str:
        """The version that brought the schema of this page."""
        return self.sharers.get(name, [name])[0]


def specification_list(repo: Repo, page_names: Iterable[str]) -> VersionList:
    """The versions that these pages belong to."""
    names = specification_versions(repo, page_names)

    def state(name: str) -> VersionState:
        parsed = parse_version_name(name)
        if is_draft(repo, name):
            return "draft"
        if not (parsed and parsed.is_final):
            return "prerelease"
        return "latest" if name == latest_of(names) else "superseded"

    return VersionList({name: state(name) for name in names})


def schema_list(tree: Tree) -> VersionList:
    """Tags in a row that hold the same schema share the page of the newest release among them."""
    cache = tree.repo.cache("site-tags")

    def content(version: Version) -> str:
        if not version.tag:
            return version.name
        key = f"{version.source.commit} {tree.repo.layout.settings}"
        return cache.remember(key, str, lambda: _tag_digest(tree, version))

    states, sharers = {}, {}
    for _, alike in groupby(tree.repo.layout.versions, content):
        run = list(alike)
        shown = next((version for version in reversed(run) if version.is_release), run[-1])
        states[shown.name] = shown.state
        if len(run) > 1:
            sharers[shown.name] = [version.name for version in run]
    return VersionList(states, sharers)


def _tag_digest(tree: Tree, version: Version) -> str:
    """Covers the tag's schema, and the schemas beside it to which that may refer."""
    start = f"{SCHEMA}/{version.name}/"
    parts: list[str | bytes] = []
    for address, file in sorted(schema_files_of(tree).by_address.items()):
        if address.startswith(start) and not address.startswith(f"{start}examples/"):
            parts += [address.removeprefix(start), file.source.read(file.path) or b""]
    return digest(*parts)


class Step(msgspec.Struct):
    """A release, a pre-release or the draft, and how it differs from the release before it."""

    number: str = ""
    """The release's number, where the maintainer gave it one and its name is not one already."""
    made_up_number: str = ""
    """The number that a dated release has only in the records. Readers do not see it."""
    previous: str = ""
    """The page of the version that it is compared with."""
    bump: str = ""
    changes: tuple[Change, ...] = ()
    errata: tuple[Erratum, ...] = ()
    revised: tuple[str, ...] = ()
    """The pages of the specification whose text it changed, by their names there."""
    faults: tuple[Finding, ...] = ()
    """Why it could not be compared, or why the record of releases cannot be read."""

    def renamed(self) -> dict[str, str]:
        """The new name of each type that it renamed, by the old one."""
        renames = (change for change in self.changes if change.rule == "type-renamed")
        sentences = filter(None, (site.detail or each.sentence for each in renames for site in each.sites))
        names = ([leaf.name for leaf in leaves(each) if isinstance(leaf, Link)] for each in sentences)
        return {each[0]: each[1] for each in names}


def with_anchors(changes: Iterable[Change], prefix: str = "") -> Iterator[tuple[str, Change]]:
    """Each change with its anchor, which names its rule and its first place, so that it outlives edits."""
    taken: Counter[str] = Counter()
    for change in changes:
        place = [part for site in change.sites[:1] for part in (site.type, *(site.path or [site.property]))]
        anchor = prefix + re.sub(r"[^\w.]+", "-", f"{change.rule} {'.'.join(filter(None, place))}").strip("-")
        taken[anchor] += 1
        yield anchor if taken[anchor] == 1 else f"{anchor}--{taken[anchor]}", change


def erratum_anchor(number: int) -> str:
    """Its place on the changes page. A version's first erratum is number 1."""
    return f"erratum-{number}"


class SectionFacts(msgspec.Struct, array_like=True):
    """A named type, or an object nested in one."""

    anchor: str
    is_nested: bool
    is_object: bool
    """Whether `fields` is all that it declares. A union's members may declare more."""
    members: tuple[str, ...]
    """The sections that its own type names: a union's members, or an array's items."""
    fields: dict[str, tuple[str, ...]]
    """For each field, the sections that its type names."""
    maps: tuple[str, ...]
    """The fields whose type has a map."""
    keyed: tuple[tuple[str | None, str, str], ...]
    """A field or None for the section itself, a step to undeclared keys there, and a section they hold."""
    unheld: tuple[str, ...] = ()
    """Its nested objects that none of the above leads to, such as those of a condition."""


class SchemaFacts(msgspec.Struct):
    key: str = ""
    """Changes with anything that the reference or the outputs are made from."""
    title: str = ""
    sections: dict[str, SectionFacts] = {}
    slips: tuple[Finding, ...] = ()
    fault: Finding | None = None
    """Why the version cannot be read. It then has no sections."""
    unresolved: tuple[str, ...] = ()
    """The references that lead nowhere, and are taken as any value."""
    roots: dict[str, str] = {}
    """For each file, the type that its root is or points to, or an empty name."""
    titled: tuple[str, ...] = ()
    """The roots that do not just point to a definition, and so take their name from their title."""

    def types(self) -> dict[str, SectionFacts]:
        return {name: section for name, section in self.sections.items() if not section.is_nested}

    def retitled_in(self, new: "SchemaFacts") -> Iterator[tuple[str, str]]:
        """Both names of each root. As in the diff's `Lineage`, a root stays the root whatever its title."""
        for file, name in self.roots.items():
            if name in self.titled:
                yield (
                    name,
                    next(iter(new.roots.values()))
                    if len(self.roots) == len(new.roots) == 1
                    else new.roots.get(file, ""),
                )

    def held_by(self, name: str) -> dict[object, list[str]]:
        """The sections that are one step down from this one, by that step."""
        section = self.sections[name]
        ways: dict[object, Sequence[str]] = {(): section.members, None: section.unheld}
        ways |= section.fields.items()
        ways |= {(field, step): self._held(name, field, step) for field, step, _ in section.keyed}
        return {
            way: [each for each in dict.fromkeys(held) if each in self.sections] for way, held in ways.items()
        }

    def has_anchor(self, anchor: str) -> bool:
        """The overview has one, each section one in two spellings, and each field `Section.field`."""
        name, _, field = anchor.partition(".")
        if name in self.sections:
            return anchor == name or field in self.sections[name].fields
        return anchor == "overview" or any(section.anchor == anchor for section in self.sections.values())

    def rows_along(self, type_name: str, way: Sequence[Span]) -> list[tuple[str, str]]:
        """The section and field for each property on a way down from a type, as far as there is one."""
        rows: list[tuple[str, str]] = []
        reached: Sequence[str] = [type_name]
        row: tuple[str, str] | None = None
        for step in way:
            if isinstance(step, Code):
                holders = list(self._holders(reached, step.text))
                if len(holders) != 1:
                    break
                rows.append(row := (holders[0], step.text))
                reached = self.sections[holders[0]].fields[step.text]
            elif isinstance(step, Text) and step.text.startswith("."):
                known = [name for name in reached if name in self.sections]
                spots = [*([row] if row else []), *((name, None) for name in known)]
                if held := [name for spot in spots for name in self._held(*spot, step.text)]:
                    reached, row = held, None
                elif not (row and row[1] in self.sections[row[0]].maps):
                    # An object's own fields are not those of the values under its other keys.
                    reached = [name for name in known if not self.sections[name].fields]
        return rows

    def _held(self, name: str, field: str | None, step: str) -> list[str]:
        return [each[2] for each in self.sections[name].keyed if each[:2] == (field, step)]

    def _holders(self, start: Sequence[str], field: str) -> Iterator[str]:
        """The sections that have the field: these, or else the members of these."""
        seen = list(dict.fromkeys(start))
        for name in seen:
            section = self.sections.get(name)
            if section and field in section.fields:
                yield name
            elif section:
                seen += [member for member in section.members if member not in seen]


Route = tuple[str, ...]
"""The `$id`s around a reference, outermost first, and then the reference without its fragment."""

_DATA = ("const", "enum", "default", "example", "examples")
_BY_NAME = {*keywords.SCHEMA_MAP, *keywords.DEFINITIONS, "dependencies"}


class LinkedFile(msgspec.Struct, array_like=True):
    path: Path
    digest: str
    identifier: str
    links: list[tuple[Route, Path]]


def linked_files(version: Version, published: Iterable[Path]) -> list[LinkedFile]:
    """The version's own files, the other schemas among `published`, and all that those refer to."""
    source, own = version.source, list(version.files.values())
    candidates = cache(FileLookup(version).candidates)
    paths = own + [path for path in published if path not in own and schema_in(source, path)]
    # A file keeps the first name that it is met by, so that symbolic links cannot lead on for ever.
    names = {source.real(path): path for path in reversed(paths)}
    files = []
    for path in paths:
        value = value_of(source, path) if version.may_read(path) else None
        if value is None:
            continue
        links = []
        for route in dict.fromkeys(route for route, _, _ in _references(value, value)):
            with suppress(ValueError):
                base = reduce(urljoin, route[:-1], path.as_uri())
                found = candidates(route[-1], urljoin(base, route[-1]), path, base)
                if len(found) == 1:
                    real = source.real(found[0])
                    if real not in names:
                        paths.append(found[0])
                    links.append((route, names.setdefault(real, found[0])))
        files.append(LinkedFile(path, digest(source.read(path) or b""), identifier_of(value), links))
    return files


def identifier_of(schema: Json, root: Json = None) -> str:
    """Its `$id`, or else its `id`, unless the file's `root` names a dialect that is newer than draft-04."""
    if not isinstance(schema, dict):
        return ""
    identifier = schema.get("$id")
    if identifier is None and "id" in schema:
        from specmill.schema.keywords import dialect_named

        dialect = dialect_named(str((root if isinstance(root, dict) else schema).get("$schema")))
        identifier = None if dialect and dialect.name != "draft-04" else schema["id"]
    return identifier if isinstance(identifier, str) else ""


def with_references(source: FileSource, path: Path, changed: Mapping[Route, str]) -> str:
    """The schema with some of its references replaced, as JSON, which a reader of YAML accepts too."""
    # The copy shares no part between two places, as YAML's aliases do.
    value = json.loads(json.dumps(value_of(source, path)))
    for route, schema, keyword in _references(value, value):
        if route in changed:
            schema[keyword] = changed[route] + schema[keyword].removeprefix(route[-1])
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def value_of(source: FileSource, path: Path) -> Json:
    """None for a file that cannot be read, which the reader of schemas reports."""
    with suppress(SpecmillError):
        return read_from(source, path).value
    return None


def _references(value: Json, root: Json, around: Route = ()) -> Iterator[tuple[Route, dict[str, Json], str]]:
    """Each reference to another file, with its schema and keyword. Unknown keywords may hold schemas."""
    if isinstance(value, list):
        for item in value:
            yield from _references(item, root, around)
    elif isinstance(value, dict):
        if identifier := identifier_of(value, root).partition("#")[0]:
            around = (*around, identifier)
        for keyword, item in value.items():
            if keyword in ("$ref", "$dynamicRef") and isinstance(item, str):
                if address := item.partition("#")[0]:
                    yield (*around, address), value, keyword
            elif keyword in _BY_NAME and isinstance(item, dict):
                yield from _references(list(item.values()), root, around)
            elif isinstance(item, dict | list) and keyword not in _DATA and not keyword.startswith("x-"):
                yield from _references(item, root, around)
