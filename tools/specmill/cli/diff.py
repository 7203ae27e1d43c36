"""`specmill diff`."""

import re
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Literal

import click

from specmill.cli.options import Format, current_repo, format_option, given_path, start_dir
from specmill.cli.output import print_json
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import DATE, DRAFT

if TYPE_CHECKING:
    from specmill.diff.sides import Side

_NUMBER = re.compile(r"v?[0-9]+\.[0-9]+\.[0-9]+")


@click.command("diff")
@click.argument("old", required=False)
@click.argument("new", required=False, default=DRAFT)
@click.option(
    "--fail-on",
    type=click.Choice(["major", "minor"]),
    help="Exit with status 1 if a change has this level or a higher one.",
)
@format_option
def command(
    old: str | None, new: str, fail_on: Literal["major", "minor"] | None, output_format: Format
) -> None:
    """Show what changed between two schemas, and prove what breaks.

    OLD and NEW are each a version (draft, a date or a release number), a file, or GITREF:path.
    By default the latest release is compared with the draft.
    """
    from specmill.cli.changes import print_changes
    from specmill.diff.compare import compare
    from specmill.diff.report import Report

    with ExitStack() as stack:
        old = old or next(reversed(current_repo().dated_versions()), None)
        before, after = _open(old, stack) if old else None, _open(new, stack)
        if not before:
            note = "There is no release yet, so there is nothing to compare. The first release will be 1.0.0."
            click.echo(note, err=output_format == "json")
            if output_format == "json":
                print_json(Report().to_json())
            return
        report = compare(before.schema, after.schema)
    print_changes(report, output_format, after.folder)
    if fail_on and report.reaches(fail_on):
        sys.exit(1)


def _open(argument: str, stack: ExitStack) -> "Side":
    from specmill.diff import sides
    from specmill.release.history import list_releases
    from specmill.schema.load import load_version

    path = given_path(argument)
    if path.is_file() or (path.is_dir() and (argument != DRAFT and not DATE.fullmatch(argument))):
        return sides.from_path(path)
    ref, colon, name = argument.partition(":")
    if colon and ref:
        return stack.enter_context(sides.from_git(ref, name, start_dir()))
    if "/" in argument or argument.lower().endswith(".json"):
        fix = "Name a version, a file or GITREF:path."
        raise SpecmillError(Finding("file-unreadable", "There is no such file.", path, fix=fix))
    repo = current_repo()
    if argument not in repo.versions() and _NUMBER.fullmatch(argument):
        numbered = (each.date for each in list_releases(repo) if each.version == argument.removeprefix("v"))
        argument = next(numbered, argument)
    schema = load_version(repo, argument)
    return sides.Side(schema, schema.path.parent)
