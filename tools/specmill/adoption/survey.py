"""Works out the settings that fit a repo as it is, and explains each choice that may be unexpected."""

import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import tomlkit

from specmill.adoption.docs_layouts import guess_docs, other_site, unread_translations
from specmill.adoption.example_sets import find_example_sets, readable_schemas
from specmill.adoption.schema_layouts import ALIASES, ARCHIVE_FOLDER, DERIVED_FILE, SchemaFinder
from specmill.core.findings import RuleName, SpecmillError
from specmill.core.phrases import counted
from specmill.diff.version_fields import version_fields
from specmill.generate.files import may_overwrite
from specmill.repo.layout import Layout
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings import DEFAULT_OUTPUT_FILES, SETTINGS_FILE, SchemaSettings
from specmill.repo.sources import WorkingFiles
from specmill.repo.version import VERSION, PathPattern, Version, parse_version_name
from specmill.schema.detection import schema_in, unread_schemas
from specmill.schema.jsonfile import YAML_SUFFIXES, read_from
from specmill.schema.keywords import written_id

_OPENING = "# Settings for specmill. `specmill info` shows the versions and languages that it sees.\n"
_UNCONFIRMED = "# The layout is a guess. Once it is right, delete this line and run `specmill freeze`.\n"

_MOST_OFFERED = 4
_MOST_VERSIONS_NAMED = 6
_MOST_FILES_LISTED = 3
_RELEASES_COMPARED = 4
"""Version fields are looked for in this many of the latest releases."""

_SEPARATE_RECORDS = "specmill-releases/"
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

Chooser = Callable[[str, Sequence[str]], int | None]
"""Asks the user a question, with the likeliest answer first. Returns an index, or None if nobody is there."""


class Survey:
    """Looks at a repo's files and tags, and proposes settings. A table that the user has written stays."""

    def __init__(self, repo: Repo, choose: Chooser) -> None:
        self._repo = repo
        self._choose = choose
        self.files = repo.files.walk(repo.root, [repo.root]).files
        """The project's files, by their paths from its root."""
        self.report: list[str] = []
        """The lines that tell the user what was found."""
        self._path = repo.root / SETTINGS_FILE
        old_text = self._path.read_text(encoding="utf-8-sig") if self._path.exists() else ""
        self._existing_tables = tomllib.loads(old_text)
        self._tables: dict[str, Any] = {}
        self.is_unconfirmed = _UNCONFIRMED.strip() in old_text
        """It is set if nobody chose among several plausible layouts, or the source language was guessed."""

        self.has_schema = self._survey_schema()
        self.mkdocs = read_mkdocs_yml(repo.root)
        reason = None if "site" in self._existing_tables else other_site(repo, self.mkdocs, self.files)
        self.has_site = repo.has_site and not reason
        self.has_docs = self._survey_docs()
        if reason:
            self._tables["site"] = {"enabled": False}
            self.report.append(f"Site: off, since {reason}.")

    def settings_text(self) -> bytes:
        """Renders the settings file: a new one, or the present one followed by the tables that it lacks."""
        old = self._path.read_bytes() if self._path.exists() else _OPENING.encode()
        added = tomlkit.dumps(
            {
                name: table
                for name, table in self._tables.items()
                if table and name not in self._existing_tables
            }
        )
        if self.is_unconfirmed and (added or not self._path.exists()):
            added = _UNCONFIRMED + added
        newline = b"\r\n" if b"\r\n" in old else b"\n"
        return old + newline + added.encode().replace(b"\n", newline) if added else old

    def _survey_schema(self) -> bool:
        """Proposes the settings for the schema and its examples. Returns whether there is a schema."""
        layout = self._repo.layout
        if (layout.with_placeholders and self._path.exists()) or "schema" in self._existing_tables:
            self.report.append(f"Schema: {_describe(layout)}")
            examples = find_example_sets(self._repo, layout, self.files)
            self._tables["examples"] = examples.entries
            self._remark(*examples.remarks)
        else:
            finder = SchemaFinder(self._repo, self.files)
            guesses = finder.guess_layouts()[:_MOST_OFFERED]
            if not guesses:
                return False
            index = self._ask("Schema", "Which is the protocol's schema?", list(map(_describe, guesses)))
            layout = self._complete(guesses[index], finder)
            self._place_outputs(layout)
            # The settings may ignore some of what the guess took for versions.
            self.report[0] = f"Schema: {_describe(layout)}"
        if "diff" not in self._existing_tables:
            releases = [version for version in layout.versions if version.is_release]
            if fields := version_fields(list(readable_schemas(releases[-_RELEASES_COMPARED:]))):
                self._tables["diff"] = {"version-fields": fields}
                self._remark(
                    f"The releases name their version in {', '.join(fields)}. A new value is no change."
                )
        return True

    def _complete(self, layout: Layout, finder: SchemaFinder) -> Layout:
        """Proposes `[schema]` and `[[examples]]` for a guessed layout, and returns the layout under them."""
        repo = self._repo
        layout = finder.adjusted(layout, ignore=_files_caught_by_mistake(repo, layout))
        layout = finder.adjusted(layout, refs=_referenced_places(repo, layout, finder))
        tagged = (version for version in layout.versions if version.tag)
        if broken := [version.tag or "" for version in tagged if not any(readable_schemas([version]))]:
            layout = finder.adjusted(layout, ignore=(*layout.settings.ignore, *broken))
            self._remark(
                f"Passed over, since a tag whose schema cannot be read cannot be mended: {', '.join(broken)}."
            )
        examples = find_example_sets(repo, layout, self.files)
        self._remark(*examples.remarks)
        if examples.has_foreign_folder:
            layout = finder.adjusted(layout, examples="")
            self._remark("The examples are not in a folder for each type, so only mapped ones are checked.")
        settings = msgspec.to_builtins(layout.settings)
        if strays := [repo.relative(path) for path in unread_schemas(layout) if path not in examples.files]:
            patterns = _summed_up(strays, finder.file_names(layout.versions))
            settings["ignore"] = (*layout.settings.ignore, *patterns)
            self._remark(f"Passed over, as no version's schema: {', '.join(patterns)}.")
        defaults = msgspec.to_builtins(SchemaSettings())
        self._tables["schema"] = {key: value for key, value in settings.items() if value != defaults[key]}
        self._tables["examples"] = examples.entries
        return layout

    def _place_outputs(self, layout: Layout) -> None:
        """Keeps outputs and records out of what the project ships, and off the project's own files."""
        repo = self._repo
        outputs_reason = _why_outputs_must_move(repo, layout)
        if outputs_reason:
            usual = repo.root / "generated"
            is_taken = usual.exists() or (repo.checkout and repo.checkout.ignored([usual / "draft"]))
            folder = "specmill-generated" if is_taken else "generated"
            self._tables["generate"] = {"to": f"{folder}/{VERSION}"}
            self._remark(f"The outputs go to {folder}/, since {outputs_reason}.")
        if not (layout.records / RECORD_FILE).exists() and (reason := _why_shipped(repo, layout.records)):
            self._tables["release"] = {"records": _SEPARATE_RECORDS}
            self._remark(f"The records of releases go to {_SEPARATE_RECORDS}, since {reason}.")
        taken = {
            output: repo.relative(path)
            for output, path in _existing_outputs(layout.versions)
            if not may_overwrite(path.read_bytes())
        }
        if taken and not outputs_reason:
            self._tables["generate"] = {
                "outputs": [output for output in DEFAULT_OUTPUT_FILES if output not in taken]
            }
            self._remark(
                *(f"The {output} output is off: {name} is your own." for output, name in taken.items())
            )

    def _survey_docs(self) -> bool:
        """Proposes the settings for the docs and their source language. Returns whether there are docs."""
        if "docs" in self._existing_tables:
            return True
        names = [name for name in self.files if not _is_generated_reference(self._repo.root / name)]
        guesses = guess_docs(names, self.mkdocs)[:_MOST_OFFERED]
        if self.has_schema and not self.has_site:
            # With no site to build and nothing to translate, a folder of stray pages is of no use.
            guesses = [guess for guess in guesses if guess.is_evident]
        if not guesses:
            return bool(unread_translations(names, (), "docs"))
        if self._path.exists():
            guesses = [guess for guess in guesses if guess.is_implied] or guesses
        docs = guesses[self._ask("Docs", "Which are the docs?", list(map(str, guesses)))]
        if not docs.is_implied:
            self._tables["docs"] = {"folder": docs.folder}
        if not docs.is_evident:
            self._remark("No folder is named as docs, so this one is taken. To use none, delete [docs].")
        if docs.base:
            self._tables["translations"] = {"base": docs.base}
        source, *translations = docs.languages
        if translations and "translations" not in self._existing_tables:
            if docs.base and not source.startswith("en-"):
                self.is_unconfirmed = True
                self._remark(
                    f"No language here is English, so {source}, which has the most pages, is taken for the "
                    "source language. If that is wrong, set `base` under [translations]."
                )
            else:
                self._remark(f"The source language is {source}.")
        return True

    def _ask(self, subject: str, question: str, answers: list[str]) -> int:
        """Lets the user choose among several answers, and reports the choice. The default is the first."""
        index = self._choose(question, answers) if len(answers) > 1 else 0
        self.is_unconfirmed |= index is None
        chosen = answers[index or 0]
        self.report.append(f"{subject}: {chosen}")
        self._remark(*(f"Also plausible, and not taken: {answer}" for answer in answers if answer != chosen))
        return index or 0

    def _remark(self, *remarks: str) -> None:
        self.report += (f"  {remark}" for remark in remarks)


def _describe(layout: Layout) -> str:
    files = layout.settings.files
    names = [version.name for version in layout.versions]
    listed = names if len(names) <= _MOST_VERSIONS_NAMED else [names[0], "…", *names[-3:]]
    place = files if isinstance(files, str) else ", ".join(files)
    if layout.releases_are_tags:
        place += f" with tags {layout.settings.tags}" if len(names) > 1 else " with no release yet"
    parts = [f"{counted(len(names), 'version')} ({', '.join(listed)})"] if names else []
    if empty := [version.name for version in layout.placeholders]:
        parts.append(f"{counted(len(empty), 'empty placeholder')} ({', '.join(empty)})")
    return f"{place}: {' and '.join(parts) or 'no version'}"


# What `[schema]` must ignore or include


def _files_caught_by_mistake(repo: Repo, layout: Layout) -> tuple[str, ...]:
    """Lists what a wildcard wrongly caught: `latest`, a package.json, or a file made from a schema."""
    has_release = any(version.is_release for version in layout.versions)
    aliases = [version for version in layout.versions if has_release and _is_alias(version, layout)]
    mistakes = [path for version in aliases for path in version.files.values()]
    for version in layout.versions:
        paths = set(version.files.values()) if len(version.files) > 1 and not version.tag else set()
        for path in sorted(paths):
            content = version.source.read(path) or b""
            may_be_subschema = b"$ref" in content or b"properties" in content or not content.strip()
            has_yaml_twin = path.suffix == ".json" and not paths.isdisjoint(
                map(path.with_suffix, YAML_SUFFIXES)
            )
            derived_id = DERIVED_FILE.fullmatch(path.name) and _id_of(version, path)
            is_copy = derived_id and any(_id_of(version, other) == derived_id for other in paths - {path})
            if has_yaml_twin or is_copy or not (may_be_subschema or schema_in(version.source, path)):
                mistakes.append(path)
    return tuple(map(repo.relative, mistakes))


def _id_of(version: Version, path: Path) -> object:
    with suppress(SpecmillError):
        return written_id(read_from(version.source, path).value)
    return None


def _is_alias(version: Version, layout: Layout) -> bool:
    """Tells whether a version stands for the newest release, like `latest`, or like `4` beside `4.0`."""
    line = [other for other in layout.versions if not other.tag and other.name.startswith(f"{version.name}.")]
    return version.name in ALIASES or any(
        parse_version_name(other.name) == parse_version_name(version.name) for other in line
    )


def _referenced_places(repo: Repo, layout: Layout, finder: SchemaFinder) -> tuple[str, ...]:
    """Finds the folders outside the versions' own that their references lead to."""
    warnings = (warning for schema in readable_schemas(layout.versions) for warning in schema.warnings)
    if not any(warning.rule == RuleName.REF_OUTSIDE for warning in warnings):
        return ()
    homes = [home for home in layout.homes if home != repo.root]
    in_versions = set(finder.file_names(layout.versions))
    outside = tuple(
        name
        for name in (*finder.vendored, *finder.sizes)
        if name not in in_versions and not any(map((repo.root / name).is_relative_to, homes))
    )
    # With every other schema within reach, the versions show which ones they need.
    schemas = readable_schemas(finder.adjusted(layout, refs=outside).versions)
    needed = {repo.relative(file.path) for schema in schemas for file in schema.files}.intersection(outside)
    return tuple(sorted({f"{posixpath.dirname(name)}/" if "/" in name else name for name in needed}))


def _summed_up(names: Sequence[str], protected: Sequence[str]) -> list[str]:
    """Puts a folder or a pattern in place of many names, where that covers none of the `protected` ones."""

    def covers(pattern: str, name: str) -> bool:
        return PathPattern(pattern.rstrip("/")).covers(name)

    counts: Counter[str] = Counter()
    for name in names:
        folders = [f"{folder}/" for folder in reversed(PurePosixPath(name).parents[:-1])]
        any_number = re.sub(r"[0-9]+(?:[.-][0-9]+)*", "*", name)
        safe = (
            wider for wider in (*folders, any_number) if not any(covers(wider, file) for file in protected)
        )
        counts[next(safe, name)] += 1
    patterns = [pattern for pattern in counts if counts[pattern] > _MOST_FILES_LISTED]
    return [*patterns, *(name for name in names if not any(covers(pattern, name) for pattern in patterns))]


# Where specmill may write


def _existing_outputs(versions: Sequence[Version]) -> Iterator[tuple[str, Path]]:
    """Yields the name and the path of each output whose default place already holds a file."""
    for output, file_name in DEFAULT_OUTPUT_FILES.items():
        paths = (version.outputs / file_name for version in versions if version.outputs)
        yield from ((output, path) for path in paths if path.is_file())


def _is_generated_reference(path: Path) -> bool:
    """Tells whether `generate` writes this page, in which case it is no sign of docs."""
    return path.name == DEFAULT_OUTPUT_FILES["mdx"] and path.is_file() and may_overwrite(path.read_bytes())


def _why_outputs_must_move(repo: Repo, layout: Layout) -> str | None:
    """Gives a reason against the outputs' default place, if any. Outputs that are there already stay."""
    versions = (*layout.versions, *layout.placeholders)
    if any(may_overwrite(path.read_bytes()) for _, path in _existing_outputs(versions)):
        return None
    folders = [version.outputs for version in versions if version.outputs]
    references = (folder / DEFAULT_OUTPUT_FILES["mdx"] for folder in folders)
    if repo.checkout and (ignored := repo.checkout.ignored(references)):
        return f"git ignores {repo.relative(min(ignored))}"
    if _is_web_root(repo.root) and any(version.folder for version in layout.versions):
        return "the versions' folders may be served as they are"
    return next(filter(None, (_why_shipped(repo, folder) for folder in folders)), None)


def _why_shipped(repo: Repo, folder: Path) -> str | None:
    """Gives a reason if the folder lies in a package, a web root or an archive, which the project fills."""
    for above in reversed([folder, *folder.parents][: len(folder.relative_to(repo.root).parts)]):
        if ARCHIVE_FOLDER.fullmatch(above.name):
            return f"{repo.relative(above)}/ is an archive"
        if above.name.lower() in _WEB_ROOTS or _is_web_root(above):
            return f"{repo.relative(above)}/ may be served as it is"
        if any(any(above.glob(sign)) for sign in _SIGNS_OF_A_PACKAGE) or _is_packed_by_npm(above):
            return f"{repo.relative(above)}/ is part of a package"
    return None


def _is_web_root(folder: Path) -> bool:
    return any((folder / sign).exists() for sign in _SIGNS_OF_A_WEB_ROOT)


def _is_packed_by_npm(folder: Path) -> bool:
    """Tells whether the package.json beside a folder lists it under `files`."""
    with suppress(SpecmillError, LookupError, TypeError):
        manifest = read_from(WorkingFiles(), folder.parent / "package.json").value
        return folder.name in [PurePosixPath(entry.lstrip("/")).parts[0] for entry in manifest["files"]]
    return False
