"""Checks that released schemas, and the pages released with them, have not changed.

The record has a checksum of each released file, and `.frozen/` has a copy. With the copy, a change can be
shown in a shallow clone, after a rewrite of history, and without git.

A schema's checksum is of its parsed value. A page's is of its text, so it does not depend on how Markdown is
parsed. Only a page whose checksum differs is parsed, along with its copy, to see if it was merely rewrapped.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice
from os.path import commonprefix
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.document import Block
from specmill.docs.names import specification_version, specification_versions
from specmill.docs.page import Page, read_sections
from specmill.docs.tree import Tree, read_tree
from specmill.release.record import ReleaseEntry, read_record, record_path
from specmill.release.releases import is_too_old_to_number, is_unmerged
from specmill.release.transaction import read_journal
from specmill.repo.frozen import (
    FROZEN_FOLDER,
    FrozenFiles,
    checksum,
    commit_that_brought,
    compact_json,
    read_copy,
)
from specmill.repo.root import Repo
from specmill.repo.sources import CommittedFiles, FileSource, WorkingFiles
from specmill.repo.version import Version, parse_version_name, without_v
from specmill.schema.jsonfile import read_from
from specmill.schema.values import Json, brief, child_pointer

_MOST_DIFFERENCES = 20
_EDIT_THE_DRAFT = "Restore the release with git, and edit the draft."

_ChecksumMemo = dict[tuple[str, bytes | None], str]
"""Maps a file's suffix and content to its checksum. From tag to tag, most files stay the same."""


def check_frozen(repo: Repo, tree: Tree | None = None) -> Iterator[Finding]:
    """Reports each released file that changed or is gone, and each release that is not frozen.

    Pass the docs as `tree` if they have been read already.
    """
    try:
        entries = read_record(repo)
        releases = repo.layout.releases
    except SpecmillError as error:
        yield error.finding
        return
    memo: _ChecksumMemo = {}
    for entry in entries:
        version = repo.layout.find(entry.version_name)
        if version or not repo.layout.releases_are_tags:
            source = version.source if version else WorkingFiles()
            for path, released in _changed_files(repo, entry, version, source, memo):
                yield _file_finding(repo, entry, version, source, path, released)
        else:
            yield from _missing_tag(repo, entry)
        tree = tree or read_tree(repo)
        yield from (_page_finding(tree, entry, name) for name in changed_pages(tree, entry))
        if version and isinstance(version.source, FrozenFiles):
            yield from _changed_before_tagging(repo, entry)
        if not entry.pages and (pages := pages_of(tree, entry.version_name)):
            message = (
                f"The specification of {entry.label} is not frozen, so an edit to it would go unnoticed."
            )
            fix = "See that its pages are as they were released. Then run `specmill freeze`, and commit."
            yield Finding(RuleName.PAGES_NOT_FROZEN, message, next(iter(pages.values())).path, fix=fix)
    recorded = {repo.layout.find(entry.version_name) for entry in entries}
    yield from (_unrecorded(repo, version, entries) for version in releases if version not in recorded)
    if entries and tree:
        yield from _specifications_without_schema(tree)


def copies_folder(repo: Repo) -> str:
    """Names the folder of the frozen copies, for a message."""
    return f"{repo.relative(repo.layout.records / FROZEN_FOLDER)}/"


def untaggable_fix(tag: str) -> str:
    """Says what to do when a release that waits for its tag has been changed."""
    return (
        "Before the merge, drop the release's commit and release again on top of the default branch. "
        f"After it, run `git tag {tag} COMMIT` for the commit that --no-tag made, or revert the merge."
    )


# Which files have changed


def schema_changed_at(repo: Repo, entry: ReleaseEntry, commit: FileSource) -> Iterator[Path]:
    """Yields the schema files that differ between a release's record and a commit, or that only one has."""
    layout = repo.layout
    version = layout.draft_at(commit.commit) if layout.releases_are_tags else layout.find(entry.version_name)
    return (path for path, _ in _changed_files(repo, entry, version, commit, {}))


def pages_changed_at(tree: Tree, entry: ReleaseEntry, commit: FileSource) -> Iterator[Path]:
    """Yields the pages that differ between a release's record and a commit, or that only one has."""
    for name in entry.pages | pages_of(tree, entry.version_name):
        path = tree.path_of(tree.languages.base, name)
        data = commit.read(commit.locate(path) or path)
        if not _is_page_intact(tree.repo, entry.pages.get(name), data, path):
            yield path


def changed_pages(tree: Tree, entry: ReleaseEntry) -> Iterator[str]:
    """Yields the name of each page that was edited, removed or added since a release's pages were frozen."""
    for name, released in entry.pages.items():
        page = tree.sources.get(name)
        if not (page and _is_page_intact(tree.repo, released, page.data, page.path)):
            yield name
    unlisted = (name for name in tree.sources if name not in entry.pages)
    # `pages_of` asks git, so it is called only if a page may have been added.
    if entry.pages and any(is_in_version(tree, name, entry.version_name) for name in unlisted):
        yield from (name for name in pages_of(tree, entry.version_name) if name not in entry.pages)


def pages_of(tree: Tree, version: str) -> dict[str, Page]:
    """Returns a version's pages in the base language, by name, without generated and ignored ones."""
    pages = {name: page for name, page in tree.sources.items() if is_in_version(tree, name, version)}
    ignored = ignored_by_git(tree.repo, (page.path for page in pages.values()))
    return {
        name: page for name, page in pages.items() if not (page.outline.generated or page.path in ignored)
    }


def is_in_version(tree: Tree, name: str, version: str) -> bool:
    """Tells whether a page or file of the docs belongs to that version of the specification."""
    return without_v(specification_version(tree.repo, name) or "") == without_v(version)


def ignored_by_git(repo: Repo, paths: Iterable[Path]) -> set[Path]:
    """Selects the paths, which need not exist yet, that git would leave out of a commit."""
    checkout = repo.checkout
    # Git refuses to answer for a path behind a link.
    real = {path: path.parent.resolve() / path.name for path in paths}
    if not (checkout and real):
        return set()
    ignored = checkout.ignored(path for path in real.values() if path.is_relative_to(checkout.root))
    return {path for path in real if real[path] in ignored}


def normalize_page(data: bytes) -> bytes:
    """Returns a page's frozen form, without the BOM and CRLF that an editor or a checkout adds unasked."""
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _changed_files(
    repo: Repo,
    entry: ReleaseEntry,
    version: Version | None,
    source: FileSource,
    memo: _ChecksumMemo,
) -> Iterator[tuple[Path, str | None]]:
    """Yields each changed file of a schema with its released checksum, which is None for an added file."""
    checksums = entry.checksums(repo)
    for path, released in checksums.items():
        if _schema_checksum(source, path, memo) != released:
            yield path, released
    present = version.files.values() if version else ()
    yield from ((path, None) for path in present if path not in checksums and source.is_file(path))


def _schema_checksum(source: FileSource, path: Path, memo: _ChecksumMemo) -> str | None:
    """Computes the checksum of a schema file. Returns None if the file is gone or cannot be parsed."""
    with suppress(SpecmillError):
        key = (path.suffix, source.read(path))
        if key not in memo:
            memo[key] = checksum(compact_json(read_from(source, path).value))
        return memo[key]
    return None


def _is_page_intact(repo: Repo, released: str | None, data: bytes | None, path: Path) -> bool:
    """Tells whether a page has its released text, apart from wrapping.

    `released` is its checksum in the record, and `data` its content now. Either is None for no such page.
    """
    if released is None or data is None:
        return released is None and data is None
    if checksum(normalize_page(data)) == released:
        return True
    copy = read_copy(repo.layout.records, released, "md")
    return copy is not None and not any(page_differences(copy, data, path))


# Where they differ


def page_differences(old: bytes, new: bytes, path: Path) -> Iterator[tuple[int, str]]:
    """Yields the line in `new` and a description of each change to a page. Wrapping does not count."""
    if normalize_page(old) == normalize_page(new):
        return
    try:
        before, after = _blocks(old, path), _blocks(new, path)
    except SpecmillError as error:
        yield error.finding.line or 1, error.finding.message
        return
    matcher = SequenceMatcher(None, [block.text for block in before], [block.text for block in after])
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action != "equal":
            removed, added = before[old_start:old_end], after[new_start:new_end]
            next_line = after[min(new_end, len(after) - 1)].line if after else 1
            for old_block, new_block in zip(removed, added, strict=False):
                yield new_block.line, _describe_replacement(old_block.text, new_block.text)
            yield from ((block.line, f"added {brief(block.text, 80)}") for block in added[len(removed) :])
            yield from ((next_line, f"removed {brief(block.text, 80)}") for block in removed[len(added) :])


def _blocks(data: bytes, path: Path) -> list[Block]:
    return [block for section in read_sections(data, path) for block in section.blocks]


def _json_differences(old: Json, new: Json, pointer: str) -> Iterator[tuple[str, str]]:
    """Yields a pointer and a description for each place where two values are not written alike."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            member = child_pointer(pointer, key)
            if key not in new:
                yield member, f"removed {brief(old[key])}"
            elif key not in old:
                yield member, f"added {brief(new[key])}"
            else:
                yield from _json_differences(old[key], new[key], member)
        if [key for key in old if key in new] != [key for key in new if key in old]:
            yield pointer, "the keys are in another order"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index in range(len(old)):
            yield from _json_differences(old[index], new[index], child_pointer(pointer, index))
    elif isinstance(old, list) and isinstance(new, list):
        old_items, new_items = set(map(repr, old)), set(map(repr, new))
        removed = [(pointer, f"removed {brief(item)}") for item in old if repr(item) not in new_items]
        added = [(pointer, f"added {brief(item)}") for item in new if repr(item) not in old_items]
        yield from removed + added or [(pointer, f"had {len(old)} items, now {len(new)}")]
    elif repr(old) != repr(new):
        yield pointer, _describe_replacement(old, new)


def _describe_replacement(old: Json, new: Json) -> str:
    if isinstance(old, str) and isinstance(new, str):
        # A long text is quoted from shortly before its first changed character.
        start = len(commonprefix([old, new])) - 20  # noqa: RUF071
        if start > 0:
            old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"was {brief(old, 80)}, now {brief(new, 80)}"


# Findings


def _file_finding(
    repo: Repo,
    entry: ReleaseEntry,
    version: Version | None,
    source: FileSource,
    path: Path,
    released: str | None,
) -> Finding:
    """Reports how a file of a released schema has changed."""
    shown = source.shown(path)
    undo = _how_to_undo(repo, version, path)
    if not released:
        return _changed(entry, f"{entry.label} was released without this file.", shown, None, undo)
    if source.read(path) is None:
        return _gone(entry, shown)
    try:
        file = read_from(source, path)
    except SpecmillError as error:
        message = f"This file was released in {entry.label}, and has changed. {error.finding.message}"
        return _changed(entry, message, shown, error.finding.line, undo)
    copy = read_copy(repo.layout.records, released, "json")
    every_difference = _json_differences(json.loads(copy), file.value, "") if copy else ()
    differences = list(islice(every_difference, _MOST_DIFFERENCES + 1))
    details = [f"{pointer or 'the root'}: {text}" for pointer, text in differences]
    line = file.line(differences[0][0]) if differences else None
    return _changed(entry, _list_differences(repo, entry, details), shown, line, undo)


def _page_finding(tree: Tree, entry: ReleaseEntry, name: str) -> Finding:
    """Reports how a page of a released specification has changed."""
    page = tree.sources.get(name)
    if not page:
        return _gone(entry, tree.path_of(tree.languages.base, name))
    if name not in entry.pages:
        message = f"{entry.label} was released without this page."
        return _changed(entry, message, page.path, None, _EDIT_THE_DRAFT)
    copy = read_copy(tree.repo.layout.records, entry.pages[name], "md")
    differences = [] if copy is None else list(page_differences(copy, page.data, page.path))
    details = [f"line {line}: {text}" for line, text in differences]
    line = differences[0][0] if differences else None
    return _changed(entry, _list_differences(tree.repo, entry, details), page.path, line, _EDIT_THE_DRAFT)


def _how_to_undo(repo: Repo, version: Version | None, path: Path) -> str:
    if version and version.tag:
        return f"The tag {version.tag} has moved: move it back."
    if not repo.layout.draft:
        return "Restore the release with git, and make the change in a new version."
    if version and repo.layout.renamed(path, version, repo.layout.draft.name) == path:
        return "Restore it with git, and give the draft its own copy to edit."
    return _EDIT_THE_DRAFT


def _list_differences(repo: Repo, entry: ReleaseEntry, details: list[str]) -> str:
    opening = f"This file was released in {entry.label}, and has changed."
    if not details:
        return f"{opening} Its copy in {copies_folder(repo)} is gone, so the difference cannot be shown."
    if len(details) > _MOST_DIFFERENCES:
        details[_MOST_DIFFERENCES:] = ["and more"]
    return "\n  ".join([opening, *details])


def _changed(entry: ReleaseEntry, message: str, path: Path, line: int | None, undo: str) -> Finding:
    fix = f"{undo} To keep this as a correction, run {_errata_command(entry)}."
    return Finding(RuleName.FROZEN_CHANGED, message, path, line, fix=fix)


def _gone(entry: ReleaseEntry, path: Path) -> Finding:
    message = f"This file was released in {entry.label}, and is gone."
    fix = f"Restore it with git. A release is never withdrawn; to correct one, use {_errata_command(entry)}."
    return Finding(RuleName.FROZEN_MISSING, message, path, fix=fix)


def _errata_command(entry: ReleaseEntry) -> str:
    return f'`specmill errata {entry.version_name} --reason "..."`'


def _missing_tag(repo: Repo, entry: ReleaseEntry) -> Iterator[Finding]:
    """Reports a recorded release whose tag this clone lacks."""
    tag = repo.layout.tag_for(entry.version_name)
    journal = read_journal(repo.checkout) if repo.checkout else None
    # A hook of the release's own commit sees the record before there is a tag.
    if not (journal and journal.tag == tag):
        message = f"{entry.label} was released as the tag {tag}, which this clone lacks."
        fix = "Run `git fetch --tags`. If the tag was never pushed, push it from where it was made."
        if entry.tag_on_merge:
            fix = (
                f"Run `git fetch --tags`. If it is not tagged yet, restore its copy in {copies_folder(repo)}."
            )
        yield Finding(RuleName.FROZEN_MISSING, message, record_path(repo), fix=fix)


def _changed_before_tagging(repo: Repo, entry: ReleaseEntry) -> Iterator[Finding]:
    """Warns if the draft changed after `release --no-tag`, on the release's branch or in the merge."""
    tag, checkout = entry.tag_on_merge, repo.checkout
    if not (tag and checkout):
        return
    commit = commit_that_brought(checkout, repo.layout.records, tag)
    is_on_default_branch = checkout.run("branch", "--show-current") == checkout.default_branch
    # The merge will bring all that this branch has.
    if not is_on_default_branch and is_unmerged(repo, checkout, tag):
        commit = checkout.resolve("HEAD")
    for path in schema_changed_at(repo, entry, CommittedFiles(checkout, commit, commit)) if commit else ():
        message = f"This file changed after {entry.label} was made, so its merge cannot get the tag {tag}."
        yield Finding(RuleName.MERGE_CHANGED_RELEASE, message, path, fix=untaggable_fix(tag), level="warning")


def _unrecorded(repo: Repo, version: Version, entries: tuple[ReleaseEntry, ...]) -> Finding:
    fix = "Run `specmill freeze` to record it now; the next release records it too."
    if is_too_old_to_number(version, entries):
        fix = "It is older than the last release, so it can get no number. Rename or remove it."
    elif not repo.layout.draft:
        fix = "When it is ready, run `specmill release`."
    message = f"{version.name} is not frozen, because {repo.relative(record_path(repo))} does not list it."
    return Finding(RuleName.VERSION_NOT_FROZEN, message, version.path, fix=fix, level="warning")


def _specifications_without_schema(tree: Tree) -> Iterator[Finding]:
    for name in specification_versions(tree.repo, tree.sources):
        parsed = parse_version_name(name)
        if parsed and parsed.is_final and not tree.repo.layout.find(name):
            message = (
                f"The specification {name} is not frozen, because no version of the schema has that name."
            )
            first = next(page for page in tree.sources.values() if is_in_version(tree, page.name, name))
            fix = "If it belongs to a release, give it that name and run `specmill freeze`."
            yield Finding(RuleName.VERSION_NOT_FROZEN, message, first.path, fix=fix, level="warning")
