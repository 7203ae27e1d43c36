"""Lines up a translation with the source that it was made from, and says what is known of each segment.

`read_translation` finds, for each section of a translation, the old section of the source that it translates.
`compare_blocks` diffs that old section with the new one, and `Aligner` joins the diff with the translation.
The result is a list of `AlignedBlock`s, whose `Segment`s are each done, fuzzy or empty.

A pair is only offered, as fuzzy, where it is in doubt. To the doubts of `Pairing` this module adds its own:
git lacks the old source, the translator has edited a section that gained or lost blocks, a table's columns
seem to be reordered, or code that occurs twice has changed.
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
    split_raw_page,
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
_REWORDED = 0.3
"""Paragraphs that share this much of their words are one paragraph, edited."""
_MOST_RIVALS = 100
"""At most this many new blocks are searched for the words of a removed one."""

BlockChange = tuple[RawBlock | None, RawBlock | None]
"""A block of the source as it was and as it is. The first is None if it was added, the second if removed."""


@dataclass(eq=False)
class Segment:
    """A translatable text of the source: a heading, paragraph, item, cell or label, or a block of code."""

    source: str
    has_words: bool
    """This is False for code, markup, and a text that is all numbers or code."""
    existing: str | None = None
    """What the page now has in its place, which may be a copy of the source."""
    position: int | None = None
    """The index of `existing` among the texts of its block."""
    state: Literal["done", "fuzzy", "empty"] = "empty"
    translation: str = ""
    """The best translation that is known, with the links that it should have."""
    previous: str | None = None
    """The source that a fuzzy translation was made for."""
    notes: list[str] = field(default_factory=list)
    is_pending: bool = False
    """Whether the source has changed in a way that only a translator can follow."""
    is_confirmed: bool = False
    """Whether this import or an earlier one has given or confirmed the translation."""
    is_edited: bool = False
    """Whether this very import has given or confirmed it."""
    is_ahead: bool = False
    """Whether an import has translated a later source than the one that the record names."""
    is_seen: bool = False
    """Whether the imported file has this translation as done, so that the translator has seen it."""

    @property
    def needs_work(self) -> bool:
        return self.state != "done"

    @property
    def awaits_translator(self) -> bool:
        return self.is_pending and self.needs_work

    @property
    def is_rewritten(self) -> bool:
        """Whether this import gives it other words than the page has."""
        return self.is_edited and self.translation != self.existing


@dataclass(eq=False)
class AlignedBlock:
    """One block of the source, old and new, with its translation."""

    old: RawBlock | None
    """The block as it was when it was translated."""
    new: RawBlock | None
    """The block as it is. It is None if the source has dropped it, or if only the translation has it."""
    parts: list[RawBlock]
    """The translation: one block, or several if the translator has split it."""
    is_sure: bool = True
    """Whether the pair is beyond doubt or, if the source has no such block, that it is an addition.
    """
    is_disputed: bool = False
    """Whether its translation and a neighbour's may be mixed up, in whole or in part."""
    is_proven: bool = False
    """Whether its code, numbers or links leave no other choice."""
    is_moved: bool = False
    """Whether the source has moved it within the section, and the translation has not."""
    segments: list[Segment] = field(default_factory=list)
    """One segment for each of the `contents` of `new`."""
    answer: Literal["keep", "remove"] | None = None
    """What an import says of an addition that is not sure."""
    dropped: list[tuple[str, str]] = field(default_factory=list)
    """The old source and the translation of each text that the source has no place for any more."""

    @property
    def prefix(self) -> str:
        return next((block.prefix for block in (*self.parts, self.new) if block), "")

    @property
    def is_reshaped(self) -> bool:
        """Whether the source has added, dropped or moved it, or changed its nesting or its cells."""
        old, new = self.old, self.new
        if not (old and new):
            return bool(old or new)
        nestings = {re.sub(r"[-+*]|\d+[.)]", "-", block.prefix) for block in (old, new)}
        return self.is_moved or len(nestings) > 1 or self.has_other_cells

    @property
    def has_other_cells(self) -> bool:
        if not (self.old and self.new):
            return False
        is_shifted = any(segment.position not in (None, index) for index, segment in enumerate(self.segments))
        return is_shifted or len(self.old.texts) != len(self.new.texts)


@dataclass(eq=False)
class TranslatedSection:
    """A section of a translation, with all that is known of what it was made from."""

    row: Row
    page: Page
    blocks: list[RawBlock]
    level: int
    is_sound: bool
    """Whether it is free of errors and of untranslated text, so that another page may reuse it."""
    among_copies: bool
    """Whether other parts of its page have not been translated yet."""
    added_below: list[RawBlock] = field(default_factory=list)
    """The subsections that only the translation has, which go wherever this section goes."""
    recorded: RecordedSection | None = None
    """The section of the baseline that it translates, if that is known."""
    old_blocks: list[RawBlock] | None = None
    """The blocks of that section, if they can be found."""
    source_index: int | None = None
    """The index of the section of the present source at whose place it stands."""
    at_mark: str = ABSENT
    """What `Record.translated` says of it."""
    is_untouched: bool = False
    """Whether it reads as it did at the mark or, without one, at the last commit."""
    is_guess: bool = False
    """Whether the page lacks or adds sections here, so that this may translate another one."""
    is_before_gap: bool = False
    """Whether the page lacks the next section, whose text may run on in this one."""
    faults: dict[RawBlock, str] = field(default_factory=dict)
    """What the checks say against a block's words, such as a lost number or another language."""

    @property
    def is_verified(self) -> bool:
        """Whether a mark says of this very text what it translates."""
        return self.row.marked and self.is_untouched and not (self.is_guess or self.row.copy)

    @cached_property
    def signature(self) -> tuple[str, ...] | None:
        """The signature of the source that it translates."""
        return None if self.old_blocks is None else signature(self.old_blocks)

    @property
    def languages(self) -> LanguagePair:
        return self.row.inspector.language_pair(self.page.language)

    def confirms(self, source: str, translation: str) -> bool:
        """Tells whether an import has accepted just this translation of a segment."""
        record = self.page.record
        return bool(record and record.confirmed and pair_hash(source, translation) in record.confirmed)

    def is_placeholder(self, block: RawBlock) -> bool:
        """Tells whether an import copied this block from the source for want of a translation."""
        texts = [*filter(words_of, block.texts)]
        return bool(texts) and all(self.confirms(text, "") for text in texts)

    def is_untranslated(self, copy: str, is_new: bool) -> bool:
        """Tells whether a text that equals its source is yet to be translated, and is not just a name."""
        count = len(words_of(copy))
        if not count or self.languages.is_one_language or (self.page.record and self.page.record.verbatim):
            return False
        if self.row.marked and not is_new:
            return count >= _NEVER_A_NAME
        return is_new or self.among_copies or is_sentence_long(copy)


class RawPages:
    """Cuts pages, and old versions of sources, into raw blocks. Each is cut once, for all languages."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self.history = tree, history_of(tree)
        self.page = cache(lambda page: split_raw_page(page.data, page.path))
        self.sections = cache(self._by_section)
        self._present = {
            section.hash: (source, index)
            for source in tree.sources.values()
            for index, section in enumerate(source.outline.sections)
        }

    def old_sections(
        self, page: Page, source: Page | None, baseline: Sequence[RecordedSection]
    ) -> dict[str, list[RawBlock]]:
        """Finds the blocks of each section of a translation's baseline, by its hash, as far as it can."""
        sections = source.outline.sections if source else ()
        places = {section.hash: (source, index) for index, section in enumerate(sections)}
        missing = {old.hash for old in baseline if never_current(old).hash not in places} - places.keys()
        committed = earlier_sections(
            self._tree, replace(page, source=source.name) if source else page, missing
        )
        # The definition of a link may change while the hash of the section around it does not.
        for version in dict.fromkeys(version for version, _ in committed.values()):
            for index, section in enumerate(version.outline.sections):
                if any(block.kind == "markup" for block in self.sections(version)[index]):
                    places[section.hash] = version, index
        places |= {key: self._present[key] for key in missing & self._present.keys()} | committed
        return {key: self.sections(version)[index] for key, (version, index) in places.items()}

    def _by_section(self, page: Page) -> list[list[RawBlock]]:
        starts = [section.line for section in page.outline.sections[1:]]
        sections: list[list[RawBlock]] = [[] for _ in page.outline.sections]
        for block in self.page(page).blocks:
            sections[bisect_right(starts, block.line)].append(block)
        return sections


def signature(blocks: Sequence[RawBlock]) -> tuple[str, ...]:
    """Returns a key that is equal for sections that differ only in level and in the targets of links."""
    return tuple(block.key for block in blocks)


def read_translation(raw: RawPages, row: Row, page: Page) -> list[TranslatedSection]:
    """Returns the sections of a readable translation, each with what it was made from."""
    is_sound = not (page.record and page.record.verbatim)
    among_copies = not row.marked and _is_among_copies(raw, row, page)
    sections = [
        TranslatedSection(row, page, blocks, section.level, is_sound, among_copies)
        for blocks, section in zip(raw.sections(page), page.outline.sections, strict=True)
    ]
    baseline = row.baseline or (row.source.outline.sections if row.source else ())
    _match_with_baseline(row, page, sections, baseline)
    _note_faults(row, sections)
    old_sections = raw.old_sections(page, row.source, baseline)
    joined: list[TranslatedSection] = []
    for section in sections:
        section.old_blocks = old_sections.get(section.recorded.hash) if section.recorded else None
        is_addition = row.source and not section.recorded and section.source_index is None
        if is_addition and joined and section.level > joined[-1].level > 1:
            joined[-1].added_below += section.blocks
        else:
            joined.append(section)
    return joined


def _match_with_baseline(
    row: Row, page: Page, sections: list[TranslatedSection], baseline: Sequence[RecordedSection]
) -> None:
    """Tells each translated section which section of the baseline it translates, and how sure that is."""
    at_mark = (hashes_at_mark(row) if row.marked or row.changes else None) or ()
    unedited = unedited_sections(page, baseline, at_mark)
    # Sections may be equal in every respect, so those of the baseline are told apart by identity.
    hash_at_mark = dict(zip(map(id, baseline), at_mark, strict=False))
    taken = set(map(id, unedited.values()))
    matches = row.matches
    gaps = [match.is_gap for match in matches]
    # A mark that passed the checks has every section, so additions leave little doubt.
    is_whole = row.marked and ABSENT not in at_mark
    for number, (diff, position) in enumerate(matches):
        if diff and position is not None:
            section = sections[position]
            old = diff.old if row.changes or not diff.new else baseline[diff.index or 0]
            section.source_index, section.recorded = diff.index, None if id(old) in taken else old
            differs = all(version.shape != page.outline.sections[position].shape for version in diff.versions)
            is_beside_gap = any(gaps[max(0, number - 1) : number + 2])
            section.is_before_gap = (
                any(gaps[number + 1 : number + 2]) and matches[number + 1].position is None
            )
            section.is_guess = position > 0 and ((differs and any(gaps)) or (is_beside_gap and not is_whole))
    for index, old in unedited.items():
        sections[index].recorded, sections[index].is_untouched = old, True
        sections[index].is_guess |= not row.source and ABSENT in at_mark
    # A section that was edited, and that the source has dropped, would pass for the translator's addition.
    taken = {id(section.recorded) for section in sections}
    for old in (diff.old for diff, _ in matches if diff and not diff.new):
        if old and id(old) not in taken and hash_at_mark.get(id(old), ABSENT) != ABSENT:
            free = [s for s in sections if not s.recorded and s.source_index is None and s.level == old.level]
            if len(free) == 1:
                free[0].recorded, free[0].is_guess = old, True
    for section in sections:
        section.at_mark = hash_at_mark.get(id(section.recorded), ABSENT)


def _note_faults(row: Row, sections: Sequence[TranslatedSection]) -> None:
    """Gives each section the errors and untranslated text that the checks have found in its blocks."""
    blocks = [(block, section) for section in sections for block in section.blocks]
    for finding in ungrouped(row.findings) if blocks else ():
        if finding.line and (finding.level == "error" or finding.left_to_do):
            index = bisect_right(blocks, finding.line, key=lambda item: item[0].line) - 1
            block, section = blocks[max(0, index)]
            section.is_sound &= finding.rule == Rule.HEADING_MISSING
            if finding.text or finding.rule.endswith("-broken"):
                section.faults[block] = finding.message.partition("\n")[0]


def _is_among_copies(raw: RawPages, row: Row, page: Page) -> bool:
    """Tells whether the page seems to have begun as a copy of its source, and to be half translated."""
    keys = {block.key for block in raw.page(page).blocks}
    blocks = raw.page(row.source).blocks if row.source else []
    sentences = [block for block in blocks if block.family == "paragraph" and is_sentence_long(block.body)]
    return row.copy or sum(block.key in keys for block in sentences) > _BEGUN_AS_COPY * len(sentences)


def compare_blocks(
    old: Sequence[RawBlock], new: Sequence[RawBlock], has_left: Callable[[RawBlock], bool]
) -> list[BlockChange]:
    """Diffs an old and a new section of a source.

    A block that has moved is removed in one place and added in another. A block that `has_left` for another
    section does not count as edited here.
    """
    old_keys, new_keys = [block.key for block in old], [block.key for block in new]
    steps = SequenceMatcher(None, old_keys, new_keys, autojunk=len(new) > 2000).get_opcodes()
    arrived = [block for tag, _, _, a, b in steps if tag != "equal" for block in new[a:b]]
    moved = {key for tag, a, b, _, _ in steps if tag != "equal" for key in old_keys[a:b]}
    moved &= {block.key for block in arrived}

    def edits(before: Sequence[RawBlock], after: Sequence[RawBlock]) -> Iterator[BlockChange]:
        def cost(i: int, j: int) -> float:
            was, now = before[i], after[j]
            if was.family != now.family or was.key in moved or now.key in moved or has_left(was):
                return NEVER
            shared = likeness(was.body, now.body)
            is_only_candidate = len(before) == len(after) == 1 and not any(
                is_taken_up(was.body, rival.body) for rival in arrived[:_MOST_RIVALS] if rival is not now
            )
            is_edit = is_only_candidate or shared >= _REWORDED or now.family != "paragraph"
            return 1.9 * (1 - shared) if is_edit else NEVER

        for i, j in align([1.0] * len(before), len(after), cost):
            yield None if i is None else before[i], None if j is None else after[j]

    changes: list[BlockChange] = []
    for tag, old_start, old_end, start, end in steps:
        before, after = old[old_start:old_end], new[start:end]
        changes += zip(before, after, strict=True) if tag == "equal" else edits(before, after)
    return changes


def retargeted(changes: Sequence[BlockChange]) -> dict[str, str]:
    """Maps each old link target to its new one, where that is the same all through the section."""
    successors = defaultdict(set)
    for old, new in changes:
        before = targets_of(old.body) if old and old.family != "code" else []
        after = targets_of(new.body) if old and new and old.key == new.key else before
        for was, now in zip(before, after, strict=False):
            successors[was].add(now)
    # A target that is both old and new would be followed a second time by the next run.
    single = {was: now for was, (now, *others) in successors.items() if not others}
    return {was: now for was, now in single.items() if now == was or now not in successors}


def pairing_of(
    source: Sequence[RawBlock],
    translation: Sequence[RawBlock],
    languages: LanguagePair,
    optional: Collection[int] = (),
    is_known: Callable[[int, int], bool] = lambda *_: False,
) -> Pairing:
    """Pairs raw blocks just as the rules pair the parser's blocks."""

    def analyzed(raw: RawBlock) -> Block:
        if raw.family == "code":
            return Block(raw.line, raw.body, "code")
        block = analyzed_block(raw.line, " ".join(raw.body.split()), "paragraph")
        # The pairing only compares kinds, so it can take the finer ones.
        kind = "tags" if raw.kind == "html" and not raw.texts else raw.kind
        return block._replace(kind=cast("BlockKind", kind), prose=block.prose if raw.texts else "")

    nested = _nested_counts(source), _nested_counts(translation)
    return Pairing(
        [*map(analyzed, source)], [*map(analyzed, translation)], languages, optional, is_known, nested
    )


def _nested_counts(blocks: Sequence[RawBlock]) -> list[int]:
    """Counts the blocks nested in each: those indented further or, after a label, those up to the next."""
    counts = [0] * len(blocks)
    depths = [
        len(block.prefix)
        - 0.5 * (block.kind == "item" or (block.kind == "label" and block.prefix == after.prefix))
        for block, after in zip(blocks, [*blocks[1:], *blocks[-1:]], strict=True)
    ]
    for index in reversed(range(len(blocks))):
        end = index + 1
        while end < len(blocks) and depths[end] > depths[index]:
            end += counts[end] + 1
        counts[index] = end - index - 1
    return counts


def without_translation(block: RawBlock) -> AlignedBlock:
    """Aligns a block of a section that has no translation at all."""
    return AlignedBlock(None, block, [], segments=[_blank(block, text) for text in block.contents])


@dataclass(frozen=True)
class Aligner:
    """Joins the changes to one section of a source with the section's `translation`."""

    translation: TranslatedSection
    relinker: Relinker

    def alignment(self, changes: Sequence[BlockChange]) -> list[AlignedBlock]:
        """Returns the source's blocks in their order, and then those that only the translation has."""
        alignment = self._paired(changes)
        removed = defaultdict(list)
        for aligned in alignment:
            if aligned.old and not aligned.new:
                removed[aligned.old.key].append(aligned)
        # A block that was removed in one place and added in another takes its translation along.
        for aligned in alignment:
            if aligned.new and not aligned.old and removed[aligned.new.key]:
                origin = removed[aligned.new.key].pop(0)
                aligned.old = origin.old
                if not aligned.parts:
                    aligned.parts, aligned.is_sure, aligned.is_moved = origin.parts, origin.is_sure, True
                    aligned.is_disputed, origin.parts = origin.is_disputed, []
        _doubt_cells_and_code(alignment)
        for aligned in alignment:
            if aligned.new:
                self._add_segments(aligned, aligned.new, aligned.old)
            elif aligned.old and any(
                part.kind != "rule" and part.key != aligned.old.key for part in aligned.parts
            ):
                aligned.dropped = [(aligned.old.body, "\n\n".join(part.body for part in aligned.parts))]
        return alignment

    def _paired(self, changes: Sequence[BlockChange]) -> list[AlignedBlock]:
        """Gives each block of the source its translation, and says how sure each pair is."""
        section = self.translation
        source_keys = {block.key for change in changes for block in change if block}
        stale_placeholders = [
            block
            for block in section.blocks
            if block.kind != "heading" and block.key not in source_keys and section.is_placeholder(block)
        ]
        runs = dict(
            html_runs(
                [block for block in section.blocks if block not in stale_placeholders],
                section.old_blocks or (),
            )
        )
        blocks, keys = list(runs), {block.key for block in runs}
        alignment = [AlignedBlock(old, new, []) for old, new in changes]
        new_keys = {new.key for _, new in changes if new}
        # A translator who has edited the section may have followed any of the changes, or none.
        may_follow = not section.is_untouched and bool(new_keys)
        source = [a for a in alignment if a.old or may_follow or (a.new and a.new.key in keys)]
        originals = [*filter(None, (aligned.old or aligned.new for aligned in source))]
        optional = {
            i for i, aligned in enumerate(source) if not aligned.old or (may_follow and not aligned.new)
        }

        def is_known(i: int, j: int) -> bool:
            new = source[i].new
            texts = zip(new.contents, blocks[j].contents, strict=False) if new else ()
            return any(section.confirms(*pair) for pair in texts if words_of(pair[0]))

        pairing = pairing_of(originals, blocks, section.languages, optional, is_known)
        doubtful, proven = set(pairing.doubtful), set(pairing.proven.values())
        if section.old_blocks is None or (section.is_guess and not any(blocks[j].texts for j in proven)):
            doubtful = set(range(len(blocks)))
        elif may_follow and optional:
            doubtful |= {j for j, block in enumerate(blocks) if block.kind != "heading"} - proven
            # What the source has dropped may have been joined to the paragraph next to it.
            gone = {i for i, j in pairing.pairs if j is None and i is not None and not source[i].new}
            near = (j for i, j in pairing.pairs if i is not None and j is not None and gone & {i - 1, i + 1})
            doubtful |= {j for j in near if blocks[j].kind == "paragraph"}
        # What looks added may be a part of another block, or translate one that seems to have no translation.
        has_gap = section.is_before_gap or any(j is None and i not in optional for i, j in pairing.pairs)
        doubts_additions = (
            section.old_blocks is None or section.at_mark == IN_PART or has_gap or bool(doubtful)
        )
        changed = {
            i for i, old in enumerate(originals) if old.kind == "paragraph" and old.key not in new_keys
        }
        edited = {j for i, j in pairing.pairs if i in changed and j is not None}
        parts: dict[int, list[RawBlock]] = defaultdict(list)
        for index, block in enumerate(blocks):
            parts[pairing.continued.get(index, index)].extend(runs[block])
        for i, j in pairing.pairs:
            if i is not None and j is not None:
                source[i].parts, source[i].is_sure = parts[j], j not in doubtful
                source[i].is_disputed, source[i].is_proven = j in pairing.doubtful, j in proven
            elif i is not None:
                source[i].is_disputed = bool(pairing.doubtful) and i not in optional
            elif j is not None and j in parts:
                # A few words beside a paragraph that has changed may be a part of it.
                is_part = any(len(blocks[j].body) < len(blocks[k].body) / 2 for k in edited & {j - 1, j + 1})
                is_sure = not (doubts_additions or is_part) or section.confirms("", blocks[j].body)
                alignment.append(AlignedBlock(None, None, parts[j], is_sure))
        return alignment + [AlignedBlock(block, None, [block]) for block in stale_placeholders]

    def _add_segments(self, aligned: AlignedBlock, new: RawBlock, old: RawBlock | None) -> None:
        """Makes a segment for each text of the block, and notes the translated cells that have no place."""
        translated = aligned.parts[0] if aligned.parts else None
        if translated and old and self._has_new_cells(translated, old, new):
            aligned.old, old, aligned.is_sure = new, new, False
        skeletons = map(_skeleton, (old or new, new) if new.texts else ())
        is_diagram = translated and "diagram" in (translated.kind, new.kind)
        if translated and is_diagram and (not translated.texts or _skeleton(translated) not in skeletons):
            # The translator has changed more than the labels, so they cannot be told apart.
            old, new, translated = old and old.as_code, new.as_code, translated.as_code
            aligned.old, aligned.new, aligned.parts = old, new, [translated]
        before = old.contents if old else ()
        existing = _existing_texts(aligned.parts, new)
        positions = _cell_positions(before, new) if old else list(range(len(new.contents)))
        surviving = [position for position in positions if position is not None]
        is_in_order = new.kind != "row" or surviving == sorted(surviving)
        aligned.is_sure &= not translated or (len(existing) == len(before) and is_in_order)
        for source, position in zip(new.contents, positions, strict=True):
            segment, was = _blank(new, source), before[position] if old and position is not None else None
            aligned.segments.append(segment)
            segment.is_pending = was is None or new.key_of(was) != new.key_of(source)
            if translated and position is not None and position < len(existing):
                segment.existing, segment.position = existing[position], position
                is_copied = new.kind == "diagram" and translated.key in (new.key, old and old.key)
                segment.is_ahead = self.translation.confirms(IN_PART, segment.existing)
                self._judge(segment, new, was, aligned.is_sure and not segment.is_ahead, is_copied)
                causes = [
                    "The source has moved this." * aligned.is_moved,
                    self.translation.faults.get(translated),
                ]
                if any(causes) and segment.has_words and segment.translation:
                    segment.state, segment.notes = "fuzzy", [*segment.notes, *filter(None, causes)]
        cells = enumerate(zip_longest(before, existing, fillvalue="") if aligned.has_other_cells else ())
        aligned.dropped = [
            (was or cell, cell)
            for position, (was, cell) in cells
            if position not in positions and new.key_of(cell) not in ("", new.key_of(was))
        ]

    def _has_new_cells(self, translated: RawBlock, old: RawBlock, new: RawBlock) -> bool:
        """Tells whether a translated row or diagram has taken the source's new cells already."""
        is_shifted = _cell_positions(old.contents, new) != list(range(len(new.contents)))
        has_their_number = len(translated.texts) == len(new.texts) != len(old.texts)
        return has_their_number or (
            is_shifted and any(map(self.translation.confirms, new.texts, translated.texts))
        )

    def _judge(
        self, segment: Segment, block: RawBlock, was: str | None, is_sure: bool, is_copied: bool
    ) -> None:
        """Sets the state of a segment that has some text in its place.

        `was` is the segment's old source. `is_copied` says that it is in a diagram that was copied whole.
        """
        section, key = self.translation, block.key_of
        source, existing = segment.source, segment.existing or ""
        is_copy = key(existing) in (key(source), key(was or source))
        is_new = is_copied or segment.is_pending or section.old_blocks is None
        is_untranslated = is_copy and section.is_untranslated(existing, is_new)
        if section.confirms(source, existing):
            segment.state, segment.translation, segment.is_confirmed = "done", existing, True
        elif segment.has_words and (not existing.strip() or is_untranslated):
            segment.is_pending &= not is_copied
        elif was is not None and not segment.is_pending:
            followed = existing if block.family == "code" else self.relinker.follow(was, existing, source)
            if followed is not None and (is_sure or is_copy):
                segment.state, segment.translation = "done", followed
                return
            segment.state, segment.previous = "fuzzy", None if was == source else was
            segment.translation = existing if block.family == "code" else self.relinker.carry(existing)
            # A changed link needs no sure pair if the section has it just as the source had.
            changed = {a for a, b in zip(targets_of(was), targets_of(source), strict=False) if a != b}
            linked = {target for other in section.blocks if changed for target in targets_of(other.body)}
            segment.is_pending = not changed <= linked.intersection(self.relinker.retargeted)
        elif not segment.has_words and (is_copy or block.kind == "rule"):
            segment.state, segment.previous = ("done", None) if is_sure else ("fuzzy", was)
            segment.is_pending = not is_sure
        else:
            segment.state, segment.translation, segment.previous = "fuzzy", existing, was
        if segment.state == "fuzzy" and not is_sure:
            segment.notes.append("The page may have split, joined or reordered this. Check the pair.")


def _existing_texts(parts: Sequence[RawBlock], source: RawBlock) -> Sequence[str]:
    """Returns the texts of a block's translation. The parts of one that was split make a single text."""
    if len(parts) == 1:
        return parts[0].texts if source.texts else [parts[0].body]
    texts = (part.body if source.kind == "html" else "\n\n".join(part.contents) for part in parts)
    return ["\n\n".join(texts)] if parts else []


def _doubt_cells_and_code(alignment: Sequence[AlignedBlock]) -> None:
    """Doubts the rows of a table whose columns may be in another order, and changes to repeated code.

    A text without words is updated without anyone seeing it, so its pair must be unmistakable.
    """

    def clues(row: RawBlock) -> list[object]:
        return [tuple(INLINE_CODE.findall(text)) or row.key_of(text) for text in row.texts]

    pairs = [(aligned, aligned.old) for aligned in alignment if aligned.old and aligned.parts]
    rows = {
        aligned: zip(clues(old), clues(aligned.parts[0]), strict=False)
        for aligned, old in pairs
        if old.kind == "row"
    }
    differing = [{(a, b) for a, b in cells if a != b} for cells in rows.values()]
    if any(b and b in dict(cells) for cells in differing for _, b in cells):
        for aligned in rows:
            aligned.is_sure, aligned.is_disputed = False, True
    counts = Counter(old.key_of(text) for _, old in pairs for text in old.contents)
    for aligned, old in pairs:
        if aligned.new and old.kind in ("row", "code") and not aligned.is_proven:
            texts = zip(old.contents, aligned.new.contents, strict=False)
            changed = [a for a, b in texts if old.key_of(a) != old.key_of(b) and not _blank(old, b).has_words]
            aligned.is_sure &= all(counts[old.key_of(text)] == 1 for text in changed)


def _blank(block: RawBlock, source: str) -> Segment:
    """Makes a segment without a translation. One that has no words needs none, and is done."""
    if block.texts and words_of(source):
        return Segment(source, True)
    return Segment(source, False, state="done", translation=source)


def _skeleton(diagram: RawBlock) -> list[list[str]]:
    """Returns a diagram's words apart from its labels."""
    return [fragment.split() for fragment in diagram.syntax]


def _cell_positions(old: Sequence[str], new: RawBlock) -> list[int | None]:
    """Finds, for each new cell, the old one with the same text. The other cells are paired in order."""
    before, after = ([new.key_of(text) for text in side] for side in (old, new.contents))
    positions = [i if before[i : i + 1] == [key] else None for i, key in enumerate(after)]
    free = sorted(set(range(len(before))).difference(positions))

    def pair_rest(fits: Callable[[str, str], bool]) -> None:
        for index, key in enumerate(after):
            if positions[index] is None:
                positions[index] = next((i for i in free if fits(before[i], key)), None)
                free[:] = [i for i in free if i != positions[index]]

    pair_rest(str.__eq__)
    # A diagram's labels come and go anywhere, so only their words tell which one was edited.
    goes_by_words = new.kind == "diagram" and len(before) != len(after)
    pair_rest(lambda was, now: not goes_by_words or likeness(was, now) >= 0.5)
    return positions
