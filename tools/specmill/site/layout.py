"""Lays out Markdown that was written for GitHub so that Python-Markdown reads it the same way.

Python-Markdown wants the content of a list item indented by four, a blank line before a list or a table,
and a closing fence as long as the opening one.
"""

import re
from dataclasses import dataclass

FENCE = re.compile(r"(`{3,})[^`]*$|(~{3,})")

_MARKER = re.compile(r"(?:[-*+]|([0-9]{1,9})[.)])(?: {1,4}(?! )| )")
_RULE = re.compile(r"([-*_])(?: *\1){2,} *$")
_TABLE_RULE = re.compile(r" *(?=.*\|)\|? *:?-+:? *(?:\| *:?-+:? *)*\|? *$")
_VERBATIM = re.compile(r"<(pre|script|style|textarea)\b", re.I)
_STARTS_A_BLOCK = re.compile(r"#{1,6} |>|```|~~~")


@dataclass
class _Item:
    content: int
    """The column at which its text starts, as written."""
    wanted: int
    shift: int | None = None
    """How far its later blocks move."""


def for_python_markdown(text: str) -> str:
    lines, out = text.split("\n"), [""]
    items: list[_Item] = []
    in_later_block = False
    index = 0
    while index < len(lines):
        line = lines[index].expandtabs(4) if lines[index].startswith(("\t", " ")) else lines[index]
        index += 1
        if not (rest := line.lstrip(" ")):
            out.append("")
            continue
        indent, after_text = len(line) - len(rest), bool(out[-1])
        marker = None if _RULE.match(rest) else _MARKER.match(rest)
        if (
            items
            and after_text
            and indent < items[-1].content
            and not (marker or _STARTS_A_BLOCK.match(rest))
        ):
            out.append(line)
            continue
        was_in_list, closed = bool(items), False
        while items and indent < items[-1].content:
            items.pop()
            closed = True
        if marker and indent >= (items[-1].content if items else 0) + 4:
            marker = None
        if marker and after_text and not closed and int(marker[1] or 1) != 1:
            marker = None
        if marker:
            column = items[-1].wanted if items else 0
            if after_text and (in_later_block or not was_in_list):
                out.append("")
            if not out[-1] and items:
                in_later_block = True
            elif not items:
                in_later_block = False
            items.append(_Item(indent + marker.end(), column + 4))
            out.append(" " * column + (f"{marker[1]}.{rest[len(marker[1]) + 1 :]}" if marker[1] else rest))
            continue
        shift = 0
        if items:
            item = items[-1]
            item.shift = shift = (
                item.wanted - min(indent, item.content + 3) if item.shift is None else item.shift
            )
        fence = FENCE.match(rest)
        is_table = "|" in rest and index < len(lines) and _TABLE_RULE.match(lines[index])
        if after_text and (fence or is_table or closed):
            out.append("")
        in_later_block = bool(items) and (in_later_block or not out[-1])
        out.append(_shifted(line, shift))
        if fence:
            index = _copy_fence(lines, index, out, fence[1] or fence[2], indent, shift)
        elif (tag := _VERBATIM.match(rest)) and (end := f"</{tag[1]}") not in rest:
            while index < len(lines) and end not in out[-1]:
                out.append(lines[index])
                index += 1
    return "\n".join(out[1:])


def _shifted(line: str, shift: int) -> str:
    return " " * shift + line if shift >= 0 else line[min(-shift, len(line) - len(line.lstrip(" "))) :]


def _copy_fence(lines: list[str], index: int, out: list[str], ticks: str, indent: int, shift: int) -> int:
    margin = " " * (indent + shift)
    while index < len(lines):
        line = lines[index]
        index += 1
        code = line.lstrip(" \t")
        if (
            code.startswith(ticks)
            and not code.rstrip().strip(ticks[0])
            and len(line) - len(code) < indent + 4
        ):
            break
        out.append(margin + _shifted(line.expandtabs(4), -indent) if indent else line)
    out.append(margin + ticks)
    return index
