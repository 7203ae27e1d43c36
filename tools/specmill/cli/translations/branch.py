"""Runs `translations diff --base`: what a branch outdates, once for each source and not for each language."""

from collections.abc import Iterator, Mapping, Sequence

import click

from specmill.cli import output
from specmill.cli.options import Format
from specmill.cli.output import printable, shown_path
from specmill.cli.translations.words import words_as_markdown, words_as_text
from specmill.core import markdown
from specmill.core.findings import Finding
from specmill.core.words import counted
from specmill.docs.record import TRANSLATED_FROM, fingerprint
from specmill.docs.tree import Tree
from specmill.translations.status.edits import (
    DescriptionEdit,
    SourceChange,
    descriptions_at,
    fork_point,
    orphaned_since,
    source_changes,
)
from specmill.translations.status.states import Row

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
                        "heading": slot.name,
                        "change": slot.change,
                        "edits": [{"words": edit.words, "source_line": edit.source_line} for edit in edits],
                    }
                    for slot, edits in page.sections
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
        for slot, edits in page.sections:
            yield f"\n  {click.style(printable(slot.name), fg='cyan', bold=True)} ({slot.change})"
            yield from (f"    {edit.source_line or '-':>5}  {words_as_text(edit.words)}" for edit in edits)
        yield ""
    for edit, tags in described:
        yield click.style(printable(f"{', '.join(edit.places)} ({', '.join(tags)})"), bold=True)
        yield f"    {words_as_text(edit.words)}\n"


def _as_markdown(tree: Tree, pages: list[SourceChange], described: _Described) -> Iterator[str]:
    for page in pages:
        yield f"\n### {markdown.code_span(shown_path(page.source.path))}\n\nIn {', '.join(page.languages)}.\n"
        for slot, edits in page.sections:
            yield f"- **{markdown.escape(slot.name)}** ({slot.change})"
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
        for slot, _edits in page.sections:
            message = f"{slot.name} was {slot.change}, which outdates {', '.join(page.languages)}."
            line = slot.new.line if slot.new else 1
            yield output.as_github(
                Finding("translation-outdated", message, page.source.path, line, level="notice")
            )
