"""A section as blocks, each taken apart into running text and the literals that a translation must keep."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from specmill.docs.markdown.document import Part

BlockKind = Literal["heading", "paragraph", "item", "row", "code", "setting", "markup"]
"""A `setting` is the `title` or `description` in the front matter. `markup` has nothing to read, as a
lone `<div>` or the `///` that closes a note."""
LiteralKind = Literal["code", "address", "reference", "keyword", "number"]

INCLUDES = ("{*", "{!", "--8<--")
"""How a paragraph starts that only includes a file, and has no words to translate."""

_URL = r"https?://[!#-'*-;=?-Z_a-z~]+"
_NOT = r"(?:[*\ ]+NOT)?"
# The group is a literal, and the alternatives before it are markup. The lookahead only makes it quicker.
_NOT_PROSE = re.compile(
    rf"""(?=[<\]\[{{`hMSNRO\d])(?:
    <(?!code>|[^<>\n]*://)/?[A-Za-z][^<>\n]*+>|\]\((?!https?://)(?:[^()\n]|\([^()\n]*+\))*+\)
    |\[\^[^\[\]\n]*+\]|\{{:?\ ?\#[^{{}}\n]*+\}}
    |(`[^`\n]++`|<code>[^<\n]*+</code>|<[A-Za-z][^<>\n]*+>|\]\((?:[^()\n]|\([^()\n]*+\))*+\)|{_URL}
    |\{{@link[^{{}}\n]*+\}}|\d++(?:\.\d++|[,'’\ ]\d\d\d(?!\d)|,\d++)*+
    |(?<![A-Za-z0-9_])(?:MUST{_NOT}|SHOULD{_NOT}|SHALL{_NOT}|MAY|(?:NOT\ )?RECOMMENDED|REQUIRED|OPTIONAL)
    (?![A-Za-z0-9_])))""",
    re.X,
)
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


def blocks_of(part: Part) -> Iterator[Block]:
    """One block for each of the part's units."""
    code_lines = {code.line for code in part.codes}
    for line, text in part.units:
        if line in code_lines and text.startswith("```"):
            yield Block(line, "code", text, "", [])
        else:
            yield text_block(line, text, _kind(part, line, text))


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


def text_block(line: int, text: str, kind: BlockKind) -> Block:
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
