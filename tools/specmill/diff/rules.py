"""Every rule of the diff: its id, its level, an edit that sets it off, and what to do about it."""

from dataclasses import dataclass

from specmill.diff.report import Level
from specmill.schema.values import Json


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
