"""Reads a page's body into parts, dropping what does not change the meaning: wrapping, bullets, comments."""

import re
import textwrap
import unicodedata
from bisect import bisect_right
from itertools import accumulate
from typing import Any

from msgspec.structs import replace
from pyromark import events_with_range

from specmill.core.findings import Finding, SpecmillError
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
    CodeBlock,
    PageLink,
    PageTable,
    Part,
    Unit,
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


def parse(body: str, first_line: int = 1, *, mdx: bool = False) -> list[Part]:
    """The parts of a body that starts on `first_line`. `mdx` says whether the file's name ends in `.mdx`.

    Their text is the page as written, which is what gets translated. Their links, anchors and active
    content are those of the page as shown. For most pages the two are the same, and it is read once.
    """
    text = unicodedata.normalize("NFC", body)
    indent_is_layout = mdx or has_components(text)
    parts = _read_events(text, first_line, indent_is_layout=indent_is_layout)
    ends = [part.line - 1 for part in parts[1:]] + [first_line + text.rstrip("\n").count("\n")]
    for part, end in zip(parts, ends, strict=True):
        part.last_line = max(end, part.line)
    shown = as_shown(text, mdx=mdx)
    if indent_is_layout or shown.text != text:
        _take_from(shown, parts, first_line)
    else:
        _name_headings(parts)
    return parts


def _name_headings(parts: list[Part]) -> None:
    titles = (without_stand_ins(part.title) for part in parts[1:] if not part.explicit_anchor)
    slugs = unique_slugs(titles, (part.explicit_anchor for part in parts))
    for part in parts[1:]:
        part.anchor = part.explicit_anchor or next(slugs)


def _take_from(shown: Shown, parts: list[Part], first_line: int) -> None:
    """Gives the parts the links, anchors, active content and losses of the page as it is shown."""
    starts = [part.line for part in parts]

    def place(shown_line: int) -> tuple[Part, int]:
        line = first_line + shown.lines[shown_line - first_line]
        return parts[bisect_right(starts, line) - 1], line

    for part in parts:
        part.links, part.anchors, part.active = [], [], []
    parts[0].losses = [(first_line + index, loss) for index, loss in shown.losses]
    shown_parts = _read_events(shown.text, first_line, indent_is_layout=False)
    _name_headings(shown_parts)
    for each in shown_parts:
        part, line = place(each.line)
        part.anchors += map(without_stand_ins, each.anchors)
        if each.level and part.level and part.line == line:
            part.anchor = each.anchor
        elif each.level:
            part.anchors.append(each.explicit_anchor or slugify(each.bare_title) or each.anchor)
        for link in each.links:
            part, line = place(link.line)
            part.links.append(PageLink(line, without_stand_ins(link.target), link.image))
        for active in each.active:
            part, line = place(active.line)
            part.active.append(replace(active, line=line))


def _read_events(text: str, first_line: int, *, indent_is_layout: bool) -> list[Part]:
    """With `indent_is_layout`, as in MDX, indented text is read as more Markdown and not as code."""
    parts = [Part(first_line)]
    _Reader(parts, to_commonmark(text), first_line, _MOST_INDENTS * indent_is_layout).read()
    return parts


class _Reader:
    """Turns the parser's events, and the raw HTML and attribute lists in them, into parts."""

    def __init__(self, parts: list[Part], text: str, first_line: int, depth: int) -> None:
        self.parts = parts
        self.part = parts[-1]
        self.text = text
        self.data = text.encode()
        self.line_starts = list(accumulate(map(len, self.data.splitlines(keepends=True))))
        self.first_line = first_line
        self.depth = depth
        self.marked: list[str] = []
        self.plain: list[str] = []
        self.start = 0
        self.targets: list[str] = []
        self.open_items: list[bool] = []
        """For each item that is open, whether it is a real one, not an admonition."""
        self.item_depth = 0
        self.nesting = self.open_slashes = 0
        self.html_lists = self.html_depth = 0
        """How many of HTML's lists, and of all its elements, are open."""
        self.block_html_depth = 0
        """How many elements the blocks of HTML have left open. Those of a paragraph end with it."""
        self.last_braces: tuple[int, str, int, int] | None = None
        """What may be the attribute list of a whole block: its place in `marked`, text, line and start."""
        self.item_starts = self.in_heading = self.in_code = False
        self.fence: str | None = None

    def line(self, offset: int) -> int:
        return self.first_line + bisect_right(self.line_starts, offset)

    def read(self) -> None:
        marked, plain = self.marked, self.plain
        events: Any = events_with_range(
            self.text, options=OPTIONS, merge_text=True, broken_link_callback=self.note_undefined
        )
        # The hot loop: the commonest events come first, and are handled in place.
        event: Any = None
        for current, span in events:
            previous, event = event, current
            if type(event) is str:
                if event == "Rule" or (plain and plain[0].startswith(MARK)):
                    self.flush()
                else:
                    marked.append(" ")
                    plain.append(" ")
                continue
            if not marked:
                self.start = span["start"]
            if "Text" in event:
                marked.append(text := event["Text"])
                plain.append(text)
                if "{" in text and not self.in_code:
                    self.note_braces(text, previous, span["start"])
            elif "Start" in event:
                if type(tag := event["Start"]) is dict:
                    self.open(*tag.popitem(), span["start"])
                elif tag == "TableCell":
                    marked.append(" | ")
                elif tag in _INLINE_MARKS:
                    marked.append(_INLINE_MARKS[tag])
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
                    marked.append(_INLINE_MARKS[tag])
                    self.nesting -= 1
                else:
                    self.close(tag, span)
            elif "Code" in event:
                marked.append(f"`{event['Code']}`")
                plain.append(event["Code"])
            elif "Html" in event:
                marked.append(event["Html"])
            elif "InlineHtml" in event:
                marked.append(self.read_html(event["InlineHtml"], self.line(span["start"])))
            elif "FootnoteReference" in event:
                marked.append(f"[^{event['FootnoteReference']}]")

    def note_undefined(self, link: Any) -> None:
        self.part.undefined_labels.append((self.line(link["span"]["start"]), link["reference"].casefold()))

    def note_braces(self, text: str, previous: Any, start: int) -> None:
        """An attribute list follows an inline element, is a block's last line, or ends a heading or cell."""
        line, count = self.line(start), len(self.marked)
        if previous == "SoftBreak" and text[0] == "{" and count > 1:
            self.last_braces = count, text, line, 0
        elif self.in_heading or (self.marked[0] == " | " and " {" in text):
            self.last_braces = count, text, line, text.rfind(" {") + 1 or text.rfind("{")
        if count > 1 and type(previous) is dict and ("End" in previous or "Code" in previous):
            _note_attributes(self.part, text, line)

    def note_last_braces(self) -> None:
        if self.last_braces and self.last_braces[0] == len(self.marked):
            _, text, line, start = self.last_braces
            _note_attributes(self.part, text, line, start=start, last=True)
        self.last_braces = None

    def nest(self, start: int) -> None:
        self.nesting += 1
        if self.nesting > MAX_DEPTH:
            raise _too_deep("Lists, quotes, admonitions and emphasis", MAX_DEPTH, self.line(start))

    def take(self) -> tuple[str, str]:
        if self.last_braces:
            self.note_last_braces()
        self.html_depth = self.block_html_depth
        taken = "".join(self.marked), "".join(self.plain)
        self.marked.clear()
        self.plain.clear()
        return taken

    def open(self, name: str, detail: Any, start: int) -> None:
        if name in _CONTAINERS:
            self.nest(start)
        if name == "Link" or name == "Image":
            target = detail["dest_url"]
            if ":" in target and not target.startswith("http"):
                tag = Tag("a", {"href" if name == "Link" else "src": target})
                self.part.active += active_in(tag, self.line(start))
            if detail["link_type"] != "Email":
                self.part.links.append(PageLink(self.line(start), target, name == "Image"))
            if detail["id"]:
                self.part.labels.append(detail["id"].casefold())
            self.targets.append(f"{target} {detail['title']}".strip())
            self.marked.append("[" if name == "Link" else "![")
            return
        if self.marked:
            self.flush()
        if name == "Heading":
            self.part = Part(self.line(start), int(detail["level"][1]))
            self.parts.append(self.part)
            self.item_starts, self.in_heading = False, True
        elif name == "Item":
            real = not self.data[start : start + 80].lstrip().startswith(_ADMONITION)
            self.open_items.append(real)
            self.item_starts = real
            if real:
                self.part.items.append(Unit(self.line(start), ""))
                self.part.nested_items += self.item_depth > 0
                self.item_depth += 1
            else:
                self.part.admonitions += 1
        elif name == "Table":
            self.part.tables.append(PageTable(self.line(start), len(detail)))
        elif name == "CodeBlock":
            self.fence = None if detail == "Indented" else detail["Fenced"]
            self.in_code = True

    def close(self, name: str, span: dict[str, int]) -> None:
        self.nesting -= name in _CONTAINERS
        if name == "Paragraph":
            self.flush()
        elif name == "Link" or name == "Image":
            self.marked.append(f"]({self.targets.pop()})")
        elif name == "Heading":
            self.close_heading()
        elif name == "CodeBlock":
            self.close_code(self.line(span["start"]))
        elif name == "HtmlBlock":
            self.close_html(self.line(span["start"]))
        elif name == "TableRow":
            self.close_row(span["start"], span["end"])
        else:
            self.flush()
            if name == "Item":
                self.item_depth -= self.open_items.pop()
                self.item_starts = False

    def flush(self) -> str:
        if not self.marked:
            return ""
        text, plain = self.take()
        part, line = self.part, self.line(self.start)
        if self.depth and "{/*" in text and "{/*" in CODE_SPAN.sub("", text):
            text, plain = _MDX_COMMENT.sub("", squeeze(text)), _MDX_COMMENT.sub("", squeeze(plain))
        if not (text := squeeze(text.replace(MARK, ""))):
            return ""
        if self.item_starts:
            part.items[-1] = Unit(part.items[-1].line, text)
            text = f"{'  ' * min(self.item_depth - 1, 8)}- {text}"
            self.item_starts = False
        part.units.append(Unit(line, text))
        part.prose.append(plain)
        return text

    def close_heading(self) -> None:
        text, plain = (" ".join(each.split()) for each in self.take())
        part = self.part
        if text.endswith("}") and (attributes := _heading_attributes(plain)):
            anchor = _ATTRIBUTE_ID.search(attributes[1] or attributes[2] or "")
            part.explicit_anchor = anchor[1] if anchor else ""
            written = _heading_attributes(text)
            text, plain = text[: written.start()] if written else text, plain[: attributes.start()]
        part.title, self.in_heading = plain, False
        if "![" in text or _ICON.search(plain):
            part.bare_title = _ICON.sub("", plain)
            for description in _IMAGE.findall(text):
                part.bare_title = part.bare_title.replace(description, "", 1)
        part.anchors = [anchor for anchor in part.anchors if anchor != part.explicit_anchor]
        suffix = f" {{#{part.explicit_anchor}}}" if part.explicit_anchor else ""
        part.units.append(Unit(part.line, f"{'#' * part.level} {squeeze(text)}{suffix}"))
        part.prose.append(plain)

    def close_code(self, line: int) -> None:
        text, _ = self.take()
        self.item_starts = self.in_code = False
        if self.fence and "{" in self.fence:
            _note_attributes(self.part, self.fence, line, start=self.fence.index("{"), last=True)
        if self.fence is None and self.depth:
            _Reader(self.parts, textwrap.dedent(text), line, self.depth - 1).read()
            self.part = self.parts[-1]
            return
        lines = "\n".join(map(str.rstrip, restore(text).rstrip().split("\n")))
        code = CodeBlock(line, " ".join((self.fence or "").split()), lines)
        self.part.codes.append(code)
        if code.language == "mermaid":
            self.part.active += active_in_diagram(lines, line + 1)
        self.part.units.append(Unit(line, f"```{code.info}\n{lines}\n```"))

    def close_html(self, line: int) -> None:
        written, _ = self.take()
        text = spaced = prose = restore(written)
        # Most are lines such as `/// note`, which have no tag.
        if "<" in text:
            text = self.read_html(text, line)
            spaced, prose = _TAG.sub(r" \g<0> ", text), _TAG.sub(" ", text)
        self.block_html_depth = self.html_depth
        if text.lstrip().startswith(("///", ":::")):
            self.note_container(text.strip(), line)
        if visible := squeeze(spaced):
            self.part.units.append(Unit(line, visible))
            self.part.prose.append(prose)
            self.part.admonitions += bool(_OPENS_CONTAINER.match(visible))

    def note_container(self, text: str, line: int) -> None:
        """A line such as `/// note | Title`, or the `///` that closes it."""
        if block := _SLASHES.fullmatch(text):
            self.open_slashes = max(0, self.open_slashes + (1 if block[1] else -1))
        if self.open_slashes > MAX_DEPTH:
            raise _too_deep("Blocks that start with ///", MAX_DEPTH, line)
        if "](" in text:
            title = _read_events(f"Title {_TAG.sub('', text)}", line, indent_is_layout=False)[0]
            self.part.links += title.links
            self.part.active += title.active

    def close_row(self, start: int, end: int) -> None:
        table, line = next(each for each in reversed(self.part.tables) if each.columns), self.line(start)
        table.rows.append(Unit(line, self.flush()))
        written = self.data[start:end].decode().strip()
        if written.count("|") != table.columns + 1 or not (written[0] == written[-1] == "|"):
            bare = CODE_SPAN.sub("x", _ESCAPE.sub("x", written))
            if (cells := bare.removeprefix("|").removesuffix("|").count("|") + 1) != table.columns:
                table.ragged.append((line, cells))

    def read_html(self, text: str, line: int) -> str:
        """Takes note of what the HTML holds, and gives it back without its comments."""
        for tag in find_tags(text + _ENDS_ANY_TAG):
            self.note_tag(tag, line + tag.line)
        return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)

    def note_tag(self, tag: Tag, line: int) -> None:
        part, step = self.part, -1 if tag.name[0] == "/" else 1
        if not tag.closed and tag.name.lstrip("/") not in _NEED_NO_END:
            self.html_depth = max(0, self.html_depth + step)
        if self.html_depth > _MAX_HTML_DEPTH:
            raise _too_deep("HTML elements", _MAX_HTML_DEPTH, line)
        _note_targets(part, tag, line)
        if tag.name == "li" and not self.item_starts:
            part.items.append(Unit(line, ""))
            part.nested_items += self.item_depth + self.html_lists > 1
        elif tag.name in ("ul", "ol", "/ul", "/ol"):
            self.html_lists += step
        elif tag.name == "table":
            part.tables.append(PageTable(line, 0))
        elif tag.name == "tr" and part.tables and not part.tables[-1].columns:
            part.tables[-1].rows.append(Unit(line, ""))


def _note_attributes(part: Part, text: str, line: int, *, start: int = 0, last: bool = False) -> None:
    """Notes the attribute list at `start`, if there is one. With `last`, it must end the text."""
    found = _ATTRIBUTE_LIST.match(text, start)
    if not found or (last and text[found.end() :].strip()):
        return
    if only_id := _ONLY_ID.fullmatch(found[1]):
        part.anchors.append(only_id[1])
        return
    for tag in find_tags(f"<a {_SHORT_ID.sub('id=', found[1])}>")[:1]:
        part.anchors += filter(None, [tag.attributes.get("id")])
        part.active += active_in(tag, line)


def _note_targets(part: Part, tag: Tag, line: int) -> None:
    part.active += active_in(tag, line)
    names = ("id", "name") if tag.name == "a" else ("id",)
    part.anchors += (value for name, value in tag.attributes.items() if name in names)
    is_link = tag.name in ("a", "area")
    for attribute, path in tag.paths():
        # In a drawing, `#name` is one of its own shapes.
        if not path.startswith("{") and (is_link or not path.startswith("#")):
            is_picture = tag.name == "img" or attribute == "srcset"
            is_embedded = not is_link and "href" not in attribute and "//" not in path
            part.links.append(PageLink(line, path, is_picture or is_embedded))


def _heading_attributes(text: str) -> re.Match[str] | None:
    # The pattern would be tried at every letter of the heading.
    return HEADING_ATTRIBUTES.search(text, max(0, text.find("{") - 1))


def _too_deep(what: str, limit: int, line: int) -> SpecmillError:
    """The error for a page past a limit. `what` is a plural noun that starts a sentence."""
    message = f"{what} are nested more than {limit} deep."
    return SpecmillError(Finding("page-too-deep", message, None, line, fix="Flatten them."))
