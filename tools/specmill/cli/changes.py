"""Prints the report of a diff; `diff` and `release` share it."""

import os
from pathlib import Path

import click

from specmill.cli.options import Format
from specmill.cli.output import as_github, print_json, printable, shown_path
from specmill.core.findings import Finding, Level
from specmill.diff import render
from specmill.diff.report import Change, Report

_COLOURS = {"major": "red", "minor": "yellow", "patch": "cyan"}
_ANNOTATIONS: dict[str, Level] = {"major": "error", "minor": "warning", "patch": "notice"}


def print_changes(report: Report, output_format: Format, folder: Path) -> None:
    """`folder` holds the schema of NEW."""
    if output_format == "json":
        print_json(report.to_json())
    elif output_format == "markdown":
        click.echo(printable(render.as_markdown(report)), nl=False)
    else:
        show = _as_text if output_format == "text" else _as_annotation
        for change in report.changes:
            click.echo(show(change, folder))
        click.echo(render.summary(report))


def _path(folder: Path, file: str) -> Path:
    return Path(os.path.normpath(folder / file))


def _evidence(change: Change) -> list[str]:
    lines = [f"{words}: {render.document_text(witness)}" for words, witness in render.details(change)]
    return [*lines, reach] if (reach := render.reach(change)) else lines


def _as_text(change: Change, folder: Path) -> str:
    level = click.style(change.level, fg=_COLOURS[change.level], bold=True)
    place = "".join(f" {shown_path(_path(folder, site.file))}:{site.line}" for site in change.sites[:1])
    source = click.style(printable(f"[{change.rule}]{place}"), dim=True)
    lines = [f"{level}: {printable(change.message)} {source}", *map(printable, _evidence(change))]
    return "\n    ".join(lines)


def _as_annotation(change: Change, folder: Path) -> str:
    message = "\n".join([change.message, *_evidence(change)])
    sites = change.sites[:1] if change.level == "patch" else change.sites
    return "\n".join(
        as_github(Finding(change.rule, message, _path(folder, file), line, level=_ANNOTATIONS[change.level]))
        for file, line in dict.fromkeys((site.file, site.line) for site in sites)
    )
