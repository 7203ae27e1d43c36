"""Checks that released schemas, and the pages released with them, are as they were released."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.specification import specification_versions
from specmill.docs.tree import Tree, read_tree
from specmill.release.frozen.pages import PageChange, changed_pages, is_in_version, pages_of
from specmill.release.frozen.schemas import differences
from specmill.release.releases import is_numberless
from specmill.release.stored.copies import copies_folder, frozen_copy
from specmill.release.stored.record import ReleaseEntry, read_record, record_path
from specmill.release.tags import is_unmerged
from specmill.release.transaction.commit import read_journal
from specmill.repo.frozen import FrozenFiles, checksum, commit_that_brought, compact_json
from specmill.repo.root import Repo
from specmill.repo.sources import CommittedFiles, FileSource, WorkingFiles
from specmill.repo.version import Version
from specmill.repo.version_names import parse_version_name
from specmill.schema.jsonfile import read_from

PAGES_NOT_FROZEN = "pages-not-frozen"

_MOST_DIFFERENCES = 20


def check_frozen(repo: Repo, tree: Tree | None = None) -> Iterator[Finding]:
    """An error for each released file that changed or went, and for each release whose pages are not frozen.

    A release that is not recorded gets a warning. Pass the docs if they have been read already.
    """
    try:
        entries, releases = read_record(repo), repo.layout.releases
    except SpecmillError as error:
        yield error.finding
        return
    files = _FileCheck(repo)
    for entry in entries:
        yield from files.findings(entry)
        tree = tree or read_tree(repo, save_cache=False)
        yield from (_page_finding(tree, entry, change) for change in changed_pages(tree, entry))
        yield from _not_taggable(repo, entry)
        if not entry.pages and (pages := pages_of(tree, entry.version_name)):
            message = (
                f"The specification of {entry.label} is not frozen, so an edit to it would go unnoticed."
            )
            fix = "See that its pages are as they were released. Then run `specmill freeze`, and commit."
            yield Finding(PAGES_NOT_FROZEN, message, next(iter(pages.values())).path, fix=fix)
    recorded = {repo.layout.find(entry.version_name) for entry in entries}
    yield from (_not_frozen(repo, version, entries) for version in releases if version not in recorded)
    if entries and tree:
        yield from _specifications_of_no_release(tree)


def _not_taggable(repo: Repo, entry: ReleaseEntry) -> Iterator[Finding]:
    """Warns that the draft has moved on beneath a release, on its own branch or in the merge."""
    tag, checkout = entry.tag_on_merge, repo.checkout
    version = repo.layout.find(entry.version_name) if tag else None
    if not (checkout and version and isinstance(version.source, FrozenFiles)):
        return
    commit = commit_that_brought(checkout, repo.layout.records, tag)
    is_on_default = checkout.run("branch", "--show-current") == checkout.default_branch
    # The merge will bring all that this branch has.
    if not is_on_default and is_unmerged(repo, checkout, tag):
        commit = checkout.resolve("HEAD")
    for path in schema_changed_at(repo, entry, CommittedFiles(checkout, commit, commit)) if commit else ():
        message = f"This file changed after {entry.label} was made, so its merge cannot get the tag {tag}."
        yield Finding("merge-changed-release", message, path, fix=untaggable_fix(tag), level="warning")


def untaggable_fix(tag: str) -> str:
    return (
        "Before the merge, drop the release's commit and release again on top of the default branch. "
        f"After it, run `git tag {tag} COMMIT` for the commit that --no-tag made, or revert the merge."
    )


def schema_changed_at(repo: Repo, entry: ReleaseEntry, source: FileSource) -> Iterator[Path]:
    """The files of the release's schema that a commit does not hold as recorded."""
    checksums = entry.checksums(repo)
    for path, released in checksums.items():
        try:
            if checksum(compact_json(read_from(source, path).value)) != released:
                yield path
        except SpecmillError:
            yield path
    layout = repo.layout
    version = layout.draft_at(source.commit) if layout.releases_are_tags else layout.find(entry.version_name)
    files = version.files.values() if version else ()
    yield from (path for path in files if path not in checksums and source.is_file(path))


def _specifications_of_no_release(tree: Tree) -> Iterator[Finding]:
    for name in specification_versions(tree.repo, tree.sources):
        parsed = parse_version_name(name)
        if parsed and parsed.is_final and not tree.repo.layout.find(name):
            message = (
                f"The specification {name} is not frozen, because no version of the schema has that name."
            )
            first = next(page for page in tree.sources.values() if is_in_version(tree, page.name, name))
            fix = "If it belongs to a release, give it that name and run `specmill freeze`."
            yield Finding("version-not-frozen", message, first.path, fix=fix, level="warning")


class _FileCheck:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._intact: set[tuple[bytes | None, str]] = set()
        """Contents that are known to have a checksum. From tag to tag, most files stay the same."""

    def findings(self, entry: ReleaseEntry) -> Iterator[Finding]:
        layout = self._repo.layout
        version = layout.find(entry.version_name)
        if not version and layout.releases_are_tags:
            yield from self._missing_tag(entry)
            return
        source = version.source if version else WorkingFiles()
        checksums = entry.checksums(self._repo)
        for path, released in checksums.items():
            yield from self._changes(entry, source, path, released, self._fix(entry, version, path))
        for path in version.files.values() if version else ():
            if path not in checksums:
                message = f"{entry.label} was released without this file."
                yield Finding(
                    "frozen-changed", message, source.shown(path), fix=self._fix(entry, version, path)
                )

    def _missing_tag(self, entry: ReleaseEntry) -> Iterator[Finding]:
        checkout, tag = self._repo.checkout, self._repo.layout.tag_for(entry.version_name)
        journal = read_journal(checkout) if checkout else None
        # A hook of the release's own commit sees the record before there is a tag.
        if not (journal and journal.tag == tag):
            message = f"{entry.label} was released as the tag {tag}, which this clone lacks."
            fix = "Run `git fetch --tags`. If the tag was never pushed, push it from where it was made."
            if entry.tag_on_merge:
                folder = self._repo.relative(copies_folder(self._repo))
                fix = f"Run `git fetch --tags`. If it is not tagged yet, restore its copy in {folder}/."
            yield Finding("frozen-missing", message, record_path(self._repo), fix=fix)

    def _fix(self, entry: ReleaseEntry, version: Version | None, path: Path) -> str:
        layout = self._repo.layout
        if version and version.tag:
            undo = f"The tag {version.tag} has moved: move it back."
        elif not layout.draft:
            undo = "Restore the release with git, and make the change in a new version."
        elif version and layout.renamed(path, version, layout.draft.name) == path:
            undo = "Restore it with git, and give the draft its own copy to edit."
        else:
            undo = "Restore the release with git, and edit the draft."
        return f"{undo} {_or_correct(entry)}"

    def _changes(
        self, entry: ReleaseEntry, source: FileSource, path: Path, released: str, fix: str
    ) -> Iterator[Finding]:
        shown, content = source.shown(path), source.read(path)
        if content is None:
            yield _gone(entry, shown)
            return
        if (content, released) in self._intact:
            return
        try:
            file = read_from(source, path)
        except SpecmillError as error:
            message = f"{_has_changed(entry)} {error.finding.message}"
            yield Finding("frozen-changed", message, shown, error.finding.line, fix=fix)
            return
        if checksum(compact_json(file.value)) == released:
            self._intact.add((content, released))
            return
        copy = frozen_copy(self._repo, released, "json")
        found = (
            list(islice(differences(json.loads(copy), file.value, ""), _MOST_DIFFERENCES + 1)) if copy else []
        )
        lines = (f"{pointer or 'the root'}: {text}" for pointer, text in found)
        line = file.line(found[0][0]) if found else None
        yield Finding("frozen-changed", _what_changed(self._repo, entry, lines), shown, line, fix=fix)


def _page_finding(tree: Tree, entry: ReleaseEntry, change: PageChange) -> Finding:
    if not change.page:
        return _gone(entry, tree.path_of(tree.languages.base, change.name))
    message = f"{entry.label} was released without this page."
    if change.released:
        message = _what_changed(
            tree.repo, entry, (f"line {line}: {text}" for line, text in change.differences)
        )
    fix = f"Restore the release with git, and edit the draft. {_or_correct(entry)}"
    line = change.differences[0][0] if change.differences else None
    return Finding("frozen-changed", message, change.page.path, line, fix=fix)


def _what_changed(repo: Repo, entry: ReleaseEntry, found: Iterable[str]) -> str:
    lines = list(found)
    if not lines:
        folder = repo.relative(copies_folder(repo))
        return f"{_has_changed(entry)} Its copy in {folder}/ is gone, so the difference cannot be shown."
    if len(lines) > _MOST_DIFFERENCES:
        lines[_MOST_DIFFERENCES:] = ["and more"]
    return "\n  ".join([_has_changed(entry), *lines])


def _has_changed(entry: ReleaseEntry) -> str:
    return f"This file was released in {entry.label}, and has changed."


def _gone(entry: ReleaseEntry, path: Path) -> Finding:
    fix = f"Restore it with git. A release is never withdrawn; to correct one, use {_errata_command(entry)}."
    return Finding("frozen-missing", f"This file was released in {entry.label}, and is gone.", path, fix=fix)


def _or_correct(entry: ReleaseEntry) -> str:
    return f"To keep this as a correction, run {_errata_command(entry)}."


def _errata_command(entry: ReleaseEntry) -> str:
    return f'`specmill errata {entry.version_name} --reason "..."`'


def _not_frozen(repo: Repo, version: Version, entries: tuple[ReleaseEntry, ...]) -> Finding:
    fix = "Run `specmill freeze` to record it now; the next release records it too."
    if is_numberless(version, entries):
        fix = "It is older than the last release, so it can get no number. Rename or remove it."
    elif not repo.layout.draft:
        fix = "When it is ready, run `specmill release`."
    message = f"{version.name} is not frozen, because {repo.relative(record_path(repo))} does not list it."
    return Finding("version-not-frozen", message, version.path, fix=fix, level="warning")
