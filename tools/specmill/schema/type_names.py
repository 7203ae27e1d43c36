"""Names the types of a schema, with identifiers that are valid in both Python and TypeScript.

A version may be several files, or a *bundle*: one file whose definitions are other files, keyed by their
URLs. There a type takes its plain name if that is free, and else its file's or its folder's name in front.
Once given, a name passes from version to version, so a new file never renames an older type.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from keyword import iskeyword
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from specmill.core.findings import SpecmillError
from specmill.repo.settings import SCHEMA_FILE
from specmill.repo.version import DATE, Version, parse_version_name, without_v
from specmill.schema.jsonfile import read_from
from specmill.schema.keywords import DEFINITIONS, VALIDATION, written_id
from specmill.schema.values import Json, as_object, child_pointer

_NUMBER_IN_TITLE = re.compile(r"(?:\b[vV](?:ersion )?|\b)[0-9]+(?:\.[0-9]+)+(?:-\w+)?")
_URL = re.compile(r"(?:[a-z][-+.a-z0-9]*://|urn:)(.{1,2000})", re.IGNORECASE)
_SUFFIX = re.compile(r"(?:\.schema)?\.(?:json|jsonschema|ya?ml)$", re.IGNORECASE)
_VERSION_IN_STEP = re.compile(
    rf"[-._@]({DATE.pattern}|v?[0-9]+(?:\.[0-9]+)+(?:-\w+(?:\.[0-9]+)?)?|(?<!_)v[0-9]+)$"
)
_UNRELEASED = ("draft", "latest", "main", "master", "next", "dev")


def identifier_words(text: str) -> list[str]:
    """Splits the text at each underscore, and at each character that no identifier can hold."""
    letters = unicodedata.normalize("NFKC", text)
    return "".join(c if c != "_" and f"a{c}".isidentifier() else " " for c in letters).split()


def pascal_case(text: str) -> str:
    return unicodedata.normalize("NFKC", "".join(w[0].upper() + w[1:] for w in identifier_words(text)))


def type_name(text: str, fallback: str = "Type") -> str:
    """Turns any text into an identifier in PascalCase."""
    name = pascal_case(text) or fallback
    if iskeyword(name):
        return f"{name}Type"
    return name if name.isidentifier() else f"Type{name}"


def names_from_title(title: str) -> list[str]:
    """Returns the name that a title gives, or no name if the title is a sentence."""
    return [type_name(title)] if pascal_case(title) and len(title.split()) <= 4 else []


def singular(name: str) -> str:
    """Returns the name for one element of a collection called `name`."""
    if re.search("[^aeiou]ies$", name) and not name.endswith(("eries", "ookies", "ovies", "ecies")):
        return f"{name[:-3]}y"
    if re.search("(ss|x|ch|sh|tatus|lias)es$", name) and not name.endswith("aches"):
        return name[:-2]
    return name[:-1] if re.search("..[^suia]s$|chemas$", name) else f"{name}Item"


class Names:
    """Hands out each name once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counters: dict[str, count[int]] = defaultdict(lambda: count(2))

    def claim(self, *candidates: str) -> str:
        """Takes the first free candidate, or else the last one with a number."""
        last = candidates[-1]
        name = next((name for name in candidates if name not in self._taken), last)
        while name in self._taken:
            name = f"{last}{next(self._counters[last])}"
        self._taken.add(name)
        return name


class _Url(NamedTuple):
    """The key of a bundled definition, taken apart."""

    steps: tuple[str, ...]
    """The host, the folders and the file, without versions."""
    versions: tuple[str, ...]

    def names(self) -> list[str]:
        """Returns the name of the file, and then that name with more and more of its folders in front."""
        return [type_name(" ".join(self.steps[-length:])) for length in range(1, len(self.steps) + 1)]

    @property
    def version_suffix(self) -> str:
        """The suffix that tells this from another version of the same file, such as `V050`."""
        return pascal_case(re.sub("^(?=[0-9])", "v", " ".join(map(without_v, self.versions))))

    def is_part_of(self, root: "_Url | None") -> bool:
        """Tells whether the file lies in or below the root's folder, and has the root's version."""
        if not root or self.versions != root.versions:
            return False
        return self.steps[: len(root.steps) - 1] == root.steps[:-1]


class _Request(NamedTuple):
    """A type that asks for a name."""

    file_key: str
    pointer: str
    name: str
    fallback: str = ""
    """The name for a bundled definition if `name` is taken. Any other type falls back on its file's name."""
    url: _Url | None = None
    """The key of the bundled definition that is this type, or that holds it."""
    is_local: bool = False
    """Whether that URL is part of the root's, and so changes with each release."""
    parent: "_Request | None" = None
    """The bundled definition that holds this type."""

    def identity(self, *, in_any_version: bool) -> tuple[object, ...]:
        """Returns the key by which the next version recognises the type."""
        if not self.url:
            return self.file_key, self.pointer, self.name
        if not in_any_version:
            return self.file_key, self.pointer
        return self.file_key, self.url.steps, self.pointer.removeprefix((self.parent or self).pointer)


_REQUESTS_OF_TAGS: WeakKeyDictionary[Version, list[_Request]] = WeakKeyDictionary()
"""Caches the requests of each tagged version. They never change, and every later version needs them."""


def definition_names(key: str) -> list[str]:
    """Lists the names that the key of a definition gives, the best first."""
    url = _parse_url(key)
    return url.names() if url else [type_name(key)]


def root_name(version: Version, file_key: str, contents: Json) -> str:
    """Returns the name that the root of a file asks for: its title, or else the name of the file."""
    title = as_object(contents).get("title")
    title = title if isinstance(title, str) else ""
    if version.number or not version.folder or file_key != SCHEMA_FILE:
        # Such a title often carries the number, which would rename the type in every release.
        title = _NUMBER_IN_TITLE.sub("", title)
    by_file = _file_name(PurePosixPath(file_key).name)
    return type_name(title, "Root" if by_file == "Schema" else by_file)


def stable_names(version: Version, roots: Iterable[Json]) -> dict[tuple[str, str], str]:
    """Names each root, top-level definition and definition of a bundled file, by file key and pointer.

    `roots` are the contents of the version's files. The result is empty where every version is one file and
    this one is no bundle, since then no file can take another's name.
    """
    history = (*version.earlier(version), version)
    is_bundle = any(_parse_url(key) for root in roots for _, key, _ in _definitions_in(root, ""))
    if not is_bundle and all(len(step.files) == 1 for step in history):
        return {}
    names: dict[_Request, str] = {}
    for step in history:
        requests = _REQUESTS_OF_TAGS.get(step) or list(_requests(step))
        if step.tag:
            _REQUESTS_OF_TAGS[step] = requests
        if names.keys() != set(requests):
            names = _assign_names(requests, names)
    return {(request.file_key, request.pointer): name for request, name in names.items()}


def _assign_names(requests: Sequence[_Request], previous: Mapping[_Request, str]) -> dict[_Request, str]:
    """Names the types of one version, given the names in the version before it."""
    assigned = _inherited_names(requests, previous)
    names = Names(assigned.values())
    top_level = {(request.name, request.file_key) for request in requests if not request.parent}
    files_asking = Counter(name for name, _ in top_level)
    nested_asking = Counter(request.name for request in requests if request.parent)

    def precedence(request: _Request) -> tuple[bool, ...]:
        return bool(request.parent), files_asking[request.name] > 1, not request.pointer

    for request in sorted((request for request in requests if request not in assigned), key=precedence):
        file_name = _file_name(request.file_key)
        rivals = nested_asking if request.parent else files_asking
        uncontested = [request.name] if rivals[request.name] == 1 else []
        if request.parent:
            candidates = [*uncontested, assigned[request.parent] + request.name]
        elif request.pointer:
            candidates = [
                *uncontested,
                request.fallback if uncontested and request.url else file_name + request.name,
            ]
        else:
            name = request.name if uncontested else file_name
            candidates = [name, f"{name}Document"]
        assigned[request] = names.claim(*candidates)
    return assigned


def _inherited_names(requests: Sequence[_Request], previous: Mapping[_Request, str]) -> dict[_Request, str]:
    """Passes each name of the version before to the same type, or else to the next version of its file."""
    known = {request.identity(in_any_version=False): name for request, name in previous.items()}
    for request, name in previous.items():
        if request.url and not (request.url.version_suffix and request.url.version_suffix in name):
            known.setdefault(request.identity(in_any_version=True), name)
    local = [request for request in requests if request.is_local]
    unused = set(known.values())
    inherited = {}
    for group, in_any_version in ((local, True), (requests, False), (requests, True)):
        for request in group:
            name = known.get(request.identity(in_any_version=in_any_version), "")
            if name in unused and request not in inherited:
                inherited[request] = name
                unused.remove(name)
    return inherited


def _requests(version: Version) -> Iterator[_Request]:
    """Yields a request for each definition of the version's files, and for each root that is a type."""
    for key, path in version.files.items():
        # An unreadable file is reported where its own version is read.
        with suppress(SpecmillError):
            root = as_object(read_from(version.source, path).value)
            definitions = list(_definition_requests(key, root))
            yield from definitions
            is_alone = len(version.files) == 1 and not definitions
            if is_alone or not VALIDATION.isdisjoint(root):
                yield _Request(key, "", root_name(version, key, root))


def _definition_requests(file_key: str, root: dict[str, Json]) -> Iterator[_Request]:
    definitions = list(_definitions_in(root, ""))
    urls = {key: url for _, key, _ in definitions if (url := _parse_url(key))}
    root_url = _parse_url(str(written_id(root)))
    plain_names = {type_name(key) for _, key, _ in definitions if key not in urls}
    names = _distinct_names(set(urls.values()), root_url, plain_names)
    for pointer, key, contents in definitions:
        if url := urls.get(key):
            parent = _Request(file_key, pointer, *names[url], url, url.is_part_of(root_url))
            yield parent
            for inner_pointer, inner_key, _ in _definitions_in(contents, pointer):
                yield parent._replace(
                    pointer=inner_pointer, name=definition_names(inner_key)[0], parent=parent
                )
        else:
            yield _Request(file_key, pointer, type_name(key))


def _definitions_in(contents: Json, pointer: str) -> Iterator[tuple[str, str, Json]]:
    """Yields the pointer, the key and the contents of each definition directly in a subschema."""
    for keyword in DEFINITIONS:
        for key, definition in as_object(as_object(contents).get(keyword)).items():
            yield child_pointer(pointer, keyword, key), key, definition


def _distinct_names(urls: set[_Url], root: _Url | None, taken: set[str]) -> dict[_Url, tuple[str, str]]:
    """Finds for each URL the shortest name that no other file asks for, and the next longer one.

    A file in the root's folder goes before the others, and the root's version of it before other versions.
    """
    folder = root.steps[:-1] if root else None
    local_files = {url.steps for url in urls if url.is_part_of(root) or url.steps[:-1] == folder}
    version_counts = Counter(url.steps for url in urls)
    candidates = {url.steps: url.names() for url in urls}
    all_asking = Counter(name for names in candidates.values() for name in names)
    local_asking = Counter(name for steps in local_files for name in candidates[steps])
    distinct = {}
    for url in urls:
        rivals = local_asking if url.steps in local_files else all_asking
        free = [name for name in candidates[url.steps] if rivals[name] == 1 and name not in taken]
        needs_suffix = version_counts[url.steps] > 1 and not url.is_part_of(root)
        suffix = url.version_suffix if needs_suffix else ""
        best = (free or candidates[url.steps][:1])[:2]
        distinct[url] = best[0] + suffix, best[-1] + suffix
    return distinct


def _parse_url(key: str) -> _Url | None:
    """Returns None for a key that is no URL, or that is nothing but versions."""
    match = _URL.fullmatch(key)
    if not match:
        return None
    steps, versions = [], []
    separators = "[:/#]" if key.lower().startswith("urn:") else "[/#]"
    for written in re.split(separators, re.sub(r"\?[^#]*", "", match[1])):
        step = _SUFFIX.sub("", unquote(written))
        if written in _UNRELEASED or parse_version_name(step):
            versions.append(step)
        elif version := _VERSION_IN_STEP.search(step):
            steps.append(step[: version.start()])
            versions.append(version[1])
        elif step:
            steps.append(step)
    return _Url(tuple(steps), tuple(versions)) if steps else None


def _file_name(key: str) -> str:
    return type_name(re.sub(r"(\.schema)?\.[a-zA-Z]+$", "", key), "Root")
