"""Works out every byte of a release before anything is written."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from os.path import realpath
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout, GitFailure
from specmill.generate.copies import copies_of, planned_copies, read_copies
from specmill.release.history import Release, change_list, plan_adoption
from specmill.release.making.dating import dated_files, dated_uri, root_id
from specmill.release.specification import plan_specification
from specmill.release.stored.copies import freeze
from specmill.release.stored.record import CHANGES_JSON, CHANGES_MARKDOWN, encode_record, record_path
from specmill.release.transaction.commit import ReleaseCommit
from specmill.repo.root import DRAFT, SCHEMA_FILE, Repo
from specmill.repo.settings.release import ReleaseSettings, filled
from specmill.repo.settings.tables import read_settings
from specmill.schema.load import load_version
from specmill.schema.model import Schema


def plan_release(
    repo: Repo, checkout: Checkout, base: str, draft: Schema, releases: list[Release], release: Release
) -> ReleaseCommit:
    from specmill.generate.outputs import render_outputs

    date, folder = release.date, repo.schema_dir / release.date
    entries, files = plan_adoption(repo, releases)
    sources = _draft_files(repo, checkout, draft) | dated_files(draft, date)
    dated = {path.relative_to(draft.path.parent).as_posix(): content for path, content in sources.items()}
    with tempfile.TemporaryDirectory() as scratch:
        schema = _rehearse(Repo(Path(scratch)), draft, date, dated)
        outputs = {name: text.encode() for name, text in render_outputs(schema).items()}
    entry, frozen = freeze(repo, schema, release.version)
    files |= {folder / name: content for name, content in dated.items()} | frozen | change_list(repo, release)
    files[record_path(repo)] = encode_record((*entries, entry))
    essential = set(files)

    files |= {folder / name: content for name, content in outputs.items()}
    files |= _specification(repo, checkout, draft, date)
    copies = copies_of(read_copies(repo), date, latest=date)
    files |= planned_copies(repo, copies, outputs | {SCHEMA_FILE: schema.files[0].text.encode()})
    files = {path: new for path, new in files.items() if not (path.is_file() and path.read_bytes() == new)}
    settings = read_settings(repo, "release", ReleaseSettings)
    return ReleaseCommit(
        name=date,
        number=release.version,
        base=base,
        message=filled(settings.commit_message, date, release.version),
        tag=filled(settings.tag, date, release.version),
        tag_message=f"Schema {release.version}, released on {date}",
        files=dict(sorted(files.items())),
        record=record_path(repo),
        ignored=_ignored(checkout, files.keys() - essential),
    )


def _draft_files(repo: Repo, checkout: Checkout, draft: Schema) -> dict[Path, bytes]:
    """What git tracks in the draft, so no editor's litter. A link gives the file that it leads to."""
    tracked = checkout.paths("ls-files", "-z", "--", checkout.pathspec(draft.path.parent))
    files = {path: path.read_bytes() for each in tracked for path in _behind_links(repo, each, ())}
    for file in draft.files:
        if file.path.is_relative_to(draft.path.parent) and file.path not in files:
            message = "Git ignores this file, so a release could not hold it."
            raise Refusal(Finding("uncommitted-changes", message, file.path, fix="Commit it first."))
    reserved = {name.lower() for name in (CHANGES_JSON, CHANGES_MARKDOWN)}
    for path in files:
        if path.parent == draft.path.parent and path.name.lower() in reserved:
            message = "A release writes its change list under this name, so it cannot hold this file."
            raise Refusal(Finding("name-taken", message, path, fix="Rename or remove it."))
    return files


def _behind_links(repo: Repo, path: Path, entered: tuple[Path, ...]) -> Iterator[Path]:
    target = Path(realpath(path))
    if not target.is_relative_to(repo.schema_dir.resolve()) or not target.exists() or target in entered:
        message = "This is a link that leads out of schema/, nowhere, or in a circle."
        raise Refusal(Finding("ref-outside", message, path, fix="Replace the link with the file."))
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.glob("[!.]*")):
        yield from _behind_links(repo, child, (*entered, target))


def _rehearse(stage: Repo, draft: Schema, date: str, dated: dict[str, bytes]) -> Schema:
    """The dated schema, loaded where there is no draft, so that it cannot depend on one."""
    folder = draft.path.parent
    for name, content in dated.items():
        write_atomically(stage.schema_dir / date / name, content)
    for file in draft.files:
        if not file.path.is_relative_to(folder):
            write_atomically(stage.schema_dir / file.path.relative_to(folder.parent), file.text)
    with suppress(SpecmillError):
        if (schema := load_version(stage, date)).plain() == draft.plain():
            return schema
    message = f"In a copy of the draft in {date}/, some reference would no longer lead to the same schema."
    fix = "Refer to the draft's own files by relative paths, and from the draft only."
    raise Refusal(Finding("draft-not-movable", message, draft.path, fix=fix))


def _specification(repo: Repo, checkout: Checkout, draft: Schema, date: str) -> dict[Path, bytes]:
    """Without the copies of what git ignores in the draft, such as someone's private notes."""
    identifier = root_id(draft)
    files = plan_specification(repo, date, {identifier: dated_uri(identifier, date)} if identifier else {})
    sources = {path: repo.root / repo.relative(path).replace(f"/{date}/", f"/{DRAFT}/", 1) for path in files}
    private = _ignored(checkout, set(sources.values()))
    return {path: content for path, content in files.items() if sources[path] not in private}


def _ignored(checkout: Checkout, paths: set[Path]) -> frozenset[Path]:
    # Git exits with 1 when it ignores none of them.
    with suppress(GitFailure):
        names = checkout.feed(
            (f"./{checkout.name(path)}\0" for path in paths), "check-ignore", "-z", "--stdin"
        )
        return frozenset(checkout.root / name for name in names.split("\0") if name)
    return frozenset()
