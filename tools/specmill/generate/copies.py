"""Where a version's generated files go: to its own folder, and where `[[generate.copies]]` asks."""

from collections.abc import Mapping
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.generate.marker import marker
from specmill.repo.root import Repo
from specmill.repo.settings.generate import LATEST, Copy, GenerateSettings
from specmill.repo.settings.schema import DRAFT, SCHEMA_FILE
from specmill.repo.settings.tables import SETTINGS_FILE
from specmill.repo.version import Version

COPY_MARKER = ".specmill-copy"
"""Stands beside a copied schema.json, which has no room for the line that marks a generated file."""


class Destinations:
    """The places of a repo's generated files. Raises for a copy that the settings get wrong."""

    def __init__(self, repo: Repo, settings: GenerateSettings) -> None:
        self._repo = repo
        self._settings = settings
        self._copied = {copy: self._version_for(copy) for copy in settings.copies}
        taken: set[Path] = set()
        for copy in settings.copies:
            folder = self._folder_for(copy)
            paths = {folder / name for name in copy.files}
            if not taken.isdisjoint(paths):
                raise self._invalid(
                    f'Two copies write the same file in "{copy.to}".', "Give each its own folder."
                )
            taken |= paths

    def has_any(self, version: Version) -> bool:
        """Whether anything is written for the version. For a tag, only copies are."""
        return version.outputs is not None or version in self._copied.values()

    def place(self, version: Version, files: Mapping[str, str]) -> dict[Path, bytes]:
        """The content of each path, given the version's `Rendered.files`."""
        copies = [copy for copy, copied in self._copied.items() if copied is version]
        return self._placed(version.outputs, copies, files)

    def place_release(self, folder: Path | None, files: Mapping[str, str]) -> dict[Path, bytes]:
        """Like `place`, for a version that is about to become the latest. `folder` gets its outputs."""
        return self._placed(folder, [copy for copy in self._copied if copy.version == LATEST], files)

    def _placed(self, folder: Path | None, copies: list[Copy], files: Mapping[str, str]) -> dict[Path, bytes]:
        texts = {folder / name: files[name] for name in self._settings.output_files} if folder else {}
        for copy in copies:
            texts |= {self._repo.root / copy.to / name: files[name] for name in copy.files}
            if SCHEMA_FILE in copy.files:
                texts[self._repo.root / copy.to / COPY_MARKER] = f"{marker(SCHEMA_FILE)}\n"
        return {path: text.encode() for path, text in texts.items()}

    def _version_for(self, copy: Copy) -> Version | None:
        """Before the first release, `latest` is the draft."""
        layout = self._repo.layout
        if copy.version == LATEST:
            return layout.latest or layout.find(DRAFT)
        version = layout.find(copy.version)
        if not version:
            layout.require_history()
            known = ", ".join([*(each.name for each in layout.versions), LATEST])
            raise self._invalid(f'There is no version "{copy.version}" to copy.', f"Name one of: {known}.")
        return version

    def _folder_for(self, copy: Copy) -> Path:
        """A copy among the schemas would be taken for one of them, or overwrite an output."""
        root, layout = self._repo.root, self._repo.layout
        folder = (root / copy.to).resolve()
        reserved = [*layout.homes, *(place for v in layout.versions for place in (v.folder, v.outputs))]
        is_reserved = any(
            folder.is_relative_to(place.resolve()) for place in reserved if place and place != root
        )
        if is_reserved or not folder.is_relative_to(root.resolve()):
            fix = "Name a folder in the repo that holds no schema and no outputs."
            raise self._invalid(f'"{copy.to}" cannot receive copies.', fix)
        return folder

    def _invalid(self, message: str, fix: str) -> SpecmillError:
        return SpecmillError(Finding("settings-invalid", message, self._repo.root / SETTINGS_FILE, fix=fix))
