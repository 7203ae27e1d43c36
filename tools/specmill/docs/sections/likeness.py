"""Weighs how well each section of a translation fits each section of its source."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from specmill.docs.markdown.document import Part
from specmill.docs.markdown.shape import EMPTY, Shape
from specmill.docs.page import Page
from specmill.docs.sections.align import Distance
from specmill.docs.sections.changes import Slot

_NUMBERING = re.compile(r"\W*(\d+(?:\.\d+)*)")
_CLUE = re.compile(r"[a-z0-9_./-]{2,}|[0-9]")


class Likeness:
    """Both `slots` and the page's sections are taken without the first, which is the top of the page."""

    def __init__(self, page: Page, source: Page, slots: Sequence[Slot]) -> None:
        self._slots, self._sections = slots, page.outline.sections[1:]
        parts = page.parts[1:]

        def of_source(texts: Sequence[str]) -> list[str]:
            return [slot.name if slot.index is None else texts[slot.index] for slot in slots]

        self._by_title = Distance([slot.name for slot in slots], [part.title for part in parts])
        self._by_opening = Distance(of_source(_openings(source.parts)), _openings(page.parts)[1:])
        self._theirs = [_clues(text) for text in of_source([part.text for part in source.parts])]
        self._own = [_clues(part.text) for part in parts]
        # A clue tells the more, the fewer sections of the source have it.
        spread = Counter(clue for clues in self._theirs for clue in clues)
        self._weights = {clue: 1 / count**2 for clue, count in spread.items()}
        self._own_weights = [self._weight(clues & spread.keys()) for clues in self._own]
        self._run_on = [_joined(slot, following) for slot, following in pairwise(slots)] + [None]

    def cost(self, i: int, j: int) -> float:
        """What it costs to pair them, where leaving one section without a partner costs 1."""
        own, evidence = self._sections[j], self.evidence(i, j)
        # Where a heading is lost, its content runs on in the section before it.
        joined = self._run_on[i]
        runs_on = joined is not None and own.shape == joined[0] and own.facts.paragraphs >= joined[1]
        if runs_on:
            evidence = max(evidence, self.evidence(i + 1, j))
        form = min(
            0.5 * (version.level != own.level)
            + (_shape_cost(own.shape, own.shape) + 0.05 if runs_on else _shape_cost(version.shape, own.shape))
            + 0.4 * (version.explicit_anchor not in ("", own.anchor))
            for version in self._slots[i].versions
        )
        wording = 0.4 * self._by_title(i, j) + 0.2 * self._by_opening(i, j)
        # A sure pair is worth leaving a section on each side without a partner, to keep the two in step.
        return form + wording - evidence

    def evidence(self, i: int, j: int) -> float:
        """From -1, where what survives translation speaks against the pair, to 1, where it speaks for it."""
        slot, own = self._slots[i], self._sections[j]
        if own.explicit_anchor and any(
            version.explicit_anchor == own.explicit_anchor for version in slot.versions
        ):
            return 1.0
        # An abridged section has only some of its source's clues, so only its own count.
        shared = self._weight(self._theirs[i] & self._own[j])
        by_text = (2 * shared - self._own_weights[j]) / (self._own_weights[j] + 1)
        numbers = _numbering(slot.name), _numbering(own.title)
        return (by_text + (1 if numbers[0] == numbers[1] else -1)) / 2 if all(numbers) else by_text

    def _weight(self, clues: set[str]) -> float:
        return math.fsum(map(self._weights.__getitem__, clues))


def _shape_cost(wanted: str, found: str) -> float:
    """Lists, tables and code that agree speak for a pair, and what only the translation has against it: an
    abridged section lacks things, but seldom adds any."""
    if found == wanted:
        return 0.0 if found == EMPTY else -0.5
    theirs, own = Shape.read(wanted), Shape.read(found)
    has_more = (
        own.items > theirs.items or len(own.codes) > len(theirs.codes) or len(own.tables) > len(theirs.tables)
    )
    return 0.6 if has_more else 0.2


def _joined(slot: Slot, following: Slot) -> tuple[str, int] | None:
    """The shape and the number of paragraphs of two sections of the source as one."""
    if not (slot.new and following.new):
        return None
    shape = Shape.read(slot.versions[0].shape) + Shape.read(following.versions[0].shape)
    return str(shape), slot.new.facts.paragraphs + following.new.facts.paragraphs


def _clues(text: str) -> set[str]:
    """Names, numbers and paths, and the stems of words that two languages may share."""
    words = [word.strip("./-") for word in _CLUE.findall(unicodedata.normalize("NFKC", text).lower())]
    return {word[:6] if word.isalpha() else word for word in words if len(word) > 3 or not word.isalpha()}


def _numbering(title: str) -> str:
    number = _NUMBERING.match(title)
    return number[1] if number else ""


def _openings(parts: Sequence[Part]) -> list[str]:
    """The first block after each heading, whichever section it is in."""
    openings = [""]
    for part in reversed(parts):
        openings.append(part.units[1].text if len(part.units) > 1 else openings[-1])
    return openings[:0:-1]
