"""Reads a JSON or YAML file strictly, and knows the line of each value in it."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from specmill.core.findings import Finding, SpecmillError
from specmill.core.recursion import MAX_DEPTH
from specmill.repo.sources import MAX_BYTES, FileSource
from specmill.schema.values import DUPLICATE, LAST_COUNTS, Json, brief, child_pointer

YAML_SUFFIXES = (".yaml", ".yml")

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\],\n]|[^\s"{}\[\],:]+')
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class JsonFile:
    """A file's JSON value, whether it was written as JSON or as YAML."""

    path: Path
    shown: Path
    """How messages name it: its path, or `v1.0:schema.json` for a file that comes from git."""
    text: str
    value: Json
    slips: tuple[tuple[Finding, str], ...] = ()
    """Each mistake that `value` passes over, such as a repeated key, with what it assumes."""
    yaml_lines: Mapping[str, int] = field(default_factory=dict)

    def line(self, pointer: str) -> int:
        """The line of the value at `pointer`, or of the nearest one around it that exists."""
        while pointer not in self._lines:
            pointer = pointer.rpartition("/")[0]
        return self._lines[pointer]

    def error(self, rule: str, pointer: str, message: str, fix: str | None = None) -> SpecmillError:
        return SpecmillError(Finding(rule, message, self.shown, self.line(pointer), pointer, fix))

    @cached_property
    def _lines(self) -> Mapping[str, int]:
        if self.yaml_lines:
            return self.yaml_lines
        return {"": 1} | {pointer: line for pointer, line, _, role in _scan(self.text) if role != "member"}


def read_from(source: FileSource, path: Path, *, any_suffix: bool = False) -> JsonFile:
    """Reads a file of a version. Its `slips` are left for the caller to judge.

    With `any_suffix`, a file such as `x.cff` or `x.ipynb` is YAML unless it starts with a bracket.
    """
    data = source.read(path)
    if data is None:
        raise SpecmillError(Finding("file-unreadable", "Cannot read it: there is no such file.", path))
    return replace(_parse(data, source.shown(path), any_suffix), path=path)


def read_json(path: Path) -> JsonFile:
    """Reads a file from disk, as YAML if its name says so. Any fault raises."""
    try:
        with path.open("rb") as stream:
            return parse_json(stream.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise SpecmillError(Finding("file-unreadable", f"Cannot read it: {error.strerror}.", path)) from error


def parse_json(data: bytes, path: Path) -> JsonFile:
    """Parses `data`; `path` names it in messages. Any fault raises."""
    return without_slips(_parse(data, path))


def without_slips(file: JsonFile) -> JsonFile:
    """The file, unless it has a slip."""
    if file.slips:
        raise SpecmillError(file.slips[0][0])
    return file


def _parse(data: bytes, path: Path, any_suffix: bool = False) -> JsonFile:
    def refuse(rule: str, message: str, fix: str, line: int | None = None) -> NoReturn:
        raise SpecmillError(Finding(rule, message, path, line, fix=fix))

    if len(data) > MAX_BYTES:
        refuse(
            "file-too-large", f"The file is over the limit of {MAX_BYTES // 10**6} MB.", "Make it smaller."
        )
    try:
        text = re.sub("\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        refuse("file-encoding", f"The file is not valid {error.encoding.upper()}.", "Save it as UTF-8.", line)
    if not text.strip():
        refuse("file-empty", "The file is empty.", "Write a JSON value in it, such as {}.", 1)
    suffix = path.suffix.lower()
    looks_like_yaml = any_suffix and suffix != ".json" and not text.lstrip().startswith(("{", "["))
    # All JSON is YAML 1.2, but PyYAML refuses or misreads some of it, such as long keys and line separators.
    if (suffix in YAML_SUFFIXES or looks_like_yaml) and not _is_json(text):
        from specmill.schema.yamlfile import YamlDocument

        document = YamlDocument(text, path)
        return JsonFile(path, path, text, document.value, tuple(document.slips), document.lines)
    repeats_a_key = False

    def as_object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
        nonlocal repeats_a_key
        members = dict(pairs)
        repeats_a_key |= len(members) < len(pairs)
        return members

    try:
        value = json.loads(text, object_pairs_hook=as_object)
        _require_sound(value)
    except json.JSONDecodeError as error:
        refuse("json-syntax", *_explain_syntax(error), error.lineno)
    except (ValueError, RecursionError):
        raise SpecmillError(next(fault for fault in _faults(text, path) if fault.rule != DUPLICATE)) from None
    faults = _faults(text, path) if repeats_a_key else ()
    slips = tuple((fault, LAST_COUNTS) for fault in faults if fault.rule == DUPLICATE)
    return JsonFile(path, path, text, value, slips)


def _is_json(text: str) -> bool:
    try:
        # Python also reads NaN and Infinity, which are strings in YAML. `int` refuses them.
        json.loads(text, parse_constant=int)
    except (ValueError, RecursionError):
        return False
    return True


def _is_sound(scalar: Json) -> bool:
    if isinstance(scalar, str):
        return not _SURROGATE.search(scalar)
    return not isinstance(scalar, float) or math.isfinite(scalar)


def _require_sound(value: Json, depth: int = 1) -> None:
    if not isinstance(value, dict | list):
        if not _is_sound(value):
            raise ValueError("not a JSON value")
    elif depth > MAX_DEPTH:
        raise ValueError("too deep")
    else:
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _require_sound(item, depth + 1)


def _explain_syntax(error: json.JSONDecodeError) -> tuple[str, str]:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if (before.endswith(",") and after.startswith(("}", "]"))) or "trailing comma" in error.msg:
        return "Not JSON: a comma stands before the closing bracket.", "Remove the comma."
    if after.startswith(("//", "/*")):
        return "Not JSON: it has a comment.", 'Remove it, or use a "$comment" key.'
    if after.startswith("<<<<<<<"):
        return "Not JSON: it has a merge conflict.", "Resolve the conflict."
    return f"Not JSON: {error.msg.removesuffix(' at')} at column {error.colno}.", "Correct the syntax."


def _faults(text: str, path: Path) -> Iterator[Finding]:
    """Finds the place of what the fast reading refused."""
    key_lines: dict[str, dict[str, int]] = {}
    for pointer, line, token, role in _scan(text):
        if token in "{[":
            key_lines[pointer] = {}
            if pointer.count("/") >= MAX_DEPTH:
                message = f"The nesting is deeper than the limit of {MAX_DEPTH} levels."
                yield Finding("json-too-deep", message, path, line, fix="Flatten it.")
            continue
        if role == "key":
            keys = key_lines[pointer.rpartition("/")[0]]
            if pointer in keys:
                message = f"The key {token} appears twice, first on line {keys[pointer]}."
                yield Finding(DUPLICATE, message, path, line, pointer, "Keep one of them.")
            keys[pointer] = line
        try:
            sound = _is_sound(json.loads(token))
        except ValueError:
            sound = False
        if not sound:
            cause = "holds half of a surrogate pair" if token[0] == '"' else "is not a number in range"
            yield Finding(
                "json-value", f"{brief(token.strip(chr(34)))} {cause}.", path, line, fix="Replace it."
            )


def _scan(text: str) -> Iterator[tuple[str, int, str, str]]:
    """Yields pointer, line, token and role: a `key`, the `member` value after it, or another `value`."""
    line, pointer = 1, ""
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
