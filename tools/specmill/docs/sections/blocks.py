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
_NOT = r"(?:[*\ ]+NOT(?![A-Z]))?"
# The first five alternatives are markup, which is read only for the code or web address inside it.
# The lookahead only makes the search quicker.
_NOT_PROSE = re.compile(
    rf"""(?=[<\]\[{{`hMSNRO\d])
    (<code>[^<]*+</code>|</?[A-Za-z][^<>]*+>|\]\((?:[^()]|\([^()]*+\))*+\)
    |\[\^[^\[\]]*+\]|\{{:?\ ?\#[^{{}}]*+\}}
    |`[^`]++`|\{{@link[^{{}}]*+\}}|{_URL}|\d++(?:\.\d++|[,'’\ ]\d\d\d(?!\d)|,\d++)*+
    |MUST{_NOT}|SHOULD{_NOT}|SHALL{_NOT}|MAY|NOT\ RECOMMENDED|RECOMMENDED|REQUIRED|OPTIONAL)""",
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
            yield _text_block(line, text, _kind(part, line, text))


def _kind(part: Part, line: int, text: str) -> BlockKind:
    if part.level and line == part.line:
        return "heading"
    if text.lstrip().startswith("- "):
        return "item"
    if text.startswith("|"):
        return "row"
    return "setting" if line == 1 and text.startswith(_SETTING) else "paragraph"


def _text_block(line: int, text: str, kind: BlockKind) -> Block:
    pieces = _NOT_PROSE.split(text)
    literals: list[tuple[LiteralKind, str]] = []
    for index in range(1, len(pieces), 2):
        piece = pieces[index]
        first = piece[0]
        if first == "`":
            literals.append(("code", piece[1:-1]))
        elif first.isdigit():
            literals.append(("number", piece))
        elif first.isupper():
            if not _continues_a_name(pieces[index - 1][-1:] + pieces[index + 1][:1]):
                literals.append(("keyword", " ".join(piece.replace("*", " ").split())))
        elif piece.startswith("<code>"):
            literals.append(("code", piece[len("<code>") : -len("</code>")]))
        elif piece.startswith("{@link"):
            target = piece[len("{@link") : -1].removeprefix("code").removeprefix("plain")
            literals += [("reference", name) for name in target.replace("|", " ").split()[:1]]
        elif "://" in piece:
            literals += [("address", url.rstrip(".,:;!?*'")) for url in _ADDRESS.findall(piece)]
    prose = " ".join(pieces[::2])
    if text.startswith(INCLUDES):
        prose = ""
    if kind == "paragraph" and (text.startswith((":::", "///")) or not (literals or _LETTER.search(prose))):
        kind = "markup"
    return Block(line, kind, text, prose, literals)


def _continues_a_name(neighbours: str) -> bool:
    """Whether the characters around a word in capitals make it a part of something like AUTH_REQUIRED."""
    return any(char == "_" or (char.isascii() and char.isalnum()) for char in neighbours)
