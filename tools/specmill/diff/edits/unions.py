"""The branches of a union, and which branch of OLD became which of NEW.

Values and types that join or leave an open set: a union that accepts them anyway, by a catch-all branch.

No document becomes valid or invalid, but the protocol gains or loses a name, and so does generated code.

Edits to `anyOf` and `oneOf`, and the routes into their branches.

Edits to `if` and `dependentSchemas`, and the routes into their outcomes.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from operator import and_
from typing import TypeVar

from specmill.core.phrases import Code, Join, Link, Span, Text, say, series
from specmill.diff.edits.keywords import KIND_WORDS
from specmill.diff.edits.views import (
    UNIONS,
    Edit,
    Fork,
    Keyword,
    Loose,
    Observation,
    Pair,
    Route,
    SpotScope,
    View,
)
from specmill.diff.report import group_by
from specmill.diff.rules import Words, all_of, code, shortened
from specmill.diff.solver.terms import KINDS, OutOfSteps, Term, kind
from specmill.schema import keywords
from specmill.schema.model import Node, gather, listed_values, properties_of, tags_of
from specmill.schema.values import Json, brief, identity

T = TypeVar("T")

MOST_JUDGED_APART = 24
_DEEPEST_LABEL = 2


@dataclass(eq=False)
class Branch:
    """One alternative of a union, or the test of a condition."""

    owner: View
    nodes: Sequence[Node]

    @cached_property
    def view(self) -> View:
        return View(self.owner.side, self.nodes, self.owner.scope, self.owner.place)

    @cached_property
    def ref(self) -> str | None:
        """The named type that the branch is. One that extends a type is not that type."""
        node = self.nodes[0]
        while keywords.VALIDATION.intersection(node) == {"allOf"} and len(node["allOf"]) == 1:
            node = node["allOf"][0]
        is_plain = keywords.VALIDATION.intersection(node) <= {"$ref", "type"}
        return node.ref if is_plain and node.ref in self.owner.side.schema.types else None

    @cached_property
    def tags(self) -> dict[str, list[Json]]:
        return tags_of(self.owner.side.schema, self.view.parts)

    @cached_property
    def tag_sets(self) -> dict[str, frozenset[Hashable]]:
        return {name: frozenset(map(identity, values)) for name, values in self.tags.items()}

    @cached_property
    def features(self) -> set[object]:
        used = (keyword for part in self.view.parts for keyword in part)
        names = (*self.view.properties, *self.view.required)
        return {*used, *(("name", name) for name in names), *self.tag_sets.items()}

    @cached_property
    def values(self) -> list[Json]:
        """The values that the branch lists, if it does."""
        return [value for part in self.view.parts for value in listed_values(part)]

    def takes(self, kind: str) -> bool:
        """False only if it is plain that the branch accepts no value of this kind."""
        logic = self.view.term.logic
        with suppress(OutOfSteps):
            return logic.restrict(self.view.term, kind) is not logic.false
        return True

    def catches(self, other: "Branch") -> bool:
        """Whether this is a nameless catch-all for the other: `{}`, or a bare type beside listed values."""
        if self.ref or not self.view.is_only("type") or self.view.term is other.view.term:
            return False
        return self.view.term is self.view.term.logic.true or bool(other.values and not self.excludes(other))

    def label(self, tag: str | None = None, among: "Sequence[Branch] | None" = None, depth: int = 0) -> Span:
        """What a sentence calls the branch. `tag` is the property that tells it from those it is `among`."""
        view, tagged = self.view, self.tags.get(tag or "")
        if self.ref:
            return (
                say(Words.TAGGED, Link(self.ref), code(tagged[0]))
                if tagged and not tagged[1:]
                else Link(self.ref)
            )
        for name in [tag] if tag and tagged else self.tags:
            if len(self.tags[name]) < 4:
                return Code(f"{name} {' | '.join(map(brief, self.tags[name]))}")
        if self.values:
            return all_of(map(code, self.values))
        for part, _ in view.written("title"):
            return Text(part["title"])
        if view.required:
            return say(Words.OBJECTS_WITH, shortened(all_of(map(code, view.required)), 3))
        kind_tells = among is not None and not any(
            self.shares_kind(each) for each in among if each is not self
        )
        below = () if kind_tells else None
        # An array or a union may contain itself.
        if depth < _DEEPEST_LABEL and view.is_only("type", "items", "minItems", "uniqueItems"):
            for item in view.children("items"):
                return say(Words.ARRAYS_OF, Branch(view, [item]).label(None, below, depth + 1))
        if kind_tells or (depth < _DEEPEST_LABEL and view.is_only("type")):
            types = [part["type"] for part, _ in view.written("type")]
            if types and types[0] and all(each == types[0] for each in types):
                kinds = [types[0]] if isinstance(types[0], str) else types[0]
                return series((KIND_WORDS.get(kind, say(Words.NUMBERS)) for kind in kinds), Join.OR)
        if depth < _DEEPEST_LABEL and view.is_only(*UNIONS) and view.children(*UNIONS):
            inner = (Branch(view, [node]).label(depth=depth + 1) for node in view.children(*UNIONS))
            return shortened(series(inner, Join.OR), 3)
        return self.spelled

    @property
    def test_label(self) -> Span:
        """What a sentence calls the test of a condition. To name only a part of it would state another."""
        view = self.view
        if self.ref or view.written("title") or not (view.required or self.tags):
            return self.label()
        named = self.tags.keys() if self.tags else view.required.keys()
        is_whole = view.is_only("type", "required", "properties") and view.required.keys() <= named
        is_whole &= view.properties.keys() == self.tags.keys() and len(self.tags) < 2
        return (
            self.label() if is_whole and all(len(each) < 4 for each in self.tags.values()) else self.spelled
        )

    @property
    def spelled(self) -> Span:
        """The branch as JSON, for one that has no better name."""
        return Code(brief(self.nodes[0].plain(), 80))

    def likeness(self, other: "Branch") -> float:
        """Above 0 and up to 1, or 0 where the two exclude each other."""
        if self.excludes(other):
            return 0
        return (len(self.features & other.features) + 0.1) / (len(self.features | other.features) + 0.1)

    def shares_kind(self, other: "Branch") -> bool:
        """Whether both accept some strings, or both some objects, and so on."""
        return any(self.takes(kind) and other.takes(kind) for kind in KINDS)

    def excludes(self, other: "Branch") -> bool:
        """Whether it is plain, from types and tags alone, that no value fits both."""
        if any(values.isdisjoint(other.tag_sets.get(name, values)) for name, values in self.tag_sets.items()):
            return True
        return _disjoint(self.view.term, other.view.term)


def _disjoint(a: Term, b: Term) -> bool:
    logic = a.logic
    with suppress(OutOfSteps):
        return all(logic.restrict(a, kind) & logic.restrict(b, kind) is logic.false for kind in KINDS)
    return False


def branches_of(view: View, union: Keyword, kept: Collection[str | None] = ()) -> list[Branch]:
    """The branches, with each that is only a union replaced by its own, unless its name is `kept`."""
    branches, opened = [], set()
    pending = union.children[::-1]
    while pending:
        branch = Branch(view, [node := pending.pop()])
        inner = branch.view.written(*UNIONS)
        if len(inner) != 1 or not branch.view.is_only(*UNIONS) or (node.ref and node.ref in kept):
            branches.append(branch)
        elif id(inner[0].part) not in opened:
            opened.add(id(inner[0].part))
            pending += inner[0].children[::-1]
    return branches


def pair_off(olds: list[T], news: list[T], likeness: Callable[[T, T], float]) -> dict[T, T]:
    """Pairs off the most alike first. A likeness of zero never pairs."""
    scored = sorted(((likeness(a, b), a, b) for a in olds for b in news), key=lambda each: -each[0])
    match: dict[T, T] = {}
    taken = set()
    for score, a, b in scored:
        if score and a not in match and b not in taken:
            match[a] = b
            taken.add(b)
    return match


def tag_of(branches: list[Branch]) -> str | None:
    """The property whose listed values tell the branches apart best."""
    pairs = dict.fromkeys(each for branch in branches for each in branch.tag_sets.items())
    counts = Counter(name for name, _ in pairs)
    bearers = Counter(name for branch in branches for name in branch.tags)
    # A constant that all branches share, such as a protocol's version, tells nothing.
    telling = [name for name in counts if counts[name] > 1 or bearers[name] < len(branches)]
    return max(telling, key=counts.__getitem__, default=None)


def match_branches(
    olds: list[Branch], news: list[Branch], successors: Mapping[str, str]
) -> dict[Branch, Branch]:
    """The branch of NEW that each branch of OLD became, where there is one."""
    match: dict[Branch, Branch] = {}
    all_olds, all_news = olds, news
    # A constant that all branches share, such as a version, may have changed in each of them.
    shared = _shared_tags(olds) & _shared_tags(news)
    keys: list[Callable[[Branch], object]] = [
        lambda branch: successors.get(branch.ref or "", branch.ref),
        lambda branch: branch.view.term,
        lambda branch: frozenset(tag for tag in branch.tag_sets.items() if tag[0] not in shared),
    ]
    for key in keys:
        before, after = group_by(olds, key), group_by(news, key)
        for value, group in before.items():
            # Several branches with the same tags may have been reordered, so they are matched by likeness.
            if value and value in after and (key is not keys[-1] or len(group) == len(after[value]) == 1):
                match.update(zip(group, after[value], strict=False))
        taken = set(match.values())
        olds, news = (
            [each for each in olds if each not in match],
            [each for each in news if each not in taken],
        )

    def likeness(a: Branch, b: Branch) -> float:
        if _takes_in(a, b, all_news) or _takes_in(b, a, all_olds):
            return 0
        common = a.likeness(b)
        # Among several, two types with different names are taken for one only if they are nearly the same.
        strangers = a.ref and b.ref and common < 0.75 and len(olds) + len(news) > 2
        return 0 if strangers or not common or _is_split(a, news) or _is_split(b, olds) else common

    return match | pair_off(olds, news, likeness)


def _shared_tags(branches: list[Branch]) -> set[str]:
    """The properties that each of several branches limits to the same values."""
    counts = Counter(tag for branch in branches for tag in branch.tag_sets.items())
    return {name for (name, _), count in counts.items() if count == len(branches) > 1}


def _is_split(branch: Branch, others: list[Branch]) -> bool:
    """Whether a branch with no members to tell by could have become any of several others."""
    return branch.view.is_only(*keywords.ASSERTIONS - {"required"}) and _overlaps_several(branch, others)


def _takes_in(branch: Branch, other: Branch, siblings: list[Branch]) -> bool:
    """Whether `other` is one of several things that a catch-all covers, and so is not what it became."""
    return branch.catches(other) and _overlaps_several(branch, siblings)


def _overlaps_several(branch: Branch, others: Sequence[Branch]) -> bool:
    return len(list(islice((each for each in others if not branch.excludes(each)), 2))) > 1


@dataclass(frozen=True)
class _SetMember:
    branch: Branch
    label: Span
    term: Term


def open_set_edits(
    pair: Pair, olds: list[Branch], news: list[Branch], match: dict[Branch, Branch]
) -> Iterator[Edit]:
    """An edit for each name that an open set has on one side only. `match` pairs the branches."""
    logic, tag = pair.logic, tag_of([*olds, *news])
    was, now = (logic.any([each.view.term for each in side]) for side in (olds, news))
    former = pair.old.place_of(*UNIONS)
    for member in _own_members(pair, olds, match, pair.new, tag):
        yield Edit(
            say(Words.LEFT, member.label),
            pair.new.place_of(*UNIONS),
            former,
            lost=("open-set-left", member.term & ~now),
            otherwise="open-set-left",
            if_harmless=True,
            taken=member.branch.nodes[:1],
        )
    for member in _own_members(pair, news, {new: old for old, new in match.items()}, pair.old, tag):
        yield Edit(
            say(Words.JOINED, member.label),
            member.branch.view.place,
            gained=("open-set-joined", member.term & ~was),
            otherwise="open-set-joined",
            if_harmless=True,
            brought=member.branch.nodes[:1],
        )


def _own_members(
    pair: Pair, branches: list[Branch], twins: dict[Branch, Branch], other: View, tag: str | None
) -> Iterator[_SetMember]:
    """What the branches name beside a catch-all, and the other side does not."""
    logic = pair.logic
    unlisting = [each for each in branches if not each.values]
    untagged = [each for each in unlisting if tag not in each.tags]
    if not untagged or len(branches) < 2:
        return
    types, values, tag_values = _names(pair, other, tag)
    for branch in branches:
        term = branch.view.term
        if pair.successors.get(branch.ref or "") in types:
            continue  # The type is compared by itself.
        is_whole_type = bool(branch.ref) and branch not in twins
        if branch.values:
            for value in branch.values:
                if identity(value) not in values and any(_catches(pair, each, value) for each in unlisting):
                    yield _SetMember(branch, code(value), term & logic.one_of_values([value]))
        elif tag and tag in branch.tags:
            fresh = [value for value in branch.tags[tag] if identity(value) not in tag_values]
            if not fresh or not any(branch.shares_kind(each) for each in untagged):
                continue
            if is_whole_type:
                yield _SetMember(branch, branch.label(tag), term)
                continue
            for value in fresh:
                has_value = logic.at(tag, logic.one_of_values([value]))
                yield _SetMember(branch, Code(f"{tag} {brief(value)}"), term & has_value)
        elif branch not in twins and (branch.ref or branch.view.properties):
            lasting = logic.any([each.view.term for each in untagged if each in twins])
            if pair.solver.decide(term & ~lasting) is None:
                yield _SetMember(branch, branch.label(), term)


def _catches(pair: Pair, branch: Branch, value: Json) -> bool:
    """Whether the branch accepts the value, or would if it did not leave the known values to the others."""
    logic = pair.logic
    if branch.view.written("not"):
        return logic.restrict(branch.view.term, kind(value)) is not logic.false
    return pair.solver.surely_holds(branch.view.term, value)


def _names(pair: Pair, view: View, tag: str | None) -> tuple[set[str], set[Hashable], set[Hashable]]:
    """The types, the values and the values of the tag that the view names, at any depth of unions."""
    schema, through = view.side.schema, {"allOf", *UNIONS}
    nodes = gather(schema, view.nodes, through)
    tags = gather(schema, properties_of(nodes).get(tag or "", ()), through)
    return (
        {pair.successors[node.ref] for node in nodes if node.ref and node.ref in pair.successors},
        {identity(value) for node in nodes for value in listed_values(node)},
        {identity(value) for node in tags for value in listed_values(node)},
    )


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


_OUTCOMES = {"then", "else"}


def condition_observations(pair: Pair) -> Iterator[Observation]:
    """What differs in the conditions. Two `if`s are the same condition if their tests are."""
    old, new = pair.old, pair.new
    tests = {id(each.part): Branch(view, each.children) for view in (old, new) for each in view.written("if")}
    waiting: dict[Term, list[Keyword]] = {}
    for each in new.written("if"):
        waiting.setdefault(tests[id(each.part)].view.term, []).append(each)
    dropped = []
    for each in old.written("if"):
        if twins := waiting.get(tests[id(each.part)].view.term):
            yield from _outcome_routes(pair, each.part, twins.pop(0).part, tests)
        else:
            dropped.append(each)
    added = [each for twins in waiting.values() for each in twins]
    fate = Words.CONDITION_ADDED if added else Words.CONDITION_DROPPED
    if (dropped and added) or len(dropped + added) > MOST_JUDGED_APART:
        labels = series((tests[id(each.part)].test_label for each in added or dropped), Join.AND)
        words = say(Words.CONDITION_CHANGED if dropped and added else fate, labels)
        # A value that no changed condition applies to is another edit's doing.
        concerned = (when for each in dropped + added for _, when in _cases(each.part, tests))
        yield pair.rewrite(words, "condition", dropped, added, pair.logic.any(concerned))
    else:
        for each in dropped + added:
            for label, when in _cases(each.part, tests):
                yield pair.rewrite(say(fate, label), "condition", dropped and [each], added and [each], when)
    if dropped or added:
        yield Loose(
            *([node for each in side for node in each.part.children(_OUTCOMES)] for side in (dropped, added))
        )

    olds, news = old.keyed("dependentSchemas"), new.keyed("dependentSchemas")
    for name in news | olds:
        label, applies = say(Words.WITH_PROPERTY, code(name)), partial(and_, pair.logic.has(name))
        before, after = olds.get(name, []), news.get(name, [])
        yield Route(label, before, after, (old.scope, new.scope), applies, same_value=True)


def _cases(conditional: Node, tests: dict[int, Branch]) -> Iterator[tuple[Span, Term]]:
    """The values that each outcome applies to, in words and as a term."""
    test = tests[id(conditional)]
    yield test.test_label, test.view.term
    if "else" in conditional:
        yield code({"not": conditional["if"].plain()}), ~test.view.term


def _outcome_routes(pair: Pair, old: Node, new: Node, tests: dict[int, Branch]) -> Iterator[Route]:
    test = tests[id(new)]
    holds = test.view.term
    for keyword, words, when in (("then", Words.IF, holds), ("else", Words.UNLESS, ~holds)):
        before, after = list(old.children({keyword})), list(new.children({keyword}))
        if before or after:
            scopes = (
                _condition_scope(pair.old, old, keyword, tests),
                _condition_scope(pair.new, new, keyword, tests),
            )
            yield Route(
                say(words, test.test_label), before, after, scopes, partial(and_, when), same_value=True
            )


def _condition_scope(view: View, conditional: Node, taken: str, tests: dict[int, Branch]) -> SpotScope:
    """The scope without the outcomes that cannot apply together with one outcome of a conditional."""
    ruled_out = list(conditional.children(_OUTCOMES - {taken}))
    for other, _ in view.written("if") if taken == "then" else ():
        if other is not conditional and tests[id(conditional)].excludes(tests[id(other)]):
            ruled_out += other.children({"then"})
    return view.scope.without(ruled_out)
