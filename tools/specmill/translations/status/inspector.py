"""Gathers everything that is wrong with one translation."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import count, takewhile
from pathlib import Path

from msgspec.structs import replace

from specmill.core.cache import Cache, CachedTable
from specmill.core.files import as_text
from specmill.docs.languages import Language
from specmill.docs.links import Links
from specmill.docs.markdown.active import added_findings
from specmill.docs.page import Page
from specmill.docs.pairing import Suggestions
from specmill.docs.record import Stamp, fingerprint
from specmill.docs.sections.changes import Slot, compare_sections, same_content
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import GLOSSARY
from specmill.translations.compare.causes import one_for_each_cause
from specmill.translations.compare.copies import is_copy
from specmill.translations.compare.glossary import Glossary
from specmill.translations.compare.links import link_problems
from specmill.translations.compare.problem import Feedback, PageComparison, Problem
from specmill.translations.compare.silencing import page_silencers, silence
from specmill.translations.compare.writing import LanguagePair, Writing


class Inspector:
    """It keeps what the pages of one tree share: where links lead, and the cache of comparisons."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.links = Links(tree)
        self._cache = Cache(tree.repo.root, "translations", writable=tree.save_cache)
        self._comparisons: dict[str, CachedTable[PageComparison]] = {}
        self._languages: dict[str, LanguagePair] = {}
        self._glossaries: dict[str, Glossary] = {}
        self._suggestions: dict[str, Suggestions] = {}

    def problems_of(
        self, page: Page, source: Page | None, baseline: Sequence[Stamp], copy: bool
    ) -> list[Problem]:
        """In the order of their lines. `baseline` is the source as the page is known to translate it, or
        empty for as it is now. `copy` says that the page is still in the source's language."""
        found = [Problem.of(page.fault)] if page.fault else []
        found += self._pairing_problems(page)
        if not source or source.readable:
            active = added_findings(page.outline.active, source.outline.active if source else (), page.path)
            found += map(Problem.of, active)
        if source and not source.readable:
            message = Feedback.SOURCE_UNREADABLE(shown_place(self.tree, source))
            found.append(Problem("source-unreadable", 1, message, Feedback.REPAIR_SOURCE(), "warning"))
        found = self.at_set_levels(found, page.path)
        if source and source.readable and page.readable:
            outdated = bool(baseline) and not same_content(baseline, source.outline.sections)
            differences = list(self._differences(page, source, baseline if outdated else (), copy))
            heard = silence(differences, page_silencers(page), report_unused=not (outdated or copy))
            # Levels come later, so that a comment does not count as unused because its rule is turned off.
            found += one_for_each_cause(self.at_set_levels(heard, page.path), page)
        return sorted(dict.fromkeys(found), key=lambda problem: problem.line or 0)

    def at_set_levels(self, problems: Iterable[Problem], path: Path) -> list[Problem]:
        """The problems of one file as `[[rules]]` has them: raised, lowered or left out."""
        level_of = self.tree.repo.rule_levels.level_of
        levels = ((problem, level_of(problem.rule, problem.level, path)) for problem in problems)
        return [replace(problem, level=level) for problem, level in levels if level]

    def glossary(self, language: Language) -> Glossary:
        """It has no terms where the language has no `glossary.po`, or a broken one."""
        if language.tag not in self._glossaries:
            path = self.tree.catalogs.get((language.tag, GLOSSARY))
            self._glossaries[language.tag] = Glossary(path, self.tree.languages.base, language)
        return self._glossaries[language.tag]

    def save_cache(self) -> None:
        """Call it only after whole languages were inspected: it drops the comparisons that were not used."""
        for table in self._comparisons.values():
            table.save()

    def likely_source(self, orphan: Page) -> Page | None:
        """The source without a translation that an orphan resembles most, if any does."""
        tree, tag = self.tree, orphan.language.tag
        if tag not in self._suggestions:
            unpaired = (source for name, source in tree.sources.items() if not tree.translation(tag, name))
            self._suggestions[tag] = Suggestions(unpaired)
        return self._suggestions[tag].likely_source(orphan)

    def language_pair(self, language: Language) -> LanguagePair:
        """A language carries the English requirement words if its pages have at least half of them."""
        tree = self.tree
        if language.tag not in self._languages:
            kept = wanted = 0
            for page in tree.pages[language.tag].values():
                source = tree.sources.get(page.source or "")
                words = _keywords(source) if source else 0
                # A fresh copy has all of the words, which says nothing about its language.
                if source and words and page.readable and not is_copy(page, source):
                    wanted, kept = wanted + words, kept + min(words, _keywords(page))
            writings = Writing(tree.languages.base), Writing(language)
            self._languages[language.tag] = LanguagePair(*writings, kept > 0 and 2 * kept >= wanted)
        return self._languages[language.tag]

    def _differences(
        self, page: Page, source: Page, baseline: Sequence[Stamp], copy: bool
    ) -> Iterator[Problem]:
        tag, now = page.language.tag, source.outline.sections
        languages = self.language_pair(page.language)
        if tag not in self._comparisons:
            name = f"comparisons of {tag} with {source.language.tag}"
            self._comparisons[tag] = CachedTable(self._cache, name, PageComparison)
        # The last letter of a name tells .md from .mdx, which are read differently.
        contents = f"{page.digest[:24]}{page.name[-1]} {source.digest[:24]}{source.name[-1]}"
        circumstances = f"{copy:d}{languages.carries_keywords:d}{not page.record:d}"
        key = f"{contents} {circumstances} {fingerprint(baseline) if baseline else ''}"
        slots = partial(compare_sections, baseline or now, now)
        comparison = self._comparisons[tag].get(key, lambda: _compare(page, source, slots(), languages, copy))
        told = comparison.problems
        if not self._has_plainly_sound_links(page, source):
            about_links = list(link_problems(self.links, page, source, comparison.matches(slots())))
            told = _without_lost_links(told, about_links) + about_links
        yield from told
        if self.glossary(page.language).terms and not copy:
            key += self.glossary(page.language).digest
            compare = partial(self._terms, page, source, comparison)
            yield from self._comparisons[tag].get(key, lambda: compare(slots())).problems
        if copy:
            yield Problem("untranslated", 1, Feedback.PAGE_UNTRANSLATED(), Feedback.TRANSLATE(), "warning")

    def _terms(self, page: Page, source: Page, told: PageComparison, slots: list[Slot]) -> PageComparison:
        """Passes over text that is outdated, or that the other rules have `told` the translator to redo."""
        undone = {index for problem in told.problems for index, share in problem.undone if share >= 1}
        lines = {problem.line for problem in told.problems if problem.undone and problem.text}
        glossary, languages = self.glossary(page.language), self.language_pair(page.language)
        extra = {index for slot, index in told.pairs if slot is None}
        found: list[Problem] = []
        for slot, index in told.matches(slots):
            if slot and not (slot.changed or slot.index is None or slot.index in undone or index is None):
                # The text under an extra heading belongs to the section before it.
                parts = [page.parts[n] for n in (index, *takewhile(extra.__contains__, count(index + 1)))]
                found += glossary.problems([source.parts[slot.index]], parts, languages)
        return PageComparison([], [problem for problem in found if problem.line not in lines])

    def _has_plainly_sound_links(self, page: Page, source: Page) -> bool:
        """The usual case, which needs no pairing of sections."""
        return (
            page.outline.skeleton == source.outline.skeleton
            and not (source.outline.labels and page.outline.undefined_labels)
            and not any(self.links.fault(page, link.target) for link in page.outline.links)
        )

    def _pairing_problems(self, page: Page) -> Iterator[Problem]:
        tree = self.tree
        declared = page.outline.declared_source
        if (
            declared
            and "://" not in declared
            and not tree.source_index.named(declared, page.language, page.name)
        ):
            yield Problem(
                "source-unknown",
                1,
                Feedback.SOURCE_UNKNOWN(declared),
                Feedback.CORRECT_OR_REMOVE(),
                "warning",
            )
        claims = tree.claims[page.language.tag]
        # Only the strongest of the rivals has been given the source.
        name = page.source or next((name for name, pages in claims.items() if page in pages), "")
        rivals = [other for other in claims.get(name, [])[:4] if other.path != page.path]
        if rivals:
            others = ", ".join(shown_place(tree, other) for other in rivals)
            message = Feedback.CLAIMED_TWICE(others, shown_place(tree, tree.sources[name]))
            yield Problem("source-claimed-twice", 1, message, Feedback.DELETE_ONE())
        elif not page.source:
            likely = self.likely_source(page)
            name = shown_place(tree, likely) if likely else "SOURCE"
            fix = Feedback.SETTLE(f"specmill translations mark --source {name} {shown_place(tree, page)}")
            yield Problem(
                "orphan", 1, Feedback.LIKELY_SOURCE(name) if likely else Feedback.NO_SOURCE(), fix, "warning"
            )


@lru_cache(maxsize=1)
def inspector_of(tree: Tree) -> Inspector:
    """The one that all who work on this tree share."""
    return Inspector(tree)


@lru_cache(maxsize=4096)
def shown_place(tree: Tree, page: Page) -> str:
    """A page's path from the repo's root, as text whatever the locale."""
    return as_text(tree.repo.relative(page.path))


def _compare(
    page: Page, source: Page, slots: list[Slot], languages: LanguagePair, copy: bool
) -> PageComparison:
    # The rules are not loaded while the cache knows every pair of pages.
    from specmill.translations.compare.page import compare_page

    return compare_page(page, source, slots, languages, is_copy=copy)


def _keywords(page: Page) -> int:
    return sum(section.facts.keywords for section in page.outline.sections)


def _without_lost_links(problems: list[Problem], about_links: list[Problem]) -> list[Problem]:
    """A link that is gone takes its web address along, which needs no finding of its own."""
    lost = {problem.message.parts[0] for problem in about_links if problem.rule.endswith("-missing")}
    return [
        problem
        for problem in problems
        if problem.rule != "url-missing" or problem.message.parts[0] not in lost
    ]
