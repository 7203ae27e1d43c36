"""Takes `[[diff.accept]]` out of the settings, since a waiver holds for one release."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from specmill.core.findings import Finding, Refusal
from specmill.repo.root import Repo
from specmill.repo.settings.diff import DiffSettings
from specmill.repo.settings.tables import SETTINGS_FILE, read_table


def settings_without_waivers(repo: Repo) -> dict[Path, bytes]:
    """The settings file to write, if it has waivers. All else in it keeps its bytes."""
    if not read_table(repo.root, "diff", DiffSettings).accept:
        return {}
    path = repo.root / SETTINGS_FILE
    old = path.read_bytes().decode()
    mark = "\ufeff" if old.startswith("\ufeff") else ""
    new = without_waivers(old.removeprefix(mark))
    if _other_settings(new) != _other_settings(old.removeprefix(mark)):
        message = "A release removes the waivers, and these stand in one value with other settings."
        raise Refusal(
            Finding("settings-invalid", message, path, fix="Write each as a [[diff.accept]] table.")
        )
    return {path: (mark + new).encode()}


def without_waivers(text: str) -> str:
    """The TOML text without its waivers, the comments directly above them, and the blank lines after them."""
    kept: list[str] = []
    header = ""
    follows_waiver = False
    for statement in _statements(text):
        start = statement.lstrip()
        is_header = start.startswith("[")
        header = statement if is_header else header
        is_setting = bool(start) and not start.startswith("#")
        if is_setting and "accept" in tomllib.loads(header if is_header else header + statement).get(
            "diff", {}
        ):
            while kept and kept[-1].lstrip().startswith("#"):
                kept.pop()
            follows_waiver = True
        elif start or not (follows_waiver and not "".join(kept[-1:]).strip()):
            kept.append(statement)
            follows_waiver = False
    while follows_waiver and kept and not kept[-1].strip():
        kept.pop()
    return "".join(kept)


def _statements(text: str) -> Iterator[str]:
    """Each header, setting, comment and blank line. A setting runs on until it is valid TOML."""
    statement = ""
    for line in text.splitlines(keepends=True):
        statement += line
        try:
            tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            continue
        yield statement
        statement = ""


def _other_settings(text: str) -> dict[str, Any]:
    tables = tomllib.loads(text)
    tables.setdefault("diff", {}).pop("accept", None)
    return tables
