"""A version of the protocol, the order of version names, and the path patterns that contain them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from specmill.repo.files import TOOL_FOLDERS
from specmill.repo.sources import FileSource

DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")

_STAGES = "snapshot dev nightly next wip draft wd alpha a milestone m beta b preview pre cr rc"
"""The words that mark a pre-release, from the earliest stage to the last."""
_RANKS = {word: rank for rank, word in enumerate(_STAGES.split())}
SPELLING = re.compile(
    r"v?(?:(?P<date>[0-9]{4}(?:-[0-9]{2}){1,2})|(?P<number>[0-9]{1,9}(?:(?:[.]|__?)[0-9]{1,9})*))"
    rf"(?P<stage>[-._]?(?:{'|'.join(_RANKS)})(?:[-._]?[0-9][-._0-9a-z]{{0,40}})?|-[0-9][.0-9]{{0,40}})?"
    r"(?:\+[-.0-9a-z]+)?",
    re.IGNORECASE,
)


class VersionName(NamedTuple):
    """A parsed name, which sorts from old to new: 1.9, 1.10-rc.1, 1.10."""

    numbers: tuple[int, ...]
    is_final: bool
    stage: tuple[tuple[int, int], ...]
    is_date: bool


def parse_version_name(name: str) -> VersionName | None:
    """Parses `2025-10-25`, `1.2.0`, `v2` or `3.1-RC3`. Returns None for `latest` or `3.0-strict`."""
    match = SPELLING.fullmatch(name)
    if not match:
        return None
    numbers = [int(part) for part in re.findall("[0-9]+", match["date"] or match["number"])]
    while len(numbers) > 1 and not numbers[-1]:
        numbers.pop()
    words = re.findall("[0-9]+|[a-z]+", (match["stage"] or "").lower())
    stage = tuple((0, int(word)) if word.isdigit() else (1, _RANKS.get(word, 0)) for word in words)
    return VersionName(tuple(numbers), not stage, stage, bool(match["date"]))


def without_v(name: str) -> str:
    """Turns `v1.2` into `1.2`."""
    return re.sub("^[vV](?=[0-9])", "", name)


VERSION = "{version}"

_TOKEN = re.compile(r"\*\*/|\*\*$|\*|\{version\}|.", re.DOTALL)
_A_VERSION = f"(?i:{SPELLING.pattern})"
_VISIBLE = r"(?!(?<![^/])\.)"
_WILDCARDS = {"**/": r"(?:[^/.][^/]*/)*", "**": ".*", "*": rf"{_VISIBLE}[^/]*"}


@dataclass(frozen=True)
class PathPattern:
    """A pattern such as `spec/{version}/*.json`. `*` stands for part of a name, and `**` for any folders."""

    text: str

    @property
    def has_version(self) -> bool:
        return VERSION in self.text

    @property
    def fixed_folder(self) -> str:
        """The deepest folder that holds every match."""
        return re.split(r"\*|\{version\}", self.text)[0].rpartition("/")[0]

    def version_of(self, name: str) -> str | None:
        """Returns what `{version}` stands for in the name, or None if the name does not match.

        For a pattern without `{version}`, a match gives the empty string.
        """
        match = self._match(unicodedata.normalize("NFC", name))
        return match.groupdict().get("version", "") if match else None

    def covers(self, name: str) -> bool:
        """Tells whether the name, or a folder above it, matches."""
        return any(self.version_of(step) is not None for step in _prefixes(name))

    def filled(self, version: str) -> str:
        return self.text.replace(VERSION, version)

    def renamed(self, name: str, version: str) -> str:
        """Puts another version into a matching name."""
        match = self._match(name)
        if not (match and self.has_version):
            return name
        rest = name[match.end("version") :].replace(match["version"], version, self.text.count(VERSION) - 1)
        return name[: match.start("version")] + version + rest

    def version_folder(self, name: str) -> str | None:
        """Returns the folder above a matching name that `{version}` names, if it names a folder."""
        folders, has_version, rest = self.text.rpartition("/")[0].partition(VERSION)
        if not has_version:
            return None
        folder = PathPattern(folders + VERSION + rest.partition("/")[0])
        return next((above for above in _prefixes(name)[:-1] if folder.version_of(above) is not None), None)

    def find(self, root: Path, source: FileSource, *, any_suffix: bool = False) -> Iterator[Path]:
        """Yields the paths that may match, without entering a folder that cannot.

        Below a `**` these are the JSON and YAML files, unless `any_suffix`.
        """
        below = source.paths_below if any_suffix else source.data_files
        return _expand(root, self.text.split("/"), source, below)

    def _match(self, name: str) -> re.Match[str] | None:
        # Text that looks like a version goes first, since beside a `*` nothing else tells where it ends.
        strict_match = _expression(self.text, _A_VERSION).fullmatch(name)
        return strict_match or _expression(self.text, "[^/]+").fullmatch(name)


def _prefixes(name: str) -> list[str]:
    """Lists `a`, `a/b` and `a/b/c` for `a/b/c`."""
    steps = name.split("/")
    return ["/".join(steps[: end + 1]) for end in range(len(steps))]


@cache
def _expression(text: str, version: str) -> re.Pattern[str]:
    """Compiles the pattern, with the regular expression `version` in place of `{version}`."""
    parts = []
    placeholder = rf"{_VISIBLE}(?P<version>{version})"
    for token in _TOKEN.findall(unicodedata.normalize("NFC", text)):
        if token == VERSION:
            parts.append(placeholder)
            placeholder = "(?P=version)"
        else:
            is_lazy = token == "*" and version == _A_VERSION
            parts.append((_WILDCARDS.get(token) or re.escape(token)) + "?" * is_lazy)
    return re.compile("".join(parts), re.DOTALL)


def _expand(
    folder: Path, steps: list[str], source: FileSource, below: Callable[[Path], Iterable[Path]]
) -> Iterator[Path]:
    step, *rest = steps
    if step == "**":
        yield from below(folder)
        return
    for name, is_folder in source.entries(folder).items():
        if is_folder == bool(rest) and PathPattern(step).version_of(name) is not None:
            if not rest:
                yield folder / name
            elif name == step or name not in TOOL_FOLDERS:
                yield from _expand(folder / name, rest, source, below)


VersionState = Literal["superseded", "latest", "prerelease", "draft"]


@dataclass(frozen=True)
class ExampleSet:
    """One `[[examples]]` entry of the repo at `root`: which files, of which type, valid or not."""

    root: Path
    pattern: PathPattern
    type_name: str | None = None
    meant_valid: bool = True


@dataclass(frozen=True, eq=False)
class Version:
    """One version of the schema, wherever its files come from."""

    name: str
    """The name that commands and the site's URLs use: `2025-10-25`, `3.0` or `draft`."""
    state: VersionState
    files: Mapping[str, Path]
    """The schema's files, each under a key that stays the same from version to version."""
    source: FileSource = field(repr=False)
    """Where to read this version's files, which may not be on disk."""
    reach: Sequence[Path]
    """The folders and files that a `$ref` of this version may lead to."""
    folder: Path | None = None
    """The folder that holds only this version. None where versions share a folder or are tags."""
    examples: Path | None = None
    """The folder of examples, which has a subfolder for each type. None if the settings turn it off."""
    outputs: Path | None = None
    """Where `generate` writes. None for a tag, whose outputs only the site serves."""
    tag: str | None = None
    """The git tag that the files are read from."""
    neighbours: Callable[["Version"], Iterable[Sequence[Path]]] = field(default=lambda _: (), repr=False)
    """Yields groups of files in which to look for an `$id`. A match in one group hides all later ones."""
    earlier: Callable[["Version"], Sequence["Version"]] = field(default=lambda _: (), repr=False)
    """Returns the versions, oldest first, whose type names this one keeps. One plain file needs none."""
    vendor_folder: Path | None = None
    """Where copies of other projects' schemas are kept, if the settings name a place."""
    find_examples: Callable[["Version"], Mapping[Path, ExampleSet]] = field(default=lambda _: {}, repr=False)
    """Computes `mapped_examples` on demand, since most commands never need them."""

    @property
    def is_draft(self) -> bool:
        return self.state == "draft"

    @property
    def is_release(self) -> bool:
        """Whether it is the latest version or a superseded one."""
        return self.state in ("superseded", "latest")

    @property
    def number(self) -> str | None:
        """The name without its `v`, where it is a number such as `3.0` or `3.1-RC3` and not a date."""
        parsed = parse_version_name(self.name)
        return without_v(self.name) if parsed and not parsed.is_date else None

    @property
    def path(self) -> Path:
        """The first file, for a message about the version as a whole."""
        return self.source.shown(next(iter(self.files.values())))

    def may_read(self, path: Path) -> bool:
        """Tells whether the path lies within `reach` once every symbolic link is resolved."""
        real = self.source.real(path)
        return any(real.is_relative_to(self.source.real(place)) for place in self.reach)

    @cached_property
    def mapped_examples(self) -> Mapping[Path, ExampleSet]:
        """The files that `[[examples]]` assigns to this version, each with the entry that matches it."""
        return self.find_examples(self)

    def example_files(self) -> list[Path]:
        """Lists the files in the folder of examples and those that `[[examples]]` maps, in a fixed order."""
        filed = self.source.data_files(self.examples) if self.examples else []
        return list(dict.fromkeys([*filed, *self.mapped_examples]))
