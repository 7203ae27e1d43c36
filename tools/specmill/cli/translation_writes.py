"""Runs `translations mark` and `translations remark`.

Runs the commands of `exchange_commands`, and prints what they did.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import click

from specmill.cli.options import Format, current_repo, given_path, start_dir
from specmill.cli.output import finish, has_errors, print_findings, printable, shown_path
from specmill.core import markdown
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import counted
from specmill.docs.names import PAGE_SUFFIXES
from specmill.docs.sections import compare_sections
from specmill.docs.tree import Tree, read_languages, read_tree
from specmill.repo.journal import records_lock
from specmill.site.words import missing_words
from specmill.translations.catalog import update_catalogs
from specmill.translations.exchange.entries import holds_work
from specmill.translations.exchange.exporting import Export
from specmill.translations.exchange.importing import Import
from specmill.translations.exchange.saving import Outcome
from specmill.translations.exchange.syncing import as_diff, plan_starts, plan_sync, start_pages
from specmill.translations.marking import (
    Marking,
    before_fix,
    current_before,
    mark_pages,
    pair_with_source,
    settle_conflict,
)
from specmill.translations.selection import select_language, select_pages, select_source


def run_mark(
    paths: Sequence[str],
    source: str | None,
    output_format: Format,
    *,
    force: bool,
    machine: bool | None,
    unchanged: bool,
) -> None:
    repo, given = current_repo(), [*map(given_path, paths)]
    with records_lock(repo):
        tree = read_tree(repo)
        conflicts = [*filter(None, (settle_conflict(tree, page) for page in select_pages(tree, given)))]
        if conflicts:
            tree = read_tree(repo)
        unsettled = {finding.path for finding in conflicts if finding.level == "error"}
        pages = [page for page in select_pages(tree, given) if page.path not in unsettled]
        if source:
            chosen = select_source(tree, source, given_path(source), [page.path for page in pages])
            for page in pages:
                pair_with_source(tree, page, chosen)
        markings = mark_pages(tree, pages, force=force, machine=machine, unchanged=unchanged)
    _finish(markings, conflicts, output_format)


def run_remark(sources: Sequence[str], since: str | None, output_format: Format) -> None:
    repo = current_repo()
    with records_lock(repo):
        markings, waived = _remark(read_tree(repo), sources, since)
    _finish(markings, waived, output_format)


def _remark(tree: Tree, sources: Sequence[str], since: str | None) -> tuple[list[Marking], list[Finding]]:
    earlier = given_path(since) if since and given_path(since).is_file() else since
    pages, waived = [], []
    for source in dict.fromkeys(select_source(tree, each, given_path(each), []) for each in sources):
        if source.fault:
            raise SpecmillError(source.fault)
        before = before_fix(tree, source, earlier)
        pages += current_before(tree, source, before)
        names = [diff.name for diff in compare_sections(before, source.outline.sections) if diff.changed]
        if names:
            message = f"Taken as needing no translation: the change in {', '.join(names)}."
            waived.append(Finding("change-waived", message, source.path, level="notice"))
    return mark_pages(tree, pages, unchanged=True), waived


def _finish(markings: list[Marking], notes: list[Finding], output_format: Format) -> None:
    marked = [each.page.path for each in markings if each.marked and not each.outdated]
    outdated = sum(bool(each.outdated) for each in markings)
    in_part = sum(each.marked and bool(each.outdated) for each in markings)
    refused = len(markings) - len(marked) - outdated + sum(note.level == "error" for note in notes)
    summary = f"Marked {counted(len(marked), 'page')} as current"
    summary += f" and {in_part} in part" if in_part else ""
    summary += f", and refused {refused}." if refused else "."
    summary += f" Still outdated: {counted(outdated, 'page')}." if outdated else ""
    findings = [*notes, *(finding for each in markings for finding in each.findings)]
    finish("marked", marked, findings, summary, output_format, failed=bool(refused or outdated))


def run_new(paths: tuple[str, ...], source: str | None, tags: tuple[str, ...], output_format: Format) -> None:
    """Runs `translations new`."""
    repo = current_repo()
    with records_lock(repo):
        tree = read_tree(repo)
        languages = [select_language(tree, tag) for tag in tags] or tree.languages.others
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
    repo = current_repo(saves_cache=not dry_run)
    with nullcontext() if dry_run else records_lock(repo):
        tree = read_tree(repo)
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
        language, given = select_language(tree, tag), [*map(given_path, paths)]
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
