"""The content of a page as HTML, before its links are resolved and the theme is put around it."""

import html
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import msgspec

from specmill.docs.markdown.document import UNSPACED

DIAGRAM = '<div class="mermaid">'

_HEADING = re.compile(r'<h[1-6]\b[^>]*?\bid="([^"]*)"[^>]*>(.*?)</h[1-6]>', re.S)
_UNLISTED = re.compile(
    r"<!--unlisted-->.*?<!--/unlisted-->|<!--.*?(?:-->|\Z)"
    r'|<(script|style)\b.*?</\1>|<a class="headerlink".*?</a>|<div class="mermaid\b.*?</div>',
    re.S,
)
_INLINE_TAG = re.compile(r"</?(?:span|a|code|em|strong|b|i|mark|del|ins|abbr|kbd|wbr)\b[^<>]*>")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_DRAWING = re.compile("[\u2500-\u25ff]")
_WRAPPED = re.compile(rf"\n(?<=[{UNSPACED}]\n)(?=[{UNSPACED}])")


class Passage(msgspec.Struct, array_like=True, gc=False):
    """A section as plain text, for search."""

    anchor: str
    title: str
    text: str


class Searchable(msgspec.Struct):
    passages: list[Passage]


class Body(Searchable):
    html: str
    toc: list[Any]
    """As Python-Markdown's `toc_tokens`."""


def make_body(content: str, toc: list[Any], searchable: bool = True) -> Body:
    """A body from its HTML and its headings. Unless it is `searchable`, it has no passages."""
    return Body(list(_passages(content)) if searchable else [], content, toc)


def _passages(content: str) -> Iterator[Passage]:
    """The first stands for the page itself, and has no anchor."""
    content = _UNLISTED.sub("", content)
    opening, *rest = _HEADING.split(content)
    heading = ""
    if (first := _HEADING.search(content)) and first[0].startswith("<h1"):
        heading, opening, rest = rest[1], f"{opening} {rest[2]}", rest[3:]
    yield Passage("", _text(heading), _text(opening))
    for anchor, title, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        yield Passage(html.unescape(anchor), _text(title), _text(text))


def _text(content: str) -> str:
    plain = html.unescape(_TAG.sub(" ", _INLINE_TAG.sub("", content)))
    if not plain.isascii():
        plain = unicodedata.normalize("NFC", _DRAWING.sub(" ", _WRAPPED.sub("", plain)))
    return " ".join(plain.split())
