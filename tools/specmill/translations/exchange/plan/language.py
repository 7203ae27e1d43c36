"""Plans every page of one language, and settles which of the planned changes can be made."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from specmill.docs.languages import Language
from specmill.docs.tree import Tree
from specmill.translations.compare.copies import SENTENCE_WORDS
from specmill.translations.exchange.plan.assigning import Need, assign_sections, can_move
from specmill.translations.exchange.plan.bitext import (
    TranslatedSection,
    is_unsettled,
    read_translation,
    signature,
)
from specmill.translations.exchange.plan.memory import Memory
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan
from specmill.translations.exchange.plan.pieces import Comparer
from specmill.translations.exchange.plan.renames import followed_name, rows_by_source
from specmill.translations.exchange.plan.source_texts import SourceTexts
from specmill.translations.exchange.text.blocks import Document, WrittenBlock
from specmill.translations.exchange.text.relinking import Relinker
from specmill.translations.exchange.text.running_text import words_of
from specmill.translations.status.states import Row

_NARROWEST_WRAP = 60


def plan_language(
    tree: Tree, texts: SourceTexts, language: Language, names: Mapping[str, str] | None = None
) -> dict[str, PagePlan]:
    """A plan for each source by its name, and for each orphan by the name of its lost source.

    A page that cannot be read has none. `names` are those of the pages to be started, by their sources.
    """
    names = names or {}
    rows = rows_by_source(tree, language, names)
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

        def has_left(block: WrittenBlock, name: str = name) -> bool:
            return any(can_move(name, destination) for destination in arrivals.get(block.key, ()))

        plan.sections = _sections(
            Comparer(memory, relinker, has_left), needs.get(name, []), translations.get(name, [])
        )
    return plans


def _page_plan(tree: Tree, texts: SourceTexts, language: Language, row: Row, name: str | None) -> PagePlan:
    shown = row.page or row.source
    assert shown
    name = followed_name(tree, row.page, row.source) if row.page else name or shown.name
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


def _wrap_width(document: Document) -> int | None:
    paragraphs = [block.written.split("\n") for block in document.blocks if block.family[0] == "paragraph"]
    widths = sorted(len(line) for lines in paragraphs for line in lines[:-1] if " " in line)
    # A line with a long link sticks out, so the widest tenth does not count.
    width = widths[-1 - len(widths) // 10] if widths else 0
    return width if width >= _NARROWEST_WRAP else None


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
    in_page = set(own)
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
        borrowed = bool(need and base and (need.is_copy or base not in in_page))
        has_moved = bool(need and borrowed and not need.is_copy)
        return SectionPlan(need.section if need else None, base, pieces, borrowed, has_moved, carry=carry)

    plans = [planned(None, section) for section in after.pop(None, [])]
    for need in needs:
        plans.append(planned(need, need.base))
        plans += [planned(None, section) for section in after.pop(need.base, [])]
    return plans
