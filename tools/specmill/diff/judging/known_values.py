"""A type that only names the known values of open sets, as `Kind` does in `anyOf: [Kind, string]`.

By itself it is a closed list. But no document meets it without the catch-all, so its values join and leave
an open set, just as if they were written in place.
"""

from collections.abc import Hashable, Iterator
from contextlib import suppress

from specmill.core.phrases import say
from specmill.diff.edits.pairs import Edit
from specmill.diff.edits.views import UNIONS
from specmill.diff.judging.contents import all_nodes
from specmill.diff.judging.lineage import Survivor
from specmill.diff.judging.verdicts import Verdict
from specmill.diff.sentences import Words, code
from specmill.schema.model import Node, Schema
from specmill.schema.nodes import gather, listed_values
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.values import Json, identity
from specmill.schema.violations import is_valid


def open_set_verdicts(old: Schema, new: Schema, verdicts: list[Verdict]) -> dict[Survivor, list[Verdict]]:
    """For each such type that lost or gained a value, the verdicts to give in place of those on documents."""
    changed = dict.fromkeys(each.owner for each in verdicts if (each.lost or each.gained) and all(each.owner))
    moves = {owner: list(_moves(old, new, owner)) for owner in changed}
    return {owner: found for owner, found in moves.items() if found}


def _moves(old: Schema, new: Schema, owner: Survivor) -> Iterator[Verdict]:
    """Nothing, unless the type is of this kind."""
    before, after = _values(old, owner[0]), _values(new, owner[1])
    values = [value for value, _ in (before | after).values()]
    sides = zip((old, new), owner, strict=True)
    if not (before and after and all(_always_caught(schema, name, values) for schema, name in sides)):
        return
    left = [each for key, each in before.items() if key not in after]
    joined = [each for key, each in after.items() if key not in before]
    place = new.types[owner[1]].origin
    for value, node in left:
        edit = Edit(say(Words.LEFT, code(value)), place, node.origin, taken=[node] if "const" in node else [])
        yield Verdict("open-set-left", owner, edit)
    for value, node in joined:
        yield Verdict("open-set-joined", owner, Edit(say(Words.JOINED, code(value)), node.origin))


def _values(schema: Schema, name: str) -> dict[Hashable, tuple[Json, Node]]:
    """Each value of a type with the node that lists it. Empty if the type accepts any other."""
    nodes = gather(schema, [schema.types[name]], UNIONS)
    if not all(listed_values(node) or node.ref or list(node.children(UNIONS)) for node in nodes):
        return {}
    return {identity(value): (value, node) for node in nodes for value in listed_values(node)}


def _always_caught(schema: Schema, name: str, values: list[Json]) -> bool:
    """Whether the type is used, and only as a branch of unions that accept all the values."""
    nodes = list(all_nodes(schema))
    uses = sum(node.ref == name for node in nodes)
    unions = [node for node in nodes for branch in node.children(UNIONS) if branch.ref == name]
    with suppress(PatternTooCostly):
        return 0 < uses == len(unions) and all(
            is_valid(schema, union, value) for union in unions for value in values
        )
    return False
