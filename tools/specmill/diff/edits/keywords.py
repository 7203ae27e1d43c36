"""Compares every keyword of a pair but the unions and conditions, which `unions` does.

In order: types, values and limits; annotations; the properties of objects; the items of arrays.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from itertools import takewhile
from operator import eq
from typing import TypeAlias, TypeVar

from specmill.core.phrases import Code, Phrase, Span, Text, say
from specmill.diff.edits.unions import KIND_WORDS, Branch, pair_off
from specmill.diff.edits.views import (
    UNIONS,
    Claim,
    Edit,
    Observation,
    Pair,
    Route,
    Unmatched,
    View,
    possible_catch_alls,
)
from specmill.diff.lineage import values_listed_in
from specmill.diff.rules import Rule
from specmill.diff.sentences import Words, all_of, code, keyword_changed, parts_changed, values_changed
from specmill.diff.solver import Term
from specmill.schema import keywords
from specmill.schema.model import (
    MAPS,
    Node,
    Place,
    Schema,
    custom_keywords,
    gather,
    item_of,
    properties_of,
    requires,
)
from specmill.schema.values import Json, brief, identity

_T = TypeVar("_T", bound=Hashable)
Uses: TypeAlias = dict[str, dict[Hashable, tuple[Json, Place]]]
"""For each keyword, its distinct values, each with its place."""

_LIMITS: dict[tuple[str, ...], tuple[Rule, Rule]] = {
    ("minimum", "exclusiveMinimum"): (Rule.RANGE_NARROWED, Rule.RANGE_WIDENED),
    ("maximum", "exclusiveMaximum"): (Rule.RANGE_NARROWED, Rule.RANGE_WIDENED),
    ("multipleOf",): (Rule.MULTIPLE_NARROWED, Rule.MULTIPLE_WIDENED),
    ("pattern",): (Rule.PATTERN_NARROWED, Rule.PATTERN_WIDENED),
    ("uniqueItems",): (Rule.UNIQUE_ITEMS_ADDED, Rule.UNIQUE_ITEMS_REMOVED),
    ("dependentRequired",): (Rule.CONDITION_NARROWED, Rule.CONDITION_WIDENED),
    ("not",): (Rule.EXCLUSION_ADDED, Rule.EXCLUSION_REMOVED),
    **{
        (bound + unit,): (Rule.SIZE_NARROWED, Rule.SIZE_WIDENED)
        for unit in ("Length", "Items", "Properties")
        for bound in ("min", "max")
    },
}
"""Each group of keywords that is compared as one, with the rules for losing and for gaining values by it."""
_GROUP_OF = {keyword: names for names in _LIMITS for keyword in names}
_TIGHTEST = {key: max if "min" in key.lower() else min for key in _GROUP_OF if re.search("(?i)min|max", key)}
"""For each bound, the function that picks the one that counts among several."""
_ANNOTATION_RULES = {
    **dict.fromkeys(("$comment", *keywords.ANNOTATIONS), Rule.WORDING_CHANGED),
    "format": Rule.FORMAT_CHANGED,
    "default": Rule.DEFAULT_CHANGED,
}
"""The rule for a change to each annotation. A keyword that is not listed falls under `extension-changed`."""
_CONTAINS = ("contains", "minContains", "maxContains")
_LONG_PATTERNS = 160
"""If the old and the new pattern together are longer, a sentence quotes only the pieces that differ."""
_LONGEST_QUOTE = 100
_MOST_WORDS = 600
"""Finding each changed run of words takes quadratic time, so a longer stretch counts as one run."""


def keyword_observations(pair: Pair, unmatched: Unmatched) -> Iterator[Observation]:
    """Yields what differs in the pair's keywords. What the `unmatched` branches declare counts too."""
    old, new, logic = pair.old, pair.new, pair.logic
    yield from _deprecation_edits(pair, unmatched)
    lost, gained = _changed_kinds(pair)
    if lost or gained:
        yield _type_edit(pair, lost, gained)
    if not pair.approximate:
        yield from _assertion_edits(pair, ~logic.any(map(logic.of_kind, lost + gained)))
    if not old.is_written_like(new):
        yield from keyword_edits(_annotations(old, pair.approximate), _annotations(new, pair.approximate))
    # Where OLD allowed any value and NEW has a type, that type's properties and items would add nothing.
    if lost and old.term is logic.true and not old.scope.key:
        return
    if "object" not in lost + gained:
        yield from _property_observations(pair, unmatched)
        yield from () if pair.approximate else _required_edits(pair)
        yield from _unnamed_property_observations(pair)
    if "array" not in lost + gained:
        yield from _item_observations(pair)


# Types, values and limits


def _changed_kinds(pair: Pair) -> tuple[list[str], list[str]]:
    """Lists the kinds of value that only OLD accepts, and those that only NEW does."""
    old, new = pair.old, pair.new
    has_as_many_unions = len(old.uses(*UNIONS)) == len(new.uses(*UNIONS))
    if pair.approximate or (has_as_many_unions and old.demand("type") is new.demand("type")):
        return [], []
    old_kinds, new_kinds = (
        [kind for kind in KIND_WORDS if pair.solver.decide(view.term & pair.logic.of_kind(kind)) is not None]
        for view in (old, new)
    )
    return _differences(old_kinds, new_kinds)


def _differences(old: Collection[_T], new: Collection[_T]) -> tuple[list[_T], list[_T]]:
    """Lists the items that only `old` has, and those that only `new` has."""
    shared = set(old) & set(new)
    return [item for item in old if item not in shared], [item for item in new if item not in shared]


def _type_edit(pair: Pair, lost: list[str], gained: list[str]) -> Edit:
    old, new = ({pair.logic.of_kind(kind): KIND_WORDS[kind] for kind in kinds} for kinds in (lost, gained))
    return Edit(
        kinds_changed([*old.values()], [*new.values()]),
        pair.new.place_of("type", *UNIONS),
        lost=Claim(Rule.TYPE_NARROWED, pair.logic.any(old)),
        gained=Claim(Rule.TYPE_WIDENED, pair.logic.any(new)),
        listed=(old, new),
    )


def kinds_changed(lost: list[Span], gained: list[Span]) -> Phrase:
    """Like `values_changed`, but calls integers and fractions together numbers."""
    numbers = [KIND_WORDS["integer"], KIND_WORDS["fraction"]]
    merged = ([say(Words.NUMBERS), *spans[2:]] if spans[:2] == numbers else spans for spans in (lost, gained))
    return values_changed(*merged)


def _assertion_edits(pair: Pair, within: Term) -> Iterator[Edit]:
    """Yields the edits to values, bounds and patterns, as far as they concern the values in `within`."""
    old, new = pair.old, pair.new
    if old.demand("enum", "const") is not new.demand("enum", "const"):
        yield _enum_edit(pair, within)
    used = (keyword for part in (*old.parts, *new.parts) for keyword in part)
    for names in dict.fromkeys(_GROUP_OF[keyword] for keyword in used if keyword in _GROUP_OF):
        if old.demand(*names) is not new.demand(*names):
            yield pair.edit(_limit_sentence(pair, names), names, *_LIMITS[names], within)


def _enum_edit(pair: Pair, within: Term) -> Edit:
    def allowed(view: View) -> dict[Hashable, Json]:
        demand = view.demand("enum", "const")
        return {identity(value): value for value in view.values if pair.solver.holds(demand, value)}

    old, new = allowed(pair.old), allowed(pair.new)
    lost: dict[Term, Span] = {}
    gained: dict[Term, Span] = {}
    if not pair.old.uses("enum", "const"):
        sentence = (
            say(Words.NOW_LIMITED, all_of(map(code, new.values()))) if new else Rule.VALUE_FORBIDDEN.say()
        )
    elif not pair.new.uses("enum", "const"):
        sentence = (
            say(Words.NO_LONGER_LIMITED, all_of(map(code, old.values()))) if old else Rule.VALUE_ALLOWED.say()
        )
    else:
        lost = {pair.logic.one_of_values([old[key]]): code(old[key]) for key in old if key not in new}
        gained = {pair.logic.one_of_values([new[key]]): code(new[key]) for key in new if key not in old}
        sentence = (
            values_changed([*lost.values()], [*gained.values()]) if lost or gained else say(Words.RECOMBINED)
        )
    edit = pair.edit(sentence, ("enum", "const"), Rule.ENUM_NARROWED, Rule.ENUM_WIDENED, within)
    return replace(edit, listed=(lost, gained))


def _limit_sentence(pair: Pair, names: Sequence[str]) -> Phrase:
    """Quotes a limit on both sides. Of a long pattern or the values under `not`, it quotes what differs."""
    old, new = _quoted_keywords(pair.old, names), _quoted_keywords(pair.new, names)
    old_bans, new_bans = pair.old.children("not"), pair.new.children("not")
    if "not" in names and all(node.keys() <= {"enum", "const"} for node in old_bans + new_bans):
        allowed, banned = _differences(
            *(list(map(code, values_listed_in(bans))) for bans in (old_bans, new_bans))
        )
        if banned or allowed:
            return values_changed(banned, allowed)
    if "pattern" in names and old and new and len(old + new) > _LONG_PATTERNS:
        lost, gained = _differences(_pattern_pieces(old), _pattern_pieces(new))
        return parts_changed("pattern", lost, gained) or keyword_changed(old, new)
    return keyword_changed(old, new)


def _quoted_keywords(view: View, names: Sequence[str]) -> str:
    """Quotes the named keywords with their values, as in `maxLength 8`. Of several bounds only one counts."""
    quotes = []
    for part, keyword in view.uses(*names):
        value = part[keyword].plain() if keyword in keywords.ONE_SCHEMA else part[keyword]
        tightest = _TIGHTEST.get(keyword)
        if not tightest or value == tightest(use.part[keyword] for use in view.uses(keyword)):
            quotes.append(f"pattern /{value}/" if keyword == "pattern" else f"{keyword} {brief(value, 80)}")
    return ", ".join(dict.fromkeys(quotes))


def _pattern_pieces(quote: str) -> list[Span]:
    """Splits a quoted pattern at its bars and parentheses."""
    source = quote.removeprefix("pattern /")[:-1]
    return [Code(f"/{piece}/") for piece in re.findall(r"[^|()]+", source)]


# Annotations and unknown keywords, which make no document invalid


def _deprecation_edits(pair: Pair, unmatched: Unmatched) -> Iterator[Edit]:
    old, new = (
        [node.place("deprecated") for node in nodes if "deprecated" in node]
        for nodes in ((*pair.old.parts, *unmatched.old), (*pair.new.parts, *unmatched.new))
    )
    if new and not old:
        yield Edit(Rule.DEPRECATED.say(), new[0], otherwise=Rule.DEPRECATED)
    elif pair.old.uses("deprecated") and not new:
        yield Edit(Rule.DEPRECATION_ENDED.say(), None, old[0], otherwise=Rule.DEPRECATION_ENDED)


def _annotations(view: View, only_unknown: bool) -> Uses:
    """Collects the unknown keywords and the annotations, but not `deprecated`, which has its own edits."""
    described = [] if only_unknown else view.parts
    annotations = keyword_uses(described, lambda part: part.with_only(keywords.ANNOTATIONS - {"deprecated"}))
    # No route leads into an `if` or a `not`, so its unknown keywords count as those of its owner.
    tests = (node for test in view.children("if", "not") for node in test.walk())
    return annotations | keyword_uses([*view.parts, *tests], partial(unknown_keywords, view.scope.schema))


def unknown_keywords(schema: Schema, node: Node) -> dict[str, Json]:
    """Collects the node's keywords that its dialect does not know, and a reference that was not read."""
    return custom_keywords(schema, node) | node.unread


def keyword_uses(nodes: Iterable[Node], select: Callable[[Node], Mapping[str, Json]]) -> Uses:
    """Collects the keywords that `select` returns for each node."""
    uses: Uses = {}
    for node in nodes:
        for keyword, value in select(node).items():
            uses.setdefault(keyword, {})[identity(value)] = (value, node.place(keyword))
    return uses


def keyword_edits(old_uses: Uses, new_uses: Uses) -> Iterator[Edit]:
    """Yields an edit for each annotation or unknown keyword whose values differ."""
    for keyword in new_uses | old_uses:
        old, new = old_uses.get(keyword, {}), new_uses.get(keyword, {})
        if old.keys() == new.keys():
            continue
        # Several parts may have the keyword, and only those that differ matter.
        old_value, old_place = next((old[key] for key in old if key not in new), (None, None))
        new_value, new_place = next((new[key] for key in new if key not in old), (None, None))
        sentence = keyword_changed(
            f"{keyword} {brief(old_value, _LONGEST_QUOTE)}" if old_place else "",
            f"{keyword} {brief(new_value, _LONGEST_QUOTE)}" if new_place else "",
        )
        if keyword not in ("default", "format", "$ref"):
            sentence = _difference_sentence(keyword, old_value, new_value) or sentence
        yield Edit(
            sentence,
            new_place,
            old_place,
            otherwise=_ANNOTATION_RULES.get(keyword, Rule.EXTENSION_CHANGED),
            misleads=keyword == "default" and bool(old_place),
            annotation=keyword,
        )


def _difference_sentence(keyword: str, old: Json, new: Json) -> Phrase | None:
    """Says what a text, a list or an object lost and gained. Gives None for other values or a new order."""
    if isinstance(old, str) and isinstance(new, str):
        return parts_changed(keyword, *_changed_words(old.split(), new.split())) or Rule.WORDING_CHANGED.say()
    if type(old) is not type(new) or not isinstance(old, list | dict):
        return None
    old_members, new_members = _members(old), _members(new)
    lost = [old_members[key] for key in old_members if key not in new_members]
    gained = [new_members[key] for key in new_members if key not in old_members]
    return parts_changed(keyword, lost, gained)


def _members(container: Json) -> dict[Hashable, Span]:
    members = [{key: container[key]} for key in container] if isinstance(container, dict) else container
    return {identity(member): code(member) for member in members}


def _changed_words(old: list[str], new: list[str]) -> tuple[list[Span], list[Span]]:
    """Quotes the runs of words that only the old text has, and those that only the new one has."""
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    is_short = max(len(old), len(new)) <= _MOST_WORDS
    blocks = SequenceMatcher(None, old, new).get_matching_blocks() if is_short else []
    # A word or two in common is chance, and would cut a rewritten sentence into scraps.
    anchors = [block for block in blocks if block.size > 2]
    lost, gained, old_from, new_from = [], [], 0, 0
    for old_to, new_to, size in (*anchors, (len(old), len(new), 0)):
        lost.append(" ".join(old[old_from:old_to]))
        gained.append(" ".join(new[new_from:new_to]))
        old_from, new_from = old_to + size, new_to + size
    return _quoted_runs(lost), _quoted_runs(gained)


def _shared_start(old: list[str], new: list[str]) -> int:
    """Counts the words that both lists start with."""
    return sum(takewhile(bool, map(eq, old, new)))


def _quoted_runs(runs: list[str]) -> list[Span]:
    return [Code(brief(run, _LONGEST_QUOTE)) for run in runs if run]


# The properties of objects


def _property_observations(pair: Pair, unmatched: Unmatched) -> Iterator[Observation]:
    """Compares the properties that the parts or the `unmatched` branches declare."""
    old, new = pair.old, pair.new
    old_unmatched, new_unmatched = properties_of(unmatched.old), properties_of(unmatched.new)
    optional = {
        name
        for node in (*new.parts, *unmatched.new)
        for name in node.get("properties", ())
        if name not in node.get("required", ()) and name not in new.required
    }
    for name in new.properties | new_unmatched | old.properties | old_unmatched:
        before, after = old.properties.get(name, []), new.properties.get(name, [])
        in_unmatched = name in old_unmatched or name in new_unmatched
        if not (pair.approximate or in_unmatched) and _is_same_leaf(before, after):
            continue
        in_old, in_new = old.scope.declares(name), new.scope.declares(name)
        scopes = old.scope.of_property(name), new.scope.of_property(name)
        route = Route(
            "property",
            Text(f".{name}"),
            before,
            after,
            scopes,
            exists=partial(pair.logic.at, name),
            name=name,
        )
        if before and after and not pair.approximate:
            yield route
        elif in_old and not in_new and (before or name in old_unmatched) and not _new_requires(pair, name):
            yield _removal(pair, name, before or old_unmatched[name], last_resort=not before)
        elif in_new and not in_old and (after or name in new_unmatched):
            yield _addition(pair, name, after or new_unmatched[name], name in optional)
        elif (before or after) and not pair.approximate:
            yield _constraint_edit(pair, name, before, after, last_resort=in_unmatched)
        if in_old and in_new and (pair.approximate or in_unmatched or not (before and after)):
            all_old, all_new = old.scope.properties[name], new.scope.properties[name]
            # Where all branches of a side say the same of a property, it does not matter which became which.
            old_terms, new_terms = (
                set(map(old.translator.term, all_old)),
                set(map(new.translator.term, all_new)),
            )
            is_uniform = len(old_terms) == len(new_terms) == 1 and old_terms != new_terms
            yield replace(
                route, old=all_old, new=all_new, approximate=not is_uniform or bool(before and after)
            )


def _is_same_leaf(old: list[Node], new: list[Node]) -> bool:
    """Recognises a simple, unedited property. Most are, and walking into each would only cost time."""
    if len(old) != 1 or old != new or old[0].ref or list(old[0].children()):
        return False
    # Python takes 1 for True, so the two are compared as text.
    return repr(old[0].written) == repr(new[0].written)


def _new_requires(pair: Pair, name: str) -> bool:
    """Says whether NEW requires the property, which then stays in documents and code with no declaration."""
    scope = pair.new.scope

    def requires_it(node: Node) -> bool:
        return requires(gather(scope.schema, [node], {"allOf"}), name)

    in_view = not pair.approximate and any(map(requires_it, pair.new.nodes))
    # The roots include the union around a branch, and need not hold together.
    return in_view or set(map(requires_it, scope.roots)) == {True}


def _rejects(view: View, name: str) -> Term:
    """Holds for an object that has the property, with a value that the view does not allow."""
    catch_alls = (node for part in view.parts for node in possible_catch_alls(part, name))
    allowed = view.translator.all([*view.properties.get(name, ()), *catch_alls])
    return allowed.logic.at(name, ~allowed)


def _is_mapped(pair: Pair, view: View, name: str) -> bool:
    """Says whether a pattern or a typed map limits the property's value, and so gives the name a meaning."""
    nodes = (node for node in view.scope.catch_alls(name) if not node.is_false)
    return any(pair.solver.decide(~view.translator.term(node)) is not None for node in nodes)


def _removal(pair: Pair, name: str, nodes: list[Node], last_resort: bool) -> Edit:
    """Makes the edit for a property that only OLD declares, by these `nodes`."""
    rule, was_required = Rule.PROPERTY_REMOVED, name in pair.old.required
    return Edit(
        rule.say(code(name)),
        pair.new.place_of("properties"),
        nodes[0].origin,
        lost=Claim(rule, _rejects(pair.new, name)),
        gained=Claim(rule, pair.logic.lacks(name) if was_required else _rejects(pair.old, name)),
        otherwise=rule,
        name=name,
        last_resort=last_resort,
        removed=nodes,
        misleads=was_required or _is_mapped(pair, pair.new, name),
    )


def _addition(pair: Pair, name: str, nodes: list[Node], is_optional: bool) -> Edit:
    """Makes the edit for a property that only NEW declares, by these `nodes`."""
    old, new = pair.old, pair.new
    # The values of a name that had a meaning already must stay valid.
    had_meaning = _is_mapped(pair, old, name) or name in old.scope.names
    is_new_optional = is_optional and not had_meaning and not old.scope.lists_containers
    # The nodes of an approximate pair need not hold together, so each must require the name.
    views = [Branch(new, [node]) for node in new.nodes] if pair.approximate else [new]
    is_new_required = name not in old.scope.names and all(name in view.required for view in views)
    rule, lost = Rule.PROPERTY_ADDED, Claim(Rule.PROPERTY_CONSTRAINED, _rejects(new, name))
    if is_new_required and not is_new_optional:
        rule = Rule.REQUIRED_PROPERTY_ADDED
        lost = Claim(rule, pair.logic.lacks(name) | lost.values)
    elif is_new_optional or (pair.approximate and not had_meaning):
        # Among branches that could not be matched, the name may belong to an altogether new one.
        lost = Claim(Rule.PROPERTY_IN_USE, lost.values)
    return Edit(
        rule.say(code(name)),
        nodes[0].origin,
        lost=lost,
        gained=Claim(Rule.PROPERTY_ADDED, _rejects(old, name)),
        otherwise=Rule.PROPERTY_ADDED,
        name=name,
        added=nodes,
        is_new_optional=is_new_optional,
    )


def _constraint_edit(pair: Pair, name: str, old: list[Node], new: list[Node], last_resort: bool) -> Edit:
    """Makes the edit where only one side constrains or forbids a property that is declared elsewhere."""
    if _any_false(old + new):
        sentence = say(Words.BAN_ADDED if new else Words.BAN_DROPPED, code(name))
    else:
        sentence = (Rule.PROPERTY_CONSTRAINED if new else Rule.PROPERTY_RELAXED).say(code(name))
    return Edit(
        sentence,
        new[0].origin if new else None,
        old[0].origin if old else None,
        lost=Claim(Rule.PROPERTY_CONSTRAINED, _rejects(pair.new, name)),
        gained=Claim(Rule.PROPERTY_RELAXED, _rejects(pair.old, name)),
        name=name,
        last_resort=last_resort,
    )


def _any_false(nodes: Sequence[Node]) -> bool:
    return any(node.is_false for node in nodes)


def _required_edits(pair: Pair) -> Iterator[Edit]:
    old, new = pair.old, pair.new
    for name, part in new.required.items():
        is_new = name in new.properties and name not in old.scope.names and new.scope.declares(name)
        if name not in old.required and not is_new:
            lost = Claim(Rule.REQUIRED_ADDED, pair.logic.lacks(name))
            yield Edit(lost.rule.say(code(name)), part.place("required"), lost=lost, name=name)
    for name, part in old.required.items():
        if name not in new.required and (new.scope.declares(name) or name not in old.properties):
            gained = Claim(Rule.REQUIRED_REMOVED, pair.logic.lacks(name))
            yield Edit(
                gained.rule.say(code(name)),
                new.place_of("required"),
                part.place("required"),
                gained=gained,
                name=name,
            )


def _unnamed_property_observations(pair: Pair) -> Iterator[Observation]:
    """Compares `patternProperties`, `additionalProperties`, `unevaluatedProperties` and `propertyNames`."""
    old, new, logic = pair.old, pair.new, pair.logic
    if not any(view.uses("patternProperties", "propertyNames", *MAPS) for view in (old, new)):
        return
    scopes = (old.scope.below("patternProperties", *MAPS), new.scope.below("patternProperties", *MAPS))
    undeclared = logic.other_names(old.scope.properties | new.scope.properties)
    old_rest, new_rest = old.children(*MAPS), new.children(*MAPS)

    def route(label: str, before: list[Node], after: list[Node], names: Term) -> Route:
        return Route("members", Text(label), before, after, scopes, partial(logic.some, names))

    for pattern, nodes in old.patterns.items():
        if pattern in new.patterns:
            yield route(f"./{pattern}/", nodes, new.patterns[pattern], logic.pattern(pattern))
    dropped, added = _differences(old.patterns, new.patterns)
    if dropped or added:
        # A dropped key is paired with an added one that matches some of the same names.
        # Those names are then compared as if the key had stayed.
        respelled = pair_off(dropped, added, partial(_pattern_likeness, pair))
        routes = [
            route(f"./{b}/", old.patterns[a], new.patterns[b], logic.pattern(a) & logic.pattern(b))
            for a, b in respelled.items()
        ]
        yield from routes
        yield _pattern_keys_edit(pair, dropped, added, routes)
        dropped = [key for key in dropped if key not in respelled]
        added = [key for key in added if key not in respelled.values()]
    if dropped or added:
        changed = logic.any(map(logic.pattern, dropped + added))
        before = [node for key in dropped for node in old.patterns[key]] or old_rest
        after = [node for key in added for node in new.patterns[key]] or new_rest
        yield replace(route(".*", before, after, changed & undeclared), approximate=True)

    others = undeclared & logic.other_names((), old.patterns | new.patterns)
    if _any_false(old_rest) == _any_false(new_rest):
        yield route(".*", old_rest, new_rest, others)
    else:
        yield pair.edit(
            _closing_sentence(new),
            MAPS,
            Rule.OBJECT_CLOSED,
            Rule.OBJECT_OPENED,
            logic.some(others, logic.true),
        )
    yield Route(
        "names",
        say(Words.PROPERTY_NAMES),
        old.children("propertyNames"),
        new.children("propertyNames"),
        (old.scope.below("propertyNames"), new.scope.below("propertyNames")),
        lambda names: logic.some(names, logic.true),
    )


def _closing_sentence(new: View) -> Phrase:
    """Says that an object was closed or opened, and what its undeclared properties must be now."""
    rest, subject = new.children(*MAPS), say(Words.UNDECLARED)
    if _any_false(rest):
        return values_changed([subject], [])
    if not all(node.is_true for node in rest):
        subject = say(Words.TAGGED, subject, Branch(new, rest).label())
    return values_changed([], [subject])


def _pattern_likeness(pair: Pair, old: str, new: str) -> float:
    """Scores two keys of `patternProperties` by their subschemas, or with zero if no name matches both."""
    logic = pair.logic
    if pair.solver.decide(logic.of_kind("string") & logic.pattern(old) & logic.pattern(new)) is None:
        return 0
    return 1 + Branch(pair.old, pair.old.patterns[old]).likeness(Branch(pair.new, pair.new.patterns[new]))


def _pattern_keys_edit(pair: Pair, dropped: list[str], added: list[str], routes: list[Route]) -> Edit:
    """Makes the edit to the keys of `patternProperties`. It excludes what the `routes` compare."""
    old, new, logic = pair.old, pair.new, pair.logic
    lost, gained = _rejects_by_pattern(new, added, dropped), _rejects_by_pattern(old, dropped, added)
    lost &= logic.all(~route.exists(~new.translator.all(route.new)) for route in routes)
    gained &= logic.all(~route.exists(~old.translator.all(route.old)) for route in routes)
    quotes = (f"patternProperties /{'/, /'.join(keys)}/" if keys else "" for keys in (dropped, added))
    return Edit(
        keyword_changed(*quotes),
        new.place_of("patternProperties"),
        old.place_of("patternProperties"),
        lost=Claim(Rule.PATTERN_PROPERTIES_NARROWED, lost & ~new.demand("patternProperties", *MAPS)),
        gained=Claim(Rule.PATTERN_PROPERTIES_WIDENED, gained & ~old.demand("patternProperties", *MAPS)),
    )


def _rejects_by_pattern(view: View, present: list[str], absent: list[str]) -> Term:
    """Holds where the view rejects a property by a `present` pattern, or for lack of an `absent` one."""
    translator, logic = view.translator, view.translator.logic
    rejections = [logic.some(logic.pattern(key), ~translator.all(view.patterns[key])) for key in present]
    uncovered = logic.any(map(logic.pattern, absent))
    for part, keyword in view.uses(*MAPS):
        undeclared = logic.other_names(part.get("properties", ()), part.get("patternProperties", ()))
        rejections.append(logic.some(uncovered & undeclared, ~translator.term(part[keyword])))
    return logic.any(rejections)


# The items of arrays


def _item_observations(pair: Pair) -> Iterator[Observation]:
    old, new, logic = pair.old, pair.new, pair.logic
    if not any(view.uses("prefixItems", "contains", "items", "unevaluatedItems") for view in (old, new)):
        return

    def items(view: View, index: int) -> list[Node]:
        declared = [item for part in view.parts if (item := item_of(part, index)) is not None]
        return declared or view.children("unevaluatedItems")

    tail = max(len(part.get("prefixItems", ())) for part in (*old.parts, *new.parts))
    for index in range(tail + 1):
        label = f"[{index}]" if index < tail else f"[{tail}…]" if tail else "[]"
        exists = partial(logic.at if index < tail else logic.count, index)
        scopes = (old.scope.of_item(index), new.scope.of_item(index))
        yield Route(
            "members",
            Text(label),
            old=items(old, index),
            new=items(new, index),
            scopes=scopes,
            exists=exists,
        )

    before, after = old.children("contains"), new.children("contains")
    old_bounds, new_bounds = _quoted_keywords(old, _CONTAINS[1:]), _quoted_keywords(new, _CONTAINS[1:])
    counts_alike = len(before) == len(after) == 1 and old_bounds == new_bounds and not new.uses("maxContains")
    if before or after:
        # The scopes are still those of the items after the prefix.
        yield Route(
            "members",
            say(Words.CONTAINED),
            before,
            after,
            scopes,
            partial(logic.count, 0),
            approximate=not counts_alike,
        )
    if not counts_alike and old.demand("contains") is not new.demand("contains"):
        quoted = _CONTAINS[1:] if before and after and old_bounds != new_bounds else _CONTAINS
        sentence = keyword_changed(_quoted_keywords(old, quoted), _quoted_keywords(new, quoted))
        yield pair.edit(
            sentence,
            _CONTAINS,
            Rule.CONTAINS_NARROWED,
            Rule.CONTAINS_WIDENED,
            within=logic.true,
        )
