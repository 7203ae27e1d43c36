"""`specmill translations`: the translator's commands.

Each imports the module that runs it only when it is called, so that `--help` is instant.
"""

import click

from specmill.cli.options import Format, format_option
from specmill.cli.translations.exchange_commands import COMMANDS
from specmill.cli.translations.options import machine_option, paths_argument

GATES = ("missing", "outdated", "unverified", "orphan", "error")


@click.group("translations", commands=COMMANDS)
def command() -> None:
    """Track, start, compare and mark translations."""


def _gates(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    gates = {gate.strip() for value in values for gate in value.split(",")}
    if unknown := gates.difference(GATES):
        raise click.BadParameter(f"{min(unknown)!r} is not one of {', '.join(GATES)}.")
    return [gate for gate in GATES if gate in gates]


@command.command()
@click.option(
    "--lang", "tags", metavar="L", multiple=True, help="Only this language, with its lists of work."
)
@click.option(
    "--fail-on",
    metavar="STATE",
    multiple=True,
    callback=_gates,
    help=f"Exit 1 if a page is one of: {', '.join(GATES)}. Repeat it, or use commas.",
)
@click.option(
    "--min-complete",
    metavar="PERCENT",
    type=click.FloatRange(0, 100),
    default=0,
    help="Exit 1 if a language has a smaller share of the words translated.",
)
@format_option
def status(tags: tuple[str, ...], fail_on: list[str], min_complete: float, output_format: Format) -> None:
    """Show what is missing, outdated, broken or not reviewed."""
    from specmill.cli.translations.status import run_status

    run_status(tags, fail_on, min_complete, output_format)


@command.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--base", metavar="REF", help="Only what this branch outdates since it left REF, by source.")
@format_option
def diff(paths: tuple[str, ...], base: str | None, output_format: Format) -> None:
    """Show what changed in the source since a translation was marked.

    PATH is a translation, a schema.po, a folder of them, or a source for all of its translations.
    By default, all.
    """
    from specmill.cli.translations.diff import run_diff

    run_diff(paths, base, output_format)


@command.command()
@paths_argument
@click.option(
    "--source", metavar="PAGE", help="The source of an orphan, or of a page that is paired wrongly."
)
@click.option("--force", is_flag=True, help="Mark despite errors, or text that is not translated.")
@click.option(
    "--unchanged", is_flag=True, help="Also clear changed sections whose translation needed no edit."
)
@machine_option
@format_option
def mark(
    paths: tuple[str, ...],
    source: str | None,
    force: bool,
    unchanged: bool,
    machine: bool | None,
    output_format: Format,
) -> None:
    """Record translations as current with their sources.

    PATH is a translation or a folder of them. A changed section stays outdated unless its translation
    was edited since the last mark.
    """
    from specmill.cli.translations.mark import run_mark

    run_mark(paths, source, output_format, force=force, machine=machine, unchanged=unchanged)


@command.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(dir_okay=False))
@click.option(
    "--since",
    metavar="REF|FILE",
    help="The source before the fix. By default, its last commit with other content.",
)
@format_option
def remark(sources: tuple[str, ...], since: str | None, output_format: Format) -> None:
    """Keep translations current after a typo fix.

    Marks again those translations of each SOURCE that were current before its last change.
    """
    from specmill.cli.translations.mark import run_remark

    run_remark(sources, since, output_format)
