"""Runs `translations mark` and `translations remark`."""

from collections.abc import Sequence

from specmill.cli.options import Format, current_repo, given_path
from specmill.cli.translations.options import finish
from specmill.core.findings import Finding, SpecmillError
from specmill.core.words import counted
from specmill.docs.sections.changes import compare_sections
from specmill.docs.tree import Tree, read_tree
from specmill.repo.lock import records_lock
from specmill.translations.status.marking import (
    Marking,
    before_fix,
    current_before,
    mark_pages,
    pair_with_source,
    settle_conflict,
)
from specmill.translations.status.selection import select_pages, select_source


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
        names = [slot.name for slot in compare_sections(before, source.outline.sections) if slot.changed]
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
