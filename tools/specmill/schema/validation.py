"""The templates in which a violation is worded. See `core.phrases`.

`jsonschema`, extended to the product's meaning of "valid".

Says why a document is invalid: each violation with its place, what was expected and what was found.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import StrEnum
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from specmill.core.phrases import Code, Join, Link, Phrase, Series, Span, Text, plain, say
from specmill.schema.model import REF_PREFIX, Node, Schema
from specmill.schema.patterns import matches
from specmill.schema.values import Json, brief, child_pointer, exact, identity, kind_of


class Why(StrEnum):
    """Each is a whole sentence, or fits after "Expected" or "found" in one."""

    SENTENCE = "Expected {0}, found {1}."
    SENTENCE_IN_BRANCH = "Expected {0}, found {1} (as {2})."
    BRANCH = "alternative {0}"

    A_STRING = "a string"
    A_NUMBER = "a number"
    AN_INTEGER = "an integer"
    A_BOOLEAN = "a boolean"
    AN_OBJECT = "an object"
    AN_ARRAY = "an array"
    AT_LEAST = "at least {0}"
    AT_MOST = "at most {0}"
    MORE_THAN = "more than {0}"
    LESS_THAN = "less than {0}"
    MULTIPLE = "a multiple of {0}"
    ONE_CHARACTER = "1 character"
    CHARACTERS = "{0} characters"
    ONE_ITEM = "1 item"
    ITEMS = "{0} items"
    ONE_PROPERTY = "1 property"
    PROPERTIES = "{0} properties"
    PATTERN = "a match for the pattern {0}"
    DISTINCT = "distinct items"
    CONTAINS_AT_LEAST = "at least {0} of the items to match {1}"
    CONTAINS_AT_MOST = "at most {0} of the items to match {1}"
    ANYTHING_BUT = "anything but {0}"
    NO_VALUE = "no value here"
    PROPERTY = "the property {0}"
    DEPENDENT_PROPERTY = "the property {0}, since {1} is given"
    NO_PROPERTY = "no property {0}"
    EXACTLY_ONE = "exactly one alternative to match"

    THE_STRING = "the string {0}"
    THE_NUMBER = "the number {0}"
    THE_INTEGER = "the integer {0}"
    THE_BOOLEAN = "the boolean {0}"
    THE_OBJECT = "the object {0}"
    THE_ARRAY = "the array {0}"
    THE_NAME = "the name {0}"
    NONE = "none"
    ONLY = "only {0}"
    REPEATED = "{0} more than once"
    SEVERAL_MATCH = "that {0} do"


Errors = Iterator[ValidationError]


class ReferenceValidator:
    """Remembers its verdicts on the parts of a document, so that nested unions take no exponential time."""

    def __init__(self, schema: Schema) -> None:
        self._definitions = schema.definitions
        self._verdicts: dict[tuple[int, int], tuple[Json, bool]] = {}
        own_keywords = {
            "$ref": self._ref,
            "anyOf": self._any_of,
            "oneOf": self._one_of,
            "not": self._not,
            "if": self._if,
            "pattern": _pattern,
            "patternProperties": _pattern_properties,
            "additionalProperties": _additional_properties,
            "unevaluatedProperties": self._unevaluated_properties,
            "unevaluatedItems": self._unevaluated_items,
            "multipleOf": _multiple_of,
            "uniqueItems": _unique_items,
        }
        self._validator = validators.extend(Draft202012Validator, own_keywords)({})  # type: ignore[no-untyped-call]

    @staticmethod
    def for_one_document(schema: Schema) -> "ReferenceValidator":
        validator = _made_once(schema)
        validator._verdicts.clear()
        return validator

    def errors(self, node: Node, value: Json) -> Errors:
        """Every error. A union that fails is one error, with nothing said of its branches."""
        errors: Errors = self._validator.descend(value, node)
        return errors

    def accepts(self, node: Node, value: Json) -> bool:
        key = (id(node), id(value))
        if key not in self._verdicts:
            self._verdicts[key] = (value, next(self.errors(node, value), None) is None)
        return self._verdicts[key][1]

    def _ref(self, validator: Any, ref: str, value: Json, node: Node) -> Errors:
        target = self._definitions[ref.removeprefix(REF_PREFIX)]
        if not self.accepts(target, value):
            yield from self.errors(target, value)

    def _any_of(self, validator: Any, branches: list[Node], value: Json, node: Node) -> Errors:
        if not any(self.accepts(branch, value) for branch in branches):
            yield ValidationError("anyOf")

    def _one_of(self, validator: Any, branches: list[Node], value: Json, node: Node) -> Errors:
        if sum(self.accepts(branch, value) for branch in branches) != 1:
            yield ValidationError("oneOf")

    def _not(self, validator: Any, excluded: Node, value: Json, node: Node) -> Errors:
        if self.accepts(excluded, value):
            yield ValidationError("not")

    def _if(self, validator: Any, condition: Node, value: Json, node: Node) -> Errors:
        outcome = "then" if self.accepts(condition, value) else "else"
        if outcome in node:
            yield from validator.descend(value, node[outcome], schema_path=outcome)

    def _unevaluated_properties(self, validator: Any, rest: Node, value: Json, node: Node) -> Errors:
        if isinstance(value, dict):
            keys = list(value)
            for part in self._applied(node, value):
                if "additionalProperties" in part or (part is not node and "unevaluatedProperties" in part):
                    return
                keys = [key for key in keys if not _declares(part, key)]
            for key in keys:
                yield from validator.descend(value[key], rest, path=key)

    def _unevaluated_items(self, validator: Any, rest: Node, value: Json, node: Node) -> Errors:
        if isinstance(value, list):
            indexes = list(range(len(value)))
            for part in self._applied(node, value):
                if "items" in part or (part is not node and "unevaluatedItems" in part):
                    return
                indexes = [index for index in indexes if index >= len(part.get("prefixItems", ()))]
                if "contains" in part:
                    indexes = [index for index in indexes if not self.accepts(part["contains"], value[index])]
            for index in indexes:
                yield from validator.descend(value[index], rest, path=index)

    def _applied(self, node: Node, value: Json) -> Iterator[Node]:
        """The node and the subschemas that evaluate the same value.

        One that must hold counts even where it fails: the verdict is the same, and its properties are
        not also reported as unknown.
        """
        yield node
        parts = list(node.get("allOf", ()))
        if node.ref:
            parts.append(self._definitions[node.ref])
        for union in ("anyOf", "oneOf"):
            parts += [part for part in node.get(union, ()) if self.accepts(part, value)] or node.get(
                union, ()
            )
        if "if" in node:
            outcomes = ("if", "then") if self.accepts(node["if"], value) else ("else",)
            parts += [node[outcome] for outcome in outcomes if outcome in node]
        if isinstance(value, dict):
            parts += [part for key, part in node.get("dependentSchemas", {}).items() if key in value]
        for part in parts:
            yield from self._applied(part, value)


# Extending `jsonschema` makes a class, which takes longer than most validations.
_made_once = lru_cache(maxsize=16)(ReferenceValidator)


def _declares(node: Node, key: str) -> bool:
    return key in node.get("properties", ()) or any(
        matches(p, key) for p in node.get("patternProperties", ())
    )


def _pattern(validator: Any, pattern: str, value: Json, node: Node) -> Errors:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError("pattern")


def _pattern_properties(validator: Any, patterns: dict[str, Node], value: Json, node: Node) -> Errors:
    for key in value if isinstance(value, dict) else ():
        for pattern, member in patterns.items():
            if matches(pattern, key):
                yield from validator.descend(value[key], member, path=key, schema_path=pattern)


def _additional_properties(validator: Any, rest: Node, value: Json, node: Node) -> Errors:
    for key in value if isinstance(value, dict) else ():
        if not _declares(node, key):
            yield from validator.descend(value[key], rest, path=key)


def _multiple_of(validator: Any, divisor: float, value: Json, node: Node) -> Errors:
    if kind_of(value) in ("integer", "number") and exact(value) % exact(divisor):
        yield ValidationError("multipleOf")


def _unique_items(validator: Any, unique: bool, value: Json, node: Node) -> Errors:
    if unique and isinstance(value, list) and len(set(map(identity, value))) < len(value):
        yield ValidationError("uniqueItems")


_BOUNDS = {
    "minimum": Why.AT_LEAST,
    "maximum": Why.AT_MOST,
    "exclusiveMinimum": Why.MORE_THAN,
    "exclusiveMaximum": Why.LESS_THAN,
    "multipleOf": Why.MULTIPLE,
}
_UNITS = {
    "Length": (Why.ONE_CHARACTER, Why.CHARACTERS),
    "Items": (Why.ONE_ITEM, Why.ITEMS),
    "Properties": (Why.ONE_PROPERTY, Why.PROPERTIES),
}
_TYPES = {
    "string": (Why.A_STRING, Why.THE_STRING),
    "number": (Why.A_NUMBER, Why.THE_NUMBER),
    "integer": (Why.AN_INTEGER, Why.THE_INTEGER),
    "boolean": (Why.A_BOOLEAN, Why.THE_BOOLEAN),
    "object": (Why.AN_OBJECT, Why.THE_OBJECT),
    "array": (Why.AN_ARRAY, Why.THE_ARRAY),
}
_MOST_CHOICES = 12


@dataclass(frozen=True)
class Violation:
    """One reason why a document is invalid. `reason` can be worded in any language; `message` is English."""

    pointer: str
    """The offending value; for a missing property, the object that lacks it."""
    keyword: str
    wanted: Span
    seen: Span
    taken_as: Span | None = None
    """The member of a union that the value was taken to be."""
    choices: tuple[Span, ...] = ()

    @property
    def reason(self) -> Phrase:
        if self.taken_as:
            return say(Why.SENTENCE_IN_BRANCH, self.wanted, self.seen, self.taken_as)
        return say(Why.SENTENCE, self.wanted, self.seen)

    @property
    def message(self) -> str:
        return plain(self.reason)

    @property
    def expected(self) -> str:
        return plain(self.wanted)

    @property
    def found(self) -> str:
        return plain(self.seen)

    @property
    def branch(self) -> str | None:
        return plain(self.taken_as) if self.taken_as else None


def is_valid(schema: Schema, subject: str | Node, document: Json) -> bool:
    """Whether the document is valid for a type, given by name, or for any node."""
    node = schema.definitions[subject] if isinstance(subject, str) else subject
    return ReferenceValidator.for_one_document(schema).accepts(node, document)


def find_violations(schema: Schema, subject: str | Node, document: Json) -> list[Violation]:
    """Why the document is invalid for a type, given by name, or for any node. Empty if it is valid."""
    node = schema.definitions[subject] if isinstance(subject, str) else subject
    return _Explainer(schema).explain(node, document)


class _Explainer:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._validator = ReferenceValidator.for_one_document(schema)
        self._explained: dict[tuple[int, int], list[Violation]] = {}

    def explain(self, node: Node, value: Json) -> list[Violation]:
        key = (id(node), id(value))
        if key not in self._explained:
            found = [
                replace(violation, pointer=child_pointer("", *error.path) + violation.pointer)
                for error in self._validator.errors(node, value)
                for violation in self._violations(error)
            ]
            mistyped = {violation.pointer for violation in found if violation.keyword in ("const", "enum")}
            self._explained[key] = [
                each
                for each in dict.fromkeys(found)
                if each.keyword != "type" or each.pointer not in mistyped
            ]
        return self._explained[key]

    def _violations(self, error: ValidationError) -> Iterator[Violation]:
        keyword, node = str(error.validator), error.schema
        value: Json = error.instance
        assert isinstance(node, Node)
        if keyword in ("anyOf", "oneOf"):
            yield from self._union(keyword, node[keyword], value)
        elif keyword == "required":
            yield from (_missing(name, value) for name in node[keyword] if name not in value)
        elif keyword == "dependentRequired":
            for trigger, names in node[keyword].items():
                missing = (name for name in names if trigger in value and name not in value)
                yield from (_missing(name, value, trigger) for name in missing)
        elif _is_about_a_key(error):
            wanted = _expectation(keyword, node, value).wanted
            yield Violation(
                child_pointer("", value), "propertyNames", wanted, say(Why.THE_NAME, _code(value))
            )
        elif keyword == "not" and node.is_false and error.path and isinstance(error.path[-1], str):
            yield Violation(
                "", "additionalProperties", say(Why.NO_PROPERTY, _code(error.path[-1])), _code(value)
            )
        else:
            yield _expectation(keyword, node, value)

    def _union(self, keyword: str, branches: list[Node], value: Json) -> list[Violation]:
        passing = [self._label(i, b) for i, b in enumerate(branches) if self._validator.accepts(b, value)]
        if passing:
            return [
                Violation("", keyword, say(Why.EXACTLY_ONE), say(Why.SEVERAL_MATCH, _join(passing, Join.AND)))
            ]
        attempts = [(index, branch, self.explain(branch, value)) for index, branch in enumerate(branches)]
        for pointer in self._deciding_pointers(attempts):
            wrong = [[v for v in found if v.pointer == pointer and v.choices] for _, _, found in attempts]
            if all(wrong):
                return [_one_of_all([each[0] for each in wrong])]
            attempts = [
                attempt for attempt, mismatches in zip(attempts, wrong, strict=True) if not mismatches
            ]

        def distance(attempt: tuple[int, Node, list[Violation]]) -> tuple[int, int]:
            known = self._property_names(attempt[1]).intersection(value) if isinstance(value, dict) else ()
            return -len(known), len(attempt[2])

        best = min(map(distance, attempts))
        nearest = [attempt for attempt in attempts if distance(attempt) == best]
        firsts = list({found[0].wanted: found[0] for _, _, found in nearest}.values())
        if best[1] == 1 and len(firsts) > 1 and all(first.pointer == "" for first in firsts):
            return [
                Violation("", keyword, _join([first.wanted for first in firsts], Join.OR), firsts[0].seen)
            ]
        index, branch, found = nearest[0]
        return [replace(each, taken_as=each.taken_as or self._label(index, branch)) for each in found]

    @staticmethod
    def _deciding_pointers(attempts: list[tuple[int, Node, list[Violation]]]) -> list[str]:
        """The value itself, then the properties that tell branches apart by a constant, surest first."""
        tags = Counter(
            violation.pointer
            for _, _, found in attempts
            for violation in found
            if violation.keyword in ("const", "enum") and violation.pointer.count("/") == 1
        )
        return ["", *(pointer for pointer, _ in tags.most_common(1))]

    def _property_names(self, node: Node) -> set[str]:
        parts = [*node.children({"allOf", "anyOf", "oneOf"})]
        if node.ref:
            parts.append(self._schema.definitions[node.ref])
        return set(node.get("properties", ())).union(*map(self._property_names, parts))

    @staticmethod
    def _label(index: int, branch: Node) -> Span:
        if branch.ref:
            return Link(branch.ref)
        return Text(branch["title"]) if branch.get("title") else say(Why.BRANCH, Text(str(index + 1)))


def _is_about_a_key(error: ValidationError) -> bool:
    steps = iter(error.schema_path)
    for step in steps:
        if step == "propertyNames":
            return True
        if step in ("properties", "patternProperties", "dependentSchemas"):
            next(steps, None)
    return False


def _code(value: Json) -> Code:
    return Code(brief(value))


def _join(spans: list[Span], last: Join) -> Span:
    if len(spans) > _MOST_CHOICES:
        spans = [*spans[: _MOST_CHOICES - 1], say(Join.MORE, Text(str(len(spans) - _MOST_CHOICES + 1)))]
    return Series(tuple(spans), Join.COMMA, last) if len(spans) > 1 else spans[0]


def _one_of_all(violations: list[Violation]) -> Violation:
    choices = list(dict.fromkeys(choice for violation in violations for choice in violation.choices))
    if len(violations) == 1:
        return violations[0]
    return replace(violations[0], wanted=_join(choices, Join.OR), choices=tuple(choices), taken_as=None)


def _missing(name: str, value: Json, trigger: str | None = None) -> Violation:
    close = get_close_matches(name, list(value)[:100], 1, 0.85)
    seen = say(Why.ONLY, _code(close[0])) if close else say(Why.NONE)
    if trigger is None:
        return Violation("", "required", say(Why.PROPERTY, _code(name)), seen)
    return Violation("", "dependentRequired", say(Why.DEPENDENT_PROPERTY, _code(name), _code(trigger)), seen)


def _expectation(keyword: str, node: Node, value: Json) -> Violation:
    rule = node.get(keyword)
    seen: Span = _code(value)
    choices: list[Span] = []
    if keyword == "type":
        names = [rule] if isinstance(rule, str) else node[keyword]
        choices = [Code(name) if name == "null" else say(_TYPES[name][0]) for name in names]
        seen = seen if value is None else say(_TYPES[kind_of(value)][1], seen)
    elif keyword in ("const", "enum"):
        choices = [_code(choice) for choice in ([rule] if keyword == "const" else node[keyword])]
    if choices:
        wanted = _join(choices, Join.OR)
    elif keyword in _BOUNDS:
        wanted = say(_BOUNDS[keyword], Text(str(rule)))
    elif keyword[3:] in _UNITS:
        one, several = _UNITS[keyword[3:]]
        size = say(one) if rule == 1 else say(several, Text(str(rule)))
        wanted = say(Why.AT_LEAST if keyword.startswith("min") else Why.AT_MOST, size)
        seen = Text(str(len(value)))
    elif keyword == "pattern":
        wanted = say(Why.PATTERN, Code(node[keyword]))
    elif keyword == "uniqueItems":
        counts = Counter(map(identity, value))
        repeated = next(item for item in value if counts[identity(item)] > 1)
        wanted, seen = say(Why.DISTINCT), say(Why.REPEATED, _code(repeated))
    elif keyword == "maxContains":
        wanted = say(Why.CONTAINS_AT_MOST, Text(str(rule)), described(node["contains"]))
    elif keyword in ("contains", "minContains"):
        wanted = say(
            Why.CONTAINS_AT_LEAST, Text(str(node.get("minContains", 1))), described(node["contains"])
        )
    elif keyword == "not" and not node.is_false:
        wanted = say(Why.ANYTHING_BUT, described(node["not"]))
    else:
        wanted = say(Why.NO_VALUE)
    return Violation("", keyword, wanted, seen, choices=tuple(choices))


def described(node: Node) -> Span:
    """A subschema as a reason names it."""
    written = node.plain()
    return Link(node.ref) if node.ref and written and len(written) == 1 else Code(brief(written, 120))
