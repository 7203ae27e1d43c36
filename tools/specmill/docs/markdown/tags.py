"""Finds the tags in a piece of HTML, and the files and pages that they refer to."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape
from html.parser import HTMLParser
from itertools import accumulate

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


@dataclass
class Tag:
    name: str
    """In lower case. That of an end tag starts with a slash."""
    attributes: dict[str, str]
    line: int = 0
    """Counted from 0."""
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
        """Each address that the tag refers to, with the attribute that holds it."""
        for name, value in self.attributes.items():
            if name == "srcset":
                yield from ((name, candidate[1]) for candidate in _CANDIDATE.finditer(value))
            elif name in PATH_ATTRIBUTES and (name != "data" or self.name == "object"):
                yield name, value.strip()

    def with_paths(self, replace: Callable[[str, str], str | None]) -> "Tag":
        """A copy whose addresses are what `replace` makes of each of `paths`. None removes one."""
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
    """The start and end tags, outside comments.

    Without `plain`, end tags, tags with at most a class and the permalinks of headings are left out. They
    are most of a page, so that is much quicker.
    """
    text = _MISREAD.sub(_HIDDEN, html).replace("--!>", "--> ")
    finder = _Finder(text if plain else _PLAIN.sub(_HIDDEN, text))
    finder.feed(finder.text)
    return finder.tags


class _Finder(HTMLParser):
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
