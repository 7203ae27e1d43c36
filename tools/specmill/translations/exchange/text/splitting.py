"""Cuts a page into blocks, so that joining them gives the page back."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from specmill.docs.markdown.extensions import has_components, to_commonmark
from specmill.docs.markdown.frontmatter import split_page
from specmill.docs.markdown.limits import MAX_DEPTH
from specmill.translations.exchange.text.blocks import FRONT_MATTER, Document, Kind, WrittenBlock, margin_of
from specmill.translations.exchange.text.diagrams import label_spans
from specmill.translations.exchange.text.leaves import Leaf, find_leaves
from specmill.translations.exchange.text.running_text import words_of

_LINE_BREAK = re.compile(r"\r\n?|\n")
_LEAD = re.compile(r"(?:[ \t]*+(?:>|(?:[-+*:]|[0-9]{1,9}[.)])(?=[ \t])))*+[ \t]*")
_BLANK = re.compile(r"[ \t>]*")
_TABLE_RULE = re.compile(r"(?=.*-)[-:| \t]+")
# Another file that a site generator puts in, a formula, a comment, a class, or a table of contents.
_DIRECTIVE = re.compile(r"\{[*!].*[*!]\}|--8<--.*|\$\$.*\$\$|\{/\*.*\*/\}|\[TOC\]", re.S)
_ATTRIBUTES = r"\{(?::|(?= *(?:[#.]|/\*|[\w-]+=)))[^{}]*+\}"
# An abbreviation, attributes and template tags work only on lines of their own.
_LINE_OF_SYNTAX = re.compile(rf"\*\[[^\]]+\] ?:.*|{_ATTRIBUTES}|(?:\{{%(?:(?!%\}}).)*+%\}} *+)+")
_DEFINITION = re.compile(r"^([ \t>]*):(?=[ \t]+\S)", re.M)
_MODULE = re.compile(r"(?:import|export) ")
_TEXT_IN = {
    "heading": re.compile(
        rf"(?:#+(?:[ \t]+|$))?+(.*?)(?<![ \t])(?:[ \t]*+{_ATTRIBUTES})?"
        r"(?:[ \t]++#+)?[ \t]*+(?:\n[ \t]*[-=]+[ \t]*)?",
        re.S,
    ),
    "paragraph": re.compile(r"(?:\[[ xX]\] +|\[\^[^\]]+\]: *|\[![A-Z]+\]\s*)?+(.*\S)\s*", re.S),
    "term": re.compile(r"(.*\S)\s*"),
    "html": re.compile(r"(?!<(?:script|style|pre|\?))(.*\S)\s*", re.S),
    "label": re.compile(
        r"""\*\[[^\]]+\] ?: *(.*\S) *|///+[^|]*+\| *(.*\S) *|:::+ *[\w-]++(?:\[(.+)\].*| +([^{\s].*?) *)"""
        r"""|[!?=][^"']*+["'](.+)["'] *|.*?\s(?:title|label|summary)="([^"]+)".*"""
    ),
}


def split_document(data: bytes, path: Path) -> Document:
    """The blocks of a page, with `title` and `description` from its front matter first."""
    meta, body, first_line = split_page(data, path)
    text = data.decode()
    line_break = _LINE_BREAK.search(text)
    head = _LINE_BREAK.sub("\n", text).removesuffix(body)
    said = [
        WrittenBlock(key, 1, ("", ""), (meta[key],)) for key in FRONT_MATTER if isinstance(meta.get(key), str)
    ]
    blocks = split_body(body, first_line, mdx=path.suffix.lower() == ".mdx")
    length = sum(len(block.gap) + len(block.written) + 1 for block in blocks)
    return Document(head, said + blocks, body[max(0, length - 1) :], line_break[0] if line_break else "\n")


def split_body(body: str, first_line: int = 1, *, mdx: bool = False) -> list[WrittenBlock]:
    """The blocks of Markdown that has LF for its line breaks."""
    lines = body.split("\n")
    blocks: list[WrittenBlock] = []
    position = 0
    for leaf in _every_leaf(body, lines, mdx):
        own = lines[leaf.first : leaf.last + 1]
        kind, lead, frame, texts = _take_apart(leaf, own, mdx)
        gap = "".join(f"{line}\n" for line in lines[position : leaf.first])
        follows = blocks[-1].kind if blocks else None
        blocks.append(
            WrittenBlock(kind, first_line + leaf.first, frame, texts, lead, "\n".join(own), gap, follows)
        )
        position = leaf.last + 1
    return blocks


def _every_leaf(body: str, lines: list[str], mdx: bool) -> Iterator[Leaf]:
    """The parser's leaves, and one for each other line that is not blank."""
    commonmark = to_commonmark(body)
    rewritten = commonmark.split("\n")
    depth = MAX_DEPTH if mdx or has_components(body) else 0
    position = 0
    # A definition holds its later paragraphs as an item does.
    leaves = find_leaves(_DEFINITION.sub(r"\1-", commonmark), depth)
    for leaf in (*leaves, Leaf("markup", len(lines), 0, 0)):
        for index in range(position, leaf.first):
            if not _BLANK.fullmatch(lines[index]):
                yield _single_line(index, lines[index], "markup")
        if leaf.first == len(lines) or leaf.first < position:
            continue
        position = leaf.last + 1
        is_label = leaf.kind != "code" and rewritten[leaf.first] != lines[leaf.first]
        yield from _by_lines(leaf, lines, is_label) if is_label or leaf.kind == "paragraph" else [leaf]


def _by_lines(leaf: Leaf, lines: list[str], is_label: bool) -> list[Leaf]:
    """What CommonMark takes for one paragraph, cut at the lines that other parsers take for syntax."""
    after = next((line for line in lines[leaf.last + 1 : leaf.last + 3] if not _BLANK.fullmatch(line)), "")
    definition = _DEFINITION.match(after)
    kind: Kind = "term" if definition and leaf.column <= definition.end(1) else "paragraph"
    found: list[Leaf] = []
    for index in range(leaf.first, leaf.last + 1):
        line = lines[index][leaf.column :] if not (found or is_label) else lines[index].lstrip(" \t>")
        each = Leaf(kind, index, index, len(lines[index]) - len(line))
        if (is_label and not found) or _LINE_OF_SYNTAX.fullmatch(line.rstrip()):
            each.kind = "markup" if line.startswith("{") and (found or not is_label) else "label"
        if found and found[-1].kind == each.kind == "paragraph":
            found[-1].last = index
        else:
            found.append(each)
    return found


def _single_line(index: int, line: str, kind: Kind) -> Leaf:
    rest = line.lstrip(" \t>")
    is_rule = "|" in rest and _TABLE_RULE.fullmatch(rest)
    return Leaf("rule" if is_rule else kind, index, index, len(line) - len(rest))


def _take_apart(
    leaf: Leaf, lines: list[str], mdx: bool
) -> tuple[Kind, str, tuple[str, ...], tuple[str, ...]]:
    """A block's kind, lead, frame and texts."""
    found = _LEAD.match(lines[0], 0, leaf.column)
    lead, kind = found[0] if found else "", leaf.kind
    margin = margin_of(lead)
    rest = [_without_margin(line, margin) for line in lines[1:]]
    body = "\n".join([lines[0][len(lead) :], *rest])
    spans: list[tuple[int, int]] = []
    if kind == "row":
        spans = [_trimmed(body, start - len(lead), end - len(lead)) for start, end in leaf.cells]
    elif kind == "code" and (spans := label_spans(body)):
        kind = "diagram"
    elif kind == "paragraph" and (_DIRECTIVE.fullmatch(body.rstrip()) or (mdx and _MODULE.match(body))):
        kind = "markup"
    elif kind in _TEXT_IN:
        text = _TEXT_IN[kind].fullmatch(body)
        if text and text.lastindex and (kind != "html" or words_of(body)):
            spans = [text.span(text.lastindex)]
    edges = [0, *(edge for span in spans for edge in span), len(body)]
    pieces = [body[start:end] for start, end in pairwise(edges)]
    if kind == "paragraph" and lead != margin:
        kind = "item"
    return kind, lead, tuple(pieces[::2]), tuple(pieces[1::2])


def _without_margin(line: str, margin: str) -> str:
    """The line without as much of the margin as it has."""
    differences = (i for i, (own, wanted) in enumerate(zip(line, margin, strict=False)) if own != wanted)
    return line[next(differences, len(margin)) :]


def _trimmed(row: str, start: int, end: int) -> tuple[int, int]:
    """A cell without its padding. An empty one lies after its first space."""
    cell = row[start:end]
    start += len(cell) - len(cell.lstrip(" \t")) if cell.strip(" \t") else min(1, len(cell))
    return start, start + len(cell.strip(" \t"))
