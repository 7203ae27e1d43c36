"""The `translations` commands that move text into and out of translations.

Each imports the module that runs it only when it is called, so that `--help` is instant.
"""

import click

from specmill.cli.options import Format, format_option
from specmill.cli.translations.options import machine_option, paths_argument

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
    from specmill.cli.translations.exchange import run_new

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
    from specmill.cli.translations.exchange import run_sync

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
    from specmill.cli.translations.exchange import run_export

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
    from specmill.cli.translations.exchange import run_import

    run_import(file, machine, output_format)


@click.command("update-po")
@languages_option
@machine_option
@format_option
def update_po(tags: tuple[str, ...], machine: bool | None, output_format: Format) -> None:
    """Update each language's schema.po from the schemas.

    --machine speaks of the entries that were translated since the last commit, and --human of all.
    """
    from specmill.cli.translations.exchange import run_update_po

    run_update_po(tags, machine, output_format)


COMMANDS = (new, sync, export, import_, update_po)
