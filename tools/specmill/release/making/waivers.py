"""Takes `[[diff.accept]]` out of the settings, since a waiver holds for one release unless it is kept."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from specmill.core.findings import Finding, Refusal
from specmill.repo.root import Repo
from specmill.repo.settings.diff import DiffSettings
from specmill.repo.settings.tables import SETTINGS_FILE, read_table


def settings_without_waivers(repo: Repo) -> dict[Path, bytes]:
    """The settings file to write, if it has waivers to spend. All else in it keeps its bytes."""
    if all(waiver.keep for waiver in read_table(repo.root, "diff", DiffSettings).accept):
        return {}
    path = repo.root / SETTINGS_FILE
    old = path.read_bytes().decode()
    mark = "\ufeff" if old.startswith("\ufeff") else ""
    new = without_waivers(old.removeprefix(mark))
    if _lasting_settings(new) != _lasting_settings(old.removeprefix(mark)):
        message = "A release removes the waivers, and these stand in one value with other settings."
        raise Refusal(
            Finding("settings-invalid", message, path, fix="Write each as a [[diff.accept]] table.")
        )
    return {path: (mark + new).encode()}


def without_waivers(text: str) -> str:
    """The TOML text without its spent waivers, the comments above them, and the blank lines after them."""
    waivers = tomllib.loads(text).get("diff", {}).get("accept", [])
    lasts = iter([waiver.get("keep") for waiver in waivers])
    is_lasting = False
    kept: list[str] = []
    header = ""
    follows_waiver = False
    for statement in _statements(text):
        start = statement.lstrip()
        is_header = start.startswith("[")
        header = statement if is_header else header
        is_setting = bool(start) and not start.startswith("#")
        setting = tomllib.loads(header if is_header else header + statement) if is_setting else {}
        is_waiver = "accept" in setting.get("diff", {})
        if is_header:
            is_lasting = is_waiver and bool(next(lasts))
        if is_waiver and not is_lasting:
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


def _lasting_settings(text: str) -> dict[str, Any]:
    tables = tomllib.loads(text)
    diff = tables.setdefault("diff", {})
    diff["accept"] = [waiver for waiver in diff.get("accept", ()) if waiver.get("keep")]
    return tables
