"""Builds the sentences of messages and reports.

`counted` and its neighbours format plain English. A sentence that the site also shows is a `Phrase` instead:
data that any format can print and any language can translate. A template's English text is its key for
translation, and `{0}` and `{1}` stand for its parts. Each package lists its templates in one `StrEnum`, from
which the site's PO files are kept complete.
"""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

import msgspec

_LONGEST_LIST, _START_OF_A_LIST = 30, 8
_MOST_OF_A_FOLDER = 3


def counted(count: int, noun: str) -> str:
    """Formats a count with its noun: `1 page`, or `1,200 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Lists up to `most` of the names, and says how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def with_folders_summed_up(names: Sequence[str], whole: str | None = None) -> list[str]:
    """Lists file names, with one line in place of the files of a folder that holds many.

    A folder that is called `whole` gets one line for everything below it.
    """
    folders: dict[str, list[str]] = {}
    for name in names:
        steps = name.split("/")[:-1]
        depth = steps.index(whole) + 1 if whole in steps else len(steps)
        folders.setdefault("/".join(steps[:depth]), []).append(name)
    lines = []
    for folder, files in folders.items():
        most = 1 if posixpath.basename(folder) == whole else _MOST_OF_A_FOLDER
        lines += [f"{folder}/ ({counted(len(files), 'file')})"] if folder and len(files) > most else files
    return lines


class Join(StrEnum):
    """The templates that join other spans into a list or a group."""

    AND = "{0} and {1}"
    OR = "{0} or {1}"
    COMMA = "{0}, {1}"
    SEMICOLON = "{0}; {1}"
    GROUP = "({0})"
    MORE = "{0} more"


class Code(msgspec.Struct, frozen=True, tag="code"):
    """A name or a value from a schema or a document."""

    text: str


class Text(msgspec.Struct, frozen=True, tag="text"):
    """Plain text that is the same in every language, such as a count."""

    text: str


class Link(msgspec.Struct, frozen=True, tag="link"):
    """The name of a type, which a format may link to its section."""

    name: str


class Phrase(msgspec.Struct, frozen=True, tag="phrase"):
    """A template with its parts."""

    template: str
    parts: tuple["Span", ...] = ()


class Series(msgspec.Struct, frozen=True, tag="series"):
    """A list of two or more spans. The template `between` joins all but the last, and `last` adds that."""

    items: tuple["Span", ...]
    between: str
    last: str


Span: TypeAlias = Code | Text | Link | Phrase | Series


def say(template: str, *parts: Span) -> Phrase:
    """Fills a template with its parts."""
    return Phrase(template, parts)


def series(spans: Iterable[Span], last: str, between: str = Join.COMMA) -> Span:
    """Makes a list such as "a, b and c" of one or more spans, without repeats."""
    items = tuple(dict.fromkeys(spans))
    return items[0] if len(items) == 1 else Series(items, between, last)


def with_long_lists_cut(span: Span) -> Span:
    """Shortens each very long list in the span to its first items and a count of the rest."""
    if isinstance(span, Phrase):
        return Phrase(span.template, tuple(map(with_long_lists_cut, span.parts)))
    if not isinstance(span, Series):
        return span
    items = span.items
    if len(items) > _LONGEST_LIST:
        items = (*items[:_START_OF_A_LIST], say(Join.MORE, Text(str(len(items) - _START_OF_A_LIST))))
    return Series(tuple(map(with_long_lists_cut, items)), span.between, span.last)


def leaves(span: Span) -> Iterator[Code | Text | Link]:
    """Yields the code, texts and links in a span, in order, without the templates around them."""
    if isinstance(span, Phrase | Series):
        for part in span.parts if isinstance(span, Phrase) else span.items:
            yield from leaves(part)
    else:
        yield span


@dataclass(frozen=True)
class Speller:
    """Renders spans in one format and language. Each function returns text that is safe in that format."""

    code: Callable[[str], str] = str
    link: Callable[[str], str] = str
    words: Callable[[str], str] = str
    """Translates a template into the reader's language."""
    text: Callable[[str], str] = str

    def __call__(self, span: Span) -> str:
        match span:
            case Code():
                return self.code(span.text)
            case Text():
                return self.text(span.text)
            case Link():
                return self.link(span.name)
            case Phrase():
                return self.words(span.template).format(*map(self, span.parts))
            case Series():
                *first, final = map(self, span.items)
                separator = self.words(span.between).format("", "")
                return self.words(span.last).format(separator.join(first), final)

    def sentence(self, span: Span) -> str:
        """Renders the span with a capital first letter, and adds no full stop."""
        text = self(span)
        return text[:1].upper() + text[1:]


plain = Speller()
"""Renders a span as English with no markup."""
