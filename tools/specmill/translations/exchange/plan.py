"""Plans what is to become of each page of one language. `new`, `sync`, `export` and `import` all start here.

`plan_language` finds the translated section that serves each section of a source: usually the one in its
place, and otherwise one that has moved or can be reused. An import then edits the segments of the plans.
`settle` decides how far each section follows its source, and `saving` writes the result.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import pairwise, zip_longest
from pathlib import Path
from posixpath import basename, dirname, join
from typing import TypeVar

from specmill.docs.languages import Language
from specmill.docs.names import version_of
from specmill.docs.page import Page, SectionOutline
from specmill.docs.record import Record, RecordedSection
from specmill.docs.tree import Tree
from specmill.translations.exchange.bitext import (
    AlignedBlock,
    Aligner,
    BlockChange,
    RawPages,
    Segment,
    TranslatedSection,
    compare_blocks,
    read_translation,
    retargeted,
    signature,
    without_translation,
)
from specmill.translations.exchange.blocks import RawBlock, RawPage, Relinker, is_sentence_long, text_key
from specmill.translations.inspector import inspector_of
from specmill.translations.selection import is_within
from specmill.translations.states import Row, rows_of

T = TypeVar("T")


@dataclass(eq=False)
class SectionPlan:
    """What is to become of one section."""

    source: SectionOutline | None
    """The source's section. It is None for a section that only the translation has."""
    blocks: Sequence[RawBlock]
    """The blocks of the source's section."""
    translation: TranslatedSection | None = None
    """The translated section that supplies its text, which may be in another page."""
    is_in_place: bool = True
    """Whether `translation` already stands where it is needed."""
    relinker: Relinker = field(default_factory=Relinker)
    has_left: Callable[[RawBlock], bool] = lambda _: False
    """Tells whether a block of the source has turned up in another section."""
    destination: "PagePlan | None" = None
    """The page that takes this section, if its source has moved there."""
    has_duplicate: bool = False
    """Whether another page has such a section already, word for word."""
    is_followed: bool = False
    """Whether it takes the source's new links, and its new code where the translator had changed none."""
    is_rebuilt: bool = False
    """Whether it takes the source's new blocks and their order too."""
    drops_text: bool = False
    """Whether the translator has agreed to remove what is `dropped`."""

    @cached_property
    def changes(self) -> list[BlockChange]:
        old = self.translation.old_blocks if self.translation else None
        return compare_blocks(self.blocks if old is None else old, self.blocks, self.has_left)

    @cached_property
    def retargeting_relinker(self) -> Relinker:
        """The relinker that also follows the links that the source has changed in this section."""
        return replace(self.relinker, retargeted=retargeted(self.changes))

    @cached_property
    def alignment(self) -> list[AlignedBlock]:
        if not self.translation:
            return [*map(without_translation, self.blocks)]
        return Aligner(self.translation, self.retargeting_relinker).alignment(self.changes)

    @property
    def segments(self) -> list[Segment]:
        return [segment for aligned in self.alignment for segment in aligned.segments]

    @property
    def dropped(self) -> list[tuple[str, str]]:
        """The old source and the translation of each text that the source has no place for any more."""
        if self.source:
            return [pair for aligned in self.alignment for pair in aligned.dropped]
        lost = self.translation
        if not (lost and lost.recorded and lost.blocks) or self.destination or self.has_duplicate:
            return []
        sides = lost.old_blocks or lost.blocks, [*lost.blocks, *lost.added_below]
        source, translation = ("\n".join(block.gap + block.raw for block in side).strip() for side in sides)
        return [(source, translation)]

    @property
    def recorded(self) -> RecordedSection | None:
        return self.translation.recorded if self.translation else None

    @property
    def unsure_additions(self) -> list[AlignedBlock]:
        """The blocks that only the translation has, and that may yet translate something of the source."""
        additions = (aligned for aligned in self.alignment if not (aligned.old or aligned.new))
        return [aligned for aligned in additions if self.source and not aligned.is_sure]

    @property
    def is_unchanged(self) -> bool:
        """Whether its source is still what it was translated from."""
        return bool(self.source and self.recorded and self.recorded.hash == self.source.hash)

    @property
    def is_reshaped(self) -> bool:
        return any(aligned.is_reshaped for aligned in self.alignment)

    @property
    def loses_cells(self) -> bool:
        """Whether following the source would drop translated cells without the translator's consent."""
        return not self.drops_text and any(aligned.new and aligned.dropped for aligned in self.alignment)

    @property
    def is_edited(self) -> bool:
        """Whether an import edits it, or answers a question about it."""
        is_answered = any(aligned.answer for aligned in self.alignment)
        return self.drops_text or is_answered or any(segment.is_edited for segment in self.segments)

    @property
    def is_half_answered(self) -> bool:
        """Whether an import would change it although entries that the change depends on are still fuzzy."""
        answers = [aligned.answer for aligned in self.unsure_additions]
        disputed = [
            segment for aligned in self.alignment if aligned.is_disputed for segment in aligned.segments
        ]
        changed = [segment for segment in self.segments if segment.is_rewritten]
        if any(segment.needs_work for segment in disputed) or (disputed and not all(answers)):
            return bool(changed or self.drops_text or "remove" in answers)
        return self.loses_cells and any(segment.existing is None for segment in changed)

    @property
    def is_mechanical(self) -> bool:
        """Whether all that has changed in it can be followed without a translator."""
        is_known = self.source and self.translation and self.translation.old_blocks is not None
        return bool(is_known) and not (
            self.is_reshaped or any(segment.is_pending for segment in self.segments)
        )

    @property
    def is_complete(self) -> bool:
        """Whether no translator has anything left to do or to agree to."""
        is_answered = all(aligned.answer for aligned in self.unsure_additions)
        is_agreed = self.drops_text or not self.dropped
        return is_answered and is_agreed and not any(segment.needs_work for segment in self.segments)

    @property
    def is_finished(self) -> bool:
        """Whether, as planned, it translates the source's section as that is now."""
        is_followed = self.is_followed and self.is_mechanical
        return self.is_unchanged or (self.is_complete if self.is_rebuilt else is_followed)

    @property
    def can_be_rebuilt(self) -> bool:
        """Whether an import has given the section what it takes to follow the source's structure."""
        is_filled = any(
            segment.is_edited and (aligned.is_reshaped or segment.existing is None)
            for aligned in self.alignment
            for segment in aligned.segments
        )
        is_behind = not self.is_unchanged or self.is_reshaped
        return not self.loses_cells and (is_filled or self.drops_text or (is_behind and self.is_complete))

    def correct_pairs(self) -> None:
        """Swaps a block's translation with a supposed addition, if its imported entry has those words."""
        additions = {extra.parts[0].key: extra for extra in self.unsure_additions if extra.answer == "keep"}
        for aligned in self.alignment if additions else ():
            if aligned.parts and len(aligned.segments) == 1 and aligned.segments[0].is_edited:
                (segment,) = aligned.segments
                if extra := additions.pop(f"paragraph\0{text_key(segment.translation)}", None):
                    aligned.parts, extra.parts = extra.parts, aligned.parts
                    segment.existing = segment.translation


@dataclass(eq=False)
class PagePlan:
    """What is to become of one page in one language."""

    language: Language
    row: Row
    name: str
    path: Path
    """Where the page is to be written. That is not where it is now if its source was renamed."""
    raw_page: RawPage
    """The translation as it is or, if there is none, its source."""
    sections: list[SectionPlan] = field(default_factory=list)
    """A plan for each section of the source, in the source's order."""
    existing: list[SectionPlan] = field(default_factory=list)
    """A plan for each section that the translation has now, in its order. Most are among `sections` too."""
    leaving: set[SectionPlan] = field(default_factory=set)
    """The existing sections that are removed from the page."""

    @property
    def source(self) -> Page | None:
        return self.row.source

    @property
    def page(self) -> Page | None:
        return self.row.page

    @property
    def is_behind(self) -> bool:
        """Whether the page is missing or outdated, or its source was renamed or deleted."""
        is_renamed = self.page and self.page.record and self.page.record.source != self.row.name
        return bool(is_renamed or self.row.changes) or not (self.page and self.source)

    @property
    def segments(self) -> Iterator[tuple[SectionPlan, RawBlock, Segment]]:
        """Each segment of the source, after its section and its block."""
        for section in self.sections:
            for aligned in section.alignment:
                yield from ((section, aligned.new, segment) for segment in aligned.segments if aligned.new)

    @property
    def is_read(self) -> bool:
        """Whether the imported file has every segment as done, so the translator has read the page."""
        return all(segment.is_seen for _, _, segment in self.segments if segment.has_words)


def arrange(
    present: Sequence[T],
    wanted: Sequence[T],
    is_close: Callable[[T], bool] = lambda _: False,
    is_attached: Callable[[T], bool] = lambda _: False,
) -> list[T]:
    """Keeps `present` in its order, and inserts the rest of `wanted`, each after all that precedes it there.

    An item that `is_close` goes right after its predecessor. Nothing is inserted before one that
    `is_attached`.
    """
    places = {item: index for index, item in enumerate(present)}
    ranks = {item: (index, 0) for item, index in places.items()}
    last = furthest = -1
    for count, item in enumerate(wanted, 1):
        if item in places:
            last = places[item]
            while last + 1 < len(present) and is_attached(present[last + 1]):
                last += 1
            furthest = max(furthest, last)
        else:
            last = last if is_close(item) else furthest
            ranks[item] = last, count
    return sorted(ranks, key=ranks.__getitem__)


def can_move(origin: str, destination: str) -> bool:
    """Tells whether text that has left one source can be said to have moved to the other.

    Two versions of the specification share most of their text, and that is no move.
    """
    return len({version_of(origin), version_of(destination)} - {None}) < 2


def settle(plans: Collection[PagePlan], chosen: Collection[PagePlan], *, is_import: bool) -> None:
    """Decides what becomes of each section of the `chosen` pages among all `plans` of a language."""
    for plan in chosen:
        for section in plan.sections:
            translation = section.translation
            is_imported = is_import and (plan.is_behind or section.is_edited or not translation)
            section.is_followed = bool(translation and (translation.is_verified or is_imported))
            section.is_rebuilt = not (plan.page or translation) or (is_imported and section.can_be_rebuilt)
    _keep_what_is_awaited(plans, chosen)
    for plan in chosen:
        plan.leaving = {
            section
            for section in plan.existing
            if not section.source
            and (section.drops_text or section.has_duplicate or section.destination in chosen)
        }


def _keep_what_is_awaited(plans: Collection[PagePlan], chosen: Collection[PagePlan]) -> None:
    """Keeps the last translation of a sentence from being dropped while some source has that sentence."""
    dropping = [(plan, section) for plan in chosen for section in plan.existing if section.drops_text]
    awaited: dict[str, list[str]] = {}
    placed: dict[str, list[str]] = {}
    for plan in plans if dropping else ():
        for section, _, segment in plan.segments:
            is_placed = segment.translation and (
                segment.existing or (segment.is_edited and section.is_rebuilt)
            )
            (placed if is_placed else awaited).setdefault(text_key(segment.source), []).append(plan.name)

    def is_among(pages_by_key: Mapping[str, list[str]], plan: PagePlan, text: str) -> bool:
        return any(can_move(plan.name, other) for other in pages_by_key.get(text_key(text), ()))

    for plan, section in dropping:
        removed = (
            aligned.old for aligned in section.alignment if aligned.old and aligned.parts and not aligned.new
        )
        texts = [text for old in removed for text in old.texts if is_sentence_long(text)]
        if any(is_among(awaited, plan, text) and not is_among(placed, plan, text) for text in texts):
            section.drops_text = False
            section.is_rebuilt &= section.can_be_rebuilt


def plan_language(
    tree: Tree, raw: RawPages, language: Language, names: Mapping[str, str] | None = None
) -> dict[str, PagePlan]:
    """Returns a plan for each source by its name, and for each marked orphan by the name of its lost source.

    A page that cannot be read has none. `names` maps each source whose translation is to be started to the
    name of the new page.
    """
    names = names or {}
    plans, translations = {}, {}
    for key, row in _rows(tree, language, names).items():
        name = _followed_name(tree, row.page, row.source) if row.page else names.get(key, key)
        raw_page = raw.page(row.page or row.source)
        plan = PagePlan(language, row, name, tree.path_of(language, name), raw_page)
        if row.source:
            plan.sections = [*map(SectionPlan, row.source.outline.sections, raw.sections(row.source))]
        plans[key], translations[plan] = plan, read_translation(raw, row, row.page) if row.page else []
    _Assigner(translations).assign()
    unmoved = {key: plan.name for key, plan in plans.items() if plan.page and plan.page.name == plan.name}
    arrivals = cache(partial(_arrivals, plans.values()))
    for key, plan in plans.items():

        def has_left(block: RawBlock, key: str = key) -> bool:
            return any(can_move(key, name) for name in arrivals().get(block.key, ()))

        for section in (*plan.sections, *plan.existing):
            origin = section.translation.page.name if section.translation else plan.name
            section.relinker, section.has_left = Relinker(origin, plan.name, key, unmoved), has_left
    return plans


def select_plans(tree: Tree, plans: Mapping[str, PagePlan], names: Sequence[str]) -> list[PagePlan]:
    """Returns the plans within these names. An exempt source counts only if it is named itself."""

    def is_chosen(plan: PagePlan) -> bool:
        plan_names = {plan.name, *(page.name for page in (plan.source, plan.page) if page)}
        if plan.source and not plan.page and tree.is_exempt(plan.source.name):
            return not plan_names.isdisjoint(names)
        return any(is_within(plan_name, name) for plan_name in plan_names for name in names)

    return list(filter(is_chosen, plans.values()))


def _rows(tree: Tree, language: Language, started: Collection[str]) -> dict[str, Row]:
    """Returns the readable rows, by the name of their source.

    A marked orphan gets the source that seems to have replaced its lost one.
    """
    known = {row.page: row for row in rows_of(tree, tree.pages.get(language.tag, {}).values()) if row.page}
    rows = {}
    for name, source in tree.sources.items():
        page = tree.translation(language.tag, name)
        rows[name] = known[page] if page else Row(inspector_of(tree), language.tag, source, None)
    for page, row in known.items():
        if (record := page.record) and not row.source and record.source not in rows:
            free = (other.source for name, other in rows.items() if not other.page and name not in started)
            successors = [source for source in free if source and _is_successor(source, record)]
            successor = successors[0] if len(successors) == 1 else None
            name = successor.name if successor else record.source
            rows[name] = replace(row, source=successor, baseline=record.sections, marked=True)
    return {name: row for name, row in rows.items() if not any(p and p.fault for p in (row.source, row.page))}


def _is_successor(source: Page, record: Record) -> bool:
    """Tells whether a source has most headings of a lost source, and some of its sections word for word."""
    hashes = {section.hash for section in source.outline.sections[1:]}
    titles = {"", *(section.title for section in source.outline.sections[1:])}
    shared = [section for section in record.sections[1:] if section.title in titles]
    has_most_headings = 2 * len(shared) >= len(record.sections) and can_move(record.source, source.name)
    return has_most_headings and any(section.hash in hashes for section in shared)


def _followed_name(tree: Tree, page: Page, source: Page | None) -> str:
    """Returns the name that a marked page should have after its source has moved.

    It follows to another folder, and also to another file name unless its file name is a translated one.
    """
    former = page.record.source if page.record else ""
    if not (source and former) or former in tree.sources or dirname(page.name) != dirname(former):
        return page.name
    name = source.name if page.name == former else join(dirname(source.name), basename(page.name))
    return page.name if tree.path_of(page.language, name).exists() else name


def _arrivals(plans: Iterable[PagePlan]) -> dict[str, set[str]]:
    """Maps the key of each sentence that is new to a section to the pages in which it is."""
    pages = defaultdict(set)
    for plan in plans:
        for section in plan.sections:
            old_keys = set(section.translation.signature or ()) if section.translation else set()
            for block in section.blocks:
                if block.texts and block.key not in old_keys and is_sentence_long(block.body):
                    pages[block.key].add(plan.name)
    return pages


def _has_prose(blocks: Sequence[RawBlock]) -> bool:
    return any(is_sentence_long(text) for block in blocks if block.kind != "heading" for text in block.texts)


class _Assigner:
    """Finds the translated section that serves each section of a source, among all pages of a language.

    Only a section that a mark verifies may leave its place, or serve a second section.
    """

    def __init__(self, translations: Mapping[PagePlan, Sequence[TranslatedSection]]) -> None:
        self._translations = translations
        self._homes = {section: plan for plan, sections in translations.items() for section in sections}
        self._before = {later: earlier for page in translations.values() for earlier, later in pairwise(page)}
        self._served: dict[TranslatedSection, tuple[PagePlan, SectionPlan]] = {}
        self._verified = defaultdict(list)
        for translated in sorted(self._homes, key=lambda translated: translated.page.machine):
            if translated.is_verified and translated.signature:
                self._verified[translated.signature].append(translated)

    def assign(self) -> None:
        """Gives each section of a source its `translation`, and each plan its `existing` sections."""
        for step in (self._keep_the_same, self._move_in, self._keep_the_edited, self._reuse):
            for plan in self._translations:
                step(plan)
        in_use = {(used.signature, signature(used.blocks)): plan for used, (plan, _) in self._served.items()}
        for translated, plan in self._homes.items():
            destination, section = self._served.get(translated, (None, None))
            if not (section and destination is plan):
                section = SectionPlan(None, (), translated, destination=destination)
                is_spare = translated.is_verified and not (destination or translated.added_below)
                other = is_spare and in_use.get((translated.signature, signature(translated.blocks)))
                if other and _has_prose(translated.blocks):
                    section.has_duplicate = can_move(plan.name, other.name)
            plan.existing.append(section)

    def _serve(self, plan: PagePlan, section: SectionPlan, translated: TranslatedSection) -> None:
        if not section.translation and translated not in self._served:
            section.translation, self._served[translated] = translated, (plan, section)
            index = translated.source_index if self._homes[translated] is plan else None
            section.is_in_place = index is not None and plan.sections[index] is section

    def _keep_the_same(self, plan: PagePlan) -> None:
        """Assigns the sections that stay in their place, and then those that have moved within the page."""
        for translated in self._translations[plan]:
            if translated.source_index is not None:
                section = plan.sections[translated.source_index]
                may_move = translated.level and translated.is_verified
                if not may_move or translated.signature == signature(section.blocks):
                    self._serve(plan, section, translated)
        for section in plan.sections:
            for translated in self._alike(section):
                if self._homes[translated] is plan:
                    self._serve(plan, section, translated)

    def _move_in(self, plan: PagePlan) -> None:
        """Assigns the sections whose source has moved here from another page."""
        for section, following in self._wanted(plan):
            for translated in self._alike(section):
                is_whole = len(section.blocks) > 1 or self._heads(translated, following)
                if translated.level and is_whole and can_move(self._homes[translated].name, plan.name):
                    self._serve(plan, section, translated)

    def _keep_the_edited(self, plan: PagePlan) -> None:
        """Assigns the sections whose source was edited.

        One that has also moved is known by a unique heading.
        """
        free = [translated for translated in self._translations[plan] if translated not in self._served]
        titles = Counter(translated.recorded.title for translated in free if translated.recorded)
        by_title = defaultdict(list)
        for section in plan.sections:
            by_title[section.source.title if section.source and not section.translation else None].append(
                section
            )
        for translated in free:
            old = translated.recorded
            if old and translated.is_verified and len(by_title[old.title]) == titles[old.title] == 1:
                self._serve(plan, by_title[old.title][0], translated)
        for translated in free:
            if translated.source_index is not None:
                self._serve(plan, plan.sections[translated.source_index], translated)

    def _reuse(self, plan: PagePlan) -> None:
        """Assigns copies of sections that serve elsewhere too.

        A few words may mean something else in another place, so they come only with the prose around them.
        """
        wanted = [signature(section.blocks) for section in plan.sections]
        homes = {self._homes[translated] for section in plan.sections for translated in self._alike(section)}
        # The whole of a page is enough too, if it has prose or is another version of this one.
        equal = {home for home in homes if [other.signature for other in self._translations[home]] == wanted}
        has_prose = any(_has_prose(section.blocks) for section in plan.sections)
        equal = {home for home in equal if has_prose or not can_move(home.name, plan.name)}
        for section, following in self._wanted(plan):
            for translated in sorted(self._alike(section), key=lambda other: self._homes[other] not in equal):
                has_context = self._heads(translated, following) or self._homes[translated] in equal
                if (has_context or _has_prose(section.blocks)) and translated.is_sound:
                    section.translation, section.is_in_place = translated, False
                    break

    def _alike(self, section: SectionPlan) -> list[TranslatedSection]:
        """Returns the verified translations of just this text, if the section still needs one."""
        return [] if section.translation else self._verified.get(signature(section.blocks), [])

    @staticmethod
    def _wanted(plan: PagePlan) -> list[tuple[SectionPlan, SectionPlan | None]]:
        """Returns the sections that may come from another page, last first, each with its successor."""
        in_baseline = {section.hash for section in plan.row.baseline}
        pairs = zip_longest(plan.sections, plan.sections[1:]) if plan.row.marked or not plan.page else ()
        return [
            (a, b) for a, b in pairs if not a.translation and a.source and a.source.hash not in in_baseline
        ][::-1]

    def _heads(self, translated: TranslatedSection, following: SectionPlan | None) -> bool:
        """Tells whether a translated section is the parent of the one that serves `following`."""
        below = following.translation if following else None
        return bool(below and self._before.get(below) is translated and below.level > translated.level)
