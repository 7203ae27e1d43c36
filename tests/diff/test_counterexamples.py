"""A counterexample is what an implementer sends today, with the place and the reason of its rejection."""

import pytest

from specmill.diff.compare import compare
from specmill.diff.render import document_text
from specmill.repo.loose import version_at_path
from specmill.schema.load import read_schema
from tests.diff.pairs import (
    CLOSED,
    INT,
    STR,
    all_of,
    any_of,
    array,
    defs,
    diff,
    has,
    integer,
    obj,
    one_of,
    props,
    ref,
    string,
    tagged,
    when,
)
from tests.support import write_tree


def with_examples(folder, old, new, old_examples, new_examples=None):
    files = {"a/schema.json": old, "b/schema.json": new}
    files |= {f"a/examples/{name}/one.json": document for name, document in old_examples.items()}
    files |= {f"b/examples/{name}/one.json": document for name, document in (new_examples or {}).items()}
    write_tree(folder, files)
    return compare(*(read_schema(version_at_path(folder / side / "schema.json")) for side in "ab")).changes


def order(item):
    return defs(Order=obj("items", items=array(ref("Item"))), Item=item)


ITEM = obj("sku", sku=STR, note=STR)


def test_it_starts_from_the_part_of_an_old_example_that_has_its_type(tmp_path):
    example = {"items": [{"sku": "A-17", "note": "Gift wrap"}]}
    new = order(ITEM | has("sku", "note"))
    (change,) = with_examples(
        tmp_path, order(ITEM), new, {"Order": example}, {"Item": {"sku": "NEW", "note": "x"}}
    )
    assert (change.witness.type, change.witness.document) == ("Item", {"sku": "A-17"})


@pytest.mark.parametrize(("size", "rule"), [("large", "property-in-use"), (3, "property-added")])
def test_a_released_example_proves_that_a_name_was_in_use(tmp_path, size, rule):
    item = {"sku": "A-17", "size": size}
    new = order(obj("sku", sku=STR, note=STR, size=INT))
    (change,) = with_examples(tmp_path, order(ITEM), new, {"Order": {"items": [item]}})
    assert change.rule == rule
    if rule == "property-in-use":
        assert (change.witness.document, change.witness.pointer) == (item, "/size")
        assert change.affects == ("Item", "Order")


def test_an_example_that_was_invalid_already_proves_nothing(tmp_path):
    new = order(obj("sku", sku=STR, note=STR, size=INT))
    (change,) = with_examples(tmp_path, order(ITEM), new, {"Item": {"size": "large"}})
    assert change.level == "minor"


def test_it_has_no_field_that_the_old_version_lacks_and_the_reason_of_its_own_edit():
    report = diff(obj("id", id=STR), obj("id", "a", "b", id=STR, a=STR, b=STR))
    assert [(change.witness.document, change.witness.reason) for change in report.changes] == [
        ({"id": "example"}, 'Expected the property "a", found none.'),
        ({"id": "example"}, 'Expected the property "b", found none.'),
    ]


def test_the_offending_place_is_that_of_the_edit():
    old = obj("rows", rows=array(obj(n=INT)))
    (_, change) = diff(old, obj("id", "rows", id=STR, rows=array(obj(n=integer(minimum=1))))).changes
    assert (change.witness.pointer, change.witness.reason) == ("/rows/0/n", "Expected at least 1, found 0.")


def test_it_is_not_empty_and_takes_a_sample_from_a_description():
    mime = STR | {"description": 'The media type, e.g. "text/plain".'}
    (change,) = diff(obj(id=INT, mime=mime), obj("id", id=INT, mime=mime)).changes
    assert change.witness.document == {"mime": "text/plain"}


def test_a_long_array_is_shown_in_short():
    (change,) = diff(array(STR), array(STR, maxItems=100)).changes
    assert len(change.witness.document) == 101
    assert document_text(change.witness) == '["example", "example", … 101 items in all]'
    assert len(document_text(change.witness, indent=2).splitlines()) == 5


@pytest.mark.parametrize(
    ("old", "new", "undecided"),
    [
        (string(examples=["a" * 38 + "!"]), string("^([a-z0-9]+-?)*$", examples=["a" * 38 + "!"]), False),
        (string(r"^(?=a)(a+)+\1$", minLength=30), string(r"^(?=a)(a+)+\1b?$", minLength=30), True),
    ],
)
def test_no_pattern_hangs_the_search(old, new, undecided):
    (change,) = diff(old, new).changes
    assert (change.level, change.undecided) == ("major", undecided)


def test_a_released_example_that_cannot_be_read_is_a_warning(tmp_path):
    write_tree(tmp_path, {"schema.json": order(ITEM), "examples/Item/one.json": "{"})
    schema = read_schema(version_at_path(tmp_path / "schema.json"))
    assert [(warning.level, warning.path.name) for warning in compare(schema, schema).warnings] == [
        ("warning", "one.json")
    ]


def edition(number):
    return obj("edition", edition={"const": number})


SHORT = string(maxLength=3)
# OLD and NEW, each with an edit that rejects every document, and then the other changes with their reasons.
BESIDE_ANOTHER_EDIT = {
    "a condition beside a constant": (
        all_of(edition(1)),
        all_of(edition(2), when(has("card"), has("expiry"))),
        {"condition-narrowed": 'Expected the property "expiry", found none.'},
    ),
    "a condition beside a type": (
        obj("id", id=STR),
        obj("id", id=INT) | when(has("card"), has("expiry")),
        {"condition-narrowed": 'Expected the property "expiry", found none.'},
    ),
    "a choice beside a type": (
        obj("id", id=STR),
        obj("id", id=INT) | any_of(has("card")),
        {"alternatives-narrowed": 'Expected the property "card", found none (as alternative 1).'},
    ),
    "a branch with the constant in it": (
        one_of(all_of(edition(1), tagged("a", n=STR)), all_of(edition(1), tagged("b"))),
        one_of(all_of(edition(2), tagged("a", n=SHORT)), all_of(edition(2), tagged("b"))),
        {"size-narrowed": "Expected at most 3 characters, found 4."},
    ),
    "a branch that another takes in": (
        obj("id", id=STR) | any_of(props(n=STR), props(n=STR, m=INT), props(m=STR) | has("m")),
        obj("id", id=INT) | any_of(props(n=STR), props(n=SHORT, m=INT), props(m=STR) | has("m")),
        {},
    ),
    "a dropped pattern beside a new property": (
        obj() | CLOSED | {"patternProperties": {"^x-": True}},
        obj("id", id=INT),
        {"object-opened": 'Expected no property "x", found "example".'},
    ),
}


@pytest.mark.parametrize("case", BESIDE_ANOTHER_EDIT)
def test_it_is_not_rejected_merely_for_another_edit(case):
    old, new, expected = BESIDE_ANOTHER_EDIT[case]
    others = [
        change
        for change in diff(old, new).changes
        if change.level != "patch" and change.sites[0].property not in ("edition", "id")
    ]
    assert {each.rule: (each.witness or each.gained).reason for each in others} == expected
