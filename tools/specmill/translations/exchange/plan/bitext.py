"""Each section of a translation, beside the section of the source that it was made from."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from specmill.docs.page import Page
from specmill.docs.record import Stamp, short_hash
from specmill.translations.compare.copies import SENTENCE_WORDS
from specmill.translations.exchange.plan.block_pairs import compare_blocks, pair_translation
from specmill.translations.exchange.plan.source_texts import SourceTexts
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.running_text import pair_hash, text_key, words_of
from specmill.translations.status.marking import at_last_mark
from specmill.translations.status.states import Row

_NEVER_A_NAME = 12
"""A text of this many words that equals its source is untranslated, even in a marked page."""
_BEGUN_AS_COPY = 0.05
"""A page with this share of the source's sentences left as they were is taken to be half translated."""


class BlockPair(NamedTuple):
    """A block of the source and its translation."""

    source: WrittenBlock | None
    """None for a block that only the translation has."""
    own: WrittenBlock | None
    """None where the translation leaves the block out."""
    doubtful: bool = False
    """The translation may have been made for another state of the block."""


@dataclass(eq=False)
class TranslatedSection:
    """A section of a translation, with all that is known of what it was made from."""

    page: Page
    blocks: list[WrittenBlock]
    stamp: Stamp | None = None
    """The section of the source that it was made from, if that is known."""
    earlier: list[WrittenBlock] | None = None
    """The blocks of that section, if they can be found."""
    place: int | None = None
    """The index of the section of today's source that it seems to stand for."""
    touched: bool = True
    """It may have been edited since it was marked."""
    verified: bool = False
    """A mark vouches for it."""
    among_copies: bool = False
    """Other parts of its page have not been translated yet."""
    is_dialect: bool = False
    """Its language is a form of the source's, so that a copy may be right."""
    faults: dict[WrittenBlock, str] = field(default_factory=dict)
    """What the checks say against a block's words, such as a lost number or another language."""
    pairs: list[BlockPair] = field(default_factory=list)
    unsure: set[WrittenBlock] = field(default_factory=set)
    """Its blocks that may be paired with the neighbour of their source."""

    @cached_property
    def signature(self) -> tuple[str, ...] | None:
        return None if self.earlier is None else signature(self.earlier)

    def pair_up(self, now: Sequence[WrittenBlock] | None) -> None:
        """Fills in `pairs`. `now` is the section of today's source that it serves in its own page, if any."""
        if self.earlier is None:
            changes = compare_blocks(now or (), now or ())
        else:
            changes = compare_blocks(self.earlier, now if now is not None and self.touched else self.earlier)
        self.pairs = []
        paired, self.unsure = pair_translation(changes, self.blocks)
        for change, own in paired:
            old, new = change or (None, None)
            if own or (old and new):
                is_edited = bool(new and (not old or old.key != new.key))
                self.pairs.append(
                    BlockPair(old or new, own, bool(change) and (is_edited or self.earlier is None))
                )
        if self.earlier is None:
            self.pairs = [pair for pair in self.pairs if pair.own]

    def confirms(self, source: str, own: str) -> bool:
        """Whether an import took just this translation of a text, while its section was not finished."""
        record = self.page.record
        return bool(record and record.confirmed and pair_hash(source, own) in record.confirmed)

    def is_untranslated(self, source: str, own: str, doubtful: bool) -> bool:
        """Whether a text is only a copy of the source's, and not a name that is the same in both."""
        count = len(words_of(source))
        if not count or text_key(source) != text_key(own) or (self.page.record and self.page.record.verbatim):
            return False
        if self.is_dialect:
            return False
        if self.verified and not doubtful:
            return count >= _NEVER_A_NAME
        return count >= SENTENCE_WORDS or self.among_copies or doubtful


def signature(blocks: Sequence[WrittenBlock]) -> tuple[str, ...]:
    """Equal for sections that say the same, whatever their level and the targets of their links."""
    return tuple(block.key for block in blocks)


def read_translation(texts: SourceTexts, row: Row, page: Page) -> list[TranslatedSection]:
    """The sections of a readable page, not yet paired block by block."""
    sections = [TranslatedSection(page, blocks) for blocks in texts.sections(page)]
    stamps = row.baseline or (row.source.outline.sections if row.source else ())
    at_mark = at_last_mark(row) if row.changes or not row.source else None
    if at_mark:
        _stamp_untouched(page, sections, stamps, at_mark)
    if row.source:
        _stamp_by_order(row, sections, stamps)
    elif [stamp.level for stamp in stamps] == [section.level for section in page.outline.sections]:
        for section, stamp in zip(sections, stamps, strict=True):
            section.stamp = section.stamp or stamp
    names = [row.source.name if row.source else "", page.record.source if page.record else page.name]
    earlier = texts.earlier([name for name in names if name], stamps)
    among_copies = _is_among_copies(texts, row, page)
    for section in sections:
        section.earlier = earlier.get(section.stamp.hash) if section.stamp else None
        section.verified = bool(section.stamp and row.marked)
        section.among_copies = among_copies
        section.is_dialect = bool(row.source and row.source.language.primary == page.language.primary)
    _note_faults(row, sections)
    return sections


def is_unsettled(texts: SourceTexts, row: Row) -> bool:
    """Whether the page is outdated going by git alone, and has been edited since it was committed."""
    if not (row.page and row.changes and texts.history) or row.marked:
        return False
    committed = next(texts.history.versions(row.page.path), b"")
    return committed.splitlines() != row.page.data.splitlines()


def _stamp_untouched(
    page: Page, sections: list[TranslatedSection], stamps: Sequence[Stamp], at_mark: Sequence[str]
) -> None:
    """A section that reads as it did at the mark has the same source as then, wherever it now stands."""
    hashes = [short_hash(section) for section in page.outline.sections]
    if len(hashes) == len(at_mark) and Counter(hashes).most_common(1)[0][1] > 1:
        found = [
            stamp if own == then else None for own, then, stamp in zip(hashes, at_mark, stamps, strict=True)
        ]
    else:
        counts = Counter(at_mark) | Counter(hashes)
        unique = {then: stamp for then, stamp in zip(at_mark, stamps, strict=True) if counts[then] == 1}
        found = [unique.get(own) for own in hashes]
    for section, stamp in zip(sections, found, strict=True):
        section.stamp, section.touched = stamp, not stamp


def _stamp_by_order(row: Row, sections: list[TranslatedSection], stamps: Sequence[Stamp]) -> None:
    spare = Counter(stamp.hash for stamp in stamps)
    spare.subtract(each.stamp.hash for each in sections if each.stamp)
    matches = [(slot, own) for slot, own in row.matches if slot and own is not None]
    for slot, own in sorted(matches, key=lambda match: match[0].old is None):
        section = sections[own]
        # A section that the source has moved counts as added there.
        stamp = slot.old or slot.new
        if stamp and not section.stamp and spare[stamp.hash] > 0:
            section.stamp = stamp
            spare[stamp.hash] -= 1
        section.place = slot.index


def _note_faults(row: Row, sections: Sequence[TranslatedSection]) -> None:
    blocks = [(block, section) for section in sections for block in section.blocks]
    for problem in row.problems:
        if problem.line and problem.text and (problem.level == "error" or problem.undone):
            index = bisect_right(blocks, problem.line, key=lambda each: each[0].line) - 1
            block, section = blocks[max(0, index)]
            section.faults[block] = problem.in_english.partition("\n")[0]


def _is_among_copies(texts: SourceTexts, row: Row, page: Page) -> bool:
    if not row.source:
        return False
    own = {block.key for block in texts.document(page).blocks}
    sentences = [
        block
        for block in texts.document(row.source).blocks
        if block.texts and block.kind != "row" and len(words_of(block.body)) >= SENTENCE_WORDS
    ]
    copied = sum(block.key in own for block in sentences)
    return row.copy or copied > _BEGUN_AS_COPY * len(sentences)
