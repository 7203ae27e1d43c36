"""The rules of the diff: every kind of change, with its level, its sentence and an example.

To add a rule, give it an entry in `Rule`, and yield an `Edit` that names it from the module of `edits/` that
compares its keyword. An annotation such as `readOnly` has an edit already, under `wording-changed`, so map it
to the new rule in `_ANNOTATION_RULES` of `edits/keywords.py` instead. A second edit would report it twice.
The entry's example is run as a test. `make reference` lists the entry in the manual, and a new `sentence`
needs translating in `site/locales/`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from specmill.core.phrases import Phrase, Span, say
from specmill.diff.report import Audience, Effect, Level
from specmill.schema.values import Json

_STRING = {"type": "string"}
_INTEGER = {"type": "integer"}
_NAMED = {"properties": {"name": _STRING}}
_OPEN_SET = {"anyOf": [{"const": "letter"}, _STRING]}


class Remedy(StrEnum):
    """The advice that an implementer of the protocol gets about a change."""

    SEND = "Always send this property."
    STOP_SENDING = "Stop sending what is no longer accepted."
    CHECK_SENT = "Check what you send against the new rule."
    EXPECT_ABSENCE = "Do not count on this property being there."
    EXPECT_MORE = "Be ready to receive what is now valid."
    ASSUME_DEFAULT = "Assume the new default where the value is left out."
    RENAME = "Use the new name in your code."
    REMOVE_USES = "Remove its uses from your code."
    UPDATE_REFERENCES = "Update your references to this address."
    LOOK_UP_KEYWORD = "Check what this keyword means for your implementation."
    MOVE_OFF = "Stop using it before a later release removes it."


@dataclass(frozen=True)
class RuleEntry:
    """All that defines a rule. Only the manual and the tests read the four fields after `level`.

    `before` and `after` are an example. `remedy` is for the schema's author, and `advice` for implementers.
    """

    id: str
    level: Level
    """The level under `backward` compatibility. In another mode, it follows from whom the change breaks."""
    meaning: str
    before: Json
    after: Json
    remedy: str
    sentence: str = ""
    """The template for what changed, with no full stop. Without one, `edits` makes the sentence."""
    list_sentence: str = ""
    """If there is one, edits in the same places are listed in one change, with this template."""
    advice: Mapping[Audience, Remedy] = field(default_factory=dict)
    """The advice for an audience, where it differs from `_USUAL_ADVICE` in `render`."""
    effect: Effect = "changed"
    """What happens to the type or the property that the edit is about."""
    breaks_code: bool = False
    """Whether generated code loses a name, which breaks the programs that use it."""
    in_every_mode: bool = False
    """Whether the level is the same under any compatibility."""


def _reverse_of(narrowing: RuleEntry, id: str, meaning: str, remedy: str, **fields: Any) -> RuleEntry:
    """Makes the entry for the widening rule that is the opposite of a narrowing one."""
    remedy = f"Old readers reject the new documents. {remedy}"
    return RuleEntry(id, "minor", meaning, narrowing.after, narrowing.before, remedy, **fields)


class Rule(StrEnum):
    """A kind of change, whose value is its id. Within a level, a report lists changes in this order."""

    entry: RuleEntry

    def __new__(cls, entry: RuleEntry) -> "Rule":
        rule = str.__new__(cls, entry.id)
        rule._value_ = entry.id
        rule.entry = entry
        return rule

    def say(self, *parts: Span) -> Phrase:
        """Fills in the rule's sentence."""
        return say(self.entry.sentence, *parts)

    TYPE_REMOVED = RuleEntry(
        "type-removed",
        "major",
        "A named type is gone.",
        {"$defs": {"Id": _STRING, "Name": _STRING}},
        {"$defs": {"Id": _STRING}},
        "Keep the name, as a `$ref` to its successor if it has one, and mark it `deprecated`.",
        sentence="The type {0} was removed",
        list_sentence="These types were removed: {0}",
        effect="removed",
        breaks_code=True,
    )
    TYPE_RENAMED = RuleEntry(
        "type-renamed",
        "major",
        "A type has another name, so generated code loses the old one. Any edit to it is listed apart.",
        {"items": {"$ref": "#/$defs/Id"}, "$defs": {"Id": _STRING}},
        {"items": {"$ref": "#/$defs/Key"}, "$defs": {"Key": _STRING}},
        "Keep the old name as a `$ref` to the new one, and mark it `deprecated`.",
        sentence="The type {0} was renamed to {1}",
        advice={"code": Remedy.RENAME},
        breaks_code=True,
    )
    ADDRESS_REMOVED = RuleEntry(
        "address-removed",
        "major",
        "The `$id` of a file or a definition is gone, apart from its version, so a `$ref` to it fails.",
        {"$id": "https://example.org/1.0/shop/order.json"},
        {"$id": "https://example.org/1.1/order.json"},
        "Keep a file with the old `$id` that holds a `$ref` to the new one.",
    )
    ROOT_CONSTRAINED = RuleEntry(
        "root-constrained",
        "major",
        "A root that only held definitions, and so accepted any document, has rules.",
        {"$defs": {"Id": _STRING}},
        {"required": ["id"], "$defs": {"Id": _STRING}},
        "Put the rules in a new named type.",
        sentence="The root, which accepted any document, now has rules",
    )
    REQUIRED_ADDED = RuleEntry(
        "required-added",
        "major",
        "An optional property is now required.",
        _NAMED,
        {"properties": {"name": _STRING}, "required": ["name"]},
        "Keep it optional, and say what its absence means.",
        sentence="{0} is now required",
        advice={"senders": Remedy.SEND},
    )
    REQUIRED_REMOVED = _reverse_of(
        REQUIRED_ADDED,
        "required-removed",
        "A required property is now optional.",
        "Keep sending the property to them.",
        sentence="{0} is no longer required",
        advice={"receivers": Remedy.EXPECT_ABSENCE},
    )
    REQUIRED_PROPERTY_ADDED = RuleEntry(
        "required-property-added",
        "major",
        "A new property is required from the start.",
        {},
        {"properties": {"name": _STRING}, "required": ["name"]},
        "Add it as optional, with a `default`.",
        sentence="The required property {0} was added",
        advice={"senders": Remedy.SEND},
    )
    PROPERTY_REMOVED = RuleEntry(
        "property-removed",
        "major",
        "A declared property is gone, whether or not the object still tolerates it.",
        _NAMED,
        {},
        "Keep it, and mark it `deprecated`.",
        sentence="The property {0} was removed",
        list_sentence="The properties {0} were removed",
        advice={"senders": Remedy.STOP_SENDING, "receivers": Remedy.EXPECT_ABSENCE},
        effect="removed",
        breaks_code=True,
    )
    PROPERTY_IN_USE = RuleEntry(
        "property-in-use",
        "major",
        "A new optional property rejects the value that an example of OLD gives that name.",
        {"type": "object", "examples": [{"name": 1}]},
        {"type": "object", "examples": [{"name": 1}], "properties": {"name": _STRING}},
        "Choose another name, or allow the values that are in use.",
        sentence="The new property {0} rejects a value that an earlier example gives it",
        in_every_mode=True,
    )
    OPEN_SET_LEFT = RuleEntry(
        "open-set-left",
        "major",
        "A value or a type left a union that still accepts it, by a catch-all branch.",
        _OPEN_SET,
        _STRING,
        "Keep it, and mark it `deprecated`.",
        sentence="{0} left an open set",
        list_sentence="{0} left an open set",
        breaks_code=True,
    )
    TYPE_NARROWED = RuleEntry(
        "type-narrowed",
        "major",
        "A kind of value is no longer accepted.",
        {"type": ["string", "null"]},
        _STRING,
        "Accept the old kind too, or add a property for the new one.",
        advice={"senders": Remedy.STOP_SENDING},
    )
    TYPE_WIDENED = _reverse_of(
        TYPE_NARROWED,
        "type-widened",
        "Another kind of value is accepted.",
        "Send the new kind only by agreement.",
    )
    ENUM_NARROWED = RuleEntry(
        "enum-narrowed",
        "major",
        "`enum` or `const` allows fewer values.",
        {"enum": ["info", "warn"]},
        {"enum": ["info"]},
        "Keep the value, and describe it as deprecated.",
        advice={"senders": Remedy.STOP_SENDING},
    )
    ENUM_WIDENED = _reverse_of(
        ENUM_NARROWED,
        "enum-widened",
        "`enum` or `const` allows more values.",
        "Tell readers what to do with an unknown value.",
    )
    ALTERNATIVES_NARROWED = RuleEntry(
        "alternatives-narrowed",
        "major",
        "`anyOf` or `oneOf` lost an alternative, or was added.",
        {"anyOf": [_STRING, _INTEGER, {"type": "null"}]},
        {"anyOf": [_STRING, _INTEGER]},
        "Keep the alternative, and mark it `deprecated`.",
        sentence="No longer accepts {0}",
        list_sentence="No longer accepts {0}",
        advice={"senders": Remedy.STOP_SENDING},
    )
    ALTERNATIVES_WIDENED = _reverse_of(
        ALTERNATIVES_NARROWED,
        "alternatives-widened",
        "`anyOf` or `oneOf` gained an alternative, or was dropped.",
        "Send the new alternative only by agreement.",
        sentence="Now accepts {0}",
        list_sentence="Now accepts {0}",
    )
    ONE_OF_OVERLAP = RuleEntry(
        "one-of-overlap",
        "major",
        "A valid value now fits two alternatives of a `oneOf`.",
        {"anyOf": [{"required": ["text"]}, {"required": ["blob"]}]},
        {"oneOf": [{"required": ["text"]}, {"required": ["blob"]}]},
        "Use `anyOf`, or tell the alternatives apart by a `const` property.",
        sentence="A value that fits two alternatives of oneOf is now rejected",
    )
    ONE_OF_OVERLAP_ENDED = _reverse_of(
        ONE_OF_OVERLAP,
        "one-of-overlap-ended",
        "A value that fitted two alternatives of a `oneOf` is now valid.",
        "Say which alternative wins.",
        sentence="A value that fitted two alternatives of oneOf is now accepted",
    )
    OBJECT_CLOSED = RuleEntry(
        "object-closed",
        "major",
        "An object rejects undeclared properties.",
        _NAMED,
        {"properties": {"name": _STRING}, "additionalProperties": False},
        "Leave it open, and tell readers to ignore unknown properties.",
        advice={"senders": Remedy.STOP_SENDING},
    )
    OBJECT_OPENED = _reverse_of(
        OBJECT_CLOSED,
        "object-opened",
        "An object accepts undeclared properties.",
        "Send extra properties only by agreement.",
    )
    PROPERTY_CONSTRAINED = RuleEntry(
        "property-constrained",
        "major",
        "A name that already had a meaning is forbidden, or has a stricter schema.",
        {"additionalProperties": _STRING},
        {"properties": {"name": False}, "additionalProperties": _STRING},
        "Allow the values that were valid, or choose another name.",
        sentence="A constraint on the property {0} was added",
    )
    PROPERTY_RELAXED = _reverse_of(
        PROPERTY_CONSTRAINED,
        "property-relaxed",
        "A ban on a name, or an extra constraint on it, is gone.",
        "Use the name only by agreement.",
        sentence="A constraint on the property {0} was dropped",
    )
    PATTERN_PROPERTIES_NARROWED = RuleEntry(
        "pattern-properties-narrowed",
        "major",
        "A change to the keys of `patternProperties` rejects some properties.",
        {},
        {"patternProperties": {"^x-": _STRING}},
        "Choose a pattern that no valid property matches.",
    )
    PATTERN_PROPERTIES_WIDENED = _reverse_of(
        PATTERN_PROPERTIES_NARROWED,
        "pattern-properties-widened",
        "A change to the keys of `patternProperties` accepts more properties.",
        "Send the new properties only by agreement.",
    )
    VALUE_FORBIDDEN = RuleEntry(
        "value-forbidden",
        "major",
        "A schema became `false`.",
        {"prefixItems": [_STRING]},
        {"prefixItems": [_STRING], "items": False},
        "Keep the old schema, and mark it `deprecated`.",
        sentence="No value is allowed any more",
        advice={"senders": Remedy.STOP_SENDING},
    )
    VALUE_ALLOWED = _reverse_of(
        VALUE_FORBIDDEN,
        "value-allowed",
        "A schema is no longer `false`.",
        "Send a value there only by agreement.",
        sentence="A value is now allowed",
    )
    RANGE_NARROWED = RuleEntry(
        "range-narrowed",
        "major",
        "A bound on numbers is tighter.",
        {"minimum": 0},
        {"minimum": 1},
        "Keep the bound, and recommend the new one in the description.",
    )
    RANGE_WIDENED = _reverse_of(
        RANGE_NARROWED,
        "range-widened",
        "A bound on numbers is looser.",
        "Check that the new range fits their number types.",
    )
    MULTIPLE_NARROWED = RuleEntry(
        "multiple-narrowed",
        "major",
        "`multipleOf` rejects numbers that it took.",
        {"multipleOf": 5},
        {"multipleOf": 10},
        "Use a divisor of the old number.",
    )
    MULTIPLE_WIDENED = _reverse_of(
        MULTIPLE_NARROWED, "multiple-widened", "`multipleOf` accepts more numbers.", "Round for them."
    )
    SIZE_NARROWED = RuleEntry(
        "size-narrowed",
        "major",
        "A limit on characters, items or properties is tighter.",
        {"maxLength": 8},
        {"maxLength": 4},
        "Keep the limit, and recommend the new one in the description.",
    )
    SIZE_WIDENED = _reverse_of(
        SIZE_NARROWED,
        "size-widened",
        "A limit on characters, items or properties is looser.",
        "Stay within the old limit for them.",
    )
    PATTERN_NARROWED = RuleEntry(
        "pattern-narrowed",
        "major",
        "`pattern` rejects strings that it took.",
        {"pattern": "^[a-z0-9]+$"},
        {"pattern": "^[a-z]+$"},
        "Keep the old pattern as an alternative: `old|new`.",
    )
    PATTERN_WIDENED = _reverse_of(
        PATTERN_NARROWED,
        "pattern-widened",
        "`pattern` accepts more strings.",
        "Send the new strings only by agreement.",
    )
    UNIQUE_ITEMS_ADDED = RuleEntry(
        "unique-items-added",
        "major",
        "Items must now be distinct.",
        {},
        {"uniqueItems": True},
        "Allow repeats, and tell readers to ignore them.",
    )
    UNIQUE_ITEMS_REMOVED = _reverse_of(
        UNIQUE_ITEMS_ADDED, "unique-items-removed", "Items may now repeat.", "Remove repeats for them."
    )
    CONTAINS_NARROWED = RuleEntry(
        "contains-narrowed",
        "major",
        "`contains` or its bounds reject arrays that they took.",
        {"contains": _STRING},
        {"contains": _STRING, "maxContains": 1},
        "Keep the bounds, and say how to treat a missing or extra item.",
    )
    CONTAINS_WIDENED = _reverse_of(
        CONTAINS_NARROWED,
        "contains-widened",
        "`contains` or its bounds accept more arrays.",
        "Keep to the old bounds for them.",
    )
    CONDITION_NARROWED = RuleEntry(
        "condition-narrowed",
        "major",
        "An `if` or a `dependentRequired` demands more.",
        {},
        {"dependentRequired": {"user": ["password"]}},
        "Make the condition depend on a new property or a new value.",
        sentence="A condition on {0} was added",
    )
    CONDITION_WIDENED = _reverse_of(
        CONDITION_NARROWED,
        "condition-widened",
        "An `if` or a `dependentRequired` demands less.",
        "Keep meeting the condition for them.",
        sentence="The condition on {0} was dropped",
    )
    EXCLUSION_ADDED = RuleEntry(
        "exclusion-added",
        "major",
        "`not` excludes more.",
        {"not": {"const": "rpc"}},
        {"not": {"enum": ["rpc", "sys"]}},
        "Discourage the values in the description instead.",
    )
    EXCLUSION_REMOVED = _reverse_of(
        EXCLUSION_ADDED, "exclusion-removed", "`not` excludes less.", "Send those values only by agreement."
    )
    SCHEMA_NARROWED = RuleEntry(
        "schema-narrowed",
        "major",
        "A type lost documents through the way its keywords combine.",
        {"properties": {"a": {}, "b": {}}, "additionalProperties": False},
        {"allOf": [{"properties": {"a": {}}, "additionalProperties": False}, {"properties": {"b": {}}}]},
        "Run `specmill validate` on the witness to see what rejects it.",
        sentence="Accepts less, through the way that the keywords combine",
    )
    SCHEMA_WIDENED = _reverse_of(
        SCHEMA_NARROWED,
        "schema-widened",
        "A type gained documents through the way its keywords combine.",
        "Check that the gained document is meant.",
        sentence="Accepts more, through the way that the keywords combine",
    )
    TYPE_ADDED = RuleEntry(
        "type-added",
        "minor",
        "There is a new named type that brings something new, whether or not an older type refers to it.",
        {"$defs": {"Id": _STRING}},
        {"$defs": {"Id": _STRING, "Name": _STRING}},
        "None needed.",
        sentence="The type {0} was added",
        list_sentence="These types were added: {0}",
        effect="added",
    )
    PROPERTY_ADDED = RuleEntry(
        "property-added",
        "minor",
        "An optional property is declared. On an open object, someone could have used the name already.",
        {},
        _NAMED,
        "Choose a name that extensions are unlikely to use.",
        sentence="The property {0} was added",
        list_sentence="The properties {0} were added",
    )
    OPEN_SET_JOINED = RuleEntry(
        "open-set-joined",
        "minor",
        "A value or a type joined a union that accepted it already, by a catch-all branch.",
        _STRING,
        _OPEN_SET,
        "Choose a name that extensions are unlikely to use.",
        sentence="{0} joined an open set",
        list_sentence="{0} joined an open set",
    )
    DEFAULT_CHANGED = RuleEntry(
        "default-changed",
        "minor",
        "`default` changed. The same documents are valid, but one that omits the value means something else.",
        {"default": 1},
        {"default": 2},
        "Have senders state the value while old readers are about.",
        advice={"receivers": Remedy.ASSUME_DEFAULT},
        in_every_mode=True,
    )
    DEPRECATED = RuleEntry(
        "deprecated",
        "minor",
        "Something is marked `deprecated`.",
        _STRING,
        {"type": "string", "deprecated": True},
        "Name its successor in the description.",
        sentence="Now deprecated",
    )
    TYPE_EXTRACTED = RuleEntry(
        "type-extracted",
        "patch",
        "A part of an older type moved out unchanged, into a named type of its own.",
        {"items": _STRING},
        {"items": {"$ref": "#/$defs/Name"}, "$defs": {"Name": _STRING}},
        "None needed.",
        sentence="Moved out unchanged, under a new name: {0}",
        list_sentence="Moved out unchanged, under a new name: {0}",
        effect="added",
    )
    FORMAT_CHANGED = RuleEntry(
        "format-changed",
        "patch",
        "`format` changed. It is an annotation, so the same documents are valid.",
        _STRING,
        {"type": "string", "format": "uri"},
        "Some validators assert formats. To have the diff judge it, write a `pattern` too.",
    )
    DEPRECATION_ENDED = RuleEntry(
        "deprecation-ended",
        "patch",
        "Something is no longer `deprecated`.",
        {"type": "string", "deprecated": True},
        _STRING,
        "None needed.",
        sentence="No longer deprecated",
    )
    DIALECT_CHANGED = RuleEntry(
        "dialect-changed",
        "patch",
        "`$schema` names another dialect. A keyword that means something else in it is reported by itself.",
        {"$schema": "http://json-schema.org/draft-07/schema#"},
        {"$schema": "https://json-schema.org/draft/2020-12/schema"},
        "Check that the validators in use know the new dialect.",
    )
    WORDING_CHANGED = RuleEntry(
        "wording-changed",
        "patch",
        "A title, a description or another annotation changed.",
        {"description": "A name."},
        {"description": "The name."},
        "None needed, but the `title` of a root is its name in generated code.",
        sentence="The wording changed",
        advice={"code": Remedy.RENAME},
        in_every_mode=True,
    )
    EXTENSION_CHANGED = RuleEntry(
        "extension-changed",
        "patch",
        "A keyword that the dialect does not know changed, such as `_enum`, or a `$ref` that was not read. "
        "It is not judged.",
        {"_enum": ["step"]},
        {"_enum": ["step", "pause"]},
        "If implementations obey it, list it under `keywords`, which makes its change major. "
        "If it lists values, write them as an open set, and the diff will judge them.",
    )
    RESPELLED = RuleEntry(
        "respelled",
        "patch",
        "The text differs, and the same documents are valid. A definition may have moved to another file.",
        {"type": "integer", "minimum": 1, "maximum": 2},
        {"enum": [1, 2]},
        "None needed, but a `$ref` from outside no longer finds a definition that moved.",
        sentence="Written differently, with the same meaning",
        in_every_mode=True,
    )


RULES: dict[str, RuleEntry] = {rule: rule.entry for rule in Rule}
"""The entries by id. A stored change or a waiver may name a rule that is not among them."""
UNPLACED_RULES = (Rule.TYPE_REMOVED, Rule.TYPE_RENAMED, Rule.TYPE_ADDED, Rule.TYPE_EXTRACTED)
"""The sentences of these rules name the types, so they need no list of places."""
REQUIRING_RULES = (Rule.REQUIRED_ADDED, Rule.REQUIRED_PROPERTY_ADDED)
