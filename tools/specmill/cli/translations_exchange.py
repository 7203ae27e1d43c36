"""The `translations` commands that move text into and out of translations."""

from pathlib import Path

import click

from specmill.cli.options import Format, current_repo, format_option, given_path
from specmill.cli.output import counted
from specmill.cli.translations_shared import finish, machine_option, paths_argument
from specmill.core.findings import Finding


@click.command()
@paths_argument
@click.option("--source", metavar="PAGE", help="The source, where the file's name does not tell.")
@click.option("--lang", "tags", metavar="L", multiple=True, help="For a source PATH: only this language.")
@format_option
def new(paths: tuple[str, ...], source: str | None, tags: tuple[str, ...], output_format: Format) -> None:
    """Start translations as copies of their sources. Nothing is overwritten.

    PATH is the file to write, a folder to fill with its missing pages (docs/it starts a language), or a
    source to start in every language.
    """
    from specmill.docs.tree import read_tree
    from specmill.translations.exchange.starting import plan_starts, start_page
    from specmill.translations.status.selection import select_source

    tree = read_tree(current_repo())
    languages = [*map(tree.languages.require_other, tags)] or tree.languages.others
    given = [*map(given_path, paths)]
    chosen = select_source(tree, source, given_path(source), given) if source else None
    starts = {
        (start[0], start[2]): start for path in given for start in plan_starts(tree, path, languages, chosen)
    }
    results = [start_page(tree, *start) for start in starts.values()]
    written = [each for each in results if isinstance(each, Path)]
    summary = f"Started {counted(len(written), 'page')}."
    advice = " Translate, then run `specmill translations mark`." if written else ""
    finish(
        "started",
        written,
        [each for each in results if isinstance(each, Finding)],
        summary + advice,
        output_format,
    )


@click.command("update-po")
@click.option("--lang", "tags", metavar="L", multiple=True, help="Only this language.")
@machine_option
@format_option
def update_po(tags: tuple[str, ...], machine: bool | None, output_format: Format) -> None:
    """Update each language's schema.po from the schemas."""
    from specmill.docs.tree import read_languages
    from specmill.translations.po.updating import update_catalogs

    repo = current_repo()
    languages = read_languages(repo)
    written, findings = update_catalogs(
        repo, [*map(languages.require_other, tags)] or languages.others, machine
    )
    finish("wrote", written, findings, f"Wrote {counted(len(written), 'PO file')}.", output_format)


COMMANDS = (new, update_po)
