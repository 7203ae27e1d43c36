"""Patterns of paths, such as `spec/{version}/*.json`."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from specmill.repo.files import TOOL_FOLDERS
from specmill.repo.sources import FileSource
from specmill.repo.version_names import SPELLING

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
