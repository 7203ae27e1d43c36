"""Finds the section of a translation that stands for each section of its source."""

from collections.abc import Sequence
from typing import NamedTuple

from specmill.translations.align import Distance, align
from specmill.translations.changes import Slot
from specmill.translations.page import Page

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
    texts = [slot.name if slot.index is None else source.parts[slot.index].text for slot in rest]
    by_text = Distance(texts, [part.text for part in own_parts])
    by_title = Distance([slot.name for slot in rest], [part.title for part in own_parts])

    def cost(i: int, j: int) -> float:
        own = sections[j + 1]
        return (
            0.3 * by_text(i, j)
            + 0.4 * by_title(i, j)
            + min(
                0.5 * (version.level != own.level)
                + 0.3 * (version.shape != own.shape)
                + 0.4 * (version.explicit_anchor not in ("", own.anchor))
                for version in rest[i].versions
            )
        )

    gaps = [1.0 if slot.old and slot.new else _OPTIONAL_GAP for slot in rest]
    pairs = align(gaps, len(own_parts), cost)
    return [Match(slots[0], 0)] + [
        Match(None if i is None else rest[i], None if j is None else j + 1) for i, j in pairs
    ]
