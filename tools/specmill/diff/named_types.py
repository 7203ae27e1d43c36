"""Verdicts on whole types: those that were removed, renamed, added, or moved out of another.

A type that only names the known values of open sets, as `Kind` does in `anyOf: [Kind, string]`.

By itself it is a closed list. But no document meets it without the catch-all, so its values join and leave
an open set, just as if they were written in place.

Finds the changed keywords that the alignment passes by, as in branches that it cannot match.
"""

from collections.abc import Callable, Container, Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from specmill.core.phrases import Link, say
from specmill.diff.edits.keywords import Uses, keyword_edits
from specmill.diff.edits.views import UNIONS, Edit
from specmill.diff.judge import Judge
from specmill.diff.lineage import (
    NO_TYPE,
    Lineage,
    Survivor,
    all_nodes,
    nodes_by_definition,
    nodes_by_field,
    reachable,
)
from specmill.diff.report import group_by
from specmill.diff.rules import UNKNOWN_KEYWORD, Words, code
from specmill.diff.verdicts import Verdict
from specmill.schema import keywords
from specmill.schema.model import Node, Place, Schema, gather, listed_values, own_keywords
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.validation import is_valid
from specmill.schema.values import Json, identity


def type_verdicts(
    old: Schema, new: Schema, lineage: Lineage, judge: Judge, edits: list[Verdict]
) -> Iterator[Verdict]:
    """`edits` are the verdicts on the types that survive, without those that keep the meaning."""
    for name in lineage.removed:
        node = old.types[name]
        edit = Edit(say(Words.TYPE_REMOVED, Link(name)), None, node.origin, taken=[node])
        yield Verdict("type-removed", (name, NO_TYPE), edit)
    changed = {verdict.owner for verdict in edits}
    for owner in lineage.renamed.items():
        differs = owner in changed or judge.overall(owner, True) or judge.overall(owner, False)
        words = say(Words.TYPE_RENAMED if differs else Words.TYPE_ONLY_RENAMED, *map(Link, owner))
        yield Verdict("type-renamed", owner, Edit(words, new.types[owner[1]].origin))
    extracted = _extracted(old, new, lineage, edits)
    for name in lineage.fresh:
        node = new.types[name]
        if name in extracted:
            yield Verdict(
                "type-extracted", (NO_TYPE, name), Edit(say(Words.TYPES_EXTRACTED, Link(name)), node.origin)
            )
        else:
            edit = Edit(say(Words.TYPE_ADDED, Link(name)), node.origin, brought=[node])
            yield Verdict("type-added", (NO_TYPE, name), edit)


def _extracted(old: Schema, new: Schema, lineage: Lineage, changes: list[Verdict]) -> set[str]:
    """The new types that stand where an older type had the same thing written out."""
    if not lineage.fresh:
        return set()
    brought = {id(node) for verdict in changes for node in verdict.edit.brought}
    heirs = [name for _, name in lineage.survivors]
    lasting = gather(new, (new.types[name] for name in heirs), keywords.VALIDATION, brought)
    used = {node.ref for node in lasting if node.ref}.intersection(lineage.fresh)
    holders = {
        (node.origin.path, node.origin.pointer): name
        for name, node in new.definitions.items()
        if name not in heirs
    }
    edited = {name for verdict in changes for name in _edited_in(verdict, holders)}
    familiar = _familiar_nodes(old, new, lineage)
    edited |= {
        name for name in used if not familiar.issuperset(map(id, filter(_demands, new.types[name].walk())))
    }
    used -= {node.ref for verdict in changes if verdict.edit.name is None for node in verdict.edit.brought}
    references = {name: lineage.references[1][name] for name in holders.values()}
    return {name for name in used if edited.isdisjoint(reachable(references, [name]))}


def _familiar_nodes(old: Schema, new: Schema, lineage: Lineage) -> set[int]:
    """The ids of the nodes of NEW that demand nothing which a type that uses them did not have in OLD.

    An edit in one branch of a union may change no document, and so have no verdict.
    """
    familiar: set[int] = set()
    for was, now in lineage.survivors:
        if not lineage.references[1][now] <= old.types.keys():
            before = nodes_by_field(old, old.types[was], lambda *_: True)
            after = nodes_by_field(new, new.types[now], lambda _, name: name not in old.types)
            had = {(field, demand) for field, node in before for demand in _demands(node)}
            familiar.update(
                id(node) for field, node in after if all((field, each) in had for each in _demands(node))
            )
    return familiar


def _demands(node: Node) -> list[Hashable]:
    limits = keywords.ASSERTIONS.intersection(node) - {"type", "required", "const", "enum"}
    return [(keyword, identity(node[keyword])) for keyword in limits] + list(
        map(identity, listed_values(node))
    )


def placed_annotations(
    verdicts: list[Verdict], old: Schema, new: Schema, lineage: Lineage, is_binding: Callable[[str], bool]
) -> Iterator[Verdict]:
    """The verdicts, but what a type says of itself is no edit to one that starts or stops using it."""
    roots = {
        (node.origin.file, node.origin.pointer): name
        for side in (old, new)
        for name, node in side.types.items()
    }
    misread = _misread(verdicts, old, new, is_binding)
    for verdict in (each for each in verdicts if id(each) not in misread):
        edit = verdict.edit
        places = filter(None, (edit.place, edit.former))
        lenders = [roots.get((each.file, each.pointer.rpartition("/")[0])) for each in places]
        if not edit.annotation or is_binding(edit.annotation) or {None, *verdict.owner} & set(lenders):
            yield verdict
        elif verdict.rule == UNKNOWN_KEYWORD and not edit.former and lenders[0] in lineage.fresh:
            yield replace(verdict, owner=(NO_TYPE, lenders[0] or NO_TYPE), spot=None)
        elif verdict.spot and edit.annotation not in ("title", "description", "$comment"):
            yield verdict


def _misread(
    verdicts: list[Verdict], old: Schema, new: Schema, is_binding: Callable[[str], bool]
) -> set[int]:
    """The ids of the verdicts on annotations and unknown keywords that state an edit which nobody made."""
    if not any(verdict.edit.annotation for verdict in verdicts):
        return set()
    nodes = [group_by(all_nodes(side), lambda node: node.origin.pointer) for side in (old, new)]
    holders = {
        node.origin: name
        for side in (old, new)
        for name in side.types
        for node in nodes_by_definition(side)[name]
    }
    reshaped = {verdict.owner for verdict in verdicts if verdict.lost or verdict.gained}
    found = set()
    for verdict in verdicts:
        edit, spot, keyword = verdict.edit, verdict.spot, verdict.edit.annotation
        if not (keyword and (place := edit.place or edit.former)):
            continue
        around = Place(place.file, place.pointer.rpartition("/")[0])
        ours, theirs = (each.get(around.pointer, []) for each in (nodes[::-1] if edit.place else nodes))
        holder = holders.get(around, verdict.type_name)
        is_lent = holder not in verdict.owner and not is_binding(keyword)
        if unread := [
            node.unread[keyword] for node in ours if node.origin == around and keyword in node.unread
        ]:
            # The text is the same, and the other side can read it, by its dialect or a file that it has.
            read = (
                node.written for node in theirs if node.written is not True and keyword not in node.unread
            )
            is_false = any(each and keyword in each and each[keyword] in unread for each in read)
            if spot and not (edit.place and edit.former):
                # Or it has the same in a union of one branch, which is no choice.
                unions = (spot.pair.old if edit.place else spot.pair.new).written(*UNIONS)
                lone = (each.children[0].unread for each in unions if len(each.children) == 1)
                is_false |= any(keyword in each and each[keyword] in unread for each in lone)
        elif verdict.rule == UNKNOWN_KEYWORD:
            # Among branches that could not be matched, another type's keyword has no counterpart.
            is_false = is_lent and verdict.owner in reshaped and (not spot or spot.pair.rough)
            is_false = is_false and (holder in old.types or around != new.types[holder].origin)
        else:
            # A base that comes or goes has words of its own for a property, and those that were there stay.
            is_false = is_lent and verdict.rule == "wording-changed" and not (edit.place and edit.former)
            has_own = bool(spot and spot.pair.old.written(keyword) and spot.pair.new.written(keyword))
            is_false &= has_own or (holder in old.types and holder in new.types)
        if is_false:
            found.add(id(verdict))
    return found


def _edited_in(verdict: Verdict, holders: dict[tuple[Path | None, str], str]) -> Iterator[str]:
    """Of the `holders`, given by file and pointer, those that the edit lies in."""
    places = [verdict.edit.place] if verdict.edit.place else []
    if verdict.spot and not places:
        places = [part.origin for part in verdict.spot.pair.new.parts]
    for place in places:
        steps = place.pointer.split("/")
        around = ((place.path, "/".join(steps[:end])) for end in range(len(steps), 0, -1))
        yield from [holders[each] for each in around if each in holders][:1]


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
