"""`specmill init`."""

import sys
from collections.abc import Sequence

import click

from specmill.cli.options import Format, format_option, start_dir
from specmill.cli.output import print_files, print_findings, print_note, printable, shown_path
from specmill.core.findings import Finding, SpecmillError
from specmill.core.words import counted, with_folders_summed_up
from specmill.repo.places import CHANGES_FOLDER

_EXAMPLE = "a git URL such as git+https://HOST/OWNER/specmill.git@COMMIT, or the address of a wheel"


def _ask_source() -> str:
    if not sys.stdin.isatty():
        message = "Specmill is on no package index, and this copy does not know where it came from."
        raise SpecmillError(Finding("source-unknown", message, fix=f"Name it with --source: {_EXAMPLE}."))
    answer: str = click.prompt(f"Where should the Makefile install specmill from ({_EXAMPLE})", err=True)
    return answer


def _choose(question: str, answers: Sequence[str]) -> int | None:
    if not sys.stdin.isatty():
        return None
    for number, answer in enumerate(answers, 1):
        click.echo(printable(f"{number}. {answer}"), err=True)
    chosen: int = click.prompt(question, default=1, type=click.IntRange(1, len(answers)), err=True)
    return chosen - 1


@click.command("init")
@click.option(
    "--source",
    metavar="URL",
    help="Where the Makefile installs specmill from.  [default: where this copy came from]",
)
@format_option
def command(source: str | None, output_format: Format) -> None:
    """Set up a protocol repo, adding only what it lacks.

    It finds the schemas, their versions and the docs, writes the settings that fit them, and records the
    versions as releases, unless it had to guess. A site that something else builds is left alone. An empty
    repo gets a small working schema. No file is moved or overwritten, and nothing is committed.
    """
    from specmill.adoption.adopt import adopt
    from specmill.adoption.source import own_source, requirement

    start = start_dir()
    named = None if source is None else requirement(source, start)
    done = adopt(start, lambda: named or own_source() or requirement(_ask_source(), start), _choose)
    for line in done.found:
        print_note(line, output_format)
    lists = {
        "created": [shown_path(path) for path in done.created],
        "extended": [shown_path(path) for path in done.extended],
        "kept": [shown_path(path) for path in done.kept],
    }
    for label, names in zip(("created", "added to", "left alone"), lists.values(), strict=True):
        print_files(label, with_folders_summed_up(names, CHANGES_FOLDER), output_format)
    summary = f"Created {counted(len(done.created), 'file')}; left {len(done.kept)} alone. Next:"
    print_findings(done.findings, output_format, summary, found=done.found, **lists, next=done.next_steps)
    if output_format != "json":
        for number, step in enumerate(done.next_steps, 1):
            click.echo(printable(f"{number}. {step}"))
