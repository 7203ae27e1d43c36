"""`specmill diff`."""

import sys
from typing import Literal

import click

from specmill.cli.options import Format, format_option


@click.command("diff")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option("--base", metavar="REF", help="Show only what this branch changed since it left REF.")
@click.option(
    "--fail-on",
    type=click.Choice(["major", "minor"]),
    help="Exit with status 1 if a change has this level or a higher one.",
)
@click.option(
    "--all", "in_full", is_flag=True, help="Show the changed words, the affected types and whole lists."
)
@format_option
def command(
    old: str | None,
    new: str | None,
    base: str | None,
    fail_on: Literal["major", "minor"] | None,
    in_full: bool,
    output_format: Format,
) -> None:
    """Show what changed between two schemas, whom it breaks, and a document that proves it.

    OLD and NEW are each a version, a release's number, a release candidate, a file, a folder, or GITREF:path.
    By default the latest release is compared with the draft; with no draft, the two newest versions are.
    On a maintenance branch, the latest release is the highest that the branch holds.
    """
    # The solver and the validators are slow to import, and `--help` needs neither.
    from specmill.cli.diff_sides import show_branch, show_diff

    if base is None:
        report = show_diff(old, new, output_format, in_full=in_full, is_gate=bool(fail_on))
    elif old:
        raise click.UsageError("--base chooses both sides, so it takes neither OLD nor NEW.")
    else:
        report = show_branch(base, output_format, in_full=in_full, is_gate=bool(fail_on))
    if fail_on and report.reaches(fail_on):
        sys.exit(1)
