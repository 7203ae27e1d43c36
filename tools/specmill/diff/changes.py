"""Groups the verdicts, and makes a `Change` of each group.

One edit is one change, however many places it was made in. A change gets its counterexample, its places, the
types that it affects, and for a removal a remark on whether the thing had been deprecated.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain
from typing import TypeAlias

from specmill.core.files import relative_name
from specmill.core.findings import SpecmillError
from specmill.core.grouping import group_by
from specmill.core.phrases import Code, Phrase, Text, plain, say
from specmill.diff.edits import UNIONS
from specmill.diff.judge import Judge
from specmill.diff.lineage import Lineage, all_nodes, nodes_by_definition, steps_to, values_listed_in
from specmill.diff.places import Declarations, place_of, requiring_nodes
from specmill.diff.render import message_of
from specmill.diff.report import PROMISED, Change, ChangeSite, Counterexample, WireName
from specmill.diff.rules import REQUIRING_RULES, UNPLACED_RULES, Rule
from specmill.diff.sentences import Remark, Words, all_of, place_in_words, shortened
from specmill.diff.sides import folder_of
from specmill.diff.solver import Solver, Unknown
from specmill.diff.verdicts import Undone, Verdict
from specmill.schema.model import Node, Schema, gather, listed_values, properties_of, tags_of
from specmill.schema.values import Json, identity

MOST_ALIKE = 20
MOST_ALIKE_PATCHES = 5
"""More changes of one kind than these are folded into one."""

_MOST_SUBJECTS = 6
_MOST_PLACES = 2
_ENCLOSING_RULES = (
    Rule.ALTERNATIVES_NARROWED,
    Rule.CONDITION_NARROWED,
    Rule.CONTAINS_NARROWED,
    Rule.PROPERTY_CONSTRAINED,
)
"""The edits under these rules hold subschemas, in which the edits of other changes may lie."""
_SAYS_DEPRECATED = re.compile(r"(?:^|[.!:] +|[@(\[*])deprecated\b", re.IGNORECASE | re.MULTILINE)
"""Before 2019-09 there was no keyword, so many schemas start a sentence of the description with the word."""

Earlier: TypeAlias = tuple[str, Callable[[], Schema]]
"""The name of a release, and a function that reads its schema."""
_Outcome: TypeAlias = Counterexample | Unknown | None


class ChangeWriter:
    """Makes the changes of one report from its verdicts."""

    def __init__(self, lineage: Lineage, judge: Judge, verdicts: list[Verdict]) -> None:
        self._lineage, self._judge, self._verdicts = lineage, judge, verdicts
        self._declarations = Declarations(Solver(judge.logic))

    def changes(self) -> Iterator[Change]:
        """Yields a change for each cause, but folds many that are alike into one."""
        for alike in group_by(by_cause(self._verdicts), _fold_key).values():
            first = alike[0][0]
            if len(alike) <= (MOST_ALIKE_PATCHES if first.level == "patch" else MOST_ALIKE):
                yield from (self._change(_sentence(group), group, is_folded=False) for group in alike)
                continue
            sentence = say(Words.FOLDED, _sentence(alike[0]), Text(str(len(alike) - 1)))
            if first.rule is Rule.WORDING_CHANGED:
                sentence = first.rule.say()
            yield self._change(sentence, list(chain(*alike)), is_folded=True)

    def _change(self, sentence: Phrase, verdicts: list[Verdict], is_folded: bool) -> Change:
        """Makes one change. If it `is_folded`, each of its sites says what changed there."""
        first, old, new = verdicts[0], self._lineage.old, self._lineage.new
        lost, gained = self._counterexamples(verdicts)
        outcomes = (("senders", lost), ("receivers", gained))
        proofs = [proof for whom, proof in outcomes if proof and whom in PROMISED[first.compatibility]]
        # If generated code loses a name, the break needs no counterexample.
        needs_proof = bool(proofs) and "code" not in first.breaks
        undecided = needs_proof and not any(isinstance(proof, Counterexample) for proof in proofs)
        remarks = first.remarks
        if undecided and isinstance(proofs[0], Unknown):
            remarks += (say(Remark.UNDECIDED, proofs[0].reason),)
        elif not proofs and isinstance(lost, Unknown):
            remarks += (say(Remark.UNDECIDED, lost.reason),)
        elif not proofs and isinstance(gained, Unknown):
            remarks += (say(Remark.NONE_GAINED, gained.reason),)
        sites = tuple(dict.fromkeys(self._site(verdict, is_folded) for verdict in verdicts))
        is_placed = first.rule not in UNPLACED_RULES and sites[0].type
        places = shortened(all_of(Code(site.label or "") for site in sites), _MOST_PLACES)
        return Change(
            level=first.level,
            rule=str(first.rule),
            pointer=first.pointer,
            message=message_of(shortened(sentence, _MOST_SUBJECTS), places if is_placed else None, remarks),
            affects=self._affected(verdicts, only_if_lost=needs_proof and proofs == [lost]),
            undecided=undecided,
            witness=lost if isinstance(lost, Counterexample) else None,
            gained=gained if isinstance(gained, Counterexample) else None,
            sites=sites,
            breaks=first.breaks,
            accepted=first.accepted,
            compatibility=first.compatibility,
            sentence=sentence,
            remarks=remarks,
            gone=_wire_names(old, new, verdicts, gone=True),
            new=_wire_names(new, old, verdicts, gone=False),
        )

    def _counterexamples(self, verdicts: list[Verdict]) -> tuple[_Outcome, _Outcome]:
        """Finds a lost document if the change breaks senders, and a gained one if it breaks receivers."""
        first, best = verdicts[0], self._judge.counterexamples.best
        lost = best(verdicts, True, self._others_undone(verdicts)) if "senders" in first.breaks else None
        # Alone under a backward break, a gained document would be mistaken for the proof of that break.
        is_backward_break = first.level == "major" and first.compatibility == "backward"
        misleads = is_backward_break and not isinstance(lost, Counterexample)
        return lost, best(verdicts, False) if "receivers" in first.breaks and not misleads else None

    def _others_undone(self, verdicts: list[Verdict]) -> Undone | None:
        """Gives NEW without the edits of other changes, where those may lie within this one."""
        ours = set(map(id, verdicts))
        others = [
            verdict
            for verdict in (self._verdicts if verdicts[0].rule in _ENCLOSING_RULES else ())
            if id(verdict) not in ours
            and verdict.location
            and (verdict.lost or verdict.rule is Rule.PROPERTY_ADDED)
        ]
        return self._judge.undone(others, lost=True) if others else None

    def _affected(self, verdicts: list[Verdict], only_if_lost: bool) -> tuple[str, ...]:
        """Names the edited types, and then those that contain them.

        With `only_if_lost`, a containing type counts only if it lost documents too.
        """
        owners = dict.fromkeys(verdict.owner for verdict in verdicts)
        is_local = verdicts[0].level == "patch" or "referrers" in verdicts[0].breaks
        users = [] if is_local else self._lineage.with_users(owners)
        if only_if_lost and any(self._judge.overall(owner, True) for owner in owners):
            users = [user for user in users if self._judge.overall(user, True)]
        return tuple(dict.fromkeys(types.name for types in (*owners, *users) if types.name))

    def _site(self, verdict: Verdict, is_folded: bool) -> ChangeSite:
        new, edit, type_name = self._lineage.new, verdict.edit, verdict.owner.name
        place = edit.new_place or (verdict.location.pair.new.place if verdict.location else edit.old_place)
        # A place inside a standard metaschema has no file of its own.
        if not (place and place.file):
            place = new.types.get(type_name, new.root).origin
        file = place.file or new.files[0]
        edited = place_of(verdict)
        # The sentence names the property that the edit is about, so the label does not.
        labelled = edited.way if edit.name is None else edited.way[:-1]
        before, after = self._declarations.before_and_after(verdict, edited)
        return ChangeSite(
            type=type_name or None,
            property=next(iter(verdict.path), None),
            pointer=verdict.pointer,
            file=relative_name(file.path, folder_of(new.version)),
            line=place.line or 1,
            path=verdict.path,
            effect=verdict.effect,
            label=plain(place_in_words(type_name or "#", labelled)),
            detail=edit.sentence if is_folded else None,
            way=edited.way,
            before=before,
            after=after,
            commit_file=file.shown.as_posix()
            if place is edit.old_place and file.shown != file.path
            else None,
        )


def by_cause(verdicts: list[Verdict]) -> list[list[Verdict]]:
    """Groups the verdicts of each change: one edit in several places, or a list of edits in the same ones."""
    verdicts = _with_required_additions(verdicts)
    same_edit = group_by(verdicts, lambda verdict: (_consequences(verdict), verdict.edit.sentence))
    return [list(chain(*groups)) for groups in group_by(same_edit.values(), _list_key).values()]


def _with_required_additions(verdicts: list[Verdict]) -> list[Verdict]:
    """Merges the addition of a property into the edit that requires it, such as one to a base type."""
    requiring = group_by(
        (verdict for verdict in verdicts if verdict.rule in REQUIRING_RULES),
        lambda verdict: verdict.edit.name,
    )
    unmoved, moved = [], []
    for verdict in verdicts:
        is_harmless = verdict.rule is Rule.PROPERTY_ADDED and not verdict.breaks
        candidates = requiring.get(verdict.edit.name, []) if is_harmless else []
        nodes = requiring_nodes(verdict) if candidates else set()
        if cause := next((other for other in candidates if requiring_nodes(other) & nodes), None):
            edit = replace(verdict.edit, sentence=cause.edit.sentence)
            moved.append(replace(cause, owner=verdict.owner, location=verdict.location, edit=edit))
        else:
            unmoved.append(verdict)
    return unmoved + moved


def _consequences(verdict: Verdict) -> Hashable:
    """Makes a key that is equal for verdicts about which a reader would do the same."""
    return (
        verdict.rule,
        verdict.level,
        verdict.breaks,
        verdict.broken_promises,
        verdict.accepted,
        verdict.remarks,
    )


def _list_key(group: list[Verdict]) -> Hashable:
    """Makes a key that is equal for edits in the same places that one `list_sentence` can name together."""
    first = group[0]
    if not first.rule.entry.list_sentence or first.edit.sentence.template in (
        Words.NOW_LIMITED,
        Words.NO_LONGER_LIMITED,
    ):
        return id(group)
    places = (
        (verdict.owner.name, *(route.label for route in verdict.location.routes if route.label))
        for verdict in group
        if verdict.location
    )
    return _consequences(first), frozenset(places)


def _fold_key(group: list[Verdict]) -> Hashable:
    """Makes a key that is equal for changes which differ only in their details, and so can be folded."""
    first = group[0]
    any_sentence = first.level == "patch" or first.rule.entry.list_sentence
    return _consequences(first), None if any_sentence else first.edit.sentence.template


def _sentence(group: list[Verdict]) -> Phrase:
    sentences = list(dict.fromkeys(verdict.edit.sentence for verdict in group))
    if len(sentences) == 1:
        return sentences[0]
    return say(group[0].rule.entry.list_sentence, all_of(sentence.parts[0] for sentence in sentences))


def _wire_names(schema: Schema, other: Schema, verdicts: list[Verdict], gone: bool) -> tuple[WireName, ...]:
    """Collects the constant properties that the edits remove or add, unless `other` has them."""
    tags = (tag for verdict in verdicts for tag in _edited_tags(schema, verdict, gone))
    names = (
        WireName(name, value)
        for name, (value, *more) in tags
        if not (
            more or isinstance(value, dict | list) or (name, identity(value)) in _listed_by_property(other)
        )
    )
    return tuple(dict.fromkeys(names))


def _edited_tags(schema: Schema, verdict: Verdict, gone: bool) -> Iterator[tuple[str, list[Json]]]:
    """Yields each property with listed values in the removed or added nodes, or whose constant changed."""
    edit, location = verdict.edit, verdict.location
    nodes = edit.removed if gone else edit.added
    for node in nodes if edit.name is None else ():
        yield from tags_of(schema, gather(schema, [node], {"allOf"})).items()
    # A constant may lie deeper, as `error.code` does. A named type that is held there has its own verdict.
    for part in gather(schema, nodes, {"properties", "items", "allOf", *UNIONS}, stop_at=schema.types):
        yield from tags_of(schema, [part]).items()
    if location and location.routes and location.routes[-1].name and verdict.rule is Rule.ENUM_NARROWED:
        old, new = location.pair.old.values, location.pair.new.values
        if len(old) == len(new) == 1:
            yield location.routes[-1].name, old if gone else new


@lru_cache(maxsize=2)
def _listed_by_property(schema: Schema) -> set[Hashable]:
    """Collects each value that the schema lists for a property, with that property's name."""
    return {
        (name, identity(value))
        for name, members in properties_of(all_nodes(schema)).items()
        for value in values_listed_in(gather(schema, members, {"allOf", *UNIONS}))
    }


class Deprecations:
    """Says whether something that is removed had been deprecated, and since which release."""

    def __init__(self, old: Schema, earlier: Sequence[Earlier]) -> None:
        """`earlier` has OLD's own release and those before it, the newest first."""
        self._old, self._earlier = old, earlier
        self._keys = _deprecated_nodes(old)
        self._keys_in = cache(self._read_keys)

    def with_remark(self, verdict: Verdict) -> Verdict:
        """Adds the remark to a verdict that removes a type, a property or a named alternative."""
        removed = verdict.edit.removed
        if not removed:
            return verdict
        all_parts = [gather(self._old, [node], {"allOf"}) for node in removed]
        keys = [{self._keys[id(part)] for part in parts if id(part) in self._keys} for parts in all_parts]
        # The nodes of a property describe one thing, but each branch of a union is a thing of its own.
        if any(keys) if verdict.edit.name is not None else all(keys):
            return replace(verdict, remarks=(self._since(list(filter(None, keys))),))
        is_named = verdict.effect == "removed" or any(
            node.ref or node.keys() & {"const", "properties", "title"} for node in removed
        )
        if is_named and not any(map(_mentions_deprecation, chain(*all_parts))):
            return replace(verdict, remarks=(say(Remark.WAS_NOT_DEPRECATED),))
        return verdict

    def _since(self, keys_by_node: list[set[Hashable]]) -> Phrase:
        since = None
        for index, (name, _) in enumerate(self._earlier):
            if any(keys.isdisjoint(self._keys_in(index)) for keys in keys_by_node):
                break
            since = name
        return say(Remark.WAS_DEPRECATED_SINCE, Text(since)) if since else say(Remark.WAS_DEPRECATED)

    def _read_keys(self, index: int) -> set[Hashable]:
        _, read_schema = self._earlier[index]
        try:
            return set(_deprecated_nodes(read_schema()).values())
        except SpecmillError:
            return set()  # `check` reports a release that cannot be read. It must not stop this diff.


def _deprecated_nodes(schema: Schema) -> dict[int, Hashable]:
    """Gives each deprecated node, by its id, a key that is the same in every release."""
    return {
        id(node): (name, steps_to(node, nodes[0]), node.ref, identity(listed_values(node)))
        for name, nodes in nodes_by_definition(schema).items()
        for node in nodes
        if "deprecated" in node or _SAYS_DEPRECATED.search(node.get("description", ""))
    }


def _mentions_deprecation(node: Node) -> bool:
    """Looks for any mention, such as a keyword `x-deprecated`. "Was not deprecated" could then be false."""
    written = node.written if isinstance(node.written, dict) else {}
    texts = [node.get("title", ""), node.get("description", ""), *(key for key in written if written[key])]
    return any("deprecat" in text.lower() for text in texts)
