"""What a change says: open sets, renames, new types, wording, deprecations and many like edits."""

from functools import partial

import msgspec
import pytest

from specmill.core.phrases import plain
from specmill.diff.compare import compare
from specmill.diff.render import Remedy, notes, remedies
from specmill.diff.report import Report, WireName
from tests.diff.pairs import (
    INT,
    NULL,
    OBJ,
    STR,
    all_of,
    any_of,
    array,
    defs,
    diff,
    enum,
    has,
    messages,
    no,
    obj,
    one_of,
    ref,
    string,
    tagged,
)
from tests.schema.inline import schema_from_value

DEPRECATED = {"deprecated": True}
ANY_CALL = obj("kind", kind=STR)
USER = obj("id", id=STR, name=STR)


def consts(*values):
    return [{"const": value} for value in values]


def calls(*names, catch_all=ANY_CALL):
    types = {name: tagged(name.lower()) for name in ("Get", "Put")}
    return defs(Call=any_of(*map(ref, names), catch_all), **types)


def known(values, **others):
    return obj(k=any_of(ref("Kind"), STR), **others) | defs(Kind=values)


OPEN_SETS = {
    "const": (any_of(*consts("a"), STR), any_of(*consts("a", "b"), STR), '"b"'),
    "enum": (any_of(enum("a"), STR), any_of(enum("a", "b", "c"), STR), '"b" and "c"'),
    "first value": (STR, any_of(*consts("b"), STR), '"b"'),
    "in a property": (obj(k=any_of(enum("a"), STR)), obj(k=any_of(enum("a", "b"), STR)), '"b"'),
    "oneOf with the known values left out": (
        one_of(enum("a"), STR | no(enum("a"))),
        one_of(enum("a", "b"), STR | no(enum("a", "b"))),
        '"b"',
    ),
    "in a type of their own": (known(enum("a")), known(enum("a", "b", "c")), '"b" and "c"'),
    "described one by one in such a type": (
        known(one_of(*consts("a"))),
        known(one_of(*consts("a", "b"))),
        '"b"',
    ),
    "tagged type": (calls("Get"), calls("Get", "Put"), 'Put ("put")'),
    "inline tagged object": (
        any_of(tagged("a"), ANY_CALL),
        any_of(tagged("a"), obj("kind", kind=enum("a", "b")), ANY_CALL),
        'kind "b"',
    ),
    "untagged type": (any_of(OBJ, NULL) | defs(U=USER), any_of(ref("U"), OBJ, NULL) | defs(U=USER), "U"),
}


@pytest.mark.parametrize("case", OPEN_SETS)
def test_what_joins_or_leaves_an_open_set_is_named(case):
    fewer, more, name = OPEN_SETS[case]
    (joined,), (left,) = diff(fewer, more).changes, diff(more, fewer).changes
    assert (joined.level, joined.message.startswith(f"{name} joined an open set")) == ("minor", True)
    assert (left.level, left.breaks, left.message.startswith(f"{name} left an open set")) == (
        "major",
        ("code",),
        True,
    )


@pytest.mark.parametrize(
    ("old", "new", "bump"),
    [
        (any_of(*consts("a", "b"), STR), any_of(STR, enum("b", "a")), "patch"),
        (any_of(*consts("a"), STR), any_of(ref("Known"), STR) | defs(Known=enum("a")), "patch"),
        (any_of(*consts("a", "b")), STR, "minor"),
    ],
)
def test_a_set_that_keeps_its_members_or_was_closed_loses_none(old, new, bump):
    assert diff(old, new).bump == bump


def test_the_constants_that_came_and_went_are_data():
    old = defs(Call=one_of(ref("Get"), ref("Hello")), Get=tagged("get"), Hello=tagged("hello"))
    new = defs(Call=one_of(ref("Get"), ref("Discover")), Get=tagged("get"), Discover=tagged("discover"))
    by_rule = {change.rule: change for change in diff(old, new).changes}
    assert (
        by_rule["alternatives-narrowed"].gone == by_rule["type-removed"].gone == (WireName("kind", "hello"),)
    )
    assert by_rule["alternatives-widened"].new == by_rule["type-added"].new == (WireName("kind", "discover"),)


SAYS = {
    "rename": (
        array(ref("User")) | defs(User=USER),
        array(ref("Person")) | defs(Person=USER),
        ["The type User was renamed to Person; the wire is unchanged."],
    ),
    "rename of a branch and of its part": (
        one_of(ref("A"), NULL) | defs(A=obj(id=ref("Id")), Id=STR),
        one_of(ref("B"), NULL) | defs(B=obj(id=ref("Key")), Key=STR),
        [
            "The type A was renamed to B; the wire is unchanged.",
            "The type Id was renamed to Key; the wire is unchanged.",
        ],
    ),
    "rename with an edit": (
        array(ref("User")) | defs(User=USER),
        array(ref("Person")) | defs(Person=obj(id=STR, name=STR)),
        ["The type User was renamed to Person.", '"id" is no longer required, in Person.'],
    ),
    "two strings that have nothing to do with each other": (
        defs(Cursor=STR),
        defs(Token=STR),
        ["The type Cursor was removed. Was not deprecated.", "The type Token was added."],
    ),
    "new branch": (
        one_of(tagged("a"), NULL),
        one_of(tagged("a"), NULL, ref("B")) | defs(B=tagged("b", part=ref("Part")), Part=INT),
        ['Now accepts B ("b"), in Root.', "These types were added: B and Part."],
    ),
    "one moved out, one new": (
        obj(u=USER),
        obj(u=ref("User"), n=ref("Note")) | defs(User=USER, Note=STR),
        [
            "The type Note was added.",
            'The property "n" was added, in Root.',
            "Moved out unchanged, under a new name: User.",
        ],
    ),
    "moved out and changed": (
        obj(u=USER),
        obj(u=ref("User")) | defs(User=obj(id=STR, name=STR)),
        ['"id" is no longer required, in Root.u.', "The type User was added."],
    ),
    "root": (
        defs(A=STR),
        OBJ | has("x") | defs(A=STR),
        ["The root, which accepted any document, now has rules, in Root.", "The type Root was added."],
    ),
    "two kinds of array": (
        any_of(STR, NULL),
        any_of(STR, NULL, array(STR), array(INT)),
        ["Now accepts arrays of strings and arrays of integers, in Root."],
    ),
    "recursive array": (
        any_of(STR, NULL) | defs(N=array(ref("N"))),
        any_of(STR, NULL, array(all_of(ref("N")))) | defs(N=array(ref("N"))),
        ["Now accepts arrays of N, in Root."],
    ),
    "branch that extends a type": (
        one_of(ref("B") | tagged("a"), ref("B") | tagged("b", n=INT)) | defs(B=OBJ),
        one_of(ref("B") | tagged("b", "n", n=INT), ref("B") | tagged("a")) | defs(B=OBJ),
        ['"n" is now required, in Root (as kind "b").'],
    ),
    "long pattern": (
        string("^(" + "|".join(f"name{n}" for n in range(20)) + ")$"),
        string("^(" + "|".join(f"name{n}" for n in range(21)) + ")$"),
        ["pattern gained /name20/, in Root."],
    ),
    "description": (
        obj(a=STR | {"description": "The name of the user, in full. Never empty."}),
        obj(a=STR | {"description": "The login of the user, in full."}),
        ['description lost "name" and "Never empty." and gained "login", in Root.a.'],
    ),
    "default that Python takes for the same": (
        {"default": 0},
        {"default": False},
        ["default 0 became false, in Root."],
    ),
    "deprecated value": (
        any_of({"const": "a"} | DEPRECATED, STR),
        STR,
        ['"a" left an open set, in Root. Was deprecated.'],
    ),
    "unknown keyword": (
        obj(a=STR | {"_enum": ["step", "entry"]}),
        obj(a=STR | {"_enum": ["step", "pause"], "x-order": 1}),
        ['_enum lost "entry" and gained "pause", in Root.a.', "x-order 1 was added, in Root.a."],
    ),
    "root that only holds definitions": (
        {"title": "One"} | defs(A=STR),
        {"title": "Two"} | defs(A=STR),
        ['title lost "One" and gained "Two".'],
    ),
    "definitions under an unknown keyword": (
        {"items": {"$ref": "#/parts/a"}, "parts": {"a": STR}},
        {"items": {"$ref": "#/parts/a"}, "parts": {"a": string(minLength=1)}},
        ["minLength 1 was added, in Root[]."],
    ),
    "required property below a pattern that changed": (
        {"patternProperties": {".*": obj(a=STR)}},
        {"patternProperties": {".+": obj("a", "b", a=STR, b=STR)}},
        [
            '"a" is now required, in Root./.+/.',
            'The required property "b" was added, in Root./.+/.',
            "patternProperties /.*/ became /.+/, in Root.",
        ],
    ),
    "required property below a new pattern": (
        {"additionalProperties": obj(a=STR)},
        {"patternProperties": {".*": obj("b", a=STR, b=STR)}},
        ['The required property "b" was added, in Root.*.', "patternProperties /.*/ was added, in Root."],
    ),
    "object that opened to one type": (
        obj(a=STR) | {"unevaluatedProperties": False},
        obj(a=STR) | {"unevaluatedProperties": INT},
        ["Now accepts undeclared properties (integers), in Root."],
    ),
    "two bounds of one kind": (
        all_of({"maximum": 10}, {"maximum": 5}),
        all_of({"maximum": 20}, {"maximum": 7}),
        ["maximum 5 became 7, in Root."],
    ),
    "two keywords that both count": (
        all_of({"multipleOf": 4}, {"multipleOf": 5}),
        all_of({"multipleOf": 2}, {"multipleOf": 5}),
        ["multipleOf 4, multipleOf 5 became multipleOf 2, multipleOf 5, in Root."],
    ),
}


@pytest.mark.parametrize("case", SAYS)
def test_what_a_change_says(case):
    old, new, expected = SAYS[case]
    report = diff(old, new)
    assert messages(report) == expected
    assert msgspec.json.decode(msgspec.json.encode(report), type=Report) == report


def test_a_property_that_changed_as_it_moved_out_of_branches_or_into_them_says_how():
    inside = one_of(*(tagged(tag, uses=array(contains=enum("v1"))) for tag in "ab"))
    outside = obj("kind", kind=enum("a", "b"), uses=array(contains=enum("v2")))
    said = 'contains {"enum": ["v%d"]} became {"enum": ["v%d"]}, in Root.uses.'
    assert said % (1, 2) in messages(diff(inside, outside))
    assert said % (2, 1) in messages(diff(outside, inside))


def test_a_site_has_the_exact_field_and_what_happened_to_it():
    old = obj(provider=obj(url=STR, fax=STR), meta=obj(a=STR))
    new = obj(provider=obj("url", url=STR), meta=ref("Meta")) | defs(Meta=obj(a=STR, b=INT))
    assert [
        (site.type, site.path, site.effect) for change in diff(old, new).changes for site in change.sites
    ] == [
        ("Root", ("provider", "url"), "changed"),
        ("Root", ("provider", "fax"), "removed"),
        ("Meta", (), "added"),
        ("Root", ("meta", "b"), "added"),
    ]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n: string(maxLength=9), "maxLength 9 was added, in Root.p0, Root.p1 and 58 more."),
        (
            lambda n: string(maxLength=n),
            "maxLength 0 was added, and 59 more changes like it, in Root.p0, Root.p1 and 58 more.",
        ),
        (
            lambda n: STR | {"description": f"Part {n}."},
            "The wording changed, in Root.p0, Root.p1 and 58 more.",
        ),
    ],
)
def test_sixty_like_edits_are_one_change(edit, message):
    old, new = (obj(**{f"p{n}": make(n) for n in range(60)}) for make in (lambda n: STR, edit))
    (change,) = diff(old, new).changes
    assert (change.message, len(change.sites)) == (message, 60)
    assert len({site.detail for site in change.sites}) == (1 if edit(0) == edit(1) else 60)


REMOVALS = {
    "type": lambda mark: defs(A=STR, B=INT | mark) if mark is not None else defs(A=STR),
    "property": lambda mark: obj(a=STR, **({"b": INT | mark} if mark is not None else {})),
    "value": lambda mark: one_of(*consts("a", "c"), *([{"const": "b"} | mark] if mark is not None else [])),
}


@pytest.mark.parametrize("thing", REMOVALS)
def test_a_removal_says_since_when_it_was_deprecated(thing):
    make = REMOVALS[thing]
    history = {"1.2": DEPRECATED, "1.1": DEPRECATED, "1.0": {}, "0.9": DEPRECATED}
    earlier = [(name, partial(schema_from_value, make(mark))) for name, mark in history.items()]
    report = compare(schema_from_value(make(DEPRECATED)), schema_from_value(make(None)), earlier=earlier)
    assert report.changes[0].message.endswith(". Was deprecated since 1.1.")
    assert diff(make(DEPRECATED), make(None)).changes[0].message.endswith(". Was deprecated.")
    assert diff(make({}), make(None)).changes[0].message.endswith(". Was not deprecated.")


def test_a_large_tagged_union_is_decided_by_its_tag(monkeypatch):
    monkeypatch.setattr("specmill.diff.solver.solve.STEPS_PER_QUESTION", 20_000)
    fewer, more = (one_of(*(tagged(f"m{n}") for n in range(size))) for size in (200, 201))
    assert messages(diff(fewer, more)) == ['Now accepts kind "m200", in Root.']
    assert diff(more, fewer).changes[0].witness.document == {"kind": "m200"}


def test_a_renamed_method_is_gone_and_new():
    (change,) = diff(defs(Get=tagged("get")), defs(Get=tagged("read"))).changes
    assert (change.gone, change.new) == ((WireName("kind", "get"),), (WireName("kind", "read"),))


def test_a_list_that_is_also_used_by_itself_is_no_open_set():
    fewer, more = (known(values, strict=ref("Kind")) for values in (enum("a"), enum("a", "b")))
    assert [change.breaks for change in diff(more, fewer).changes] == [("senders",)]


CATCH_ALLS = {
    "anything": (any_of(STR, INT, {}), any_of(STR, INT), "strings and integers"),
    "anything, for a new branch": (any_of(STR, True), any_of(STR, INT), "strings and integers"),
    "a type": (any_of(*consts("a"), STR), any_of(*consts("a")), '"a"'),
    "a type, for a new value": (any_of(*consts("a"), STR), any_of(*consts("a", "b")), '"a" and "b"'),
}


@pytest.mark.parametrize(("wide", "narrow", "rest"), CATCH_ALLS.values(), ids=CATCH_ALLS)
def test_a_catch_all_that_goes_or_comes_is_told_by_the_other_branches(wide, narrow, rest):
    assert messages(diff(wide, narrow)) == [f"Now accepts only {rest}, in Root."]
    assert messages(diff(narrow, wide)) == [f"No longer limited to {rest}, in Root."]


@pytest.mark.parametrize(
    ("note", "remark"),
    [
        ({"description": "The name. DEPRECATED since 3.1."}, " Was deprecated."),
        ({"description": "The name.\n\n@deprecated Use the id."}, " Was deprecated."),
        ({"description": "Replaces the deprecated title."}, ""),
        ({"x-deprecated": True}, ""),
        ({"deprecated": False}, " Was not deprecated."),
    ],
)
def test_a_removal_does_not_deny_a_deprecation_in_other_words(note, remark):
    report = diff(obj(name=STR | note), obj())
    assert messages(report) == [f'The property "name" was removed, in Root.{remark}']


@pytest.mark.parametrize("rest", [{}, {"unevaluatedProperties": False}])
def test_a_name_that_is_too_costly_to_match_leaves_its_change_undecided(rest):
    costly = {"patternProperties": {r"^(([a-z0-9]+-?)*)\1(?=b)$": STR}} | rest
    name = "a" * 58 + "!"
    (change,) = diff(obj(**{name: STR}) | costly, obj(**{name: INT}) | costly).changes
    assert (change.level, change.undecided) == ("major", True)


def test_a_list_that_is_cut_twice_still_counts_every_item():
    (change,) = diff(enum(*range(40)), enum(*range(41))).changes
    assert "Expected 0, 1, 2 or 37 more, found 40." in map(plain, notes(change, 3))


@pytest.mark.parametrize(
    "rest", [{"additionalProperties": STR}, {"patternProperties": {"^c": {"type": "number"}}}]
)
def test_a_removed_property_that_a_map_takes_over_breaks_receivers(rest):
    (change,) = diff(obj(count=INT) | rest, OBJ | rest).changes
    assert "receivers" in change.breaks
    assert Remedy.EXPECT_MORE in remedies(change)


@pytest.mark.parametrize("demand", [has("id"), all_of(ref("Base"))])
def test_a_property_that_is_still_required_is_not_removed(demand):
    rest = OBJ | demand | defs(Base=has("id"))
    (change,) = diff(rest | obj(id=STR), rest).changes
    assert (change.rule, remedies(change)) == ("property-relaxed", [Remedy.EXPECT_MORE])


def test_nor_is_one_that_the_union_around_its_branch_requires():
    old, new = (has("id") | one_of(tagged("a", **own), tagged("b")) for own in ({"id": STR}, {}))
    assert [change.rule for change in diff(old, new).changes] == ["property-relaxed"]


@pytest.mark.parametrize(("new", "advice"), [(STR, []), (string(default="y"), [Remedy.ASSUME_DEFAULT])])
def test_only_a_default_that_exists_is_to_be_assumed(new, advice):
    (change,) = diff(obj(mode=string(default="x")), obj(mode=new)).changes
    assert remedies(change) == advice


@pytest.mark.parametrize(
    ("old", "words"),
    [(array(STR), "array of string or null"), (OBJ | {"additionalProperties": STR}, "map of string or null")],
)
def test_a_nullable_container_keeps_the_type_of_its_members(old, words):
    (change,) = diff(obj(a=old), obj(a=old | {"type": [old["type"], "null"]})).changes
    assert plain(change.sites[0].after.type) == words


def test_a_sentence_names_only_the_kinds_that_a_document_shows():
    narrow, wide = obj(m=array(STR)), obj(m=any_of(array(STR), array(obj("value"))))
    assert messages(diff(narrow, wide)) == ["Now accepts objects, in Root.m[]."]
    assert messages(diff(wide, narrow)) == ["No longer accepts objects, in Root.m[]."]


def test_a_sentence_names_no_value_that_the_rest_of_the_type_rejects():
    old, new = (
        defs(Base=obj(m=STR | {"maxLength": 1}), Sub=all_of(ref("Base"), obj(m={"enum": values})))
        for values in (["a", "b", 7], ["a", "c", 5, "long"])
    )
    assert messages(diff(old, new)) == ['Now accepts "c" instead of "b", in Sub.m.']


@pytest.mark.parametrize(
    ("base", "sentence"),
    [
        (obj("id", id=OBJ), 'The required property "id" was added'),
        (obj("id"), '"id" is now required'),
    ],
)
def test_a_new_property_that_its_base_requires_is_listed_with_that_break(base, sentence):
    old = defs(Base=obj(), Strict=all_of(ref("Base"), obj()), Other=obj())
    new = defs(Base=base, Strict=all_of(ref("Base"), obj(id=has("name"))), Other=obj(id=OBJ))
    assert [(change.level, change.message) for change in diff(old, new).changes] == [
        ("major", f"{sentence}, in Base and Strict."),
        ("minor", 'The property "id" was added, in Other.'),
    ]
    waiver = {"rule": diff(old, new).changes[0].rule, "type": "Base", "reason": "All send it"}
    assert diff(old, new, accept=[waiver]).changes[0].accepted == "All send it"


@pytest.mark.parametrize(
    ("sibling", "wrapped", "place"),
    [
        (STR, lambda branch: branch, "Root (as objects)."),
        (STR, array, "Root (as arrays of objects)[]."),
        (STR, lambda branch: branch | {"type": ["object", "null"]}, "Root (as objects or null)."),
        (tagged("other"), lambda branch: branch, 'Root (as objects with "a" and "b").'),
    ],
)
def test_a_nameless_branch_goes_by_its_kind_if_no_other_has_it(sibling, wrapped, place):
    old, new = (any_of(sibling, wrapped(branch)) for branch in (obj(a=STR), obj(a=STR, b=STR)))
    (message,) = messages(diff(old, new))
    assert message.startswith(f'The property "b" was added, in {place}')
