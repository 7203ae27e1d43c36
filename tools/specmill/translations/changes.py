"""What `translations diff` shows beyond single pages: changed descriptions, and what a branch outdates."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.docs.page import Page
from specmill.docs.sections.changes import Slot, compare_sections
from specmill.docs.tree import Tree
from specmill.translations.po.catalog import description_entries
from specmill.translations.po.descriptions import Descriptions, version_descriptions
from specmill.translations.status.edits import LineEdit, Run, part_edits, word_diff
from specmill.translations.status.history import History, history_of
from specmill.translations.status.states import Row


@dataclass(frozen=True)
class DescriptionEdit:
    """A description in the schemas that has changed since it was translated."""

    places: tuple[str, ...]
    source: str
    words: list[Run]
    line: int | None
    """Of its entry in schema.po."""
    translation: str


@dataclass(frozen=True)
class SourceChange:
    """How a branch changes one source, and whose translations that outdates."""

    source: Page
    languages: list[str]
    sections: list[tuple[Slot, list[LineEdit]]]


def description_edits(tree: Tree, language: Language, descriptions: Descriptions) -> list[DescriptionEdit]:
    """They are found whether or not `update-po` has been run since the change."""
    return [
        DescriptionEdit(
            entry.references,
            entry.source,
            word_diff(entry.previous, entry.source),
            entry.line or None,
            entry.translation,
        )
        for entry in description_entries(tree.repo, language, descriptions)
        if entry.fuzzy and entry.previous and entry.previous != entry.source
    ]


def fork_point(tree: Tree, ref: str) -> tuple[History, str]:
    """The commit at which the present branch left `ref`. In a clone too shallow to tell, `ref` itself."""
    history = history_of(tree)
    commit = history and history.checkout.resolve(f"{ref}^{{commit}}")
    if not (history and commit):
        fix = "Name a branch, tag or commit. In CI, fetch it first."
        raise SpecmillError(Finding("ref-unknown", f"Git knows no commit {ref}.", fix=fix))
    return history, history.checkout.ask("merge-base", commit, history.head) or commit


def descriptions_at(tree: Tree, commit: str) -> Collection[str]:
    """Those of the draft at a commit. There are none if it had no draft that can be read."""
    draft = tree.repo.layout.draft_at(commit)
    try:
        return {text for text, _ in version_descriptions(draft)} if draft else ()
    except SpecmillError:
        return ()


def source_changes(rows: Sequence[Row], history: History, commit: str) -> Iterator[SourceChange]:
    """Each source whose changes since `commit` some translation among the rows has not followed."""
    by_source: dict[Page, list[Row]] = {}
    for row in rows:
        if row.source and row.source.readable and row.page and not row.copy:
            by_source.setdefault(row.source, []).append(row)
    for source, own in by_source.items():
        data = history.at(commit, source.path)
        before = history.page_with(source, data) if data else source
        if before is source or not before.readable:
            continue
        slots = [
            slot
            for slot in compare_sections(before.outline.sections, source.outline.sections)
            if slot.changed
        ]
        languages = [row.language for row in own if _lags(row, slots, history, commit)]
        if languages:
            parts = dict(zip((each.hash for each in before.outline.sections), before.parts, strict=True))
            sections = []
            for slot in slots:
                new = None if slot.index is None else source.parts[slot.index]
                old = parts[slot.old.hash] if slot.old else None
                sections.append((slot, list(part_edits(own[0], old, new))))
            yield SourceChange(source, languages, sections)


def orphaned_since(rows: Sequence[Row], history: History, commit: str) -> dict[str, list[str]]:
    """Each source that was deleted or renamed since `commit`, with the languages whose translation of it
    that leaves without a source."""
    orphaned: dict[str, list[str]] = {}
    for row in rows:
        if row.page and not row.source:
            tree = row.inspector.tree
            path = tree.path_of(
                tree.languages.base, row.page.record.source if row.page.record else row.page.name
            )
            if ".." not in path.parts and path.is_relative_to(tree.repo.root) and history.at(commit, path):
                orphaned.setdefault(tree.repo.relative(path), []).append(row.language)
    return orphaned


def _lags(row: Row, slots: Sequence[Slot], history: History, commit: str) -> bool:
    if row.state == "unverified" and row.page:
        # A shallow clone cannot call it outdated, but the branch has left it as it was.
        return bool(slots) and history.at(commit, row.page.path) == row.page.data
    pending = {(slot.change == "removed", slot.versions[-1].hash) for slot in row.changes}
    return any((slot.change == "removed", slot.versions[-1].hash) in pending for slot in slots)
