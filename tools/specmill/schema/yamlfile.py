"""Parses YAML 1.2 into JSON values: `on`, `no` and dates are strings, and so is every key.

PyYAML's constructors follow YAML 1.1 and keep no lines, so the values are built from its parser's events.
`_SurrogatePairLoader` is the one place that overrides a method of PyYAML, and
`tests/schema/test_libraries.py` fails when an upgrade moves it.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import yaml

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.recursion import MAX_DEPTH
from specmill.schema.values import TOO_DEEP, Json, as_object, brief, child_pointer, identity

_MAX_ALIASED_VALUES = 500_000
"""A few lines of aliases can stand for billions of values."""

_TAG = "tag:yaml.org,2002:"
# The core schema of YAML 1.2.
_SCALARS: tuple[tuple[re.Pattern[str], Callable[[str], Json]], ...] = (
    (re.compile("|~|null|Null|NULL"), lambda _: None),
    (re.compile("true|True|TRUE|false|False|FALSE"), lambda text: text.lower() == "true"),
    (re.compile("[-+]?[0-9]{1,4000}"), int),
    (re.compile("0o[0-7]+|0x[0-9a-fA-F]+"), lambda text: int(text, 0)),
    (re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"), float),
    (re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"), lambda _: math.nan),
)
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class _SurrogatePairLoader(yaml.SafeLoader):
    """Reads a character that is escaped as a surrogate pair, which is how JSON writes an emoji.

    PyYAML's C scanner refuses such an escape, and its Python scanner leaves the two halves apart.
    """

    def scan_flow_scalar(self, style: str) -> yaml.ScalarToken:
        start = self.get_mark()
        try:
            token: yaml.ScalarToken = super().scan_flow_scalar(style)
            token.value = token.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except (ValueError, OverflowError) as error:
            problem = "a string holds half of a surrogate pair, or an escape of no character"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=start) from error
        return token


def loader_for(text: str) -> type[yaml.SafeLoader | yaml.CSafeLoader]:
    """Returns PyYAML's fast loader, unless the text has an escape that it refuses."""
    if _ESCAPED_SURROGATE.search(text):
        # Only between double quotes is it an escape. Elsewhere, as in a pattern, it is plain text.
        try:
            list(yaml.scan(text, yaml.CSafeLoader))
        except yaml.YAMLError:
            return _SurrogatePairLoader
    return yaml.CSafeLoader


class YamlDocument:
    """A parsed YAML text: its `value`, the `lines` by pointer, and its recoverable `mistakes`."""

    def __init__(self, text: str, path: Path) -> None:
        self.lines: dict[str, int] = {"": 1}
        self.mistakes: list[Finding] = []
        self._path = path
        self._anchors: dict[str, Json] = {}
        self._aliased_values = 0
        self._is_yaml_1_1 = False
        self._events: Iterator[yaml.Event] = yaml.parse(text, loader_for(text))
        try:
            self.value = self._document()
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            message = f"Not YAML: {getattr(error, 'problem', None) or getattr(error, 'reason', error)}."
            line = mark.line + 1 if mark else None
            finding = Finding(RuleName.YAML_SYNTAX, message, path, line, fix="Correct the syntax.")
            raise SpecmillError(finding) from error

    def _document(self) -> Json:
        next(self._events)
        start = next(self._events)
        if not isinstance(start, yaml.DocumentStartEvent):
            raise self._error(RuleName.FILE_EMPTY, start, "The file holds no value.", "Write a schema in it.")
        self._is_yaml_1_1 = start.version is not None and tuple(start.version) < (1, 2)
        value = self._value(next(self._events), "")
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                raise self._error(
                    RuleName.YAML_SYNTAX, event, "A second document starts here.", "Keep one a file."
                )
        return value

    def _value(self, event: yaml.Event, pointer: str) -> Json:
        self.lines.setdefault(pointer, _line(event))
        if pointer.count("/") >= MAX_DEPTH and not isinstance(event, yaml.ScalarEvent):
            raise SpecmillError(replace(TOO_DEEP, path=self._path, line=_line(event)))
        if isinstance(event, yaml.AliasEvent):
            return self._copy_of_anchor(event, pointer)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag not in (None, "!") and not str(event.tag).startswith(_TAG):
            raise self._error(
                RuleName.JSON_VALUE, event, f"The tag {event.tag} has no meaning in JSON.", "Remove it."
            )
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
            if self._is_yaml_1_1 and event.implicit[0]:
                self._compare_with_1_1(event, value, pointer)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, f"{pointer}/{index}") for index, item in enumerate(self._members())]
        else:
            value = self._mapping(pointer)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _members(self) -> Iterator[yaml.Event]:
        """Yields the first event of each member of the collection that was just opened."""
        return takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), self._events)

    def _mapping(self, pointer: str) -> dict[str, Json]:
        """Reads a mapping. Its own keys override those that `<<` merges in."""
        members: dict[str, Json] = {}
        merged: dict[str, Json] = {}
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(RuleName.JSON_VALUE, key, "In JSON a key is a string.", "Write it as one.")
            place = child_pointer(pointer, key.value)
            if key.value in members:
                message = f"The key {brief(key.value)} appears twice, first on line {self.lines[place]}."
                self._note(RuleName.JSON_DUPLICATE_KEY, key, place, message, "Keep one of them.")
            self.lines[place] = _line(key)
            value = self._value(next(self._events), place)
            bases = value if isinstance(value, list) else [value]
            if key.value == "<<" and key.implicit[0] and all(isinstance(base, dict) for base in bases):
                for base in bases:
                    merged = base | merged
            else:
                members[key.value] = value
        return merged | members

    def _scalar(self, event: yaml.ScalarEvent) -> Json:
        is_typed = event.implicit[0] if event.tag is None else event.tag not in ("!", f"{_TAG}str")
        for spelling, convert in _SCALARS if is_typed else ():
            if spelling.fullmatch(event.value):
                value = convert(event.value)
                if isinstance(value, float) and not math.isfinite(value):
                    message = f"{brief(event.value)} is not a number in range."
                    raise self._error(RuleName.JSON_VALUE, event, message, "Replace it.")
                return value
        return event.value

    def _compare_with_1_1(self, event: yaml.ScalarEvent, value: Json, pointer: str) -> None:
        """Notes a mistake where a file declares YAML 1.1 and that version would read another value."""
        older = _in_yaml_1_1(event.value)
        if identity(older) != identity(value):
            meanings = f"{event.value} is {brief(older)}; in 1.2 it is {brief(value)}"
            message = f"The file declares YAML 1.1, where {meanings}."
            fix = "Write the value as in JSON, or remove the %YAML line."
            self._note(RuleName.YAML_VERSION, event, pointer, message, fix)

    def _copy_of_anchor(self, event: yaml.AliasEvent, pointer: str) -> Json:
        """Expands an alias, after counting its values level by level against both limits."""
        if event.anchor not in self._anchors:
            message = f"The alias *{event.anchor} has no complete anchor before it."
            raise self._error(
                RuleName.YAML_SYNTAX, event, message, "For a type that contains itself, use $ref."
            )
        level, depth = [self._anchors[event.anchor]], pointer.count("/")
        while level:
            self._aliased_values += len(level)
            if self._aliased_values > _MAX_ALIASED_VALUES:
                message = f"The aliases stand for more than the limit of {_MAX_ALIASED_VALUES:,} values."
                raise self._error(RuleName.FILE_TOO_LARGE, event, message, "Use $ref for what repeats.")
            if depth > MAX_DEPTH:
                raise SpecmillError(replace(TOO_DEEP, path=self._path, line=_line(event)))
            level, depth = [item for value in level for item in _items(value)], depth + 1
        return deepcopy(self._anchors[event.anchor])

    def _note(self, rule: RuleName, event: yaml.Event, pointer: str, message: str, fix: str) -> None:
        self.mistakes.append(Finding(rule, message, self._path, _line(event), pointer, fix))

    def _error(self, rule: RuleName, event: yaml.Event, message: str, fix: str) -> SpecmillError:
        return SpecmillError(Finding(rule, message, self._path, _line(event), fix=fix))


def _in_yaml_1_1(text: str) -> Json:
    """Returns what YAML 1.1 makes of a value without quotes. JSON has no dates, so those stay text."""
    # PyYAML follows 1.1, apart from these.
    if text in ("y", "Y", "n", "N"):
        return text in "yY"
    loader = yaml.SafeLoader("")
    tag = loader.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    if tag.removeprefix(_TAG) in ("null", "bool", "int", "float"):
        # Its patterns also match a few texts that are no number, such as `0x_`.
        with suppress(ValueError):
            return loader.construct_object(yaml.ScalarNode(tag, text))
    return text


def _items(value: Json) -> list[Json]:
    return value if isinstance(value, list) else list(as_object(value).values())


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
