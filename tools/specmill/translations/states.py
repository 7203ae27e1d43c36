"""The mark that needs no terminal: a line `translated_from: FINGERPRINT` in the front matter.

The state of each page in each language, the words that are left, and the gates that forbid a state.
"""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

import msgspec
from msgspec import structs

from specmill.core.findings import Finding
from specmill.docs.frontmatter import set_entry
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.page import Page, SectionOutline
from specmill.docs.record import (
    IN_PART,
    KEY,
    TRANSLATED_FROM,
    Record,
    RecordedSection,
    as_recorded,
    fingerprint,
    never_current,
)
from specmill.docs.sections import Match, SectionDiff, compare_sections, match_sections, same_content
from specmill.docs.tree import Tree
from specmill.repo.settings import State
from specmill.translations.history import (
    clear_changes,
    history_of,
    source_with_fingerprint,
    sources_at_last_edit,
    translated_hashes,
    translation_at_mark,
    untouched_finding,
)
from specmill.translations.inspector import Inspector, inspector_of
from specmill.translations.rules.findings import Feedback, Rule, brief, by_line, finding_at, words_left_by
from specmill.translations.rules.writing import is_copy

_VALUE = re.compile(r"(?P<fingerprint>src-[0-9a-f]{10})(?:,? +unchanged)?")
_LINE = re.compile(rf"\W*+{TRANSLATED_FROM}\W++src-\w*+[^\w#]*+(?:unchanged[^\w#]*+)?(?:#.*)?")
_MORE_SETTINGS = re.compile(rf"\s*+(?:---\s*\n[\w-]+|{KEY}):")
_BY_PASTING = ("front-matter-invalid", "record-invalid")
_UNKNOWN_HASH = "0" * 12


class _Mark(NamedTuple):
    baseline: Sequence[RecordedSection]
    translated: Sequence[str] | None
    """As in `Record`, or None if that is not known."""


def has_hand_mark(page: Page) -> bool:
    """Whether the page has the line, with a value of our form."""
    return bool(_VALUE.fullmatch(_written(page)))


def without_hand_mark(page: Page, data: bytes) -> bytes:
    """`data`, which was made from the page, without the line."""
    return set_entry(data, page.path, TRANSLATED_FROM, None) if has_hand_mark(page) else data


def pasted_lines(page: Page, source: Page) -> list[int]:
    """The number of each `translated_from` line, wherever it stands, apart from the source's examples."""
    if TRANSLATED_FROM.encode() not in page.data:
        return []
    examples = set(source.lines)
    return [n for n, text in enumerate(page.lines, 1) if _LINE.fullmatch(text) and text not in examples]


def front_matter_ends(page: Page) -> list[int]:
    """The line that closes the front matter, and that of a second one right below. No YAML is read."""
    if not page.data.removeprefix(BOM_UTF8).startswith((b"---", b"...")):
        return []
    fences = [n for n, text in enumerate(page.lines, 1) if text.lstrip("\ufeff").rstrip() in ("---", "...")]
    if len(fences) < 2 or fences[0] != 1:
        return []
    second = _MORE_SETTINGS.match("\n".join(page.lines[fences[1] :]))
    return [fences[1], *fences[2 + ("---" in second[0]) :][:1]] if second else [fences[1]]


def layout_finding(page: Page, source: Page) -> Finding | None:
    """The one thing to say of a line that was pasted wrongly. It is an error if the page is misread."""
    pasted, fault = pasted_lines(page, source), page.fault
    end, *second = (pasted and front_matter_ends(page)) or [0]
    if not pasted or (fault and (not end or fault.rule not in _BY_PASTING or "=======" in page.lines[:end])):
        return None
    line = pasted[-1]
    text, below = [*page.lines, ""][line - 1 : line + 1]
    counts = not below.startswith(" ") if fault else page.outline.translated_from
    if second:
        line, message, fix = end + 1, Feedback.SECOND_FRONT_MATTER, Feedback.JOIN_FRONT_MATTER
    elif len(pasted) > 1:
        message, fix = Feedback.FINGERPRINT_TWICE, Feedback.KEEP_NEWEST
    elif line > end or text[0].isspace() or not counts:
        message, fix = Feedback.FINGERPRINT_MISPLACED, Feedback.MOVE_TO_TOP
    else:
        return None
    # In the body, a line of hyphens makes a heading of the text above it.
    is_misread = second or fault or (line > end and below.startswith("---"))
    rule = fault.rule if fault and not page.readable else Rule.FINGERPRINT_MISPLACED
    return finding_at(rule, line, message(), fix(), "error" if is_misread else "warning")


def read_hand_mark(
    inspector: Inspector, page: Page, source: Page, copy: bool
) -> tuple[Sequence[RecordedSection] | None, Sequence[Finding]]:
    """What a page's `translated_from` comes to under the checks of `mark`: the source as the page translates
    it, or None if the line counts for nothing, and the line's findings."""
    tree, record, now = inspector.tree, page.record, source.outline.sections
    written = _VALUE.fullmatch(_written(page))
    is_recorded = written and record and written["fingerprint"] == fingerprint(record.sections)
    then = (
        source_with_fingerprint(tree, page, written["fingerprint"]) if written and not is_recorded else None
    )
    # Beside a current record, a line counts only for what was translated before the source was reverted.
    is_late = written and record and same_content(record.sections, now)
    if is_recorded or (is_late and (not then or _written(page).endswith("unchanged"))):
        return None, ()
    if not (written and then):
        message = Feedback.FINGERPRINT_UNKNOWN(brief(page.outline.translated_from))
        fix = Feedback.CORRECT_OR_REMOVE()
        unknown = finding_at(Rule.FINGERPRINT_UNKNOWN, _line(page), message, fix, "warning")
        # All that is known of such a page is that it translates some other state of the source.
        other_state = [structs.replace(stamp, hash=_UNKNOWN_HASH) for stamp in as_recorded(now)]
        return other_state if written and not record else None, [unknown]
    baseline, left = _cleared(page, then, _mark_before(tree, page, source))
    errors = [each for each in inspector.findings_of(page, source, baseline, copy) if each.level == "error"]
    if errors or copy:
        refusal = finding_at(Rule.NOT_MARKED, _line(page), Feedback.MARK_REFUSED(), None, "warning")
        return None, [refusal, *errors]
    remedy = f"{TRANSLATED_FROM}: {written['fingerprint']} unchanged"
    return baseline, [untouched_finding(page, match, remedy) for match in left if not is_late]


def _cleared(page: Page, then: Page, before: _Mark | None) -> tuple[Sequence[RecordedSection], list[Match]]:
    """What the page's line clears. It names the state `then` of the source."""
    if not before or _written(page).endswith("unchanged"):
        return then.outline.sections, []
    return clear_changes(page, then, *before)


def _mark_before(tree: Tree, page: Page, source: Page) -> _Mark | None:
    """What the page's line follows: the lines that it has replaced, after the record or, without one, after
    the page's last commit that had no line. None if nothing is known."""
    record, history = page.record, history_of(tree)
    mark = None
    if record:
        mark = _Mark(record.sections, record.translated or translation_at_mark(tree, page, record.sections))
    if not history or history.checkout.is_shallow:
        return mark
    signed = []
    for commit, version in history.edits(page):
        if not version.readable:
            continue
        if _recorded(version) == _recorded(page) and has_hand_mark(version):
            signed.append(version)
            continue
        then = None if record else history.page_at(commit, source)
        if then and then.readable:
            mark = _Mark(then.outline.sections, translated_hashes(version, then, then.outline.sections))
        break
    by_line = [list(versions) for _, versions in groupby([page, *signed], _typed_fingerprint)]
    for versions in reversed(by_line[1:]):
        last, first = versions[0], versions[-1]
        then = source_with_fingerprint(tree, page, _typed_fingerprint(last))
        if then:
            baseline, _ = _cleared(last, then, mark)
            mark = _Mark(baseline, translated_hashes(first, then, baseline))
    return mark


def _recorded(page: Page) -> Record | None:
    """The record without `machine`, which a reviewer may delete by hand."""
    return page.outline.record and structs.replace(page.outline.record, machine=False)


def _written(page: Page) -> str:
    return page.outline.translated_from.strip()


def _typed_fingerprint(page: Page) -> str:
    return _written(page).split()[0].rstrip(",")


def _line(page: Page) -> int:
    return next((line for line, text in enumerate(page.lines, 1) if text.startswith(TRANSLATED_FROM)), 1)


@dataclass(frozen=True, eq=False)
class Row:
    """One source in one language, or a translation that has no source. All that is costly is found lazily."""

    inspector: Inspector
    language: str
    source: Page | None
    page: Page | None
    baseline: Sequence[RecordedSection] = ()
    """The source as it was when the page was marked or, going by git, last edited. Empty if unknown."""
    marked: bool = False
    """The baseline comes from a mark."""
    copy: bool = False
    """The page is still in the source's language."""
    mark_findings: Sequence[Finding] = ()
    """Why its `translated_from` does not count, or not in full."""
    layout_finding: Finding | None = None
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
    def diffs(self) -> list[SectionDiff]:
        """The source's sections, from the baseline to now."""
        now = self.source.outline.sections if self.source else ()
        return compare_sections(self.baseline or now, now) if now else []

    @cached_property
    def matches(self) -> list[Match]:
        """The diffs, each with the section that translates it."""
        if not (self.page and self.page.readable and self.source and self.diffs):
            return []
        return match_sections(self.page, self.source, self.diffs)

    @cached_property
    def changes(self) -> list[SectionDiff]:
        if not (self.source and self.baseline) or same_content(self.baseline, self.source.outline.sections):
            return []
        return [diff for diff in self.diffs if diff.changed]

    @property
    def changed(self) -> list[str]:
        """The headings of the changes."""
        return list(dict.fromkeys(diff.name for diff in self.changes))

    @cached_property
    def findings(self) -> list[Finding]:
        """All that is wrong with the translation, in the order of its lines."""
        if not self.page:
            return []
        found = self.inspector.findings_of(self.page, self.source, self.baseline, self.copy)
        if self.layout_finding and self.layout_finding.level == "error":
            # The page is misread, so its other findings may be mere consequences.
            found = [finding for finding in found if finding.rule == "active-content"]
        of_mark = [self.layout_finding] if self.layout_finding else self.mark_findings
        found = [*self.inspector.at_set_levels(of_mark, self.page.path), *found]
        return by_line(found)

    @property
    def errors(self) -> int:
        return sum(finding.level == "error" for finding in self.findings)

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
    """As `page_states`, and quicker where the findings of every row will be needed."""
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


def _row(inspector: Inspector, page: Page, source: Page, at_last_edit: tuple[SectionOutline, ...]) -> Row:
    record, tag = page.record, page.language.tag
    copy = not (record and record.verbatim) and is_copy(page, source, at_last_edit)
    baseline = recorded_baseline(record, source) if record else at_last_edit
    misplaced = layout_finding(page, source)
    is_misread = misplaced and misplaced.level == "error"
    is_signed = page.outline.translated_from and source.readable and not is_misread
    by_hand, findings = read_hand_mark(inspector, page, source, copy) if is_signed else (None, ())
    marked = bool(record or by_hand)
    return Row(inspector, tag, source, page, by_hand or baseline, marked, copy, findings, misplaced)


def recorded_baseline(record: Record, source: Page | None) -> Sequence[RecordedSection]:
    """A section that an import has begun to change does not become current if its source is reverted."""
    now = {each.hash for each in source.outline.sections} if source and IN_PART in record.translated else ()
    pairs = zip(record.sections, record.translated or record.sections, strict=True)
    return [never_current(stamp) if said == IN_PART and stamp.hash in now else stamp for stamp, said in pairs]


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
    undone = words_left_by(row.findings, row.source.outline.sections)
    # A section that has only moved within the page is among the changes twice, with the same hash.
    displaced = {diff.old.hash for diff in row.changes if diff.old}
    for diff in row.changes:
        if diff.new and diff.index is not None and diff.new.hash not in displaced:
            undone[diff.index] = diff.new.words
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
