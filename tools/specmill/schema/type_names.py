"""Type names that are identifiers in both Python and TypeScript.

Names the types of a version that is several files, or a bundle of files keyed by URL, so that names last.

A type takes its own name where that is free, and else its file's or its folder's name in front. Once given,
a name passes from version to version, so a new file never renames an older type.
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
from specmill.schema import keywords
from specmill.schema.jsonfile import read_from
from specmill.schema.keywords import written_id
from specmill.schema.values import Json, child_pointer


def identifier_words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKC", text)
    return "".join(c if c != "_" and f"a{c}".isidentifier() else " " for c in letters).split()


def pascal_case(text: str) -> str:
    return unicodedata.normalize("NFKC", "".join(w[0].upper() + w[1:] for w in identifier_words(text)))


def type_name(text: str, fallback: str = "Type") -> str:
    name = pascal_case(text) or fallback
    if iskeyword(name):
        return f"{name}Type"
    return name if name.isidentifier() else f"Type{name}"


def names_from_title(title: str) -> list[str]:
    """The name that a title gives, unless it is a sentence."""
    return [type_name(title)] if pascal_case(title) and len(title.split()) <= 4 else []


def singular(name: str) -> str:
    """The name for one element of a collection called `name`."""
    if re.search("[^aeiou]ies$", name) and not name.endswith(("eries", "ookies", "ovies", "ecies")):
        return f"{name[:-3]}y"
    if re.search("(ss|x|ch|sh|tatus|lias)es$", name) and not name.endswith("aches"):
        return name[:-2]
    return name[:-1] if re.search("..[^suia]s$|chemas$", name) else f"{name}Item"


class Names:
    """Hands out each name once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counters: dict[str, count[int]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def claim(self, *wishes: str) -> str:
        """The first free wish, or else the last one with a number."""
        name = next((wish for wish in wishes if wish not in self._taken), wishes[-1])
        while name in self._taken:
            name = f"{wishes[-1]}{next(self._counters.setdefault(wishes[-1], count(2)))}"
        self._taken.add(name)
        return name


_NUMBER_IN_TITLE = re.compile(r"(?:\b[vV](?:ersion )?|\b)[0-9]+(?:\.[0-9]+)+(?:-\w+)?")
_URL = re.compile(r"(?:[a-z][-+.a-z0-9]*://|urn:)(.{1,2000})", re.IGNORECASE)
_SUFFIX = re.compile(r"(?:\.schema)?\.(?:json|jsonschema|ya?ml)$", re.IGNORECASE)
_VERSION_IN_STEP = re.compile(
    rf"[-._@]({DATE.pattern}|v?[0-9]+(?:\.[0-9]+)+(?:-\w+(?:\.[0-9]+)?)?|(?<!_)v[0-9]+)$"
)
_UNRELEASED = ("draft", "latest", "main", "master", "next", "dev")


class _Url(NamedTuple):
    """The key of a bundled definition, taken apart."""

    steps: tuple[str, ...]
    """The host, the folders and the file, without versions."""
    versions: tuple[str, ...]

    def names(self) -> list[str]:
        """The name of the file, and then that name with more and more of its folders in front."""
        return [type_name(" ".join(self.steps[-length:])) for length in range(1, len(self.steps) + 1)]

    @property
    def mark(self) -> str:
        """What tells it from another version of the same file, such as `V050`."""
        return pascal_case(re.sub("^(?=[0-9])", "v", " ".join(map(without_v, self.versions))))

    def is_part_of(self, root: "_Url | None") -> bool:
        """Whether it lies in or below the root's folder, and has the root's version."""
        if not root or self.versions != root.versions:
            return False
        return self.steps[: len(root.steps) - 1] == root.steps[:-1]


class _Wish(NamedTuple):
    file_key: str
    pointer: str
    name: str
    fallback: str = ""
    """The name to take where `name` is not free, if that is not to be made from the file's."""
    url: _Url | None = None
    """The key of the definition, or of the one around it."""
    is_native: bool = False
    """Whether that URL is part of the root's, and so changes with each release."""
    owner: "_Wish | None" = None
    """The bundled definition around it."""

    def identity(self, *, in_any_version: bool) -> tuple[object, ...]:
        """What the next version knows the type by."""
        if not self.url:
            return self.file_key, self.pointer, self.name
        if not in_any_version:
            return self.file_key, self.pointer
        return self.file_key, self.url.steps, self.pointer.removeprefix((self.owner or self).pointer)


def definition_names(key: str) -> list[str]:
    """The names that the key of a definition gives, the best first."""
    url = _parse_url(key)
    return url.names() if url else [type_name(key)]


def root_name(version: Version, file_key: str, contents: Json) -> str:
    """The name that the root of a file asks for: its title, or else the name of the file."""
    title = contents.get("title") if isinstance(contents, dict) else None
    title = title if isinstance(title, str) else ""
    if version.number or not version.folder or file_key != SCHEMA_FILE:
        # Such a title often carries the number, which would rename the type in every release.
        title = _NUMBER_IN_TITLE.sub("", title)
    by_file = _file_name(PurePosixPath(file_key).name)
    return type_name(title, "Root" if by_file == "Schema" else by_file)


def lasting_names(version: Version, roots: Iterable[Json]) -> dict[tuple[str, str], str]:
    """The name of each root, top-level definition and definition of a bundled file, by file key and pointer.

    `roots` are the contents of the version's files. The result is empty where every version is one file and
    this one is no bundle, since then no file can take another's name.
    """
    versions = (*version.earlier(version), version)
    is_bundle = any(_parse_url(key) for root in roots for _, key, _ in _definitions_in(root, ""))
    if not is_bundle and all(len(each.files) == 1 for each in versions):
        return {}
    given: dict[_Wish, str] = {}
    for each in versions:
        wishes = _wishes_of_tag(each) if each.tag else tuple(_wishes(each))
        if given.keys() != set(wishes):
            given = _grant(wishes, given)
    return {(wish.file_key, wish.pointer): name for wish, name in given.items()}


def _grant(wishes: Sequence[_Wish], before: Mapping[_Wish, str]) -> dict[_Wish, str]:
    given = _inherited(wishes, before)
    names = Names(given.values())
    askers: dict[str, set[str]] = defaultdict(set)
    for wish in wishes:
        if not wish.owner:
            askers[wish.name].add(wish.file_key)
    inner_askers = Counter(wish.name for wish in wishes if wish.owner)
    new = [wish for wish in wishes if wish not in given]
    for wish in sorted(
        new, key=lambda wish: (bool(wish.owner), len(askers[wish.name]) > 1, not wish.pointer)
    ):
        file_name = _file_name(wish.file_key)
        own = [wish.name] if len(askers[wish.name]) == 1 else []
        if wish.owner:
            own = [wish.name] if inner_askers[wish.name] == 1 else []
            given[wish] = names.claim(*own, given[wish.owner] + wish.name)
        elif wish.pointer:
            given[wish] = names.claim(*own, wish.fallback if own and wish.url else file_name + wish.name)
        else:
            given[wish] = names.claim(*(own or [file_name]), f"{(own or [file_name])[0]}Document")
    return given


def _inherited(wishes: Sequence[_Wish], before: Mapping[_Wish, str]) -> dict[_Wish, str]:
    """The names that pass on from the version before: to the same type, or to its file's next version."""
    known = {wish.identity(in_any_version=False): name for wish, name in before.items()}
    for wish, name in before.items():
        if wish.url and not (wish.url.mark and wish.url.mark in name):
            known.setdefault(wish.identity(in_any_version=True), name)
    natives = [wish for wish in wishes if wish.is_native]
    heirs: dict[str, _Wish] = {}
    served: set[_Wish] = set()
    for candidates, in_any_version in ((natives, True), (wishes, False), (wishes, True)):
        for wish in candidates:
            name = known.get(wish.identity(in_any_version=in_any_version), "")
            if name and name not in heirs and wish not in served:
                heirs[name] = wish
                served.add(wish)
    return {wish: name for name, wish in heirs.items()}


_OF_TAGS: WeakKeyDictionary[Version, tuple[_Wish, ...]] = WeakKeyDictionary()


def _wishes_of_tag(version: Version) -> tuple[_Wish, ...]:
    """A tag never changes, and each later version asks about it."""
    if version not in _OF_TAGS:
        _OF_TAGS[version] = tuple(_wishes(version))
    return _OF_TAGS[version]


def _wishes(version: Version) -> Iterator[_Wish]:
    for key, path in version.files.items():
        # An unreadable file is reported where its own version is read.
        with suppress(SpecmillError):
            contents = read_from(version.source, path).value
            written = contents if isinstance(contents, dict) else {}
            definitions = list(_definition_wishes(key, written))
            yield from definitions
            is_alone = len(version.files) == 1 and not definitions
            if is_alone or not keywords.VALIDATION.isdisjoint(written):
                yield _Wish(key, "", root_name(version, key, contents))


def _definition_wishes(file_key: str, root: dict[str, Json]) -> Iterator[_Wish]:
    definitions = list(_definitions_in(root, ""))
    urls = {key: url for _, key, _ in definitions if (url := _parse_url(key))}
    root_url = _parse_url(str(written_id(root)))
    plain_names = {type_name(key) for _, key, _ in definitions if key not in urls}
    names = _distinct_names(set(urls.values()), root_url, plain_names)
    for pointer, key, contents in definitions:
        if key not in urls:
            yield _Wish(file_key, pointer, type_name(key))
            continue
        url = urls[key]
        yield (owner := _Wish(file_key, pointer, *names[url], url, url.is_part_of(root_url)))
        for inner_pointer, inner_key, _ in _definitions_in(contents, pointer):
            yield owner._replace(pointer=inner_pointer, name=definition_names(inner_key)[0], owner=owner)


def _definitions_in(contents: Json, pointer: str) -> Iterator[tuple[str, str, Json]]:
    """The pointer, the key and the contents of each definition directly in a subschema."""
    for keyword in keywords.DEFINITIONS if isinstance(contents, dict) else ():
        if isinstance(contents.get(keyword), dict):
            for key, inner in contents[keyword].items():
                yield child_pointer(pointer, keyword, key), key, inner


def _distinct_names(urls: set[_Url], root: _Url | None, taken: set[str]) -> dict[_Url, tuple[str, str]]:
    """For each URL, the shortest name that no other file asks for, and the next longer one.

    A file in the root's folder goes before the others, and the root's version of it before other versions.
    """
    folder = root.steps[:-1] if root else None
    native_files = {url.steps for url in urls if url.is_part_of(root) or url.steps[:-1] == folder}
    version_counts = Counter(url.steps for url in urls)
    files = {url.steps: url.names() for url in urls}
    askers = Counter(name for names in files.values() for name in names)
    native_askers = Counter(name for steps in native_files for name in files[steps])
    distinct = {}
    for url in urls:
        rivals = native_askers if url.steps in native_files else askers
        free = [name for name in files[url.steps] if rivals[name] == 1 and name not in taken]
        mark = url.mark if version_counts[url.steps] > 1 and not url.is_part_of(root) else ""
        best = (free or files[url.steps][:1])[:2]
        distinct[url] = best[0] + mark, best[-1] + mark
    return distinct


def _parse_url(key: str) -> _Url | None:
    """None for a key that is no URL, or that is nothing but versions."""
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
