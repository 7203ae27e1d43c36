"""What is to become of one page and of each of its sections."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from specmill.docs.languages import Language
from specmill.docs.names import version_of
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.record import Stamp
from specmill.translations.exchange.blocks import Document, WrittenBlock
from specmill.translations.exchange.plan.bitext import TranslatedSection
from specmill.translations.exchange.plan.pieces import (
    Change,
    Comparer,
    Piece,
    Segment,
    compare_blocks,
    retargeted,
    untranslated_pieces,
)
from specmill.translations.exchange.running_text import Relinker, is_sentence_long, text_key
from specmill.translations.status.states import Row

T = TypeVar("T")


@dataclass(eq=False)
class SectionPlan:
    """A section of the source, with the translated section (`base`) that its text is taken from."""

    section: Section | None
    """The source's. None for one that only the translation has."""
    blocks: Sequence[WrittenBlock]
    base: TranslatedSection | None = None
    is_in_place: bool = True
    """`base` does not have to come from elsewhere."""
    relinker: Relinker = field(default_factory=Relinker)
    has_left: Callable[[WrittenBlock], bool] = lambda _: False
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
    def pieces(self) -> list[Piece]:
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
    def old_stamp(self) -> Stamp | None:
        return self.base.stamp if self.base else None

    @property
    def is_unchanged(self) -> bool:
        """Its source is what it was translated from."""
        return bool(self.section and self.old_stamp and self.old_stamp.hash == self.section.hash)

    @property
    def unsure_additions(self) -> list[Piece]:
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
    document: Document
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
    def texts(self) -> Iterator[tuple[SectionPlan, WrittenBlock, Segment]]:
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
