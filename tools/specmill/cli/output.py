"""Prints findings as text, JSON, Markdown or GitHub annotations, and shows progress."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from specmill.cli.options import FORMAT_KEY, Format, start_dir
from specmill.core import markdown
from specmill.core.findings import Finding

_COLOURS = {"error": "red", "warning": "yellow", "notice": "cyan"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 10


def printable(text: str) -> str:
    """Escapes the control characters in a text, so that it cannot steer the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def shown_path(path: Path) -> str:
    """Returns the path relative to the folder where the command runs, if it lies there."""
    return _relative(path, start_dir())


def _relative(path: Path, start: Path) -> str:
    # This works on strings, since a report may name thousands of paths and `relative_to` is slow.
    return "." if path == start else path.as_posix().removeprefix(f"{start.as_posix().rstrip('/')}/")


def path_on_github(path: Path) -> str:
    """Returns the path from the top of the git checkout, which is how GitHub's annotations name a file."""
    start = start_dir()
    top = next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)
    return _relative(path, top)


def _place(finding: Finding) -> str:
    place = ":".join(str(part) for part in (finding.path and shown_path(finding.path), finding.line) if part)
    return f"{place} ({finding.pointer})".strip() if finding.pointer else place


def _message_and_fix(finding: Finding) -> str:
    separator = "\n" if "\n" in finding.message else " "
    return f"{finding.message}{separator}{finding.fix}" if finding.fix else finding.message


def as_text(finding: Finding) -> str:
    place = printable(_place(finding))
    level = click.style(finding.level, fg=_COLOURS[finding.level], bold=True)
    body = printable(_message_and_fix(finding)).replace("\n", "\n    ")
    return f"{place}{place and ': '}{level}: {body} {click.style(f'[{finding.rule}]', dim=True)}"


def as_markdown(finding: Finding) -> str:
    place = f" {markdown.code_span(place)}" if (place := _place(finding)) else ""
    return f"- **{finding.level}**{place}: {markdown.escape(_message_and_fix(finding))}"


def as_github(finding: Finding) -> str:
    def data(text: str) -> str:
        return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))

    fields = {
        "file": finding.path and path_on_github(finding.path),
        "line": finding.line,
        "title": finding.rule,
    }
    listed = ",".join(
        f"{name}={data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in fields.items()
        if value
    )
    pointer = f"{finding.pointer}: " if finding.pointer else ""
    # GitHub shows ten annotations of each level. The rest are only in the log, which has just the message.
    place = ":".join(str(part) for part in (fields["file"], finding.line) if part)
    ending = f" ({place})" if place else ""
    message = f"{pointer}{_message_and_fix(finding)}{ending} [{finding.rule}]"
    return f"::{finding.level} {listed}::{data(message)}"


def as_json(finding: Finding) -> dict[str, Any]:
    return {**finding.reported_fields(), "path": finding.path and shown_path(finding.path)}


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False))


def print_findings(findings: Sequence[Finding], output_format: Format, summary: str, **extra: object) -> None:
    """Prints findings. `summary` ends the formats that people read, and `extra` is added to the JSON."""
    if output_format == "json":
        print_json({**extra, "findings": [as_json(finding) for finding in findings]})
        return
    render = {"text": as_text, "markdown": as_markdown, "github": as_github}[output_format]
    click.echo("".join(f"{render(finding)}\n" for finding in findings), nl=False)
    if summary:
        click.echo(f"\n{markdown.escape(summary)}" if output_format == "markdown" else printable(summary))


def print_failure(ctx: click.Context, finding: Finding) -> None:
    """Prints the error that stopped a command. In a workflow it also becomes an annotation."""
    click.echo(as_text(finding), err=True)
    if ctx.meta.get(FORMAT_KEY) == "github":
        click.echo(as_github(finding))


def has_errors(findings: Sequence[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)


def print_note(text: str, output_format: Format, *, bold: bool = False) -> None:
    """Prints a line for people, which the JSON form leaves out."""
    if output_format == "markdown":
        click.echo(f"\n**{markdown.escape(text)}**\n" if bold else f"\n{markdown.escape(text)}")
    elif output_format != "json":
        click.secho(printable(text), bold=bold or None)


def print_files(label: str, names: list[str], output_format: Format) -> None:
    for name in names if output_format != "json" else ():
        line = f"- {label}: {markdown.code_span(name)}" if output_format == "markdown" else f"{label}: {name}"
        click.echo(printable(line))


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int, str], None]]:
    """Yields `advance(done, total, label)`: a bar on a terminal, and a few lines elsewhere."""
    if not sys.stderr.isatty():
        next_line_at = time.monotonic()

        def log(done: int, total: int, label: str) -> None:
            """Prints the first step, the last of each stage, and in between a sign that the work goes on."""
            nonlocal next_line_at
            if done == total or time.monotonic() >= next_line_at:
                click.echo(f"{title} [{done}/{total}] {printable(label)}", err=True)
                next_line_at = time.monotonic() + _SECONDS_BETWEEN_LINES

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = (
        TextColumn(title),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description}", markup=False),
    )
    # No refresh thread: the work forks worker processes.
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, label: bar.update(
            task, completed=done, total=total, description=printable(label), refresh=True
        )
