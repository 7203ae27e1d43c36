"""Edits to the keywords that judge a value by itself: type, values, bounds and patterns.

Edits that make no document invalid: to defaults, formats, descriptions and unknown keywords.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import TypeAlias

from specmill.core.phrases import Code, Phrase, Span, say
from specmill.diff.edits.views import Edit, Pair, View
from specmill.diff.rules import UNKNOWN_KEYWORD, Words, all_of, code, swapped, traded, went
from specmill.diff.solver.terms import Term
from specmill.schema import keywords
from specmill.schema.model import Node, Place, Schema, listed_values, own_keywords
from specmill.schema.values import Json, brief, identity

KIND_WORDS: dict[str, Span] = {
    "integer": say(Words.INTEGERS),
    "fraction": say(Words.FRACTIONS),
    "string": say(Words.STRINGS),
    "boolean": say(Words.BOOLEANS),
    "null": Code("null"),
    "object": say(Words.OBJECTS),
    "array": say(Words.ARRAYS),
}
_LIMITS: dict[tuple[str, ...], tuple[str, str]] = {
    ("minimum", "exclusiveMinimum"): ("range-narrowed", "range-widened"),
    ("maximum", "exclusiveMaximum"): ("range-narrowed", "range-widened"),
    ("multipleOf",): ("multiple-narrowed", "multiple-widened"),
    ("pattern",): ("pattern-narrowed", "pattern-widened"),
    ("uniqueItems",): ("unique-items-added", "unique-items-removed"),
    ("dependentRequired",): ("condition-narrowed", "condition-widened"),
    ("not",): ("exclusion-added", "exclusion-removed"),
    **{
        (bound + unit,): ("size-narrowed", "size-widened")
        for unit in ("Length", "Items", "Properties")
        for bound in ("min", "max")
    },
}
_LONG_PATTERNS = 160
_GROUPS = {keyword: names for names in _LIMITS for keyword in names}
_TIGHTEST = {key: max if "min" in key.lower() else min for key in _GROUPS if re.search("(?i)min|max", key)}
"""For each bound, what picks the one that counts among several."""


def spelled(view: View, names: Sequence[str]) -> str:
    """The named keywords with their values, such as `maxLength 8`. Empty if the view has none."""

    def value(part: Node, keyword: str) -> str:
        if keyword in keywords.ONE_SCHEMA:
            return brief(part[keyword].plain(), 80)
        return f"/{part[keyword]}/" if keyword == "pattern" else brief(part[keyword], 80)

    def binds(part: Node, keyword: str) -> bool:
        tightest = _TIGHTEST.get(keyword)
        return not tightest or part[keyword] == tightest(each.part[keyword] for each in view.written(keyword))

    uses = (each for each in view.written(*names) if binds(*each))
    return ", ".join(dict.fromkeys(f"{keyword} {value(part, keyword)}" for part, keyword in uses))


def changed_kinds(pair: Pair) -> tuple[list[str], list[str]]:
    """The kinds of value that only OLD has, and those that only NEW has."""
    old, new = (
        [kind for kind in KIND_WORDS if pair.solver.decide(view.term & pair.logic.of_kind(kind)) is not None]
        for view in (pair.old, pair.new)
    )
    return [kind for kind in old if kind not in new], [kind for kind in new if kind not in old]


def type_edit(pair: Pair, lost: list[str], gained: list[str]) -> Edit:
    """The edit that loses and gains these kinds of value."""
    old, new = ({pair.logic.of_kind(kind): KIND_WORDS[kind] for kind in kinds} for kinds in (lost, gained))
    return Edit(
        values_in_words([*old.values()], [*new.values()]),
        pair.new.place_of("type", "anyOf", "oneOf"),
        None,
        ("type-narrowed", pair.logic.any(old)),
        ("type-widened", pair.logic.any(new)),
        listed=(old, new),
    )


def values_in_words(lost: list[Span], gained: list[Span]) -> Phrase:
    """The sentence for lost and gained values or kinds. Integers and fractions together are numbers."""
    both = [KIND_WORDS["integer"], KIND_WORDS["fraction"]]
    return swapped(
        *([say(Words.NUMBERS), *each[2:]] if each[:2] == both else each for each in (lost, gained))
    )


def assertion_edits(pair: Pair, within: Term) -> Iterator[Edit]:
    """The edits to values, bounds and patterns, as far as they concern the values in `within`."""
    old, new = pair.old, pair.new
    if old.demand("enum", "const") is not new.demand("enum", "const"):
        yield _values_edit(pair, within)
    used = (keyword for part in (*old.parts, *new.parts) for keyword in part)
    for names in dict.fromkeys(_GROUPS[keyword] for keyword in used if keyword in _GROUPS):
        if old.demand(*names) is not new.demand(*names):
            yield pair.edit(_limit_words(pair, names), names, *_LIMITS[names], within)


def _limit_words(pair: Pair, names: Sequence[str]) -> Phrase:
    """For a list of values under `not`, or a long pattern, what came and went. Otherwise both in full."""
    before, after = spelled(pair.old, names), spelled(pair.new, names)
    old_bans, new_bans = pair.old.children("not"), pair.new.children("not")
    if "not" in names and all(node.keys() <= {"enum", "const"} for node in old_bans + new_bans):
        allowed, banned = _own_parts(_values_of(old_bans), _values_of(new_bans))
        if banned or allowed:
            return swapped(banned, allowed)
    if "pattern" in names and before and after and len(before + after) > _LONG_PATTERNS:
        return traded("pattern", *_own_parts(_alternatives(before), _alternatives(after))) or went(
            before, after
        )
    return went(before, after)


def _values_of(nodes: list[Node]) -> list[Span]:
    return [code(value) for node in nodes for value in listed_values(node)]


def _alternatives(spelled_pattern: str) -> list[Span]:
    return [
        Code(f"/{part}/") for part in re.findall(r"[^|()]+", spelled_pattern.removeprefix("pattern /")[:-1])
    ]


def _own_parts(old: list[Span], new: list[Span]) -> tuple[list[Span], list[Span]]:
    shared = set(old) & set(new)
    return [each for each in old if each not in shared], [each for each in new if each not in shared]


def _values_edit(pair: Pair, within: Term) -> Edit:
    def allowed(view: View) -> dict[object, Json]:
        values = (value for part, _ in view.written("enum", "const") for value in listed_values(part))
        demand = view.demand("enum", "const")
        return {identity(value): value for value in values if pair.solver.holds(demand, value)}

    old, new = allowed(pair.old), allowed(pair.new)
    edit = pair.edit(say(Words.RECOMBINED), ("enum", "const"), "enum-narrowed", "enum-widened", within)
    if not pair.old.written("enum", "const"):
        words = say(Words.NOW_LIMITED, all_of(map(code, new.values()))) if new else say(Words.FORBIDDEN)
        return replace(edit, words=words)
    if not pair.new.written("enum", "const"):
        words = say(Words.NO_LONGER_LIMITED, all_of(map(code, old.values()))) if old else say(Words.ALLOWED)
        return replace(edit, words=words)
    lost, gained = (
        {pair.logic.one_of_values([value]): code(value) for key, value in own.items() if key not in other}
        for own, other in ((old, new), (new, old))
    )
    if not (lost or gained):
        return edit
    return replace(edit, words=values_in_words([*lost.values()], [*gained.values()]), listed=(lost, gained))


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
