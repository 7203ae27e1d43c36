"""Reports on whole languages, for `translations status`, the site's pages for translators, and `check`.

`StatusReport` is the one value that the command and the site both show. It has a row for each page and a
review of each language's `schema.po`. `check_translations` turns the same facts into findings.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

import msgspec

from specmill.core.cache import CachedTable
from specmill.core.files import as_text, digest
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.active_content import added_findings, file_finding
from specmill.docs.languages import Language
from specmill.docs.names import (
    INDEX_STEMS,
    is_draft,
    latest_of,
    specification_version,
    specification_versions,
    stem,
    version_of,
)
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
from specmill.repo.settings import SETTINGS_FILE, State, is_protected
from specmill.translations.catalog import (
    Descriptions,
    by_source,
    description_entries,
    read_catalog,
    schema_descriptions,
)
from specmill.translations.history import history_of
from specmill.translations.inspector import inspector_of, shown_name
from specmill.translations.po_file import PoEntry
from specmill.translations.rules.findings import entry_ignore_comments, in_file, reworded, without_ignored
from specmill.translations.source_edits import SectionEdits, edits_of
from specmill.translations.states import Row, Summary, is_preparing, page_states, state_findings, summarize

_URGENCY = {"outdated": 0, "missing": 1, "orphan": 2, "unverified": 3, "current": 4}


@dataclass(frozen=True)
class Coverage:
    """How many of the schemas' descriptions one language has translated."""

    total: int
    translated: int
    fuzzy: int
    words_left: int
    stale: bool
    """Whether the file lacks entries that `update-po` would add."""
    machine: bool
    """Whether a machine made any of the translations that readers see."""
    machine_translated: int
    """How many of them it made."""

    @property
    def percent(self) -> float:
        return 1000 * self.translated // self.total / 10 if self.total else 100.0


class DescriptionsReview(msgspec.Struct, frozen=True):
    """The state of one language's `schema.po`."""

    path: str
    """The path of the file from the repo's root. The file need not exist."""
    coverage: Coverage | None
    """This is None if the file cannot be read. A faulty entry, such as one cut short, is not `translated`."""
    findings: list[Finding]

    def located(self, tree: Tree) -> list[Finding]:
        """Returns the findings with the file's path, which the cache does not keep."""
        return in_file(self.findings, tree.repo.root / self.path)


def review_descriptions(tree: Tree, language: Language, descriptions: Descriptions) -> DescriptionsReview:
    """Checks a language's `schema.po` against the schemas' `descriptions`, through the cache."""
    path = tree.path_of(language, SCHEMA_CATALOG)
    languages, glossary = inspector_of(tree).language_pair(language), inspector_of(tree).glossary(language)
    content = path.read_bytes() if path.is_file() else b""
    settings = ascii((path, languages.source.language.tag, languages.carries_keywords, tree.repo.rule_levels))
    key = digest(settings, content, glossary.digest, msgspec.json.encode(list(descriptions)))
    table = CachedTable(inspector_of(tree).cache, f"descriptions in {language.tag}", DescriptionsReview)
    review = table.get(key, lambda: _review(tree, language, descriptions))
    table.save()
    return review


def _review(tree: Tree, language: Language, descriptions: Descriptions) -> DescriptionsReview:
    path = as_text(tree.repo.relative(tree.path_of(language, SCHEMA_CATALOG)))
    try:
        in_catalog, by_machine = read_catalog(tree.repo, language)
    except SpecmillError as error:
        return DescriptionsReview(path, None, _for_cache([error.finding]))
    live = {text: entry for text, entry in by_source(in_catalog).items() if not entry.obsolete}
    entries = (
        entry for entry in description_entries(tree.repo, language, descriptions) if entry.is_translated
    )
    by_text = {entry.source: _entry_findings(tree, language, entry) for entry in entries}
    done = {text for text in descriptions if text in live and live[text].is_translated}
    left = descriptions.keys() - done
    faulty = [
        text
        for text, findings in by_text.items()
        if any(finding.left_to_do or finding.level == "error" for finding in findings)
    ]
    coverage = Coverage(
        total=len(descriptions),
        translated=len(done) - len(faulty),
        fuzzy=sum(bool(live[text].translation.strip()) for text in left if text in live),
        words_left=sum(len(text.split()) for text in [*left, *faulty]),
        stale=not left.issubset(live),
        machine=bool(done & by_machine),
        machine_translated=len(done & by_machine),
    )
    findings = sorted(chain.from_iterable(by_text.values()), key=lambda finding: finding.line or 0)
    return DescriptionsReview(path, coverage, _for_cache(findings))


def _entry_findings(tree: Tree, language: Language, entry: PoEntry) -> list[Finding]:
    """Checks one translated entry, and reports everything at the line of its `msgid`."""
    # A run whose catalogs are all cached has no need of these slow imports.
    from specmill.docs.parser import parse
    from specmill.translations.rules.content import TextPair

    inspector, path = inspector_of(tree), tree.path_of(language, SCHEMA_CATALOG)
    languages, glossary = inspector.language_pair(language), inspector.glossary(language)
    try:
        source, translation = parse(entry.source), parse(entry.translation)
    except SpecmillError:
        # A description past the limits of a page is shown as plain text, and has no blocks to compare.
        return []

    def at_entry(findings: Iterable[Finding]) -> list[Finding]:
        return [reworded(finding, line=entry.line, source_line=None) for finding in findings]

    findings = at_entry(TextPair(source, translation, languages).findings())
    comments = entry_ignore_comments(entry)
    is_to_redo = any(
        finding.left_to_do for finding in without_ignored(findings, comments, report_unused=False)
    )
    if glossary.terms and not is_to_redo:
        findings += at_entry(glossary.findings(source, translation, languages))
    active = [[item for section in side for item in section.active] for side in (translation, source)]
    added = at_entry(added_findings(active[0], active[1], path))
    return inspector.at_set_levels(added + without_ignored(findings, comments, report_unused=True), path)


class PageReport(msgspec.Struct, frozen=True):
    """A `Row` with everything worked out, in a form that can be cached. Paths are from the repo's root."""

    name: str
    source: str | None
    path: str | None
    state: State
    copy: bool
    changed: list[str]
    summary: Summary
    fingerprint: str | None
    machine: bool
    awaits_review: bool
    in_progress: bool
    findings: list[Finding]
    likely_source: str | None
    sections: list[SectionEdits]
    """What changed in the source. This is empty unless the report was made `with_edits`."""

    def located(self, tree: Tree) -> list[Finding]:
        """Returns the findings with the page's path, which the cache does not keep."""
        return in_file(self.findings, tree.repo.root / (self.path or ""))

    @property
    def errors(self) -> int:
        return sum(finding.level == "error" for finding in self.findings)

    @property
    def needs_work(self) -> bool:
        return self.state != "current" or bool(self.findings) or self.in_progress


class LanguageReport(msgspec.Struct, frozen=True):
    """The totals of one language, with a row for each of its pages."""

    tag: str
    preparing: bool
    summary: Summary
    descriptions: DescriptionsReview
    pages: list[PageReport]
    order: list[int]
    """The indexes of the `pages` that need work or review, the most important first."""

    @property
    def to_do(self) -> list[PageReport]:
        return [self.pages[index] for index in self.order if self.pages[index].needs_work]

    @property
    def to_review(self) -> list[PageReport]:
        return [self.pages[index] for index in self.order if self.pages[index].awaits_review]

    @property
    def descriptions_to_review(self) -> int:
        return self.descriptions.coverage.machine_translated if self.descriptions.coverage else 0

    @property
    def errors(self) -> int:
        in_descriptions = sum(finding.level == "error" for finding in self.descriptions.findings)
        return in_descriptions + sum(page.errors for page in self.pages)

    @property
    def in_progress(self) -> int:
        return sum(page.in_progress for page in self.pages)


class StatusReport:
    """The report of some languages, with the findings that belong to no page."""

    def __init__(self, tree: Tree, languages: Sequence[Language], *, with_edits: bool = False) -> None:
        """`with_edits` adds the changed words of each outdated page, from git."""
        self.tree = tree
        self.rows = _checked_rows(tree, languages)
        descriptions, unreadable = schema_descriptions(tree.repo)
        self.findings: list[Finding] = [*tree.findings, *unreadable]
        history = history_of(tree) if any(row.state == "unverified" for row in self.rows) else None
        if history and history.checkout.is_shallow:
            message = "This clone is shallow, so an unmarked page may be outdated and not show it."
            fix = "Run `git fetch --unshallow`."
            self.findings.append(Finding(RuleName.HISTORY_SHALLOW, message, fix=fix, level="notice"))
        self.languages: list[LanguageReport] = []
        for language in languages:
            rows = [row for row in self.rows if row.language == language.tag]
            edits = edits_of(rows) if with_edits else {}
            pages = [_page_report(tree, row, edits.get(row, [])) for row in rows]
            report = LanguageReport(
                tag=language.tag,
                preparing=is_preparing(tree, language.tag),
                summary=summarize(rows),
                descriptions=review_descriptions(tree, language, descriptions),
                pages=pages,
                order=_by_importance(tree, pages),
            )
            self.languages.append(report)
            self.findings += _stray_findings(tree, language.tag, rows)
        inspector_of(tree).save_cache()

    def is_complete(self, language: LanguageReport) -> bool:
        """Tells whether each source has a current translation, and the language would pass every gate."""
        repo, settings = self.tree.repo, self.tree.settings
        unfinished = language.summary.counts.keys() & {"missing", "outdated", "unverified", *settings.fail_on}
        gated = language.to_review if "reviewed" in settings.release_requires else ()
        unreviewed = any(is_draft(repo, specification_version(repo, page.name)) for page in gated)
        return not (unfinished or unreviewed or language.errors)

    def preparing_notices(self) -> Iterator[Finding]:
        """Names the languages that no gate counts, and those of them that are ready to count."""
        preparing = {
            language.tag: self.is_complete(language) for language in self.languages if language.preparing
        }
        if tags := ", ".join(tag for tag, is_complete in preparing.items() if not is_complete):
            message = f"Still preparing, so no gate counts: {tags}."
            yield Finding(RuleName.LANGUAGE_PREPARING, message, level="notice")
        for tag in filter(preparing.get, preparing):
            fix = f"Take it off `preparing` in {SETTINGS_FILE}, so that the gates count it."
            yield Finding(RuleName.LANGUAGE_COMPLETE, f"{tag} is complete.", fix=fix, level="notice")


def _checked_rows(tree: Tree, languages: Iterable[Language] | None = None) -> list[Row]:
    """Returns `page_states`, after comparing all of their pages on every core."""
    rows = page_states(tree, languages)
    pages = ((row.page, row.source, row.baseline, row.copy) for row in rows if row.page and row.source)
    inspector_of(tree).compare_ahead(pages)
    return rows


def _stray_findings(tree: Tree, tag: str, rows: Sequence[Row]) -> Iterator[Finding]:
    """Reports a broken glossary, and active content in other files and in pages that have no row."""
    yield from filter(None, [inspector_of(tree).glossary(tree.languages.require_other(tag)).fault])
    sources = tree.files[tree.languages.base.tag]
    in_files = (file_finding(path, sources.get(name)) for name, path in tree.files[tag].items())
    yield from filter(None, in_files)
    tracked = {row.page for row in rows}
    for page in tree.pages[tag].values():
        if page not in tracked:
            source = tree.sources.get(page.source or "")
            yield from added_findings(page.active, source.active if source else (), page.path)


def _page_report(tree: Tree, row: Row, sections: list[SectionEdits]) -> PageReport:
    page, source = row.page, row.source
    likely = row.inspector.suggestions(row.language).likely_source(page) if page and not source else None
    return PageReport(
        name=row.name,
        source=shown_name(tree, source) if source else None,
        path=shown_name(tree, page) if page else None,
        state=row.state,
        copy=row.copy,
        changed=row.changed,
        summary=summarize([row]),
        fingerprint=row.fingerprint,
        machine=bool(page and page.machine),
        awaits_review=row.awaits_review,
        in_progress=bool(page and page.outline.in_progress),
        findings=_for_cache(row.findings),
        likely_source=shown_name(tree, likely) if likely else None,
        sections=sections,
    )


def _by_importance(tree: Tree, pages: list[PageReport]) -> list[int]:
    """Sorts the pages that need work or review, and returns their indexes.

    Broken pages come first, then outdated ones, since they mislead, then missing ones. Among equals, the home
    page comes first, then the specification, then the pages that most others link to. Old versions come last.
    """
    indexes = [index for index, page in enumerate(pages) if page.needs_work or page.awaits_review]
    if len(indexes) < 2:
        return indexes
    versions = specification_versions(tree.repo, tree.sources)
    superseded = {
        version for version in versions if version != latest_of(versions) and not is_draft(tree.repo, version)
    }
    linked_from = _linked_from(tree)

    def importance(index: int) -> tuple[object, ...]:
        page = pages[index]
        return (
            not page.errors,
            version_of(page.name) in superseded,
            _URGENCY["missing" if page.copy else page.state],
            stem(page.name).lower() not in INDEX_STEMS,
            not version_of(page.name),
            -linked_from[page.name],
            page.name,
        )

    return sorted(indexes, key=importance)


@lru_cache(maxsize=1)
def _linked_from(tree: Tree) -> Counter[str]:
    """Counts, for each source, the other sources that link to it."""
    resolve = inspector_of(tree).links.resolve
    return Counter(
        name
        for source in tree.sources.values()
        for name in {resolve(source, link.target).name for link in source.outline.links} - {source.name}
    )


def check_translations(tree: Tree) -> Iterator[Finding]:
    """Checks the pages, their typed examples and each PO file for `specmill check`.

    The findings have the levels that `[[rules]]` sets. In a language that is being prepared, an error becomes
    a warning unless its rule `is_protected`, as those for active content and unreadable files are.
    """
    # The validators are slow to import, and `status` has no need of them.
    from specmill.docs.examples import example_problems

    yield from tree.findings
    levels = tree.repo.rule_levels
    for source in tree.sources.values():
        yield from levels.apply(example_problems(tree.repo, source))
    # A schema that cannot be read is another check's finding.
    descriptions, _ = schema_descriptions(tree.repo) if tree.languages.others else ({}, [])
    rows = _checked_rows(tree)
    row_of = {row.page: row for row in rows}
    for language in tree.languages.others:
        findings = []
        for row in (row for row in rows if row.language == language.tag):
            findings += [*row.findings, *state_findings(tree, row, tree.settings.fail_on)]
        for page in tree.pages[language.tag].values():
            for finding in example_problems(tree.repo, page):
                is_outdated = page in row_of and _is_outdated_at(row_of[page], finding.line or 1)
                findings += levels.apply([replace(finding, level="warning") if is_outdated else finding])
        findings += review_descriptions(tree, language, descriptions).located(tree)
        findings += _stray_findings(tree, language.tag, rows)
        yield from map(_excused, findings) if is_preparing(tree, language.tag) else findings


def _is_outdated_at(row: Row, line: int) -> bool:
    """Tells whether a line is in an outdated section, where an invalid example merely lags behind."""
    if not (row.page and row.state == "outdated"):
        return False
    index = bisect_right([section.line for section in row.page.outline.sections], line) - 1
    return any(diff and diff.changed for diff, position in row.matches if position == index)


def _excused(finding: Finding) -> Finding:
    """Lowers an error to a warning, unless its rule may never be lowered."""
    stays = finding.level != "error" or is_protected(finding.rule, finding.level)
    return finding if stays else replace(finding, level="warning")


def _for_cache(findings: Iterable[Finding]) -> list[Finding]:
    """Strips findings of their absolute paths, which a report that is cached by content must not have."""
    return [replace(finding, path=None, members=()) for finding in findings]
