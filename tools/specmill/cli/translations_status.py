"""Runs `translations status`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import click

from specmill.cli import output
from specmill.cli.options import Format, current_repo
from specmill.cli.output import counted, has_errors, printable, shown_path
from specmill.core import markdown
from specmill.core.findings import Finding
from specmill.docs.tree import read_tree
from specmill.repo.settings.translations import State
from specmill.translations.po.catalog import catalog_path
from specmill.translations.report import LanguageReport, Report
from specmill.translations.status.gates import state_findings
from specmill.translations.status.states import Row

_STATES: tuple[State, ...] = ("current", "outdated", "unverified", "missing", "orphan")
_COLOURS = {
    "current": "green",
    "outdated": "yellow",
    "unverified": "cyan",
    "missing": "red",
    "orphan": "magenta",
}
_MOST_HEADINGS = 6


def status(tags: Sequence[str], fail_on: Sequence[str], min_complete: float, output_format: Format) -> None:
    tree = read_tree(current_repo())
    chosen = list(dict.fromkeys(map(tree.languages.require_other, tags)))
    report = Report(tree, chosen or tree.languages.others)
    _print_report(report, output_format, to_do=bool(chosen), failing=fail_on)
    failures = [
        f"{counted(count, 'page')} {gate}"
        for gate in fail_on
        if (count := sum(row.counts_as([gate]) for row in report.rows))
    ]
    if "error" in fail_on and has_errors(report.all_findings()):
        failures.append("there are errors")
    failures += [
        f"{each.language.tag} is at {each.summary.percent:g}%, under {min_complete:g}%"
        for each in report.languages
        if each.summary.percent < min_complete
    ]
    if failures:
        click.echo(f"Failed: {'; '.join(failures)}.", err=True)
        click.get_current_context().exit(1)


def _print_report(report: Report, output_format: Format, *, to_do: bool, failing: Collection[str]) -> None:
    if output_format == "json":
        output.print_json(_as_json(report))
    elif output_format == "markdown":
        click.echo("\n".join(_as_markdown(report, to_do)))
    else:
        if output_format == "github":
            _print_annotations(report, failing)
        _print_text(report, to_do, with_findings=output_format == "text")


def _as_json(report: Report) -> dict[str, Any]:
    relative = report.tree.repo.relative

    def row_json(row: Row) -> dict[str, Any]:
        likely = report.inspector.likely_source(row.page) if row.page and not row.source else None
        return {
            "lang": row.language,
            "source": row.source and relative(row.source.path),
            "path": row.page and relative(row.page.path),
            "state": row.state,
            "changed": row.changed,
            "problems": [
                {name: getattr(finding, name) for name in ("level", "rule", "line", "message", "fix")}
                for finding in report.problems[row]
            ],
            "words": row.words,
            "words_left": row.words_left,
            "copy": row.copy,
            "in_progress": bool(row.page and row.page.in_progress),
            "machine": bool(row.page and row.page.machine),
            "likely_source": likely and relative(likely.path),
        }

    return {
        "base": report.tree.languages.base.tag,
        "languages": [
            {
                "lang": each.language.tag,
                "percent": each.summary.percent,
                "words": each.summary.words,
                "words_left": each.summary.words_left,
                **{state: each.summary.counts[state] for state in _STATES},
                "in_progress": each.in_progress,
                "errors": each.errors,
                "descriptions": each.descriptions
                and {**asdict(each.descriptions), "percent": each.descriptions.percent},
            }
            for each in report.languages
        ],
        "pages": [row_json(row) for row in report.rows],
        "findings": [output.as_json(finding) for finding in report.findings],
    }


def _table(report: Report) -> list[list[str]]:
    """The header, then a row for each language. A column of rare things shows only if it has any."""
    languages = report.languages
    rare = {
        "Unverified": [each.summary.counts["unverified"] for each in languages],
        "Orphan": [each.summary.counts["orphan"] for each in languages],
        "In progress": [each.in_progress for each in languages],
    }
    columns: dict[str, list[Any]] = {
        "Language": [f"{each.language.tag} {each.language.name}" for each in languages],
        "Done": [f"{each.summary.percent:g}%" for each in languages],
        "Words left": [f"{each.summary.words_left:,}" for each in languages],
        "Current": [each.summary.counts["current"] for each in languages],
        "Outdated": [each.summary.counts["outdated"] for each in languages],
        "Missing": [each.summary.counts["missing"] for each in languages],
        **{title: counts for title, counts in rare.items() if any(counts)},
        "Errors": [each.errors for each in languages],
    }
    if any(not each.descriptions or each.descriptions.total for each in languages):
        columns["Schema"] = [
            f"{each.descriptions.percent:g}%" if each.descriptions else "?" for each in languages
        ]
    return [list(columns), *([str(cell) for cell in row] for row in zip(*columns.values(), strict=True))]


def _task(row: Row) -> tuple[str, str]:
    """The file that a to-do item is about, and what is to be done there."""
    page = row.page or row.source
    assert page
    notes = ["in progress"] if row.page and row.page.in_progress else []
    if row.words_left:
        notes.append(counted(row.words_left, "word"))
    if changed := row.changed:
        more = f" and {len(changed) - _MOST_HEADINGS} more" if len(changed) > _MOST_HEADINGS else ""
        notes.append(f"changed: {', '.join(changed[:_MOST_HEADINGS])}{more}")
    return shown_path(page.path), "; ".join(notes)


def _schema_task(report: Report, each: LanguageReport) -> tuple[str, str] | None:
    covered = each.descriptions
    if not covered or covered.translated == covered.total:
        return None
    left = f"{covered.total - covered.translated} of {counted(covered.total, 'description')}"
    notes = [f"{left} ({counted(covered.words_left, 'word')})"]
    notes += [f"{covered.fuzzy} fuzzy"] if covered.fuzzy else []
    notes += (
        [f"first run `specmill translations update-po --lang {each.language.tag}`"] if covered.stale else []
    )
    return shown_path(catalog_path(report.tree.repo, each.language)), "; ".join(notes)


def _advice(report: Report, to_do: bool) -> Iterator[str]:
    states = {row.state for row in report.rows}
    if not report.languages:
        yield "There are no translations yet. Start a language with `specmill translations new docs/LANG`."
    elif not to_do:
        if warnings := sum(
            finding.level == "warning" for row in report.rows for finding in report.problems[row]
        ):
            yield f"{counted(warnings, 'warning')} not shown."
        yield "For a language's to-do list, run `specmill translations status --lang L`."
    else:
        if "missing" in states:
            tag = next(row.language for row in report.rows if row.state == "missing")
            yield f"Start a missing page with `specmill translations new --lang {tag} PATH`."
        if "outdated" in states:
            yield "See what changed with `specmill translations diff PATH`."
        if states - {"current"}:
            yield "When a page matches its source, run `specmill translations mark PATH`."


def _listed_problems(report: Report, to_do: bool) -> list[Finding]:
    errors = (each for row in report.rows for each in report.problems[row] if each.level == "error")
    return [*report.findings, *(() if to_do else errors)]


def _print_text(report: Report, to_do: bool, with_findings: bool) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    if report.languages:
        (first, *titles), *rows = _table(report)
        table = Table(first, *(Column(title, justify="right") for title in titles), box=None, pad_edge=False)
        for cells in rows:
            table.add_row(*cells)
        Console(markup=False, highlight=False, width=200).print(table)
        click.echo()
    for each in report.languages if to_do else ():
        tasks, schema_task = report.to_do(each.language), _schema_task(report, each)
        click.secho(
            f"{'To do' if tasks or schema_task else 'Nothing to do'} in {each.language.tag}", bold=True
        )
        for row in tasks:
            click.echo(f"  {click.style(f'{row.state:10}', fg=_COLOURS[row.state])} {_line(*_task(row))}")
            for finding in report.problems[row] if with_findings else ():
                click.echo(f"{'':13}{output.as_text(finding)}")
        if schema_task:
            click.echo(f"  {'schema':10} {_line(*schema_task)}")
        click.echo()
    for finding in _listed_problems(report, to_do) if with_findings else ():
        click.echo(output.as_text(finding))
    for line in _advice(report, to_do):
        click.echo(line)


def _line(path: str, notes: str) -> str:
    return printable(f"{path}  {notes}".rstrip())


def _as_markdown(report: Report, to_do: bool) -> Iterator[str]:
    def item(label: str, path: str, notes: str) -> str:
        return f"- [ ] **{label}** {markdown.code_span(path)} {markdown.escape(notes)}".rstrip()

    yield "## Translations\n"
    if report.languages:
        header, *rows = _table(report)
        for cells in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
            yield f"| {' | '.join(cells)} |"
    else:
        yield "There are no translations yet."
    for each in report.languages if to_do else ():
        yield f"\n### To do in {each.language.tag}\n"
        for row in report.to_do(each.language):
            yield item(row.state, *_task(row))
            yield from (f"    {output.as_markdown(finding)}" for finding in report.problems[row])
        if schema_task := _schema_task(report, each):
            yield item("schema", *schema_task)
    if findings := _listed_problems(report, to_do):
        yield "\n### Problems\n"
        yield from map(output.as_markdown, findings)


def _print_annotations(report: Report, failing: Collection[str]) -> None:
    findings = report.all_findings()
    for row in report.rows:
        failed = list(state_findings(report.tree, row, failing))
        findings += failed or (
            replace(each, level="notice") for each in state_findings(report.tree, row, ["outdated"])
        )
    for finding in findings:
        click.echo(output.as_github(finding))
