"""A report leaves out no break, and states no edit that nobody made."""

import pytest

from specmill.diff.render import document_text
from specmill.diff.report import Counterexample
from tests.diff.pairs import (
    DRAFT_4,
    DRAFT_7,
    INT,
    STR,
    all_of,
    any_of,
    defs,
    diff,
    has,
    kind_is,
    messages,
    obj,
    props,
    ref,
    rules,
    string,
    when,
)

PARTS = defs(Size=props(size=INT), Name=props(name=STR))
EITHER, BOTH = (combine(ref("Size"), ref("Name")) | PARTS for combine in (any_of, all_of))
TAGGED = obj(kind=STR, url=STR)
CASES = {
    "each constraint that starts to hold": (EITHER, BOTH, ['"size" was added', '"name" was added'], []),
    "each constraint that stops": (BOTH, EITHER, ['"size" was dropped', '"name" was dropped'], []),
    "each new condition": (
        TAGGED,
        TAGGED | all_of(*(when(kind_is(tag), has(tag)) for tag in ("box", "tube"))),
        ['kind "box" was added', 'kind "tube" was added'],
        [],
    ),
    "each outcome of a new condition": (
        TAGGED,
        TAGGED | when(kind_is("web"), has("url"), props(url=False)),
        ['on kind "web" was added', 'on {"not": '],
        [],
    ),
    "a test that asks for more than a name": (
        TAGGED,
        TAGGED | when(props("url", url=string("^x")), has("kind")),
        ["A condition on {"],
        ["objects with"],
    ),
    "a format under a new condition": (
        TAGGED,
        TAGGED | when(kind_is("web"), props(url={"format": "uri"})),
        ['format "uri" was added, in Root (if kind "web").url'],
        [],
    ),
    "a branch that was edited as it moved out": (
        obj(name=STR),
        obj() | any_of(ref("Name"), {}) | defs(Name=props(name=string("^x"))),
        ["Name was added"],
        ["unchanged"],
    ),
    "what a new base says of itself": (
        obj(),
        obj() | all_of(ref("Base")) | defs(Base=obj() | {"description": "A base.", "x-shared": True}),
        ["x-shared true was added, in Base."],
        ["description"],
    ),
    "what a new base says of a property": (
        obj(name=string(title="Own")),
        obj(name=string(title="Own")) | all_of(ref("Base")) | defs(Base=props(name=string(title="Lent"))),
        [],
        ["title"],
    ),
    "a keyword of another dialect": (
        DRAFT_7 | {"maxContains": 1},
        DRAFT_7 | {"maxContains": 2},
        ["maxContains 1 became 2"],
        ["same meaning"],
    ),
    "a keyword that a new dialect knows": (
        DRAFT_4 | {"const": 1},
        DRAFT_7 | {"const": 1},
        ["Now accepts only 1"],
        ["dropped"],
    ),
    "the address of a definition": (
        defs(Tag=STR | {"$id": "https://a.example/1.0/tag"}, Key=INT | {"$id": "https://a.example/1.0/key"}),
        defs(Tag=STR | {"$id": "https://a.example/1.1/tag"}, Key=INT),
        ["$id https://a.example/1.0/key was dropped"],
        ["/tag"],
    ),
    "a constraint on an inherited property": (
        all_of(ref("Name"), ref("More")) | defs(Name=props(name=STR), More=obj()),
        all_of(ref("Name"), ref("More")) | defs(Name=props(name=STR), More=obj(name={"maxLength": 3})),
        ['A constraint on the property "name" was added, in More'],
        ["The property", "combine"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_a_report_says(case):
    old, new, expected, forbidden = CASES[case]
    text = "\n".join(messages(diff(old, new)))
    assert [words for words in expected + forbidden if words in text] == expected, text


def test_a_keyword_of_another_dialect_can_be_binding():
    report = diff(obj(), obj() | {"dependencies": {"a": ["b"]}}, keywords=["dependencies"])
    assert (rules(report), report.bump) == (["extension-changed"], "major")


def test_a_counterexample_does_not_rest_on_another_change():
    old = obj(kind=STR, part=ref("Part")) | defs(Part=obj(id=STR, size=INT))
    new = old | defs(Part=obj("id", id=STR, size=INT))
    new |= when(kind_is("box"), props(part=ref("Part") | props(size={"minimum": 1})))
    (counterexample,) = (each.witness for each in diff(old, new).changes if each.rule == "condition-narrowed")
    assert counterexample.pointer == "/part/size"


@pytest.mark.parametrize("filler", [1, {"note": "n" * 100}, ["n" * 100] * 3])
def test_a_long_document_keeps_its_offending_value(filler):
    rows = [filler] * 20 + [{"size": "wrong"}]
    document = {f"field{number}": filler for number in range(60)} | {"rows": rows}
    text = document_text(Counterexample("Root", document, "/rows/20/size"))
    assert text == '{"rows": […, {"size": "wrong"}, … 21 items in all], …}'
