"""Runs `translations diff`: what changed in the sources of translations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from specmill.cli import output
from specmill.cli.options import Format, current_repo, given_path
from specmill.cli.output import printable, shown_path
from specmill.cli.translations.branch import print_branch
from specmill.cli.translations.words import words_as_markdown, words_as_text
from specmill.core import markdown
from specmill.core.findings import Finding, SpecmillError
from specmill.core.words import counted
from specmill.docs.page import Page
from specmill.docs.tree import Tree, read_tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
from specmill.translations.po.catalog import schema_descriptions
from specmill.translations.status.edits import DescriptionEdit, SectionEdits, description_edits, source_edits
from specmill.translations.status.selection import select_with_catalogs
from specmill.translations.status.states import Row, page_states

_NO_HISTORY = "Git does not have the earlier text, so compare the whole section."
_WHY_EMPTY = {
    "current": "is current: its source has not changed since it was marked.",
    "unverified": "has never been marked, and git shows no change to its source after it.",
    "orphan": "has no source.",
    "outdated": "cannot be read.",
}


@dataclass(frozen=True)
class _OutdatedPage:
    page: Page
    source: Page
    sections: Sequence[SectionEdits]

    def heading(self, section: SectionEdits) -> str:
        source = f"source line {section.source_line}, " if section.source_line else ""
        where = "translation line" if section.own_heading is not None else "goes before line"
        return f"({section.change}; {source}{where} {section.line})"


def run_diff(paths: Sequence[str], base: str | None, output_format: Format) -> None:
    tree = read_tree(current_repo())
    pages, languages = select_with_catalogs(tree, [*map(given_path, paths)])
    rows = [row for row in page_states(tree) if row.page and not pages.isdisjoint((row.page, row.source))]
    read = {*pages, *(page for row in rows for page in (row.page, row.source) if page)}
    faults = sorted((page.fault for page in read if page.fault and not page.readable), key=str)
    if (
        len(pages) == 1
        and not languages
        and (own_faults := [*filter(None, [next(iter(pages)).fault]), *faults])
    ):
        raise SpecmillError(own_faults[0])
    descriptions, unreadable = schema_descriptions(tree.repo) if languages else ({}, [])
    faults += unreadable
    catalogs = {}
    for language in languages:
        try:
            catalogs[language.tag] = description_edits(tree, language, descriptions)
        except SpecmillError as error:
            faults.append(error.finding)
    if base:
        print_branch(tree, base, rows, catalogs, output_format)
    else:
        _print_edits(tree, rows, catalogs, output_format)
    for fault in faults:
        output.print_failure(click.get_current_context(), fault)
    if faults:
        click.get_current_context().exit(1)


def _print_edits(
    tree: Tree,
    rows: list[Row],
    catalogs: Mapping[str, list[DescriptionEdit]],
    output_format: Format,
) -> None:
    relative = tree.repo.relative
    edits = {row: source_edits(row) for row in rows}
    paths = {language.tag: tree.path_of(language, SCHEMA_CATALOG) for language in tree.languages.others}
    if output_format == "json":
        pages = [
            {
                "lang": row.language,
                "source": row.source and relative(row.source.path),
                "path": row.page and relative(row.page.path),
                "state": row.state,
                "changed": row.changed,
                "fingerprint": row.fingerprint,
                "sections": [asdict(section) for section in sections],
            }
            for row, sections in edits.items()
        ]
        described = [
            {"lang": tag, "path": relative(paths[tag]), **asdict(edit)}
            for tag, own in catalogs.items()
            for edit in own
        ]
        output.print_json({"pages": pages, "descriptions": described})
        return
    render_page, render_catalog = _RENDERERS[output_format]
    for row, sections in edits.items():
        if row.page and row.source and sections:
            click.echo("\n".join(render_page(_OutdatedPage(row.page, row.source, sections))))
    for tag, own in catalogs.items():
        if own:
            click.echo("\n".join(render_catalog(paths[tag], own)))
    click.echo(printable(_summary(edits, catalogs)))


def _summary(
    edits: Mapping[Row, Sequence[SectionEdits]], catalogs: Mapping[str, list[DescriptionEdit]]
) -> str:
    described = sum(map(len, catalogs.values()))
    sentences = []
    only = next(iter(edits)) if len(edits) == 1 else None
    if only and only.page and not edits[only] and (not only.source or only.source.readable):
        sentences.append(f"{shown_path(only.page.path)} {_WHY_EMPTY[only.state]}")
    elif edits or not catalogs:
        sentences.append(f"{sum(map(bool, edits.values()))} of {counted(len(edits), 'page')} outdated.")
    if described or not sentences:
        sentences.append(f"{counted(described, 'schema description')} changed.")
    return " ".join(sentences)


def _title(text: str) -> str:
    return click.style(printable(text), fg="cyan", bold=True)


def _page_as_text(outdated: _OutdatedPage) -> Iterator[str]:
    page, source = outdated.page, outdated.source
    yield click.style(printable(f"{shown_path(page.path)}, from {shown_path(source.path)}"), bold=True)
    for section in outdated.sections:
        yield f"\n  {_title(section.heading)} {outdated.heading(section)}"
        if section.edits is None:
            yield f"    {_NO_HISTORY}"
            continue
        for edit in section.edits:
            place = f"{source.language.tag}:{edit.source_line or '-'}"
            yield f"    {place:>9}  {words_as_text(edit.words)}"
            if section.change == "changed":
                said = printable(edit.translation or "(goes before this line)").replace("\n", " ")
                yield click.style(f"    {f'{page.language.tag}:{edit.line}':>9}  {said}", dim=True)
    yield ""


def _page_as_markdown(outdated: _OutdatedPage) -> Iterator[str]:
    paths = (markdown.code_span(shown_path(each.path)) for each in (outdated.page, outdated.source))
    yield "## " + ", from ".join(paths)
    for section in outdated.sections:
        yield f"\n### {markdown.escape(section.heading)} {outdated.heading(section)}\n"
        if section.edits is None:
            yield _NO_HISTORY
            continue
        for edit in section.edits:
            yield f"- Line {edit.line}: {words_as_markdown(edit.words)}"
            if edit.translation:
                yield f"    - Now: {markdown.escape(edit.translation)}"
    yield ""


def _page_as_annotations(outdated: _OutdatedPage) -> Iterator[str]:
    for section in outdated.sections:
        title = f"{section.heading} was {section.change} in {shown_path(outdated.source.path)}"
        edits = section.edits if section.change == "changed" else None
        notes = [(edit.line, f"{title}: {click.unstyle(words_as_text(edit.words))}") for edit in edits or ()]
        for line, message in notes or [(section.line, f"{title}.")]:
            yield output.as_github(
                Finding("translation-outdated", message, outdated.page.path, line, level="notice")
            )


def _catalog_as_text(path: Path, edits: Sequence[DescriptionEdit]) -> Iterator[str]:
    yield click.style(printable(shown_path(path)), bold=True)
    for edit in edits:
        line = f"; line {edit.line}" if edit.line else ""
        yield f"\n  {_title(', '.join(edit.places))} (changed{line})"
        yield f"    {words_as_text(edit.words)}"
        yield click.style(f"    {printable(' '.join(edit.translation.split()))}", dim=True)
    yield ""


def _catalog_as_markdown(path: Path, edits: Sequence[DescriptionEdit]) -> Iterator[str]:
    yield f"## {markdown.code_span(shown_path(path))}\n"
    for edit in edits:
        yield f"- {markdown.code_span(', '.join(edit.places))}: {words_as_markdown(edit.words)}"
        yield f"    - Now: {markdown.escape(edit.translation)}"
    yield ""


def _catalog_as_annotations(path: Path, edits: Sequence[DescriptionEdit]) -> Iterator[str]:
    for edit in edits:
        words = click.unstyle(words_as_text(edit.words))
        message = f"The description of {', '.join(edit.places)} was changed: {words}"
        yield output.as_github(Finding("translation-outdated", message, path, edit.line, level="notice"))


_RENDERERS = {
    "text": (_page_as_text, _catalog_as_text),
    "markdown": (_page_as_markdown, _catalog_as_markdown),
    "github": (_page_as_annotations, _catalog_as_annotations),
}
