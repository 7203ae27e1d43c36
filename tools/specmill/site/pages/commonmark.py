"""Two processors for Python-Markdown that take a page's structure from the CommonMark parser's events.

`BlockBuilder` builds the blocks. Python-Markdown's extensions look for their syntax in a list of texts, one
for each block. A paragraph, and the first line of an admonition, is in that list as it is written. A heading,
list, table or rule is there as a token, which `BlockBuilder` later replaces with its elements.

`InlineBuilder` builds the links, emphasis and code within a block. A text in which an extension may find its
syntax goes through Python-Markdown's patterns instead, but its links, images and HTML are still the parser's.

`markdown.py` installs both.
"""

import re
import string
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from textwrap import dedent, indent
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from markdown import Markdown, inlinepatterns
from markdown.blockparser import BlockParser
from markdown.blockprocessors import BlockProcessor
from markdown.treeprocessors import InlineProcessor
from markdown.util import ETX, STX, AtomicString, code_escape
from pyromark import events_with_range

from specmill.core.markdown import NOTHING, with_cjk_emphasis
from specmill.docs.dialects import (
    ADMONITION,
    HEADING_ATTRIBUTES,
    MARK,
    OPTIONS,
    restore,
    to_commonmark,
    without_stand_ins,
)

_LINK_START, _LINK_END = "\ufdd8", "\ufdd9"
_LINK_MARKS = re.compile(rf"{_LINK_START}\d+:|{_LINK_END}")
"""These marks surround a link's Markdown, with its number, while Python-Markdown's patterns run."""
_TOKEN = re.compile(rf"{STX}block(\d+){ETX}")
_INLINE_NAMES = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
_BLOCK_OPTION = re.compile(r"\s*[\w-]+:\s")
_COMMENT_AFTER_ATTRIBUTES = re.compile(r"(?<=\})\s*<!--[^<>]*-->$")
_ATX_MARKS = re.compile(r"^#{1,6}(?:[ \t]+|$)|(?<=[ \t])#++$")
_INLINE_MARKUP = re.compile(r"[*_`\[<&\\]|  \n")
_PARAGRAPH_START = "x\n    "
"""Put before a text, this makes each of its lines continue a paragraph, whatever the line starts with."""
_LINE_BREAK = re.compile(r"\n\s*")
_BARE_URL = re.compile(
    r"(`++)[^`]*+\1|<[^<>]*+>|\]\([^()]*+|\]\[[^][]*+"
    r"|(?<![A-Za-z0-9])(?P<bare>(?:https?://|www\.)[\w!#-;=?@~]*[A-Za-z0-9/])",
    re.A,
)
"""Matches a URL in the group `bare`. The other branches skip code, tags and the targets of links."""
_EMPHASIS_TAGS = {"Emphasis": "em", "Strong": "strong"}

_Event = tuple[Any, Any]
"""What the parser found, and its span in bytes."""
_InlineContent = tuple[str | None, list[Element]]
"""The text before the first element, and the elements."""


class BlockBuilder(BlockProcessor):
    """Parses each text that no extension has taken, and replaces the tokens with their elements.

    `render_fence(info, code)` returns the placeholder that stands for a fenced block's HTML.
    """

    def __init__(self, parser: BlockParser, render_fence: Callable[[str, str], str]) -> None:
        super().__init__(parser)
        self.render_fence = render_fence
        self.reset()

    def reset(self) -> None:
        """Forgets the last page."""
        self._builders: list[Callable[[Element], object]] = []
        self._parsed: set[str] = set()
        """The blocks that came from the parser. Any other text is one that an extension has cut out."""

    def test(self, parent: Element, block: str) -> bool:
        return block not in self._parsed or f"{STX}block" in block

    def run(self, parent: Element, blocks: list[str]) -> None:
        block = blocks.pop(0)
        if token := _TOKEN.fullmatch(block):
            self._builders[int(token[1])](parent)
        elif token := _TOKEN.search(block):
            # No extension took the line that came with the token, so that line is a paragraph.
            pieces = [block[: token.start()].strip(), token[0], block[token.end() :].strip()]
            self._parsed.add(pieces[0])
            blocks[:0] = filter(None, pieces)
        else:
            blocks[:0] = self.split(block)

    def is_parsed(self, text: str) -> bool:
        """Tells whether the text is one block as the parser gave it."""
        return text in self._parsed or bool(_TOKEN.fullmatch(text))

    def split(self, text: str) -> list[str]:
        """Splits a text into its blocks."""
        if self.is_parsed(text):
            return [text]
        blocks = _BlockReader(self, text).blocks()
        self._parsed.update(blocks)
        return blocks

    def token(self, build: Callable[[Element], object]) -> str:
        """Returns a new token. When its turn comes, `build` is called with the parent element."""
        self._builders.append(build)
        return f"{STX}block{len(self._builders) - 1}{ETX}"

    def add_blocks(self, blocks: list[str], parent: Element, state: str = "blocks") -> None:
        """Adds parsed blocks to `parent`. In the state `list`, a paragraph gets no element of its own."""
        self._parsed.update(blocks)
        self.parser.state.set(state)
        self.parser.parseBlocks(parent, list(blocks))
        self.parser.state.reset()

    def add_code(self, indented: str, parent: Element) -> None:
        """Adds indented code, without letting an extension take it for something else."""
        if self.parser.blockprocessors["code"].run(parent, [indented]) is False:
            # mkdocs.yml has turned indented code off.
            self.parser.parseChunk(parent, dedent(indented))

    def add_list(self, first_number: int | None, items: list[list[str]], state: str, parent: Element) -> None:
        """Adds a list, whose `items` are each a list of blocks. A list with bullets has no first number."""
        element = SubElement(parent, "ul" if first_number is None else "ol")
        if first_number not in (None, 1):
            element.set("start", str(first_number))
        for blocks in items:
            # Without a paragraph, attr_list would look for the braces after the item's last block.
            has_attributes = any(block.endswith("}") and "\n{" in block for block in blocks[:-1])
            self.add_blocks(blocks, SubElement(element, "li"), "looselist" if has_attributes else state)


class _BlockReader:
    """Turns the parser's events for one text into blocks and tokens.

    The method for a kind of block is called after the event that starts the block, and reads to its end.
    """

    def __init__(self, builder: BlockBuilder, text: str) -> None:
        self._builder = builder
        text = to_commonmark(text)
        self._data = text.encode()
        self._events: Iterator[Any] = events_with_range(text, options=OPTIONS, merge_text=True)
        self._is_loose = False
        """Whether the list that is being read has its text in paragraphs."""

    def blocks(self) -> list[str]:
        """Reads the blocks up to the end of the text, or of the item or quote that has just started."""
        blocks: list[str] = []
        tight_spans: list[dict[str, int]] = []
        """The spans of text that stands in a list item without a paragraph."""
        for event, span in self._events:
            kind, name, detail = _unpack_event(event)
            if kind != "Rule" and (kind not in ("Start", "End") or name in _INLINE_NAMES):
                tight_spans.append(span)
                continue
            if tight_spans:
                blocks.append(self._source(tight_spans[0]["start"], tight_spans[-1]["end"]))
                tight_spans = []
            if kind == "End":
                break
            if kind == "Rule":
                blocks.append(self._builder.token(lambda parent: SubElement(parent, "hr")))
            elif detail == "Indented":
                self._add_indented(blocks, span["start"])
            else:
                blocks += filter(None, self._block(name, detail, span["start"], span["end"]))
        return blocks

    def _block(self, name: str, detail: Any, start: int, end: int) -> list[str]:
        match name:
            case "Paragraph":
                self._skip_to({"End": "Paragraph"})
                self._is_loose = True
                return [self._source(start, end)]
            case "Heading":
                self._skip_to({"End": {"Heading": detail["level"]}})
                source = self._source(start, end)
                # An underline also makes a heading of the line that opens an admonition.
                opening = source.partition("\n")[0] if source.startswith(MARK) else ""
                return [opening, self._heading(detail["level"].lower(), source.removeprefix(opening))]
            case "CodeBlock":
                return [self._builder.render_fence(without_stand_ins(detail["Fenced"]), self._code())]
            case "HtmlBlock":
                return [self._html()]
            case "List":
                return self._list(detail)
            case "Table":
                return [self._table(detail)]
            case "BlockQuote":
                return [self._quote()]
        # The only other kind is a footnote's definition.
        return [f"[^{detail}]: {self._group(self._nested_blocks())}"]

    def _skip_to(self, end: object) -> None:
        for event, _ in self._events:
            if event == end:
                return

    def _nested_blocks(self) -> list[str]:
        """Reads a quote's or a footnote's blocks, whose paragraphs do not make the list around them loose."""
        was_loose, blocks = self._is_loose, self.blocks()
        self._is_loose = was_loose
        return blocks

    def _group(self, blocks: list[str]) -> str:
        """Returns one token for several blocks."""
        return self._builder.token(partial(self._builder.add_blocks, blocks))

    def _with_opening_line(self, blocks: list[str], margin: str) -> str:
        """Leaves the first line as text, for an extension to find. The next has `margin` and one token."""
        opening, _, rest = blocks[0].partition("\n")
        return f"{opening}\n{margin}{self._group([*filter(None, [rest.strip()]), *blocks[1:]])}"

    def _source(self, start: int, end: int) -> str:
        """Returns a block's Markdown, without the margin of the lists and quotes around it."""
        data = self._data
        # The span of an escaped character starts after its backslash.
        start -= data[start - 1 : start] == b"\\"
        line_end = data.find(b"\n", end - 1)
        text = data[start : line_end if line_end >= 0 else None].decode()
        margin = data[data.rfind(b"\n", 0, start) + 1 : start].expandtabs(4)
        if margin and "\n" in text:
            quotes, spaces = margin.count(b">"), len(margin.rpartition(b">")[2])
            text = re.sub(rf"\n(?: *>){{0,{quotes}}} {{0,{spaces}}}", "\n", text.expandtabs(4))
        # The first line of an admonition keeps its mark.
        mark = MARK if text.startswith(MARK) else ""
        return mark + restore(text.removeprefix(MARK)).expandtabs(4).strip()

    def _raw_text(self) -> str:
        """Reads all the text up to the end of a block of code or HTML."""
        pieces = []
        for event, _ in self._events:
            if "End" in event:
                break
            pieces += event.values()
        return "".join(pieces)

    def _heading(self, tag: str, source: str) -> str:
        text = (source.rpartition("\n")[0] if "\n" in source else _ATX_MARKS.sub("", source)).strip()
        text = _COMMENT_AFTER_ATTRIBUTES.sub("", text)
        if text.endswith("}") and (attributes := HEADING_ATTRIBUTES.search(text)):
            # This is the form that attr_list reads. `NOTHING` hides any earlier braces from it.
            title = text[: attributes.start()].replace(" {", f" {NOTHING}{{")
            text = f"{title} {{: {(attributes[1] or attributes[2] or '').strip()} }}"
        return self._builder.token(lambda parent: setattr(SubElement(parent, tag), "text", text))

    def _code(self) -> str:
        return without_stand_ins(restore(self._raw_text()))

    def _add_indented(self, blocks: list[str], start: int) -> None:
        """Adds indented text as the options of a `///` or `:::` line, as code, or as it is written.

        The last is for text below a paragraph, which an extension such as def_list may take for its own.
        """
        text = indent(self._code().expandtabs(4).rstrip("\n"), "    ")
        previous = blocks[-1] if blocks else ""
        follows_mark = self._data.endswith(f"{MARK}?>".encode(), 0, self._data.rfind(b"\n", 0, start))
        if follows_mark and previous.startswith(("///", ":::")) and _BLOCK_OPTION.match(text):
            blocks[-1] += f"\n{text}"
        elif previous.startswith("///") or _TOKEN.search(previous):
            blocks.append(self._builder.token(partial(self._builder.add_code, text)))
        else:
            blocks.append(text)

    def _html(self) -> str:
        source = self._raw_text().strip()
        text = restore(source)
        # `to_commonmark` disguises a line such as `/// note` as HTML.
        if source.startswith(f"<?{MARK}") and not text.startswith("<"):
            return text
        # A comment that is never closed would hide the rest of the page.
        if text.rfind("<!--") > max(text.rfind("-->"), text.rfind("</script")):
            text += "-->"
        return str(self._builder.parser.md.htmlStash.store(text))

    def _quote(self) -> str:
        blocks = self._nested_blocks()
        is_callout = blocks and blocks[0].startswith("[!")
        return "> " + (self._with_opening_line(blocks, "> ") if is_callout else self._group(blocks))

    def _list(self, first_number: int | None) -> list[str]:
        """Reads a list. `to_commonmark` disguises an admonition or a tab as an item, which leaves it here."""
        was_loose, self._is_loose = self._is_loose, False
        items = []
        for event, span in self._events:
            if "End" in event:
                break
            opening = self._data[span["start"] : span["start"] + 80].lstrip()
            items.append((opening.startswith(ADMONITION.encode()), self.blocks()))
        state, self._is_loose = "looselist" if self._is_loose else "list", was_loose
        blocks: list[str] = []
        for are_admonitions, run in groupby(items, lambda item: item[0]):
            contents = [content for _, content in run]
            if are_admonitions:
                blocks += map(self._admonition, contents)
            else:
                blocks.append(
                    self._builder.token(partial(self._builder.add_list, first_number, contents, state))
                )
        return blocks

    def _admonition(self, blocks: list[str]) -> str:
        if not blocks[0].startswith(MARK):
            return self._group(blocks)
        return self._with_opening_line(blocks, "    ").removeprefix(MARK)

    def _table(self, alignments: tuple[str, ...]) -> str:
        rows: list[list[str]] = []
        for event, span in self._events:
            if event in ({"Start": "TableHead"}, {"Start": "TableRow"}):
                rows.append([])
            elif event == {"Start": "TableCell"}:
                self._skip_to({"End": "TableCell"})
                source = self._data[span["start"] : span["end"]].decode()
                rows[-1].append(restore(source).lstrip(MARK).strip().replace("\\|", "|"))
            elif event == {"End": "Table"}:
                break
        return self._builder.token(partial(_add_table, rows, alignments))


def _add_table(rows: list[list[str]], alignments: tuple[str, ...], parent: Element) -> None:
    table = SubElement(parent, "table")
    styles = [{} if side == "None" else {"style": f"text-align: {side.lower()};"} for side in alignments]
    for group_tag, cell_tag, group_rows in (("thead", "th", rows[:1]), ("tbody", "td", rows[1:])):
        group = SubElement(table, group_tag)
        for cells in group_rows:
            row = SubElement(group, "tr")
            for text, style in zip(cells, styles, strict=False):
                SubElement(row, cell_tag, style).text = text


def _unpack_event(event: Any) -> tuple[str, str, Any]:
    """Returns an event's kind and, if it starts or ends something, the name and the details of that."""
    if type(event) is str:
        return event, "", None
    [(kind, value)] = event.items()
    if type(value) is dict:
        [(name, detail)] = value.items()
        return kind, name, detail
    return kind, value, None


class InlineBuilder(InlineProcessor):
    """Parses the text within each block.

    `extension_syntax` has the extensions' regular expressions. Unless `parses_links`, a text that matches
    one of them leaves even its links to Python-Markdown.
    """

    def __init__(
        self, markdown: Markdown, extension_syntax: list[re.Pattern[str]], parses_links: bool
    ) -> None:
        super().__init__(markdown)
        self._extension_syntax = extension_syntax
        self._parses_links = parses_links
        self.link_pattern = _MarkedLinks(
            rf"{_LINK_START}(\d+):[^{_LINK_START}{_LINK_END}]*{_LINK_END}", markdown
        )

    def run(self, tree: Element, ancestors: list[str] | None = None) -> Element:
        for parent in list(tree.iter()):
            children: list[Element] = []
            if self._has_markup(parent.text):
                parent.text, children = self._parse(parent.text or "", parent.tag)
            for child in parent:
                children.append(child)
                if self._has_markup(child.tail):
                    child.tail, following = self._parse(child.tail or "", parent.tag)
                    children += following
            parent[:] = children
        return tree

    def _has_markup(self, text: str | None) -> bool:
        if not text or isinstance(text, AtomicString):
            return False
        return bool(_INLINE_MARKUP.search(text)) or self._has_extension_syntax(text)

    def _has_extension_syntax(self, text: str) -> bool:
        return any(pattern.search(text) for pattern in self._extension_syntax)

    def _parse(self, text: str, tag: str) -> _InlineContent:
        """Parses a text that stands in an element of this tag."""
        if ("://" in text or "www." in text) and "magic-link" not in self.md.inlinePatterns:
            text = _BARE_URL.sub(_escape_emphasis, text)
        source = _PARAGRAPH_START + _LINE_BREAK.sub("\n    ", with_cjk_emphasis(text.strip()))
        # The slice drops the events of `_PARAGRAPH_START`, and the paragraph's end.
        events: list[_Event] = list(events_with_range(source, broken_link_callback=self._reference))[3:-1]
        holder = Element(tag)
        holder.text = leading_space = text[: len(text) - len(text.lstrip())]
        data = source.encode()
        if self._has_extension_syntax(text) or not self._build(holder, events, data):
            holder = self._build_with_patterns(tag, leading_space, events, data)
        _append_text(holder, text[len(text.rstrip()) :])
        if len(holder) and not holder[-1].tail and "}" in (holder.text or ""):
            # attr_list would take the text before the first element for the block's end.
            holder[-1].tail = NOTHING
        return holder.text, list(holder)

    def _reference(self, link: Any) -> tuple[str, str] | None:
        """Returns the URL and the title that the page defines for a reference link."""
        definition = self.md.references.get(reference_key(link["reference"]))
        return (definition[0], definition[1] or "") if definition else None

    def _build(self, holder: Element, events: list[_Event], data: bytes) -> bool:
        """Fills `holder` from the events.

        Returns False if stars are left that Python-Markdown may pair, as in `**Note:**text`.
        """
        open_elements, has_opening_star, all_paired = [holder], False, True
        for event, span in events:
            current = open_elements[-1]
            if event == "HardBreak":
                SubElement(current, "br")
            elif type(event) is str:
                _append_text(current, "\n")
            elif "Text" in event:
                text, start = event["Text"], span["start"]
                if data[start - 1] == ord("\\") or data[start] == ord("&"):
                    text = _literal(text[:1]) + text[1:]
                if "*" in text:
                    all_paired = all_paired and not (has_opening_star and data[start - 1] not in b" \n")
                    has_opening_star = has_opening_star or data[span["end"] : span["end"] + 1].strip() != b""
                _append_text(current, text.replace("&", "&amp;"))
            elif "Code" in event:
                SubElement(current, "code").text = AtomicString(code_escape(event["Code"]))
            elif "InlineHtml" in event:
                _append_text(current, self.md.htmlStash.store(event["InlineHtml"]))
            elif "Start" in event:
                open_elements.append(_add_element(current, event["Start"]))
            elif open_elements.pop().tag == "img" and not any(outer.tag == "img" for outer in open_elements):
                current.set("alt", "".join(current.itertext()))
                current.text, current[:] = None, []
        return all_paired

    def _build_with_patterns(
        self, tag: str, leading_space: str, events: list[_Event], data: bytes
    ) -> Element:
        """Runs Python-Markdown's patterns on the text, in which the parser's links and HTML are marked."""
        text, position = leading_space, len(_PARAGRAPH_START)
        marked: list[Element | str] = []
        link_contents = []
        for link_events in _links_and_html(events) if self._parses_links else ():
            event, span = link_events[0]
            text += data[position : span["start"]].decode()
            position = span["end"]
            if "InlineHtml" in event:
                marked.append(self.md.htmlStash.store(event["InlineHtml"]))
            else:
                [link] = event["Start"].values()
                # The span of `[label][]` lacks the second pair of brackets.
                if link["link_type"].startswith("Collapsed") and data.startswith(b"[]", position):
                    position += 2
                element, content = self._empty_link(link_events, data)
                link_contents.append((element, content))
                marked.append(element)
            text += f"{_LINK_START}{len(marked) - 1}:{data[span['start'] : position].decode()}{_LINK_END}"
        self.link_pattern.elements = marked
        root = Element("div")
        holder = SubElement(root, tag)
        holder.text = (text + data[position:].decode()).replace("\n    ", "\n")
        super().run(root)
        for element, content in link_contents:
            element.text, element[:] = content
        return holder

    def _empty_link(self, events: list[_Event], data: bytes) -> tuple[Element, _InlineContent]:
        """Returns a link or an image apart from its content, which the patterns must not parse again."""
        holder = Element("p")
        all_paired = self._build(holder, events, data)
        element = holder[0]
        content = element.text, list(element)
        start = events[0][1]["start"]
        if len(events) > 2 and data[start] == ord("["):
            label = data[start + 1 : events[-2][1]["end"]].decode()
            if self._has_extension_syntax(label) or not all_paired:
                content = self._parse(label, "a")
        element.text, element[:] = None, []
        return element, content


class _MarkedLinks(inlinepatterns.InlineProcessor):
    """Replaces the text between `_LINK_MARKS` with what the parser made of that link or tag."""

    elements: Sequence[Element | str] = ()

    def handleMatch(self, m: re.Match[str], data: str) -> tuple[Element | str, int, int]:  # type: ignore[override]
        return self.elements[int(m[1])], m.start(), m.end()


def reference_key(label: str) -> str:
    """Normalizes the label of a reference link, for looking up its definition."""
    return " ".join(label.replace(NOTHING, "").casefold().split())


def without_link_marks(html: str) -> str:
    """Removes the marks around links whose text an earlier pattern claimed, such as that for a formula."""
    return _LINK_MARKS.sub("", html) if _LINK_START in html or _LINK_END in html else html


def _escape_emphasis(match: re.Match[str]) -> str:
    return re.sub("[_*]", r"\\\g<0>", match[0]) if match["bare"] else match[0]


def _add_element(parent: Element, start: Any) -> Element:
    """Adds the emphasis, link or image that a `Start` event begins."""
    if type(start) is str:
        return SubElement(parent, _EMPHASIS_TAGS[start])
    [(name, link)] = start.items()
    scheme = "mailto:" if link["link_type"] == "Email" else ""
    element = SubElement(parent, "a" if name == "Link" else "img")
    element.set("href" if name == "Link" else "src", _attribute_value(scheme + link["dest_url"]))
    if link["title"]:
        element.set("title", _attribute_value(link["title"]))
    return element


def _attribute_value(text: str) -> str:
    return text.replace("&", "&amp;").replace(STX, "")


def _literal(character: str) -> str:
    """Returns an escaped character in the form that no later step of Python-Markdown takes for markup."""
    if character in string.punctuation and character != "&":
        return f"{STX}{ord(character)}{ETX}"
    return character.replace(STX, "")


def _append_text(element: Element, text: str) -> None:
    if len(element):
        element[-1].tail = (element[-1].tail or "") + text
    else:
        element.text = (element.text or "") + text


def _links_and_html(events: list[_Event]) -> Iterator[list[_Event]]:
    """Yields the events of each link, image and HTML tag that is not itself within a link."""
    first = depth = 0
    for index, (event, _) in enumerate(events):
        if type(event) is str:
            continue
        if type(event.get("Start")) is dict:
            first, depth = first if depth else index, depth + 1
        elif event.get("End") in ("Link", "Image"):
            depth -= 1
            if not depth:
                yield events[first : index + 1]
        elif "InlineHtml" in event and not depth:
            yield events[index : index + 1]
