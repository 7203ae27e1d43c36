"""Runs the commands of `exchange_commands`, and prints what they did."""

from contextlib import nullcontext
from pathlib import Path

import click

from specmill.cli.options import Format, current_repo, given_path, start_dir
from specmill.cli.output import has_errors, print_findings, printable, shown_path
from specmill.cli.translations.options import finish
from specmill.core import markdown
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.core.words import counted
from specmill.docs.names import PAGE_SUFFIXES
from specmill.docs.tree import read_languages, read_tree
from specmill.repo.lock import records_lock
from specmill.site.words.catalogs import missing_words
from specmill.translations.exchange.choosing import any_language
from specmill.translations.exchange.entries import holds_work
from specmill.translations.exchange.exporting import Export
from specmill.translations.exchange.importing import Import
from specmill.translations.exchange.saving import Outcome
from specmill.translations.exchange.syncing import as_diff, plan_starts, plan_sync, start_pages
from specmill.translations.po.updating import update_catalogs
from specmill.translations.status.selection import select_source


def run_new(paths: tuple[str, ...], source: str | None, tags: tuple[str, ...], output_format: Format) -> None:
    """Runs `translations new`."""
    repo = current_repo()
    with records_lock(repo):
        tree = read_tree(repo)
        languages = [any_language(tree, tag) for tag in tags] or tree.languages.others
        given = [*map(given_path, paths)]
        chosen = select_source(tree, source, given_path(source), given) if source else None
        outcome = start_pages(
            tree, [start for path in given for start in plan_starts(tree, path, languages, chosen)]
        )
    summary = f"Started {counted(len(outcome.rewrites), 'page')}."
    if len(outcome.marked) < len(outcome.rewrites):
        summary += " Translate, then run `specmill translations mark`."
    _report(outcome, "started", summary, output_format)


def run_sync(paths: tuple[str, ...], tags: tuple[str, ...], dry_run: bool, output_format: Format) -> None:
    """Runs `translations sync`."""
    repo = current_repo()
    with nullcontext() if dry_run else records_lock(repo):
        tree = read_tree(repo, save_cache=not dry_run)
        languages = [*map(tree.languages.require_other, tags)] or tree.languages.others
        outcome = plan_sync(tree, [*map(given_path, paths)], languages)
        if dry_run:
            diff = [line for rewrite in outcome.rewrites for line in as_diff(tree, rewrite)]
            _report_dry_run(list(outcome.files), diff, outcome.findings, output_format)
            return
        outcome.save()
    _report(outcome, "wrote", _summary(outcome), output_format)


def run_export(
    paths: tuple[str, ...], tag: str, out: str, to_do: bool, code: bool, output_format: Format
) -> None:
    """Runs `translations export`."""
    repo, path = current_repo(), start_dir() / out
    with records_lock(repo):
        tree = read_tree(repo)
        if path.suffix.lower() not in (".po", ".pot") or path.resolve() in map(
            Path.resolve, tree.catalogs.values()
        ):
            message = "--out must name a .po file, and not one that holds a language's own translations."
            raise SpecmillError(Finding("usage", message, path, fix=f"Use a name such as {tag}.po."))
        language, given = any_language(tree, tag), [*map(given_path, paths)]
        done = Export(tree, language, to_do=to_do, code=code)
        po = done.po(given, missing_words(language) if tree.repo.has_site else ())
    if holds_work(path):
        backup = path.replace(path.with_name(f"{path.name}~"))
        message = f"It had edits that were never imported, and is kept as {backup.name}."
        done.findings.append(Finding("po-replaced", message, path, level="warning"))
    write_atomically(path, po.to_bytes(wrap=False))
    left = [entry.fuzzy for entry in po.entries if not entry.is_translated]
    summary = (
        f"Exported {counted(len(po.entries), 'text')} of {counted(len(done.pages), 'page')}: "
        f"{left.count(False):,} empty, {sum(left):,} fuzzy."
    )
    finish("wrote", [path], done.findings, summary, output_format)


def run_import(file: str, machine: bool | None, output_format: Format) -> None:
    """Runs `translations import`."""
    repo = current_repo()
    with records_lock(repo):
        outcome = Import(read_tree(repo), given_path(file), machine).run()
    _report(outcome, "wrote", _summary(outcome), output_format)


def run_update_po(tags: tuple[str, ...], machine: bool | None, output_format: Format) -> None:
    """Runs `translations update-po`."""
    repo = current_repo()
    languages = read_languages(repo)
    written, findings = update_catalogs(
        repo, [*map(languages.require_other, tags)] or languages.others, machine
    )
    finish("wrote", written, findings, f"Wrote {counted(len(written), 'PO file')}.", output_format)


def _summary(outcome: Outcome) -> str:
    pages, catalogs = (
        sum(each.name.lower().endswith(end) for each in outcome.written) for end in (PAGE_SUFFIXES, ".po")
    )
    also = f" and {counted(catalogs, 'PO file')}" if catalogs else ""
    return f"Wrote {counted(pages, 'page')}{also}, and marked {len(outcome.marked):,} as current."


def _report(outcome: Outcome, verb: str, summary: str, output_format: Format) -> None:
    removed = [path for path, data in outcome.files.items() if data is None]
    by_verb = {verb: outcome.written, "removed": removed, "marked": outcome.marked}
    shown = {each: [shown_path(path) for path in paths] for each, paths in by_verb.items()}
    for each, paths in shown.items() if output_format == "text" else ():
        for path in paths:
            click.echo(f"{each} {printable(path)}")
    print_findings(list(dict.fromkeys(outcome.findings)), output_format, summary, **shown)
    if has_errors(outcome.findings):
        click.get_current_context().exit(1)


def _report_dry_run(
    paths: list[Path], diff: list[str], findings: list[Finding], output_format: Format
) -> None:
    shown = [shown_path(path) for path in paths]
    text = printable("\n".join(diff))
    if diff and output_format != "json":
        click.echo(markdown.code_block(text, "diff") if output_format == "markdown" else text)
    for path in shown if output_format == "text" else ():
        click.echo(f"would update {printable(path)}")
    summary = f"Would update {counted(len(paths), 'page')}. Nothing was written."
    print_findings(findings, output_format, summary, would_update=shown, diff="\n".join(diff))
    if has_errors(findings):
        click.get_current_context().exit(1)
