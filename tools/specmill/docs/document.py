"""The content of a page: its sections and their blocks, as `parser.parse` gives them.

A `Section` is a heading with the `Block`s below it. This module also derives what the checks compare: a
section's `Shape`, a heading's anchor, and the literals (code, numbers, web addresses and requirement words)
that a translation must keep.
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
"""A page may nest lists, quotes, admonitions and emphasis this deep, and likewise `///` blocks."""
UNSPACED = "\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uff9f"
"""The scripts that put no space between words, so that a line may break anywhere."""
EMPTY = "-"
"""The `Shape`, as text, of a section without code blocks, lists or tables."""
SHAPE_PATTERN = r"-|(?=[cjlt])[cj]*(?:l[0-9]{1,9})?(?:t[0-9]{1,9}x[0-9]{1,9}(?:r[0-9]{1,9})?)*"

_UNSPACED_GAP = re.compile(f" (?:(?=[{UNSPACED}])|(?<=[{UNSPACED}] ))")
_FIRST_WORD = re.compile(r"[^\s{}:,.][^\s{}:,]*")
_JSON = json.JSONDecoder(parse_int=str)

_NOT_WORD = re.compile(r"[^\w\- ]")
_NUMBERED = re.compile(r"(.*)_([0-9]{1,9})")

BlockKind = Literal["heading", "paragraph", "item", "row", "code", "setting", "markup"]
"""A `setting` is the `title` or `description` in the front matter. A `markup` block has nothing to read, such
as a lone `<div>` or the `///` that closes a note."""
LiteralKind = Literal["code", "address", "reference", "keyword", "number"]

CORE_KEYWORDS = frozenset({"MUST", "MUST NOT", "SHOULD", "SHOULD NOT", "SHALL", "SHALL NOT", "MAY"})
"""The RFC 2119 requirement words that exist only in English. OPTIONAL, for one, is German too."""
INCLUDES = ("{*", "{!", "--8<--")
"""A paragraph that starts with one of these only includes a file, and has no words to translate."""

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


def squeeze(text: str) -> str:
    """Puts a text on one line, with one space between words and none beside an unspaced script."""
    text = " ".join(text.split())
    return text if text.isascii() else _UNSPACED_GAP.sub("", text)


class PageLink(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A link, or with `image` a picture or other file that the page embeds."""

    line: int
    target: str
    image: bool


class Block(NamedTuple):
    """A heading, paragraph, list item, table row or code block.

    The parser sets only `line` and `text`. The other fields are too slow to work out for every page, so
    `analyzed_blocks` fills them in for the sections that are compared.
    """

    line: int
    text: str
    """The block as Markdown, in a form that ignores how it was wrapped. Emphasis is always `*` or `**`."""
    kind: BlockKind = "paragraph"
    prose: str = ""
    """The text without literals, tags and links' targets. Emphasis marks stay. It is empty for code."""
    literals: tuple[tuple[LiteralKind, str], ...] = ()


class CodeBlock(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A code block without its fences.

    `line` is that of the opening fence, and `info` is the rest of that line.
    """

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
    """A table in Markdown or HTML. Its `rows` leave out a Markdown table's header."""

    line: int
    columns: int
    """The number of columns, or zero for a table in HTML, whose cells can span several."""
    rows: list[Block] = field(default_factory=list)
    ragged: list[tuple[int, int]] = field(default_factory=list)
    """The line and the number of cells of each row that does not fit the header."""


@dataclass
class Section:
    """A heading and all that follows it up to the next heading.

    The first section of a page holds what comes before any heading, and has level 0.
    """

    line: int
    level: int = 0
    title: str = ""
    bare_title: str = ""
    """The title without its images and `:icons:`, from which MkDocs makes the anchor. It is empty if the
    title has none."""
    explicit_anchor: str = ""
    anchor: str = ""
    """The heading's id on the site. It is empty if the site hides the heading, as in an MDX comment."""
    last_line: int = 0
    blocks: list[Block] = field(default_factory=list)
    """All of the content, code and HTML included."""
    prose: list[str] = field(default_factory=list)
    """The words of each block but code, without any markup. Unlike `Block.prose`, it has the literals."""
    codes: list[CodeBlock] = field(default_factory=list)
    items: list[Block] = field(default_factory=list)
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
    """The line of each MDX construct that the site cannot show, with a message. Only a page's first section
    has any."""

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks)


class TableShape(NamedTuple):
    rows: int
    columns: int
    ragged: int


@dataclass(frozen=True)
class Shape:
    """The code blocks, list items and tables of a section, which a translation should have too.

    A translation's record stores it as text, such as `cjl3t2x4`: two code blocks, three items, and a table of
    two rows and four columns.
    """

    codes: str
    """A letter for each code block: `j` for JSON that parses, otherwise `c`."""
    items: int
    tables: tuple[TableShape, ...]

    @classmethod
    def of(cls, section: Section) -> "Shape":
        are_json = (code.language == "json" and not code.json_error() for code in section.codes)
        tables = (TableShape(len(table.rows), table.columns, len(table.ragged)) for table in section.tables)
        return cls(
            "".join("j" if is_json else "c" for is_json in are_json), len(section.items), tuple(tables)
        )

    @classmethod
    def read(cls, text: str) -> "Shape":
        """Parses the text that `str` gives for a shape."""
        items = re.search("l([0-9]+)", text)
        tables = re.findall("t([0-9]+)x([0-9]+)r?([0-9]*)", text)
        shapes = (TableShape(int(rows), int(columns), int(ragged or 0)) for rows, columns, ragged in tables)
        return cls(re.sub("[^cj]", "", text), int(items[1]) if items else 0, tuple(shapes))

    def __str__(self) -> str:
        tables = "".join(f"t{t.rows}x{t.columns}{f'r{t.ragged}' if t.ragged else ''}" for t in self.tables)
        return f"{self.codes}{f'l{self.items}' if self.items else ''}{tables}" or EMPTY

    def __add__(self, other: "Shape") -> "Shape":
        return Shape(self.codes + other.codes, self.items + other.items, self.tables + other.tables)


def slugify(text: str, separator: str = "-") -> str:
    """Makes an anchor by GitHub's rule: lower case, without punctuation, in any script."""
    words = " ".join(unicodedata.normalize("NFC", text).lower().split())
    letters = _NOT_WORD.sub(lambda match: match[0] if unicodedata.category(match[0])[0] == "M" else "", words)
    return letters.strip().replace(" ", separator)


def unique_slugs(titles: Iterable[str], taken: Iterable[str]) -> Iterator[str]:
    """Yields a slug for each title, and numbers repeats as Python-Markdown does."""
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
    """Returns the anchors that the same heading gets in stock MkDocs and on GitHub, where they differ."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", slug))
    stock = re.sub("-+", "-", unaccented if unaccented.isascii() else slug)
    return {stock, re.sub("_(?=[0-9]+$)", "-", slug)} - {slug}


def analyzed_blocks(*sections: Section) -> list[Block]:
    """Returns the blocks of the sections, each with its kind, prose and literals."""
    blocks = []
    for section in sections:
        code_lines = {code.line for code in section.codes}
        # A comment in a listing reads as a heading, so a section may start inside one.
        is_in_listing = any(_LISTING_TAG.findall(section.text)[:1])
        for line, text, *_ in section.blocks:
            if line in code_lines and text.startswith("```"):
                blocks.append(Block(line, text, "code"))
            elif is_in_listing or _LISTING_TAG.match(text):
                is_in_listing = not any(_LISTING_TAG.findall(text)[-1:])
                blocks.append(Block(line, text, "markup"))
            else:
                blocks.append(analyzed_block(line, text, _kind(section, line, text)))
    return blocks


@lru_cache(maxsize=2048)  # A source's blocks are analyzed again for each language.
def analyzed_block(line: int, text: str, kind: BlockKind) -> Block:
    """Analyzes a block that is not code. A paragraph with nothing to read gets the kind `markup`."""
    prose, marked_up = split_literals(text)
    literals = tuple(literal for markup in marked_up for literal in _literals_in(markup))
    if text.startswith(INCLUDES):
        prose = ""
    if kind == "paragraph" and (text.startswith((":::", "///")) or not (literals or _LETTER.search(prose))):
        kind = "markup"
    return Block(line, text, kind, prose, literals)


def split_literals(text: str) -> tuple[str, list[str]]:
    """Splits Markdown into its prose and its literals. Each literal keeps the markup around it."""
    fragments = _NOT_PROSE.split(text)
    return " ".join(fragments[::2]), list(filter(None, fragments[1::2]))


def with_numbers(text: str) -> str:
    """Returns the prose of some Markdown, with its numbers left in."""
    return _NOT_PROSE.sub(lambda match: match[0] if match[0][0].isdigit() else "\n", text)


def _kind(section: Section, line: int, text: str) -> BlockKind:
    if section.level and line == section.line:
        return "heading"
    if text.lstrip().startswith("- "):
        return "item"
    if text.startswith("|"):
        return "row"
    return "setting" if line == 1 and text.startswith(("title: ", "description: ")) else "paragraph"


def _literals_in(markup: str) -> list[tuple[LiteralKind, str]]:
    if markup[0] == "`":
        return [("code", markup[1:-1])]
    if markup[0].isdigit():
        return [("number", markup)]
    if markup[0].isupper():
        return [("keyword", " ".join(markup.replace("*", " ").split()))]
    if markup.startswith("<code>"):
        return [("code", markup.removeprefix("<code>").removesuffix("</code>"))]
    if markup.startswith("{@link"):
        words = markup[:-1].replace("|", " ").split()
        return [("reference", name) for name in words[1:2]]
    return [("address", url.rstrip(".,:;!?*'")) for url in _ADDRESS.findall(markup)]
