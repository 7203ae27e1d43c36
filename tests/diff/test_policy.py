"""Whom a change breaks, and its level under each mode, waiver and unstable type."""

import pytest

from specmill.diff.render import as_markdown
from specmill.diff.report import Report
from tests.diff.pairs import (
    CLOSED,
    INT,
    NULL,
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
    obj,
    one_of,
    props,
    ref,
    rules,
    string,
    tagged,
    when,
)

USER, FULL = obj("id", id=STR), obj("id", id=STR, name=STR)
STRICT = FULL | has("id", "name")
OPEN = any_of({"const": "letter"}, STR)
S, R, C = "senders", "receivers", "code"

# Whom it breaks, then its level under backward, forward and full.
MODES = {
    "narrowed": (FULL, STRICT, [S], "major minor major"),
    "made optional": (STRICT, FULL, [R], "minor major major"),
    "made nullable": (STR, any_of(STR, NULL), [R], "minor major major"),
    "traded": (STR, INT, [S, R], "major major major"),
    "optional on an open object": (USER, FULL, [], "minor minor minor"),
    "optional on a closed object": (USER | CLOSED, FULL | CLOSED, [R], "minor major major"),
    "required on an open object": (USER, STRICT, [S], "major minor major"),
    "required on a closed object": (USER | CLOSED, STRICT | CLOSED, [S, R], "major major major"),
    "name in use": (
        *(schema | {"examples": [{"id": "a", "name": 1}]} for schema in (USER, FULL)),
        [S],
        "major major major",
    ),
    "optional property removed": (FULL, USER, [C], "major major major"),
    "required property removed": (STRICT, USER, [R, C], "major major major"),
    "removed from a closed object": (FULL | CLOSED, USER | CLOSED, [S, C], "major major major"),
    "joined": (STR, OPEN, [], "minor minor minor"),
    "left": (OPEN, STR, [C], "major major major"),
    "default": (INT | {"default": 1}, INT | {"default": 2}, [R], "minor minor minor"),
    "wording": (STR, STR | {"description": "A name."}, [], "patch patch patch"),
}


@pytest.mark.parametrize("case", MODES)
def test_the_level_follows_from_whom_it_breaks_and_the_mode(case):
    old, new, breaks, levels = MODES[case]
    for mode, level in zip(("backward", "forward", "full"), levels.split(), strict=True):
        (change,) = diff(old, new, compatibility={mode: ["Root"]}).changes
        assert (change.level, list(change.breaks), change.compatibility) == (level, breaks, mode)
        if level == "major" and mode == "backward":
            assert change.witness or not change.gained
        if level == "major" and mode == "forward" and R in breaks:
            assert change.gained.reason


def messages_of(**changed):
    parts = {name: changed.get(name, STR) for name in ("Asked", "Answered", "Shared", "Note", "Kept")}
    return defs(
        Message=any_of(ref("GetRequest"), ref("GetResponse"), ref("Notification")),
        GetRequest=tagged("ask", a=ref("Asked"), s=ref("Shared")),
        GetResponse=tagged("answer", a=array(ref("Answered")), s=ref("Shared"), k=ref("Kept")),
        Notification=tagged("note", n=ref("Note")),
        **parts,
    )


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("Asked", "backward"),
        ("Answered", "forward"),
        ("Shared", "full"),
        ("Note", "full"),
        ("Kept", "backward"),
    ],
)
def test_a_mode_passes_down_and_not_through_a_listed_type(name, mode):
    modes = {"forward": ["*Response"], "full": ["Notification"], "backward": ["Kept"]}
    (change,) = diff(messages_of(), messages_of(**{name: string(minLength=1)}), compatibility=modes).changes
    assert (change.compatibility, change.level) == (mode, "minor" if mode == "forward" else "major")


def test_one_edit_in_types_of_two_modes_is_two_changes():
    report = diff(
        defs(Ask=STRICT, Reply=STRICT), defs(Ask=FULL, Reply=FULL), compatibility={"forward": ["Reply"]}
    )
    assert [(change.level, change.affects) for change in report.changes] == [
        ("major", ("Reply",)),
        ("minor", ("Ask",)),
    ]


def test_a_widening_that_cannot_be_shown_is_undecided_under_forward():
    (change,) = diff(string(maxLength=10**9), STR, compatibility={"forward": ["*"]}).changes
    assert (change.level, change.undecided) == ("major", True)


def test_a_type_is_named_by_its_key_too_and_a_misspelt_one_is_reported():
    report = diff(
        defs(order_item=STRICT), defs(order_item=FULL), compatibility={"forward": ["order_item", "OrderIten"]}
    )
    assert report.bump == "major"
    assert [(warning.rule, warning.fix) for warning in report.warnings] == [
        ("type-unmatched", "Did you mean OrderItem?")
    ]


def waiver(**fields):
    return {"rule": "required-added", "type": "Order", "reason": "Every client sends it"} | fields


LOOSE = obj(a=STR, b=STR)


@pytest.mark.parametrize(
    ("new", "fields", "outcome", "warning"),
    [
        ({"Order": "a"}, {}, [("minor", "Order")], None),
        ({"Order": "a", "Cart": "a"}, {}, [("major", "Cart"), ("minor", "Order")], None),
        ({"Order": "a", "Cart": "a"}, {"type": "*"}, [("minor", "Order", "Cart")], None),
        ({"Order": "ab"}, {"property": "b"}, [("major", "Order"), ("minor", "Order")], None),
        (
            {"Order": "ab"},
            {},
            [("major", "Order"), ("major", "Order")],
            'Add one of: property = "a"; property = "b".',
        ),
        ({"Cart": "a"}, {}, [("major", "Cart")], "That rule applies in Cart."),
        ({"Order": "a"}, {"rule": "require-added"}, [("major", "Order")], "Did you mean required-added?"),
        ({}, {}, [], "Delete it"),
    ],
)
def test_a_waiver_accepts_one_change(new, fields, outcome, warning):
    old = {"Order": LOOSE, "Cart": LOOSE}
    edited = {name: LOOSE | has(*names) for name, names in new.items()}
    report = diff(defs(**old), defs(**old | edited), accept=[waiver(**fields)])
    assert [(change.level, *change.affects) for change in report.changes] == outcome
    for change in report.changes:
        assert change.accepted == ("Every client sends it" if change.level == "minor" else None)
        assert change.witness
    assert [warning in finding.fix for finding in report.warnings] == [True] * bool(warning)


def test_one_removed_type_can_be_waived_among_several():
    report = diff(defs(A=STR, Order=INT, B=NULL), defs(A=STR), accept=[waiver(rule="type-removed")])
    assert [(change.level, change.affects) for change in report.changes] == [
        ("major", ("B",)),
        ("minor", ("Order",)),
    ]


def test_an_unstable_type_may_change_and_leave():
    def schema(**trials):
        return defs(Call=one_of(ref("Get"), *map(ref, trials)), Get=tagged("get"), **trials)

    old = schema(TrialA=tagged("a"), TrialB=tagged("b"))
    report = diff(old, schema(TrialA=tagged("a", "n", n=INT)), unstable=["Trial*"])
    assert rules(report) == ["type-removed", "required-property-added", "alternatives-narrowed"]
    assert report.bump == "minor"
    assert all(
        "Trial* is unstable" in change.accepted and change.accepted in change.message
        for change in report.changes
    )
    assert diff(old, defs(**old["$defs"] | {"Get": tagged("got")}), unstable=["Trial*"]).bump == "major"


def test_a_tolerated_change_hides_no_break_in_the_way_that_keywords_combine():
    trial, parts = props(t=ref("Trial")), {"a": {}, "b": {}}
    old = props(o=props(**parts) | CLOSED) | {"allOf": [trial]} | defs(Trial=STR)
    new = props(o=all_of(props(a={}) | CLOSED, props(b={}))) | {"allOf": [trial]} | defs(Trial=INT)
    report = diff(old, new, unstable=["Trial"])
    assert [(change.rule, change.level) for change in report.changes] == [
        ("schema-narrowed", "major"),
        ("type-narrowed", "minor"),
    ]


ITEM = obj(id=STR, size=INT, colour=STR, weight=INT)
TIGHT = ITEM | has("id")
ASK, REPLY = obj(item=ref("Item")), obj(ok=STR)
HOLDING = obj(ok=STR, item=ref("Item"))


def holding(name, item, user="Ask"):
    return defs(**{user: obj(item=ref(name)), name: item})


# OLD, NEW, and the level of the edit to `required`. Each `Reply` is forward, and each `Trial` unstable.
MOVES = {
    "embedded": (defs(Reply=REPLY, Item=ITEM), defs(Reply=HOLDING, Item=TIGHT), "major"),
    "embedded with what it contains": (
        defs(Reply=REPLY, Ask=ASK, Item=ITEM),
        defs(Reply=obj(ok=STR, asked=array(ref("Ask"))), Ask=ASK, Item=TIGHT),
        "major",
    ),
    "embedded in a new type": (defs(Item=ITEM), defs(Reply=HOLDING, Item=TIGHT), "major"),
    "embedded and widened": (defs(Reply=REPLY, Item=TIGHT), defs(Reply=HOLDING, Item=ITEM), "minor"),
    "taken out and widened": (defs(Reply=HOLDING, Item=TIGHT), defs(Reply=REPLY, Item=ITEM), "major"),
    "taken out and narrowed": (defs(Reply=HOLDING, Item=ITEM), defs(Reply=REPLY, Item=TIGHT), "minor"),
    "put in the place of a forward part": (
        defs(Reply=obj(item=TIGHT), Item=TIGHT),
        defs(Reply=ASK, Item=ITEM),
        "major",
    ),
    "its user renamed into forward": (holding("Item", ITEM), holding("Item", TIGHT, "Reply"), "major"),
    "renamed into forward": (holding("Item", ITEM), holding("ItemReply", TIGHT), "major"),
    "root retitled out of forward": (TIGHT | {"title": "Reply"}, ITEM | {"title": "Item"}, "major"),
    "renamed into unstable": (holding("Item", ITEM), holding("TrialItem", TIGHT), "major"),
    "renamed out of unstable": (holding("TrialItem", ITEM), holding("Item", TIGHT), "minor"),
    "root retitled into unstable": (ITEM | {"title": "Item"}, TIGHT | {"title": "TrialItem"}, "major"),
    "root retitled into forward": (ITEM | {"title": "Item"}, TIGHT | {"title": "Reply"}, "major"),
    "extracted into unstable": (defs(Ask=obj(item=ITEM)), holding("TrialItem", TIGHT), "major"),
    "extracted into forward": (defs(Ask=obj(item=ITEM)), holding("ItemReply", TIGHT), "major"),
    "made an alias of an unstable type": (defs(Item=ITEM), defs(Item=ref("Trial"), Trial=TIGHT), "major"),
    "swapped for an unstable type": (
        defs(Ask=ASK, Item=ITEM, Trial=TIGHT),
        defs(Ask=obj(item=ref("Trial")), Item=ITEM, Trial=TIGHT),
        "major",
    ),
}


@pytest.mark.parametrize("case", MOVES)
def test_a_type_is_held_to_the_promise_that_the_old_schema_made(case):
    old, new, level = MOVES[case]
    report = diff(old, new, compatibility={"forward": ["*Reply"]}, unstable=["Trial*"])
    edits = [change for change in report.changes if change.rule.startswith("required-")]
    assert edits[0].level == level


@pytest.mark.parametrize(("name", "level"), [("Item", "minor"), ("TrialItem", "minor"), ("Trial*", "major")])
def test_a_waiver_names_a_renamed_type_by_its_old_name_or_spells_the_new_one(name, level):
    report = diff(holding("Item", ITEM), holding("TrialItem", TIGHT), accept=[waiver(type=name)])
    levels = {change.rule: change.level for change in report.changes}
    assert levels == {"type-renamed": "major", "required-added": level}


@pytest.mark.parametrize(
    ("edited", "fields", "bump", "warnings"),
    [
        ({"Order": "ab", "Cart": "a"}, {"type": "*"}, "minor", []),
        ({"Order": "ab", "Cart": "a"}, {}, "major", []),
        ({"Order": "ab"}, {"property": "a"}, "major", []),
        ({}, {}, "none", []),
        ({}, {"rule": "require-added"}, "none", ["waiver-unmatched"]),
    ],
)
def test_a_kept_waiver_covers_every_match_and_may_match_nothing(edited, fields, bump, warnings):
    old = {"Order": LOOSE, "Cart": LOOSE}
    new = old | {name: LOOSE | has(*names) for name, names in edited.items()}
    report = diff(defs(**old), defs(**new), accept=[waiver(keep=True, **fields)])
    assert (report.bump, [warning.rule for warning in report.warnings]) == (bump, warnings)


TRIAL = "pace/trial"


@pytest.mark.parametrize(
    ("old", "new", "pattern", "bump"),
    [
        (obj(**{TRIAL: STR}), obj(**{TRIAL: INT}), "*.*/trial", "minor"),
        (obj(**{TRIAL: STR}) | CLOSED, obj() | CLOSED, "*.*/trial", "minor"),
        (obj(a=obj(**{TRIAL: STR})), obj(a=obj(**{TRIAL: INT})), "*.*/trial", "minor"),
        (obj(a=LOOSE), obj(a=LOOSE | has("b")), "Order.a", "minor"),
        (obj(a=LOOSE), obj(a=obj(a=STR, b=INT)), "Order.a.b", "minor"),
        (obj(a=LOOSE), obj(a=obj(a=INT, b=STR)), "Order.a.b", "major"),
        (LOOSE, LOOSE | has("a"), "Order.a", "major"),
        (LOOSE, obj(a=INT, b=INT), "Order.a", "major"),
        (obj(a=ref("Name")), obj(a=INT), "Order.a", "minor"),
        (obj(myName=STR), obj(myName=INT), "*Name", "major"),
    ],
)
def test_an_unstable_property_may_change_and_leave_but_not_become_required(old, new, pattern, bump):
    report = diff(defs(Order=old, Name=STR), defs(Order=new, Name=STR), unstable=[pattern])
    assert (report.bump, report.warnings) == (bump, ())


def test_a_misspelt_unstable_property_is_reported():
    assert [warning.rule for warning in diff(LOOSE, LOOSE, unstable=["Root.c"]).warnings] == [
        "type-unmatched"
    ]


PLACES = {
    "on a property": lambda extra: obj(a=STR | extra),
    "beside a reference": lambda extra: obj(a=ref("A") | extra) | defs(A=STR),
    "in a test": lambda extra: when(props(a=STR | extra), has("b")),
    "above definitions": lambda extra: defs(A=STR) | extra,
    "in a part that is no type": lambda extra: (
        obj(a={"$ref": "#/parts/a"}) | {"parts": {"a": obj(b=STR | extra)}}
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_an_unknown_keyword_is_not_judged_unless_it_is_listed(place):
    old, new = (PLACES[place]({"x-access": value}) for value in ("read", "write"))
    text = as_markdown(report := diff(old, new, keywords=["x-other"]))
    assert (report.bump, rules(report)) == ("patch", ["extension-changed"])
    assert ("## Not judged" in text, "Same meaning" in text, "Nobody" in text) == (True, False, False)
    text = as_markdown(report := diff(old, new, keywords=["x-acc*"], compatibility={"forward": ["*"]}))
    assert (report.bump, "Not judged" in text) == ("major", False)


def test_a_new_title_of_the_root_says_that_generated_code_changes():
    (change,) = diff(LOOSE | {"title": "Order"}, LOOSE | {"title": "Purchase"}).changes
    assert (change.level, change.breaks) == ("patch", ("code",))
    assert change.message.endswith("Generated code now calls this type Purchase instead of Order.")
    assert "Nobody" not in as_markdown(Report((change,)))


def split(*required, **properties):
    """Rejects `size`, although each keyword looks as it did."""
    return props(*required, **properties) | CLOSED | all_of(props(size=INT))


def sealed(base):
    return all_of(ref("Base")) | SEALED | defs(Base=base)


UNSTABLE = {"unstable": ["*.trial*"]}
KEPT = {"accept": [waiver(rule="required-property-added", type="*", keep=True)]}
# OLD, NEW with only the accepted edit, NEW with another break too, and the settings.
BESIDE = {
    "removed": (props(size=INT, trial=STR) | CLOSED, props(size=INT) | CLOSED, split(), UNSTABLE),
    "in every document": (
        props("trial", size=INT, trial=STR) | CLOSED,
        props(size=INT) | CLOSED,
        split(),
        UNSTABLE,
    ),
    "retyped": (
        obj("trial", size=INT, trial={}) | CLOSED,
        obj("trial", size=INT, trial=obj("n", n=INT)) | CLOSED,
        OBJ | split("trial", trial=obj("n", n=INT)),
        UNSTABLE,
    ),
    "waived": (props(size=INT) | CLOSED, props("n", size=INT, n=INT) | CLOSED, split("n", n=INT), KEPT),
    "in a base": (
        sealed(props(size=INT, trial=STR, trial2=STR)),
        sealed(props(size=INT)),
        sealed(split()),
        UNSTABLE,
    ),
    "recursive": (
        props(size=INT, trial=STR, next={"$ref": "#"}) | CLOSED,
        props(size=INT, trial=INT, next={"$ref": "#"}) | CLOSED,
        split(trial=INT, next={"$ref": "#"}),
        UNSTABLE,
    ),
}


@pytest.mark.parametrize("case", BESIDE)
def test_an_accepted_edit_excuses_no_other_break_of_its_type(case):
    old, accepted, broken, settings = BESIDE[case]
    assert [diff(old, new, **settings).bump for new in (accepted, broken)] == ["minor", "major"]


def test_an_accepted_edit_excuses_no_other_break_of_receivers():
    settings = UNSTABLE | {"compatibility": {"forward": ["*"]}}
    new = props(size=INT, trial=STR) | CLOSED
    olds = (props("trial", size=INT, trial=INT) | CLOSED, split("trial", trial=INT))
    assert [diff(old, new, **settings).bump for old in olds] == ["minor", "major"]


RESPELLINGS = {
    "values": lambda extra: (enum(1, 2), one_of({"const": 1} | extra, {"const": 2})),
    "kinds": lambda extra: ({"type": ["array", "null"], "items": STR}, any_of(array(STR | extra), NULL)),
}


@pytest.mark.parametrize("case", RESPELLINGS)
@pytest.mark.parametrize("keyword", ["x-access", "format"])
def test_a_respelling_hides_no_listed_keyword(case, keyword):
    extra = {keyword: "read"}
    sides = [obj(a=schema, b=STR | extra) for schema in RESPELLINGS[case](extra)]
    for old, new in (sides, sides[::-1]):
        assert diff(old, new, keywords=[keyword]).bump == "major"
        assert diff(old, new, keywords=[keyword], unstable=["Root.a"]).bump == "minor"
        assert ("## Not judged" in as_markdown(diff(old, new))) == (keyword != "format")


def test_a_type_that_moved_out_with_another_keyword_is_not_unchanged():
    old, new = obj(a=STR | {"x-access": 1}), obj(a=ref("A")) | defs(A=STR | {"x-access": 2})
    assert rules(diff(old, new, keywords=["x-access"])) == ["extension-changed", "type-added"]


def test_a_waiver_on_a_value_that_was_free_covers_all_that_its_new_type_demands():
    new = obj(a=ref("Tree")) | defs(Tree=any_of(STR, array(ref("Tree"))))
    assert diff(obj(a={}), new, accept=[waiver(rule="type-narrowed", type="Root")]).bump == "minor"
