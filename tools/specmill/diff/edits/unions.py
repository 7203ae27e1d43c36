"""Edits to `anyOf` and `oneOf`, and the routes into their branches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from specmill.core.phrases import Span, say
from specmill.diff.edits.branches import (
    MOST_JUDGED_APART,
    Branch,
    branches_of,
    match_branches,
    pair_off,
    tag_of,
)
from specmill.diff.edits.open_sets import open_set_edits
from specmill.diff.edits.pairs import Edit, Fork, Loose, Observation, Pair, Route
from specmill.diff.edits.views import UNIONS, SpotScope, View
from specmill.diff.sentences import Words, all_of, code, shortened
from specmill.diff.solver.terms import Term
from specmill.schema import keywords
from specmill.schema.model import Node
from specmill.schema.values import identity

_MOST_KIN = 3
"""A branch that resembles more than these merely shares their layout."""


def wrapping_observations(pair: Pair) -> list[Observation]:
    """All there is to find if one side is one branch of the other, as when a value becomes nullable."""
    was_union = bool(pair.old.written(*UNIONS))
    outer, inner = (pair.old, pair.new) if was_union else (pair.new, pair.old)
    unions = outer.written(*UNIONS)
    if len(unions) != 1 or not outer.is_only("type", *UNIONS) or inner.written(*UNIONS) or not inner.nodes:
        return []

    def name(branch: Branch) -> str | None:
        return pair.successors.get(branch.ref or "", branch.ref)

    single, several = Branch(inner, inner.nodes), branches_of(outer, unions[0])
    fitting = [each for each in several if each.ref and name(each) == name(single)]
    fitting = fitting or [each for each in several if not each.excludes(single)]
    if len(fitting) != 1:
        return []
    twin = Branch(outer, [*fitting[0].nodes, *map(_annotations_of, outer.parts)])
    several[several.index(fitting[0])] = twin
    sides = (several, [single], {twin: single}) if was_union else ([single], several, {single: twin})
    return [*_branch_observations(pair, *sides), *_overlaps(pair, *sides[:2], pair.old.term, pair.new.term)]


def _annotations_of(node: Node) -> Node:
    copy = Node(node.origin, node.written)
    copy.update((keyword, value) for keyword, value in node.items() if keyword in keywords.ANNOTATIONS)
    return copy


def union_observations(pair: Pair) -> Iterator[Observation]:
    """What differs in the unions, and the routes into the branches that were edited."""
    olds, news = pair.old.written(*UNIONS), pair.new.written(*UNIONS)

    def likeness(a: int, b: int) -> float:
        return 1 + 2 * (olds[a].children == news[b].children) + (olds[a].keyword == news[b].keyword)

    matched = pair_off(list(range(len(olds))), list(range(len(news))), likeness)
    for old, new in ((olds[a], news[b]) for a, b in matched.items()):
        before = branches_of(pair.old, old, {each.ref for each in new.children})
        after = branches_of(pair.new, new, {each.ref for each in old.children})
        match = match_branches(before, after, pair.successors)
        yield from _branch_observations(pair, before, after, match)
        yield from _overlaps(pair, before, after, pair.old.side.keyword(*old), pair.new.side.keyword(*new))
        yield _loose(before, after, match)
    dropped = [union for index, union in enumerate(olds) if index not in matched]
    added = [union for index, union in enumerate(news) if index not in matched.values()]
    if dropped or added:
        words = say(Words.CHOICE_ADDED if added else Words.CHOICE_DROPPED)
        yield replace(pair.rewrite(words, "alternatives", dropped, added, pair.logic.true), last_resort=True)
        yield Loose(*([node for union in unions for node in union.children] for unions in (dropped, added)))
        if not (olds and news):
            yield from open_set_edits(pair, _all_branches(pair.old), _all_branches(pair.new), {})


def _all_branches(view: View) -> list[Branch]:
    """The branches of every union in the view. With no union, the view is its own one branch."""
    branches = [branch for union in view.written(*UNIONS) for branch in branches_of(view, union)]
    return branches or ([Branch(view, view.nodes)] if view.nodes else [])


def _loose(olds: list[Branch], news: list[Branch], match: dict[Branch, Branch]) -> Loose:
    """The branches that were dropped from the text, and those that were split or merged."""
    taken = set(match.values())
    removed = [each for each in olds if each not in match]
    before, after = [each for each in removed if not each.ref], []
    for branch in removed:
        if kin := _kin(branch, news):
            before.append(branch)
            after += kin
    for branch in news:
        if branch not in taken and (kin := _kin(branch, olds)):
            before += kin
            after.append(branch)
    return Loose([each.nodes[0] for each in before], [each.nodes[0] for each in after])


def _kin(branch: Branch, others: list[Branch]) -> list[Branch]:
    """The branches on the other side that this one may have been split from or merged into."""
    alike = (each for each in others if not (branch.ref and each.ref) and branch.likeness(each) >= 0.5)
    kin = list(islice(alike, _MOST_KIN + 1))
    return kin if len(kin) <= _MOST_KIN else []


def _any_of(pair: Pair, branches: list[Branch]) -> Term:
    return pair.logic.any([each.view.term for each in branches])


def _branch_observations(
    pair: Pair, olds: list[Branch], news: list[Branch], match: dict[Branch, Branch]
) -> Iterator[Observation]:
    taken = set(match.values())
    removed = [each for each in olds if each not in match]
    added = [each for each in news if each not in taken]
    edited = {a: b for a, b in match.items() if not a.view.is_same(b.view)}
    tag = tag_of([*olds, *news])
    # A value that may also be null is still one thing to a reader.
    null = pair.logic.of_kind("null")
    was_choice, is_choice = (sum(each.view.term is not null for each in side) > 1 for side in (olds, news))
    # Beside these keywords it matters which of the branches hold.
    counts_branches = any(
        "unevaluatedProperties" in node or "unevaluatedItems" in node
        for view in (pair.old, pair.new)
        for node in view.scope.nodes
    )
    union = None if counts_branches or not edited else (_any_of(pair, olds), _any_of(pair, news))
    routes = []
    for a, b in edited.items():
        named, among = (b, news) if is_choice else (a, olds)
        name = named.label(None if named.ref else tag, among)
        if named.view.properties and name == named.spelled:
            name = say(Words.OBJECTS_WITH, shortened(all_of(map(code, named.view.properties)), 2))
        label = say(Words.AS_BRANCH, name)
        scopes = _scope(a, olds, removed), _scope(b, news, added)
        shown = label if was_choice or is_choice else ""
        routes.append(Route(shown, a.nodes, b.nodes, scopes, lambda term: term, same_value=True, union=union))
    yield Fork(routes, _any_of(pair, [each for each in olds if each not in edited]))
    yield from _unmatched_edits(pair, removed, news, tag, lost=True)
    yield from _unmatched_edits(pair, added, olds, tag, lost=False)
    yield from open_set_edits(pair, olds, news, match)


def _unmatched_edits(
    pair: Pair, branches: list[Branch], others: list[Branch], tag: str | None, lost: bool
) -> Iterator[Edit]:
    """The edits that removed or added the branches. `others` are all those of the other side."""
    if not branches:
        return
    labels, outside = _labels(branches, others, tag), ~_any_of(pair, others)
    place, former = pair.new.place_of(*UNIONS), pair.old.place_of(*UNIONS)
    # What a catch-all covered has no name, so the sentence names the other side's branches.
    by_others = any(each.catches(other) for each in branches for other in others)
    together = by_others or len(branches) > MOST_JUDGED_APART
    for group in [branches] if together else [[each] for each in branches]:
        names = all_of(
            [each.label(tag, [*branches, *others]) for each in others]
            if by_others
            else map(labels.__getitem__, group)
        )
        nodes, focus = [each.nodes[0] for each in group], _any_of(pair, group) & outside
        if lost:
            words = say(Words.NOW_LIMITED if by_others else Words.NO_LONGER_ACCEPTS, names)
            yield Edit(words, place, former, lost=("alternatives-narrowed", focus), taken=nodes)
        else:
            words = say(Words.NO_LONGER_LIMITED if by_others else Words.NOW_ACCEPTS, names)
            yield Edit(words, nodes[0].origin, gained=("alternatives-widened", focus), brought=nodes)


def _labels(branches: list[Branch], others: list[Branch], tag: str | None) -> dict[Branch, Span]:
    """A label for each branch that names nothing which the others have too."""
    listed = {identity(value) for other in others for value in other.values}
    among = [*branches, *others]
    uses = Counter(each.label(tag) for each in among)
    labels = {}
    for branch in branches:
        values = [value for value in branch.values if identity(value) not in listed]
        if values and not branch.ref:
            labels[branch] = all_of(map(code, values))
        else:
            labels[branch] = (
                branch.label(tag, among) if branch.ref or uses[branch.label(tag)] == 1 else branch.spelled
            )
    return labels


def _scope(own: Branch, branches: list[Branch], unmatched: list[Branch]) -> SpotScope:
    """An unmatched branch that can overlap this one may be a part split off it, so it stays in scope."""
    kept = {own, *(each for each in unmatched if not own.excludes(each))}
    return own.owner.scope.without(node for each in branches if each not in kept for node in each.nodes)


def _overlaps(pair: Pair, olds: list[Branch], news: list[Branch], was: Term, now: Term) -> Iterator[Edit]:
    """`was` and `now` are the two unions. One that fails although a branch holds has an overlap."""
    place, former = pair.new.place_of(*UNIONS), pair.old.place_of(*UNIONS)
    if was is not now and pair.new.written("oneOf"):
        words = say(Words.OVERLAP)
        yield Edit(words, place, lost=("one-of-overlap", _any_of(pair, news) & ~now))
    if was is not now and pair.old.written("oneOf"):
        words = say(Words.OVERLAP_ENDED)
        gained = ("one-of-overlap-ended", _any_of(pair, olds) & ~was)
        yield Edit(words, place, former, gained=gained, last_resort=True)
