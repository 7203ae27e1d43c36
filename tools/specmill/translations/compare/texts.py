"""Runs the content rules on one text and its translation: a section of a page, or a schema's description."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from specmill.core.findings import Level
from specmill.docs.facts.blocks import Block, BlockKind, blocks_of, take_apart
from specmill.docs.markdown.document import Part
from specmill.translations.compare.json_values import json_problems
from specmill.translations.compare.language import wrong_languages
from specmill.translations.compare.literals import literal_problems
from specmill.translations.compare.pairing import BlockPair, pair_blocks
from specmill.translations.compare.paragraphs import lost_paragraphs
from specmill.translations.compare.problem import Problem, Undone, excerpt
from specmill.translations.compare.wording import Feedback
from specmill.translations.compare.writing import LanguagePair

_MOST_OF_IT = 0.6
"""With this share of its text in a wrong language, a section gets one finding for all of it."""
_SHORT: tuple[tuple[int, float, Level], ...] = (
    (200, 0.5, "error"),
    (100, 0.55, "warning"),
    (50, 0.35, "warning"),
)
"""From this many letters in the source, a translation under this share of them is too short. The shorter
the source, the more the length of a good translation varies."""


def _shortness(wanted: float, found: float) -> Level | None:
    """The level of the finding for a translation that is far too short. Both are a `Writing.length`."""
    return next(
        (level for letters, share, level in _SHORT if wanted >= letters and found < share * wanted), None
    )


def _empty_items(parts: Sequence[Part]) -> int:
    return sum(not item.text for part in parts for item in part.items)


class TextPair:
    """`lines` are those of the translation's file, and `index` is the place of the source's section."""

    def __init__(
        self,
        theirs: Sequence[Part],
        own: Sequence[Part],
        languages: LanguagePair,
        lines: Sequence[str] = (),
        index: int = 0,
    ) -> None:
        self._languages, self._lines, self._index = languages, lines, index
        self._first_line, self._last_line = own[0].line, own[-1].last_line
        self._codes = [[code for part in side for code in part.codes] for side in (theirs, own)]
        # A missing item is a matter of structure, but one that is there and empty has lost its paragraph.
        has_empty_item = _empty_items(own) > _empty_items(theirs)
        self._may_be_lost: list[BlockKind] = ["paragraph", "item"] if has_empty_item else ["paragraph"]
        self._theirs, self._own = (
            [block for part in side for block in blocks_of(part)] for side in (theirs, own)
        )
        self._wanted = languages.source.length("".join(block.prose for block in self._theirs))
        self._found = languages.own.length("".join(block.prose for block in self._own))

    def problems(self) -> Iterator[Problem]:
        """What every content rule finds."""
        foreign = self.language_problems()
        yield from foreign
        pairs = pair_blocks(self._theirs, self._own, self._languages)
        short = None if foreign else _shortness(self._wanted, self._found)
        lost = [
            self._lost(pairs, index) for index in lost_paragraphs(pairs, self._languages, self._may_be_lost)
        ]
        if short and len(lost) != 1:
            yield self._too_short(short)
        elif short:
            yield replace(lost[0], undone=self._undone(1))
        else:
            yield from lost
        for problem in literal_problems(pairs, self._languages, self._line_of):
            # What was cut has lost its literals too.
            if not (short and problem.rule.endswith("-missing")):
                yield problem
        yield from json_problems(*self._codes)

    def language_problems(self) -> list[Problem]:
        """The blocks that are not in the translation's language, or one problem if most are not."""
        languages = self._languages
        wrong = list(wrong_languages(self._theirs, self._own, languages))
        # Bytes are a fair measure across scripts.
        total = sum(len(block.prose.encode()) for block in self._own) or 1
        shares = [len(block.prose.encode()) / total for block, _ in wrong]
        if len(wrong) > 1 and sum(shares) >= _MOST_OF_IT:
            block, verdict = max(wrong, key=lambda each: (each[1].level == "error", len(each[0].prose)))
            return [verdict.problem("section", self._first_line, languages, block.text, self._undone(1))]
        return [
            verdict.problem("text", block.line, languages, block.text, self._undone(share))
            for (block, verdict), share in zip(wrong, shares, strict=True)
        ]

    def _undone(self, share: float) -> Undone:
        return ((self._index, share),)

    def _too_short(self, level: Level) -> Problem:
        return Problem(
            "section-short",
            self._first_line,
            Feedback.TOO_SHORT(int(100 * self._found / self._wanted)),
            Feedback.TRANSLATE_REST(),
            level,
            source_line=self._theirs[0].line,
            source_text=excerpt(" ".join(block.text for block in self._theirs)),
            text=excerpt(" ".join(block.text for block in self._own)),
            undone=self._undone(1),
        )

    def _lost(self, pairs: Sequence[BlockPair], index: int) -> Problem:
        block = pairs[index][0]
        assert block
        following = (pairs[later][1] for later in range(index, len(pairs)))
        length = self._languages.source.length(block.prose)
        return Problem(
            "paragraph-missing",
            next((own.line for own in following if own), self._last_line),
            Feedback.PARAGRAPH_MISSING(),
            Feedback.TRANSLATE(),
            "error" if length >= 60 and self._found < 0.9 * self._wanted else "warning",
            source_line=block.line,
            source_text=excerpt(block.text),
            undone=self._undone(length / (self._wanted or 1)),
        )

    def _line_of(self, block: Block, text: str) -> int:
        """The line of a wrapped block that has the literal `text`, or else its first."""
        for line in range(block.line, min(self._last_line, len(self._lines)) + 1):
            if not self._lines[line - 1].strip():
                break
            _, literals = take_apart(self._lines[line - 1])
            # A requirement word must be the whole of one: MUST is not MUST NOT.
            if any(text == each or (text in each and not each.isupper()) for each in literals):
                return line
        return block.line
