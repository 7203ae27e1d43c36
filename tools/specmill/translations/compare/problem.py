"""What is wrong with a translation, in a form that can be cached and translated."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from specmill.core.findings import Finding, Level
from specmill.core.phrases import Phrase, Text, plain
from specmill.docs.outline import Section
from specmill.docs.sections.align import Pair
from specmill.docs.sections.changes import Slot
from specmill.docs.sections.matching import Match

Undone = tuple[tuple[int, float], ...]
"""What a problem leaves to translate: the index of each section of the source, and a share of it."""

_QUOTE_LENGTH = 160


class Problem(msgspec.Struct, frozen=True, omit_defaults=True):
    """One finding."""

    rule: str
    line: int | None
    message: Phrase
    fix: Phrase | None
    level: Level = "error"
    source_line: int | None = None
    source_text: str = ""
    """The passage of the source that it is about, if there is one."""
    text: str = ""
    """The passage of the translation."""
    undone: Undone = ()
    joined: tuple["Problem", ...] = ()
    """Where it stands for several problems with one cause: all of them."""

    @classmethod
    def of(cls, finding: Finding) -> "Problem":
        """A finding that is told in English only."""
        message, fix = (Phrase("{0}", (Text(text),)) for text in (finding.message, finding.fix or ""))
        return cls(finding.rule, finding.line, message, fix if finding.fix else None, finding.level)

    @property
    def members(self) -> tuple["Problem", ...]:
        """Each problem that it stands for."""
        return self.joined or (self,)

    @property
    def in_english(self) -> str:
        """The message, with the passages on lines below it."""
        lines = [plain(self.message)]
        if self.source_text:
            place = f", line {self.source_line}" if self.source_line else ""
            lines.append(f"Source{place}: {self.source_text}")
        if self.text:
            lines.append(f"Translation: {self.text}")
        return "\n".join(lines)

    def finding(self, path: Path) -> Finding:
        """As a finding in the file at `path`."""
        fix = plain(self.fix) if self.fix else None
        return Finding(self.rule, self.in_english, path, self.line, fix=fix, level=self.level)


class PageComparison(msgspec.Struct, frozen=True, array_like=True):
    """What `compare_page` finds."""

    pairs: list[Pair]
    """The place of each slot, and of the section that translates it."""
    problems: list[Problem]

    def matches(self, slots: Sequence[Slot]) -> list[Match]:
        return [Match(None if slot is None else slots[slot], own) for slot, own in self.pairs]


def words_undone(problems: Iterable[Problem], sections: Sequence[Section]) -> dict[int, int]:
    """The words that the problems leave to translate, by the index of the source's section."""
    shares: dict[int, float] = {}
    for problem in problems:
        for index, share in problem.undone:
            shares[index] = min(1.0, shares.get(index, 0) + share)
    return {index: math.ceil(share * sections[index].words) for index, share in shares.items()}


def excerpt(text: str, around: str = "", most: int = _QUOTE_LENGTH) -> str:
    """The text on one line, cut to the part that holds `around`."""
    text = " ".join(text.split())
    start = max(0, min(text.find(around) - most // 2, len(text) - most))
    return f"{'…' if start else ''}{text[start : start + most]}{'…' if start + most < len(text) else ''}"


def brief(text: str) -> str:
    """The start of a text in quotes, for use inside a sentence."""
    return f'"{excerpt(text, most=50)}"'
