"""Turns the arguments of `specmill diff` into two versions, and compares them."""

from dataclasses import replace

import click

from specmill.cli.changes import print_changes, print_heading, print_nothing_to_compare, report_as_json
from specmill.cli.options import Format, current_repo, given_path, start_dir
from specmill.cli.output import print_findings, print_json
from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.diff import sides
from specmill.diff.branch import NOT_COMPARED, GitBranch
from specmill.diff.compare import compare
from specmill.diff.report import BUMPS, Report
from specmill.release.releases import compare_as_released, find_version
from specmill.repo.loose import version_at_path, version_at_ref, with_examples_of
from specmill.repo.root import Repo
from specmill.repo.settings.schema import DRAFT
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version
from specmill.schema.load import read_schema


def show_diff(
    old: str | None, new: str | None, output_format: Format, *, in_full: bool, is_gate: bool
) -> Report:
    """Prints the report and gives it. If it `is_gate`, an overlooked version is an error."""
    repo = _repo_if_any() if old and new else current_repo()
    before = _named(old, repo) if old else sides.baseline(repo or current_repo())
    if not before:
        reason = _why_no_baseline(repo or current_repo(), is_gate)
        print_heading("Schema changes since the last release", output_format)
        print_nothing_to_compare(reason, output_format)
        return Report()
    after = _named(new, repo) if new else sides.newest(repo or current_repo())
    schemas = sides.read_sides(before, after)
    report = compare_as_released(repo, *schemas) if repo else compare(*schemas)
    warnings = [*sides.unread_warnings(before, after, schemas), *report.warnings]
    if old:
        # A folder beside a schema may be called `examples` and be none of ours. `check` names what is astray.
        warnings = [each for each in warnings if each.rule != "example-type-unknown"]
    report = Report(report.changes, tuple(warnings))

    caption = "" if old and new else f"Compared {before.name} with {after.name}."
    latest = repo.layout.latest if repo and not old and after.is_draft else None
    if latest and latest is not before:
        caption += f" This branch lacks the higher release {latest.name}."
    if caption:
        print_heading(f"Schema changes since {before.name}", output_format)
    print_changes(report, output_format, sides.folder_of(after), in_full, caption)
    return report


def _why_no_baseline(repo: Repo, is_gate: bool) -> str:
    if not (repo.layout.versions or is_gate):
        return f"There is no {repo.layout.place_of(DRAFT)}"
    only = sides.newest(repo)
    read_schema(only)
    if is_gate:
        sides.refuse_unseen_versions(repo)
    return "There is no release yet" if only.is_draft else f"{only.name} is the only version"


def show_branch(ref: str, output_format: Format, *, in_full: bool, is_gate: bool) -> Report:
    """Prints a report for each version that the branch changed, and gives them as one.

    If it `is_gate`, an edit that could not be compared is an error.
    """
    repo = current_repo()
    branch = GitBranch(repo, ref)
    review = branch.review(lambda old, new: compare_as_released(repo, old, new, branch.new_releases))
    for finding in review.findings:
        if is_gate and finding.rule == NOT_COMPARED:
            raise SpecmillError(replace(finding, level="error"))
    parts = sorted(review.parts, key=lambda part: BUMPS.index(part.report.bump))
    whole = Report(
        tuple(change for part in parts for change in part.report.changes),
        (*review.findings, *(warning for part in parts for warning in part.report.warnings)),
    )
    if output_format == "json":
        value = report_as_json(whole)
        names = (part.version.name for part in parts for _ in part.report.changes)
        for change, name in zip(value["changes"], names, strict=True):
            change["version"] = name
        print_json(value)
        return whole

    print_heading("Schema changes in this branch", output_format)
    for part in parts:
        print_changes(part.report, output_format, sides.folder_of(part.version), in_full, part.caption)
        if part is not parts[-1] or review.findings:
            click.echo("\n---\n" if output_format == "markdown" else "")
    if review.findings:
        print_findings(review.findings, output_format, "" if parts else branch.caption)
    elif not parts:
        print_changes(whole, output_format, repo.root, caption=branch.caption)
    return whole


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
        committed = with_examples_of(repo.layout, committed) if repo else committed
        # What is tagged is released, so its slips cannot be mended.
        is_tag = Checkout(start_dir()).resolve(f"refs/tags/{ref}")
        return replace(committed, state="superseded") if is_tag else committed
    version = repo.layout.find(argument) if repo and not path.is_file() else None
    if version:
        return version
    if path.exists() and repo:
        return with_examples_of(repo.layout, version_at_path(path, [*repo.layout.homes, *repo.layout.refs]))
    if path.exists():
        return version_at_path(path)
    if "/" in argument or argument.lower().endswith(DATA_SUFFIXES):
        fix = "Name a version, a file or GITREF:path."
        raise SpecmillError(Finding("file-unreadable", "There is no such file.", path, fix=fix))
    return find_version(repo or current_repo(), argument)
