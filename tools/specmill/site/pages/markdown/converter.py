"""Python-Markdown, with the checks' parser in place of its own."""

import os
import re
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any, cast

from markdown import Extension, Markdown
from markdown.extensions.toc import TocTreeprocessor
from markdown.preprocessors import Preprocessor
from markdown.util import ETX, STX
from pyromark import reference_definitions

from specmill.docs.markdown.dialects import ASKS_FOR_MARKDOWN, as_shown, without_stand_ins
from specmill.docs.markdown.extensions import ATTRIBUTES_START, OPTIONS, to_commonmark
from specmill.site.pages.markdown.blocks import BlockBuilder
from specmill.site.pages.markdown.inlines import InlineBuilder, reference_key, without_link_marks
from specmill.site.pages.markdown.settings import Settings

_PARAGRAPH_IN_A_LINE_OF_TEXT = re.compile(
    r"""(<(?:(?:p|h[1-6]|li|d[dt]|t[dh]|summary|address)\b[^<>]*\smarkdown(?!=["']?block)"""
    r"""|\w+[^<>]*\smarkdown=["']?span)[^<>]*>)\s*<p>(.*?)</p>""",
    re.S,
)
_RESERVED = re.compile(f"[{STX}{ETX}\r\ufdd0-\ufdef]")
_MARKDOWN_ATTRIBUTE = re.compile(rf"(<\w++[^<>]*?){ASKS_FOR_MARKDOWN.pattern}")
_SIGNS_OF_AN_ADDRESS = [
    re.compile(each) for each in (r"://(?<!\]\(https://)", r"www\.(?<!//www\.)", r"@(?<=\w@)")
]
"""One pattern for all three would be far slower, since it would start with no fixed text."""
_NOT_TEXT = re.compile(
    r"""<(?:(a|code|pre|kbd|script|style|textarea|svg|button)\b.*?(?:</\1>|\Z)|!--.*?(?:-->|\Z)
    |(span|div)\ class="(?:mermaid|arithmatex)\b.*?(?:</\2>|\Z)|(?:"[^"]*+"|[^">])*+>?)""",
    re.A | re.I | re.S | re.X,
)
"""Links, code and tags."""
_BARE_ADDRESS = re.compile(
    r"""(?<![\w./@+-])(?P<web>(?:https?://|www\.)[\w[](?:&amp;|[^\s<>&"\u2010-\u206f\u3000-\u303f\uff00-\uffef])*+)
    |(?<![\w./@+:-])(?P<mail>[\w.+-]++@(?:[\w-]++\.)+[a-z]{2,}+)(?![\w-]|:\w)""",
    re.A | re.I | re.X,
)
"""An address also ends at the punctuation of Chinese and Japanese."""

MayInclude = Callable[[str, Path | None], bool]
"""Judges a snippet by its name in the page, and by its file. One from the web has no file."""


def _anything(name: str, file: Path | None) -> bool:
    return True


class HtmlConverter:
    def __init__(self, extensions: Sequence[str | Extension], settings: Settings) -> None:
        """The arguments are what `settings.with_defaults` gives."""
        extensions = [each for each in extensions if not isinstance(each, SnippetGuard)]
        markdown = self._markdown = Markdown(extensions=extensions, extension_configs=settings)
        self._blocks = BlockBuilder(markdown, settings)
        markdown.treeprocessors.register(InlineBuilder(markdown), "inline", 20)
        self._dialects = _Dialects(markdown)
        markdown.preprocessors.register(self._dialects, "dialects", -100)
        markdown.preprocessors.register(_NoPlaceholders(markdown), "normalize_whitespace", 30)
        markdown.preprocessors.deregister("html_block")
        _keep_text_in_braces(markdown)
        # Each element is looked up here several times, which is slow in a list.
        markdown.block_level_elements = cast(list[str], set(markdown.block_level_elements))
        self._may_include: MayInclude = _anything
        _guard_snippets(markdown, lambda name, file: self._may_include(name, file))

    def convert(
        self, text: str, *, mdx: bool = False, may_include: MayInclude = _anything
    ) -> tuple[str, list[Any]]:
        """The HTML of a page's body, and its headings as Python-Markdown's `toc_tokens`.

        `may_include` says which files and addresses pymdownx.snippets may put in, by default all.
        """
        self._dialects.mdx, self._may_include = mdx, may_include
        self._blocks.reset()
        html = without_stand_ins(without_link_marks(self._markdown.reset().convert(text)))
        if "markdown" in html:
            html = _MARKDOWN_ATTRIBUTE.sub(r"\1", _PARAGRAPH_IN_A_LINE_OF_TEXT.sub(r"\1\2", html))
        if _may_hold_address(text) and _may_hold_address(_NOT_TEXT.sub(" ", html)):
            html = _with_links(html)
        return html, _for_the_theme(getattr(self._markdown, "toc_tokens", []))


class SnippetGuard(Extension):
    """Guards pymdownx.snippets where MkDocs renders a page. `judge` gives the rule for the page at hand."""

    def __init__(self, judge: Callable[[], MayInclude]) -> None:
        super().__init__()
        self._judge = judge

    def __deepcopy__(self, memo: object) -> "SnippetGuard":
        """A plugin that copies the settings must not copy the whole site with them."""
        return self

    def extendMarkdown(self, md: Markdown) -> None:
        _guard_snippets(md, self._judge())


def _guard_snippets(markdown: Markdown, may_include: MayInclude) -> None:
    if "snippet" not in markdown.preprocessors:
        return
    snippets: Any = markdown.preprocessors["snippet"]
    find, download = snippets.get_snippet_path, snippets.download

    def allowed_file(name: str) -> str | None:
        file: str | None = find(name)
        return file if file and may_include(name, Path(os.path.normpath(Path.cwd() / file))) else None

    snippets.get_snippet_path = allowed_file
    snippets.download = lambda url: download(url) if may_include(url, None) else []
    snippets.download.cache_clear = download.cache_clear


def _may_hold_address(text: str) -> bool:
    return any(sign.search(text) for sign in _SIGNS_OF_AN_ADDRESS)


def _with_links(html: str) -> str:
    pieces, position = [], 0
    for markup in _NOT_TEXT.finditer(html):
        pieces += [_BARE_ADDRESS.sub(_as_link, html[position : markup.start()]), markup[0]]
        position = markup.end()
    return "".join(pieces) + _BARE_ADDRESS.sub(_as_link, html[position:])


def _as_link(found: re.Match[str]) -> str:
    """As on GitHub, punctuation and an unpaired bracket after an address are no part of it."""
    address = found[0]
    spare_brackets = address.count(")") - address.count("(")
    while address[-1] in "?!.,:;*_~'" or (address[-1] == ")" and (spare_brackets := spare_brackets - 1) >= 0):
        address = address[:-1]
    scheme = "mailto:" if found["mail"] else "http://" * address.startswith("www.")
    return f'<a href="{scheme}{address}">{address}</a>{found[0][len(address) :]}'


def _for_the_theme(headings: list[Any]) -> list[Any]:
    """Material writes each id into a link as it is, so they are escaped here."""
    return [
        {
            "level": each["level"],
            "id": escape(each["id"]),
            "name": without_stand_ins(each["name"]),
            "children": _for_the_theme(each["children"]),
        }
        for each in headings
    ]


class _NoPlaceholders(Preprocessor):
    """A page may not hold the marks of placeholders. Its tabs stay, so that it reads as in the checks."""

    def run(self, lines: list[str]) -> list[str]:
        return _RESERVED.sub("", "\n".join(lines)).split("\n")


class _Dialects(Preprocessor):
    """Runs last, when snippets and the like have been put in."""

    def __init__(self, markdown: Markdown) -> None:
        super().__init__(markdown)
        self.mdx = False
        self._toc = cast(TocTreeprocessor, markdown.treeprocessors["toc"])
        self._toc_marker = self._toc.marker

    def run(self, lines: list[str]) -> list[str]:
        text = as_shown("\n".join(lines), mdx=self.mdx).text
        # Without this, toc walks every element in search of its marker.
        self._toc.marker = self._toc_marker if self._toc_marker in text else ""
        if "]:" in text:
            for label, link in reference_definitions(to_commonmark(text), options=OPTIONS).items():
                self.md.references[reference_key(label)] = link["dest"], link["title"] or ""
        return [text]


def _keep_text_in_braces(markdown: Markdown) -> None:
    """attr_list takes any braces at the end of a heading, cell or paragraph for attributes, `{id}` too."""
    lists = markdown.treeprocessors["attr_list"]
    for name in ("HEADER_RE", "BLOCK_RE", "INLINE_RE"):
        setattr(lists, name, re.compile(getattr(lists, name).pattern.replace(r"\{", ATTRIBUTES_START, 1)))
