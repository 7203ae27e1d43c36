"""Places a version's files elsewhere in the repo, as `[[generate.copies]]` asks."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.generate.marker import MARKER
from specmill.repo.root import DRAFT, LATEST, SCHEMA_FILE, SETTINGS_FILE, Repo
from specmill.repo.settings.generate import Copy, GenerateSettings
from specmill.repo.settings.tables import read_settings

RECEIPT = ".specmill-copy"
"""Stands beside a copied schema.json, which has no room for the line that marks a generated file."""


def read_copies(repo: Repo) -> tuple[Copy, ...]:
    copies = read_settings(repo, "generate", GenerateSettings).copies
    targets: set[Path] = set()
    for copy in copies:
        folder = (repo.root / copy.to).resolve()
        if not folder.is_relative_to(repo.root.resolve()) or folder.is_relative_to(repo.schema_dir.resolve()):
            raise _refuse(
                repo, f'"{copy.to}" cannot receive copies.', "Name a folder in the repo, outside schema/."
            )
        if copy.version not in (LATEST, *repo.versions()):
            known = ", ".join([*repo.versions(), LATEST])
            raise _refuse(repo, f'There is no version "{copy.version}" to copy.', f"Name one of: {known}.")
        if not targets.isdisjoint(paths := {folder / name for name in copy.files}):
            raise _refuse(
                repo, f'Two copies write the same file in "{copy.to}".', "Give each its own folder."
            )
        targets |= paths
    return copies


def copies_of(copies: Iterable[Copy], version: str, latest: str | None) -> list[Copy]:
    """Before the first release, `latest` is the draft."""
    meaning = {LATEST: latest or DRAFT}
    return [copy for copy in copies if meaning.get(copy.version, copy.version) == version]


def planned_copies(repo: Repo, copies: Iterable[Copy], files: Mapping[str, bytes]) -> dict[Path, bytes]:
    """Where one version's `files` also go."""
    planned: dict[Path, bytes] = {}
    for copy in copies:
        planned |= {repo.root / copy.to / name: files[name] for name in copy.files}
        if SCHEMA_FILE in copy.files:
            planned[repo.root / copy.to / RECEIPT] = f"{MARKER}\n".encode()
    return planned


def _refuse(repo: Repo, message: str, fix: str) -> SpecmillError:
    return SpecmillError(Finding("settings-invalid", message, repo.root / SETTINGS_FILE, fix=fix))
