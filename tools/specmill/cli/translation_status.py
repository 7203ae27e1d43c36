"""Prints the translation report for people: a table of the languages, and each one's to-do list.

Runs `translations status`.
"""

import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import click

from specmill.cli import output
from specmill.cli.options import Format, current_repo
from specmill.cli.output import has_errors, printable, shown_path
from specmill.core import markdown
from specmill.core.findings import Finding
from specmill.core.phrases import counted, first_few
from specmill.docs.languages import HOW_TO_START
from specmill.docs.tree import read_tree
from specmill.repo.settings import State
from specmill.translations.report import LanguageReport, PageReport, StatusReport
from specmill.translations.rules.findings import in_file
from specmill.translations.states import state_finding

STATES: tuple[State, ...] = ("current", "outdated", "unverified", "missing", "orphan")

_COLOURS = {
    "current": "green",
    "outdated": "yellow",
    "unverified": "cyan",
    "missing": "red",
    "orphan": "magenta",
}
_MOST_HEADINGS = 6
_MOST_GENERAL_FINDINGS = 3


class _Task(NamedTuple):
    """One item of a to-do list."""

    label: str
    path: str
    notes: str
    findings: list[Finding]


def findings_of(report: StatusReport, language: LanguageReport) -> list[Finding]:
    """The findings of the language's pages and of its schema.po."""
    in_pages = [finding for page in language.pages for finding in _page_findings(report, page)]
    return in_pages + language.descriptions.located(report.tree)


def print_text(report: StatusReport, failing: Sequence[Finding], *, to_do: bool, with_findings: bool) -> None:
    """`failing` are the findings that fail a gate, which even the short report lists."""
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
    for title, tasks in _lists(report) if to_do else ():
        click.secho(title, bold=True)
        for label, path, notes, findings in tasks:
            line = printable(f"{path}  {notes}".rstrip())
            click.echo(f"  {click.style(f'{label:10}', fg=_COLOURS.get(label))} {line}")
            for finding in findings if with_findings else ():
                click.echo(textwrap.indent(output.as_text(finding), " " * 13))
        click.echo()
    listed = _listed_problems(report, failing, to_do)
    for finding in listed if with_findings else ():
        click.echo(output.as_text(finding))
    for line in _advice(report, listed, to_do):
        click.echo(line)


def as_markdown(report: StatusReport, failing: Sequence[Finding], *, to_do: bool) -> Iterator[str]:
    yield "## Translations\n"
    if report.languages:
        header, *rows = _table(report)
        for cells in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
            yield f"| {' | '.join(cells)} |"
    for title, tasks in _lists(report) if to_do else ():
        yield f"\n### {title}\n"
        for label, path, notes, findings in tasks:
            yield f"- [ ] **{label}** {markdown.code_span(path)} {markdown.escape(notes)}".rstrip()
            yield from (f"    {output.as_markdown(finding)}" for finding in findings)
    listed = _listed_problems(report, failing, to_do)
    if listed:
        yield "\n### Problems\n"
        yield from map(output.as_markdown, listed)
    yield from (f"\n{line}" for line in _advice(report, listed, to_do))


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
        "Reviewed": [f"{each.summary.share(each.summary.words_reviewed):g}%" for each in languages],
    }
    columns |= counts | {title: cells for title, cells in rare.items() if any(cells)}
    columns["Errors"] = [each.errors for each in languages]
    coverages = [each.descriptions.coverage for each in languages]
    if any(not covered or covered.total for covered in coverages):
        columns["Schema"] = [f"{covered.percent:g}%" if covered else "?" for covered in coverages]
    if any(map(_to_review, languages)):
        columns["To review"] = [_to_review(each) or 0 for each in languages]
    return [list(columns), *([str(cell) for cell in row] for row in zip(*columns.values(), strict=True))]


def _to_review(language: LanguageReport) -> str:
    """How many pages and descriptions are a machine's. Empty if none are."""
    counts = {"page": len(language.to_review), "description": language.descriptions_to_review}
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def _page_findings(report: StatusReport, page: PageReport) -> list[Finding]:
    return in_file(page.findings, report.tree.repo.root / (page.path or ""))


def _lists(report: StatusReport) -> Iterator[tuple[str, list[_Task]]]:
    """Each language's to-do list, and what awaits a person's review, under their titles."""
    for language in report.languages:
        tasks = _tasks(report, language)
        reviews = [(page.path or "", counted(page.summary.words, "word")) for page in language.to_review]
        if language.descriptions_to_review:
            reviews.append(
                (language.descriptions.path, counted(language.descriptions_to_review, "description"))
            )
        if tasks or not reviews:
            yield f"{'To do' if tasks else 'Nothing to do'} in {language.tag}", tasks
        if reviews:
            root = report.tree.repo.root
            tasks = [_Task("machine", shown_path(root / path), size, []) for path, size in reviews]
            yield f"To review in {language.tag}", tasks


def _tasks(report: StatusReport, language: LanguageReport) -> list[_Task]:
    return [*(_page_task(report, page) for page in language.to_do), *_schema_task(report, language)]


def _page_task(report: StatusReport, page: PageReport) -> _Task:
    notes = ["in progress"] if page.in_progress else []
    if page.summary.words_left:
        notes.append(counted(page.summary.words_left, "word"))
    if page.changed:
        notes.append(f"changed: {first_few(page.changed, _MOST_HEADINGS)}")
    path = shown_path(report.tree.repo.root / (page.path or page.source or ""))
    return _Task(page.state, path, "; ".join(notes), _page_findings(report, page))


def _schema_task(report: StatusReport, language: LanguageReport) -> Iterator[_Task]:
    review, covered = language.descriptions, language.descriptions.coverage
    notes = []
    if covered and covered.translated < covered.total:
        left = f"{covered.total - covered.translated} of {counted(covered.total, 'description')}"
        notes.append(f"{left} ({counted(covered.words_left, 'word')})")
        notes += [f"{covered.fuzzy} fuzzy"] if covered.fuzzy else []
    if notes or review.findings:
        path = shown_path(report.tree.repo.root / review.path)
        yield _Task("schema", path, "; ".join(notes), review.located(report.tree))


def _listed_problems(report: StatusReport, failing: Sequence[Finding], to_do: bool) -> list[Finding]:
    """Findings that belong to no page can explain the table, so the short report has the worst few."""
    general = sorted(report.findings, key=lambda finding: finding.level != "error")
    return list(dict.fromkeys([*(general if to_do else general[:_MOST_GENERAL_FINDINGS]), *failing]))


def _advice(report: StatusReport, listed: Sequence[Finding], to_do: bool) -> Iterator[str]:
    for notice in report.preparing_notices():
        yield f"{notice.message} {notice.fix or ''}".rstrip()
    if to_do:
        yield from _ways_to_work(report)
        return
    of_languages = (finding for language in report.languages for finding in findings_of(report, language))
    levels = Counter(finding.level for finding in {*report.findings, *of_languages}.difference(listed))
    if hidden := [counted(levels[level], level) for level in ("error", "warning") if levels[level]]:
        yield f"{' and '.join(hidden)} not shown. `specmill check` lists them all."
    unfinished = [each for each in report.languages if _tasks(report, each) or _to_review(each)]
    if unfinished:
        first = max(unfinished, key=lambda each: (not each.preparing, each.errors, each.summary.words_left))
        yield f"Next, list a language's work with `specmill translations status --lang {first.tag}`."
    elif report.languages:
        yield "Nothing to do."
    else:
        yield f"There are no translations yet. Start a language with {HOW_TO_START}."


def _ways_to_work(report: StatusReport) -> Iterator[str]:
    languages, states = report.languages, {row.state for row in report.rows}
    tag = languages[0].tag if len(languages) == 1 else "L"
    if "outdated" in states:
        yield "Run `specmill translations sync` first, then see what changed with `diff PATH`."
    if any(_tasks(report, language) for language in languages):
        export = f"specmill translations export --lang {tag} --out {tag}.po"
        yield f"To translate it all in one file, run `{export}`, and later `import {tag}.po`."
    if "missing" in states:
        yield f"Or start a single page with `specmill translations new --lang {tag} PATH`."
    if states - {"current"}:
        yield "When a page matches its source, run `specmill translations mark PATH`."
    if any(language.to_review for language in languages):
        yield (
            "When you have reviewed a page, run `specmill translations mark --human PATH`, "
            "or `import --human` a file that holds the whole page."
        )
    if any(language.descriptions_to_review for language in languages):
        command = f"specmill translations update-po --human --lang {tag}"
        yield f"When you have reviewed the descriptions, run `{command}`."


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
                    for each in language.descriptions.located(report.tree)
                ),
            )
        ],
    }


def _language_as_json(report: StatusReport, language: LanguageReport) -> dict[str, Any]:
    summary, covered = language.summary, language.descriptions.coverage
    findings = [_problem_as_json(finding) for finding in language.descriptions.findings]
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
        "descriptions": covered and {**asdict(covered), "percent": covered.percent, "problems": findings},
    }


def _page_as_json(tag: str, page: PageReport) -> dict[str, Any]:
    return {
        "lang": tag,
        "source": page.source,
        "path": page.path,
        "state": page.state,
        "changed": page.changed,
        "problems": [_problem_as_json(finding) for finding in page.findings],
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


def _problem_as_json(finding: Finding) -> dict[str, Any]:
    return {
        "level": finding.level,
        "rule": finding.rule,
        "line": finding.line,
        "message": finding.message,
        "fix": finding.fix,
        "source_line": finding.source_line,
        "source_text": finding.source_text,
        "text": finding.text,
    }
