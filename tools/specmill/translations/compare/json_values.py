"""Keys, numbers and booleans that differ in a JSON block. Strings and comments may be translated."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from specmill.core.findings import Level
from specmill.docs.facts.section import JSON_LANGUAGES
from specmill.docs.markdown.document import CodeBlock
from specmill.translations.compare.problem import Problem, excerpt
from specmill.translations.compare.wording import Feedback

# Read by pattern and not by a parser, since many examples have comments or an ellipsis.
_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+")(?P<colon>\s*+:)?|(?://|\#)[^\n]*|/\*(?s:.*?)(?:\*/|\Z)
    |[:,\[]\s*+(?P<scalar>-?[0-9][0-9.eE+-]*+|true|false|null)(?=\s*+(?:[,\]}/\#"]|$))""",
    re.X,
)


class _Value(NamedTuple):
    text: str
    """A key, or a scalar with the key that it belongs to."""
    offset: int


def json_problems(pairs: Iterable[tuple[CodeBlock, CodeBlock]]) -> Iterator[Problem]:
    """The first difference in each JSON block of the source and its translation."""
    for model, code in pairs:
        if model.language not in JSON_LANGUAGES or model.text == code.text:
            continue
        is_valid = not model.json_error()
        if is_valid and model.language == "json" and code.json_error():
            continue  # `json-invalid` has said so.
        wanted, found = _values(model.text), _values(code.text)
        lost, gained = _first_not_in(wanted, found), _first_not_in(found, wanted)
        if not (lost or gained):
            continue
        sentence = Feedback.CHANGED if lost and gained else Feedback.LOST if lost else Feedback.ADDED
        message = sentence(*(excerpt(value.text) for value in (lost, gained) if value))
        source_line, source_text = _place(model, lost)
        line, text = _place(code, gained)
        level: Level = "error" if is_valid else "warning"
        fix = Feedback.FOLLOW_SOURCE()
        yield Problem("json-changed", line, message, fix, level, source_line, source_text, text)


def _values(text: str) -> list[_Value]:
    values, key, position = [], "", 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token["colon"]:
            key = token["string"]
            values.append(_Value(key, token.start()))
            # The colon also opens the value.
            position -= 1
        elif token["scalar"]:
            values.append(_Value(f"{key}: {token['scalar']}".removeprefix(": "), token.start("scalar")))
    return values


def _first_not_in(values: list[_Value], others: list[_Value]) -> _Value | None:
    """The order of keys does not matter. Where a value occurs several times, its position tells which."""
    surplus = Counter(value.text for value in values) - Counter(other.text for other in others)
    spare = [(index, value) for index, value in enumerate(values) if value.text in surplus]
    displaced = (value for index, value in spare if index >= len(others) or others[index].text != value.text)
    return next(displaced, None)


def _place(code: CodeBlock, value: _Value | None) -> tuple[int, str]:
    """The line of a value in the page, and what that line says. Without a value, the block's first line."""
    if not value:
        return code.line, ""
    index = code.text.count("\n", 0, value.offset)
    return code.line + 1 + index, excerpt(code.text.split("\n")[index], value.text)
