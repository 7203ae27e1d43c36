"""What the stored JSON files share: a `format`, and no field that this specmill does not know."""

import json
from typing import TypeVar

import msgspec

from specmill.schema.jsonfile import JsonFile


class Stored(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An unknown field is refused, because writing the file again would drop it."""


S = TypeVar("S", bound=Stored)


def encode(value: object) -> bytes:
    return f"{json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False)}\n".encode()


def convert(
    file: JsonFile, shape: type[S], newest_format: int, fix: str = "Correct it, or restore it with git."
) -> S:
    """The file's content as `shape`. Raises where it has another shape, or a newer format."""
    found = file.value.get("format") if isinstance(file.value, dict) else None
    if isinstance(found, int) and found > newest_format:
        message = f"This file has format {found}, and this specmill reads up to format {newest_format}."
        raise file.error("record-too-new", "/format", message, "Upgrade specmill.")
    try:
        return msgspec.convert(file.value, shape)
    except msgspec.ValidationError as error:
        message = f"This is not a {file.path.name} as specmill writes it: {error}."
        raise file.error("record-invalid", "", message, fix) from error
