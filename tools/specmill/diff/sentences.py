"""The templates in which a finding is worded, so that any language can word it. See `core.phrases`."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum

from specmill.core.phrases import Code, Join, Phrase, Series, Span, Text, plain, say, series
from specmill.schema.values import Json, brief

_LONGEST_CODE = 120


class Words(StrEnum):
    """What changed, as a clause with no full stop. The last two groups are parts of a clause or a place."""

    PLACED = "{0}, in {1}"
    FOLDED = "{0}, and {1} more changes like it"

    TYPE_REMOVED = "The type {0} was removed"
    TYPES_REMOVED = "These types were removed: {0}"
    TYPE_ADDED = "The type {0} was added"
    TYPES_ADDED = "These types were added: {0}"
    TYPES_EXTRACTED = "Moved out unchanged, under a new name: {0}"
    TYPE_RENAMED = "The type {0} was renamed to {1}"
    TYPE_ONLY_RENAMED = "The type {0} was renamed to {1}; the wire is unchanged"
    ROOT_CONSTRAINED = "The root, which accepted any document, now has rules"
    EXAMPLE_REJECTED = "An earlier example is now rejected"

    NOW_REQUIRED = "{0} is now required"
    NOW_OPTIONAL = "{0} is no longer required"
    REQUIRED_PROPERTY_ADDED = "The required property {0} was added"
    PROPERTY_ADDED = "The property {0} was added"
    PROPERTIES_ADDED = "The properties {0} were added"
    PROPERTY_IN_USE = "The new property {0} rejects a value that an earlier example gives it"
    PROPERTY_REMOVED = "The property {0} was removed"
    PROPERTIES_REMOVED = "The properties {0} were removed"
    BAN_ADDED = "The property {0} is now forbidden"
    BAN_DROPPED = "The property {0} is no longer forbidden"
    CONSTRAINT_ADDED = "A constraint on the property {0} was added"
    CONSTRAINT_DROPPED = "A constraint on the property {0} was dropped"

    NO_LONGER_ACCEPTS = "No longer accepts {0}"
    NOW_ACCEPTS = "Now accepts {0}"
    ACCEPTS_INSTEAD = "Now accepts {1} instead of {0}"
    NOW_LIMITED = "Now accepts only {0}"
    NO_LONGER_LIMITED = "No longer limited to {0}"
    FORBIDDEN = "No value is allowed any more"
    ALLOWED = "A value is now allowed"
    JOINED = "{0} joined an open set"
    LEFT = "{0} left an open set"
    OVERLAP = "A value that fits two alternatives of oneOf is now rejected"
    OVERLAP_ENDED = "A value that fitted two alternatives of oneOf is now accepted"
    CHOICE_ADDED = "A choice between alternatives was added"
    CHOICE_DROPPED = "A choice between alternatives was dropped"
    CONDITION_ADDED = "A condition on {0} was added"
    CONDITION_DROPPED = "The condition on {0} was dropped"
    CONDITION_CHANGED = "The condition on {0} changed"
    ACCEPTS_LESS = "Accepts less, through the way that the keywords combine"
    ACCEPTS_MORE = "Accepts more, through the way that the keywords combine"
    RECOMBINED = "The keywords combine in a new way"

    BECAME = "{0} became {1}"
    ADDED = "{0} was added"
    DROPPED = "{0} was dropped"
    MEANS_OTHER = "{0} now means something else"
    GAINED = "{0} gained {1}"
    LOST = "{0} lost {1}"
    LOST_AND_GAINED = "{0} lost {1} and gained {2}"
    WORDING = "The wording changed"
    DEPRECATED = "Now deprecated"
    DEPRECATION_ENDED = "No longer deprecated"
    RESPELLED = "Written differently, with the same meaning"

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
    """Whole sentences that follow a finding."""

    WAS_DEPRECATED = "Was deprecated."
    WAS_DEPRECATED_SINCE = "Was deprecated since {0}."
    WAS_NOT_DEPRECATED = "Was not deprecated."
    ROOT_RENAMED = "Generated code now calls this type {1} instead of {0}."
    UNSTABLE = "{0} is unstable, and promises nothing yet."
    UNDECIDED = "Whether this breaks a document is undecided: {0}."
    NONE_GAINED = "No document was found that this adds: {0}."


def code(value: Json) -> Code:
    """A JSON value as a part of a sentence."""
    return Code(brief(value))


def all_of(spans: Iterable[Span]) -> Span:
    """One or more spans, joined with "and". A list among them gives its items."""
    items = (item for span in spans for item in (span.items if isinstance(span, Series) else [span]))
    return series(items, Join.AND)


def place_in_words(type_name: str, way: Iterable[Span]) -> Span:
    """A type and the steps down from it, such as `Tool.input` (as Form)`.tags[]`. See `ChangeSite.way`."""
    pieces: list[Span] = [Code(type_name)]
    for step in way:
        if not isinstance(step, Code | Text):
            pieces += [Text(" "), step]
            continue
        start = pieces.pop() if isinstance(pieces[-1], Code) else Text("")
        pieces.append(Code(plain(start) + "." * isinstance(step, Code) + step.text))
    return (
        Phrase("".join(f"{{{index}}}" for index in range(len(pieces))), tuple(pieces))
        if pieces[1:]
        else pieces[0]
    )


def swapped(lost: Sequence[Span], gained: Sequence[Span]) -> Phrase:
    """That some values are no longer accepted and others now are. One of the lists may be empty."""
    if lost and gained:
        return say(Words.ACCEPTS_INSTEAD, all_of(lost), all_of(gained))
    return say(Words.NO_LONGER_ACCEPTS if lost else Words.NOW_ACCEPTS, all_of(lost or gained))


def went(before: str, after: str) -> Phrase:
    """That a keyword changed, given how each side spells it. An empty text means that it is absent."""
    if before == after:
        return say(Words.MEANS_OTHER, Code(after))
    if before and after:
        has_several = re.search(r", [a-zA-Z]+ ", f"{before} {after}")
        repeated = "" if has_several else f"{before.partition(' ')[0]} "
        return say(Words.BECAME, Code(before), Code(after.removeprefix(repeated)))
    return say(Words.ADDED, Code(after)) if after else say(Words.DROPPED, Code(before))


def traded(keyword: str, lost: Sequence[Span], gained: Sequence[Span]) -> Phrase | None:
    """That the value of a keyword lost some parts and gained others. None if both lists are empty."""
    if lost and gained:
        return say(Words.LOST_AND_GAINED, Code(keyword), all_of(lost), all_of(gained))
    if lost or gained:
        return say(Words.LOST if lost else Words.GAINED, Code(keyword), all_of(lost or gained))
    return None


def shortened(span: Span, most: int) -> Span:
    """The span with each list cut to about `most` items and the rest counted, and with very long code cut."""
    if isinstance(span, Code) and len(span.text) > _LONGEST_CODE:
        return Code(f"{span.text[: _LONGEST_CODE - 1]}…")
    if isinstance(span, Phrase):
        return Phrase(span.template, tuple(shortened(part, most) for part in span.parts))
    if isinstance(span, Series) and len(span.items) > most + 1:
        rest = say(Join.MORE, Text(str(sum(map(_stands_for, span.items[most:])))))
        return Series((*span.items[:most], rest), span.between, span.last)
    return span


def _stands_for(item: Span) -> int:
    """How many things an item of a list counts for. The list may have been cut before."""
    if isinstance(item, Phrase) and item.template == Join.MORE:
        return int(plain(item.parts[0]))
    return 1
