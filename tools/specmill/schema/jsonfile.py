"""Parses a JSON or YAML file strictly, and knows the line of each value in it."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.recursion import MAX_DEPTH
from specmill.repo.sources import MAX_BYTES, FileSource
from specmill.schema.values import TOO_DEEP, Json, brief, child_pointer

YAML_SUFFIXES = (".yaml", ".yml")

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\],\n]|[^\s"{}\[\],:]+')


@dataclass(frozen=True, eq=False)
class JsonFile:
    """A file's JSON value, whether it was written as JSON or as YAML."""

    path: Path
    shown: Path
    """How messages name the file: by its path, or `v1.0:schema.json` for a file that comes from git."""
    text: str
    value: Json
    mistakes: tuple[Finding, ...] = ()
    """The recoverable mistakes: duplicate keys, and values that a declared YAML 1.1 reads differently."""
    yaml_lines: Mapping[str, int] = field(default_factory=dict)
    """The line of each value by its pointer. It is empty for a file that was parsed as JSON."""

    def line(self, pointer: str) -> int:
        """Returns the line of the value at `pointer`, or of its nearest ancestor that exists."""
        while pointer not in self._lines:
            pointer = pointer.rpartition("/")[0]
        return self._lines[pointer]

    def error(self, rule: str, pointer: str, message: str, fix: str | None = None) -> SpecmillError:
        """Makes an error about the value at `pointer`."""
        return SpecmillError(Finding(rule, message, self.shown, self.line(pointer), pointer, fix))

    def without_mistakes(self) -> "JsonFile":
        """Returns the file itself, or raises its first recoverable mistake."""
        if self.mistakes:
            raise SpecmillError(self.mistakes[0])
        return self

    @cached_property
    def _lines(self) -> Mapping[str, int]:
        if self.yaml_lines:
            return self.yaml_lines
        return {"": 1} | {pointer: line for pointer, line, _, role in _scan(self.text) if role != "member"}


def read_from(source: FileSource, path: Path, *, any_suffix: bool = False) -> JsonFile:
    """Reads a file of a version. Its `mistakes` are left for the caller to judge.

    With `any_suffix`, a file such as `x.cff` or `x.ipynb` is YAML unless it starts with a bracket.
    """
    data = source.read(path)
    if data is None:
        raise _error(RuleName.FILE_UNREADABLE, "Cannot read it: there is no such file.", path)
    return replace(_parse(data, source.shown(path), any_suffix), path=path)


def read_json(path: Path) -> JsonFile:
    """Reads a file from disk, as YAML if its name says so. Any mistake raises."""
    try:
        with path.open("rb") as stream:
            return parse_json(stream.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise _error(RuleName.FILE_UNREADABLE, f"Cannot read it: {error.strerror}.", path) from error


def parse_json(data: bytes, path: Path) -> JsonFile:
    """Parses `data`, which messages call `path`. Any mistake raises."""
    return _parse(data, path).without_mistakes()


def _error(
    rule: RuleName,
    message: str,
    path: Path,
    line: int | None = None,
    fix: str | None = None,
) -> SpecmillError:
    return SpecmillError(Finding(rule, message, path, line, fix=fix))


def _parse(data: bytes, path: Path, any_suffix: bool = False) -> JsonFile:
    if len(data) > MAX_BYTES:
        message = f"The file is over the limit of {MAX_BYTES // 10**6} MB."
        raise _error(RuleName.FILE_TOO_LARGE, message, path, fix="Make it smaller.")
    try:
        text = re.sub("\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        message = f"The file is not valid {error.encoding.upper()}."
        line = data.count(b"\n", 0, error.start) + 1
        raise _error(RuleName.FILE_ENCODING, message, path, line, "Save it as UTF-8.") from error
    if not text.strip():
        raise _error(
            RuleName.FILE_EMPTY, "The file is empty.", path, 1, "Write a JSON value in it, such as {}."
        )
    suffix = path.suffix.lower()
    looks_like_yaml = any_suffix and suffix != ".json" and not text.lstrip().startswith(("{", "["))
    # All JSON is YAML 1.2, but PyYAML refuses or misreads some of it, such as long keys and line separators.
    if (suffix in YAML_SUFFIXES or looks_like_yaml) and not _is_json(text):
        from specmill.schema.yamlfile import YamlDocument

        document = YamlDocument(text, path)
        return JsonFile(path, path, text, document.value, tuple(document.mistakes), document.lines)
    return _parse_as_json(text, path)


def _parse_as_json(text: str, path: Path) -> JsonFile:
    """Parses with the fast `json` module, and scans the text only to locate what is wrong."""
    duplicate_counts = []

    def make_object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
        members = dict(pairs)
        duplicate_counts.append(len(pairs) - len(members))
        return members

    try:
        value = json.loads(text, object_pairs_hook=make_object)
        _check_value(value)
    except json.JSONDecodeError as error:
        message, fix = _explain_syntax(error)
        raise _error(RuleName.JSON_SYNTAX, message, path, error.lineno, fix) from error
    except (ValueError, RecursionError):
        raise SpecmillError(next(_invalid_values(text, path))) from None
    duplicates = _duplicate_keys(text, path) if any(duplicate_counts) else ()
    return JsonFile(path, path, text, value, tuple(duplicates))


def _is_json(text: str) -> bool:
    try:
        # Python also reads NaN and Infinity, which are strings in YAML. `int` refuses them.
        json.loads(text, parse_constant=int)
    except (ValueError, RecursionError):
        return False
    return True


def _check_value(value: Json, depth: int = 1) -> None:
    """Raises `ValueError` for deep nesting, and for what Python's parser accepts although JSON does not."""
    if isinstance(value, str):
        # Half of a surrogate pair cannot be encoded.
        value.encode()
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("not a JSON number")
    elif isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise ValueError("too deep")
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_value(item, depth + 1)


def _explain_syntax(error: json.JSONDecodeError) -> tuple[str, str]:
    """Returns a message and a fix, in plain words for the most common syntax errors."""
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if (before.endswith(",") and after.startswith(("}", "]"))) or "trailing comma" in error.msg:
        return "Not JSON: a comma stands before the closing bracket.", "Remove the comma."
    if after.startswith(("//", "/*")):
        return "Not JSON: it has a comment.", 'Remove it, or use a "$comment" key.'
    if after.startswith("<<<<<<<"):
        return "Not JSON: it has a merge conflict.", "Resolve the conflict."
    return f"Not JSON: {error.msg.removesuffix(' at')} at column {error.colno}.", "Correct the syntax."


def _invalid_values(text: str, path: Path) -> Iterator[Finding]:
    """Locates the values that `_check_value` refuses."""
    for pointer, line, token, _ in _scan(text):
        if token not in "{[":
            try:
                _check_value(json.loads(token))
            except ValueError:
                cause = "holds half of a surrogate pair" if token[0] == '"' else "is not a number in range"
                shown = brief(token.strip('"'))
                yield Finding(RuleName.JSON_VALUE, f"{shown} {cause}.", path, line, fix="Replace it.")
        elif pointer.count("/") >= MAX_DEPTH:
            yield replace(TOO_DEEP, path=path, line=line)


def _duplicate_keys(text: str, path: Path) -> Iterator[Finding]:
    lines_by_object: dict[str, dict[str, int]] = {}
    for pointer, line, token, role in _scan(text):
        if token == "{":
            lines_by_object[pointer] = {}
        elif role == "key":
            key_lines = lines_by_object[pointer.rpartition("/")[0]]
            if pointer in key_lines:
                message = f"The key {token} appears twice, first on line {key_lines[pointer]}."
                yield Finding(RuleName.JSON_DUPLICATE_KEY, message, path, line, pointer, "Keep one of them.")
            key_lines[pointer] = line


def _scan(text: str) -> Iterator[tuple[str, int, str, str]]:
    """Yields the pointer, line, text and role of each key, scalar and opening bracket.

    The role is "key", "member" for the value after a key, or "value" for any other value.
    """
    line, pointer = 1, ""
    # The pointer of each open container, and for an array the index of its current item.
    containers: list[tuple[str, int | None]] = []
    role = "value"
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token in "}]":
            containers.pop()
        elif token == ",":
            parent, index = containers[-1]
            role = "key" if index is None else "value"
            if index is not None:
                containers[-1] = (parent, index + 1)
                pointer = f"{parent}/{index + 1}"
        elif role == "key":
            pointer = child_pointer(containers[-1][0], json.loads(token))
            yield pointer, line, token, role
            role = "member"
        else:
            yield pointer, line, token, role
            if token == "{":
                containers.append((pointer, None))
                role = "key"
            elif token == "[":
                containers.append((pointer, 0))
                pointer, role = f"{pointer}/0", "value"
