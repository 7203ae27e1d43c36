"""Finds the translation of each source, also where the source has been renamed and edited."""

import posixpath
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from specmill.docs.languages import Language
from specmill.docs.page import Page
from specmill.docs.record import Stamp
from specmill.docs.tree import Tree
from specmill.translations.exchange.plan.assigning import can_move
from specmill.translations.status.history import history_of
from specmill.translations.status.inspector import inspector_of
from specmill.translations.status.states import Row, rows_of

_SAME_HEADING = 0.6
"""How much a section counts as kept if only its heading is."""


def rows_by_source(tree: Tree, language: Language, started: Collection[str]) -> dict[str, Row]:
    """A row for each source, and for each orphan whose lost source is known, by the name of that source.

    An orphan goes to the source that has taken the place of its own, unless that is one to be `started`.
    Rows with a page that cannot be read are left out.
    """
    known = {row.page: row for row in rows_of(tree, tree.pages.get(language.tag, {}).values()) if row.page}
    rows = {}
    for name, source in tree.sources.items():
        page = tree.translation(language.tag, name)
        rows[name] = known[page] if page else Row(inspector_of(tree), language.tag, source, None)
    for page, row in known.items():
        lost = _former_source(page)
        baseline = () if row.source or lost in rows else _lost_sections(tree, page)
        if baseline:
            unclaimed = (each.source for each in rows.values() if each.source and not each.page)
            heirs = (each for each in unclaimed if each.name not in started and can_move(lost, each.name))
            heir = _heir(baseline, heirs)
            rows[heir.name if heir else lost] = replace(
                row, source=heir, baseline=baseline, marked=bool(page.record)
            )
    return {
        name: row
        for name, row in rows.items()
        if not any(page.fault for page in (row.source, row.page) if page)
    }


def followed_name(tree: Tree, page: Page, source: Page | None) -> str:
    """The name that a page should have. It follows its source into another folder, and to another name
    unless its own is translated."""
    former = _former_source(page)
    is_renamed = former not in tree.sources and (page.record or not page.source)
    if not (source and is_renamed) or posixpath.dirname(page.name) != posixpath.dirname(former):
        return page.name
    moved = posixpath.join(posixpath.dirname(source.name), posixpath.basename(page.name))
    name = source.name if page.name == former else moved
    return page.name if tree.path_of(page.language, name).exists() else name


def _former_source(page: Page) -> str:
    return page.record.source if page.record else page.name


def _lost_sections(tree: Tree, orphan: Page) -> Sequence[Stamp]:
    """Those in its record, or else those of the source of its name when it was last committed."""
    if orphan.record:
        return orphan.record.sections
    history = history_of(tree)
    commit = history.last_edit(orphan.path) if history and not history.checkout.is_shallow else None
    data = history.at(commit, tree.path_of(tree.languages.base, orphan.name)) if history and commit else None
    return history.page_with(orphan, data).outline.sections if history and data else ()


def _heir(lost: Sequence[Stamp], sources: Iterable[Page]) -> Page | None:
    """The source that has kept more than half of the lost one's sections."""

    def kept(source: Page) -> float:
        now = source.outline.sections[1:]
        hashes, titles = {each.hash for each in now}, {each.title for each in now}
        return sum(1 if each.hash in hashes else _SAME_HEADING * (each.title in titles) for each in lost[1:])

    best = max(sources, key=kept, default=None)
    return best if best and kept(best) > len(lost[1:]) / 2 else None
