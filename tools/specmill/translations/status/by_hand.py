"""The mark that needs no terminal: a line `translated_from: FINGERPRINT` in the front matter."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.page import Page
from specmill.docs.record import KEY, TRANSLATED_FROM, Record, Stamp, fingerprint, stamps
from specmill.docs.sections.changes import same_content
from specmill.docs.sections.matching import Match
from specmill.docs.tree import Tree
from specmill.translations.compare.problem import Feedback, Problem, brief
from specmill.translations.status.clearing import clear_changes, translated_hashes, untouched_problem
from specmill.translations.status.history import history_of, source_with_fingerprint, translation_at_mark
from specmill.translations.status.inspector import Inspector

_VALUE = re.compile(r"(?P<fingerprint>src-[0-9a-f]{10})(?:,? +unchanged)?")
_LINE = re.compile(rf"\W*+{TRANSLATED_FROM}\W++src-\w*+[^\w#]*+(?:unchanged[^\w#]*+)?(?:#.*)?")
_MORE_SETTINGS = re.compile(rf"\s*+(?:---\s*\n[\w-]+|{KEY}):")
_BY_PASTING = ("front-matter-invalid", "record-invalid")
_UNKNOWN_HASH = "0" * 12


class _Mark(NamedTuple):
    baseline: Sequence[Stamp]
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


def layout_problem(page: Page, source: Page) -> Problem | None:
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
    rule = fault.rule if fault and not page.readable else "fingerprint-misplaced"
    return Problem(rule, line, message(), fix(), "error" if is_misread else "warning")


def read_hand_mark(
    inspector: Inspector, page: Page, source: Page, copy: bool
) -> tuple[Sequence[Stamp] | None, Sequence[Problem]]:
    """What a page's `translated_from` comes to under the checks of `mark`: the source as the page translates
    it, or None if the line counts for nothing, and the line's problems."""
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
        unknown = Problem("fingerprint-unknown", _line(page), message, fix, "warning")
        # All that is known of such a page is that it translates some other state of the source.
        other_state = [replace(stamp, hash=_UNKNOWN_HASH) for stamp in stamps(now)]
        return other_state if written and not record else None, [unknown]
    baseline, left = _cleared(page, then, _mark_before(tree, page, source))
    errors = [each for each in inspector.problems_of(page, source, baseline, copy) if each.level == "error"]
    if errors or copy:
        refusal = Problem("not-marked", _line(page), Feedback.MARK_REFUSED(), None, "warning")
        return None, [refusal, *errors]
    remedy = f"{TRANSLATED_FROM}: {written['fingerprint']} unchanged"
    return baseline, [untouched_problem(page, match, remedy) for match in left if not is_late]


def _cleared(page: Page, then: Page, before: _Mark | None) -> tuple[Sequence[Stamp], list[Match]]:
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
    by_line = [list(versions) for _, versions in groupby([page, *signed], _fingerprint)]
    for versions in reversed(by_line[1:]):
        last, first = versions[0], versions[-1]
        then = source_with_fingerprint(tree, page, _fingerprint(last))
        if then:
            baseline, _ = _cleared(last, then, mark)
            mark = _Mark(baseline, translated_hashes(first, then, baseline))
    return mark


def _recorded(page: Page) -> Record | None:
    """The record without `machine`, which a reviewer may delete by hand."""
    return page.outline.record and replace(page.outline.record, machine=False)


def _written(page: Page) -> str:
    return page.outline.translated_from.strip()


def _fingerprint(page: Page) -> str:
    return _written(page).split()[0].rstrip(",")


def _line(page: Page) -> int:
    return next((line for line, text in enumerate(page.lines, 1) if text.startswith(TRANSLATED_FROM)), 1)
