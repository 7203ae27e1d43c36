"""The state of each page in each language, the words that are left, and the gates that forbid a state."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import msgspec

from specmill.core.findings import Finding
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.record import IN_PART, Record, Stamp, fingerprint, of_no_state
from specmill.docs.sections.changes import Slot, compare_sections, same_content
from specmill.docs.sections.matching import Match, match_sections
from specmill.docs.tree import Tree
from specmill.repo.settings.translations import State
from specmill.translations.compare.copies import is_copy
from specmill.translations.compare.problem import Problem, words_undone
from specmill.translations.status.by_hand import layout_problem, read_hand_mark
from specmill.translations.status.history import sources_at_last_edit
from specmill.translations.status.inspector import Inspector, inspector_of


@dataclass(frozen=True, eq=False)
class Row:
    """One source in one language, or a translation that has no source. All that is costly is found lazily."""

    inspector: Inspector
    language: str
    source: Page | None
    page: Page | None
    baseline: Sequence[Stamp] = ()
    """The source as it was when the page was marked or, going by git, last edited. Empty if unknown."""
    marked: bool = False
    """The baseline comes from a mark."""
    copy: bool = False
    """The page is still in the source's language."""
    mark_problems: Sequence[Problem] = ()
    """Why its `translated_from` does not count, or not in full."""
    layout_problem: Problem | None = None
    """What went wrong when its `translated_from` was pasted."""

    @property
    def name(self) -> str:
        """The source's name, or an orphan's own."""
        return next(page.name for page in (self.source, self.page) if page)

    @property
    def preparing(self) -> bool:
        """Whether its language is one that no gate counts yet."""
        return is_preparing(self.inspector.tree, self.language)

    @property
    def awaits_review(self) -> bool:
        """Whether it is a machine's translation, which no person has taken over."""
        return bool(self.source and self.page and self.page.machine and not self.copy)

    @property
    def fingerprint(self) -> str | None:
        """Of the source as it is now."""
        return _fingerprint(self.source) if self.source and self.source.readable else None

    @cached_property
    def state(self) -> State:
        if not (self.page and self.source):
            return "orphan" if self.page else "missing"
        if self.changes:
            return "outdated"
        return "current" if self.marked and self.source.readable and not self.copy else "unverified"

    def counts_as(self, states: Collection[str]) -> bool:
        """Whether it is in one of the states. A copy is also missing, and a machine's page unreviewed."""
        also = "missing" if self.copy else "unreviewed" if self.awaits_review else None
        return self.state in states or also in states

    @cached_property
    def slots(self) -> list[Slot]:
        """The source's sections, from the baseline to now."""
        now = self.source.outline.sections if self.source else ()
        return compare_sections(self.baseline or now, now) if now else []

    @cached_property
    def matches(self) -> list[Match]:
        """The slots, each with the section that translates it."""
        if not (self.page and self.page.readable and self.source and self.slots):
            return []
        return match_sections(self.page, self.source, self.slots)

    @cached_property
    def changes(self) -> list[Slot]:
        if not (self.source and self.baseline) or same_content(self.baseline, self.source.outline.sections):
            return []
        return [slot for slot in self.slots if slot.changed]

    @property
    def changed(self) -> list[str]:
        """The headings of the changes."""
        return list(dict.fromkeys(slot.name for slot in self.changes))

    @cached_property
    def problems(self) -> list[Problem]:
        """All that is wrong with the translation, in the order of its lines."""
        if not self.page:
            return []
        found = self.inspector.problems_of(self.page, self.source, self.baseline, self.copy)
        if self.layout_problem and self.layout_problem.level == "error":
            # The page is misread, so its other problems may be mere consequences.
            found = [problem for problem in found if problem.rule == "active-content"]
        of_mark = [self.layout_problem] if self.layout_problem else self.mark_problems
        found = [*self.inspector.at_set_levels(of_mark, self.page.path), *found]
        return sorted(dict.fromkeys(found), key=lambda problem: problem.line or 0)

    @property
    def findings(self) -> list[Finding]:
        """The problems, in English."""
        return [problem.finding(self.page.path) for problem in self.problems] if self.page else []

    @property
    def errors(self) -> int:
        return sum(problem.level == "error" for problem in self.problems)

    @property
    def words(self) -> int:
        """Those of the source, without its code."""
        return max(1, sum(section.words for section in self.source.outline.sections)) if self.source else 0


class Summary(msgspec.Struct, frozen=True):
    """The totals of some rows."""

    counts: dict[State, int]
    words: int
    words_left: int
    words_verified: int
    """The words that need no work, and that a mark vouches for."""
    words_reviewed: int
    """The verified words that are not a machine's."""

    @property
    def percent(self) -> float:
        return self.share(self.words - self.words_left)

    def share(self, words: int) -> float:
        """The words as a percentage of the source's, rounded down so that 100 means all."""
        return 1000 * words // self.words / 10 if self.words else 100.0


def page_states(tree: Tree, languages: Iterable[Language] | None = None) -> list[Row]:
    """For each language but the base, a row for each source and then one for each orphan."""
    tracked = [source for name, source in tree.sources.items() if not tree.is_exempt(name)]
    places: list[tuple[str, Page | None, Page | None]] = []
    for language in tree.languages.others if languages is None else languages:
        tag = language.tag
        places += [(tag, source, tree.translation(tag, source.name)) for source in tracked]
        orphans = (page for page in tree.pages[tag].values() if not (page.source or page.outline.generated))
        places += [(tag, None, page) for page in orphans]
    return _rows(tree, places)


def checked_rows(tree: Tree, languages: Iterable[Language] | None = None) -> list[Row]:
    """As `page_states`, and quicker where the problems of every row will be needed."""
    rows = page_states(tree, languages)
    pages = ((row.page, row.source, row.baseline, row.copy) for row in rows if row.page and row.source)
    inspector_of(tree).compare_ahead(pages)
    return rows


def rows_of(tree: Tree, pages: Iterable[Page]) -> list[Row]:
    """The row of each of these translations, even where its source is exempt."""
    return _rows(tree, [(page.language.tag, tree.sources.get(page.source or ""), page) for page in pages])


def _rows(tree: Tree, places: Sequence[tuple[str, Page | None, Page | None]]) -> list[Row]:
    inspector = inspector_of(tree)
    unmarked = [
        (page, source) for _, source, page in places if page and source and not (page.record or page.fault)
    ]
    earlier = sources_at_last_edit(tree, unmarked)
    return [
        _row(inspector, page, source, earlier.get(page, ()))
        if page and source
        else Row(inspector, tag, source, page)
        for tag, source, page in places
    ]


def _row(inspector: Inspector, page: Page, source: Page, at_last_edit: tuple[Section, ...]) -> Row:
    record, tag = page.record, page.language.tag
    copy = not (record and record.verbatim) and is_copy(page, source, at_last_edit)
    baseline = recorded_baseline(record, source) if record else at_last_edit
    misplaced = layout_problem(page, source)
    is_misread = misplaced and misplaced.level == "error"
    is_signed = page.outline.translated_from and source.readable and not is_misread
    by_hand, problems = read_hand_mark(inspector, page, source, copy) if is_signed else (None, ())
    marked = bool(record or by_hand)
    return Row(inspector, tag, source, page, by_hand or baseline, marked, copy, problems, misplaced)


def recorded_baseline(record: Record, source: Page | None) -> Sequence[Stamp]:
    """A section that an import has begun to change does not become current if its source is reverted."""
    now = {each.hash for each in source.outline.sections} if source and IN_PART in record.translated else ()
    pairs = zip(record.sections, record.translated or record.sections, strict=True)
    return [of_no_state(stamp) if said == IN_PART and stamp.hash in now else stamp for stamp, said in pairs]


@lru_cache(maxsize=4096)
def _fingerprint(source: Page) -> str:
    return fingerprint(source.outline.sections)


def summarize(rows: Sequence[Row]) -> Summary:
    left = {row: _words_left(row) for row in rows}
    verified = {row: row.words - left[row] for row in rows if row.marked}
    return Summary(
        counts=dict(Counter(row.state for row in rows)),
        words=sum(row.words for row in rows),
        words_left=sum(left.values()),
        words_verified=sum(verified.values()),
        words_reviewed=sum(words for row, words in verified.items() if not row.awaits_review),
    )


def _words_left(row: Row) -> int:
    if row.copy or not (row.source and row.source.readable and row.page and row.page.readable):
        return row.words
    undone = words_undone(row.problems, row.source.outline.sections)
    # A section that has only moved within the page is among the changes twice, with the same hash.
    displaced = {slot.old.hash for slot in row.changes if slot.old}
    for slot in row.changes:
        if slot.new and slot.index is not None and slot.new.hash not in displaced:
            undone[slot.index] = slot.new.words
    # A page that needs any work at all is never complete.
    return max(sum(undone.values()), int(row.state == "outdated" or row.errors > 0))


def is_preparing(tree: Tree, tag: str) -> bool:
    """Whether the settings name the language as one that no gate counts yet."""
    return tag in map(canonical_tag, tree.settings.preparing)


def state_findings(tree: Tree, row: Row, failing: Collection[str]) -> Iterator[Finding]:
    """An error if the row is in one of the `failing` states, unless its language is being prepared."""
    if row.counts_as(failing) and not row.preparing:
        finding = state_finding(tree, row)
        # A missing page is reported at its source, but `[[rules]]` go by where it would lie.
        page, tag = row.page, row.language
        path = page.path if page else tree.path_of(tree.languages.require_other(tag), row.name)
        if level := tree.repo.rule_levels.level_of(finding.rule, finding.level, path):
            yield replace(finding, level=level)


def state_finding(tree: Tree, row: Row) -> Finding:
    """An error that says why a row is not current or not reviewed, and what to do."""
    page = row.page or row.source
    assert page
    path, rule = tree.repo.relative(page.path), f"translation-{row.state}"
    if not row.page:
        message = f"This page has no translation in {row.language}."
        fix = f"Start one with `specmill translations new --lang {row.language} {path}`."
    elif row.copy:
        message, fix = "This page is still in the source's language.", "Translate it."
    elif row.state == "outdated":
        message = f"The source has changed in: {', '.join(row.changed)}."
        fix = f"See `specmill translations diff {path}`, update the page, and mark it."
    elif row.state == "unverified":
        message = "This page has never been marked."
        fix = f"Compare it with its source, then run `specmill translations mark {path}`."
    elif row.state == "current":
        rule, message = "translation-unreviewed", "No person has reviewed this machine translation."
        fix = f"Read it, then run `specmill translations mark --human {path}`."
    else:
        message, fix = "This page has no source.", "Delete it, or name one with `mark --source`."
    return Finding(rule, message, page.path, 1, fix=fix)
