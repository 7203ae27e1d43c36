"""Turns MDX into Markdown, and says what had to be left out."""

import html
import re
from collections import defaultdict
from itertools import pairwise

from specmill.core import markdown
from specmill.docs.markdown.wrappers import BREAK, CLOSES, CODE, OPENS, on_one_line

_BRACES = r"\{(?:[^{}]++|\{[^{}]*+\})*+\}"
_ATTRIBUTES = rf"""(?:"[^"]*+"|'[^']*+'|{_BRACES}|[^"'<>{{}}])*+"""
_SYNTAX = re.compile(
    rf"""{CODE}|\{{:?[ ]*\#[^{{}}\n]*\}}
    |\{{/\*[ ]*(?P<anchor>\#[^\s*]+)[ ]*\*/\}}(?=[ ]*$)
    |(?P<comment>\{{/\*.*?(?:\*/\}}|\Z))
    |(?P<module>(?:\A|(?<=\A\n)|(?<=\n\n))(?:import|export)[ ](?:[^\n]|\n(?!\n)|\n++(?=[ \t)\]}}]))*+)
    |<(?P<end>/?)(?:(?P<component>[A-Z][\w.]*+)|(?P<element>[a-z][a-z0-9]*+)(?=[\s/>]))
        (?P<attributes>{_ATTRIBUTES})>
    |(?P<expression>\{{[^{{}}\n]*\}})""",
    re.M | re.S | re.X,
)
_ATTRIBUTE = re.compile(rf"""([\w:-]++)(?:\s*=\s*(?:"([^"]*+)"|'([^']*+)'|({_BRACES})))?|{_BRACES}""")
_LITERAL = re.compile(r"""\{\s*(?:(["'`])([^"'`$]*)\1|(-?[0-9.]+|true|false|null))\s*\}""")
_HTML_NAMES = {"className": "class", "htmlFor": "for", "xlinkHref": "xlink:href"}
_WRAPPERS = ("aside", "center", "details", "div", "figure", "section")
_EMPTY_ELEMENTS = (
    "area",
    "br",
    "col",
    "embed",
    "hr",
    "img",
    "input",
    "link",
    "meta",
    "source",
    "track",
    "wbr",
)
_CALLOUTS = ("Note", "Tip", "Info", "Warning", "Danger", "Caution")
_TITLES = ("title", "label")
_FIELD_NAMES = ("name", "path", "query", "body", "header")
_LOOKS = re.compile(
    r"(?i)icon\w*|class\w*|style|color|cols|columns|size|shape|variant|horizontal|arrow|default\w+|group\w*"
    r"|\w*width|\w*height|target|rel|key|loading|on[a-z]{4,}"
)
"""The attributes that say how a component looks or behaves, and mean nothing as text."""


def uses_components(text: str) -> bool:
    """Whether a page is MDX whatever its name, as the `.md` pages of Docusaurus are."""
    return any(found["component"] and found["end"] for found in _SYNTAX.finditer(text))


def mark_mdx(text: str) -> tuple[str, list[tuple[int, str]]]:
    """The Markdown, marked for `wrappers.unwrap`, and for each loss its line's index and a sentence."""
    rewriter = _Rewriter()
    marked = _SYNTAX.sub(rewriter.rewrite, text)
    line, lines = 0, []
    for start, end in pairwise([0, *rewriter.losses.values()]):
        line += text.count("\n", start, end)
        lines.append(line)
    return marked, list(zip(lines, rewriter.losses, strict=True))


class _Rewriter:
    def __init__(self) -> None:
        self.losses: dict[str, int] = {}
        """Where each loss first occurs."""
        self._endings: dict[str, list[str]] = defaultdict(list)
        """What takes the place of the end tag, for each open component of a name."""

    def rewrite(self, found: re.Match[str]) -> str:
        if found["element"]:
            return on_one_line(found[0], self._element(found))
        if found["component"]:
            return on_one_line(found[0], self._component(found))
        if found["module"]:
            self.losses.setdefault("An import or export is left out.", found.start())
        if found["module"] or found["comment"]:
            return on_one_line(found[0], "")
        if found["expression"]:
            self.losses.setdefault(f"The expression {found[0]} is shown as text.", found.start())
        return f"{{{found['anchor']}}}" if found["anchor"] else found[0]

    def _element(self, tag: re.Match[str]) -> str:
        name = tag["element"]
        if tag["end"]:
            return CLOSES * (name in _WRAPPERS) + tag[0] + BREAK * (name == "summary")

        def as_html(attribute: re.Match[str]) -> str:
            key, value = _HTML_NAMES.get(attribute[1], attribute[1]), _value(attribute)
            if value is None:
                self.losses.setdefault("An attribute that is an expression is left out.", tag.start())
                return ""
            return f'{key}="{html.escape(value)}"' if attribute[4] or key != attribute[1] else attribute[0]

        start = f"<{name}{_ATTRIBUTE.sub(as_html, tag['attributes'])}>"
        if not start.endswith("/>"):
            return start + OPENS * (name in _WRAPPERS)
        # HTML has no way to close `<div />` in its start tag.
        return start if name in _EMPTY_ELEMENTS else f"{start[:-2].rstrip()}></{name}>"

    def _component(self, tag: re.Match[str]) -> str:
        name = tag["component"]
        if tag["end"]:
            return self._endings[name].pop() if self._endings[name] else ""
        values = {each[1]: _value(each) for each in _ATTRIBUTE.finditer(tag["attributes"])}
        caption = _caption({key: value for key, value in values.items() if key and value is not None})
        is_block = not tag.string[max(0, tag.start() - 200) : tag.start()].rpartition("\n")[2].strip()
        is_empty = tag["attributes"].endswith("/")
        if is_block and not is_empty and name in _CALLOUTS:
            self._endings[name].append(f"{BREAK}{CLOSES}</div>{BREAK}")
            return f'<div class="admonition {name.lower()}">{OPENS}{BREAK}{caption}{BREAK}'
        self.losses.setdefault(f"The component <{name}> is shown as its attributes and content.", tag.start())
        if is_empty:
            return caption
        self._endings[name].append(CLOSES * is_block)
        return caption + " " * bool(caption) + OPENS * is_block


def _value(attribute: re.Match[str]) -> str | None:
    """Empty for an attribute that has none, and None for an expression that is more than a constant."""
    if attribute[1] and not attribute[4]:
        return html.unescape(attribute[2] or attribute[3] or "")
    literal = _LITERAL.fullmatch(attribute[4] or "")
    return literal and (literal[2] or literal[3] or "")


def _caption(attributes: dict[str, str]) -> str:
    """What a component's attributes say, as a line of Markdown."""
    anchor, address, picture = (attributes.pop(key, "") for key in ("id", "href", "src"))
    title = next((markdown.escape(attributes.pop(key)) for key in _TITLES if attributes.get(key)), "")
    field = next((markdown.code_span(attributes.pop(key)) for key in _FIELD_NAMES if attributes.get(key)), "")
    lead = " ".join(filter(None, [title, field])) or markdown.escape(address)
    if address:
        lead = f"[{lead}]({_destination(address)})"
    words = [f"**{lead}**"] if lead else []
    if picture and "alt" in attributes:
        words.append(f"![{markdown.escape(attributes.pop('alt'))}]({_destination(picture)})")
    elif picture:
        words.append(f"[{markdown.escape(picture)}]({_destination(picture)})")
    words += (_in_words(key, value) for key, value in attributes.items() if not _LOOKS.fullmatch(key))
    return f'<a id="{html.escape(anchor)}"></a>' * bool(anchor) + " · ".join(words)


def _in_words(name: str, value: str) -> str:
    if not value:
        return f"*{markdown.escape(name)}*"
    if name == "type":
        return markdown.code_span(value)
    if name in ("caption", "description", "tip"):
        return markdown.escape(value)
    return f"{markdown.escape(name)}: {markdown.code_span(value)}"


def _destination(address: str) -> str:
    return "<" + re.sub(r"[\\<>]", r"\\\g<0>", address) + ">"
