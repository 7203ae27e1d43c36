"""Finds the changed keywords that the alignment passes by, as in branches that it cannot match."""

from collections.abc import Callable, Container, Iterator

from specmill.diff.edits.annotations import Uses, keyword_edits
from specmill.diff.groups import group_by
from specmill.diff.judging.contents import nodes_by_field
from specmill.diff.judging.judge import Judge
from specmill.diff.judging.lineage import Lineage
from specmill.diff.judging.verdicts import Verdict
from specmill.schema import keywords
from specmill.schema.model import Node, Schema
from specmill.schema.nodes import own_keywords
from specmill.schema.values import identity


def stray_keyword_verdicts(
    lineage: Lineage, judge: Judge, known: list[Verdict], is_binding: Callable[[str], bool]
) -> Iterator[Verdict]:
    """Verdicts on formats and unknown or binding keywords that differ under a property, unless `known`."""
    old, new = (side.schema for side in judge.sides)
    by_owner = group_by(known, lambda verdict: verdict.owner)
    for owner in lineage.survivors:
        was, now = old.types[owner[0]], new.types[owner[1]]
        if repr(was.written) == repr(now.written):
            continue
        # A type that both sides use in the same place is compared by itself.
        theirs = {(name, node.ref) for name, node in nodes_by_field(new, now, lambda *_: False)}
        ours = {(name, node.ref) for name, node in nodes_by_field(old, was, lambda *_: False) if node.ref}
        shared = {(name, ref) for name, ref in ours if (name, lineage.successors.get(ref, "")) in theirs}
        shared |= {(name, lineage.successors[ref]) for name, ref in shared}
        edits = [verdict.edit for verdict in by_owner.get(owner, ())]
        whole = {id(node) for edit in edits for node in (*edit.taken, *edit.brought)}
        before, after = _uses(old, was, shared, (), is_binding), _uses(new, now, shared, (), is_binding)
        if not any((*before.values(), *after.values())):
            continue
        reported = {place for edit in edits if edit.annotation for place in (edit.place, edit.former)}
        lost = _only(_uses(old, was, shared, whole, is_binding), after, reported)
        gained = _only(_uses(new, now, shared, whole, is_binding), before, reported)
        for name in gained | lost:
            for edit in keyword_edits(lost.get(name, {}), gained.get(name, {})):
                place = edit.place or edit.former
                assert place and edit.otherwise
                spot = judge.spot_around(owner, place, bool(edit.place))
                if (spot and spot.way) or edit.annotation != "format" or is_binding("format"):
                    yield Verdict(edit.otherwise, owner, edit, spot)


def _uses(
    schema: Schema,
    root: Node,
    shared: Container[tuple[str, str]],
    skipped: Container[int],
    is_binding: Callable[[str], bool],
) -> dict[str, Uses]:
    found: dict[str, Uses] = {}
    for name, node in nodes_by_field(schema, root, lambda *use: use not in shared, skipped):
        uses = found.setdefault(name, {})
        annotations = {key: node[key] for key in node if key in keywords.ANNOTATIONS}
        for keyword, value in (own_keywords(schema, node) | node.unread | annotations).items():
            is_unknown = keyword not in keywords.ANNOTATIONS and keyword != "$comment"
            if is_unknown or keyword == "format" or is_binding(keyword):
                uses.setdefault(keyword, {})[identity(value)] = (value, node.place(keyword))
    return found


def _only(ours: dict[str, Uses], theirs: dict[str, Uses], reported: Container[object]) -> dict[str, Uses]:
    """Our values that they lack. A property that only one side has is a finding of its own."""
    return {
        name: {
            keyword: {
                key: use
                for key, use in values.items()
                if key not in theirs[name].get(keyword, ()) and use[1] not in reported
            }
            for keyword, values in uses.items()
        }
        for name, uses in ours.items()
        if name in theirs
    }
