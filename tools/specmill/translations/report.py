"""The one report, which both `translations status` and the site's pages for translators show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import msgspec

from specmill.core.findings import Finding
from specmill.docs.languages import Language
from specmill.docs.markdown.active import added_findings, file_finding
from specmill.docs.names import INDEX_STEMS, stem, version_of
from specmill.docs.specification import is_draft, latest_of, specification_version, specification_versions
from specmill.docs.tree import Tree
from specmill.repo.settings.tables import SETTINGS_FILE
from specmill.repo.settings.translations import State
from specmill.translations.compare.problem import Problem
from specmill.translations.descriptions import DescriptionsReview, review_descriptions
from specmill.translations.po.catalog import schema_descriptions
from specmill.translations.status.edits import SectionEdits, edits_of
from specmill.translations.status.history import history_of
from specmill.translations.status.inspector import inspector_of, shown_place
from specmill.translations.status.states import Row, Summary, checked_rows, is_preparing, summarize

_URGENCY = {"outdated": 0, "missing": 1, "orphan": 2, "unverified": 3, "current": 4}


class PageReport(msgspec.Struct, frozen=True):
    """One row. Paths are from the repo's root."""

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
    problems: list[Problem]
    likely_source: str | None
    sections: list[SectionEdits]
    """What changed in the source. Empty unless it was asked for."""

    @property
    def errors(self) -> int:
        return sum(problem.level == "error" for problem in self.problems)

    @property
    def needs_work(self) -> bool:
        return self.state != "current" or bool(self.problems) or self.in_progress


class LanguageReport(msgspec.Struct, frozen=True):
    """The totals of one language, with a row for each of its pages."""

    tag: str
    preparing: bool
    summary: Summary
    descriptions: DescriptionsReview
    pages: list[PageReport]
    order: list[int]
    """The places among `pages` of those that need work or review, the most important first."""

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
        in_descriptions = sum(problem.level == "error" for problem in self.descriptions.problems)
        return in_descriptions + sum(page.errors for page in self.pages)

    @property
    def in_progress(self) -> int:
        return sum(page.in_progress for page in self.pages)


class StatusReport:
    """The report of some languages, with the findings that belong to no page."""

    def __init__(self, tree: Tree, languages: Sequence[Language], *, with_edits: bool = False) -> None:
        """`with_edits` adds each outdated page's changed words, from git."""
        self.tree = tree
        self.rows = checked_rows(tree, languages)
        descriptions, unreadable = schema_descriptions(tree.repo, tree.save_cache)
        self.findings: list[Finding] = [*tree.findings, *unreadable]
        history = history_of(tree) if any(row.state == "unverified" for row in self.rows) else None
        if history and history.checkout.is_shallow:
            message = "This clone is shallow, so an unmarked page may be outdated and not show it."
            fix = "Run `git fetch --unshallow`."
            self.findings.append(Finding("history-shallow", message, fix=fix, level="notice"))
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
            self.findings += stray_findings(tree, language.tag, rows)
        inspector_of(tree).save_cache()

    def is_complete(self, language: LanguageReport) -> bool:
        """Whether each source has a current translation, and no gate would hold anything against them."""
        repo, settings = self.tree.repo, self.tree.settings
        unfinished = language.summary.counts.keys() & {"missing", "outdated", "unverified", *settings.fail_on}
        gated = language.to_review if "reviewed" in settings.release_requires else ()
        unreviewed = any(is_draft(repo, specification_version(repo, page.name)) for page in gated)
        return not (unfinished or unreviewed or language.errors)

    def preparing_notices(self) -> Iterator[Finding]:
        """Names the languages that no gate counts, and those of them that are ready to count."""
        preparing = {each.tag: self.is_complete(each) for each in self.languages if each.preparing}
        if tags := ", ".join(tag for tag, is_complete in preparing.items() if not is_complete):
            message = f"Still preparing, so no gate counts: {tags}."
            yield Finding("language-preparing", message, level="notice")
        for tag in filter(preparing.get, preparing):
            fix = f"Take it off `preparing` in {SETTINGS_FILE}, so that the gates count it."
            yield Finding("language-complete", f"{tag} is complete.", fix=fix, level="notice")


def stray_findings(tree: Tree, tag: str, rows: Sequence[Row]) -> Iterator[Finding]:
    """A broken glossary, and active content in files and in pages that are published but not tracked."""
    yield from filter(None, [inspector_of(tree).glossary(tree.languages.require_other(tag)).fault])
    originals = tree.files[tree.languages.base.tag]
    in_files = (file_finding(path, originals.get(name)) for name, path in tree.files[tag].items())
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
        source=shown_place(tree, source) if source else None,
        path=shown_place(tree, page) if page else None,
        state=row.state,
        copy=row.copy,
        changed=row.changed,
        summary=summarize([row]),
        fingerprint=row.fingerprint,
        machine=bool(page and page.machine),
        awaits_review=row.awaits_review,
        in_progress=bool(page and page.outline.in_progress),
        problems=row.problems,
        likely_source=shown_place(tree, likely) if likely else None,
        sections=sections,
    )


def _by_importance(tree: Tree, pages: list[PageReport]) -> list[int]:
    """Broken pages, then those that mislead (outdated), then those that are missing. Among equals: the
    home page, the specification, then the pages that most others link to. Old versions come last."""
    places = [index for index, page in enumerate(pages) if page.needs_work or page.awaits_review]
    if len(places) < 2:
        return places
    versions = specification_versions(tree.repo, tree.sources)
    superseded = {each for each in versions if each != latest_of(versions) and not is_draft(tree.repo, each)}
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

    return sorted(places, key=importance)


@lru_cache(maxsize=1)
def _linked_from(tree: Tree) -> Counter[str]:
    """For each source, how many others link to it."""
    resolve = inspector_of(tree).links.resolve
    return Counter(
        name
        for source in tree.sources.values()
        for name in {resolve(source, link.target).name for link in source.outline.links} - {source.name}
    )
