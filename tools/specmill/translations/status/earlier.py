"""Finds in git the earlier states of a source and of its translation."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import takewhile

from specmill.core.cache import Cache, CachedTable
from specmill.core.files import digest
from specmill.docs.names import version_of
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.record import Stamp, fingerprint
from specmill.docs.sections.changes import same_content
from specmill.docs.tree import Tree
from specmill.repo.settings.schema import DRAFT
from specmill.translations.status.clearing import translated_hashes
from specmill.translations.status.history import History, history_of


def earlier_sections(tree: Tree, page: Page, hashes: Collection[str]) -> dict[str, tuple[Page, int]]:
    """Those sections of a translation's source that can be found by their hashes, which outlive a squash
    or a rebase: each as a version of the source, and its place there."""
    found: dict[str, tuple[Page, int]] = {}
    for source in _source_versions(tree, page) if hashes else ():
        for index, section in enumerate(source.outline.sections):
            if section.hash in hashes and section.hash not in found:
                found[section.hash] = source, index
        if len(found) == len(hashes):
            break
    return found


def source_with_fingerprint(tree: Tree, page: Page, wanted: str) -> Page | None:
    """A translation's source, now or earlier, in the state that has this fingerprint."""
    versions = _source_versions(tree, page)
    return next((source for source in versions if fingerprint(source.outline.sections) == wanted), None)


def _source_versions(tree: Tree, page: Page) -> Iterator[Page]:
    source = tree.sources.get(page.source or "")
    if source:
        yield source
    history = history_of(tree)
    names = [name for name in (page.source, page.record and page.record.source) if name]
    if names and (version := version_of(names[0])):
        # A released page was copied from the draft, or from another version, which has its history.
        others = (DRAFT, tree.repo.layout.settings.draft, *filter(None, map(version_of, tree.sources)))
        names += [names[0].replace(f"/{version}/", f"/{other}/", 1) for other in others]
    for path in (tree.path_of(tree.languages.base, name) for name in dict.fromkeys(names)):
        if history and ".." not in path.parts and path.is_relative_to(tree.layout.directory):
            yield from (history.page_with(source or page, data) for data in history.versions(path))


def translation_at_mark(tree: Tree, page: Page, baseline: Sequence[Stamp]) -> tuple[str, ...] | None:
    """What `Record.translated` would say of each stamp, going by the commit that wrote the mark that
    `baseline` comes from. For a page that has none, by its last commit. None where git cannot tell."""
    history = history_of(tree)
    if not history:
        return None
    is_recorded = bool(page.record and same_content(page.record.sections, baseline))

    def mark_of(version: Page) -> object:
        return version.outline.record if is_recorded else version.outline.translated_from

    versions = history.earlier_pages(page)
    if mark_of(page):
        at_mark = [None, *takewhile(lambda version: mark_of(version) == mark_of(page), versions)][-1]
    else:
        at_mark = next(versions, None)
    source = tree.sources.get(page.source or "")
    if not (at_mark and at_mark.readable and source and source.readable):
        return None
    return translated_hashes(at_mark, source, baseline)


def sources_at_last_edit(tree: Tree, pairs: Sequence[tuple[Page, Page]]) -> dict[Page, tuple[Section, ...]]:
    """For each translation with its source, the source's sections at the translation's last commit."""
    history = history_of(tree) if pairs else None
    # In a shallow clone every file seems to have been written in the oldest commit.
    if not history or history.checkout.is_shallow:
        return {}
    by_key = {digest(history.head, ascii((page.path, source.path))): (page, source) for page, source in pairs}
    languages = " ".join(sorted({page.language.tag for page, _ in pairs}))
    cache = Cache(tree.repo.root, "translations", writable=tree.save_cache)
    table = CachedTable(cache, f"sources at last edit, {languages}", tuple[Section, ...])
    found = table.get_many(by_key, partial(_read_at_last_edit, history))
    table.save()
    return {page: found[key] for key, (page, _) in by_key.items()}


def _read_at_last_edit(history: History, pairs: list[tuple[Page, Page]]) -> list[tuple[Section, ...]]:
    # The parser is slow to import, and a report whose pages are all cached does not need it.
    from specmill.docs.batch import read_outlines

    commits = [history.last_edit(page.path) for page, _ in pairs]
    sources = [source for _, source in pairs]
    texts = [
        history.at(commit, source.path) if commit else None
        for commit, source in zip(commits, sources, strict=True)
    ]
    known = {source.data: source.outline.sections for source in sources}
    unknown = {
        data: source.path
        for data, source in zip(texts, sources, strict=True)
        if data is not None and data not in known
    }
    known |= zip(unknown, (outline.sections for outline in read_outlines(list(unknown.items()))), strict=True)
    return [() if data is None else known[data] for data in texts]
