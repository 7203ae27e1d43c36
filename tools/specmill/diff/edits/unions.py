"""Compares the unions (`anyOf`, `oneOf`) and the conditions (`if`, `dependentSchemas`) of a pair.

The main work is to match each branch of OLD with the branch of NEW that it became. A matched branch gets a
route, and any other is an edit.

An open set is a union with a catch-all branch, such as a bare `string` beside listed values. When a value or
a type joins or leaves one, no document becomes valid or invalid. It is an edit all the same, because the
protocol and its generated code gain or lose a name.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from operator import and_
from typing import TypeVar

from specmill.core.grouping import group_by
from specmill.core.phrases import Code, Join, Link, Phrase, Span, Text, say, series
from specmill.diff.edits.views import (
    UNIONS,
    Claim,
    Edit,
    Fork,
    KeywordUse,
    LocationScope,
    Observation,
    Pair,
    Route,
    Unmatched,
    View,
)
from specmill.diff.lineage import values_listed_in
from specmill.diff.rules import Rule
from specmill.diff.sentences import Words, all_of, code, shortened
from specmill.diff.solver import KINDS, OutOfSteps, Term, term_kind
from specmill.schema import keywords
from specmill.schema.model import Node, gather, properties_of, tags_of
from specmill.schema.values import Json, brief, identity

_T = TypeVar("_T")

KIND_WORDS: dict[str, Span] = {
    "integer": say(Words.INTEGERS),
    "fraction": say(Words.FRACTIONS),
    "string": say(Words.STRINGS),
    "boolean": say(Words.BOOLEANS),
    "null": Code("null"),
    "object": say(Words.OBJECTS),
    "array": say(Words.ARRAYS),
}
_MOST_JUDGED_APART = 24
"""If more branches or conditions than these are added or removed, they are judged as one edit."""
_MOST_RELATIVES = 3
"""A branch that resembles more than these merely shares their layout."""
_DEEPEST_LABEL = 2
_OUTCOMES = {"then", "else"}


class Branch(View):
    """One alternative of a union, or the test of a condition."""

    def __init__(self, owner: View, nodes: Sequence[Node]) -> None:
        super().__init__(owner.translator, nodes, owner.scope, owner.place)

    @cached_property
    def ref(self) -> str | None:
        """The named type that the branch is. A branch that extends a type is not that type."""
        node = self.nodes[0]
        while keywords.VALIDATION.intersection(node) == {"allOf"} and len(node["allOf"]) == 1:
            node = node["allOf"][0]
        is_plain = keywords.VALIDATION.intersection(node) <= {"$ref", "type"}
        return node.ref if is_plain and node.ref in self.scope.schema.types else None

    @cached_property
    def tags(self) -> dict[str, list[Json]]:
        """Each property that the branch limits to listed values, with those values."""
        return tags_of(self.scope.schema, self.parts)

    @cached_property
    def tag_sets(self) -> dict[str, frozenset[Hashable]]:
        return {name: frozenset(map(identity, values)) for name, values in self.tags.items()}

    @cached_property
    def _features(self) -> set[object]:
        used = (keyword for part in self.parts for keyword in part)
        names = (*self.properties, *self.required)
        return {*used, *(("name", name) for name in names), *self.tag_sets.items()}

    def likeness(self, other: "Branch") -> float:
        """Scores the keywords, names and tags that two branches share, from 0 if disjoint up to 1."""
        if self.excludes(other):
            return 0
        return (len(self._features & other._features) + 0.1) / (len(self._features | other._features) + 0.1)

    def may_accept(self, kind: str) -> bool:
        """Returns False only if it is plain that the branch accepts no value of this kind."""
        with suppress(OutOfSteps):
            return not self.term.logic.rules_out(self.term, kind)
        return True

    def shares_kind(self, other: "Branch") -> bool:
        """Says whether both may accept strings, or both objects, and so on."""
        return any(self.may_accept(kind) and other.may_accept(kind) for kind in KINDS)

    def excludes(self, other: "Branch") -> bool:
        """Says whether it is plain, from types and tags alone, that no value fits both."""
        if any(values.isdisjoint(other.tag_sets.get(name, values)) for name, values in self.tag_sets.items()):
            return True
        logic, a, b = self.translator.logic, self.term, other.term
        with suppress(OutOfSteps):
            return all(logic.restrict(a, kind) & logic.restrict(b, kind) is logic.false for kind in KINDS)
        return False

    def overlaps_several(self, others: Sequence["Branch"]) -> bool:
        """Says whether the branch may share values with two or more of the others."""
        return len(list(islice((other for other in others if not self.excludes(other)), 2))) > 1

    def catches(self, other: "Branch") -> bool:
        """Says whether this is a catch-all for the other: `{}`, or a bare `type` that fits its values."""
        if self.ref or not self.is_only("type") or self.term is other.term:
            return False
        return self.term is self.term.logic.true or bool(other.values and not self.excludes(other))

    def label(self, tag: str | None = None, among: "Sequence[Branch] | None" = None, depth: int = 0) -> Span:
        """Names the branch in a sentence. `tag` is the property that tells it from those it is `among`."""
        tag_values = self.tags.get(tag or "", [])
        if self.ref:
            link = Link(self.ref)
            return say(Words.TAGGED, link, code(tag_values[0])) if len(tag_values) == 1 else link
        for name in [tag] if tag and tag_values else self.tags:
            if len(self.tags[name]) < 4:
                return Code(f"{name} {' | '.join(map(brief, self.tags[name]))}")
        if self.values:
            return all_of(map(code, self.values))
        for part, _ in self.uses("title"):
            return Text(part["title"])
        if self.required:
            return say(Words.OBJECTS_WITH, shortened(all_of(map(code, self.required)), 3))
        siblings = (branch for branch in among or () if branch is not self)
        kind_is_enough = among is not None and not any(map(self.shares_kind, siblings))
        # An array or a union may contain itself.
        may_descend = depth < _DEEPEST_LABEL
        if may_descend and self.is_only("type", "items", "minItems", "uniqueItems"):
            for item in self.children("items"):
                item_label = Branch(self, [item]).label(None, () if kind_is_enough else None, depth + 1)
                return say(Words.ARRAYS_OF, item_label)
        if kind_is_enough or (may_descend and self.is_only("type")):
            types = [part["type"] for part, _ in self.uses("type")]
            if types and types[0] and all(other == types[0] for other in types):
                kinds = [types[0]] if isinstance(types[0], str) else types[0]
                return series((KIND_WORDS.get(kind, say(Words.NUMBERS)) for kind in kinds), Join.OR)
        if may_descend and self.is_only(*UNIONS) and self.children(*UNIONS):
            inner = (Branch(self, [node]).label(depth=depth + 1) for node in self.children(*UNIONS))
            return shortened(series(inner, Join.OR), 3)
        return self.json_label

    @property
    def test_label(self) -> Span:
        """The name of a condition's test. It is quoted whole where a label would state only a part of it."""
        if self.ref or self.uses("title") or not (self.required or self.tags):
            return self.label()
        is_whole = (
            self.is_only("type", "required", "properties")
            and self.required.keys() <= (self.tags or self.required).keys()
            and self.properties.keys() == self.tags.keys()
            and len(self.tags) < 2
            and all(len(values) < 4 for values in self.tags.values())
        )
        return self.label() if is_whole else self.json_label

    @property
    def json_label(self) -> Span:
        """The branch as JSON, for one that has no better name."""
        return Code(brief(self.nodes[0].plain(), 80))


def branches_of(view: View, union: KeywordUse, unopened: Collection[str | None] = ()) -> list[Branch]:
    """Lists a union's branches. One that is only a union is flattened, unless it is an `unopened` type."""
    branches, opened = [], set()
    pending = union.children[::-1]
    while pending:
        branch = Branch(view, [node := pending.pop()])
        inner = branch.uses(*UNIONS)
        if len(inner) != 1 or not branch.is_only(*UNIONS) or (node.ref and node.ref in unopened):
            branches.append(branch)
        elif id(inner[0].part) not in opened:
            opened.add(id(inner[0].part))
            pending += inner[0].children[::-1]
    return branches


def tag_of(branches: list[Branch]) -> str | None:
    """Picks the property whose listed values tell the branches apart best."""
    distinct_tags = dict.fromkeys(tag for branch in branches for tag in branch.tag_sets.items())
    value_counts = Counter(name for name, _ in distinct_tags)
    branch_counts = Counter(name for branch in branches for name in branch.tags)
    # A constant that all branches share, such as a protocol's version, tells nothing.
    distinguishing = [
        name for name in value_counts if value_counts[name] > 1 or branch_counts[name] < len(branches)
    ]
    return max(distinguishing, key=value_counts.__getitem__, default=None)


def pair_off(olds: Sequence[_T], news: Sequence[_T], likeness: Callable[[_T, _T], float]) -> dict[_T, _T]:
    """Pairs off the most alike first. A likeness of zero never pairs."""
    scored = sorted(((likeness(a, b), a, b) for a in olds for b in news), key=lambda entry: -entry[0])
    match: dict[_T, _T] = {}
    taken = set()
    for score, old, new in scored:
        if score and old not in match and new not in taken:
            match[old] = new
            taken.add(new)
    return match


# Unions


def union_observations(pair: Pair) -> Iterator[Observation]:
    """Yields what differs in the unions, and the routes into the branches that were edited."""
    olds, news = pair.old.uses(*UNIONS), pair.new.uses(*UNIONS)

    def likeness(a: int, b: int) -> float:
        return 1 + 2 * (olds[a].children == news[b].children) + (olds[a].keyword == news[b].keyword)

    matched = pair_off(range(len(olds)), range(len(news)), likeness)
    for old, new in ((olds[a], news[b]) for a, b in matched.items()):
        old_branches = branches_of(pair.old, old, {node.ref for node in new.children})
        new_branches = branches_of(pair.new, new, {node.ref for node in old.children})
        union = _Union(pair, old_branches, new_branches, _match(old_branches, new_branches, pair.new_names))
        yield from union.observations()
        yield from union.overlap_edits(pair.old.translator.keyword(*old), pair.new.translator.keyword(*new))
        yield union.unmatched()
    dropped = [use for index, use in enumerate(olds) if index not in matched]
    added = [use for index, use in enumerate(news) if index not in matched.values()]
    if dropped or added:
        sentence = say(Words.CHOICE_ADDED if added else Words.CHOICE_DROPPED)
        yield _whole_keyword_edit(pair, sentence, dropped, added, pair.logic.true)
        yield Unmatched(*([node for use in uses for node in use.children] for uses in (dropped, added)))
        if not (olds and news):
            yield from _Union(pair, _all_branches(pair.old), _all_branches(pair.new), {}).open_set_edits()


def wrapping_observations(pair: Pair) -> list[Observation]:
    """Compares a pair in which one side is one branch of the other, as when a value becomes nullable.

    The result is all that there is to find in such a pair, and is empty for any other.
    """
    was_union = bool(pair.old.uses(*UNIONS))
    outer, inner = (pair.old, pair.new) if was_union else (pair.new, pair.old)
    unions = outer.uses(*UNIONS)
    if len(unions) != 1 or not outer.is_only("type", *UNIONS) or inner.uses(*UNIONS) or not inner.nodes:
        return []
    single, several = Branch(inner, inner.nodes), branches_of(outer, unions[0])
    name = _new_name(pair.new_names, single)
    fitting = [branch for branch in several if branch.ref and _new_name(pair.new_names, branch) == name]
    fitting = fitting or [branch for branch in several if not branch.excludes(single)]
    if len(fitting) != 1:
        return []
    annotations = (part.with_only(keywords.ANNOTATIONS) for part in outer.parts)
    counterpart = Branch(outer, [*fitting[0].nodes, *annotations])
    several[several.index(fitting[0])] = counterpart
    if was_union:
        union = _Union(pair, several, [single], {counterpart: single})
    else:
        union = _Union(pair, [single], several, {single: counterpart})
    return [*union.observations(), *union.overlap_edits(pair.old.term, pair.new.term)]


def _new_name(new_names: Mapping[str, str], branch: Branch) -> str | None:
    return new_names.get(branch.ref or "", branch.ref)


def _all_branches(view: View) -> list[Branch]:
    """Lists the branches of every union in the view. With no union, the view is its own one branch."""
    branches = [branch for union in view.uses(*UNIONS) for branch in branches_of(view, union)]
    return branches or ([Branch(view, view.nodes)] if view.nodes else [])


def _whole_keyword_edit(
    pair: Pair, sentence: Phrase, dropped: Sequence[KeywordUse], added: Sequence[KeywordUse], within: Term
) -> Edit:
    """Makes one edit of unions or conditions that could not be matched. It concerns the values `within`."""
    is_union = (dropped or added)[0].keyword in UNIONS
    return Edit(
        sentence,
        added[0].place if added else None,
        dropped[0].place if dropped else None,
        Claim(
            Rule.ALTERNATIVES_NARROWED if is_union else Rule.CONDITION_NARROWED,
            within & ~pair.new.demand_of(added),
        ),
        Claim(
            Rule.ALTERNATIVES_WIDENED if is_union else Rule.CONDITION_WIDENED,
            within & ~pair.old.demand_of(dropped),
        ),
        last_resort=is_union,
    )


def _match(
    all_olds: list[Branch], all_news: list[Branch], new_names: Mapping[str, str]
) -> dict[Branch, Branch]:
    """Finds the branch of NEW that each branch of OLD became: by name, meaning, tags or likeness."""
    match: dict[Branch, Branch] = {}
    olds, news = all_olds, all_news
    # A constant that all branches share, such as a version, may have changed in each of them.
    shared = _shared_tags(olds) & _shared_tags(news)
    keys: list[Callable[[Branch], Hashable]] = [
        partial(_new_name, new_names),
        lambda branch: branch.term,
        lambda branch: frozenset(tag for tag in branch.tag_sets.items() if tag[0] not in shared),
    ]
    for key in keys:
        old_groups, new_groups = group_by(olds, key), group_by(news, key)
        for value, old_group in old_groups.items():
            new_group = new_groups.get(value, [])
            # Several branches with the same tags may have been reordered, so they are matched by likeness.
            if value and (key is not keys[-1] or len(old_group) == len(new_group) == 1):
                match.update(zip(old_group, new_group, strict=False))
        olds, news = _without(olds, match), _without(news, match.values())

    def likeness(old: Branch, new: Branch) -> float:
        if _absorbs(old, new, all_news) or _absorbs(new, old, all_olds):
            return 0
        score = old.likeness(new)
        # Among several, two types with different names are taken for one only if they are nearly the same.
        are_unrelated = old.ref and new.ref and score < 0.75 and len(olds) + len(news) > 2
        return 0 if are_unrelated or not score or _is_split(old, news) or _is_split(new, olds) else score

    return match | pair_off(olds, news, likeness)


def _without(branches: list[Branch], excluded: Iterable[Branch]) -> list[Branch]:
    excluded = set(excluded)
    return [branch for branch in branches if branch not in excluded]


def _shared_tags(branches: list[Branch]) -> set[str]:
    """Finds the properties that each of several branches limits to the same values."""
    counts = Counter(tag for branch in branches for tag in branch.tag_sets.items())
    return {name for (name, _), count in counts.items() if count == len(branches) > 1}


def _absorbs(branch: Branch, other: Branch, siblings: list[Branch]) -> bool:
    """Says whether `other` is one of several things that a catch-all covers, and so not its counterpart."""
    return branch.catches(other) and branch.overlaps_several(siblings)


def _is_split(branch: Branch, others: list[Branch]) -> bool:
    """Says whether a branch with no members to recognise it by could have become any of several others."""
    return branch.is_only(*keywords.ASSERTIONS - {"required"}) and branch.overlaps_several(others)


class _Union:
    """The branches of one union in OLD and in NEW. `match` says which became which."""

    def __init__(
        self, pair: Pair, olds: list[Branch], news: list[Branch], match: dict[Branch, Branch]
    ) -> None:
        self._pair, self._olds, self._news, self._match = pair, olds, news, match
        self._removed, self._added = _without(olds, match), _without(news, match.values())
        self._tag = tag_of([*olds, *news])
        self._new_place, self._old_place = pair.new.place_of(*UNIONS), pair.old.place_of(*UNIONS)

    def _any_of(self, branches: Iterable[Branch]) -> Term:
        return self._pair.logic.any([branch.term for branch in branches])

    def observations(self) -> Iterator[Observation]:
        """Yields the routes into the edited branches, and the edits that removed or added the others."""
        pair, olds, news = self._pair, self._olds, self._news
        edited = {old: new for old, new in self._match.items() if not old.is_same(new)}
        # These keywords depend on which branches hold, so a value that another branch accepts may still fail.
        counts_branches = any(
            "unevaluatedProperties" in node or "unevaluatedItems" in node
            for node in (*pair.old.scope.nodes, *pair.new.scope.nodes)
        )
        # A union of one branch and `null` is no choice to a reader, so that branch gets no label.
        null = pair.logic.of_kind("null")
        was_choice, is_choice = (sum(branch.term is not null for branch in side) > 1 for side in (olds, news))
        union = None if counts_branches or not edited else (self._any_of(olds), self._any_of(news))
        routes = []
        for old, new in edited.items():
            label = self._route_label(new, news) if is_choice else self._route_label(old, olds)
            scopes = _branch_scope(old, olds, self._removed), _branch_scope(new, news, self._added)
            shown = label if was_choice or is_choice else None
            routes.append(
                Route(
                    "same value",
                    shown,
                    old.nodes,
                    new.nodes,
                    scopes,
                    exists=lambda term: term,
                    union=union,
                )
            )
        yield Fork(routes, self._any_of(_without(olds, edited)))
        if self._removed:
            yield from self._branch_edits(self._removed, news, lost=True)
        if self._added:
            yield from self._branch_edits(self._added, olds, lost=False)
        yield from self.open_set_edits()

    def _route_label(self, branch: Branch, among: list[Branch]) -> Phrase:
        name = branch.label(None if branch.ref else self._tag, among)
        if branch.properties and name == branch.json_label:
            name = say(Words.OBJECTS_WITH, shortened(all_of(map(code, branch.properties)), 2))
        return say(Words.AS_BRANCH, name)

    def _branch_edits(self, branches: list[Branch], others: list[Branch], lost: bool) -> Iterator[Edit]:
        """Yields the edits that removed or else added the branches. `others` are all of the other side's."""
        labels, outside = self._labels(branches, others), ~self._any_of(others)
        rule = Rule.ALTERNATIVES_NARROWED if lost else Rule.ALTERNATIVES_WIDENED
        has_catch_all = any(branch.catches(other) for branch in branches for other in others)
        as_one_edit = has_catch_all or len(branches) > _MOST_JUDGED_APART
        for group in [branches] if as_one_edit else [[branch] for branch in branches]:
            sentence = rule.say(all_of(labels[branch] for branch in group))
            if has_catch_all:
                # What a catch-all covered has no name, so the sentence names the other side's branches.
                names = all_of(other.label(self._tag, [*branches, *others]) for other in others)
                sentence = say(Words.NOW_LIMITED if lost else Words.NO_LONGER_LIMITED, names)
            nodes, claim = [branch.nodes[0] for branch in group], Claim(rule, self._any_of(group) & outside)
            if lost:
                yield Edit(sentence, self._new_place, self._old_place, lost=claim, removed=nodes)
            else:
                yield Edit(sentence, nodes[0].origin, gained=claim, added=nodes)

    def _labels(self, branches: list[Branch], others: list[Branch]) -> dict[Branch, Span]:
        """Gives each branch a label that names nothing which the `others` have too."""
        listed = {identity(value) for other in others for value in other.values}
        among = [*branches, *others]
        label_counts = Counter(branch.label(self._tag) for branch in among)

        def label(branch: Branch) -> Span:
            values = [value for value in branch.values if identity(value) not in listed]
            if values and not branch.ref:
                return all_of(map(code, values))
            is_distinct = branch.ref or label_counts[branch.label(self._tag)] == 1
            return branch.label(self._tag, among) if is_distinct else branch.json_label

        return {branch: label(branch) for branch in branches}

    def overlap_edits(self, old: Term, new: Term) -> Iterator[Edit]:
        """Yields the edits for values that fit two branches of a `oneOf`, given the term of each union."""
        if old is not new and self._pair.new.uses("oneOf"):
            lost = Claim(Rule.ONE_OF_OVERLAP, self._any_of(self._news) & ~new)
            yield Edit(lost.rule.say(), self._new_place, lost=lost)
        if old is not new and self._pair.old.uses("oneOf"):
            gained = Claim(Rule.ONE_OF_OVERLAP_ENDED, self._any_of(self._olds) & ~old)
            yield Edit(
                gained.rule.say(),
                self._new_place,
                self._old_place,
                gained=gained,
                last_resort=True,
            )

    def unmatched(self) -> Unmatched:
        """Collects the branches that were dropped from the text, and those that were split or merged."""
        olds, news = [branch for branch in self._removed if not branch.ref], []
        for branch in self._removed:
            if relatives := _relatives(branch, self._news):
                olds.append(branch)
                news += relatives
        for branch in self._added:
            if relatives := _relatives(branch, self._olds):
                olds += relatives
                news.append(branch)
        return Unmatched([branch.nodes[0] for branch in olds], [branch.nodes[0] for branch in news])

    def open_set_edits(self) -> Iterator[Edit]:
        """Yields an edit for each name that an open set has on one side only."""
        old, new = self._any_of(self._olds), self._any_of(self._news)
        for branch, label, term in self._open_set_members(self._olds, self._match.keys(), self._pair.new):
            lost = Claim(Rule.OPEN_SET_LEFT, term & ~new)
            yield Edit(
                lost.rule.say(label),
                self._new_place,
                self._old_place,
                lost=lost,
                otherwise=lost.rule,
                if_harmless=True,
                removed=branch.nodes[:1],
            )
        for branch, label, term in self._open_set_members(
            self._news, set(self._match.values()), self._pair.old
        ):
            gained = Claim(Rule.OPEN_SET_JOINED, term & ~old)
            yield Edit(
                gained.rule.say(label),
                branch.place,
                gained=gained,
                otherwise=gained.rule,
                if_harmless=True,
                added=branch.nodes[:1],
            )

    def _open_set_members(
        self, branches: list[Branch], matched: Collection[Branch], other: View
    ) -> Iterator[tuple[Branch, Span, Term]]:
        """Yields the values and types that are listed beside a catch-all, and not on the `other` side."""
        pair, logic, tag = self._pair, self._pair.logic, self._tag
        without_values = [branch for branch in branches if not branch.values]
        untagged = [branch for branch in without_values if tag not in branch.tags]
        if not untagged or len(branches) < 2:
            return
        other_types, other_values, other_tag_values = self._names_in(other)
        # A type that both sides name is compared by itself.
        for branch in (
            branch for branch in branches if pair.new_names.get(branch.ref or "") not in other_types
        ):
            if branch.values:
                for value in branch.values:
                    if identity(value) not in other_values and self._is_caught(value, without_values):
                        yield branch, code(value), branch.term & logic.one_of_values([value])
            elif tag and tag in branch.tags:
                tag_values = [value for value in branch.tags[tag] if identity(value) not in other_tag_values]
                if not tag_values or not any(map(branch.shares_kind, untagged)):
                    continue
                if branch.ref and branch not in matched:
                    yield branch, branch.label(tag), branch.term
                    continue
                for value in tag_values:
                    has_value = logic.at(tag, logic.one_of_values([value]))
                    yield branch, Code(f"{tag} {brief(value)}"), branch.term & has_value
            elif branch not in matched and (branch.ref or branch.properties):
                catch_alls = self._any_of(other for other in untagged if other in matched)
                if pair.solver.decide(branch.term & ~catch_alls) is None:
                    yield branch, branch.label(), branch.term

    def _is_caught(self, value: Json, branches: list[Branch]) -> bool:
        """Says whether a branch accepts the value, or would if its `not` did not exclude the known values."""
        return any(
            not self._pair.logic.rules_out(branch.term, term_kind(value))
            if branch.uses("not")
            else self._pair.solver.surely_holds(branch.term, value)
            for branch in branches
        )

    def _names_in(self, view: View) -> tuple[set[str], set[Hashable], set[Hashable]]:
        """Collects the types, the values and the tag's values that the view names, at any depth of unions."""
        schema, through, new_names = view.scope.schema, {"allOf", *UNIONS}, self._pair.new_names
        nodes = gather(schema, view.nodes, through)
        tag_nodes = gather(schema, properties_of(nodes).get(self._tag or "", ()), through)
        return (
            {new_names[node.ref] for node in nodes if node.ref and node.ref in new_names},
            set(map(identity, values_listed_in(nodes))),
            set(map(identity, values_listed_in(tag_nodes))),
        )


def _relatives(branch: Branch, others: list[Branch]) -> list[Branch]:
    """Finds the branches on the other side that this one may have been split from or merged into."""
    alike = (other for other in others if not (branch.ref and other.ref) and branch.likeness(other) >= 0.5)
    relatives = list(islice(alike, _MOST_RELATIVES + 1))
    return relatives if len(relatives) <= _MOST_RELATIVES else []


def _branch_scope(branch: Branch, siblings: list[Branch], unmatched: list[Branch]) -> LocationScope:
    """Gives the scope within a branch. It keeps unmatched siblings that may have been split off it."""
    staying = [branch, *(other for other in unmatched if not branch.excludes(other))]
    return branch.scope.without(node for other in _without(siblings, staying) for node in other.nodes)


# Conditions


def condition_observations(pair: Pair) -> Iterator[Observation]:
    """Yields what differs in the conditions. Two `if`s are one condition if their tests mean the same."""
    old, new = pair.old, pair.new
    tests = {id(use.part): Branch(view, use.children) for view in (old, new) for use in view.uses("if")}
    waiting = group_by(new.uses("if"), lambda use: tests[id(use.part)].term)
    dropped = []
    for use in old.uses("if"):
        if same_test := waiting.get(tests[id(use.part)].term):
            yield from _outcome_routes(pair, use.part, same_test.pop(0).part, tests)
        else:
            dropped.append(use)
    added = [use for uses in waiting.values() for use in uses]
    rule = Rule.CONDITION_NARROWED if added else Rule.CONDITION_WIDENED
    if (dropped and added) or len(dropped + added) > _MOST_JUDGED_APART:
        labels = series((tests[id(use.part)].test_label for use in added or dropped), Join.AND)
        sentence = say(Words.CONDITION_CHANGED, labels) if dropped and added else rule.say(labels)
        # A value that no changed condition applies to is another edit's doing.
        concerned = (when for use in dropped + added for _, when in _cases(use.part, tests))
        yield _whole_keyword_edit(pair, sentence, dropped, added, pair.logic.any(concerned))
    else:
        for use in dropped + added:
            for label, when in _cases(use.part, tests):
                yield _whole_keyword_edit(pair, rule.say(label), dropped and [use], added and [use], when)
    yield Unmatched(
        *([node for use in uses for node in use.part.children(_OUTCOMES)] for uses in (dropped, added))
    )

    olds, news = old.keyed("dependentSchemas"), new.keyed("dependentSchemas")
    for name in news | olds:
        label, applies = say(Words.WITH_PROPERTY, code(name)), partial(and_, pair.logic.has(name))
        yield Route(
            "same value",
            label,
            olds.get(name, []),
            news.get(name, []),
            scopes=(old.scope, new.scope),
            exists=applies,
        )


def _cases(conditional: Node, tests: dict[int, Branch]) -> Iterator[tuple[Span, Term]]:
    """Yields the values that each outcome applies to, in words and as a term."""
    test = tests[id(conditional)]
    yield test.test_label, test.term
    if "else" in conditional:
        yield code({"not": conditional["if"].plain()}), ~test.term


def _outcome_routes(pair: Pair, old: Node, new: Node, tests: dict[int, Branch]) -> Iterator[Route]:
    test = tests[id(new)]
    for outcome, template, when in (("then", Words.IF, test.term), ("else", Words.UNLESS, ~test.term)):
        before, after = list(old.children({outcome})), list(new.children({outcome}))
        if before or after:
            scopes = (
                _outcome_scope(pair.old, old, outcome, tests),
                _outcome_scope(pair.new, new, outcome, tests),
            )
            yield Route(
                "same value",
                say(template, test.test_label),
                before,
                after,
                scopes,
                exists=partial(and_, when),
            )


def _outcome_scope(view: View, conditional: Node, outcome: str, tests: dict[int, Branch]) -> LocationScope:
    """Gives the scope within an outcome, which lacks the outcomes that cannot apply together with it."""
    ruled_out = list(conditional.children(_OUTCOMES - {outcome}))
    for other, _ in view.uses("if") if outcome == "then" else ():
        if other is not conditional and tests[id(conditional)].excludes(tests[id(other)]):
            ruled_out += other.children({"then"})
    return view.scope.without(ruled_out)
