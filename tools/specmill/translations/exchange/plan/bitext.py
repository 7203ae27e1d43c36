"""Each section of a translation, beside the section of the source that it was made from."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import cast

from specmill.docs.facts.blocks import Block, BlockKind, text_block
from specmill.docs.page import Page
from specmill.docs.record import ABSENT, Stamp, of_no_state
from specmill.docs.sections.matching import recorded_stamps
from specmill.docs.tree import Tree
from specmill.translations.compare.pairing import Pairing
from specmill.translations.compare.writing import LanguagePair
from specmill.translations.exchange.blocks import WrittenBlock, split_document
from specmill.translations.exchange.running_text import is_sentence_long, pair_hash, words_of
from specmill.translations.status.history import earlier_sections, history_of
from specmill.translations.status.marking import at_last_mark
from specmill.translations.status.states import Row

_NEVER_A_NAME = 12
"""A text of this many words that equals its source is untranslated, even in a marked page."""
_BEGUN_AS_COPY = 0.05
"""A page with this share of the source's sentences left as they were is taken to be half translated."""


class SourceTexts:
    """The blocks of pages, and of sources as they were. Each is read once, for every language."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self.history = tree, history_of(tree)
        self.document = cache(lambda page: split_document(page.data, page.path))
        self.sections = cache(self._by_section)
        sources = tree.sources.values()
        self._standing = {s.hash: (each, i) for each in sources for i, s in enumerate(each.outline.sections)}

    def earlier(
        self, page: Page, source: Page | None, stamps: Sequence[Stamp]
    ) -> dict[str, list[WrittenBlock]]:
        """The blocks of each stamped section by its hash, as far as they can be found."""
        found = {each.hash: (source, i) for i, each in enumerate(source.outline.sections)} if source else {}
        missing = {stamp.hash for stamp in stamps if of_no_state(stamp).hash not in found} - found.keys()
        paired = replace(page, source=source.name) if source else page
        committed = earlier_sections(self._tree, paired, missing)
        # The definition of a link may change while the hash of the section around it does not.
        for version in dict.fromkeys(version for version, _ in committed.values()):
            for index, section in enumerate(version.outline.sections):
                if any(block.kind == "markup" for block in self.sections(version)[index]):
                    found[section.hash] = version, index
        found |= {key: self._standing[key] for key in missing & self._standing.keys()} | committed
        return {key: self.sections(version)[index] for key, (version, index) in found.items()}

    def _by_section(self, page: Page) -> list[list[WrittenBlock]]:
        starts = [section.line for section in page.outline.sections[1:]]
        found: list[list[WrittenBlock]] = [[] for _ in page.outline.sections]
        for block in self.document(page).blocks:
            found[bisect_right(starts, block.line)].append(block)
        return found


@dataclass(eq=False)
class TranslatedSection:
    """A section of a translation, with all that is known of what it was made from."""

    row: Row
    page: Page
    blocks: list[WrittenBlock]
    level: int
    added_below: list[WrittenBlock] = field(default_factory=list)
    """The subsections that only the translation has, which go wherever this one goes."""
    stamp: Stamp | None = None
    """The section of the source that it was made from, if that is known."""
    earlier: list[WrittenBlock] | None = None
    """The blocks of that section, if they can be found."""
    place: int | None = None
    """The index of the section of today's source at whose place it stands."""
    at_mark: str = ABSENT
    """What the record's `translated` says of it."""
    is_untouched: bool = False
    """It reads as it did at the mark or, without one, at the last commit."""
    is_guess: bool = False
    """The page lacks or adds sections here, so this may translate another one."""
    is_before_gap: bool = False
    """The page lacks the next section, whose text may run on in this one."""
    is_sound: bool = True
    """The checks find nothing in it that another page should not take over."""
    among_copies: bool = False
    """Other parts of its page have not been translated yet."""
    faults: dict[WrittenBlock, str] = field(default_factory=dict)
    """What the checks say against a block's words, such as a lost number or another language."""

    @property
    def is_vouched(self) -> bool:
        """Whether a mark says of this very text what it translates."""
        return self.row.marked and self.is_untouched and not (self.is_guess or self.row.copy)

    @cached_property
    def signature(self) -> tuple[str, ...] | None:
        return None if self.earlier is None else signature(self.earlier)

    @property
    def languages(self) -> LanguagePair:
        return self.row.inspector.language_pair(self.page.language)

    def confirms(self, source: str, translation: str) -> bool:
        """Whether an import took just this translation of a text."""
        record = self.page.record
        return bool(record and record.confirmed and pair_hash(source, translation) in record.confirmed)

    def is_stand_in(self, block: WrittenBlock) -> bool:
        """Whether an import wrote this text of the source where it had no translation."""
        texts = [*filter(words_of, block.texts)]
        return bool(texts) and all(self.confirms(text, "") for text in texts)

    def is_untranslated(self, copy: str, is_new: bool) -> bool:
        """Whether a text that equals its source is yet to be translated, and not a name."""
        count = len(words_of(copy))
        if not count or self.languages.is_one_language or (self.page.record and self.page.record.verbatim):
            return False
        if self.row.marked and not is_new:
            return count >= _NEVER_A_NAME
        return is_new or self.among_copies or is_sentence_long(copy)


def signature(blocks: Sequence[WrittenBlock]) -> tuple[str, ...]:
    """Equal for sections that say the same, whatever their level and the targets of their links."""
    return tuple(block.key for block in blocks)


def pairing_of(
    source: Sequence[WrittenBlock],
    translation: Sequence[WrittenBlock],
    languages: LanguagePair,
    optional: Collection[int] = (),
    is_known: Callable[[int, int], bool] = lambda *_: False,
) -> Pairing:
    """The `Pairing` of blocks as they are written."""

    def as_read(block: WrittenBlock) -> Block:
        if block.family == "code":
            return Block(block.line, "code", block.body, "", [])
        read = text_block(block.line, " ".join(block.body.split()), "paragraph")
        # The pairing only compares kinds, so it can take the finer ones.
        kind = "tags" if block.kind == "html" and not block.texts else block.kind
        return read._replace(kind=cast("BlockKind", kind), prose=read.prose if block.texts else "")

    held = _held(source), _held(translation)
    return Pairing([*map(as_read, source)], [*map(as_read, translation)], languages, optional, is_known, held)


def _held(blocks: Sequence[WrittenBlock]) -> list[int]:
    """How many of the blocks after each are indented further or, after a label, come before the next."""
    counts = [0] * len(blocks)
    depths = [
        len(each.lead) - 0.5 * (each.kind == "item" or (each.kind == "label" and each.lead == after.lead))
        for each, after in zip(blocks, [*blocks[1:], *blocks[-1:]], strict=True)
    ]
    for index in reversed(range(len(blocks))):
        end = index + 1
        while end < len(blocks) and depths[end] > depths[index]:
            end += counts[end] + 1
        counts[index] = end - index - 1
    return counts


def read_translation(texts: SourceTexts, row: Row, page: Page) -> list[TranslatedSection]:
    """The sections of a readable page."""
    sections = [
        TranslatedSection(row, page, blocks, section.level)
        for blocks, section in zip(texts.sections(page), page.outline.sections, strict=True)
    ]
    stamps = row.baseline or (row.source.outline.sections if row.source else ())
    _stamp(row, page, sections, stamps)
    earlier = texts.earlier(page, row.source, stamps)
    among_copies = not row.marked and _is_among_copies(texts, row, page)
    for section in sections:
        section.earlier = earlier.get(section.stamp.hash) if section.stamp else None
        section.among_copies, section.is_sound = among_copies, not (page.record and page.record.verbatim)
    _note_faults(row, sections)
    found = sections[:1]
    for section in sections[1:]:
        last = found[-1]
        if row.source and not section.stamp and section.place is None and section.level > last.level > 1:
            last.added_below += section.blocks
        else:
            found.append(section)
    return found


def _stamp(row: Row, page: Page, sections: list[TranslatedSection], stamps: Sequence[Stamp]) -> None:
    at_mark = (at_last_mark(row) if row.marked or row.changes else None) or ()
    recorded = recorded_stamps(page, stamps, at_mark)
    # Sections may be alike in every respect, so stamps are told apart by identity.
    said = {id(stamp): each for stamp, each in zip(stamps, at_mark, strict=False)}
    taken = set(map(id, recorded.values()))
    matches = row.matches
    gaps = [not slot or (own is None and bool(slot.old and slot.new)) for slot, own in matches]
    is_parallel = not any(gaps)
    for position, (slot, own) in enumerate(matches):
        if slot and own is not None:
            section, then = (
                sections[own],
                slot.old if row.changes or not slot.new else stamps[slot.index or 0],
            )
            section.place, section.stamp = slot.index, None if id(then) in taken else then
            differs = all(each.shape != page.outline.sections[own].shape for each in slot.versions)
            is_beside_gap = any(gaps[max(0, position - 1) : position + 2])
            section.is_before_gap = (
                gaps[position + 1 : position + 2] == [True] and matches[position + 1].own is None
            )
            # A mark that passed the checks has every section, so additions leave little doubt.
            is_whole = row.marked and ABSENT not in at_mark
            section.is_guess = bool(own) and not is_parallel and (differs or (is_beside_gap and not is_whole))
    for index, stamp in recorded.items():
        sections[index].stamp, sections[index].is_untouched = stamp, True
        sections[index].is_guess |= not row.source and ABSENT in at_mark
    # A section that was edited, and that the source has dropped, would pass for the translator's own.
    taken = {id(section.stamp) for section in sections}
    dropped = [slot.old for slot, _ in matches if slot and not slot.new and id(slot.old) not in taken]
    for stamp in (each for each in dropped if each and said.get(id(each), ABSENT) != ABSENT):
        free = [s for s in sections if not s.stamp and s.place is None and s.level == stamp.level]
        if len(free) == 1:
            free[0].stamp, free[0].is_guess = stamp, True
    for section in sections:
        section.at_mark = said.get(id(section.stamp), ABSENT)


def _note_faults(row: Row, sections: Sequence[TranslatedSection]) -> None:
    blocks = [(block, section) for section in sections for block in section.blocks]
    for problem in (each for group in row.problems if blocks for each in group.members):
        if problem.line and (problem.level == "error" or problem.undone):
            block, section = blocks[
                max(0, bisect_right(blocks, problem.line, key=lambda each: each[0].line) - 1)
            ]
            section.is_sound &= problem.rule == "heading-missing"
            if problem.text or problem.rule.endswith("-broken"):
                section.faults[block] = problem.in_english.partition("\n")[0]


def _is_among_copies(texts: SourceTexts, row: Row, page: Page) -> bool:
    keys = {block.key for block in texts.document(page).blocks}
    blocks = texts.document(row.source).blocks if row.source else []
    sentences = [block for block in blocks if block.family == "paragraph" and is_sentence_long(block.body)]
    return row.copy or sum(block.key in keys for block in sentences) > _BEGUN_AS_COPY * len(sentences)
