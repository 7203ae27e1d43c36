"""Edits to the properties of objects and the items of arrays, and the routes into them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from specmill.core.phrases import say
from specmill.diff.edits.keywords import spelled
from specmill.diff.edits.unions import Branch, pair_off
from specmill.diff.edits.views import (
    LISTS,
    Declared,
    Edit,
    Loose,
    Observation,
    Pair,
    Route,
    View,
    possible_catch_alls,
)
from specmill.diff.rules import Words, code, went
from specmill.diff.solver.terms import Term
from specmill.schema.model import MAPS, Node, gather, item_of, properties_of, requires

_CONTAINS = ("contains", "minContains", "maxContains")


def object_observations(pair: Pair, loose: Loose) -> Iterator[Observation]:
    """What differs in the properties, counting those that the `loose` branches declare."""
    old, new = pair.old, pair.new
    old_loose, new_loose = properties_of(loose.old), properties_of(loose.new)
    optional = {
        name
        for node in (*new.parts, *loose.new)
        for name in node.get("properties", ())
        if name not in node.get("required", ()) and name not in new.required
    }
    for name in new.properties | new_loose | old.properties | old_loose:
        before, after = old.properties.get(name, []), new.properties.get(name, [])
        if not (pair.rough or name in old_loose or name in new_loose) and _is_same_leaf(before, after):
            continue
        was, stays = old.scope.declares(name), new.scope.declares(name)
        route = partial(
            Route,
            f".{name}",
            scopes=(old.scope.of_property(name), new.scope.of_property(name)),
            exists=partial(pair.logic.at, name),
            name=name,
        )
        if before and after and not pair.rough:
            yield route(before, after)
        elif was and not stays and (before or name in old_loose) and not _demands(pair, name):
            yield _removed(pair, name, before or old_loose[name], last_resort=not before)
        elif stays and not was and (after or name in new_loose):
            yield from _added(pair, name, after or new_loose[name], name in optional)
        elif (before or after) and not pair.rough:
            yield replace(_constraint(pair, name, before, after), last_resort=name in old_loose | new_loose)
        if was and stays and (pair.rough or not (before and after) or name in old_loose or name in new_loose):
            olds, news = old.scope.properties[name], new.scope.properties[name]
            # Where all branches of a side say the same of a property, it does not matter which became which.
            meanings = set(map(old.side.term, olds)), set(map(new.side.term, news))
            is_plain = len(meanings[0]) == len(meanings[1]) == 1 and meanings[0] != meanings[1]
            yield route(olds, news, rough=not is_plain or bool(before and after))
    if not pair.rough:
        yield from _required(pair)
    yield from _unnamed(pair)


def _is_same_leaf(before: list[Node], after: list[Node]) -> bool:
    """Most properties are simple and unedited, and walking into each would only cost time."""
    if len(before) != 1 or before != after or before[0].ref or list(before[0].children()):
        return False
    # Python takes 1 for True, so the two are compared as text.
    return repr(before[0].written) == repr(after[0].written)


def _refuses(view: View, name: str) -> Term:
    """The property is there, with a value that the view does not allow."""
    nodes = [
        *view.properties.get(name, ()),
        *(each for part in view.parts for each in possible_catch_alls(part, name)),
    ]
    return view.side.logic.at(name, ~view.side.all(nodes))


def _demands(pair: Pair, name: str) -> bool:
    """Whether NEW requires the property, which then stays in documents and code without a declaration."""
    scope = pair.new.scope

    def asks(node: Node) -> bool:
        return requires(gather(scope.schema, [node], {"allOf"}), name)

    # The roots include the union around a branch, and need not hold together.
    return (not pair.rough and any(map(asks, pair.new.nodes))) or set(map(asks, scope.roots)) == {True}


def _is_mapped(pair: Pair, view: View, name: str) -> bool:
    """Whether a typed map or a pattern covers the name, and so gives it a meaning."""
    nodes = (node for node in view.scope.catch_alls(name) if not node.is_false)
    return any(pair.solver.decide(~view.side.term(node)) is not None for node in nodes)


def _removed(pair: Pair, name: str, nodes: list[Node], last_resort: bool) -> Edit:
    return Edit(
        say(Words.PROPERTY_REMOVED, code(name)),
        pair.new.place_of("properties"),
        nodes[0].origin,
        ("property-removed", _refuses(pair.new, name)),
        ("property-removed", _lacks(pair, name) if name in pair.old.required else _refuses(pair.old, name)),
        "property-removed",
        name,
        last_resort,
        taken=nodes,
        misleads=name in pair.old.required or _is_mapped(pair, pair.new, name),
    )


def _added(pair: Pair, name: str, nodes: list[Node], is_optional: bool) -> Iterator[Observation]:
    old = pair.old
    # The values of a name that had a meaning already must stay valid.
    known = _is_mapped(pair, old, name) or name in old.scope.names
    words, refused = say(Words.PROPERTY_ADDED, code(name)), _refuses(pair.new, name)
    lost = ("property-constrained", refused)
    # The nodes of a rough pair need not hold together, so each must ask for the name.
    views = [Branch(pair.new, [node]).view for node in pair.new.nodes] if pair.rough else [pair.new]
    if not known and is_optional and not old.scope.lists_containers:
        yield Declared(name)
        lost = ("property-in-use", refused)
    elif name not in old.scope.names and all(name in view.required for view in views):
        words = say(Words.REQUIRED_PROPERTY_ADDED, code(name))
        lost = ("required-property-added", _lacks(pair, name) | refused)
    elif pair.rough and not known:
        # Among branches that could not be matched, the name may belong to an altogether new one.
        lost = ("property-in-use", refused)
    gained = ("property-added", _refuses(old, name))
    yield Edit(words, nodes[0].origin, None, lost, gained, "property-added", name, brought=nodes)


def _constraint(pair: Pair, name: str, before: list[Node], after: list[Node]) -> Edit:
    """One side has a rule of its own for a property that is declared elsewhere, or that it forbids."""
    if any(node.is_false for node in before + after):
        words = Words.BAN_ADDED if after else Words.BAN_DROPPED
    else:
        words = Words.CONSTRAINT_ADDED if after else Words.CONSTRAINT_DROPPED
    return Edit(
        say(words, code(name)),
        after[0].origin if after else None,
        before[0].origin if before else None,
        ("property-constrained", _refuses(pair.new, name)),
        ("property-relaxed", _refuses(pair.old, name)),
        name=name,
    )


def _required(pair: Pair) -> Iterator[Edit]:
    old, new = pair.old, pair.new
    for name, part in new.required.items():
        is_new = name in new.properties and name not in old.scope.names and new.scope.declares(name)
        if name not in old.required and not is_new:
            lost = ("required-added", _lacks(pair, name))
            yield Edit(say(Words.NOW_REQUIRED, code(name)), part.place("required"), lost=lost, name=name)
    for name, part in old.required.items():
        if name not in new.required and (new.scope.declares(name) or name not in old.properties):
            words, gained = say(Words.NOW_OPTIONAL, code(name)), ("required-removed", _lacks(pair, name))
            yield Edit(words, new.place_of("required"), part.place("required"), gained=gained, name=name)


def _lacks(pair: Pair, name: str) -> Term:
    return pair.logic.of_kind("object") & ~pair.logic.has(name)


def _unnamed(pair: Pair) -> Iterator[Observation]:
    old, new, logic = pair.old, pair.new, pair.logic
    if not any(view.written("patternProperties", "propertyNames", *MAPS) for view in (old, new)):
        return
    scopes = (old.scope.below("patternProperties", *MAPS), new.scope.below("patternProperties", *MAPS))
    undeclared = old.side.other_names(old.scope.properties | new.scope.properties, ())

    def route(label: str, before: list[Node], after: list[Node], names: Term, rough: bool = False) -> Route:
        return Route(label, before, after, scopes, partial(logic.some, names), rough=rough, to_members=True)

    for pattern, nodes in old.patterns.items():
        if pattern in new.patterns:
            yield route(f"./{pattern}/", nodes, new.patterns[pattern], logic.pattern(pattern))
    dropped, added = (
        [key for key in a.patterns if key not in b.patterns] for a, b in ((old, new), (new, old))
    )
    if dropped or added:
        # The names that both spellings of a key match are compared like those of a key that stayed.
        heirs = pair_off(dropped, added, partial(_pattern_likeness, pair))
        kept = [
            route(f"./{b}/", old.patterns[a], new.patterns[b], logic.pattern(a) & logic.pattern(b))
            for a, b in heirs.items()
        ]
        yield from kept
        lost, gained = _refuses_by_pattern(new, added, dropped), _refuses_by_pattern(old, dropped, added)
        lost &= logic.all(~each.exists(~new.side.all(each.new)) for each in kept)
        gained &= logic.all(~each.exists(~old.side.all(each.old)) for each in kept)
        yield Edit(
            went(_spelled_patterns(dropped), _spelled_patterns(added)),
            new.place_of("patternProperties"),
            old.place_of("patternProperties"),
            ("pattern-properties-narrowed", lost & ~new.demand("patternProperties", *MAPS)),
            ("pattern-properties-widened", gained & ~old.demand("patternProperties", *MAPS)),
        )
        dropped = [key for key in dropped if key not in heirs]
        added = [key for key in added if key not in heirs.values()]
    if dropped or added:
        changed = logic.any(map(logic.pattern, dropped + added))
        before = [node for key in dropped for node in old.patterns[key]] or old.children(*MAPS)
        after = [node for key in added for node in new.patterns[key]] or new.children(*MAPS)
        yield route(".*", before, after, changed & undeclared, rough=True)

    others = undeclared & old.side.other_names((), old.patterns | new.patterns)
    before, after = old.children(*MAPS), new.children(*MAPS)
    if _closed(before) == _closed(after):
        yield route(".*", before, after, others)
    else:
        which = say(Words.UNDECLARED)
        if not (_closed(after) or all(node.is_true for node in after)):
            which = say(Words.TAGGED, which, Branch(new, after).label())
        yield Edit(
            say(Words.NO_LONGER_ACCEPTS if _closed(after) else Words.NOW_ACCEPTS, which),
            new.place_of(*MAPS),
            old.place_of(*MAPS),
            ("object-closed", logic.some(others, logic.true) & ~new.demand(*MAPS)),
            ("object-opened", logic.some(others, logic.true) & ~old.demand(*MAPS)),
        )
    yield Route(
        say(Words.PROPERTY_NAMES),
        old.children("propertyNames"),
        new.children("propertyNames"),
        (old.scope.below("propertyNames"), new.scope.below("propertyNames")),
        lambda names: logic.some(names, logic.true),
        to_names=True,
    )


def _refuses_by_pattern(view: View, own: list[str], lacking: list[str]) -> Term:
    """A property is refused by one of the view's `own` patterns, or for want of one that it is `lacking`."""
    side, logic = view.side, view.side.logic
    refusals = [logic.some(logic.pattern(key), ~side.all(view.patterns[key])) for key in own]
    uncovered = logic.any(map(logic.pattern, lacking))
    for part, keyword in view.written(*MAPS):
        undeclared = side.other_names(part.get("properties", ()), part.get("patternProperties", ()))
        refusals.append(logic.some(uncovered & undeclared, ~side.term(part[keyword])))
    return logic.any(refusals)


def _pattern_likeness(pair: Pair, old: str, new: str) -> float:
    """Zero if no name matches both patterns."""
    logic = pair.logic
    if pair.solver.decide(logic.of_kind("string") & logic.pattern(old) & logic.pattern(new)) is None:
        return 0
    return 1 + Branch(pair.old, pair.old.patterns[old]).likeness(Branch(pair.new, pair.new.patterns[new]))


def _spelled_patterns(patterns: list[str]) -> str:
    return f"patternProperties {', '.join(f'/{pattern}/' for pattern in patterns)}" if patterns else ""


def _closed(nodes: Sequence[Node]) -> bool:
    return any(node.is_false for node in nodes)


def array_observations(pair: Pair) -> Iterator[Observation]:
    """What differs in the items."""
    old, new, logic = pair.old, pair.new, pair.logic
    if not any(view.written("prefixItems", "contains", *LISTS) for view in (old, new)):
        return

    def items(view: View, index: int) -> list[Node]:
        own = [item for part in view.parts if (item := item_of(part, index)) is not None]
        return own or view.children("unevaluatedItems")

    tail = max(len(part.get("prefixItems", ())) for part in (*old.parts, *new.parts))
    for index in range(tail + 1):
        label = f"[{index}]" if index < tail else f"[{tail}…]" if tail else "[]"
        exists = partial(logic.at if index < tail else logic.count, index)
        scopes = (old.scope.of_item(index), new.scope.of_item(index))
        yield Route(label, items(old, index), items(new, index), scopes, exists, to_members=True)

    before, after = old.children("contains"), new.children("contains")
    bounds = [spelled(view, _CONTAINS[1:]) for view in (old, new)]
    same_count = len(before) == len(after) == 1 and bounds[0] == bounds[1] and not new.written("maxContains")
    if before or after:
        scopes = (old.scope.of_item(tail), new.scope.of_item(tail))
        yield Route(
            say(Words.CONTAINED),
            before,
            after,
            scopes,
            partial(logic.count, 0),
            rough=not same_count,
            to_members=True,
        )
    if not same_count and old.demand("contains") is not new.demand("contains"):
        words = (
            went(*bounds)
            if before and after and bounds[0] != bounds[1]
            else went(spelled(old, _CONTAINS), spelled(new, _CONTAINS))
        )
        yield pair.edit(words, _CONTAINS, "contains-narrowed", "contains-widened", logic.true)
