"""Compares two schemas by meaning."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from specmill.diff.changes import ChangeWriter, Deprecations, by_cause, folded
from specmill.diff.changes import Earlier as Earlier
from specmill.diff.files import (
    address_verdicts,
    embedded_address_verdicts,
    file_verdicts,
    move_verdicts,
    unwalked_keyword_verdicts,
)
from specmill.diff.judge import Judge, Remainder
from specmill.diff.lineage import NO_TYPE, Lineage
from specmill.diff.named_types import (
    open_set_verdicts,
    placed_annotations,
    stray_keyword_verdicts,
    type_verdicts,
)
from specmill.diff.policy import Policy
from specmill.diff.report import BUMPS, Change, Report
from specmill.diff.rules import RULES, UNKNOWN_KEYWORD
from specmill.diff.verdicts import Verdict
from specmill.diff.version_fields import Restamping, changed_constants
from specmill.repo.settings import DiffSettings
from specmill.schema.model import Schema

_DEFAULTS = DiffSettings()


def compare(
    old: Schema, new: Schema, settings: DiffSettings = _DEFAULTS, earlier: Sequence[Earlier] = ()
) -> Report:
    """What changed from `old` to `new`, and whom it breaks. It reads the examples of both.

    `earlier` has the release that `old` is, and those before it, the newest first. They are read only to
    say since when something that is removed had been deprecated.
    """
    report = _compare(old, new, settings, earlier, settings.version_fields)
    # A new constant rejects every old document, which would then pass for a witness of any other edit.
    of_constants = _constant_changes(old, new, report)
    if not of_constants:
        return report
    rest = _compare(old, new, settings, earlier, (*settings.version_fields, *of_constants))
    # A constant that cannot pass for a version is found twice.
    changes = {
        (each.rule, each.pointer, each.message): each
        for found in (*of_constants.values(), rest.changes)
        for each in found
    }
    # A waiver is idle only if it is so in both.
    warned = {warning.message for warning in report.warnings}
    warnings = tuple(warning for warning in rest.warnings if warning.message in warned)
    clearer = Report(_in_order(changes.values()), warnings)
    # The constant may have broken another type too, under another rule.
    return report if report.reaches("major") and not clearer.reaches("major") else clearer


def _constant_changes(old: Schema, new: Schema, report: Report) -> dict[str, list[Change]]:
    """By property, the findings on a constant that changed throughout the schema."""
    narrowed = [change for change in report.changes if change.rule == "enum-narrowed"]
    found = {
        field: [change for change in narrowed if any(site.pointer in pointers for site in change.sites)]
        for field, pointers in (changed_constants(old, new) if narrowed else {}).items()
    }
    return {field: changes for field, changes in found.items() if changes}


def _compare(
    old: Schema,
    new: Schema,
    settings: DiffSettings,
    earlier: Sequence[Earlier],
    version_fields: Sequence[str],
) -> Report:
    restamping = Restamping(old, new, version_fields)
    old = restamping.schema()
    lineage = Lineage(old, new)
    judge = Judge(old, new, lineage, restamping)
    remainder = Remainder(judge, lineage, new)
    verdicts = list(
        _edits(lineage, judge, has_one_file=len(old.version.files) == len(new.version.files) == 1)
    )
    open_sets = open_set_verdicts(old, new, verdicts)
    verdicts = [each for each in verdicts if not (each.owner in open_sets and (each.lost or each.gained))]
    verdicts += chain.from_iterable(open_sets.values())
    verdicts = list(map(remainder.in_heirs, verdicts))
    for lost in (True, False):
        verdicts = remainder.explained(verdicts, lost, open_sets)
    policy = Policy(settings, old, new, lineage)
    verdicts += list(stray_keyword_verdicts(lineage, judge, verdicts, policy.is_binding))
    # A type is not called unchanged just because a keyword in it had no place to be reported at.
    meaningful = [each for each in verdicts if each.rule == UNKNOWN_KEYWORD]
    verdicts = list(placed_annotations(verdicts, old, new, lineage, policy.is_binding))
    meaningful += (
        each for each in verdicts if each.level != "patch" or policy.is_binding(each.edit.annotation)
    )
    verdicts += type_verdicts(old, new, lineage, judge, meaningful)
    verdicts += address_verdicts(old, new, lineage)
    verdicts += embedded_address_verdicts(old, new, lineage)
    verdicts += move_verdicts(old, new, lineage)
    verdicts += list(unwalked_keyword_verdicts(old, new, verdicts))
    verdicts += file_verdicts(old, new, restamping, any_other=bool(verdicts))
    verdicts = list(map(Deprecations(old, earlier).remarked, verdicts))

    settled, warnings = policy.applied(verdicts)
    for lost in (True, False):
        # What is found may be waived in turn, and then hide a break in a type above it.
        while hidden := list(remainder.hidden(settled, lost, policy.mode_of, policy.unstable_pattern)):
            verdicts += hidden
            settled, warnings = policy.applied(verdicts)

    # The remainder may have found that a type which looked merely respelled means something else.
    edited = {verdict.owner for verdict in settled if verdict.rule != "respelled"}
    settled = [each for each in settled if not (each.is_respelling and each.owner in edited)]

    writer = ChangeWriter(old, new, lineage, judge, settled)
    changes = [writer.change(*finding) for finding in folded(by_cause(settled))]
    return Report(_in_order(changes), (*old.slips, *new.slips, *judge.warnings, *warnings))


def _in_order(changes: Iterable[Change]) -> tuple[Change, ...]:
    order = {rule: index for index, rule in enumerate(RULES)}
    return tuple(
        sorted(changes, key=lambda each: (BUMPS.index(each.level), each.undecided, order[each.rule]))
    )


def _edits(lineage: Lineage, judge: Judge, has_one_file: bool) -> Iterator[Verdict]:
    for owner in lineage.survivors:
        yield from judge.verdicts(owner)
    for was, now in lineage.roots:
        if now and not was:
            yield from judge.new_root(now)
        elif has_one_file and not (was or now):
            yield from judge.verdicts((NO_TYPE, NO_TYPE))
