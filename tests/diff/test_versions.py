"""A constant or an address that names the version may change with each release."""

import json
from dataclasses import replace

import pytest

from specmill.diff.version_fields import version_fields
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
from tests.schema.inline import schema_from_value
from tests.support import commit_all, git, write_tree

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
        tuple(obj(spec=ref("V"), least=ref("V")) | defs(V=enum(version)) for version in ("1.0", "1.1")),
        tuple(obj("spec", spec=enum(version) | {"maxLength": 3}) for version in ("1.9", "1.10")),
        tuple(obj(spec=STR) | when(props(spec=enum(version)), has("id")) for version in ("1.0", "1.1")),
    ],
)
def test_any_other_edit_to_a_version_field_counts(old, new):
    assert diff(old, new, **SETTING).bump == "major"


def test_a_counterexample_has_the_version_of_the_side_that_accepts_it():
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


@pytest.mark.parametrize(
    ("old", "new", "is_gone"),
    [
        ("1.0/a.json", "1.1.0-rc.2/a.json#", False),
        ("v1.0.0/a.json", "draft/a.json", False),
        ("2025-01-02/a.json", "next/a.json", False),
        ("a-1.2b.schema.json", "a-1.3.schema.json", False),
        ("v1/a", "v2beta1/a", False),
        ("3/a.json", "4/a.json", False),
        ("a.json", "0.6.0-draft/a.json", False),
        ("1.0/a.json", "1.1/b.json", True),
        ("1.0/old/a.json", "1.1/new/a.json", True),
        ("sha-256.json", "sha-512.json", True),
        ("rfc/3339/a.json", "rfc/9557/a.json", True),
        ("1.0/a.json", None, True),
        (None, "1.0/a.json", False),
    ],
)
def test_an_address_is_gone_if_more_than_its_version_differs(old, new, is_gone):
    sides = (obj(a=STR) | ({"$id": f"https://example.org/{path}"} if path else {}) for path in (old, new))
    assert rules(diff(*sides)) == ["address-removed"] * is_gone


def schema_file(name, title):
    return obj() | {"$id": f"https://example.org/{name}", "title": title}


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"moved/b.json": schema_file("moved/b.json", "B")}, ("address-removed", "moved/b.json", None)),
        ({}, ("type-removed", "b.json", "v1:s/b.json")),
    ],
)
def test_a_file_that_moves_loses_its_address_and_one_that_goes_is_shown_where_it_was(
    specmill, tmp_path, files, found
):
    write_tree(tmp_path / "s", {f"{name}.json": schema_file(f"{name}.json", name.upper()) for name in "abc"})
    commit_all(tmp_path)
    git(tmp_path, "tag", "v1")
    (tmp_path / "s/b.json").unlink()
    write_tree(tmp_path / "s", files)
    (change,) = json.loads(specmill("diff", "v1:s", "s", "--format=json").stdout)["changes"]
    (site,) = change["sites"]
    assert (change["rule"], site["file"], site.get("commit_file")) == found


def test_a_constant_that_is_accepted_in_one_type_still_breaks_another():
    old, new = (
        defs(Trial=stamped(version), Order=one_of(stamped(version), STR, INT)) for version in ("1.0", "1.1")
    )
    assert diff(old, new, unstable=["Trial"]).bump == "major"


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (("x", "y"), ("y", "x"), ["address-removed"] * 2),
        (("v1/x", "v2/x"), ("y", "v2/x"), ["address-removed"]),
        (("v1/x", "v1/y"), ("v2/x", "v2/y"), []),
    ],
)
def test_another_file_does_not_keep_an_address(specmill, tmp_path, old, new, found):
    for side, addresses in (("old", old), ("new", new)):
        files = {f"{name}.json": schema_file(each, name) for name, each in zip("AB", addresses, strict=True)}
        write_tree(tmp_path / side, files)
    changes = json.loads(specmill("diff", "old", "new", "--format=json").stdout)["changes"]
    assert [change["rule"] for change in changes] == found


@pytest.mark.parametrize("others", [{}, {"b.json": obj()}])
def test_the_wording_of_a_file_that_only_holds_definitions_is_compared(specmill, tmp_path, others):
    for side in ("old", "new"):
        write_tree(tmp_path / side, {"a.json": defs(Id=STR) | {"description": side}} | others)
    changes = json.loads(specmill("diff", "old", "new", "--format=json").stdout)["changes"]
    assert [change["rule"] for change in changes] == ["wording-changed"]


@pytest.mark.parametrize(
    ("base", "derived", "bump"), [("1.0", "1.1", "major"), ("1.1", "1.0", "major"), ("1.1", "1.1", "none")]
)
@pytest.mark.parametrize("pin", [stamped, lambda version: obj("meta", meta=stamped(version))])
def test_a_version_that_a_type_and_its_base_disagree_on_is_a_break(pin, base, derived, bump):
    def schema(first, second):
        return defs(Record=pin(first), Order=all_of(ref("Record")) | pin(second))

    assert diff(schema("1.0", "1.0"), schema(base, derived), **SETTING).bump == bump


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("mail-draft.json", "mail.json", ["address-removed"]),
        ("mail-draft.json", "mail-latest.json", ["address-removed"]),
        ("mail-1.2.json", "mail-draft.json", []),
        ("1.2/mail-draft.json", "1.x/mail-draft.json", []),
    ],
)
def test_a_word_in_a_file_name_is_a_version_only_opposite_a_number(old, new, found):
    assert rules(diff(*(obj() | {"$id": f"https://example.org/{each}"} for each in (old, new)))) == found


def test_a_definition_that_moves_to_another_file_is_named(specmill, tmp_path):
    write_tree(tmp_path / "old", {"a.json": obj() | defs(Id=STR), "b.json": INT})
    write_tree(tmp_path / "new", {"a.json": obj(), "b.json": INT | defs(Id=STR)})
    report = specmill("diff", "old", "new").stdout
    assert "Bump: patch" in report
    assert "a.json#/$defs/Id became b.json#/$defs/Id" in report
    assert "Nobody must act" not in report
