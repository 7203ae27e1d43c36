"""Decides whether a translation is current, outdated, unverified, missing or an orphan.

A translation is outdated if its source differs from its *baseline*: the source as it was when the page was
translated. The baseline is a hash of each section's text, so rewrapping a paragraph or editing a comment
changes nothing. `_row` takes the first of these that it has:

1. A manual mark. That is a line `translated_from: FINGERPRINT` in the front matter, which a translator
   without a terminal copies from the site. It counts only if the page passes the checks of `mark`.
2. The `translation_record` that `specmill translations mark` wrote into the front matter.
3. Git: the source as of the translation's last commit. A shallow clone cannot tell this.

`Row.changes` compares the baseline with the source as it is now, and lists each section that was edited,
added, removed or moved. Any such section makes the page *outdated*. Without one, a page is *current* if its
baseline comes from a mark, and *unverified* if it does not or if the page is still a copy of its source. A
source without a translation is *missing*, and a translation without a source is an *orphan*.

A page can stay outdated after a new mark, since `clear_changes` renews the baseline only for those sections
whose translation was edited since the mark before. To say that a section needs no edit, use
`mark --unchanged`, or put `unchanged` after the fingerprint. A section that an import has only half updated
stays outdated too, even if its source is reverted.

`specmill translations diff PATH` shows the sections that make a page outdated, and `status --lang L` shows
why a manual mark does not count. Neither says which of the three baselines was used.
"""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby, takewhile

import msgspec
from msgspec import structs

from specmill.core.findings import Finding, RuleName
from specmill.docs.frontmatter import set_entry
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.page import Page, SectionOutline
from specmill.docs.record import (
    ABSENT,
    IN_PART,
    KEY,
    TRANSLATED_FROM,
    Record,
    RecordedSection,
    as_recorded,
    fingerprint,
    hash_as_imported,
    never_current,
    short_hash,
)
from specmill.docs.sections import Match, SectionDiff, compare_sections, match_sections, same_content
from specmill.docs.tree import Tree
from specmill.repo.settings import State
from specmill.translations.history import history_of, source_with_fingerprint, sources_at_last_edit
from specmill.translations.inspector import Inspector, inspector_of
from specmill.translations.rules.findings import Feedback, Rule, brief, by_line, finding_at, words_left_by
from specmill.translations.rules.writing import is_copy

_MANUAL_MARK = re.compile(r"(?P<fingerprint>src-[0-9a-f]{10})(?:,? +unchanged)?")
_PASTED_LINE = re.compile(rf"\W*+{TRANSLATED_FROM}\W++src-\w*+[^\w#]*+(?:unchanged[^\w#]*+)?(?:#.*)?")
_SECOND_FRONT_MATTER = re.compile(rf"\s*+(?:---\s*\n[\w-]+|{KEY}):")
_CAUSED_BY_PASTING = (RuleName.FRONT_MATTER_INVALID, RuleName.RECORD_INVALID)
"""A line that was pasted in the wrong place can make a page unreadable under these rules."""

_Baseline = Sequence[RecordedSection]

_Mark = tuple[_Baseline, Sequence[str] | None]
"""What a mark of any kind says: a baseline, and `Record.translated` for it if that is known."""


@dataclass(frozen=True, eq=False)
class Row:
    """One row of the status report: a source in one language, or a translation that has no source.

    All that is costly is worked out on first use.
    """

    inspector: Inspector
    language: str
    source: Page | None
    page: Page | None
    """The translation."""
    baseline: _Baseline = ()
    """The source as it was when the page was translated. It is empty if that is not known."""
    marked: bool = False
    """Whether the baseline comes from a mark, and not from git."""
    copy: bool = False
    """Whether the page is still in the source's language."""
    mark_findings: Sequence[Finding] = ()
    """Why the page's manual mark does not count, or not in full."""
    is_misread: bool = False
    """Whether a misplaced manual mark has broken the page."""

    @cached_property
    def state(self) -> State:
        if not (self.page and self.source):
            return "orphan" if self.page else "missing"
        if self.changes:
            return "outdated"
        return "current" if self.marked and self.source.readable and not self.copy else "unverified"

    @cached_property
    def changes(self) -> list[SectionDiff]:
        """The sections of the source that have changed since the baseline."""
        if not (self.source and self.baseline) or same_content(self.baseline, self.source.outline.sections):
            return []
        return [diff for diff in self._diffs if diff.changed]

    @cached_property
    def _diffs(self) -> list[SectionDiff]:
        now = self.source.outline.sections if self.source else ()
        return compare_sections(self.baseline or now, now) if now else []

    @property
    def changed(self) -> list[str]:
        """The headings of the changed sections."""
        return list(dict.fromkeys(diff.name for diff in self.changes))

    @cached_property
    def matches(self) -> list[Match]:
        """Each section of the source, changed or not, with the section that translates it."""
        if not (self.page and self.page.readable and self.source and self._diffs):
            return []
        return match_sections(self.page, self.source, self._diffs)

    @cached_property
    def findings(self) -> list[Finding]:
        """All that is wrong with the translation, in the order of its lines."""
        if not self.page:
            return []
        findings = self.inspector.findings_of(self.page, self.source, self.baseline, self.copy)
        if self.is_misread:
            # The other findings may be mere consequences.
            findings = [finding for finding in findings if finding.rule == RuleName.ACTIVE_CONTENT]
        return by_line([*self.inspector.at_set_levels(self.mark_findings, self.page.path), *findings])

    @property
    def name(self) -> str:
        """The name of the source or, for an orphan, of the translation."""
        return next(page.name for page in (self.source, self.page) if page)

    @property
    def preparing(self) -> bool:
        return is_preparing(self.inspector.tree, self.language)

    @property
    def awaits_review(self) -> bool:
        """Whether a machine translated the page, and no person has reviewed it."""
        return bool(self.source and self.page and self.page.machine and not self.copy)

    @property
    def fingerprint(self) -> str | None:
        """The fingerprint of the source as it is now."""
        return _fingerprint(self.source) if self.source and self.source.readable else None

    @property
    def words(self) -> int:
        """The number of words in the source, without its code."""
        return max(1, sum(section.words for section in self.source.outline.sections)) if self.source else 0

    @cached_property
    def words_left(self) -> int:
        """The number of the source's words that still need work."""
        if self.copy or not (self.source and self.source.readable and self.page and self.page.readable):
            return self.words
        left = words_left_by(self.findings, self.source.outline.sections)
        # A section that has only moved within the page is among the changes twice, with the same hash.
        displaced = {diff.old.hash for diff in self.changes if diff.old}
        for diff in self.changes:
            if diff.new and diff.index is not None and diff.new.hash not in displaced:
                left[diff.index] = diff.new.words
        # A page that needs any work at all is never complete.
        needs_work = self.state == "outdated" or any(finding.level == "error" for finding in self.findings)
        return max(sum(left.values()), int(needs_work))

    def counts_as(self, states: Collection[str]) -> bool:
        """Tells whether the row is in one of the states.

        A copy of the source also counts as `missing`, and a machine's translation as `unreviewed`.
        """
        also = "missing" if self.copy else "unreviewed" if self.awaits_review else None
        return self.state in states or also in states


def page_states(tree: Tree, languages: Iterable[Language] | None = None) -> list[Row]:
    """Returns, for each language but the base, a row for each source and then one for each orphan."""
    tracked = [source for name, source in tree.sources.items() if not tree.is_exempt(name)]
    pairs: list[tuple[str, Page | None, Page | None]] = []
    for language in tree.languages.others if languages is None else languages:
        tag = language.tag
        pairs += [(tag, source, tree.translation(tag, source.name)) for source in tracked]
        orphans = (page for page in tree.pages[tag].values() if not (page.source or page.outline.generated))
        pairs += [(tag, None, page) for page in orphans]
    return _rows(tree, pairs)


def rows_of(tree: Tree, pages: Iterable[Page]) -> list[Row]:
    """Returns the row of each of these translations, even where its source is exempt."""
    return _rows(tree, [(page.language.tag, tree.sources.get(page.source or ""), page) for page in pages])


def _rows(tree: Tree, pairs: Sequence[tuple[str, Page | None, Page | None]]) -> list[Row]:
    inspector = inspector_of(tree)
    unmarked = [
        (page, source) for _, source, page in pairs if page and source and not (page.record or page.fault)
    ]
    from_git = sources_at_last_edit(tree, unmarked, inspector.cache)
    return [
        _row(inspector, page, source, from_git.get(page, ()))
        if page and source
        else Row(inspector, tag, source, page)
        for tag, source, page in pairs
    ]


def _row(inspector: Inspector, page: Page, source: Page, from_git: tuple[SectionOutline, ...]) -> Row:
    """Chooses the baseline of a translation. `from_git` is its source as of its last commit."""
    record = page.record
    copy = not (record and record.verbatim) and is_copy(page, source, from_git)
    misplaced = misplaced_mark(page, source)
    is_misread = bool(misplaced and misplaced.level == "error")
    has_line = page.outline.translated_from and source.readable and not is_misread
    manual, findings = _read_manual_mark(inspector, page, source, copy) if has_line else (None, ())
    return Row(
        inspector,
        page.language.tag,
        source,
        page,
        baseline=manual or (_recorded_baseline(record, source) if record else from_git),
        marked=bool(manual or record),
        copy=copy,
        mark_findings=[misplaced] if misplaced else findings,
        is_misread=is_misread,
    )


def _recorded_baseline(record: Record, source: Page | None) -> _Baseline:
    """Returns a record's sections. One that an import has half updated can never equal the source."""
    if not (source and IN_PART in record.translated):
        return record.sections
    now = {section.hash for section in source.outline.sections}
    return [
        never_current(section) if translated == IN_PART and section.hash in now else section
        for section, translated in zip(record.sections, record.translated, strict=True)
    ]


@lru_cache(maxsize=4096)  # Each language asks for it again.
def _fingerprint(source: Page) -> str:
    return fingerprint(source.outline.sections)


# Which changes a new mark clears.


def clear_changes(
    page: Page, source: Page, baseline: _Baseline, translated: Sequence[str] | None
) -> tuple[_Baseline, list[Match]]:
    """Returns the baseline that a new mark gives the page, and the changes that stay outdated.

    A change is cleared if its translation was edited since the last mark. `translated` has the `short_hash`
    of each section's translation at that mark. If it is None, no section counts as edited.
    """
    diffs = compare_sections(baseline, source.outline.sections)
    earlier, at_mark = {section.hash for section in baseline}, set(translated or ())
    renewed: list[RecordedSection | None] = []
    untouched = []
    for match in match_sections(page, source, diffs, translated or ()):
        diff, position = match
        if not diff:
            continue
        if not diff.changed:
            is_cleared = True
        elif position is None or not diff.new:
            # What the source has dropped must be gone, and all else must be there.
            is_cleared = position is None and not diff.new
        else:
            section = page.outline.sections[position]
            is_edited = translated is not None and short_hash(section) not in at_mark
            is_edited &= not (page.record and hash_as_imported(section) in page.record.confirmed)
            is_cleared = is_edited or (not diff.old and diff.new.hash in earlier)  # Or it has only moved.
        renewed.append(diff.new if is_cleared else diff.old)
        if not is_cleared:
            untouched.append(match)
    return tuple(filter(None, renewed)), untouched


def untouched_findings(page: Page, untouched: Iterable[Match], remedy: str) -> Iterator[Finding]:
    """Warns of each change that was not cleared. `remedy` is the way to say that it needs no edit."""
    for diff, position in untouched:
        assert diff
        if position is None:
            line, fix = 1, Feedback.TRANSLATE()
        else:
            line = page.outline.sections[position].line
            fix = Feedback.UPDATE_OR_SAY(remedy) if diff.new else Feedback.FOLLOW_SOURCE()
        yield finding_at(Rule.NOT_UPDATED, line, Feedback.NOT_UPDATED(brief(diff.name)), fix, "warning")


def translated_hashes(page: Page, source: Page, baseline: _Baseline) -> tuple[str, ...]:
    """Works out `Record.translated` for a record of `baseline`, from the page as it is now."""
    matches = match_sections(page, source, compare_sections(baseline, source.outline.sections))
    positions = (position for diff, position in matches if diff and diff.old)
    return tuple(ABSENT if j is None else short_hash(page.outline.sections[j]) for j in positions)


def hashes_at_mark(row: Row) -> Sequence[str] | None:
    """Returns `Record.translated` for the row's baseline, or None if neither its record nor git can tell."""
    record = row.page.record if row.page else None
    if record and record.translated and same_content(_recorded_baseline(record, row.source), row.baseline):
        return record.translated
    return _hashes_from_git(row.inspector.tree, row.page, row.baseline) if row.page else None


def _hashes_from_git(tree: Tree, page: Page, baseline: _Baseline) -> tuple[str, ...] | None:
    """Works out `Record.translated` from git, for a page whose record lacks it or that has no record.

    It reads the page as of the commit that wrote its present mark or, without a mark, as of its last commit.
    """
    history = history_of(tree)
    if not history:
        return None
    is_recorded = bool(page.record and same_content(page.record.sections, baseline))

    def mark_of(version: Page) -> object:
        return version.outline.record if is_recorded else version.outline.translated_from

    versions = history.earlier_pages(page)
    if mark_of(page):
        at_mark = [None, *takewhile(lambda version: mark_of(version) == mark_of(page), versions)][-1]
    else:
        at_mark = next(versions, None)
    source = tree.sources.get(page.source or "")
    if not (at_mark and at_mark.readable and source and source.readable):
        return None
    return translated_hashes(at_mark, source, baseline)


# Manual marks: the line `translated_from: FINGERPRINT`.


def has_manual_mark(page: Page) -> bool:
    """Tells whether the page has a `translated_from` whose value is a fingerprint."""
    return bool(_MANUAL_MARK.fullmatch(_manual_mark(page)))


def without_manual_mark(page: Page, data: bytes) -> bytes:
    """Removes the page's manual mark from `data`, which was made from the page."""
    return set_entry(data, page.path, TRANSLATED_FROM, None) if has_manual_mark(page) else data


def _manual_mark(page: Page) -> str:
    return page.outline.translated_from.strip()


def _read_manual_mark(
    inspector: Inspector, page: Page, source: Page, copy: bool
) -> tuple[_Baseline | None, Sequence[Finding]]:
    """Returns the baseline that a manual mark gives, or None if it does not count, and its findings."""
    tree, record, now = inspector.tree, page.record, source.outline.sections
    parsed = _MANUAL_MARK.fullmatch(_manual_mark(page))
    name = parsed["fingerprint"] if parsed else None
    if record and name == fingerprint(record.sections):
        return None, ()
    named_source = source_with_fingerprint(tree, page, name) if name else None
    # Beside a current record, a line matters only if the page translates an edit that was later reverted.
    is_beside_current_record = name and record and same_content(record.sections, now)
    if is_beside_current_record and (not named_source or _manual_mark(page).endswith("unchanged")):
        return None, ()
    line = next((number for number, text in enumerate(page.lines, 1) if text.startswith(TRANSLATED_FROM)), 1)
    if not named_source:
        message = Feedback.FINGERPRINT_UNKNOWN(brief(page.outline.translated_from))
        unknown = finding_at(Rule.FINGERPRINT_UNKNOWN, line, message, Feedback.CORRECT_OR_REMOVE(), "warning")
        # All that is known of such a page is that it translates some other state of the source.
        other_state = [structs.replace(section, hash="0" * 12) for section in as_recorded(now)]
        return other_state if name and not record else None, [unknown]
    baseline, untouched = _cleared(page, named_source, _previous_mark(tree, page, source))
    findings = inspector.findings_of(page, source, baseline, copy)
    errors = [finding for finding in findings if finding.level == "error"]
    if errors or copy:
        return None, [finding_at(Rule.NOT_MARKED, line, Feedback.MARK_REFUSED(), None, "warning"), *errors]
    remedy = f"{TRANSLATED_FROM}: {name} unchanged"
    return baseline, () if is_beside_current_record else list(untouched_findings(page, untouched, remedy))


def _cleared(page: Page, named_source: Page, previous: _Mark | None) -> tuple[_Baseline, list[Match]]:
    """Runs `clear_changes` for a manual mark, unless it is the first mark or says `unchanged`."""
    if not previous or _manual_mark(page).endswith("unchanged"):
        return named_source.outline.sections, []
    return clear_changes(page, named_source, *previous)


def _previous_mark(tree: Tree, page: Page, source: Page) -> _Mark | None:
    """Works out the state of the page before its present manual mark, or returns None if that is unknown.

    It starts from the record or, without one, from the page's last commit that had no manual mark. It then
    replays the manual marks that the present one has replaced.
    """
    record, history = page.record, history_of(tree)
    mark: _Mark | None = None
    if record:
        mark = record.sections, record.translated or _hashes_from_git(tree, page, record.sections)
    if not history or history.checkout.is_shallow:
        return mark
    marked_versions = [page]
    for commit, version in history.edits(page):
        if not version.readable:
            continue
        if _record_without_machine(version) == _record_without_machine(page) and has_manual_mark(version):
            marked_versions.append(version)
            continue
        old = None if record else history.page_at(commit, source)
        if old and old.readable:
            mark = old.outline.sections, translated_hashes(version, old, old.outline.sections)
        break
    runs = groupby(marked_versions, lambda version: _manual_mark(version).split()[0].rstrip(","))
    by_fingerprint = [(name, list(versions)) for name, versions in runs]
    for name, versions in reversed(by_fingerprint[1:]):
        if old := source_with_fingerprint(tree, page, name):
            baseline, _ = _cleared(versions[0], old, mark)
            mark = baseline, translated_hashes(versions[-1], old, baseline)
    return mark


def _record_without_machine(page: Page) -> Record | None:
    """Returns the page's record without `machine`, which a reviewer may delete by hand."""
    return page.outline.record and structs.replace(page.outline.record, machine=False)


def misplaced_mark(page: Page, source: Page) -> Finding | None:
    """Reports a `translated_from` line that was pasted wrongly. It is an error if it breaks the page."""
    pasted = pasted_lines(page, source)
    if not pasted:
        return None
    fault, line = page.fault, pasted[-1]
    end, *second = front_matter_ends(page) or [0]
    if fault and (not end or fault.rule not in _CAUSED_BY_PASTING or "=======" in page.lines[:end]):
        return None
    text, below = [*page.lines, ""][line - 1 : line + 1]
    is_in_effect = not below.startswith(" ") if fault else page.outline.translated_from
    if second:
        line, message, fix = end + 1, Feedback.SECOND_FRONT_MATTER, Feedback.JOIN_FRONT_MATTER
    elif len(pasted) > 1:
        message, fix = Feedback.FINGERPRINT_TWICE, Feedback.KEEP_NEWEST
    elif line > end or text[0].isspace() or not is_in_effect:
        message, fix = Feedback.FINGERPRINT_MISPLACED, Feedback.MOVE_TO_TOP
    else:
        return None
    # In the body, a line of hyphens makes a heading of the text above it.
    is_misread = second or fault or (line > end and below.startswith("---"))
    rule = fault.rule if fault and not page.readable else Rule.FINGERPRINT_MISPLACED
    return finding_at(rule, line, message(), fix(), "error" if is_misread else "warning")


def pasted_lines(page: Page, source: Page) -> list[int]:
    """Finds each `translated_from` line, wherever it stands, apart from examples that the source has too."""
    if TRANSLATED_FROM.encode() not in page.data:
        return []
    examples = set(source.lines)
    return [
        n for n, text in enumerate(page.lines, 1) if _PASTED_LINE.fullmatch(text) and text not in examples
    ]


def front_matter_ends(page: Page) -> list[int]:
    """Finds the line that closes the front matter, and that of a second one right below. It reads no YAML."""
    if not page.data.removeprefix(BOM_UTF8).startswith((b"---", b"...")):
        return []
    fences = [n for n, text in enumerate(page.lines, 1) if text.lstrip("\ufeff").rstrip() in ("---", "...")]
    if len(fences) < 2 or fences[0] != 1:
        return []
    second = _SECOND_FRONT_MATTER.match("\n".join(page.lines[fences[1] :]))
    return [fences[1], *fences[2 + ("---" in second[0]) :][:1]] if second else [fences[1]]


# Totals, and the gates that forbid a state.


class Summary(msgspec.Struct, frozen=True):
    """The totals of some rows."""

    counts: dict[State, int]
    words: int
    words_left: int
    words_verified: int
    """The words that need no work, in pages that are marked."""
    words_reviewed: int
    """The verified words that a person has translated or reviewed."""

    @property
    def percent(self) -> float:
        return self.share(self.words - self.words_left)

    def share(self, words: int) -> float:
        """Returns the words as a percentage of the sources' words, rounded down so that 100 means all."""
        return 1000 * words // self.words / 10 if self.words else 100.0


def summarize(rows: Sequence[Row]) -> Summary:
    """Adds up the states and the words of the rows."""
    verified = {row: row.words - row.words_left for row in rows if row.marked}
    return Summary(
        counts=dict(Counter(row.state for row in rows)),
        words=sum(row.words for row in rows),
        words_left=sum(row.words_left for row in rows),
        words_verified=sum(verified.values()),
        words_reviewed=sum(words for row, words in verified.items() if not row.awaits_review),
    )


def is_preparing(tree: Tree, tag: str) -> bool:
    """Tells whether the settings list the language under `preparing`, so that it fails no gate yet."""
    return tag in map(canonical_tag, tree.settings.preparing)


def state_findings(tree: Tree, row: Row, failing: Collection[str]) -> Iterator[Finding]:
    """Yields an error if the row is in one of the `failing` states, unless its language is being prepared."""
    if row.counts_as(failing) and not row.preparing:
        finding = state_finding(tree, row)
        # A missing page is reported at its source, but `[[rules]]` go by where it would lie.
        path = (
            row.page.path if row.page else tree.path_of(tree.languages.require_other(row.language), row.name)
        )
        if level := tree.repo.rule_levels.level_of(finding.rule, finding.level, path):
            yield replace(finding, level=level)


def state_finding(tree: Tree, row: Row) -> Finding:
    """Makes the error that says why a row is not current or not reviewed, and what to do."""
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
        rule, message = RuleName.TRANSLATION_UNREVIEWED, "No person has reviewed this machine translation."
        fix = f"Read it, then run `specmill translations mark --human {path}`."
    else:
        message, fix = "This page has no source.", "Delete it, or name one with `mark --source`."
    return Finding(rule, message, page.path, 1, fix=fix)
