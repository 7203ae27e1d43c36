"""The branches of a union, and which branch of OLD became which of NEW."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

from specmill.core.phrases import Code, Join, Link, Span, Text, say, series
from specmill.diff.edits.assertions import KIND_WORDS
from specmill.diff.edits.views import UNIONS, Keyword, View
from specmill.diff.groups import group_by
from specmill.diff.sentences import Words, all_of, code, shortened
from specmill.diff.solver.answers import OutOfSteps
from specmill.diff.solver.terms import KINDS, Term
from specmill.schema import keywords
from specmill.schema.model import Node
from specmill.schema.nodes import listed_values, tags_of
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
