"""Joins the findings of a page that have one cause, so that a reader meets each cause once."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from msgspec.structs import replace

from specmill.docs.page import Page
from specmill.translations.compare.problem import Feedback, Problem

_MEMBERS = ("paragraph", "list-item", "table", "table-row", "code-block", "link", "image")
_ABSENCES = {"section-short", "admonition-count", *(f"{member}-missing" for member in _MEMBERS)}
_HABITS = ("heading-level", "section-order", "code-language", "list-nesting", "anchor-changed")
"""What a translator does once in these ways, they tend to do all down the page."""
_REWRITTEN_BLOCK, _REWRITTEN_SECTION, _REWRITTEN_PAGE = 3, 4, 6
"""With so many differences, it most likely translates another state of the source."""
_LEVELS = ("notice", "warning", "error")
_MOST_LINES = 10

_Group = list[Problem]


def one_for_each_cause(problems: Sequence[Problem], page: Page) -> list[Problem]:
    """The gravest problem of each cause, which tells where the others are. Whatever silences a problem or
    changes its level must come first, or it would do so to all that the problem stands for."""
    starts = [section.line for section in page.outline.sections[1:]]

    def section(problem: Problem) -> int:
        # A missing section belongs on the line of the next heading.
        return bisect_right(starts, (problem.line or 0) - (problem.rule == "heading-missing"))

    def absence(problem: Problem) -> Hashable:
        """What one section lacks, or what one block does."""
        is_section = problem.rule == "heading-missing"
        is_with_others = problem.rule in _ABSENCES or (is_section and section(problem) in cut_short)
        if is_section or is_with_others:
            return is_with_others, section(problem)
        return problem.source_line if problem.rule.endswith("-missing") else None

    def repetition(problem: Problem) -> Hashable:
        lacks_definition = problem.message.template == Feedback.LABEL_UNDEFINED
        if problem.rule in _HABITS or lacks_definition or problem.fix == Feedback.SOURCE_MOVED_ON():
            return problem.rule, lacks_definition
        return None if problem.undone else (problem.rule, problem.message)

    def is_difference(problem: Problem) -> bool:
        return problem.level != "notice" and bool(problem.source_line or problem.undone)

    cut_short = {section(problem) for problem in problems if problem.rule == "section-short"}
    groups = _merged(_merged([[problem] for problem in problems], absence), repetition)
    groups = _merged(groups, lambda each: each.source_line if is_difference(each) else None, _REWRITTEN_BLOCK)
    groups = _merged(groups, lambda each: section(each) if is_difference(each) else None, _REWRITTEN_SECTION)
    troubled = {section(group[0]) for group in groups if is_difference(group[0])}
    if not page.record and len(troubled) >= max(_REWRITTEN_PAGE, len(starts) / 2):
        groups = _merged(groups, lambda each: is_difference(each) or None)
    return [_as_one(group) for group in groups]


def _merged(groups: list[_Group], cause: Callable[[Problem], Hashable], fewest: int = 2) -> list[_Group]:
    """Merges the groups that have the same cause, where there are enough of them. None is no cause."""
    by_cause: dict[Hashable, list[_Group]] = defaultdict(list)
    for group in groups:
        by_cause[cause(group[0])].append(group)
    merged = []
    for key, alike in by_cause.items():
        members = sorted((problem for group in alike for problem in group), key=_gravity)
        merged += [members] if key is not None and len(alike) >= fewest else alike
    return merged


def _gravity(problem: Problem) -> tuple[int, bool, bool, int]:
    """At the same level, a lost block says more than a short section, and that more than a lost link."""
    is_detail = problem.rule in ("link-missing", "image-missing", "admonition-count")
    return -_LEVELS.index(problem.level), is_detail, problem.rule == "section-short", problem.line or 0


def _as_one(group: _Group) -> Problem:
    first, undone = group[0], tuple(share for each in group for share in each.undone)
    if all(each.rule in (*_ABSENCES, "heading-missing") and each.source_line for each in group):
        lines = list({each.source_line or 1 for each in group if each.rule != "section-short"})
        sentence = Feedback.MORE_MISSING
    else:
        lines, sentence = [each.line or 1 for each in group], Feedback.MORE_ALIKE
    listed = ", ".join(map(str, sorted(set(lines))[:_MOST_LINES])) + "…" * (len(set(lines)) > _MOST_LINES)
    message = sentence(first.message, len(lines), listed) if len(lines) > 1 else first.message
    return replace(first, message=message, undone=undone, joined=tuple(group) if len(group) > 1 else ())
