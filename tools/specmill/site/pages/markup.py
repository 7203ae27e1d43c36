"""Pieces of HTML that the generated pages share: code, sentences, and the table of contents."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from specmill.core.phrases import Span, Speller, with_long_lists_cut
from specmill.site.plan.edition import Edition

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
