"""A page's body in full detail, as `parse` gives it, and the shape of each section."""

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from specmill.docs.markdown.active import Active

MAX_DEPTH = 50
"""For lists, quotes, admonitions and emphasis within each other, and again for `///` blocks."""
UNSPACED = "\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uff9f"
"""The scripts that put no space between words, so that a line may break anywhere."""
EMPTY = "-"
SHAPE_PATTERN = r"-|(?=[cjlt])[cj]*(?:l[0-9]{1,9})?(?:t[0-9]{1,9}x[0-9]{1,9}(?:r[0-9]{1,9})?)*"

_UNSPACED_GAP = re.compile(f" (?:(?=[{UNSPACED}])|(?<=[{UNSPACED}] ))")
_FIRST_WORD = re.compile(r"[^\s{}:,.][^\s{}:,]*")
_JSON = json.JSONDecoder(parse_int=str)


def squeeze(text: str) -> str:
    """The text on one line, with one space between words and none beside an unspaced script."""
    text = " ".join(text.split())
    return text if text.isascii() else _UNSPACED_GAP.sub("", text)


class PageLink(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A link, or with `image` a picture or other file that the page embeds."""

    line: int
    target: str
    image: bool


class Unit(NamedTuple):
    """A paragraph, list item or table row, in a form that ignores how it was wrapped."""

    line: int
    text: str


class CodeBlock(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """`line` is that of the opening fence, and `info` what follows the fence on it."""

    line: int
    info: str
    text: str

    @property
    def language(self) -> str:
        word = _FIRST_WORD.search(self.info)
        return word[0].lower() if word else ""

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


class TableShape(NamedTuple):
    rows: int
    columns: int
    ragged: int


@dataclass(frozen=True)
class Shape:
    codes: str
    """A letter for each code block: `j` for JSON that parses, otherwise `c`."""
    items: int
    tables: tuple[TableShape, ...]

    @classmethod
    def of(cls, part: Part) -> "Shape":
        """The shape of a section as it is now."""
        is_json = (code.language == "json" and not code.json_error() for code in part.codes)
        tables = (TableShape(len(table.rows), table.columns, len(table.ragged)) for table in part.tables)
        return cls("".join("j" if each else "c" for each in is_json), len(part.items), tuple(tables))

    @classmethod
    def read(cls, text: str) -> "Shape":
        """The shape that `str` wrote into a record."""
        items = re.search("l([0-9]+)", text)
        tables = re.findall("t([0-9]+)x([0-9]+)r?([0-9]*)", text)
        shapes = (TableShape(int(rows), int(columns), int(ragged or 0)) for rows, columns, ragged in tables)
        return cls(re.sub("[^cj]", "", text), int(items[1]) if items else 0, tuple(shapes))

    def __str__(self) -> str:
        tables = "".join(f"t{t.rows}x{t.columns}{f'r{t.ragged}' if t.ragged else ''}" for t in self.tables)
        return f"{self.codes}{f'l{self.items}' if self.items else ''}{tables}" or EMPTY

    def __add__(self, other: "Shape") -> "Shape":
        return Shape(self.codes + other.codes, self.items + other.items, self.tables + other.tables)
