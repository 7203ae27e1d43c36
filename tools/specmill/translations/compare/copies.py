"""Finds text that is still in the source's language."""

from collections.abc import Iterable, Sequence

from specmill.docs.outline import Section
from specmill.docs.page import Page

COPY_SHARE = 0.8
"""A page with this share of its words in blocks taken whole from the source is still a copy."""
SENTENCE_WORDS = 4
"""A shorter block, such as a name or a label, is often the same in every language."""
SECTION_WORDS = 12
"""A section with less running text than this can rightly read the same in two languages."""


def _blocks(sections: Iterable[Section]) -> dict[int, int]:
    merged: dict[int, int] = {}
    for section in sections:
        merged |= section.blocks
    return merged


def _sentences(blocks: dict[int, int]) -> dict[int, int]:
    return {checksum: words for checksum, words in blocks.items() if words >= SENTENCE_WORDS}


def is_copy(page: Page, source: Page, earlier: Sequence[Section] = ()) -> bool:
    own = _blocks(page.outline.sections)
    if not own or page.language.primary == source.language.primary:
        return False
    copied = own.keys() & _blocks((*source.outline.sections, *earlier))

    def mostly_copied(blocks: dict[int, int]) -> bool:
        return sum(blocks.get(checksum, 0) for checksum in copied) >= COPY_SHARE * sum(blocks.values())

    if not mostly_copied(own):
        return False
    return mostly_copied(sentences) if (sentences := _sentences(own)) else len(copied) == len(own)


def copied_sections(page: Page, source: Page) -> list[Section]:
    """The source's sections whose running text the page repeats word for word."""
    if page.language.primary == source.language.primary:
        return []
    own = _blocks(page.outline.sections).keys()
    touched = (section for section in source.outline.sections if not own.isdisjoint(section.blocks))
    return [
        section
        for section in touched
        if own >= (sentences := _sentences(section.blocks)).keys()
        and sum(sentences.values()) >= SECTION_WORDS
    ]
