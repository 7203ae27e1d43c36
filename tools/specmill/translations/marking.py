"""Writes translations' records: for `mark` and `remark`, for a release's copy, and after a merge conflict.

The caller holds `records_lock` from before it reads the tree.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.frontmatter import set_entry
from specmill.docs.page import Page, SectionOutline, read_outline
from specmill.docs.record import (
    KEY,
    MACHINE_TRANSLATED,
    Record,
    RecordedSection,
    as_recorded,
    short_hash,
    with_record,
)
from specmill.docs.sections import compare_sections, same_content
from specmill.docs.tree import Tree
from specmill.repo.journal import write_together
from specmill.translations.history import history_of
from specmill.translations.inspector import Inspector
from specmill.translations.rules.findings import Rule, in_file
from specmill.translations.rules.links import working_links
from specmill.translations.rules.writing import is_copy
from specmill.translations.states import (
    Row,
    clear_changes,
    has_manual_mark,
    hashes_at_mark,
    rows_of,
    translated_hashes,
    untouched_findings,
    without_manual_mark,
)

_CONFLICT = re.compile(
    rb"^<{7} [^\n]*\n(?P<ours>.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\r?\n(?P<theirs>.*?)^>{7} [^\n]*\n?", re.M | re.S
)


@dataclass(frozen=True)
class Marking:
    """What came of marking one page."""

    page: Page
    data: bytes | None
    """The page with its new record, or None if it was refused."""
    findings: list[Finding]
    outdated: tuple[str, ...] = ()
    """The headings of the changed sections that stay outdated, since their translation was not edited."""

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
    """Checks each page and writes its record.

    `force` overrides errors, and `unchanged` also clears the changed sections whose translation was not
    edited. `machine` says whether a machine translated the pages; None keeps what each record says.
    """
    pages = list(pages)
    translations = [page for page in pages if page.language != tree.languages.base]
    rows = {row.page: row for row in rows_of(tree, translations)}
    fix = "Name its translation, or after a typo fix use `specmill translations remark`."
    markings = [
        _mark(rows[page], page, force, machine, unchanged)
        if page in rows
        else _refusal(page, "this is a source.", fix)
        for page in pages
    ]
    changed = (marking for marking in markings if marking.data not in (None, marking.page.data))
    write_together(tree.repo, {marking.page.path: marking.data for marking in changed})
    return markings


def _mark(row: Row, page: Page, force: bool, machine: bool | None, unchanged: bool) -> Marking:
    """Marks one page. A changed section keeps its old baseline if its translation was not edited."""
    source = row.source
    if unchanged or not (source and page.readable and row.changes and _continues(page, source)):
        return _record(row.inspector, page, source.outline.sections if source else (), force, machine)
    translated = hashes_at_mark(row)
    baseline, untouched = clear_changes(page, source, row.baseline, translated)
    if untouched and same_content(baseline, row.baseline) and not has_manual_mark(page) and machine is None:
        marking = Marking(page, None, row.findings)
    else:
        marking = _record(row.inspector, page, baseline, force, machine)
    names = tuple(diff.name for diff, _ in untouched if diff)
    notes = in_file(untouched_findings(page, untouched, "--unchanged"), page.path)
    if untouched and translated is None:
        cause = "Neither the record nor git shows what the translation was at its last mark."
        message = f"The source has changed in: {', '.join(names)}. {cause}"
        fix = "If every changed section is up to date, use --unchanged."
        notes = [Finding(Rule.NOT_UPDATED, message, page.path, fix=fix)]
    findings = [*marking.findings, *(replace(note, level="error") for note in notes)]
    return replace(marking, findings=findings, outdated=names)


def _continues(page: Page, source: Page) -> bool:
    """Tells whether a mark continues the page's earlier state, and is not the first for this source.

    It does unless the record names another source, which has no section in common with this one.
    """
    if not page.record or page.record.source == source.name:
        return True
    recorded = {section.hash for section in page.record.sections[1:]}
    return any(section.hash in recorded for section in source.outline.sections)


def _record(
    inspector: Inspector, page: Page, baseline: Sequence[RecordedSection], force: bool, machine: bool | None
) -> Marking:
    """Gives the page a record of `baseline`, unless the checks refuse it."""
    source = inspector.tree.sources.get(page.source or "")
    copy = bool(source and is_copy(page, source))
    findings = inspector.findings_of(page, source, baseline, copy=False)
    # A damaged record is about to be replaced.
    findings = [finding for finding in findings if finding.rule != RuleName.RECORD_INVALID]
    rules = {finding.rule for finding in findings}
    if not source:
        return _refusal(page, "it has no source.", "Name one with --source.", findings)
    if not (page.readable and source.readable) or RuleName.RECORD_TOO_NEW in rules:
        return _refusal(page, "it cannot be compared with its source.", "Repair that first.", findings)
    if page.path.is_symlink():
        return _refusal(page, "it is a link to another file.", "Replace the link with a translation.")
    if RuleName.ACTIVE_CONTENT in rules:
        return _refusal(page, "it has active content of its own.", "Remove that first.", findings)
    if not force and any(finding.level == "error" for finding in findings):
        return _refusal(page, "it has errors.", "Correct them, or use --force.", findings)
    if copy and not force and not (page.record and page.record.verbatim):
        return _refusal(page, "it is still in the source's language.", "Translate it, or use --force.")
    record = Record(
        source=source.name,
        language=page.language.tag,
        sections=as_recorded(baseline),
        links=working_links(inspector.links, page),
        verbatim=copy,
        translated=translated_hashes(page, source, baseline),
        confirmed=page.record.confirmed if page.record else frozenset(),
    )
    try:
        data = with_mark(page, record, machine)
    except SpecmillError as error:
        return _refusal(page, "the record cannot be written.", "Repair that first.", [error.finding])
    return Marking(
        page, data, [other for other in findings if not (copy and other.rule == Rule.UNTRANSLATED)]
    )


def _refusal(page: Page, cause: str, fix: str, findings: Iterable[Finding] = ()) -> Marking:
    return Marking(
        page, None, [*findings, Finding(Rule.NOT_MARKED, f"Not marked: {cause}", page.path, fix=fix)]
    )


def with_mark(page: Page, record: Record, machine: bool | None) -> bytes:
    """Returns the page with the record, and without the lines that a record replaces.

    See `mark_pages` for `machine`.
    """
    by_machine = bool(page.outline.record and page.outline.record.machine) if machine is None else machine
    data = with_record(page.data, page.path, structs.replace(record, machine=by_machine))
    data = without_manual_mark(page, data)
    if machine is False and page.machine:
        data = set_entry(data, page.path, MACHINE_TRANSLATED, None)
    return data


def pair_with_source(tree: Tree, page: Page, source: Page) -> None:
    """Pairs a translation with the source that its translator names."""
    declared = tree.source_index.named(page.outline.declared_source, page.language, page.name)
    if declared and declared != source.name:
        message = f"The front matter names another source, {declared}."
        raise SpecmillError(
            Finding(RuleName.SOURCE_CONFLICT, message, page.path, 1, fix="Change `source` there.")
        )
    if page.language != tree.languages.base:
        tree.pair(page, source.name)


def remark_pages(
    tree: Tree, sources: Iterable[Page], since: str | Path | None
) -> tuple[list[Marking], list[Finding]]:
    """Marks again the translations that were current before a typo fix in their sources.

    Also returns a notice for each source, which names the changes that are taken as needing no translation.
    """
    pages, notices = [], []
    for source in sources:
        if source.fault:
            raise SpecmillError(source.fault)
        before = _before_fix(tree, source, since)
        translations = (tree.translation(language.tag, source.name) for language in tree.languages.others)
        rows = rows_of(tree, filter(None, translations))
        pages += [row.page for row in rows if row.page and row.marked and same_content(row.baseline, before)]
        if names := [diff.name for diff in compare_sections(before, source.outline.sections) if diff.changed]:
            message = f"Taken as needing no translation: the change in {', '.join(names)}."
            notices.append(Finding(RuleName.CHANGE_WAIVED, message, source.path, level="notice"))
    return mark_pages(tree, pages, unchanged=True), notices


def _before_fix(tree: Tree, source: Page, since: str | Path | None) -> tuple[SectionOutline, ...]:
    """Returns the source's sections as they were before a typo fix.

    `since` is a file or a git ref with that text. By default it is the last commit with other content.
    """
    if isinstance(since, Path):
        return read_outline(since.read_bytes(), source.path).sections
    history = history_of(tree)
    versions: Iterable[Page] = history.earlier_pages(source) if history else ()
    if history and since:
        data = history.at(since, source.path)
        versions = () if data is None else [source.with_data(data)]
    for sections in (version.outline.sections for version in versions):
        if sections and (since or not same_content(sections, source.outline.sections)):
            return sections
    missing = f"version of this page at {since}" if since else "earlier version of this page"
    fix = "Give --since a git ref, or a file with the text before the fix."
    raise SpecmillError(
        Finding(RuleName.EARLIER_SOURCE_UNKNOWN, f"Git has no {missing}.", source.path, fix=fix)
    )


def record_for_copy(row: Row) -> Record | None:
    """Makes a record that gives a copy of the page the row's state. An unverified page keeps what it has.

    The copy has no history, and so cannot rely on git or on a `translated_from`.
    """
    page, source = row.page, row.source
    if not (page and source and (row.marked or row.changes)):
        return page.outline.record if page else None
    record = page.record or Record(source.name, row.language, (), working_links(row.inspector.links, page))
    translated = hashes_at_mark(row) if row.changes else record.translated
    if not row.changes and has_manual_mark(page):
        translated = translated_hashes(page, source, row.baseline)
    return structs.replace(record, sections=as_recorded(row.baseline), translated=tuple(translated or ()))


def with_carried_record(page: Page, data: bytes, record: Record) -> bytes:
    """Puts the record into `data`, which is a copy of the page with the same sections.

    The record's hashes follow the copy, so that a section does not count as edited because its links differ.
    """
    copied = read_outline(data, page.path).sections
    renamed = dict(zip(map(short_hash, page.outline.sections), map(short_hash, copied), strict=False))
    translated = tuple(renamed.get(old, old) for old in record.translated)
    carried = structs.replace(record, translated=translated)
    return without_manual_mark(page, with_record(data, page.path, carried))


def settle_conflict(tree: Tree, page: Page) -> Finding | None:
    """Rewrites a record that has a merge conflict, after which the tree must be read again.

    Returns a notice if it did, an error if it cannot, and None if there is nothing to settle.
    """
    first = _CONFLICT.search(page.data) if b"\n>>>>>>> " in page.data else None
    if not first or (page.readable and first.start() > len(BOM_UTF8)) or page.path.is_symlink():
        return None
    sides = [page.with_data(_CONFLICT.sub(side, page.data)) for side in (rb"\g<ours>", rb"\g<theirs>")]
    records = [side.outline.record for side in sides if side.outline.record]
    faults = [side.fault for side in sides if side.fault]
    if faults or not records:
        return next(iter(faults), None)
    try:
        # The record is left as an empty key, which keeps its place and the front matter around it.
        rest, other_rest = (
            without_manual_mark(side, set_entry(side.data, side.path, KEY, f"{KEY}: {{}}\n"))
            for side in sides
        )
    except SpecmillError as error:
        return error.finding
    if rest != other_rest:
        message = "This page has a merge conflict outside its record."
        fix = "Resolve that one by hand. `mark` then settles the record."
        return Finding(RuleName.MERGE_CONFLICT, message, page.path, fix=fix)
    records = _records_in_index(tree, page) or records
    names = (*(record.source for record in records), page.source or "")
    source = next((tree.sources[name] for name in names if name in tree.sources), None)
    if not (source and source.readable):
        return None
    baseline = as_recorded(filter(None, _cautious_baseline(records[0], records[-1], sides[0], source)))
    merged = Record(
        source=source.name,
        language=records[0].language,
        sections=baseline,
        links=records[0].links & records[-1].links,
        machine=any(record.machine for record in records),
        verbatim=all(record.verbatim for record in records),
        translated=translated_hashes(sides[0], source, baseline),
    )
    write_atomically(page.path, with_record(rest, page.path, merged))
    return Finding(
        RuleName.CONFLICT_SETTLED, "Settled the merge conflict in the record.", page.path, level="notice"
    )


def _records_in_index(tree: Tree, page: Page) -> list[Record]:
    """Reads each side's record from git's index, which keeps both during a merge.

    In the file, the sides share the lines that git could merge, so there one side seems to claim what only
    the other has marked.
    """
    if not (checkout := tree.repo.checkout):
        return []
    stages = (checkout.read_object(f":{stage}:{checkout.name(page.path)}") for stage in (2, 3))
    records = (read_outline(data, page.path).record for data in stages if data)
    return [record for record in records if record]


def _cautious_baseline(
    ours: Record, theirs: Record, page: Page, source: Page
) -> Iterator[RecordedSection | None]:
    """Merges the baselines of the two sides of a conflict.

    A section stays current if it was current on both sides, or if one side marked the very translation that
    the page has now.
    """
    present = {short_hash(section) for section in page.outline.sections}
    verified = {
        section.hash
        for record in (ours, theirs)
        for section, translated in zip(record.sections, record.translated, strict=False)
        if translated in present
    }
    their_diffs = {diff.index: diff for diff in compare_sections(theirs.sections, source.outline.sections)}
    for diff in compare_sections(ours.sections, source.outline.sections):
        if diff.new and diff.new.hash in verified:
            yield diff.new
        else:
            yield diff.old if diff.changed else their_diffs[diff.index].old
