"""`specmill generate`: brings each version's outputs up to date, or with `check` says which are not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from specmill.core.files import is_blank, write_atomically
from specmill.core.findings import Finding
from specmill.generate.copies import COPY_MARKER, Destinations
from specmill.generate.marker import is_generated, is_ours
from specmill.generate.stored import OutputStore
from specmill.repo.root import Repo
from specmill.repo.settings.schema import DRAFT, SCHEMA_FILE
from specmill.repo.settings.tables import SETTINGS_FILE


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
    store = OutputStore(repo, writable=not check)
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
