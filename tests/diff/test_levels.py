"""What is declared, removed, renamed or deprecated, and which edit gets the blame."""

import pytest

from specmill.diff.compare import compare
from tests.diff.pairs import (
    ARR,
    CLOSED,
    DRAFT_7,
    INT,
    NULL,
    NUM,
    OBJ,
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

USER = obj("id", id=STR)
FULL = obj("id", id=STR, name=STR)
TEXT, IMAGE = tagged("text", "text", text=STR), tagged("image", "data", data=STR)
DEPRECATED = {"deprecated": True}

AROUND = {
    "root": lambda schema: schema,
    "property": lambda schema: obj("user", user=schema),
    "items": array,
    "tuple": lambda schema: ARR | {"prefixItems": [STR, schema]},
    "contains": lambda schema: array(contains=schema),
    "unevaluated items": lambda schema: array(unevaluatedItems=schema),
    "map": lambda schema: OBJ | {"additionalProperties": schema},
    "unevaluated map": lambda schema: obj(a=STR) | {"unevaluatedProperties": schema},
    "pattern": lambda schema: OBJ | {"patternProperties": {"^u": schema}},
    "allOf": lambda schema: all_of(obj(role=STR), schema),
    "nullable": lambda schema: any_of(schema, NULL),
    "oneOf": lambda schema: one_of(STR, array(schema), schema),
    "variant": lambda schema: one_of(TEXT, tagged("user", "user", user=schema)),
    "then": lambda schema: obj(kind=STR) | when(kind_is("user"), schema),
    "else": lambda schema: obj(kind=STR) | when(kind_is("user"), has("code"), schema),
    "dependent": lambda schema: OBJ | {"dependentSchemas": {"login": schema}},
    "shared": lambda schema: obj(a=ref("U"), b=array(ref("U"))) | defs(U=schema),
    "extended": lambda schema: all_of(ref("U"), obj(role=STR)) | defs(U=schema),
    "recursive": lambda schema: ref("T") | defs(T=obj(user=schema, children=array(ref("T")))),
    "pointer": lambda schema: obj(a=schema, b={"$ref": "#/properties/a"}),
}

EDITS = {
    "property-added": (USER, FULL),
    "property-removed": (FULL, USER),
    "required-added": (FULL, FULL | has("id", "name")),
    "required-removed": (FULL | has("id", "name"), FULL),
    "required-property-added": (USER, FULL | has("id", "name")),
    "size-narrowed": (FULL, obj("id", id=STR, name=string(maxLength=3))),
    "type-widened": (FULL, obj("id", id=STR, name={"type": ["string", "null"]})),
    "object-closed": (FULL, FULL | CLOSED),
    "deprecated": (FULL, obj("id", id=STR, name=STR | DEPRECATED)),
    "wording-changed": (FULL, FULL | {"description": "A user."}),
}


@pytest.mark.parametrize("place", AROUND)
@pytest.mark.parametrize("rule", EDITS)
def test_an_edit_is_one_change_wherever_it_is_made(rule, place):
    old, new = map(AROUND[place], EDITS[rule])
    assert rules(diff(old, new)) == [rule]


@pytest.mark.parametrize("place", AROUND)
def test_a_new_optional_property_does_not_hide_a_break_beside_it(place):
    report = diff(AROUND[place](USER), AROUND[place](obj("id", id=string(minLength=1), name=STR)))
    assert rules(report) == ["size-narrowed", "property-added"]
    assert "name" not in str(report.changes[0].witness.document)


BUMPS = {
    "optional property with a dependency": ("minor", USER, FULL | {"dependentRequired": {"name": ["id2"]}}),
    "optional property that an old one needs": (
        "major",
        USER,
        FULL | {"dependentRequired": {"id": ["name"]}},
    ),
    "optional property in a new allOf member": ("minor", USER, all_of(USER, props(name=STR))),
    "optional property in a new base type": ("minor", USER, all_of(ref("B"), USER) | defs(B=obj(name=STR))),
    "optional property while extracting": ("minor", obj(u=USER), obj(u=ref("U")) | defs(U=FULL)),
    "optional property while inlining": ("minor", obj(u=ref("U")) | defs(U=USER), obj(u=FULL) | defs(U=USER)),
    "optional property while becoming nullable": ("minor", obj(u=USER), obj(u=any_of(FULL, NULL))),
    "optional property while becoming a union": (
        "minor",
        TEXT,
        one_of(tagged("text", "text", text=STR, lang=STR), IMAGE),
    ),
    "optional property while splitting variants": (
        "minor",
        obj("kind", kind=enum("a", "b"), n=INT),
        one_of(tagged("a", n=INT), tagged("b", n=INT, m=INT)),
    ),
    "optional property while splitting one variant of several": (
        "minor",
        one_of(TEXT, obj("kind", kind=enum("a", "b"), n=INT)),
        one_of(TEXT, tagged("a", n=INT), tagged("b", n=INT, m=INT)),
    ),
    "optional property while merging two variants of several": (
        "minor",
        one_of(TEXT, tagged("a", n=INT), tagged("b", n=INT)),
        one_of(TEXT, obj("kind", kind=enum("a", "b"), n=INT, m=INT)),
    ),
    "optional property in a shared union below a split": (
        "minor",
        obj("kind", kind=enum("a", "b"), c=ref("C")) | defs(C=one_of(TEXT, IMAGE)),
        one_of(tagged("a", c=ref("C")), tagged("b", c=ref("C")))
        | defs(C=one_of(TEXT, tagged("image", "data", data=STR, text=INT))),
    ),
    "optional property in another type": (
        "minor",
        obj(u=ref("U")) | defs(U=USER, V=FULL),
        obj(u=ref("V")) | defs(U=USER, V=FULL),
    ),
    "optional property that a sibling variant has": (
        "minor",
        one_of(TEXT, IMAGE),
        one_of(TEXT, tagged("image", "data", data=STR, text=INT)),
    ),
    "optional property that another condition has": (
        "minor",
        all_of(when(kind_is("a"), props(x=STR)), when(kind_is("b"), props(y=STR))),
        all_of(when(kind_is("a"), props(x=STR)), when(kind_is("b"), props(x=INT, y=STR))),
    ),
    "optional property on a free-form object": (
        "minor",
        obj(meta=OBJ | {"additionalProperties": {}}),
        obj(meta=obj(a=STR) | {"additionalProperties": {}}),
    ),
    "optional property beside a pattern": (
        "minor",
        USER | {"patternProperties": {"^x-": INT}},
        FULL | {"patternProperties": {"^x-": INT}},
    ),
    "optional property that fits the map": (
        "minor",
        USER | {"additionalProperties": STR},
        FULL | {"additionalProperties": STR},
    ),
    "optional property that breaks the map": (
        "major",
        USER | {"additionalProperties": INT},
        FULL | {"additionalProperties": INT},
    ),
    "type for a name in a constant": ("major", enum({"u": {"name": 1}}), obj(u=obj(name=STR))),
    "type for a name that was required": ("major", USER | has("id", "name"), FULL | has("id", "name")),
    "base gains a name that its heir has": (
        "major",
        all_of(ref("B"), obj(name=INT)) | defs(B=USER),
        all_of(ref("B"), obj(name=INT)) | defs(B=FULL),
    ),
    "base gains a nested name that its heir has": (
        "major",
        all_of(ref("B"), obj(u=obj(name=INT))) | defs(B=obj(u=USER)),
        all_of(ref("B"), obj(u=obj(name=INT))) | defs(B=obj(u=FULL)),
    ),
    "closed variants come to overlap": (
        "major",
        one_of(obj(a=STR) | CLOSED, obj("b", b=STR) | CLOSED),
        one_of(obj(a=STR, b=STR) | CLOSED, obj("b", b=STR) | CLOSED),
    ),
    "new variant overlaps by its required name": (
        "major",
        one_of(obj("url", url=STR), STR),
        one_of(obj("url", url=STR), STR, obj("path", path=STR)),
    ),
    "undeclared name is forbidden": ("major", USER, obj("id", id=STR, name=False)),
    "undeclared name is constrained under not": ("major", USER, USER | no(props("name", name=INT))),
    "ban is lifted": ("minor", obj("id", id=STR, name=False), USER),
    "property renamed": ("major", FULL, obj("id", id=STR, title=STR)),
    "property with no schema removed": ("major", obj(a={}), OBJ),
    "property removed in favour of a map": (
        "major",
        obj(a=STR) | CLOSED,
        OBJ | {"additionalProperties": STR},
    ),
    "property removed while extracting": ("major", obj(u=FULL), obj(u=ref("U")) | defs(U=USER)),
    "property removed while becoming nullable": ("major", obj(u=FULL), obj(u=any_of(USER, NULL))),
    "property removed while merging variants": (
        "major",
        one_of(tagged("a", n=INT), tagged("b", m=INT)),
        obj("kind", kind=enum("a", "b"), n={}),
    ),
    "nested property removed while splitting variants": (
        "major",
        obj("kind", kind=enum("a", "b"), u=FULL),
        one_of(tagged("a", u=USER), tagged("b", u=USER)),
    ),
    "property moved to the base": (
        "minor",
        all_of(ref("B"), obj(name=STR)) | defs(B=USER),
        ref("B") | defs(B=FULL),
    ),
    "property moved to an allOf member": ("patch", FULL, all_of(USER, props(name=STR))),
    "property moved into every variant": (
        "patch",
        obj(n=INT) | one_of(TEXT, IMAGE),
        one_of(tagged("text", "text", text=STR, n=INT), tagged("image", "data", data=STR, n=INT)),
    ),
    "base type extracted": ("patch", FULL, all_of(ref("B"), props(name=STR)) | defs(B=USER)),
    "variants extracted": ("patch", one_of(TEXT, IMAGE), one_of(ref("I"), ref("T")) | defs(T=TEXT, I=IMAGE)),
    "union extracted": (
        "patch",
        any_of(TEXT, IMAGE, NULL),
        any_of(ref("C"), NULL) | defs(C=one_of(TEXT, IMAGE)),
    ),
    "redundant variant dropped": ("patch", any_of(NUM, INT), any_of(NUM)),
    "bound that the user of a type implied": (
        "patch",
        all_of(obj(n=integer(minimum=5)), obj(n=INT)),
        all_of(obj(n=integer(minimum=5)), obj(n=integer(minimum=0))),
    ),
    "unused type narrowed": ("major", STR | defs(A=STR), STR | defs(A=string(minLength=1))),
    "type renamed": ("major", array(ref("A")) | defs(A=STR), array(ref("B")) | defs(B=STR)),
    "type renamed with an alias left": (
        "patch",
        array(ref("A")) | defs(A=STR),
        array(ref("B")) | defs(A=ref("B"), B=STR),
    ),
    "type inlined and deleted": ("major", array(ref("A")) | defs(A=STR), array(STR)),
    "types swapped": (
        "major",
        obj(a=ref("A"), b=ref("B")) | defs(A=STR, B=INT),
        obj(a=ref("B"), b=ref("A")) | defs(A=INT, B=STR),
    ),
    "new types that refer to each other": ("minor", STR, STR | defs(A=array(ref("B")), B=array(ref("A")))),
    "root retitled": (
        "patch",
        obj(next={"$ref": "#"}) | {"title": "A"},
        obj(next={"$ref": "#"}) | {"title": "B"},
    ),
    "root makes way for a type called Root": ("minor", STR, STR | defs(Root=INT)),
    "root moved into a definition": (
        "patch",
        USER | {"title": "User"},
        {"title": "User"} | ref("User") | defs(User=USER),
    ),
    "root dropped": ("major", ref("A") | defs(A=STR), defs(A=STR)),
    "type deprecated": ("minor", defs(A=STR), defs(A=STR | DEPRECATED)),
    "reference deprecated": (
        "minor",
        DRAFT_7 | obj(a=ref("A")) | defs(A=STR),
        DRAFT_7 | obj(a=ref("A") | DEPRECATED) | defs(A=STR),
    ),
    "value deprecated": ("minor", enum("a", "b"), one_of({"const": "a"}, {"const": "b"} | DEPRECATED)),
    "deprecated while becoming nullable": ("minor", USER, any_of(USER) | DEPRECATED),
    "still deprecated when unwrapped": ("patch", any_of(USER) | DEPRECATED, USER | DEPRECATED),
    "variant deprecated": ("minor", one_of(TEXT, IMAGE), one_of(TEXT, IMAGE | DEPRECATED)),
    "deprecated is false": ("patch", STR, STR | {"deprecated": False}),
    "comment": ("patch", STR, STR | {"$comment": "Why."}),
    "extension keyword": ("patch", STR | {"x-order": 1}, STR | {"x-order": 2}),
    "keys reordered": ("patch", obj(a=STR, b=INT), obj(b=INT, a=STR)),
    "default holding an id": ("patch", {"x-sample": {"id": "a"}}, {"x-sample": {"id": "b"}}),
    "nothing": ("none", FULL, FULL),
    "address": (
        "none",
        {"$id": "https://example.org/draft/s.json"}
        | array({"$ref": "https://example.org/draft/s.json#/$defs/A"})
        | defs(A=STR),
        {"$id": "https://example.org/2025-01-01/s.json"}
        | array({"$ref": "https://example.org/2025-01-01/s.json#/$defs/A"})
        | defs(A=STR),
    ),
}


@pytest.mark.parametrize("case", BUMPS)
def test_bump(case):
    bump, old, new = BUMPS[case]
    report = compare(schema_from_value(old), schema_from_value(new))
    assert report.bump == bump, report
    assert not any(change.undecided for change in report.changes)
