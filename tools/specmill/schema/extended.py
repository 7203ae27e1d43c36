"""`jsonschema`, extended to the product's meaning of "valid"."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from specmill.schema.model import REF_PREFIX, Node, Schema
from specmill.schema.patterns import matches
from specmill.schema.values import Json, exact, identity, kind_of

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
