"""Records a deliberate correction to a released schema, or to the pages released with it."""

import dataclasses
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.diff.report import BUMPS, Level, Report
from specmill.docs.tree import read_tree
from specmill.release.frozen.pages import changed_pages, freeze_pages, pages_of
from specmill.release.frozen.schemas import freeze_schema
from specmill.release.numbers import parse_number
from specmill.release.recording import require_no_interrupted_release
from specmill.release.releases import compare_schemas, level_of
from specmill.release.stored.copies import copies_folder, frozen_copy
from specmill.release.stored.record import Erratum, ReleaseEntry, encode_record, read_record, record_path
from specmill.repo.lock import records_lock
from specmill.repo.root import Repo
from specmill.repo.sources import GivenFiles
from specmill.repo.version import Version
from specmill.repo.version_names import without_v
from specmill.schema.load import read_schema
from specmill.schema.model import Schema


def record_erratum(repo: Repo, name: str, reason: str, level: Level | None = None) -> ReleaseEntry:
    """Freezes the release of that name or number again, as it is now. Its last erratum is the new one."""
    with records_lock(repo):
        require_no_interrupted_release(repo)
        entries = read_record(repo)
        entry = _find(repo, entries, name)
        corrected, files = _correct(repo, entry, reason.strip(), level)
        files[record_path(repo)] = encode_record(corrected if each is entry else each for each in entries)
        for path, content in files.items():
            write_atomically(path, content)
    return corrected


def _correct(
    repo: Repo, entry: ReleaseEntry, reason: str, level: Level | None
) -> tuple[ReleaseEntry, dict[Path, bytes]]:
    version = repo.layout.require(entry.version_name)
    schema = read_schema(version)
    corrected, files = freeze_schema(repo, entry, schema)
    before, after = entry.checksums(repo), corrected.checksums(repo)
    pages: dict[str, str | None] = {}
    if entry.pages:
        tree = read_tree(repo, save_cache=False)
        pages = {change.name: change.released for change in changed_pages(tree, entry)}
        contents = {name: page.data for name, page in pages_of(tree, entry.version_name).items()}
        corrected, copies = freeze_pages(repo, corrected, contents)
        files |= copies
    if before == after and not pages:
        raise Refusal(_unchanged(entry, version))
    report = Report() if before == after else _compare_with_release(repo, entry, schema)
    erratum = Erratum(
        date=datetime.now(UTC).date().isoformat(),
        reason=reason,
        level=_level(repo, report, level, schema.path),
        replaces={
            corrected.key_of(repo, path): was for path, was in before.items() if after.get(path) != was
        },
        changes=report.changes if report else (),
        pages=pages,
    )
    return replace(corrected, errata=(*entry.errata, erratum)), files


def _find(repo: Repo, entries: tuple[ReleaseEntry, ...], name: str) -> ReleaseEntry:
    version, number = repo.layout.find(name), parse_number(name)
    for entry in entries:
        if without_v(version.name if version else name) == without_v(entry.version_name):
            return entry
    for entry in entries:
        if not version and number and number == parse_number(entry.number):
            return entry
    if version:
        fix = "Just edit it; `specmill freeze` then freezes it." if version.is_release else "Just edit it."
        raise Refusal(Finding("errata-not-frozen", f"{name} is not frozen, so it has no errata.", fix=fix))
    known = ", ".join(
        entry.number
        if without_v(entry.version_name) == entry.number
        else f"{entry.version_name} ({entry.number})"
        for entry in entries
    )
    fix = f"The releases are: {known}." if known else "There is no release yet."
    raise SpecmillError(Finding("version-unknown", f"There is no release {name}.", fix=fix))


def _unchanged(entry: ReleaseEntry, version: Version) -> Finding:
    fix = "Edit its schema or its specification first." if entry.pages else "Edit the schema first."
    if version.tag:
        fix = (
            f"Its schema is read from the tag {version.tag}. Release the correction as a new version, "
            "or commit it on top of that tag and move the tag there first."
        )
    message = f"{entry.label} has not changed, so there is no correction to record."
    return Finding("errata-unchanged", message, version.path, fix=fix)


def _compare_with_release(repo: Repo, entry: ReleaseEntry, schema: Schema) -> Report | None:
    """None when a frozen copy is gone."""
    version = schema.version
    copies = {path: frozen_copy(repo, checksum, "json") for path, checksum in entry.checksums(repo).items()}
    frozen = {path: copy for path, copy in copies.items() if copy is not None}
    if len(frozen) < len(copies):
        return None
    folder = next(iter(version.files.values())).parent
    own = {key: path for key, path in version.files.items() if path in frozen}
    if len(version.files) > 1:
        own |= {
            path.name: path for path in frozen if path.parent == folder and not version.source.is_file(path)
        }
    if not own:
        return None
    unfrozen = {
        file.path: file.text.encode() for file in schema.files if file.path not in version.files.values()
    }
    examples = {path: version.source.read(path) or b"" for path in version.example_files()}
    released = dataclasses.replace(version, files=own, source=GivenFiles(unfrozen | examples | frozen))
    return compare_schemas(repo, read_schema(released), schema, waive=False)


def _level(repo: Repo, report: Report | None, asked: Level | None, path: Path) -> Level:
    if report is None:
        if asked:
            return asked
        folder = repo.relative(copies_folder(repo))
        message = f"The released copy in {folder}/ is gone, so the level cannot be worked out."
        raise Refusal(Finding("errata-level", message, path, fix="Restore it with git, or give --level."))
    found = level_of(report.changes)
    if asked and BUMPS.index(asked) > BUMPS.index(found):
        message = f"This correction is {found}, not {asked}: {report.changes[0].message}"
        raise Refusal(Finding("errata-level", message, path, fix="Leave --level out."))
    return asked or found
