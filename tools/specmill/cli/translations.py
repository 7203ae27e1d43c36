"""`specmill translations`: the translator's commands."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from specmill.cli.options import Format, current_repo, format_option, given_path
from specmill.cli.output import counted, has_errors, print_findings, printable, shown_path
from specmill.core.findings import Finding, SpecmillError

if TYPE_CHECKING:
    from specmill.translations.marking import Marking

GATES = ("missing", "outdated", "unverified", "orphan", "error")

paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
machine_option = click.option(
    "--machine/--human",
    default=None,
    help="Record that a machine translated this, or that a person has. By default that stays as it is.",
)


@click.group("translations")
def command() -> None:
    """Track, start, compare and mark translations."""


def _gates(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> set[str]:
    gates = {gate.strip() for value in values for gate in value.split(",")}
    if unknown := gates.difference(GATES):
        raise click.BadParameter(f"{min(unknown)!r} is not one of {', '.join(GATES)}.")
    return gates


@command.command()
@click.option("--lang", "tags", metavar="L", multiple=True, help="Only this language, with its to-do list.")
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
def status(tags: tuple[str, ...], fail_on: set[str], min_complete: float, output_format: Format) -> None:
    """Show what is missing, outdated or broken."""
    from specmill.cli.translations_status import print_report
    from specmill.docs.tree import read_tree
    from specmill.translations.report import Report

    tree = read_tree(current_repo())
    chosen = list(dict.fromkeys(map(tree.languages.require_other, tags)))
    report = Report(tree, chosen or tree.languages.others)
    print_report(report, output_format, to_do=bool(chosen), failing=fail_on)
    failures = [
        f"{counted(count, 'page')} {gate}"
        for gate in GATES
        if gate in fail_on and (count := sum(row.counts_as([gate]) for row in report.rows))
    ]
    if "error" in fail_on and has_errors(report.all_findings()):
        failures.append("there are errors")
    failures += [
        f"{each.language.tag} is at {each.summary.percent:g}%, under {min_complete:g}%"
        for each in report.languages
        if each.summary.percent < min_complete
    ]
    if failures:
        click.echo(f"Failed: {'; '.join(failures)}.", err=True)
        click.get_current_context().exit(1)


@command.command()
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
    _finish(
        "started",
        written,
        [each for each in results if isinstance(each, Finding)],
        summary + advice,
        output_format,
    )


@command.command()
@paths_argument
@format_option
def diff(paths: tuple[str, ...], output_format: Format) -> None:
    """Show what changed in the source since a translation was marked.

    PATH is a translation, a folder of them, or a source for all of its translations.
    """
    from specmill.cli.translations_diff import print_edits
    from specmill.docs.tree import read_tree
    from specmill.translations.edits import source_edits
    from specmill.translations.status.history import open_history
    from specmill.translations.status.selection import select_pages
    from specmill.translations.status.states import page_states

    tree = read_tree(current_repo())
    pages = set(select_pages(tree, map(given_path, paths)))
    if len(pages) == 1 and (fault := next(iter(pages)).fault):
        raise SpecmillError(fault)
    rows = [row for row in page_states(tree) if row.page and not pages.isdisjoint((row.page, row.source))]
    if len(rows) == 1 and (source := rows[0].source) and not source.readable and source.fault:
        raise SpecmillError(source.fault)
    with open_history(tree.repo) as history:
        print_edits(tree.repo, {row: source_edits(tree, row, history) for row in rows}, output_format)


@command.command()
@paths_argument
@click.option(
    "--source", metavar="PAGE", help="The source of an orphan, or of a page that is paired wrongly."
)
@click.option("--force", is_flag=True, help="Mark despite structural errors, or text that is not translated.")
@machine_option
@format_option
def mark(
    paths: tuple[str, ...], source: str | None, force: bool, machine: bool | None, output_format: Format
) -> None:
    """Record translations as current with their sources.

    PATH is a translation or a folder of them.
    """
    from specmill.docs.tree import read_tree
    from specmill.translations.marking import mark_pages, settle
    from specmill.translations.status.selection import select_pages, select_source

    tree = read_tree(current_repo())
    pages = select_pages(tree, map(given_path, paths))
    if source:
        chosen = select_source(tree, source, given_path(source), [page.path for page in pages])
        for page in pages:
            settle(tree, page, chosen)
    _finish_marking(mark_pages(tree, pages, force=force, machine=machine), output_format)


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
    from specmill.docs.sections.changes import compare_sections
    from specmill.docs.tree import read_tree
    from specmill.translations.marking import before_fix, current_before, mark_pages
    from specmill.translations.status.selection import select_source

    tree = read_tree(current_repo())
    earlier = given_path(since) if since and given_path(since).is_file() else since
    pages, waived = [], []
    for source in dict.fromkeys(select_source(tree, each, given_path(each), []) for each in sources):
        if source.fault:
            raise SpecmillError(source.fault)
        before = before_fix(tree, source, earlier)
        pages += current_before(tree, source, before)
        if names := [slot.name for slot in compare_sections(before, source.outline.sections) if slot.changed]:
            message = f"Taken as needing no translation: the change in {', '.join(names)}."
            waived.append(Finding("change-waived", message, source.path, level="notice"))
    _finish_marking(mark_pages(tree, pages), output_format, *waived)


@command.command("update-po")
@click.option("--lang", "tags", metavar="L", multiple=True, help="Only this language.")
@machine_option
@format_option
def update_po(tags: tuple[str, ...], machine: bool | None, output_format: Format) -> None:
    """Update each language's schema.po from the schemas."""
    from specmill.docs.languages import find_languages
    from specmill.translations.exchange.catalog import update_catalogs

    repo = current_repo()
    languages = find_languages(repo)
    written, findings = update_catalogs(
        repo, [*map(languages.require_other, tags)] or languages.others, machine
    )
    _finish("wrote", written, findings, f"Wrote {counted(len(written), 'PO file')}.", output_format)


def _finish_marking(markings: list["Marking"], output_format: Format, *notes: Finding) -> None:
    marked = [each.page.path for each in markings if each.marked]
    refused = len(markings) - len(marked)
    summary = (
        f"Marked {counted(len(marked), 'page')} as current{f', and refused {refused}' if refused else ''}."
    )
    findings = [*notes, *(finding for each in markings for finding in each.findings)]
    _finish("marked", marked, findings, summary, output_format, failed=bool(refused))


def _finish(
    verb: str,
    paths: list[Path],
    findings: list[Finding],
    summary: str,
    output_format: Format,
    failed: bool | None = None,
) -> None:
    shown = [shown_path(path) for path in paths]
    if output_format == "text":
        for path in shown:
            click.echo(f"{verb} {printable(path)}")
    print_findings(findings, output_format, summary, **{verb: shown})
    if has_errors(findings) if failed is None else failed:
        click.get_current_context().exit(1)
