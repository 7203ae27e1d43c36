"""Runs `specmill diff`: turns its arguments into two versions, compares them, and prints the report.

`release` prints its changes through `print_changes` too.
"""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from specmill.cli.options import Format, current_repo, given_path, start_dir
from specmill.cli.output import (
    as_github,
    as_json,
    as_markdown,
    as_text,
    print_findings,
    print_json,
    printable,
    shown_path,
)
from specmill.core import markdown
from specmill.core.findings import Finding, Level, RuleName, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import Span, plain
from specmill.diff import render, sides
from specmill.diff.compare import compare
from specmill.diff.report import BUMPS, Change, Report
from specmill.diff.sentences import shortened
from specmill.release.releases import compare_as_released, find_version
from specmill.repo.loose import version_at_path, version_at_ref, with_examples_of
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version
from specmill.schema.load import read_schema

_COLOURS = {"major": "red", "minor": "yellow", "patch": "cyan"}
_GITHUB_LEVELS: dict[str, Level] = {"major": "error", "minor": "warning", "patch": "notice"}
_WIDEST = 100
_MOST_SUBJECTS = 6
_MOST_PLACES = 3
_MOST_DETAILS = {"major": 40, "minor": 10, "patch": 0}
_NOTE_INDENTS = (" " * 4, " " * 6)
_SHORTENED_HINT = "`specmill diff` with `--all` adds the changed words, the affected types and whole lists."


def show_diff(
    old: str | None, new: str | None, output_format: Format, *, in_full: bool, is_gate: bool
) -> Report:
    """Prints the report and returns it. With `--fail-on` (`is_gate`), an overlooked version is an error."""
    repo = _repo_if_any() if old and new else _repo()
    before = _named(old, repo) if old else sides.baseline(repo or _repo())
    if not before:
        _print_nothing_to_compare(repo or _repo(), output_format, is_gate)
        return Report()
    after = _named(new, repo) if new else sides.newest(repo or _repo())
    schemas = sides.read_sides(before, after)
    report = compare_as_released(repo, *schemas) if repo else compare(*schemas)
    warnings = [*sides.unread_warnings(before, after, schemas), *report.warnings]
    if old:
        # An `examples` folder beside a named schema need not follow our layout. `check` reports the repo's.
        warnings = [warning for warning in warnings if warning.rule != RuleName.EXAMPLE_TYPE_UNKNOWN]
    report = Report(report.changes, tuple(warnings))

    caption = "" if old and new else f"Compared {before.name} with {after.name}."
    latest = repo.layout.latest if repo and not old and after.is_draft else None
    if latest and latest is not before:
        caption += f" This branch lacks the higher release {latest.name}."
    if caption:
        _print_heading(f"Schema changes since {before.name}", output_format)
    print_changes(report, output_format, sides.folder_of(after), in_full, caption)
    return report


def show_branch(ref: str, output_format: Format, *, in_full: bool, is_gate: bool) -> Report:
    """Prints a report for each version that the branch changed, and returns them as one.

    With `--fail-on` (`is_gate`), an edit that could not be compared is an error.
    """
    repo = _repo()
    review = sides.BranchReview(repo, ref)
    review.run(lambda old, new: compare_as_released(repo, old, new, review.new_releases))
    for finding in review.findings:
        if is_gate and finding.rule == RuleName.BASE_UNREADABLE:
            raise SpecmillError(replace(finding, level="error"))
    parts = sorted(review.reports, key=lambda part: BUMPS.index(part.report.bump))
    whole = Report(
        tuple(change for part in parts for change in part.report.changes),
        (*review.findings, *(warning for part in parts for warning in part.report.warnings)),
    )
    if output_format == "json":
        value = _Printout(whole, repo.root).as_json()
        names = (part.version.name for part in parts for _ in part.report.changes)
        for change, name in zip(value["changes"], names, strict=True):
            change["version"] = name
        print_json(value)
        return whole

    _print_heading("Schema changes in this branch", output_format)
    for part in parts:
        print_changes(part.report, output_format, sides.folder_of(part.version), in_full, part.caption)
        if part is not parts[-1] or review.findings:
            click.echo("\n---\n" if output_format == "markdown" else "")
    if review.findings:
        print_findings(review.findings, output_format, "" if parts else review.caption)
    elif not parts:
        print_changes(whole, output_format, repo.root, caption=review.caption)
    return whole


def print_changes(
    report: Report, output_format: Format, folder: Path, in_full: bool = False, caption: str = ""
) -> None:
    """Prints a report in any format. `_Printout` describes the arguments."""
    printout = _Printout(report, folder, in_full, caption)
    if output_format == "json":
        print_json(printout.as_json())
    else:
        printers = {"text": printout.text, "markdown": printout.markdown, "github": printout.github}
        click.echo("\n".join(printers[output_format]()))


@dataclass(frozen=True)
class _Printout:
    """A report with all that its printers need. Each printer but the one for JSON yields lines."""

    report: Report
    folder: Path
    """The folder that holds the schema of NEW."""
    in_full: bool = False
    caption: str = ""
    """A sentence that says what was compared. A report that has one stands below a heading."""

    def as_json(self) -> dict[str, Any]:
        warnings = list(map(as_json, self.report.warnings))
        return self.report.to_json() | ({"warnings": warnings} if warnings else {})

    def markdown(self) -> Iterator[str]:
        level = 3 if self.caption else 2
        body = render.as_markdown(self.report, level, in_full=self.in_full).rstrip()
        blocks = [markdown.escape(self.caption), body, self._hint()]
        if self.report.warnings:
            blocks += [f"{'#' * level} Warnings", "\n".join(map(as_markdown, self.report.warnings))]
        yield printable("\n\n".join(filter(None, blocks)))

    def github(self) -> Iterator[str]:
        yield from map(as_github, self.report.warnings)
        for change in self.report.changes:
            message = "\n".join([change.message, *map(plain, render.notes(change, _MOST_SUBJECTS))])
            sites = change.sites[:1] if change.level == "patch" else change.sites
            # The line of a file in an old commit would mark something else today.
            for file, line in dict.fromkeys(
                (site.file, None if site.commit_file else site.line) for site in sites
            ):
                yield as_github(
                    Finding(
                        change.rule,
                        message,
                        self._path(file),
                        line,
                        level=_GITHUB_LEVELS[change.level],
                    )
                )
        # On one line, so that no name from a schema can start a line and be taken for a workflow command.
        summary = " ".join([*map(plain, render.summary(self.report)), self.caption])
        yield printable(" ".join(summary.split()))

    def text(self) -> Iterator[str]:
        first, *rest = map(plain, render.summary(self.report))
        yield click.style(_wrapped(first), bold=True)
        warnings = (click.unstyle(as_text(warning)) for warning in self.report.warnings)
        yield from map(_wrapped, filter(None, [self.caption, *rest, *warnings]))
        for heading, changes in render.sections(self.report, self.in_full).items():
            level = changes[0].level
            yield "\n" + click.style(_wrapped(f"{heading} ({level})"), fg=_COLOURS[level], bold=True)
            for change in changes:
                yield from self._text_entry(change)
        if hint := self._hint():
            yield "\n" + _wrapped(hint)

    def _text_entry(self, change: Change) -> Iterator[str]:
        message = change.message
        if change.sentence:
            places = render.places(change)
            sentence = self._cut(change.sentence, _MOST_SUBJECTS)
            message = render.message_of(sentence, places and self._cut(places, _MOST_PLACES), change.remarks)
        yield _wrapped(message, "- ")
        details = render.details(change)[: None if self.in_full else _MOST_DETAILS[change.level]]
        notes = render.notes(change, sys.maxsize if self.in_full else _MOST_PLACES)
        for line in (*(self._cut(detail, _MOST_SUBJECTS) for detail in details), *notes):
            yield _wrapped(plain(line), *_NOTE_INDENTS)
        place = "".join(
            f" {site.commit_file or shown_path(self._path(site.file))}:{site.line}"
            for site in change.sites[:1]
        )
        whom = ", ".join(change.breaks)
        footer = f"[{change.rule}]{place}{whom and f' (breaks {whom})'}"
        yield click.style(_wrapped(footer, *_NOTE_INDENTS), dim=True)

    def _hint(self) -> str:
        """Points to `--all` if that would show more, and is empty otherwise."""
        return _SHORTENED_HINT if not self.in_full and any(map(_is_shortened, self.report.changes)) else ""

    def _cut(self, span: Span, most: int) -> Span:
        return span if self.in_full else shortened(span, most)

    def _path(self, file: str) -> Path:
        return Path(os.path.normpath(self.folder / file))


def _is_shortened(change: Change) -> bool:
    lists = ((change.sentence, _MOST_SUBJECTS), (render.places(change), _MOST_PLACES))
    return (
        render.abridged(change) != change
        or len(render.details(change)) > _MOST_DETAILS[change.level]
        or any(span and shortened(span, most) != span for span, most in lists)
    )


def _wrapped(text: str, first: str = "", rest: str = "  ") -> str:
    width = max(30, min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST))
    return textwrap.fill(
        printable(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _print_heading(title: str, output_format: Format) -> None:
    """Heads a report in Markdown, where a pull request's summary shows it among others."""
    if output_format == "markdown":
        click.echo(f"## {printable(markdown.escape(title))}\n")


def _print_nothing_to_compare(repo: Repo, output_format: Format, is_gate: bool) -> None:
    """Says why there is no OLD. It raises for an unreadable version, or in a gate for an overlooked one."""
    reason = f"There is no {repo.layout.place_of(DRAFT)}"
    if repo.layout.versions or is_gate:
        only = sides.newest(repo)
        read_schema(only)
        if is_gate:
            sides.refuse_unseen_versions(repo)
        reason = "There is no release yet" if only.is_draft else f"{only.name} is the only version"
    _print_heading("Schema changes since the last release", output_format)
    sentence = printable(f"{reason}, so there is nothing to compare.")
    click.echo(
        markdown.escape(sentence) if output_format == "markdown" else sentence, err=output_format == "json"
    )
    if output_format == "json":
        print_json(Report().to_json())


def _repo() -> Repo:
    return current_repo(saves_cache=False)


def _repo_if_any() -> Repo | None:
    """Returns None outside a repo, since two files can be compared anywhere."""
    try:
        return _repo()
    except SpecmillError:
        return None


def _named(argument: str, repo: Repo | None) -> Version:
    """Finds what an argument names: GITREF:path, a version, or a file or folder."""
    path = given_path(argument)
    ref, colon, name = argument.partition(":")
    if colon and ref and not path.exists():
        committed = version_at_ref(ref, name, start_dir())
        committed = with_examples_of(repo.layout, committed) if repo else committed
        # What is tagged is released, so its mistakes cannot be mended and are only warnings.
        is_tag = Checkout(start_dir()).resolve(f"refs/tags/{ref}")
        return replace(committed, state="superseded") if is_tag else committed
    version = repo.layout.find(argument) if repo and not path.is_file() else None
    if version:
        return version
    if path.exists() and repo:
        return with_examples_of(repo.layout, version_at_path(path, [*repo.layout.homes, *repo.layout.refs]))
    if path.exists():
        return version_at_path(path)
    if "/" in argument or argument.lower().endswith(DATA_SUFFIXES):
        fix = "Name a version, a file or GITREF:path."
        raise SpecmillError(Finding(RuleName.FILE_UNREADABLE, "There is no such file.", path, fix=fix))
    return find_version(repo or _repo(), argument)
