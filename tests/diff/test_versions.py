"""A constant or an address that names the version may change with each release."""

from dataclasses import replace

import pytest

from specmill.diff.judging.versions import version_fields
from specmill.schema.load import schema_from_value
from tests.diff.pairs import (
    INT,
    STR,
    all_of,
    defs,
    diff,
    enum,
    has,
    obj,
    one_of,
    props,
    ref,
    rules,
    tagged,
    when,
)

SETTING = {"version-fields": ["spec"]}


def stamped(version, *required, **properties):
    return obj("spec", *required, spec={"const": version}, **properties)


SPELLINGS = {
    "const": stamped,
    "enum": lambda version: obj(spec=enum(version) | {"default": version, "examples": [version]}),
    "number": lambda version: stamped(int(version[-1])),
    "named": lambda version: obj(spec=ref("Version")) | defs(Version={"const": version}),
    "with an example": lambda version: stamped(version) | {"examples": [{"spec": version}]},
    "tested": lambda version: stamped(version) | when(props(spec={"const": version}), has("id")),
    "in branches": lambda version: one_of(*(all_of(tagged(tag), stamped(version)) for tag in "ab")),
    "one for each type": lambda version: defs(A=stamped(f"a-{version}"), B=stamped(f"b-{version}")),
}


@pytest.mark.parametrize("case", SPELLINGS)
def test_a_new_value_of_a_version_field_is_no_change(case):
    old, new = map(SPELLINGS[case], ("1.0", "1.1"))
    assert diff(old, new).bump == "major"
    assert diff(old, new, **SETTING).bump == "none"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (obj(spec=enum("1.0", "1.1")), obj(spec=enum("1.1"))),
        (obj(spec=STR), obj(spec=enum("1.1"))),
        (obj(spec=enum("1.0")), obj("spec", spec=enum("1.1"))),
        (stamped("1.0", other=enum("1.0")), stamped("1.1", other=enum("1.1"))),
        (one_of(stamped(1), stamped(2)), one_of(stamped(2), stamped(3))),
        tuple(obj(spec=STR) | when(props(spec=enum(each)), has("id")) for each in ("1.0", "1.1")),
    ],
)
def test_any_other_edit_to_a_version_field_counts(old, new):
    assert diff(old, new, **SETTING).bump == "major"


def test_a_witness_has_the_version_of_the_side_that_accepts_it():
    (change,) = diff(stamped("1.0", "n", n=STR), stamped("1.1", "n", n=INT), **SETTING).changes
    shown = [(each.document["spec"], each.pointer) for each in (change.witness, change.gained)]
    assert shown == [("1.0", "/n"), ("1.1", "/n")]


@pytest.mark.parametrize(("size", "rule"), [(3, "property-added"), ("large", "property-in-use")])
def test_a_released_example_is_judged_apart_from_its_version(size, rule):
    examples = {"examples": [{"spec": "1.0", "size": size}]}
    report = diff(stamped("1.0") | examples, stamped("1.1", size=INT) | examples, **SETTING)
    assert rules(report) == [rule]


@pytest.mark.parametrize(
    ("constants", "is_recognised"),
    [
        ({"1.0.0": "1.0.0", "1.1.0-beta.1": "1.1.0-beta.1"}, True),
        ({"v1.0.0": "1.0", "v1.1.2": "1.1"}, True),
        ({"3.0": 3, "4.5": 4}, True),
        ({"1.0": "https://example.org/a-1.0.json", "1.1": "https://example.org/a-1.1.json"}, True),
        ({"2025-01-02": "2025-01-02", "2025-03-04": "2025-03-04"}, True),
        ({"2.0": "2.0", "2.0.1": "2.0"}, False),
        ({"1.0": "1.0", "1.1": "11.1"}, False),
        ({"1.0": "a", "1.1": "1.1"}, False),
        ({"1.0": "1.0"}, False),
    ],
)
def test_a_version_field_is_recognised_by_naming_each_release(constants, is_recognised):
    schemas = {name: schema_from_value(stamped(value, kind=enum("a"))) for name, value in constants.items()}
    releases = [replace(each, version=replace(each.version, name=name)) for name, each in schemas.items()]
    assert version_fields(releases) == ["spec"] * is_recognised
