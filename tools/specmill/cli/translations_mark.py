"""Runs `translations mark` and `translations remark`."""

from collections.abc import Sequence

from specmill.cli.options import Format, current_repo, given_path
from specmill.cli.output import counted
from specmill.cli.translations_shared import finish
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.sections.changes import compare_sections
from specmill.docs.tree import read_tree
from specmill.translations.status.marking import Marking, before_fix, current_before, mark_pages, settle
from specmill.translations.status.selection import select_pages, select_source


def mark(
    paths: Sequence[str], source: str | None, force: bool, machine: bool | None, output_format: Format
) -> None:
    tree = read_tree(current_repo())
    pages = select_pages(tree, map(given_path, paths))
    if source:
        chosen = select_source(tree, source, given_path(source), [page.path for page in pages])
        for page in pages:
            settle(tree, page, chosen)
    _finish(mark_pages(tree, pages, force=force, machine=machine), output_format)


def remark(sources: Sequence[str], since: str | None, output_format: Format) -> None:
    tree = read_tree(current_repo())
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
    _finish(mark_pages(tree, pages), output_format, *waived)


def _finish(markings: list[Marking], output_format: Format, *notes: Finding) -> None:
    marked = [each.page.path for each in markings if each.marked]
    refused = len(markings) - len(marked)
    summary = (
        f"Marked {counted(len(marked), 'page')} as current{f', and refused {refused}' if refused else ''}."
    )
    findings = [*notes, *(finding for each in markings for finding in each.findings)]
    finish("marked", marked, findings, summary, output_format, failed=bool(refused))
