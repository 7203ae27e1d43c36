"""Prints the report of a diff; `diff` and `release` share it."""

import os
import shutil
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from specmill.cli.options import Format
from specmill.cli.output import as_github, as_json, as_markdown, as_text, print_json, printable, shown_path
from specmill.core import markdown
from specmill.core.findings import Finding, Level
from specmill.core.phrases import Span, plain, say
from specmill.diff import render
from specmill.diff.advice import by_heading, whom_it_breaks
from specmill.diff.report import Change, Report
from specmill.diff.sentences import Words, shortened

_COLOURS = {"major": "red", "minor": "yellow", "patch": "cyan"}
_ANNOTATIONS: dict[str, Level] = {"major": "error", "minor": "warning", "patch": "notice"}
_WIDEST = 100
_MOST_SUBJECTS = 6
_MOST_PLACES = 3
_MOST_DETAILS = {"major": 40, "minor": 10, "patch": 0}
_ALL = 10**9
_SHORTENED = "`specmill diff` with `--all` adds the changed words, the affected types and whole lists."


def print_heading(title: str, output_format: Format) -> None:
    """Heads a report in Markdown, where a pull request's summary shows it among others."""
    if output_format == "markdown":
        click.echo(f"## {printable(markdown.escape(title))}\n")


def print_nothing_to_compare(reason: str, output_format: Format) -> None:
    sentence = printable(f"{reason}, so there is nothing to compare.")
    click.echo(
        markdown.escape(sentence) if output_format == "markdown" else sentence, err=output_format == "json"
    )
    if output_format == "json":
        print_json(Report().to_json())


def report_as_json(report: Report) -> dict[str, Any]:
    warnings = {"warnings": list(map(as_json, report.warnings))} if report.warnings else {}
    return report.to_json() | warnings


def print_changes(
    report: Report, output_format: Format, folder: Path, in_full: bool = False, caption: str = ""
) -> None:
    """`folder` holds the schema of NEW. A `caption` says what was compared, in a report below a heading."""
    if output_format == "json":
        print_json(report_as_json(report))
    elif output_format == "markdown":
        level = 3 if caption else 2
        blocks = [markdown.escape(caption), render.as_markdown(report, level, in_full=in_full).rstrip()]
        if not in_full and any(map(_is_shortened, report.changes)):
            blocks.append(_SHORTENED)
        if report.warnings:
            blocks += [f"{'#' * level} Warnings", "\n".join(map(as_markdown, report.warnings))]
        click.echo(printable("\n\n".join(filter(None, blocks))))
    elif output_format == "github":
        for finding in (
            *report.warnings,
            *(each for change in report.changes for each in _annotations(change, folder)),
        ):
            click.echo(as_github(finding))
        # On one line, so that no name from a schema can start a line and be taken for a workflow command.
        click.echo(printable(" ".join(" ".join([*map(plain, render.summary(report)), caption]).split())))
    else:
        lines = list(_text(report, folder, in_full))
        if not in_full and any(map(_is_shortened, report.changes)):
            lines += ["", _wrapped(_SHORTENED)]
        if caption:
            lines.insert(1, _wrapped(caption))
        click.echo("\n".join(lines))


def _path(folder: Path, file: str) -> Path:
    return Path(os.path.normpath(folder / file))


def _wrapped(text: str, first: str = "", rest: str = "  ") -> str:
    width = max(30, min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST))
    return textwrap.fill(
        printable(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _text(report: Report, folder: Path, in_full: bool) -> Iterator[str]:
    first, *rest = (_wrapped(plain(line)) for line in render.summary(report))
    yield click.style(first, bold=True)
    yield from rest
    yield from (_wrapped(click.unstyle(as_text(warning))) for warning in report.warnings)
    for heading, changes in by_heading(report.changes).items():
        title = _wrapped(f"{heading} ({changes[0].level})")
        yield "\n" + click.style(title, fg=_COLOURS[changes[0].level], bold=True)
        for change in changes:
            yield from _entry(change if in_full else render.abridged(change), folder, in_full)


def _is_shortened(change: Change) -> bool:
    if render.abridged(change) != change:
        return True
    lists = ((change.sentence, _MOST_SUBJECTS), (render.places(change), _MOST_PLACES))
    has_more_details = len(render.details(change)) > _MOST_DETAILS[change.level]
    return has_more_details or any(span and shortened(span, most) != span for span, most in lists)


def _entry(change: Change, folder: Path, in_full: bool) -> Iterator[str]:
    def cut(span: Span, most: int) -> Span:
        return span if in_full else shortened(span, most)

    message = change.message
    if change.sentence:
        sentence, where = cut(change.sentence, _MOST_SUBJECTS), render.places(change)
        sentence = say(Words.PLACED, sentence, cut(where, _MOST_PLACES)) if where else sentence
        message = " ".join([f"{plain(sentence)}.", *map(plain, change.remarks)])
    yield _wrapped(message, "- ")
    details = render.details(change)[: _ALL if in_full else _MOST_DETAILS[change.level]]
    for line in (
        *(cut(each, _MOST_SUBJECTS) for each in details),
        *render.notes(change, _ALL if in_full else _MOST_PLACES),
    ):
        yield _wrapped(plain(line), " " * 4, " " * 6)
    place = "".join(
        f" {site.commit_file or shown_path(_path(folder, site.file))}:{site.line}"
        for site in change.sites[:1]
    )
    whom = ", ".join(whom_it_breaks(change))
    yield click.style(
        _wrapped(f"[{change.rule}]{place}{whom and f' (breaks {whom})'}", " " * 4, " " * 6), dim=True
    )


def _annotations(change: Change, folder: Path) -> Iterator[Finding]:
    message = "\n".join([change.message, *map(plain, render.notes(change, _MOST_SUBJECTS))])
    sites = change.sites[:1] if change.level == "patch" else change.sites
    # The line of a file in an old commit would mark something else today.
    for file, line in dict.fromkeys((site.file, None if site.commit_file else site.line) for site in sites):
        yield Finding(change.rule, message, _path(folder, file), line, level=_ANNOTATIONS[change.level])
