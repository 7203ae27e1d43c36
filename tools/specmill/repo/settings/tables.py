"""Reads `specmill.toml`. Each part declares its own table as a `Table` subclass."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from specmill.core.findings import Finding, SpecmillError

SETTINGS_FILE = "specmill.toml"
TABLES = ("schema", "docs", "generate", "diff", "release", "translations", "site")


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """Describe each field with `Annotated[..., msgspec.Meta(description=...)]`, for the manual."""


T = TypeVar("T", bound=Table)


def with_listed(settings: bytes, table: str, key: str, value: str) -> bytes:
    """The settings with one more value in a list. No other byte changes."""
    # Slow to import, and most commands only read.
    import tomlkit

    text = settings.decode()
    mark = text[: text.startswith("\ufeff")]
    document: Any = tomlkit.parse(text.removeprefix(mark))
    document[table].setdefault(key, tomlkit.array()).append(value)
    written = tomlkit.dumps(document)
    if text.count("\r\n") == text.count("\n") > 0:
        written = written.replace("\r\n", "\n").replace("\n", "\r\n")
    return (mark + written).encode()


def read_table(root: Path, name: str, table: type[T]) -> T:
    """The table `name` of the settings of the repo at `root`, with its defaults filled in."""
    path = root / SETTINGS_FILE
    if not path.exists():
        return table()

    def refuse(message: str, fix: str) -> SpecmillError:
        return SpecmillError(Finding("settings-invalid", message, path, fix=fix))

    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise refuse(f"{error}.", "Correct the file and save it as UTF-8.") from error
    if unknown := sorted(tables.keys() - TABLES):
        raise refuse(f"[{unknown[0]}] is not a table of settings.", f"The tables are: {', '.join(TABLES)}.")
    try:
        return msgspec.convert(tables.get(name, {}), table)
    except msgspec.ValidationError as error:
        known = ", ".join(field.encode_name for field in msgspec.structs.fields(table))
        raise refuse(f"In [{name}]: {error}.", f"Its settings are: {known}.") from error
