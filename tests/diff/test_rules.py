import pytest

from specmill.diff.rules import RULES
from tests.diff.pairs import diff


@pytest.mark.parametrize("name", RULES)
def test_each_documented_rule_fires_on_its_example(name):
    rule = RULES[name]
    report = diff(rule.before, rule.after)
    (change,) = (change for change in report.changes if change.rule == name)
    assert change.level == report.bump == rule.level
    assert change.witness or rule.level != "major" or rule.breaks_code or "referrers" in change.breaks
    assert ("code" in change.breaks) == rule.breaks_code
