"""The full report: each page's state and problems, each language's totals, and what to do first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import INDEX_STEMS, Language
from specmill.docs.page import stem, version_of
from specmill.docs.tree import Tree
from specmill.repo.root import DATE, Repo
from specmill.translations.po.catalog import Coverage, coverage
from specmill.translations.po.descriptions import schema_descriptions
from specmill.translations.status.history import open_history
from specmill.translations.status.inspector import Inspector
from specmill.translations.status.states import Row, Summary, page_states, summarize

_URGENCY = {"outdated": 0, "missing": 1, "orphan": 2, "unverified": 3, "current": 4}


@dataclass(frozen=True)
class LanguageReport:
    language: Language
    summary: Summary
    errors: int
    in_progress: int
    descriptions: Coverage | None
    """None where its PO file cannot be read."""


def _history_notice(repo: Repo) -> list[Finding]:
    with open_history(repo) as history:
        if not (history and history.shallow):
            return []
    message = "This clone is shallow, so a page that was never marked may be outdated and not show it."
    return [Finding("history-shallow", message, fix="Run `git fetch --unshallow`.", level="notice")]


class Report:
    def __init__(self, tree: Tree, languages: Sequence[Language]) -> None:
        self.tree = tree
        self.inspector = Inspector(tree)
        self.rows = page_states(tree, languages)
        self.problems = {row: self.inspector.problems(row) for row in self.rows}
        if tree.save_cache:
            self.inspector.save_cache()
        descriptions, unreadable = schema_descriptions(tree.repo, tree.save_cache)
        self.findings: list[Finding] = [*tree.findings, *unreadable]
        """What belongs to no one row."""
        if any(row.state == "unverified" for row in self.rows):
            self.findings += _history_notice(tree.repo)
        self.languages: list[LanguageReport] = []
        summaries = summarize(self.rows)
        for language in languages:
            try:
                covered = coverage(tree.repo, language, descriptions)
            except SpecmillError as error:
                covered = None
                self.findings.append(error.finding)
            rows = [row for row in self.rows if row.language == language.tag]
            self.languages.append(
                LanguageReport(
                    language,
                    summaries.get(language.tag) or Summary(Counter(), 0, 0),
                    sum(self.errors(row) for row in rows),
                    sum(bool(row.page and row.page.in_progress) for row in rows),
                    covered,
                )
            )

    def errors(self, row: Row) -> int:
        return sum(finding.level == "error" for finding in self.problems[row])

    def all_findings(self) -> list[Finding]:
        return [*self.findings, *(finding for row in self.rows for finding in self.problems[row])]

    def to_do(self, language: Language) -> list[Row]:
        """Broken pages, then those that mislead (outdated), then those that are missing. Among equals: the
        home page, the specification, then the pages that most others link to. Old versions come last."""
        dated = {version for name in self.tree.sources if DATE.fullmatch(version := version_of(name) or "")}
        superseded = dated - {max(dated, default="")}

        def importance(row: Row) -> tuple[object, ...]:
            return (
                not self.errors(row),
                version_of(row.name) in superseded,
                _URGENCY["missing" if row.copy else row.state],
                stem(row.name).lower() not in INDEX_STEMS,
                not version_of(row.name),
                -self._linked_from[row.name],
                row.name,
            )

        def needs_work(row: Row) -> bool:
            return row.state != "current" or bool(self.problems[row] or (row.page and row.page.in_progress))

        return sorted(
            (row for row in self.rows if row.language == language.tag and needs_work(row)), key=importance
        )

    @cached_property
    def _linked_from(self) -> Counter[str]:
        resolve = self.inspector.links.resolve
        return Counter(
            name
            for source in self.tree.sources.values()
            for name in {resolve(source, link.target).name for link in source.outline.links} - {source.name}
        )
