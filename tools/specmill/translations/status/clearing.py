"""Decides which of a source's changes a mark clears: those whose translation was touched since the last."""

from collections.abc import Sequence

from specmill.docs.page import Page
from specmill.docs.record import ABSENT, Stamp, hash_as_imported, short_hash
from specmill.docs.sections.changes import compare_sections
from specmill.docs.sections.matching import Match, match_sections
from specmill.translations.compare.problem import Feedback, Problem, brief


def clear_changes(
    page: Page, source: Page, baseline: Sequence[Stamp], translated: Sequence[str] | None
) -> tuple[Sequence[Stamp], list[Match]]:
    """The source as the page now translates it (new where a change is cleared, and old elsewhere), and the
    changes that are not cleared. `translated` has the `short_hash` of each stamp's translation at the last
    mark. Where that is not known, no section counts as touched."""
    slots = compare_sections(baseline, source.outline.sections)
    earlier, at_mark = {stamp.hash for stamp in baseline}, set(translated or ())
    stamps: list[Stamp | None] = []
    untouched = []
    for match in match_sections(page, source, slots, translated or ()):
        slot, own = match
        if not slot:
            continue
        if not slot.changed:
            cleared = True
        elif own is None or not slot.new:
            # What the source has dropped must be gone, and all else must be there.
            cleared = own is None and not slot.new
        else:
            section = page.outline.sections[own]
            touched = translated is not None and short_hash(section) not in at_mark
            touched &= not (page.record and hash_as_imported(section) in page.record.confirmed)
            cleared = touched or (not slot.old and slot.new.hash in earlier)  # It has only moved.
        stamps.append(slot.new if cleared else slot.old)
        if not cleared:
            untouched.append(match)
    return tuple(filter(None, stamps)), untouched


def untouched_problem(page: Page, match: Match, remedy: str) -> Problem:
    """A warning about a change that was not cleared. `remedy` is the way to say that it needs no edit."""
    slot, own = match
    assert slot
    name = brief(slot.name)
    if own is None:
        line, fix = 1, Feedback.TRANSLATE()
    else:
        line = page.outline.sections[own].line
        fix = Feedback.UPDATE_OR_SAY(remedy) if slot.new else Feedback.FOLLOW_SOURCE()
    return Problem("not-updated", line, Feedback.NOT_UPDATED(name), fix, "warning")


def translated_hashes(page: Page, source: Page, baseline: Sequence[Stamp]) -> tuple[str, ...]:
    """What a record of `baseline` keeps as `translated`, for the page as it is now."""
    matches = match_sections(page, source, compare_sections(baseline, source.outline.sections))
    sections = page.outline.sections
    return tuple(
        ABSENT if own is None else short_hash(sections[own]) for slot, own in matches if slot and slot.old
    )
