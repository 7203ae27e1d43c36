"""Turns the parser's events into the list of blocks that `blocks` describes."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from textwrap import indent
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from pyromark import events_with_range

from specmill.core.markdown import NOTHING
from specmill.docs.markdown.dialects import without_stand_ins
from specmill.docs.markdown.extensions import (
    ADMONITION,
    HEADING_ATTRIBUTES,
    MARK,
    OPTIONS,
    restore,
    to_commonmark,
)
from specmill.site.pages.markdown.fences import Fences
from specmill.site.pages.markdown.tokens import TOKEN, Tokens

_INLINE = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
_OPTION = re.compile(r"\s*[\w-]+:\s")
_LAST_COMMENT = re.compile(r"(?<=\})\s*<!--[^<>]*-->$")
_ATX_MARKS = re.compile(r"^#{1,6}(?:[ \t]+|$)|(?<=[ \t])#++$")


class BlockReader:
    """Reads one text. Each method is called after the event that starts its block, and reads to its end."""

    def __init__(self, tokens: Tokens, fences: Fences, text: str) -> None:
        self._tokens, self._fences = tokens, fences
        text = to_commonmark(text)
        self._data = text.encode()
        self._events: Iterator[Any] = events_with_range(text, options=OPTIONS, merge_text=True)
        self._is_loose = False
        """Whether the list that is being read has its text in paragraphs."""

    def blocks(self) -> list[str]:
        """The blocks up to the end of the text, or of the item or quote that has just started."""
        blocks: list[str] = []
        bare: list[dict[str, int]] = []
        """The spans of text that stands in an item without a paragraph."""
        for event, span in self._events:
            kind, name, detail = _named(event)
            if kind != "Rule" and (kind not in ("Start", "End") or name in _INLINE):
                bare.append(span)
                continue
            if bare:
                blocks.append(self._lines(bare[0]["start"], bare[-1]["end"]))
                bare = []
            if kind == "End":
                break
            if kind == "Rule":
                blocks.append(self._tokens.new(lambda parent: SubElement(parent, "hr")))
            elif detail == "Indented":
                self._add_indented(blocks, span["start"])
            else:
                blocks += filter(None, self._block(name, detail, span["start"], span["end"]))
        return blocks

    def _block(self, name: str, detail: Any, start: int, end: int) -> list[str]:
        match name:
            case "Paragraph":
                self._skip({"End": "Paragraph"})
                self._is_loose = True
                return [self._lines(start, end)]
            case "Heading":
                self._skip({"End": {"Heading": detail["level"]}})
                written = self._lines(start, end)
                # An underline makes a heading of the line that opens an admonition, too.
                opening = written.partition("\n")[0] if written.startswith(MARK) else ""
                return [opening, self._heading(detail["level"].lower(), written.removeprefix(opening))]
            case "CodeBlock":
                return [self._fences.placeholder(without_stand_ins(detail["Fenced"]), self._code())]
            case "HtmlBlock":
                return [self._html()]
            case "List":
                return self._list(detail)
            case "Table":
                return [self._table(detail)]
            case "BlockQuote":
                return [self._quote()]
        return [f"[^{detail}]: {self._group(self._inner_blocks())}"]

    def _skip(self, end: object) -> None:
        for event, _ in self._events:
            if event == end:
                return

    def _inner_blocks(self) -> list[str]:
        was_loose, blocks = self._is_loose, self.blocks()
        self._is_loose = was_loose
        return blocks

    def _group(self, blocks: list[str]) -> str:
        return self._tokens.new(partial(self._tokens.fill, blocks))

    def _lines(self, start: int, end: int) -> str:
        """The text of a block, without the margin that the lists and quotes around it make."""
        data = self._data
        start -= data[start - 1 : start] == b"\\"
        line_end = data.find(b"\n", end - 1)
        text = data[start : line_end if line_end >= 0 else None].decode()
        margin = data[data.rfind(b"\n", 0, start) + 1 : start].expandtabs(4)
        if margin and "\n" in text:
            quotes, spaces = margin.count(b">"), len(margin.rpartition(b">")[2])
            text = re.sub(rf"\n(?: *>){{0,{quotes}}} {{0,{spaces}}}", "\n", text.expandtabs(4))
        # The first line of an admonition keeps its mark.
        return text[:1] * text.startswith(MARK) + restore(text.removeprefix(MARK)).expandtabs(4).strip()

    def _content(self) -> str:
        """All the text up to the end of a block of code or HTML."""
        pieces = []
        for event, _ in self._events:
            if "End" in event:
                break
            pieces += event.values()
        return "".join(pieces)

    def _heading(self, tag: str, written: str) -> str:
        text = (written.rpartition("\n")[0] if "\n" in written else _ATX_MARKS.sub("", written)).strip()
        text = _LAST_COMMENT.sub("", text)
        if text.endswith("}") and (found := HEADING_ATTRIBUTES.search(text)):
            title = text[: found.start()].replace(" {", f" {NOTHING}{{")
            text = f"{title} {{: {(found[1] or found[2] or '').strip()} }}"
        return self._tokens.new(lambda parent: setattr(SubElement(parent, tag), "text", text))

    def _code(self) -> str:
        return without_stand_ins(restore(self._content()))

    def _add_indented(self, blocks: list[str], start: int) -> None:
        """Below a paragraph an extension may take indented text for its own, as def_list does."""
        text = indent(self._code().expandtabs(4).rstrip("\n"), "    ")
        previous = blocks[-1] if blocks else ""
        follows_mark = self._data.endswith(f"{MARK}?>".encode(), 0, self._data.rfind(b"\n", 0, start))
        if follows_mark and previous.startswith(("///", ":::")) and _OPTION.match(text):
            blocks[-1] += f"\n{text}"
        elif previous.startswith("///") or TOKEN.search(previous):
            blocks.append(self._tokens.new(partial(self._tokens.add_code, text)))
        else:
            blocks.append(text)

    def _html(self) -> str:
        written = self._content().strip()
        text = restore(written)
        if written.startswith(f"<?{MARK}") and not text.startswith("<"):
            return text
        if text.rfind("<!--") > max(text.rfind("-->"), text.rfind("</script")):
            # Or it would hide the rest of the page.
            text += "-->"
        placeholder: str = self._tokens.parser.md.htmlStash.store(text)
        return placeholder

    def _quote(self) -> str:
        blocks = self._inner_blocks()
        if not (blocks and blocks[0].startswith("[!")):
            return f"> {self._group(blocks)}"
        callout, _, rest = blocks[0].partition("\n")
        return f"> {callout}\n> {self._group([*filter(None, [rest.strip()]), *blocks[1:]])}"

    def _list(self, first_number: int | None) -> list[str]:
        """An admonition or tab comes from the parser as an item, and here leaves its list again."""
        was_loose, self._is_loose = self._is_loose, False
        items = []
        for event, span in self._events:
            if "End" in event:
                break
            is_admonition = (
                self._data[span["start"] : span["start"] + 80].lstrip().startswith(ADMONITION.encode())
            )
            items.append((is_admonition, self.blocks()))
        state, self._is_loose = "looselist" if self._is_loose else "list", was_loose
        blocks: list[str] = []
        for are_admonitions, run in groupby(items, lambda item: item[0]):
            contents = [content for _, content in run]
            if are_admonitions:
                blocks += map(self._admonition, contents)
            else:
                blocks.append(self._tokens.new(partial(self._add_list, first_number, contents, state)))
        return blocks

    def _add_list(
        self, first_number: int | None, items: list[list[str]], state: str, parent: Element
    ) -> None:
        element = SubElement(parent, "ul" if first_number is None else "ol")
        if first_number not in (None, 1):
            element.set("start", str(first_number))
        for blocks in items:
            # Without a paragraph, attr_list would look for the braces after the item's last block.
            has_attributes = any(block.endswith("}") and "\n{" in block for block in blocks[:-1])
            self._tokens.fill(blocks, SubElement(element, "li"), "looselist" if has_attributes else state)

    def _admonition(self, blocks: list[str]) -> str:
        if not blocks[0].startswith(MARK):
            return self._group(blocks)
        opening, _, rest = blocks[0].removeprefix(MARK).partition("\n")
        return f"{opening}\n    {self._group([*filter(None, [rest.strip()]), *blocks[1:]])}"

    def _table(self, alignments: tuple[str, ...]) -> str:
        rows: list[list[str]] = []
        for event, span in self._events:
            if event in ({"Start": "TableHead"}, {"Start": "TableRow"}):
                rows.append([])
            elif event == {"Start": "TableCell"}:
                self._skip({"End": "TableCell"})
                written = self._data[span["start"] : span["end"]].decode()
                rows[-1].append(restore(written).lstrip(MARK).strip().replace("\\|", "|"))
            elif event == {"End": "Table"}:
                break
        return self._tokens.new(partial(_add_table, rows, alignments))


def _add_table(rows: list[list[str]], alignments: tuple[str, ...], parent: Element) -> None:
    table = SubElement(parent, "table")
    styles = [{} if each == "None" else {"style": f"text-align: {each.lower()};"} for each in alignments]
    for name, cell_name, own in (("thead", "th", rows[:1]), ("tbody", "td", rows[1:])):
        group = SubElement(table, name)
        for cells in own:
            row = SubElement(group, "tr")
            for text, style in zip(cells, styles, strict=False):
                SubElement(row, cell_name, style).text = text


def _named(event: Any) -> tuple[str, str, Any]:
    """An event's kind and, if it starts or ends something, the name and the details of that."""
    if type(event) is str:
        return event, "", None
    [(kind, value)] = event.items()
    if type(value) is dict:
        [(name, detail)] = value.items()
        return kind, name, detail
    return kind, value, None
