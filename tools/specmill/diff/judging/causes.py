"""Groups verdicts by their cause, so that one change is one finding."""

from collections.abc import Hashable, Iterable

from specmill.diff.judging.judge import Verdict
from specmill.diff.render import listed
from specmill.schema.values import brief

SUMMED_UP = ("wording-changed", "respelled")
"""The rules with one finding for the whole schema."""

_MOST_SUBJECTS = 12
_LISTABLE = {"property-added": "added", "property-removed": "removed"}


def by_cause(verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    groups: dict[Hashable, list[Verdict]] = {}
    for number, group in enumerate(_same_edit(verdicts)):
        # With no witness to show for each, the properties that came to or left the same objects are one list.
        is_listable = group[0].rule in _LISTABLE and not any(verdict.lost for verdict in group)
        groups.setdefault((group[0].rule, *_subjects(group)) if is_listable else number, []).extend(group)
    return list(groups.values())


def _same_edit(verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    """Joins the verdicts that come from one place in a file, or from one edit made to several copies."""
    groups: list[list[Verdict]] = []
    by_key: dict[Hashable, list[Verdict]] = {}
    for verdict in verdicts:
        last = next((step for step in reversed(verdict.steps) if step[:1] == "." and step != ".*"), "")
        causes = (None,) if verdict.rule in SUMMED_UP else (verdict.former or verdict.place, last)
        keys = [(verdict.rule, verdict.words, cause) for cause in causes]
        group = next((by_key[key] for key in keys if key in by_key), None)
        if group is None:
            groups.append(group := [])
        group.append(verdict)
        by_key.update(dict.fromkeys(keys, group))
    return groups


def _subjects(group: list[Verdict]) -> list[str]:
    ways = (each.owner[1] + ("" if each.rule in SUMMED_UP else "".join(each.steps)) for each in group)
    return list(dict.fromkeys(ways))


def sentence(group: list[Verdict]) -> str:
    rule, words = group[0].rule, group[0].words
    if rule in _LISTABLE and len(names := list(dict.fromkeys(brief(each.about) for each in group))) > 1:
        words = f"the properties {listed(names, len(names))} were {_LISTABLE[rule]}"
    return f"{listed(_subjects(group), 3 if rule in SUMMED_UP else _MOST_SUBJECTS)}: {words}."
