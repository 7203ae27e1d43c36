"""All that is usually needed of a page, small enough to cache by the page's content."""

import msgspec

from specmill.core.findings import Finding
from specmill.docs.markdown.active import Active
from specmill.docs.markdown.document import CodeBlock, PageLink
from specmill.docs.record import Record, Stamp


class Section(Stamp, frozen=True, array_like=True, gc=False):
    line: int
    anchor: str
    words: int
    blocks: dict[int, int]
    """The number of words in each block of text, by its checksum."""
    links: list[PageLink]
    admonitions: int
    nested_items: int
    code_languages: list[str]
    literals: str
    """Its code, numbers and the like as written: sorted, one to a line."""


class Outline(msgspec.Struct, frozen=True, array_like=True):
    sections: tuple[Section, ...] = ()
    """Empty if the page cannot be read."""
    skeleton: str = ""
    """Equal for two pages that have the same structure in every respect that is checked."""
    anchors: tuple[str, ...] = ()
    """The ids that are written on anything but a heading."""
    bare_anchors: tuple[tuple[str, str], ...] = ()
    """For each heading with an image or icon: its anchor without that, and its own."""
    active: tuple[Active, ...] = ()
    """Its scripts, frames, forms, styles and the like."""
    losses: tuple[tuple[int, str], ...] = ()
    """The line of each piece of MDX that the site cannot show, and a sentence on it."""
    labels: frozenset[str] = frozenset()
    undefined_labels: tuple[tuple[int, str], ...] = ()
    examples: tuple[CodeBlock, ...] = ()
    """The JSON blocks whose fence says more than `json`."""
    diagrams: tuple[CodeBlock, ...] = ()
    """The Mermaid blocks."""
    keywords: int = 0
    """How many of the English requirement words it has."""
    title: str = ""
    declared_source: str = ""
    translated_from: str = ""
    record: Record | None = None
    machine: bool = False
    in_progress: bool = False
    exempt: bool = False
    generated: bool = False
    fault: Finding | None = None
    """It has no path, as pages of the same content share an outline."""

    @property
    def links(self) -> list[PageLink]:
        return [link for section in self.sections for link in section.links]
