"""Random edits, with every verdict held against a validator that shares no code with the diff."""

import random

import pytest

from specmill.core.phrases import plain
from specmill.diff.compare import compare
from specmill.diff.solver import terms
from specmill.repo.settings import CompatibilitySettings, DiffSettings
from tests.diff import random_schemas
from tests.schema.inline import schema_from_value

DOCUMENTS = [
    *random_schemas.SCALARS,
    *(random_schemas.document(random.Random(seed), 2 + seed % 2) for seed in range(800)),
]
SETTINGS = {
    "backward": DiffSettings(),
    "forward": DiffSettings(compatibility=CompatibilitySettings(forward=("*",))),
    "full": DiffSettings(compatibility=CompatibilitySettings(full=("*",))),
}


def names_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(names_in, value.values()))
    return set().union(*map(names_in, value)) if isinstance(value, list) else set()


def declared_names(report):
    return {
        site.path[-1]
        for change in report.changes
        for site in change.sites
        if site.effect == "added" and site.path
    }


def check_edit(old, new, mode):
    report = compare(schema_from_value(old), schema_from_value(new), SETTINGS[mode])
    before, after = random_schemas.validators(old), random_schemas.validators(new)
    for change in report.changes:
        for counterexample, verdicts in ((change.witness, (True, False)), (change.gained, (False, True))):
            if counterexample:
                sides = (before[counterexample.type], after[counterexample.type])
                assert tuple(side.is_valid(counterexample.document) for side in sides) == verdicts, change
                assert counterexample.reason == plain(counterexample.reason_parts)
        proofs = {
            "backward": [change.witness],
            "forward": [change.gained],
            "full": [change.witness, change.gained],
        }
        assert (change.level == "major") == (any(proofs[mode]) or "code" in change.breaks), change

    broken = {name for change in report.changes if change.level == "major" for name in change.affects}
    changed = {name for change in report.changes if change.level != "patch" for name in change.affects}
    declared = declared_names(report)
    for name in before.keys() - broken:
        for document in DOCUMENTS:
            was, stays = before[name].is_valid(document), after[name].is_valid(document)
            if was != stays:
                assert name in changed or (stays and broken and mode == "backward"), (name, document)
                is_allowed = (
                    mode == "backward" if stays else mode == "forward" or declared & names_in(document)
                )
                assert is_allowed, (name, document)
    return report


@pytest.mark.parametrize(
    ("batch", "mode"), list(enumerate(["backward", "backward", "backward", "forward", "forward", "full"]))
)
def test_counterexamples_are_true_and_no_document_refutes_a_compatible_verdict(batch, mode):
    pairs = (
        random_schemas.edited_pair(random.Random(seed)) for seed in range(100 * batch, 100 * batch + 100)
    )
    reports = [check_edit(*pair, mode) for pair in pairs]
    assert {"major", "patch"} <= {report.bump for report in reports}
    assert not any(change.undecided for report in reports for change in report.changes)


def test_splitting_a_union_by_its_tag_keeps_the_verdicts_true(monkeypatch):
    monkeypatch.setattr(terms, "LARGE_UNION", 2)
    for seed in range(40):
        check_edit(*random_schemas.tagged_pair(random.Random(seed)), "full" if seed % 2 else "backward")


def check_beside_unstable_types(old, new):
    """What the root loses even with the new definitions in place is its own break."""
    report = compare(schema_from_value(old), schema_from_value(new), DiffSettings(unstable=("A", "B")))
    sides = [random_schemas.validators(root)["Root"] for root in (old, old | {"$defs": new["$defs"]}, new)]
    waived = any(
        change.accepted and site.type == "Root" for change in report.changes for site in change.sites
    )
    for document in DOCUMENTS if report.bump != "major" and not waived else ():
        if [side.is_valid(document) for side in sides] == [True, True, False]:
            assert declared_names(report) & names_in(document), document
    return report


def test_an_unstable_type_hides_no_break_in_a_type_that_contains_it():
    reports = [
        check_beside_unstable_types(*random_schemas.edited_pair(random.Random(seed))) for seed in range(60)
    ]
    assert any(change.accepted for report in reports for change in report.changes)
