"""The `translations` commands that move text into and out of translations.

Each imports the module that runs it only when it is called, so that `--help` is instant.

`specmill translations`: the translator's commands.

Each imports the module that runs it only when it is called, so that `--help` is instant.
"""

import click

from specmill.cli.options import Format, format_option
from specmill.cli.output import machine_option, paths_argument

optional_paths = click.argument("paths", metavar="[PATH]...", nargs=-1)
languages_option = click.option("--lang", "tags", metavar="L", multiple=True, help="Only this language.")


@click.command()
@paths_argument
@click.option("--source", metavar="PAGE", help="The source, where the file's name does not tell.")
@click.option("--lang", "tags", metavar="L", multiple=True, help="For a source PATH: only this language.")
@format_option
def new(paths: tuple[str, ...], source: str | None, tags: tuple[str, ...], output_format: Format) -> None:
    """Start translations as copies of their sources. Nothing is overwritten.

    PATH is the file to write, a folder to fill with its missing pages (docs/it starts a language), or a
    source to start in every language. Whole sections that are marked elsewhere are filled in.
    """
    from specmill.cli.translation_writes import run_new

    run_new(paths, source, tags, output_format)


@click.command()
@optional_paths
@languages_option
@click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")
@format_option
def sync(paths: tuple[str, ...], tags: tuple[str, ...], dry_run: bool, output_format: Format) -> None:
    """Make the updates that need no translator.

    Moves and reuses whole sections, and follows renamed pages, changed links, and code that the translation
    had left as it was. It touches only what a mark vouches for, and drops no translated text.
    """
    from specmill.cli.translation_writes import run_sync

    run_sync(paths, tags, dry_run, output_format)


@click.command()
@optional_paths
@click.option("--lang", "tag", metavar="L", required=True, help="The language, which may be a new one.")
@click.option("--out", metavar="FILE", required=True, help="The PO file to write.")
@click.option("--to-do", is_flag=True, help="Only the entries that are empty or fuzzy.")
@click.option("--code", is_flag=True, help="Also new code, for its comments and strings.")
@format_option
def export(
    paths: tuple[str, ...], tag: str, out: str, to_do: bool, code: bool, output_format: Format
) -> None:
    """Write all that a language's readers see as one PO file.

    That is its pages with the labels of their diagrams, the schemas' descriptions, and the site's words where
    specmill lacks them. PATH limits it to a translation, a source, a folder of either, or a schema.po.
    """
    from specmill.cli.translation_writes import run_export

    run_export(paths, tag, out, to_do, code, output_format)


@click.command("import")
@click.argument("file")
@machine_option
@format_option
def import_(file: str, machine: bool | None, output_format: Format) -> None:
    """Put the changed entries of an exported PO file where they belong.

    The pages are checked, and marked where they are complete. Text that was edited since the export is
    never overwritten or removed.
    """
    from specmill.cli.translation_writes import run_import

    run_import(file, machine, output_format)


@click.command("update-po")
@languages_option
@machine_option
@format_option
def update_po(tags: tuple[str, ...], machine: bool | None, output_format: Format) -> None:
    """Update each language's schema.po from the schemas.

    --machine speaks of the entries that were translated since the last commit, and --human of all.
    """
    from specmill.cli.translation_writes import run_update_po

    run_update_po(tags, machine, output_format)


COMMANDS = (new, sync, export, import_, update_po)


GATES = ("missing", "outdated", "unverified", "orphan", "error")


@click.group("translations", commands=COMMANDS)
def translations_command() -> None:
    """Track, start, compare and mark translations."""


def _gates(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    gates = {gate.strip() for value in values for gate in value.split(",")}
    if unknown := gates.difference(GATES):
        raise click.BadParameter(f"{min(unknown)!r} is not one of {', '.join(GATES)}.")
    return [gate for gate in GATES if gate in gates]


@translations_command.command()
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
    from specmill.cli.translation_status import run_status

    run_status(tags, fail_on, min_complete, output_format)


@translations_command.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--base", metavar="REF", help="Only what this branch outdates since it left REF, by source.")
@format_option
def diff(paths: tuple[str, ...], base: str | None, output_format: Format) -> None:
    """Show what changed in the source since a translation was marked.

    PATH is a translation, a schema.po, a folder of them, or a source for all of its translations.
    By default, all.
    """
    from specmill.cli.translation_diff import run_diff

    run_diff(paths, base, output_format)


@translations_command.command()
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
    from specmill.cli.translation_writes import run_mark

    run_mark(paths, source, output_format, force=force, machine=machine, unchanged=unchanged)


@translations_command.command()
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
    from specmill.cli.translation_writes import run_remark

    run_remark(sources, since, output_format)
