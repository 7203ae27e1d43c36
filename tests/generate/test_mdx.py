import pytest

from specmill.core.phrases import Link, leaves, plain
from specmill.generate.files import may_overwrite
from specmill.generate.reference import build_reference
from specmill.generate.targets import render_outputs
from specmill.repo.root import Repo
from specmill.repo.settings import GenerateSettings
from specmill.schema.load import read_schema
from tests.generate import tools
from tests.schema.inline import schema_from_value
from tests.support import write_tree

SCHEMA = {
    "$defs": {
        "Overview": {"enum": ["a", "b"], "deprecated": True},
        "Job": {
            "type": "object",
            "description": "import {id} <= 3, see {@link Overview it} or {@link Overviewjobs/list}.",
            "properties": {
                "kind": {"$ref": "#/$defs/Overview", "description": "One | two.\n\n- more\n- lines"},
                "tags": {
                    "type": "array",
                    "items": {"type": "string", "pattern": "^(a|b){2}$"},
                    "maxItems": 9,
                },
            },
            "required": ["kind"],
            "if": {"properties": {"kind": {"const": "a"}}, "required": ["kind"]},
            "then": {"required": ["tags"]},
        },
    }
}


@pytest.fixture
def page(specmill, tmp_path, node):
    examples = {"Job/fine.json": {"kind": "b"}, "Job/invalid/bare.json": {"kind": "a"}}
    write_tree(
        tmp_path / "schema/draft", {"schema.json": SCHEMA} | {f"examples/{k}": v for k, v in examples.items()}
    )
    specmill("generate")
    (page,) = tools.compile_mdx([tmp_path / "schema/draft/schema.mdx"]).values()
    return page


def test_the_page_says_all_of_a_type(page):
    assert page["headings"] == ["Schema reference", "Overview", "Overview", "Job"]
    assert set(page["links"]) == {"#overview-1", "#job"}
    assert ["kind", "Overview", "yes", "", "One | two."] in page["rows"]
    assert [
        "tags",
        "array of string",
        "no",
        "number of items at most 9; each item: matches ^(a|b){2}$",
        "",
    ] in page["rows"]
    for words in (
        "import {id} <= 3, see it or jobs/list.",
        "More on kindmorelines",
        'If kind is "a", then tags is present.',
        "Deprecated.Type:",
        "Used by: Job",
        'export type Overview = "a" | "b";',
        "Valid example: fine",
        'Rejected: Expected the property "tags", found none.',
    ):
        assert words in page["text"]


ADDRESSES = {
    "See https://a.example/find?a=1&b=2.": "https://a.example/find?a=1&b=2",
    "(At https://a.example/~me/Go_(game))": "https://a.example/~me/Go_(game)",
    "Read https://a.example/__init__/*x*/y, twice": "https://a.example/__init__/*x*/y",
    "Ask https://a.example/$metadata?$top=1&page[size]=2": "https://a.example/$metadata?$top=1&page[size]=2",
    "Get https://a.example/{id}|x": "https://a.example/%7Bid%7D%7Cx",
    "Try www.a.example/_b": "http://www.a.example/_b",
    "见https://a.example/a_。其余": "https://a.example/a",
    "Write to first_last@a.example": "mailto:first_last@a.example",
    "Use $ref or $id, for $5 or $$10$$, at https://{host}/": None,
}


def test_addresses_and_dollars_come_out_as_written(node, tmp_path):
    paths = {}
    for number, text in enumerate(ADDRESSES):
        schema = tools.record(a={"description": text}) | {"description": f"First.\n\n{text}\n\n# {text}"}
        paths[text] = tools.write_outputs(tmp_path / str(number), schema, outputs=["mdx"]) / "schema.mdx"
    pages = tools.compile_mdx(paths.values())
    for text, address in ADDRESSES.items():
        page = pages[paths[text]]
        assert page["text"].count(text) == 3 and page["rows"][-1][-1] == text
        assert [link for link in page["links"] if not link.startswith("#")] == [address] * 3 * bool(address)


@pytest.mark.parametrize("title", ["From $5 to $10 at https://a.example/~b?c&d", "&" * 3000])
def test_the_title_is_the_first_line_and_the_file_is_known_as_ours(title, node, tmp_path):
    path = tools.write_outputs(tmp_path, {"title": title, "$defs": {"A": {}}}, outputs=["mdx"]) / "schema.mdx"
    assert path.read_text().startswith("# ") and may_overwrite(path.read_bytes())
    assert tools.compile_mdx([path])[path]["headings"][0].startswith(title[:100])


STRING, INTEGER = {"type": "string"}, {"type": "integer"}
SOME_CASES = "this type applies in some cases only"


def an_object(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def either(*branches, **rest):
    return {"type": "object", "oneOf": list(branches), **rest}


LOGINS = an_object("user", user=STRING), an_object("pin", pin=INTEGER)
IS_BOX = {"properties": {"kind": {"const": "box"}}}
BOXES_HAVE_A_SIZE = {"if": IS_BOX, "then": {"required": ["size"]}}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (either(*LOGINS, unevaluatedProperties=False), f"| `pin` | `integer` | no | {SOME_CASES} |"),
        (
            either(*LOGINS, properties={"user": True, "pin": True}),
            f"| `pin` | `integer` | no | {SOME_CASES} |",
        ),
        (
            either(*LOGINS, an_object("any", any={}), properties={"id": STRING}),
            "| `any` | any value | no |  |",
        ),
        # A limit of one branch is no limit of the field.
        (
            either(
                an_object(n=STRING | {"minLength": 2}),
                an_object(n=INTEGER),
                required=["n"],
                properties={"id": STRING},
            ),
            "| `n` | `string` or `integer` | yes |  |",
        ),
        # A field that two branches have from one base is not the last one's.
        (
            either(*({"$ref": "#/$defs/Base"} | login for login in LOGINS), unevaluatedProperties=False)
            | {"$defs": {"Base": an_object(tag=STRING | {"description": "A tag."})}},
            "**More on `tag`**\n\n-   A tag.\n",
        ),
        # The test of a condition declares nothing, and an object without a section gets no link.
        (
            {
                "type": "object",
                "properties": {"a": {}},
                "if": IS_BOX,
                "then": an_object(lid=an_object(w=INTEGER)),
            },
            "| `kind` | any value | no |  |",
        ),
        (
            {"type": "object", "properties": {"a": {}}, "anyOf": [an_object(lid=an_object(w=INTEGER)), {}]},
            f"| `lid` | [RootLid](#rootlid) | no | {SOME_CASES}; alternative 1: [RootLid](#rootlid) |",
        ),
        (
            an_object("kind", kind=STRING) | BOXES_HAVE_A_SIZE,
            '- If `kind` is `"box"`, then `size` is present.',
        ),
        (an_object(kind=STRING) | BOXES_HAVE_A_SIZE, '- If `kind` is `"box"` (or `kind` is absent), then'),
        (
            an_object(kind=STRING) | {"if": {"required": ["kind"]}, "then": IS_BOX, "else": IS_BOX},
            'then `kind` is `"box"`; otherwise `kind` is `"box"` (or `kind` is absent).',
        ),
        (
            {"type": "array", "items": an_object("kind", kind=STRING), "anyOf": [{"contains": IS_BOX}]},
            'of the items, `kind` is `"box"`.',
        ),
        (
            an_object("kind", kind={"enum": ["tube"]})
            | BOXES_HAVE_A_SIZE
            | {"else": {"required": ["width"]}},
            "**Conditions**\n\n- `width` is present.\n\n",
        ),
        (
            an_object(a=STRING)
            | {"oneOf": [{"required": ["a"]}, {"required": ["b"], "not": {"required": ["b"]}}]},
            "**Conditions**\n\n- `a` is present.\n\n",
        ),
        # A negation shows how far it reaches.
        (
            an_object(kind=STRING) | {"if": {"not": IS_BOX}, "then": {"required": ["size"]}},
            '- If (`kind` is present and `kind` is not `"box"`), then',
        ),
        (
            an_object(kind=STRING) | {"not": BOXES_HAVE_A_SIZE},
            '- It is not the case that (if `kind` is `"box"` (or `kind` is absent), then `size` is present).',
        ),
        (an_object(tail=STRING | {"x-on-write": "allowed"}), '| `x-on-write`: `"allowed"` |'),
        (an_object(tail=STRING) | {"x-owner": {"team": "<b>"}}, '- `x-owner`: `{"team": "<b>"}`.'),
        ({"type": "array", "items": INTEGER | {"x-unit": "g"}}, '- Each item: `x-unit`: `"g"`.'),
        (an_object(zone={"enum": list(range(597))}), "`6`, `7` or 589 more | no |"),
        (an_object(zone={"enum": list(range(597))}), "`595` or `596`\n"),
    ],
)
def test_the_reference_says_what_holds_and_no_more(schema, expected):
    assert (
        expected
        in render_outputs(schema_from_value(schema), GenerateSettings(outputs=("mdx",)))["schema.mdx"]
    )


@pytest.mark.parametrize("declared", [{}, {"opts": {"type": "object"}}])
@pytest.mark.parametrize("count", [2, 9])
def test_each_condition_gives_a_field_one_table_that_says_when_it_applies(declared, count):
    def narrowing(tag):
        options = an_object(**{f"only{tag}": INTEGER}) | {"additionalProperties": False}
        return {"if": {"anyOf": [{"properties": {"kind": {"const": tag}}}]}, "then": an_object(opts=options)}

    conditions = [narrowing(tag) for tag in (*range(count), "unlisted")]
    conditions[-1]["if"]["required"] = ["kind"]
    schema = an_object(kind={"enum": list(range(count))}, **declared) | {"allOf": conditions}
    (entry,) = build_reference(schema_from_value(schema), []).entries
    tables = [
        ([plain(use) for use in section.applies], {row.name: plain(row.type) for row in section.fields})
        for section in entry.nested
    ]
    assert tables == [
        ([f"opts, if kind is {tag} (or kind is absent)"], {f"only{tag}": "integer"}) for tag in range(count)
    ]
    links = [
        leaf.name
        for span in entry.section.fields[1].constraints
        for leaf in leaves(span)
        if isinstance(leaf, Link)
    ]
    assert links == [section.name for section in entry.nested]


def released_reference(folder, schema):
    repo = Repo(write_tree(folder, {"schema/1.0/schema.json": schema}))
    outputs = render_outputs(read_schema(repo.layout.require("1.0")), GenerateSettings(outputs=("mdx",)))
    return outputs["schema.mdx"].partition("```")[0]


POSITIONS = [
    lambda rule: an_object(id=rule),
    lambda rule: an_object(id=STRING) | {"patternProperties": {"^x": rule}},
    lambda rule: an_object(id=STRING) | {"additionalProperties": rule},
    lambda rule: an_object(id=STRING) | {"unevaluatedProperties": rule},
    lambda rule: {"anyOf": [{"additionalProperties": INTEGER}, {}], "unevaluatedProperties": rule},
    lambda rule: {"type": "object", "propertyNames": rule},
    lambda rule: {"type": "array", "unevaluatedItems": rule},
    lambda rule: {"type": "array", "contains": INTEGER, "unevaluatedItems": rule},
    lambda rule: {"type": "array", "items": {"type": "object", "patternProperties": {"^x": rule}}},
    lambda rule: {"type": ["object", "array"], "properties": {"id": {}}, "items": rule},
    lambda rule: {"oneOf": [rule, {"type": "null"}]},
    lambda rule: an_object(id={"not": rule}),
    lambda rule: {"if": {"properties": {"id": rule}}, "then": {"required": ["size"]}},
    lambda rule: {
        "type": "array",
        "items": {"items": {"items": {"items": {"items": {"items": {"items": rule}}}}}},
    },
]


@pytest.mark.parametrize("position", POSITIONS)
@pytest.mark.parametrize("rule", [{"maxLength": 71}, {"const": "71"}, {"$ref": "https://example.org/71"}])
def test_no_rule_is_lost_wherever_it_stands(tmp_path, position, rule):
    assert "71" in released_reference(tmp_path, position(rule))


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", "patternProperties": {"^x": {"maxLength": 2}}},
        an_object(crs={"oneOf": [{"$ref": "https://example.org/crs.json"}, {"type": "null"}]}),
        {"type": "array", "items": {"$ref": "#/$defs/Gone"}},
    ],
)
def test_what_has_rules_is_not_called_any_value(tmp_path, schema):
    assert "any value" not in released_reference(tmp_path, schema)
