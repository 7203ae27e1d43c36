"""Values and types that join or leave an open set: a union that accepts them anyway, by a catch-all branch.

No document becomes valid or invalid, but the protocol gains or loses a name, and so does generated code.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from specmill.core.phrases import Code, Span, say
from specmill.diff.edits.branches import Branch, tag_of
from specmill.diff.edits.pairs import Edit, Pair
from specmill.diff.edits.views import UNIONS, View
from specmill.diff.sentences import Words, code
from specmill.diff.solver.terms import Term, kind
from specmill.schema.nodes import gather, listed_values, properties_of
from specmill.schema.values import Json, brief, identity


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
