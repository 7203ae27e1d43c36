"""What a release changed: `changes.json` for programs, and `CHANGES.md` for people."""

import re
from collections.abc import Sequence
from pathlib import Path

from specmill.core import markdown
from specmill.diff.render import as_markdown
from specmill.diff.report import Change, Report
from specmill.release.stored.formats import Stored, convert, encode
from specmill.repo.places import CHANGES_FILE, CHANGES_FOLDER
from specmill.repo.root import Repo
from specmill.repo.settings.schema import SchemaSettings
from specmill.repo.version import Version
from specmill.schema.jsonfile import read_json

FORMAT = 1
NOTES_FILE = "CHANGES.md"


class _ChangeList(Stored, frozen=True):
    format: int
    changes: tuple[Change, ...]


def list_folder(repo: Repo, name: str, own_folder: Path | None) -> Path:
    """In the default layout, the version's own folder. Elsewhere that folder is the project's to fill."""
    if own_folder and repo.layout.settings.files == SchemaSettings().files:
        return own_folder
    return repo.layout.records / CHANGES_FOLDER / name


def read_changes(repo: Repo, version: Version) -> tuple[Change, ...] | None:
    """The changes that were recorded with a release, if any were."""
    path = _changes_path(repo, version)
    return convert(read_json(path), _ChangeList, FORMAT).changes if path.exists() else None


def read_accepted(repo: Repo, version: Version) -> list[Change]:
    """The breaks that a release accepted. Most lists are long and have none, so those are not parsed."""
    path = _changes_path(repo, version)
    has_reason = path.exists() and re.search(rb'"accepted"\s*:\s*"', path.read_bytes())
    return [each for each in read_changes(repo, version) or () if each.accepted] if has_reason else []


def _changes_path(repo: Repo, version: Version) -> Path:
    return list_folder(repo, version.name, version.folder) / CHANGES_FILE


def list_files(
    folder: Path, label: str, since: str | None, changes: tuple[Change, ...], revised: Sequence[str] = ()
) -> dict[Path, bytes]:
    """Both files of a release. `label` and `since` name it and the release before it."""
    return {
        folder / CHANGES_FILE: encode(_ChangeList(FORMAT, changes)),
        folder / NOTES_FILE: f"# {label}\n\n{notes(since, changes, revised)}".encode(),
    }


def notes(since: str | None, changes: tuple[Change, ...], revised: Sequence[str] = ()) -> str:
    """The text of `CHANGES.md` below its title."""
    if not since:
        return "The first release.\n"
    schema = as_markdown(Report(changes)) if changes or not revised else "The schema has not changed.\n"
    pages = "".join(f"- {markdown.code_span(name)}\n" for name in revised)
    specification = f"\n## Specification\n\nThe text of these pages changed:\n\n{pages}" if revised else ""
    return f"Since {since}. {schema}{specification}"
