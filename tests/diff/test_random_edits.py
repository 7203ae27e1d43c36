import json
import random
import re

import pytest

from specmill.diff.compare import compare
from specmill.schema.load import schema_from_value
from tests.diff import random_schemas

DOCUMENTS = [
    *random_schemas.SCALARS,
    *(random_schemas.document(random.Random(seed), 2 + seed % 2) for seed in range(1500)),
]


def check_edit(seed):
    old, new = random_schemas.edited_pair(random.Random(seed))
    report = compare(schema_from_value(old), schema_from_value(new))
    before, after = random_schemas.validators(old), random_schemas.validators(new)
    for change in report.changes:
        for witness, verdicts in ((change.witness, (True, False)), (change.gained, (False, True))):
            if witness:
                sides = (before[witness.type], after[witness.type])
                assert tuple(side.is_valid(witness.document) for side in sides) == verdicts, change

    broken = {
        name for change in report.changes if change.witness or change.undecided for name in change.affects
    }
    changed = {name for change in report.changes if change.level != "patch" for name in change.affects}
    additions = [change.message for change in report.changes if re.search("propert.* added", change.message)]
    declared = re.findall(r'"[^"]+"', " ".join(additions))
    for name in before.keys() - broken:
        for document in DOCUMENTS:
            was, stays = before[name].is_valid(document), after[name].is_valid(document)
            if was != stays:
                assert name in changed or (stays and broken), (name, document)
                assert stays or any(f"{key}:" in json.dumps(document) for key in declared), (name, document)
    return report


@pytest.mark.parametrize("batch", range(6))
def test_witnesses_are_true_and_no_document_refutes_a_compatible_verdict(batch):
    reports = [check_edit(seed) for seed in range(100 * batch, 100 * batch + 100)]
    assert {"major", "minor", "patch"} <= {report.bump for report in reports}
    assert not any(change.undecided for report in reports for change in report.changes)
