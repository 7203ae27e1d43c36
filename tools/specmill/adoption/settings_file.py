"""Chooses the settings that fit a repo as it lies, and writes them as `specmill.toml`."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import tomlkit

from specmill.adoption.docs_readings import docs_readings
from specmill.adoption.proposal import propose
from specmill.adoption.scaffold import render
from specmill.adoption.schema_files import find_schema_files
from specmill.adoption.schema_readings import schema_readings
from specmill.core.words import counted
from specmill.repo.layout import Layout
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.repo.settings.tables import SETTINGS_FILE

Chooser = Callable[[str, Sequence[str]], int]
"""Takes a question and the possible answers, the likeliest first, and gives the index of one."""

_MOST_OFFERED = 4
_MOST_NAMED = 6


@dataclass
class Survey:
    """What `init` saw in a repo, and the settings that follow from it."""

    has_schema: bool = False
    has_docs: bool = False
    tables: dict[str, dict[str, object]] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    """What was found, for the user to read."""


def survey(repo: Repo, choose: Chooser) -> Survey:
    """Looks at the project's files and tags. A table that the user has written is taken as it is."""
    names = list(repo.files.walk(repo.root, [repo.root]).files)
    seen = Survey()
    _survey_schemas(repo, names, choose, seen)
    _survey_docs(repo, names, choose, seen)
    return seen


def settings_text(repo: Repo, tables: dict[str, dict[str, object]]) -> bytes:
    """The settings file: a new one, or the present one followed by the tables that it lacks."""
    path = repo.root / SETTINGS_FILE
    if path.exists():
        old, present = path.read_bytes(), _written_tables(repo)
        added = tomlkit.dumps({name: table for name, table in tables.items() if name not in present})
        newline = b"\r\n" if b"\r\n" in old else b"\n"
        return old + newline + added.encode().replace(b"\n", newline) if added else old
    others = {name: table for name, table in tables.items() if name != "translations"}
    translations = tomlkit.dumps(tables.get("translations", {}))
    return render("specmill.toml", tables=tomlkit.dumps(others), translations=translations).encode()


def _written_tables(repo: Repo) -> set[str]:
    path = repo.root / SETTINGS_FILE
    return set(tomllib.loads(path.read_text(encoding="utf-8-sig"))) if path.exists() else set()


def _survey_schemas(repo: Repo, names: list[str], choose: Chooser, seen: Survey) -> None:
    layout = repo.layout
    if "schema" in _written_tables(repo) or (layout.versions and (repo.root / SETTINGS_FILE).exists()):
        seen.has_schema = True
        seen.lines.append(f"Schema: {_describe(layout)}")
        return
    found = find_schema_files(repo.root, layout.working_files(), names)
    layouts = schema_readings(repo, found)
    if not layouts:
        return
    answers = [_describe(each) for each in layouts[:_MOST_OFFERED]]
    chosen = _ask(choose, "Schema", "Which is the protocol's schema?", answers, seen)
    proposal = propose(repo, layouts[chosen], found)
    seen.has_schema = True
    seen.tables |= proposal.tables
    seen.lines += [f"  {remark}" for remark in proposal.remarks]


def _survey_docs(repo: Repo, names: list[str], choose: Chooser, seen: Survey) -> None:
    readings = docs_readings(names, read_mkdocs_yml(repo.root))[:_MOST_OFFERED]
    seen.has_docs = bool(readings) or "docs" in _written_tables(repo)
    if not readings or "docs" in _written_tables(repo):
        return
    if (repo.root / SETTINGS_FILE).exists():
        readings = [reading for reading in readings if reading.is_implied] or readings
    reading = readings[_ask(choose, "Docs", "Which are the docs?", list(map(str, readings)), seen)]
    if not reading.is_implied:
        seen.tables["docs"] = {"folder": reading.folder}
    if reading.base:
        seen.tables["translations"] = {"base": reading.base}


def _ask(choose: Chooser, subject: str, question: str, answers: list[str], seen: Survey) -> int:
    chosen = choose(question, answers) if len(answers) > 1 else 0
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
    return f"{place}: {counted(len(names), 'version')} ({', '.join(listed)})"
