import pytest

from specmill.diff.manual import rules_page
from specmill.diff.rules import RULES
from tests.diff.pairs import diff
from tests.support import PROJECT


@pytest.mark.parametrize("name", RULES)
def test_each_documented_rule_fires_on_its_example(name):
    rule = RULES[name]
    report = diff(rule.before, rule.after)
    (change,) = (change for change in report.changes if change.rule == name)
    assert change.level == report.bump == rule.level
    assert change.witness or rule.level != "major" or rule.breaks_code or "referrers" in change.breaks
    assert ("code" in change.breaks) == rule.breaks_code


def test_the_reference_page_is_fresh():
    page = PROJECT / "docs/en/develop/reference/diff-rules.md"
    assert page.read_text(encoding="utf-8") == rules_page()
