"""Grouping, counterexamples, limits and the stored form of a report."""

import json
import os
import subprocess
import sys

import msgspec
import pytest
from markdown_it import MarkdownIt

from specmill.diff.compare import compare
from specmill.diff.render import Remedy, as_markdown, remedies
from specmill.diff.report import Change, ChangeSite, Counterexample, Report
from specmill.diff.solver import solve
from specmill.release.record import upgrade_change
from specmill.repo.loose import version_at_path
from specmill.schema.load import read_schema
from tests.diff.pairs import (
    ARR,
    CLOSED,
    INT,
    NUM,
    OBJ,
    SEALED,
    STR,
    all_of,
    any_of,
    array,
    defs,
    diff,
    enum,
    has,
    integer,
    kind_is,
    no,
    obj,
    one_of,
    props,
    ref,
    rules,
    string,
    tagged,
    when,
)
from tests.schema.inline import schema_from_value
from tests.support import PROJECT, write_tree


def test_a_change_to_a_shared_type_is_one_change_with_every_type_it_breaks():
    def schema(*required):
        return defs(
            Skill=obj(endpoints=array(ref("Endpoint"))),
            Endpoint=obj(retry=ref("Retry")),
            Retry=obj(*required, tries=INT, wait=INT),
            Strict=all_of(ref("Retry"), has("wait")),
            Other=STR,
        )

    (change,) = diff(schema("tries"), schema("tries", "wait")).changes
    assert (change.rule, change.pointer) == ("required-added", "/$defs/Retry/required")
    assert change.affects == ("Retry", "Endpoint", "Skill")
    assert (change.witness.type, change.witness.document) == ("Retry", {"tries": 0})


def test_the_same_edit_to_several_copies_is_one_change():
    old, new = (defs(**{name: obj(*required, id=INT) for name in "ABC"}) for required in ([], ["id"]))
    (change,) = diff(old, new).changes
    assert change.message == '"id" is now required, in A, B and C.'
    assert [(site.type, site.property) for site in change.sites] == [("A", "id"), ("B", "id"), ("C", "id")]


def test_free_form_objects_that_move_to_a_poorer_type_are_one_change():
    value = any_of(ref("Map"), array(ref("Value")), {"type": ["string", "integer", "boolean"]})
    old = defs(Server=obj(logging=OBJ, hints=OBJ))
    new = defs(
        Server=obj(logging=ref("Map"), hints=ref("Map")),
        Map=OBJ | {"additionalProperties": ref("Value")},
        Value=value,
    )
    report = diff(old, new)
    assert rules(report) == ["type-narrowed", "type-added"]
    assert (
        report.changes[0].message
        == "No longer accepts floats and null, in Server.logging.* and Server.hints.*."
    )
    assert report.changes[0].witness.document == {"logging": {"x": 0.5}}


def test_a_property_of_a_base_type_is_shown_in_the_closed_type_that_extends_it():
    small, large = (ref("Base") | SEALED | defs(Base=base) for base in (obj(a=STR), obj(a=STR, b=STR)))
    (added,), (removed,) = diff(small, large).changes, diff(large, small).changes
    assert (added.rule, added.gained.type, added.gained.pointer) == ("property-added", "Root", "/b")
    assert (removed.rule, removed.witness.type, removed.witness.pointer) == ("property-removed", "Root", "/b")


def test_each_counterexample_shows_its_own_edit_alone():
    report = diff(obj(a=STR, b=STR), obj("a", "b", a=STR, b=STR))
    assert [change.witness.document for change in report.changes] == [{"b": "example"}, {"a": "example"}]


def test_a_counterexample_takes_its_values_from_the_examples(tmp_path):
    def schema(size):
        return defs(
            Tool=obj("name", "home", "size", name=STR, home=string(format="uri"), size=size, note=STR)
        )

    example = {"size": 7, "name": "weather", "note": "Left out."}
    write_tree(
        tmp_path,
        {
            "a/schema.json": schema(INT),
            "b/schema.json": schema(integer(minimum=1)),
            "a/examples/Tool/one.json": example,
        },
    )
    (change,) = compare(*(read_schema(version_at_path(tmp_path / side)) for side in "ab")).changes
    expected = {"name": "weather", "home": "https://example.com", "size": 0, "note": "Left out."}
    assert list(change.witness.document.items()) == list(expected.items())


def test_an_example_decides_what_the_solver_cannot():
    twice = string(r"^([a-z]{9})-\1$", examples=["specimens-specimens"])
    anonymous = {key: value for key, value in twice.items() if key != "examples"}
    assert diff(anonymous, anonymous | {"allOf": [{"pattern": r"(?<!mens)$"}]}).changes[0].undecided
    assert (
        diff(twice, twice | {"allOf": [{"pattern": r"(?<!mens)$"}]}).changes[0].witness.document
        == "specimens-specimens"
    )


def test_a_counterexample_fails_a_backtracking_pattern_at_once():
    (change,) = diff(string(minLength=80), string("^([a-z]+-?)*$", minLength=80)).changes
    assert not change.witness.document[0].islower()


def pigeons(holes):
    placed = [any_of(*(has(f"{bird}-{hole}") for hole in range(holes))) for bird in range(holes + 1)]
    alone = [
        no(has(f"{a}-{hole}", f"{b}-{hole}"))
        for hole in range(holes)
        for a in range(holes + 1)
        for b in range(a)
    ]
    return OBJ | all_of(*placed, *alone)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (string(r"^(a+)b\1$"), string(r"^(a+)[b]\1$"), "backreference"),
        (STR, string(maxLength=10**9), "too large"),
        (ARR, array(maxItems=10**9), "too large"),
        (array(STR), array(string(maxLength=10**9)), "too large"),
        (array(string(r"^(a+)b\1$")), array(string(r"^(a+)[b]\1$")), "backreference"),
        (
            array(string(r"^(a+)b\1$"), uniqueItems=True),
            array(string(r"^(a+)[b]\1$"), uniqueItems=True),
            "backreference",
        ),
        (OBJ, OBJ | {"maxProperties": 10**9}, "too large"),
        (NUM | {"exclusiveMinimum": 1}, NUM | {"minimum": 1.0000000000000002}, "more digits"),
        (pigeons(7), False, "20,000 steps"),
    ],
)
def test_what_cannot_be_decided_is_major_and_says_why(old, new, reason, monkeypatch):
    monkeypatch.setattr(solve, "STEPS_PER_QUESTION", 20_000)
    monkeypatch.setattr(solve, "STEPS_WHEN_SPENT", 20_000)
    (change,) = diff(old, new).changes
    assert (change.level, change.undecided, change.witness) == ("major", True, None)
    assert reason in change.message


def test_a_widening_too_large_to_show_is_still_minor():
    (change,) = diff(string(maxLength=10**9), STR).changes
    assert (change.level, change.undecided, change.gained) == ("minor", False, None)


LARGE = {
    "chain": lambda leaf: defs(
        **{f"T{n}": obj("next", next=ref(f"T{n + 1}")) for n in range(300)}, T300=leaf
    ),
    "web": lambda leaf: defs(
        **{
            f"T{n}": obj(a=ref(f"T{(n + 1) % 100}"), b=ref(f"T{n * 7 % 100}"), c=STR if n else leaf)
            for n in range(100)
        }
    ),
    "doubling": lambda leaf: defs(
        **{f"T{n}": obj("a", "b", a=ref(f"T{n + 1}"), b=ref(f"T{n + 1}")) for n in range(40)}, T40=leaf
    ),
    "variants": lambda leaf: one_of(*(tagged(f"t{n}", "v", v=ref("V")) for n in range(80))) | defs(V=leaf),
    "conditions": lambda leaf: (
        obj("kind", kind=enum(*range(40)))
        | all_of(*(when(kind_is(n), props("v", v=ref("V"))) for n in range(40)))
        | defs(V=leaf)
    ),
    "choices": lambda leaf: obj(v=leaf) | all_of(*(any_of(has(f"a{n}"), has(f"b{n}")) for n in range(30))),
}


@pytest.mark.parametrize("shape", LARGE)
def test_large_schemas_are_decided_within_the_budget(shape):
    schema = LARGE[shape]
    assert rules(diff(schema(integer(minimum=1)), schema(integer(exclusiveMinimum=0)))) == ["respelled"]
    assert rules(diff(schema(obj(x=STR)), schema(obj(x=STR, y=STR)))) == ["property-added"]
    (change,) = diff(schema(obj(x=STR)), schema(obj(x=STR) | CLOSED)).changes
    assert (change.rule, change.undecided) == ("object-closed", False)


def test_the_report_does_not_depend_on_hash_order():
    script = """
import random
from specmill.release.record import upgrade_change
from tests.diff import pairs, random_schemas
for seed in range(60):
    print(pairs.diff(*random_schemas.edited_pair(random.Random(seed))).to_json())
"""
    outputs = {
        subprocess.run(
            [sys.executable, "-c", script],
            cwd=PROJECT,
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        ).stdout
        for seed in "12"
    }
    assert len(outputs) == 1


def test_a_stored_report_opens_whole():
    stored = json.loads("""{"bump": "major", "changes": [{
      "level": "major", "rule": "required-added", "pointer": "/required", "message": "Root: ...",
      "affects": ["Root"], "undecided": false,
      "witness": {"type": "Root", "document": {"n": 18446744073709551617}},
      "gained": null,
      "sites": [{"type": "Root", "property": "a", "pointer": "/required", "file": "schema.json", "line": 2}]
    }]}""")
    counterexample, site = (
        Counterexample("Root", {"n": 2**64 + 1}),
        ChangeSite("Root", "a", "/required", "schema.json", 2),
    )
    report = Report(
        (
            Change(
                "major",
                "required-added",
                "/required",
                "Root: ...",
                ("Root",),
                False,
                counterexample,
                None,
                (site,),
            ),
        )
    )
    assert msgspec.convert(stored, Report) == report
    assert stored["changes"][0].items() <= report.to_json()["changes"][0].items()
    assert "## Breaking changes for senders\n\n- Root: ... `required-added`" in as_markdown(report)
    assert remedies(upgrade_change(report.changes[0])) == [Remedy.SEND]


def test_names_and_values_stay_text_in_markdown():
    name = "<img src=x>`[a](b)\n# c"
    text = as_markdown(compare(schema_from_value(obj(**{name: STR})), schema_from_value(obj(**{name: INT}))))
    html = MarkdownIt().render(text)
    assert "<img" not in html
    assert "<a " not in html
    assert "<h1" not in html
    assert "&lt;img src=x&gt;" in html
