"""Tells a page that is still in the source's language."""

from collections.abc import Iterable, Sequence

from specmill.docs.outline import Section
from specmill.docs.page import Page

COPY_SHARE = 0.8
"""A page with this share of its words in blocks taken whole from the source is still a copy."""
SENTENCE_WORDS = 4
"""A shorter block, such as a name or a label, is often the same in every language."""


def _blocks(sections: Iterable[Section]) -> dict[int, int]:
    return {checksum: words for section in sections for checksum, words in section.blocks.items()}


def is_copy(page: Page, source: Page, earlier: Sequence[Section] = ()) -> bool:
    """Whether the page mostly repeats its source, as that is now or was `earlier`."""
    own = _blocks(page.outline.sections)
    if not own or page.language.primary == source.language.primary:
        return False
    copied = own.keys() & _blocks((*source.outline.sections, *earlier))

    def mostly_copied(blocks: dict[int, int]) -> bool:
        return sum(blocks.get(checksum, 0) for checksum in copied) >= COPY_SHARE * sum(blocks.values())

    sentences = {checksum: words for checksum, words in own.items() if words >= SENTENCE_WORDS}
    return mostly_copied(own) and (mostly_copied(sentences) if sentences else len(copied) == len(own))
