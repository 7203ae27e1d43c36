"""Prints the translation report for people: a table of the languages, and each one's to-do list."""

import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import click

from specmill.cli import output
from specmill.cli.output import printable, shown_path
from specmill.core import markdown
from specmill.core.findings import Finding
from specmill.core.words import counted
from specmill.repo.settings.translations import State
from specmill.translations.report import LanguageReport, PageReport, StatusReport

STATES: tuple[State, ...] = ("current", "outdated", "unverified", "missing", "orphan")

_COLOURS = {
    "current": "green",
    "outdated": "yellow",
    "unverified": "cyan",
    "missing": "red",
    "orphan": "magenta",
}
_MOST_HEADINGS = 6


class _Task(NamedTuple):
    """One item of a to-do list."""

    label: str
    path: str
    notes: str
    findings: list[Finding]


def findings_of(report: StatusReport, language: LanguageReport) -> list[Finding]:
    """The problems of the language's pages and of its schema.po."""
    in_pages = [finding for page in language.pages for finding in _page_findings(report, page)]
    return in_pages + language.descriptions.findings(report.tree)


def print_text(report: StatusReport, *, to_do: bool, with_findings: bool) -> None:
    # Slow to import, and not needed for JSON.
    from rich.console import Console
    from rich.table import Column, Table

    if report.languages:
        (first, *titles), *rows = _table(report)
        table = Table(first, *(Column(title, justify="right") for title in titles), box=None, pad_edge=False)
        for cells in rows:
            table.add_row(*cells)
        Console(markup=False, highlight=False, width=200).print(table)
        click.echo()
    for language in report.languages if to_do else ():
        tasks = _tasks(report, language)
        click.secho(f"{'To do' if tasks else 'Nothing to do'} in {language.tag}", bold=True)
        for label, path, notes, findings in tasks:
            line = printable(f"{path}  {notes}".rstrip())
            click.echo(f"  {click.style(f'{label:10}', fg=_COLOURS.get(label))} {line}")
            for finding in findings if with_findings else ():
                click.echo(textwrap.indent(output.as_text(finding), " " * 13))
        click.echo()
    for finding in _listed_problems(report, to_do) if with_findings else ():
        click.echo(output.as_text(finding))
    for line in _advice(report, to_do):
        click.echo(line)


def as_markdown(report: StatusReport, *, to_do: bool) -> Iterator[str]:
    yield "## Translations\n"
    if report.languages:
        header, *rows = _table(report)
        for cells in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
            yield f"| {' | '.join(cells)} |"
    else:
        yield "There are no translations yet."
    for language in report.languages if to_do else ():
        yield f"\n### To do in {language.tag}\n"
        for label, path, notes, findings in _tasks(report, language):
            yield f"- [ ] **{label}** {markdown.code_span(path)} {markdown.escape(notes)}".rstrip()
            yield from (f"    {output.as_markdown(finding)}" for finding in findings)
    listed = _listed_problems(report, to_do)
    if listed:
        yield "\n### Problems\n"
        yield from map(output.as_markdown, listed)


def _table(report: StatusReport) -> list[list[str]]:
    """The header, then a row for each language. A column of rare things shows only if it has any."""
    languages, names = report.languages, {each.tag: each.name for each in report.tree.languages}
    counts = {state.title(): [each.summary.counts.get(state, 0) for each in languages] for state in STATES}
    rare = {title: counts.pop(title) for title in ("Unverified", "Orphan")}
    rare["In progress"] = [each.in_progress for each in languages]
    columns: dict[str, list[Any]] = {
        "Language": [
            f"{each.tag} {names[each.tag]}{' (preparing)' if each.preparing else ''}" for each in languages
        ],
        "Done": [f"{each.summary.percent:g}%" for each in languages],
        "Words left": [f"{each.summary.words_left:,}" for each in languages],
    }
    if any(each.summary.words_reusable for each in languages):
        columns["Reusable"] = [f"{each.summary.words_reusable:,}" for each in languages]
    columns["Verified"] = [f"{each.summary.verified_percent:g}%" for each in languages]
    columns |= counts | {title: cells for title, cells in rare.items() if any(cells)}
    columns["Errors"] = [each.errors for each in languages]
    coverages = [each.descriptions.coverage for each in languages]
    if any(not covered or covered.total for covered in coverages):
        columns["Schema"] = [f"{covered.percent:g}%" if covered else "?" for covered in coverages]
    return [list(columns), *([str(cell) for cell in row] for row in zip(*columns.values(), strict=True))]


def _page_findings(report: StatusReport, page: PageReport) -> list[Finding]:
    return [problem.finding(report.tree.repo.root / (page.path or "")) for problem in page.problems]


def _tasks(report: StatusReport, language: LanguageReport) -> list[_Task]:
    return [*(_page_task(report, page) for page in language.to_do), *_schema_task(report, language)]


def _page_task(report: StatusReport, page: PageReport) -> _Task:
    notes = ["in progress"] if page.in_progress else []
    if page.words_left:
        notes.append(counted(page.words_left, "word"))
    if page.words_reusable:
        notes.append(f"{counted(page.words_reusable, 'word')} to reuse")
    changed = [heading for heading in page.changed if heading not in page.moved]
    for label, headings in (("changed", changed), ("moved", page.moved)):
        if headings:
            more = f" and {len(headings) - _MOST_HEADINGS} more" if len(headings) > _MOST_HEADINGS else ""
            notes.append(f"{label}: {', '.join(headings[:_MOST_HEADINGS])}{more}")
    path = shown_path(report.tree.repo.root / (page.path or page.source or ""))
    return _Task(page.state, path, "; ".join(notes), _page_findings(report, page))


def _schema_task(report: StatusReport, language: LanguageReport) -> Iterator[_Task]:
    review, covered = language.descriptions, language.descriptions.coverage
    notes = []
    if covered and covered.translated < covered.total:
        left = f"{covered.total - covered.translated} of {counted(covered.total, 'description')}"
        notes.append(f"{left} ({counted(covered.words_left, 'word')})")
        notes += [f"{covered.fuzzy} fuzzy"] if covered.fuzzy else []
        notes += (
            [f"first run `specmill translations update-po --lang {language.tag}`"] if covered.stale else []
        )
    if notes or review.problems:
        path = shown_path(report.tree.repo.root / review.path)
        yield _Task("schema", path, "; ".join(notes), review.findings(report.tree))


def _advice(report: StatusReport, to_do: bool) -> Iterator[str]:
    states = {row.state for row in report.rows}
    if not report.languages:
        example = report.tree.layout.place("LANG", "index.md")
        yield f"There are no translations yet. Start a language with `specmill translations new {example}`."
    elif not to_do:
        findings = (finding for language in report.languages for finding in findings_of(report, language))
        warnings = sum(finding.level == "warning" for finding in findings)
        if warnings:
            yield f"{counted(warnings, 'warning')} not shown."
        yield "For a language's to-do list, run `specmill translations status --lang L`."
    else:
        if "missing" in states:
            tag = next(row.language for row in report.rows if row.state == "missing")
            yield f"Start a missing page with `specmill translations new --lang {tag} PATH`."
        if any(page.moved and page.path for language in report.languages for page in language.pages):
            yield "Bring moved sections into place with `specmill translations sync`."
        if "outdated" in states:
            yield "See what changed with `specmill translations diff PATH`."
        if states - {"current"}:
            yield "When a page matches its source, run `specmill translations mark PATH`."


def _listed_problems(report: StatusReport, to_do: bool) -> list[Finding]:
    findings = (finding for language in report.languages for finding in findings_of(report, language))
    return [
        *report.findings,
        *(() if to_do else (finding for finding in findings if finding.level == "error")),
    ]
