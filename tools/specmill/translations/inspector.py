"""Runs every rule on a translation, and caches the comparisons of pages.

The rules that need only the two pages are cached by the content of both. Those that depend on the rest of the
tree run each time: where links lead, and which source a page belongs to.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from specmill.core.cache import CachedTable
from specmill.core.files import as_text
from specmill.core.findings import Finding
from specmill.core.workers import run_jobs
from specmill.docs.active_content import added_findings
from specmill.docs.languages import Language
from specmill.docs.links import Links
from specmill.docs.page import Page
from specmill.docs.record import RecordedSection, fingerprint
from specmill.docs.sections import SectionDiff, compare_sections, same_content, section_runs
from specmill.docs.tree import Suggestions, Tree
from specmill.translations.rules.findings import (
    Feedback,
    PageComparison,
    Rule,
    by_line,
    finding_at,
    group_by_cause,
    in_file,
    page_ignore_comments,
    without_ignored,
)
from specmill.translations.rules.glossary import Glossary
from specmill.translations.rules.links import link_findings
from specmill.translations.rules.writing import LanguagePair, Writing, is_copy

_FEW_PAGES = 60
"""Below this many comparisons, forking costs more than it saves."""


class _Case(NamedTuple):
    """All that the comparison of two pages depends on."""

    page: Page
    source: Page
    baseline: Sequence[RecordedSection]
    """This is empty unless the page is outdated."""
    copy: bool
    languages: LanguagePair

    @property
    def key(self) -> str:
        """The comparison's key in the cache. The languages themselves are in the table's name."""
        # The last letter of a name tells .md from .mdx, which are read differently.
        contents = " ".join(f"{page.digest[:24]}{page.name[-1]}" for page in (self.page, self.source))
        circumstances = f"{self.copy:d}{self.languages.carries_keywords:d}{not self.page.record:d}"
        return f"{contents} {circumstances} {fingerprint(self.baseline) if self.baseline else ''}"

    @property
    def diffs(self) -> list[SectionDiff]:
        return compare_sections(self.baseline or self.source.outline.sections, self.source.outline.sections)

    def compare(self) -> PageComparison:
        # A run whose comparisons are all cached has no need of this slow import.
        from specmill.translations.rules.structure import compare_page

        return compare_page(self.page, self.source, self.diffs, self.languages, is_copy=self.copy)


class Inspector:
    """Checks the translations of one tree, and holds what their checks share. Get it from `inspector_of`."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.links = Links(tree)
        self.cache = tree.repo.cache("translations")
        self._comparisons: dict[str, CachedTable[PageComparison]] = {}
        self.language_pair, self.glossary = cache(self._language_pair), cache(partial(Glossary, tree))
        self.suggestions = cache(lambda tag: Suggestions(tree.sources, tree.claims[tag]))

    def findings_of(
        self, page: Page, source: Page | None, baseline: Sequence[RecordedSection], copy: bool
    ) -> list[Finding]:
        """Returns all that is wrong with a translation, in the order of its lines.

        `baseline` is the source as the page is known to translate it. If it is empty, the page is held to the
        source as it is now. `copy` says that the page is still in the source's language.
        """
        findings = self.at_set_levels(self._page_findings(page, source), page.path)
        if source and source.readable and page.readable:
            case = self._case(page, source, baseline, copy)
            comments = page_ignore_comments(page)
            remaining = without_ignored(self._differences(case), comments, not (case.baseline or copy))
            # Levels come later, so that a comment does not count as unused because its rule is turned off.
            findings += group_by_cause(self.at_set_levels(remaining, page.path), page)
        return by_line(findings)

    def compare_ahead(self, pages: Iterable[tuple[Page, Page, Sequence[RecordedSection], bool]]) -> None:
        """Fills the cache on every core, given the arguments of the coming calls of `findings_of`."""
        unknown = defaultdict(list)
        for page, source, baseline, copy in pages:
            case = self._case(page, source, baseline, copy) if page.readable and source.readable else None
            if case and case.key not in self._table(case):
                unknown[source].append(case)
        if sum(map(len, unknown.values())) >= _FEW_PAGES:
            # One job has all translations of a source, so that the source is read only once.
            for results in run_jobs([partial(_compare_all, cases) for cases in unknown.values()]):
                for tag, key, comparison in results:
                    self._comparisons[tag].put(key, comparison)

    def at_set_levels(self, findings: Iterable[Finding], path: Path) -> list[Finding]:
        """Places findings in a file, and raises, lowers or drops them as `[[rules]]` says."""
        return list(self.tree.repo.rule_levels.apply(in_file(findings, path)))

    def save_cache(self) -> None:
        """Saves the comparisons that were used and drops the rest, so call it only after whole languages."""
        for table in self._comparisons.values():
            table.save()

    def _language_pair(self, language: Language) -> LanguagePair:
        """Pairs a language with the base.

        The language counts as keeping the English requirement words if its pages have at least half of those
        in their sources.
        """
        tree = self.tree
        in_sources = carried = 0
        for page in tree.pages[language.tag].values():
            source = tree.sources.get(page.source or "")
            # A fresh copy has all of the words, which says nothing about its language.
            if source and source.outline.keywords and page.readable and not is_copy(page, source):
                in_sources += source.outline.keywords
                carried += min(source.outline.keywords, page.outline.keywords)
        return LanguagePair(Writing(tree.languages.base), Writing(language), 2 * carried >= in_sources > 0)

    def _case(self, page: Page, source: Page, baseline: Sequence[RecordedSection], copy: bool) -> _Case:
        is_outdated = baseline and not same_content(baseline, source.outline.sections)
        return _Case(page, source, baseline if is_outdated else (), copy, self.language_pair(page.language))

    def _table(self, case: _Case) -> CachedTable[PageComparison]:
        if (tag := case.page.language.tag) not in self._comparisons:
            name = f"comparisons of {tag} with {case.source.language.tag}"
            self._comparisons[tag] = CachedTable(self.cache, name, PageComparison)
        return self._comparisons[tag]

    def _page_findings(self, page: Page, source: Page | None) -> Iterator[Finding]:
        """Reports a page's fault, its pairing and its active content. No ignore comment can hide these."""
        tree, declared = self.tree, page.outline.declared_source
        if page.fault:
            yield page.fault
        if (
            declared
            and "://" not in declared
            and not tree.source_index.named(declared, page.language, page.name)
        ):
            message = Feedback.SOURCE_UNKNOWN(declared)
            yield finding_at(Rule.SOURCE_UNKNOWN, 1, message, Feedback.CORRECT_OR_REMOVE(), "warning")
        claims = tree.claims[page.language.tag]
        # Of several pages that claim one source, only the one with the strongest claim has been given it.
        name = page.source or next((name for name, pages in claims.items() if page in pages), "")
        rivals = [shown_name(tree, other) for other in claims.get(name, [])[:4] if other.path != page.path]
        if rivals:
            message = Feedback.CLAIMED_TWICE(", ".join(rivals), shown_name(tree, tree.sources[name]))
            yield finding_at(Rule.SOURCE_CLAIMED_TWICE, 1, message, Feedback.DELETE_ONE())
        elif not page.source:
            likely = self.suggestions(page.language.tag).likely_source(page)
            name = shown_name(tree, likely) if likely else "SOURCE"
            fix = Feedback.SETTLE(f"specmill translations mark --source {name} {shown_name(tree, page)}")
            message = Feedback.LIKELY_SOURCE(name) if likely else Feedback.NO_SOURCE()
            yield finding_at(Rule.ORPHAN, 1, message, fix, "warning")
        if source and not source.readable:
            message = Feedback.SOURCE_UNREADABLE(shown_name(tree, source))
            yield finding_at(Rule.SOURCE_UNREADABLE, 1, message, Feedback.REPAIR_SOURCE(), "warning")
        else:
            yield from added_findings(page.active, source.active if source else (), page.path)

    def _differences(self, case: _Case) -> Iterator[Finding]:
        """Runs the rules of structure, content, links and the glossary."""
        table = self._table(case)
        comparison = table.get(case.key, case.compare)
        about_links = self._link_findings(case, comparison)
        # A link that is gone takes its web address along, which needs no finding of its own.
        lost = {_subject(finding) for finding in about_links if finding.rule.endswith("-missing")}
        for finding in comparison.findings:
            if finding.rule != Rule.URL_MISSING or _subject(finding) not in lost:
                yield finding
        yield from about_links
        if case.copy:
            yield finding_at(
                Rule.UNTRANSLATED, 1, Feedback.PAGE_UNTRANSLATED(), Feedback.TRANSLATE(), "warning"
            )
        elif (glossary := self.glossary(case.page.language)).terms:
            yield from table.get(case.key + glossary.digest, lambda: self._terms(case, comparison)).findings

    def _link_findings(self, case: _Case, comparison: PageComparison) -> list[Finding]:
        """Runs the rules of links, unless the page has its source's structure and all of its links work."""
        page, source = case.page, case.source
        is_plainly_sound = (
            page.outline.skeleton == source.outline.skeleton
            and not (source.outline.labels and page.outline.undefined_labels)
            and not any(self.links.fault(page, link.target) for link in page.outline.links)
        )
        if is_plainly_sound:
            return []
        findings = link_findings(self.tree, self.links, page, source, comparison.matches(case.diffs))
        # Only the tool that builds the site knows where a link leads.
        return [
            finding for finding in findings if self.tree.repo.has_site or finding.rule.endswith("-missing")
        ]

    def _terms(self, case: _Case, comparison: PageComparison) -> PageComparison:
        """Checks the glossary's terms, except in text that is outdated or has to be translated again."""
        to_redo = {index for other in comparison.findings for index, share in other.left_to_do if share >= 1}
        lines_to_redo = {other.line for other in comparison.findings if other.left_to_do and other.text}
        glossary = self.glossary(case.page.language)
        findings: list[Finding] = []
        for diff, indexes, _ in section_runs(comparison.matches(case.diffs)):
            if not (diff.changed or diff.index is None or diff.index in to_redo):
                translation = [case.page.sections[index] for index in indexes]
                findings += glossary.findings([case.source.sections[diff.index]], translation, case.languages)
        return PageComparison([], [finding for finding in findings if finding.line not in lines_to_redo])


@lru_cache(maxsize=1)
def inspector_of(tree: Tree) -> Inspector:
    """Returns the one inspector that all work on this tree shares."""
    return Inspector(tree)


@lru_cache(maxsize=4096)
def shown_name(tree: Tree, page: Page) -> str:
    """Returns a page's path from the repo's root, as text whatever the locale."""
    return as_text(tree.repo.relative(page.path))


def _compare_all(cases: Iterable[_Case]) -> list[tuple[str, str, PageComparison]]:
    return [(case.page.language.tag, case.key, case.compare()) for case in cases]


def _subject(finding: Finding) -> object:
    """Returns the first part of a finding's sentence, such as the address that is missing."""
    return finding.phrase and finding.phrase.parts[0]
