"""Edits that make no document invalid: to defaults, formats, descriptions and unknown keywords."""

from collections.abc import Hashable, Iterable, Iterator
from difflib import SequenceMatcher
from typing import TypeAlias

from specmill.core.phrases import Code, Phrase, Span, say
from specmill.diff.edits.pairs import Edit, Pair
from specmill.diff.edits.views import View
from specmill.diff.rules import UNKNOWN_KEYWORD
from specmill.diff.sentences import Words, code, traded, went
from specmill.schema import keywords
from specmill.schema.model import Node, Place, Schema
from specmill.schema.nodes import own_keywords
from specmill.schema.values import Json, brief, identity

Uses: TypeAlias = dict[str, dict[Hashable, tuple[Json, Place]]]
"""By keyword, each distinct value and its place."""

_RULES = {"format": "format-changed", "default": "default-changed", "$comment": "wording-changed"}
_LONGEST_QUOTE = 100
_MOST_WORDS = 600
"""Finding each changed run of words takes quadratic time, so a longer stretch counts as one run."""


def annotation_edits(pair: Pair) -> Iterator[Edit]:
    """An edit for each annotation or unknown keyword that differs. In a rough pair, for the latter only."""
    if not pair.old.is_written_like(pair.new):
        yield from keyword_edits(_annotations(pair.old, pair.rough), _annotations(pair.new, pair.rough))


def keyword_edits(old: Uses, new: Uses) -> Iterator[Edit]:
    """An edit for each keyword whose values differ."""
    for keyword in new | old:
        before, after = old.get(keyword, {}), new.get(keyword, {})
        if before.keys() == after.keys():
            continue
        # Several parts may have the keyword, and only those that differ matter.
        was, former = next((before[key] for key in before if key not in after), (None, None))
        now, place = next((after[key] for key in after if key not in before), (None, None))
        rule = _RULES.get(keyword, "wording-changed" if keyword in keywords.ANNOTATIONS else UNKNOWN_KEYWORD)
        words = None
        if former and place and keyword not in ("default", "format", "$ref"):
            words = _difference(keyword, was, now)
        words = words or went(_spelled(keyword, was, former), _spelled(keyword, now, place))
        misleads = keyword == "default" and bool(former)
        yield Edit(words, place, former, otherwise=rule, misleads=misleads, annotation=keyword)


def _annotations(view: View, is_rough: bool) -> Uses:
    found: Uses = {}
    for part in () if is_rough else view.parts:
        for keyword, value in part.items():
            if keyword in keywords.ANNOTATIONS and keyword != "deprecated":
                found.setdefault(keyword, {})[identity(value)] = (value, part.place(keyword))
    # No route leads into a test, so its unknown keywords count as those of its owner.
    tests = (node for test in view.children("if", "not") for node in test.walk())
    return found | unknown_keywords(view.side.schema, [*view.parts, *tests])


def unknown_keywords(schema: Schema, nodes: Iterable[Node]) -> Uses:
    """The keywords of the nodes that their dialect does not know, and their unread references."""
    found: Uses = {}
    for node in nodes:
        for keyword, value in (own_keywords(schema, node) | node.unread).items():
            found.setdefault(keyword, {})[identity(value)] = (value, node.place(keyword))
    return found


def _spelled(keyword: str, value: Json, place: Place | None) -> str:
    return f"{keyword} {brief(value, _LONGEST_QUOTE)}" if place else ""


def _difference(keyword: str, old: Json, new: Json) -> Phrase | None:
    """What a text, a list or an object lost and gained. None for other values, or a new order."""
    if isinstance(old, str) and isinstance(new, str):
        lost, gained = _changed_words(old.split(), new.split())
        if not lost and not gained:
            return say(Words.WORDING)
    elif type(old) is type(new) and isinstance(old, list | dict):
        before, after = _members(old), _members(new)
        lost = [before[key] for key in before if key not in after]
        gained = [after[key] for key in after if key not in before]
    else:
        return None
    return traded(keyword, lost, gained)


def _members(container: Json) -> dict[Hashable, Span]:
    members = [{key: container[key]} for key in container] if isinstance(container, dict) else container
    return {identity(member): code(member) for member in members}


def _changed_words(old: list[str], new: list[str]) -> tuple[list[Span], list[Span]]:
    """The runs of words that only the old text has, and those that only the new one has."""
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    # A word or two in common is chance, and would cut a rewritten sentence into scraps.
    anchors = []
    if max(len(old), len(new)) <= _MOST_WORDS:
        anchors = [block for block in SequenceMatcher(None, old, new).get_matching_blocks() if block.size > 2]
    lost, gained, old_from, new_from = [], [], 0, 0
    for old_to, new_to, size in (*anchors, (len(old), len(new), 0)):
        lost.append(" ".join(old[old_from:old_to]))
        gained.append(" ".join(new[new_from:new_to]))
        old_from, new_from = old_to + size, new_to + size
    return _quoted(lost), _quoted(gained)


def _quoted(runs: list[str]) -> list[Span]:
    return [Code(brief(run, _LONGEST_QUOTE)) for run in runs if run]


def _shared_start(old: list[str], new: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
