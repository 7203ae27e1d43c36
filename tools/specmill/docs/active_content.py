"""Finds active content: whatever runs, loads another page, takes input or restyles the page that it is on.

A translation may have only the active content of its source. This module finds it for reports, with the HTML
tag reader that it needs. What keeps it off the site is `site.pages.sanitize`, and for diagrams the theme's
`page.js`. Neither depends on anything being found here.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from html import escape
from html.parser import HTMLParser
from itertools import accumulate
from pathlib import Path
from xml.parsers import expat

import msgspec
from nh3 import ALLOWED_URL_SCHEMES

from specmill.core.files import digest
from specmill.core.findings import Finding, RuleName
from specmill.repo.mkdocs_yml import MkDocsYml, entries_of

RAW_TEXT = ("script", "style", "textarea", "iframe", "noscript", "noembed", "noframes", "xmp")
"""The elements whose content a browser takes as text, and not as more tags."""
VOID_TAGS = ("area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")
"""The elements of a page's body that have no content, and so no end tag."""
PATH_ATTRIBUTES = ("href", "xlink:href", "src", "srcset", "poster", "data")

_HIDDEN = "\ufdd0"
"""Stands for a `<` that the parser is to pass over."""
# A browser ends these three at once, where Python's parser would read on or raise.
_MISREAD = re.compile(r"<(?=!\[|!---?>)")
_NOT_RAW = rf"(?!(?i:{'|'.join(RAW_TEXT)}))"
_PERMALINK = 'a class="headerlink" href="#'
_PLAIN = re.compile(rf'<(?=/span>|/?{_NOT_RAW}\w++(?: class="[\w -]*+")?>|{_PERMALINK})')
_CANDIDATE = re.compile(r"([^\s,]\S*?)(?:,+(?!\S)|(?!\S)([^,]*))")
"""Finds each URL in a `srcset`, with the size after it."""


@dataclass
class Tag:
    """One start or end tag in a piece of HTML."""

    name: str
    """The name in lower case. An end tag's starts with a slash."""
    attributes: dict[str, str]
    line: int = 0
    """The line, counted from 0."""
    start: int = 0
    end: int = 0
    """For an element of `RAW_TEXT`, this is past its end tag."""
    text: str = ""
    """The content of an element of `RAW_TEXT`."""
    closed: bool = False
    """Whether it ends in `/>`."""

    def __str__(self) -> str:
        attributes = "".join(
            f' {name}="{escape(value)}"' if value else f" {name}" for name, value in self.attributes.items()
        )
        rest = f"{self.text}</{self.name}>" if self.name in RAW_TEXT and not self.closed else ""
        return f"<{self.name}{attributes}{' /' * self.closed}>{rest}"

    def paths(self) -> Iterator[tuple[str, str]]:
        """Yields each URL that the tag refers to, with the name of the attribute that holds it."""
        for name, value in self.attributes.items():
            if name == "srcset":
                yield from ((name, candidate[1]) for candidate in _CANDIDATE.finditer(value))
            elif name in PATH_ATTRIBUTES and (name != "data" or self.name == "object"):
                yield name, value.strip()

    def with_paths(self, replace: Callable[[str, str], str | None]) -> "Tag":
        """Returns a copy with each URL replaced by `replace(attribute, url)`. None removes the URL."""
        values: dict[str, str | None] = dict(self.attributes)
        for name, path in dict(self.paths()).items():
            if name == "srcset":
                urls = ((replace(name, url), size) for url, size in _CANDIDATE.findall(self.attributes[name]))
                values[name] = ", ".join(url + size for url, size in urls if url) or None
            else:
                values[name] = replace(name, path)
        attributes = {name: value for name, value in values.items() if value is not None}
        return Tag(self.name, attributes, text=self.text, closed=self.closed)


def find_tags(html: str, *, plain: bool = True) -> list[Tag]:
    """Lists the start and end tags outside comments.

    Without `plain`, it leaves out end tags, tags with at most a class, and the permalinks of headings. They
    are most of a page, so that is much quicker.
    """
    text = _MISREAD.sub(_HIDDEN, html).replace("--!>", "--> ")
    finder = _Finder(text if plain else _PLAIN.sub(_HIDDEN, text))
    finder.feed(finder.text)
    return finder.tags


class _Finder(HTMLParser):
    """Collects the tags of a text, with their offsets."""

    CDATA_CONTENT_ELEMENTS = RAW_TEXT  # type: ignore[misc]

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text
        self.tags: list[Tag] = []
        self._line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def _position(self) -> tuple[int, int]:
        line, column = self.getpos()
        return line - 1, self._line_starts[line - 1] + column

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        line, start = self._position()
        attributes: dict[str, str] = {}
        for name, value in attrs:
            attributes.setdefault(name, (value or "").replace(_HIDDEN, "<"))
        self.tags.append(Tag(tag, attributes, line, start, start + len(self.get_starttag_text() or "")))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        self.tags[-1].closed = True

    def handle_endtag(self, tag: str) -> None:
        line, start = self._position()
        end = self.text.index(">", start) + 1
        if tag in RAW_TEXT and self.tags and self.tags[-1].name == tag:
            element = self.tags[-1]
            element.text, element.end = self.text[element.end : start].replace(_HIDDEN, "<"), end
        else:
            self.tags.append(Tag(f"/{tag}", {}, line, start, end))


ACTIVE_ELEMENTS = frozenset(
    {*RAW_TEXT, "applet", "embed", "frame", "frameset", "object", "base", "link", "meta", "plaintext"}
    | {"form", "button", "select", "input", "animate", "set", "handler"}
)
WORDING_ATTRIBUTES = frozenset(
    {"alt", "title", "placeholder", "aria-label", "lang", "dir", "class", "id", "width", "height"}
)
"""These may differ from the source's even on an active element."""
LOADING_DIAGRAM = "a diagram's image or style from another host"
"""The `what` of a diagram that loads something. The URL is its `key`."""

_PROGRAMS = (".html", ".htm", ".shtml", ".mht", ".mhtml", ".js", ".mjs", ".cjs", ".css", ".wasm", ".svgz")
_STARTS_AS_XML = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*<")
_NEVER_XML = (".txt", ".md", ".mdx")
_SCHEME = re.compile(r"[\0- ]*([a-z][a-z0-9+.-]*):", re.I)
_BREAKS = str.maketrans("", "", "\t\n\r")
_PLAIN_DECLARATION = re.compile(
    r"""(?:text-align|vertical-align|direction|unicode-bidi|float|clear|font-style|font-weight)\s*:\s*[a-z-]+
    |(?:max-)?width\s*:\s*(?:(?:[0-9]{1,2}|100)%|[1-9][0-9]{1,2}px|auto)|height\s*:\s*auto
    |border\s*:\s*(?:0|none)|(?:margin|padding)(?:-[a-z]+)?\s*:(?:\s*(?:[0-9]{1,2}px|[0-4]r?em|0|auto)(?!\S)){1,4}|""",
    re.A | re.I | re.X,
)
"""The CSS that a translation may add. None of it can load anything, hide text, or cover an element."""
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|([0-9a-f]{1,6}) ?|([^\n]))", re.I)
"""An escaped character in YAML, JSON or CSS."""
_MERMAID_ENTITY = re.compile(r"(?<!&)#(?:([0-9]{1,7})|([a-z]+));", re.I)
_DIAGRAM_SETTINGS = re.compile(
    r"""\A\s*---\n(?s:.*?)\n\s*---|%%\{(?s:.*?)(?:\}%%|\Z)|@\{(?:"[^"]*"|[^}])*+|<[a-z][^<>]*+
    |(?:^|;)[ \t]*(?:classDef|style|linkStyle|properties|Update\w+Style)\b.*""",
    re.I | re.M | re.X,
)
"""The parts of a diagram that are no label: front matter, directives, a shape's data, HTML and styles."""
_LOADED = re.compile(
    r"""(?:\b(?:img|icon)["']?\s*:(?:\s*[!&]\S{0,99})?|\b(?:url|src|image|image-set)\(|@import
    |<(?!a\b)\w[^<>]*\b(?:src|srcset|href|poster|background)\s*=)
    [\s"'|>-]*+(?=https?:|[/\\]{2})((?<=["'])[^\s"']+|[^\s"'<>)},]+)""",
    re.I | re.X,
)
_TEMPLATE_PLUGINS = re.compile("macros|jinja|templat|extradata|include-markdown|table-reader|variables")
_TEMPLATE_MARKS = (
    ("j2_variable_start_string", "j2_variable_end_string", "{{", "}}"),
    ("j2_block_start_string", "j2_block_end_string", "{%", "%}"),
    ("opening_tag", "closing_tag", "{%", "%}"),
)
"""The options that set how a tag starts and ends, and their defaults."""
_RAW = re.compile(r"\W+(end)?raw\W+")
_DIRECTIVES = {
    "markdown-exec": r"(?P<fence>`{3,}|~{3,})[^\n]*\bexec=.*?(?:\n[\s>]*(?P=fence)[^\S\n]*(?=\n)|\Z)"
    r"|`#![^`]*`",
    "markdown_include|mdx_include": r"\{![^\n]*?!\}",
    "codeinclude": r"<!--codeinclude-->.*?(?:<!--/codeinclude-->|\Z)",
    "neoteroi": r"\[OAD\([^\n]*",
    "mkdocstrings|mkdoxy|mkdocs.(?:click|typer)": r":::[^\S\n]*[\w.][^\n]*(?:\n[ \t>]+[\w:-][^\n]*)*",
}
"""The syntax that runs code or includes a file, keyed by a pattern for the plugins that act on it."""
_WORD_OR_SIGN = re.compile(r"\w+|\S")
_HEADING_OPTION = re.compile(r"\n\s+(?:heading|toc_label):.*")


class Active(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One piece of active content. Two with the same `key` do the same."""

    line: int
    what: str
    key: str


def scheme_of(url: str) -> str:
    """Returns a URL's scheme as a browser reads it. It is empty for a relative URL."""
    scheme = _SCHEME.match(url.translate(_BREAKS))
    return scheme[1].lower() if scheme else ""


def is_plain_address(url: str, *, image: bool) -> bool:
    """Tells whether following or showing the URL runs nothing."""
    scheme = scheme_of(url)
    return not scheme or scheme in ALLOWED_URL_SCHEMES or (image and url.startswith("data:image/"))


def is_plain_style(style: str) -> bool:
    """Tells whether a `style` attribute only lays out text within the flow of the page."""
    return all(_PLAIN_DECLARATION.fullmatch(declaration.strip()) for declaration in style.split(";"))


def element_key(tag: Tag) -> str:
    """Returns a key that is equal for two active elements that differ only in wording and white space."""
    settings = sorted(item for item in tag.attributes.items() if item[0] not in WORDING_ATTRIBUTES)
    is_label = tag.name == "iframe"
    return digest(tag.name, ascii(settings), "" if is_label else " ".join(tag.text.split()))[:16]


def active_in(tag: Tag, line: int) -> Iterator[Active]:
    """Yields the active content of one tag."""
    is_switch = tag.name == "input" and tag.attributes.get("type") in ("checkbox", "radio")
    if tag.name in ACTIVE_ELEMENTS and not is_switch:
        yield Active(line, f"a <{tag.name}> element", element_key(tag))
        return
    if is_drawn_by_theme(tag.name, tag.attributes.get("class", "")):
        yield Active(line, 'a <pre class="mermaid">', "pre.mermaid")
    for name, value in tag.attributes.items():
        if name.startswith("on") or (name == "style" and not is_plain_style(value)):
            yield Active(line, f"the attribute {name}", f"{name}={value}")
    for name, url in tag.paths():
        if not is_plain_address(url, image=name != "href" or tag.name == "image"):
            yield Active(line, f"a {scheme_of(url)}: address", url)


def is_drawn_by_theme(element: str, classes: str) -> bool:
    """Tells whether Material would draw the element as a diagram, unguarded and with a remote Mermaid."""
    return element == "pre" and "mermaid" in classes.split()


def active_in_diagram(text: str, first_line: int) -> Iterator[Active]:
    """Yields the URLs on other hosts that a Mermaid diagram loads. Links and mere text load nothing."""

    def character(escape: re.Match[str]) -> str:
        return escape[4] or chr(min(int(escape[1] or escape[2] or escape[3], 16), 0xD7FF))

    def plain(line: str) -> str:
        with_entities = _MERMAID_ENTITY.sub(lambda match: f"&{match[2] or '#' + match[1]};", line)
        return _ESCAPE.sub(character, html.unescape(with_entities)).translate(_BREAKS)

    lines = ("" if re.match(r"\s*%%(?!\{)", line) else plain(line) for line in text.split("\n"))
    diagram = "\n".join(lines)
    line, position = first_line, 0
    for part in _DIAGRAM_SETTINGS.finditer(diagram):
        for match in _LOADED.finditer(diagram, *part.span()):
            line, position = line + diagram.count("\n", position, match.start(1)), match.start(1)
            yield Active(line, LOADING_DIAGRAM, match[1])


def template_syntax(mkdocs: MkDocsYml) -> re.Pattern[str] | None:
    """Returns a pattern for what makes the repo's plugins run code or read a file, even in code blocks."""
    engines = [options for name, options in mkdocs.plugins.items() if _TEMPLATE_PLUGINS.search(name)]
    hooks = [path for path in mkdocs.named_paths if path.suffix == ".py" and path.is_file()]
    engines += [{} for path in hooks if b"jinja2" in path.read_bytes()]
    marks = {
        (str(options.get(start, usual_start)), str(options.get(end, usual_end)))
        for options in engines
        for start, end, usual_start, usual_end in _TEMPLATE_MARKS
    }
    patterns = [rf"{re.escape(start)}.*?(?:{re.escape(end)}|\Z)" for start, end in sorted(marks)]
    names = " ".join([*mkdocs.plugins, *entries_of(mkdocs.settings.get("markdown_extensions"))])
    patterns += [syntax for readers, syntax in _DIRECTIVES.items() if re.search(readers, names)]
    return re.compile("|".join(patterns), re.S) if patterns else None


def active_in_template(text: str, syntax: re.Pattern[str] | None) -> Iterator[Active]:
    """Yields the template tags of a text. A tag within `{% raw %}` is only shown, so its key differs."""
    line, position, is_raw = 1, 0, False
    for tag in syntax.finditer(text) if syntax else ():
        line, position = line + text.count("\n", position, tag.start()), tag.start()
        if raw := _RAW.fullmatch(tag[0]):
            is_raw = not raw[1]
        else:
            words = _HEADING_OPTION.sub("", tag[0]) if tag[0].startswith(":::") else tag[0]
            yield Active(line, "a template tag", f"{is_raw} {_WORD_OR_SIGN.findall(words)}")


def added_findings(translation: Iterable[Active], source: Iterable[Active], path: Path) -> list[Finding]:
    """Returns an error for each piece of a translation's active content that its source lacks."""
    allowed = {active.key for active in source}
    added = dict.fromkeys((active.line, active.what) for active in translation if active.key not in allowed)
    fix = "Remove it, or copy it from the source unchanged."
    return [
        Finding(RuleName.ACTIVE_CONTENT, f"This has {what} that the source lacks.", path, line, fix=fix)
        for line, what in added
    ]


def file_finding(path: Path, source: Path | None) -> Finding | None:
    """Returns an error if a translation's file, other than a page, has active content that its source lacks.

    `source` is the base language's file of the same name.
    """
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        is_xml = suffix not in _NEVER_XML and _STARTS_AS_XML.match(file.read(4096) + b"<")
    if not (is_xml or suffix in _PROGRAMS):
        return None
    data, original = path.read_bytes(), source.read_bytes() if source else b""
    # Jekyll makes a page of a file that has only front matter.
    if data.split() in (original.split(), []) or (
        suffix == ".html" and re.fullmatch(rb"---[^<]*---\s*", data)
    ):
        return None
    if suffix in _PROGRAMS:
        message = f"A translation's {suffix} file can run on the site, and the source has no such file."
        fix = "Delete it, or move it to the base language's files."
        return Finding(RuleName.ACTIVE_CONTENT, message, path, fix=fix)
    return next(iter(added_findings(_active_in_xml(data), _active_in_xml(original), path)), None)


def _active_in_xml(data: bytes) -> list[Active]:
    """Lists the active content of an SVG or XML file. Styles are harmless there, as they stay within it."""
    parser = expat.ParserCreate(namespace_separator=" ")
    tags: list[Tag] = []

    def local(name: str) -> str:
        return name.rpartition(" ")[2].lower()

    def start(name: str, attributes: dict[str, str]) -> None:
        element, line = local(name), parser.CurrentLineNumber
        if element == "script":
            # A script's code may be in any child, so it equals the source's only if the whole file does.
            tags.append(Tag(element, {}, line, text=digest(data)))
        elif element in ACTIVE_ELEMENTS - {"style"}:
            tags.append(Tag(element, attributes, line))
        elif element != "style":
            # Each attribute gets its own tag, since `href` and `xlink:href` have the same local name.
            singles = (Tag(element, {local(key): value}, line) for key, value in attributes.items())
            tags.extend(tag for tag in singles if "style" not in tag.attributes)

    def instruction(target: str, text: str) -> None:
        if target == "xml-stylesheet":
            tags.append(Tag("link", {"href": text}, parser.CurrentLineNumber))

    parser.StartElementHandler, parser.ProcessingInstructionHandler = start, instruction
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, ValueError, LookupError):
        return [Active(parser.CurrentLineNumber, "ill-formed XML", digest(data))]
    return [active for tag in tags for active in active_in(tag, tag.line)]
