"""A report leaves out no break, and states no edit that nobody made."""

import pytest

from specmill.diff.render import document_text
from specmill.diff.report import Witness
from tests.diff.pairs import (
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
    string,
    when,
)

PARTS = defs(Size=props(size=INT), Name=props(name=STR))
EITHER, BOTH = (each(ref("Size"), ref("Name")) | PARTS for each in (any_of, all_of))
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
        ['format "uri" was added'],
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
}


@pytest.mark.parametrize("case", CASES)
def test_what_a_report_says(case):
    old, new, said, unsaid = CASES[case]
    text = "\n".join(messages(diff(old, new)))
    assert [each for each in said + unsaid if each in text] == said, text


@pytest.mark.parametrize("filler", [1, {"note": "n" * 100}, ["n" * 100] * 3])
def test_a_long_document_keeps_its_offending_value(filler):
    rows = [filler] * 20 + [{"size": "wrong"}]
    document = {f"field{number}": filler for number in range(60)} | {"rows": rows}
    text = document_text(Witness("Root", document, "/rows/20/size"))
    assert text == '{"rows": […, {"size": "wrong"}, … 21 items in all], …}'
