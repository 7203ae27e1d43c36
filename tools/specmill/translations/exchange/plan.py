"""What is to become of one page and of each of its sections.

Plans every page of one language: finds the translated section that serves each section of a source.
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
    Change,
    Comparer,
    Segment,
    SourceTexts,
    TranslatedSection,
    compare_blocks,
    read_translation,
    retargeted,
    signature,
    untranslated_pieces,
)
from specmill.translations.exchange.blocks import RawBlock, RawPage, Relinker, is_sentence_long, text_key
from specmill.translations.inspector import inspector_of
from specmill.translations.selection import is_within
from specmill.translations.states import Row, rows_of

T = TypeVar("T")


@dataclass(eq=False)
class SectionPlan:
    """A section of the source, with the translated section (`base`) that its text is taken from."""

    section: SectionOutline | None
    """The source's. None for one that only the translation has."""
    blocks: Sequence[RawBlock]
    base: TranslatedSection | None = None
    is_in_place: bool = True
    """`base` does not have to come from elsewhere."""
    relinker: Relinker = field(default_factory=Relinker)
    has_left: Callable[[RawBlock], bool] = lambda _: False
    """Whether a block of the source has turned up in another section."""
    destination: "PagePlan | None" = None
    """For a section that the source has lost: the page that takes it."""
    has_twin: bool = False
    """Another page has such a section already, word for word."""
    is_followed: bool = False
    """It follows the source's links and untouched code."""
    is_rebuilt: bool = False
    """It takes the source's new blocks and order too."""
    drops_text: bool = False
    """The translator has agreed to remove what is `dropped`."""

    @cached_property
    def changes(self) -> list[Change]:
        earlier = self.base.earlier if self.base else None
        return compare_blocks(self.blocks if earlier is None else earlier, self.blocks, self.has_left)

    @cached_property
    def following(self) -> Relinker:
        return replace(self.relinker, retargeted=retargeted(self.changes))

    @cached_property
    def pieces(self) -> list[AlignedBlock]:
        if not self.base:
            return untranslated_pieces(self.blocks)
        return Comparer(self.base, self.following).pieces(self.changes)

    @property
    def texts(self) -> list[Segment]:
        return [text for piece in self.pieces for text in piece.texts]

    @property
    def dropped(self) -> list[tuple[str, str]]:
        """Each translated text that has no place any more, after the text that it was made for."""
        if self.section:
            return [pair for piece in self.pieces for pair in piece.dropped]
        base = self.base
        if not (base and base.stamp and base.blocks) or self.destination or self.has_twin:
            return []
        sides = base.earlier or base.blocks, [*base.blocks, *base.added_below]
        source, translation = ("\n".join(each.gap + each.written for each in side).strip() for side in sides)
        return [(source, translation)]

    @property
    def old_stamp(self) -> RecordedSection | None:
        return self.base.stamp if self.base else None

    @property
    def is_unchanged(self) -> bool:
        """Its source is what it was translated from."""
        return bool(self.section and self.old_stamp and self.old_stamp.hash == self.section.hash)

    @property
    def unsure_additions(self) -> list[AlignedBlock]:
        return [each for each in self.pieces if self.section and not (each.old or each.new or each.is_sure)]

    @property
    def is_edited(self) -> bool:
        """Whether an import has said anything of it."""
        answered = any(piece.answer for piece in self.pieces)
        return self.drops_text or answered or any(text.is_edited for text in self.texts)

    def correct_pairs(self) -> None:
        """Where an entry now has the words of a supposed addition, what it had shown is the addition."""
        additions = {each.parts[0].key: each for each in self.unsure_additions if each.answer == "keep"}
        for piece in (each for each in self.pieces if additions and each.parts and len(each.texts) == 1):
            (text,) = piece.texts
            if text.is_edited and (other := additions.pop(f"paragraph\0{text_key(text.translation)}", None)):
                piece.parts, other.parts, text.standing = other.parts, piece.parts, text.translation

    @property
    def is_half_answered(self) -> bool:
        """Whether an import would change it while entries are open that the change may depend on."""
        answers = [each.answer for each in self.unsure_additions]
        disputed = [text.needs_work for piece in self.pieces if piece.is_disputed for text in piece.texts]
        changed = [text for text in self.texts if text.is_edited and text.translation != text.standing]
        if any(disputed) or (disputed and not all(answers)):
            return bool(changed or self.drops_text or "remove" in answers)
        loses_cells = not self.drops_text and any(piece.new and piece.dropped for piece in self.pieces)
        return loses_cells and any(text.standing is None for text in changed)

    @property
    def is_mechanical(self) -> bool:
        """Whether all that has changed in it can be followed without a translator."""
        is_known = self.section and self.base and self.base.earlier is not None
        is_reshaped = any(piece.is_reshaped for piece in self.pieces)
        return bool(is_known) and not (is_reshaped or any(text.is_pending for text in self.texts))

    @property
    def is_complete(self) -> bool:
        """Whether no translator has anything left to do or to agree to."""
        is_asked = not all(each.answer for each in self.unsure_additions) or (
            self.dropped and not self.drops_text
        )
        return not (is_asked or any(text.needs_work for text in self.texts))

    @property
    def is_finished(self) -> bool:
        """Whether, as planned, it translates the section as that is now."""
        is_followed = self.is_followed and self.is_mechanical
        return self.is_unchanged or (self.is_complete if self.is_rebuilt else is_followed)


@dataclass(eq=False)
class PagePlan:
    """One page of one language."""

    language: Language
    row: Row
    name: str
    path: Path
    """Where it is to be written. That is not the path of `page` if the source was renamed."""
    document: RawPage
    """The page as it is, or else its source."""
    sections: list[SectionPlan] = field(default_factory=list)
    """The source's, in its order."""
    standing: list[SectionPlan] = field(default_factory=list)
    """The page's, in its order. Those that serve no section of its source have no `section`."""
    lost: set[SectionPlan] = field(default_factory=set)
    """Those of them that leave the page."""

    @property
    def source(self) -> Page | None:
        return self.row.source

    @property
    def page(self) -> Page | None:
        return self.row.page

    @property
    def is_behind(self) -> bool:
        """Whether the page is missing, outdated or left behind by its source."""
        is_renamed = self.page and self.page.record and self.page.record.source != self.row.name
        return bool(is_renamed or self.row.changes) or not (self.page and self.source)

    @property
    def is_edited(self) -> bool:
        return any(each.is_edited for each in (*self.sections, *self.standing))

    @property
    def texts(self) -> Iterator[tuple[SectionPlan, RawBlock, Segment]]:
        """Each text of the source, with its section and its block."""
        for section in self.sections:
            for piece in section.pieces:
                yield from ((section, piece.new, text) for text in piece.texts if piece.new)

    @property
    def is_read(self) -> bool:
        """Whether an imported file had all of its words."""
        return all(text.is_seen for _, _, text in self.texts if text.has_words)

    @property
    def written(self) -> list[SectionPlan]:
        """The sections that the page is to have, in their order."""
        kept = [each for each in self.standing if each.is_in_place and each not in self.lost]
        return arrange(kept, [each for each in self.sections if each.base or each.is_rebuilt])


def arrange(
    kept: Sequence[T],
    wanted: Sequence[T],
    is_close: Callable[[T], bool] = lambda _: False,
    is_attached: Callable[[T], bool] = lambda _: False,
) -> list[T]:
    """`kept` in its own order, with the rest of `wanted` put in after all that comes before it there.

    One that `is_close` follows just the one before it. Nothing goes in before a kept one that `is_attached`.
    """
    places = {each: index for index, each in enumerate(kept)}
    ranks = {each: (index, 0) for each, index in places.items()}
    last = furthest = -1
    for count, each in enumerate(wanted, 1):
        if each in places:
            last = places[each]
            while last + 1 < len(kept) and is_attached(kept[last + 1]):
                last += 1
            furthest = max(furthest, last)
        else:
            last = last if is_close(each) else furthest
            ranks[each] = last, count
    return sorted(ranks, key=ranks.__getitem__)


def can_move(origin: str, destination: str) -> bool:
    """Whether text that has left one source can be said to have moved to the other. Two versions of the
    specification share most of their text, and that is no move."""
    return len({version_of(origin), version_of(destination)} - {None}) < 2


def settle(plans: Collection[PagePlan], chosen: Collection[PagePlan], *, is_import: bool) -> None:
    """Decides what becomes of each section of the `chosen` pages among all `plans` of a language."""
    for plan in chosen:
        for each in plan.sections:
            is_imported = is_import and (plan.is_behind or each.is_edited or not each.base)
            each.is_followed = bool(each.base and (each.base.is_vouched or is_imported))
            each.is_rebuilt = not (plan.page or each.base) or (is_imported and _is_ready(each))
    _keep_what_is_awaited(plans, chosen)
    for plan in chosen:
        lost = (each for each in plan.standing if not each.section)
        plan.lost = {each for each in lost if each.drops_text or each.has_twin or each.destination in chosen}


def _is_ready(section: SectionPlan) -> bool:
    """Whether an import has given the section what it takes to follow the source's structure."""
    if not section.drops_text and any(piece.new and piece.dropped for piece in section.pieces):
        return False
    is_filled = any(
        text.is_edited and (piece.is_reshaped or text.standing is None)
        for piece in section.pieces
        for text in piece.texts
    )
    is_behind = not section.is_unchanged or any(piece.is_reshaped for piece in section.pieces)
    return is_filled or section.drops_text or (is_behind and section.is_complete)


def _keep_what_is_awaited(plans: Collection[PagePlan], chosen: Collection[PagePlan]) -> None:
    """The last translation of a sentence stays while some source has that sentence."""
    dropping = [(plan, each) for plan in chosen for each in plan.standing if each.drops_text]
    awaited: dict[str, list[str]] = {}
    placed: dict[str, list[str]] = {}
    for plan in plans if dropping else ():
        for section, _, text in plan.texts:
            is_placed = text.translation and (text.standing or (text.is_edited and section.is_rebuilt))
            (placed if is_placed else awaited).setdefault(text_key(text.source), []).append(plan.name)

    def is_among(found: Mapping[str, list[str]], plan: PagePlan, text: str) -> bool:
        return any(can_move(plan.name, other) for other in found.get(text_key(text), ()))

    for plan, section in dropping:
        olds = (piece.old for piece in section.pieces if piece.old and piece.parts and not piece.new)
        texts = [text for old in olds for text in old.texts if is_sentence_long(text)]
        if any(is_among(awaited, plan, text) and not is_among(placed, plan, text) for text in texts):
            section.drops_text = False
            section.is_rebuilt &= _is_ready(section)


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

        def has_left(block: RawBlock, key: str = key) -> bool:
            return any(can_move(key, name) for name in arrivals().get(block.key, ()))

        for section in (*plan.sections, *plan.standing):
            origin = section.base.page.name if section.base else plan.name
            section.relinker, section.has_left = Relinker(origin, plan.name, key, unmoved), has_left
    return plans


def select_plans(tree: Tree, plans: Mapping[str, PagePlan], names: Sequence[str]) -> list[PagePlan]:
    """The plans within those names. An exempt source counts only if it is named itself."""

    def is_chosen(plan: PagePlan) -> bool:
        own = {plan.name, *(page.name for page in (plan.source, plan.page) if page)}
        if plan.source and not plan.page and tree.is_exempt(plan.source.name):
            return not own.isdisjoint(names)
        return any(is_within(each, name) for each in own for name in names)

    return list(filter(is_chosen, plans.values()))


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


def _has_prose(blocks: Sequence[RawBlock]) -> bool:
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
