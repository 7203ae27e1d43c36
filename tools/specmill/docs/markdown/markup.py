"""Notes what a page's raw HTML and attribute lists hold: links, anchors, items, rows and active content."""

import re

from specmill.docs.markdown.active import active_in
from specmill.docs.markdown.document import PageLink, PageTable, Part, Unit
from specmill.docs.markdown.limits import MAX_HTML_DEPTH, too_deep
from specmill.docs.markdown.tags import RAW_TEXT, Tag, find_tags

ATTRIBUTES_START = r"\{(?=:|[ ]*(?:[#.][\w-]|[\w-]+=|data-|download\b))"
"""Braces are an attribute list only if they look like one, so `{id}` is text."""

_ATTRIBUTE_LIST = re.compile(rf"""{ATTRIBUTES_START}:?((?:"[^"]*+"|'[^']*+'|[^{{}}])*+)\}}""")
_ONLY_ID = re.compile(r" *#([\w-]+) *")
_SHORT_ID = re.compile(r"(?<!\S)#(?=\S)")
_ENDS_ANY_TAG = ">\"'>"
"""A browser ends a tag that is cut short at the next `>` of the page."""
_NEED_NO_END = {
    *RAW_TEXT,
    *("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"),
    *("p", "li", "dt", "dd", "tr", "td", "th", "thead", "tbody", "tfoot", "option", "rt", "rp", "param"),
}


def note_attributes(part: Part, text: str, line: int, *, start: int = 0, last: bool = False) -> None:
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


class HtmlReader:
    """Reads the pieces of HTML in one page, in order."""

    def __init__(self) -> None:
        self._lists = 0
        self.depth = 0
        """How many elements are open."""

    def read(self, part: Part, text: str, first_line: int, item_depth: int, opens_item: bool) -> None:
        """`item_depth` Markdown items are open, and with `opens_item` the text is the start of one."""
        for tag in find_tags(text + _ENDS_ANY_TAG):
            line = first_line + tag.line
            self._count_depth(tag, line)
            _note_targets(part, tag, line)
            if tag.name == "li" and not opens_item:
                part.items.append(Unit(line, ""))
                part.nested_items += item_depth + self._lists > 1
            elif tag.name in ("ul", "ol", "/ul", "/ol"):
                self._lists += -1 if tag.name[0] == "/" else 1
            elif tag.name == "table":
                part.tables.append(PageTable(line, 0))
            elif tag.name == "tr" and part.tables and not part.tables[-1].columns:
                part.tables[-1].rows.append(Unit(line, ""))

    def _count_depth(self, tag: Tag, line: int) -> None:
        if not tag.closed and tag.name.lstrip("/") not in _NEED_NO_END:
            self.depth = max(0, self.depth + (-1 if tag.name[0] == "/" else 1))
        if self.depth > MAX_HTML_DEPTH:
            raise too_deep("HTML elements", MAX_HTML_DEPTH, line)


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
