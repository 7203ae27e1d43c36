"""Takes `[[diff.accept]]` out of the settings, since a waiver holds for one release unless it is kept.

Works out every byte of a release before anything is written.
"""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from specmill.core.files import relative_name
from specmill.core.findings import Finding, Refusal
from specmill.core.git import Checkout
from specmill.docs.tree import Tree
from specmill.generate.files import Destinations
from specmill.generate.run import OutputStore, holds
from specmill.release.changelog import updated_changelog
from specmill.release.frozen import freeze_pages, freeze_schema, ignored_by_git, pages_of
from specmill.release.proposal import ProposedRelease
from specmill.release.record import NOTES_FILE, encode_record, list_files, list_folder, record_path
from specmill.release.recording import new_entry, record_releases
from specmill.release.releases import Release, filled, tag_message, title_of
from specmill.release.schema_copy import copy_draft
from specmill.release.specification import copy_specification, omissions
from specmill.release.transaction import ReleaseCommit
from specmill.repo.journal import content
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE, DiffSettings, ReleaseSettings, read_table
from specmill.schema.model import Schema


def settings_without_waivers(repo: Repo) -> dict[Path, bytes]:
    """The settings file to write, if it has waivers to spend. All else in it keeps its bytes."""
    if all(waiver.keep for waiver in read_table(repo.root, "diff", DiffSettings).accept):
        return {}
    path = repo.root / SETTINGS_FILE
    old = path.read_bytes().decode()
    mark = "\ufeff" if old.startswith("\ufeff") else ""
    new = without_waivers(old.removeprefix(mark))
    if _lasting_settings(new) != _lasting_settings(old.removeprefix(mark)):
        message = "A release removes the waivers, and these stand in one value with other settings."
        raise Refusal(
            Finding("settings-invalid", message, path, fix="Write each as a [[diff.accept]] table.")
        )
    return {path: (mark + new).encode()}


def without_waivers(text: str) -> str:
    """The TOML text without its spent waivers, the comments above them, and the blank lines after them."""
    waivers = tomllib.loads(text).get("diff", {}).get("accept", [])
    lasts = iter([waiver.get("keep") for waiver in waivers])
    is_lasting = False
    kept: list[str] = []
    header = ""
    follows_waiver = False
    for statement in _statements(text):
        start = statement.lstrip()
        is_header = start.startswith("[")
        header = statement if is_header else header
        is_setting = bool(start) and not start.startswith("#")
        setting = tomllib.loads(header if is_header else header + statement) if is_setting else {}
        is_waiver = "accept" in setting.get("diff", {})
        if is_header:
            is_lasting = is_waiver and bool(next(lasts))
        if is_waiver and not is_lasting:
            while kept and kept[-1].lstrip().startswith("#"):
                kept.pop()
            follows_waiver = True
        elif start or not (follows_waiver and not "".join(kept[-1:]).strip()):
            kept.append(statement)
            follows_waiver = False
    while follows_waiver and kept and not kept[-1].strip():
        kept.pop()
    return "".join(kept)


def _statements(text: str) -> Iterator[str]:
    """Each header, setting, comment and blank line. A setting runs on until it is valid TOML."""
    statement = ""
    for line in text.splitlines(keepends=True):
        statement += line
        try:
            tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            continue
        yield statement
        statement = ""


def _lasting_settings(text: str) -> dict[str, Any]:
    tables = tomllib.loads(text)
    diff = tables.setdefault("diff", {})
    diff["accept"] = [waiver for waiver in diff.get("accept", ()) if waiver.get("keep")]
    return tables


_MOVE_IT = f"Make it an ordinary folder of this repo, or name another place in {SETTINGS_FILE}."


def plan_release(
    tree: Tree,
    checkout: Checkout,
    base: str,
    releases: Sequence[Release],
    proposal: ProposedRelease,
    stamped: Sequence[Path] = (),
) -> tuple[ReleaseCommit, list[Finding]]:
    """The commit to make on top of `base`, and notices of what else it records or leaves out.

    `stamped` are the files that `[release] run` has changed.
    """
    repo, name = tree.repo, proposal.name
    _refuse_submodules(repo, checkout, proposal.schema.version.files.values(), _MOVE_IT)
    older = record_releases(
        repo, tree, [each for each in releases if each.version is not proposal.schema.version]
    )
    schema, schema_files = _released_schema(repo, checkout, proposal)
    generated = _generated_files(repo, schema) if proposal.schema.version.is_draft else {}
    if stamped:
        generated = _renewed_outputs(repo, proposal.schema) | generated
    changelog = updated_changelog(repo, checkout, proposal)
    specification = copy_specification(tree, proposal.schema, name)
    # The copy of a file that git tracks is committed, whatever a rule says of its new name.
    untracked = ignored_by_git(repo, (copy.original for copy in specification))
    ignored = ignored_by_git(
        repo, [*generated, *changelog, *(copy.path for copy in specification if copy.original in untracked)]
    )
    pages = {copy.name: copy.data for copy in specification if copy.is_frozen and copy.path not in ignored}
    pages = pages or {page_name: page.data for page_name, page in pages_of(tree, name).items()}

    entry = new_entry(name, proposal.number, proposal.date, proposal.since, proposal.previous)
    tag_on_merge = proposal.tag if proposal.is_tagged_on_merge else ""
    entry = replace(entry, revised=proposal.revised, tag_on_merge=tag_on_merge)
    entry, schema_copies = freeze_schema(repo, entry, schema)
    entry, page_copies = freeze_pages(repo, entry, pages)
    files = older.files | schema_files | generated | {copy.path: copy.data for copy in specification}
    files |= schema_copies | page_copies | _change_lists(repo, proposal) | settings_without_waivers(repo)
    files |= changelog
    files[record_path(repo)] = encode_record([*older.entries, entry])
    message = read_table(repo.root, "release", ReleaseSettings).commit_message
    planned = ReleaseCommit(
        name=name,
        number=proposal.number,
        base=base,
        message=filled(message, name, proposal.number, proposal.date),
        tag="" if tag_on_merge else proposal.tag,
        tag_message=tag_message(proposal.number, proposal.date),
        files={path: files[path] for path in sorted(files) if content(path) != files[path]},
        record=record_path(repo),
        ignored=frozenset(ignored),
        stamped=tuple(stamped),
    )
    # A candidate is only a tag.
    if not proposal.is_candidate:
        translated = {
            copy.path: copy.language for copy in specification if copy.language != tree.languages.base
        }
        _refuse_submodules(repo, checkout, planned.files.keys() - ignored - translated.keys(), _MOVE_IT)
        tags = sorted({language.tag for path, language in translated.items() if checkout.submodule_of(path)})
        omit_it = f"Add {', '.join(tags)} to `release-omits` under [translations] in {SETTINGS_FILE}."
        _refuse_submodules(
            repo, checkout, translated, f"{omit_it} The release then says how to make the copy."
        )
    return planned, [*older.findings, *omissions(tree, specification)]


def _refuse_submodules(repo: Repo, checkout: Checkout, paths: Iterable[Path], fix: str) -> None:
    """Raises if the release would hold files that only a commit in another repository can."""
    submodules = sorted(set(filter(None, map(checkout.submodule_of, paths))))
    if submodules:
        names = ", ".join(relative_name(folder, repo.root) for folder in submodules)
        message = f"A release is one commit, so it cannot hold its files that lie in a submodule: {names}."
        raise Refusal(Finding("release-in-submodule", message, fix=fix))


def _released_schema(
    repo: Repo, checkout: Checkout, proposal: ProposedRelease
) -> tuple[Schema, dict[Path, bytes]]:
    """A copy of the draft, or the files as they lie where releases are tags or there is no draft."""
    schema = proposal.schema
    copied: dict[Path, bytes] = {}
    if schema.version.is_draft and not repo.layout.releases_are_tags:
        schema, copied = copy_draft(repo, checkout, schema, proposal.name)
    for path in sorted(ignored_by_git(repo, (file.path for file in schema.files if file.path not in copied))):
        message = "Git ignores this file, so a release could not hold it."
        raise Refusal(Finding("uncommitted-changes", message, path, fix="Commit it first."))
    return schema, copied


def _generated_files(repo: Repo, schema: Schema) -> dict[Path, bytes]:
    """The new version's outputs, which a tag has no folder for, and the copies that follow `latest`."""
    store = OutputStore(repo)
    folder = None if repo.layout.releases_are_tags else schema.version.outputs
    if not (folder or store.settings.copies):
        return {}
    return Destinations(repo, store.settings).place_release(folder, store.files_of(schema))


def _renewed_outputs(repo: Repo, schema: Schema) -> dict[Path, bytes]:
    """The outputs of the version that is released, in case its schema or its examples were stamped."""
    store = OutputStore(repo)
    files = Destinations(repo, store.settings).place(schema.version, store.files_of(schema))
    return {path: wanted for path, wanted in files.items() if not holds(path, wanted)}


def _change_lists(repo: Repo, proposal: ProposedRelease) -> dict[Path, bytes]:
    version = proposal.schema.version
    own_folder = (
        repo.layout.planned(proposal.name, version, version.source).folder if version.folder else None
    )
    folder = list_folder(repo, proposal.name, own_folder)
    since = title_of(repo, proposal.since) if proposal.since else None
    files = list_files(folder, proposal.label, since, proposal.report.changes, proposal.revised)
    # A version that exists already may have notes of the project's own.
    return {path: text for path, text in files.items() if not (path.name == NOTES_FILE and path.exists())}
