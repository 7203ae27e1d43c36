"""Compares the structure of a translation with that of its source."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise, takewhile
from typing import Any

from specmill.core.findings import Level
from specmill.core.phrases import Phrase
from specmill.docs.anchors import own_anchors
from specmill.docs.markdown.document import Part
from specmill.docs.markdown.shape import Shape
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.sections.changes import Slot
from specmill.docs.sections.matching import Match
from specmill.translations.compare.members import ALMOST_HEADING, ShapeComparison
from specmill.translations.compare.problem import Problem, brief
from specmill.translations.compare.wording import Feedback
from specmill.translations.compare.writing import LanguagePair


def structure_problems(
    page: Page, source: Page, matches: Sequence[Match], languages: LanguagePair
) -> Iterator[Problem]:
    """The headings, anchors, code blocks, lists and tables that differ. A section that has changed since
    the mark may have its old or its new structure."""
    sections = page.outline.sections
    for position, (slot, index) in enumerate(matches):
        if slot and index is not None:
            unmatched = list(takewhile(_is_unmatched, _after(matches, position)))
            errors = []
            if unmatched or all(version.shape != sections[index].shape for version in slot.versions):
                errors = list(_section_problems(page, source, slot, index, unmatched, languages))
            yield from errors or _lesser_differences(slot, sections[index])
            yield from _heading_problems(page, slot, sections[index])
    yield from _order_problems(page, matches)
    yield from _lost_anchors(page, source, matches)


def _order_problems(page: Page, matches: Sequence[Match]) -> Iterator[Problem]:
    paired = [page.outline.sections[own] for slot, own in matches if slot and own is not None]
    for before, section in pairwise(paired):
        if section.line < before.line:
            message = Feedback.SECTION_ORDER(brief(section.name), brief(before.name))
            yield Problem("section-order", section.line, message, Feedback.FOLLOW_SOURCE(), "warning")


def _after(matches: Sequence[Match], position: int) -> Iterator[Match]:
    """The matches that follow, without the sections that a translation need not have."""
    for later in range(position + 1, len(matches)):
        slot, index = matches[later]
        if index is not None or (slot and slot.old and slot.new):
            yield matches[later]


def _is_unmatched(match: Match) -> bool:
    return match.slot is None or match.own is None


def _section_problems(
    page: Page, source: Page, slot: Slot, index: int, unmatched: Sequence[Match], languages: LanguagePair
) -> Iterator[Problem]:
    """The problems of one section, and of the missing or extra headings after it. Where only a heading is
    at fault, the content around it is all there, and is not reported as well."""
    missing = [match.slot for match in unmatched if match.slot]
    extra = [page.parts[match.own] for match in unmatched if match.own is not None]
    part, place = page.parts[index], slot.index or 0
    whole = _as_one([part, *extra])
    comparisons = []
    for version in slot.versions:
        model = source.parts[place] if slot.new and slot.new.shape == version.shape else None
        comparisons.append(ShapeComparison(page, whole, Shape.read(version.shape), model, place, languages))
    # Without a mark, nothing says which state of a changed section was translated, and it is outdated anyway.
    if page.record or not slot.changed:
        found = min((list(each.problems()) for each in comparisons), key=len)
        yield from (problem for problem in found if not (unmatched and problem.level == "notice"))
    strays = iter(comparisons[0].stray_lines(ALMOST_HEADING))
    for lost in missing:
        name, place = brief(lost.name), lost.index or 0
        stray = next(strays, None)
        content_line = _run_on_line(part, comparisons[-1].model, source.parts[place])
        if stray:
            line, message, fix = stray, Feedback.NOT_A_HEADING(name), Feedback.START_HEADING("#")
        else:
            end = min(part.last_line + 1, len(page.lines)) if part.units else part.line
            line, message = content_line or end, Feedback.SECTION_MISSING(name)
            fix = _unclosed_fence(part) or Feedback.TRANSLATE()
        heading = source.parts[place].units[0]
        undone = () if stray or content_line else ((place, 1.0),)
        yield Problem(
            "heading-missing", line, message, fix, "error", heading.line, heading.text, undone=undone
        )
    for added in extra[:1]:
        yield Problem("heading-extra", added.line, Feedback.HEADING_EXTRA(brief(added.title)), None, "notice")


def _as_one(parts: Sequence[Part]) -> Part:
    """What stands under an extra heading belongs to the section before it."""
    lists = ("units", "codes", "items", "tables")
    joined: dict[str, Any] = {name: [x for part in parts for x in getattr(part, name)] for name in lists}
    return replace(parts[0], last_line=parts[-1].last_line, **joined)


def _run_on_line(before: Part, model: Part | None, lost: Part) -> int | None:
    """Where the content of a lost heading starts, if it is still there at the end of the section before."""
    if model and len(before.units) - len(model.units) >= max(1, (len(lost.units) - 1) / 2):
        return before.units[len(model.units)].line
    return None


def _unclosed_fence(part: Part) -> Phrase | None:
    for code in part.codes:
        if "\n\n#" in code.text and ("\n```" in code.text or code is part.codes[-1]):
            return Feedback.CLOSE_FENCE(code.line)
    return None


def _heading_problems(page: Page, slot: Slot, own: Section) -> Iterator[Problem]:
    wanted = slot.versions[-1]
    if all(version.explicit_anchor not in ("", own.anchor) for version in slot.versions) and (
        wanted.explicit_anchor not in page.outline.anchors
    ):
        anchor = wanted.explicit_anchor
        yield Problem(
            "anchor-changed",
            own.line,
            Feedback.HEADING_ANCHOR(anchor),
            Feedback.END_HEADING(f"{{#{anchor}}}"),
        )
    if all(version.level != own.level for version in slot.versions):
        message, fix = (
            Feedback.HEADING_LEVEL(own.level, wanted.level),
            Feedback.START_HEADING("#" * wanted.level),
        )
        yield Problem("heading-level", own.line, message, fix, "warning")


def _lost_anchors(page: Page, source: Page, matches: Sequence[Match]) -> Iterator[Problem]:
    """Anchors that are not on a heading, such as `<a id>`."""
    lost = set(source.outline.anchors) - own_anchors(page)
    for slot, index in matches if lost else ():
        if slot and not slot.changed and slot.index is not None and index is not None:
            for anchor in (each for each in source.parts[slot.index].anchors if each in lost):
                line = _changed_anchor_line(page, source, page.parts[index])
                yield Problem(
                    "anchor-changed", line, Feedback.ANCHOR_LOST(anchor), Feedback.COPY(f"#{anchor}")
                )


def _changed_anchor_line(page: Page, source: Page, part: Part) -> int:
    renamed = [anchor for anchor in part.anchors if anchor not in source.outline.anchors]
    numbered = enumerate(page.lines[part.line - 1 : part.last_line], part.line)
    spellings = list(chain.from_iterable((f'"{each}"', f"'{each}'", f"#{each}") for each in renamed))
    return next((line for line, text in numbered if any(each in text for each in spellings)), part.line)


def _lesser_differences(slot: Slot, own: Section) -> Iterator[Problem]:
    theirs = slot.new
    if slot.changed or not theirs:
        return
    for rule, remark, wanted, found in (
        ("list-nesting", Feedback.NESTING, theirs.nested_items, own.nested_items),
        ("admonition-count", Feedback.ADMONITIONS, theirs.admonitions, own.admonitions),
    ):
        if wanted != found:
            level: Level = "warning" if found < wanted else "notice"
            yield Problem(rule, own.line, remark(wanted, found), Feedback.FOLLOW_SOURCE(), level)
    if theirs.code_languages != own.code_languages:
        names = (", ".join(name or "none" for name in each.code_languages) for each in (theirs, own))
        yield Problem("code-language", own.line, Feedback.CODE_LANGUAGES(*names), None, "notice")
