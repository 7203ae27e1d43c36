"""Lays out Markdown that was written for GitHub so that Python-Markdown reads it the same way.

Python-Markdown wants the content of a list item indented by four, a blank line before a list or a table,
and a closing fence as long as the opening one.
"""

import re
from collections import deque
from dataclasses import dataclass

_FENCE = re.compile(r"(`{3,}+)[^`]*$|(~{3,})")
_MARKER = re.compile(r"(?:[-*+]|([0-9]{1,9})[.)])(?: {1,4}(?! )| )")
_RULE = re.compile(r"([-*_])(?: *+\1){2,}+ *$")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ :|-]+$")
_VERBATIM = re.compile(r"<(pre|script|style|textarea)\b")
_STARTS_A_BLOCK = re.compile(rf"#{{1,6}} |>|```|~~~|{_RULE.pattern}")
_QUOTED = re.compile(r" *> ?")
_MOST_QUOTES = 8


@dataclass
class _Item:
    numbered: bool
    content: int
    """The column at which its text starts, as written."""
    shift: int | None = None
    """How far its later blocks move."""


def for_python_markdown(text: str) -> str:
    return "\n".join(_Layout(text.split("\n"), 0).run())


class _Layout:
    def __init__(self, lines: list[str], quotes: int) -> None:
        self._lines, self._quotes = deque(lines), quotes
        self._out = [""]
        self._items: list[_Item] = []
        self._opening_depth: int | None = None
        """The depth of the list item that follows the last blank line, if one does."""

    def run(self) -> list[str]:
        while self._lines:
            line = self._lines.popleft()
            if line.strip():
                self._place(line.expandtabs(4) if line[0] in " \t" else line)
            else:
                self._blank()
        return self._out[1:]

    def _blank(self) -> None:
        self._out.append("")
        self._opening_depth = None

    def _place(self, line: str) -> None:
        items, after_text = self._items, bool(self._out[-1])
        rest = line.lstrip(" ")
        indent = len(line) - len(rest)
        if items and indent < items[-1].content and rest.rstrip() in ("-", "*", "+"):
            # An empty item, which Python-Markdown would take for the underline of a heading.
            rest = f"{rest.rstrip()} <!-- -->"
        marker = None if _RULE.match(rest) else _MARKER.match(rest)
        is_lazy = items and indent < items[-1].content and not (marker or _STARTS_A_BLOCK.match(rest))
        if after_text and is_lazy:
            self._out.append(line)
            return
        closed = None
        while items and indent < items[-1].content:
            closed = items.pop()
        is_code = indent >= (items[-1].content if items else 0) + 4
        if marker and not is_code and (closed or not after_text or int(marker[1] or 1) == 1):
            self._start_item(rest, _Item(bool(marker[1]), indent + marker.end()), closed)
            return
        shift = 0
        if items:
            if items[-1].shift is None:
                items[-1].shift = 4 * len(items) - (items[-1].content if is_code else indent)
            shift = items[-1].shift
        fence = _FENCE.match(rest)
        is_table = "|" in rest and self._lines and _TABLE_RULE.match(self._lines[0])
        if after_text and (closed or fence or is_table or (items and rest.startswith(">"))):
            self._blank()
        margin = " " * max(0, indent + shift)
        if rest.startswith(">") and not is_code and self._quotes < _MOST_QUOTES:
            self._copy_quote(line, margin)
            return
        self._out.append(margin + rest)
        if fence:
            self._copy_fence(fence[1] or fence[2], indent, margin)
        elif tag := _VERBATIM.match(rest):
            while self._lines and f"</{tag[1]}" not in self._out[-1]:
                self._out.append(self._lines.popleft())

    def _start_item(self, text: str, item: _Item, sibling: _Item | None) -> None:
        depth = len(self._items)
        continues = self._opening_depth is not None and self._opening_depth <= depth
        if self._out[-1] and not (continues and (not sibling or sibling.numbered == item.numbered)):
            self._blank()
        if not self._out[-1]:
            self._opening_depth = depth
        self._items.append(item)
        self._out.append("    " * depth + re.sub(r"^([0-9]+)\)", r"\1.", text))

    def _copy_quote(self, line: str, margin: str) -> None:
        lines = [line]
        while self._lines and _QUOTED.match(self._lines[0]):
            lines.append(self._lines.popleft())
        inside = _Layout([_QUOTED.sub("", each, count=1) for each in lines], self._quotes + 1).run()
        self._out += [f"{margin}> {each}" for each in inside]

    def _copy_fence(self, ticks: str, indent: int, margin: str) -> None:
        while self._lines:
            line = self._lines.popleft()
            if indent:
                line = line.expandtabs(4)
            own_indent = len(line) - len(line.lstrip(" "))
            if (
                line.strip().startswith(ticks)
                and not line.strip().strip(ticks[0])
                and own_indent < indent + 4
            ):
                break
            self._out.append(margin + line[min(indent, own_indent) :])
        self._out.append(margin + ticks)
        if self._lines and self._lines[0].strip():
            self._blank()
