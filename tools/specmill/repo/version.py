"""A version of the protocol, wherever its files come from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from specmill.repo.patterns import PathPattern
from specmill.repo.sources import FileSource
from specmill.repo.version_names import parse_version_name, without_v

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
