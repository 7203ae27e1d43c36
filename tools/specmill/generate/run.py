"""Each version's generated files, rendered once and then kept in the cache.

The slow libraries are imported only here, and only when a version has to be rendered.

`specmill generate`: brings each version's outputs up to date, or with `check` says which are not.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from specmill.core.files import is_blank, write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.core.workers import run_jobs, worker_count
from specmill.generate.files import COPY_MARKER, Destinations, is_generated, is_ours
from specmill.repo.root import Repo, VersionCache
from specmill.repo.settings import DRAFT, SCHEMA_FILE, SETTINGS_FILE, GenerateSettings, read_table
from specmill.repo.version import Version

if TYPE_CHECKING:
    from specmill.generate.reference import Reference
    from specmill.schema.model import Schema


class Rendered(msgspec.Struct, frozen=True):
    """What generating one version gave."""

    name: str
    files: dict[str, str] = {}
    """The outputs by file name, with whatever else a copy asks for."""
    slips: tuple[Finding, ...] = ()
    failed_examples: tuple[Finding, ...] = ()
    fault: Finding | None = None
    """Why the version cannot be read. It then has no files."""


class OutputStore:
    """Gives the generated files of a repo's versions."""

    def __init__(self, repo: Repo) -> None:
        self.settings = read_table(repo.root, "generate", GenerateSettings)
        self._cache = VersionCache(repo, "outputs", Rendered, depends_on=repr(self.settings))

    def outputs(self, version: Version, reference: "Reference | None" = None) -> dict[str, str]:
        """The outputs that the settings choose, by file name. Empty for a version that cannot be read.

        Pass the version's reference if it is at hand.
        """
        files = (self._cache.get([version]) or self._render(version, reference)).files
        return {name: files[name] for name in self.settings.output_files if name in files}

    def render_all(
        self, versions: Sequence[Version], advance: Callable[[int, int, str], None] | None = None
    ) -> dict[str, Rendered]:
        """Each version's files, by its name. `advance` hears of each one that the cache did not have."""
        kept = {version.name: self._cache.get([version]) for version in versions}
        stale = [version for version in versions if not kept[version.name]]
        results = {name: rendered for name, rendered in kept.items() if rendered}
        for done, rendered in enumerate(self._render_in_workers(stale), 1):
            results[rendered.name] = rendered
            if advance:
                advance(done, len(stale), rendered.name)
        return results

    def files_of(self, schema: "Schema", reference: "Reference | None" = None) -> dict[str, str]:
        """Like `Rendered.files`, for a schema that need not be in the repo yet. Nothing is kept."""
        from specmill.generate.targets.rendering import render_outputs, schema_as_json

        files = render_outputs(schema, self.settings, reference)
        if any(SCHEMA_FILE in copy.files for copy in self.settings.copies):
            files[SCHEMA_FILE] = schema_as_json(schema)
        return files

    def _render_in_workers(self, versions: Sequence[Version]) -> Iterator[Rendered]:
        if worker_count(len(versions)) > 1:
            # Imported once here, so that the workers start with them.
            for target in self.settings.outputs:
                import_module(f"specmill.generate.targets.{target}")
        # The newest are the largest as a rule, so they start first.
        return run_jobs([partial(self._render, version) for version in reversed(versions)])

    def _render(self, version: Version, reference: "Reference | None" = None) -> Rendered:
        from specmill.schema.examples import check_examples
        from specmill.schema.load import read_schema

        try:
            # The cache must see these very files being read, so only a reference to this object will do.
            reference = reference if reference and reference.schema.version is version else None
            schema = reference.schema if reference else read_schema(version)
            files = self.files_of(schema, reference)
            rendered = Rendered(version.name, files, schema.slips, tuple(check_examples(schema)))
        except SpecmillError as error:
            return Rendered(version.name, fault=error.finding)
        return self._cache.put([version], rendered)


@dataclass
class Generation:
    """What a run did and found."""

    findings: list[Finding] = field(default_factory=list)
    failed_examples: list[Finding] = field(default_factory=list)
    """They stop nothing, and are left out of the reference."""
    slips: list[Finding] = field(default_factory=list)
    """Warnings about the mistakes in released versions that were passed over."""
    written: list[Path] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    """The versions that needed nothing."""
    unreadable: list[str] = field(default_factory=list)
    """The versions whose schema is bad input. Their outputs stay as they were."""


def generate(
    repo: Repo,
    versions: Sequence[str] = (),
    *,
    check: bool = False,
    force: bool = False,
    advance: Callable[[int, int, str], None] | None = None,
) -> Generation:
    """Writes the files of the named versions, or of all. Only `force` replaces a file that is not ours."""
    store = OutputStore(repo)
    destinations = Destinations(repo, store.settings)
    chosen = list(dict.fromkeys(map(repo.layout.require, versions))) or repo.layout.versions
    result = Generation(findings=[] if versions else list(_misnamed_schemas(repo)))
    result.failed_examples += () if versions else _idle_example_sets(repo)
    placed = [version for version in chosen if destinations.has_any(version)]
    if versions:
        result.findings += [_only_a_tag(version.name) for version in chosen if version not in placed]
    all_rendered = store.render_all(placed, advance)

    for version in placed:
        rendered = all_rendered[version.name]
        # A tag cannot be mended.
        result.failed_examples += () if version.tag else rendered.failed_examples
        result.slips += rendered.slips
        if rendered.fault:
            result.findings.append(rendered.fault)
            result.unreadable.append(version.name)
            continue
        wanted = destinations.place(version, rendered.files)
        differing = {path: content for path, content in wanted.items() if not holds(path, content)}
        if not differing:
            result.unchanged.append(version.name)
        elif check:
            result.findings += map(_what_is_wrong, differing)
        else:
            _write(differing, force, result)
    return result


def _write(files: dict[Path, bytes], force: bool, result: Generation) -> None:
    foreign = [path for path in files if _is_foreign(path) and not force]
    result.findings += map(_what_is_wrong, foreign)
    # Beside a user's own schema.json, the marker would let the next run overwrite it.
    markers = [path.with_name(COPY_MARKER) for path in foreign if path.name == SCHEMA_FILE]
    for path, content in files.items():
        if path not in (*foreign, *markers):
            write_atomically(path, content)
            result.written.append(path)


def holds(path: Path, content: bytes) -> bool:
    """Whether the file has that content, whatever a checkout or an editor did to its line ends."""
    if not path.is_file():
        return False
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n") == content


def _is_foreign(path: Path) -> bool:
    marker = path.with_name(COPY_MARKER)
    if path.name == SCHEMA_FILE and marker.is_file() and is_generated(marker.read_bytes()):
        return False
    may_replace = is_blank if path.name == SCHEMA_FILE else is_ours
    return path.exists() and not (path.is_file() and may_replace(path.read_bytes()))


def _what_is_wrong(path: Path) -> Finding:
    """About a file that does not hold what it should."""
    if _is_foreign(path):
        fix = (
            "Move it away, turn its output off with `outputs` under [generate], "
            "or replace it with `specmill generate --force`."
        )
        message = "Specmill did not generate this file, so it was left alone."
        return Finding("output-foreign", message, path, fix=fix)
    fix = "Run `specmill generate`."
    if not path.exists():
        return Finding("output-missing", "This generated file is missing.", path, fix=fix)
    message = "This file is stale or was edited by hand: it is not what the schema generates."
    return Finding("output-stale", message, path, fix=fix)


def _only_a_tag(name: str) -> Finding:
    message = f"{name} is a git tag, so it has no folder for outputs. The site serves them."
    fix = "To have them in the repo, add a [[generate.copies]] entry for it."
    return Finding("output-nowhere", message, fix=fix, level="warning")


def _idle_example_sets(repo: Repo) -> Iterator[Finding]:
    """An error for each `[[examples]]` entry by which no file is checked."""
    layout = repo.layout
    on_disk = [version for version in layout.versions if not version.tag]
    used = {each for version in on_disk for each in version.mapped_examples.values()}
    for idle in (each for each in layout.example_sets if each not in used):
        if any(any(layout.examples_matching(idle.pattern, version)) for version in on_disk):
            fault, fix = (
                "matches only files that later entries take",
                "Move it below them: the last one wins.",
            )
        else:
            fault = "matches no example"
            fix = (
                "Write a path from the repo's root, such as examples/**/*.json. A schema's own file, "
                "one that git ignores and one that only a tag has do not count."
            )
        message = f'In [[examples]]: "{idle.pattern.text}" {fault}.'
        yield Finding("examples-unmatched", message, repo.root / SETTINGS_FILE, fix=fix)


def _misnamed_schemas(repo: Repo) -> Iterator[Finding]:
    if not repo.layout.place_of(DRAFT).endswith(f"/{repo.layout.settings.draft}/{SCHEMA_FILE}"):
        return
    for path in sorted(repo.layout.homes[0].glob("[!.]*/*.[jJ][sS][oO][nN]")):
        if path.name.lower() == SCHEMA_FILE and not path.with_name(SCHEMA_FILE).exists():
            message = "The name differs from schema.json in letter case, so this folder is not a version."
            yield Finding("schema-misnamed", message, path, fix=f"Rename it to {SCHEMA_FILE}.")
