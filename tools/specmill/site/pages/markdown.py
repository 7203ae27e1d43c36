"""Builds the links, emphasis and code within each block from the parser's events.

Text in which an extension may find its syntax goes through Python-Markdown's patterns instead. Its links,
images and HTML are still the parser's.

Python-Markdown, with the checks' parser in place of its own.
"""

import os
import re
import string
from collections.abc import Callable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any, cast
from xml.etree.ElementTree import Element, SubElement

from markdown import Extension, Markdown, inlinepatterns
from markdown.extensions.toc import TocTreeprocessor
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import InlineProcessor
from markdown.util import ETX, STX, AtomicString, code_escape
from pyromark import events_with_range, reference_definitions

from specmill.core.markdown import NOTHING, with_cjk_emphasis
from specmill.docs.dialects import (
    ASKS_FOR_MARKDOWN,
    ATTRIBUTES_START,
    OPTIONS,
    as_shown,
    to_commonmark,
    without_stand_ins,
)
from specmill.site.pages.markdown_blocks import BlockBuilder, Settings

Event = tuple[Any, Any]
"""What the parser found, and its span in bytes."""

_MARKUP = re.compile(r"[*_`\[<&\\]|  \n")
_LEAD = "x\n    "
"""Makes every line of a text the continuation of a paragraph, whatever it starts with."""
_NEW_LINE = re.compile(r"\n\s*")
_ADDRESS = re.compile(
    r"(`++)[^`]*+\1|<[^<>]*+>|\]\([^()]*+|\]\[[^][]*+|(?<![A-Za-z0-9])(?P<bare>(?:https?://|www\.)[\w!#-;=?@~]*[A-Za-z0-9/])",
    re.A,
)
"""Finds a bare address, outside code, tags and the targets of links."""
_TAGS = {"Emphasis": "em", "Strong": "strong"}
_LINK_PATTERNS = (
    *("reference", "link", "image_link", "image_reference", "short_reference", "short_image_ref"),
    *("autolink", "automail", "html"),
)
_AFTER_ESCAPES = 175
_BEFORE_LINK_PATTERNS = 171
_OPENS, _CLOSES = "\ufdd8", "\ufdd9"
"""Around the text of a link, with its number. An earlier pattern may yet claim that, as part of a formula."""
_MARKS = re.compile(rf"{_OPENS}\d+:|{_CLOSES}")


def reference_key(label: str) -> str:
    """What a link's label is looked up by."""
    return " ".join(label.replace(NOTHING, "").casefold().split())


def without_link_marks(html: str) -> str:
    """Removes the marks around links that turned out to be in a formula or the like."""
    return _MARKS.sub("", html) if _OPENS in html or _CLOSES in html else html


class InlineBuilder(InlineProcessor):
    def __init__(self, markdown: Markdown) -> None:
        super().__init__(markdown)
        patterns: Any = markdown.inlinePatterns
        extensions = [each for each in patterns if _is_extension(each)]
        # An extension that has replaced one of these counts on the others.
        self._finds_links = not any(
            patterns[name] in extensions for name in _LINK_PATTERNS if name in patterns
        )
        for name in _LINK_PATTERNS if self._finds_links else ():
            patterns.deregister(name, strict=False)
        markdown.ESCAPED_CHARS = sorted({*string.punctuation, *markdown.ESCAPED_CHARS})
        patterns.register(inlinepatterns.SubstituteTagInlineProcessor(r"\\\n", "br"), "break", _AFTER_ESCAPES)
        self._ready = _ReadyElements(rf"{_OPENS}(\d+):[^{_OPENS}{_CLOSES}]*{_CLOSES}", markdown)
        patterns.register(self._ready, "commonmark", _BEFORE_LINK_PATTERNS)
        self._extensions = [each.getCompiledRegExp() for each in extensions]

    def run(self, tree: Element, ancestors: list[str] | None = None) -> Element:
        for parent in list(tree.iter()):
            children: list[Element] = []
            if self._has_markup(parent.text):
                parent.text, children = self._inline(parent.text or "", parent.tag)
            for child in parent:
                children.append(child)
                if self._has_markup(child.tail):
                    child.tail, following = self._inline(child.tail or "", parent.tag)
                    children += following
            parent[:] = children
        return tree

    def _has_markup(self, text: str | None) -> bool:
        if not text or isinstance(text, AtomicString):
            return False
        return bool(_MARKUP.search(text)) or self._is_for_extensions(text)

    def _is_for_extensions(self, text: str) -> bool:
        return any(pattern.search(text) for pattern in self._extensions)

    def _inline(self, text: str, tag: str) -> tuple[str | None, list[Element]]:
        """The text before the first element, and the elements."""
        if ("://" in text or "www." in text) and "magic-link" not in self.md.inlinePatterns:
            text = _ADDRESS.sub(_without_emphasis, text)
        source = _LEAD + _NEW_LINE.sub("\n    ", with_cjk_emphasis(text.strip()))
        events: list[Event] = list(events_with_range(source, broken_link_callback=self._definition))[3:-1]
        holder = Element(tag)
        holder.text = lead = text[: len(text) - len(text.lstrip())]
        data = source.encode()
        if self._is_for_extensions(text) or not self._build(holder, events, data):
            holder = self._through_patterns(tag, lead, events, data)
        _append(holder, text[len(text.rstrip()) :])
        if len(holder) and not holder[-1].tail and "}" in (holder.text or ""):
            # attr_list would take the text before the first element for the block's end.
            holder[-1].tail = NOTHING
        return holder.text, list(holder)

    def _definition(self, link: Any) -> tuple[str, str] | None:
        found = self.md.references.get(reference_key(link["reference"]))
        return (found[0], found[1] or "") if found else None

    def _build(self, holder: Element, events: list[Event], data: bytes) -> bool:
        """Returns False if stars are left that Python-Markdown may pair, as in `**Note:**text`."""
        open_elements, may_open, all_paired = [holder], False, True
        for event, span in events:
            current = open_elements[-1]
            if type(event) is str:
                if event == "HardBreak":
                    SubElement(current, "br")
                else:
                    _append(current, "\n")
            elif "Text" in event:
                text, start = event["Text"], span["start"]
                if data[start - 1] == ord("\\") or data[start] == ord("&"):
                    text = _literal(text[:1]) + text[1:]
                if "*" in text:
                    all_paired = all_paired and not (may_open and data[start - 1] not in b" \n")
                    may_open = may_open or data[span["end"] : span["end"] + 1].strip() != b""
                _append(current, text.replace("&", "&amp;"))
            elif "Code" in event:
                SubElement(current, "code").text = AtomicString(code_escape(event["Code"]))
            elif "InlineHtml" in event:
                _append(current, self.md.htmlStash.store(event["InlineHtml"]))
            elif "Start" in event:
                open_elements.append(_element(event["Start"]))
                current.append(open_elements[-1])
            elif open_elements.pop().tag == "img" and not any(each.tag == "img" for each in open_elements):
                current.set("alt", "".join(current.itertext()))
                current.text, current[:] = None, []
        return all_paired

    def _through_patterns(self, tag: str, lead: str, events: list[Event], data: bytes) -> Element:
        pieces, position, labels, ready = [lead], len(_LEAD), [], list[Element | str]()
        for own in _links_and_html(events) if self._finds_links else ():
            event, span = own[0]
            pieces.append(data[position : span["start"]].decode())
            position = span["end"]
            if "InlineHtml" in event:
                ready.append(self.md.htmlStash.store(event["InlineHtml"]))
            else:
                [details] = event["Start"].values()
                if details["link_type"].startswith("Collapsed") and data.startswith(b"[]", position):
                    position += 2
                element, label = self._link(own, data)
                labels.append((element, label))
                ready.append(element)
            pieces.append(f"{_OPENS}{len(ready) - 1}:{data[span['start'] : position].decode()}{_CLOSES}")
        self._ready.elements = ready
        root = Element("div")
        holder = SubElement(root, tag)
        holder.text = "".join([*pieces, data[position:].decode()]).replace("\n    ", "\n")
        super().run(root)
        for element, label in labels:
            element.text, element[:] = label
        return holder

    def _link(self, events: list[Event], data: bytes) -> tuple[Element, tuple[str | None, list[Element]]]:
        """An empty link or image, and its content, which the patterns are not to read a second time."""
        holder = Element("p")
        all_paired = self._build(holder, events, data)
        element = holder[0]
        content = element.text, list(element)
        start = events[0][1]["start"]
        if len(events) > 2 and data[start] == ord("["):
            label = data[start + 1 : events[-2][1]["end"]].decode()
            if self._is_for_extensions(label) or not all_paired:
                content = self._inline(label, "a")
        element.text, element[:] = None, []
        return element, content


class _ReadyElements(inlinepatterns.InlineProcessor):
    """Puts what the parser made of a link or a tag in the place of its marked text."""

    elements: Sequence[Element | str] = ()

    def handleMatch(self, m: re.Match[str], data: str) -> tuple[Element | str, int, int]:  # type: ignore[override]
        return self.elements[int(m[1])], m.start(), m.end()


def _without_emphasis(found: re.Match[str]) -> str:
    return re.sub("[_*]", r"\\\g<0>", found[0]) if found["bare"] else found[0]


def _is_extension(pattern: Any) -> bool:
    if isinstance(pattern, inlinepatterns.DelimiterProcessor):
        return not set(pattern.delimiters) <= {"*", "_"}
    # Extensions such as nl2br use the stock classes with a pattern of their own.
    is_stock = type(pattern).__module__ == inlinepatterns.__name__
    return not is_stock or pattern.pattern not in vars(inlinepatterns).values()


def _element(start: Any) -> Element:
    if type(start) is str:
        return Element(_TAGS[start])
    [(name, link)] = start.items()
    address = "mailto:" * (link["link_type"] == "Email") + link["dest_url"]
    element = Element("a" if name == "Link" else "img")
    element.set("href" if name == "Link" else "src", _attribute(address))
    if link["title"]:
        element.set("title", _attribute(link["title"]))
    return element


def _attribute(text: str) -> str:
    return text.replace("&", "&amp;").replace(STX, "")


def _literal(character: str) -> str:
    """An escaped character, in the form that no later step takes for markup."""
    if character in string.punctuation and character != "&":
        return f"{STX}{ord(character)}{ETX}"
    return character.replace(STX, "")


def _append(element: Element, text: str) -> None:
    if len(element):
        element[-1].tail = (element[-1].tail or "") + text
    else:
        element.text = (element.text or "") + text


def _links_and_html(events: list[Event]) -> Iterator[list[Event]]:
    """The events of each link, image and piece of HTML that is in no link."""
    first = depth = 0
    for index, (event, _) in enumerate(events):
        if type(event) is str:
            continue
        if type(event.get("Start")) is dict:
            first, depth = first if depth else index, depth + 1
        elif event.get("End") in ("Link", "Image"):
            depth -= 1
            if not depth:
                yield events[first : index + 1]
        elif "InlineHtml" in event and not depth:
            yield events[index : index + 1]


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
