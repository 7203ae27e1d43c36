"""A section as blocks, each taken apart into running text and the literals that a translation must keep."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from specmill.docs.markdown.document import Part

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
