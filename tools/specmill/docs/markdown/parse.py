"""Reads a page's body into parts, dropping what does not change the meaning: wrapping, bullets, comments."""

import unicodedata
from bisect import bisect_right

from msgspec.structs import replace

from specmill.docs.markdown.dialects import Shown, as_shown, without_stand_ins
from specmill.docs.markdown.document import PageLink, Part
from specmill.docs.markdown.events import read_events
from specmill.docs.markdown.extensions import has_components
from specmill.docs.markdown.slugs import slugify, unique_slugs


def parse(body: str, first_line: int = 1, *, mdx: bool = False) -> list[Part]:
    """The parts of a body that starts on `first_line`. `mdx` says whether the file's name ends in `.mdx`.

    Their text is the page as written, which is what gets translated. Their links, anchors and active
    content are those of the page as shown. For most pages the two are the same, and it is read once.
    """
    text = unicodedata.normalize("NFC", body)
    indent_is_layout = mdx or has_components(text)
    parts = read_events(text, first_line, indent_is_layout=indent_is_layout)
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
    shown_parts = read_events(shown.text, first_line, indent_is_layout=False)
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
