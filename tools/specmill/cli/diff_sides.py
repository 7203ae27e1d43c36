"""Turns the arguments of `specmill diff` into two versions, and compares them."""

from dataclasses import replace

from specmill.cli.changes import print_changes, print_nothing_to_compare
from specmill.cli.options import Format, current_repo, given_path, start_dir
from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.diff import sides
from specmill.diff.compare import compare
from specmill.diff.report import Report
from specmill.release.releases import compare_as_released, find_version
from specmill.repo.loose import version_at_path, version_at_ref
from specmill.repo.root import Repo
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version
from specmill.schema.load import read_schema


def show_diff(
    old: str | None, new: str | None, output_format: Format, *, in_full: bool, is_gate: bool
) -> Report:
    """Prints the report and gives it. If it `is_gate`, an overlooked version is an error."""
    repo = _repo_if_any() if old and new else current_repo()
    before = _named(old, repo) if old else sides.baseline(repo or current_repo())
    after = _named(new, repo) if new else sides.newest(repo or current_repo())
    if not before:
        read_schema(after)
        if is_gate:
            sides.refuse_unseen_versions(repo or current_repo())
        print_nothing_to_compare(after, output_format)
        return Report()
    schemas = sides.read_sides(before, after)
    report = compare_as_released(repo, *schemas) if repo else compare(*schemas)
    report = Report(report.changes, (*sides.unread_warnings(before, after, schemas), *report.warnings))
    folder = sides.folder_of(after)
    print_changes(report, output_format, folder, in_full, None if old and new else (before.name, after.name))
    return report


def _repo_if_any() -> Repo | None:
    """Two files can be compared anywhere."""
    try:
        return current_repo()
    except SpecmillError:
        return None


def _named(argument: str, repo: Repo | None) -> Version:
    path = given_path(argument)
    ref, colon, name = argument.partition(":")
    if colon and ref and not path.exists():
        committed = version_at_ref(ref, name, start_dir())
        # What is tagged is released, so its slips cannot be mended.
        is_tag = Checkout(start_dir()).resolve(f"refs/tags/{ref}")
        return replace(committed, state="superseded") if is_tag else committed
    version = repo.layout.find(argument) if repo and not path.is_file() else None
    if version:
        return version
    if path.exists():
        return version_at_path(path, [*repo.layout.homes, *repo.layout.refs] if repo else [])
    if "/" in argument or argument.lower().endswith(DATA_SUFFIXES):
        fix = "Name a version, a file or GITREF:path."
        raise SpecmillError(Finding("file-unreadable", "There is no such file.", path, fix=fix))
    return find_version(repo or current_repo(), argument)
