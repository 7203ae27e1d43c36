"""Finds the translations that stay current after a typo fix in their source."""

from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.reading import read_outline
from specmill.docs.sections.changes import same_content
from specmill.docs.tree import Tree
from specmill.translations.status.history import history_of
from specmill.translations.status.states import rows_of


def before_fix(tree: Tree, source: Page, since: str | Path | None) -> tuple[Section, ...]:
    """The source as it was in a file, at a git ref, or else in its last commit with other content."""
    if isinstance(since, Path):
        return read_outline(since.read_bytes(), source.path).sections
    history = history_of(tree)
    if history:
        for data in [history.at(since, source.path)] if since else history.versions(source.path):
            sections = read_outline(data, source.path).sections if data is not None else ()
            if sections and (since or not same_content(sections, source.outline.sections)):
                return sections
    message = (
        f"Git has no version of this page at {since}."
        if since
        else "Git has no earlier version of this page."
    )
    fix = "Give --since a git ref, or a file with the text before the fix."
    raise SpecmillError(Finding("earlier-source-unknown", message, source.path, fix=fix))


def current_before(tree: Tree, source: Page, before: tuple[Section, ...]) -> list[Page]:
    """The source's translations that were marked for that state of it."""
    pages = filter(None, (tree.translation(language.tag, source.name) for language in tree.languages.others))
    return [
        row.page
        for row in rows_of(tree, pages)
        if row.page and row.marked and same_content(row.baseline, before)
    ]
