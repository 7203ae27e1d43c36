"""Records a deliberate correction to a released schema."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.diff.compare import compare
from specmill.diff.report import BUMPS, Level, Report
from specmill.release.stored.copies import freeze, frozen_copy, frozen_files
from specmill.release.stored.record import Entry, Erratum, encode_record, read_record, record_path
from specmill.repo.root import DRAFT, Repo
from specmill.schema.load import load_version
from specmill.schema.model import Schema


def record_erratum(repo: Repo, version: str, reason: str, level: Level | None = None) -> Entry:
    """Freezes the release again as it is now. The last erratum of the result is the new one."""
    entries = read_record(repo)
    entry = _find(repo, entries, version)
    schema = load_version(repo, entry.date)
    before, after = frozen_files(entry), frozen_files(freeze(repo, schema, entry.version)[0])
    if before == after:
        message = f"{entry.version} ({entry.date}) has not changed, so there is no correction to record."
        raise Refusal(Finding("errata-unchanged", message, schema.path, fix="Edit the schema first."))
    report = _compare_with_release(repo, entry, schema)
    erratum = Erratum(
        datetime.now(UTC).date().isoformat(),
        reason.strip(),
        _level(report, level, schema.path),
        {name: checksum for name, checksum in before.items() if after.get(name) != checksum},
        report.changes if report else (),
    )
    corrected, files = freeze(repo, schema, entry.version, (*entry.errata, erratum))
    files[record_path(repo)] = encode_record(tuple(corrected if each is entry else each for each in entries))
    for path, content in files.items():
        write_atomically(path, content)
    return corrected


def _find(repo: Repo, entries: tuple[Entry, ...], version: str) -> Entry:
    for entry in entries:
        if version in (entry.date, entry.version):
            return entry
    if version in repo.versions():
        fix = "Just edit it." if version == DRAFT else "Just edit it; `specmill init` then freezes it."
        raise Refusal(Finding("errata-not-frozen", f"{version} is not frozen, so it has no errata.", fix=fix))
    known = ", ".join(f"{entry.date} ({entry.version})" for entry in entries)
    fix = f"The releases are: {known}." if known else "There is no release yet."
    raise SpecmillError(Finding("version-unknown", f"There is no release {version}.", fix=fix))


def _compare_with_release(repo: Repo, entry: Entry, schema: Schema) -> Report | None:
    """None when a frozen copy is gone."""
    with tempfile.TemporaryDirectory() as folder:
        released = Repo(Path(folder))
        for name, checksum in frozen_files(entry).items():
            if (copy := frozen_copy(repo, checksum)) is None:
                return None
            write_atomically(released.schema_dir / name, copy)
        return compare(load_version(released, entry.date), schema)


def _level(report: Report | None, asked: Level | None, path: Path) -> Level:
    if report is None:
        if asked:
            return asked
        message = "The released copy in schema/.frozen/ is gone, so the level cannot be worked out."
        raise Refusal(Finding("errata-level", message, path, fix="Restore it with git, or give --level."))
    found = "patch" if report.bump == "none" else report.bump
    if asked and BUMPS.index(asked) > BUMPS.index(found):
        message = f"This correction is {found}, not {asked}: {report.changes[0].message}"
        raise Refusal(Finding("errata-level", message, path, fix="Leave --level out."))
    return asked or found
