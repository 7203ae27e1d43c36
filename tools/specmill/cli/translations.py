"""`specmill translations`: the translator's commands.

Each imports its work only when it runs, so that `--help` is instant. The two that only report, `status` and
`diff`, are in `translation_reports`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from specmill.cli.options import Format, current_repo, format_option, given_path, start_dir
from specmill.cli.output import has_errors, print_findings, printable, shown_path
from specmill.core import markdown
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.phrases import counted

if TYPE_CHECKING:
    from specmill.docs.tree import Tree
    from specmill.translations.exchange.saving import Outcome
    from specmill.translations.marking import Marking

_GATES = ("missing", "outdated", "unverified", "orphan", "error")

_paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
_optional_paths = click.argument("paths", metavar="[PATH]...", nargs=-1)
_languages_option = click.option("--lang", "tags", metavar="L", multiple=True, help="Only this language.")
_machine_option = click.option(
    "--machine/--human",
    default=None,
    help="Record that a machine translated this, or that a person has. By default that stays as it is.",
)


@click.group("translations")
def translations_command() -> None:
    """Track, start, compare and mark translations."""


@translations_command.command()
@_paths_argument
@click.option("--source", metavar="PAGE", help="The source, where the file's name does not tell.")
@click.option("--lang", "tags", metavar="L", multiple=True, help="For a source PATH: only this language.")
@format_option
def new(paths: tuple[str, ...], source: str | None, tags: tuple[str, ...], output_format: Format) -> None:
    """Start translations as copies of their sources. Nothing is overwritten.

    PATH is the file to write, a folder to fill with its missing pages (docs/it starts a language), or a
    source to start in every language. Whole sections that are marked elsewhere are filled in.
    """
    from specmill.translations.exchange.syncing import start_pages
    from specmill.translations.selection import select_language, select_source

    with _locked_tree() as tree:
        languages = [select_language(tree, tag) for tag in tags] or tree.languages.others
        given = [*map(given_path, paths)]
        chosen = select_source(tree, source, given_path(source), given) if source else None
        outcome = start_pages(tree, given, languages, chosen)
    summary = f"Started {counted(len(outcome.rewrites), 'page')}."
    if len(outcome.marked) < len(outcome.rewrites):
        summary += " Translate, then run `specmill translations mark`."
    _finish_outcome(outcome, output_format, "started", summary)


@translations_command.command()
@_optional_paths
@_languages_option
@click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")
@format_option
def sync(paths: tuple[str, ...], tags: tuple[str, ...], dry_run: bool, output_format: Format) -> None:
    """Make the updates that need no translator.

    Moves and reuses whole sections, and follows renamed pages, changed links, and code that the translation
    had left as it was. It touches only what a mark vouches for, and drops no translated text.
    """
    from specmill.translations.exchange.syncing import as_diff, plan_sync

    with _locked_tree(dry_run) as tree:
        languages = [*map(tree.languages.require_other, tags)] or tree.languages.others
        outcome = plan_sync(tree, [*map(given_path, paths)], languages)
        if not dry_run:
            outcome.save()
    if not dry_run:
        _finish_outcome(outcome, output_format)
        return
    patch = "\n".join(line for rewrite in outcome.rewrites for line in as_diff(tree, rewrite))
    if patch and output_format != "json":
        click.echo(
            markdown.code_block(printable(patch), "diff") if output_format == "markdown" else printable(patch)
        )
    summary = f"Would update {counted(len(outcome.files), 'page')}. Nothing was written."
    _finish({"would_update": list(outcome.files)}, outcome.findings, summary, output_format, diff=patch)


@translations_command.command()
@_optional_paths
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
    from specmill.site.words import missing_words
    from specmill.translations.exchange.entries import holds_work
    from specmill.translations.exchange.exporting import Export
    from specmill.translations.selection import select_language

    path = start_dir() / out
    with _locked_tree() as tree:
        catalogs = map(Path.resolve, tree.catalogs.values())
        if path.suffix.lower() not in (".po", ".pot") or path.resolve() in catalogs:
            message = "--out must name a .po file, and not one that holds a language's own translations."
            raise SpecmillError(Finding(RuleName.USAGE, message, path, fix=f"Use a name such as {tag}.po."))
        language = select_language(tree, tag)
        exported = Export(tree, language, to_do=to_do, code=code)
        po = exported.po([*map(given_path, paths)], missing_words(language) if tree.repo.has_site else ())
    if holds_work(path):
        backup = path.replace(path.with_name(f"{path.name}~"))
        message = f"It had edits that were never imported, and is kept as {backup.name}."
        exported.findings.append(Finding(RuleName.PO_REPLACED, message, path, level="warning"))
    write_atomically(path, po.to_bytes(wrap=False))
    are_fuzzy = [entry.fuzzy for entry in po.entries if not entry.is_translated]
    summary = (
        f"Exported {counted(len(po.entries), 'text')} of {counted(len(exported.pages), 'page')}: "
        f"{are_fuzzy.count(False):,} empty, {are_fuzzy.count(True):,} fuzzy."
    )
    _finish({"wrote": [path]}, exported.findings, summary, output_format)


@translations_command.command("import")
@click.argument("file")
@_machine_option
@format_option
def import_(file: str, machine: bool | None, output_format: Format) -> None:
    """Put the changed entries of an exported PO file where they belong.

    The pages are checked, and marked where they are complete. Text that was edited since the export is
    never overwritten or removed.
    """
    from specmill.translations.exchange.importing import Import

    with _locked_tree() as tree:
        outcome = Import(tree, given_path(file), machine).run()
    _finish_outcome(outcome, output_format)


@translations_command.command("update-po")
@_languages_option
@_machine_option
@format_option
def update_po(tags: tuple[str, ...], machine: bool | None, output_format: Format) -> None:
    """Update each language's schema.po from the schemas.

    --machine speaks of the entries that were translated since the last commit, and --human of all.
    """
    from specmill.docs.tree import read_languages
    from specmill.translations.catalog import update_catalogs

    repo = current_repo()
    languages = read_languages(repo)
    chosen = [*map(languages.require_other, tags)] or languages.others
    written, findings = update_catalogs(repo, chosen, machine)
    _finish({"wrote": written}, findings, f"Wrote {counted(len(written), 'PO file')}.", output_format)


def _gates(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    gates = {gate.strip() for value in values for gate in value.split(",")}
    if unknown := gates.difference(_GATES):
        raise click.BadParameter(f"{min(unknown)!r} is not one of {', '.join(_GATES)}.")
    return [gate for gate in _GATES if gate in gates]


@translations_command.command()
@click.option(
    "--lang", "tags", metavar="L", multiple=True, help="Only this language, with its lists of work."
)
@click.option(
    "--fail-on",
    metavar="STATE",
    multiple=True,
    callback=_gates,
    help=f"Exit 1 if a page is one of: {', '.join(_GATES)}. Repeat it, or use commas.",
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
    from specmill.cli.translation_reports import run_status

    run_status(tags, fail_on, min_complete, output_format)


@translations_command.command()
@_optional_paths
@click.option("--base", metavar="REF", help="Only what this branch outdates since it left REF, by source.")
@format_option
def diff(paths: tuple[str, ...], base: str | None, output_format: Format) -> None:
    """Show what changed in the source since a translation was marked.

    PATH is a translation, a schema.po, a folder of them, or a source for all of its translations.
    By default, all.
    """
    from specmill.cli.translation_reports import run_diff

    run_diff(paths, base, output_format)


@translations_command.command()
@_paths_argument
@click.option(
    "--source", metavar="PAGE", help="The source of an orphan, or of a page that is paired wrongly."
)
@click.option("--force", is_flag=True, help="Mark despite errors, or text that is not translated.")
@click.option(
    "--unchanged", is_flag=True, help="Also clear changed sections whose translation needed no edit."
)
@_machine_option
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
    from specmill.docs.tree import read_tree
    from specmill.translations.marking import mark_pages, pair_with_source, settle_conflict
    from specmill.translations.selection import select_pages, select_source

    given = [*map(given_path, paths)]
    with _locked_tree() as tree:
        conflicts = [*filter(None, (settle_conflict(tree, page) for page in select_pages(tree, given)))]
        if conflicts:
            tree = read_tree(tree.repo)
        unsettled = {finding.path for finding in conflicts if finding.level == "error"}
        pages = [page for page in select_pages(tree, given) if page.path not in unsettled]
        if source:
            chosen = select_source(tree, source, given_path(source), [page.path for page in pages])
            for page in pages:
                pair_with_source(tree, page, chosen)
        markings = mark_pages(tree, pages, force=force, machine=machine, unchanged=unchanged)
    _finish_markings(markings, conflicts, output_format)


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
    from specmill.translations.marking import remark_pages
    from specmill.translations.selection import select_source

    with _locked_tree() as tree:
        earlier = given_path(since) if since and given_path(since).is_file() else since
        chosen = dict.fromkeys(select_source(tree, name, given_path(name), []) for name in sources)
        markings, notices = remark_pages(tree, chosen, earlier)
    _finish_markings(markings, notices, output_format)


@contextmanager
def _locked_tree(dry_run: bool = False) -> Iterator["Tree"]:
    """Reads the docs, and keeps other commands from writing them meanwhile. A dry run takes no lock."""
    from specmill.docs.tree import read_tree
    from specmill.repo.journal import records_lock

    repo = current_repo(saves_cache=not dry_run)
    with nullcontext() if dry_run else records_lock(repo):
        yield read_tree(repo)


def _finish(
    paths_by_verb: Mapping[str, Sequence[Path]],
    findings: Sequence[Finding],
    summary: str,
    output_format: Format,
    failed: bool | None = None,
    **json_fields: object,
) -> None:
    """Prints each path after its verb, then the findings. Exits 1 if it `failed`: by default, on an error."""
    shown = {verb: [*map(shown_path, paths)] for verb, paths in paths_by_verb.items()}
    for verb, names in shown.items() if output_format == "text" else ():
        for name in names:
            click.echo(f"{verb.replace('_', ' ')} {printable(name)}")
    print_findings(findings, output_format, summary, **shown, **json_fields)
    if has_errors(findings) if failed is None else failed:
        click.get_current_context().exit(1)


def _finish_outcome(
    outcome: "Outcome", output_format: Format, verb: str = "wrote", summary: str = ""
) -> None:
    removed = [path for path, data in outcome.files.items() if data is None]
    paths = {verb: outcome.written, "removed": removed, "marked": outcome.marked}
    _finish(paths, list(dict.fromkeys(outcome.findings)), summary or outcome.summary, output_format)


def _finish_markings(markings: list["Marking"], notes: list[Finding], output_format: Format) -> None:
    marked = [marking.page.path for marking in markings if marking.marked and not marking.outdated]
    outdated = [marking for marking in markings if marking.outdated]
    in_part = sum(marking.marked for marking in outdated)
    refused = len(markings) - len(marked) - len(outdated) + sum(note.level == "error" for note in notes)
    summary = f"Marked {counted(len(marked), 'page')} as current"
    summary += f" and {in_part} in part" if in_part else ""
    summary += f", and refused {refused}." if refused else "."
    summary += f" Still outdated: {counted(len(outdated), 'page')}." if outdated else ""
    findings = [*notes, *(finding for marking in markings for finding in marking.findings)]
    _finish({"marked": marked}, findings, summary, output_format, failed=bool(refused or outdated))
