"""Finds the section of a translation that stands for each section of its source."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from specmill.docs.markdown.document import Part
from specmill.docs.markdown.shape import Shape
from specmill.docs.page import Page
from specmill.docs.sections.align import Distance, align
from specmill.docs.sections.changes import Slot

_OPTIONAL_GAP = 0.05


class Match(NamedTuple):
    slot: Slot | None
    """None for a section that only the translation has."""
    own: int | None
    """The place among the translation's sections; None where it has no such section."""


def match_sections(page: Page, source: Page, slots: Sequence[Slot]) -> list[Match]:
    """A section added to the source or removed from it since the mark may or may not be there."""
    sections = page.outline.sections
    if len(slots) == len(sections) and all(
        slot.old and slot.new and any((v.level, v.shape) == (own.level, own.shape) for v in slot.versions)
        for slot, own in zip(slots, sections, strict=True)
    ):
        return [Match(slot, index) for index, slot in enumerate(slots)]

    rest, own_parts = slots[1:], page.parts[1:]

    def of_source(texts: Sequence[str]) -> list[str]:
        return [slot.name if slot.index is None else texts[slot.index] for slot in rest]

    by_title = Distance([slot.name for slot in rest], [part.title for part in own_parts])
    by_opening = Distance(of_source(_openings(source.parts)), _openings(page.parts)[1:])
    by_text = Distance(of_source([part.text for part in source.parts]), [part.text for part in own_parts])
    # Where a heading is lost, its content runs on in the section before it.
    shapes = [Shape.read(slot.versions[0].shape) for slot in rest]
    run_on = [str(shape + following) for shape, following in pairwise(shapes)] + [""]

    def cost(i: int, j: int) -> float:
        own = sections[j + 1]
        form = min(
            0.5 * (version.level != own.level)
            + (0 if own.shape == version.shape else 0.05 if own.shape == run_on[i] else 0.25)
            + 0.4 * (version.explicit_anchor not in ("", own.anchor))
            for version in rest[i].versions
        )
        return form + 0.4 * by_title(i, j) + 0.3 * by_opening(i, j) + 0.15 * by_text(i, j)

    gaps = [1.0 if slot.old and slot.new else _OPTIONAL_GAP for slot in rest]
    pairs = align(gaps, len(own_parts), cost)
    return [Match(slots[0], 0)] + [
        Match(None if i is None else rest[i], None if j is None else j + 1) for i, j in pairs
    ]


def _openings(parts: Sequence[Part]) -> list[str]:
    """The first block after each heading, whichever section it is in."""
    openings = [""]
    for part in reversed(parts):
        openings.append(part.units[1].text if len(part.units) > 1 else openings[-1])
    return openings[:0:-1]
