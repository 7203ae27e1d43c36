"""Compares a section of a source with its translation, and says what is known of each text in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from specmill.translations.exchange.plan.bitext import BlockPair, TranslatedSection
from specmill.translations.exchange.plan.block_pairs import compare_blocks
from specmill.translations.exchange.plan.memory import Memory
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.relinking import Relinker
from specmill.translations.exchange.text.running_text import words_of

TextState = Literal["done", "fuzzy", "empty", "omitted"]
"""A `fuzzy` translation needs a translator's eye. An `omitted` text was left out of the translation, or left
in the source's language, although it was there when the translation was made."""


@dataclass(eq=False)
class Segment:
    """A heading, paragraph, item or cell of the source, or all of a block that has no running text."""

    source: str
    state: TextState
    translation: str = ""
    """The best that is known, with the links that it should have."""
    standing: str | None = None
    """What the translated block has in its place, which may be a copy of the source."""
    previous: str | None = None
    """The source that a fuzzy translation was made for."""
    lender: TranslatedSection | None = None
    """Where the translation was found, if not in this block."""
    has_words: bool = True
    """False for code, markup, and a text that is all numbers or code."""
    edited: bool = False
    """An import has given or confirmed the translation."""

    @property
    def needs_work(self) -> bool:
        return self.state in ("fuzzy", "empty")


@dataclass(eq=False)
class Piece:
    """One block through time, and in translation."""

    new: WrittenBlock | None
    """As the source has it. None if the source has dropped it, or if only the translation has it."""
    old: WrittenBlock | None = None
    """As the source had it when `own` was translated."""
    own: WrittenBlock | None = None
    texts: list[Segment] = field(default_factory=list)
    """One for each of the `contents` of `new`."""
    dropped: list[tuple[str, str]] = field(default_factory=list)
    """Each translation in `own` that the source no longer has a place for, after the text it was made for."""
    stays: bool = False
    """Without `new`, whether `own` stays in a section that is rebuilt."""
    is_lost: bool = False
    """What it has `dropped` leaves the page, and stands nowhere else."""


@dataclass(frozen=True)
class Comparer:
    """Makes the pieces of the sections of one page."""

    memory: Memory
    relinker: Callable[[TranslatedSection], Relinker]
    """For text that comes from that section."""
    has_left: Callable[[WrittenBlock], bool]
    """Whether a block of the source has turned up in another section."""

    def pieces(self, blocks: Sequence[WrittenBlock], base: TranslatedSection | None) -> list[Piece]:
        """The pieces in the order of `blocks`, with what only the translation has where it stood."""
        pair_of: dict[WrittenBlock | None, BlockPair] = {}
        extras: dict[WrittenBlock | None, list[Piece]] = {None: []}
        last = None
        pairs = base.pairs if base else []
        gained = {block.key for block in blocks if not block.texts} - {
            pair.source.key for pair in pairs if pair.source
        }
        for pair in pairs:
            if pair.own and not pair.source and pair.own.key in gained:
                # The translation already has the code or markup that the source has gained.
                pair = BlockPair(pair.own, pair.own)
            if pair.source:
                last = pair.source
                pair_of[last], extras[last] = pair, []
            else:
                extras[last].append(Piece(None, None, pair.own, stays=True))
        earlier = [block for block in pair_of if block]
        changes = compare_blocks(earlier, blocks, self.has_left, self.memory.knows)
        removed: dict[str, list[WrittenBlock]] = {}
        for old, new in changes:
            if old and not new:
                removed.setdefault(old.key, []).append(old)
        origins = {
            new: removed[new.key].pop(0) for old, new in changes if new and not old and removed.get(new.key)
        }
        moved = set(origins.values())
        pieces = extras[None]
        for old, new in changes:
            if new:
                old = old or origins.get(new)
                pieces.append(self._piece(new, pair_of.get(old, BlockPair(None, None)), base))
            elif old in moved:
                continue
            elif old:
                pieces.append(_retired(old, pair_of[old].own))
            pieces += extras[old] if old else []
        return pieces

    def _piece(self, new: WrittenBlock, pair: BlockPair, base: TranslatedSection | None) -> Piece:
        old, own = pair.source, pair.own
        piece = Piece(new, old, own)
        olds = old.contents if old else ()
        owns = () if not own else own.texts if new.texts else (own.body,)
        places = _cell_places(
            [new.key_of(text) for text in olds], [new.key_of(text) for text in new.contents]
        )
        for source, place in zip(new.contents, places, strict=True):
            was = None if place is None else olds[place]
            standing = owns[place] if place is not None and place < len(owns) else None
            if was is not None and standing is not None and base:
                text = self._translated(
                    new, source, was, standing, base, pair.doubtful or len(owns) != len(olds)
                )
                text.standing = standing
            else:
                text = self._untranslated(new, source, was, omitted=was is not None and not pair.doubtful)
            text.has_words = _has_words(new, source)
            piece.texts.append(text)
        if new.texts:
            cells = enumerate(zip(olds, owns, strict=False))
            piece.dropped = [cell for place, cell in cells if place not in places and _is_work(new, *cell)]
        return piece

    def _translated(
        self, block: WrittenBlock, source: str, was: str, own: str, base: TranslatedSection, doubtful: bool
    ) -> Segment:
        if base.confirms(source, own):
            return Segment(source, "done", own)
        key = block.key_of
        is_same = key(was) == key(source)
        is_copy = key(own) in (key(was), key(source))
        if _has_words(block, was) and (not own.strip() or base.is_untranslated(was, own, doubtful)):
            return self._untranslated(
                block, source, None, omitted=False, excused=is_same and base.verified and not doubtful
            )
        if is_same:
            followed = own if block.kind == "code" else self.relinker(base).follow(was, own, source)
            is_sure = not doubtful or is_copy or self.memory.agrees(block, source, own)
            if followed is not None and is_sure:
                return Segment(source, "done", followed)
            return Segment(source, "fuzzy", own, previous=None if was == source else was)
        if not _has_words(block, source) and (is_copy or block.kind == "rule"):
            return Segment(source, "done", source)
        if self.memory.agrees(block, source, own):
            return Segment(source, "done", own)
        known = None if doubtful else self._recalled(block, source)
        return known if known and not known.needs_work else Segment(source, "fuzzy", own, previous=was)

    def _untranslated(
        self, block: WrittenBlock, source: str, was: str | None, omitted: bool, excused: bool = False
    ) -> Segment:
        known = self._recalled(block, source)
        if omitted and was is not None and block.key_of(was) == block.key_of(source):
            plain = "" if _has_words(block, source) else source
            return Segment(source, "omitted", known.translation if known else plain)
        if not _has_words(block, source):
            return known if known and not known.needs_work else Segment(source, "done", source)
        return known or Segment(source, "omitted" if excused else "empty")

    def _recalled(self, block: WrittenBlock, source: str) -> Segment | None:
        known = self.memory.best(block, source)
        if not known:
            return None
        followed: str | None = known.translation
        if block.kind != "code":
            followed = self.relinker(known.section).follow(known.source, known.translation, source)
        state: TextState = "done" if known.is_sure and followed is not None else "fuzzy"
        return Segment(source, state, followed or known.translation, lender=known.section)


def _has_words(block: WrittenBlock, text: str) -> bool:
    return bool(block.texts and words_of(text))


def _is_work(block: WrittenBlock, source: str, own: str) -> bool:
    """Whether a translator wrote it."""
    return bool(own.strip()) and block.kind != "rule" and block.key_of(source) != block.key_of(own)


def _retired(old: WrittenBlock, own: WrittenBlock | None) -> Piece:
    if own and len(own.texts) == len(old.texts):
        texts = list(zip(old.contents, own.contents, strict=True))
    else:
        texts = [(old.body, own.body)] if own else []
    return Piece(None, old, own, dropped=[each for each in texts if _is_work(old, *each)])


def _cell_places(old: list[str], new: list[str]) -> list[int | None]:
    """For each new cell, the old one with the same text. The others follow in order."""
    places: list[int | None] = [i if i < len(old) and old[i] == key else None for i, key in enumerate(new)]
    free = [i for i in range(len(old)) if i not in places]
    for index, key in enumerate(new):
        same = next((i for i in free if old[i] == key), None) if places[index] is None else None
        if same is not None:
            places[index] = same
            free.remove(same)
    return [free.pop(0) if place is None and free else place for place in places]
