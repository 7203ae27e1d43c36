"""`specmill release`."""

from typing import TYPE_CHECKING

import click

from specmill.cli.options import Format, current_repo, format_option
from specmill.cli.output import counted, has_errors, print_files, print_findings, printable, shown_path
from specmill.repo.root import DRAFT

if TYPE_CHECKING:
    from specmill.release.making.promote import Outcome


@click.command("release")
@click.option("--date", metavar="YYYY-MM-DD", help="The date of the release.  [default: today in UTC]")
@click.option("--dry-run", is_flag=True, help="Show what would be released, and change nothing.")
@click.option("--allow-breaking", is_flag=True, help="Release even a major change.")
@format_option
@click.pass_context
def command(
    ctx: click.Context, date: str | None, dry_run: bool, allow_breaking: bool, output_format: Format
) -> None:
    """Release the draft as a dated, frozen version, in one commit and one tag.

    It shows the diff, picks the SemVer number from it, and never pushes. If it fails, the repo is as it
    was. If it is killed, run it again.
    """
    from specmill.cli.changes import print_changes
    from specmill.diff.report import Report
    from specmill.release.making.promote import Request, release

    repo = current_repo()

    def show(report: Report) -> None:
        if output_format != "json":
            print_changes(report, output_format, repo.schema_dir / DRAFT)
            click.echo()

    request = Request(date, dry_run, allow_breaking)
    outcome = release(repo, request, show, lambda text: click.echo(printable(text), err=True))
    refused = has_errors(outcome.findings)
    files = [shown_path(path) for path in outcome.files]
    if dry_run:
        print_files("would write", files, output_format)
    print_findings(
        outcome.findings,
        output_format,
        _summary(outcome, refused),
        released=bool(outcome.commit),
        date=outcome.release.date,
        version=outcome.release.version,
        tag=outcome.tag,
        commit=outcome.commit,
        files=files,
        **Report(outcome.release.changes).to_json(),
    )
    ctx.exit(int(refused))


def _summary(outcome: "Outcome", refused: bool) -> str:
    if refused:
        return "Refused: nothing was released, and nothing changed."
    what = f"{outcome.release.label}: {counted(len(outcome.files), 'file')}"
    if not outcome.commit:
        return f"Would release {what}, tag {outcome.tag}. Nothing changed."
    return (
        f"Released {what}, commit {outcome.commit[:10]}, tag {outcome.tag}.\n"
        f"Nothing was pushed. To publish it: git push --atomic origin HEAD {outcome.tag}"
    )
