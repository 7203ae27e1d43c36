"""Replaces strings in a JSON or YAML file, and leaves every other byte as it is."""

import json
import re
from collections.abc import Iterator, Mapping

import yaml

from specmill.schema import pointers
from specmill.schema.jsonfile import JsonFile
from specmill.schema.values import Json

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def with_strings(file: JsonFile, edits: Mapping[str, str]) -> bytes:
    """The file on disk, with a new string at each pointer of `edits`."""
    data = file.path.read_bytes()
    if not edits:
        return data
    encoding = json.detect_encoding(data)
    text = data.decode(encoding)
    return (_edit_yaml(text, edits) if file.yaml_lines else _edit_json(file, text, edits)).encode(encoding)


def _edit_json(file: JsonFile, text: str, edits: Mapping[str, str]) -> str:
    places = _string_places(file.value, "")

    def replace(token: re.Match[str]) -> str:
        place = next(places)
        return json.dumps(edits[place], ensure_ascii=False) if place and place in edits else token[0]

    return _STRING.sub(replace, text)


def _string_places(value: Json, pointer: str) -> Iterator[str | None]:
    """For each string in the order of the text: its pointer, or None for a key."""
    if isinstance(value, str):
        yield pointer
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _string_places(item, pointers.child(pointer, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield None
            yield from _string_places(item, pointers.child(pointer, key))


def _edit_yaml(text: str, edits: Mapping[str, str]) -> str:
    pieces, done = [], 0
    document = yaml.compose(text, yaml.SafeLoader)
    assert document, "it has the strings to edit"
    for pointer, node in _yaml_scalars(document, "", set()):
        if pointer in edits:
            start, end = node.start_mark.index, node.end_mark.index
            written, new = text[start:end], edits[pointer]
            # An address that is escaped or folded cannot be edited in place.
            pieces += [
                text[done:start],
                written.replace(node.value, new) if node.value in written else json.dumps(new),
            ]
            done = end
    return "".join(pieces) + text[done:]


def _yaml_scalars(node: yaml.Node, pointer: str, seen: set[yaml.Node]) -> Iterator[tuple[str, yaml.Node]]:
    """Each value in the order of the text, with its pointer. What an alias repeats comes once."""
    if node in seen:
        return
    seen.add(node)
    if isinstance(node, yaml.ScalarNode):
        yield pointer, node
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from _yaml_scalars(item, pointers.child(pointer, index), seen)
    else:
        for key, item in node.value:
            yield from _yaml_scalars(item, pointers.child(pointer, key.value), seen)
