"""Runs `translations status` and `translations diff`, the commands that only report.

Each builds one `_Report`, whose lines hold their form for a terminal, for Markdown and for GitHub. So one
walk through the facts serves all three formats, and only JSON has a shape of its own.
"""

import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import click

from specmill.cli import output
from specmill.cli.options import Format, current_repo, given_path
from specmill.cli.output import has_errors, printable, shown_path
from specmill.core import markdown
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.phrases import counted, first_few
from specmill.docs.languages import HOW_TO_START, Language
from specmill.docs.page import Page
from specmill.docs.record import TRANSLATED_FROM, fingerprint
from specmill.docs.tree import Tree, read_tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
from specmill.repo.settings import State
from specmill.translations.catalog import schema_descriptions
from specmill.translations.report import LanguageReport, PageReport, StatusReport
from specmill.translations.selection import select_with_catalogs
from specmill.translations.source_edits import (
    DescriptionEdit,
    Run,
    SectionEdits,
    SourceChange,
    description_edits,
    descriptions_at,
    fork_point,
    orphaned_since,
    source_changes,
    source_edits,
)
from specmill.translations.states import Row, page_states, state_finding

_STATE_COLOURS = {
    "current": "green",
    "outdated": "yellow",
    "unverified": "cyan",
    "missing": "red",
    "orphan": "magenta",
}
_STATES: tuple[State, ...] = ("current", "outdated", "unverified", "missing", "orphan")
_MOST_HEADINGS = 6
_MOST_GENERAL_FINDINGS = 3
_CONTEXT = 60
"""How many characters of unchanged text are shown on each side of a change."""
_MOST_BYTES = 500_000
"""GitHub drops a step's summary that is over 1 MiB."""
_WORD_MARKS = {"removed": ("[-", "-]", "red", "del"), "added": ("{+", "+}", "green", "ins")}
"""How changed words are shown: the brackets of `git diff --word-diff`, a colour, and an HTML element."""
_NO_HISTORY = "Git does not have the earlier text, so compare the whole section."
_WHY_EMPTY = {
    "current": "is current: its source has not changed since it was marked.",
    "unverified": "has never been marked, and git shows no change to its source after it.",
    "orphan": "has no source.",
    "outdated": "cannot be read.",
}

_Table = list[list[str]]
"""A header and its rows."""
_Catalogs = Mapping[Language, Sequence[DescriptionEdit]]
"""The changed descriptions in each language's schema.po."""


class _Line(NamedTuple):
    """One part of a report in each format. A format leaves it out where its form is None."""

    text: str | Finding | _Table | None = None
    markdown: str | Finding | None = None
    github: str | Finding | _Table | None = None
    is_nested: bool = False
    """Whether it is a finding that is indented under an item of a to-do list."""


class _Report(NamedTuple):
    """What a command has to say. Only the part that the format needs is worked out."""

    lines: Iterator[_Line]
    as_json: Callable[[], object]

    def print(self, output_format: Format) -> None:
        if output_format == "json":
            output.print_json(self.as_json())
            return
        render = {"text": output.as_text, "markdown": output.as_markdown, "github": output.as_github}
        indent = " " * (13 if output_format == "text" else 4)
        for line in self.lines:
            form = getattr(line, output_format)
            if isinstance(form, Finding):
                click.echo(textwrap.indent(render[output_format](form), indent * line.is_nested))
            elif isinstance(form, list):
                _print_table(*form)
            elif form is not None:
                click.echo(form)


def _print_table(header: list[str], *rows: list[str]) -> None:
    # This import is slow, and only a table needs it.
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(
        header[0], *(Column(title, justify="right") for title in header[1:]), box=None, pad_edge=False
    )
    for cells in rows:
        table.add_row(*cells)
    Console(markup=False, highlight=False, width=200).print(table)
    click.echo()


def _logged(text: str | _Table, as_markdown: str | None = None) -> _Line:
    """Makes a line that GitHub's log shows just as a terminal does."""
    return _Line(text, as_markdown, text)


# `translations status`


class _Task(NamedTuple):
    """One item of a to-do list."""

    label: str
    path: str
    """The file, from the repo's root."""
    notes: str
    findings: Sequence[Finding] = ()


def run_status(
    tags: Sequence[str], fail_on: Sequence[str], min_complete: float, output_format: Format
) -> None:
    tree = read_tree(current_repo())
    chosen = list(dict.fromkeys(map(tree.languages.require_other, tags)))
    status = _Status(StatusReport(tree, chosen or tree.languages.others), fail_on, has_lists=bool(chosen))
    _Report(status.lines(), status.as_json).print(output_format)
    if failures := "; ".join(status.failures(min_complete)):
        click.echo(f"Failed: {failures}.", err=True)
        click.get_current_context().exit(1)


class _Status:
    """Words a status report: a table of the languages and, with `has_lists`, the work to do in each."""

    def __init__(self, report: StatusReport, fail_on: Sequence[str], has_lists: bool) -> None:
        self.report, self.tree, self.languages = report, report.tree, report.languages
        self.fail_on, self.has_lists = fail_on, has_lists
        # A language that is being prepared counts only where it is asked for by name.
        self.gated = {
            language.tag: language for language in self.languages if has_lists or not language.preparing
        }

    def failures(self, min_complete: float) -> Iterator[str]:
        """Says why the command fails, if it does."""
        for gate in self.fail_on:
            if count := sum(row.counts_as([gate]) for row in self.report.rows if row.language in self.gated):
                yield f"{counted(count, 'page')} {gate}"
        in_languages = sum(language.errors for language in self.gated.values())
        if "error" in self.fail_on and (in_languages or has_errors(self.report.findings)):
            yield "there are errors"
        for tag, language in self.gated.items():
            if language.summary.percent < min_complete:
                yield f"{tag} is at {language.summary.percent:g}%, under {min_complete:g}%"

    def lines(self) -> Iterator[_Line]:
        findings = self._findings(self.languages)
        yield from (_Line(github=finding) for finding in findings)
        failing = []
        for row in self.report.rows:
            if row.counts_as(self.fail_on) and row.language in self.gated:
                failing.append(state_finding(self.tree, row))
                yield _Line(github=failing[-1])
            elif row.state == "outdated":
                yield _Line(github=replace(state_finding(self.tree, row), level="notice"))
        if "error" in self.fail_on:
            failing += (error for error in self._findings(self.gated.values()) if error.level == "error")
        yield _Line(markdown="## Translations\n")
        yield from self._table() if self.languages else ()
        for language in self.languages if self.has_lists else ():
            yield from self._lists(language)
        # Findings that belong to no page can explain the table, so the short report has the worst few.
        general = sorted(self.report.findings, key=lambda finding: finding.level != "error")
        listed = dict.fromkeys(general if self.has_lists else general[:_MOST_GENERAL_FINDINGS] + failing)
        yield _Line(markdown="\n### Problems\n" if listed else None)
        yield from (_Line(finding, finding) for finding in listed)
        advice = [
            f"{notice.message} {notice.fix or ''}".rstrip() for notice in self.report.preparing_notices()
        ]
        advice += (
            self._ways_to_work() if self.has_lists else self._next_step(set(findings).difference(listed))
        )
        yield from (_logged(sentence, f"\n{sentence}") for sentence in advice)

    def _findings(self, languages: Iterable[LanguageReport]) -> list[Finding]:
        """Returns the general findings, and those in the pages and the schema.po of these languages."""
        findings = list(self.report.findings)
        for language in languages:
            findings += (finding for page in language.pages for finding in page.located(self.tree))
            findings += language.descriptions.located(self.tree)
        return findings

    def _table(self) -> Iterator[_Line]:
        """Yields a row for each language. A column of something rare shows only if there is any."""
        languages, names = self.languages, {language.tag: language.name for language in self.tree.languages}
        summaries = [language.summary for language in languages]
        counts = {state.title(): [summary.counts.get(state, 0) for summary in summaries] for state in _STATES}
        rare = {title: counts.pop(title) for title in ("Unverified", "Orphan")}
        rare["In progress"] = [language.in_progress for language in languages]
        columns: dict[str, list[Any]] = {
            "Language": [
                f"{language.tag} {names[language.tag]}{' (preparing)' if language.preparing else ''}"
                for language in languages
            ],
            "Done": [f"{summary.percent:g}%" for summary in summaries],
            "Words left": [f"{summary.words_left:,}" for summary in summaries],
            "Reviewed": [f"{summary.share(summary.words_reviewed):g}%" for summary in summaries],
            **counts,
            **{title: cells for title, cells in rare.items() if any(cells)},
            "Errors": [language.errors for language in languages],
        }
        coverages = [language.descriptions.coverage for language in languages]
        if any(not coverage or coverage.total for coverage in coverages):
            columns["Schema"] = [f"{coverage.percent:g}%" if coverage else "?" for coverage in coverages]
        if any(map(_to_review, languages)):
            columns["To review"] = [_to_review(language) or 0 for language in languages]
        rows = [[str(cell) for cell in row] for row in zip(*columns.values(), strict=True)]
        yield _logged([list(columns), *rows])
        for cells in (columns, ["---", *["---:"] * (len(columns) - 1)], *rows):
            yield _Line(markdown=f"| {' | '.join(cells)} |")

    def _lists(self, language: LanguageReport) -> Iterator[_Line]:
        """Yields a language's to-do list, and the list of what awaits a person's review."""
        tasks = list(self._tasks(language))
        sizes = {page.path or "": counted(page.summary.words, "word") for page in language.to_review}
        if language.descriptions_to_review:
            sizes[language.descriptions.path] = counted(language.descriptions_to_review, "description")
        if tasks or not sizes:
            yield from self._list(f"{'To do' if tasks else 'Nothing to do'} in {language.tag}", tasks)
        if sizes:
            reviews = [_Task("machine", path, size) for path, size in sizes.items()]
            yield from self._list(f"To review in {language.tag}", reviews)

    def _list(self, title: str, tasks: Iterable[_Task]) -> Iterator[_Line]:
        yield _logged(click.style(title, bold=True), f"\n### {title}\n")
        for label, name, notes, findings in tasks:
            path = shown_path(self.tree.repo.root / name)
            coloured = click.style(f"{label:10}", fg=_STATE_COLOURS.get(label))
            yield _logged(
                f"  {coloured} {printable(f'{path}  {notes}'.rstrip())}",
                f"- [ ] **{label}** {markdown.code_span(path)} {markdown.escape(notes)}".rstrip(),
            )
            yield from (_Line(finding, finding, is_nested=True) for finding in findings)
        yield _logged("")

    def _tasks(self, language: LanguageReport) -> Iterator[_Task]:
        for page in language.to_do:
            notes = ["in progress"] if page.in_progress else []
            if page.summary.words_left:
                notes.append(counted(page.summary.words_left, "word"))
            if page.changed:
                notes.append(f"changed: {first_few(page.changed, _MOST_HEADINGS)}")
            yield _Task(page.state, page.path or page.source or "", "; ".join(notes), page.located(self.tree))
        review, coverage, notes = language.descriptions, language.descriptions.coverage, []
        if coverage and coverage.translated < coverage.total:
            left = f"{coverage.total - coverage.translated} of {counted(coverage.total, 'description')}"
            notes.append(f"{left} ({counted(coverage.words_left, 'word')})")
            notes += [f"{coverage.fuzzy} fuzzy"] if coverage.fuzzy else []
        if notes or review.findings:
            yield _Task("schema", review.path, "; ".join(notes), review.located(self.tree))

    def _next_step(self, hidden: Iterable[Finding]) -> Iterator[str]:
        """Ends the short report, which leaves out the `hidden` findings."""
        levels = Counter(finding.level for finding in hidden)
        if counts := [counted(levels[level], level) for level in ("error", "warning") if levels[level]]:
            yield f"{' and '.join(counts)} not shown. `specmill check` lists them all."
        unfinished = [
            language for language in self.languages if any(self._tasks(language)) or _to_review(language)
        ]
        if unfinished:
            first = max(unfinished, key=lambda one: (not one.preparing, one.errors, one.summary.words_left))
            yield f"Next, list a language's work with `specmill translations status --lang {first.tag}`."
        elif self.languages:
            yield "Nothing to do."
        else:
            yield f"There are no translations yet. Start a language with {HOW_TO_START}."

    def _ways_to_work(self) -> Iterator[str]:
        """Ends the long report with the commands that fit the work that it lists."""
        languages, states = self.languages, {row.state for row in self.report.rows}
        tag = languages[0].tag if len(languages) == 1 else "L"
        if "outdated" in states:
            yield "Run `specmill translations sync` first, then see what changed with `diff PATH`."
        if any(any(self._tasks(language)) for language in languages):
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

    def as_json(self) -> dict[str, Any]:
        in_catalogs = (
            finding for language in self.languages for finding in language.descriptions.located(self.tree)
        )
        return {
            "base": self.tree.languages.base.tag,
            "languages": [_language_as_json(self.report, language) for language in self.languages],
            "pages": [
                _page_as_json(language.tag, page) for language in self.languages for page in language.pages
            ],
            "findings": [output.as_json(finding) for finding in (*self.report.findings, *in_catalogs)],
        }


def _to_review(language: LanguageReport) -> str:
    """Says how many pages and descriptions a machine has translated. It is empty if there are none."""
    counts = {"page": len(language.to_review), "description": language.descriptions_to_review}
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def _language_as_json(report: StatusReport, language: LanguageReport) -> dict[str, Any]:
    summary, coverage = language.summary, language.descriptions.coverage
    problems = [*map(_problem_as_json, language.descriptions.findings)]
    return {
        "lang": language.tag,
        "percent": summary.percent,
        "verified_percent": summary.share(summary.words_verified),
        "reviewed_percent": summary.share(summary.words_reviewed),
        **_fields(summary, "words", "words_left", "words_verified", "words_reviewed"),
        **{state: summary.counts.get(state, 0) for state in _STATES},
        "in_progress": language.in_progress,
        "awaiting_review": len(language.to_review),
        "errors": language.errors,
        "preparing": language.preparing,
        "complete": report.is_complete(language),
        "descriptions": coverage and {**asdict(coverage), "percent": coverage.percent, "problems": problems},
    }


def _page_as_json(tag: str, page: PageReport) -> dict[str, Any]:
    return {
        "lang": tag,
        **_fields(page, "source", "path", "state", "changed"),
        "problems": [*map(_problem_as_json, page.findings)],
        **_fields(page.summary, "words", "words_left", "words_verified", "words_reviewed"),
        **_fields(page, "fingerprint", "copy", "in_progress", "machine", "awaits_review", "likely_source"),
    }


def _problem_as_json(finding: Finding) -> dict[str, Any]:
    return _fields(finding, "level", "rule", "line", "message", "fix", "source_line", "source_text", "text")


def _fields(value: object, *names: str) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names}


# `translations diff`


def run_diff(paths: Sequence[str], base: str | None, output_format: Format) -> None:
    tree = read_tree(current_repo())
    pages, languages = select_with_catalogs(tree, [*map(given_path, paths)])
    rows = [row for row in page_states(tree) if row.page and not pages.isdisjoint((row.page, row.source))]
    involved = {*pages, *(page for row in rows for page in (row.page, row.source) if page)}
    faults = sorted((page.fault for page in involved if page.fault and not page.readable), key=str)
    # If only one page was asked for, its fault leaves nothing to report.
    if len(pages) == 1 and not languages and (fault := pages.pop().fault or next(iter(faults), None)):
        raise SpecmillError(fault)
    descriptions, unreadable = schema_descriptions(tree.repo) if languages else ({}, [])
    faults += unreadable
    catalogs = {}
    for language in languages:
        try:
            catalogs[language] = description_edits(tree, language, descriptions)
        except SpecmillError as error:
            faults.append(error.finding)
    report = _branch_report(tree, base, rows, catalogs) if base else _edits_report(tree, rows, catalogs)
    report.print(output_format)
    for fault in faults:
        output.print_failure(click.get_current_context(), fault)
    if faults:
        click.get_current_context().exit(1)


def _edits_report(tree: Tree, rows: Sequence[Row], catalogs: _Catalogs) -> _Report:
    """Reports, for each translation, what has changed in its source since it was made."""
    edits = {row: source_edits(row) for row in rows}
    paths = {language: tree.path_of(language, SCHEMA_CATALOG) for language in catalogs}

    def lines() -> Iterator[_Line]:
        for row, sections in edits.items():
            yield from (
                _page_lines(row.page, row.source, sections) if row.page and row.source and sections else ()
            )
        for language, changed in catalogs.items():
            yield from _catalog_lines(paths[language], changed) if changed else ()
        summary = printable(" ".join(_edits_summary(edits, catalogs)))
        yield _logged(summary, summary)

    def as_json() -> object:
        relative = tree.repo.relative
        return {
            "pages": [
                {
                    "lang": row.language,
                    "source": row.source and relative(row.source.path),
                    "path": row.page and relative(row.page.path),
                    **_fields(row, "state", "changed", "fingerprint"),
                    "sections": [*map(asdict, sections)],
                }
                for row, sections in edits.items()
            ],
            "descriptions": [
                {"lang": language.tag, "path": relative(paths[language]), **asdict(edit)}
                for language, changed in catalogs.items()
                for edit in changed
            ],
        }

    return _Report(lines(), as_json)


def _edits_summary(edits: Mapping[Row, Sequence[SectionEdits]], catalogs: _Catalogs) -> Iterator[str]:
    """Yields the sentences that end the report. A single page without edits gets the reason."""
    only = next(iter(edits)) if len(edits) == 1 else None
    if only and only.page and not edits[only] and (not only.source or only.source.readable):
        yield f"{shown_path(only.page.path)} {_WHY_EMPTY[only.state]}"
    elif edits or not catalogs:
        yield f"{sum(map(bool, edits.values()))} of {counted(len(edits), 'page')} outdated."
    if any(catalogs.values()) or (catalogs and not edits):
        yield f"{counted(sum(map(len, catalogs.values())), 'schema description')} changed."


def _page_lines(page: Page, source: Page, sections: Sequence[SectionEdits]) -> Iterator[_Line]:
    path, source_path = shown_path(page.path), shown_path(source.path)
    yield _Line(
        _bold(f"{path}, from {source_path}"),
        f"## {markdown.code_span(path)}, from {markdown.code_span(source_path)}",
    )
    for section in sections:
        in_source = f"source line {section.source_line}, " if section.source_line else ""
        where = "translation line" if section.own_heading is not None else "goes before line"
        details = f"({section.change}; {in_source}{where} {section.line})"
        title = f"{section.heading} was {section.change} in {source_path}"
        is_edited = section.change == "changed"
        yield _Line(
            f"\n  {_bold(section.heading, 'cyan')} {details}",
            f"\n### {markdown.escape(section.heading)} {details}\n",
            None if is_edited and section.edits else _annotation(f"{title}.", page.path, section.line),
        )
        if section.edits is None:
            yield _Line(f"    {_NO_HISTORY}", _NO_HISTORY)
        for edit in section.edits or ():
            as_text, as_markdown = _words(edit.words)
            source_place = f"{source.language.tag}:{edit.source_line or '-'}"
            yield _Line(f"    {source_place:>9}  {as_text}", f"- Line {edit.line}: {as_markdown}")
            if is_edited:
                place = f"{page.language.tag}:{edit.line}"
                quoted = printable(edit.translation or "(goes before this line)").replace("\n", " ")
                annotation = _annotation(f"{title}: {click.unstyle(as_text)}", page.path, edit.line)
                yield _Line(click.style(f"    {place:>9}  {quoted}", dim=True), github=annotation)
            if edit.translation:
                yield _Line(markdown=f"    - Now: {markdown.escape(edit.translation)}")
    yield _Line("", "")


def _catalog_lines(path: Path, edits: Sequence[DescriptionEdit]) -> Iterator[_Line]:
    yield _Line(_bold(shown_path(path)), f"## {markdown.code_span(shown_path(path))}\n")
    for edit in edits:
        places, line = ", ".join(edit.places), f"; line {edit.line}" if edit.line else ""
        as_text, as_markdown = _words(edit.words)
        yield _Line(
            f"\n  {_bold(places, 'cyan')} (changed{line})\n    {as_text}",
            f"- {markdown.code_span(places)}: {as_markdown}",
            _annotation(
                f"The description of {places} was changed: {click.unstyle(as_text)}", path, edit.line
            ),
        )
        yield _Line(
            click.style(f"    {printable(' '.join(edit.translation.split()))}", dim=True),
            f"    - Now: {markdown.escape(edit.translation)}",
        )
    yield _Line("", "")


def _branch_report(tree: Tree, ref: str, rows: Sequence[Row], catalogs: _Catalogs) -> _Report:
    """Reports what a branch outdates since it left `ref`, once for each source and not for each language."""
    history, commit = fork_point(tree, ref)
    pages = list(source_changes(rows, history, commit))
    earlier = descriptions_at(tree, commit) if any(catalogs.values()) else ()
    descriptions: dict[str, tuple[DescriptionEdit, list[str]]] = {}
    for language, edits in catalogs.items():
        for edit in edits:
            if edit.source not in earlier:
                descriptions.setdefault(edit.source, (edit, []))[1].append(language.tag)
    orphaned = orphaned_since(rows, history, commit)

    def summary(show_path: Callable[[str], str]) -> str:
        total = f"This change outdates translations of {counted(len(pages), 'page')}"
        total += f" and {counted(len(descriptions), 'schema description')}." if descriptions else "."
        gone = (
            f"{show_path(path)} is gone, which leaves a page without a source in {', '.join(tags)}."
            for path, tags in orphaned.items()
        )
        return " ".join([total if pages or descriptions else "This change outdates no translation.", *gone])

    def lines() -> Iterator[_Line]:
        yield _Line(markdown=f"## Outdated translations\n\n{summary(markdown.code_span)}")
        yield from _within_limit(_branch_lines(tree, pages, descriptions.values()))
        yield _logged(summary(printable))

    def as_json() -> object:
        return {
            "sources": [
                {
                    "source": tree.repo.relative(page.source.path),
                    "languages": page.languages,
                    "sections": [
                        {
                            "heading": diff.name,
                            "change": diff.change,
                            "edits": [_fields(edit, "words", "source_line") for edit in edits],
                        }
                        for diff, edits in page.sections
                    ],
                }
                for page in pages
            ],
            "descriptions": [
                {**_fields(edit, "places", "words"), "languages": tags}
                for edit, tags in descriptions.values()
            ],
            "orphaned": orphaned,
        }

    return _Report(lines(), as_json)


def _branch_lines(
    tree: Tree, pages: Sequence[SourceChange], descriptions: Collection[tuple[DescriptionEdit, list[str]]]
) -> Iterator[_Line]:
    for page in pages:
        path, languages = shown_path(page.source.path), ", ".join(page.languages)
        yield _Line(_bold(f"{path} ({languages})"), f"\n### {markdown.code_span(path)}\n\nIn {languages}.\n")
        for diff, edits in page.sections:
            message = f"{diff.name} was {diff.change}, which outdates {languages}."
            yield _Line(
                f"\n  {_bold(diff.name, 'cyan')} ({diff.change})",
                f"- **{markdown.escape(diff.name)}** ({diff.change})",
                _annotation(message, page.source.path, diff.new.line if diff.new else 1),
            )
            for edit in edits:
                as_text, as_markdown = _words(edit.words)
                place = f"Line {edit.source_line}" if edit.source_line else "Removed"
                yield _Line(f"    {edit.source_line or '-':>5}  {as_text}", f"    - {place}: {as_markdown}")
        # Where there is a site, its page for translators gives this line.
        mark = f"{TRANSLATED_FROM}: {fingerprint(page.source.outline.sections)}"
        advice = f"\nOnce a translation says the same, put `{mark}` in its front matter."
        yield _Line("", None if tree.repo.has_site else advice)
    yield _Line(markdown="\n### Schema descriptions\n" if descriptions else None)
    for description, tags in descriptions:
        places, languages = ", ".join(description.places), ", ".join(tags)
        as_text, as_markdown = _words(description.words)
        yield _Line(
            f"{_bold(f'{places} ({languages})')}\n    {as_text}\n",
            f"- {markdown.code_span(places)} ({languages}): {as_markdown}",
        )


def _within_limit(lines: Iterable[_Line]) -> Iterator[_Line]:
    """Cuts the Markdown form short where it would be too long for GitHub."""
    size, note = 0, "\nThe rest is left out. See it with `specmill translations diff --base REF`."
    for line in lines:
        was_within = size <= _MOST_BYTES
        size += len(str(line.markdown or "").encode(errors="replace"))
        yield line if size <= _MOST_BYTES else line._replace(markdown=note if was_within else None)


def _words(words: Sequence[Run]) -> tuple[str, str]:
    """Renders a word diff on one line, for a terminal and in Markdown. Long unchanged text is cut short."""
    as_text = as_markdown = ""
    for index, (kind, text) in enumerate(words):
        if kind == "same" and len(text) > 2 * _CONTEXT + 10:
            head = text[:_CONTEXT].rsplit(" ", 1)[0] + " " if index else ""
            tail = " " + text[-_CONTEXT:].split(" ", 1)[-1] if index + 1 < len(words) else ""
            text = f"{head}…{tail}"
        # The letters keep the spaces at the ends, which escaping would drop.
        plain, escaped = printable(text.replace("\n", " ")), markdown.escape(f"a{text}a")[1:-1]
        if kind in _WORD_MARKS:
            opening, closing, colour, tag = _WORD_MARKS[kind]
            plain, escaped = click.style(opening + plain + closing, fg=colour), f"<{tag}>{escaped}</{tag}>"
        as_text += plain
        as_markdown += escaped
    return as_text, as_markdown


def _bold(text: str, colour: str | None = None) -> str:
    return click.style(printable(text), fg=colour, bold=True)


def _annotation(message: str, path: Path, line: int | None) -> Finding:
    return Finding(RuleName.TRANSLATION_OUTDATED, message, path, line, level="notice")
