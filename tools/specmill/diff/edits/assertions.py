"""Edits to the keywords that judge a value by itself: type, values, bounds, patterns and annotations."""

from collections.abc import Iterator, Sequence

from specmill.diff.edits.pairs import Edit, Pair
from specmill.diff.edits.views import View
from specmill.diff.render import listed
from specmill.diff.solver.terms import Term
from specmill.schema import keywords
from specmill.schema.model import Node
from specmill.schema.nodes import listed_values
from specmill.schema.values import brief, identity

_KINDS = {
    "integer": "integers",
    "fraction": "floats",
    "string": "strings",
    "boolean": "booleans",
    "null": "null",
    "object": "objects",
    "array": "arrays",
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
_GROUPS = {keyword: names for names in _LIMITS for keyword in names}
_NOTED = {"format": "format-changed", "default": "default-changed"}
_WORDING = sorted(keywords.ANNOTATIONS - {"deprecated", *_NOTED})


def went(before: str, after: str) -> str:
    if before == after:
        return f"{after} now means something else"
    return (
        f"{before} became {after}"
        if before and after
        else f"{after or before} was {'added' if after else 'dropped'}"
    )


def spelled(view: View, names: Sequence[str]) -> str:
    def value(part: Node, keyword: str) -> str:
        if keyword in keywords.ONE_SCHEMA:
            return brief(part[keyword].plain(), 80)
        return f"/{part[keyword]}/" if keyword == "pattern" else brief(part[keyword], 80)

    return " with ".join(
        dict.fromkeys(f"{keyword} {value(part, keyword)}" for part, keyword in view.written(*names))
    )


def swapped(lost: Sequence[str], gained: Sequence[str], verb: str) -> str:
    halves = [
        f"{when} {verb} {listed(names)}" for when, names in (("no longer", lost), ("now", gained)) if names
    ]
    return ", and ".join(halves)


def changed_kinds(pair: Pair) -> tuple[list[str], list[str]]:
    """The kinds of value that only OLD has, and those that only NEW has."""
    old, new = (
        [kind for kind in _KINDS if pair.solver.decide(view.term & pair.logic.of_kind(kind)) is not None]
        for view in (pair.old, pair.new)
    )
    return [kind for kind in old if kind not in new], [kind for kind in new if kind not in old]


def type_edit(pair: Pair, lost: list[str], gained: list[str]) -> Edit:
    def named(kinds: list[str]) -> list[str]:
        words = [_KINDS[kind] for kind in kinds]
        return ["numbers", *words[2:]] if kinds[:2] == ["integer", "fraction"] else words

    names = ("type", "anyOf", "oneOf")
    return Edit(
        swapped(named(lost), named(gained), "accepts"),
        pair.new.place_of(*names),
        None,
        ("type-narrowed", pair.logic.any(map(pair.logic.of_kind, lost))),
        ("type-widened", pair.logic.any(map(pair.logic.of_kind, gained))),
    )


def assertion_edits(pair: Pair, within: Term) -> Iterator[Edit]:
    old, new = pair.old, pair.new
    if old.demand("enum", "const") is not new.demand("enum", "const"):
        yield pair.edit(_values_words(pair), ("enum", "const"), "enum-narrowed", "enum-widened", within)
    for names in {
        names: None
        for view in (old, new)
        for part in view.parts
        for key in part
        if (names := _GROUPS.get(key))
    }:
        if old.demand(*names) is not new.demand(*names):
            yield pair.edit(went(spelled(old, names), spelled(new, names)), names, *_LIMITS[names], within)


def _values_words(pair: Pair) -> str:
    def allowed(view: View) -> dict[object, str]:
        values = (value for part, _ in view.written("enum", "const") for value in listed_values(part))
        demand = view.demand("enum", "const")
        return {identity(v): brief(v) for v in values if pair.solver.holds(demand, v)}

    old, new = allowed(pair.old), allowed(pair.new)
    if not pair.old.written("enum", "const"):
        return f"is now limited to {listed(list(new.values())) or 'no value at all'}"
    if not pair.new.written("enum", "const"):
        return f"is no longer limited to {listed(list(old.values())) or 'no value at all'}"
    return swapped(
        [old[key] for key in old if key not in new], [new[key] for key in new if key not in old], "allows"
    )


def annotation_edits(pair: Pair) -> Iterator[Edit]:
    def notes(view: View, names: Sequence[str]) -> set[object]:
        return {(keyword, identity(part[keyword])) for part, keyword in view.written(*names)}

    old, new = pair.old, pair.new
    for keyword, rule in _NOTED.items():
        if notes(old, [keyword]) != notes(new, [keyword]):
            words = went(spelled(old, [keyword]), spelled(new, [keyword]))
            yield Edit(words, new.place_of(keyword), old.place_of(keyword), otherwise=rule)
    if notes(old, _WORDING) != notes(new, _WORDING):
        yield Edit("the wording changed", new.place_of(*_WORDING), otherwise="wording-changed")
