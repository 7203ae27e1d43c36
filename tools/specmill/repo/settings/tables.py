"""Reads `specmill.toml`. Each part declares its own table as a `Table` subclass."""

import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

from specmill.core.findings import Finding, SpecmillError

SETTINGS_FILE = "specmill.toml"
TABLES = ("schema", "docs", "generate", "diff", "release", "translations", "site")


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """Describe each field with `Annotated[..., msgspec.Meta(description=...)]`, for the manual."""


T = TypeVar("T", bound=Table)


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
