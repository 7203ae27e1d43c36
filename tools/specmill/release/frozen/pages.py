"""The frozen form of the specification's pages, and where a page differs from it.

The checksum is of the text itself, so it does not depend on how Markdown is read. Only a page whose
checksum differs is parsed, together with its frozen copy, to see whether it was merely reflowed.
"""

from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from specmill.core.findings import SpecmillError
from specmill.docs.markdown.document import Unit
from specmill.docs.page import Page
from specmill.docs.reading import read_parts
from specmill.docs.specification import specification_version
from specmill.docs.tree import Tree
from specmill.release.frozen.schemas import replacement
from specmill.release.stored.copies import frozen_copy, new_copies
from specmill.release.stored.record import ReleaseEntry
from specmill.repo.frozen import checksum
from specmill.repo.root import Repo
from specmill.repo.sources import FileSource
from specmill.repo.version_names import without_v
from specmill.schema.values import brief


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
            found = [] if copy is None else list(differences(copy, page.data, page.path))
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
            if copy is None or data is None or any(differences(copy, data, path)):
                yield path


def differences(old: bytes, new: bytes, path: Path) -> Iterator[tuple[int, str]]:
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
