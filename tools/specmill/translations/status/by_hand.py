"""The mark that needs no terminal: a line `translated_from: FINGERPRINT` in the front matter."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from specmill.core.findings import Finding
from specmill.docs.page import Page
from specmill.docs.record import TRANSLATED_FROM, Stamp, fingerprint, stamps
from specmill.docs.sections.changes import same_content
from specmill.docs.tree import Tree
from specmill.translations.compare.problem import Problem, brief
from specmill.translations.compare.wording import Feedback
from specmill.translations.status.clearing import (
    Clearing,
    clear_changes,
    translated_hashes,
    untouched_problem,
)
from specmill.translations.status.earlier import source_with_fingerprint, translation_at_mark
from specmill.translations.status.history import history_of
from specmill.translations.status.inspector import Inspector

_VALUE = re.compile(r"(?P<fingerprint>src-[0-9a-f]{10})(?:,? +unchanged)?")
_LINE = re.compile(rf"\W*{TRANSLATED_FROM}: *.?src-")
_UNKNOWN_HASH = "0" * 12


class HandMark(NamedTuple):
    """What `read_hand_mark` finds."""

    baseline: Sequence[Stamp] | None
    """The source as the page translates it, or None if the line counts for nothing."""
    problems: tuple[Problem, ...] = ()


class _Mark(NamedTuple):
    baseline: Sequence[Stamp]
    translated: Sequence[str] | None
    """As in `Record`, or None if that is not known."""


def has_hand_mark(page: Page) -> bool:
    """Whether the page has the line, with a value of our form."""
    return bool(_VALUE.fullmatch(_written(page)))


def misplaced_lines(page: Page, source: Page) -> list[Problem]:
    """A warning for each such line that is indented or lies outside the front matter, and so does nothing."""
    if TRANSLATED_FROM.encode() not in page.data:
        return []
    message = f"This `{TRANSLATED_FROM}` counts for nothing here."
    fix = "Put it right below the first `---` of the page, with no indent."
    return [
        Problem.of(Finding("fingerprint-misplaced", message, page.path, line, fix=fix, level="warning"))
        for line, text in enumerate(page.lines, 1)
        if _LINE.match(text) and text not in source.lines
    ]


def read_hand_mark(inspector: Inspector, page: Page, source: Page, copy: bool) -> HandMark:
    """What a page's `translated_from` comes to, under the checks of `mark`."""
    tree, record, now = inspector.tree, page.record, source.outline.sections
    written = _VALUE.fullmatch(_written(page))
    if (
        written
        and record
        and (same_content(record.sections, now) or written["fingerprint"] == fingerprint(record.sections))
    ):
        return HandMark(None)
    then = source_with_fingerprint(tree, page, written["fingerprint"]) if written else None
    if not (written and then):
        message = Feedback.FINGERPRINT_UNKNOWN(brief(page.outline.translated_from))
        unknown = Problem(
            "fingerprint-unknown", _line(page), message, Feedback.CORRECT_OR_REMOVE(), "warning"
        )
        # All that is known of such a page is that it translates some other state of the source.
        other_state = [replace(stamp, hash=_UNKNOWN_HASH) for stamp in stamps(now)]
        return HandMark(other_state if written and not record else None, (unknown,))
    baseline, left = _cleared(page, then, _mark_before(tree, page, source))
    remedy = f"{TRANSLATED_FROM}: {written['fingerprint']} unchanged"
    untouched = [untouched_problem(page, match, remedy) for match in left]
    errors = [each for each in inspector.problems_of(page, source, baseline, copy) if each.level == "error"]
    if errors or copy:
        refusal = Problem("not-marked", _line(page), Feedback.MARK_REFUSED(), None, "warning")
        return HandMark(None, (refusal, *errors))
    return HandMark(baseline, tuple(untouched))


def _cleared(page: Page, then: Page, before: _Mark | None) -> Clearing:
    """What the page's line clears. It names the state `then` of the source."""
    if not before or _written(page).endswith("unchanged"):
        return Clearing(then.outline.sections, [])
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
        if version.outline.record == page.outline.record and has_hand_mark(version):
            signed.append(version)
            continue
        data = None if record else history.at(commit, source.path)
        then = history.page_with(source, data) if data else None
        if then and then.readable:
            mark = _Mark(then.outline.sections, translated_hashes(version, then, then.outline.sections))
        break
    by_line = [list(versions) for _, versions in groupby([page, *signed], _fingerprint)]
    for versions in reversed(by_line[1:]):
        last, first = versions[0], versions[-1]
        then = source_with_fingerprint(tree, page, _fingerprint(last))
        if then:
            baseline = _cleared(last, then, mark).baseline
            mark = _Mark(baseline, translated_hashes(first, then, baseline))
    return mark


def _written(page: Page) -> str:
    return page.outline.translated_from.strip()


def _fingerprint(page: Page) -> str:
    return _written(page).split()[0].rstrip(",")


def _line(page: Page) -> int:
    return next((line for line, text in enumerate(page.lines, 1) if text.startswith(TRANSLATED_FROM)), 1)
