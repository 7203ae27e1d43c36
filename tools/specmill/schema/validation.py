"""Validates a document, and says why it is invalid: where, what was expected, and what was found.

This is the only module that uses `jsonschema`. `_Validator` replaces some of its keywords, through
`validators.extend`, and `tests/schema/test_libraries.py` fails when an upgrade moves those.
The site's editor repeats `_Explainer` in `violations.js`, so change the two together.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import StrEnum
from functools import lru_cache, partial
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from specmill.core.findings import Finding
from specmill.core.phrases import Code, Join, Link, Phrase, Series, Span, Text, plain, say
from specmill.schema.jsonfile import JsonFile
from specmill.schema.model import Node, Schema, gather, properties_of
from specmill.schema.patterns import matches
from specmill.schema.values import Json, as_object, brief, child_pointer, exact, identity, kind_of


class Why(StrEnum):
    """The templates of a violation's message. Each is a whole sentence, or follows "Expected" or "found"."""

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
_MAX_CHOICES = 12

_Errors = Iterator[ValidationError]


@dataclass(frozen=True)
class Violation:
    """One reason why a document is invalid. `reason` can be worded in any language; `message` is English."""

    pointer: str
    """The offending value. For a missing property, this is the object that lacks it."""
    keyword: str
    wanted: Span
    """What follows "Expected" in the message."""
    seen: Span
    """What follows "found" in the message."""
    branch: Span | None = None
    """The branch of a union that the value was taken to be."""
    choices: tuple[Span, ...] = ()
    """The types or constants of which one was expected, so that those of several branches can be joined."""

    @property
    def reason(self) -> Phrase:
        if self.branch:
            return say(Why.SENTENCE_IN_BRANCH, self.wanted, self.seen, self.branch)
        return say(Why.SENTENCE, self.wanted, self.seen)

    @property
    def message(self) -> str:
        return plain(self.reason)

    @property
    def expected(self) -> str:
        return plain(self.wanted)

    def finding(self, file: JsonFile) -> Finding:
        """Locates the violation in the document's file."""
        return Finding(self.keyword, self.message, file.shown, file.line(self.pointer), self.pointer)


def is_valid(schema: Schema, subject: str | Node, document: Json) -> bool:
    """Validates the document against a type, given by name, or against any node."""
    node = schema.definitions[subject] if isinstance(subject, str) else subject
    return _fresh_validator(schema).accepts(node, document)


def find_violations(schema: Schema, subject: str | Node, document: Json) -> list[Violation]:
    """Lists the reasons why the document is invalid for a type, given by name, or for any node."""
    node = schema.definitions[subject] if isinstance(subject, str) else subject
    return _Explainer(schema).explain(node, document)


def described(node: Node) -> Span:
    """Names a subschema in a message: by the type that it refers to, or else as JSON."""
    written = node.plain()
    return Link(node.ref) if node.ref and written and len(written) == 1 else Code(brief(written, 120))


class _Validator:
    """Extends `jsonschema` to the normal form and to specmill's meaning of "valid".

    - The keywords that apply subschemas cache their verdicts, or nested unions would take exponential time.
    - The keywords that match patterns follow ECMA-262 in bounded time, where `jsonschema` uses Python's `re`.
    - `multipleOf` divides the decimal numbers as written, and `uniqueItems` compares values as JSON does.
    """

    def __init__(self, schema: Schema) -> None:
        self._definitions = schema.definitions
        self.verdicts: dict[tuple[int, int], tuple[Json, bool]] = {}
        """The verdicts by the `id()` of a node and of a value. Storing the value keeps its id in use."""
        accepts = self.accepts
        keywords = {
            "$ref": self._ref,
            "if": self._if,
            "anyOf": _assertion(lambda branches, value: any(accepts(node, value) for node in branches)),
            "oneOf": _assertion(lambda branches, value: sum(accepts(node, value) for node in branches) == 1),
            "not": _assertion(lambda excluded, value: not accepts(excluded, value)),
            "pattern": _assertion(
                lambda pattern, value: not isinstance(value, str) or matches(pattern, value)
            ),
            "multipleOf": _assertion(_is_multiple),
            "uniqueItems": _assertion(_has_unique_items),
            "patternProperties": _pattern_properties,
            "additionalProperties": _additional_properties,
            "unevaluatedProperties": partial(
                self._unevaluated, dict, "unevaluatedProperties", "additionalProperties"
            ),
            "unevaluatedItems": partial(self._unevaluated, list, "unevaluatedItems", "items"),
        }
        extended = validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
        self.errors: Callable[[Json, Node], _Errors] = extended({}).descend
        """Yields a value's errors. A union that fails is one error, with nothing said of its branches."""

    def accepts(self, node: Node, value: Json) -> bool:
        key = (id(node), id(value))
        if key not in self.verdicts:
            self.verdicts[key] = (value, next(self.errors(value, node), None) is None)
        return self.verdicts[key][1]

    def _ref(self, validator: Any, ref: str, value: Json, node: Node) -> _Errors:
        target = self._definitions[str(node.ref)]
        if not self.accepts(target, value):
            yield from self.errors(value, target)

    def _if(self, validator: Any, condition: Node, value: Json, node: Node) -> _Errors:
        outcome = "then" if self.accepts(condition, value) else "else"
        if outcome in node:
            yield from validator.descend(value, node[outcome], schema_path=outcome)

    def _unevaluated(
        self,
        container: type[Any],
        keyword: str,
        catch_all: str,
        validator: Any,
        rest: Node,
        value: Json,
        node: Node,
    ) -> _Errors:
        """Applies `rest` to the members of an object or an array that no other subschema evaluates."""
        if not isinstance(value, container):
            return
        keys: list[Any] = list(value if isinstance(value, dict) else range(len(value)))
        for part in self._applied(node, value):
            if catch_all in part or (part is not node and keyword in part):
                return
            keys = [key for key in keys if not self._evaluates(part, value, key)]
        for key in keys:
            yield from validator.descend(value[key], rest, path=key)

    def _evaluates(self, node: Node, value: Json, key: str | int) -> bool:
        if isinstance(key, str):
            return _declares(node, key)
        is_in_prefix = key < len(node.get("prefixItems", ()))
        return is_in_prefix or ("contains" in node and self.accepts(node["contains"], value[key]))

    def _applied(self, node: Node, value: Json) -> Iterator[Node]:
        """Yields the node and the subschemas that evaluate the same value.

        A subschema that must hold is yielded even if the value fails it. The value is invalid either way,
        and this keeps that subschema's properties from also being reported as unknown.
        """
        yield node
        parts = list(node.get("allOf", ()))
        if node.ref:
            parts.append(self._definitions[node.ref])
        for branches in (node.get("anyOf", ()), node.get("oneOf", ())):
            parts += [part for part in branches if self.accepts(part, value)] or branches
        if "if" in node:
            outcomes = ("if", "then") if self.accepts(node["if"], value) else ("else",)
            parts += [node[outcome] for outcome in outcomes if outcome in node]
        parts += [part for key, part in node.get("dependentSchemas", {}).items() if key in as_object(value)]
        for part in parts:
            yield from self._applied(part, value)


# Extending `jsonschema` makes a class, which takes longer than most validations.
_cached_validator = lru_cache(maxsize=16)(_Validator)


def _fresh_validator(schema: Schema) -> _Validator:
    """Returns the schema's validator, with no verdicts left from another document."""
    validator = _cached_validator(schema)
    validator.verdicts.clear()
    return validator


def _assertion(holds: Callable[[Json, Json], bool]) -> Callable[..., list[ValidationError]]:
    """Makes a keyword function for `jsonschema` from a test of the keyword's value and the document's."""
    return lambda validator, rule, value, node: [] if holds(rule, value) else [ValidationError("")]


def _is_multiple(divisor: float, value: Json) -> bool:
    return kind_of(value) not in ("integer", "number") or exact(value) % exact(divisor) == 0


def _has_unique_items(required: bool, value: Json) -> bool:
    return not (required and isinstance(value, list)) or len(set(map(identity, value))) == len(value)


def _declares(node: Node, key: str) -> bool:
    patterns = node.get("patternProperties", ())
    return key in node.get("properties", ()) or any(matches(pattern, key) for pattern in patterns)


def _pattern_properties(validator: Any, patterns: dict[str, Node], value: Json, node: Node) -> _Errors:
    for key in as_object(value):
        for pattern, member in patterns.items():
            if matches(pattern, key):
                yield from validator.descend(value[key], member, path=key, schema_path=pattern)


def _additional_properties(validator: Any, rest: Node, value: Json, node: Node) -> _Errors:
    for key in as_object(value):
        if not _declares(node, key):
            yield from validator.descend(value[key], rest, path=key)


class _Explainer:
    """Turns the errors in one document into violations."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._validator = _fresh_validator(schema)
        self._explained: dict[tuple[int, int], list[Violation]] = {}

    def explain(self, node: Node, value: Json) -> list[Violation]:
        key = (id(node), id(value))
        if key not in self._explained:
            violations = dict.fromkeys(
                replace(violation, pointer=child_pointer("", *error.path) + violation.pointer)
                for error in self._validator.errors(value, node)
                for violation in self._violations(error)
            )
            # A list of the allowed values already implies their type.
            wrong_constants = {
                violation.pointer for violation in violations if violation.keyword in ("const", "enum")
            }
            self._explained[key] = [
                violation
                for violation in violations
                if violation.keyword != "type" or violation.pointer not in wrong_constants
            ]
        return self._explained[key]

    def _violations(self, error: ValidationError) -> Iterator[Violation]:
        keyword, node = str(error.validator), error.schema
        value: Json = error.instance
        assert isinstance(node, Node)
        if keyword in ("anyOf", "oneOf"):
            yield from self._explain_union(keyword, node[keyword], value)
        elif keyword in ("required", "dependentRequired"):
            yield from _missing_properties(keyword, node[keyword], value)
        elif _is_about_a_key(error):
            wanted = _simple_violation(keyword, node, value).wanted
            yield Violation(
                child_pointer("", value), "propertyNames", wanted, say(Why.THE_NAME, _code(value))
            )
        elif keyword == "not" and node.is_false and error.path and isinstance(error.path[-1], str):
            yield Violation(
                "", "additionalProperties", say(Why.NO_PROPERTY, _code(error.path[-1])), _code(value)
            )
        else:
            yield _simple_violation(keyword, node, value)

    def _explain_union(self, keyword: str, branches: list[Node], value: Json) -> list[Violation]:
        """Explains a failed union by the branch that the author most likely meant."""
        passing = [
            _branch_name(index, branch)
            for index, branch in enumerate(branches)
            if self._validator.accepts(branch, value)
        ]
        if passing:
            seen = say(Why.SEVERAL_MATCH, _join(passing, Join.AND))
            return [Violation("", keyword, say(Why.EXACTLY_ONE), seen)]
        attempts = {index: self.explain(branch, value) for index, branch in enumerate(branches)}
        tags = Counter(
            violation.pointer
            for violations in attempts.values()
            for violation in violations
            if violation.keyword in ("const", "enum") and violation.pointer.count("/") == 1
        )
        # Branches are ruled out by the value's type first, and then by the most common tag.
        for pointer in ["", *dict(tags.most_common(1))]:
            mismatches = {
                index: [wrong for wrong in violations if wrong.pointer == pointer and wrong.choices]
                for index, violations in attempts.items()
            }
            if all(mismatches.values()):
                return [_merge_choices([violations[0] for violations in mismatches.values()])]
            attempts = {index: attempts[index] for index in attempts if not mismatches[index]}

        def distance(index: int) -> tuple[int, int]:
            """The nearest branch declares the most of the value's keys, then has the fewest violations."""
            declared = properties_of(gather(self._schema, [branches[index]], {"allOf", "anyOf", "oneOf"}))
            return -len(declared.keys() & as_object(value).keys()), len(attempts[index])

        distances = {index: distance(index) for index in attempts}
        best = min(attempts, key=distances.__getitem__)
        nearest = [attempts[index] for index in attempts if distances[index] == distances[best]]
        firsts = list({violations[0].wanted: violations[0] for violations in nearest}.values())
        if len(attempts[best]) == 1 and len(firsts) > 1 and all(first.pointer == "" for first in firsts):
            wanted = _join([first.wanted for first in firsts], Join.OR)
            return [Violation("", keyword, wanted, firsts[0].seen)]
        name = _branch_name(best, branches[best])
        return [replace(violation, branch=violation.branch or name) for violation in attempts[best]]


def _branch_name(index: int, branch: Node) -> Span:
    if branch.ref:
        return Link(branch.ref)
    return Text(branch["title"]) if branch.get("title") else say(Why.BRANCH, Text(str(index + 1)))


def _is_about_a_key(error: ValidationError) -> bool:
    """Tells whether the error arose under the keyword `propertyNames`, and not a property of that name."""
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
    if len(spans) > _MAX_CHOICES:
        spans = [*spans[: _MAX_CHOICES - 1], say(Join.MORE, Text(str(len(spans) - _MAX_CHOICES + 1)))]
    return Series(tuple(spans), Join.COMMA, last) if len(spans) > 1 else spans[0]


def _merge_choices(violations: list[Violation]) -> Violation:
    """Makes one violation that expects any of the choices of the given ones."""
    if len(violations) == 1:
        return violations[0]
    choices = list(dict.fromkeys(choice for violation in violations for choice in violation.choices))
    return replace(violations[0], wanted=_join(choices, Join.OR), choices=tuple(choices), branch=None)


def _missing_properties(keyword: str, rule: Json, value: dict[str, Json]) -> Iterator[Violation]:
    """Explains `required` or `dependentRequired`, and points out a key that looks like a misspelling."""
    if keyword == "required":
        required = [(name, say(Why.PROPERTY, _code(name))) for name in rule]
    else:
        required = [
            (name, say(Why.DEPENDENT_PROPERTY, _code(name), _code(trigger)))
            for trigger, names in rule.items()
            if trigger in value
            for name in names
        ]
    for name, wanted in required:
        if name not in value:
            close = get_close_matches(name, list(value)[:100], 1, 0.85)
            yield Violation("", keyword, wanted, say(Why.ONLY, _code(close[0])) if close else say(Why.NONE))


def _simple_violation(keyword: str, node: Node, value: Json) -> Violation:
    """Words the violation of a keyword that is about the value as a whole."""
    rule = node.get(keyword)
    seen: Span = _code(value)
    choices: list[Span] = []
    if keyword == "type":
        choices = [Code(name) if name == "null" else say(_TYPES[name][0]) for name in node.types]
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
