"""Every rule of the diff: its id, its level, an edit that sets it off, and what to do about it.

The templates in which a finding is worded, so that any language can word it. See `core.phrases`.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from specmill.core.phrases import Code, Join, Phrase, Series, Span, Text, plain, say, series
from specmill.diff.report import Level
from specmill.schema.values import Json, brief


@dataclass(frozen=True)
class Rule:
    """A kind of change. `before` and `after` are an example, and `remedy` is for the schema's author."""

    level: Level
    """Under `backward` compatibility. Under another, it follows from whom the change breaks."""
    meaning: str
    before: Json
    after: Json
    remedy: str
    breaks_code: bool = False
    """Whether a name leaves the generated code."""
    in_every_mode: bool = False
    """Whether the level is the same under any compatibility."""


UNPLACED_RULES = ("type-removed", "type-renamed", "type-added", "type-extracted")
"""Their sentences name the types, so they need no list of places."""

REQUIRING_RULES = ("required-added", "required-property-added")

UNKNOWN_KEYWORD = "extension-changed"
"""The rule whose findings are not judged, since only the project knows what such a keyword means."""

_STRING = {"type": "string"}
_INTEGER = {"type": "integer"}
_NAMED = {"properties": {"name": _STRING}}
_OPEN_SET = {"anyOf": [{"const": "letter"}, _STRING]}
_OLD_READERS = "Old readers reject the new documents. "


def _both_ways(
    narrower: str, wider: str, loose: Json, tight: Json, meanings: tuple[str, str], remedies: tuple[str, str]
) -> dict[str, Rule]:
    return {
        narrower: Rule("major", meanings[0], loose, tight, remedies[0]),
        wider: Rule("minor", meanings[1], tight, loose, _OLD_READERS + remedies[1]),
    }


RULES: dict[str, Rule] = {
    "type-removed": Rule(
        "major",
        "A named type is gone.",
        {"$defs": {"Id": _STRING, "Name": _STRING}},
        {"$defs": {"Id": _STRING}},
        "Keep the name, as a `$ref` to its successor if it has one, and mark it `deprecated`.",
        breaks_code=True,
    ),
    "type-renamed": Rule(
        "major",
        "A type has another name, so generated code loses the old one. Any edit to it is listed apart.",
        {"items": {"$ref": "#/$defs/Id"}, "$defs": {"Id": _STRING}},
        {"items": {"$ref": "#/$defs/Key"}, "$defs": {"Key": _STRING}},
        "Keep the old name as a `$ref` to the new one, and mark it `deprecated`.",
        breaks_code=True,
    ),
    "address-removed": Rule(
        "major",
        "The `$id` of a file or a definition is gone, apart from its version, so a `$ref` to it fails.",
        {"$id": "https://example.org/1.0/shop/order.json"},
        {"$id": "https://example.org/1.1/order.json"},
        "Keep a file with the old `$id` that holds a `$ref` to the new one.",
    ),
    "root-constrained": Rule(
        "major",
        "A root that only held definitions, and so accepted any document, has rules.",
        {"$defs": {"Id": _STRING}},
        {"required": ["id"], "$defs": {"Id": _STRING}},
        "Put the rules in a new named type.",
    ),
    **_both_ways(
        "required-added",
        "required-removed",
        _NAMED,
        _NAMED | {"required": ["name"]},
        ("An optional property is now required.", "A required property is now optional."),
        ("Keep it optional, and say what its absence means.", "Keep sending the property to them."),
    ),
    "required-property-added": Rule(
        "major",
        "A new property is required from the start.",
        {},
        _NAMED | {"required": ["name"]},
        "Add it as optional, with a `default`.",
    ),
    "property-removed": Rule(
        "major",
        "A declared property is gone, whether or not the object still tolerates it.",
        _NAMED,
        {},
        "Keep it, and mark it `deprecated`.",
        breaks_code=True,
    ),
    "property-in-use": Rule(
        "major",
        "A new optional property rejects the value that an example of OLD gives that name.",
        {"type": "object", "examples": [{"name": 1}]},
        {"type": "object", "examples": [{"name": 1}]} | _NAMED,
        "Choose another name, or allow the values that are in use.",
        in_every_mode=True,
    ),
    "open-set-left": Rule(
        "major",
        "A value or a type left a union that still accepts it, by a catch-all branch.",
        _OPEN_SET,
        _STRING,
        "Keep it, and mark it `deprecated`.",
        breaks_code=True,
    ),
    **_both_ways(
        "type-narrowed",
        "type-widened",
        {"type": ["string", "null"]},
        _STRING,
        ("A kind of value is no longer accepted.", "Another kind of value is accepted."),
        (
            "Accept the old kind too, or add a property for the new one.",
            "Send the new kind only by agreement.",
        ),
    ),
    **_both_ways(
        "enum-narrowed",
        "enum-widened",
        {"enum": ["info", "warn"]},
        {"enum": ["info"]},
        ("`enum` or `const` allows fewer values.", "`enum` or `const` allows more values."),
        ("Keep the value, and describe it as deprecated.", "Tell readers what to do with an unknown value."),
    ),
    **_both_ways(
        "alternatives-narrowed",
        "alternatives-widened",
        {"anyOf": [_STRING, _INTEGER, {"type": "null"}]},
        {"anyOf": [_STRING, _INTEGER]},
        (
            "`anyOf` or `oneOf` lost an alternative, or was added.",
            "`anyOf` or `oneOf` gained an alternative, or was dropped.",
        ),
        ("Keep the alternative, and mark it `deprecated`.", "Send the new alternative only by agreement."),
    ),
    **_both_ways(
        "one-of-overlap",
        "one-of-overlap-ended",
        {"anyOf": [{"required": ["text"]}, {"required": ["blob"]}]},
        {"oneOf": [{"required": ["text"]}, {"required": ["blob"]}]},
        (
            "A valid value now fits two alternatives of a `oneOf`.",
            "A value that fitted two alternatives of a `oneOf` is now valid.",
        ),
        ("Use `anyOf`, or tell the alternatives apart by a `const` property.", "Say which alternative wins."),
    ),
    **_both_ways(
        "object-closed",
        "object-opened",
        _NAMED,
        _NAMED | {"additionalProperties": False},
        ("An object rejects undeclared properties.", "An object accepts undeclared properties."),
        (
            "Leave it open, and tell readers to ignore unknown properties.",
            "Send extra properties only by agreement.",
        ),
    ),
    **_both_ways(
        "property-constrained",
        "property-relaxed",
        {"additionalProperties": _STRING},
        {"properties": {"name": False}, "additionalProperties": _STRING},
        (
            "A name that already had a meaning is forbidden, or has a stricter schema.",
            "A ban on a name, or an extra constraint on it, is gone.",
        ),
        ("Allow the values that were valid, or choose another name.", "Use the name only by agreement."),
    ),
    **_both_ways(
        "pattern-properties-narrowed",
        "pattern-properties-widened",
        {},
        {"patternProperties": {"^x-": _STRING}},
        (
            "A change to the keys of `patternProperties` rejects some properties.",
            "A change to the keys of `patternProperties` accepts more properties.",
        ),
        ("Choose a pattern that no valid property matches.", "Send the new properties only by agreement."),
    ),
    **_both_ways(
        "value-forbidden",
        "value-allowed",
        {"prefixItems": [_STRING]},
        {"prefixItems": [_STRING], "items": False},
        ("A schema became `false`.", "A schema is no longer `false`."),
        ("Keep the old schema, and mark it `deprecated`.", "Send a value there only by agreement."),
    ),
    **_both_ways(
        "range-narrowed",
        "range-widened",
        {"minimum": 0},
        {"minimum": 1},
        ("A bound on numbers is tighter.", "A bound on numbers is looser."),
        (
            "Keep the bound, and recommend the new one in the description.",
            "Check that the new range fits their number types.",
        ),
    ),
    **_both_ways(
        "multiple-narrowed",
        "multiple-widened",
        {"multipleOf": 5},
        {"multipleOf": 10},
        ("`multipleOf` rejects numbers that it took.", "`multipleOf` accepts more numbers."),
        ("Use a divisor of the old number.", "Round for them."),
    ),
    **_both_ways(
        "size-narrowed",
        "size-widened",
        {"maxLength": 8},
        {"maxLength": 4},
        (
            "A limit on characters, items or properties is tighter.",
            "A limit on characters, items or properties is looser.",
        ),
        (
            "Keep the limit, and recommend the new one in the description.",
            "Stay within the old limit for them.",
        ),
    ),
    **_both_ways(
        "pattern-narrowed",
        "pattern-widened",
        {"pattern": "^[a-z0-9]+$"},
        {"pattern": "^[a-z]+$"},
        ("`pattern` rejects strings that it took.", "`pattern` accepts more strings."),
        ("Keep the old pattern as an alternative: `old|new`.", "Send the new strings only by agreement."),
    ),
    **_both_ways(
        "unique-items-added",
        "unique-items-removed",
        {},
        {"uniqueItems": True},
        ("Items must now be distinct.", "Items may now repeat."),
        ("Allow repeats, and tell readers to ignore them.", "Remove repeats for them."),
    ),
    **_both_ways(
        "contains-narrowed",
        "contains-widened",
        {"contains": _STRING},
        {"contains": _STRING, "maxContains": 1},
        (
            "`contains` or its bounds reject arrays that they took.",
            "`contains` or its bounds accept more arrays.",
        ),
        (
            "Keep the bounds, and say how to treat a missing or extra item.",
            "Keep to the old bounds for them.",
        ),
    ),
    **_both_ways(
        "condition-narrowed",
        "condition-widened",
        {},
        {"dependentRequired": {"user": ["password"]}},
        ("An `if` or a `dependentRequired` demands more.", "An `if` or a `dependentRequired` demands less."),
        (
            "Make the condition depend on a new property or a new value.",
            "Keep meeting the condition for them.",
        ),
    ),
    **_both_ways(
        "exclusion-added",
        "exclusion-removed",
        {"not": {"const": "rpc"}},
        {"not": {"enum": ["rpc", "sys"]}},
        ("`not` excludes more.", "`not` excludes less."),
        ("Discourage the values in the description instead.", "Send those values only by agreement."),
    ),
    **_both_ways(
        "schema-narrowed",
        "schema-widened",
        {"properties": {"a": {}, "b": {}}, "additionalProperties": False},
        {"allOf": [{"properties": {"a": {}}, "additionalProperties": False}, {"properties": {"b": {}}}]},
        (
            "A type lost documents through the way its keywords combine.",
            "A type gained documents through the way its keywords combine.",
        ),
        (
            "Run `specmill validate` on the witness to see what rejects it.",
            "Check that the gained document is meant.",
        ),
    ),
    "type-added": Rule(
        "minor",
        "There is a new named type that brings something new, whether or not an older type refers to it.",
        {"$defs": {"Id": _STRING}},
        {"$defs": {"Id": _STRING, "Name": _STRING}},
        "None needed.",
    ),
    "property-added": Rule(
        "minor",
        "An optional property is declared. On an open object, someone could have used the name already.",
        {},
        _NAMED,
        "Choose a name that extensions are unlikely to use.",
    ),
    "open-set-joined": Rule(
        "minor",
        "A value or a type joined a union that accepted it already, by a catch-all branch.",
        _STRING,
        _OPEN_SET,
        "Choose a name that extensions are unlikely to use.",
    ),
    "default-changed": Rule(
        "minor",
        "`default` changed. The same documents are valid, but one that omits the value means something else.",
        {"default": 1},
        {"default": 2},
        "Have senders state the value while old readers are about.",
        in_every_mode=True,
    ),
    "deprecated": Rule(
        "minor",
        "Something is marked `deprecated`.",
        _STRING,
        _STRING | {"deprecated": True},
        "Name its successor in the description.",
    ),
    "type-extracted": Rule(
        "patch",
        "A part of an older type moved out unchanged, into a named type of its own.",
        {"items": _STRING},
        {"items": {"$ref": "#/$defs/Name"}, "$defs": {"Name": _STRING}},
        "None needed.",
    ),
    "format-changed": Rule(
        "patch",
        "`format` changed. It is an annotation, so the same documents are valid.",
        _STRING,
        _STRING | {"format": "uri"},
        "Some validators assert formats. To have the diff judge it, write a `pattern` too.",
    ),
    "deprecation-ended": Rule(
        "patch",
        "Something is no longer `deprecated`.",
        _STRING | {"deprecated": True},
        _STRING,
        "None needed.",
    ),
    "dialect-changed": Rule(
        "patch",
        "`$schema` names another dialect. A keyword that means something else in it is reported by itself.",
        {"$schema": "http://json-schema.org/draft-07/schema#"},
        {"$schema": "https://json-schema.org/draft/2020-12/schema"},
        "Check that the validators in use know the new dialect.",
    ),
    "wording-changed": Rule(
        "patch",
        "A title, a description or another annotation changed.",
        {"description": "A name."},
        {"description": "The name."},
        "None needed, but the `title` of a root is its name in generated code.",
        in_every_mode=True,
    ),
    UNKNOWN_KEYWORD: Rule(
        "patch",
        "A keyword that the dialect does not know changed, such as `_enum`, or a `$ref` that was not read. "
        "It is not judged.",
        {"_enum": ["step"]},
        {"_enum": ["step", "pause"]},
        "If implementations obey it, list it under `keywords`, which makes its change major. "
        "If it lists values, write them as an open set, and the diff will judge them.",
    ),
    "respelled": Rule(
        "patch",
        "The text differs, and the same documents are valid. A definition may have moved to another file.",
        {"type": "integer", "minimum": 1, "maximum": 2},
        {"enum": [1, 2]},
        "None needed, but a `$ref` from outside no longer finds a definition that moved.",
        in_every_mode=True,
    ),
}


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
