"""Reads the files of a version, and finds the subschema that each reference points to.

A reference finds its file by path or by `$id`. Nothing is fetched. Each subschema is checked against its
dialect's metaschema as it is indexed, so that later steps can trust the values of its keywords.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

import jsonschema_rs
import referencing
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from specmill.core.files import relative_name
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version
from specmill.schema.jsonfile import JsonFile, read_from
from specmill.schema.keywords import (
    DEFAULT,
    DEFINITIONS,
    DIALECTS,
    ONE_SCHEMA,
    SCHEMA_LIST,
    SCHEMA_MAP,
    Dialect,
    dialect_named,
    written_id,
)
from specmill.schema.model import Place
from specmill.schema.values import (
    TYPE_NAMES,
    Json,
    Mistakes,
    as_object,
    brief,
    child_pointer,
    identity,
    pointer_steps,
)

_ANY_VALUE = "Any value is taken to be valid there."
_ASSUMPTIONS_BY_RULE: dict[str, str] = {
    RuleName.JSON_DUPLICATE_KEY: "The last one counts.",
    RuleName.YAML_VERSION: "It is read as YAML 1.2.",
}
"""How a file is read where a mistake that its parser found is tolerated."""
_EXPECTED = {
    **dict.fromkeys(ONE_SCHEMA, "a schema"),
    **dict.fromkeys(SCHEMA_LIST, "a list of one or more schemas"),
    **dict.fromkeys((*SCHEMA_MAP, *DEFINITIONS), "an object whose values are schemas"),
    "type": f"one of {', '.join(TYPE_NAMES)}, or a list of them without repeats",
    "required": "a list of property names without repeats",
}


@dataclass(eq=False)
class _Resource:
    """The part of a document that shares one base URI."""

    uri: str
    pointer: str
    document: dict[str, "RawSchema"]
    """Every subschema of the whole document, by its pointer."""
    anchors: dict[str, "RawSchema"] = field(default_factory=dict)
    dynamic_anchors: dict[str, "RawSchema"] = field(default_factory=dict)
    """The targets of dynamic references, by anchor name. `$recursiveAnchor` has the empty name."""


@dataclass(eq=False)
class RawSchema:
    """A subschema as it was written, without the keywords whose values its dialect forbids."""

    contents: Json
    place: Place
    dialect: Dialect
    resource: _Resource

    def child(self, *steps: str | int) -> "RawSchema":
        return self.resource.document[child_pointer(self.place.pointer, *steps)]


class Resolver:
    """Reads the files of a version, and the other files that their references lead to."""

    def __init__(self, version: Version, mistakes: Mistakes) -> None:
        self.version = version
        self.mistakes = mistakes
        self._lookup = FileLookup(version)
        self._by_uri: dict[str, list[RawSchema]] = defaultdict(list)
        self._by_real_path: dict[Path, RawSchema] = {}
        self.files: dict[JsonFile, RawSchema] = {}
        """The root of each file that was read so far."""
        files = {}
        for key, path in version.files.items():
            if not version.may_read(path):
                raise link_outside(version.source.shown(path), version.reach[0])
            files[key] = read_from(version.source, path)
        # A file without a `$schema` takes the dialect that the version's other files name.
        named = (dialect_named(as_object(file.value).get("$schema")) for file in files.values())
        dialect = next(filter(None, named), DEFAULT)
        self.roots = {key: self._root_of(file, dialect) for key, file in files.items()}
        """The roots of the version's own files, by their keys."""

    def resolve(self, schema: RawSchema, keyword: str) -> RawSchema | None:
        """Returns the target of the reference under `keyword`, or None if it dangles in a lenient read."""
        ref: str = schema.contents[keyword]
        place = schema.place.child(keyword)
        try:
            address, fragment = urldefrag(ref)
            uri = urljoin(schema.resource.uri, address)
        except ValueError:
            mistake = place.finding(RuleName.REF_DANGLING, f"{brief(ref)} is not a URI.", "Correct it.")
            self.mistakes.report(mistake, _ANY_VALUE)
            return None
        if address:
            root = self._known_resource(uri, place.file) or self._other_file(schema, keyword, address, uri)
        else:
            root = schema.resource.document[schema.resource.pointer]
        if not root:
            return None
        fragment = unquote(fragment)
        is_pointer = fragment[:1] in "/"
        target = self._at_pointer(root, fragment) if is_pointer else root.resource.anchors.get(fragment)
        if not target:
            message = f"The reference {brief(ref, 200)} points to no schema."
            mistake = place.finding(RuleName.REF_DANGLING, message, _suggest_definition(root, fragment))
            # People often leave out the slash after the `#`.
            target = self._at_pointer(root, f"/{fragment}")
            self.mistakes.report(mistake, f'It is read as "#/{fragment}".' if target else _ANY_VALUE)
        return target

    def is_in_version(self, schema: RawSchema) -> bool:
        """Tells whether the subschema is written in one of the version's own files."""
        return schema.place.file is not None and schema.place.file.path in self.version.files.values()

    def _known_resource(self, uri: str, referrer: JsonFile | None) -> RawSchema | None:
        """Finds a resource without a search: in the same file, in the version, or among the metaschemas."""
        known = self._by_uri[uri]
        if in_same_file := [root for root in known if root.place.file is referrer]:
            return in_same_file[0]
        if len(known) == 1 and (self.is_in_version(known[0]) or known[0].place.pointer):
            return known[0]
        if "json-schema.org/" not in uri:
            return None
        from jsonschema_specifications import REGISTRY

        uri = dialect.uri if (dialect := dialect_named(uri)) else uri
        # The registry also has draft 3, which is not one of our dialects.
        if not self._by_uri[uri] and uri in REGISTRY and dialect_named(REGISTRY.contents(uri)["$schema"]):
            self._add_document(REGISTRY.contents(uri), None, uri, DEFAULT)
        return next(iter(self._by_uri[uri]), None)

    def _other_file(self, schema: RawSchema, keyword: str, address: str, uri: str) -> RawSchema | None:
        """Searches the repo for the file that a reference means, and returns its root."""
        referrer = schema.place.file
        assert referrer, "the standard metaschemas refer only to each other"
        base = self.files[referrer].resource.uri
        paths = self._lookup.candidates(address, uri, referrer.path, base)
        if len(paths) > 1:
            names = " and ".join(relative_name(path, referrer.path.parent) for path in paths[:2])
            message = f"The reference {brief(uri, 200)} matches both {names}."
            fix = "Give each file an $id of its own."
            raise SpecmillError(schema.place.child(keyword).finding(RuleName.REF_AMBIGUOUS, message, fix))
        if paths:
            known_root = self._by_real_path.get(self.version.source.real(paths[0]))
            return known_root or self._root_of(read_from(self.version.source, paths[0]), schema.dialect)
        if not self._by_uri[uri]:
            path = _spelled_path(address, uri, referrer.path, base)
            self.mistakes.report(self._missing_file(schema, keyword, uri, path), _ANY_VALUE)
        return next(iter(self._by_uri[uri]), None)

    def _missing_file(self, schema: RawSchema, keyword: str, uri: str, path: Path | None) -> Finding:
        ref = schema.contents[keyword]
        place = schema.place.child(keyword)
        subject = f"The reference {brief(ref, 200)}"
        if urlsplit(ref).scheme in ("http", "https") or not path:
            folder = self.version.vendor_folder
            name = f"{folder.name if folder else 'vendor'}/{_vendored_name(uri)}"
            setting = "" if folder else ', and set `refs = ["vendor/"]` under [schema] in specmill.toml'
            return place.finding(
                RuleName.REF_OUTSIDE,
                f"{subject} matches no file in the repo, and nothing is fetched.",
                f"Save {uri} as {name}{setting}.",
            )
        if self.version.may_read(path):
            return place.finding(
                RuleName.REF_DANGLING,
                f"{subject} names a file that does not exist, or that git ignores.",
                "Correct its name, letter case included.",
            )
        return place.finding(
            RuleName.REF_OUTSIDE,
            f"{subject} points outside {self.version.reach[0].name}/.",
            "Add its folder to `refs` under [schema] in specmill.toml, or copy the file in.",
        )

    def _at_pointer(self, root: RawSchema, pointer: str) -> RawSchema | None:
        """Returns the subschema at a JSON pointer from `root`, or None if no schema stands there."""
        document = root.resource.document
        target = child_pointer(root.place.pointer, *pointer_steps(pointer))
        if target not in document and root.place.file:
            # In a user's file, a value under an unknown keyword becomes a schema by being referred to.
            resource = referencing.Resource.opaque(root.contents)
            try:
                contents = resource.pointer(quote(pointer), referencing.Registry().resolver()).contents
            except (Unresolvable, ValueError, TypeError):
                return None
            ancestor = target
            while ancestor not in document:
                ancestor = ancestor.rpartition("/")[0]
            if isinstance(contents, dict | bool):
                place = Place(root.place.file, target)
                self._index(
                    RawSchema(contents, place, document[ancestor].dialect, document[ancestor].resource)
                )
        return document.get(target)

    def _root_of(self, file: JsonFile, dialect: Dialect) -> RawSchema:
        """Indexes a file, once for all the symbolic links to it. Without a `$schema` it is of `dialect`."""
        real = self.version.source.real(file.path)
        if real not in self._by_real_path:
            for mistake in file.mistakes:
                self.mistakes.report(mistake, _ASSUMPTIONS_BY_RULE[mistake.rule])
            if not isinstance(file.value, dict | bool):
                message = f"A schema is an object or a boolean; found {brief(file.value)}."
                raise file.error(RuleName.KEYWORD_INVALID, "", message, "Write it as an object.")
            root = self._add_document(file.value, file, file.path.absolute().as_uri(), dialect)
            self.files[file] = self._by_real_path[real] = root
        return self._by_real_path[real]

    def _add_document(self, contents: Json, file: JsonFile | None, uri: str, dialect: Dialect) -> RawSchema:
        root = RawSchema(contents, Place(file, ""), dialect, _Resource(uri, "", {}))
        self._index(root)
        if root not in self._by_uri[uri]:
            self._by_uri[uri].append(root)
        return root

    def _index(self, schema: RawSchema) -> None:
        """Checks the subschema and all below it, and records their pointers, identifiers and anchors."""
        schema.resource.document[schema.place.pointer] = schema
        if not isinstance(schema.contents, dict):
            return
        dialect = schema.dialect = self._dialect_of(schema)
        if schema.place.file:
            self._remove_invalid_keywords(schema)
        specification = specification_with(dialect.uri)
        if identifier := specification.id_of(schema.contents):
            self._start_resource(schema, identifier)
        contents, resource = schema.contents, schema.resource
        for anchor in specification.anchors_in(contents):
            resource.anchors.setdefault(anchor.name, schema)
        if "$dynamicRef" in dialect.keywords and "$dynamicAnchor" in contents:
            resource.dynamic_anchors[contents["$dynamicAnchor"]] = schema
        is_resource_root = resource.pointer == schema.place.pointer
        if "$recursiveRef" in dialect.keywords and contents.get("$recursiveAnchor") and is_resource_root:
            resource.dynamic_anchors[""] = schema
        for steps, child in dialect.subschemas(contents):
            self._index(RawSchema(child, schema.place.child(*steps), dialect, resource))

    def _start_resource(self, schema: RawSchema, identifier: str) -> None:
        """Makes the subschema's `$id` its base URI, unless it is only an anchor or repeats the parent's."""
        try:
            uri, fragment = urldefrag(urljoin(schema.resource.uri, identifier))
        except ValueError as error:
            message = f"{brief(identifier)} is not a URI."
            finding = schema.place.child("$id").finding(RuleName.KEYWORD_INVALID, message, "Correct it.")
            raise SpecmillError(finding) from error
        if not (schema.place.pointer and (fragment or uri == schema.resource.uri)):
            schema.resource = _Resource(uri, schema.place.pointer, schema.resource.document)
            self._by_uri[uri].append(schema)

    def _dialect_of(self, schema: RawSchema) -> Dialect:
        uri = schema.contents.get("$schema")
        dialect = dialect_named(uri)
        if "$schema" in schema.contents and not dialect:
            mistake = schema.place.child("$schema").finding(
                RuleName.DIALECT_UNKNOWN,
                f"{brief(uri, 200)} is not a known dialect.",
                f'Write "{DEFAULT.uri}", or the address of one of {", ".join(DIALECTS)}.',
            )
            self.mistakes.report(mistake, f"It is read as {schema.dialect.name}.")
        return dialect or schema.dialect

    def _remove_invalid_keywords(self, schema: RawSchema) -> None:
        """Reports each value that the dialect forbids, and takes it out of the subschema's `contents`."""
        if not isinstance(schema.contents.get("$ref", ""), str):
            place = schema.place.child("$ref")
            mistake = place.finding(RuleName.KEYWORD_INVALID, '"$ref" must be a string.', "Correct it.")
            self.mistakes.report(mistake, "It is ignored.")
            schema.contents = _without(schema.contents, "$ref")
        metaschema = _metaschema(schema.dialect)
        while not metaschema.is_valid(shallow := _with_empty_subschemas(schema)):
            error = next(metaschema.iter_errors(shallow))
            repaired, assumption = _repaired(schema.contents, error)
            if repaired == schema.contents:
                raise SpecmillError(_invalid_keyword(schema, error))
            self.mistakes.report(_invalid_keyword(schema, error), assumption)
            schema.contents = repaired


class FileLookup:
    """Finds the file that the address in a `$ref` means, by its path or by its `$id`."""

    def __init__(self, version: Version) -> None:
        self._version = version
        self._id_of = cache(self._read_id)

    def candidates(self, address: str, uri: str, referrer: Path, base: str) -> list[Path]:
        """Lists the files that a reference can mean. More than one is an ambiguity.

        The reference is written as `address` in the file `referrer`, whose base URI is `base`, and stands
        for `uri`.
        """
        version = self._version
        spelled = _spelled_path(address, uri, referrer, base)
        by_path = version.source.locate(spelled) if spelled and version.may_read(spelled) else None
        if by_path and (not urlsplit(address).scheme or by_path in version.files.values()):
            return [by_path]
        for group in version.neighbours(version):
            matches = self._with_uri(uri, group)
            if by_path in matches:
                # The files of other versions may share an `$id`, and then the path decides.
                *_, of_other_versions = version.neighbours(version)
                return [by_path] if set(matches) <= set(of_other_versions) else matches
            if matches:
                return matches
            if by_path in group:
                break
        return [by_path] if by_path else []

    def _with_uri(self, uri: str, paths: Sequence[Path]) -> list[Path]:
        """Lists the files with that `$id`, or saved under that address. Links to one file count once."""
        saved_as = f"/{_vendored_name(uri)}"
        matches = {
            self._version.source.real(path): path
            for path in paths
            if self._version.may_read(path)
            and (self._id_of(path) == _comparable(uri) or path.as_posix().endswith(saved_as))
        }
        return list(matches.values())

    def _read_id(self, path: Path) -> str | None:
        try:
            identifier = written_id(read_from(self._version.source, path).value)
        except SpecmillError:
            return None
        return _comparable(identifier) if isinstance(identifier, str) else None


def link_outside(link: Path, folder: Path) -> SpecmillError:
    """Makes the error for a symbolic link that leads out of the folder in which reading is allowed."""
    message = f"This is a link to a file outside {folder.name}/."
    return SpecmillError(Finding(RuleName.REF_OUTSIDE, message, link, fix="Replace the link with the file."))


def _vendored_name(uri: str) -> str:
    """Returns the path under which a saved copy of a web address is found even without an `$id`."""
    parts = urlsplit(uri)
    name = posixpath.normpath(f"/{parts.hostname or ''}/{unquote(parts.path)}").lstrip("/")
    return name if PurePosixPath(name).suffix.lower() in DATA_SUFFIXES else f"{name}.json"


def _comparable(uri: str) -> str:
    return uri.removesuffix("#").replace("http://", "https://", 1)


def _spelled_path(address: str, uri: str, referrer: Path, base: str) -> Path | None:
    """Returns the path that the address spells, whether or not a file is there."""
    relative = _relative_path(uri, base) or _relative_path(address, "")
    return Path(os.path.normpath(referrer.parent / relative)) if relative else None


def _relative_path(uri: str, base: str) -> str | None:
    """Returns the file path that leads from the folder of `base` to `uri`, if they share a host."""
    target, start = urlsplit(uri), urlsplit(base)
    if target[:2] != start[:2] or not target.path or "\0" in unquote(target.path):
        return None
    if not base:
        return unquote(target.path)
    return unquote(posixpath.relpath(f"/{target.path}", posixpath.dirname(f"/{start.path}")))


def _suggest_definition(root: RawSchema, fragment: str) -> str:
    """Words the fix for a dangling reference, with the definition that it probably means."""
    definitions = [
        pointer.removeprefix(root.place.pointer)
        for pointer in root.resource.document
        if pointer.rpartition("/")[0].endswith(DEFINITIONS)
    ]
    by_name = {pointer.rpartition("/")[2].lower(): pointer for pointer in definitions}
    close = get_close_matches(fragment.rpartition("/")[2].lower(), by_name, 1)
    return f'Did you mean "#{by_name[close[0]]}"?' if close else "Define it, or correct the reference."


@cache
def _metaschema(dialect: Dialect) -> jsonschema_rs.Validator:
    reference = {"$schema": dialect.uri, "$ref": dialect.uri}
    return jsonschema_rs.validator_for(reference, validate_formats=False, offline=True)


def _with_empty_subschemas(schema: RawSchema) -> dict[str | int, Json]:
    """Returns the contents with `{}` for each subschema, since each of those is checked by itself."""
    shallow = {keyword: copy(value) for keyword, value in schema.contents.items()}
    for steps, _ in schema.dialect.subschemas(schema.contents):
        container = shallow[steps[0]] if len(steps) > 1 else shallow
        container[steps[-1]] = {}
    return shallow


def _repaired(contents: dict[str, Json], error: jsonschema_rs.ValidationError) -> tuple[dict[str, Json], str]:
    """Takes as little out of the subschema as removes the error. Returns the rest, and what was done."""
    if not error.instance_path:
        # Draft 4 forbids `exclusiveMinimum` without `minimum`.
        lone = [f"exclusive{bound.title()}" for bound in ("minimum", "maximum") if bound not in contents]
        return _without(contents, *lone), "It is ignored."
    keyword, *steps = map(str, error.instance_path)
    value = contents[keyword]
    if steps and isinstance(value, dict):
        entries = value | {steps[0]: {}} if keyword == "properties" else _without(value, steps[0])
        return contents | {keyword: entries}, "That entry is ignored."
    unique = list({identity(item): item for item in value}.values()) if isinstance(value, list) else value
    if unique != value:
        return contents | {keyword: unique}, "The repeats are ignored."
    return _without(contents, keyword), "The keyword is ignored."


def _without(members: dict[str, Json], *keys: str) -> dict[str, Json]:
    return {key: value for key, value in members.items() if key not in keys}


def _invalid_keyword(schema: RawSchema, error: jsonschema_rs.ValidationError) -> Finding:
    """Puts an error from the metaschema into plain words."""
    keyword = str(error.instance_path[0]) if error.instance_path else None
    if keyword in _EXPECTED:
        cause = f'"{keyword}" must be {_EXPECTED[keyword]}; found {brief(error.instance)}'
    else:
        cause = f'"{keyword}" has an invalid value: {error.message[:200]}' if keyword else error.message
    fix = _suggest_value(keyword, error.instance, schema.dialect)
    return schema.place.child(*error.instance_path).finding(RuleName.KEYWORD_INVALID, f"{cause}.", fix)


def _suggest_value(keyword: str | None, value: Json, dialect: Dialect) -> str:
    if keyword == "items" and isinstance(value, list) and "prefixItems" in dialect.keywords:
        return 'For a tuple write "prefixItems", or name an older dialect in "$schema".'
    if keyword == "required" and isinstance(value, bool):
        return 'List the name in the "required" of the enclosing object.'
    if keyword in ("exclusiveMinimum", "exclusiveMaximum") and isinstance(value, bool):
        return 'Give the bound itself, or name draft-04 in "$schema".'
    if keyword == "type" and (close := get_close_matches(str(value).lower(), TYPE_NAMES, 1, 0.5)):
        return f'Did you mean "{close[0]}"?'
    return f"Correct it to what JSON Schema {dialect.name} allows."
