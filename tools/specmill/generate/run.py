"""Runs `specmill generate`: brings each version's outputs up to date, or says which are not.

A version is rendered once and then cached, for the command, the site and a release alike. The slow libraries
are imported only when a version has to be rendered.
"""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.workers import run_jobs, worker_count
from specmill.generate.files import COPY_MARKER, Destinations, is_foreign
from specmill.repo.root import Repo, VersionCache
from specmill.repo.settings import DRAFT, SCHEMA_FILE, SETTINGS_FILE, GenerateSettings, read_table
from specmill.repo.version import Version

if TYPE_CHECKING:
    from specmill.generate.reference import Reference
    from specmill.schema.model import Schema


@dataclass
class Generation:
    """The outcome of `generate`: the files that it wrote, and its findings."""

    findings: list[Finding] = field(default_factory=list)
    failed_examples: list[Finding] = field(default_factory=list)
    """The findings about examples. They stop no output, but the reference leaves those examples out."""
    warnings: list[Finding] = field(default_factory=list)
    """The warnings from reading the schemas, such as the mistakes that were tolerated in a release."""
    written: list[Path] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    """The versions that needed nothing."""
    unreadable: list[str] = field(default_factory=list)
    """The versions whose schema is bad input. Their outputs stay as they were."""


class _Rendered(msgspec.Struct, frozen=True):
    """The result of rendering one version."""

    name: str
    files: dict[str, str] = {}
    """The outputs by file name, with whatever else a copy asks for."""
    warnings: tuple[Finding, ...] = ()
    failed_examples: tuple[Finding, ...] = ()
    error: Finding | None = None
    """Why the version cannot be read. It then has no files."""


class OutputStore:
    """Gives the generated files of a repo's versions, from the cache if it has them."""

    def __init__(self, repo: Repo) -> None:
        self.settings = read_table(repo.root, "generate", GenerateSettings)
        self._cache = VersionCache(repo, "outputs", _Rendered, depends_on=repr(self.settings))

    def outputs(self, version: Version, reference: "Reference | None" = None) -> dict[str, str]:
        """Returns the outputs that the settings choose, by file name. An unreadable version has none.

        Pass the version's reference if it is at hand.
        """
        files = (self._cache.get([version]) or self._render(version, reference)).files
        return {name: files[name] for name in self.settings.output_files if name in files}

    def render_all(
        self, versions: Sequence[Version], advance: Callable[[int, int, str], None]
    ) -> dict[str, _Rendered]:
        """Returns each version's result by its name. `advance` is called for each that was not cached."""
        results = {version.name: cached for version in versions if (cached := self._cache.get([version]))}
        # The newest are the largest as a rule, so they start first.
        jobs = [
            partial(self._render, version) for version in reversed(versions) if version.name not in results
        ]
        if worker_count(len(jobs)) > 1:
            # The targets are imported once here, so that the workers start with them.
            for target in self.settings.outputs:
                import_module(f"specmill.generate.targets.{target}")
        for done, rendered in enumerate(run_jobs(jobs), 1):
            results[rendered.name] = rendered
            advance(done, len(jobs), rendered.name)
        return results

    def files_of(self, schema: "Schema", reference: "Reference | None" = None) -> dict[str, str]:
        """Renders the outputs and copies of a schema that need not be in the repo yet. Nothing is cached."""
        from specmill.generate.targets import render_outputs

        return render_outputs(schema, self.settings, reference)

    def _render(self, version: Version, reference: "Reference | None" = None) -> _Rendered:
        from specmill.schema.examples import check_examples
        from specmill.schema.load import read_schema

        # The cache entry lists the files that were read through this `Version` object. A reference that was
        # read through another object would leave that list incomplete.
        reference = reference if reference and reference.schema.version is version else None
        try:
            schema = reference.schema if reference else read_schema(version)
            files = self.files_of(schema, reference)
            rendered = _Rendered(version.name, files, schema.warnings, tuple(check_examples(schema)))
        except SpecmillError as error:
            return _Rendered(version.name, error=error.finding)
        return self._cache.put([version], rendered)


def generate(
    repo: Repo,
    versions: Sequence[str] = (),
    *,
    check: bool = False,
    force: bool = False,
    advance: Callable[[int, int, str], None] = lambda *_: None,
) -> Generation:
    """Writes the files of the named versions, or of all. Only `force` replaces a file of the user's."""
    store = OutputStore(repo)
    destinations = Destinations(repo, store.settings)
    chosen = list(dict.fromkeys(map(repo.layout.require, versions))) or repo.layout.versions
    placed = [version for version in chosen if destinations.has_any(version)]
    if versions:
        result = Generation([_has_no_folder(version) for version in chosen if version not in placed])
    else:
        result = Generation(list(_misnamed_schemas(repo)), list(_unmatched_example_sets(repo)))
    all_rendered = store.render_all(placed, advance)

    for version in placed:
        rendered = all_rendered[version.name]
        # The examples in a tag cannot be corrected.
        result.failed_examples += () if version.tag else rendered.failed_examples
        result.warnings += rendered.warnings
        if rendered.error:
            result.findings.append(rendered.error)
            result.unreadable.append(version.name)
            continue
        wanted = destinations.place(version, rendered.files)
        differing = {path: content for path, content in wanted.items() if not has_content(path, content)}
        if not differing:
            result.unchanged.append(version.name)
        elif check:
            result.findings += map(_why_it_differs, differing)
        else:
            _write(differing, force, result)
    return result


def has_content(path: Path, content: bytes) -> bool:
    """Tells whether the file has that content, whatever a checkout or an editor did to its line ends."""
    return path.is_file() and path.read_bytes().removeprefix(BOM_UTF8).replace(b"\r\n", b"\n") == content


def _write(files: dict[Path, bytes], force: bool, result: Generation) -> None:
    foreign = [path for path in files if is_foreign(path) and not force]
    result.findings += map(_why_it_differs, foreign)
    # Beside a user's own schema.json, the marker would let the next run overwrite it.
    markers = [path.with_name(COPY_MARKER) for path in foreign if path.name == SCHEMA_FILE]
    for path, content in files.items():
        if path not in (*foreign, *markers):
            write_atomically(path, content)
            result.written.append(path)


def _why_it_differs(path: Path) -> Finding:
    if is_foreign(path):
        return Finding(
            RuleName.OUTPUT_FOREIGN,
            "Specmill did not generate this file, so it was left alone.",
            path,
            fix="Move it away, turn its output off with `outputs` under [generate], "
            "or replace it with `specmill generate --force`.",
        )
    fix = "Run `specmill generate`."
    if not path.exists():
        return Finding(RuleName.OUTPUT_MISSING, "This generated file is missing.", path, fix=fix)
    message = "This file is stale or was edited by hand: it is not what the schema generates."
    return Finding(RuleName.OUTPUT_STALE, message, path, fix=fix)


def _has_no_folder(tagged: Version) -> Finding:
    return Finding(
        RuleName.OUTPUT_NOWHERE,
        f"{tagged.name} is a git tag, so it has no folder for outputs. The site serves them.",
        fix="To have them in the repo, add a [[generate.copies]] entry for it.",
        level="warning",
    )


def _unmatched_example_sets(repo: Repo) -> Iterator[Finding]:
    """Yields an error for each `[[examples]]` entry by which no file is checked."""
    layout = repo.layout
    on_disk = [version for version in layout.versions if not version.tag]
    used = {entry for version in on_disk for entry in version.mapped_examples.values()}
    for unused in (entry for entry in layout.example_sets if entry not in used):
        if any(any(layout.examples_matching(unused.pattern, version)) for version in on_disk):
            cause = "matches only files that later entries take"
            fix = "Move it below them: the last one wins."
        else:
            cause = "matches no example"
            fix = (
                "Write a path from the repo's root, such as examples/**/*.json. A schema's own file, "
                "one that git ignores and one that only a tag has do not count."
            )
        message = f'In [[examples]]: "{unused.pattern.text}" {cause}.'
        yield Finding(RuleName.EXAMPLES_UNMATCHED, message, repo.root / SETTINGS_FILE, fix=fix)


def _misnamed_schemas(repo: Repo) -> Iterator[Finding]:
    """In the default layout, yields an error for each schema.json whose name has the wrong letter case."""
    if not repo.layout.place_of(DRAFT).endswith(f"/{repo.layout.settings.draft}/{SCHEMA_FILE}"):
        return
    for path in sorted(repo.layout.homes[0].glob("[!.]*/*.[jJ][sS][oO][nN]")):
        if path.name.lower() == SCHEMA_FILE and not path.with_name(SCHEMA_FILE).exists():
            message = "The name differs from schema.json in letter case, so this folder is not a version."
            yield Finding(RuleName.SCHEMA_MISNAMED, message, path, fix=f"Rename it to {SCHEMA_FILE}.")
