"""Decides which sections take the source's structure, so that no translation is lost on the way."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from specmill.translations.compare.copies import SENTENCE_WORDS
from specmill.translations.exchange.plan.assigning import can_move
from specmill.translations.exchange.plan.pages import PagePlan, SectionPlan
from specmill.translations.exchange.text.running_text import text_key, words_of


def settle(plans: Mapping[str, PagePlan], chosen: Collection[PagePlan], *, may_drop: bool) -> None:
    """Sets `rebuilt` for the sections of the pages that are to be written.

    A translation that the source has no place for leaves a page once it stands elsewhere. With `may_drop` it
    also leaves if no other source is waiting for it.
    """
    chosen = set(chosen)
    for plan in plans.values():
        for section in plan.sections:
            is_new = not (plan.page or section.base)
            is_own = not (section.section or section.old_stamp)
            is_ready = is_new or section.edited or not section.needs_work
            section.rebuilt = plan in chosen and is_ready and not is_own
    while _hold_back(plans, chosen, may_drop):
        pass


def _hold_back(plans: Mapping[str, PagePlan], chosen: Collection[PagePlan], may_drop: bool) -> bool:
    """Keeps each translation that would be lost. Says whether that has undone a section, on which others
    may have counted."""
    standing: dict[str, set[str]] = defaultdict(set)
    awaited: dict[str, set[str]] = defaultdict(set)
    for name, plan in plans.items():
        for section in plan.sections:
            for text in _standing(section, plan in chosen):
                standing[text_key(text)].add(name)
            for text in _awaited(section, plan in chosen):
                awaited[text_key(text)].add(name)

    def is_among(found: Mapping[str, set[str]], name: str, text: str) -> bool:
        return any(can_move(name, other) for other in found.get(text_key(text), ()))

    has_undone = False
    for name, section in (
        (name, each) for name, plan in plans.items() for each in plan.sections if each.rebuilt
    ):
        loses_text = False
        for piece in section.pieces:
            if piece.own and not (piece.old or piece.new or section.section):
                piece.stays = not all(is_among(standing, name, text) for text in piece.own.contents)
                loses_text |= piece.stays and not may_drop
            elif piece.dropped:
                lost = [source for source, own in piece.dropped if not is_among(standing, name, own)]
                piece.stays = any(not may_drop or is_among(awaited, name, source) for source in lost)
                piece.is_lost = bool(lost) and not piece.stays
                loses_text |= piece.stays
        if loses_text and not section.edited:
            section.rebuilt, has_undone = False, True
    return has_undone


def _standing(section: SectionPlan, is_chosen: bool) -> Iterator[str]:
    """The translations that will have a rightful place in the section."""
    if (section.borrowed and not is_chosen) or (not section.section and section.old_stamp):
        return
    for piece in section.pieces:
        if piece.own and not piece.new and (not piece.old or (section.borrowed and not section.rebuilt)):
            yield from (*piece.own.contents, piece.own.body)
        for text in piece.texts:
            if text.state == "done" and (section.rebuilt or (is_chosen and piece.own)):
                yield text.translation
            elif text.standing is not None:
                yield text.standing


def _awaited(section: SectionPlan, is_chosen: bool) -> Iterator[str]:
    """The sentences of the source that will still lack their translation."""
    for piece in section.pieces:
        is_placed = section.rebuilt or (piece.own and (is_chosen or not section.borrowed))
        for text in piece.texts:
            if not is_placed and text.state == "done" and len(words_of(text.source)) >= SENTENCE_WORDS:
                yield text.source
