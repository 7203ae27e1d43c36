"""Completes a reading of a repo into the settings that make it work.

Chooses the settings that fit a repo as it lies, and writes them as `specmill.toml`.
"""

import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import tomlkit
from msgspec.structs import replace

from specmill.adoption.docs_layouts import docs_readings, other_site, unread_translations
from specmill.adoption.example_sets import find_example_sets
from specmill.adoption.schema_layouts import (
    ALIASES,
    ARCHIVE_FOLDER,
    DERIVED,
    FoundSchemas,
    find_schema_files,
    schema_readings,
)
from specmill.core.findings import SpecmillError
from specmill.core.phrases import counted
from specmill.diff.version_fields import version_fields
from specmill.generate.files import is_ours
from specmill.repo.layout import Layout
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings import OUTPUT_FILES, SETTINGS_FILE, SchemaSettings
from specmill.repo.sources import WorkingFiles
from specmill.repo.version import VERSION, PathPattern, Version, parse_version_name
from specmill.schema.jsonfile import YAML_SUFFIXES, read_from
from specmill.schema.keywords import written_id
from specmill.schema.load import read_schema
from specmill.schema.model import Schema
from specmill.schema.strays import schema_in, stray_schemas

_MOST_LISTED = 3
_RELEASES_COMPARED = 4
_OWN_RECORDS = "specmill-releases/"
_WEB_ROOTS = ("public", "static", "www", "wwwroot", "htdocs", "web", "website", "site", "docs", ".well-known")
_SIGNS_OF_A_WEB_ROOT = ("index.html", "CNAME", "_config.yml")
_SIGNS_OF_A_PACKAGE = (
    "__init__.py",
    "*.go",
    "package.json",
    "pyproject.toml",
    "Cargo.toml",
    "main/resources",
)


@dataclass(frozen=True)
class SettingsChoice:
    layout: Layout
    """The versions under these settings."""
    tables: dict[str, object]
    """The settings that differ from the defaults, by table."""
    remarks: list[str]
    """Why each choice was made that the user might not expect."""


def propose(repo: Repo, layout: Layout, found: FoundSchemas) -> SettingsChoice:
    """The settings for a reading: its files and examples, and where specmill may write."""
    remarks: list[str] = []
    layout = repo.layout_for(replace(layout.settings, ignore=_other_data(repo, layout)))
    layout = repo.layout_for(replace(layout.settings, refs=_referenced_places(repo, layout, found)))
    if broken := [
        version.tag for version in layout.versions if version.tag and not any(_readable([version]))
    ]:
        layout = repo.layout_for(replace(layout.settings, ignore=(*layout.settings.ignore, *broken)))
        remarks.append(
            f"Passed over, since a tag whose schema cannot be read cannot be mended: {', '.join(broken)}."
        )
    examples = find_example_sets(repo, layout)
    remarks += examples.remarks
    if examples.has_foreign_folder:
        layout = repo.layout_for(replace(layout.settings, examples=""))
        remarks.append("The examples are not in a folder for each type, so only mapped ones are checked.")
    strays = [repo.relative(path) for path in stray_schemas(layout) if path not in examples.files]
    passed_over = _shortened(strays, repo, layout)
    settings = replace(layout.settings, ignore=(*layout.settings.ignore, *passed_over))
    if strays:
        remarks.append(f"Passed over, as no version's schema: {', '.join(passed_over)}.")

    written, defaults = msgspec.to_builtins(settings), msgspec.to_builtins(SchemaSettings())
    tables: dict[str, object] = {
        "schema": {key: value for key, value in written.items() if value != defaults[key]},
        "examples": examples.entries,
    }
    taken = dict(_taken_outputs(layout))
    if shipped := _shipped_outputs(repo, layout):
        folder = _free_folder(repo)
        tables["generate"], taken = {"to": f"{folder}/{VERSION}"}, {}
        remarks.append(f"The outputs go to {folder}/, since {shipped}.")
    if not (layout.records / RECORD_FILE).exists() and (shipped := _why_shipped(repo, layout.records)):
        tables["release"] = {"records": _OWN_RECORDS}
        remarks.append(f"The records of releases go to {_OWN_RECORDS}, since {shipped}.")
    if taken:
        tables["generate"] = {"outputs": [name for name in OUTPUT_FILES if name not in taken]}
        remarks += [
            f"The {name} output is off: {repo.relative(path)} is your own." for name, path in taken.items()
        ]
    return SettingsChoice(layout, tables, remarks)


def find_version_fields(layout: Layout) -> list[str]:
    """The properties whose constant has named the version in the latest releases."""
    releases = [version for version in layout.versions if version.is_release]
    return version_fields(list(_readable(releases[-_RELEASES_COMPARED:])))


def _other_data(repo: Repo, layout: Layout) -> tuple[str, ...]:
    """What a wildcard caught by mistake: `latest`, a package.json, or a file made from a schema."""
    has_release = any(version.is_release for version in layout.versions)
    copies = [version for version in layout.versions if has_release and _is_alias(version, layout)]
    others = [repo.relative(path) for version in copies for path in version.files.values()]
    for version in layout.versions:
        paths = set(version.files.values()) if len(version.files) > 1 and not version.tag else set()
        for path in sorted(paths):
            content = version.source.read(path) or b""
            is_part = b"$ref" in content or b"properties" in content or not content.strip()
            is_twin = path.suffix == ".json" and any(
                path.with_suffix(each) in paths for each in YAML_SUFFIXES
            )
            own_id = DERIVED.fullmatch(path.name) and _id_of(version, path)
            is_copy = own_id and any(_id_of(version, other) == own_id for other in paths - {path})
            if is_twin or is_copy or not (is_part or schema_in(version.source, path)):
                others.append(repo.relative(path))
    return tuple(others)


def _id_of(version: Version, path: Path) -> object:
    with suppress(SpecmillError):
        return written_id(read_from(version.source, path).value)
    return None


def _is_alias(version: Version, layout: Layout) -> bool:
    """Whether it names the newest release, like `latest`, or that of its line, like `4` beside `4.0`."""
    line = [other for other in layout.versions if not other.tag and other.name.startswith(f"{version.name}.")]
    return version.name in ALIASES or any(
        parse_version_name(other.name) == parse_version_name(version.name) for other in line
    )


def _referenced_places(repo: Repo, layout: Layout, found: FoundSchemas) -> tuple[str, ...]:
    """The folders outside the versions' own that their references lead to."""
    if not any(slip.rule == "ref-outside" for schema in _readable(layout.versions) for slip in schema.slips):
        return ()

    def is_outside(path: Path) -> bool:
        return not any(home != repo.root and path.is_relative_to(home) for home in layout.homes)

    versions = {path for version in layout.versions for path in version.files.values()}
    others = [name for name in (*found.vendored, *found.own) if repo.root / name not in versions]
    anywhere = tuple(name for name in others if is_outside(repo.root / name))
    probe = repo.layout_for(replace(layout.settings, refs=anywhere))
    read = {repo.relative(file.path) for schema in _readable(probe.versions) for file in schema.files}
    places = {f"{posixpath.dirname(name)}/" if "/" in name else name for name in read.intersection(anywhere)}
    return tuple(sorted(places))


def _readable(versions: Sequence[Version]) -> Iterator[Schema]:
    for version in versions:
        with suppress(SpecmillError):
            yield read_schema(version, tolerate_slips=True)


def _shortened(names: Sequence[str], repo: Repo, layout: Layout) -> list[str]:
    """The names, with a folder or a pattern in place of many, where that covers no version's file."""
    used = [repo.relative(path) for version in layout.versions for path in version.files.values()]
    groups: dict[str, list[str]] = defaultdict(list)
    for name in names:
        folders = [f"{folder}/" for folder in reversed(PurePosixPath(name).parents[:-1])]
        alike = re.sub(r"[0-9]+(?:[.-][0-9]+)*", "*", name)
        wider = (
            each for each in (*folders, alike) if not any(map(PathPattern(each.rstrip("/")).covers, used))
        )
        groups[next(wider, name)].append(name)
    patterns = [wider for wider, inside in groups.items() if len(inside) > _MOST_LISTED]
    covering = [PathPattern(pattern.rstrip("/")) for pattern in patterns]
    return [*patterns, *(name for name in names if not any(each.covers(name) for each in covering))]


def _shipped_outputs(repo: Repo, layout: Layout) -> str | None:
    """Why the outputs must not lie where they do by default. Outputs that are there already stay."""
    folders = [version.outputs for version in (*layout.versions, *layout.placeholders) if version.outputs]
    paths = (folder / name for folder in folders for name in OUTPUT_FILES.values())
    if any(path.is_file() and is_ours(path.read_bytes()) for path in paths):
        return None
    if repo.checkout and (
        ignored := repo.checkout.ignored(folder / OUTPUT_FILES["mdx"] for folder in folders)
    ):
        return f"git ignores {repo.relative(min(ignored))}"
    is_served = any((repo.root / sign).exists() for sign in _SIGNS_OF_A_WEB_ROOT)
    if is_served and any(version.folder for version in layout.versions):
        return "the versions' folders may be served as they are"
    return next(filter(None, (_why_shipped(repo, folder) for folder in folders)), None)


def _why_shipped(repo: Repo, folder: Path) -> str | None:
    """Says so if the folder lies in a package, a web root or an archive, whose content is the project's."""
    steps = folder.relative_to(repo.root).parts
    for depth, name in enumerate(steps, 1):
        above = repo.root.joinpath(*steps[:depth])
        if ARCHIVE_FOLDER.fullmatch(name):
            return f"{repo.relative(above)}/ is an archive"
        if name.lower() in _WEB_ROOTS or any((above / sign).exists() for sign in _SIGNS_OF_A_WEB_ROOT):
            return f"{repo.relative(above)}/ may be served as it is"
        if any(any(above.glob(sign)) for sign in _SIGNS_OF_A_PACKAGE) or name in _packed_by_npm(above.parent):
            return f"{repo.relative(above)}/ is part of a package"
    return None


def _packed_by_npm(folder: Path) -> list[str]:
    """The names in the folder that its package.json lists under `files`."""
    with suppress(SpecmillError, LookupError, TypeError):
        manifest: Any = read_from(WorkingFiles(), folder / "package.json").value
        return [PurePosixPath(entry.lstrip("/")).parts[0] for entry in manifest["files"]]
    return []


def _free_folder(repo: Repo) -> str:
    """A folder for outputs that neither the project nor its .gitignore has a use for."""
    usual = repo.root / "generated"
    is_taken = usual.exists() or (repo.checkout and repo.checkout.ignored([usual / "draft"]))
    return f"specmill-{usual.name}" if is_taken else usual.name


def _taken_outputs(layout: Layout) -> Iterator[tuple[str, Path]]:
    for output, file_name in OUTPUT_FILES.items():
        for version in layout.versions:
            path = version.outputs / file_name if version.outputs else None
            if path and path.is_file() and not is_ours(path.read_bytes()):
                yield output, path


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
