"""Runs `translations diff`: what changed in the sources of translations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import click

from specmill.cli import output
from specmill.cli.options import Format, current_repo, given_path
from specmill.cli.output import counted, printable, shown_path
from specmill.core import markdown
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.page import Page
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.translations.status.edits import Edit, SectionEdits, source_edits
from specmill.translations.status.history import open_history
from specmill.translations.status.selection import select_pages
from specmill.translations.status.states import Row, page_states

_CONTEXT = 60
_NO_HISTORY = "Git does not have the earlier text, so compare the whole section."
_STYLES = {"removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}
_WHY_EMPTY = {
    "current": "is current: its source has not changed since it was marked.",
    "unverified": "has never been marked, and git shows no change to its source after it.",
    "orphan": "has no source.",
    "outdated": "cannot be read.",
}


def diff(paths: Sequence[str], output_format: Format) -> None:
    tree = read_tree(current_repo())
    pages = set(select_pages(tree, map(given_path, paths)))
    if len(pages) == 1 and (fault := next(iter(pages)).fault):
        raise SpecmillError(fault)
    rows = [row for row in page_states(tree) if row.page and not pages.isdisjoint((row.page, row.source))]
    if len(rows) == 1 and (source := rows[0].source) and not source.readable and source.fault:
        raise SpecmillError(source.fault)
    with open_history(tree.repo) as history:
        _print_edits(tree.repo, {row: source_edits(tree, row, history) for row in rows}, output_format)


def _print_edits(repo: Repo, pages: Mapping[Row, Sequence[SectionEdits]], output_format: Format) -> None:
    if output_format == "json":
        listed = [
            {
                "lang": row.language,
                "source": row.source and repo.relative(row.source.path),
                "path": row.page and repo.relative(row.page.path),
                "state": row.state,
                "changed": row.changed,
                "sections": [asdict(section) for section in sections],
            }
            for row, sections in pages.items()
        ]
        output.print_json({"pages": listed})
        return
    render = {"text": _as_text, "markdown": _as_markdown, "github": _as_annotations}[output_format]
    for row, sections in pages.items():
        if row.page and row.source and sections:
            click.echo("\n".join(render(row.page, row.source, sections)))
    if len(pages) == 1 and (row := next(iter(pages))).page and not pages[row]:
        click.echo(printable(f"{shown_path(row.page.path)} {_WHY_EMPTY[row.state]}"))
    else:
        click.echo(f"{sum(map(bool, pages.values()))} of {counted(len(pages), 'page')} outdated.")


def _runs(edit: Edit) -> Iterator[tuple[str, str]]:
    """The edit's words, with long stretches of unchanged text cut short."""
    for index, (kind, text) in enumerate(edit.words):
        if kind == "same" and len(text) > 2 * _CONTEXT + 10:
            head = text[:_CONTEXT].rsplit(" ", 1)[0] + " " if index else ""
            tail = " " + text[-_CONTEXT:].split(" ", 1)[-1] if index + 1 < len(edit.words) else ""
            text = f"{head}…{tail}"
        yield kind, text


def _marked_up(edit: Edit) -> str:
    return "".join(
        click.style(f"{style[0]}{printable(text)}{style[1]}", fg=style[2])
        if (style := _STYLES.get(kind))
        else printable(text)
        for kind, text in _runs(edit)
    )


def _heading(section: SectionEdits) -> str:
    source = f"source line {section.source_line}, " if section.source_line else ""
    where = "goes before line" if section.change == "added" else "translation line"
    return f"({section.change}; {source}{where} {section.line})"


def _as_text(page: Page, source: Page, sections: Sequence[SectionEdits]) -> Iterator[str]:
    yield click.style(printable(f"{shown_path(page.path)}, from {shown_path(source.path)}"), bold=True)
    for section in sections:
        yield f"\n  {click.style(printable(section.heading), fg='cyan', bold=True)} {_heading(section)}"
        if section.edits is None:
            yield f"    {_NO_HISTORY}"
        for edit in section.edits or ():
            place = f"{source.language.tag}:{edit.source_line or '-'}"
            yield f"    {place:>9}  {_marked_up(edit)}"
            if section.change == "changed":
                said = printable(edit.translation) if edit.translation else "(goes before this line)"
                yield click.style(f"    {f'{page.language.tag}:{edit.line}':>9}  {said}", dim=True)
    yield ""


def _as_markdown(page: Page, source: Page, sections: Sequence[SectionEdits]) -> Iterator[str]:
    def marked(kind: str, text: str) -> str:
        tag = {"removed": "del", "added": "ins"}.get(kind)
        # The letters keep the spaces at the ends, which escaping would drop.
        escaped = markdown.escape(f"a{text}a")[1:-1]
        return f"<{tag}>{escaped}</{tag}>" if tag else escaped

    yield "## " + ", from ".join(markdown.code_span(shown_path(each.path)) for each in (page, source))
    for section in sections:
        yield f"\n### {markdown.escape(section.heading)} {_heading(section)}\n"
        if section.edits is None:
            yield _NO_HISTORY
        for edit in section.edits or ():
            yield f"- Line {edit.line}: {''.join(marked(*run) for run in _runs(edit))}"
            if edit.translation:
                yield f"    - Now: {markdown.escape(edit.translation)}"
    yield ""


def _as_annotations(page: Page, source: Page, sections: Sequence[SectionEdits]) -> Iterator[str]:
    for section in sections:
        title = f"{section.heading} was {section.change} in {shown_path(source.path)}"
        notes = [(edit.line, f"{title}: {click.unstyle(_marked_up(edit))}") for edit in section.edits or ()]
        for line, message in (
            notes if notes and section.change == "changed" else [(section.line, f"{title}.")]
        ):
            yield output.as_github(Finding("translation-outdated", message, page.path, line, level="notice"))
