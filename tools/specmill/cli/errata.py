"""`specmill errata`."""

from typing import Literal

import click

from specmill.cli.options import Format, current_repo, format_option
from specmill.cli.output import has_errors, print_files, print_findings


def _require_text(ctx: click.Context, _: click.Parameter, value: str) -> str:
    if not value.strip():
        raise click.BadParameter("say why the release had to change.")
    return value


@click.command("errata")
@click.argument("version")
@click.option("--reason", required=True, callback=_require_text, help="Why the release had to change.")
@click.option(
    "--level",
    type=click.Choice(["major", "minor", "patch"]),
    help="Record a higher level than the diff finds.",
)
@format_option
@click.pass_context
def command(
    ctx: click.Context,
    version: str,
    reason: str,
    level: Literal["major", "minor", "patch"] | None,
    output_format: Format,
) -> None:
    """Record a deliberate correction to a released schema or specification.

    Edit the files first. VERSION is the release's name or number, which stays as it is. The outputs
    of that version are generated again, and nothing is committed.
    """
    from specmill.cli.changes import print_changes
    from specmill.diff.report import Report
    from specmill.generate.run import generate
    from specmill.release.errata import record_erratum

    repo = current_repo()
    entry = record_erratum(repo, version, reason, level)
    erratum = entry.errata[-1]
    report = Report(erratum.changes)
    corrected = repo.layout.require(entry.version_name)
    if output_format != "json" and report.changes:
        print_changes(report, output_format, corrected.path.parent)
    print_files("corrected", list(erratum.pages), output_format)
    findings = [each for each in generate(repo, [corrected.name]).findings if each.rule != "output-nowhere"]
    print_findings(
        findings,
        output_format,
        f"Recorded a {erratum.level} correction to {entry.label}. Now commit it.",
        name=corrected.name,
        date=entry.date,
        version=entry.number,
        pages=list(erratum.pages),
        level=erratum.level,
        reason=erratum.reason,
        **report.to_json(),
    )
    ctx.exit(int(has_errors(findings)))
