"""The state of each page in each language."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from specmill.core.files import digest
from specmill.docs.cache import Cache
from specmill.docs.languages import Language
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.record import Stamp
from specmill.docs.sections.changes import Slot, compare_sections, same_content
from specmill.docs.tree import Tree
from specmill.repo.settings.translations import State
from specmill.translations.compare.copies import copied_sections, is_copy
from specmill.translations.status.history import History, open_history


@dataclass(frozen=True, eq=False)
class Row:
    language: str
    source: Page | None
    page: Page | None
    baseline: Sequence[Stamp] = ()
    """The source as it was when the page was marked or, going by git, last edited. Empty if unknown."""
    copy: bool = False
    """The page is still in the source's language."""

    @cached_property
    def slots(self) -> list[Slot]:
        now = self.source.outline.sections if self.source else ()
        return compare_sections(self.baseline or now, now) if now else []

    @cached_property
    def changes(self) -> list[Slot]:
        if not (self.source and self.baseline) or same_content(self.baseline, self.source.outline.sections):
            return []
        return [slot for slot in self.slots if slot.changed]

    @cached_property
    def state(self) -> State:
        if not (self.page and self.source):
            return "orphan" if self.page else "missing"
        if self.changes:
            return "outdated"
        return "current" if self.page.record and self.source.readable and not self.copy else "unverified"

    @property
    def name(self) -> str:
        """The source's name, or an orphan's own."""
        return next(page.name for page in (self.source, self.page) if page)

    def counts_as(self, states: Collection[str]) -> bool:
        """A copy is no translation, so it is also as good as missing."""
        return self.state in states or (self.copy and "missing" in states)

    @property
    def changed(self) -> list[str]:
        return list(dict.fromkeys(slot.name for slot in self.changes))

    @property
    def changed_anchors(self) -> dict[str, str]:
        return {slot.name: slot.new.anchor for slot in self.changes if slot.new}

    @property
    def words(self) -> int:
        return max(1, sum(section.words for section in self.source.outline.sections)) if self.source else 0

    @cached_property
    def untranslated(self) -> list[Section]:
        """A mark vouches for the sections that still read like the source."""
        return (
            copied_sections(self.page, self.source)
            if self.page and self.source and self.state != "current"
            else []
        )

    @cached_property
    def words_left(self) -> int:
        if self.copy or not (self.page and self.page.readable):
            return self.words
        left = {slot.new.line: slot.new.words for slot in self.changes if slot.new}
        left |= {section.line: section.words for section in self.untranslated}
        return max(sum(left.values()), self.state == "outdated")


@dataclass(frozen=True)
class Summary:
    counts: Counter[State]
    words: int
    words_left: int

    @property
    def percent(self) -> float:
        """The share of the source's words that need no work, rounded down so that 100 means all."""
        return 1000 * (self.words - self.words_left) // self.words / 10 if self.words else 100.0


def summarize(rows: Iterable[Row]) -> dict[str, Summary]:
    by_language: dict[str, list[Row]] = {}
    for row in rows:
        by_language.setdefault(row.language, []).append(row)
    return {
        tag: Summary(
            Counter(row.state for row in own), sum(row.words for row in own), sum(r.words_left for r in own)
        )
        for tag, own in by_language.items()
    }


def page_states(tree: Tree, languages: Iterable[Language] | None = None) -> list[Row]:
    """One row for each source in each language but the base, then one for each orphan."""
    tracked = [source for name, source in tree.sources.items() if not tree.is_exempt(name)]
    earlier = _sources_at_last_edit(tree, tracked)
    rows = []
    for language in tree.languages.others if languages is None else languages:
        tag = language.tag
        for source in tracked:
            if page := tree.translation(tag, source.name):
                then = earlier.get(page, ())
                baseline = page.record.sections if page.record else then
                copy = not (page.record and page.record.verbatim) and is_copy(page, source, then)
                rows.append(Row(tag, source, page, baseline, copy))
            else:
                rows.append(Row(tag, source, None))
        orphans = (page for page in tree.pages[tag].values() if not (page.source or page.outline.generated))
        rows += [Row(tag, None, page) for page in orphans]
    return rows


def _sources_at_last_edit(tree: Tree, tracked: Sequence[Page]) -> dict[Page, tuple[Section, ...]]:
    unmarked = [
        (page, source)
        for language in tree.languages.others
        for source in tracked
        if (page := tree.translation(language.tag, source.name)) and not (page.record or page.fault)
    ]
    if not unmarked:
        return {}
    with open_history(tree.repo) as history:
        # In a shallow clone every file seems to have been written in the oldest commit.
        if not history or history.shallow:
            return {}
        pairs = {
            digest(history.head, ascii((page.language.folder, page.name, source.name))): (page, source)
            for page, source in unmarked
        }
        cache = Cache(tree.repo, "history", tuple[Section, ...])
        found = cache.get_many(pairs, partial(_read_from_history, history))
    if tree.save_cache:
        cache.save()
    return {page: found[key] for key, (page, _) in pairs.items()}


def _read_from_history(history: History, pairs: list[tuple[Page, Page]]) -> list[tuple[Section, ...]]:
    from specmill.docs.batch import read_outlines

    texts = [
        history.at(commit, source.path) if (commit := history.last_edit(page.path)) else None
        for page, source in pairs
    ]
    known = {source.data: source.outline.sections for _, source in pairs}
    unknown = {
        data: source.path
        for data, (_, source) in zip(texts, pairs, strict=True)
        if data is not None and data not in known
    }
    known |= zip(unknown, (outline.sections for outline in read_outlines(list(unknown.items()))), strict=True)
    return [() if data is None else known[data] for data in texts]
