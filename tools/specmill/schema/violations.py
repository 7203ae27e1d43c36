"""Says why a document is invalid: each violation with its place, what was expected and what was found."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from jsonschema import ValidationError

from specmill.schema import pointers
from specmill.schema.extended import ReferenceValidator
from specmill.schema.model import Node, Schema
from specmill.schema.values import Json, brief, identity, kind_of

_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "more than",
    "exclusiveMaximum": "less than",
    "multipleOf": "a multiple of",
}
_UNITS = {
    "Length": ("character", "characters"),
    "Items": ("item", "items"),
    "Properties": ("property", "properties"),
}
_MOST_CHOICES = 12


@dataclass(frozen=True)
class Violation:
    pointer: str
    """The offending value; for a missing property, the object that lacks it."""
    keyword: str
    expected: str
    found: str
    branch: str | None = None
    """The member of a union that the value was taken to be."""
    choices: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        return f"Expected {self.expected}, found {self.found}{f' (as {self.branch})' if self.branch else ''}."


def is_valid(schema: Schema, type_name: str, document: Json) -> bool:
    return ReferenceValidator.for_one_document(schema).accepts(schema.definitions[type_name], document)


def find_violations(schema: Schema, type_name: str, document: Json) -> list[Violation]:
    return _Explainer(schema).explain(schema.definitions[type_name], document)


class _Explainer:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._validator = ReferenceValidator.for_one_document(schema)
        self._explained: dict[tuple[int, int], list[Violation]] = {}

    def explain(self, node: Node, value: Json) -> list[Violation]:
        key = (id(node), id(value))
        if key not in self._explained:
            found = [
                replace(violation, pointer=pointers.child("", *error.path) + violation.pointer)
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
            yield from (_missing(keyword, name, value) for name in node[keyword] if name not in value)
        elif keyword == "dependentRequired":
            for trigger, names in node[keyword].items():
                missing = (name for name in names if trigger in value and name not in value)
                yield from (
                    _missing(keyword, name, value, f", since {brief(trigger)} is given") for name in missing
                )
        elif keyword == "not" and node.is_false and error.path and isinstance(error.path[-1], str):
            yield Violation("", "additionalProperties", f"no property {brief(error.path[-1])}", brief(value))
        elif _is_about_a_key(error):
            expected = _expectation(keyword, node, value).expected
            yield Violation(pointers.child("", value), "propertyNames", expected, f"the name {brief(value)}")
        else:
            yield _expectation(keyword, node, value)

    def _union(self, keyword: str, branches: list[Node], value: Json) -> list[Violation]:
        passing = [self._label(i, b) for i, b in enumerate(branches) if self._validator.accepts(b, value)]
        if passing:
            return [
                Violation("", keyword, "exactly one alternative to match", f"that {_join(passing, 'and')} do")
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
        firsts = list({found[0].expected: found[0] for _, _, found in nearest}.values())
        if best[1] == 1 and len(firsts) > 1 and all(first.pointer == "" for first in firsts):
            return [
                Violation("", keyword, _join([first.expected for first in firsts], "or"), firsts[0].found)
            ]
        index, branch, found = nearest[0]
        return [replace(each, branch=each.branch or self._label(index, branch)) for each in found]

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
    def _label(index: int, branch: Node) -> str:
        return branch.ref or branch.get("title") or f"alternative {index + 1}"


def _is_about_a_key(error: ValidationError) -> bool:
    steps = iter(error.schema_path)
    for step in steps:
        if step == "propertyNames":
            return True
        if step in ("properties", "patternProperties", "dependentSchemas"):
            next(steps, None)
    return False


def _join(words: list[str], conjunction: str) -> str:
    if len(words) > _MOST_CHOICES:
        words = [*words[: _MOST_CHOICES - 1], f"{len(words) - _MOST_CHOICES + 1} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


def _one_of_all(violations: list[Violation]) -> Violation:
    choices = list(dict.fromkeys(choice for violation in violations for choice in violation.choices))
    if len(violations) == 1:
        return violations[0]
    return replace(violations[0], expected=_join(choices, "or"), choices=tuple(choices), branch=None)


def _missing(keyword: str, name: str, value: Json, reason: str = "") -> Violation:
    close = get_close_matches(name, list(value)[:100], 1, 0.85)
    return Violation(
        "", keyword, f"the property {brief(name)}{reason}", f"only {brief(close[0])}" if close else "none"
    )


def _expectation(keyword: str, node: Node, value: Json) -> Violation:
    rule, found = node.get(keyword), brief(value)
    choices: list[str] = []
    if keyword == "type":
        names = [rule] if isinstance(rule, str) else node[keyword]
        choices = [
            name if name == "null" else f"{'an' if name[0] in 'aio' else 'a'} {name}" for name in names
        ]
        found = found if value is None else f"the {kind_of(value)} {found}"
    elif keyword in ("const", "enum"):
        choices = [brief(choice) for choice in ([rule] if keyword == "const" else node[keyword])]
    if choices:
        expected = _join(choices, "or")
    elif keyword in _BOUNDS:
        expected = f"{_BOUNDS[keyword]} {rule}"
    elif keyword[3:] in _UNITS:
        expected = f"at {'least' if keyword[:3] == 'min' else 'most'} {rule} {_UNITS[keyword[3:]][rule != 1]}"
        found = str(len(value))
    elif keyword == "pattern":
        expected = f"a match for the pattern {rule}"
    elif keyword == "uniqueItems":
        counts = Counter(map(identity, value))
        repeated = next(item for item in value if counts[identity(item)] > 1)
        expected, found = "distinct items", f"{brief(repeated)} more than once"
    elif keyword in ("contains", "minContains", "maxContains"):
        count = f"at most {rule}" if keyword == "maxContains" else f"at least {node.get('minContains', 1)}"
        expected = f"{count} of the items to match {_described(node['contains'])}"
    elif keyword == "not" and not node.is_false:
        expected = f"anything but {_described(node['not'])}"
    else:
        expected = "no value here"
    return Violation("", keyword, expected, found, choices=tuple(choices))


def _described(node: Node) -> str:
    return node.ref if node.ref and len(node.plain()) == 1 else brief(node.plain(), 120)
