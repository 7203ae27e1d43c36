"""Gathers everything that is wrong with one translation."""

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
    """Empty unless the source has changed since."""
    copy: bool
    languages: LanguagePair

    @property
    def key(self) -> str:
        # The last letter of a name tells .md from .mdx, which are read differently.
        contents = " ".join(f"{each.digest[:24]}{each.name[-1]}" for each in (self.page, self.source))
        circumstances = f"{self.copy:d}{self.languages.carries_keywords:d}{not self.page.record:d}"
        return f"{contents} {circumstances} {fingerprint(self.baseline) if self.baseline else ''}"

    @property
    def diffs(self) -> list[SectionDiff]:
        return compare_sections(self.baseline or self.source.outline.sections, self.source.outline.sections)

    def compare(self) -> PageComparison:
        # The rules are not loaded while the cache knows every pair of pages.
        from specmill.translations.rules.structure import compare_page

        return compare_page(self.page, self.source, self.diffs, self.languages, is_copy=self.copy)


class Inspector:
    """It keeps what the pages of one tree share: where links lead, and the cache of comparisons."""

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
        """In the order of their lines. `baseline` is the source as the page is known to translate it, or
        empty for as it is now. `copy` says that the page is still in the source's language."""
        found = [page.fault] if page.fault else []
        found += self._pairing_findings(page)
        if not source or source.readable:
            active = added_findings(page.active, source.active if source else (), page.path)
            found += active
        if source and not source.readable:
            message = Feedback.SOURCE_UNREADABLE(shown_place(self.tree, source))
            found.append(finding_at(Rule.SOURCE_UNREADABLE, 1, message, Feedback.REPAIR_SOURCE(), "warning"))
        found = self.at_set_levels(found, page.path)
        if source and source.readable and page.readable:
            case = self._case(page, source, baseline, copy)
            differences = list(self._differences(case))
            heard = without_ignored(
                differences, page_ignore_comments(page), report_unused=not (case.baseline or copy)
            )
            # Levels come later, so that a comment does not count as unused because its rule is turned off.
            found += group_by_cause(self.at_set_levels(heard, page.path), page)
        return by_line(found)

    def compare_ahead(self, pages: Iterable[tuple[Page, Page, Sequence[RecordedSection], bool]]) -> None:
        """Fills the cache on every core, given the arguments of the calls of `findings_of` that will come."""
        unknown = defaultdict(list)
        for case in (self._case(*each) for each in pages if each[0].readable and each[1].readable):
            if case.key not in self._table(case):
                unknown[case.source].append(case)
        if sum(map(len, unknown.values())) >= _FEW_PAGES:
            # One job has all translations of a source, so that the source is read only once.
            for results in run_jobs([partial(_compare_all, cases) for cases in unknown.values()]):
                for tag, key, comparison in results:
                    self._comparisons[tag].put(key, comparison)

    def at_set_levels(self, findings: Iterable[Finding], path: Path) -> list[Finding]:
        """Places findings in a file, and raises, lowers or drops them as `[[rules]]` says."""
        return list(self.tree.repo.rule_levels.apply(in_file(findings, path)))

    def save_cache(self) -> None:
        """Call it only after whole languages were inspected: it drops the comparisons that were not used."""
        for table in self._comparisons.values():
            table.save()

    def _language_pair(self, language: Language) -> LanguagePair:
        """A language carries the English requirement words if its pages have at least half of them."""
        tree, kept, wanted = self.tree, 0, 0
        for page in tree.pages[language.tag].values():
            source = tree.sources.get(page.source or "")
            words = source.outline.keywords if source else 0
            # A fresh copy has all of the words, which says nothing about its language.
            if source and words and page.readable and not is_copy(page, source):
                wanted, kept = wanted + words, kept + min(words, page.outline.keywords)
        return LanguagePair(Writing(tree.languages.base), Writing(language), kept > 0 and 2 * kept >= wanted)

    def _case(self, page: Page, source: Page, baseline: Sequence[RecordedSection], copy: bool) -> _Case:
        is_outdated = baseline and not same_content(baseline, source.outline.sections)
        return _Case(page, source, baseline if is_outdated else (), copy, self.language_pair(page.language))

    def _table(self, case: _Case) -> CachedTable[PageComparison]:
        if (tag := case.page.language.tag) not in self._comparisons:
            name = f"comparisons of {tag} with {case.source.language.tag}"
            self._comparisons[tag] = CachedTable(self.cache, name, PageComparison)
        return self._comparisons[tag]

    def _differences(self, case: _Case) -> Iterator[Finding]:
        page, source, table = case.page, case.source, self._table(case)
        comparison = table.get(case.key, case.compare)
        told = comparison.findings
        if not self._has_plainly_sound_links(page, source):
            matches = comparison.matches(case.diffs)
            about_links = list(link_findings(self.tree, self.links, page, source, matches))
            if not self.tree.repo.has_site:
                # Only the tool that builds the site knows where a link leads.
                about_links = [finding for finding in about_links if finding.rule.endswith("-missing")]
            # A link that is gone takes its web address along, which needs no finding of its own.
            lost = {_subject(finding) for finding in about_links if finding.rule.endswith("-missing")}
            told = [each for each in told if each.rule != Rule.URL_MISSING or _subject(each) not in lost]
            told += about_links
        yield from told
        if case.copy:
            yield finding_at(
                Rule.UNTRANSLATED, 1, Feedback.PAGE_UNTRANSLATED(), Feedback.TRANSLATE(), "warning"
            )
        elif (glossary := self.glossary(page.language)).terms:
            yield from table.get(case.key + glossary.digest, lambda: self._terms(case, comparison)).findings

    def _terms(self, case: _Case, told: PageComparison) -> PageComparison:
        """Passes over text that is outdated, or that the other rules have `told` the translator to redo."""
        undone = {index for finding in told.findings for index, share in finding.left_to_do if share >= 1}
        lines = {finding.line for finding in told.findings if finding.left_to_do and finding.text}
        page, glossary = case.page, self.glossary(case.page.language)
        found: list[Finding] = []
        for diff, indexes, _ in section_runs(told.matches(case.diffs)):
            if not (diff.changed or diff.index is None or diff.index in undone):
                parts = [page.sections[index] for index in indexes]
                found += glossary.findings([case.source.sections[diff.index]], parts, case.languages)
        return PageComparison([], [finding for finding in found if finding.line not in lines])

    def _has_plainly_sound_links(self, page: Page, source: Page) -> bool:
        """The usual case, which needs no pairing of sections."""
        return (
            page.outline.skeleton == source.outline.skeleton
            and not (source.outline.labels and page.outline.undefined_labels)
            and not any(self.links.fault(page, link.target) for link in page.outline.links)
        )

    def _pairing_findings(self, page: Page) -> Iterator[Finding]:
        tree = self.tree
        declared = page.outline.declared_source
        is_local = declared and "://" not in declared
        if is_local and not tree.source_index.named(declared, page.language, page.name):
            message = Feedback.SOURCE_UNKNOWN(declared)
            yield finding_at(Rule.SOURCE_UNKNOWN, 1, message, Feedback.CORRECT_OR_REMOVE(), "warning")
        claims = tree.claims[page.language.tag]
        # Only the strongest of the rivals has been given the source.
        name = page.source or next((name for name, pages in claims.items() if page in pages), "")
        rivals = [other for other in claims.get(name, [])[:4] if other.path != page.path]
        if rivals:
            others = ", ".join(shown_place(tree, other) for other in rivals)
            message = Feedback.CLAIMED_TWICE(others, shown_place(tree, tree.sources[name]))
            yield finding_at(Rule.SOURCE_CLAIMED_TWICE, 1, message, Feedback.DELETE_ONE())
        elif not page.source:
            likely = self.suggestions(page.language.tag).likely_source(page)
            name = shown_place(tree, likely) if likely else "SOURCE"
            fix = Feedback.SETTLE(f"specmill translations mark --source {name} {shown_place(tree, page)}")
            message = Feedback.LIKELY_SOURCE(name) if likely else Feedback.NO_SOURCE()
            yield finding_at(Rule.ORPHAN, 1, message, fix, "warning")


@lru_cache(maxsize=1)
def inspector_of(tree: Tree) -> Inspector:
    """The one that all who work on this tree share."""
    return Inspector(tree)


@lru_cache(maxsize=4096)
def shown_place(tree: Tree, page: Page) -> str:
    """A page's path from the repo's root, as text whatever the locale."""
    return as_text(tree.repo.relative(page.path))


def _compare_all(cases: Iterable[_Case]) -> list[tuple[str, str, PageComparison]]:
    return [(case.page.language.tag, case.key, case.compare()) for case in cases]


def _subject(finding: Finding) -> object:
    """Returns the first part of a finding's sentence, such as the address that is missing."""
    return finding.phrase and finding.phrase.parts[0]
