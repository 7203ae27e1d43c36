"""Prints the changed words of a text, for a terminal or in Markdown.

Runs `translations diff --base`: what a branch outdates, once for each source and not for each language.

Runs `translations diff`: what changed in the sources of translations.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from specmill.cli import output
from specmill.cli.options import Format, current_repo, given_path
from specmill.cli.output import printable, shown_path
from specmill.core import markdown
from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import counted
from specmill.docs.page import Page
from specmill.docs.record import TRANSLATED_FROM, fingerprint
from specmill.docs.tree import Tree, read_tree
from specmill.repo.docs_layout import SCHEMA_CATALOG
from specmill.translations.catalog import schema_descriptions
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
from specmill.translations.states import Row, page_states

_CONTEXT = 60
_STYLES = {"removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}
_TAGS = {"removed": "del", "added": "ins"}


def words_as_text(words: Sequence[Run]) -> str:
    """As `git diff --word-diff` has them, and in colour."""
    pieces = []
    for kind, text in _shortened(words):
        if kind in _STYLES:
            opening, closing, colour = _STYLES[kind]
            pieces.append(click.style(f"{opening}{printable(text)}{closing}", fg=colour))
        else:
            pieces.append(printable(text))
    return "".join(pieces)


def words_as_markdown(words: Sequence[Run]) -> str:
    """On one line, with `<del>` and `<ins>`."""
    pieces = []
    for kind, text in _shortened(words):
        # The letters keep the spaces at the ends, which escaping would drop.
        escaped = markdown.escape(f"a{text}a")[1:-1]
        pieces.append(f"<{_TAGS[kind]}>{escaped}</{_TAGS[kind]}>" if kind in _TAGS else escaped)
    return "".join(pieces)


def _shortened(words: Sequence[Run]) -> Iterator[Run]:
    """With long stretches of unchanged text cut short."""
    for index, (kind, text) in enumerate(words):
        if kind == "same" and len(text) > 2 * _CONTEXT + 10:
            head = text[:_CONTEXT].rsplit(" ", 1)[0] + " " if index else ""
            tail = " " + text[-_CONTEXT:].split(" ", 1)[-1] if index + 1 < len(words) else ""
            text = f"{head}…{tail}"
        yield kind, text.replace("\n", " ")


_MOST_BYTES = 500_000
"""GitHub drops a step's summary that is over 1 MiB."""

_Described = list[tuple[DescriptionEdit, list[str]]]
"""Each changed description, with the languages whose translation it outdates."""


def print_branch(
    tree: Tree,
    ref: str,
    rows: Sequence[Row],
    catalogs: Mapping[str, Sequence[DescriptionEdit]],
    output_format: Format,
) -> None:
    """`catalogs` has the changed descriptions of each language, of which the branch's own are shown."""
    history, commit = fork_point(tree, ref)
    pages = list(source_changes(rows, history, commit))
    earlier = descriptions_at(tree, commit) if any(catalogs.values()) else ()
    by_source: dict[str, tuple[DescriptionEdit, list[str]]] = {}
    for tag, edits in catalogs.items():
        for edit in edits:
            if edit.source not in earlier:
                by_source.setdefault(edit.source, (edit, []))[1].append(tag)
    described = list(by_source.values())
    total = f"This change outdates translations of {counted(len(pages), 'page')}"
    total += f" and {counted(len(described), 'schema description')}." if described else "."
    summary = total if pages or described else "This change outdates no translation."
    orphaned = orphaned_since(rows, history, commit)
    for path, tags in orphaned.items():
        shown = markdown.code_span(path) if output_format == "markdown" else printable(path)
        summary += f" {shown} is gone, which leaves a page without a source in {', '.join(tags)}."
    if output_format == "json":
        output.print_json({**_as_json(tree, pages, described), "orphaned": orphaned})
    elif output_format == "markdown":
        lines = _within_limit(_as_markdown(tree, pages, described))
        click.echo("\n".join(["## Outdated translations\n", summary, *lines]))
    else:
        render = _as_text if output_format == "text" else _as_annotations
        click.echo("\n".join([*render(pages, described), summary]))


def _as_json(tree: Tree, pages: list[SourceChange], described: _Described) -> dict[str, object]:
    return {
        "sources": [
            {
                "source": tree.repo.relative(page.source.path),
                "languages": page.languages,
                "sections": [
                    {
                        "heading": diff.name,
                        "change": diff.change,
                        "edits": [{"words": edit.words, "source_line": edit.source_line} for edit in edits],
                    }
                    for diff, edits in page.sections
                ],
            }
            for page in pages
        ],
        "descriptions": [
            {"places": edit.places, "words": edit.words, "languages": tags} for edit, tags in described
        ],
    }


def _as_text(pages: list[SourceChange], described: _Described) -> Iterator[str]:
    for page in pages:
        yield click.style(
            printable(f"{shown_path(page.source.path)} ({', '.join(page.languages)})"), bold=True
        )
        for diff, edits in page.sections:
            yield f"\n  {click.style(printable(diff.name), fg='cyan', bold=True)} ({diff.change})"
            yield from (f"    {edit.source_line or '-':>5}  {words_as_text(edit.words)}" for edit in edits)
        yield ""
    for edit, tags in described:
        yield click.style(printable(f"{', '.join(edit.places)} ({', '.join(tags)})"), bold=True)
        yield f"    {words_as_text(edit.words)}\n"


def _as_markdown(tree: Tree, pages: list[SourceChange], described: _Described) -> Iterator[str]:
    for page in pages:
        yield f"\n### {markdown.code_span(shown_path(page.source.path))}\n\nIn {', '.join(page.languages)}.\n"
        for diff, edits in page.sections:
            yield f"- **{markdown.escape(diff.name)}** ({diff.change})"
            for edit in edits:
                place = f"Line {edit.source_line}" if edit.source_line else "Removed"
                yield f"    - {place}: {words_as_markdown(edit.words)}"
        if not tree.repo.has_site:
            # Otherwise the site's page for translators gives this line.
            line = f"{TRANSLATED_FROM}: {fingerprint(page.source.outline.sections)}"
            yield f"\nOnce a translation says the same, put `{line}` in its front matter."
    if described:
        yield "\n### Schema descriptions\n"
    for description, tags in described:
        places = markdown.code_span(", ".join(description.places))
        yield f"- {places} ({', '.join(tags)}): {words_as_markdown(description.words)}"


def _within_limit(lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for line in lines:
        size += len(line.encode(errors="replace"))
        if size > _MOST_BYTES:
            yield "\nThe rest is left out. See it with `specmill translations diff --base REF`."
            return
        yield line


def _as_annotations(pages: list[SourceChange], _: _Described) -> Iterator[str]:
    for page in pages:
        for diff, _edits in page.sections:
            message = f"{diff.name} was {diff.change}, which outdates {', '.join(page.languages)}."
            line = diff.new.line if diff.new else 1
            yield output.as_github(
                Finding("translation-outdated", message, page.source.path, line, level="notice")
            )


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
