from random import Random

import pytest

from specmill.schema.model import FastValidator
from specmill.schema.validation import find_violations, is_valid
from tests.schema.inline import schema_from_value
from tests.schema.random_input import random_document, random_schema


def tagged(kind, **properties):
    return {
        "type": "object",
        "properties": {"kind": {"const": kind}, **properties},
        "required": ["kind", *properties],
    }


SHAPES = {
    "oneOf": [{"$ref": "#/$defs/Circle"}, {"$ref": "#/$defs/Box"}, {"type": "null"}],
    "$defs": {
        "Circle": tagged("circle", r={"type": "number"}),
        "Box": tagged("box", w={"minimum": 0}, h=True),
    },
}
UNTAGGED = {
    "anyOf": [
        {"properties": {"a": True}, "required": ["a"]},
        {"properties": {"b": {"type": "null"}, "c": {"type": "null"}}},
    ]
}


@pytest.mark.parametrize(
    ("written", "document", "expected"),
    [
        (
            SHAPES,
            {"kind": "box", "w": -1},
            [
                ("/w", "Expected at least 0, found -1 (as Box)."),
                ("", 'Expected the property "h", found none (as Box).'),
            ],
        ),
        (SHAPES, {"kind": "cube"}, [("/kind", 'Expected "circle" or "box", found "cube".')]),
        (SHAPES, {"w": 1, "h": 1}, [("", 'Expected the property "kind", found none (as Box).')]),
        (SHAPES, 3, [("", "Expected an object or null, found the integer 3.")]),
        (UNTAGGED, {"b": None, "c": 1}, [("/c", "Expected null, found the integer 1 (as alternative 2).")]),
        (
            {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            {},
            [("", 'Expected the property "a" or the property "b", found none.')],
        ),
        (
            {"oneOf": [{"title": "A"}, {"title": "B"}]},
            1,
            [("", "Expected exactly one alternative to match, found that A and B do.")],
        ),
        ({"additionalProperties": False}, {"a/b": 1}, [("/a~1b", 'Expected no property "a/b", found 1.')]),
        (
            {"required": ["version"]},
            {"verison": 1},
            [("", 'Expected the property "version", found only "verison".')],
        ),
        (
            {"propertyNames": {"maxLength": 1}},
            {"ab": 1},
            [("/ab", 'Expected at most 1 character, found the name "ab".')],
        ),
        (
            {"properties": {"a": {"propertyNames": False}}},
            {"a": {"b": 1}},
            [("/a/b", 'Expected no value here, found the name "b".')],
        ),
        (
            {"contains": {"$ref": "#/$defs/A", "not": {}}, "$defs": {"A": {}}},
            [],
            [("", "Expected at least 1 of the items to match false, found [].")],
        ),
        ({"items": {"type": "string", "enum": ["a"]}}, ["a", 1], [("/1", 'Expected "a", found 1.')]),
        ({"uniqueItems": True}, [1, 2, 1.0], [("", "Expected distinct items, found 1 more than once.")]),
    ],
)
def test_what_is_reported(written, document, expected):
    violations = find_violations(schema_from_value(written), "Root", document)
    assert [(violation.pointer, violation.message) for violation in violations] == expected


def test_nested_unions_are_explained_at_depth():
    branches = [
        {"properties": {"next": {"$ref": "#"}, "kind": {"const": kind}}, "type": "object"} for kind in "abc"
    ]
    document = 1
    for _ in range(150):
        document = {"next": document, "kind": "c"}
    (violation,) = find_violations(schema_from_value({"anyOf": branches}), "Root", document)
    assert violation.pointer == "/next" * 150


def test_both_validators_agree_and_every_rejection_has_a_reason():
    accepted = 0
    for seed in range(250):
        rng = Random(seed)
        schema = schema_from_value(random_schema(rng))
        fast = FastValidator(schema)
        for document in (random_document(rng) for _ in range(20)):
            valid = is_valid(schema, "Root", document)
            assert (
                valid == fast.accepts("Root", document) == (not find_violations(schema, "Root", document))
            ), seed
            accepted += valid
    assert 500 < accepted < 4500
