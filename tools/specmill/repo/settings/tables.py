"""Reads `specmill.toml`. Each part declares its own table as a `Table` subclass."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from specmill.core.findings import Finding, SpecmillError

SETTINGS_FILE = "specmill.toml"
TABLES = ("schema", "examples", "docs", "generate", "diff", "release", "translations", "site", "rules")


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """Describe each field with `Annotated[..., msgspec.Meta(description=...)]`, for the manual."""


T = TypeVar("T", bound=Table)


def with_listed(settings: bytes, table: str, key: str, values: list[str]) -> bytes:
    """The settings with more values in a list. No other byte changes."""
    # Slow to import, and most commands only read.
    import tomlkit

    text = settings.decode()
    mark = text[: text.startswith("\ufeff")]
    document: Any = tomlkit.parse(text.removeprefix(mark))
    document[table].setdefault(key, tomlkit.array()).extend(values)
    written = tomlkit.dumps(document)
    if text.count("\r\n") == text.count("\n") > 0:
        written = written.replace("\r\n", "\n").replace("\n", "\r\n")
    return (mark + written).encode()


def read_table(root: Path, name: str, table: type[T]) -> T:
    """The table `name` of the settings of the repo at `root`, with its defaults filled in."""
    return _converted(root, f"[{name}]", _read(root).get(name, {}), table)


def read_entries(root: Path, name: str, table: type[T]) -> tuple[T, ...]:
    """As `read_table`, for a table that may be repeated: each `[[name]]`, in the order of the file."""
    entries = _read(root).get(name, [])
    if not isinstance(entries, list):
        raise settings_error(root, f"`{name}` is a list of tables.", f"Start each entry with [[{name}]].")
    return tuple(
        _converted(root, f"[[{name}]] number {number}", entry, table)
        for number, entry in enumerate(entries, 1)
    )


def settings_error(root: Path, message: str, fix: str) -> SpecmillError:
    """The error for settings that cannot be used."""
    return SpecmillError(Finding("settings-invalid", message, root / SETTINGS_FILE, fix=fix))


def _read(root: Path) -> dict[str, Any]:
    path = root / SETTINGS_FILE
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise settings_error(root, f"{error}.", "Correct the file and save it as UTF-8.") from error
    if unknown := sorted(tables.keys() - TABLES):
        message = f"[{unknown[0]}] is not a table of settings."
        raise settings_error(root, message, f"The tables are: {', '.join(TABLES)}.")
    return tables


def _converted(root: Path, heading: str, written: object, table: type[T]) -> T:
    try:
        return msgspec.convert(written, table)
    except msgspec.ValidationError as error:
        known = ", ".join(field.encode_name for field in msgspec.structs.fields(table))
        raise settings_error(root, f"In {heading}: {error}.", f"Its settings are: {known}.") from error
