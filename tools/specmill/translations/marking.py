"""Turns the paths on a command line into pages.

Writes records: for a mark, after a typo fix, for a release's copy, and after a merge conflict.

The caller holds `records_lock` from before it reads the tree.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from msgspec import structs

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.frontmatter import set_entry
from specmill.docs.languages import Language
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
from specmill.docs.sections import SectionDiff, compare_sections, same_content
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
from specmill.repo.journal import write_together
from specmill.translations.history import (
    clear_changes,
    history_of,
    translated_hashes,
    translation_at_mark,
    untouched_finding,
)
from specmill.translations.inspector import Inspector
from specmill.translations.rules.findings import Rule, in_file
from specmill.translations.rules.links import working_links
from specmill.translations.rules.writing import is_copy
from specmill.translations.states import Row, has_hand_mark, recorded_baseline, rows_of, without_hand_mark


def is_within(name: str, folder: str) -> bool:
    """Whether a page's name is `folder`, or lies in it. Every name lies in the empty one."""
    return not folder or name == folder or name.startswith(f"{folder}/")


def select_pages(tree: Tree, paths: Iterable[Path]) -> list[Page]:
    """The pages that the paths name. A folder stands for those in it, and one that holds every language
    for the translations in it."""
    selected: dict[Page, None] = {}
    for path in paths:
        language, name = tree.locate(path)
        pools = [tree.pages.get(each.tag, {}) for each in ([language] if language else tree.languages.others)]
        found = [
            page
            for pool in pools
            for page in ([pool[name]] if name in pool else pool.values())
            if is_within(page.name, name)
        ]
        if not found:
            close = get_close_matches(name, pools[0], 1) if pools else []
            fix = f"Did you mean {close[0]}?" if close else "Start one with `specmill translations new`."
            raise SpecmillError(Finding("page-not-found", "There is no page here.", path, fix=fix))
        selected |= dict.fromkeys(found)
    return list(selected)


def select_with_catalogs(tree: Tree, paths: Sequence[Path]) -> tuple[set[Page], list[Language]]:
    """The pages that the paths name, and the languages whose schema.po they name: that file, a folder that
    holds it, or a schema. No path at all names everything."""
    others = tree.languages.others
    if not paths:
        return {page for language in others for page in tree.pages[language.tag].values()}, list(others)
    schemas = {path for version in tree.repo.layout.versions for path in version.files.values()}
    pages: set[Page] = set()
    named: set[Language] = set()
    for path in paths:
        language, name = (None, SCHEMA_CATALOG) if path.resolve() in schemas else tree.locate(path)
        if name in ("", SCHEMA_CATALOG):
            named.update([language] if language in others else () if language else others)
        only_catalog = language in others and not name and not tree.pages[language.tag]
        if name != SCHEMA_CATALOG and not only_catalog:
            pages.update(select_pages(tree, [path]))
    return pages, [language for language in others if language in named]


def select_source(tree: Tree, written: str, path: Path, translations: Sequence[Path]) -> Page:
    """The source that is `written`: a `path` from the current folder, or as front matter would name it."""
    places = [tree.locate(translation) for translation in translations]
    if len({language for language, _ in places}) < len(places):
        message = "A source has one translation in a language."
        raise SpecmillError(Finding("usage", message, fix="Name one page."))
    language, name = places[0] if places else (None, "")
    if path.is_file():
        found, source = tree.locate(path)
        if found == tree.languages.base and source in tree.sources:
            return tree.sources[source]
    elif named := tree.source_index.named(written, language or tree.languages.base, name):
        return tree.sources[named]
    close = get_close_matches(written, tree.sources, 1, 0.5)
    fix = f"Did you mean {tree.repo.relative(tree.sources[close[0]].path)}?" if close else None
    message = f"{written} is not a page of the base language, {tree.languages.base.tag}."
    raise SpecmillError(Finding("source-unknown", message, fix=fix))


_CONFLICT = re.compile(
    rb"^<{7} [^\n]*\n(?P<ours>.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\r?\n(?P<theirs>.*?)^>{7} [^\n]*\n?", re.M | re.S
)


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
    translations = [page for page in pages if page.language != tree.languages.base]
    rows = {row.page: row for row in rows_of(tree, translations)}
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
    names = tuple(diff.name for diff, _ in untouched if diff)
    notes = in_file((untouched_finding(page, match, "--unchanged") for match in untouched), page.path)
    if untouched and translated is None:
        cause = "Neither the record nor git shows what the translation was at its last mark."
        message = f"The source has changed in: {', '.join(names)}. {cause}"
        fix = "If every changed section is up to date, use --unchanged."
        notes = [Finding(Rule.NOT_UPDATED, message, page.path, fix=fix)]
    findings = [*marking.findings, *(replace(note, level="error") for note in notes)]
    return replace(marking, findings=findings, outdated=names)


def _continues(page: Page, source: Page) -> bool:
    """False where the record is of quite another source, so that this is a first mark."""
    if not page.record or page.record.source == source.name:
        return True
    recorded = {stamp.hash for stamp in page.record.sections[1:]}
    return any(section.hash in recorded for section in source.outline.sections)


def _record(
    inspector: Inspector, page: Page, baseline: Sequence[RecordedSection], force: bool, machine: bool | None
) -> Marking:
    source = inspector.tree.sources.get(page.source or "")
    copy = bool(source and is_copy(page, source))
    findings = inspector.findings_of(page, source, baseline, copy=False)
    found = [finding for finding in findings if finding.rule != "record-invalid"]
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
    return Marking(page, data, [each for each in found if not (copy and each.rule == Rule.UNTRANSLATED)])


def _refusal(page: Page, cause: str, fix: str, findings: Iterable[Finding] = ()) -> Marking:
    return Marking(page, None, [*findings, Finding("not-marked", f"Not marked: {cause}", page.path, fix=fix)])


def with_mark(page: Page, record: Record, machine: bool | None) -> bytes:
    """The page with the record, and without the lines that it replaces. `machine` is as for `mark_pages`."""
    by_machine = bool(page.outline.record and page.outline.record.machine) if machine is None else machine
    data = with_record(page.data, page.path, structs.replace(record, machine=by_machine))
    data = without_hand_mark(page, data)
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
    page, record = row.page, row.page.record if row.page else None
    if record and record.translated and same_content(recorded_baseline(record, row.source), row.baseline):
        return record.translated
    return translation_at_mark(row.inspector.tree, page, row.baseline) if page else None


def before_fix(tree: Tree, source: Page, since: str | Path | None) -> tuple[SectionOutline, ...]:
    """The source as it was in a file, at a git ref, or else in its last commit with other content."""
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
    wanted = f"version of this page at {since}" if since else "earlier version of this page"
    fix = "Give --since a git ref, or a file with the text before the fix."
    raise SpecmillError(Finding("earlier-source-unknown", f"Git has no {wanted}.", source.path, fix=fix))


def current_before(tree: Tree, source: Page, before: tuple[SectionOutline, ...]) -> list[Page]:
    """The source's translations that were marked for that state of it."""
    pages = filter(None, (tree.translation(language.tag, source.name) for language in tree.languages.others))
    rows = rows_of(tree, pages)
    return [row.page for row in rows if row.page and row.marked and same_content(row.baseline, before)]


def record_for_copy(row: Row) -> Record | None:
    """A record that gives the row's state with no history and no `translated_from`, which a copy cannot
    use. None for a page that is merely unverified."""
    page, source = row.page, row.source
    if not (page and source and (row.marked or row.changes)):
        return page.outline.record if page else None
    record = page.record or Record(source.name, row.language, (), working_links(row.inspector.links, page))
    translated = at_last_mark(row) if row.changes else record.translated
    if not row.changes and has_hand_mark(page):
        translated = translated_hashes(page, source, row.baseline)
    return structs.replace(record, sections=as_recorded(row.baseline), translated=tuple(translated or ()))


def with_carried_record(page: Page, data: bytes, record: Record) -> bytes:
    """`data`, a copy of the page with the same sections, with the record. A section does not count as touched
    because the copy has other links."""
    copied = read_outline(data, page.path).sections
    renamed = dict(zip(map(short_hash, page.outline.sections), map(short_hash, copied), strict=False))
    translated = tuple(renamed.get(each, each) for each in record.translated)
    carried = structs.replace(record, translated=translated)
    return without_hand_mark(page, with_record(data, page.path, carried))


def settle_conflict(tree: Tree, page: Page) -> Finding | None:
    """If the page's record has a conflict, rewrites it and gives a notice, or else an error that says why
    it cannot. The tree is then out of date."""
    first = _CONFLICT.search(page.data) if page.data.count(b"\n>>>>>>> ") else None
    if not first or (page.readable and first.start() > len(b"\xef\xbb\xbf")) or page.path.is_symlink():
        return None
    sides = [page.with_data(_CONFLICT.sub(side, page.data)) for side in (rb"\g<ours>", rb"\g<theirs>")]
    records = [side.outline.record for side in sides if side.outline.record]
    faults = [side.fault for side in sides if side.fault]
    if faults or not records:
        return next(iter(faults), None)
    try:
        # The record is left as an empty key, which keeps its place and the front matter around it.
        rest, other_rest = (
            without_hand_mark(side, set_entry(side.data, side.path, KEY, f"{KEY}: {{}}\n")) for side in sides
        )
    except SpecmillError as error:
        return error.finding
    if rest != other_rest:
        message = "This page has a merge conflict outside its record."
        fix = "Resolve that one by hand. `mark` then settles the record."
        return Finding("merge-conflict", message, page.path, fix=fix)
    records = _records_in_index(tree, page) or records
    names = (*(record.source for record in records), page.source or "")
    source = next((tree.sources[name] for name in names if name in tree.sources), None)
    if not (source and source.readable):
        return None
    baseline = as_recorded(_cautious_baseline(records[0], records[-1], sides[0], source))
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
    return Finding("conflict-settled", "Settled the merge conflict in the record.", page.path, level="notice")


def _records_in_index(tree: Tree, page: Page) -> list[Record]:
    """Each side's own record, which git keeps during a merge. In the file, they share the lines that git
    could merge, so there a side seems to vouch for what only the other has marked."""
    if not (checkout := tree.repo.checkout):
        return []
    stages = (checkout.read_object(f":{stage}:{checkout.name(page.path)}") for stage in (2, 3))
    records = (read_outline(data, page.path).record for data in stages if data)
    return [record for record in records if record]


def _cautious_baseline(ours: Record, theirs: Record, page: Page, source: Page) -> Iterator[RecordedSection]:
    """A section is current if both sides say so, or if one marked it with the very text that the page has."""
    present = {short_hash(section) for section in page.outline.sections}
    vouched = {
        stamp.hash
        for record in (ours, theirs)
        for stamp, translated in zip(record.sections, record.translated, strict=False)
        if translated in present
    }
    diffs = [compare_sections(record.sections, source.outline.sections) for record in (ours, theirs)]
    other: dict[int | None, SectionDiff] = {diff.index: diff for diff in diffs[1]}
    for diff in diffs[0]:
        if diff.new and diff.new.hash in vouched:
            stamp: RecordedSection | None = diff.new
        else:
            stamp = diff.old if diff.changed else other[diff.index].old
        if stamp:
            yield stamp
