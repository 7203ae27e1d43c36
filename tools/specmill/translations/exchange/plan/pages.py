"""What is to become of one page and of each of its sections."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from specmill.docs.languages import Language
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.record import Stamp
from specmill.docs.sections.changes import same_content
from specmill.translations.exchange.plan.bitext import TranslatedSection
from specmill.translations.exchange.plan.pieces import Piece, Segment
from specmill.translations.exchange.text.blocks import Document, WrittenBlock
from specmill.translations.exchange.text.running_text import pair_hash

_UNKNOWN_TOP = Stamp("0" * 12, 0, "-", "", "")
"""A record must start with the top of the page. This stamp matches no source."""


@dataclass(eq=False)
class SectionPlan:
    """A section of the source, with the translated section (`base`) that its text is taken from."""

    section: Section | None
    """The source's. None for one that only the translation has."""
    base: TranslatedSection | None
    pieces: list[Piece]
    borrowed: bool = False
    """`base` stands in another page."""
    has_moved: bool = False
    """That page's source no longer has it."""
    rebuilt: bool = False
    """It takes the source's blocks. Otherwise it keeps those of `base`, which are only updated."""
    carry: Callable[[str], str] = str
    """Makes text of `base` that has no source fit for this page."""

    @property
    def texts(self) -> Iterator[Segment]:
        return (text for piece in self.pieces for text in piece.texts)

    @property
    def needs_work(self) -> bool:
        return any(text.needs_work for text in self.texts)

    @property
    def edited(self) -> bool:
        return any(text.edited for text in self.texts)

    @property
    def is_rewritten(self) -> bool:
        """None of its words are left, not even its heading. Its new code would not fit the old text."""
        return bool(self.section and self.section.level) and all(
            text.needs_work for text in self.texts if text.has_words
        )

    @property
    def old_stamp(self) -> Stamp | None:
        return self.base.stamp if self.base else None

    @property
    def is_unchanged(self) -> bool:
        """Its source is what it was translated from."""
        return bool(self.section and self.old_stamp and self.old_stamp.hash == self.section.hash)

    @property
    def lenders(self) -> list[TranslatedSection]:
        """The other sections whose text it takes over."""
        found = [text.lender for text in self.texts if text.lender and text.state == "done"]
        return [self.base, *found] if self.base and self.borrowed else found


@dataclass(eq=False)
class PagePlan:
    """One page of one language, section by section as it is to be."""

    language: Language
    source: Page | None
    """None for an orphan."""
    page: Page | None
    """None for a page that is not there yet."""
    name: str
    path: Path
    """Where it is to be written. That is not the path of `page` if the source was renamed."""
    document: Document
    """The page as it is, or else its source."""
    baseline: tuple[Stamp, ...] = ()
    sections: list[SectionPlan] = field(default_factory=list)
    width: int | None = None
    """That to which the source's paragraphs are wrapped, if they are."""
    is_marked: bool = False
    is_unsettled: bool = False
    """It is outdated going by git alone, and has uncommitted edits."""

    @property
    def is_behind(self) -> bool:
        """Whether the page is missing or outdated."""
        if not (self.page and self.source):
            return True
        return bool(self.baseline) and not same_content(self.baseline, self.source.outline.sections)

    @property
    def lenders(self) -> list[TranslatedSection]:
        return [lender for section in self.sections for lender in section.lenders]

    @property
    def texts(self) -> Iterator[tuple[SectionPlan, WrittenBlock, Segment]]:
        """Each text of the source, with its section and its block."""
        for section in self.sections:
            for piece in section.pieces:
                yield from ((section, piece.new, text) for text in piece.texts if piece.new)

    def stamps(self, vouched: bool) -> list[Stamp]:
        """For each section of the page as planned, the state of the source that it translates.

        `vouched` says that a translator has seen the whole page. Without that, a marked page is not made
        current by text that was never marked.
        """
        # A link whose definition could not be followed is outdated in whichever section uses it.
        if any(
            block.kind == "markup" and text.needs_work and each.is_unchanged
            for each, block, text in self.texts
        ):
            return self.old_stamps()
        return self._listed(
            lambda each: each.section if self._is_finished(each, vouched) else self._old(each)
        )

    def unfinished(self, vouched: bool) -> list[SectionPlan]:
        """The sections that will still differ from the source, or that the source has dropped."""
        left = [
            each
            for each in self.sections
            if (each.section or each.old_stamp) and not self._is_finished(each, vouched)
        ]
        return [each for each in left if not (self.is_marked and each.is_unchanged and not each.borrowed)]

    def confirmed(self, vouched: bool) -> frozenset[str]:
        """What the record keeps of the finished texts in unfinished sections, so that none is asked twice."""

        def is_confirmed(section: SectionPlan, text: Segment) -> bool:
            was = section.base and section.base.confirms(text.source, text.translation)
            return bool(text.edited or was or not self.page)

        return frozenset(
            pair_hash(text.source, text.translation)
            for each in self.unfinished(vouched)
            for text in each.texts
            if text.state == "done" and is_confirmed(each, text)
        )

    def old_stamps(self) -> list[Stamp]:
        """As `stamps`, if nothing is taken as finished."""
        return self._listed(self._old)

    def _listed(self, stamp_of: Callable[[SectionPlan], Stamp | None]) -> list[Stamp]:
        top, *rest = map(stamp_of, self.sections)
        return [top or _UNKNOWN_TOP, *filter(None, rest)]

    def _is_finished(self, each: SectionPlan, vouched: bool) -> bool:
        if not each.rebuilt or each.needs_work:
            return False
        if any(piece.stays and piece.old and not piece.new for piece in each.pieces):
            return False
        if vouched and not (each.base and each.base.verified):
            return not any(text.state == "omitted" and text.has_words for text in each.texts)
        return vouched or not self.is_marked or all(lender.verified for lender in each.lenders)

    def _old(self, each: SectionPlan) -> Stamp | None:
        if not each.section and each.rebuilt:
            return None
        if not each.base:
            # A section that was absent at the mark does not outdate the page now.
            absent = (stamp for stamp in self.baseline if each.section and stamp.hash == each.section.hash)
            return None if each.edited else next(absent, None)
        if each.borrowed and each.is_unchanged and (each.needs_work or not each.base.verified):
            return None
        return each.old_stamp
