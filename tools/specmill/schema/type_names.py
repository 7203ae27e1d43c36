"""Names the roots and definitions of a version that is several files, so that names last.

A type takes its own name where that is free, and else its file's name in front. Once given, a name
passes from version to version, so a new file never renames an older type.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple
from weakref import WeakKeyDictionary

from specmill.core.findings import SpecmillError
from specmill.repo.settings.schema import SCHEMA_FILE
from specmill.repo.version import Version
from specmill.schema import keywords, pointers
from specmill.schema.jsonfile import read_from
from specmill.schema.names import Names, type_name
from specmill.schema.values import Json

_NUMBER_IN_TITLE = re.compile(r"(?:\b[vV](?:ersion )?|\b)[0-9]+(?:\.[0-9]+)+(?:-\w+)?")


class _Wish(NamedTuple):
    file_key: str
    pointer: str
    name: str


def root_name(version: Version, file_key: str, contents: Json) -> str:
    """The name that the root of a file asks for: its title, or else the name of the file."""
    title = contents.get("title") if isinstance(contents, dict) else None
    title = title if isinstance(title, str) else ""
    if version.number or not version.folder or file_key != SCHEMA_FILE:
        # Such a title often carries the number, which would rename the type in every release.
        title = _NUMBER_IN_TITLE.sub("", title)
    by_file = _file_name(PurePosixPath(file_key).name)
    return type_name(title, "Root" if by_file == "Schema" else by_file)


def lasting_names(version: Version) -> dict[tuple[str, str], str]:
    """The name of each root and top-level definition, by its file's key and its pointer.

    Empty where every version is one file, since then no file can take another's name.
    """
    earlier = version.earlier(version)
    given: dict[_Wish, str] = {}
    for each in (*earlier, version) if earlier or len(version.files) > 1 else ():
        wishes = _wishes_of_tag(each) if each.tag else tuple(_wishes(each))
        if given.keys() != set(wishes):
            given = _grant(wishes, given)
    return {(wish.file_key, wish.pointer): name for wish, name in given.items()}


def _grant(wishes: Sequence[_Wish], before: dict[_Wish, str]) -> dict[_Wish, str]:
    given = {wish: before[wish] for wish in wishes if wish in before}
    names = Names(given.values())
    askers: dict[str, set[str]] = defaultdict(set)
    for wish in wishes:
        askers[wish.name].add(wish.file_key)
    new = [wish for wish in wishes if wish not in given]
    for wish in sorted(new, key=lambda wish: (len(askers[wish.name]) > 1, not wish.pointer)):
        file_name = _file_name(wish.file_key)
        own = [wish.name] if len(askers[wish.name]) == 1 else []
        if wish.pointer:
            given[wish] = names.claim(*own, file_name + wish.name)
        else:
            given[wish] = names.claim(*(own or [file_name]), f"{(own or [file_name])[0]}Document")
    return given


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
            definitions = [
                _Wish(key, pointers.child("", keyword, name), type_name(name))
                for keyword in keywords.DEFINITIONS
                if isinstance(written.get(keyword), dict)
                for name in written[keyword]
            ]
            yield from definitions
            is_alone = len(version.files) == 1 and not definitions
            if is_alone or not keywords.VALIDATION.isdisjoint(written):
                yield _Wish(key, "", root_name(version, key, contents))


def _file_name(key: str) -> str:
    return type_name(re.sub(r"(\.schema)?\.[a-zA-Z]+$", "", key), "Root")
