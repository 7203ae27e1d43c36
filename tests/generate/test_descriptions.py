"""What an author writes in a schema reaches its readers."""

from itertools import count
from random import Random

import pytest

from specmill.core.phrases import plain
from specmill.generate.reference import build_reference
from specmill.generate.targets import render_outputs
from specmill.repo.settings import GenerateSettings
from specmill.schema import keywords
from tests.generate import tools
from tests.generate.tools import TEXT, record
from tests.schema.inline import schema_from_value
from tests.schema.random_input import random_schema

WORDS = {"description": "Words."}
NUMBER = {"type": "integer"}


def describe_all(schema, numbers):
    """Gives each subschema a description of its own."""
    if not isinstance(schema, dict):
        return
    for keyword, value in schema.items():
        if keyword in keywords.ONE_SCHEMA | keywords.SCHEMA_LIST:
            parts = value if isinstance(value, list) else [value]
        else:
            parts = value.values() if keyword in (*keywords.SCHEMA_MAP, "$defs") else []
        for part in parts:
            describe_all(part, numbers)
    schema["description"] = f"Text{next(numbers)}."


@pytest.mark.parametrize("seed", tools.SEEDS)
def test_every_description_appears_in_the_reference(seed):
    written = random_schema(Random(seed))
    describe_all(written, count())
    schema = schema_from_value(written)
    page = render_outputs(schema, GenerateSettings(outputs=("mdx",)))["schema.mdx"]
    nodes = [node for definition in (schema.root, *schema.definitions.values()) for node in definition.walk()]
    assert [node["description"] for node in nodes if node.get("description", "") not in page] == []


def row_of(field):
    return build_reference(schema_from_value(record(a=field)), []).entries[0].section.fields[0]


@pytest.mark.parametrize(
    ("field", "subject"),
    [
        ({"anyOf": [TEXT | WORDS, NUMBER]}, "as string"),
        ({"type": "array", "items": TEXT | WORDS}, "each item"),
        ({"type": "array", "prefixItems": [TEXT, TEXT | WORDS]}, "item 2"),
        ({"type": "object", "additionalProperties": {"items": WORDS}}, "each value, each item"),
        ({"type": "object", "patternProperties": {"^x-": WORDS}}, "a field whose name matches ^x-"),
        ({"if": TEXT, "else": WORDS}, "if the condition (the value is string) is not met"),
    ],
)
def test_a_description_says_which_part_it_is_about(field, subject):
    assert [(plain(detail.subject), detail.description) for detail in row_of(field).details] == [
        (subject, "Words.")
    ]


def test_a_field_that_others_refer_to_is_described_once():
    schema = schema_from_value(record(a=record(x=WORDS), b={"$ref": "#/properties/a"}))
    assert render_outputs(schema, GenerateSettings(outputs=("mdx",)))["schema.mdx"].count("Words.") == 1


def test_each_condition_keeps_its_own_words_for_a_field():
    cases = [
        {"if": record(["k"], k={"const": kind}), "then": record(n={"description": f"For {kind}."})}
        for kind in "ab"
    ]
    row = (
        build_reference(schema_from_value(record(k=TEXT) | {"allOf": cases}), []).entries[0].section.fields[1]
    )
    details = [(plain(detail.subject), detail.description) for detail in row.details]
    assert (row.description, details) == ("", [('if k is "a"', "For a."), ('if k is "b"', "For b.")])


@pytest.mark.parametrize(
    ("field", "sentences"),
    [
        (
            {"oneOf": [NUMBER | {"minimum": 1}, TEXT | {"pattern": "^a"}]},
            ["integer (at least 1) or string (matches ^a)"],
        ),
        ({"anyOf": [NUMBER | {"maximum": 5}, {"const": "all"}]}, ['integer (at most 5) or "all"']),
        ({"oneOf": [NUMBER, {"type": "number"}]}, ["the value must fit exactly one of the alternatives"]),
        ({"not": NUMBER | {"minimum": 1}}, ["the value is not integer (at least 1)"]),
        (
            TEXT | {"contentEncoding": "base64", "examples": ["YQ=="]},
            ["encoded as base64", 'for example "YQ=="'],
        ),
    ],
)
def test_limits_read_as_plain_words(field, sentences):
    assert list(map(plain, row_of(field).constraints)) == sentences


def test_they_reach_the_code_too():
    schema = record(
        gear={"oneOf": [{"const": "p", "description": "Parked."}, {"const": "d"}]},
        tags={"type": "array", "items": TEXT | {"description": "A tag."}, "examples": [["sample"]]},
        body={"oneOf": [record(a=TEXT) | {"description": "One way."}, TEXT], "contentEncoding": "base64"},
    )
    outputs = render_outputs(schema_from_value(schema))
    assert '| `"p"` | Parked. |\n| `"d"` |  |' in outputs["schema.mdx"]
    for name, text in outputs.items():
        shown = text.partition("_SUBSCHEMAS = ")[0]
        missing = [
            words for words in ("Parked.", "A tag.", "One way.", "sample", "base64") if words not in shown
        ]
        assert missing == [], name
