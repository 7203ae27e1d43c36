"""`specmill diff`."""

import sys
from typing import Literal

import click

from specmill.cli.options import Format, format_option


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
    from specmill.cli.diff_sides import show_diff

    report = show_diff(old, new, output_format, in_full=in_full, is_gate=bool(fail_on))
    if fail_on and report.reaches(fail_on):
        sys.exit(1)
