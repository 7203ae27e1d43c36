"""Prints the report of a diff; `diff` and `release` share it.

Turns the arguments of `specmill diff` into two versions, and compares them.
"""

import os
import shutil
import textwrap
from collections.abc import Iterator
from dataclasses import replace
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
from specmill.core.findings import Finding, Level, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import Span, plain, say
from specmill.diff import render, sides
from specmill.diff.compare import compare
from specmill.diff.render import by_heading, whom_it_breaks
from specmill.diff.report import BUMPS, Change, Report
from specmill.diff.rules import Words, shortened
from specmill.diff.sides import NOT_COMPARED, GitBranch
from specmill.release.releases import compare_as_released, find_version
from specmill.repo.loose import version_at_path, version_at_ref, with_examples_of
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version
from specmill.schema.load import read_schema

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


def show_diff(
    old: str | None, new: str | None, output_format: Format, *, in_full: bool, is_gate: bool
) -> Report:
    """Prints the report and gives it. If it `is_gate`, an overlooked version is an error."""
    repo = _repo_if_any() if old and new else current_repo(saves_cache=False)
    before = _named(old, repo) if old else sides.baseline(repo or current_repo(saves_cache=False))
    if not before:
        reason = _why_no_baseline(repo or current_repo(saves_cache=False), is_gate)
        print_heading("Schema changes since the last release", output_format)
        print_nothing_to_compare(reason, output_format)
        return Report()
    after = _named(new, repo) if new else sides.newest(repo or current_repo(saves_cache=False))
    schemas = sides.read_sides(before, after)
    report = compare_as_released(repo, *schemas) if repo else compare(*schemas)
    warnings = [*sides.unread_warnings(before, after, schemas), *report.warnings]
    if old:
        # A folder beside a schema may be called `examples` and be none of ours. `check` names what is astray.
        warnings = [each for each in warnings if each.rule != "example-type-unknown"]
    report = Report(report.changes, tuple(warnings))

    caption = "" if old and new else f"Compared {before.name} with {after.name}."
    latest = repo.layout.latest if repo and not old and after.is_draft else None
    if latest and latest is not before:
        caption += f" This branch lacks the higher release {latest.name}."
    if caption:
        print_heading(f"Schema changes since {before.name}", output_format)
    print_changes(report, output_format, sides.folder_of(after), in_full, caption)
    return report


def _why_no_baseline(repo: Repo, is_gate: bool) -> str:
    if not (repo.layout.versions or is_gate):
        return f"There is no {repo.layout.place_of(DRAFT)}"
    only = sides.newest(repo)
    read_schema(only)
    if is_gate:
        sides.refuse_unseen_versions(repo)
    return "There is no release yet" if only.is_draft else f"{only.name} is the only version"


def show_branch(ref: str, output_format: Format, *, in_full: bool, is_gate: bool) -> Report:
    """Prints a report for each version that the branch changed, and gives them as one.

    If it `is_gate`, an edit that could not be compared is an error.
    """
    repo = current_repo(saves_cache=False)
    branch = GitBranch(repo, ref)
    review = branch.review(lambda old, new: compare_as_released(repo, old, new, branch.new_releases))
    for finding in review.findings:
        if is_gate and finding.rule == NOT_COMPARED:
            raise SpecmillError(replace(finding, level="error"))
    parts = sorted(review.parts, key=lambda part: BUMPS.index(part.report.bump))
    whole = Report(
        tuple(change for part in parts for change in part.report.changes),
        (*review.findings, *(warning for part in parts for warning in part.report.warnings)),
    )
    if output_format == "json":
        value = report_as_json(whole)
        names = (part.version.name for part in parts for _ in part.report.changes)
        for change, name in zip(value["changes"], names, strict=True):
            change["version"] = name
        print_json(value)
        return whole

    print_heading("Schema changes in this branch", output_format)
    for part in parts:
        print_changes(part.report, output_format, sides.folder_of(part.version), in_full, part.caption)
        if part is not parts[-1] or review.findings:
            click.echo("\n---\n" if output_format == "markdown" else "")
    if review.findings:
        print_findings(review.findings, output_format, "" if parts else branch.caption)
    elif not parts:
        print_changes(whole, output_format, repo.root, caption=branch.caption)
    return whole


def _repo_if_any() -> Repo | None:
    """Two files can be compared anywhere."""
    try:
        return current_repo(saves_cache=False)
    except SpecmillError:
        return None


def _named(argument: str, repo: Repo | None) -> Version:
    path = given_path(argument)
    ref, colon, name = argument.partition(":")
    if colon and ref and not path.exists():
        committed = version_at_ref(ref, name, start_dir())
        committed = with_examples_of(repo.layout, committed) if repo else committed
        # What is tagged is released, so its slips cannot be mended.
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
        raise SpecmillError(Finding("file-unreadable", "There is no such file.", path, fix=fix))
    return find_version(repo or current_repo(saves_cache=False), argument)
