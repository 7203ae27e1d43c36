"""Sentences as data, so that any format can print them and any language can translate them.

A template's English text is also its key for translation; `{0}` and `{1}` stand for its parts. Each package
lists its templates in one `StrEnum`, from which the site's PO files are kept complete.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

import msgspec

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
