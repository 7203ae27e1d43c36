"""The options and the closing report that the `translations` commands share."""

from pathlib import Path

import click

from specmill.cli.options import Format
from specmill.cli.output import has_errors, print_findings, printable, shown_path
from specmill.core.findings import Finding

paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
machine_option = click.option(
    "--machine/--human",
    default=None,
    help="Record that a machine translated this, or that a person has. By default that stays as it is.",
)


def finish(
    verb: str,
    paths: list[Path],
    findings: list[Finding],
    summary: str,
    output_format: Format,
    failed: bool | None = None,
) -> None:
    """Prints each path after `verb`, then the findings. Exits 1 if it `failed`: by default, on an error."""
    shown = [shown_path(path) for path in paths]
    if output_format == "text":
        for path in shown:
            click.echo(f"{verb} {printable(path)}")
    print_findings(findings, output_format, summary, **{verb: shown})
    if has_errors(findings) if failed is None else failed:
        click.get_current_context().exit(1)
