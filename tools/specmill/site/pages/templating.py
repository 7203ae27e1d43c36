"""Gives the pages what they share: the site's Jinja templates, HTML for code and phrases, and `Body`."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from specmill.core.phrases import Span, Speller, with_long_lists_cut
from specmill.docs.document import UNSPACED
from specmill.site.plan.planning import Subsite

DIAGRAM = '<div class="mermaid">'
"""The start of a diagram in the form that our script draws."""

_HEADING = re.compile(r'<h[1-6]\b[^>]*?\bid="([^"]*)"[^>]*>(.*?)</h[1-6]>', re.S)
_NOT_SEARCHED = re.compile(
    r"<!--unlisted-->.*?<!--/unlisted-->|<!--.*?(?:-->|\Z)"
    r'|<(script|style)\b.*?</\1>|<a class="headerlink".*?</a>|<div class="mermaid\b.*?</div>',
    re.S,
)
_INLINE_TAG = re.compile(r"</?(?:span|a|code|em|strong|b|i|mark|del|ins|abbr|kbd|wbr)\b[^<>]*>")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_BOX_DRAWING = re.compile("[\u2500-\u25ff]")
_UNSPACED_LINE_BREAK = re.compile(rf"\n(?<=[{UNSPACED}]\n)(?=[{UNSPACED}])")
_BACKTICKS = re.compile("`([^`]+)`")
_FOLDED = Markup(
    '<details class="sm-more sm-long"><summary>{} <span aria-hidden="true">▾</span></summary>{}</details>'
)
_FORMATTER = HtmlFormatter(nowrap=True)


class Passage(msgspec.Struct, array_like=True, gc=False):
    """One section of a page as plain text, for the search index."""

    anchor: str
    title: str
    text: str


class Searchable(msgspec.Struct):
    """The part of a cached `Body` that the search index needs, which is quicker to decode."""

    passages: list[Passage]


class Body(Searchable):
    """A page's content, before its links are resolved and the theme is put around it."""

    html: str
    toc: list[Any]
    """The table of contents, in the form of Python-Markdown's `toc_tokens`."""


def make_body(content: str, toc: list[Any], searchable: bool = True) -> Body:
    """Makes a body from its HTML and its headings. Unless it is `searchable`, it has no passages."""
    return Body(list(_passages(content)) if searchable else [], content, toc)


def _passages(content: str) -> Iterator[Passage]:
    """Splits HTML at its headings. The first passage stands for the page itself, and has no anchor."""
    content = _NOT_SEARCHED.sub("", content)
    opening, *rest = _HEADING.split(content)
    heading = ""
    if (first := _HEADING.search(content)) and first[0].startswith("<h1"):
        heading, opening, rest = rest[1], f"{opening} {rest[2]}", rest[3:]
    yield Passage("", _plain_text(heading), _plain_text(opening))
    for anchor, title, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        yield Passage(html.unescape(anchor), _plain_text(title), _plain_text(text))


def _plain_text(content: str) -> str:
    plain = html.unescape(_TAG.sub(" ", _INLINE_TAG.sub("", content)))
    if not plain.isascii():
        plain = unicodedata.normalize("NFC", _BOX_DRAWING.sub(" ", _UNSPACED_LINE_BREAK.sub("", plain)))
    return " ".join(plain.split())


@cache
def environment() -> Environment:
    """Returns the Jinja environment of the site's own templates, which escapes every value."""
    return Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def translator(subsite: Subsite) -> Callable[..., Markup]:
    """Returns the templates' `t`, which translates an English text and fills in its parts, as HTML."""
    return lambda english, *parts: Markup.escape(subsite.translate(english)).format(*parts)


def render(template: str, subsite: Subsite, /, **values: object) -> str:
    """Renders a template, named without `.jinja`, in one language."""
    return (
        environment()
        .get_template(f"{template}.jinja")
        .render(values, t=translator(subsite), code_block=code_block)
    )


class HtmlSpeller:
    """Renders the spans of a phrase as HTML in one language. `url_of` returns a type's URL, if it has one."""

    def __init__(self, subsite: Subsite, url_of: Callable[[str], str | None] = lambda _: None) -> None:
        self._url_of = url_of
        is_right_to_left = subsite.language.direction == "rtl"
        self._spell = Speller(
            code=lambda text: f"<code>{escape(text)}</code>",
            link=lambda name: str(self.link(name)),
            words=cache(
                lambda template: _BACKTICKS.sub(r"<code>\1</code>", str(escape(subsite.translate(template))))
            ),
            text=lambda text: f"<bdi>{escape(text)}</bdi>" if is_right_to_left else str(escape(text)),
        )

    def __call__(self, span: Span) -> Markup:
        return Markup(self._spell(span))

    def sentence(self, span: Span) -> Markup:
        """Renders a span with a capital letter, and no full stop."""
        return Markup(self._spell.sentence(span))

    def block(self, span: Span, *, as_sentence: bool = False) -> Markup:
        """Renders a span with any very long list folded. A `<p>` cannot hold the result."""
        spell, short = self.sentence if as_sentence else self, with_long_lists_cut(span)
        return spell(span) if short == span else _FOLDED.format(spell(short), spell(span))

    def link(self, name: str) -> Markup:
        """Renders a type's name as code, and as a link if it has a URL."""
        code, url = f"<code>{escape(name)}</code>", self._url_of(name)
        return Markup(f'<a href="{escape(url)}">{code}</a>' if url else code)


def toc_entry(anchor: str, title: str) -> dict[str, Any]:
    """Returns the entry of `Body.toc` for a second-level heading."""
    return {"level": 2, "id": anchor, "name": str(escape(title)), "children": []}


@lru_cache(maxsize=2048)
def code_block(code: str, language: str) -> Markup:
    """Renders a block of code, highlighted if Pygments knows the language."""
    lines = Markup(highlight(code, _lexer(language.strip()), _FORMATTER))
    return Markup('<div class="highlight"><pre><code>{}</code></pre></div>').format(lines)


@cache
def _lexer(language: str) -> Lexer:
    try:
        return find_lexer_class_by_name(language)()
    except ClassNotFound:
        return find_lexer_class_by_name("text")()
