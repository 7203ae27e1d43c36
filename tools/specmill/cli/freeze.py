"""`specmill freeze`."""

import click

from specmill.cli.options import Format, current_repo, format_option
from specmill.cli.output import print_findings, shown_path
from specmill.core.words import counted


@click.command("freeze")
@format_option
def command(output_format: Format) -> None:
    """Record the versions and pages that are not frozen yet, as they are now.

    It writes only the records: releases.json, the frozen copies and the lists of changes. What is frozen
    already stays as it is, and nothing is committed.
    """
    from specmill.release.recording import freeze

    recording = freeze(current_repo())
    files = [shown_path(path) for path in recording.files]
    summary = f"Wrote {counted(len(files), 'file')} of records. Now commit them."
    print_findings(
        recording.findings, output_format, summary if files else "Nothing was written.", files=files
    )
