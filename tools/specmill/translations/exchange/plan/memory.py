"""The translation memory: what a language has for the same or a like text. That is only ever offered."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from specmill.docs.page import Page
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan
from specmill.translations.exchange.plan.pieces import Piece, Segment
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.running_text import is_taken_up, likeness, words_of

_MOST_NEAR = 20
_ALIKE = 0.5


class _Known(NamedTuple):
    source: str
    translation: str
    page: Page
    is_sure: bool


class Memory:
    """Learns from the pages of one language, and from the texts that their sources have dropped."""

    def __init__(self, plans: Iterable[PagePlan]) -> None:
        self._by_key: dict[str, list[_Known]] = defaultdict(list)
        self._dropped: dict[tuple[str, ...], list[_Known]] = defaultdict(list)
        for section in (section for plan in plans for section in plan.standing):
            for piece in section.pieces:
                if section.base and piece.old and len(piece.parts) == 1:
                    self._learn(piece, piece.old, section.base.page)

    def offer(self, section: SectionPlan, block: WrittenBlock, text: Segment) -> None:
        """Makes a text that has no translation fuzzy, if one is known. One that has changed gets a note."""
        if text.standing is not None and text.translation and not (text.is_pending and text.needs_work):
            return
        known = self._same(block.key_of(text.source)) or (
            None if text.translation else self._near(text.source)
        )
        if known and text.standing is not None and text.translation:
            text.notes.append(f"In {known.page.name} this is: {known.translation}")
        elif known:
            relinker = replace(section.relinker, origin=known.page.name)
            is_same = block.key_of(known.source) == block.key_of(text.source)
            followed = (
                is_same and block.texts and relinker.follow(known.source, known.translation, text.source)
            )
            text.state, text.translation = "fuzzy", followed or known.translation
            text.previous = None if is_same else known.source
            text.notes.append(f"Offered from {known.page.name}.")

    def _learn(self, piece: Piece, old: WrittenBlock, page: Page) -> None:
        pairs = [*zip(old.contents, piece.parts[0].contents, strict=False)]
        if any(text.is_confirmed for text in piece.texts):
            pairs = [(text.source, text.translation) for text in piece.texts if text.is_confirmed]
        for source, translation in pairs:
            is_worded = old.kind == "code" or (old.texts and words_of(source))
            if is_worded and translation.strip() and old.key_of(source) != old.key_of(translation):
                known = _Known(source, translation, page, piece.is_sure)
                self._by_key[old.key_of(source)].append(known)
                for phrase in _phrases(source) if old.texts and not piece.new else ():
                    self._dropped[phrase].append(known)

    def _same(self, key: str) -> _Known | None:
        """The best: a sure one, a marked one, a person's, the commonest."""
        found = self._by_key.get(key, [])
        counts = Counter(each.translation for each in found)
        return max(
            found,
            key=lambda each: (
                each.is_sure,
                bool(each.page.record),
                not each.page.machine,
                counts[each.translation],
            ),
            default=None,
        )

    def _near(self, source: str) -> _Known | None:
        """For a sentence that was both moved and edited."""
        near = (each for phrase in _phrases(source) for each in self._dropped.get(phrase, [])[:_MOST_NEAR])
        best = max(near, key=lambda each: likeness(each.source, source), default=None)
        return (
            best
            if best and (likeness(best.source, source) >= _ALIKE or is_taken_up(best.source, source))
            else None
        )


def _phrases(text: str) -> list[tuple[str, ...]]:
    words = words_of(text)
    return [words[start : start + 3] for start in range(len(words) - 2)]
