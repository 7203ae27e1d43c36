"""Plans every page of one language: finds the translated section that serves each section of a source."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise, zip_longest
from posixpath import basename, dirname, join

from specmill.docs.languages import Language
from specmill.docs.page import Page
from specmill.docs.record import Record
from specmill.docs.tree import Tree
from specmill.translations.exchange.blocks import WrittenBlock
from specmill.translations.exchange.plan.bitext import (
    SourceTexts,
    TranslatedSection,
    read_translation,
    signature,
)
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan, can_move
from specmill.translations.exchange.running_text import Relinker, is_sentence_long
from specmill.translations.status.inspector import inspector_of
from specmill.translations.status.states import Row, rows_of


def plan_language(
    tree: Tree, texts: SourceTexts, language: Language, names: Mapping[str, str] | None = None
) -> dict[str, PagePlan]:
    """A plan for each source by its name, and for each marked orphan by the name of its lost source.

    A page that cannot be read has none. `names` are those of the pages to be started, by their sources.
    """
    names = names or {}
    plans, translations = {}, {}
    for key, row in _rows(tree, language, names).items():
        name = _followed_name(tree, row.page, row.source) if row.page else names.get(key, key)
        document = texts.document(row.page or row.source)
        plan = PagePlan(language, row, name, tree.path_of(language, name), document)
        if row.source:
            plan.sections = [*map(SectionPlan, row.source.outline.sections, texts.sections(row.source))]
        plans[key], translations[plan] = plan, read_translation(texts, row, row.page) if row.page else []
    _Assigner(translations).assign()
    unmoved = {key: plan.name for key, plan in plans.items() if plan.page and plan.page.name == plan.name}
    arrivals = cache(partial(_arrivals, plans.values()))
    for key, plan in plans.items():

        def has_left(block: WrittenBlock, key: str = key) -> bool:
            return any(can_move(key, name) for name in arrivals().get(block.key, ()))

        for section in (*plan.sections, *plan.standing):
            origin = section.base.page.name if section.base else plan.name
            section.relinker, section.has_left = Relinker(origin, plan.name, key, unmoved), has_left
    return plans


def _rows(tree: Tree, language: Language, started: Collection[str]) -> dict[str, Row]:
    """A marked orphan goes to the source that has taken its own's place, unless that is to be `started`."""
    known = {row.page: row for row in rows_of(tree, tree.pages.get(language.tag, {}).values()) if row.page}
    rows = {}
    for name, source in tree.sources.items():
        page = tree.translation(language.tag, name)
        rows[name] = known[page] if page else Row(inspector_of(tree), language.tag, source, None)
    for page, row in known.items():
        if (record := page.record) and not row.source and record.source not in rows:
            free = (each.source for name, each in rows.items() if not each.page and name not in started)
            heirs = [source for source in free if source and _is_heir(source, record)]
            heir = heirs[0] if len(heirs) == 1 else None
            name = heir.name if heir else record.source
            rows[name] = replace(row, source=heir, baseline=record.sections, marked=True)
    return {name: row for name, row in rows.items() if not any(p and p.fault for p in (row.source, row.page))}


def _is_heir(source: Page, record: Record) -> bool:
    """Whether it has some of a lost source's sections word for word, and most of its headings."""
    hashes, titles = zip(
        *((each.hash, each.title) for each in source.outline.sections[1:]), ("", ""), strict=True
    )
    kept = [stamp for stamp in record.sections[1:] if stamp.title in titles]
    is_most = 2 * len(kept) >= len(record.sections) and can_move(record.source, source.name)
    return is_most and any(stamp.hash in hashes for stamp in kept)


def _followed_name(tree: Tree, page: Page, source: Page | None) -> str:
    """A marked page follows its source to another folder, and to another name unless that is translated."""
    former = page.record.source if page.record else ""
    if not (source and former) or former in tree.sources or dirname(page.name) != dirname(former):
        return page.name
    name = source.name if page.name == former else join(dirname(source.name), basename(page.name))
    return page.name if tree.path_of(page.language, name).exists() else name


def _arrivals(plans: Iterable[PagePlan]) -> dict[str, set[str]]:
    """For each sentence that is new to a section, the pages in which it is."""
    found = defaultdict(set)
    for plan in plans:
        for section in plan.sections:
            had = set(section.base.signature or ()) if section.base else set()
            for block in section.blocks:
                if block.texts and block.key not in had and is_sentence_long(block.body):
                    found[block.key].add(plan.name)
    return found


def _has_prose(blocks: Sequence[WrittenBlock]) -> bool:
    return any(is_sentence_long(text) for block in blocks if block.kind != "heading" for text in block.texts)


class _Assigner:
    """Only a section that a mark vouches for leaves its place, or serves a second section."""

    def __init__(self, translations: Mapping[PagePlan, Sequence[TranslatedSection]]) -> None:
        self._translations = translations
        self._homes = {each: plan for plan, sections in translations.items() for each in sections}
        self._before = {later: each for page in translations.values() for each, later in pairwise(page)}
        self._served: dict[TranslatedSection, tuple[PagePlan, SectionPlan]] = {}
        self._vouched = defaultdict(list)
        for each in sorted(self._homes, key=lambda each: each.page.machine):
            if each.is_vouched and each.signature:
                self._vouched[each.signature].append(each)

    def assign(self) -> None:
        """Gives each section of a source its `base`, and each plan its `standing` sections."""
        for step in (self._keep_the_same, self._move_in, self._keep_the_edited, self._reuse):
            for plan in self._translations:
                step(plan)
        twins = {(each.signature, signature(each.blocks)): plan for each, (plan, _) in self._served.items()}
        for each, plan in self._homes.items():
            there, section = self._served.get(each, (None, None))
            if not (section and there is plan):
                section = SectionPlan(None, (), each, destination=there)
                twin = (
                    None if there or each.added_below else twins.get((each.signature, signature(each.blocks)))
                )
                if twin and each.is_vouched and _has_prose(each.blocks):
                    section.has_twin = can_move(plan.name, twin.name)
            plan.standing.append(section)

    def _serve(self, plan: PagePlan, section: SectionPlan, base: TranslatedSection) -> None:
        if not section.base and base not in self._served:
            section.base, self._served[base] = base, (plan, section)
            is_at_home = self._homes[base] is plan and base.place is not None
            section.is_in_place = is_at_home and plan.sections[base.place or 0] is section

    def _keep_the_same(self, plan: PagePlan) -> None:
        """Those that stay in their place, and then those that have moved within the page."""
        for each in (each for each in self._translations[plan] if each.place is not None):
            section = plan.sections[each.place or 0]
            if not (each.level and each.is_vouched) or each.signature == signature(section.blocks):
                self._serve(plan, section, each)
        for section in (each for each in plan.sections if not each.base):
            for each in (each for each in self._alike(section) if self._homes[each] is plan):
                self._serve(plan, section, each)

    def _move_in(self, plan: PagePlan) -> None:
        for section, following in self._wanted(plan):
            for each in self._alike(section):
                is_whole = len(section.blocks) > 1 or self._heads(each, following)
                if each.level and is_whole and can_move(self._homes[each].name, plan.name):
                    self._serve(plan, section, each)

    def _keep_the_edited(self, plan: PagePlan) -> None:
        """One that was also moved is known by its heading, if no other has that."""
        free = [each for each in self._translations[plan] if each not in self._served]
        titles = Counter(each.stamp.title for each in free if each.stamp)
        by_title = defaultdict(list)
        for section in plan.sections:
            by_title[section.section.title if section.section and not section.base else None].append(section)
        for each, title in ((each, each.stamp.title) for each in free if each.stamp and each.is_vouched):
            if len(by_title[title]) == titles[title] == 1:
                self._serve(plan, by_title[title][0], each)
        for each in (each for each in free if each.place is not None):
            self._serve(plan, plan.sections[each.place or 0], each)

    def _reuse(self, plan: PagePlan) -> None:
        """A few words may mean something else elsewhere, so they come only with the prose around them."""
        wanted = [signature(section.blocks) for section in plan.sections]
        homes = {
            self._homes[each]
            for section in plan.sections
            if not section.base
            for each in self._alike(section)
        }
        # The whole of a page is enough too, if it has prose or is another version of this one.
        twins = {home for home in homes if [each.signature for each in self._translations[home]] == wanted}
        has_prose = any(_has_prose(section.blocks) for section in plan.sections)
        twins = {home for home in twins if has_prose or not can_move(home.name, plan.name)}
        for section, following in self._wanted(plan):
            for each in sorted(self._alike(section), key=lambda each: self._homes[each] not in twins):
                is_whole = (
                    _has_prose(section.blocks) or self._heads(each, following) or self._homes[each] in twins
                )
                if is_whole and each.is_sound and not section.base:
                    section.base, section.is_in_place = each, False

    def _alike(self, section: SectionPlan) -> list[TranslatedSection]:
        return self._vouched.get(signature(section.blocks), [])

    @staticmethod
    def _wanted(plan: PagePlan) -> list[tuple[SectionPlan, SectionPlan | None]]:
        """The sections that may come from another page, each with the one after it, the last first."""
        had = {stamp.hash for stamp in plan.row.baseline}
        found = zip_longest(plan.sections, plan.sections[1:]) if plan.row.marked or not plan.page else ()
        return [(a, b) for a, b in found if not a.base and a.section and a.section.hash not in had][::-1]

    def _heads(self, each: TranslatedSection, following: SectionPlan | None) -> bool:
        """Whether it is the heading over the translation that serves the following section."""
        below = following.base if following else None
        return bool(below and self._before.get(below) is each and below.level > each.level)
