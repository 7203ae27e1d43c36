"""Sentences about a schema that any format can print and any language can translate."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias


class Say(StrEnum):
    """Every template. Its English text is also its key for translation; `{0}` and `{1}` are its parts."""

    AND = "{0} and {1}"
    OR = "{0} or {1}"
    COMMA = "{0}, {1}"
    SEMICOLON = "{0}; {1}"
    GROUP = "({0})"

    ANY_VALUE = "any value"
    NO_VALUE = "no value"
    ARRAY_OF = "array of {0}"
    MAP_OF = "map of {0}"
    TUPLE = "array of {0}, in this order"
    TUPLE_THEN = "array of {0}, then any number of {1}"

    MINIMUM = "at least {0}"
    MAXIMUM = "at most {0}"
    EXCLUSIVE_MINIMUM = "more than {0}"
    EXCLUSIVE_MAXIMUM = "less than {0}"
    MULTIPLE_OF = "a multiple of {0}"
    MIN_LENGTH = "length at least {0}"
    MAX_LENGTH = "length at most {0}"
    PATTERN = "matches {0}"
    FORMAT = "format {0}"
    MIN_ITEMS = "number of items at least {0}"
    MAX_ITEMS = "number of items at most {0}"
    UNIQUE_ITEMS = "no repeated items"
    MIN_PROPERTIES = "number of fields at least {0}"
    MAX_PROPERTIES = "number of fields at most {0}"
    MIN_CONTAINS = "for at least {0} of the items, {1}"
    MAX_CONTAINS = "for at most {0} of the items, {1}"
    EACH_ITEM = "each item: {0}"
    ITEM_AT = "item {0}: {1}"
    EACH_VALUE = "each value: {0}"
    EACH_KEY = "each key: {0}"
    DEFAULT = "default {0}"
    READ_ONLY = "read-only"
    WRITE_ONLY = "write-only"

    THE_VALUE = "the value"
    THE_ITEM = "the item"
    IS = "{0} is {1}"
    IS_NOT = "{0} is not {1}"
    IS_PRESENT = "{0} is present"
    IS_ABSENT = "{0} is absent"
    IF_PRESENT = "{0} (or {1} is absent)"
    MEETS = "{0} meets this: {1}"
    ONLY_FIELDS = "{0} has no fields but {1}"
    NOT = "it is not the case that {0}"
    IF_THEN = "if {0}, then {1}"
    IF_THEN_ELSE = "if {0}, then {1}; otherwise {2}"
    UNLESS = "unless {0}, {1}"
    ANY_OF = "at least one of these holds: {0}"
    ONE_OF = "exactly one of these holds: {0}"

    CLOSED = "no other fields are allowed"
    OTHER_FIELDS = "any other field is {0}"
    MATCHING_FIELDS = "a field whose name matches {0} is {1}"
    ONLY_ONE_MEMBER = "the value must fit exactly one of the alternatives"


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Link:
    """To the section of a named or nested type."""

    name: str


@dataclass(frozen=True)
class Phrase:
    template: Say
    parts: tuple["Span", ...] = ()


@dataclass(frozen=True)
class Series:
    """Two or more spans: `between` joins all but the last, and `last` adds that."""

    items: tuple["Span", ...]
    between: Say
    last: Say


Span: TypeAlias = Code | Link | Phrase | Series


def say(template: Say, *parts: Span) -> Phrase:
    return Phrase(template, parts)


def series(spans: Iterable[Span], last: Say, between: Say = Say.COMMA) -> Span:
    items = tuple(dict.fromkeys(spans))
    return items[0] if len(items) == 1 else Series(items, between, last)


@dataclass(frozen=True)
class Speller:
    """Prints spans in one format and language. `words` gives a template's text, safe for that format."""

    code: Callable[[str], str]
    link: Callable[[str], str]
    words: Callable[[Say], str] = str

    def __call__(self, span: Span) -> str:
        match span:
            case Code():
                return self.code(span.text)
            case Link():
                return self.link(span.name)
            case Phrase():
                return self.words(span.template).format(*map(self, span.parts))
            case Series():
                *first, final = map(self, span.items)
                return self.words(span.last).format(
                    self.words(span.between).format("", "").join(first), final
                )

    def sentence(self, span: Span) -> str:
        """With a capital letter, and no full stop."""
        text = self(span)
        return text[:1].upper() + text[1:]
