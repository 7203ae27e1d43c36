"""Runs the commands of `exchange_commands`, and prints what they did."""

from pathlib import Path

import click

from specmill.cli.options import Format, current_repo, given_path, start_dir
from specmill.cli.output import has_errors, print_findings, printable, shown_path
from specmill.cli.translations.options import finish
from specmill.core import markdown
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.core.words import counted
from specmill.docs.tree import read_languages, read_tree
from specmill.repo.lock import records_lock
from specmill.translations.exchange.choosing import any_language
from specmill.translations.exchange.exporting import export_pages
from specmill.translations.exchange.importing import import_pages
from specmill.translations.exchange.offers import holds_work
from specmill.translations.exchange.saving import Saved, save
from specmill.translations.exchange.starting import plan_starts, start_pages
from specmill.translations.exchange.syncing import as_diff, plan_sync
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
        saved = start_pages(
            tree, [start for path in given for start in plan_starts(tree, path, languages, chosen)]
        )
    summary = f"Started {counted(len(saved.written), 'page')}."
    if len(saved.marked) < len(saved.written):
        summary += " Translate, then run `specmill translations mark`."
    _report(saved, "started", summary, output_format)


def run_sync(paths: tuple[str, ...], tags: tuple[str, ...], dry_run: bool, output_format: Format) -> None:
    """Runs `translations sync`."""
    repo = current_repo()
    with records_lock(repo):
        tree = read_tree(repo, save_cache=not dry_run)
        languages = [*map(tree.languages.require_other, tags)] or tree.languages.others
        rewrites, findings = plan_sync(tree, [*map(given_path, paths)], languages)
        if dry_run:
            diff = [line for rewrite in rewrites for line in as_diff(tree, rewrite)]
            _report_dry_run([rewrite.plan.path for rewrite in rewrites], diff, findings, output_format)
            return
        saved = save(tree, rewrites)
    saved.findings += findings
    _report(saved, "wrote", _summary(saved), output_format)


def run_export(
    paths: tuple[str, ...], tag: str, out: str, to_do: bool, code: bool, output_format: Format
) -> None:
    """Runs `translations export`."""
    tree = read_tree(current_repo())
    path = start_dir() / out
    if path.suffix.lower() not in (".po", ".pot") or path.resolve() in map(
        Path.resolve, tree.catalogs.values()
    ):
        message = "--out must name a .po file, and not one that holds a language's own translations."
        raise SpecmillError(Finding("usage", message, path, fix=f"Use a name such as {tag}.po."))
    done = export_pages(tree, any_language(tree, tag), [*map(given_path, paths)], to_do=to_do, code=code)
    if holds_work(path):
        backup = path.replace(path.with_name(f"{path.name}~"))
        message = f"It had edits that were never imported, and is kept as {backup.name}."
        done.findings.append(Finding("po-replaced", message, path, level="warning"))
    write_atomically(path, done.po.to_bytes(wrap=False))
    fuzzy = sum(entry.fuzzy for entry in done.to_do)
    summary = (
        f"Exported {counted(len(done.po.entries), 'text')} of {counted(done.pages, 'page')}: "
        f"{len(done.to_do) - fuzzy:,} empty, {fuzzy:,} fuzzy."
    )
    finish("wrote", [path], done.findings, summary, output_format)


def run_import(file: str, machine: bool | None, output_format: Format) -> None:
    """Runs `translations import`."""
    repo = current_repo()
    with records_lock(repo):
        saved = import_pages(read_tree(repo), given_path(file), machine)
    _report(saved, "wrote", _summary(saved), output_format)


def run_update_po(tags: tuple[str, ...], machine: bool | None, output_format: Format) -> None:
    """Runs `translations update-po`."""
    repo = current_repo()
    languages = read_languages(repo)
    written, findings = update_catalogs(
        repo, [*map(languages.require_other, tags)] or languages.others, machine
    )
    finish("wrote", written, findings, f"Wrote {counted(len(written), 'PO file')}.", output_format)


def _summary(saved: Saved) -> str:
    return f"Wrote {counted(len(saved.written), 'page')}, and marked {len(saved.marked):,} as current."


def _report(saved: Saved, verb: str, summary: str, output_format: Format) -> None:
    by_verb = {verb: saved.written, "removed": saved.removed, "marked": saved.marked}
    shown = {each: [shown_path(path) for path in paths] for each, paths in by_verb.items()}
    for each, paths in shown.items() if output_format == "text" else ():
        for path in paths:
            click.echo(f"{each} {printable(path)}")
    print_findings(saved.findings, output_format, summary, **shown)
    if has_errors(saved.findings):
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
