"""Groups verdicts, so that one change is one finding however many places it was made in.

Says of something that was removed whether it had been deprecated, and since which release.

Makes a `Change` of a group of verdicts.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import TypeAlias

from specmill.core.files import relative_name
from specmill.core.findings import SpecmillError
from specmill.core.phrases import Code, Phrase, Span, Text, plain, say
from specmill.diff.edits.views import UNIONS
from specmill.diff.judge import Judge
from specmill.diff.lineage import Lineage, all_nodes, nodes_by_definition, way_to
from specmill.diff.places import Declarations, place_of, requirers
from specmill.diff.report import PROMISED, Change, ChangeSite, WireName, Witness, group_by
from specmill.diff.rules import (
    REQUIRING_RULES,
    UNPLACED_RULES,
    Remark,
    Words,
    all_of,
    place_in_words,
    shortened,
)
from specmill.diff.sides import folder_of
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import Unknown
from specmill.diff.verdicts import Undone, Verdict
from specmill.schema.model import Node, Schema, gather, listed_values, properties_of, tags_of
from specmill.schema.values import Json, identity

MOST_ALIKE = 20
MOST_ALIKE_PATCHES = 5
"""More findings of one kind than these are folded into one."""

_LISTS = {
    "type-removed": Words.TYPES_REMOVED,
    "type-added": Words.TYPES_ADDED,
    "type-extracted": Words.TYPES_EXTRACTED,
    "property-added": Words.PROPERTIES_ADDED,
    "property-removed": Words.PROPERTIES_REMOVED,
    "alternatives-narrowed": Words.NO_LONGER_ACCEPTS,
    "alternatives-widened": Words.NOW_ACCEPTS,
    "open-set-joined": Words.JOINED,
    "open-set-left": Words.LEFT,
}
"""The rules whose edits make one list when they were made in the same places, with its template."""


def by_cause(verdicts: list[Verdict]) -> list[list[Verdict]]:
    """The verdicts of each finding: the same edit in several places, or a list of edits in the same ones."""

    def list_key(group: list[Verdict]) -> Hashable:
        first = group[0]
        if first.rule not in _LISTS or first.words.template in (Words.NOW_LIMITED, Words.NO_LONGER_LIMITED):
            return id(group)
        places = (
            (each.type_name, *(route.label for route in each.spot.routes if route.label))
            for each in group
            if each.spot
        )
        return _effects(first), frozenset(places)

    same_edit = group_by(
        _with_required_additions(verdicts), lambda verdict: (_effects(verdict), verdict.words)
    ).values()
    return [_joined(groups) for groups in group_by(same_edit, list_key).values()]


def folded(groups: list[list[Verdict]]) -> list[tuple[Phrase, list[Verdict], bool]]:
    """For each finding its sentence, its verdicts, and whether it folds many edits that differ in detail."""
    findings: list[tuple[Phrase, list[Verdict], bool]] = []
    for alike in group_by(groups, _likeness).values():
        first = alike[0][0]
        if len(alike) <= (MOST_ALIKE_PATCHES if first.level == "patch" else MOST_ALIKE):
            findings += ((_sentence(group), group, False) for group in alike)
        elif first.rule == "wording-changed":
            findings.append((say(Words.WORDING), _joined(alike), True))
        else:
            sentence = say(Words.FOLDED, _sentence(alike[0]), Text(str(len(alike) - 1)))
            findings.append((sentence, _joined(alike), True))
    return findings


def _with_required_additions(verdicts: list[Verdict]) -> list[Verdict]:
    """A new property that another edit makes required, as in a base type, is one more place of that edit."""
    requiring = (each for each in verdicts if each.rule in REQUIRING_RULES)
    by_name = group_by(requiring, lambda verdict: verdict.edit.name)
    kept, moved = [], []
    for verdict in verdicts:
        is_harmless = verdict.rule == "property-added" and not verdict.breaks
        namesakes = by_name.get(verdict.edit.name, []) if is_harmless else []
        own = requirers(verdict) if namesakes else set()
        if cause := next((each for each in namesakes if requirers(each) & own), None):
            edit = replace(verdict.edit, words=cause.words)
            moved.append(replace(cause, owner=verdict.owner, spot=verdict.spot, edit=edit))
        else:
            kept.append(verdict)
    return kept + moved


def _effects(verdict: Verdict) -> Hashable:
    """Verdicts share a finding only if a reader would do the same about each."""
    promised = tuple(each for each in verdict.breaks if each in PROMISED[verdict.compatibility])
    return verdict.rule, verdict.level, verdict.breaks, promised, verdict.accepted, verdict.remarks


def _likeness(group: list[Verdict]) -> Hashable:
    first = group[0]
    return _effects(first), None if first.level == "patch" or first.rule in _LISTS else first.words.template


def _sentence(group: list[Verdict]) -> Phrase:
    sentences = list(dict.fromkeys(verdict.words for verdict in group))
    if len(sentences) == 1:
        return sentences[0]
    return say(_LISTS[group[0].rule], all_of(each.parts[0] for each in sentences))


def _joined(groups: list[list[Verdict]]) -> list[Verdict]:
    return [verdict for group in groups for verdict in group]


Earlier: TypeAlias = tuple[str, Callable[[], Schema]]
"""The name of a release, and a function that reads its schema."""

_SAYS_DEPRECATED = re.compile(r"(?:^|[.!:] +|[@(\[*])deprecated\b", re.IGNORECASE | re.MULTILINE)
"""Before 2019-09 there was no keyword, so many schemas start a sentence of the description with the word."""


class Deprecations:
    """What OLD marks as deprecated. `earlier` has OLD's own release and those before it, the newest first."""

    def __init__(self, old: Schema, earlier: Sequence[Earlier]) -> None:
        self._old, self._earlier = old, earlier
        self._marks = _marks(old)
        self._marks_in = cache(self._read_marks)

    def remarked(self, verdict: Verdict) -> Verdict:
        """The verdict, with a remark if it removes a type, a property or a named alternative."""
        taken = verdict.edit.taken
        if not taken:
            return verdict
        parts = [gather(self._old, [node], {"allOf"}) for node in taken]
        marks = [[self._marks[id(part)] for part in each if id(part) in self._marks] for each in parts]
        # The nodes of a property describe one thing, but each branch of a union is a thing of its own.
        if any(marks) if verdict.edit.name is not None else all(marks):
            return replace(verdict, remarks=(self._since([set(each) for each in marks if each]),))
        is_named = verdict.effect == "removed" or any(map(_has_name, taken))
        if is_named and not any(_mentions_deprecation(part) for each in parts for part in each):
            return replace(verdict, remarks=(say(Remark.WAS_NOT_DEPRECATED),))
        return verdict

    def _since(self, marks: list[set[Hashable]]) -> Phrase:
        since = None
        for index, (name, _) in enumerate(self._earlier):
            if any(each.isdisjoint(self._marks_in(index)) for each in marks):
                break
            since = name
        return say(Remark.WAS_DEPRECATED_SINCE, Text(since)) if since else say(Remark.WAS_DEPRECATED)

    def _read_marks(self, index: int) -> set[Hashable]:
        try:
            return set(_marks(self._earlier[index][1]()).values())
        except SpecmillError:
            return set()  # `check` reports a release that cannot be read. It must not stop this diff.


def _has_name(branch: Node) -> bool:
    return bool(branch.ref or "const" in branch or "properties" in branch or "title" in branch)


def _mentions_deprecation(node: Node) -> bool:
    """In any words, or by a keyword such as `x-deprecated`. "Was not deprecated" could then be false."""
    written = node.written if isinstance(node.written, dict) else {}
    texts = [node.get("title", ""), node.get("description", ""), *(key for key in written if written[key])]
    return any("deprecat" in text.lower() for text in texts)


def _marks(schema: Schema) -> dict[int, Hashable]:
    """For each deprecated node, by its id, a key that is the same in every release."""
    return {
        id(node): (name, way_to(node, nodes[0]), node.ref, identity(listed_values(node)))
        for name, nodes in nodes_by_definition(schema).items()
        for node in nodes
        if "deprecated" in node or _SAYS_DEPRECATED.search(node.get("description", ""))
    }


_MOST_SUBJECTS = 6
_MOST_PLACES = 2
_ENCLOSING = ("alternatives-narrowed", "condition-narrowed", "contains-narrowed", "property-constrained")

_Shown: TypeAlias = Witness | Unknown | None


class ChangeWriter:
    """Adds to the verdicts their witnesses, their places and the types that they reach."""

    def __init__(
        self, old: Schema, new: Schema, lineage: Lineage, judge: Judge, verdicts: Sequence[Verdict]
    ) -> None:
        """`verdicts` are those of all findings."""
        self._losses = [
            each for each in verdicts if each.spot and (each.lost or each.rule == "property-added")
        ]
        self._old, self._new, self._lineage, self._judge = old, new, lineage, judge
        self._declarations = Declarations(Solver(judge.logic))

    def change(self, sentence: Phrase, verdicts: list[Verdict], is_folded: bool) -> Change:
        """One finding. If it `is_folded`, each of its places says what changed there."""
        first = verdicts[0]
        lost, gained = self._documents(verdicts)
        promised = PROMISED[first.compatibility]
        proofs = [
            each for whom, each in (("senders", lost), ("receivers", gained)) if each and whom in promised
        ]
        # A name that leaves the code is a break with no need of proof.
        needs_proof = bool(proofs) and "code" not in first.breaks
        undecided = needs_proof and not any(isinstance(each, Witness) for each in proofs)
        remarks = (*first.remarks, *_doubts(lost, gained, proofs, undecided))
        sites = tuple(dict.fromkeys(self._site(each, is_folded) for each in verdicts))
        return Change(
            level=first.level,
            rule=first.rule,
            pointer=first.pointer,
            message=_message(first.rule, sentence, sites, remarks),
            affects=self._affected(verdicts, only_if_lost=needs_proof and proofs == [lost]),
            undecided=undecided,
            witness=lost if isinstance(lost, Witness) else None,
            gained=gained if isinstance(gained, Witness) else None,
            sites=sites,
            breaks=first.breaks,
            accepted=first.accepted,
            compatibility=first.compatibility,
            sentence=sentence,
            remarks=remarks,
            gone=_wire_names(self._old, self._new, verdicts, gone=True),
            new=_wire_names(self._new, self._old, verdicts, gone=False),
        )

    def _documents(self, verdicts: list[Verdict]) -> tuple[_Shown, _Shown]:
        """The document that is lost and the one that is gained, as far as the finding shows them."""
        first, witnesses = verdicts[0], self._judge.witnesses
        lost = (
            witnesses.best(verdicts, True, self._others_undone(verdicts))
            if "senders" in first.breaks
            else None
        )
        # As the only document under a break, one that became valid would mislead, unless it is the proof.
        misleads = (
            first.level == "major" and first.compatibility == "backward" and not isinstance(lost, Witness)
        )
        gained = (
            witnesses.best(verdicts, lost=False) if "receivers" in first.breaks and not misleads else None
        )
        return lost, gained

    def _others_undone(self, verdicts: list[Verdict]) -> Undone | None:
        """NEW without the edits of other findings, where this one holds subschemas that they may lie in."""
        own = set(map(id, verdicts))
        others = (
            [each for each in self._losses if id(each) not in own] if verdicts[0].rule in _ENCLOSING else []
        )
        return Undone(self._judge.sides, self._lineage, others, True, lambda *_: False) if others else None

    def _affected(self, verdicts: list[Verdict], only_if_lost: bool) -> tuple[str, ...]:
        owners = dict.fromkeys(each.owner for each in verdicts)
        is_local = verdicts[0].level == "patch" or "referrers" in verdicts[0].breaks
        users = [] if is_local else self._lineage.users(owners)
        if only_if_lost and any(self._judge.overall(each, True) for each in owners):
            users = [each for each in users if self._judge.overall(each, True)]
        return tuple(dict.fromkeys(new or old for old, new in (*owners, *users) if new or old))

    def _site(self, verdict: Verdict, is_folded: bool) -> ChangeSite:
        new = self._new
        place = verdict.edit.place or (verdict.spot.pair.new.place if verdict.spot else verdict.edit.former)
        # A place inside a standard metaschema has no file of its own.
        if not (place and place.file):
            place = new.types.get(verdict.type_name, new.root).origin
        file = place.file or new.files[0]
        is_gone = place is verdict.edit.former
        edited = place_of(verdict)
        # The sentence names the property that the edit is about, so the label does not.
        labelled = edited.way if verdict.edit.name is None else edited.way[:-1]
        return ChangeSite(
            verdict.type_name or None,
            next(iter(verdict.path), None),
            verdict.pointer,
            relative_name(file.path, folder_of(new.version)),
            place.line or 1,
            verdict.path,
            verdict.effect,
            plain(place_in_words(verdict.type_name or "#", labelled)),
            verdict.words if is_folded else None,
            edited.way,
            *self._declarations.around(verdict, edited),
            file.shown.as_posix() if is_gone and file.shown != file.path else None,
        )


def _doubts(
    lost: _Shown, gained: _Shown, proofs: list[Witness | Unknown], undecided: bool
) -> Iterator[Phrase]:
    """Why the finding has no document, if that is for want of an answer."""
    if undecided and isinstance(proofs[0], Unknown):
        yield say(Remark.UNDECIDED, proofs[0].reason)
    elif not proofs and isinstance(lost, Unknown):
        yield say(Remark.UNDECIDED, lost.reason)
    elif not proofs and isinstance(gained, Unknown):
        yield say(Remark.NONE_GAINED, gained.reason)


def _message(rule: str, sentence: Phrase, sites: Sequence[ChangeSite], remarks: tuple[Phrase, ...]) -> str:
    text: Span = shortened(sentence, _MOST_SUBJECTS)
    if rule not in UNPLACED_RULES and sites[0].type:
        labels = all_of(Code(site.label or "") for site in sites)
        text = say(Words.PLACED, text, shortened(labels, _MOST_PLACES))
    return " ".join([f"{plain(text)}.", *map(plain, remarks)])


def _wire_names(schema: Schema, other: Schema, verdicts: list[Verdict], gone: bool) -> tuple[WireName, ...]:
    """The constant properties that the edits take away or bring, but for those that the other schema has."""
    names = []
    for verdict in verdicts:
        for name, (value, *more) in _tags(schema, verdict, gone):
            if not (more or isinstance(value, dict | list) or (name, identity(value)) in _constants(other)):
                names.append(WireName(name, value))
    return tuple(dict.fromkeys(names))


def _tags(schema: Schema, verdict: Verdict, gone: bool) -> Iterator[tuple[str, list[Json]]]:
    """The listed values of each property: in the types or branches that went or came, or the edited one."""
    edit, spot = verdict.edit, verdict.spot
    nodes = edit.taken if gone else edit.brought
    for node in nodes if edit.name is None else ():
        yield from tags_of(schema, gather(schema, [node], {"allOf"})).items()
    # A constant may lie deeper, as `error.code` does. A named type that is held there speaks for itself.
    for part in gather(schema, nodes, {"properties", "items", "allOf", *UNIONS}, stop_at=schema.types):
        yield from tags_of(schema, [part]).items()
    if spot and spot.routes and spot.routes[-1].name and verdict.rule == "enum-narrowed":
        before, after = (
            [value for part in view.parts for value in listed_values(part)]
            for view in (spot.pair.old, spot.pair.new)
        )
        if len(before) == len(after) == 1:
            yield spot.routes[-1].name, before if gone else after


@lru_cache(maxsize=2)
def _constants(schema: Schema) -> set[Hashable]:
    """Each value that the schema lists for a property, with that property's name."""
    return {
        (name, identity(value))
        for name, members in properties_of(all_nodes(schema)).items()
        for member in gather(schema, members, {"allOf", "anyOf", "oneOf"})
        for value in listed_values(member)
    }
