"""Reads `specmill.toml`. Each part declares its own table as a `Table` subclass."""

import tomllib
from typing import TypeVar

import msgspec

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import SETTINGS_FILE, Repo

TABLES = ("generate", "release", "translations")


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """Describe each field with `Annotated[..., msgspec.Meta(description=...)]`, for the manual."""


T = TypeVar("T", bound=Table)


def read_settings(repo: Repo, name: str, table: type[T]) -> T:
    path = repo.root / SETTINGS_FILE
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
