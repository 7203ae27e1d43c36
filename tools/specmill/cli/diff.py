"""`specmill diff`."""

import sys
from functools import partial
from typing import Literal

import click

from specmill.cli.options import Format, current_repo, format_option, given_path, start_dir
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.loose import version_at_path, version_at_ref
from specmill.repo.root import Repo
from specmill.repo.settings.diff import DiffSettings
from specmill.repo.settings.tables import read_table
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version


@click.command("diff")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option(
    "--fail-on",
    type=click.Choice(["major", "minor"]),
    help="Exit with status 1 if a change has this level or a higher one.",
)
@click.option("--all", "in_full", is_flag=True, help="Cut no list, and show every edit to the wording.")
@format_option
def command(
    old: str | None,
    new: str | None,
    fail_on: Literal["major", "minor"] | None,
    in_full: bool,
    output_format: Format,
) -> None:
    """Show what changed between two schemas, whom it breaks, and a document that proves it.

    OLD and NEW are each a version, a release's number, a release candidate, a file, a folder, or GITREF:path.
    By default the latest release is compared with the draft; with no draft, the two newest versions are.
    """
    # The solver and the validators are slow to import, and `--help` needs neither.
    from specmill.cli.changes import print_changes, print_nothing_to_compare
    from specmill.diff import sides
    from specmill.diff.compare import compare
    from specmill.schema.load import read_schema

    repo = _repo_if_any() if old and new else current_repo()
    before = _named(old, repo) if old else sides.baseline(repo or current_repo())
    after = _named(new, repo) if new else sides.newest(repo or current_repo())
    if not before:
        read_schema(after)
        if fail_on:
            sides.refuse_unseen_versions(repo or current_repo())
        print_nothing_to_compare(after, output_format)
        return
    settings = read_table(repo.root, "diff", DiffSettings) if repo else DiffSettings()
    releases = repo.layout.releases if repo and before.is_release else []
    earlier = (
        [(each.name, partial(read_schema, each)) for each in releases[: releases.index(before) + 1]]
        if releases
        else []
    )
    report = compare(read_schema(before, tolerate_slips=True), read_schema(after), settings, earlier[::-1])
    folder = next(iter(after.files.values())).parent
    print_changes(report, output_format, folder, in_full, None if old and new else (before.name, after.name))
    if fail_on and report.reaches(fail_on):
        sys.exit(1)


def _repo_if_any() -> Repo | None:
    """Two files can be compared anywhere."""
    try:
        return current_repo()
    except SpecmillError:
        return None


def _named(argument: str, repo: Repo | None) -> Version:
    from specmill.release.releases import find_version

    path = given_path(argument)
    ref, colon, name = argument.partition(":")
    if colon and ref and not path.exists():
        return version_at_ref(ref, name, start_dir())
    version = repo.layout.find(argument) if repo and not path.is_file() else None
    if version:
        return version
    if path.exists():
        return version_at_path(path, [*repo.layout.homes, *repo.layout.refs] if repo else [])
    if "/" in argument or argument.lower().endswith(DATA_SUFFIXES):
        fix = "Name a version, a file or GITREF:path."
        raise SpecmillError(Finding("file-unreadable", "There is no such file.", path, fix=fix))
    return find_version(repo or current_repo(), argument)
