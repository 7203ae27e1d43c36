"""Records translations as current. The caller holds `records_lock` from before it reads the tree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.page import Page
from specmill.docs.record import (
    MACHINE_TRANSLATED,
    TRANSLATED_FROM,
    Record,
    Stamp,
    stamps,
    with_record,
)
from specmill.docs.sections.changes import same_content
from specmill.docs.tree import Tree
from specmill.repo.journal import write_together
from specmill.translations.compare.copies import is_copy
from specmill.translations.compare.links import working_links
from specmill.translations.status.by_hand import has_hand_mark
from specmill.translations.status.clearing import clear_changes, translated_hashes, untouched_problem
from specmill.translations.status.earlier import translation_at_mark
from specmill.translations.status.inspector import Inspector
from specmill.translations.status.states import Row, rows_of


@dataclass(frozen=True)
class Marking:
    """What came of marking one page."""

    page: Page
    data: bytes | None
    """The page with its record. None if it was refused."""
    findings: list[Finding]
    outdated: tuple[str, ...] = ()
    """The headings of the changed sections that were left outdated, as their translation is untouched."""

    @property
    def marked(self) -> bool:
        return self.data is not None


def mark_pages(
    tree: Tree,
    pages: Iterable[Page],
    *,
    force: bool = False,
    machine: bool | None = None,
    unchanged: bool = False,
) -> list[Marking]:
    """Checks each page and writes its record. `force` overrides errors, and `unchanged` also clears the
    changed sections whose translation is untouched. `machine` says whether a machine translated the pages;
    None keeps what each record says."""
    pages = list(pages)
    rows = {
        row.page: row
        for row in rows_of(tree, [page for page in pages if page.language != tree.languages.base])
    }
    fix = "Name its translation, or after a typo fix use `specmill translations remark`."
    markings = [
        _mark(rows[page], page, force, machine, unchanged)
        if page in rows
        else _refusal(page, "this is a source.", fix)
        for page in pages
    ]
    changed = (each for each in markings if each.data not in (None, each.page.data))
    write_together(tree.repo, {each.page.path: each.data for each in changed})
    return markings


def with_mark(page: Page, record: Record, machine: bool | None) -> bytes:
    """The page with the record, and without the lines that it replaces. `machine` is as for `mark_pages`."""
    by_machine = bool(page.outline.record and page.outline.record.machine) if machine is None else machine
    data = with_record(page.data, page.path, structs.replace(record, machine=by_machine))
    if has_hand_mark(page):
        data = set_entry(data, page.path, TRANSLATED_FROM, None)
    if machine is False and page.machine:
        data = set_entry(data, page.path, MACHINE_TRANSLATED, None)
    return data


def pair_with_source(tree: Tree, page: Page, source: Page) -> None:
    """Pairs a translation with the source that its translator names."""
    declared = tree.source_index.named(page.outline.declared_source, page.language, page.name)
    if declared and declared != source.name:
        message = f"The front matter names another source, {declared}."
        raise SpecmillError(Finding("source-conflict", message, page.path, 1, fix="Change `source` there."))
    if page.language != tree.languages.base:
        tree.pair(page, source.name)


def at_last_mark(row: Row) -> Sequence[str] | None:
    """The `short_hash` of the translation of each stamp in the row's baseline, when the page was last marked.
    None where neither its record nor git can tell."""
    page = row.page
    if page and page.record and page.record.translated and same_content(page.record.sections, row.baseline):
        return page.record.translated
    return translation_at_mark(row.inspector.tree, page, row.baseline) if page else None


def _mark(row: Row, page: Page, force: bool, machine: bool | None, unchanged: bool) -> Marking:
    source = row.source
    if unchanged or not (source and page.readable and row.changes and _continues(page, source)):
        return _record(row.inspector, page, source.outline.sections if source else (), force, machine)
    translated = at_last_mark(row)
    baseline, untouched = clear_changes(page, source, row.baseline, translated)
    if untouched and same_content(baseline, row.baseline) and not has_hand_mark(page) and machine is None:
        marking = Marking(page, None, row.findings)
    else:
        marking = _record(row.inspector, page, baseline, force, machine)
    notes = [untouched_problem(page, match, "--unchanged").finding(page.path) for match in untouched]
    if untouched and translated is None:
        message = "Neither the record nor git shows what the translation was at its last mark."
        fix = "If every changed section is up to date, use --unchanged."
        names = ", ".join(slot.name for slot, _ in untouched if slot)
        notes = [Finding("not-updated", f"The source has changed in: {names}. {message}", page.path, fix=fix)]
    findings = [*marking.findings, *(replace(note, level="error") for note in notes)]
    return replace(marking, findings=findings, outdated=tuple(slot.name for slot, _ in untouched if slot))


def _continues(page: Page, source: Page) -> bool:
    """False where the record is of quite another source, so that this is a first mark."""
    if not page.record or page.record.source == source.name:
        return True
    recorded = {stamp.hash for stamp in page.record.sections[1:]}
    return any(section.hash in recorded for section in source.outline.sections)


def _record(
    inspector: Inspector, page: Page, baseline: Sequence[Stamp], force: bool, machine: bool | None
) -> Marking:
    source = inspector.tree.sources.get(page.source or "")
    copy = bool(source and is_copy(page, source))
    problems = inspector.problems_of(page, source, baseline, copy=False)
    found = [problem.finding(page.path) for problem in problems if problem.rule != "record-invalid"]
    rules = {finding.rule for finding in found}
    if not source:
        return _refusal(page, "it has no source.", "Name one with --source.", found)
    if not (page.readable and source.readable) or "record-too-new" in rules:
        return _refusal(page, "it cannot be compared with its source.", "Repair that first.", found)
    if page.path.is_symlink():
        return _refusal(page, "it is a link to another file.", "Replace the link with a translation.")
    if "active-content" in rules:
        return _refusal(page, "it has active content of its own.", "Remove that first.", found)
    if not force and any(finding.level == "error" for finding in found):
        return _refusal(page, "it has errors.", "Correct them, or use --force.", found)
    if copy and not force and not (page.record and page.record.verbatim):
        return _refusal(page, "it is still in the source's language.", "Translate it, or use --force.")
    record = Record(
        source=source.name,
        language=page.language.tag,
        sections=stamps(baseline),
        links=working_links(inspector.links, page),
        verbatim=copy,
        translated=translated_hashes(page, source, baseline),
        confirmed=page.record.confirmed if page.record else frozenset(),
    )
    try:
        data = with_mark(page, record, machine)
    except SpecmillError as error:
        return _refusal(page, "the record cannot be written.", "Repair that first.", [error.finding])
    return Marking(page, data, [each for each in found if not (copy and each.rule == "untranslated")])


def _refusal(page: Page, cause: str, fix: str, findings: Iterable[Finding] = ()) -> Marking:
    return Marking(page, None, [*findings, Finding("not-marked", f"Not marked: {cause}", page.path, fix=fix)])
