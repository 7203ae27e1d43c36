"""A protocol repo: where it starts, and the way to its files and versions."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout, is_top
from specmill.repo.files import ProjectFiles
from specmill.repo.layout import Layout
from specmill.repo.settings.rules import RuleLevels, read_rule_levels
from specmill.repo.settings.schema import SCHEMA_FILE, SchemaSettings
from specmill.repo.settings.site import SiteSettings
from specmill.repo.settings.tables import SETTINGS_FILE, read_table

_SIGNS_OF_A_REPO = ("docs", "schema", "mkdocs.yml", "mkdocs.yaml")


@dataclass(frozen=True)
class Repo:
    """It looks at its files once, so make a new one after adding or removing any."""

    root: Path

    @classmethod
    def find(cls, start: Path) -> "Repo":
        """The nearest repo at or above `start`. The search does not leave a git checkout."""
        start = start.resolve()
        without_settings = None
        for folder in (start, *start.parents):
            if (folder / SETTINGS_FILE).is_file() or any(folder.glob(f"schema/*/{SCHEMA_FILE}")):
                return cls(folder)
            if not without_settings and any((folder / name).exists() for name in _SIGNS_OF_A_REPO):
                without_settings = folder
                if folder == start and "docs" not in start.parts:
                    break
            if is_top(folder):
                break
        if without_settings:
            return cls(without_settings)
        message = f"There is no {SETTINGS_FILE}, schema/ or docs/ in {start} or above it."
        fix = "Run this inside a protocol repo, name one with -C, or set one up with `specmill init`."
        raise SpecmillError(Finding("repo-not-found", message, fix=fix))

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
        include_ignored = read_table(self.root, "site", SiteSettings).include_ignored
        return ProjectFiles(self.root, self.checkout, include_ignored)

    @cached_property
    def has_site(self) -> bool:
        """Whether specmill builds this repo's site."""
        return read_table(self.root, "site", SiteSettings).enabled

    @cached_property
    def rule_levels(self) -> RuleLevels:
        """What `[[rules]]` makes of each finding."""
        return read_rule_levels(self.root)

    @cached_property
    def layout(self) -> Layout:
        """The versions, and where their files lie."""
        layout = Layout(self.root, self.checkout, self.files)
        self.files.require_checked_out([home for home in layout.homes if home != self.root])
        return layout

    def layout_for(self, settings: SchemaSettings) -> Layout:
        """The versions as other settings would have them."""
        return Layout(self.root, self.checkout, self.files, settings)

    def relative(self, path: Path) -> str:
        """The path from the repo's root, with forward slashes."""
        return path.relative_to(self.root).as_posix()
