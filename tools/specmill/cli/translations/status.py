"""Runs `translations status`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import click

from specmill.cli import output
from specmill.cli.options import Format, current_repo
from specmill.cli.output import has_errors
from specmill.cli.translations.table import STATES, as_markdown, findings_of, print_text
from specmill.core.findings import Finding
from specmill.core.phrases import plain
from specmill.core.words import counted
from specmill.docs.tree import read_tree
from specmill.translations.compare.problem import Problem
from specmill.translations.report import LanguageReport, PageReport, StatusReport
from specmill.translations.status.states import state_finding


def run_status(
    tags: Sequence[str], fail_on: Sequence[str], min_complete: float, output_format: Format
) -> None:
    tree = read_tree(current_repo())
    chosen = list(dict.fromkeys(map(tree.languages.require_other, tags)))
    report = StatusReport(tree, chosen or tree.languages.others)
    # A language that is being prepared counts only where it is asked for by name.
    gated = [language for language in report.languages if chosen or not language.preparing]
    # A to-do list already has all that fails.
    failing = [] if chosen else list(_failing(report, gated, fail_on))
    if output_format == "json":
        output.print_json(_as_json(report))
    elif output_format == "markdown":
        click.echo("\n".join(as_markdown(report, failing, to_do=bool(chosen))))
    else:
        if output_format == "github":
            for finding in _annotations(report, gated, fail_on):
                click.echo(output.as_github(finding))
        print_text(report, failing, to_do=bool(chosen), with_findings=output_format == "text")
    failures = list(_failures(report, gated, fail_on, min_complete))
    if failures:
        click.echo(f"Failed: {'; '.join(failures)}.", err=True)
        click.get_current_context().exit(1)


def _failures(
    report: StatusReport, gated: list[LanguageReport], fail_on: Sequence[str], min_complete: float
) -> Iterator[str]:
    tags = {language.tag for language in gated}
    for gate in fail_on:
        count = sum(row.counts_as([gate]) for row in report.rows if row.language in tags)
        if count:
            yield f"{counted(count, 'page')} {gate}"
    if "error" in fail_on and (has_errors(report.findings) or any(language.errors for language in gated)):
        yield "there are errors"
    for language in gated:
        if language.summary.percent < min_complete:
            yield f"{language.tag} is at {language.summary.percent:g}%, under {min_complete:g}%"


def _failing(
    report: StatusReport, gated: list[LanguageReport], fail_on: Collection[str]
) -> Iterator[Finding]:
    """Each page and each error that `--fail-on` forbids."""
    tags = {language.tag for language in gated}
    for row in report.rows:
        if row.counts_as(fail_on) and row.language in tags:
            yield state_finding(report.tree, row)
    if "error" in fail_on:
        findings = [*report.findings, *(each for language in gated for each in findings_of(report, language))]
        yield from (finding for finding in findings if finding.level == "error")


def _annotations(
    report: StatusReport, gated: list[LanguageReport], failing: Collection[str]
) -> Iterator[Finding]:
    yield from report.findings
    for language in report.languages:
        yield from findings_of(report, language)
    tags = {language.tag for language in gated}
    for row in report.rows:
        if row.counts_as(failing) and row.language in tags:
            yield state_finding(report.tree, row)
        elif row.state == "outdated":
            yield replace(state_finding(report.tree, row), level="notice")


def _as_json(report: StatusReport) -> dict[str, Any]:
    return {
        "base": report.tree.languages.base.tag,
        "languages": [_language_as_json(report, language) for language in report.languages],
        "pages": [
            _page_as_json(language.tag, page) for language in report.languages for page in language.pages
        ],
        "findings": [
            output.as_json(finding)
            for finding in (
                *report.findings,
                *(
                    each
                    for language in report.languages
                    for each in language.descriptions.findings(report.tree)
                ),
            )
        ],
    }


def _language_as_json(report: StatusReport, language: LanguageReport) -> dict[str, Any]:
    summary, covered = language.summary, language.descriptions.coverage
    problems = [_problem_as_json(problem) for problem in language.descriptions.problems]
    return {
        "lang": language.tag,
        "percent": summary.percent,
        "verified_percent": summary.share(summary.words_verified),
        "reviewed_percent": summary.share(summary.words_reviewed),
        "words": summary.words,
        "words_left": summary.words_left,
        "words_verified": summary.words_verified,
        "words_reviewed": summary.words_reviewed,
        **{state: summary.counts.get(state, 0) for state in STATES},
        "in_progress": language.in_progress,
        "awaiting_review": len(language.to_review),
        "errors": language.errors,
        "preparing": language.preparing,
        "complete": report.is_complete(language),
        "descriptions": covered and {**asdict(covered), "percent": covered.percent, "problems": problems},
    }


def _page_as_json(tag: str, page: PageReport) -> dict[str, Any]:
    return {
        "lang": tag,
        "source": page.source,
        "path": page.path,
        "state": page.state,
        "changed": page.changed,
        "problems": [_problem_as_json(problem) for problem in page.problems],
        "words": page.summary.words,
        "words_left": page.summary.words_left,
        "words_verified": page.summary.words_verified,
        "words_reviewed": page.summary.words_reviewed,
        "fingerprint": page.fingerprint,
        "copy": page.copy,
        "in_progress": page.in_progress,
        "machine": page.machine,
        "awaits_review": page.awaits_review,
        "likely_source": page.likely_source,
    }


def _problem_as_json(problem: Problem) -> dict[str, Any]:
    return {
        "level": problem.level,
        "rule": problem.rule,
        "line": problem.line,
        "message": problem.in_english,
        "fix": problem.fix and plain(problem.fix),
        "source_line": problem.source_line,
        "source_text": problem.source_text,
        "text": problem.text,
    }
