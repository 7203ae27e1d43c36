"""Compares the structure of a translation with that of its source."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile

from specmill.core.findings import Finding
from specmill.docs.markdown.document import Part
from specmill.docs.markdown.shape import Shape
from specmill.docs.outline import Section
from specmill.docs.page import Page
from specmill.docs.record import Stamp
from specmill.docs.sections.anchors import own_anchors
from specmill.docs.sections.changes import Slot
from specmill.docs.sections.matching import Match
from specmill.translations.compare.blocks import ALMOST_HEADING, Comparison, brief


def structure_problems(page: Page, source: Page, matches: Sequence[Match]) -> Iterator[Finding]:
    sections = page.outline.sections
    for position, (slot, index) in enumerate(matches):
        if slot and index is not None:
            unmatched = list(takewhile(_is_unmatched, _after(matches, position)))
            errors = []
            if unmatched or all(version.shape != sections[index].shape for version in slot.versions):
                errors = list(_section_problems(page, source, slot, index, unmatched))
            yield from errors or _lesser_differences(page, slot, sections[index])
            yield from _heading_problems(page, slot, sections[index])
    yield from _lost_anchors(page, source, matches)


def _after(matches: Sequence[Match], position: int) -> Iterator[Match]:
    """The matches that follow, without the sections that a translation need not have."""
    for later in range(position + 1, len(matches)):
        slot, index = matches[later]
        if index is not None or (slot and slot.old and slot.new):
            yield matches[later]


def _is_unmatched(match: Match) -> bool:
    return match.slot is None or match.own is None


def _section_problems(
    page: Page, source: Page, slot: Slot, index: int, unmatched: Sequence[Match]
) -> Iterator[Finding]:
    """The problems of one section, and of the missing or extra headings after it. Where only a heading is
    at fault, the content around it is all there, and is not reported as well."""
    part, shape = page.parts[index], Shape.read(page.outline.sections[index].shape)
    missing = [match.slot for match in unmatched if match.slot]
    extra = [page.parts[match.own] for match in unmatched if match.own is not None]

    def compare(version: Stamp) -> Comparison:
        known = slot.new and slot.index is not None and slot.new.shape == version.shape
        return Comparison(
            page, part, Shape.read(version.shape), source.parts[slot.index or 0] if known else None
        )

    comparisons = [compare(version) for version in slot.versions]
    if not any(
        shape + sum(map(Shape.of, extra[:count]), Shape.read("")) == each.wanted
        or shape == sum((Shape.read(s.versions[0].shape) for s in missing[:count]), each.wanted)
        for each in comparisons
        for count in range(min(len(unmatched), 10) + 1)
    ):
        yield from min((list(each.problems()) for each in comparisons), key=len)
    strays = iter(comparisons[0].stray_lines(ALMOST_HEADING))
    for lost in missing:
        name, where = brief(lost.name), f" (line {lost.new.line} of the source)" if lost.new else ""
        if line := next(strays, None):
            message = f"The heading {name}{where} is missing: this line does not start one."
            yield Finding(
                "heading-missing", message, page.path, line, fix="Start it with # and a plain space."
            )
        else:
            line = _gap_line(page, part, comparisons[-1].model, source.parts[lost.index or 0])
            message, fix = f"The section {name}{where} is missing.", "Translate it here."
            yield Finding("heading-missing", message, page.path, line, fix=_unclosed_fence(part) or fix)
    for added in extra:
        message = f"The source has no heading for {brief(added.title)}."
        fix = "Remove it, or add it to the source first."
        yield Finding("heading-extra", message, page.path, added.line, fix=fix)


def _gap_line(page: Page, before: Part, model: Part | None, lost: Part) -> int:
    """Where a missing heading belongs: above its content if that is still there, else after `before`."""
    if model and len(before.units) - len(model.units) >= max(1, (len(lost.units) - 1) / 2):
        return before.units[len(model.units)].line
    return min(before.last_line + 1, len(page.lines)) if before.units else before.line


def _unclosed_fence(part: Part) -> str | None:
    for code in part.codes:
        if "\n\n#" in code.text and ("\n```" in code.text or code is part.codes[-1]):
            return f"Check that the code block on line {code.line} is closed."
    return None


def _heading_problems(page: Page, slot: Slot, own: Section) -> Iterator[Finding]:
    wanted = slot.versions[-1]
    if all(version.explicit_anchor not in ("", own.anchor) for version in slot.versions) and (
        wanted.explicit_anchor not in page.outline.anchors
    ):
        found = f"#{own.explicit_anchor}" if own.explicit_anchor else "none"
        message = f"This heading's anchor is #{wanted.explicit_anchor} in the source, and {found} here."
        fix = f"End the heading with {{#{wanted.explicit_anchor}}}."
        yield Finding("anchor-changed", message, page.path, own.line, fix=fix)
    if all(version.level != own.level for version in slot.versions):
        message = f"This heading has level {own.level}, and the source's has level {wanted.level}."
        fix = f"Start it with {'#' * wanted.level}."
        yield Finding("heading-level", message, page.path, own.line, fix=fix, level="warning")


def _lost_anchors(page: Page, source: Page, matches: Sequence[Match]) -> Iterator[Finding]:
    """Anchors that are not on a heading, such as `<a id>`."""
    if lost := set(source.outline.anchors) - own_anchors(page):
        for slot, index in matches:
            if slot and not slot.changed and slot.index is not None and index is not None:
                for anchor in (each for each in source.parts[slot.index].anchors if each in lost):
                    yield Finding(
                        "anchor-changed",
                        f"The source has the anchor #{anchor} here, and the translation does not.",
                        page.path,
                        _changed_anchor_line(page, source, page.parts[index]),
                        fix="Copy it from the source unchanged.",
                    )


def _changed_anchor_line(page: Page, source: Page, part: Part) -> int:
    renamed = [anchor for anchor in part.anchors if anchor not in source.outline.anchors]
    numbered = enumerate(page.lines[part.line - 1 : part.last_line], part.line)
    spellings = list(chain.from_iterable((f'"{each}"', f"'{each}'", f"#{each}") for each in renamed))
    return next((line for line, text in numbered if any(each in text for each in spellings)), part.line)


def _lesser_differences(page: Page, slot: Slot, own: Section) -> Iterator[Finding]:
    if slot.changed or not (theirs := slot.new):
        return
    warning = Finding("", "", page.path, own.line, fix="Follow the source.", level="warning")
    for rule, what, wanted, found in (
        ("list-nesting", "nested list items", theirs.nested_items, own.nested_items),
        ("admonition-count", "admonitions and tabs", theirs.admonitions, own.admonitions),
        (
            "code-language",
            "code languages",
            *(", ".join(x or "none" for x in s.code_languages) for s in (theirs, own)),
        ),
    ):
        if wanted != found:
            yield replace(
                warning,
                rule=rule,
                message=f"The {what} of this section are {wanted} in the source, and {found} here.",
            )
