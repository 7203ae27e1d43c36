"""Parses the body of a page into sections.

It drops what does not change the meaning: wrapping, the kind of bullet, and comments. Translation records
hash the text that comes out, so that must stay the same from release to release.
"""

import re
import textwrap
import unicodedata
from bisect import bisect_right
from itertools import accumulate
from typing import Any

from msgspec.structs import replace
from pyromark import events_with_range

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.active_content import RAW_TEXT, VOID_TAGS, Tag, active_in, active_in_diagram, find_tags
from specmill.docs.dialects import (
    ADMONITION,
    ATTRIBUTES_START,
    CODE_SPAN,
    HEADING_ATTRIBUTES,
    MARK,
    OPTIONS,
    Shown,
    as_shown,
    has_components,
    restore,
    to_commonmark,
    without_stand_ins,
)
from specmill.docs.document import (
    MAX_DEPTH,
    Block,
    CodeBlock,
    PageLink,
    PageTable,
    Section,
    slugify,
    squeeze,
    unique_slugs,
)

_MAX_HTML_DEPTH = 500
"""Browsers flatten whatever lies deeper than 512."""
_MOST_INDENTS = 20
_INLINE_MARKS = {"Emphasis": "*", "Strong": "**", "Strikethrough": "~~"}
_CONTAINERS = ("Item", "BlockQuote", "Image")
_ADMONITION = ADMONITION.encode()
_END_IS_OPTIONAL = ("p", "li", "dt", "dd", "tr", "td", "th", "thead", "tbody", "tfoot", "option", "rt", "rp")
_NEED_NO_END = {*RAW_TEXT, *VOID_TAGS, *_END_IS_OPTIONAL, "base", "param"}
_ENDS_ANY_TAG = ">\"'>"
"""A browser ends a tag that is cut short at the next `>` of the page."""

_ATTRIBUTE_LIST = re.compile(rf"""{ATTRIBUTES_START}:?((?:"[^"]*+"|'[^']*+'|[^{{}}])*+)\}}""")
_ATTRIBUTE_ID = re.compile(r"""(?:^|\s)(?:#|id=["']?)([^\s"']+)""")
_ONLY_ID = re.compile(r" *#([\w-]+) *")
_SHORT_ID = re.compile(r"(?<!\S)#(?=\S)")
_SLASHES = re.compile(r"/{3,}+ *+([\w-]++ *+(?:\|.*)?)?")
_OPENS_CONTAINER = re.compile(r"(:::+|///+) *\w")
_ICON = re.compile(r":[a-z0-9_+-]+:")
_IMAGE = re.compile(r"!\[([^\[\]]*)\]")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_MDX_COMMENT = re.compile(r"\{/\*.*?(?:\*/\}|\Z)")
_TAG = re.compile(r"""<(/?[A-Za-z][\w.-]*+)((?:"[^"<]*+"|'[^'<]*+'|[^"'<>])*+)>""")
_ESCAPE = re.compile(r"\\.")


def parse(body: str, first_line: int = 1, *, mdx: bool = False) -> list[Section]:
    """Parses a body that starts on `first_line`. `mdx` says whether the file's name ends in `.mdx`.

    The sections' text comes from the page as written, which is what gets translated. Their links, anchors and
    active content come from the page as the site shows it. For most pages the two are the same, so one pass
    is enough.
    """
    text = unicodedata.normalize("NFC", body)
    indent_is_layout = mdx or has_components(text)
    sections = _read_events(text, first_line, indent_is_layout=indent_is_layout)
    ends = [section.line - 1 for section in sections[1:]] + [first_line + text.rstrip("\n").count("\n")]
    for section, end in zip(sections, ends, strict=True):
        section.last_line = max(end, section.line)
    shown = as_shown(text, mdx=mdx)
    if indent_is_layout or shown.text != text:
        _copy_from_shown(shown, sections, first_line)
    else:
        _name_headings(sections)
    return sections


def _name_headings(sections: list[Section]) -> None:
    """Gives each heading its anchor: the explicit one, or else a slug that is unique in the page."""
    titles = (without_stand_ins(section.title) for section in sections[1:] if not section.explicit_anchor)
    slugs = unique_slugs(titles, (section.explicit_anchor for section in sections))
    for section in sections[1:]:
        section.anchor = section.explicit_anchor or next(slugs)


def _copy_from_shown(shown: Shown, sections: list[Section], first_line: int) -> None:
    """Gives the sections the links, anchors, active content and losses of the page as it is shown."""
    starts = [section.line for section in sections]

    def place(shown_line: int) -> tuple[Section, int]:
        line = first_line + shown.lines[shown_line - first_line]
        return sections[bisect_right(starts, line) - 1], line

    for section in sections:
        section.links, section.anchors, section.active = [], [], []
    sections[0].losses = [(first_line + index, loss) for index, loss in shown.losses]
    shown_sections = _read_events(shown.text, first_line, indent_is_layout=False)
    _name_headings(shown_sections)
    for shown_section in shown_sections:
        section, line = place(shown_section.line)
        section.anchors += map(without_stand_ins, shown_section.anchors)
        if shown_section.level and section.level and section.line == line:
            section.anchor = shown_section.anchor
        elif shown_section.level:
            section.anchors.append(
                shown_section.explicit_anchor or slugify(shown_section.bare_title) or shown_section.anchor
            )
        for link in shown_section.links:
            section, line = place(link.line)
            section.links.append(PageLink(line, without_stand_ins(link.target), link.image))
        for active in shown_section.active:
            section, line = place(active.line)
            section.active.append(replace(active, line=line))


def _read_events(text: str, first_line: int, *, indent_is_layout: bool) -> list[Section]:
    """Parses text once. With `indent_is_layout`, as in MDX, indented text is more Markdown and not code."""
    sections = [Section(first_line)]
    _Reader(sections, to_commonmark(text), first_line, _MOST_INDENTS * indent_is_layout).read()
    return sections


class _Reader:
    """Turns the parser's events, and the raw HTML and attribute lists in them, into sections."""

    def __init__(self, sections: list[Section], text: str, first_line: int, layout_indents: int) -> None:
        self.sections = sections
        self.section = sections[-1]
        self.text = text
        self.data = text.encode()
        self.line_starts = list(accumulate(map(len, self.data.splitlines(keepends=True))))
        self.first_line = first_line
        self.layout_indents = layout_indents
        """How many more levels of indenting are read as layout, and not as code."""
        self.markup: list[str] = []
        """The fragments of the current block, with their markup. `plain` has its words alone."""
        self.plain: list[str] = []
        self.start = 0
        self.targets: list[str] = []
        self.open_items: list[bool] = []
        """For each open item, whether it is a real list item. Admonitions reach the parser as items too."""
        self.item_depth = 0
        self.nesting = self.open_slashes = 0
        self.html_lists = self.html_depth = 0
        """The number of open HTML lists, and of all open HTML elements."""
        self.block_html_depth = 0
        """The number of elements that HTML blocks have left open. Elements in a paragraph end with it."""
        self.last_braces: tuple[int, str, int, int] | None = None
        """Braces that may be the attribute list of the whole block: their position in `markup`, their text,
        their line and their offset in that text."""
        self.item_starts = self.in_heading = self.in_code = False
        self.fence: str | None = None

    def line(self, offset: int) -> int:
        return self.first_line + bisect_right(self.line_starts, offset)

    def read(self) -> None:
        markup, plain = self.markup, self.plain
        events: Any = events_with_range(
            self.text, options=OPTIONS, merge_text=True, broken_link_callback=self.note_undefined
        )
        # The hot loop: the commonest events come first, and are handled in place.
        event: Any = None
        for current, span in events:
            previous, event = event, current
            if type(event) is str:
                if event == "Rule" or (plain and plain[0].startswith(MARK)):
                    self.end_block()
                else:
                    markup.append(" ")
                    plain.append(" ")
                continue
            if not markup:
                self.start = span["start"]
            if "Text" in event:
                markup.append(text := event["Text"])
                plain.append(text)
                if "{" in text and not self.in_code:
                    self.note_braces(text, previous, span["start"])
            elif "Start" in event:
                if type(tag := event["Start"]) is dict:
                    self.open(*tag.popitem(), span["start"])
                elif tag == "TableCell":
                    markup.append(" | ")
                elif tag in _INLINE_MARKS:
                    markup.append(_INLINE_MARKS[tag])
                    self.nest(span["start"])
                else:
                    self.open(tag, None, span["start"])
            elif "End" in event:
                if type(tag := event["End"]) is dict:
                    self.close(tag.popitem()[0], span)
                elif tag == "TableCell":
                    plain.append(" ")
                    self.note_last_braces()
                elif tag in _INLINE_MARKS:
                    markup.append(_INLINE_MARKS[tag])
                    self.nesting -= 1
                else:
                    self.close(tag, span)
            elif "Code" in event:
                markup.append(f"`{event['Code']}`")
                plain.append(event["Code"])
            elif "Html" in event:
                markup.append(event["Html"])
            elif "InlineHtml" in event:
                markup.append(self.read_html(event["InlineHtml"], self.line(span["start"])))
            elif "FootnoteReference" in event:
                markup.append(f"[^{event['FootnoteReference']}]")

    def note_undefined(self, link: Any) -> None:
        self.section.undefined_labels.append((self.line(link["span"]["start"]), link["reference"].casefold()))

    def note_braces(self, text: str, previous: Any, start: int) -> None:
        """Looks for an attribute list in a text.

        One may follow an inline element, be a block's last line, or end a heading or a cell.
        """
        line, count = self.line(start), len(self.markup)
        if previous == "SoftBreak" and text[0] == "{" and count > 1:
            self.last_braces = count, text, line, 0
        elif self.in_heading or (self.markup[0] == " | " and " {" in text):
            self.last_braces = count, text, line, text.rfind(" {") + 1 or text.rfind("{")
        if count > 1 and type(previous) is dict and ("End" in previous or "Code" in previous):
            _note_attributes(self.section, text, line)

    def note_last_braces(self) -> None:
        if self.last_braces and self.last_braces[0] == len(self.markup):
            _, text, line, start = self.last_braces
            _note_attributes(self.section, text, line, start=start, last=True)
        self.last_braces = None

    def nest(self, start: int) -> None:
        self.nesting += 1
        if self.nesting > MAX_DEPTH:
            raise _too_deep("Lists, quotes, admonitions and emphasis", MAX_DEPTH, self.line(start))

    def take(self) -> tuple[str, str]:
        """Returns the current block with and without its markup, and starts a new one."""
        if self.last_braces:
            self.note_last_braces()
        self.html_depth = self.block_html_depth
        texts = "".join(self.markup), "".join(self.plain)
        self.markup.clear()
        self.plain.clear()
        return texts

    def open(self, name: str, detail: Any, start: int) -> None:
        if name in _CONTAINERS:
            self.nest(start)
        if name == "Link" or name == "Image":
            target = detail["dest_url"]
            if ":" in target and not target.startswith("http"):
                tag = Tag("a", {"href" if name == "Link" else "src": target})
                self.section.active += active_in(tag, self.line(start))
            if detail["link_type"] != "Email":
                self.section.links.append(PageLink(self.line(start), target, name == "Image"))
            if detail["id"]:
                self.section.labels.append(detail["id"].casefold())
            self.targets.append(f"{target} {detail['title']}".strip())
            self.markup.append("[" if name == "Link" else "![")
            return
        if self.markup:
            self.end_block()
        if name == "Heading":
            self.section = Section(self.line(start), int(detail["level"][1]))
            self.sections.append(self.section)
            self.item_starts, self.in_heading = False, True
        elif name == "Item":
            is_item = not self.data[start : start + 80].lstrip().startswith(_ADMONITION)
            self.open_items.append(is_item)
            self.item_starts = is_item
            if is_item:
                self.section.items.append(Block(self.line(start), ""))
                self.section.nested_items += self.item_depth > 0
                self.item_depth += 1
            else:
                self.section.admonitions += 1
        elif name == "Table":
            self.section.tables.append(PageTable(self.line(start), len(detail)))
        elif name == "CodeBlock":
            self.fence = None if detail == "Indented" else detail["Fenced"]
            self.in_code = True

    def close(self, name: str, span: dict[str, int]) -> None:
        self.nesting -= name in _CONTAINERS
        if name == "Paragraph":
            self.end_block()
        elif name == "Link" or name == "Image":
            self.markup.append(f"]({self.targets.pop()})")
        elif name == "Heading":
            self.close_heading()
        elif name == "CodeBlock":
            self.close_code(self.line(span["start"]))
        elif name == "HtmlBlock":
            self.close_html(self.line(span["start"]))
        elif name == "TableRow":
            self.close_row(span["start"], span["end"])
        else:
            self.end_block()
            if name == "Item":
                self.item_depth -= self.open_items.pop()
                self.item_starts = False

    def end_block(self) -> str:
        if not self.markup:
            return ""
        text, plain = self.take()
        section, line = self.section, self.line(self.start)
        if self.layout_indents and "{/*" in text and "{/*" in CODE_SPAN.sub("", text):
            text, plain = _MDX_COMMENT.sub("", squeeze(text)), _MDX_COMMENT.sub("", squeeze(plain))
        if not (text := squeeze(text.replace(MARK, ""))):
            return ""
        if self.item_starts:
            section.items[-1] = Block(section.items[-1].line, text)
            text = f"{'  ' * min(self.item_depth - 1, 8)}- {text}"
            self.item_starts = False
        section.blocks.append(Block(line, text))
        section.prose.append(plain)
        return text

    def close_heading(self) -> None:
        text, plain = (" ".join(form.split()) for form in self.take())
        section = self.section
        if text.endswith("}") and (attributes := _heading_attributes(plain)):
            anchor = _ATTRIBUTE_ID.search(attributes[1] or attributes[2] or "")
            section.explicit_anchor = anchor[1] if anchor else ""
            in_markup = _heading_attributes(text)
            text, plain = text[: in_markup.start()] if in_markup else text, plain[: attributes.start()]
        section.title, self.in_heading = plain, False
        if "![" in text or _ICON.search(plain):
            section.bare_title = _ICON.sub("", plain)
            for description in _IMAGE.findall(text):
                section.bare_title = section.bare_title.replace(description, "", 1)
        section.anchors = [anchor for anchor in section.anchors if anchor != section.explicit_anchor]
        suffix = f" {{#{section.explicit_anchor}}}" if section.explicit_anchor else ""
        section.blocks.append(Block(section.line, f"{'#' * section.level} {squeeze(text)}{suffix}"))
        section.prose.append(plain)

    def close_code(self, line: int) -> None:
        text, _ = self.take()
        self.item_starts = self.in_code = False
        if self.fence and "{" in self.fence:
            _note_attributes(self.section, self.fence, line, start=self.fence.index("{"), last=True)
        if self.fence is None and self.layout_indents:
            _Reader(self.sections, textwrap.dedent(text), line, self.layout_indents - 1).read()
            self.section = self.sections[-1]
            return
        lines = "\n".join(map(str.rstrip, restore(text).rstrip().split("\n")))
        code = CodeBlock(line, " ".join((self.fence or "").split()), lines)
        self.section.codes.append(code)
        if code.language == "mermaid":
            self.section.active += active_in_diagram(lines, line + 1)
        self.section.blocks.append(Block(line, f"```{code.info}\n{lines}\n```"))

    def close_html(self, line: int) -> None:
        text = spaced = prose = restore(self.take()[0])
        # Most HTML blocks are lines such as `/// note`, which have no tag.
        if "<" in text:
            text = self.read_html(text, line)
            spaced, prose = _TAG.sub(r" \g<0> ", text), _TAG.sub(" ", text)
        self.block_html_depth = self.html_depth
        if text.lstrip().startswith(("///", ":::")):
            self.note_container(text.strip(), line)
        if visible := squeeze(spaced):
            self.section.blocks.append(Block(line, visible))
            self.section.prose.append(prose)
            self.section.admonitions += bool(_OPENS_CONTAINER.match(visible))

    def note_container(self, text: str, line: int) -> None:
        """Reads a line such as `/// note | Title`, or the `///` that closes it."""
        if block := _SLASHES.fullmatch(text):
            self.open_slashes = max(0, self.open_slashes + (1 if block[1] else -1))
        if self.open_slashes > MAX_DEPTH:
            raise _too_deep("Blocks that start with ///", MAX_DEPTH, line)
        if "](" in text:
            title = _read_events(f"Title {_TAG.sub('', text)}", line, indent_is_layout=False)[0]
            self.section.links += title.links
            self.section.active += title.active

    def close_row(self, start: int, end: int) -> None:
        table = next(table for table in reversed(self.section.tables) if table.columns)
        line = self.line(start)
        table.rows.append(Block(line, self.end_block()))
        row = self.data[start:end].decode().strip()
        if row.count("|") != table.columns + 1 or not (row[0] == row[-1] == "|"):
            bare = CODE_SPAN.sub("x", _ESCAPE.sub("x", row))
            if (cells := bare.removeprefix("|").removesuffix("|").count("|") + 1) != table.columns:
                table.ragged.append((line, cells))

    def read_html(self, text: str, line: int) -> str:
        """Notes the links, anchors and structure in some HTML, and returns it without its comments."""
        for tag in find_tags(text + _ENDS_ANY_TAG):
            self.note_tag(tag, line + tag.line)
        return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)

    def note_tag(self, tag: Tag, line: int) -> None:
        section, step = self.section, -1 if tag.name[0] == "/" else 1
        if not tag.closed and tag.name.lstrip("/") not in _NEED_NO_END:
            self.html_depth = max(0, self.html_depth + step)
        if self.html_depth > _MAX_HTML_DEPTH:
            raise _too_deep("HTML elements", _MAX_HTML_DEPTH, line)
        _note_targets(section, tag, line)
        if tag.name == "li" and not self.item_starts:
            section.items.append(Block(line, ""))
            section.nested_items += self.item_depth + self.html_lists > 1
        elif tag.name in ("ul", "ol", "/ul", "/ol"):
            self.html_lists += step
        elif tag.name == "table":
            section.tables.append(PageTable(line, 0))
        elif tag.name == "tr" and section.tables and not section.tables[-1].columns:
            section.tables[-1].rows.append(Block(line, ""))


def _note_attributes(section: Section, text: str, line: int, *, start: int = 0, last: bool = False) -> None:
    """Notes the attribute list at `start`, if there is one. With `last`, it must end the text."""
    attributes = _ATTRIBUTE_LIST.match(text, start)
    if not attributes or (last and text[attributes.end() :].strip()):
        return
    if only_id := _ONLY_ID.fullmatch(attributes[1]):
        section.anchors.append(only_id[1])
        return
    for tag in find_tags(f"<a {_SHORT_ID.sub('id=', attributes[1])}>")[:1]:
        section.anchors += filter(None, [tag.attributes.get("id")])
        section.active += active_in(tag, line)


def _note_targets(section: Section, tag: Tag, line: int) -> None:
    """Notes a tag's active content, its anchors and its links."""
    section.active += active_in(tag, line)
    names = ("id", "name") if tag.name == "a" else ("id",)
    section.anchors += (value for name, value in tag.attributes.items() if name in names)
    is_link = tag.name in ("a", "area")
    for attribute, path in tag.paths():
        # In a drawing, `#name` is one of its own shapes.
        if not path.startswith("{") and (is_link or not path.startswith("#")):
            is_picture = tag.name == "img" or attribute == "srcset"
            is_embedded = not is_link and "href" not in attribute and "//" not in path
            section.links.append(PageLink(line, path, is_picture or is_embedded))


def _heading_attributes(text: str) -> re.Match[str] | None:
    # The pattern would be tried at every letter of the heading.
    return HEADING_ATTRIBUTES.search(text, max(0, text.find("{") - 1))


def _too_deep(what: str, limit: int, line: int) -> SpecmillError:
    """Makes the error for a page that is nested too deeply. `what` is a plural that starts the sentence."""
    message = f"{what} are nested more than {limit} deep."
    return SpecmillError(Finding(RuleName.PAGE_TOO_DEEP, message, None, line, fix="Flatten them."))
