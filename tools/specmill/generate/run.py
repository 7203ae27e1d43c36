"""`specmill generate`: brings each version's outputs up to date, or with `check` says which are not."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.core.workers import run_jobs, worker_count
from specmill.generate import cache
from specmill.generate.copies import RECEIPT, copies_of, planned_copies, read_copies
from specmill.generate.marker import is_generated
from specmill.repo.root import OUTPUTS, SCHEMA_FILE, Repo


@dataclass
class Generation:
    findings: list[Finding] = field(default_factory=list)
    failed_examples: list[Finding] = field(default_factory=list)
    """They stop nothing, and are left out of the reference."""
    written: list[Path] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    """The versions that needed nothing."""
    unreadable: list[str] = field(default_factory=list)
    """The versions whose schema is bad input. Their outputs stay as they were."""


@dataclass(frozen=True)
class _Rendered:
    version: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    failed_examples: Sequence[Finding] = ()
    inputs: Sequence[Path] = ()
    fault: Finding | None = None


def generate(
    repo: Repo,
    versions: Sequence[str] = (),
    *,
    check: bool = False,
    force: bool = False,
    advance: Callable[[int, int, str], None] | None = None,
) -> Generation:
    for version in versions:
        repo.require_version(version)
    settings, latest = read_copies(repo), next(reversed(repo.dated_versions()), None)
    outcome = Generation(findings=[] if versions else list(_misnamed_schemas(repo)))
    digests = {version: cache.inputs_digest(repo, version) for version in versions or repo.versions()}
    stale = [version for version in digests if force or not cache.is_fresh(repo, version, digests[version])]
    rendered = {}
    for done, result in enumerate(_render_all(repo, stale), 1):
        rendered[result.version] = result
        if advance:
            advance(done, len(stale), result.version)

    for version in digests:
        folder = repo.schema_dir / version
        result = rendered.get(version) or _Rendered(
            version, {name: _stored(folder / name) for name in OUTPUTS}
        )
        outcome.failed_examples += result.failed_examples
        if result.fault:
            outcome.findings.append(result.fault)
            outcome.unreadable.append(version)
            continue
        copies = {}
        if placed := copies_of(settings, version, latest):
            copies = planned_copies(repo, placed, {**result.files, SCHEMA_FILE: _schema_text(folder)})
        wanted = {folder / name: content for name, content in result.files.items()} | copies
        differing = {path: content for path, content in wanted.items() if not _holds(path, content)}
        refused = {path: finding for path in differing if (finding := _objection(path, check, force))}
        outcome.findings += refused.values()
        if not differing:
            outcome.unchanged.append(version)
        if check:
            continue
        for path, content in differing.items():
            # A receipt would claim the user's own schema.json for ours.
            if path not in refused and not (path.name == RECEIPT and path.with_name(SCHEMA_FILE) in refused):
                write_atomically(path, content)
                outcome.written.append(path)
        if version in rendered and not (refused or result.failed_examples):
            cache.remember(repo, version, digests[version], result.inputs)
    return outcome


def _render_all(repo: Repo, versions: Sequence[str]) -> Iterator[_Rendered]:
    if worker_count(len(versions)) > 1:
        # Imported once here, so that the workers start with it.
        for module in ("specmill.generate.targets.python", "datamodel_code_generator.parser.jsonschema"):
            import_module(module)
    largest_first = sorted(versions, key=lambda version: -repo.schema_file(version).lstat().st_size)
    return run_jobs([partial(_render, repo, version) for version in largest_first])


def _render(repo: Repo, version: str) -> _Rendered:
    from specmill.schema.examples import check_examples
    from specmill.schema.load import load_version

    try:
        schema = load_version(repo, version)
    except SpecmillError as error:
        return _Rendered(version, fault=error.finding)
    from specmill.generate.outputs import render_outputs

    files = {name: text.encode() for name, text in render_outputs(schema).items()}
    return _Rendered(version, files, list(check_examples(schema)), [file.path for file in schema.files])


def _stored(path: Path) -> bytes:
    """The file as git holds it, whatever a checkout or an editor did to its line ends."""
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _schema_text(folder: Path) -> bytes:
    from specmill.schema.jsonfile import read_json

    return read_json(folder / SCHEMA_FILE).text.encode()


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and _stored(path) == content


def _objection(path: Path, check: bool, force: bool) -> Finding | None:
    """Why a file that differs from what it should hold is not written."""
    marked = path.with_name(RECEIPT) if path.name == SCHEMA_FILE else path
    if (
        path.exists()
        and not (marked.is_file() and is_generated(marked.read_bytes()))
        and (check or not force)
    ):
        fix = "Move it away, or replace it with `specmill generate --force`."
        return Finding(
            "output-foreign", "Specmill did not generate this file, so it was left alone.", path, fix=fix
        )
    if not check:
        return None
    if not path.exists():
        return Finding(
            "output-missing", "This generated file is missing.", path, fix="Run `specmill generate`."
        )
    message = "This file is stale or was edited by hand: it is not what the schema generates."
    return Finding("output-stale", message, path, fix="Run `specmill generate`.")


def _misnamed_schemas(repo: Repo) -> Iterator[Finding]:
    for path in sorted(repo.schema_dir.glob("[!.]*/*.[jJ][sS][oO][nN]")):
        if path.name.lower() == SCHEMA_FILE and not path.with_name(SCHEMA_FILE).exists():
            message = "The name differs from schema.json in letter case, so this folder is not a version."
            yield Finding("schema-misnamed", message, path, fix=f"Rename it to {SCHEMA_FILE}.")
