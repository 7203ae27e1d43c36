"""English for messages.

Sentences as data, so that any format can print them and any language can translate them.

A template's English text is also its key for translation; `{0}` and `{1}` stand for its parts. Each package
lists its templates in one `StrEnum`, from which the site's PO files are kept complete.
"""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

import msgspec

_MOST_OF_A_FOLDER = 3


def counted(count: int, noun: str) -> str:
    """`1 page`, or `1,200 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Up to `most` of the names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def with_folders_summed_up(names: Sequence[str], whole: str | None = None) -> list[str]:
    """The names of files, with one line for a folder that holds many.

    A folder that is called `whole` gets one line for all that lies below it.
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


_LONGEST_LIST, _START_OF_A_LIST = 30, 8


class Join(StrEnum):
    """The templates that put other spans together."""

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
    """Two or more spans: the template `between` joins all but the last, and `last` adds that."""

    items: tuple["Span", ...]
    between: str
    last: str


Span: TypeAlias = Code | Text | Link | Phrase | Series


def say(template: str, *parts: Span) -> Phrase:
    return Phrase(template, parts)


def series(spans: Iterable[Span], last: str, between: str = Join.COMMA) -> Span:
    """One or more spans as a list in a sentence, without repeats."""
    items = tuple(dict.fromkeys(spans))
    return items[0] if len(items) == 1 else Series(items, between, last)


def with_long_lists_cut(span: Span) -> Span:
    """The span with each very long list cut to its start and a count. Any other span is returned as it is."""
    if isinstance(span, Phrase):
        return Phrase(span.template, tuple(map(with_long_lists_cut, span.parts)))
    if not isinstance(span, Series):
        return span
    items = span.items
    if len(items) > _LONGEST_LIST:
        items = (*items[:_START_OF_A_LIST], say(Join.MORE, Text(str(len(items) - _START_OF_A_LIST))))
    return Series(tuple(map(with_long_lists_cut, items)), span.between, span.last)


def leaves(span: Span) -> Iterator[Code | Text | Link]:
    """All in the span that is no template, in order."""
    if isinstance(span, Phrase | Series):
        for part in span.parts if isinstance(span, Phrase) else span.items:
            yield from leaves(part)
    else:
        yield span


@dataclass(frozen=True)
class Speller:
    """Prints spans in one format and language. Each function returns text that is safe for that format."""

    code: Callable[[str], str] = str
    link: Callable[[str], str] = str
    words: Callable[[str], str] = str
    """Gives a template in the reader's language."""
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
        """With a capital letter, and no full stop."""
        text = self(span)
        return text[:1].upper() + text[1:]


plain = Speller()
"""Prints a span as English with no markup."""
