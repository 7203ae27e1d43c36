"""Lets a translator silence one finding with a comment: `specmill-ignore RULE: REASON`."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from specmill.docs.page import Page
from specmill.translations.compare.problem import Feedback, Problem
from specmill.translations.po.file import PoEntry

KEYWORD = "specmill-ignore"

_IN_A_PAGE = re.compile(rf"`[^`\n]*+`|(?:<!--|\{{/\*)\s*+{KEYWORD}(?P<rest>.{{0,1000}}?)(?:-->|\*/\}})", re.S)
_RULE_AND_REASON = re.compile(r"\s+([a-z-]+)\s*[:：]\s*\S")


class Silencer(NamedTuple):
    """One comment that asks to silence a finding."""

    line: int
    text: str
    """What follows the keyword."""
    reach: range
    """The lines whose findings it may silence."""


def page_silencers(page: Page) -> Iterator[Silencer]:
    """Each reaches over its section and the next heading. One that is shown in code does not count."""
    if KEYWORD.encode() not in page.data:
        return
    lines = list(page.lines)
    for code in (code for part in page.parts for code in part.codes):
        for line in range(code.line, min(code.line + code.text.count("\n") + 2, len(lines)) + 1):
            lines[line - 1] = ""
    text = "\n".join(lines)
    # The first heading's section includes what is above it, where the findings about a whole page stand.
    starts = [1, *(section.line for section in page.outline.sections[2:]), len(lines) + 1]
    for comment in _IN_A_PAGE.finditer(text):
        if comment["rest"] is not None:
            line = text.count("\n", 0, comment.start()) + 1
            index = bisect_right(starts, line)
            yield Silencer(line, comment["rest"], range(starts[index - 1], starts[index] + 1))


def entry_silencers(entry: PoEntry) -> list[Silencer]:
    """Those among the translator's comments on an entry of a PO file."""
    line, comments = entry.line, (each for each in map(str.strip, entry.comments) if each.startswith(KEYWORD))
    return [Silencer(line, comment.removeprefix(KEYWORD), range(line, line + 1)) for comment in comments]


def silence(problems: Sequence[Problem], silencers: Iterable[Silencer], report_unused: bool) -> list[Problem]:
    """The problems without, for each silencer, the nearest one of its rule, and with a warning for each
    silencer that does nothing."""
    left = list(problems)
    idle = []
    for line, text, reach in silencers:
        written = _RULE_AND_REASON.match(text)
        if not written:
            fix = Feedback.WRITE_AS(f"{KEYWORD} RULE: REASON")
            idle.append(Problem("ignore-invalid", line, Feedback.IGNORE_WITHOUT_REASON(), fix, "warning"))
            continue
        reached = [problem for problem in left if problem.rule == written[1] and problem.line in reach]
        if reached:
            left.remove(min(reached, key=lambda problem: abs((problem.line or 0) - line - 0.6)))
        elif report_unused:
            message = Feedback.IGNORE_UNUSED(written[1])
            idle.append(Problem("ignore-unused", line, message, Feedback.CORRECT_OR_REMOVE(), "warning"))
    return left + idle
