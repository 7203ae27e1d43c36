"""Asks the Markdown parser on which lines each block stands."""

import textwrap
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from pyromark import events_with_range

from specmill.docs.markdown.extensions import OPTIONS
from specmill.translations.exchange.text.blocks import Kind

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
