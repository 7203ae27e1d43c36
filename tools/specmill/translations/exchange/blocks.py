"""Cuts a page into blocks that can be rewritten one at a time, so that joining them gives the page back."""

import re
import textwrap
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path
from typing import Any, Literal

from pyromark import events_with_range

from specmill.docs.markdown.document import MAX_DEPTH
from specmill.docs.markdown.extensions import OPTIONS, has_components, to_commonmark
from specmill.docs.markdown.frontmatter import split_page
from specmill.translations.exchange.running_text import text_key, words_of

Kind = Literal[
    "title", "description", "heading", "paragraph", "item", "term", "row", "label", "html",
    "diagram", "code", "rule", "markup",
]  # fmt: skip
"""A `term` is one of a definition list, whose definitions are items. A `label` opens or closes an admonition,
tab or component, or explains an abbreviation. A `rule` is a horizontal one, or the line under a table's
header. `markup` is any other line without running text, such as the definition of a link."""

FRONT_MATTER: tuple[Kind, ...] = ("title", "description")
_FAMILIES: dict[Kind, Kind] = {"item": "paragraph", "term": "paragraph", "diagram": "code"}
_OPENING, _CLOSING = re.compile(r"<(\w+)"), re.compile(r"</(\w+)")
_MOST_PARTS = 30


@dataclass(frozen=True, eq=False)
class WrittenBlock:
    """Whole lines of a page. Without its `lead`, it is its `texts` set between the pieces of its `frame`."""

    kind: Kind
    line: int
    frame: tuple[str, ...]
    texts: tuple[str, ...] = ()
    """What a translator translates: one text, or one for each cell or label. Code and markup have none."""
    lead: str = ""
    """The indent, bullets and quote marks of its first line."""
    written: str = ""
    """Its lines exactly, without the last line break."""
    gap: str = ""
    """The blank lines before it."""
    follows: Kind | None = None
    """The kind of the block before it."""

    @property
    def body(self) -> str:
        return framed(self.frame, self.texts)

    @property
    def contents(self) -> tuple[str, ...]:
        """Its texts, or else all of it."""
        return self.texts or (self.body,)

    @property
    def family(self) -> Kind:
        """Blocks of one family can take each other's place."""
        return _FAMILIES.get(self.kind, self.kind)

    @property
    def as_code(self) -> "WrittenBlock":
        """A diagram as one piece."""
        return replace(self, kind="code", frame=(self.body,), texts=())

    @cached_property
    def key(self) -> str:
        """Equal for blocks that say the same, whatever their layout and the targets of their links."""
        return "\0".join((self.family, *map(self.key_of, self.contents)))

    def key_of(self, text: str) -> str:
        """As `key`, for one of the `contents` of this block or of its counterpart."""
        if self.kind == "code":
            return "\n".join(line.rstrip() for line in text.split("\n"))
        if self.kind == "rule":
            return re.sub(r"[-*_\s]", "", text.strip().strip("|"))
        return text_key(text.strip('"') if self.kind == "diagram" else text)


@dataclass(frozen=True)
class Document:
    """A page, with LF for its line breaks."""

    head: str
    """The byte-order mark and the front matter."""
    blocks: list[WrittenBlock]
    tail: str
    """What follows the last block."""
    newline: str


def framed(frame: Sequence[str], texts: Sequence[str]) -> str:
    """The texts between the pieces of the frame."""
    return "".join(piece + text for piece, text in zip_longest(frame, texts, fillvalue=""))


def html_runs(
    blocks: Sequence[WrittenBlock], source: Sequence[WrittenBlock]
) -> Iterator[tuple[WrittenBlock, Sequence[WrittenBlock]]]:
    """Each block after itself. Where blank lines cut up an element that the source has in one block, the
    parts come after one block that stands for them."""

    wholes = [each.body for each in source if each.kind == "html"]
    closing = sorted(set(_CLOSING.findall("".join(wholes))))

    def shape(html: str) -> tuple[object, ...]:
        return *_OPENING.findall(html)[:1], *map(unclosed(html).__getitem__, closing)

    start, shapes = 0, set(map(shape, wholes))
    while start < len(blocks):
        first = blocks[start]
        sums = accumulate(each.body for each in blocks[start : start + _MOST_PARTS * (first.kind == "html")])
        end = next((start + i for i, html in enumerate(sums, 1) if shape(html) in shapes), start + 1)
        text = "\n\n".join(each.body for each in blocks[start:end])
        yield (replace(first, frame=("", ""), texts=(text,)) if end > start + 1 else first), blocks[start:end]
        start = end


def unclosed(html: str) -> Counter[str]:
    """How many more tags of each name open than close."""
    counts = Counter(_OPENING.findall(html))
    counts.subtract(_CLOSING.findall(html))
    return counts


def margin_of(lead: str) -> str:
    """What the later lines of a block start with."""
    return re.sub(r"[^>\s]", " ", lead)


def with_lead(lead: str, body: str) -> str:
    """The lines of a block."""
    first, *rest = body.split("\n")
    margin = margin_of(lead)
    return "\n".join([lead + first, *(margin + line if line else margin.rstrip() for line in rest)])


_TYPE = re.compile(r"[`~]+ *mermaid\b.*\n(?:\s*---\n(?s:.*?)\n\s*---)?(?:\s|%%\{(?s:.*?)\}%%|%%.*)*+(\w+)")
_QUOTED = r'"[^"]++"'
_NO_LABEL = r"^[ \t]*(?:style|classDef|linkStyle|click|links?)\b.*|%%\{(?s:.*?)\}%%|%%.*"
_REST = r"[ \t]*+((?:\#\w++;|[^;\n])++)"
"""A label that runs to the end of its line, or to a semicolon that closes no `#quot;`."""
_RELATION = r"[^:\n]*?(?:--|\.\.)[^:\n]*+:"
_FLOWCHART = rf"""\blabel:\ *({_QUOTED})|\|\ *+({_QUOTED}|[^|"\n]++)\ *\|
    |(?<=\w)(?:\(\(\(|\([(\[]|\[[\[(/\\]|\{{\{{|[\[({{>])\ *+
        ({_QUOTED}|[^\[\](){{}}"\n]+?)(?=\ *[/\\]?[\])}}])
    |(?<![-=.])(?:--|==|-\.)(?![-=.>]|[ox]\b)\ *+({_QUOTED}|[^|"\n]+?)(?=\ *(?:--|==|\.-))
    |\bsubgraph\ +(?:[\w-]+\ +\[({_QUOTED}|[^\]"\n]+)\]|({_QUOTED}|[^\[\s]+\ [^\[\n]+$))"""
_LABELS = {
    "flowchart": _FLOWCHART,
    "graph": _FLOWCHART,
    "sequenceDiagram": rf"""^[ \t]*+(?:(?:create\ )?(?:participant|actor)\ .*?\ as\ (.+)
        |box\ (?:(?:rgba?\([^)]*\)|transparent)\ *)?+(.+)
        |(?:(?:loop|alt|else|opt|par|and|critical|option|break|title:?)\ |[^:\n]++:){_REST})""",
    "stateDiagram": rf"""^[ \t]*+(?:state\ +({_QUOTED})|[^:\n]++:(?!::){_REST}
        |note\ [^:\n]+\n\s*+((?s:.+?))\s*end\ note)""",
    "classDiagram": rf"^[ \t]*+(?:(?:note\ [^\"\n]*|class\ \w+\[)({_QUOTED})|{_RELATION}{_REST})",
    "erDiagram": rf'^{_RELATION}\ *(.+)|^[^"\n]+\w\ +({_QUOTED})\ *$',
    "pie": rf"\btitle\ +(.+)|({_QUOTED})",
}
_PLAIN = re.compile(r"\w[\w ]*")


def label_spans(code: str) -> list[tuple[int, int]]:
    """Where each label stands in a code block, with its quotes. Other diagrams and code have none."""
    start = _TYPE.match(code)
    if not (start and start[1] in _LABELS):
        return []
    matches = re.compile(f"{_NO_LABEL}|{_LABELS[start[1]]}", re.M | re.X).finditer(code, start.end())
    labels = [(each.start(last), each[last].rstrip()) for each in matches if (last := each.lastindex)]
    return [(first, first + len(label)) for first, label in labels if label]


def as_label(opening: str, source: str, translation: str) -> str:
    """The translation of the label `source`, in a diagram that starts with `opening`."""
    start = _TYPE.match(opening)
    kind, text = start[1] if start else "", " ".join(translation.split())
    text = re.sub(r"\\$", "#92;", text)
    # A label in backticks is Markdown to Mermaid.
    text = text.replace("`", "#96;") if text[:1] == "`" and source[:2] != '"`' else text
    is_free = _LABELS.get(kind) == _FLOWCHART and not _PLAIN.fullmatch(text)
    if is_free or source.startswith('"') or kind == "erDiagram" or text == "end":
        return '"' + text.replace('"', "#quot;") + '"'
    special = "#;%:" if kind in ("stateDiagram", "classDiagram") else "#;%"
    return re.sub(rf"(#\w+;)|[{special}]", lambda found: found[1] or f"#{ord(found[0])};", text)


_LEAVES: dict[str, Kind] = {
    "Paragraph": "paragraph",
    "Heading": "heading",
    "CodeBlock": "code",
    "HtmlBlock": "html",
    "TableHead": "row",
    "TableRow": "row",
    "Rule": "rule",
}
_CONTAINERS = frozenset({"List", "Item", "BlockQuote", "Table", "FootnoteDefinition"})


@dataclass
class Leaf:
    """A block that holds no other. Lines and columns count from 0."""

    kind: Kind
    first: int
    last: int
    column: int
    cells: list[tuple[int, int]] = field(default_factory=list)
    """The columns at which each cell of a row starts and ends."""


def find_leaves(text: str, depth: int) -> Iterator[Leaf]:
    """The leaves of CommonMark text. Up to `depth` levels of indenting are only layout, as in MDX."""
    data = text.encode()
    starts = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]

    def line_at(offset: int) -> int:
        return bisect_right(starts, offset) - 1

    def column(line: int, offset: int) -> int:
        return len(data[starts[line] : offset].decode())

    for kind, start, end, cells in _spans(text):
        first = line_at(start)
        last = line_at(start + len(data[start:end].rstrip()) - 1)
        if last < first:
            continue
        lead = data[starts[first] : start].decode()
        if kind == "code" and depth and not lead.strip() and not data[start:end].startswith((b"```", b"~~~")):
            indented = data[starts[first] : starts[last + 1] - 1].decode()
            yield from _inside(indented, first, depth)
            continue
        inside = [(column(first, a), column(first, b)) for a, b in cells if b < starts[first + 1]]
        yield Leaf(kind, first, last, len(lead), inside)


def _inside(indented: str, first: int, depth: int) -> Iterator[Leaf]:
    dedented = textwrap.dedent(indented)
    shift = len(indented.partition("\n")[0]) - len(dedented.partition("\n")[0])
    for leaf in find_leaves(dedented, depth - 1):
        cells = [(start + shift, end + shift) for start, end in leaf.cells]
        yield Leaf(leaf.kind, leaf.first + first, leaf.last + first, leaf.column + shift, cells)


def _spans(text: str) -> Iterator[tuple[Kind, int, int, list[tuple[int, int]]]]:
    """Each leaf with its bytes, and those of its cells. The text of a tight item counts as a paragraph."""
    events: Any = events_with_range(text, options=OPTIONS)
    in_leaf = False
    cells: list[tuple[int, int]] = []
    loose_text: tuple[int, int] | None = None
    for event, span in events:
        step, tag = next(iter(event.items())) if type(event) is dict else ("End", event)
        name = "" if step not in ("Start", "End") else next(iter(tag)) if type(tag) is dict else tag
        if name in _LEAVES or name in _CONTAINERS:
            if loose_text:
                yield "paragraph", *loose_text, []
            loose_text, in_leaf = None, name in _LEAVES and step == "Start"
            if name in _LEAVES and step == "End":
                yield _LEAVES[name], span["start"], span["end"], cells
                cells = []
        elif name == "TableCell" and step == "End":
            cells.append((span["start"], span["end"]))
        elif not in_leaf:
            loose_text = (loose_text[0] if loose_text else span["start"], span["end"])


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
