"""Rewrites a description as Markdown in which nothing can become markup of its own, HTML or MDX code.

Emphasis, lists, code and web links survive. Headings become bold text, and images and bare addresses become
links. `{@link Type}` becomes a link to the type. Bare addresses and such links are read by `_text_rule`,
which takes the place of markdown-it's rule for plain text.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from textwrap import indent
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from specmill.core import markdown
from specmill.schema.examples import find_type
from specmill.schema.model import Schema

TYPE_LINK = re.compile(r"\{@link(?:code|plain)?\s+([^{}\s][^{}]{0,300})\}")
_TARGET_AND_LABEL = re.compile(r"([^\s|]*)\s*\|?\s*(.*)", re.DOTALL)
_STARTS_A_BLOCK = re.compile(r"^(?:[#+=:!-]|[0-9]+(?=[.)])|(?=(?:import|export)(?!\w))[ie])")
_ADDRESS_START = r"(?<![a-z0-9])(?:https?://|(?<![./@-])www\.)[^\W_]"
# An address ends at a space, at CJK punctuation, or at a bracket that it did not open.
_IN_ADDRESS = rf"[^\s<>`\"()\[\]\u3000-\u303f\uff00-\uff65{markdown.NOTHING}]"
_ADDRESS = re.compile(
    rf"{_ADDRESS_START}(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*\)|\[{_IN_ADDRESS}*\](?!\())*(?<![?!.,:;*_~'\\])",
    re.IGNORECASE,
)
_WORDS = re.compile(rf"(?:(?!{_ADDRESS_START})(?:[^\W_]|[ ,.]))+", re.IGNORECASE)


class Prose:
    """Rewrites the descriptions of one schema. `address_of` gives the link target of a named type."""

    def __init__(self, schema: Schema, address_of: Callable[[str], str]) -> None:
        self._schema = schema
        self._address_of = address_of
        self.cell_and_rest = cache(self._cell_and_rest)

    def blocks(self, text: str) -> str:
        """Returns a whole description as safe Markdown."""
        return self._blocks(SyntaxTreeNode(_parser().parse(text)).children)

    def _cell_and_rest(self, text: str) -> tuple[str, str]:
        """Returns the opening paragraph, fit for a table cell, and the blocks after it."""
        blocks = SyntaxTreeNode(_parser().parse(text)).children
        if blocks and blocks[0].type == "paragraph":
            return self._inline(blocks[0], in_table=True), self._blocks(blocks[1:])
        return "", self._blocks(blocks)

    def _blocks(self, blocks: Sequence[SyntaxTreeNode]) -> str:
        return "\n\n".join(filter(None, map(self._block, blocks)))

    def _block(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "paragraph":
                return _STARTS_A_BLOCK.sub(_escape_block_start, self._inline(node))
            case "heading":
                return f"**{text}**" if (text := self._inline(node)) else ""
            case "fence" | "code_block":
                language = re.match(r"[A-Za-z0-9+-]+", node.info.strip())
                return markdown.code_block(node.content, language[0] if language else "text")
            case "blockquote":
                return indent(self._blocks(node.children), "> ", lambda _: True)
            case "bullet_list" | "ordered_list":
                items = (indent(self._blocks(item.children), "    ").strip() for item in node.children)
                marker = "-   " if node.type == "bullet_list" else "1.  "
                gap = "\n" if all(len(item.children) == 1 for item in node.children) else "\n\n"
                return gap.join(marker + item for item in items if item)
            case "table":
                header, *rows = (
                    [self._inline(cell, in_table=True) for cell in row.children]
                    for part in node.children
                    for row in part.children
                )
                return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        return ""

    def _inline(self, block: SyntaxTreeNode, in_table: bool = False) -> str:
        """Returns the text inside a paragraph, a heading or a cell, on one line."""
        pieces: list[str] = []

        def write_link(label: Sequence[SyntaxTreeNode], address: str | None, in_link: bool) -> None:
            if in_link or not address:
                write(label, in_link)
                return
            # After an exclamation mark, the link would be an image.
            if pieces and pieces[-1].endswith("!"):
                pieces[-1] = f"{pieces[-1][:-1]}&#33;"
            pieces.append("[")
            write(label, in_link=True)
            pieces.append(f"]({address})")

        def write(nodes: Sequence[SyntaxTreeNode], in_link: bool) -> None:
            for node in nodes:
                match node.type:
                    case "text":
                        pieces.append(_escape_words(node.content, in_link))
                    case "softbreak" | "hardbreak":
                        pieces.append(" ")
                    case "code_inline":
                        # Another span right before it would take its opening backtick.
                        if "".join(pieces[-20:]).endswith("`"):
                            pieces.append(" ")
                        pieces.append(code(node.content, in_table))
                    case "em" | "strong":
                        pieces.append(stars := "*" if node.type == "em" else "**")
                        write(node.children, in_link)
                        pieces.append(stars)
                    case "link" | "image" | "address" | "type_link":
                        write_link(*self._label_and_address(node), in_link)
                    case _:
                        write(node.children, in_link)

        write(block.children, in_link=False)
        return "".join(pieces).strip()

    def _label_and_address(self, link: SyntaxTreeNode) -> tuple[Sequence[SyntaxTreeNode], str | None]:
        if link.type == "address":
            scheme = "http://" if link.content.lower().startswith("www.") else ""
            text = SyntaxTreeNode([Token("text", "", 0, content=link.content)])
            return [text], _web_address(scheme + link.content)
        if link.type == "type_link":
            target, label = parse_type_link(link.content, self._schema)
            written = label if "`" in label or " " in label else markdown.code_span(label)
            address = target and (_web_address(target) or self._address_of(target.partition(".")[0]))
            return SyntaxTreeNode(_parser().parseInline(written)).children, address
        return link.children, _web_address(str(link.attrs.get("href", link.attrs.get("src"))))


def code(text: str, in_table: bool = False) -> str:
    """Returns the text as a code span."""
    if in_table and "\\|" in text:
        # No spelling of a backslash before a bar stays inside a code span in a table.
        return markdown.escape(text)
    return markdown.code_span(text.replace("|", "\\|") if in_table else text)


def parse_type_link(inside: str, schema: Schema) -> tuple[str | None, str]:
    """Returns the target and the label of `{@link inside}`.

    The target is a type, `Type.field` or a web address, or None if it is not known.
    """
    target, label = _TARGET_AND_LABEL.findall(" ".join(inside.split()))[0]
    if re.match(r"https?://", target):
        return target, label or target
    name, dot, member = target.partition(".")
    if name and re.fullmatch(r"[\w.]*", target) and (known := find_type(schema, name)):
        return known + dot + member, label or known + dot + member
    # Schemas exported from TypeScript run the label into the name: {@link PingRequestping}.
    for end in range(len(target) - 3, 0, -1):
        if target[:end] in schema.types and (target[end].islower() or target[end] == "`"):
            return target[:end], f"{target[end:]} {label}".strip()
    return None, label or target


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference")
    parser.inline.ruler.at("text", _text_rule)
    return parser


def _text_rule(state: StateInline, silent: bool) -> bool:
    """Reads a bare address, in which stars and underscores are no markup, or plain words, or a type link."""
    for pattern in (_ADDRESS, _WORDS, TYPE_LINK):
        if match := pattern.match(state.src, state.pos, state.posMax):
            break
    else:
        return False
    state.pos = match.end()
    if silent:
        return True
    if pattern is _WORDS:
        state.pending += match[0]
    elif pattern is _ADDRESS:
        state.push("address", "", 0).content = unescapeAll(match[0])
    else:
        state.push("type_link", "", 0).content = match[1]
    return True


def _escape_block_start(match: re.Match[str]) -> str:
    """Keeps the start of a paragraph from becoming a heading, a list, a directive or an MDX import."""
    return f"{match[0]}\\" if match[0].isdigit() else f"&#{ord(match[0])};"


def _escape_words(text: str, in_link: bool) -> str:
    escaped = re.sub(r"\S+", lambda word: markdown.escape(word[0]), re.sub(r"\s+", " ", text))
    # What still looks like an address to GFM would swallow the markup that follows it.
    return (
        escaped if in_link else re.sub(r"(?i)(?<=www)\.|(?:(?<=http)|(?<=https)):(?=//)", r"\\\g<0>", escaped)
    )


def _web_address(address: str) -> str | None:
    """Escapes an address for a link. A relative one gives None: it means nothing where the page is shown."""
    if not re.match(r"https?://|mailto:", address, re.IGNORECASE):
        return None
    return re.sub(r"[()]|&(?=#?\w+;)", r"\\\g<0>", quote(address, safe="%/:?#@&=+,;!$'()*[]"))
