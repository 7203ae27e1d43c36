"""Finds the file that the address of a `$ref` means, by its path or by its `$id`. Nothing is fetched.

Checks that the known keywords of one subschema have values that their dialect allows.

Finds the subschema that each `$ref` points to.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

import jsonschema_rs
from referencing import Registry
from referencing.exceptions import Unresolvable

from specmill.core.files import relative_name
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version
from specmill.schema import keywords
from specmill.schema.jsonfile import JsonFile, read_from
from specmill.schema.keywords import DEFAULT, DIALECTS, Dialect, dialect_named, written_id
from specmill.schema.model import Place
from specmill.schema.values import TYPE_NAMES, Json, Slips, brief, child_pointer, identity, pointer_steps


class FileLookup:
    def __init__(self, version: Version) -> None:
        self._version = version
        self._identifier = cache(self._read_identifier)

    def candidates(self, address: str, uri: str, here: Path, base: str) -> list[Path]:
        """The files that a reference can mean. More than one is an ambiguity.

        It is written as `address` in the file `here`, whose base URI is `base`, and stands for `uri`.
        """
        spelled = self.spelled_path(address, uri, here, base)
        by_path = (
            self._version.source.locate(spelled) if spelled and self._version.may_read(spelled) else None
        )
        if by_path and (not urlsplit(address).scheme or by_path in self._version.files.values()):
            return [by_path]
        for group in self._version.neighbours(self._version):
            matches = self._named_by(uri, group)
            if by_path in group and not matches:
                break
            if matches:
                return [by_path] if by_path in matches and self._is_others(matches) else matches
        return [by_path] if by_path else []

    def spelled_path(self, address: str, uri: str, here: Path, base: str) -> Path | None:
        """The path that the address spells, whether or not a file is there."""
        relative = _relative_path(uri, base) or _relative_path(address, "")
        return Path(os.path.normpath(here.parent / relative)) if relative else None

    def _is_others(self, paths: Sequence[Path]) -> bool:
        """Whether all are files of other versions, which may share an `$id`."""
        *_, of_other_versions = self._version.neighbours(self._version)
        return set(paths) <= set(of_other_versions)

    def _named_by(self, uri: str, paths: Sequence[Path]) -> list[Path]:
        """The files with that `$id`, or saved under that address. Links to one file count once."""
        saved_as = f"/{mirror_name(uri)}"
        matches = [
            path
            for path in paths
            if self._version.may_read(path)
            and (self._identifier(path) == _comparable(uri) or path.as_posix().endswith(saved_as))
        ]
        return list({self._version.source.real(path): path for path in matches}.values())

    def _read_identifier(self, path: Path) -> str | None:
        with suppress(SpecmillError):
            identifier = written_id(read_from(self._version.source, path).value)
            return _comparable(identifier) if isinstance(identifier, str) else None
        return None


def mirror_name(uri: str) -> str:
    """The path under which a saved copy of a web address is found even without an `$id`."""
    parts = urlsplit(uri)
    name = posixpath.normpath(f"/{parts.hostname or ''}/{unquote(parts.path)}").lstrip("/")
    return name if PurePosixPath(name).suffix.lower() in DATA_SUFFIXES else f"{name}.json"


def _comparable(uri: str) -> str:
    return uri.removesuffix("#").replace("http://", "https://", 1)


def _relative_path(uri: str, base: str) -> str | None:
    """The file path that leads from the folder of `base` to `uri`, where they share a host."""
    target, start = urlsplit(uri), urlsplit(base)
    if target[:2] != start[:2] or not target.path or "\0" in unquote(target.path):
        return None
    if not base:
        return unquote(target.path)
    return unquote(posixpath.relpath(f"/{target.path}", posixpath.dirname(f"/{start.path}")))


_EXPECTED = {
    **dict.fromkeys(keywords.ONE_SCHEMA, "a schema"),
    **dict.fromkeys(keywords.SCHEMA_LIST, "a list of one or more schemas"),
    **dict.fromkeys((*keywords.SCHEMA_MAP, *keywords.DEFINITIONS), "an object whose values are schemas"),
    "type": f"one of {', '.join(TYPE_NAMES)}, or a list of them without repeats",
    "required": "a list of property names without repeats",
}


@cache
def _validator(dialect: Dialect) -> jsonschema_rs.Validator:
    reference = {"$schema": dialect.uri, "$ref": dialect.uri}
    return jsonschema_rs.validator_for(reference, validate_formats=False, offline=True)


def checked_keywords(
    schema: dict[str, Json], dialect: Dialect, file: JsonFile, pointer: str, slips: Slips
) -> dict[str, Json]:
    """The subschema without the values that its dialect forbids, each of which is reported as a slip."""
    if not isinstance(schema.get("$ref", ""), str):
        slip = file.error("keyword-invalid", f"{pointer}/$ref", '"$ref" must be a string.', "Correct it.")
        slips.report(slip.finding, "It is ignored.")
        schema = _without(schema, "$ref")
    while not _validator(dialect).is_valid(own := _without_subschemas(schema, dialect)):
        error = next(_validator(dialect).iter_errors(own))
        mended, assumption = _mended(schema, error)
        slip = _explained(error, dialect, file, pointer)
        if mended == schema:
            raise slip
        slips.report(slip.finding, assumption)
        schema = mended
    return schema


def _mended(schema: dict[str, Json], error: jsonschema_rs.ValidationError) -> tuple[dict[str, Json], str]:
    """The subschema with as little taken out as removes the error, and that in words."""
    if not error.instance_path:
        # Draft 4 forbids `exclusiveMinimum` without `minimum`.
        lone = [f"exclusive{bound.title()}" for bound in ("minimum", "maximum") if bound not in schema]
        return _without(schema, *lone), "It is ignored."
    keyword, *steps = error.instance_path
    value = schema[str(keyword)]
    if steps and isinstance(value, dict):
        kept = {**value, steps[0]: {}} if keyword == "properties" else _without(value, str(steps[0]))
        return {**schema, str(keyword): kept}, "That entry is ignored."
    unique = list({identity(item): item for item in value}.values()) if isinstance(value, list) else value
    if unique != value:
        return {**schema, str(keyword): unique}, "The repeats are ignored."
    return _without(schema, str(keyword)), "The keyword is ignored."


def _without(members: dict[str, Json], *keys: str) -> dict[str, Json]:
    return {key: value for key, value in members.items() if key not in keys}


def _explained(
    error: jsonschema_rs.ValidationError, dialect: Dialect, file: JsonFile, pointer: str
) -> SpecmillError:
    keyword = str(error.instance_path[0]) if error.instance_path else None
    if keyword in _EXPECTED:
        cause = f'"{keyword}" must be {_EXPECTED[keyword]}; found {brief(error.instance)}'
    else:
        cause = f'"{keyword}" has an invalid value: {error.message[:200]}' if keyword else error.message
    place = child_pointer(pointer, *error.instance_path)
    return file.error("keyword-invalid", place, f"{cause}.", _hint(keyword, error.instance, dialect))


def _without_subschemas(schema: dict[str, Json], dialect: Dialect) -> dict[str, Json]:
    own = dict(schema)
    for (keyword, *rest), _ in dialect.subschemas(schema):
        name = str(keyword)
        if not rest:
            own[name] = {}
            continue
        if own[name] is schema[name]:
            own[name] = schema[name].copy()
        own[name][rest[0]] = {}
    return own


def _hint(keyword: str | None, found: Json, dialect: Dialect) -> str:
    if keyword == "items" and isinstance(found, list) and "prefixItems" in dialect.keywords:
        return 'For a tuple write "prefixItems", or name an older dialect in "$schema".'
    if keyword == "required" and isinstance(found, bool):
        return 'List the name in the "required" of the enclosing object.'
    if keyword in ("exclusiveMinimum", "exclusiveMaximum") and isinstance(found, bool):
        return 'Give the bound itself, or name draft-04 in "$schema".'
    if keyword == "type" and (close := get_close_matches(str(found).lower(), TYPE_NAMES, 1, 0.5)):
        return f'Did you mean "{close[0]}"?'
    return f"Correct it to what JSON Schema {dialect.name} allows."


_ANY_VALUE = "Any value is taken to be valid there."


@dataclass(eq=False)
class Resource:
    """The part of a document that shares one base URI."""

    uri: str
    pointer: str
    document: dict[str, "Source"]
    anchors: dict[str, "Source"] = field(default_factory=dict)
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
        return self.resource.document[child_pointer(self.place.pointer, *steps)]

    def error(self, rule: str, keyword: str, message: str, fix: str) -> SpecmillError:
        assert self.place.file, "the standard metaschemas have no faults"
        return self.place.file.error(rule, child_pointer(self.place.pointer, keyword), message, fix)


class Resolver:
    """Reads the files of a version, and the others that their references lead to."""

    def __init__(self, version: Version, slips: Slips) -> None:
        self.version = version
        self.slips = slips
        self._lookup = FileLookup(version)
        self._by_uri: dict[str, list[Source]] = defaultdict(list)
        self._by_real_path: dict[Path, Source] = {}
        self.files: dict[JsonFile, Source] = {}
        """The root of each file that was read so far."""
        own = {key: self._own_file(path) for key, path in version.files.items()}
        # A file without a `$schema` is of the dialect that its companions name.
        dialect = next(filter(None, map(_named_dialect, own.values())), DEFAULT)
        self.roots = {key: self._root_of(file, dialect) for key, file in own.items()}
        """The roots of the version's own files, by their keys."""

    def resolve(self, source: Source, keyword: str) -> Source | None:
        """The target of the reference under `keyword`. None where a tolerated slip leaves it without one."""
        ref: str = source.contents[keyword]
        try:
            address, fragment = urldefrag(ref)
            uri = urljoin(source.resource.uri, address)
        except ValueError:
            slip = source.error("ref-dangling", keyword, f"{brief(ref)} is not a URI.", "Correct it.")
            self.slips.report(slip.finding, _ANY_VALUE)
            return None
        root = self._resource_at(source, keyword, address, uri)
        if not root:
            return None
        fragment = unquote(fragment)
        if fragment[:1] in "/":
            target = self._at_pointer(root, fragment)
        else:
            target = root.resource.anchors.get(fragment)
        if not target:
            message = f"The reference {brief(ref, 200)} points to no schema."
            slip = source.error("ref-dangling", keyword, message, _suggestion(root, fragment))
            target = self._at_pointer(root, f"/{fragment}")
            self.slips.report(slip.finding, f'It is read as "#/{fragment}".' if target else _ANY_VALUE)
        return target

    def _resource_at(self, source: Source, keyword: str, address: str, uri: str) -> Source | None:
        """The root of the resource with that URI: in the same file, in the version, or in any other."""
        if not address:
            return source.resource.document[source.resource.pointer]
        here = source.place.file
        known = self._by_uri[uri]
        same_file = [root for root in known if root.place.file is here]
        if same_file:
            return same_file[0]
        if len(known) == 1 and (self._is_own(known[0]) or known[0].place.pointer):
            return known[0]
        standard = self._standard(uri)
        if standard or not here:
            return standard
        base = self.files[here].resource.uri
        paths = self._lookup.candidates(address, uri, here.path, base)
        if len(paths) > 1:
            names = " and ".join(relative_name(path, here.path.parent) for path in paths[:2])
            message = f"The reference {brief(uri, 200)} matches both {names}."
            raise source.error("ref-ambiguous", keyword, message, "Give each file an $id of its own.")
        if paths:
            known_root = self._by_real_path.get(self.version.source.real(paths[0]))
            return known_root or self._root_of(read_from(self.version.source, paths[0]), source.dialect)
        if known:
            return known[0]
        slip = self._not_found(source, keyword, uri, self._lookup.spelled_path(address, uri, here.path, base))
        self.slips.report(slip, _ANY_VALUE, keep_fix=slip.rule == "ref-outside")
        return None

    def _not_found(self, source: Source, keyword: str, uri: str, spelled: Path | None) -> Finding:
        ref = source.contents[keyword]
        home = self.version.reach[0]
        if urlsplit(ref).scheme in ("http", "https") or not spelled:
            folder = self.version.vendor_folder
            name = f"{folder.name if folder else 'vendor'}/{mirror_name(uri)}"
            setting = "" if folder else ', and set `refs = ["vendor/"]` under [schema] in specmill.toml'
            message = f"The reference {brief(ref, 200)} matches no file in the repo, and nothing is fetched."
            return source.error("ref-outside", keyword, message, f"Save {uri} as {name}{setting}.").finding
        if self.version.may_read(spelled):
            message = (
                f"The reference {brief(ref, 200)} names a file that does not exist, or that git ignores."
            )
            return source.error(
                "ref-dangling", keyword, message, "Correct its name, letter case included."
            ).finding
        message = f"The reference {brief(ref, 200)} points outside {home.name}/."
        fix = "Add its folder to `refs` under [schema] in specmill.toml, or copy the file in."
        return source.error("ref-outside", keyword, message, fix).finding

    def _is_own(self, source: Source) -> bool:
        return source.place.file is not None and source.place.file.path in self.version.files.values()

    def _at_pointer(self, root: Source, pointer: str) -> Source | None:
        document = root.resource.document
        wanted = child_pointer(root.place.pointer, *pointer_steps(pointer))
        if wanted not in document:
            # A schema under an unknown keyword becomes one by being referred to.
            resource = root.dialect.specification.create_resource(root.contents)
            try:
                contents = resource.pointer(quote(pointer), Registry().resolver()).contents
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

        uri = dialect.uri if (dialect := dialect_named(uri)) else uri
        if not self._by_uri[uri] and uri in REGISTRY:
            self._add(REGISTRY.contents(uri), None, uri, DEFAULT)
        return next(iter(self._by_uri[uri]), None)

    def _own_file(self, path: Path) -> JsonFile:
        if not self.version.may_read(path):
            message = f"This is a link to a file outside {self.version.reach[0].name}/."
            fix = "Replace the link with the file."
            raise SpecmillError(Finding("ref-outside", message, self.version.source.shown(path), fix=fix))
        return read_from(self.version.source, path)

    def _root_of(self, file: JsonFile, dialect: Dialect) -> Source:
        """Indexes a file, once for all its links. Without a `$schema` it is of `dialect`."""
        real = self.version.source.real(file.path)
        if real not in self._by_real_path:
            for slip, assumption in file.slips:
                self.slips.report(slip, assumption)
            if not isinstance(file.value, dict | bool):
                message = f"A schema is an object or a boolean; found {brief(file.value)}."
                raise file.error("keyword-invalid", "", message, "Write it as an object.")
            root = self._add(file.value, file, file.path.absolute().as_uri(), dialect)
            self.files[file] = self._by_real_path[real] = root
        return self._by_real_path[real]

    def _add(self, contents: Json, file: JsonFile | None, uri: str, dialect: Dialect) -> Source:
        root = self._index(contents, Place(file, ""), dialect, Resource(uri, "", {}))
        if root not in self._by_uri[uri]:
            self._by_uri[uri].append(root)
        return root

    def _index(self, contents: Json, place: Place, dialect: Dialect, resource: Resource) -> Source:
        source = resource.document[place.pointer] = Source(contents, place, dialect, resource)
        if not isinstance(contents, dict):
            return source
        source.dialect = dialect = self._dialect_of(source)
        if place.file:
            source.contents = contents = checked_keywords(
                contents, dialect, place.file, place.pointer, self.slips
            )
        if identifier := dialect.specification.id_of(contents):
            self._start_resource(source, identifier)
        for anchor in dialect.specification.anchors_in(contents):
            source.resource.anchors.setdefault(anchor.name, source)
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
            self._by_uri[uri].append(source)

    def _dialect_of(self, source: Source) -> Dialect:
        if "$schema" not in source.contents:
            return source.dialect
        named = source.contents["$schema"]
        if dialect := isinstance(named, str) and dialect_named(named):
            return dialect
        fix = f'Write "{DEFAULT.uri}", or the address of one of {", ".join(DIALECTS)}.'
        slip = source.error("dialect-unknown", "$schema", f"{brief(named, 200)} is not a known dialect.", fix)
        self.slips.report(slip.finding, f"It is read as {source.dialect.name}.")
        return source.dialect


def _named_dialect(file: JsonFile) -> Dialect | None:
    named = file.value.get("$schema") if isinstance(file.value, dict) else None
    return dialect_named(named) if isinstance(named, str) else None


def _suggestion(root: Source, fragment: str) -> str:
    definitions = [
        pointer.removeprefix(root.place.pointer)
        for pointer in root.resource.document
        if pointer.rpartition("/")[0].endswith(keywords.DEFINITIONS)
    ]
    by_name = {pointer.rpartition("/")[2].lower(): pointer for pointer in definitions}
    close = get_close_matches(fragment.rpartition("/")[2].lower(), by_name, 1)
    return f'Did you mean "#{by_name[close[0]]}"?' if close else "Define it, or correct the reference."
