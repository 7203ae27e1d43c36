"""Words what the rules' own sentences leave open: values, keywords, places and remarks.

See `core.phrases` for how a template is filled in and translated.
"""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum

from specmill.core.phrases import Code, Join, Phrase, Series, Span, Text, plain, say, series
from specmill.diff.rules import Rule
from specmill.schema.values import Json, brief

_LONGEST_CODE = 120


class Words(StrEnum):
    """The templates that belong to no single rule. Those from `TAGGED` on are only parts of a sentence."""

    PLACED = "{0}, in {1}"
    FOLDED = "{0}, and {1} more changes like it"

    TYPE_ONLY_RENAMED = "The type {0} was renamed to {1}; the wire is unchanged"
    EXAMPLE_REJECTED = "An earlier example is now rejected"

    BAN_ADDED = "The property {0} is now forbidden"
    BAN_DROPPED = "The property {0} is no longer forbidden"

    ACCEPTS_INSTEAD = "Now accepts {1} instead of {0}"
    NOW_LIMITED = "Now accepts only {0}"
    NO_LONGER_LIMITED = "No longer limited to {0}"
    CHOICE_ADDED = "A choice between alternatives was added"
    CHOICE_DROPPED = "A choice between alternatives was dropped"
    CONDITION_CHANGED = "The condition on {0} changed"
    RECOMBINED = "The keywords combine in a new way"

    BECAME = "{0} became {1}"
    ADDED = "{0} was added"
    DROPPED = "{0} was dropped"
    MEANS_OTHER = "{0} now means something else"
    GAINED = "{0} gained {1}"
    LOST = "{0} lost {1}"
    LOST_AND_GAINED = "{0} lost {1} and gained {2}"

    TAGGED = "{0} ({1})"
    STRINGS = "strings"
    NUMBERS = "numbers"
    INTEGERS = "integers"
    FRACTIONS = "floats"
    BOOLEANS = "booleans"
    OBJECTS = "objects"
    ARRAYS = "arrays"
    ARRAYS_OF = "arrays of {0}"
    OBJECTS_WITH = "objects with {0}"
    UNDECLARED = "undeclared properties"

    AS_BRANCH = "(as {0})"
    IF = "(if {0})"
    UNLESS = "(unless {0})"
    WITH_PROPERTY = "(with {0})"
    PROPERTY_NAMES = "(property names)"
    CONTAINED = "(contains)"


class Remark(StrEnum):
    """The whole sentences that may follow a change's own."""

    WAS_DEPRECATED = "Was deprecated."
    WAS_DEPRECATED_SINCE = "Was deprecated since {0}."
    WAS_NOT_DEPRECATED = "Was not deprecated."
    ROOT_RENAMED = "Generated code now calls this type {1} instead of {0}."
    UNSTABLE = "{0} is unstable, and promises nothing yet."
    UNDECIDED = "Whether this breaks a document is undecided: {0}."
    NONE_GAINED = "No document was found that this adds: {0}."


def code(value: Json) -> Code:
    """Quotes a JSON value in a sentence."""
    return Code(brief(value))


def all_of(spans: Iterable[Span]) -> Span:
    """Joins one or more spans with "and". A span that is a list itself is flattened."""
    items = (item for span in spans for item in (span.items if isinstance(span, Series) else [span]))
    return series(items, Join.AND)


def place_in_words(type_name: str, way: Iterable[Span]) -> Span:
    """Words a type and the steps down from it, as in `Tool.input` (as Form)`.tags[]`."""
    pieces: list[Span] = [Code(type_name)]
    for step in way:
        if isinstance(step, Code | Text):
            start = pieces.pop() if isinstance(pieces[-1], Code) else Text("")
            pieces.append(Code(plain(start) + "." * isinstance(step, Code) + step.text))
        else:
            pieces += [Text(" "), step]
    template = "".join(f"{{{index}}}" for index in range(len(pieces)))
    return say(template, *pieces) if len(pieces) > 1 else pieces[0]


def values_changed(lost: Sequence[Span], gained: Sequence[Span]) -> Phrase:
    """Says that some values are no longer accepted and others now are. One of the lists may be empty."""
    if lost and gained:
        return say(Words.ACCEPTS_INSTEAD, all_of(lost), all_of(gained))
    return (Rule.ALTERNATIVES_NARROWED if lost else Rule.ALTERNATIVES_WIDENED).say(all_of(lost or gained))


def keyword_changed(old: str, new: str) -> Phrase:
    """Says that a keyword changed, given each side's text, such as `maxLength 8`. An absent one is empty."""
    if old == new:
        return say(Words.MEANS_OTHER, Code(new))
    if old and new:
        has_several_keywords = re.search(r", [a-zA-Z]+ ", f"{old} {new}")
        repeated = "" if has_several_keywords else f"{old.partition(' ')[0]} "
        return say(Words.BECAME, Code(old), Code(new.removeprefix(repeated)))
    return say(Words.ADDED, Code(new)) if new else say(Words.DROPPED, Code(old))


def parts_changed(keyword: str, lost: Sequence[Span], gained: Sequence[Span]) -> Phrase | None:
    """Says that a keyword's value lost some parts and gained others. Returns None if both lists are empty."""
    if lost and gained:
        return say(Words.LOST_AND_GAINED, Code(keyword), all_of(lost), all_of(gained))
    if lost or gained:
        return say(Words.LOST if lost else Words.GAINED, Code(keyword), all_of(lost or gained))
    return None


def shortened(span: Span, most: int) -> Span:
    """Cuts each list in the span to about `most` items and a count of the rest, and cuts very long code."""
    if isinstance(span, Code) and len(span.text) > _LONGEST_CODE:
        return Code(f"{span.text[: _LONGEST_CODE - 1]}…")
    if isinstance(span, Phrase):
        return Phrase(span.template, tuple(shortened(part, most) for part in span.parts))
    if isinstance(span, Series) and len(span.items) > most + 1:
        rest = say(Join.MORE, Text(str(sum(map(_stands_for, span.items[most:])))))
        return Series((*span.items[:most], rest), span.between, span.last)
    return span


def _stands_for(item: Span) -> int:
    """Counts the things that an item of a list stands for, since the list may have been cut before."""
    if isinstance(item, Phrase) and item.template == Join.MORE:
        return int(plain(item.parts[0]))
    return 1
