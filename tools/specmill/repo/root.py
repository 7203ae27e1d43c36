"""The layout of a protocol repo."""

import os
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.repo.files import ProjectFiles
from specmill.repo.layout import Layout
from specmill.repo.settings.schema import DRAFT as DRAFT
from specmill.repo.settings.schema import SCHEMA_FILE as SCHEMA_FILE
from specmill.repo.settings.schema import SchemaSettings
from specmill.repo.settings.site import SiteSettings
from specmill.repo.settings.tables import SETTINGS_FILE as SETTINGS_FILE
from specmill.repo.settings.tables import read_table
from specmill.repo.version_names import DATE as DATE

LATEST = "latest"
OUTPUTS = ("schema.ts", "schema.mdx", "models.py")
_SIGNS_OF_A_REPO = ("docs/", "schema/", "mkdocs.yml", "mkdocs.yaml")


@dataclass(frozen=True)
class Repo:
    """A protocol repo. It looks at its files once, so make a new one after adding or removing any."""

    root: Path

    @classmethod
    def find(cls, start: Path) -> "Repo":
        """The nearest repo at or above `start`. The search does not leave a git checkout."""
        start = start.resolve()
        docs_only = None
        for folder in (start, *start.parents):
            if (folder / SETTINGS_FILE).is_file() or any(folder.glob(f"schema/*/{SCHEMA_FILE}")):
                return cls(folder)
            if not docs_only and any((folder / name).exists() for name in _SIGNS_OF_A_REPO):
                docs_only = folder
                if folder == start and "docs" not in start.parts:
                    break
            if (folder / ".git").exists():
                break
        if docs_only:
            return cls(docs_only)
        raise SpecmillError(
            Finding(
                "repo-not-found",
                f"There is no schema/ or docs/ folder in {start} or above it.",
                fix="Run this inside a protocol repo, name one with -C, or start one with `specmill init`.",
            )
        )

    @cached_property
    def checkout(self) -> Checkout | None:
        """None outside git, and in a folder that the git repository around it ignores."""
        checkout = Checkout.find(self.root)
        if checkout and checkout.root != self.root and checkout.ignored([self.root]):
            return None
        return checkout

    @cached_property
    def files(self) -> ProjectFiles:
        """Which files belong to the project."""
        return ProjectFiles(
            self.root, self.checkout, read_table(self.root, "site", SiteSettings).include_ignored
        )

    @cached_property
    def layout(self) -> Layout:
        """The versions, and where their files lie."""
        return Layout(self.root, self.checkout, self.files)

    def layout_for(self, settings: SchemaSettings) -> Layout:
        """The versions as other settings would have them."""
        return Layout(self.root, self.checkout, self.files, settings)

    @property
    def schema_dir(self) -> Path:
        return self.root / "schema"

    @property
    def docs_dir(self) -> Path:
        return self.root / "docs"

    @property
    def mkdocs_file(self) -> Path:
        """The one that MkDocs would read, or else the usual name."""
        usual, other = self.root / "mkdocs.yml", self.root / "mkdocs.yaml"
        return other if other.is_file() and not usual.is_file() else usual

    def schema_file(self, version: str) -> Path:
        return self.schema_dir / version / SCHEMA_FILE

    def versions(self) -> list[str]:
        """The folders of `schema/` that hold a schema: oldest first, the draft last."""
        names = [path.parent.name for path in self.schema_dir.glob(f"[!.]*/{SCHEMA_FILE}")]
        return sorted(names, key=lambda name: (name == DRAFT, name))

    def dated_versions(self) -> list[str]:
        return [version for version in self.versions() if DATE.fullmatch(version)]

    def require_version(self, version: str) -> None:
        if version not in (known := self.versions()):
            raise SpecmillError(
                Finding(
                    "version-unknown",
                    f"There is no schema/{version}/{SCHEMA_FILE}.",
                    fix=f"The versions are: {', '.join(known)}."
                    if known
                    else "Start one with `specmill init`.",
                )
            )

    def holds(self, path: Path) -> bool:
        """Whether the path is in `docs/` or `schema/` once every link is followed."""
        real = Path(os.path.realpath(path))
        return any(real.is_relative_to(home.resolve()) for home in (self.docs_dir, self.schema_dir))

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def cache_path(self, name: str) -> Path:
        """Where one part's cache is, for reading. Nothing is created."""
        return self.root / ".specmill-cache" / name

    def cache_dir(self, name: str) -> Path:
        """One part's cache folder, ready for writing and ignored by git."""
        folder = self.cache_path(name)
        if not (ignore := folder.parent / ".gitignore").exists():
            write_atomically(ignore, "*\n")
        folder.mkdir(exist_ok=True)
        return folder


def example_files(version_dir: Path) -> list[Path]:
    found = (version_dir / "examples").rglob("[!.]*.[jJ][sS][oO][nN]")
    return sorted(found, key=lambda path: unicodedata.normalize("NFC", path.as_posix()))
