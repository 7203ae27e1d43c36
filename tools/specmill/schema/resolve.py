"""Finds the subschema that each `$ref` points to."""

from collections import defaultdict
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from referencing import Registry
from referencing.exceptions import Unresolvable

from specmill.core.files import relative_name
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.version import Version
from specmill.schema import dialects, keywords, pointers
from specmill.schema.dialects import Dialect
from specmill.schema.jsonfile import JsonFile, read_from
from specmill.schema.lookup import FileLookup, mirror_name
from specmill.schema.metaschema import checked_keywords
from specmill.schema.model import Place
from specmill.schema.slips import Slips
from specmill.schema.values import Json, brief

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
        return self.resource.document[pointers.child(self.place.pointer, *steps)]

    def error(self, rule: str, keyword: str, message: str, fix: str) -> SpecmillError:
        assert self.place.file, "the standard metaschemas have no faults"
        return self.place.file.error(rule, pointers.child(self.place.pointer, keyword), message, fix)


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
        dialect = next(filter(None, map(_named_dialect, own.values())), dialects.DEFAULT)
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
        wanted = pointers.child(root.place.pointer, *pointers.steps(pointer))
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

        uri = dialect.uri if (dialect := dialects.dialect_named(uri)) else uri
        if not self._by_uri[uri] and uri in REGISTRY:
            self._add(REGISTRY.contents(uri), None, uri, dialects.DEFAULT)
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
        if dialect := isinstance(named, str) and dialects.dialect_named(named):
            return dialect
        fix = f'Write "{dialects.DEFAULT.uri}", or the address of one of {", ".join(dialects.DIALECTS)}.'
        slip = source.error("dialect-unknown", "$schema", f"{brief(named, 200)} is not a known dialect.", fix)
        self.slips.report(slip.finding, f"It is read as {source.dialect.name}.")
        return source.dialect


def _named_dialect(file: JsonFile) -> Dialect | None:
    named = file.value.get("$schema") if isinstance(file.value, dict) else None
    return dialects.dialect_named(named) if isinstance(named, str) else None


def _suggestion(root: Source, fragment: str) -> str:
    definitions = [
        pointer.removeprefix(root.place.pointer)
        for pointer in root.resource.document
        if pointer.rpartition("/")[0].endswith(keywords.DEFINITIONS)
    ]
    by_name = {pointer.rpartition("/")[2].lower(): pointer for pointer in definitions}
    close = get_close_matches(fragment.rpartition("/")[2].lower(), by_name, 1)
    return f'Did you mean "#{by_name[close[0]]}"?' if close else "Define it, or correct the reference."
