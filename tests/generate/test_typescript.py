import re

from tests.generate import tools
from tests.generate.tools import TEXT, ref

NUMBER = {"type": "number"}


def closed(required=(), **properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def when(kind, then):
    return {"if": {"properties": {"kind": {"const": kind}}}, "then": then}


BASE = {"type": "object", "properties": {"id": TEXT}, "required": ["id"]}
CASES = {
    "Base": (BASE, [{"id": "a"}], [{}, [], {"id": "a", "typo": 1}, {"id": 1}]),
    "Closed": (closed(a=TEXT), [{}], [{"b": 1}, {"a": None}]),
    "Empty": (closed(), [{}], [{"b": 1}, 1]),
    "Anything": ({}, [1, None, []], []),
    "Extended": ({"allOf": [ref("Base"), {"properties": {"n": NUMBER}}]}, [{"id": "a", "n": 1}], [{"n": 1}]),
    "Sealed": (ref("Base") | {"unevaluatedProperties": False}, [{"id": "a"}], [{"id": "a", "b": 1}]),
    "Pair": (
        {"type": "array", "prefixItems": [TEXT, NUMBER], "items": False, "minItems": 1},
        [["a"], ["a", 1]],
        [[], [1], ["a", 1, 2]],
    ),
    "Some": ({"type": "array", "items": TEXT, "minItems": 1}, [["a", "b"]], [[]]),
    "Counts": ({"type": "object", "additionalProperties": NUMBER}, [{"a": 1}], [{"a": "b"}]),
    "Keyed": ({"type": "object", "propertyNames": {"enum": ["a"]}}, [{"a": 1}], [{"b": 1}]),
    "Prefixed": (
        closed(a=NUMBER) | {"patternProperties": {"^x-": TEXT}},
        [{"x-b": "c"}],
        [{"x-b": 1}, {"b": "c"}],
    ),
    "Fixed": ({"enum": [[1], {"a": None}, "b"]}, [[1], {"a": None}], [[2], {}, "c"]),
    "Either": (
        closed(a=TEXT, b=TEXT) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        [{"a": "", "b": ""}],
        [{}],
    ),
    "JustOne": (
        closed(a=TEXT, b=TEXT) | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        [{"b": ""}],
        [{"a": "", "b": ""}],
    ),
    "Needs": (closed(a=TEXT, b=TEXT) | {"dependentRequired": {"a": ["b"]}}, [{}, {"b": ""}], [{"a": ""}]),
    "Tagged": (
        {
            "oneOf": [
                closed(["kind", "r"], kind={"const": "a"}, r=NUMBER),
                closed(["kind"], kind={"const": "b"}),
            ]
        },
        [{"kind": "a", "r": 1}],
        [{"kind": "a"}, {"kind": "b", "r": 1}],
    ),
    "Conditional": (
        closed(["kind"], kind={"enum": ["a", "b", "c"]}, v={})
        | {"allOf": [when("a", {"required": ["v"]}), when("b", {"properties": {"v": TEXT}})]},
        [{"kind": "a", "v": 1}, {"kind": "c", "v": 1}],
        [{"kind": "a"}, {"kind": "b", "v": 1}],
    ),
    "Inherited": (closed(constructor=TEXT, valueOf=NUMBER), [{}, {"constructor": "a"}], [{"constructor": 1}]),
    "Chain": (
        closed(n=NUMBER, next=ref("Chain") | {"required": ["n"]}),
        [{"next": {"n": 1, "next": {"n": 2}}}],
        [{"next": {"n": 1, "next": {}}}],
    ),
    "Nest": (
        {"type": "array", "prefixItems": [{"type": "array", "prefixItems": [ref("Nest")], "minItems": 1}]},
        [[[[]]]],
        [[[1]]],
    ),
    "Rows": (
        {"type": ["array", "null"], "items": {"type": "array", "prefixItems": [ref("Rows")]}, "minItems": 1},
        [[[None], [[[]]]]],
        [[[None], [1]]],
    ),
    "Wide": (
        {
            "type": ["array", "null"],
            "prefixItems": [{"prefixItems": [ref("Wide")], "minItems": 1}, {"properties": {"a": TEXT}}],
        },
        [[[None], 1]],
        [[[1]]],
    ),
    "Branches": (
        {
            "type": ["array", "null"],
            "prefixItems": [{"type": "array", "items": ref("Branches")}],
            "items": ref("Branches"),
        },
        [[[None], None]],
        [[[None], 1]],
    ),
}


def test_what_typescript_can_express_is_exact(node, tmp_path):
    path = (
        tools.write_outputs(tmp_path, {"$defs": {name: case[0] for name, case in CASES.items()}})
        / "schema.ts"
    )
    expected = [
        (name, document, verdict)
        for name, (_, valid, invalid) in CASES.items()
        for documents, verdict in ((valid, True), (invalid, False))
        for document in documents
    ]
    verdicts = tools.typescript_verdicts(tmp_path, [(path, name, document) for name, document, _ in expected])
    assert [case for case, verdict in zip(expected, verdicts, strict=True) if case[2] != verdict] == []


def test_it_reads_as_written_by_hand(tmp_path):
    name = TEXT | {"description": "As in {@link Base}.", "minLength": 1, "deprecated": True}
    user = {"description": "A user.", "allOf": [ref("Base")], "properties": {"name": name, "data": {}}}
    text = (tools.write_outputs(tmp_path, {"$defs": {"Base": BASE, "user": user}}) / "schema.ts").read_text()
    assert text.endswith("""\
/** A user. */
export interface User extends Base {
  /**
   * As in {@link Base}.
   *
   * @minLength 1
   * @deprecated
   */
  name?: string;
  data?: unknown;
}
""")


def test_a_nested_object_has_the_name_of_its_class(tmp_path):
    line = closed(price=closed(cents=NUMBER) | {"title": "Money"})
    order = closed(buyer=closed(name=TEXT), lines={"type": "array", "items": line})
    folder = tools.write_outputs(tmp_path, {"$defs": {"Order": order}})
    declared = re.findall(r"^export (\w+) (\w+)", (folder / "schema.ts").read_text(), re.MULTILINE)
    assert declared == [
        ("interface", "Order"),
        *(("type", name) for name in ("OrderBuyer", "OrderLine", "Money")),
    ]
    models = tools.import_models(folder / "models.py")
    assert [getattr(models, name).__name__ for _, name in declared] == [name for _, name in declared]
