"""Plans every page of one language: finds the translated section that serves each section of a source."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

from specmill.docs.languages import Language
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.translations.exchange.plan.bitext import TranslatedSection, read_translation, signature
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan, can_move
from specmill.translations.exchange.plan.source_texts import SourceTexts
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.relinking import Relinker
from specmill.translations.exchange.text.running_text import is_sentence_long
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
        plan = PagePlan(
            language, row, name, tree.path_of(language, name), texts.document(row.page or row.source)
        )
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
    """A marked orphan goes to the source that has taken the place of its own, unless that is to be `started`."""
    known = {row.page: row for row in rows_of(tree, tree.pages.get(language.tag, {}).values()) if row.page}
    rows = {}
    for name, source in tree.sources.items():
        page = tree.translation(language.tag, name)
        rows[name] = known[page] if page else Row(inspector_of(tree), language.tag, source, None)
    for page, row in known.items():
        if page.record and not row.source and page.record.source not in rows:
            lost, hashes = page.record.source, {stamp.hash for stamp in page.record.sections[1:]}
            heirs = [
                each.source
                for name, each in rows.items()
                if each.source and not each.page and name not in started and can_move(lost, name)
                if 2 * len(hashes.intersection(s.hash for s in each.source.outline.sections)) > len(hashes)
            ]
            heir = heirs[0] if len(heirs) == 1 else None
            rows[heir.name if heir else lost] = replace(
                row, source=heir, baseline=page.record.sections, marked=True
            )
    return {
        name: row
        for name, row in rows.items()
        if not any(each and each.fault for each in (row.source, row.page))
    }


def _followed_name(tree: Tree, page: Page, source: Page | None) -> str:
    """A marked page follows its source into another folder, and to another name unless its own is translated."""
    former = page.record.source if page.record else None
    if (
        not (source and former)
        or former in tree.sources
        or posixpath.dirname(page.name) != posixpath.dirname(former)
    ):
        return page.name
    moved = posixpath.join(posixpath.dirname(source.name), posixpath.basename(page.name))
    name = source.name if page.name == former else moved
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
        self._before = {
            later: each for sections in translations.values() for each, later in pairwise(sections)
        }
        self._served: dict[TranslatedSection, tuple[PagePlan, SectionPlan]] = {}
        self._vouched = defaultdict(list)
        for each in sorted(self._homes, key=lambda each: each.page.machine):
            if each.is_vouched and each.signature is not None:
                self._vouched[each.signature].append(each)

    def assign(self) -> None:
        """Gives each section of a source its `base`, and each plan its `standing` sections."""
        for step in (
            self._keep_the_same,
            self._move_within,
            self._move_in,
            self._keep_the_edited,
            self._reuse,
        ):
            for plan in self._translations:
                step(plan)
        homes = {(each.signature, signature(each.blocks)): plan for each, (plan, _) in self._served.items()}
        for each, plan in self._homes.items():
            there, section = self._served.get(each, (None, None))
            if not (section and there is plan):
                section = SectionPlan(None, (), each, destination=there)
                twin = homes.get((each.signature, signature(each.blocks)))
                if (
                    twin
                    and not there
                    and each.is_vouched
                    and _has_prose(each.blocks)
                    and not each.added_below
                ):
                    section.has_twin = can_move(plan.name, twin.name)
            plan.standing.append(section)

    def _serve(self, plan: PagePlan, section: SectionPlan, base: TranslatedSection | None) -> None:
        if base and not section.base and base not in self._served:
            section.base, self._served[base] = base, (plan, section)
            section.is_in_place = (
                self._homes[base] is plan and base.place is not None and plan.sections[base.place] is section
            )

    def _keep_the_same(self, plan: PagePlan) -> None:
        for each in self._translations[plan]:
            section = None if each.place is None else plan.sections[each.place]
            if section and not (
                each.level and each.is_vouched and each.signature != signature(section.blocks)
            ):
                self._serve(plan, section, each)

    def _move_within(self, plan: PagePlan) -> None:
        for section in (each for each in plan.sections[1:] if not each.base):
            for each in self._vouched.get(signature(section.blocks), ()):
                self._serve(plan, section, each if self._homes[each] is plan else None)

    def _move_in(self, plan: PagePlan) -> None:
        for section, following in self._wanted(plan):
            for each in (
                self._vouched.get(signature(section.blocks), ())
                if section.section and section.section.level
                else ()
            ):
                is_whole = len(section.blocks) > 1 or self._heads(each, following)
                if is_whole and can_move(self._homes[each].name, plan.name):
                    self._serve(plan, section, each)

    def _keep_the_edited(self, plan: PagePlan) -> None:
        """One that was also moved is known by its heading, if no other has that."""
        free = [each for each in self._translations[plan] if each not in self._served]
        titles = [each.stamp.title if each.stamp else "" for each in free]
        by_title = defaultdict(list)
        for section in plan.sections:
            by_title[section.section.title if section.section and not section.base else ""].append(section)
        for each, title in zip(free, titles, strict=True):
            if title and each.is_vouched and len(by_title[title]) == titles.count(title) == 1:
                self._serve(plan, by_title[title][0], each)
        for each in free:
            if each.place is not None:
                self._serve(plan, plan.sections[each.place], each)

    def _reuse(self, plan: PagePlan) -> None:
        """A few words may mean something else in another place, so they come only with the prose around them."""
        wanted = [signature(section.blocks) for section in plan.sections]
        twins: set[PagePlan] = set()
        for section, following in self._wanted(plan) * 2:
            for each in self._vouched.get(signature(section.blocks), ()) if section.blocks else ():
                home = self._homes[each]
                is_whole = _has_prose(section.blocks) or self._heads(each, following) or home in twins
                if (
                    not section.base
                    and is_whole
                    and not (each.has_errors or (each.page.record and each.page.record.verbatim))
                ):
                    section.base, section.is_in_place = each, False
                    if [other.signature for other in self._translations[home]] == wanted:
                        twins.add(home)

    def _wanted(self, plan: PagePlan) -> list[tuple[SectionPlan, SectionPlan | None]]:
        """The sections that may come from another page, each with the one after it, the last first."""
        had = {stamp.hash for stamp in plan.row.baseline}
        sections = plan.sections if plan.row.marked or not plan.page else []
        found = zip(sections, [*sections[1:], None], strict=False)
        return [
            pair for pair in found if not pair[0].base and pair[0].section and pair[0].section.hash not in had
        ][::-1]

    def _heads(self, each: TranslatedSection, following: SectionPlan | None) -> bool:
        """Whether it is the heading over the translation that serves the following section."""
        below = following.base if following else None
        return bool(below and self._before.get(below) is each and below.level > each.level)
