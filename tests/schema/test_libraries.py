"""Our extensions of `jsonschema` and PyYAML still take effect after an upgrade."""

from pathlib import Path

import pytest
import yaml

from specmill.schema.jsonfile import parse_json
from specmill.schema.validation import find_violations
from tests.schema.inline import schema_from_value

DIGIT = r"^\d$"
"""Python's `re`, which `jsonschema` uses by itself, also matches "٣" with this."""


@pytest.mark.parametrize(
    ("written", "document", "expected"),
    [
        ({"pattern": DIGIT}, "٣", [("", "pattern")]),
        ({"patternProperties": {DIGIT: {"minimum": 2}}}, {"3": 1, "٣": 1}, [("/3", "minimum")]),
        (
            {"patternProperties": {DIGIT: {}}, "additionalProperties": {"minimum": 2}},
            {"٣": 1},
            [("/٣", "minimum")],
        ),
        (
            {"patternProperties": {DIGIT: {}}, "unevaluatedProperties": {"minimum": 2}},
            {"٣": 1},
            [("/٣", "minimum")],
        ),
        ({"prefixItems": [{}], "unevaluatedItems": {"minimum": 2}}, [1, 1], [("/1", "minimum")]),
        ({"multipleOf": 0.01}, 19.99, []),
        ({"uniqueItems": True}, [[1], [True], [1.0]], [("", "uniqueItems")]),
        (
            {"if": {}, "then": {"items": {"$ref": "#/$defs/A"}}, "$defs": {"A": {"not": {"const": 1}}}},
            [1],
            [("/0", "not")],
        ),
        ({"propertyNames": {"maxLength": 1}}, {"ab": 1}, [("/ab", "propertyNames")]),
    ],
)
def test_jsonschema_runs_our_keywords_and_says_where_they_fail(written, document, expected):
    violations = find_violations(schema_from_value(written), "Root", document)
    assert [(violation.pointer, violation.keyword) for violation in violations] == expected


def test_pyyaml_still_needs_our_loader_for_a_surrogate_pair_and_calls_it():
    text = r'a: "\ud83d\ude00"'
    with pytest.raises(yaml.YAMLError):
        yaml.load(text, yaml.CSafeLoader)
    assert parse_json(text.encode(), Path("a.yaml")).value == {"a": "😀"}
