"""Turns an `.mdx` page into Markdown, and says what had to be left out."""

import re
from collections.abc import Iterator
from itertools import pairwise

from specmill.core import markdown

_BRACES = r"\{(?:[^{}]++|\{[^{}]*+\})*+\}"
_ATTRIBUTES = rf"""(?:"[^"]*+"|'[^']*+'|{_BRACES}|[^"'<>{{}}])*+"""
_SYNTAX = re.compile(
    rf"""(?P<code>^[ \t]*+(?P<fence>`{{3,}}+(?![^\n]*`)|~{{3,}}+).*?(?:^[ \t]*(?P=fence)[`~]*[ \t]*$|\Z)
        |(?P<ticks>`++)[^\n]*?(?<!`)(?P=ticks)(?!`)|\\.|\{{:?[ ]*\#[^{{}}\n]*\}})
    |(?P<comment>\{{/\*.*?(?:\*/\}}|\Z))
    |(?P<module>(?:\A|(?<=\A\n)|(?<=\n\n))(?:import|export)[ ](?:[^\n]|\n(?!\n)|\n++(?=[ \t)\]}}]))*+)
    |<(?P<closing>/?)(?P<component>[A-Z][\w.]*+)(?P<attributes>{_ATTRIBUTES})>
    |</?(?P<element>[a-z][a-z0-9]*+)(?:\s{_ATTRIBUTES})?>
    |(?P<expression>\{{[^{{}}\n]*\}})""",
    re.M | re.S | re.X,
)
_JSX_ATTRIBUTE = re.compile(rf""""[^"]*+"|'[^']*+'|(?P<computed>(?:\b[\w-]++=)?{_BRACES})|\bclassName(?==)""")
_TITLE = re.compile(r"""\b(?:title|label)=["']([^"']*)["']""")
_WRAPPERS = ("aside", "center", "details", "div", "figure", "section")
_OPENS, _CLOSES = "\ue001", "\ue002"


def as_markdown(text: str) -> tuple[str, list[tuple[int, str]]]:
    """The Markdown, and for each loss its line and a sentence about it."""
    losses: dict[str, int] = {}

    def rewrite(match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        if match["expression"]:
            losses.setdefault(f"The expression {match[0]} is shown as text.", match.start())
            return match[0]
        if match["element"]:
            if any(each["computed"] for each in _JSX_ATTRIBUTE.finditer(match[0])):
                losses.setdefault("An attribute that is an expression is left out.", match.start())
            tag = _JSX_ATTRIBUTE.sub(_html_attribute, match[0])
            if match["element"] not in _WRAPPERS or tag.endswith("/>"):
                return tag
            return tag + (_CLOSES if tag.startswith("</") else _OPENS)
        if match["module"]:
            losses.setdefault("An import or export is left out.", match.start())
        if not (name := match["component"]):
            return ""
        if match["closing"]:
            return _CLOSES
        losses.setdefault(f"The component <{name}> is left out, and its content kept.", match.start())
        title = _TITLE.search(match["attributes"])
        heading = f"**{markdown.escape(title[1])}** " if title else ""
        return heading if match["attributes"].endswith("/") else heading + _OPENS

    rewritten = "\n".join(_dedented(_SYNTAX.sub(rewrite, text).split("\n")))
    line, lines = 1, []
    for start, end in pairwise([0, *losses.values()]):
        lines.append(line := line + text.count("\n", start, end))
    return rewritten, list(zip(lines, losses, strict=True))


def _html_attribute(match: re.Match[str]) -> str:
    return "" if match["computed"] else "class" if match[0] == "className" else match[0]


def _dedented(lines: list[str]) -> Iterator[str]:
    """Inside a component or a wrapper, indenting is only layout."""
    margins: list[int | None] = [0]
    for line in lines:
        indent = len(line) - len(line.lstrip())
        if margins[-1] is None and line.strip():
            margins[-1] = indent
        yield line[min(indent, margins[-1] or 0) :].replace(_OPENS, "").replace(_CLOSES, "").rstrip("\t")
        depth = line.count(_OPENS) - line.count(_CLOSES)
        if depth:
            margins = margins + [None] * depth if depth > 0 else margins[: max(1, len(margins) + depth)]
            yield ""
