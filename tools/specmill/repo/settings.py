"""Reads `specmill.toml`, and declares each of its tables as a `Table`.

To add a setting, add a field to its table and run `make reference`, which writes the manual's page from the
descriptions here. `RuleLevels` applies `[[rules]]`, which raises, lowers or turns off findings.
"""

import posixpath
import tomllib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from specmill.core.files import as_text, relative_name
from specmill.core.findings import Finding, Level, RuleName, SpecmillError
from specmill.repo.version import PathPattern

SETTINGS_FILE = "specmill.toml"
TABLES = ("schema", "examples", "docs", "generate", "diff", "release", "translations", "site", "rules")
DRAFT = "draft"
LATEST = "latest"
SCHEMA_FILE = "schema.json"

DEFAULT_OUTPUT_FILES = {"typescript": "schema.ts", "mdx": "schema.mdx", "python": "models.py"}
"""The outputs of a repo that names none. This never grows, or each such repo's `check` would fail."""
OUTPUT_FILES = {
    **DEFAULT_OUTPUT_FILES,
    # Add a new output here.
}
"""The file that each module of `generate/targets/` writes."""
_COPYABLE = (SCHEMA_FILE, *OUTPUT_FILES.values())

State = Literal["missing", "current", "outdated", "unverified", "orphan"]
"""The state of a translation."""

_PROTECTED = {
    "a changed release": ("frozen-", "pages-not-frozen"),
    "active content": ("active-",),
    "a stale output": ("output-stale", "output-missing", "output-foreign"),
    "something that is not read": (
        *("file-", "git-", "settings-", "mkdocs-config", "build-failed", "submodule-missing", "nothing-read"),
        *("json-syntax", "json-value", "json-too-deep", "yaml-syntax", "po-invalid"),
        *("schema-unread", "schema-ignored", "schema-misnamed", "schema-too-complex", "ref-loop"),
        *("page-encoding", "page-too-", "page-twice", "front-matter-", "record-", "source-unreadable"),
        *("language-misread", "language-twice"),
    ),
}
"""The rules that nothing may hide, as prefixes of their names, grouped by what they report."""
_PROTECTED_AS_ERRORS = ("json-duplicate-key", "yaml-version", "ref-dangling", "ref-outside", "ref-ambiguous")
"""Where one of these rules is an error, its file was not read. In a released schema it is a warning."""


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A table of settings. Each field is `Annotated` with a `Meta(description=...)`, for the manual."""


_T = TypeVar("_T", bound=Table)


def with_listed(settings: bytes, table: str, key: str, values: list[str]) -> bytes:
    """Returns the settings file with more values in one of its lists. No other byte changes."""
    # tomlkit is slow to import, and most commands only read.
    import tomlkit

    text = settings.decode()
    byte_order_mark = text[: text.startswith("\ufeff")]
    document: Any = tomlkit.parse(text.removeprefix(byte_order_mark))
    document[table].setdefault(key, tomlkit.array()).extend(values)
    written = tomlkit.dumps(document)
    if text.count("\r\n") == text.count("\n") > 0:
        written = written.replace("\r\n", "\n").replace("\n", "\r\n")
    return (byte_order_mark + written).encode()


def read_table(root: Path, name: str, table: type[_T]) -> _T:
    """Reads the table `name` from the settings of the repo at `root`, with its defaults filled in."""
    return _converted(root, f"[{name}]", _read(root).get(name, {}), table)


def read_entries(root: Path, name: str, table: type[_T]) -> tuple[_T, ...]:
    """Reads a table that may be repeated: each `[[name]]`, in the order of the file."""
    entries = _read(root).get(name, [])
    if not isinstance(entries, list):
        raise settings_error(root, f"`{name}` is a list of tables.", f"Start each entry with [[{name}]].")
    return tuple(
        _converted(root, f"[[{name}]] number {number}", entry, table)
        for number, entry in enumerate(entries, 1)
    )


def settings_error(root: Path, message: str, fix: str) -> SpecmillError:
    """Makes the error for settings that cannot be used."""
    return SpecmillError(Finding(RuleName.SETTINGS_INVALID, message, root / SETTINGS_FILE, fix=fix))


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


def _converted(root: Path, heading: str, written: object, table: type[_T]) -> _T:
    try:
        return msgspec.convert(written, table)
    except msgspec.ValidationError as error:
        known = ", ".join(field.encode_name for field in msgspec.structs.fields(table))
        raise settings_error(root, f"In {heading}: {error}.", f"Its settings are: {known}.") from error


class SchemaSettings(Table, frozen=True):
    """The `[schema]` table."""

    files: Annotated[
        str | tuple[str, ...],
        Meta(
            description="The files of a version: a pattern or a list of them, with `*`, `**` and "
            "`{version}`. Without `{version}` the working tree is the draft, and releases are tags."
        ),
    ] = f"schema/{{version}}/{SCHEMA_FILE}"
    draft: Annotated[str, Meta(pattern=r"^[^/]+$", description="The `{version}` that is the draft.")] = DRAFT
    tags: Annotated[
        str,
        Meta(
            pattern=r"\{version\}",
            description="Where `files` has no `{version}`: the git tags that are releases.",
        ),
    ] = "v{version}"
    refs: Annotated[
        tuple[str, ...],
        Meta(description="More folders or files where a `$ref` may be found, by its path or by its `$id`."),
    ] = ()
    ignore: Annotated[
        tuple[str, ...], Meta(description="Patterns of files, folders or tags that are no version's schema.")
    ] = ()
    examples: Annotated[
        str | None,
        Meta(
            description="The folder of a version's examples, which may hold `{version}`. By default "
            "`examples/` beside the schema, or `examples/{version}/` where versions share a folder."
        ),
    ] = None


class ExampleSettings(Table, frozen=True):
    """One `[[examples]]` entry."""

    files: Annotated[
        str,
        Meta(
            min_length=1,
            description="A pattern of JSON or YAML files, with `*`, `**` and `{version}`. Without "
            "`{version}` they are the draft's, or else the newest version's. Of several entries that match "
            "a file, the last one wins.",
        ),
    ]
    type: Annotated[
        str | None,
        Meta(
            description="Their type. By default the root that a file's `$schema` names, or else any root.",
        ),
    ] = None
    valid: Annotated[bool, Meta(description="Whether the schema must accept them, or reject them.")] = True


class DocsSettings(Table, frozen=True):
    """The `[docs]` table."""

    folder: Annotated[
        str | None,
        Meta(
            description="Where the pages lie. With `{lang}`, as in `docs/{lang}/docs`, each language has a "
            "folder. Without it there is one language, or a suffix names it, as in `index.fr.md`. "
            "By default, what `mkdocs.yml` says, or else `docs/{lang}`."
        ),
    ] = None
    markdown: Annotated[
        Literal["github", "mkdocs"] | None,
        Meta(
            description="What the pages are written for. With `mkdocs`, the site is built as `mkdocs build` "
            "builds it. That is the default where there is a `mkdocs.yml`, unless it lists the `specmill` "
            "plugin or the languages are folders that it does not declare."
        ),
    ] = None


class Copy(Table, frozen=True):
    """One `[[generate.copies]]` entry."""

    version: Annotated[str, Meta(description="A version's name, or `latest` for the newest release.")]
    to: Annotated[str, Meta(description="The folder that receives the files, relative to the repo.")]
    files: Annotated[
        tuple[str, ...], Meta(description=f"The files to place there, of `{'`, `'.join(_COPYABLE)}`.")
    ] = (SCHEMA_FILE, OUTPUT_FILES["python"])

    def __post_init__(self) -> None:
        _require_known(self.files, _COPYABLE)


class PythonSettings(Table, frozen=True):
    """The `[generate.python]` table."""

    names: Annotated[
        Literal["schema", "snake"],
        Meta(description="How attributes are spelled: as the schema's keys (`isError`), or as `is_error`."),
    ] = "schema"


class TypeScriptSettings(Table, frozen=True):
    """The `[generate.typescript]` table."""

    extra_keys: Annotated[
        bool,
        Meta(description="Give every open object an index signature, so that undeclared keys compile."),
    ] = False


class GenerateSettings(Table, frozen=True):
    """The `[generate]` table."""

    outputs: Annotated[
        tuple[str, ...], Meta(description="The outputs to write. The site serves the same ones.")
    ] = tuple(DEFAULT_OUTPUT_FILES)
    to: Annotated[
        str | None,
        Meta(
            description="The folder of a version's outputs. By default its own folder, or else "
            "`generated/{version}`."
        ),
    ] = None
    copies: Annotated[
        tuple[Copy, ...],
        Meta(description="More places for a version's files, such as an SDK's package."),
    ] = ()
    python: Annotated[PythonSettings, Meta(description="For `models.py`.")] = PythonSettings()
    typescript: Annotated[TypeScriptSettings, Meta(description="For `schema.ts`.")] = TypeScriptSettings()

    def __post_init__(self) -> None:
        _require_known(self.outputs, OUTPUT_FILES)

    @property
    def output_files(self) -> list[str]:
        """The names of the files that each version gets."""
        return [file for target, file in OUTPUT_FILES.items() if target in self.outputs]


def known_output_files(root: Path) -> list[str]:
    """Lists the file names that count as outputs in a repo: the default ones, and any that it turns on.

    A file with the name of any other output is the user's own, so it is neither published nor attached.
    """
    try:
        chosen = read_table(root, "generate", GenerateSettings).output_files
    except SpecmillError:
        # The commands that generate report this. The others work without the table.
        chosen = []
    return list(dict.fromkeys([*DEFAULT_OUTPUT_FILES.values(), *chosen]))


def _require_known(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f'"{name}" is not one of {", ".join(known)}')


class CompatibilitySettings(Table, frozen=True):
    """The `[diff.compatibility]` table.

    Each list holds type names, in which `*` stands for any text. A type's mode passes to what it contains.
    """

    forward: Annotated[
        tuple[str, ...],
        Meta(description="Types whose old readers must accept new documents. A widening is major."),
    ] = ()
    full: Annotated[
        tuple[str, ...], Meta(description="Types for which both a narrowing and a widening are major.")
    ] = ()
    backward: Annotated[
        tuple[str, ...],
        Meta(
            description="Types whose old documents must stay valid. A narrowing is major. This is the "
            "default, so list only a type that lies within a `forward` or `full` one."
        ),
    ] = ()


class Waiver(Table, frozen=True):
    """One `[[diff.accept]]`: a breaking finding that counts as minor until the next release, or for good."""

    rule: Annotated[str, Meta(description="The rule of the finding.")]
    type: Annotated[str, Meta(description="The type that it was made in. `*` stands for any text.")]
    reason: Annotated[str, Meta(pattern=r"\S", description="Why the break is acceptable. Reports show it.")]
    property: Annotated[
        str | None,
        Meta(description="The property, or a path such as `provider.url`, if several findings match."),
    ] = None
    pointer: Annotated[
        str | None, Meta(description="The finding's `pointer`, if several match even then.")
    ] = None
    keep: Annotated[
        bool, Meta(description="Whether it outlasts a release, covers every match, and may match nothing.")
    ] = False


class DiffSettings(Table, frozen=True):
    """The `[diff]` table: what the schema promises, and which breaks are accepted."""

    version_fields: Annotated[
        tuple[str, ...],
        Meta(description="Properties whose constant names the version, so that a new value is no change."),
    ] = ()
    keywords: Annotated[
        tuple[str, ...],
        Meta(description="Keywords of the project's own whose change is major. `*` is any text."),
    ] = ()
    unstable: Annotated[
        tuple[str, ...],
        Meta(
            description="Types, or properties as `Type.property`, that promise nothing yet: their breaks "
            "count as minor. `*` is any text."
        ),
    ] = ()
    compatibility: CompatibilitySettings = CompatibilitySettings()
    accept: tuple[Waiver, ...] = ()


class ReleaseSettings(Table, frozen=True):
    """The `[release]` table."""

    tag: Annotated[
        str,
        Meta(
            pattern=r"\{(name|version|date)\}",
            description="The tag of a release. It holds one or more of `{name}` (the version's), `{version}` "
            "(its number) and `{date}`. Where releases are tags, `tags` under `[schema]` counts instead.",
        ),
    ] = "schema-{name}"
    commit_message: Annotated[
        str,
        Meta(pattern=r"\S", description="The message of a release's commit, with the same three fields."),
    ] = "Release schema {version} ({date})"
    records: Annotated[
        str, Meta(description="The folder of `releases.json`, the frozen copies and the lists of changes.")
    ] = "schema/"
    changelog: Annotated[
        str,
        Meta(
            description="A changelog in Markdown. A release turns its Unreleased section into the release's "
            "own, and adds a line for each change."
        ),
    ] = ""
    run: Annotated[
        str,
        Meta(
            description="A command for `sh` that stamps the version into other files. It gets "
            "`SPECMILL_VERSION`, `SPECMILL_NAME` and `SPECMILL_DATE`. Its changes to tracked files are in "
            "the release's commit."
        ),
    ] = ""


class TranslationSettings(Table, frozen=True):
    """The `[translations]` table."""

    base: Annotated[
        str | None, Meta(description="The language that the others are translated from. English by default.")
    ] = None
    untranslated: Annotated[
        tuple[str, ...],
        Meta(
            description="Pages that stay in the base language: folders or globs under its folder, "
            "such as `develop/reference/`."
        ),
    ] = ()
    preparing: Annotated[
        tuple[str, ...],
        Meta(
            description="Languages that no gate counts yet: they are reported, and fail neither "
            "`specmill check` nor a release."
        ),
    ] = ()
    fail_on: Annotated[
        tuple[Literal["missing", "outdated", "unverified", "orphan"], ...],
        Meta(description="States that fail `specmill check`: missing, outdated, unverified, orphan."),
    ] = ()
    release_requires: Annotated[
        tuple[Literal["current", "no-errors", "reviewed"], ...],
        Meta(
            description="What a release demands of every translation of the draft specification: "
            "any of `current`, `no-errors` and `reviewed` (current, and no longer a machine's)."
        ),
    ] = ()
    release_omits: Annotated[
        tuple[str, ...],
        Meta(
            description="Languages whose draft specification a release does not copy, such as one that is a "
            "git submodule. `specmill translations new` makes their copy afterwards."
        ),
    ] = ()


def translation_settings(root: Path) -> TranslationSettings:
    return read_table(root, "translations", TranslationSettings)


class SiteSettings(Table, frozen=True):
    """The `[site]` table."""

    enabled: Annotated[
        bool,
        Meta(description="Whether specmill builds the site. Turn it off where the repo has one of its own."),
    ] = True
    include_ignored: Annotated[
        tuple[str, ...],
        Meta(
            description="Files that git ignores and that belong to the project all the same, such as "
            "generated pages. Patterns are written as in `.gitignore`."
        ),
    ] = ()


class RuleSettings(Table, frozen=True):
    """One `[[rules]]` entry."""

    rule: Annotated[
        str,
        Meta(
            pattern=r"^[^\s,]+$",
            description="The rule of a finding. `*` stands for any text. Of several entries that match a "
            "finding, the last one wins.",
        ),
    ]
    level: Annotated[
        Literal["off", "notice", "warning", "error"],
        Meta(
            description="`off`, `notice`, `warning` or `error`. Nothing lowers a changed release, active "
            "content, a stale output or something that is not read."
        ),
    ]
    paths: Annotated[
        tuple[str, ...],
        Meta(
            min_length=1,
            description="Files, folders or globs from the repo's root, such as `docs/ja/**`. Without it, "
            "the entry holds everywhere.",
        ),
    ] = ()


@dataclass(frozen=True)
class RuleLevels:
    """Gives each finding the level that a repo's `[[rules]]` ask for."""

    root: Path
    entries: tuple[RuleSettings, ...] = ()

    def level_of(self, rule: str, level: Level, path: Path | None) -> Level | None:
        """Returns the level of a finding that has `level` by default, or None if it is turned off."""
        for entry in reversed(self.entries):
            if fnmatchcase(rule, entry.rule) and self._covers(entry, path):
                if entry.level != "error" and is_protected(rule, level):
                    return level
                return None if entry.level == "off" else entry.level
        return level

    def apply(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Yields the findings at their levels, without those that are turned off."""
        for finding in findings:
            if level := self.level_of(finding.rule, finding.level, finding.path):
                yield finding if level == finding.level else replace(finding, level=level)

    def _covers(self, entry: RuleSettings, path: Path | None) -> bool:
        if not (entry.paths and path):
            return not entry.paths
        name = as_text(relative_name(path, self.root))
        return any(_pattern(written).covers(name) for written in entry.paths)


def is_protected(rule: str, level: Level) -> bool:
    """Tells whether such a finding must show despite `[[rules]]`, a baseline and `preparing`."""
    return bool(_protected_as(rule)) or (level == "error" and rule in _PROTECTED_AS_ERRORS)


def read_rule_levels(root: Path) -> RuleLevels:
    """Reads the `[[rules]]` of the repo at `root`. An entry that could never do what it says is an error."""
    entries = read_entries(root, "rules", RuleSettings)
    for entry in entries:
        subject = _protected_as(entry.rule)
        if subject and entry.level != "error" and "*" not in entry.rule:
            message = f"In [[rules]]: `{entry.rule}` cannot be lowered, since it reports {subject}."
            raise settings_error(root, message, "Remove the entry, and mend what the rule finds.")
        for written in entry.paths:
            if not written.strip() or _pattern(written).text.split("/")[0] == ".." or written[0] == "!":
                message = f'In [[rules]]: "{written}" is not a path in the repo.'
                fix = "Write it like `docs/ja/**`. To make an exception, add a later entry."
                raise settings_error(root, message, fix)
    return RuleLevels(root, entries)


def _protected_as(rule: str) -> str | None:
    """Returns what a protected rule reports, such as "a stale output", or None for any other rule."""
    return next((subject for subject, starts in _PROTECTED.items() if rule.startswith(starts)), None)


def _pattern(written: str) -> PathPattern:
    text = posixpath.normpath(written.replace("\\", "/").lstrip("/"))
    return PathPattern("**" if text == "." else text)
