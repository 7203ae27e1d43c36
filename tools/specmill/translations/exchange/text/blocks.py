"""A page as a list of blocks: its headings, paragraphs, items, rows and code, each with its exact text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Literal

from specmill.translations.exchange.text.running_text import text_key

Kind = Literal[
    "title", "description", "heading", "paragraph", "item", "term", "row", "label", "html",
    "diagram", "code", "rule", "markup",
]  # fmt: skip
"""A `term` is one of a definition list, whose definitions are items. A `label` opens or closes an admonition,
tab or component, or explains an abbreviation. A `rule` is a horizontal one, or the line under a table's
header. `markup` is any other line without running text, such as the definition of a link."""

FRONT_MATTER: tuple[Kind, ...] = ("title", "description")
_FAMILIES: dict[Kind, Kind] = {"item": "paragraph", "term": "paragraph", "diagram": "code"}


@dataclass(frozen=True, eq=False)
class WrittenBlock:
    """Whole lines of a page. Without its `lead`, it is its `texts` set between the pieces of its `frame`."""

    kind: Kind
    line: int
    frame: tuple[str, ...]
    texts: tuple[str, ...] = ()
    """What a translator translates: one text, or one for each cell or label. Code and markup have none."""
    lead: str = ""
    """The indent, bullets and quote marks of its first line."""
    written: str = ""
    """Its lines exactly, without the last line break."""
    gap: str = ""
    """The blank lines before it."""
    follows: Kind | None = None
    """The kind of the block before it."""

    @property
    def body(self) -> str:
        return framed(self.frame, self.texts)

    @property
    def contents(self) -> tuple[str, ...]:
        """Its texts, or else all of it."""
        return self.texts or (self.body,)

    @property
    def family(self) -> Kind:
        """Blocks of one family can take each other's place."""
        return _FAMILIES.get(self.kind, self.kind)

    @property
    def as_code(self) -> "WrittenBlock":
        """A diagram as one piece."""
        return replace(self, kind="code", frame=(self.body,), texts=())

    @cached_property
    def key(self) -> str:
        """Equal for blocks that say the same, whatever their layout and the targets of their links."""
        return "\0".join((self.family, *map(self.key_of, self.contents)))

    def key_of(self, text: str) -> str:
        """As `key`, for one of the `contents` of this block or of its counterpart."""
        if self.kind == "code":
            return "\n".join(line.rstrip() for line in text.split("\n"))
        if self.kind == "rule":
            return re.sub(r"[-*_\s]", "", text.strip().strip("|"))
        return text_key(text.strip('"') if self.kind == "diagram" else text)


@dataclass(frozen=True)
class Document:
    """A page, with LF for its line breaks."""

    head: str
    """The byte-order mark and the front matter."""
    blocks: list[WrittenBlock]
    tail: str
    """What follows the last block."""
    newline: str


def framed(frame: Sequence[str], texts: Sequence[str]) -> str:
    """The texts between the pieces of the frame."""
    return "".join(piece + text for piece, text in zip_longest(frame, texts, fillvalue=""))


def margin_of(lead: str) -> str:
    """What the later lines of a block start with."""
    return re.sub(r"[^>\s]", " ", lead)


def with_lead(lead: str, body: str) -> str:
    """The lines of a block."""
    first, *rest = body.split("\n")
    margin = margin_of(lead)
    return "\n".join([lead + first, *(margin + line if line else margin.rstrip() for line in rest)])
