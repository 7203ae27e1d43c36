"""A page's body in full detail: what `parse` gives, and what messages and diffs are made from."""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import msgspec

from specmill.docs.markdown.active import Active

_JSON = json.JSONDecoder(parse_int=str)


class PageLink(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A link, or with `image` a picture or other file that the page embeds."""

    line: int
    target: str
    image: bool


class Unit(NamedTuple):
    """A paragraph, list item or table row, in a form that ignores how it was wrapped."""

    line: int
    text: str


@lru_cache(maxsize=256)
def _language(info: str) -> str:
    word = re.search(r"[^\s{}:,.][^\s{}:,]*", info)
    return word[0].lower() if word else ""


class CodeBlock(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """`line` is that of the opening fence, and `info` what follows the fence on it."""

    line: int
    info: str
    text: str

    @property
    def language(self) -> str:
        return _language(self.info)

    def json_error(self) -> json.JSONDecodeError | None:
        try:
            _JSON.decode(self.text)
        except json.JSONDecodeError as error:
            return error
        except RecursionError:
            return json.JSONDecodeError("Nested too deeply", self.text, 0)
        return None


@dataclass
class PageTable:
    line: int
    columns: int
    """Zero for a table in HTML, whose cells can span."""
    rows: list[Unit] = field(default_factory=list)
    ragged: list[tuple[int, int]] = field(default_factory=list)
    """The line and the number of cells of each row that does not fit the header."""


@dataclass
class Part:
    """A heading and what follows it up to the next. The first part of a page has level 0 and no heading."""

    line: int
    level: int = 0
    title: str = ""
    bare_title: str = ""
    """The title without its images and `:icons:`, if it has any. MkDocs makes its anchor from that."""
    explicit_anchor: str = ""
    anchor: str = ""
    """The heading's id on the site. Empty where the site does not show it, as in an MDX comment."""
    last_line: int = 0
    units: list[Unit] = field(default_factory=list)
    """All of the content, code and HTML included."""
    prose: list[str] = field(default_factory=list)
    """The words alone, a block at a time."""
    codes: list[CodeBlock] = field(default_factory=list)
    items: list[Unit] = field(default_factory=list)
    nested_items: int = 0
    tables: list[PageTable] = field(default_factory=list)
    admonitions: int = 0
    links: list[PageLink] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    """The ids that are written on anything but the heading."""
    active: list[Active] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """The labels of reference links that have a definition."""
    undefined_labels: list[tuple[int, str]] = field(default_factory=list)
    losses: list[tuple[int, str]] = field(default_factory=list)
    """In the first part: the line of each piece of MDX that the site cannot show, and a sentence on it."""

    @property
    def text(self) -> str:
        return "\n".join(unit.text for unit in self.units)
