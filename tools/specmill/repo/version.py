"""What the name of a version says: its place in the order, and whether it is a number, a date or a trial.

Patterns of paths, such as `spec/{version}/*.json`.

A version of the protocol, wherever its files come from.
"""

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
    """Sorts from old to new: 1.9, 1.10-rc.1, 1.10."""

    numbers: tuple[int, ...]
    is_final: bool
    stage: tuple[tuple[int, int], ...]
    is_date: bool


def parse_version_name(name: str) -> VersionName | None:
    """Reads `2025-10-25`, `1.2.0`, `v2` or `3.1-RC3`. None for a name such as `latest` or `3.0-strict`."""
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
    """`1.2` for `v1.2`."""
    return re.sub("^[vV](?=[0-9])", "", name)


VERSION = "{version}"

_TOKEN = re.compile(r"\*\*/|\*\*$|\*|\{version\}|.", re.DOTALL)
_A_VERSION = f"(?i:{SPELLING.pattern})"
_VISIBLE = r"(?!(?<![^/])\.)"
_WILDCARDS = {"**/": r"(?:[^/.][^/]*/)*", "**": ".*", "*": rf"{_VISIBLE}[^/]*"}


@dataclass(frozen=True)
class PathPattern:
    """A path from the repo's root, in which `*` stands for part of a name and `**` for any folders."""

    text: str

    @property
    def has_version(self) -> bool:
        return VERSION in self.text

    @property
    def fixed_folder(self) -> str:
        """The deepest folder that holds every match."""
        return re.split(r"\*|\{version\}", self.text)[0].rpartition("/")[0]

    def version_of(self, name: str) -> str | None:
        """What `{version}` stands for in a matching name (empty if the pattern has none), or else None."""
        match = self._match(unicodedata.normalize("NFC", name))
        return match.groupdict().get("version", "") if match else None

    def covers(self, name: str) -> bool:
        """Whether the name, or a folder above it, matches."""
        return any(self.version_of(step) is not None for step in _way_to(name))

    def filled(self, version: str) -> str:
        return self.text.replace(VERSION, version)

    def renamed(self, name: str, version: str) -> str:
        """A matching name, with another version in place of its own."""
        match = self._match(name)
        if not (match and self.has_version):
            return name
        rest = name[match.end("version") :].replace(match["version"], version, self.text.count(VERSION) - 1)
        return name[: match.start("version")] + version + rest

    def own_folder(self, name: str) -> str | None:
        """The folder above a matching name that is one version's alone, if `{version}` names a folder."""
        folders, has_version, rest = self.text.rpartition("/")[0].partition(VERSION)
        if not has_version:
            return None
        folder = PathPattern(folders + VERSION + rest.partition("/")[0])
        return next((above for above in _way_to(name)[:-1] if folder.version_of(above) is not None), None)

    def find(self, root: Path, source: FileSource, *, any_suffix: bool = False) -> Iterator[Path]:
        """The paths that may match, found without entering a folder that cannot.

        Below a `**` these are the JSON and YAML files, unless `any_suffix`.
        """
        below = source.paths_below if any_suffix else source.data_files
        return _expand(root, self.text.split("/"), source, below)

    def _match(self, name: str) -> re.Match[str] | None:
        # Beside a `*`, only the spelling of a version tells where it starts and ends.
        return _expression(self.text, _A_VERSION).fullmatch(name) or _expression(
            self.text, "[^/]+"
        ).fullmatch(name)


def _way_to(name: str) -> list[str]:
    """`a`, `a/b` and `a/b/c` for `a/b/c`."""
    steps = name.split("/")
    return ["/".join(steps[: end + 1]) for end in range(len(steps))]


@cache
def _expression(text: str, version: str) -> re.Pattern[str]:
    """The pattern as a regular expression, in which `version` is that of `{version}`."""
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
    """What one `[[examples]]` entry of the repo at `root` says of the files that it matches."""

    root: Path
    pattern: PathPattern
    type_name: str | None = None
    meant_valid: bool = True


@dataclass(frozen=True, eq=False)
class Version:
    name: str
    """As commands and the site's addresses spell it: `2025-10-25`, `3.0`, `draft`."""
    state: VersionState
    files: Mapping[str, Path]
    """The schema's files, each under a key that stays the same from version to version."""
    source: FileSource = field(repr=False)
    """Read this version's files through it, since they may not be on disk."""
    reach: Sequence[Path]
    """The folders and files that its references may lead to."""
    folder: Path | None = None
    """The folder that is this version's alone. None where versions share a folder or are tags."""
    examples: Path | None = None
    """The folder that has a folder of examples for each type."""
    outputs: Path | None = None
    """Where `generate` writes. None for a tag, whose outputs only the site serves."""
    tag: str | None = None
    """The git tag that the files are read from."""
    neighbours: Callable[["Version"], Iterable[Sequence[Path]]] = field(default=lambda _: (), repr=False)
    """The files in which to look for an `$id`, in groups. A match in one group hides all later ones."""
    earlier: Callable[["Version"], Sequence["Version"]] = field(default=lambda _: (), repr=False)
    """The versions, oldest first, whose type names this one keeps. May be empty for one plain file."""
    vendor_folder: Path | None = None
    """Where copies of other projects' schemas are kept, if the settings name a place."""
    find_examples: Callable[["Version"], Mapping[Path, ExampleSet]] = field(default=lambda _: {}, repr=False)
    """Works out `mapped_examples`, which most commands never need."""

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
        """Whether the path lies within `reach` once every link is followed."""
        real = self.source.real(path)
        return any(real.is_relative_to(self.source.real(place)) for place in self.reach)

    @cached_property
    def mapped_examples(self) -> Mapping[Path, ExampleSet]:
        """The files that `[[examples]]` gives to this version, each with the entry that holds for it."""
        return self.find_examples(self)

    def example_files(self) -> list[Path]:
        """The files in its folder of examples and the mapped ones, in a fixed order."""
        filed = self.source.data_files(self.examples) if self.examples else []
        return list(dict.fromkeys([*filed, *self.mapped_examples]))
