"""Plans every page of one language, and settles which of the planned changes can be made."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from specmill.docs.languages import Language
from specmill.docs.page import Page
from specmill.docs.record import Record
from specmill.docs.tree import Tree
from specmill.translations.compare.copies import SENTENCE_WORDS
from specmill.translations.exchange.plan.assigning import Need, assign_sections, can_move
from specmill.translations.exchange.plan.bitext import (
    TranslatedSection,
    is_unsettled,
    read_translation,
    signature,
)
from specmill.translations.exchange.plan.earlier import SourceTexts
from specmill.translations.exchange.plan.memory import Memory
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan
from specmill.translations.exchange.plan.pieces import Comparer
from specmill.translations.exchange.text.blocks import Block, Document
from specmill.translations.exchange.text.relinking import Relinker
from specmill.translations.exchange.text.wording import words_of
from specmill.translations.status.inspector import inspector_of
from specmill.translations.status.states import Row, rows_of

_NARROWEST_WRAP = 60


def plan_language(
    tree: Tree, texts: SourceTexts, language: Language, names: Mapping[str, str] | None = None
) -> dict[str, PagePlan]:
    """A plan for each source by its name, and for each marked orphan by the name of its lost source.

    A page that cannot be read has none. `names` are those of the pages to be started, by their sources.
    """
    names = names or {}
    rows = _rows(tree, language, names)
    plans = {name: _page_plan(tree, texts, language, row, names.get(name)) for name, row in rows.items()}
    translations = {name: read_translation(texts, row, row.page) for name, row in rows.items() if row.page}
    needs = {
        name: [
            Need(name, i, section, texts.sections(row.source)[i])
            for i, section in enumerate(row.source.outline.sections)
        ]
        for name, row in rows.items()
        if row.source
    }
    every_need = [need for own in needs.values() for need in own]
    assign_sections(every_need, translations)
    home = {section: name for name, sections in translations.items() for section in sections}
    serves = {need.base: need.blocks for need in every_need if need.base and home[need.base] == need.name}
    for section in home:
        section.pair_up(serves.get(section))
    arrivals = _arrivals(every_need)
    _lend_whole_sections(every_need, home)
    memory = Memory(home)
    unmoved = {name: plan.name for name, plan in plans.items() if plan.page and plan.page.name == plan.name}
    for name, plan in plans.items():

        @cache
        def relinker(section: TranslatedSection, name: str = name) -> Relinker:
            return Relinker(section.page.name, plans[name].name, name, unmoved)

        def has_left(block: Block, name: str = name) -> bool:
            return any(can_move(name, destination) for destination in arrivals.get(block.key, ()))

        plan.sections = _sections(
            Comparer(memory, relinker, has_left), needs.get(name, []), translations.get(name, [])
        )
    return plans


def _rows(tree: Tree, language: Language, started: Collection[str]) -> dict[str, Row]:
    known = rows_of(tree, tree.pages.get(language.tag, {}).values())
    by_page = {row.page: row for row in known}
    rows = {}
    for name, source in tree.sources.items():
        page = tree.translation(language.tag, name)
        rows[name] = by_page[page] if page else Row(inspector_of(tree), language.tag, source, None)
    for row in known:
        record = row.page.record if row.page and not row.source else None
        if record and record.source not in rows:
            unclaimed = (each.source for each in rows.values() if each.source and not each.page)
            heir = _heir(record, (source for source in unclaimed if source.name not in started))
            rows[heir.name if heir else record.source] = replace(
                row, source=heir, baseline=record.sections, marked=True
            )
    return {
        name: row
        for name, row in rows.items()
        if all(each.readable for each in (row.source, row.page) if each)
    }


def _heir(record: Record, sources: Iterable[Page]) -> Page | None:
    """The source without a translation that an orphan's own has become, after a rename and an edit."""
    recorded, lost = record.sections[1:], record.source

    def kept(source: Page) -> float:
        now = source.outline.sections[1:]
        hashes, titles = {each.hash for each in now}, {each.title for each in now}
        return sum(1 if each.hash in hashes else 0.6 * (each.title in titles) for each in recorded)

    best = max((source for source in sources if can_move(lost, source.name)), key=kept, default=None)
    return best if best and kept(best) > len(recorded) / 2 else None


def _page_plan(tree: Tree, texts: SourceTexts, language: Language, row: Row, name: str | None) -> PagePlan:
    shown = row.page or row.source
    assert shown
    name = _followed_name(tree, row.page, row.source) if row.page else name or shown.name
    width = _wrap_width(texts.document(row.source)) if row.source else None
    path = tree.path_of(language, name)
    return PagePlan(
        language,
        row.source,
        row.page,
        name,
        path,
        texts.document(shown),
        tuple(row.baseline),
        width=width,
        is_marked=row.marked,
        is_unsettled=is_unsettled(texts, row),
    )


def _followed_name(tree: Tree, page: Page, source: Page | None) -> str:
    """A page follows its source into another folder, and to another name unless its own is translated."""
    if not (page.record and source) or page.record.source in tree.sources:
        return page.name
    if posixpath.dirname(page.name) != posixpath.dirname(page.record.source):
        return page.name
    moved = posixpath.join(posixpath.dirname(source.name), posixpath.basename(page.name))
    name = source.name if page.name == page.record.source else moved
    return page.name if tree.path_of(page.language, name).exists() else name


def _wrap_width(document: Document) -> int | None:
    paragraphs = [block.written.split("\n") for block in document.blocks if block.family[0] == "paragraph"]
    widest = max((len(line) for lines in paragraphs for line in lines[:-1] if " " in line), default=0)
    return widest if widest >= _NARROWEST_WRAP else None


def _arrivals(needs: Iterable[Need]) -> dict[str, set[str]]:
    """For each sentence that is new to a section, the sources in which it is."""
    found: dict[str, set[str]] = defaultdict(set)
    for need in needs:
        had = set(need.base.signature or ()) if need.base else set()
        for block in need.blocks:
            if block.key not in had and len(words_of(block.body)) >= SENTENCE_WORDS:
                found[block.key].add(need.name)
    return found


def _lend_whole_sections(needs: Iterable[Need], translated: Iterable[TranslatedSection]) -> None:
    """A section that is translated elsewhere is taken whole, with the translator's own code and notes."""

    def is_translated(section: TranslatedSection) -> bool:
        return not section.faults and not any(
            doubtful
            or (source and own and source.texts and section.is_untranslated(source.body, own.body, False))
            for source, own, doubtful in section.pairs
        )

    best_last = sorted(translated, key=lambda section: (section.verified, not section.page.machine))
    lenders = {section.signature: section for section in best_last if is_translated(section)}
    for need in needs:
        if not need.base and need.blocks:
            need.base, need.is_copy = lenders.get(signature(need.blocks)), True


def _sections(
    comparer: Comparer, needs: Sequence[Need], own: Sequence[TranslatedSection]
) -> list[SectionPlan]:
    """The source's sections, each followed by those that only the translation has there."""
    used = {need.base for need in needs}
    after: dict[TranslatedSection | None, list[TranslatedSection]] = defaultdict(list)
    last = None
    for section in own:
        if section in used:
            last = section
        else:
            after[last].append(section)

    def planned(need: Need | None, base: TranslatedSection | None) -> SectionPlan:
        pieces = comparer.pieces(need.blocks if need else (), base)
        carry = comparer.relinker(base).carry if base else str
        borrowed = bool(need and base and (need.is_copy or base not in own))
        has_moved = bool(need and borrowed and not need.is_copy)
        return SectionPlan(need.section if need else None, base, pieces, borrowed, has_moved, carry=carry)

    plans = [planned(None, section) for section in after.pop(None, [])]
    for need in needs:
        plans.append(planned(need, need.base))
        plans += [planned(None, section) for section in after.pop(need.base, [])]
    return plans
