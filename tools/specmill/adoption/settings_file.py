"""Chooses the settings that fit a repo as it lies, and writes them as `specmill.toml`."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from specmill.adoption.docs_readings import docs_readings, unread_translations
from specmill.adoption.example_sets import find_example_sets
from specmill.adoption.other_sites import other_site
from specmill.adoption.proposal import SettingsChoice, find_version_fields, propose
from specmill.adoption.schema_files import find_schema_files
from specmill.adoption.schema_readings import schema_readings
from specmill.core.words import counted
from specmill.generate.marker import is_ours
from specmill.repo.layout import Layout
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.outputs import OUTPUT_FILES
from specmill.repo.root import Repo
from specmill.repo.settings.tables import SETTINGS_FILE

Chooser = Callable[[str, Sequence[str]], int | None]
"""Given a question and its answers, the likeliest first, gives the index of one. None if nobody is there."""

_MOST_OFFERED = 4
_MOST_NAMED = 6
_OPENING = "# Settings for specmill. `specmill info` shows the versions and languages that it sees.\n"
_GUESS = "# The layout is a guess. Once it is right, delete this line and run `specmill freeze`.\n"


@dataclass
class Survey:
    """What `init` saw in a repo, and the settings that follow from it."""

    has_schema: bool = False
    has_docs: bool = False
    files: list[str] = field(default_factory=list)
    """The project's files, by their paths from its root."""
    has_site: bool = True
    """Whether specmill is to build the site."""
    is_guess: bool = False
    """Whether nobody chose among several plausible readings, or the source language was guessed."""
    tables: dict[str, Any] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    """What was found, for the user to read."""


def survey(repo: Repo, choose: Chooser) -> Survey:
    """Looks at the project's files and tags. A table that the user has written is taken as it is."""
    names = list(repo.files.walk(repo.root, [repo.root]).files)
    path = repo.root / SETTINGS_FILE
    seen = Survey(files=names, is_guess=path.is_file() and _GUESS.strip().encode() in path.read_bytes())
    _survey_schemas(repo, names, choose, seen)
    reason = None if "site" in _written_tables(repo) else other_site(repo, names)
    seen.has_site = repo.has_site and not reason
    _survey_docs(repo, names, choose, seen)
    if reason:
        seen.tables["site"] = {"enabled": False}
        seen.lines.append(f"Site: off, since {reason}.")
    return seen


def settings_text(repo: Repo, seen: Survey) -> bytes:
    """The settings file: a new one, or the present one followed by the tables that it lacks."""
    path, present = repo.root / SETTINGS_FILE, _written_tables(repo)
    old = path.read_bytes() if path.exists() else _OPENING.encode()
    added = tomlkit.dumps({name: table for name, table in seen.tables.items() if name not in present})
    if seen.is_guess and (added or not path.exists()):
        added = _GUESS + added
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    return old + newline + added.encode().replace(b"\n", newline) if added else old


def _written_tables(repo: Repo) -> set[str]:
    path = repo.root / SETTINGS_FILE
    return set(tomllib.loads(path.read_text(encoding="utf-8-sig"))) if path.exists() else set()


def _survey_schemas(repo: Repo, names: list[str], choose: Chooser, seen: Survey) -> None:
    layout = repo.layout
    is_found = layout.with_placeholders
    if "schema" in _written_tables(repo) or (is_found and (repo.root / SETTINGS_FILE).exists()):
        seen.lines.append(f"Schema: {_describe(layout)}")
        examples = find_example_sets(repo, layout)
        proposal = SettingsChoice(layout, {"examples": examples.entries}, examples.remarks)
    else:
        found = find_schema_files(repo.root, layout.working_files(), names)
        layouts = schema_readings(repo, found)
        if not layouts:
            return
        answers = [_describe(each) for each in layouts[:_MOST_OFFERED]]
        layout = layouts[_ask(choose, "Schema", "Which is the protocol's schema?", answers, seen)]
        proposal = propose(repo, layout, found)
        # The settings may pass over some of what the reading took for versions.
        seen.lines[0] = f"Schema: {_describe(proposal.layout)}"
    seen.has_schema = True
    seen.tables |= {name: table for name, table in proposal.tables.items() if table}
    seen.lines += [f"  {remark}" for remark in proposal.remarks]
    if "diff" not in _written_tables(repo) and (fields := find_version_fields(proposal.layout)):
        seen.tables["diff"] = {"version-fields": fields}
        seen.lines.append(
            f"  The releases name their version in {', '.join(fields)}. A new value is no change."
        )


def _is_generated_reference(path: Path) -> bool:
    """Whether `generate` writes this page, so that it is no sign of docs."""
    return path.name == OUTPUT_FILES["mdx"] and path.is_file() and is_ours(path.read_bytes())


def _survey_docs(repo: Repo, names: list[str], choose: Chooser, seen: Survey) -> None:
    names = [name for name in names if not _is_generated_reference(repo.root / name)]
    readings = docs_readings(names, read_mkdocs_yml(repo.root))[:_MOST_OFFERED]
    if seen.has_schema and not seen.has_site:
        # With no site to build and nothing to translate, a folder of stray pages is of no use.
        readings = [each for each in readings if each.languages[1:] or each.is_named or each.is_implied]
    seen.has_docs = bool(
        readings or "docs" in _written_tables(repo) or unread_translations(names, (), "docs")
    )
    if not readings or "docs" in _written_tables(repo):
        return
    if (repo.root / SETTINGS_FILE).exists():
        readings = [reading for reading in readings if reading.is_implied] or readings
    reading = readings[_ask(choose, "Docs", "Which are the docs?", list(map(str, readings)), seen)]
    if not reading.is_implied:
        seen.tables["docs"] = {"folder": reading.folder}
    if not (reading.is_implied or reading.is_named or reading.languages[1:]):
        seen.lines.append("  No folder is named as docs, so this one is taken. To use none, delete [docs].")
    if reading.base:
        seen.tables["translations"] = {"base": reading.base}
    base, *others = reading.languages
    if reading.base and others and not base.startswith("en-") and "translations" not in _written_tables(repo):
        seen.is_guess = True
        seen.lines.append(
            f"  No language here is English, so {base}, which has the most pages, is taken for the source "
            "language. If that is wrong, set `base` under [translations]."
        )
    elif others and "translations" not in _written_tables(repo):
        seen.lines.append(f"  The source language is {base}.")


def _ask(choose: Chooser, subject: str, question: str, answers: list[str], seen: Survey) -> int:
    answered = choose(question, answers) if len(answers) > 1 else 0
    seen.is_guess |= answered is None
    chosen = answered or 0
    seen.lines.append(f"{subject}: {answers[chosen]}")
    others = [answer for answer in answers if answer != answers[chosen]]
    seen.lines += [f"  Also plausible, and not taken: {answer}" for answer in others]
    return chosen


def _describe(layout: Layout) -> str:
    files = layout.settings.files
    names = [version.name for version in layout.versions]
    listed = names if len(names) <= _MOST_NAMED else [names[0], "…", *names[-3:]]
    place = files if isinstance(files, str) else ", ".join(files)
    if layout.releases_are_tags:
        place += f" with tags {layout.settings.tags}" if len(names) > 1 else " with no release yet"
    parts = [f"{counted(len(names), 'version')} ({', '.join(listed)})"] if names else []
    if empty := [version.name for version in layout.placeholders]:
        parts.append(f"{counted(len(empty), 'empty placeholder')} ({', '.join(empty)})")
    return f"{place}: {' and '.join(parts) or 'no version'}"
