"""Pairs whose sets of documents are known to be equal, nested or overlapping. Each runs both ways."""

import pytest

from tests.diff.pairs import (
    ARR,
    BOOL,
    CLOSED,
    DRAFT_4,
    DRAFT_7,
    DRAFT_2019,
    INT,
    NULL,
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
    number,
    obj,
    one_of,
    props,
    ref,
    string,
    tagged,
    when,
)

SEMVER = (
    r"^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)"
    r"(?:-((?:0|[1-9]\d*|\d*[a-zA-Z-][0-9a-zA-Z-]*)(?:\.(?:0|[1-9]\d*|\d*[a-zA-Z-][0-9a-zA-Z-]*))*))?"
    r"(?:\+([0-9a-zA-Z-]+(?:\.[0-9a-zA-Z-]+)*))?$"
)
UUID = "^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$"
HOST = r"^(?=.{1,253}$)[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z]{2,20})+$"
UNIQUE = {"uniqueItems": True}
A, B, C = tagged("a", "n", n=INT), tagged("b", "n", n=STR), tagged("c", "n", n=INT)
KINDS = obj("kind", kind=enum("a", "b"), n={})


def names(schema):
    return OBJ | {"propertyNames": schema}


def patterned(patterns, rest=True):
    return OBJ | {"patternProperties": patterns, "additionalProperties": rest}


def tuple_of(*items, **keywords):
    return ARR | {"prefixItems": list(items)} | keywords


def linked(value, **keywords):
    return ref("List") | defs(List=obj("value", value=value, next=ref("List")) | keywords)


def json_value(*scalars):
    nested = [array(ref("Json")), OBJ | {"additionalProperties": ref("Json")}]
    return ref("Json") | defs(Json=any_of(*scalars, *nested))


def wrapped(schema):
    return obj("p", p=array(OBJ | {"additionalProperties": schema}))


EQUAL = [
    (integer(exclusiveMinimum=0), integer(minimum=1)),
    (integer(minimum=0.5, maximum=3.9), integer(exclusiveMinimum=0, exclusiveMaximum=4)),
    (integer(multipleOf=0.5), INT),
    (integer(multipleOf=1.5), integer(multipleOf=3)),
    (number(multipleOf=2), integer(multipleOf=2)),
    (number(multipleOf=6), all_of(number(multipleOf=2), {"multipleOf": 3})),
    (number(multipleOf=0.3), all_of(number(multipleOf=0.1), {"multipleOf": 0.15})),
    (integer(multipleOf=5, minimum=1), integer(multipleOf=5, minimum=5)),
    (integer(multipleOf=5, minimum=0, maximum=14), enum(0, 5, 10)),
    (number(minimum=2, maximum=2), {"const": 2.0}),
    (number(minimum=0.1, maximum=0.1), {"const": 0.1}),
    (number(exclusiveMinimum=0), number(minimum=0) | no({"const": 0})),
    (NUM, any_of(number(maximum=0), number(exclusiveMinimum=0))),
    (INT, any_of(integer(maximum=0), integer(minimum=1))),
    (number(minimum=5), NUM | no({"exclusiveMaximum": 5})),
    (integer(minimum=0, exclusiveMinimum=-3), integer(minimum=0)),
    (integer(minimum=1, maximum=0), False),
    (integer(exclusiveMinimum=0, exclusiveMaximum=1), string(minLength=2, maxLength=1)),
    (integer(maximum=2**64), integer(exclusiveMaximum=2**64 + 1)),
    (integer(minimum=0, maximum=300), enum(*range(301))),
    (BOOL, enum(True, False)),
    (NULL, {"const": None}),
    (BOOL | no({"const": True}), {"const": False}),
    (STR | enum("a", 1), {"const": "a"}),
    (enum({"a": 1, "b": [1]}), enum({"b": [1.0], "a": 1})),
    ({"const": []}, array(maxItems=0)),
    ({"const": {}}, OBJ | CLOSED),
    ({"const": ""}, string(maxLength=0)),
    (enum("ab", "cd"), enum("ab", "cd") | {"maxLength": 2, "pattern": "^[a-d]+$"}),
    (STR, string(minimum=3, maxItems=0, required=["a"], minLength=0)),
    ({}, {"type": ["string", "number", "boolean", "null", "object", "array"]}),
    (string(r"^\d+$"), string("^[0-9]+$")),
    (string(r"^\w$"), string("^[A-Za-z0-9_]$")),
    (string("^a{2,3}$"), string("^aaa?$")),
    (string("^(a|b)*$"), string("^(?:a*b*)*$")),
    (string("^a(ba)*$"), string("^(ab)*a$")),
    (string("abc"), string(r"^[\s\S]*abc")),
    (string("a+"), string("a")),
    (string(".*"), STR),
    (string(""), STR),
    (string("^[a-z]{1,64}$"), string("^[a-z]*$", minLength=1, maxLength=64)),
    (string("^(get|put)$"), enum("get", "put")),
    (string("^(?!rpc[.])"), STR | no({"pattern": r"^rpc\."})),
    (string("^(?=.*a)(?=.*b)[ab]+$"), string("^[ab]*(ab|ba)[ab]*$")),
    (string("^((?!ab)[ab])*$"), string("^b*a*$")),
    (string("^[a-]+(?<!-)$"), string("^[a-]*a$")),
    (string(r"^a\b"), string(r"^a(\W|$)")),
    (string(r"^a\B"), string(r"^a\w")),
    (string(r"^\u0041\x42\u{43}\cJ$"), {"const": "ABC\n"}),
    (string(r"^\uD83D\uDE00$"), {"const": "😀"}),
    (string(r"^[^\S]$"), string(r"^\s$")),
    (string(r"^(?<year>\d{4})+?$"), string(r"^(\d\d\d\d)+$")),
    (string("^(ab|cd)$") | no({"pattern": "^ab$"}), enum("cd")),
    (string("^[a-c]x*$") | no({"pattern": "^[ab]$"}), string("^([ab]x+|cx*)$")),
    (string("^a|b$"), STR | any_of({"pattern": "^a"}, {"pattern": "b$"})),
    (string("^(aa)*$", maxLength=5), string("^(aa)*$", maxLength=4)),
    (string(UUID), string("^[a-f0-9]{8}(-[a-f0-9]{4}){3}-[a-f0-9]{12}$", minLength=36, maxLength=36)),
    (string(SEMVER), string(SEMVER.replace(r"\d", "[0-9]"), minLength=5)),
    (string(HOST), string(HOST, maxLength=253)),
    (string(r"^(a)\1$"), all_of(STR, {"pattern": r"^(a)\1$"})),
    (string("^a{1,5}$"), string("^a{1,5}$", maxLength=10**9)),
    (string(format="email"), STR),
    (DRAFT_7 | string(format="email"), DRAFT_7 | string(format="uri")),
    (array(False), array(maxItems=0)),
    (array(maxItems=1), array(maxItems=1) | UNIQUE),
    (array(BOOL) | UNIQUE, array(BOOL, maxItems=2) | UNIQUE),
    (array(enum(1, 2, 3)) | UNIQUE, array(enum(1, 2, 3), maxItems=3) | UNIQUE),
    (array(enum(1, 2), minItems=2) | UNIQUE, enum([1, 2], [2, 1])),
    (
        array(enum(1, 2), contains={"const": 1}) | UNIQUE,
        array(enum(1, 2), contains={"const": 1}, maxContains=1) | UNIQUE,
    ),
    (array(BOOL, minItems=10**6) | UNIQUE, False),
    (tuple_of(STR, INT, maxItems=2), tuple_of(STR, INT, maxItems=2) | UNIQUE),
    (array(contains=True), array(minItems=1)),
    (array(contains={}, minContains=2, maxContains=3), array(minItems=2, maxItems=3)),
    (array(contains=STR, minContains=0), ARR),
    (array(contains=STR, minContains=0, maxContains=0), array(no(STR))),
    (array(STR, minItems=1), array(STR, contains=STR)),
    (array(STR), ARR | no({"contains": no(STR)})),
    (array(minContains=2, maxContains=1), ARR),
    (array(STR), tuple_of(STR, STR) | {"items": STR}),
    (array(STR), array(unevaluatedItems=STR)),
    (tuple_of(STR) | {"items": False}, all_of(tuple_of(STR)) | {"unevaluatedItems": False}),
    (array(STR, minItems=1), array(contains=STR, unevaluatedItems=False)),
    (array(STR, maxItems=1), any_of({"const": []}, tuple_of(STR, minItems=1, maxItems=1))),
    (array(any_of(STR, INT), maxItems=1), any_of(array(STR, maxItems=1), array(INT, maxItems=1))),
    (obj(a=STR, b=STR) | CLOSED, obj(a=STR, b=STR) | names(enum("a", "b"))),
    (obj(a=STR, b=STR) | CLOSED, obj(a=STR, b=STR) | CLOSED | {"maxProperties": 2}),
    (obj("a", "b", a=STR, b=STR) | CLOSED, obj(a=STR, b=STR) | CLOSED | {"minProperties": 2}),
    (
        obj(a=STR, b=STR) | CLOSED | {"minProperties": 1},
        obj(a=STR, b=STR) | CLOSED | any_of(has("a"), has("b")),
    ),
    (obj("a", a=STR), obj("a", a=STR) | {"minProperties": 1}),
    (obj(a=STR) | CLOSED, obj(a=STR) | SEALED),
    (obj(a=STR, b=INT) | CLOSED, all_of(obj(a=STR), obj(b=INT)) | SEALED),
    (one_of(A | CLOSED, B | CLOSED), one_of(A, B) | SEALED),
    (obj(a=False), OBJ | no(has("a"))),
    (patterned({"^x-": True}, False), names({"pattern": "^x-"})),
    (patterned({"": STR}), OBJ | {"additionalProperties": STR}),
    (patterned({"^a": STR, "^b": STR}), patterned({"^[ab]": STR})),
    (patterned({"^a": STR, "^ab": STR}), patterned({"^a": STR})),
    (names(STR), OBJ),
    (names(False), OBJ | {"maxProperties": 0}),
    (names({"pattern": "^[ab]$"}), names({"pattern": "^[ab]$"}) | {"maxProperties": 2}),
    (OBJ | {"dependentRequired": {"a": ["b"]}}, OBJ | {"dependentSchemas": {"a": has("b")}}),
    (
        OBJ | {"dependentRequired": {"a": ["b"], "b": ["c"]}},
        OBJ | {"dependentRequired": {"a": ["b", "c"], "b": ["c"]}},
    ),
    (OBJ | has("a", "b"), OBJ | has("a") | {"dependentRequired": {"a": ["b"]}}),
    (one_of(A, B, C), any_of(C, B, A)),
    (
        one_of(A, B),
        obj("kind", "n", kind=enum("a", "b"), n={}) | when(kind_is("a"), props(n=INT), props(n=STR)),
    ),
    (one_of(A, C), obj("kind", "n", kind=enum("a", "c"), n=INT)),
    (obj("a", a={"type": ["string", "null"]}), any_of(obj("a", a=STR), obj("a", a=NULL))),
    (one_of(INT, NUM), NUM | no(INT)),
    (one_of(STR, STR), False),
    (one_of(STR, INT, NULL), {"type": ["null", "integer", "string"]}),
    (OBJ | one_of(has("a"), has("b")), OBJ | any_of(has("a"), has("b")) | no(has("a", "b"))),
    (one_of(*({"const": n, "title": str(n)} for n in range(400))), enum(*range(400))),
    (when(STR, {"minLength": 1}), {"minLength": 1}),
    (when(STR), {}),
    ({"then": STR}, {}),
    (when(has("a"), has("b"), has("c")), when(no(has("a")), has("c"), has("b"))),
    (no(no(STR)), STR),
    (no(all_of(STR, {"maxLength": 2})), any_of(no(STR), string(minLength=3))),
    (json_value(STR, NUM, BOOL, NULL), json_value(no(any_of(ARR, OBJ)))),
    (linked(integer(minimum=1)), linked(integer(exclusiveMinimum=0))),
    (linked(INT, required=["next"]), linked(STR, required=["next"])),
    (obj(next={"$ref": "#"}), obj(next=obj(next={"$ref": "#"}))),
    (
        DRAFT_7 | obj(a={"$ref": "#/definitions/A"}) | {"definitions": {"A": STR}},
        obj(a=ref("A")) | defs(A=STR),
    ),
    (DRAFT_7 | obj(a=ref("A") | {"maxLength": 1}) | defs(A=STR), obj(a=ref("A")) | defs(A=STR)),
    (DRAFT_7 | array([STR], additionalItems=INT), tuple_of(STR) | {"items": INT}),
    (
        DRAFT_7 | {"dependencies": {"a": ["b"], "c": has("d")}},
        {"dependentRequired": {"a": ["b"], "c": ["d"]}},
    ),
    (DRAFT_4 | number(minimum=0, exclusiveMinimum=True), number(exclusiveMinimum=0)),
    (DRAFT_2019 | {"$recursiveAnchor": True} | array({"$recursiveRef": "#"}), array({"$ref": "#"})),
    ({"$dynamicAnchor": "n"} | array({"$dynamicRef": "#n"}), array({"$ref": "#"})),
]

NESTED = [
    (INT, NUM),
    (number(minimum=1), number(exclusiveMinimum=0.999999)),
    (number(exclusiveMaximum=1), number(maximum=1)),
    (number(multipleOf=0.1), number(multipleOf=0.01)),
    (INT, number(multipleOf=0.5)),
    (number(multipleOf=0.01, minimum=19.98, maximum=19.99), number(minimum=19.98, maximum=19.99)),
    (number(multipleOf=1e-8), NUM),
    (integer(maximum=2**53), integer(maximum=2**53 + 1)),
    (number(maximum=1e308), NUM),
    (integer(minimum=0, maximum=300) | no({"const": 177}), integer(minimum=0, maximum=300)),
    (any_of(integer(multipleOf=2), integer(multipleOf=3)), INT),
    (any_of(number(maximum=0), number(minimum=1)), NUM),
    (any_of(number(exclusiveMaximum=7.25), number(exclusiveMinimum=7.25)), NUM),
    (enum(0, 1), number(minimum=0, maximum=1)),
    (enum(1), enum(1, True)),
    (enum([0]), enum([0], [False])),
    (enum({"a": 1}), OBJ | has("a")),
    (string(maxLength=65535), STR),
    (string(maxLength=2**20), STR),
    (string("^[a-z]+$", maxLength=4096), string("^[a-z]+$")),
    (string(minLength=1), STR),
    (string("."), string(minLength=1)),
    (string("^.*$"), STR),
    (string(r"^\S+$"), string("^[^ ]+$")),
    (string(r"^[\x00-\x7f]*$"), STR),
    (string("^[A-Za-z]+$"), string(r"^\p{L}+$")),
    (string(r"^a\.b$"), string("^a.b$")),
    (string("^(a|b)$"), string("^a|b$")),
    (string("^[a-z]{3,63}$"), string("^[a-z]{3,64}$")),
    (string("^https://"), string("^https?://")),
    (string(r"^\d+\.\d+\.\d+$") | {"allOf": [{"pattern": SEMVER}]}, string(SEMVER)),
    (string(UUID.replace("-[0-9a-f]{4}", "-4[0-9a-f]{3}", 1)), string(UUID)),
    (string(HOST, maxLength=252), string(HOST)),
    (string("^[a-z]+(-[a-z]+)*$"), string("^[a-z]([a-z-]*[a-z])?$")),
    (string("^(?!.*--)[a-z-]+$"), string("^[a-z-]+$")),
    (string("^(?!admin$)[a-z]+$"), string("^[a-z]+$")),
    (string(r"^(?=.*\d)(?=.*[A-Z])(?=.*[a-z])(?=.*\W).{12,}$"), string(r"^(?=.*\d)(?=.*[A-Z]).{8,}$")),
    (string(r"^([a-z])\1$"), STR),
    (string(r"(?<!ab)c$"), STR),
    (enum("😀"), string(maxLength=1)),
    (array(minItems=1), ARR),
    (array(INT, maxItems=5000), array(INT)),
    (array(STR, maxItems=1000) | UNIQUE, array(STR) | UNIQUE),
    (
        array(obj("id", id=string(UUID)) | CLOSED, maxItems=50) | UNIQUE,
        array(obj("id", id=string(UUID)) | CLOSED) | UNIQUE,
    ),
    (array(array(BOOL), maxItems=20) | UNIQUE, array(array(BOOL)) | UNIQUE),
    (array(enum(1, 2, 3), maxItems=2) | UNIQUE, array(enum(1, 2, 3)) | UNIQUE),
    (array(A) | UNIQUE, array(A)),
    (tuple_of(enum(1, 2), enum(2, 3), maxItems=2) | UNIQUE, tuple_of(enum(1, 2), enum(2, 3), maxItems=2)),
    (tuple_of(STR) | {"items": False}, tuple_of(STR, INT) | {"items": False}),
    (tuple_of(STR) | {"unevaluatedItems": INT}, tuple_of(STR)),
    (array(STR), tuple_of(STR)),
    (array(contains=INT, minContains=2), array(contains=INT)),
    (array(contains=INT), array(contains=NUM)),
    (array(contains=NUM, minContains=0, maxContains=1), array(contains=INT, minContains=0, maxContains=1)),
    (array(contains=integer(minimum=5)), all_of(array(contains=INT), {"contains": number(minimum=5)})),
    (any_of(array(STR), array(INT)), array(any_of(STR, INT))),
    (OBJ | {"maxProperties": 200}, OBJ),
    (names(string("^[a-z]{2}$")) | {"maxProperties": 100}, names(string("^[a-z]{2}$"))),
    (OBJ | {"minProperties": 1}, OBJ),
    (obj(a=STR), props(a=STR)),
    (obj(long=STR) | names({"maxLength": 3}), obj(long=STR)),
    (patterned({"^x-": STR}, False), patterned({"^x": STR}, False)),
    (patterned({"^x": STR}), patterned({"^x-": STR})),
    (patterned({"^a": STR, "b$": {"maxLength": 1}}), patterned({"^a": STR})),
    (patterned({"^a": STR}, INT), patterned({"^a": STR}, NUM)),
    (all_of(obj(a=STR) | CLOSED, obj(b=STR)), obj(a=STR, b=STR) | CLOSED),
    (all_of(obj(a=STR), obj(b=STR)) | CLOSED, all_of(obj(a=STR), obj(b=STR)) | SEALED),
    (one_of(A, B) | SEALED, one_of(A, B)),
    (
        any_of(obj(a=STR), obj(b=STR)) | SEALED,
        any_of(obj(a=STR), obj(b=STR)) | {"unevaluatedProperties": INT},
    ),
    (KINDS | {"dependentRequired": {"kind": ["n"]}}, KINDS),
    (KINDS | when(kind_is("a"), props(n=INT)), KINDS | when(kind_is("a"), props(n=NUM))),
    (KINDS | when(kind_is("a"), has("n"), no(has("n"))), KINDS | when(kind_is("a"), has("n"))),
    (obj(kind=STR) | when(props(kind=enum("a")), has("n")), obj(kind=STR) | when(kind_is("a"), has("n"))),
    (one_of(INT, NUM), any_of(INT, NUM)),
    (one_of(number(maximum=1), number(minimum=1)), one_of(number(exclusiveMaximum=1), number(minimum=1))),
    (one_of(STR, string(maxLength=3)), one_of(STR)),
    (one_of(A, B), one_of(A, B, C)),
    (no(NUM), no(INT)),
    (OBJ | no(has("a")), OBJ | no(has("a", "b"))),
    (json_value(STR, INT, BOOL, NULL), json_value(STR, NUM, BOOL, NULL)),
    (linked(INT), linked(NUM)),
    (array(array(array(False))), array({"$ref": "#"})),
    (wrapped(wrapped(string(minLength=1))), wrapped(wrapped(STR))),
    (
        obj(a=ref("A") | {"maxLength": 1}) | defs(A=STR),
        DRAFT_7 | obj(a=ref("A") | {"maxLength": 1}) | defs(A=STR),
    ),
    (tuple_of(STR), DRAFT_7 | tuple_of(STR)),
    (False, STR),
]

OVERLAPPING = [
    (number(multipleOf=0.2), number(multipleOf=0.3)),
    (enum(0), enum(False)),
    (enum([1, 2]), enum([2, 1])),
    (string("^[a-f]+$"), string("^[A-F]+$")),
    (string("^a"), string("a$")),
    (array(contains=INT, maxContains=1), array(contains=NUM, maxContains=1)),
    (
        one_of(integer(multipleOf=2), integer(multipleOf=3)),
        one_of(integer(multipleOf=2), integer(multipleOf=6), STR),
    ),
    (OBJ | {"dependentRequired": {"a": ["b"]}}, OBJ | {"dependentRequired": {"b": ["a"]}}),
    (KINDS | when(kind_is("a"), has("n")), KINDS | when(kind_is("a"), None, has("n"))),
    (no(ref("A")) | defs(A=INT), no(ref("A")) | defs(A=NUM)),
    (one_of(ref("A"), INT) | defs(A=STR), one_of(ref("A"), INT) | defs(A=any_of(STR, INT))),
    (patterned({"^a": STR}, False), patterned({"^b": STR}, False)),
]


def effects(old, new):
    report = diff(old, new)
    assert not any(change.undecided for change in report.changes)
    return (
        report.bump,
        any(change.witness for change in report.changes),
        any(change.gained for change in report.changes),
    )


@pytest.mark.parametrize(("one", "other"), EQUAL)
def test_the_same_documents_are_a_patch(one, other):
    assert effects(one, other) == effects(other, one) == ("patch", False, False)


@pytest.mark.parametrize(("fewer", "more"), NESTED)
def test_more_documents_are_minor_and_fewer_are_major(fewer, more):
    assert effects(fewer, more) == ("minor", False, True)
    assert effects(more, fewer) == ("major", True, False)


@pytest.mark.parametrize(("one", "other"), OVERLAPPING)
def test_a_trade_of_documents_is_major_and_shows_both(one, other):
    assert effects(one, other) == effects(other, one) == ("major", True, True)
