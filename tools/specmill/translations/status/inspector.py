"""Everything that is wrong with one translation."""

from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from specmill.core.files import digest
from specmill.core.findings import Finding, Level
from specmill.docs.cache import Cache
from specmill.docs.links import Links
from specmill.docs.page import Page
from specmill.docs.pairing import Suggestions
from specmill.docs.record import stamps
from specmill.docs.sections.align import Pair
from specmill.docs.sections.changes import Slot
from specmill.docs.sections.matching import Match, match_sections
from specmill.docs.tree import Tree
from specmill.translations.compare.link_rules import link_problems
from specmill.translations.compare.structure import structure_problems
from specmill.translations.status.states import Row


class _Compared(msgspec.Struct, array_like=True):
    """How the sections match, and the structural problems, in a form that can be cached."""

    pairs: list[Pair]
    problems: list[tuple[str, str, int | None, str | None, Level]]


class Inspector:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.links = Links(tree)
        self._suggestions: dict[str, Suggestions] = {}
        self._compared = Cache(tree.repo, "structure", _Compared)
        self._rivals = {
            page: (source, pages)
            for claims in tree.claims.values()
            for source, pages in claims.items()
            if len(pages) > 1
            for page in pages
        }

    def problems(self, row: Row) -> list[Finding]:
        found = dict.fromkeys(self._problems(row, row.page)) if row.page else {}
        return sorted(found, key=lambda finding: finding.line or 0)

    def save_cache(self) -> None:
        self._compared.save()

    def likely_source(self, orphan: Page) -> Page | None:
        tree, tag = self._tree, orphan.language.tag
        if tag not in self._suggestions:
            unpaired = (source for name, source in tree.sources.items() if not tree.translation(tag, name))
            self._suggestions[tag] = Suggestions(unpaired)
        return self._suggestions[tag].likely_source(orphan)

    def _problems(self, row: Row, page: Page) -> Iterator[Finding]:
        yield from filter(None, [page.fault])
        yield from self._pairing_problems(page)
        source = row.source
        if not (source and page.readable):
            return
        if not source.readable:
            message = f"Its source, {self._tree.repo.relative(source.path)}, cannot be read."
            yield Finding("source-unreadable", message, page.path, 1, fix="Repair that.", level="warning")
            return
        if not self._is_plainly_sound(row, page, source):
            key = digest(
                page.digest, source.digest, page.name[-1] + source.name[-1], repr(stamps(row.baseline))
            )
            compared = self._compared.get(key, partial(_compare, page, source, row.slots))
            matches = [Match(None if slot is None else row.slots[slot], own) for slot, own in compared.pairs]
            for rule, message, line, fix, level in compared.problems:
                yield Finding(rule, message, page.path, line, fix=fix, level=level)
            yield from link_problems(self.links, page, source, matches)
            yield from _untranslated(row, page, matches)

    def _is_plainly_sound(self, row: Row, page: Page, source: Page) -> bool:
        """The usual case, which needs no comparison of sections."""
        return (
            page.outline.skeleton == source.outline.skeleton
            and not (
                row.copy or row.untranslated or (source.outline.labels and page.outline.undefined_labels)
            )
            and not any(self.links.fault(page, link.target) for link in page.outline.links)
        )

    def _pairing_problems(self, page: Page) -> Iterator[Finding]:
        tree, relative = self._tree, self._tree.repo.relative
        declared = page.outline.declared_source
        if (
            declared
            and not tree.source_index.named(declared, page.language, page.name)
            and "://" not in declared
        ):
            message, fix = f"The front matter's source, {declared}, is not a page.", "Correct or remove it."
            yield Finding("source-unknown", message, page.path, 1, fix=fix, level="warning")
        if page in self._rivals:
            source, pages = self._rivals[page]
            others = ", ".join(relative(other.path) for other in pages[:4] if other is not page)
            message = f"Both this page and {others} claim the source {relative(tree.sources[source].path)}."
            fix = "Delete one, or name its own source with `specmill translations mark --source`."
            yield Finding("source-claimed-twice", message, page.path, 1, fix=fix)
        elif not page.source:
            likely = self.likely_source(page)
            name = relative(likely.path) if likely else "SOURCE"
            message = f"This page has no source.{f' It is likely {name}.' if likely else ''}"
            fix = f"Settle it with `specmill translations mark --source {name} {relative(page.path)}`."
            yield Finding("orphan", message, page.path, 1, fix=fix, level="warning")


def _compare(page: Page, source: Page, slots: Sequence[Slot]) -> _Compared:
    matches = match_sections(page, source, slots)
    places = iter(range(len(slots)))
    found = structure_problems(page, source, matches)
    return _Compared(
        [(next(places) if slot else None, own) for slot, own in matches],
        [(each.rule, each.message, each.line, each.fix, each.level) for each in found],
    )


def _untranslated(row: Row, page: Page, matches: Sequence[Match]) -> Iterator[Finding]:
    left = {section.line for section in row.untranslated}
    lines = [
        page.outline.sections[own].line
        for slot, own in matches
        if slot and slot.new and slot.new.line in left and own is not None
    ]
    what = "page" if row.copy else "section"
    message = f"This {what} is still in the source's language, and does not count as translated."
    for line in [1] if row.copy else lines:
        yield Finding("untranslated", message, page.path, line, fix="Translate it.", level="warning")
