"""A page's body in full detail, as `parse` gives it, and the shape of each section.

The anchors that headings get, on the site and in every check.

A section as blocks, each taken apart into running text and the literals that a translation must keep.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

import msgspec

from specmill.docs.active_content import Active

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


_NOT_WORD = re.compile(r"[^\w\- ]")
_NUMBERED = re.compile(r"(.*)_([0-9]{1,9})")


def slugify(text: str, separator: str = "-") -> str:
    """GitHub's rule: lower case, punctuation dropped, the letters and marks of every script kept."""
    words = " ".join(unicodedata.normalize("NFC", text).lower().split())
    kept = _NOT_WORD.sub(lambda match: match[0] if unicodedata.category(match[0])[0] == "M" else "", words)
    return kept.strip().replace(" ", separator)


def unique_slugs(titles: Iterable[str], taken: Iterable[str]) -> Iterator[str]:
    """A slug for each title. Repeats are numbered as Python-Markdown numbers them."""
    used = set(taken)
    latest: dict[str, str] = {}
    for title in titles:
        plain = slugify(title)
        slug = latest.get(plain, plain)
        while not slug or slug in used:
            numbered = _NUMBERED.fullmatch(slug)
            slug = f"{numbered[1]}_{int(numbered[2]) + 1}" if numbered else f"{slug}_1"
        used.add(slug)
        latest[plain] = slug
        yield slug


def other_spellings(slug: str) -> set[str]:
    """What the same heading's anchor is in stock MkDocs, and on GitHub."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", slug))
    stock = re.sub("-+", "-", unaccented if unaccented.isascii() else slug)
    return {stock, re.sub("_(?=[0-9]+$)", "-", slug)} - {slug}


BlockKind = Literal["heading", "paragraph", "item", "row", "code", "setting", "markup"]
"""A `setting` is the `title` or `description` in the front matter. `markup` has nothing to read, as a
lone `<div>` or the `///` that closes a note."""
LiteralKind = Literal["code", "address", "reference", "keyword", "number"]

CORE_KEYWORDS = frozenset({"MUST", "MUST NOT", "SHOULD", "SHOULD NOT", "SHALL", "SHALL NOT", "MAY"})
"""The requirement words that are English only: OPTIONAL, for one, is German too."""
INCLUDES = ("{*", "{!", "--8<--")
"""How a paragraph starts that only includes a file, and has no words to translate."""

NUMBER = r"\d++(?:[.٫]\d++|[,'’\ ٬]\d\d\d(?!\d)|,\d++)*+"

_URL = r"https?://[!#-'*-;=?-Z_a-z~]+"
_NOT = r"(?:[*\ ]+NOT)?"
# The group is a literal, and the alternatives before it are markup: scripts, tags, links' targets, footnotes,
# alerts, attribute lists and templates' tags. The lookahead only makes it quicker.
_NOT_PROSE = re.compile(
    rf"""(?=[<\]\[{{`hMSNRO\d])(?:<(?:script|style|pre)\b.*?(?:</(?:script|style|pre)>|$)
    |<(?!code>|[^<>\n]*://)/?[A-Za-z][^<>\n]*+>|\]\((?!https?://)(?:[^()\n]|\([^()\n]*+\))*+\)
    |\[[\^!][\w-]*+\]|\{{:?\ ?(?:[\#.]|[\w-]++=)[^{{}}\n]*+\}}|\{{(?:\{{[^{{}}\n]*+\}}|%[^%\n]*+%)\}}
    |(`[^`\n]++`|<code>[^<\n]*+</code>|<[A-Za-z][^<>\n]*+>|\]\((?:[^()\n]|\([^()\n]*+\))*+\)|{_URL}
    |\{{@link[^{{}}\n]*+\}}|{NUMBER}
    |(?<![A-Za-z0-9_])(?:MUST{_NOT}|SHOULD{_NOT}|SHALL{_NOT}|MAY|(?:NOT\ )?RECOMMENDED|REQUIRED|OPTIONAL)
    (?![A-Za-z0-9_])))""",
    re.X,
)
_LISTING_TAG = re.compile(r"\{(?:%|\{<)-? *(end|/)?(?:highlight|comment)\b")
"""Jekyll and Hugo put code and comments between such tags."""
_ADDRESS = re.compile(_URL)
_LETTER = re.compile(r"[^\W\d_]")
_SETTING = ("title: ", "description: ")


class Block(NamedTuple):
    """A heading, paragraph, list item, table row or code block."""

    line: int
    kind: BlockKind
    text: str
    """As in `Unit.text`: with its markup, and without regard to how it was wrapped."""
    prose: str
    """The text without markup and literals. Empty for code."""
    literals: list[tuple[LiteralKind, str]]


def blocks_of(*parts: Part) -> list[Block]:
    """One block for each of the parts' units."""
    blocks = []
    for part in parts:
        code_lines = {code.line for code in part.codes}
        # A comment in a listing reads as a heading, so a section may start inside one.
        is_in_listing = any(_LISTING_TAG.findall(part.text)[:1])
        for line, text in part.units:
            if line in code_lines and text.startswith("```"):
                blocks.append(Block(line, "code", text, "", []))
            elif is_in_listing or _LISTING_TAG.match(text):
                is_in_listing = not any(_LISTING_TAG.findall(text)[-1:])
                blocks.append(Block(line, "markup", text, "", []))
            else:
                blocks.append(text_block(line, text, _kind(part, line, text)))
    return blocks


def _kind(part: Part, line: int, text: str) -> BlockKind:
    if part.level and line == part.line:
        return "heading"
    if text.lstrip().startswith("- "):
        return "item"
    if text.startswith("|"):
        return "row"
    return "setting" if line == 1 and text.startswith(_SETTING) else "paragraph"


def take_apart(text: str) -> tuple[str, list[str]]:
    """The running text of some Markdown, and its literals with the markup that holds them."""
    pieces = _NOT_PROSE.split(text)
    return " ".join(pieces[::2]), list(filter(None, pieces[1::2]))


def with_numbers(text: str) -> str:
    """The running text of some Markdown, with its numbers left in."""
    return _NOT_PROSE.sub(lambda found: found[0] if found[0][0].isdigit() else "\n", text)


def section_literals(part: Part) -> list[str]:
    """Every section of every page needs them, so it is read whole, and not block by block."""
    texts = [text for _, text in part.units if not text.startswith(("```", *INCLUDES))]
    return take_apart("\n".join(texts))[1] + [text for _, text in part.units if text.startswith(INCLUDES)]


@lru_cache(maxsize=2048)  # A source's blocks are asked for again with each language.
def text_block(line: int, text: str, kind: BlockKind) -> Block:
    """A block that is not code. A paragraph with nothing to read gets the kind `markup`."""
    prose, written = take_apart(text)
    literals = [literal for piece in written for literal in _literals_in(piece)]
    if text.startswith(INCLUDES):
        prose = ""
    if kind == "paragraph" and (text.startswith((":::", "///")) or not (literals or _LETTER.search(prose))):
        kind = "markup"
    return Block(line, kind, text, prose, literals)


def _literals_in(piece: str) -> list[tuple[LiteralKind, str]]:
    if piece[0] == "`":
        return [("code", piece[1:-1])]
    if piece[0].isdigit():
        return [("number", piece)]
    if piece[0].isupper():
        return [("keyword", " ".join(piece.replace("*", " ").split()))]
    if piece.startswith("<code>"):
        return [("code", piece.removeprefix("<code>").removesuffix("</code>"))]
    if piece.startswith("{@link"):
        _, *rest = piece[:-1].replace("|", " ").split()
        return [("reference", name) for name in rest[:1]]
    return [("address", url.rstrip(".,:;!?*'")) for url in _ADDRESS.findall(piece)]
