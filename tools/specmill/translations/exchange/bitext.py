"""Each section of a translation, beside the section of the source that it was made from.

Compares a section of a source with its translation, and says what is known of each text in it.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import zip_longest
from typing import Literal, cast

from specmill.docs.document import Block, BlockKind, analyzed_block
from specmill.docs.page import Page
from specmill.docs.record import ABSENT, IN_PART, RecordedSection, never_current
from specmill.docs.sections import INLINE_CODE, NEVER, align, unedited_sections
from specmill.docs.tree import Tree
from specmill.translations.exchange.blocks import (
    RawBlock,
    Relinker,
    html_runs,
    is_sentence_long,
    is_taken_up,
    likeness,
    pair_hash,
    split_document,
    targets_of,
    words_of,
)
from specmill.translations.history import earlier_sections, history_of
from specmill.translations.rules.findings import Rule, ungrouped
from specmill.translations.rules.pairing import Pairing
from specmill.translations.rules.writing import LanguagePair
from specmill.translations.states import Row, hashes_at_mark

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
        self, page: Page, source: Page | None, stamps: Sequence[RecordedSection]
    ) -> dict[str, list[RawBlock]]:
        """The blocks of each stamped section by its hash, as far as they can be found."""
        found = {each.hash: (source, i) for i, each in enumerate(source.outline.sections)} if source else {}
        missing = {stamp.hash for stamp in stamps if never_current(stamp).hash not in found} - found.keys()
        paired = replace(page, source=source.name) if source else page
        committed = earlier_sections(self._tree, paired, missing)
        # The definition of a link may change while the hash of the section around it does not.
        for version in dict.fromkeys(version for version, _ in committed.values()):
            for index, section in enumerate(version.outline.sections):
                if any(block.kind == "markup" for block in self.sections(version)[index]):
                    found[section.hash] = version, index
        found |= {key: self._standing[key] for key in missing & self._standing.keys()} | committed
        return {key: self.sections(version)[index] for key, (version, index) in found.items()}

    def _by_section(self, page: Page) -> list[list[RawBlock]]:
        starts = [section.line for section in page.outline.sections[1:]]
        found: list[list[RawBlock]] = [[] for _ in page.outline.sections]
        for block in self.document(page).blocks:
            found[bisect_right(starts, block.line)].append(block)
        return found


@dataclass(eq=False)
class TranslatedSection:
    """A section of a translation, with all that is known of what it was made from."""

    row: Row
    page: Page
    blocks: list[RawBlock]
    level: int
    added_below: list[RawBlock] = field(default_factory=list)
    """The subsections that only the translation has, which go wherever this one goes."""
    stamp: RecordedSection | None = None
    """The section of the source that it was made from, if that is known."""
    earlier: list[RawBlock] | None = None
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
    faults: dict[RawBlock, str] = field(default_factory=dict)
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

    def is_stand_in(self, block: RawBlock) -> bool:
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


def signature(blocks: Sequence[RawBlock]) -> tuple[str, ...]:
    """Equal for sections that say the same, whatever their level and the targets of their links."""
    return tuple(block.key for block in blocks)


def pairing_of(
    source: Sequence[RawBlock],
    translation: Sequence[RawBlock],
    languages: LanguagePair,
    optional: Collection[int] = (),
    is_known: Callable[[int, int], bool] = lambda *_: False,
) -> Pairing:
    """The `Pairing` of blocks as they are written."""

    def as_read(block: RawBlock) -> Block:
        if block.family == "code":
            return Block(block.line, block.body, "code")
        read = analyzed_block(block.line, " ".join(block.body.split()), "paragraph")
        # The pairing only compares kinds, so it can take the finer ones.
        kind = "tags" if block.kind == "html" and not block.texts else block.kind
        return read._replace(kind=cast("BlockKind", kind), prose=read.prose if block.texts else "")

    held = _held(source), _held(translation)
    return Pairing([*map(as_read, source)], [*map(as_read, translation)], languages, optional, is_known, held)


def _held(blocks: Sequence[RawBlock]) -> list[int]:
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


def _stamp(
    row: Row, page: Page, sections: list[TranslatedSection], stamps: Sequence[RecordedSection]
) -> None:
    at_mark = (hashes_at_mark(row) if row.marked or row.changes else None) or ()
    recorded = unedited_sections(page, stamps, at_mark)
    # Sections may be alike in every respect, so stamps are told apart by identity.
    said = {id(stamp): each for stamp, each in zip(stamps, at_mark, strict=False)}
    taken = set(map(id, recorded.values()))
    matches = row.matches
    gaps = [not diff or (own is None and bool(diff.old and diff.new)) for diff, own in matches]
    is_parallel = not any(gaps)
    for position, (diff, own) in enumerate(matches):
        if diff and own is not None:
            section, then = (
                sections[own],
                diff.old if row.changes or not diff.new else stamps[diff.index or 0],
            )
            section.place, section.stamp = diff.index, None if id(then) in taken else then
            differs = all(each.shape != page.outline.sections[own].shape for each in diff.versions)
            is_beside_gap = any(gaps[max(0, position - 1) : position + 2])
            section.is_before_gap = (
                gaps[position + 1 : position + 2] == [True] and matches[position + 1].position is None
            )
            # A mark that passed the checks has every section, so additions leave little doubt.
            is_whole = row.marked and ABSENT not in at_mark
            section.is_guess = bool(own) and not is_parallel and (differs or (is_beside_gap and not is_whole))
    for index, stamp in recorded.items():
        sections[index].stamp, sections[index].is_untouched = stamp, True
        sections[index].is_guess |= not row.source and ABSENT in at_mark
    # A section that was edited, and that the source has dropped, would pass for the translator's own.
    taken = {id(section.stamp) for section in sections}
    dropped = [diff.old for diff, _ in matches if diff and not diff.new and id(diff.old) not in taken]
    for stamp in (each for each in dropped if each and said.get(id(each), ABSENT) != ABSENT):
        free = [s for s in sections if not s.stamp and s.place is None and s.level == stamp.level]
        if len(free) == 1:
            free[0].stamp, free[0].is_guess = stamp, True
    for section in sections:
        section.at_mark = said.get(id(section.stamp), ABSENT)


def _note_faults(row: Row, sections: Sequence[TranslatedSection]) -> None:
    blocks = [(block, section) for section in sections for block in section.blocks]
    for finding in ungrouped(row.findings) if blocks else ():
        if finding.line and (finding.level == "error" or finding.left_to_do):
            block, section = blocks[
                max(0, bisect_right(blocks, finding.line, key=lambda each: each[0].line) - 1)
            ]
            section.is_sound &= finding.rule == Rule.HEADING_MISSING
            if finding.text or finding.rule.endswith("-broken"):
                section.faults[block] = finding.message.partition("\n")[0]


def _is_among_copies(texts: SourceTexts, row: Row, page: Page) -> bool:
    keys = {block.key for block in texts.document(page).blocks}
    blocks = texts.document(row.source).blocks if row.source else []
    sentences = [block for block in blocks if block.family == "paragraph" and is_sentence_long(block.body)]
    return row.copy or sum(block.key in keys for block in sentences) > _BEGUN_AS_COPY * len(sentences)


Change = tuple[RawBlock | None, RawBlock | None]
"""A block of the source as it was and as it is. The first is None if it was added, the second if removed."""

_REWORDED = 0.3
"""Paragraphs that share this much of their words are one paragraph, edited."""
_MOST_RIVALS = 100


@dataclass(eq=False)
class Segment:
    """A heading, paragraph, item, cell or label of the source, or all of a block that has no running text."""

    source: str
    has_words: bool
    """False for code, markup, and a text that is all numbers or code."""
    standing: str | None = None
    """What the page has in its place, which may be a copy of the source."""
    place: int | None = None
    """The index of `standing` among the texts of its block."""
    state: Literal["done", "fuzzy", "empty"] = "empty"
    translation: str = ""
    """The best that is known, with the links that it should have."""
    previous: str | None = None
    """The source that a fuzzy translation was made for."""
    notes: list[str] = field(default_factory=list)
    is_pending: bool = False
    """The source has changed it in a way that only a translator can follow."""
    is_confirmed: bool = False
    """This import or an earlier one has given or confirmed the translation."""
    is_edited: bool = False
    """This import has."""
    is_ahead: bool = False
    """An import has translated a later source than the one that the record names."""
    is_seen: bool = False
    """The imported file has the translation, and not as fuzzy."""

    @property
    def needs_work(self) -> bool:
        return self.state != "done"


@dataclass(eq=False)
class AlignedBlock:
    """One block through time, and in translation."""

    old: RawBlock | None
    """As the source had it when it was translated."""
    new: RawBlock | None
    """As the source has it. None if the source has dropped it, or if only the translation has it."""
    parts: list[RawBlock]
    """Its translation: one block, or several where the translator has split it."""
    is_sure: bool = True
    """Nothing speaks against the pair or, without a source, against its being the translator's addition."""
    is_disputed: bool = False
    """Its translation and a neighbour's may be mixed up, in whole or in part."""
    is_proven: bool = False
    """Its code, numbers or links leave no other choice."""
    is_moved: bool = False
    """The source has moved it within the section, and the translation has not."""
    texts: list[Segment] = field(default_factory=list)
    """One for each of the `contents` of `new`."""
    answer: Literal["keep", "remove"] | None = None
    """What an import says of an addition that is not sure."""
    dropped: list[tuple[str, str]] = field(default_factory=list)
    """Each translated text that the source has no place for now, after the text that it was made for."""

    @property
    def lead(self) -> str:
        return next((block.lead for block in (*self.parts, self.new) if block), "")

    @property
    def is_reshaped(self) -> bool:
        """Whether the source has added, dropped or moved it, or changed its nesting or its cells."""
        old, new = self.old, self.new
        if not (old and new):
            return bool(old or new)
        leads = {re.sub(r"[-+*]|\d+[.)]", "-", block.lead) for block in (old, new)}
        return self.is_moved or len(leads) > 1 or self.has_other_cells

    @property
    def has_other_cells(self) -> bool:
        if not (self.old and self.new):
            return False
        is_shifted = any(text.place not in (None, index) for index, text in enumerate(self.texts))
        return is_shifted or len(self.old.texts) != len(self.new.texts)


def compare_blocks(
    old: Sequence[RawBlock], new: Sequence[RawBlock], has_left: Callable[[RawBlock], bool]
) -> list[Change]:
    """The changes to a source's section, in the order of both. A block that moved is removed in one place and
    added in another. One that `has_left` for another section was not edited here."""
    old_keys, new_keys = [block.key for block in old], [block.key for block in new]
    steps = SequenceMatcher(None, old_keys, new_keys, autojunk=len(new) > 2000).get_opcodes()
    arrived = [block for tag, _, _, a, b in steps if tag != "equal" for block in new[a:b]]
    moved = {key for tag, a, b, _, _ in steps if tag != "equal" for key in old_keys[a:b]}
    moved &= {block.key for block in arrived}

    def edits(before: Sequence[RawBlock], after: Sequence[RawBlock]) -> Iterator[Change]:
        def cost(i: int, j: int) -> float:
            was, now = before[i], after[j]
            if was.family != now.family or was.key in moved or now.key in moved or has_left(was):
                return NEVER
            shared = likeness(was.body, now.body)
            is_only = len(before) == len(after) == 1 and not any(
                is_taken_up(was.body, each.body) for each in arrived[:_MOST_RIVALS] if each is not now
            )
            is_edit = is_only or shared >= _REWORDED or now.family != "paragraph"
            return 1.9 * (1 - shared) if is_edit else NEVER

        for i, j in align([1.0] * len(before), len(after), cost):
            yield None if i is None else before[i], None if j is None else after[j]

    changes: list[Change] = []
    for tag, old_start, old_end, start, end in steps:
        before, after = old[old_start:old_end], new[start:end]
        changes += zip(before, after, strict=True) if tag == "equal" else edits(before, after)
    return changes


def retargeted(changes: Sequence[Change]) -> dict[str, str]:
    """What each target of a link has become, where that is the same all through the section."""
    found = defaultdict(set)
    for old, new in changes:
        before = targets_of(old.body) if old and old.family != "code" else []
        after = targets_of(new.body) if old and new and old.key == new.key else before
        for was, now in zip(before, after, strict=False):
            found[was].add(now)
    # A target that is both old and new would be followed a second time by the next run.
    single = {was: now for was, (now, *others) in found.items() if not others}
    return {was: now for was, now in single.items() if now == was or now not in found}


def untranslated_pieces(blocks: Sequence[RawBlock]) -> list[AlignedBlock]:
    """Those of a section that has no translation."""
    return [
        AlignedBlock(None, block, [], texts=[_blank(block, text) for text in block.contents])
        for block in blocks
    ]


@dataclass(frozen=True)
class Comparer:
    """Makes the pieces of a section whose translation is `base`."""

    base: TranslatedSection
    relinker: Relinker

    def pieces(self, changes: Sequence[Change]) -> list[AlignedBlock]:
        """Those of the source in its order, and then what only the translation has."""
        pieces = self._paired(changes)
        removed = defaultdict(list)
        for piece in pieces:
            if piece.old and not piece.new:
                removed[piece.old.key].append(piece)
        for piece in pieces:
            if piece.new and not piece.old and removed[piece.new.key]:
                origin = removed[piece.new.key].pop(0)
                piece.old = origin.old
                if not piece.parts:
                    piece.parts, piece.is_sure, piece.is_moved = origin.parts, origin.is_sure, True
                    piece.is_disputed, origin.parts = origin.is_disputed, []
        _doubt_cells_and_code(pieces)
        for piece in pieces:
            if piece.new:
                self._fill(piece, piece.new, piece.old)
            elif piece.old and {part.key for part in piece.parts if part.kind != "rule"} - {piece.old.key}:
                piece.dropped = [(piece.old.body, "\n\n".join(part.body for part in piece.parts))]
        return pieces

    def _paired(self, changes: Sequence[Change]) -> list[AlignedBlock]:
        base, known = self.base, {block.key for change in changes for block in change if block}
        stale = [b for b in base.blocks if b.kind != "heading" and b.key not in known and base.is_stand_in(b)]
        runs = dict(html_runs([block for block in base.blocks if block not in stale], base.earlier or ()))
        blocks = list(runs)
        pieces, keys = [AlignedBlock(old, new, []) for old, new in changes], {block.key for block in blocks}
        now = {new.key for _, new in changes if new}
        # A translator who has edited the section may have followed any of the changes, or none.
        may_follow = not base.is_untouched and any(piece.new for piece in pieces)
        source = [(piece, block) for piece in pieces if (block := piece.old or piece.new)]
        source = [(piece, block) for piece, block in source if piece.old or may_follow or block.key in keys]
        optional = {i for i, (each, _) in enumerate(source) if not each.old or (may_follow and not each.new)}

        def is_known(i: int, j: int) -> bool:
            new = source[i][0].new
            texts = zip(new.contents, blocks[j].contents, strict=False) if new else ()
            return any(base.confirms(*pair) for pair in texts if words_of(pair[0]))

        pairing = pairing_of([block for _, block in source], blocks, base.languages, optional, is_known)
        doubtful, proven = set(pairing.doubtful), set(pairing.proven.values())
        if base.earlier is None or (base.is_guess and not any(blocks[j].texts for j in proven)):
            doubtful = set(range(len(blocks)))
        elif may_follow and optional:
            doubtful |= {j for j, block in enumerate(blocks) if block.kind != "heading"} - proven
            # What the source has dropped may have been joined to the paragraph next to it.
            gone = {i for i, j in pairing.pairs if j is None and i is not None and not source[i][0].new}
            near = (j for i, j in pairing.pairs if i is not None and j is not None and gone & {i - 1, i + 1})
            doubtful |= {j for j in near if blocks[j].kind == "paragraph"}
        # What looks added may be a part of another block, or translate one that seems to have no translation.
        has_gap = any(j is None and i not in optional for i, j in pairing.pairs)
        is_loose = base.earlier is None or base.at_mark == IN_PART or has_gap or bool(doubtful)
        is_loose |= base.is_before_gap
        changed = {
            i for i, (_, block) in enumerate(source) if block.kind == "paragraph" and block.key not in now
        }
        edited = {j for i, j in pairing.pairs if i in changed and j is not None}
        parts: dict[int, list[RawBlock]] = defaultdict(list)
        for index, block in enumerate(blocks):
            parts[pairing.continued.get(index, index)].extend(runs[block])
        for i, j in pairing.pairs:
            if i is not None and j is not None:
                source[i][0].parts, source[i][0].is_sure = parts[j], j not in doubtful
                source[i][0].is_disputed, source[i][0].is_proven = j in pairing.doubtful, j in proven
            elif i is not None:
                source[i][0].is_disputed = bool(pairing.doubtful) and i not in optional
            elif j is not None and j in parts:
                # A few words beside a paragraph that has changed may be a part of it.
                is_part = any(len(blocks[j].body) < len(blocks[k].body) / 2 for k in edited & {j - 1, j + 1})
                is_sure = not (is_loose or is_part) or base.confirms("", blocks[j].body)
                pieces.append(AlignedBlock(None, None, parts[j], is_sure))
        return pieces + [AlignedBlock(block, None, [block]) for block in stale]

    def _fill(self, piece: AlignedBlock, new: RawBlock, old: RawBlock | None) -> None:
        own = piece.parts[0] if piece.parts else None
        if own and old and _has_cells_of(new, old, own, self.base):
            piece.old, old, piece.is_sure = new, new, False
        skeletons = map(_skeleton, (old or new, new) if new.texts else ())
        if own and "diagram" in (own.kind, new.kind) and (not own.texts or _skeleton(own) not in skeletons):
            # The translator has changed more than the labels, so they cannot be told apart.
            old, new, own = old and old.as_code, new.as_code, own.as_code
            piece.old, piece.new, piece.parts = old, new, [own]
        before = old.contents if old else ()
        standing = own.texts if own and new.texts else (own.body,) if own else ()
        if len(piece.parts) > 1:
            standing = (
                "\n\n".join(p.body if new.kind == "html" else "\n\n".join(p.contents) for p in piece.parts),
            )
        places = _cell_places(before, new) if old else list(range(len(new.contents)))
        kept = [place for place in places if place is not None]
        is_in_order = new.kind != "row" or kept == sorted(kept)
        piece.is_sure &= not own or (len(standing) == len(before) and is_in_order)
        for source, place in zip(new.contents, places, strict=True):
            text, was = _blank(new, source), before[place] if old and place is not None else None
            piece.texts.append(text)
            text.is_pending = was is None or new.key_of(was) != new.key_of(source)
            if own and place is not None and place < len(standing):
                text.standing, text.place = standing[place], place
                is_copied = new.kind == "diagram" and own.key in (new.key, old and old.key)
                text.is_ahead = self.base.confirms(IN_PART, text.standing)
                self._judge(text, new, was, piece.is_sure and not text.is_ahead, is_copied)
                causes = ["The source has moved this." * piece.is_moved, self.base.faults.get(own, "")]
                if any(causes) and text.has_words and text.translation:
                    text.state, text.notes = "fuzzy", [*text.notes, *filter(None, causes)]
        cells = enumerate(zip_longest(before, standing, fillvalue="") if piece.has_other_cells else ())
        piece.dropped = [
            (was or cell, cell)
            for place, (was, cell) in cells
            if place not in places and new.key_of(cell) not in ("", new.key_of(was))
        ]

    def _judge(self, text: Segment, block: RawBlock, was: str | None, is_sure: bool, is_copied: bool) -> None:
        """Sets the state of a text that has something in its place. `is_copied` is for a whole diagram."""
        base, source, standing, key = self.base, text.source, text.standing or "", block.key_of
        is_copy = key(standing) in (key(source), key(was or source))
        is_new = is_copied or text.is_pending or base.earlier is None
        is_stand_in = is_copy and base.is_untranslated(standing, is_new)
        if base.confirms(source, standing):
            text.state, text.translation, text.is_confirmed = "done", standing, True
        elif text.has_words and (not standing.strip() or is_stand_in):
            text.is_pending &= not is_copied
        elif was is not None and not text.is_pending:
            followed = standing if block.family == "code" else self.relinker.follow(was, standing, source)
            if followed is not None and (is_sure or is_copy):
                text.state, text.translation = "done", followed
                return
            text.state, text.previous = "fuzzy", None if was == source else was
            text.translation = standing if block.family == "code" else self.relinker.carry(standing)
            # A changed link needs no sure pair if the section has it just as the source had.
            changed = {a for a, b in zip(targets_of(was), targets_of(source), strict=False) if a != b}
            held = {target for each in base.blocks for target in targets_of(each.body)} if changed else set()
            text.is_pending = not changed <= held.intersection(self.relinker.retargeted)
        elif not text.has_words and (is_copy or block.kind == "rule"):
            text.state, text.previous = ("done", None) if is_sure else ("fuzzy", was)
            text.is_pending = not is_sure
        else:
            text.state, text.translation, text.previous = "fuzzy", standing, was
        if text.state == "fuzzy" and not is_sure:
            text.notes.append("The page may have split, joined or reordered this. Check the pair.")


def _doubt_cells_and_code(pieces: Sequence[AlignedBlock]) -> None:
    """Columns may be in another order. What has no words is changed unseen, so it must be unmistakable."""

    def clues(row: RawBlock) -> list[object]:
        return [tuple(INLINE_CODE.findall(text)) or row.key_of(text) for text in row.texts]

    pairs = [(piece, piece.old, piece.parts[0]) for piece in pieces if piece.old and piece.parts]
    rows = [(piece, clues(old), clues(own)) for piece, old, own in pairs if old.kind == "row"]
    crossed = [{(a, b) for a, b in zip(old, own, strict=False) if a != b} for _, old, own in rows]
    for piece, _, _ in rows if any(b and b in dict(row) for row in crossed for _, b in row) else ():
        piece.is_sure, piece.is_disputed = False, True
    counts = Counter(old.key_of(text) for _, old, _ in pairs for text in old.contents)
    for piece, old, _ in (
        each for each in pairs if each[1].kind in ("row", "code") and not each[0].is_proven
    ):
        texts = zip(old.contents, piece.new.contents if piece.new else (), strict=False)
        changed = [a for a, b in texts if old.key_of(a) != old.key_of(b) and not _blank(old, b).has_words]
        piece.is_sure &= all(counts[old.key_of(text)] == 1 for text in changed)


def _has_cells_of(new: RawBlock, old: RawBlock, own: RawBlock, base: TranslatedSection) -> bool:
    """Whether a translated row or diagram has taken the source's new cells already."""
    is_shifted = _cell_places(old.contents, new) != list(range(len(new.contents)))
    has_their_number = len(own.texts) == len(new.texts) != len(old.texts)
    return has_their_number or (is_shifted and any(map(base.confirms, new.texts, own.texts)))


def _blank(block: RawBlock, source: str) -> Segment:
    """A text without a translation. One that has no words needs none."""
    if block.texts and words_of(source):
        return Segment(source, True)
    return Segment(source, False, state="done", translation=source)


def _skeleton(diagram: RawBlock) -> list[list[str]]:
    return [piece.split() for piece in diagram.frame]


def _cell_places(old: Sequence[str], new: RawBlock) -> list[int | None]:
    """For each new cell, the old one with the same text. The others follow in order."""
    before, after = ([new.key_of(text) for text in side] for side in (old, new.contents))
    places = [i if before[i : i + 1] == [key] else None for i, key in enumerate(after)]
    free = sorted(set(range(len(before))).difference(places))
    for index, key in enumerate(after):
        same = next((i for i in free if before[i] == key), None) if places[index] is None else None
        if same is not None:
            places[index] = same
            free.remove(same)
    if new.kind == "diagram" and len(before) != len(after):
        # Labels come and go anywhere, so only their words tell which one was edited.
        for index in (index for index, place in enumerate(places) if place is None):
            places[index] = next((i for i in free if likeness(before[i], after[index]) >= 0.5), None)
            free = [i for i in free if i != places[index]]
        return places
    return [free.pop(0) if place is None and free else place for place in places]
