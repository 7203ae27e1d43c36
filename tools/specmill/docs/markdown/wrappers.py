"""Opens up the elements that hold Markdown: `<div markdown>`, and those of an MDX page.

CommonMark takes all that follows a tag for HTML up to a blank line, and indented text for code. So the
content of such an element is set off by blank lines and moved left.
"""

import re
from collections import Counter
from collections.abc import Iterator

# Unicode keeps these code points for a program's own use, so no page has them.
OPENS, CLOSES, BREAK, JOINED = "\ufdd1", "\ufdd2", "\ufdd3", "\ufdd4"
"""Marks for `unwrap`: a wrapper opens or closes, a block must end, a line break was taken out."""

CODE = r"""^[ \t]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:^[ \t]*(?P=fence)[`~]*[ \t]*$|\Z)
    |(?P<ticks>`++)[^\n]*?(?<!`)(?P=ticks)(?!`)|\\.|<!--.*?(?:-->|\Z)"""
"""What no rewriting may touch. A pattern for the flags M, S and X."""
BLOCK_TAGS = (
    "address|article|aside|blockquote|center|dd|details|div|dl|dt|figcaption|figure|footer|h[1-6]|header"
    "|li|main|nav|ol|p|section|summary|table|tbody|td|tfoot|th|thead|tr|ul"
)
ASKS_FOR_MARKDOWN = re.compile(r"""\smarkdown(?:=["']?(?:1|block|span)["']?|="")?(?=[\s>])(?=[^<>]*+>)""")

_BLOCK_TAG = re.compile(rf"{CODE}|<(?P<end>/?)(?P<name>{BLOCK_TAGS})(?=[\s>])[^<>]*+>", re.M | re.S | re.X)
_NO_MARKS = str.maketrans("", "", OPENS + CLOSES + JOINED)


def mark_wrappers(text: str) -> str:
    """Marks the elements that have the attribute `markdown`, as must all the elements around them."""
    open_tags: list[tuple[str, bool]] = []
    counts: Counter[str] = Counter()

    def mark(tag: re.Match[str]) -> str:
        name = tag["name"]
        if not name or (tag["end"] and not counts[name]):
            return tag[0]
        if not tag["end"]:
            holds_markdown = bool(ASKS_FOR_MARKDOWN.search(tag[0])) and (not open_tags or open_tags[-1][1])
            open_tags.append((name, holds_markdown))
            counts[name] += 1
            return on_one_line(tag[0]) + OPENS + BREAK if holds_markdown else tag[0]
        closed, held_markdown = "", False
        while closed != name:
            closed, held_markdown = open_tags.pop()
            counts[closed] -= 1
        if held_markdown:
            return BREAK + CLOSES + tag[0] + BREAK
        return tag[0] + BREAK if open_tags and open_tags[-1][1] else tag[0]

    return _BLOCK_TAG.sub(mark, text)


def on_one_line(written: str, replacement: str | None = None) -> str:
    """`written`, or what replaces it, with a mark in place of each of its line breaks."""
    text = written if replacement is None else replacement
    return re.sub(r"\s*\n\s*", " ", text) + JOINED * written.count("\n")


def unwrap(marked: str) -> Iterator[tuple[int, str]]:
    """The lines of a marked text, each with the index of the line that it comes from."""
    shifts: list[int | None] = [0]
    """For each open wrapper, how far its content moves left. Its first line settles that."""
    number = wrapper_indent = 0
    for line in marked.split("\n"):
        text = line.lstrip(" \t")
        indent = len(line[: len(line) - len(text)].expandtabs(4))
        change = line.count(OPENS) - line.count(CLOSES)
        closes_first = text.lstrip(BREAK).startswith(CLOSES)
        if closes_first and len(shifts) > 1:
            shifts.pop()
        if shifts[-1] is None and text:
            shifts[-1] = max(0, indent - wrapper_indent)
        margin = " " * max(0, indent - (shifts[-1] or 0)) if shifts[-1] else line[: len(line) - len(text)]
        first, *others = text.translate(_NO_MARKS).split(BREAK)
        yield number, margin + first
        for piece in others:
            yield number, ""
            yield number, margin + piece.lstrip()
        if change:
            yield number, ""
        still_open = change + closes_first
        if still_open > 0:
            shifts += [shifts[-1]] * (still_open - 1) + [None]
            wrapper_indent = len(margin.expandtabs(4))
        else:
            del shifts[max(1, len(shifts) + still_open) :]
        number += 1 + line.count(JOINED)
