"""Finds what each `$ref` points to. Nothing is fetched, and nothing outside one folder is read."""

import os
import posixpath
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from referencing import Registry
from referencing.exceptions import Unresolvable

from specmill.core.findings import SpecmillError
from specmill.schema import dialects, keywords, pointers
from specmill.schema.dialects import Dialect
from specmill.schema.jsonfile import JsonFile, read_json
from specmill.schema.metaschema import check_keywords
from specmill.schema.model import Place
from specmill.schema.values import Json, brief


@dataclass(eq=False)
class Resource:
    """The part of a document that shares one base URI."""

    uri: str
    pointer: str
    document: dict[str, "Source"]
    dynamic_anchors: dict[str, "Source"] = field(default_factory=dict)
    """By name; `$recursiveAnchor` has the empty name."""


@dataclass(eq=False)
class Source:
    """A subschema as it was written."""

    contents: Json
    place: Place
    dialect: Dialect
    resource: Resource

    def child(self, *steps: str | int) -> "Source":
        return self.resource.document[pointers.child(self.place.pointer, *steps)]

    def error(self, rule: str, keyword: str, message: str, fix: str) -> SpecmillError:
        assert self.place.file, "the standard metaschemas have no faults"
        return self.place.file.error(rule, pointers.child(self.place.pointer, keyword), message, fix)


class Resolver:
    def __init__(self, file: JsonFile, within: Path) -> None:
        self._within = within
        self._registry: Registry[Json] = Registry()
        self._resources: dict[str, Source] = {}
        self._by_contents: dict[int, Source] = {}
        self.files: dict[JsonFile, Source] = {}
        self.root = self._add_file(file, dialects.DEFAULT)

    def resolve(self, source: Source, keyword: str) -> Source:
        ref: str = source.contents[keyword]
        try:
            address, fragment = urldefrag(ref)
            uri = urljoin(source.resource.uri, address) if address else source.resource.uri
        except ValueError as error:
            raise source.error(
                "ref-dangling", keyword, f"{brief(ref)} is not a URI.", "Correct it."
            ) from error
        if uri not in self._resources:
            self._resources[uri] = self._standard(uri) or self._from_file(source, keyword, address, uri)
        root = self._resources[uri]
        fragment = unquote(fragment)
        target = self._at_pointer(root, fragment) if fragment[:1] in "/" else self._at_anchor(root, fragment)
        if not target:
            message = f"The reference {brief(ref, 200)} points to no schema."
            raise source.error("ref-dangling", keyword, message, _suggestion(root, fragment))
        return target

    def _at_anchor(self, root: Source, name: str) -> Source | None:
        with suppress(Unresolvable):
            return self._by_contents.get(
                id(self._registry.anchor(root.resource.uri, name).value.resource.contents)
            )
        return None

    def _at_pointer(self, root: Source, pointer: str) -> Source | None:
        document = root.resource.document
        wanted = pointers.child(root.place.pointer, *pointers.steps(pointer))
        if wanted not in document:
            # A schema under an unknown keyword becomes one by being referred to.
            resource = root.dialect.specification.create_resource(root.contents)
            try:
                contents = resource.pointer(quote(pointer), self._registry.resolver()).contents
            except (Unresolvable, ValueError, TypeError):
                return None
            around = wanted
            while around not in document:
                around = around.rpartition("/")[0]
            if isinstance(contents, dict | bool):
                parent = document[around]
                self._index(contents, Place(root.place.file, wanted), parent.dialect, parent.resource)
        return document.get(wanted)

    def _standard(self, uri: str) -> Source | None:
        if "json-schema.org/" not in uri:
            return None
        from jsonschema_specifications import REGISTRY

        uri = dialect.uri if (dialect := dialects.dialect_named(uri)) else uri
        if uri not in self._resources and uri in REGISTRY:
            self._add(REGISTRY.contents(uri), None, uri, dialects.DEFAULT)
        return self._resources.get(uri)

    def _from_file(self, source: Source, keyword: str, address: str, uri: str) -> Source:
        assert source.place.file
        here = source.place.file
        relative = _relative_path(uri, self.files[here].resource.uri) or _relative_path(address, "")
        path = _as_stored(Path(os.path.normpath(here.path.parent / relative))) if relative else None
        if path and self._is_inside(path) and path.is_file():
            known = (root for file, root in self.files.items() if file.path.resolve() == path.resolve())
            return next(known, None) or self._add_file(read_json(path), source.dialect)
        for file in self._neighbours():
            if isinstance(file.value, dict) and uri in (file.value.get("$id"), file.value.get("id")):
                return self._add_file(file, source.dialect)
        ref = brief(source.contents[keyword], 200)
        if path and self._is_inside(path) and "://" not in address:
            message = f"The reference {ref} names a file that does not exist."
            raise source.error("ref-dangling", keyword, message, "Correct its name, letter case included.")
        message = f"The reference {ref} points outside {self._within.name}/, and nothing is fetched."
        raise source.error("ref-outside", keyword, message, "Copy that schema in and refer to the copy.")

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._within.resolve())

    def _neighbours(self) -> Iterator[JsonFile]:
        """The files that may be referred to by `$id`: this version's first, and no other version's."""
        main = next(iter(self.files)).path
        shared = [path for path in self._within.glob("*/") if not (path / main.name).exists()]
        folders = [main.parent, *(sorted(shared) if main.parent != self._within else ())]
        paths = [
            path
            for folder in folders
            for path in sorted(folder.glob("*.json")) + sorted(folder.glob("*/*.json"))
        ]
        for path in dict.fromkeys([*paths, *sorted(self._within.glob("*.json"))]):
            if self._is_inside(path):
                with suppress(SpecmillError):
                    yield read_json(path)

    def _add_file(self, file: JsonFile, dialect: Dialect) -> Source:
        if not isinstance(file.value, dict | bool):
            message = f"A schema is an object or a boolean; found {brief(file.value)}."
            raise file.error("keyword-invalid", "", message, "Write it as an object.")
        self.files[file] = self._add(file.value, file, file.path.absolute().as_uri(), dialect)
        return self.files[file]

    def _add(self, contents: Json, file: JsonFile | None, uri: str, dialect: Dialect) -> Source:
        root = self._index(contents, Place(file, ""), dialect, Resource(uri, "", {}))
        self._resources.setdefault(uri, root)
        resource = root.dialect.specification.create_resource(contents)
        self._registry = self._registry.with_resource(uri, resource)
        return root

    def _index(self, contents: Json, place: Place, dialect: Dialect, resource: Resource) -> Source:
        source = resource.document[place.pointer] = Source(contents, place, dialect, resource)
        if not isinstance(contents, dict):
            return source
        self._by_contents[id(contents)] = source
        source.dialect = dialect = _dialect_of(source)
        if place.file:
            check_keywords(contents, dialect, place.file, place.pointer)
        if identifier := dialect.specification.id_of(contents):
            self._start_resource(source, identifier)
        if "$dynamicRef" in dialect.keywords and "$dynamicAnchor" in contents:
            source.resource.dynamic_anchors[contents["$dynamicAnchor"]] = source
        is_resource_root = source.resource.pointer == place.pointer
        if "$recursiveRef" in dialect.keywords and contents.get("$recursiveAnchor") and is_resource_root:
            source.resource.dynamic_anchors[""] = source
        for steps, item in dialect.subschemas(contents):
            self._index(item, place.child(*steps), dialect, source.resource)
        return source

    def _start_resource(self, source: Source, identifier: str) -> None:
        try:
            uri, fragment = urldefrag(urljoin(source.resource.uri, identifier))
        except ValueError as error:
            message = f"{brief(identifier)} is not a URI."
            raise source.error("keyword-invalid", "$id", message, "Correct it.") from error
        if not (source.place.pointer and (fragment or uri == source.resource.uri)):
            source.resource = Resource(uri, source.place.pointer, source.resource.document)
            self._resources.setdefault(uri, source)


def _dialect_of(source: Source) -> Dialect:
    if "$schema" not in source.contents:
        return source.dialect
    named = source.contents["$schema"]
    if dialect := isinstance(named, str) and dialects.dialect_named(named):
        return dialect
    fix = f'Write "{dialects.DEFAULT.uri}", or the address of one of {", ".join(dialects.DIALECTS)}.'
    raise source.error("dialect-unknown", "$schema", f"{brief(named, 200)} is not a known dialect.", fix)


def _relative_path(uri: str, base: str) -> str | None:
    """The file path that leads from the folder of `base` to `uri`, where they share a host."""
    target, start = urlsplit(uri), urlsplit(base)
    if target[:2] != start[:2] or not target.path or "\0" in unquote(target.path):
        return None
    if not base:
        return unquote(target.path)
    return unquote(posixpath.relpath(f"/{target.path}", posixpath.dirname(f"/{start.path}")))


def _as_stored(path: Path) -> Path:
    """The path in the Unicode form that it has on disk: macOS tools decompose names."""
    forms = (path.with_name(unicodedata.normalize(form, path.name)) for form in ("NFC", "NFD") if path.name)
    return next((form for form in (path, *forms) if os.path.exists(form)), path)  # noqa: PTH110


def _suggestion(root: Source, fragment: str) -> str:
    definitions = [
        pointer.removeprefix(root.place.pointer)
        for pointer in root.resource.document
        if pointer.rpartition("/")[0].endswith(keywords.DEFINITIONS)
    ]
    by_name = {pointer.rpartition("/")[2].lower(): pointer for pointer in definitions}
    close = get_close_matches(fragment.rpartition("/")[2].lower(), by_name, 1)
    return f'Did you mean "#{by_name[close[0]]}"?' if close else "Define it, or correct the reference."
