"""Rewrites a description as Markdown in which nothing can become markup of its own, HTML or MDX code.

Emphasis, lists, code and web links survive. Headings become bold text; images and bare addresses, links.
"""

import re
from collections.abc import Callable, Sequence
from textwrap import indent
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from specmill.core import markdown
from specmill.generate.shapes import LINK, read_link
from specmill.schema.model import Schema

_STARTS_A_BLOCK = re.compile(r"^(?:[#+=:!-]|[0-9]+(?=[.)])|(?=import|export)[ie])")
_ADDRESS_START = r"(?<![a-z0-9])(?:https?://|(?<![./@-])www\.)[^\W_]"
# An address ends at a space, at CJK punctuation, or at a bracket that it did not open.
_IN_ADDRESS = rf"[^\s<>`\"()\[\]\u3000-\u303f\uff00-\uff65{markdown.NOTHING}]"
_ADDRESS = re.compile(
    rf"{_ADDRESS_START}(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*\)|\[{_IN_ADDRESS}*\](?!\())*(?<![?!.,:;*_~'\\])",
    re.IGNORECASE,
)
_WORDS = re.compile(rf"(?:(?!{_ADDRESS_START})(?:[^\W_]|[ ,.]))+", re.IGNORECASE)


def _link_rule(state: StateInline, silent: bool) -> bool:
    match = LINK.match(state.src, state.pos, state.posMax)
    if match and not silent:
        state.push("type_link", "", 0).content = match[1]
    state.pos = match.end() if match else state.pos
    return bool(match)


def _text_rule(state: StateInline, silent: bool) -> bool:
    """Reads plain words, or else a bare address, inside which stars and underscores are no markup."""
    address = _ADDRESS.match(state.src, state.pos, state.posMax)
    match = address or _WORDS.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if address and not silent:
        state.push("address", "", 0).content = unescapeAll(address[0])
    elif not silent:
        state.pending += match[0]
    state.pos = match.end()
    return True


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference")
    parser.inline.ruler.at("text", _text_rule)
    parser.inline.ruler.after("text", "type_link", _link_rule)
    return parser


_PARSER = _parser()


def code(text: str, in_table: bool = False) -> str:
    """The text as a code span."""
    if in_table and "\\|" in text:
        # No spelling of a backslash before a bar stays inside a code span in a table.
        return markdown.escape(text)
    return markdown.code_span(text.replace("|", "\\|") if in_table else text)


def line_start(text: str) -> str:
    """The text, safe at the start of a line."""

    def disarm(match: re.Match[str]) -> str:
        return f"{match[0]}\\" if match[0].isdigit() else f"&#{ord(match[0])};"

    return _STARTS_A_BLOCK.sub(disarm, text) if not re.match(r"(import|export)\w", text) else text


class Prose:
    def __init__(self, schema: Schema, address_of: Callable[[str], str]) -> None:
        """`address_of` gives the link target of a named type."""
        self._schema = schema
        self._address_of = address_of
        self._cells: dict[str, tuple[str, str]] = {}

    def blocks(self, text: str) -> str:
        """A whole description, as safe Markdown."""
        return self._blocks(SyntaxTreeNode(_PARSER.parse(text)).children)

    def cell_and_rest(self, text: str) -> tuple[str, str]:
        """The opening paragraph, fit for a table cell, and the blocks after it."""
        if text not in self._cells:
            self._cells[text] = self._cell_and_rest(text)
        return self._cells[text]

    def _cell_and_rest(self, text: str) -> tuple[str, str]:
        blocks = SyntaxTreeNode(_PARSER.parse(text)).children
        if blocks and blocks[0].type == "paragraph":
            return self._inline(blocks[0].children, in_table=True), self._blocks(blocks[1:])
        return "", self._blocks(blocks)

    def _blocks(self, blocks: Sequence[SyntaxTreeNode]) -> str:
        return "\n\n".join(filter(None, map(self._block, blocks)))

    def _block(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "paragraph":
                return line_start(self._inline(node.children))
            case "heading":
                return f"**{text}**" if (text := self._inline(node.children)) else ""
            case "fence" | "code_block":
                language = re.match(r"[A-Za-z0-9+-]*", node.info.strip())
                return markdown.code_block(node.content, language[0] if language and language[0] else "text")
            case "blockquote":
                return indent(self._blocks(node.children), "> ", lambda _: True)
            case "bullet_list" | "ordered_list":
                items = (indent(self._blocks(item.children), "    ").strip() for item in node.children)
                marker = "-   " if node.type == "bullet_list" else "1.  "
                gap = "\n" if all(len(item.children) == 1 for item in node.children) else "\n\n"
                return gap.join(marker + item for item in items if item)
            case "table":
                rows = [
                    [self._inline(cell.children, True) for cell in row.children]
                    for part in node.children
                    for row in part.children
                ]
                return "\n".join(
                    f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])
                )
        return ""

    def _inline(self, nodes: Sequence[SyntaxTreeNode], in_table: bool = False) -> str:
        pieces: list[str] = []
        self._write(nodes, pieces, in_table, in_link=False)
        return "".join(pieces).strip()

    def _write(
        self, nodes: Sequence[SyntaxTreeNode], pieces: list[str], in_table: bool, in_link: bool
    ) -> None:
        def wrap(before: str, inside: Sequence[SyntaxTreeNode], after: str, link: bool = in_link) -> None:
            if before == "[" and pieces and pieces[-1].endswith("!"):
                pieces[-1] = f"{pieces[-1][:-1]}&#33;"
            pieces.append(before)
            self._write(inside, pieces, in_table, link)
            pieces.append(after)

        def link(label: Sequence[SyntaxTreeNode], address: str | None) -> None:
            if address and not in_link:
                wrap("[", label, f"]({address})", link=True)
            else:
                self._write(label, pieces, in_table, in_link)

        for node in nodes:
            match node.type:
                case "text":
                    pieces.append(_escape_words(node.content, in_link))
                case "address":
                    scheme = "http://" if node.content.lower().startswith("www.") else ""
                    label_node = SyntaxTreeNode([Token("text", "", 0, content=node.content)])
                    link([label_node], _web_address(scheme + node.content))
                case "softbreak" | "hardbreak":
                    pieces.append(" ")
                case "code_inline":
                    # Another span right before it would take its opening backtick.
                    if "".join(pieces[-20:]).endswith("`"):
                        pieces.append(" ")
                    pieces.append(code(node.content, in_table))
                case "em" | "strong":
                    wrap(stars := "*" if node.type == "em" else "**", node.children, stars)
                case "link" | "image":
                    link(node.children, _web_address(str(node.attrs.get("href", node.attrs.get("src")))))
                case "type_link":
                    target, label = read_link(node.content, self._schema)
                    written = label if "`" in label or " " in label else markdown.code_span(label)
                    address = target and (_web_address(target) or self._address_of(target.partition(".")[0]))
                    link(SyntaxTreeNode(_PARSER.parseInline(written)).children, address)
                case _:
                    self._write(node.children, pieces, in_table, in_link)


def _escape_words(text: str, in_link: bool) -> str:
    escaped = re.sub(r"\S+", lambda word: markdown.escape(word[0]), re.sub(r"\s+", " ", text))
    # What still looks like an address to GFM would swallow the markup that follows it.
    return (
        escaped if in_link else re.sub(r"(?i)(?<=www)\.|(?:(?<=http)|(?<=https)):(?=//)", r"\\\g<0>", escaped)
    )


def _web_address(address: str) -> str | None:
    """Relative links are dropped: they mean nothing where the reference is published."""
    if not re.match(r"https?://|mailto:", address, re.IGNORECASE):
        return None
    return re.sub(r"[()]|&(?=#?\w+;)", r"\\\g<0>", quote(address, safe="%/:?#@&=+,;!$'()*[]"))
