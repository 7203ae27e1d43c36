"""Patterns of paths, such as `spec/{version}/*.json`."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from specmill.repo.files import TOOL_FOLDERS
from specmill.repo.sources import FileSource

VERSION = "{version}"

_TOKEN = re.compile(r"\*\*/|\*\*$|\*|\{version\}|.", re.DOTALL)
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
        match = _expression(self.text).fullmatch(unicodedata.normalize("NFC", name))
        return match.groupdict().get("version", "") if match else None

    def covers(self, name: str) -> bool:
        """Whether the name, or a folder above it, matches."""
        steps = name.split("/")
        return any(self.version_of("/".join(steps[: end + 1])) is not None for end in range(len(steps)))

    def filled(self, version: str) -> str:
        return self.text.replace(VERSION, version)

    def renamed(self, name: str, version: str) -> str:
        """A matching name, with another version in place of its own."""
        match = _expression(self.text).fullmatch(name)
        if not (match and self.has_version):
            return name
        rest = name[match.end("version") :].replace(match["version"], version, self.text.count(VERSION) - 1)
        return name[: match.start("version")] + version + rest

    def own_folder(self, name: str) -> str | None:
        """The folder above a matching name that is one version's alone, if `{version}` names a folder."""
        folders, has_version, rest = self.text.rpartition("/")[0].partition(VERSION)
        if not has_version:
            return None
        match = re.match(_expression(folders + VERSION + rest.partition("/")[0] + "/").pattern, name)
        return match[0].removesuffix("/") if match else None

    def find(self, root: Path, source: FileSource) -> Iterator[Path]:
        """The paths that may match, found without entering a folder that cannot."""
        return _expand(root, self.text.split("/"), source)


@cache
def _expression(text: str) -> re.Pattern[str]:
    parts = []
    version = rf"{_VISIBLE}(?P<version>[^/]+)"
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", text))
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if token == VERSION:
            parts.append(version)
            version = "(?P=version)"
        elif token == "*" and following == VERSION:
            parts.append(f"{_WILDCARDS[token]}?")
        else:
            parts.append(_WILDCARDS.get(token) or re.escape(token))
    return re.compile("".join(parts), re.DOTALL)


def _expand(folder: Path, steps: list[str], source: FileSource) -> Iterator[Path]:
    step, *rest = steps
    if step == "**":
        yield from source.data_files(folder)
        return
    for name, is_folder in source.entries(folder).items():
        if is_folder == bool(rest) and PathPattern(step).version_of(name) is not None:
            if not rest:
                yield folder / name
            elif name == step or name not in TOOL_FOLDERS:
                yield from _expand(folder / name, rest, source)
