"""Tells a page that is still in the source's language."""

from collections.abc import Iterable, Sequence

from specmill.docs.outline import Section
from specmill.docs.page import Page

COPY_SHARE = 0.8
"""A page with this share of its words in blocks taken whole from the source is still a copy."""
SENTENCE_WORDS = 4
"""A shorter block, such as a name or a label, is often the same in every language."""


def _blocks(sections: Iterable[Section]) -> dict[int, int]:
    merged: dict[int, int] = {}
    for section in sections:
        merged |= section.blocks
    return merged


def _sentences(blocks: dict[int, int]) -> dict[int, int]:
    return {checksum: words for checksum, words in blocks.items() if words >= SENTENCE_WORDS}


def is_copy(page: Page, source: Page, earlier: Sequence[Section] = ()) -> bool:
    """Whether the page mostly repeats its source, as that is now or was `earlier`."""
    own = _blocks(page.outline.sections)
    if not own or page.language.primary == source.language.primary:
        return False
    copied = own.keys() & _blocks((*source.outline.sections, *earlier))

    def mostly_copied(blocks: dict[int, int]) -> bool:
        return sum(blocks.get(checksum, 0) for checksum in copied) >= COPY_SHARE * sum(blocks.values())

    if not mostly_copied(own):
        return False
    return mostly_copied(sentences) if (sentences := _sentences(own)) else len(copied) == len(own)
