"""The mark that needs no terminal: a line `translated_from: FINGERPRINT` in the front matter."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from specmill.docs.page import Page
from specmill.docs.record import TRANSLATED_FROM, Stamp, fingerprint, stamps
from specmill.docs.sections.changes import same_content
from specmill.translations.compare.problem import Problem, brief
from specmill.translations.compare.wording import Feedback
from specmill.translations.status.clearing import clear_changes, untouched_problem
from specmill.translations.status.earlier import source_with_fingerprint, translation_at_mark
from specmill.translations.status.inspector import Inspector

_VALUE = re.compile(r"(?P<fingerprint>src-[0-9a-f]{10})(?P<unchanged>,? +unchanged)?")
_UNKNOWN_HASH = "0" * 12


class HandMark(NamedTuple):
    baseline: Sequence[Stamp] | None
    """The source as the page translates it, or None if the line counts for nothing."""
    problems: tuple[Problem, ...] = ()


def has_hand_mark(page: Page) -> bool:
    """Whether the page has the line, with a value of our form."""
    return bool(_VALUE.fullmatch(page.outline.translated_from.strip()))


def read_hand_mark(inspector: Inspector, page: Page, source: Page, copy: bool) -> HandMark:
    """What a page's `translated_from` comes to, under the checks of `mark`."""
    tree, record, now = inspector.tree, page.record, source.outline.sections
    written = _VALUE.fullmatch(page.outline.translated_from.strip())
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
    baseline: Sequence[Stamp] = then.outline.sections
    untouched = []
    if record and not written["unchanged"]:
        translated = record.translated or translation_at_mark(tree, page, record.sections)
        baseline, left = clear_changes(page, then, record.sections, translated)
        remedy = f"{TRANSLATED_FROM}: {written['fingerprint']} unchanged"
        untouched = [untouched_problem(page, match, remedy) for match in left]
    errors = [each for each in inspector.problems_of(page, source, baseline, copy) if each.level == "error"]
    if errors or copy:
        refusal = Problem("not-marked", _line(page), Feedback.MARK_REFUSED(), None, "warning")
        return HandMark(None, (refusal, *errors))
    return HandMark(baseline, tuple(untouched))


def _line(page: Page) -> int:
    return next((line for line, text in enumerate(page.lines, 1) if text.startswith(TRANSLATED_FROM)), 1)
