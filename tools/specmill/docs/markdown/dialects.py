"""A page as it is shown: what MDX and MkDocs accept, rewritten so that CommonMark reads it as they do.

The site renders this text, and the checks take their links and anchors from it. Where a character only has
to be hidden from the parser, a stand-in takes its place. That needs no knowledge of where code is, since
`without_stand_ins` undoes it everywhere.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from specmill.core.markdown import NOTHING
from specmill.docs.markdown.extensions import ADMONITION, BEFORE_ADMONITION, has_components, to_commonmark
from specmill.docs.markdown.mdx import mark_mdx, uses_components
from specmill.docs.markdown.wrappers import ASKS_FOR_MARKDOWN, BLOCK_TAGS, mark_wrappers, unwrap

_BAR, _SPACE = "\ufdd5", "\ufdd6"
_STAND_INS = {_BAR: "|", _SPACE: " ", NOTHING: ""}

_ROW_WITH_BAR_IN_CODE = re.compile(r"\n[ \t>]*+\|(?:[^`\n]*+`(?:[^`|\n]|(?<=\\)\|)*+`)*+[^`\n]*+`.*")
_CODE_SPAN = re.compile(r"(`++)[^`]*+\1")
_BARE_BAR = re.compile(r"(?<!\\)\|")
_PATH_WITH_SPACES = re.compile(
    r"""\]\((?=[^\s()<>"']++ ++[^"'()])[^()<>"'\n]{1,300}(?:\.[a-z]\w{1,3}|\}\}|/)[^\s()"']*+(?= *["')])"""
)
_LONE_INLINE_TAG = re.compile(r"\n[ \t]*+</?(?:a|b|br|em|i|img|small|span|strong)\b[^<>\n]*+>(?= *\n *\S)")
_MARKERS = r"\n[ \t]*+(?:> *+|(?:[-*+]|[0-9]++[.)]) ++)++"
_OPENING_AFTER_MARKERS = re.compile(rf"({_MARKERS})(?:{BEFORE_ADMONITION}|(///.*))")
_GAP_IN_HTML = re.compile(
    rf"(\n[ \t]*+<[^\n]*+(?<=>))(\n\s*\n)(?=( {{4,}}|\t+)</?(?:{BLOCK_TAGS}|a|img|source)\b[^\n]*+(?<=>))"
)


@dataclass(frozen=True)
class Shown:
    text: str
    lines: Sequence[int]
    """For each line of `text`, the index of the line that it comes from."""
    losses: Sequence[tuple[int, str]]
    """What an MDX page has that the site cannot show: the index of a line, and a sentence."""


def as_shown(text: str, *, mdx: bool) -> Shown:
    """`mdx` says whether the file's name ends in `.mdx`."""
    marked, losses = text, list[tuple[int, str]]()
    if mdx or (has_components(text) and uses_components(text)):
        marked, losses = mark_mdx(text)
    elif "markdown" in text and ASKS_FOR_MARKDOWN.search(text):
        marked = mark_wrappers(text)
    lines: Sequence[int] = range(text.count("\n") + 1)
    if marked != text:
        lines, written = zip(*unwrap(marked), strict=True)
        text = "\n".join(written)
    return Shown(_with_stand_ins(f"\n{text}")[1:], lines, losses)


def without_stand_ins(text: str) -> str:
    """A piece of a shown page, or HTML made from it, with each character as it was written."""
    for stand_in, character in _STAND_INS.items():
        text = text.replace(stand_in, character)
    return text


def _with_stand_ins(text: str) -> str:
    # A bar in code does not end a table's cell.
    text = _ROW_WITH_BAR_IN_CODE.sub(lambda row: _CODE_SPAN.sub(_hide_bars, row[0]), text)
    # A space does not end a link's path.
    text = _PATH_WITH_SPACES.sub(lambda path: path[0].replace(" ", _SPACE), text)
    # An image or a break on a line of its own does not turn the lines below it into HTML.
    text = _LONE_INLINE_TAG.sub(rf"\g<0>{NOTHING}", text)
    # An admonition may start on the first line of an item, or in a quote.
    text = _OPENING_AFTER_MARKERS.sub(_mark_opening, text)
    # Indented HTML after other HTML and a blank line is not code.
    return _GAP_IN_HTML.sub(_fill_gap, text)


def _mark_opening(opening: re.Match[str]) -> str:
    markers, slashes = opening.groups()
    return markers + (to_commonmark(slashes) if slashes else ADMONITION)


def _hide_bars(code: re.Match[str]) -> str:
    return _BARE_BAR.sub(_BAR, code[0])


def _fill_gap(gap: re.Match[str]) -> str:
    html, blank_lines, indent = gap.groups()
    return html + f"\n{indent}{NOTHING}" * (blank_lines.count("\n") - 1) + "\n"
