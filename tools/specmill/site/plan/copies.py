"""Serves copies of the schemas' files at their `$id`, and wherever a published `$ref` leads.

Each file has its usual place under `schema/`. Validators look for it at its `$id` instead, and follow its
references from wherever they found it, so the site needs a copy at each of those addresses too.
"""

import json
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial, reduce
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.phrases import first_few
from specmill.docs.links import SCHEMA, SchemaFile, schema_files_of
from specmill.docs.tree import Tree
from specmill.repo.root import VersionCache
from specmill.repo.sources import DATA_SUFFIXES, FileSource
from specmill.repo.version import Version
from specmill.schema import keywords
from specmill.schema.detection import schema_in
from specmill.schema.jsonfile import read_from
from specmill.schema.resolve import FileLookup
from specmill.schema.values import Json
from specmill.site.output import folders_above

INDEX_PAGE = "index.html"

_LONGEST_SEGMENT, _LONGEST_DEST = 255, 800
_SHOWN_AS_A_PAGE = (".html", ".htm", ".xhtml", ".svg", ".xml")
_HTML_TAG = re.compile(rb"<\0*[a-zA-Z]")
"""Matches the start of a tag, in UTF-16 and UTF-32 too."""
_ANY_SITE = "https://site.invalid/root/"
"""Stands in for the site's URL where a reference must resolve whatever that URL is."""
_DATA_KEYWORDS = ("const", "enum", "default", "example", "examples")
_MAP_KEYWORDS = {*keywords.SCHEMA_MAP, *keywords.DEFINITIONS, "dependencies"}

_Route = tuple[str, ...]
"""The `$id`s that enclose a reference, outermost first, and then the reference without its fragment."""


class _LinkedFile(msgspec.Struct, array_like=True):
    """What is cached of one schema's file: its hash, its `$id`, and the files that it refers to."""

    path: Path
    digest: str
    identifier: str
    links: list[tuple[_Route, Path]]


@dataclass(eq=False)
class Copy:
    """A schema's file, as one version has it."""

    version: Version
    file: _LinkedFile
    targets: dict[_Route, "Copy"] = field(default_factory=dict)
    """The file that each of its references leads to."""

    def __str__(self) -> str:
        return " of ".join(filter(None, [self.file.path.name, self.version.name]))

    def read(self) -> bytes:
        return self.version.source.read(self.file.path) or b""

    def read_with(self, references: Mapping[_Route, str]) -> str:
        """Returns the schema with these references replaced, as JSON, which a YAML parser accepts too."""
        # The round trip unshares the parts that YAML's aliases put in two places.
        value = json.loads(json.dumps(value_of(self.version.source, self.file.path)))
        for route, schema, keyword in _references(value, value):
            if route in references:
                schema[keyword] = references[route] + schema[keyword].removeprefix(route[-1])
        return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


@dataclass
class Copies:
    """Works out where the copies go. A "dest" is a file's path from the site's root."""

    tree: Tree
    site_url: str
    raw_files: Mapping[str, tuple[str, SchemaFile | None]]
    """The files under `schema/`, as `Schemas.raw_files` has them."""
    static: Mapping[str, Path]
    """The docs' own files, by dest."""
    written: Mapping[str, Path]
    """The files that MkDocs has written already, by dest."""
    taken: Iterable[str]
    """The dests of all the site's files. They are listed only if some copy is needed."""

    def __post_init__(self) -> None:
        self._placed: dict[str, Copy] = {}
        self.rewritten: dict[str, tuple[Copy, dict[_Route, str]]] = {}
        """Each schema whose references would lead astray from its dest, with the references to use there."""
        self._followed: set[str] = set()
        self._copies = list(_read_copies(self.tree))
        self._by_file = {(copy.version.source.commit, copy.file.path): copy for copy in self._copies[::-1]}
        self.findings = list(self._serve_identifiers())
        self.at_ids = dict(self._placed)
        """By dest, each schema at its `$id`, and the files that it refers to from there."""
        for dest, (version, _) in self.raw_files.items():
            if (copy := self._raw_copy(dest)) and copy.targets and dest not in self.static:
                folder = "/".join(dest.split("/")[:2]) if version else SCHEMA
                self._serve_references(dest, copy, folder, ())
        self.referenced = {dest: copy for dest, copy in self._placed.items() if dest not in self.at_ids}
        """By dest, the files that those under `schema/` refer to."""

    def _serve_identifiers(self) -> Iterator[Finding]:
        """Puts each schema at its `$id`, with the files that it refers to, and warns of those it cannot."""
        unserved: dict[tuple[str, str], list[Copy]] = defaultdict(list)
        for dest, copy in self._claims():
            if obstacle := self._put(dest, copy):
                holder = self._placed.get(dest) or self._raw_copy(dest)
                # A draft keeps the `$id` of the last release until someone changes it, which is no mistake.
                if not (holder and copy.version.is_draft and holder.version is not copy.version):
                    unserved[dest, obstacle].append(copy)
        for (dest, obstacle), copies in unserved.items():
            if holder := self._placed.get(dest):
                rule, fix = RuleName.ID_SHARED, "Give each file of each new version an $id of its own."
                obstacle = f"{holder} has that address"
            else:
                rule, fix = RuleName.ID_UNSERVED, "Change the $id, or move what is in its way."
            url = self.site_url + quote(dest, errors="surrogateescape")
            names = first_few(list(dict.fromkeys(map(str, copies))), 3)
            message = f"{url.removesuffix(INDEX_PAGE)} does not serve {names}, since {obstacle}."
            path = copies[0].version.source.shown(copies[0].file.path)
            yield Finding(rule, message, path, fix=fix, level="warning")

    def _claims(self) -> Iterator[tuple[str, Copy]]:
        """Yields each dest that a file should have, the strongest claim first.

        Every other version goes before the draft. Within those two, an `$id` goes before a reference.
        """
        for is_draft in (False, True):
            copies = (copy for copy in self._copies if copy.version.is_draft == is_draft)
            at_ids = [
                (dest, copy) for copy in copies if (dest := _dest_of(copy.file.identifier, self.site_url))
            ]
            yield from at_ids
            seen = set(at_ids)
            for _, copy in at_ids:
                yield from self._referred_from(copy.file.identifier, copy, seen, ())

    def _referred_from(
        self,
        url: str,
        copy: Copy,
        seen: set[tuple[str, Copy]],
        referrers: tuple[Copy, ...],
    ) -> Iterator[tuple[str, Copy]]:
        """Yields the dest of each file that a schema at `url` refers to, directly or not."""
        for route, target in copy.targets.items():
            target_url = reduce(urljoin, route, url)
            dest = _dest_of(target_url, self.site_url)
            if dest and (dest, target) not in seen:
                seen.add((dest, target))
                yield dest, target
                if target not in referrers:
                    yield from self._referred_from(target_url, target, seen, (*referrers, copy))

    def _serve_references(
        self,
        dest: str,
        copy: Copy,
        folder: str,
        referrers: tuple[Copy, ...],
    ) -> None:
        """Makes the relative references of the file at `dest` resolve. `folder` is that of its version.

        A target is served where the reference leads. If it cannot be, it is served in `folder`, and the
        reference is rewritten.
        """
        if dest in self._followed or copy in referrers:
            return
        self._followed.add(dest)
        repo, url = self.tree.repo, _ANY_SITE + quote(dest)
        for route, target in copy.targets.items():
            # Validators resolve against an absolute `$id`, but simpler tools go by where the file came from.
            is_absolute = any(urlsplit(part).scheme for part in route)
            base = url if is_absolute else reduce(urljoin, route[:-1], url)
            target_dest = _dest_of(urljoin(base, route[-1]), _ANY_SITE)
            # Each tag has other contents under one name, so it must keep to its own folder.
            is_shared = (
                target_dest and repo.layout.releases_are_tags and not target_dest.startswith(f"{folder}/")
            )
            if not target_dest or is_shared or self._put(target_dest, target):
                target_dest = f"{folder}/{repo.relative(target.file.path)}"
                if is_absolute or not _dest_of(base, _ANY_SITE) or self._put(target_dest, target):
                    continue
                start = posixpath.dirname(urlsplit(base).path)
                reference = posixpath.relpath(urlsplit(_ANY_SITE + quote(target_dest)).path, start)
                self.rewritten.setdefault(dest, (copy, {}))[1][route] = reference
            self._serve_references(target_dest, target, folder, (*referrers, copy))

    def _put(self, dest: str, copy: Copy) -> str | None:
        """Serves the file at `dest`. If it cannot, it returns the reason as the end of a sentence."""
        if not _is_file_name(dest):
            return "a site cannot have a file of that name"
        files, folders = self._files_and_folders
        name = _caseless(dest)
        if holder := files.get(name):
            if self._digest_at(holder) != copy.file.digest:
                return f"the site has another /{holder}"
            if holder == dest:
                return None
        elif page := files.get(f"{name}.html"):
            # Some hosts serve `guide.html` for `/guide`.
            return f"the page /{page} is there"
        elif name in folders:
            return "the site has a folder of that name"
        elif above := next(filter(None, map(files.get, folders_above(name))), None):
            return f"/{above} is taken"
        elif name.endswith(_SHOWN_AS_A_PAGE) and _HTML_TAG.search(copy.read()):
            return "a browser would take the tags in its text for HTML"
        files.setdefault(name, dest)
        folders.update(folders_above(name))
        self._placed[dest] = copy
        return None

    @cached_property
    def _files_and_folders(self) -> tuple[dict[str, str], set[str]]:
        """The site's files and folders, by names that ignore case and accents' encoding as some hosts do."""
        files = {_caseless(dest): dest for dest in self.taken}
        return files, {folder for name in files for folder in folders_above(name)}

    def _raw_copy(self, dest: str) -> Copy | None:
        _, file = self.raw_files.get(dest, ("", None))
        return self._by_file.get((file.source.commit, file.path)) if file else None

    def _digest_at(self, dest: str) -> str | None:
        """Returns the hash of the file at `dest`, or None if it is a page or is not known yet."""
        if path := self.written.get(dest) or self.static.get(dest):
            return digest(path.read_bytes())
        if copy := self._placed.get(dest) or self._raw_copy(dest):
            return copy.file.digest
        _, file = self.raw_files.get(dest, ("", None))
        return digest(file.read()) if file else None


def url_segments(url: str) -> list[str]:
    """Splits a web URL into its host and its path's segments, normalized. Any other text gives an empty list.

    After a final slash, the last segment is empty.
    """
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return []
    if parts.scheme not in ("http", "https") or not host:
        return []
    path = urlsplit(urljoin(_ANY_SITE, "/." + re.sub("%2[eE]", ".", parts.path))).path
    return [host + port, *unquote(path, errors="surrogateescape").split("/")[1:]]


def identifier_of(schema: Json, root: Json = None) -> str:
    """Returns a schema's `$id`, or else its `id`, unless the file's `root` names a dialect after draft-04."""
    if not isinstance(schema, dict):
        return ""
    identifier = schema.get("$id")
    if identifier is None and "id" in schema:
        dialect = keywords.dialect_named(str((root if isinstance(root, dict) else schema).get("$schema")))
        identifier = None if dialect and dialect.name != "draft-04" else schema["id"]
    return identifier if isinstance(identifier, str) else ""


def value_of(source: FileSource, path: Path) -> Json:
    """Parses a file. It returns None for one that cannot be read, which `read_schema` reports."""
    with suppress(SpecmillError):
        return read_from(source, path).value
    return None


def _dest_of(url: str, site_url: str) -> str | None:
    """Returns the file that a static host serves for a URL, or None if the URL is outside the site."""
    root, segments = url_segments(f"{site_url.rstrip('/')}/")[:-1], url_segments(url)
    if not root or segments[: len(root)] != root:
        return None
    *folders, name = segments[len(root) :] or [""]
    return "/".join([*folders, name or INDEX_PAGE])


def _is_file_name(dest: str) -> bool:
    """Tells whether git and every file system can hold this path, and it is not hidden, as `.git` is."""
    segments = dest.split("/")
    return (
        dest.isprintable()
        and len(dest.encode()) <= _LONGEST_DEST
        and all(name and len(name.encode()) <= _LONGEST_SEGMENT and "\\" not in name for name in segments)
        and not any(name.startswith(".") for name in segments[segments[0] == ".well-known" :])
    )


def _caseless(dest: str) -> str:
    return unicodedata.normalize("NFC", dest).casefold()


def _read_copies(tree: Tree) -> Iterator[Copy]:
    """Yields every version's files: releases from new to old, then pre-releases, then the draft.

    The files that belong to no version come last, under a version that has no name.
    """
    newest_first = tree.repo.layout.versions[::-1]
    names = {version.name for version in newest_first}
    published: dict[str, dict[Path, None]] = defaultdict(dict)
    for address, file in schema_files_of(tree).by_address.items():
        name = address.split("/")[1]
        if file.path.suffix.lower() in DATA_SUFFIXES:
            published[name if name in names else ""][file.path] = None
    versions = sorted(newest_first, key=lambda version: (version.is_draft, not version.is_release))
    if versions and published[""]:
        versions.append(replace(newest_first[0], name="", state="draft", files={}, folder=None))
    examples = {path for version in newest_first for path in version.example_files()}
    for version in versions:
        paths = [path for path in published[version.name] if path not in examples]
        links_cache = VersionCache(tree.repo, "site-links", list[_LinkedFile], depends_on=ascii(paths))
        files = links_cache.remember([version], partial(_read_links, version, paths))
        copies = {file.path: Copy(version, file) for file in files}
        for copy in copies.values():
            copy.targets = {route: copies[path] for route, path in copy.file.links if path in copies}
        yield from copies.values()


def _read_links(version: Version, published: Iterable[Path]) -> list[_LinkedFile]:
    """Reads a version's files, the other schemas among `published`, and all the files that those refer to."""
    source, paths = version.source, list(version.files.values())
    candidates = cache(FileLookup(version).candidates)
    paths += [path for path in published if path not in paths and schema_in(source, path)]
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
                targets = candidates(route[-1], urljoin(base, route[-1]), path, base)
                if len(targets) == 1:
                    real = source.real(targets[0])
                    if real not in names:
                        paths.append(targets[0])
                    links.append((route, names.setdefault(real, targets[0])))
        files.append(_LinkedFile(path, digest(source.read(path) or b""), identifier_of(value), links))
    return files


def _references(
    value: Json,
    root: Json,
    ids: _Route = (),
) -> Iterator[tuple[_Route, dict[str, Json], str]]:
    """Yields each reference to another file, with the schema and the keyword that hold it.

    Unknown keywords are searched too, because they may hold schemas.
    """
    if isinstance(value, list):
        for item in value:
            yield from _references(item, root, ids)
    elif isinstance(value, dict):
        if identifier := identifier_of(value, root).partition("#")[0]:
            ids = (*ids, identifier)
        for keyword, item in value.items():
            if keyword in ("$ref", "$dynamicRef") and isinstance(item, str):
                if url := item.partition("#")[0]:
                    yield (*ids, url), value, keyword
            elif keyword in _MAP_KEYWORDS and isinstance(item, dict):
                yield from _references(list(item.values()), root, ids)
            elif keyword not in _DATA_KEYWORDS and not keyword.startswith("x-"):
                yield from _references(item, root, ids)
