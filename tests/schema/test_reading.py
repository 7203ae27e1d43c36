import json
import unicodedata
from pathlib import Path

import pytest

from specmill.core.findings import SpecmillError
from specmill.core.recursion import MAX_DEPTH
from specmill.repo.root import Repo
from specmill.repo.sources import MAX_BYTES
from specmill.schema.jsonfile import parse_json
from specmill.schema.load import read_schema
from specmill.schema.model import FastValidator
from specmill.schema.validation import is_valid
from tests.schema.inline import schema_from_value
from tests.support import write_tree

DRAFT4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT6 = {"$schema": "https://json-schema.org/draft-06/schema"}
DRAFT7 = {"$schema": "https://json-schema.org/draft-07/schema#"}
DRAFT2019 = {"$schema": "http://json-schema.org/draft/2019-09/schema#"}
TEXT = {"type": "string"}
TREE = {"$id": "tree", "properties": {"next": {"$dynamicRef": "#node"}, "v": True}, "$dynamicAnchor": "node"}
OLD_TREE = {
    "$id": "tree",
    "properties": {"next": {"$recursiveRef": "#"}, "v": True},
    "$recursiveAnchor": True,
}
STRICT = {"$id": "https://a.example/strict", "$ref": "tree", "unevaluatedProperties": False}


def verdicts(schema, document):
    name = schema.root_name
    return {is_valid(schema, name, document), FastValidator(schema).accepts(name, document)}


@pytest.mark.parametrize(
    ("written", "valid", "invalid"),
    [
        (DRAFT4 | {"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        (DRAFT4 | {"maximum": 1, "exclusiveMaximum": False}, 1, 2),
        (DRAFT4 | {"const": 1, "type": "integer"}, 2, "1"),
        (DRAFT4 | {"definitions": {"a": {"id": "#it"} | TEXT}, "items": {"$ref": "#it"}}, ["a"], [1]),
        (DRAFT6 | {"if": True, "then": False, "const": 1}, 1, 2),
        (DRAFT7 | {"items": [TEXT], "additionalItems": False}, ["a"], ["a", "b"]),
        (DRAFT7 | {"items": TEXT, "additionalItems": False}, ["a", "b"], [1]),
        (DRAFT7 | {"dependencies": {"a": ["b"], "b": {"maxProperties": 2}}}, {"a": 1, "b": 1}, {"a": 1}),
        (DRAFT7 | {"$ref": "#/definitions/a", "minLength": 5, "definitions": {"a": TEXT}}, "a", 1),
        (DRAFT7 | {"$defs": {"a": {"$id": "#it"} | TEXT}, "items": {"$ref": "#it"}}, ["a"], [1]),
        (DRAFT7 | {"type": "string", "format": "email"}, "no address", 1),
        (DRAFT7 | {"$ref": "https://json-schema.org/draft-07/schema#"}, TEXT, {"type": 1}),
        (DRAFT2019 | {"contains": TEXT, "unevaluatedItems": {"maxLength": 1}}, ["a"], ["ab"]),
        (
            DRAFT2019 | STRICT | {"$recursiveAnchor": True, "$defs": {"t": OLD_TREE}},
            {"next": {"v": 1}},
            {"next": {"w": 1}},
        ),
        (STRICT | {"$dynamicAnchor": "node", "$defs": {"t": TREE}}, {"next": {"v": 1}}, {"next": {"w": 1}}),
        ({"$ref": "#/$defs/a", "minLength": 2, "$defs": {"a": TEXT}}, "ab", "a"),
        ({"$id": "urn:a:b", "$defs": {"a": {"$anchor": "it"} | TEXT}, "items": {"$ref": "#it"}}, ["a"], [1]),
        ({"$defs": {"a/b c": TEXT}, "items": {"$ref": "#/$defs/a~1b%20c"}}, ["a"], [1]),
        ({"components": {"a": {"items": TEXT}}, "$ref": "#/components/a"}, ["a"], [1]),
        (
            {"properties": {"$ref": TEXT}, "x-other": {"$ref": "nowhere"}, "nullable": 3},
            {"$ref": "a"},
            {"$ref": 1},
        ),
        ({"items": {"$ref": "#"}, "type": "array"}, [[[]]], [[1]]),
        ({"pattern": "^a$"}, "a", "a\n"),
        ({"pattern": r"^\d$"}, "3", "٣"),
        ({"pattern": r"^\p{L}.$"}, "é😀", "é\r"),
        ({"pattern": r"^[\w-.]\_{a}]$"}, "-_{a}]", "é_{a}]"),
        ({"patternProperties": {r"^\d$": True}, "additionalProperties": False}, {"3": 1}, {"3\n": 1}),
        ({"patternProperties": {r"^\w$": True}, "unevaluatedProperties": False}, {"a": 1}, {"é": 1}),
        ({"multipleOf": 0.01}, 19.99, 19.999),
        ({"multipleOf": 2}, 2**70, 2**70 + 1),
        ({"uniqueItems": True}, [[1], [True]], [[1], [True], [1.0]]),
    ],
)
def test_meaning(written, valid, invalid):
    schema = schema_from_value(written)
    assert (verdicts(schema, valid), verdicts(schema, invalid)) == ({True}, {False})


@pytest.mark.parametrize(
    ("written", "root", "types"),
    [
        ({}, "Root", ["Root"]),
        ({"title": "my protocol (v2)", "type": "object"}, "MyProtocolV2", ["MyProtocolV2"]),
        ({"title": "T", "$defs": {"JSONValue": {}, "snake_case": {}}}, None, ["JSONValue", "SnakeCase"]),
        ({"type": "object", "$defs": {"Root": {}}}, "RootDocument", ["RootDocument", "Root"]),
        ({"title": "A", "$ref": "#/$defs/A", "$defs": {"A": TEXT}}, "A", ["A"]),
        ({"$defs": {"a_b": {}, "AB": {}, "2fa": {}, "none": {}}}, None, ["AB2", "AB", "Type2fa", "NoneType"]),
        ({"$defs": {"A": {"$defs": {"B": {}, "C": {}}}, "B": {}}}, None, ["A", "AB", "C", "B"]),
        ({"properties": {"definitions": {"items": {}}}}, "Root", ["Root"]),
    ],
)
def test_type_names(written, root, types):
    schema = schema_from_value(written)
    assert (schema.root_name, list(schema.types)) == (root, types)


def load(root, main, **others):
    write_tree(root, {"schema/draft/schema.json": main, **others})
    return read_schema(Repo(root).layout.draft)


@pytest.mark.parametrize(
    "identifier", [{}, {"$id": "https://a.example/v/draft/schema.json"}, {"$id": "urn:a:b"}]
)
@pytest.mark.parametrize(
    ("ref", "path"),
    [
        ("parts.json#/definitions/Pair", "draft/parts.json"),
        ("../common/parts.json#/definitions/Pair", "common/parts.json"),
        ("caf%C3%A9.json#/definitions/Pair", unicodedata.normalize("NFD", "draft/café.json")),
        ("https://b.example/parts#/definitions/Pair", "draft/other.json"),
    ],
)
def test_references_to_files_keep_their_own_dialect(tmp_path, identifier, ref, path):
    parts = DRAFT7 | {
        "$id": "https://b.example/parts",
        "definitions": {"Pair": {"items": [TEXT, {"$ref": "#/definitions/N"}]}, "N": {"type": "null"}},
    }
    schema = load(tmp_path, identifier | {"$ref": ref}, **{f"schema/{path}": parts})
    assert list(schema.types) == ["Root", "Pair", "N"]
    assert (verdicts(schema, ["a", None]), verdicts(schema, ["a", 1])) == ({True}, {False})


@pytest.mark.parametrize(
    ("content", "rule", "line", "words"),
    [
        ('{\n"a": 1,\n}', "json-syntax", None, "comma"),
        ("{\n// note\n}", "json-syntax", 2, "comment"),
        ('{"a": {"b": 1,\n"c": [{"b": 1}],\n"b": 2}}', "json-duplicate-key", 3, "first on line 1"),
        ('{\n"minimum": NaN}', "json-value", 2, "NaN"),
        ('{\n"minimum": 1e999}', "json-value", 2, "1e999"),
        ('{\n"title": "\\ud800"}', "json-value", 2, "surrogate"),
        (b'{\n"title": "caf\xe9"}', "file-encoding", 2, "UTF-8"),
        pytest.param("[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1), "json-too-deep", 1, "200", id="deep"),
        pytest.param("[" * 1_000_000, "json-too-deep", 1, "200", id="very deep"),
        pytest.param(" " * MAX_BYTES + "{}", "file-too-large", None, "20 MB", id="large"),
        ([], "keyword-invalid", 1, "object or a boolean"),
        ({"items": {"type": "str"}}, "keyword-invalid", 3, 'Did you mean "string"'),
        ({"items": [TEXT]}, "keyword-invalid", 2, "prefixItems"),
        ({"properties": {"a": {"required": True}}}, "keyword-invalid", 4, "enclosing"),
        ({"properties": {"a": "string"}}, "keyword-invalid", 3, "schemas"),
        (DRAFT7 | {"$defs": {"A": {"minLength": -1}}}, "keyword-invalid", 5, "minLength"),
        ({"pattern": "(?P<a>b)"}, "keyword-invalid", 2, "ECMA-262"),
        ({"$schema": "http://json-schema.org/draft-03/schema#"}, "dialect-unknown", 2, "draft-07"),
        ({"$ref": "#/$defs/Usr", "$defs": {"User": {}}}, "ref-dangling", 2, "#/$defs/User"),
        ({"$ref": "#/title", "title": "A"}, "ref-dangling", 2, "no schema"),
        ({"$ref": "#/allOf/x", "allOf": [{}]}, "ref-dangling", 2, "no schema"),
        ({"$ref": "#nowhere"}, "ref-dangling", 2, "no schema"),
        ({"$ref": "http://json-schema.org/draft-07/schema#/properties"}, "ref-dangling", 2, "no schema"),
        ({"$ref": "http://json-schema.org/draft-03/schema#"}, "ref-outside", 2, "nothing is fetched"),
        ({"$ref": "gone.json"}, "ref-dangling", 2, "does not exist"),
        ({"$ref": "../../secret.json"}, "ref-outside", 2, "outside schema/"),
        ({"$ref": "link.json"}, "ref-outside", 2, "outside schema/"),
        ({"$ref": "https://a.example/other.json"}, "ref-outside", 2, "nothing is fetched"),
        (
            {"$id": "https://a.example/a", "$ref": "https://a.example/b"},
            "ref-outside",
            3,
            "nothing is fetched",
        ),
        ({"$defs": {"A": {"anyOf": [{"$ref": "#/$defs/A"}]}}}, "ref-loop", 3, "A > A"),
    ],
)
def test_bad_input_names_the_place_and_the_cause(tmp_path, content, rule, line, words):
    write_tree(tmp_path, {"secret.json": TEXT, "schema/draft/schema.json": ""})
    (tmp_path / "schema/draft/link.json").symlink_to(tmp_path / "secret.json")
    with pytest.raises(SpecmillError) as raised:
        load(tmp_path, content)
    finding = raised.value.finding
    assert (finding.rule, finding.path.name, line and finding.line) == (rule, "schema.json", line)
    assert words in str(raised.value)


def test_an_editors_description_stands_in_for_a_missing_one():
    written = {"markdownDescription": "a", "items": {"markdownDescription": "b", "description": "c"}}
    root = schema_from_value(written).root
    assert (root["description"], root["items"]["description"]) == ("a", "c")


def test_a_node_knows_its_line_under_its_dialects_spelling(tmp_path):
    written = DRAFT7 | {"items": [True, TEXT], "additionalItems": False}
    root = load(tmp_path, json.dumps(written, indent=1).replace("\n", "\r\n")).root
    assert (root.place("items").pointer, root.place("items").line) == ("/additionalItems", 9)
    assert root["prefixItems"][1].origin.line == 5


def as_yaml(text):
    return parse_json(text.encode(), Path("a.yaml")).value


@pytest.mark.parametrize(
    "layout", [{}, {"indent": "\t"}, {"ensure_ascii": False}, {"separators": (",", "\n:")}]
)
def test_json_means_the_same_as_yaml(layout):
    value = {"😀": ["a\u2028 b", "\x85\x7f\x9f", "a/b", 1e30, -0.0], "k" * 2000: {"<<": {"a": None}}}
    assert as_yaml("\t" + json.dumps(value, **layout).replace("/", "\\/")) == value


def test_a_surrogate_pair_is_one_character_only_where_yaml_has_escapes():
    pair = r"\ud83d\ude00"
    assert as_yaml(f"""a: "{pair}"\nb: '{pair}'\nc: [NaN]""") == {"a": "😀", "b": pair, "c": ["NaN"]}
    assert as_yaml("[NaN]") == ["NaN"]
    with pytest.raises(SpecmillError, match="half of a surrogate pair") as refusal:
        as_yaml('a: 1\nb: "\\ud83d"')
    assert refusal.value.finding.line == 2


@pytest.mark.parametrize("written", ["yes", "Off", "n", "010", "1_000", "1:30", "1e3", "0o7", "0b1"])
def test_yaml_1_1_is_refused_where_it_means_something_else(tmp_path, written):
    text = f"%YAML 1.1\n---\nenum: [a, 10, 1.5, true, 2025-01-01, 0x_, '{written}']\n"
    assert as_yaml(text)["enum"] == ["a", 10, 1.5, True, "2025-01-01", "0x_", written]
    files = {f"schema/{name}/a.yaml": f"{text}default: {written}\n" for name in ("1.0", "draft")}
    settings = {"specmill.toml": '[schema]\nfiles = "schema/{version}/a.yaml"'}
    released, draft = Repo(write_tree(tmp_path, files | settings)).layout.versions
    assert [(warning.rule, warning.line) for warning in read_schema(released).warnings] == [
        ("yaml-version", 4)
    ]
    with pytest.raises(SpecmillError, match=r"YAML 1\.1"):
        read_schema(draft)


@pytest.mark.parametrize(
    ("written", "pointers"),
    [
        ({"type": "string", "enum": ["a", False, 1234, None]}, ["/enum/1", "/enum/2", "/enum/3"]),
        ({"items": {"type": "integer", "const": 1.5}}, ["/items/const"]),
        ({"type": ["number", "null"], "enum": [1, 1.5, None, True]}, ["/enum/3"]),
        ({"type": "integer", "const": 1.0}, []),
        (DRAFT4 | {"type": "string", "const": 1}, []),
    ],
)
def test_a_listed_value_that_its_type_rules_out_is_a_warning(written, pointers):
    actual = [
        (warning.rule, warning.level, warning.pointer) for warning in schema_from_value(written).warnings
    ]
    assert actual == [("value-ruled-out", "warning", pointer) for pointer in pointers]
