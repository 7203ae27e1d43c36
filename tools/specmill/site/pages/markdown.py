"""Converts a page that is written for GitHub to HTML.

Python-Markdown still runs the extensions, but the CommonMark parser that the checks use takes the place of
its own. Every patch of Python-Markdown and pymdownx is in this module. `tests/site/test_patches.py` has a
test for each, which fails when an upgrade moves what it relies on.
"""

import os
import re
import string
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import Any, cast
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown, inlinepatterns
from markdown.blockprocessors import BlockProcessor
from markdown.preprocessors import Preprocessor
from markdown.util import ETX, STX
from pymdownx.superfences import fence_div_format
from pyromark import reference_definitions

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.dialects import (
    ASKS_FOR_MARKDOWN,
    ATTRIBUTES_START,
    OPTIONS,
    as_shown,
    to_commonmark,
    without_stand_ins,
)
from specmill.docs.document import slugify
from specmill.repo.settings import SETTINGS_FILE
from specmill.site.pages.commonmark import BlockBuilder, InlineBuilder, reference_key, without_link_marks

MayInclude = Callable[[str, Path | None], bool]
"""Decides on a snippet by its name in the page, and by its file. One from the web has no file."""
_Options = dict[str, dict[str, Any]]
"""The options of each extension, by its name."""

_ADMONITION_TYPES = """note abstract info tip hint important success check question warning caution attention
    failure danger error bug example quote"""
DEFAULT_EXTENSIONS: _Options = {
    "admonition": {},
    "attr_list": {},
    "footnotes": {},
    "toc": {"permalink": True},
    "pymdownx.blocks.admonition": {},
    "pymdownx.blocks.details": {},
    "pymdownx.blocks.tab": {"alternate_style": True},
    "pymdownx.details": {},
    "pymdownx.highlight": {
        "extend_pygments_lang": [{"name": name, "lang": "json"} for name in ("jsonc", "jsonl")]
    },
    "pymdownx.quotes": {"callouts": True},
    "pymdownx.superfences": {"relaxed_headers": True},
    "pymdownx.tabbed": {"alternate_style": True},
    "pymdownx.tasklist": {"custom_checkbox": True},
    "pymdownx.tilde": {"subscript": False},
}

_REPLACED_BLOCKS = ("hashheader", "setextheader", "hr", "reference", "table", "markdown_block")
_REPLACED_LISTS = ("olist", "ulist", "indent")
_REPLACED_LINKS = (
    "reference",
    "link",
    "image_link",
    "image_reference",
    "short_reference",
    "short_image_ref",
    "autolink",
    "automail",
    "html",
)
_KNOWN_BLOCK_MODULES = (
    "markdown.",
    *(f"pymdownx.{name}" for name in ("blocks", "details", "quotes", "superfences", "tabbed")),
)
_KNOWN_BLOCK_SYNTAX = re.compile(r"\n(?:[ !?=/>:\n]|\[\^|\*\[|$)")
"""Matches the start of any line that a processor of `_KNOWN_BLOCK_MODULES` may take."""
_NUMBERING_OPTIONS = ("line_spans", "line_anchors", "anchor_linenums", "auto_title")
"""With one of these options of pymdownx.highlight, a code block's HTML may depend on the blocks before it."""
_RESERVED_CHARACTERS = re.compile(f"[{STX}{ETX}\r\ufdd0-\ufdef]")

_PARAGRAPH_IN_INLINE_CONTEXT = re.compile(
    r"""(<(?:(?:p|h[1-6]|li|d[dt]|t[dh]|summary|address)\b[^<>]*\smarkdown(?!=["']?block)"""
    r"""|\w+[^<>]*\smarkdown=["']?span)[^<>]*>)\s*<p>(.*?)</p>""",
    re.S,
)
"""Matches a paragraph within an element such as `<p markdown>`, where md_in_html would write none."""
_MARKDOWN_ATTRIBUTE = re.compile(rf"(<\w++[^<>]*?){ASKS_FOR_MARKDOWN.pattern}")
_AUTOLINK_HINTS = [
    re.compile(pattern) for pattern in (r"://(?<!\]\(https://)", r"www\.(?<!//www\.)", r"@(?<=\w@)")
]
"""One pattern for all three would be far slower, since it would start with no fixed text."""
_NOT_TEXT = re.compile(
    r"""<(?:(a|code|pre|kbd|script|style|textarea|svg|button)\b.*?(?:</\1>|\Z)|!--.*?(?:-->|\Z)
    |(span|div)\ class="(?:mermaid|arithmatex)\b.*?(?:</\2>|\Z)|(?:"[^"]*+"|[^">])*+>?)""",
    re.A | re.I | re.S | re.X,
)
"""Matches tags, comments, and the elements within which nothing is linked."""
_AUTOLINK = re.compile(
    r"""(?<![\w./@+-])(?P<web>(?:https?://|www\.)[\w[](?:&amp;|[^\s<>&"\u2010-\u206f\u3000-\u303f\uff00-\uffef])*+)
    |(?<![\w./@+:-])(?P<mail>[\w.+-]++@(?:[\w-]++\.)+[a-z]{2,}+)(?![\w-]|:\w)""",
    re.A | re.I | re.X,
)
"""Matches a bare URL or mail address. A URL also ends at Chinese and Japanese punctuation."""


def with_defaults(names: Sequence[str], options: Mapping[str, Any]) -> tuple[list[str], _Options]:
    """Adds the extensions that every site has to those of mkdocs.yml. Returns all names and options."""
    merged = {
        **options,
        **{name: default | options.get(name, {}) for name, default in DEFAULT_EXTENSIONS.items()},
    }
    merged["toc"] |= {"slugify": slugify, "separator": "-"}
    fences = merged["pymdownx.superfences"]
    fences["custom_fences"] = [
        *fences.get("custom_fences", ()),
        {"name": "mermaid", "class": "mermaid", "format": fence_div_format},
    ]
    # Two extensions cannot both have a block of one name.
    taken = {
        entry["name"] if isinstance(entry, dict) else entry
        for entry in merged["pymdownx.blocks.details"].get("types", ())
    }
    merged["pymdownx.blocks.admonition"].setdefault(
        "types", [name for name in _ADMONITION_TYPES.split() if name not in taken]
    )
    # Ours come last, or the built-in fenced_code would replace superfences.
    return [*(name for name in names if name not in DEFAULT_EXTENSIONS), *DEFAULT_EXTENSIONS], merged


class HtmlConverter:
    """Converts one page after another. Its arguments are what `with_defaults` returns."""

    def __init__(self, extensions: Sequence[str | Extension], options: _Options) -> None:
        # `convert` is told for each page what it may include, so it has its own guard.
        extensions = [extension for extension in extensions if not isinstance(extension, SnippetGuard)]
        markdown = self._markdown = Markdown(extensions=extensions, extension_configs=options)
        _guard_snippets(markdown, lambda name, file: self._may_include(name, file))
        self._blocks = _replace_block_parser(markdown, options)
        _replace_inline_parser(markdown)
        self._dialects = _Dialects(markdown)
        markdown.preprocessors.register(self._dialects, "dialects", -100)
        markdown.preprocessors.register(_DropReservedCharacters(markdown), "normalize_whitespace", 30)
        # attr_list would take any braces at the end of a heading, cell or paragraph for attributes.
        attr_list = markdown.treeprocessors["attr_list"]
        for name in ("HEADER_RE", "BLOCK_RE", "INLINE_RE"):
            pattern = getattr(attr_list, name).pattern.replace(r"\{", ATTRIBUTES_START, 1)
            setattr(attr_list, name, re.compile(pattern))
        # Each element is looked up here several times, which is slow in a list.
        markdown.block_level_elements = cast(list[str], set(markdown.block_level_elements))

    def convert(
        self, text: str, *, mdx: bool = False, may_include: MayInclude = lambda *_: True
    ) -> tuple[str, list[Any]]:
        """Returns the HTML of a page's body, and its headings as Python-Markdown's `toc_tokens`.

        `may_include` decides which files and URLs pymdownx.snippets may include.
        """
        self._dialects.mdx = mdx
        self._may_include: MayInclude = may_include
        self._blocks.reset()
        html = without_stand_ins(without_link_marks(self._markdown.reset().convert(text)))
        if "markdown" in html:
            html = _MARKDOWN_ATTRIBUTE.sub(r"\1", _PARAGRAPH_IN_INLINE_CONTEXT.sub(r"\1\2", html))
        if _may_have_autolink(text) and _may_have_autolink(_NOT_TEXT.sub(" ", html)):
            html = _with_autolinks(html)
        return html, _toc_for_theme(getattr(self._markdown, "toc_tokens", []))


def _toc_for_theme(headings: list[Any]) -> list[Any]:
    """Escapes the headings' ids, since Material writes each into a link as it is."""
    return [
        {
            "level": heading["level"],
            "id": escape(heading["id"]),
            "name": without_stand_ins(heading["name"]),
            "children": _toc_for_theme(heading["children"]),
        }
        for heading in headings
    ]


# Bare URLs and mail addresses become links, as on GitHub


def _may_have_autolink(text: str) -> bool:
    return any(hint.search(text) for hint in _AUTOLINK_HINTS)


def _with_autolinks(html: str) -> str:
    pieces, position = [], 0
    for markup in _NOT_TEXT.finditer(html):
        pieces += [_AUTOLINK.sub(_autolink, html[position : markup.start()]), markup[0]]
        position = markup.end()
    return "".join(pieces) + _AUTOLINK.sub(_autolink, html[position:])


def _autolink(match: re.Match[str]) -> str:
    """Makes a link of a match of `_AUTOLINK`. Punctuation and unpaired brackets at its end stay outside."""
    url = match[0]
    spare_brackets = url.count(")") - url.count("(")
    while url[-1] in "?!.,:;*_~'" or (url[-1] == ")" and (spare_brackets := spare_brackets - 1) >= 0):
        url = url[:-1]
    scheme = "mailto:" if match["mail"] else "http://" * url.startswith("www.")
    return f'<a href="{scheme}{url}">{url}</a>{match[0][len(url) :]}'


# The patches of Python-Markdown


class _DropReservedCharacters(Preprocessor):
    """Replaces `normalize_whitespace`. That would also expand tabs, which the checks' parser gets to see."""

    def run(self, lines: list[str]) -> list[str]:
        return _RESERVED_CHARACTERS.sub("", "\n".join(lines)).split("\n")


class _Dialects(Preprocessor):
    """Turns MDX and `<div markdown>` into plain Markdown, and collects the definitions of reference links.

    It runs last, when snippets and the like have been included.
    """

    mdx = False

    def __init__(self, markdown: Markdown) -> None:
        super().__init__(markdown)
        self._toc = cast(Any, markdown.treeprocessors["toc"])
        self._toc_marker = self._toc.marker

    def run(self, lines: list[str]) -> list[str]:
        text = as_shown("\n".join(lines), mdx=self.mdx).text
        # If it has a marker, toc walks every element in search of it.
        self._toc.marker = self._toc_marker if self._toc_marker in text else ""
        if "]:" in text:
            for label, link in reference_definitions(to_commonmark(text), options=OPTIONS).items():
                self.md.references[reference_key(label)] = link["dest"], link["title"] or ""
        return [text]


def _replace_block_parser(markdown: Markdown, options: _Options) -> BlockBuilder:
    """Removes the processors for standard Markdown's blocks, and puts a `BlockBuilder` in their place."""
    parser, processors = markdown.parser, markdown.parser.blockprocessors
    builder = BlockBuilder(parser, _take_over_fences(markdown, options))
    markdown.preprocessors.deregister("html_block")
    has_lettered_lists = "pymdownx.fancylists" in type(processors["olist"]).__module__
    for name in _REPLACED_BLOCKS + (() if has_lettered_lists else _REPLACED_LISTS):
        processors.deregister(name, strict=False)
    modules = [type(processor).__module__ for processor in processors]
    for module in modules:
        if not module.startswith(("markdown.", "pymdownx.")):
            message = f"{module} has a block syntax of its own, which pages written for GitHub cannot have."
            fix = f'Set `markdown = "mkdocs"` under [docs] in {SETTINGS_FILE}, or do without it.'
            raise SpecmillError(Finding(RuleName.MKDOCS_CONFIG, message, fix=fix))
    # It runs after every extension, and just before the processor for paragraphs, which has priority 10.
    processors.register(builder, "commonmark", 11)
    if all(module.startswith(_KNOWN_BLOCK_MODULES) for module in modules):
        processors.register(_PlainBlocks(builder), "plain", 1000)
    # The stock method splits a text at blank lines. Extensions call it for the content of their blocks.
    parser.parseChunk = lambda parent, text: parser.parseBlocks(parent, builder.split(text))  # type: ignore[method-assign]
    return builder


def _replace_inline_parser(markdown: Markdown) -> None:
    """Puts an `InlineBuilder` in the place of the stock processor, and of its patterns for links and HTML."""
    patterns: Any = markdown.inlinePatterns
    from_extensions = [pattern for pattern in patterns if _is_from_extension(pattern)]
    # An extension that has replaced one of these patterns counts on the others.
    parses_links = not any(patterns[name] in from_extensions for name in _REPLACED_LINKS if name in patterns)
    for name in _REPLACED_LINKS if parses_links else ():
        patterns.deregister(name, strict=False)
    builder = InlineBuilder(
        markdown, [pattern.getCompiledRegExp() for pattern in from_extensions], parses_links
    )
    markdown.treeprocessors.register(builder, "inline", 20)
    # In CommonMark a backslash escapes any punctuation, and makes a line break at the end of a line.
    markdown.ESCAPED_CHARS = sorted({*string.punctuation, *markdown.ESCAPED_CHARS})
    # Both run after the pattern for escapes, which has priority 180, and before those for links, from 170.
    patterns.register(inlinepatterns.SubstituteTagInlineProcessor(r"\\\n", "br"), "break", 175)
    patterns.register(builder.link_pattern, "commonmark", 171)


def _is_from_extension(pattern: Any) -> bool:
    """Tells an extension's inline pattern from a stock one. Python-Markdown does not record who added it."""
    if isinstance(pattern, inlinepatterns.DelimiterProcessor):
        return not set(pattern.delimiters) <= {"*", "_"}
    # Extensions such as nl2br use a stock class with a regular expression of their own.
    is_stock_class = type(pattern).__module__ == inlinepatterns.__name__
    return not is_stock_class or pattern.pattern not in vars(inlinepatterns).values()


# The patches of pymdownx


class _PlainBlocks(BlockProcessor):
    """Takes the blocks without any extension's syntax, which are most, before each extension tests them.

    It takes none within an open `///` block, since pymdownx.blocks collects all those itself.
    """

    def __init__(self, builder: BlockBuilder) -> None:
        super().__init__(builder.parser)
        self._builder = builder
        self._paragraphs = self.parser.blockprocessors["paragraph"]
        self._open_blocks = cast(Any, self.parser.blockprocessors["blocks"]).stack

    def test(self, parent: Element, block: str) -> bool:
        return (
            not self._open_blocks
            and not _KNOWN_BLOCK_SYNTAX.search(f"\n{block}")
            and self._builder.is_parsed(block)
        )

    def run(self, parent: Element, blocks: list[str]) -> None:
        processor = self._builder if self._builder.test(parent, blocks[0]) else self._paragraphs
        processor.run(parent, blocks)


def _take_over_fences(markdown: Markdown, options: _Options) -> Callable[[str, str], str]:
    """Stops superfences from searching the page, and returns a function that has it render one block.

    That function takes the text after the opening fence and the code, and returns a placeholder for the HTML.
    """
    superfences: Any = markdown.preprocessors["fenced_code_block"]
    keeps_tabs = options["pymdownx.superfences"].get("preserve_tabs")
    # The preprocessor stays registered, since superfences looks it up by name.
    stock_run: Callable[[list[str]], list[str]] = superfences.run
    superfences.run = list
    markdown.preprocessors.deregister("fenced_raw_block", strict=False)
    default_fence = superfences.extension.superfences[0]
    if not any(map(options["pymdownx.highlight"].get, _NUMBERING_OPTIONS)):
        default_fence["formatter"] = _cached_formatter(default_fence["formatter"])

    def render_fence(info: str, code: str) -> str:
        fence = "~" * max([3, *(len(run) + 1 for run in re.findall("~+", code))])
        lines = (code if keeps_tabs else code.expandtabs(4)).removesuffix("\n").split("\n")
        rendered = stock_run([f"{fence} {info}", *lines, fence])
        if len(rendered) > 1:
            # superfences leaves a block as it is if it cannot read the options.
            rendered = stock_run([fence, *lines, fence])
        return rendered[0]

    return render_fence


def _cached_formatter(highlight: Callable[..., str]) -> Callable[..., str]:
    """Highlights a code block without options only once, although every translation repeats it."""
    cached = lru_cache(maxsize=1024)(
        lambda **block: highlight(**block, options={}, classes=[], id_value="", attrs={})
    )

    def formatter(src: str, language: str, md: Markdown, **rest: Any) -> str:
        if any(rest.values()):
            return highlight(src=src, language=language, md=md, **rest)
        return cached(src=src, language=language, md=md)

    return formatter


class SnippetGuard(Extension):
    """Guards pymdownx.snippets where MkDocs renders a page. `current_rule` returns the rule for that page."""

    def __init__(self, current_rule: Callable[[], MayInclude]) -> None:
        super().__init__()
        self._current_rule = current_rule

    def __deepcopy__(self, memo: object) -> "SnippetGuard":
        """Keeps a plugin that copies the settings from copying the whole site with them."""
        return self

    def extendMarkdown(self, md: Markdown) -> None:
        _guard_snippets(md, self._current_rule())


def _guard_snippets(markdown: Markdown, may_include: MayInclude) -> None:
    """Wraps the two methods by which pymdownx.snippets gets a file or a URL. It has no hook for that."""
    if "snippet" not in markdown.preprocessors:
        return
    snippets: Any = markdown.preprocessors["snippet"]
    find, download = snippets.get_snippet_path, snippets.download

    def find_allowed(name: str) -> str | None:
        file: str | None = find(name)
        return file if file and may_include(name, Path(os.path.normpath(Path.cwd() / file))) else None

    snippets.get_snippet_path = find_allowed
    snippets.download = lambda url: download(url) if may_include(url, None) else []
    snippets.download.cache_clear = download.cache_clear
