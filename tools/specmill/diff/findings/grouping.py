"""Groups verdicts, so that one change is one finding however many places it was made in."""

from collections.abc import Hashable
from dataclasses import replace

from specmill.core.phrases import Phrase, Text, say
from specmill.diff.findings.places import requirers
from specmill.diff.groups import group_by
from specmill.diff.judging.verdicts import Verdict
from specmill.diff.report import PROMISED
from specmill.diff.rules import REQUIRING_RULES
from specmill.diff.sentences import Words, all_of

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
