"""Reads and writes JSON. Unlike `json`, the reader rejects duplicate keys, NaN and lone surrogates."""

import json
import math
import re
from typing import Any

MAX_DEPTH = 100

_TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH} levels"
_SURROGATE = re.compile("[\ud800-\udfff]")


def loads(text: str | bytes) -> Any:
    """Parses JSON strictly. Raises ValueError, with a message that is worded to follow "Not JSON: "."""
    try:
        value = json.loads(text.encode() if isinstance(text, str) else text, object_pairs_hook=_members)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    require_json(value)
    return value


def dumps(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))


def require_json(value: object, depth: int = 1) -> None:
    """Raises ValueError unless `value` can be written as JSON and is nested at most MAX_DEPTH levels."""
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise ValueError("a string holds half of a surrogate pair")
    elif isinstance(value, dict | list | tuple):
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if isinstance(value, dict):
            try:
                value = ["".join(value), *value.values()]
            except TypeError:
                raise ValueError("a key is not a string") from None
        for item in value:
            require_json(item, depth + 1)
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{value} is not a number in range")
    elif value is not None and not isinstance(value, int):
        raise ValueError(f"a {type(value).__name__} has no JSON form")


def is_json_type(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json"))


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {json.dumps(key[:80])} appears twice")
        members[key] = value
    return members
