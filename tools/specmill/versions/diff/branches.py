"""Matches the branches of unions and conditions in OLD with those in NEW."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from operator import and_
from typing import TypeVar

from specmill.schema.model import Node
from specmill.schema.values import brief
from specmill.versions.diff.assertions import swapped
from specmill.versions.diff.logic.terms import KINDS, Term
from specmill.versions.diff.pairs import Choice, Edit, Finding, Link, Pair
from specmill.versions.diff.render import listed
from specmill.versions.diff.views import DECLARING, MAPS, UNIONS, Scope, View, gather, listed_values

T = TypeVar("T")


@dataclass(eq=False)
class Branch:
    owner: View
    nodes: Sequence[Node]

    @cached_property
    def view(self) -> View:
        return View(self.owner.side, self.nodes, self.owner.scope, self.owner.place)

    @property
    def ref(self) -> str | None:
        return next(
            (part.ref for part in self.view.parts[:1] if part.ref in self.owner.side.schema.types), None
        )

    @cached_property
    def tags(self) -> dict[str, tuple[Term, Node]]:
        """The properties that have listed values."""
        side = self.owner.side
        return {
            name: (side.all(nodes), part)
            for name, nodes in self.view.properties.items()
            for part in gather(side.schema, nodes, {"allOf"})
            if listed_values(part)
        }

    @cached_property
    def features(self) -> set[object]:
        keywords = (keyword for part in self.view.parts for keyword in part)
        names = (*self.view.properties, *self.view.required)
        return {*keywords, *(("name", name) for name in names), *(term for term, _ in self.tags.values())}

    @property
    def label(self) -> str:
        view = self.view
        tags = [(name, listed_values(part)) for name, (_, part) in self.tags.items()]
        labels = [
            self.ref,
            *(f"{name} {' or '.join(map(brief, values))}" for name, values in tags if len(values) < 4),
            " or ".join(brief(value) for part in view.parts for value in listed_values(part)),
            *(part["title"] for part, _ in view.written("title")),
            view.required and f"an object with {listed(list(map(brief, view.required)), 3)}",
            *(
                f"an array of {Branch(view, [item]).label}"
                for item in view.children("items")
                if item.ref or not list(item.children())
            ),
            *(part["type"] for part, _ in view.written("type") if isinstance(part["type"], str)),
        ]
        return next(filter(None, labels), None) or brief(self.nodes[0].plain())

    def excludes(self, other: "Branch") -> bool:
        """Whether it is plain, from types and tags alone, that no value fits both."""
        common = [(term, other.tags[name][0]) for name, (term, _) in self.tags.items() if name in other.tags]
        return any(_disjoint(*terms) for terms in (*common, (self.view.term, other.view.term)))


def _disjoint(a: Term, b: Term) -> bool:
    logic = a.logic
    return all(logic.restrict(a, kind) & logic.restrict(b, kind) is logic.false for kind in KINDS)


@dataclass
class Branching:
    """What the branches of a pair come to."""

    findings: list[Finding] = field(default_factory=list)
    loose: tuple[list[Node], list[Node]] = field(default_factory=lambda: ([], []))
    """Each side's branches that match none on the other side."""
    reshaped: bool = False
    """One side has a union that the other lacks."""
    whole: bool = False
    """One side is a single branch of the other, so the pair has nothing else to compare."""


def branching(pair: Pair) -> Branching:
    result = Branching()
    olds, news = pair.old.written(*UNIONS), pair.new.written(*UNIONS)
    if len(olds) + len(news) == 1 and (pair.old if olds else pair.new).is_only("type", *UNIONS):
        before, after = (
            _branches(pair.old, olds[0] if olds else None, ()),
            _branches(pair.new, news[0] if news else None, ()),
        )
        (single,), several = (after, before) if olds else (before, after)
        fitting = [each for each in several if each.ref and each.ref == single.ref] or [
            each for each in several if not each.excludes(single)
        ]
        if len(fitting) == 1 and single.nodes:
            match = {fitting[0]: single} if olds else {single: fitting[0]}
            result.findings += _union(pair, before, after, match, pair.old.term, pair.new.term)
            result.whole = True
            return result

    def alike(a: tuple[Node, str], b: tuple[Node, str]) -> float:
        return bool(a[0][a[1]] == b[0][b[1]]) + (a[1] == b[1]) / 2 + 0.1

    matched = _match([*range(len(olds))], [*range(len(news))], lambda a, b: alike(olds[a], news[b]))
    for a, b in matched.items():
        before = _branches(pair.old, olds[a], [each.ref for each in news[b][0][news[b][1]]])
        after = _branches(pair.new, news[b], [each.ref for each in olds[a][0][olds[a][1]]])
        match = _match_branches(before, after)
        result.findings += _union(
            pair, before, after, match, pair.old.side.keyword(*olds[a]), pair.new.side.keyword(*news[b])
        )
        result.loose[0].extend(
            node for each in before if each not in match and not each.ref for node in each.nodes
        )
    olds = [union for index, union in enumerate(olds) if index not in matched]
    news = [union for index, union in enumerate(news) if index not in matched.values()]
    if olds or news:
        words = f"a choice between alternatives was {'added' if news else 'dropped'}"
        result.findings.append(
            replace(_opaque(pair, words, "alternatives", olds, news, result), last_resort=True)
        )
        result.reshaped = True
    _conditions(pair, result)
    return result


def _opaque(
    pair: Pair,
    words: str,
    rule: str,
    olds: list[tuple[Node, str]],
    news: list[tuple[Node, str]],
    result: Branching,
) -> Edit:
    for loose, written in zip(result.loose, (olds, news), strict=True):
        loose.extend(
            child
            for part, key in written
            for child in part.children({"then", "else"} if key == "if" else {key})
        )
    return Edit(
        words,
        next((part.place(keyword) for part, keyword in news), None),
        next((part.place(keyword) for part, keyword in olds), None),
        (
            f"{rule}-narrowed",
            ~pair.logic.all(
                [pair.new.side.keyword(*each) for each in news or pair.new.written(*DECLARING, "if")]
            ),
        ),
        (
            f"{rule}-widened",
            ~pair.logic.all(
                [pair.old.side.keyword(*each) for each in olds or pair.old.written(*DECLARING, "if")]
            ),
        ),
    )


def _branches(view: View, union: tuple[Node, str] | None, kept: Sequence[str | None]) -> list[Branch]:
    """The branches, with each that is only a union replaced by its own, unless its name is `kept`."""
    if not union:
        return [Branch(view, view.nodes)]
    found: dict[int, Branch] = {}
    pending, seen = union[0][union[1]][::-1], set()
    while pending:
        branch = Branch(view, [node := pending.pop()])
        inner = branch.view.written(*UNIONS)
        if len(inner) == 1 and branch.view.is_only(*UNIONS) and not (node.ref and node.ref in kept):
            if id(inner[0][0]) not in seen:
                seen.add(id(inner[0][0]))
                pending += inner[0][0][inner[0][1]][::-1]
        else:
            found[id(node)] = branch
    return list(found.values())


def _match(olds: list[T], news: list[T], likeness: Callable[[T, T], float]) -> dict[T, T]:
    """Pairs off the most alike first. A likeness of zero never pairs."""
    scored = sorted(((likeness(a, b), a, b) for a in olds for b in news), key=lambda each: -each[0])
    match: dict[T, T] = {}
    taken = set()
    for score, a, b in scored:
        if score and a not in match and b not in taken:
            match[a] = b
            taken.add(b)
    return match


def _match_branches(olds: list[Branch], news: list[Branch]) -> dict[Branch, Branch]:
    match: dict[Branch, Branch] = {}
    keys: list[Callable[[Branch], object]] = [
        lambda branch: branch.ref,
        lambda branch: branch.view.term,
        lambda branch: frozenset((name, term) for name, (term, _) in branch.tags.items()),
    ]
    for key in keys:
        waiting: dict[object, list[Branch]] = {}
        for branch in news:
            waiting.setdefault(key(branch), []).append(branch)
        for branch in olds:
            if key(branch) and len(waiting.get(key(branch), ())) == 1:
                match[branch] = waiting[key(branch)].pop()
        taken = set(match.values())
        olds, news = (
            [each for each in olds if each not in match],
            [each for each in news if each not in taken],
        )

    def likeness(a: Branch, b: Branch) -> float:
        common = (len(a.features & b.features) + 0.1) / (len(a.features | b.features) + 0.1)
        # Among several, two types with different names are taken for one only if they are nearly the same.
        strangers = a.ref and b.ref and common < 0.75 and len(olds) + len(news) > 2
        return 0 if strangers or a.excludes(b) or _is_split(a, news) or _is_split(b, olds) else common

    return match | _match(olds, news, likeness)


def _is_split(branch: Branch, others: list[Branch]) -> bool:
    """Whether a branch with no members to tell by could have become any of several others."""
    if branch.view.children("properties", "items", *MAPS) or branch.view.required:
        return False
    return len(list(islice((each for each in others if not branch.excludes(each)), 2))) > 1


def _union(
    pair: Pair, olds: list[Branch], news: list[Branch], match: dict[Branch, Branch], was: Term, now: Term
) -> Iterator[Finding]:
    old, new, logic = pair.old, pair.new, pair.logic
    taken = set(match.values())
    removed, added = (
        [each for each in olds if each not in match],
        [each for each in news if each not in taken],
    )

    def scope(own: Branch, branches: list[Branch], unmatched: list[Branch]) -> Scope:
        """An unmatched branch that can overlap this one may be a part split off it, so it stays in scope."""
        kept = {own, *(each for each in unmatched if not own.excludes(each))}
        return own.owner.scope.without(node for each in branches if each not in kept for node in each.nodes)

    links = [
        Link(
            f" (as {b.label})" if olds[1:] and news[1:] else "",
            a.nodes,
            b.nodes,
            (scope(a, olds, removed), scope(b, news, added)),
            lambda term: term,
        )
        for a, b in match.items()
    ]
    gone, come = (logic.any([each.view.term for each in branches]) for branches in (removed, added))
    yield Choice(links, gone)
    place, former = new.place_of(*UNIONS), old.place_of(*UNIONS)
    if removed or added:
        yield Edit(
            swapped([each.label for each in removed], [each.label for each in added], "accepts"),
            added[0].view.place if added and not removed else place,
            former,
            ("alternatives-narrowed", gone & ~logic.any([each.view.term for each in news])),
            ("alternatives-widened", come & ~logic.any([each.view.term for each in olds])),
        )
    if was is not now:
        if new.written("oneOf"):
            lost = ("one-of-overlap", logic.any([each.view.term for each in news]) & ~now)
            yield Edit("a value that fits two alternatives of oneOf is now rejected", place, lost=lost)
        if old.written("oneOf"):
            gained = ("one-of-overlap-ended", logic.any([each.view.term for each in olds]) & ~was)
            yield Edit(
                "a value that fitted two alternatives of oneOf is now accepted",
                place,
                former,
                gained=gained,
                last_resort=True,
            )


def _conditions(pair: Pair, result: Branching) -> None:
    old, new, logic = pair.old, pair.new, pair.logic
    waiting: dict[Term, list[Node]] = {}
    for part, _ in new.written("if"):
        waiting.setdefault(new.side.term(part["if"]), []).append(part)
    dropped = []
    for part, _ in old.written("if"):
        test = old.side.term(part["if"])
        if not waiting.get(test):
            dropped.append((part, "if"))
            continue
        twin = waiting[test].pop(0)
        for keyword, when in (("then", test), ("else", ~test)):
            before, after = list(part.children({keyword})), list(twin.children({keyword}))
            if before or after:
                scopes = (
                    old.scope.without(_ruled_out(old, part, keyword)),
                    new.scope.without(_ruled_out(new, twin, keyword)),
                )
                label = f" ({'if' if keyword == 'then' else 'unless'} {Branch(new, [twin['if']]).label})"
                result.findings.append(Link(label, before, after, scopes, partial(and_, when)))
    added = [(part, "if") for parts in waiting.values() for part in parts]
    if dropped or added:
        labels = [
            Branch(view, [part["if"]]).label
            for view, written in ((new, added), (old, dropped))
            for part, _ in written
        ]
        words = f"the condition on {labels[0]} {'changed' if dropped and added else 'was added' if added else 'was dropped'}"
        result.findings.append(_opaque(pair, words, "condition", dropped, added, result))

    olds, news = old.keyed("dependentSchemas"), new.keyed("dependentSchemas")
    for name in news | olds:
        scopes, applies = (old.scope, new.scope), partial(and_, logic.has(name))
        result.findings.append(
            Link(f" (with {brief(name)})", olds.get(name, []), news.get(name, []), scopes, applies)
        )


def _ruled_out(view: View, conditional: Node, taken: str) -> Iterator[Node]:
    """The outcomes that cannot apply together with one outcome of a conditional."""
    yield from conditional.children({"then", "else"} - {taken})
    test = Branch(view, [conditional["if"]])
    for part, _ in view.written("if") if taken == "then" else ():
        if part is not conditional and test.excludes(Branch(view, [part["if"]])):
            yield from part.children({"then"})
