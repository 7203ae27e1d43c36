"""The copy that `.frozen/` keeps of a released file.

With the copy, a change can be shown in a shallow clone, after a rewrite of history, and without git.

The frozen form of a schema's files, and where a file differs from it.

The frozen form of the specification's pages, and where a page differs from it.

The checksum is of the text itself, so it does not depend on how Markdown is read. Only a page whose
checksum differs is parsed, together with its frozen copy, to see whether it was merely reflowed.

Checks that released schemas, and the pages released with them, are as they were released.
"""

import gzip
import json
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.document import Unit
from specmill.docs.names import specification_version, specification_versions
from specmill.docs.page import Page, read_parts
from specmill.docs.tree import Tree, read_tree
from specmill.release.record import ReleaseEntry, read_record, record_path
from specmill.release.releases import is_numberless, is_unmerged
from specmill.release.transaction import read_journal
from specmill.repo.frozen import (
    FROZEN_FOLDER,
    FrozenFiles,
    Suffix,
    checksum,
    commit_that_brought,
    compact_json,
    copy_path,
    read_copy,
)
from specmill.repo.root import Repo
from specmill.repo.sources import CommittedFiles, FileSource, WorkingFiles
from specmill.repo.version import Version, parse_version_name, without_v
from specmill.schema.jsonfile import JsonFile, read_from
from specmill.schema.model import Schema
from specmill.schema.values import Json, brief, child_pointer


def copies_folder(repo: Repo) -> Path:
    return repo.layout.records / FROZEN_FOLDER


def frozen_copy(repo: Repo, wanted: str, suffix: Suffix) -> bytes | None:
    """The content that has this checksum, unless its copy is gone or damaged."""
    return read_copy(repo.layout.records, wanted, suffix)


def new_copies(repo: Repo, contents: Iterable[bytes], suffix: Suffix) -> dict[Path, bytes]:
    """The files to write, so that there is a copy of each of the contents."""
    return {
        copy_path(repo.layout.records, checksum(content), suffix): gzip.compress(content, mtime=0)
        for content in contents
        if frozen_copy(repo, checksum(content), suffix) is None
    }


def freeze_schema(repo: Repo, entry: ReleaseEntry, schema: Schema) -> tuple[ReleaseEntry, dict[Path, bytes]]:
    """The entry with the checksums of the schema's files as they are now, and the copies to write."""
    files = (file for file in schema.files if not _is_borrowed(repo, schema, file))
    contents = {file.path: compact_json(file.value) for file in files}
    checksums = {path: checksum(content) for path, content in contents.items()}
    return entry.with_checksums(repo, checksums), new_copies(repo, contents.values(), "json")


def _is_borrowed(repo: Repo, schema: Schema, file: JsonFile) -> bool:
    """A tag may read another project's schema from the working tree, which must stay free to change."""
    is_vendored = any(map(file.path.is_relative_to, repo.layout.refs))
    return repo.layout.releases_are_tags and is_vendored and file.path not in schema.version.files.values()


def schema_differences(old: Json, new: Json, pointer: str) -> Iterator[tuple[str, str]]:
    """Each place where two values are not written alike, and what happened there."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            place = child_pointer(pointer, key)
            if key not in new:
                yield place, f"removed {brief(old[key])}"
            elif key not in old:
                yield place, f"added {brief(new[key])}"
            else:
                yield from schema_differences(old[key], new[key], place)
        if [key for key in old if key in new] != [key for key in new if key in old]:
            yield pointer, "the keys are in another order"
    elif isinstance(old, list) and isinstance(new, list):
        yield from _item_differences(old, new, pointer)
    elif repr(old) != repr(new):
        yield pointer, replacement(old, new)


def _item_differences(old: list[Json], new: list[Json], pointer: str) -> Iterator[tuple[str, str]]:
    if len(old) != len(new):
        before, after = set(map(repr, old)), set(map(repr, new))
        found = [(pointer, f"removed {brief(item)}") for item in old if repr(item) not in after]
        found += [(pointer, f"added {brief(item)}") for item in new if repr(item) not in before]
        yield from found or [(pointer, f"had {len(old)} items, now {len(new)}")]
        return
    for index, (was, now) in enumerate(zip(old, new, strict=True)):
        yield from schema_differences(was, now, child_pointer(pointer, index))


def replacement(old: Json, new: Json) -> str:
    """What a value was and what it is, each cut short."""
    if isinstance(old, str) and isinstance(new, str):
        # In a long description, start shortly before the first changed character.
        alike = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
        start = (min(len(old), len(new)) if alike is None else alike) - 20
        if start > 0:
            old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"was {brief(old, 80)}, now {brief(new, 80)}"


class PageChange(NamedTuple):
    name: str
    page: Page | None
    """None for a page that is gone."""
    released: str | None
    """The recorded checksum. None for a page that the release did not have."""
    differences: list[tuple[int, str]]
    """Each line that changed, and how. Empty where the frozen copy is gone."""


def is_in_version(tree: Tree, name: str, version: str) -> bool:
    """Whether a page or file of the docs belongs to that version of the specification."""
    return without_v(specification_version(tree.repo, name) or "") == without_v(version)


def ignored_by_git(repo: Repo, paths: Iterable[Path]) -> set[Path]:
    """Those of the paths, which need not exist yet, that git would leave out of a commit."""
    checkout = repo.checkout
    # Git refuses to answer for a path behind a link.
    real = {path: path.parent.resolve() / path.name for path in paths}
    if not (checkout and real):
        return set()
    ignored = checkout.ignored(path for path in real.values() if path.is_relative_to(checkout.root))
    return {path for path in real if real[path] in ignored}


def pages_of(tree: Tree, version: str) -> dict[str, Page]:
    """A version's pages in the base language, by name, without those that a tool writes on each build."""
    pages = {name: page for name, page in tree.sources.items() if is_in_version(tree, name, version)}
    ignored = ignored_by_git(tree.repo, (page.path for page in pages.values()))
    return {
        name: page for name, page in pages.items() if not (page.outline.generated or page.path in ignored)
    }


def freeze_pages(
    repo: Repo, entry: ReleaseEntry, pages: Mapping[str, bytes]
) -> tuple[ReleaseEntry, dict[Path, bytes]]:
    """The entry with the checksums of these pages, and the copies to write."""
    texts = {name: _plain(pages[name]) for name in sorted(pages)}
    checksums = {name: checksum(text) for name, text in texts.items()}
    return replace(entry, pages=checksums), new_copies(repo, texts.values(), "md")


def changed_pages(tree: Tree, entry: ReleaseEntry) -> Iterator[PageChange]:
    """Each page of a release that was edited, removed or added since its pages were frozen."""
    if not entry.pages:
        return
    for name, released in entry.pages.items():
        page = tree.sources.get(name)
        if not page:
            yield PageChange(name, None, released, [])
        elif checksum(_plain(page.data)) != released:
            copy = frozen_copy(tree.repo, released, "md")
            found = [] if copy is None else list(page_differences(copy, page.data, page.path))
            if found or copy is None:
                yield PageChange(name, page, released, found)
    if any(
        is_in_version(tree, name, entry.version_name) and name not in entry.pages for name in tree.sources
    ):
        present = pages_of(tree, entry.version_name)
        yield from (
            PageChange(name, page, None, []) for name, page in present.items() if name not in entry.pages
        )


def pages_changed_at(tree: Tree, entry: ReleaseEntry, source: FileSource) -> Iterator[Path]:
    """The pages of a release that a commit has edited, removed or added."""
    for name in entry.pages | pages_of(tree, entry.version_name):
        path, released = tree.path_of(tree.languages.base, name), entry.pages.get(name)
        data = source.read(source.locate(path) or path)
        if (None if data is None else checksum(_plain(data))) != released:
            copy = frozen_copy(tree.repo, released, "md") if released else None
            if copy is None or data is None or any(page_differences(copy, data, path)):
                yield path


def page_differences(old: bytes, new: bytes, path: Path) -> Iterator[tuple[int, str]]:
    """Each line of `new` at which it says something else than `old`, and what. Wrapping does not count."""
    if _plain(old) == _plain(new):
        return
    try:
        before, after = _units(old, path), _units(new, path)
    except SpecmillError as error:
        yield error.finding.line or 1, error.finding.message
        return
    matcher = SequenceMatcher(None, [unit.text for unit in before], [unit.text for unit in after])
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action == "equal":
            continue
        removed, added = before[old_start:old_end], after[new_start:new_end]
        next_line = after[min(new_end, len(after) - 1)].line if after else 1
        yield from (
            (now.line, replacement(was.text, now.text)) for was, now in zip(removed, added, strict=False)
        )
        yield from ((unit.line, f"added {brief(unit.text, 80)}") for unit in added[len(removed) :])
        yield from ((next_line, f"removed {brief(unit.text, 80)}") for unit in removed[len(added) :])


def _units(data: bytes, path: Path) -> list[Unit]:
    return [unit for part in read_parts(data, path) for unit in part.units]


def _plain(data: bytes) -> bytes:
    """The text without what a checkout or an editor changes unasked."""
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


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
        tree = tree or read_tree(repo)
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
            list(islice(schema_differences(json.loads(copy), file.value, ""), _MOST_DIFFERENCES + 1))
            if copy
            else []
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
