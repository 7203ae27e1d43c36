"""The content of a page as HTML, before its links are resolved and the theme is put around it.

Renders the site's own templates, in which every value is escaped.

Pieces of HTML that the generated pages share: code, sentences, and the table of contents.
"""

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
from specmill.site.plan.planning import Edition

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


TEMPLATES = Path(__file__).parent / "templates"


@cache
def environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def translator(edition: Edition) -> Callable[..., Markup]:
    """The templates' `t`: an English text and its parts, as HTML in the edition's language."""
    return lambda english, *parts: Markup.escape(edition.template(english)).format(*parts)


def render(template: str, edition: Edition, /, **values: object) -> str:
    """The template of this name, without `.jinja`, in the edition's language."""
    return environment().get_template(f"{template}.jinja").render(values, t=translator(edition))


_BACKTICKS = re.compile("`([^`]+)`")
_FOLD = Markup(
    '<details class="sm-more sm-long"><summary>{} <span aria-hidden="true">▾</span></summary>{}</details>'
)
_FORMATTER = HtmlFormatter(nowrap=True)


class HtmlSpeller:
    """Prints spans as HTML in an edition's language. `url_of` gives a type's address, if it has one."""

    def __init__(self, edition: Edition, url_of: Callable[[str], str | None] = lambda _: None) -> None:
        self._url_of = url_of
        is_right_to_left = edition.language.direction == "rtl"
        self._spell = Speller(
            code=lambda text: f"<code>{escape(text)}</code>",
            link=lambda name: str(self.link(name)),
            words=cache(
                lambda template: _BACKTICKS.sub(r"<code>\1</code>", str(escape(edition.template(template))))
            ),
            text=lambda text: f"<bdi>{escape(text)}</bdi>" if is_right_to_left else str(escape(text)),
        )

    def __call__(self, span: Span) -> Markup:
        return Markup(self._spell(span))

    def sentence(self, span: Span) -> Markup:
        """With a capital letter, and no full stop."""
        return Markup(self._spell.sentence(span))

    def block(self, span: Span, *, as_sentence: bool = False) -> Markup:
        """With a very long list folded. A `<p>` cannot hold the result."""
        spell, short = self.sentence if as_sentence else self, with_long_lists_cut(span)
        return spell(span) if short == span else _FOLD.format(spell(short), spell(span))

    def link(self, name: str) -> Markup:
        """The name as code, and as a link if it has an address."""
        code, url = f"<code>{escape(name)}</code>", self._url_of(name)
        return Markup(f'<a href="{escape(url)}">{code}</a>' if url else code)


def toc_entry(anchor: str, title: str) -> dict[str, Any]:
    """A heading of the second level, in the form of Python-Markdown's `toc_tokens`."""
    return {"level": 2, "id": anchor, "name": str(escape(title)), "children": []}


@lru_cache(maxsize=2048)
def code_block(code: str, language: str) -> Markup:
    """The code, highlighted if Pygments knows the language."""
    lines = Markup(highlight(code, _lexer(language.strip()), _FORMATTER))
    return Markup('<div class="highlight"><pre><code>{}</code></pre></div>').format(lines)


@cache
def _lexer(language: str) -> Lexer:
    try:
        return find_lexer_class_by_name(language)()
    except ClassNotFound:
        return find_lexer_class_by_name("text")()
