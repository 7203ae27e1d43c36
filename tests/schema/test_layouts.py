"""Reading versions that are YAML or several files, and released ones with mistakes."""

import pytest

from specmill.core.findings import SpecmillError
from specmill.repo.root import Repo
from specmill.schema.jsonfile import parse_json
from specmill.schema.load import read_schema
from specmill.schema.validation import find_violations
from tests.support import write_tree

SEVERAL = {"specmill.toml": '[schema]\nfiles = "s/{version}/*.json"'}
OBJECT = {"type": "object"}


def read(root, files, version="draft"):
    return read_schema(Repo(write_tree(root, files)).layout.require(version))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "[on, no, y, 2025-01-01, 1_000, 1:30, '1', !!str 2]",
            ["on", "no", "y", "2025-01-01", "1_000", "1:30", "1", "2"],
        ),
        ("[True, ~, 010, 0o10, 0x10, 1e3, .5]", [True, None, 10, 8, 16, 1000.0, 0.5]),
        ("200: a\ntrue:\n", {"200": "a", "true": None}),
        ("a: &x {b: 1, c: 2}\nd: {c: 3, <<: *x}\n", {"a": {"b": 1, "c": 2}, "d": {"b": 1, "c": 3}}),
        ("\ufeff%YAML 1.2\r\n---\r\na: |\r\n  b\r\n...\r\n", {"a": "b\n"}),
    ],
)
def test_yaml_is_read_as_version_1_2_reads_it(tmp_path, text, value):
    assert repr(parse_json(text.encode(), tmp_path / "a.YML").value) == repr(value)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "rule", "line"),
    [
        ("a: 1\nb: [\n", "yaml-syntax", 3),
        ("a: 1\nb: 2\na: 3\n", "json-duplicate-key", 3),
        ("# Nothing\n", "file-empty", 2),
        ("a: 1\n---\nb: 2\n", "yaml-syntax", 3),
        ("a: &x [*x]\n", "yaml-syntax", 1),
        ("a:\n  b: .inf\n", "json-value", 2),
        ("a: !include b\n", "json-value", 1),
        ("[a]: 1\n", "json-value", 1),
        pytest.param("[" * 300 + "]" * 300, "json-too-deep", 1, id="deep"),
        pytest.param(BOMB, "file-too-large", 7, id="aliases"),
    ],
)
def test_bad_yaml_is_named_with_its_line(tmp_path, text, rule, line):
    with pytest.raises(SpecmillError) as caught:
        parse_json(text.encode(), tmp_path / "a.yaml")
    assert (caught.value.finding.rule, caught.value.finding.line) == (rule, line)


def test_a_mistake_in_a_yaml_schema_has_its_line(tmp_path):
    files = {"specmill.toml": '[schema]\nfiles = "a.yaml"', "a.yaml": "properties:\n  a:\n    type: strng\n"}
    with pytest.raises(SpecmillError, match=r"a\.yaml:3: "):
        read(tmp_path, files)


def test_roots_are_named_by_title_or_file_and_clashes_by_file(tmp_path):
    files = {
        "s/draft/order_list.json": OBJECT | {"$defs": {"Id": {}}},
        "s/draft/b.schema.json": OBJECT | {"title": "Refund v2.1", "$defs": {"Id": {}, "Own": {}}},
        "s/draft/parts.json": {"$defs": {"Part": {}}},
    }
    schema = read(tmp_path, SEVERAL | files)
    assert schema.roots == {"b.schema.json": "Refund", "order_list.json": "OrderList"}
    assert set(schema.types) == {"Refund", "OrderList", "BId", "OrderListId", "Own", "Part"}


def test_a_name_lasts_when_a_clash_comes_and_when_it_goes(tmp_path):
    old, new = {"$defs": {"Id": {"type": "string"}}}, {"$defs": {"Id": {"type": "number"}}}
    files = SEVERAL | {"s/1/z.json": old, "s/2/z.json": old, "s/2/a.json": new, "s/draft/a.json": new}
    kinds = [
        {name: node["type"] for name, node in read(tmp_path, files, version).types.items()}
        for version in ("1", "2", "draft")
    ]
    assert kinds == [{"Id": "string"}, {"Id": "string", "AId": "number"}, {"AId": "number"}]


def test_files_that_share_an_id_keep_their_own_definitions_and_one_dialect(tmp_path):
    def file(kind):
        return {
            "id": "https://example.org/s",
            "items": [{"$ref": "#/definitions/x"}],
            "definitions": {"x": {"type": kind}},
        }

    dialect = {"$schema": "http://json-schema.org/draft-04/schema#"}
    schema = read(
        tmp_path, SEVERAL | {"s/draft/a.json": file("string"), "s/draft/b.json": file("null") | dialect}
    )
    assert [bool(find_violations(schema, name, [None])) for name in "AB"] == [True, False]


@pytest.mark.parametrize(
    ("member", "assumed", "valid", "invalid"),
    [
        ('"a": {"type": "null"}, "a": {"type": "number"}', "The last one counts", 1, None),
        ('"a": {"$ref": "#/$defs/Gone", "maximum": 1}', "Any value", "x", 2),
        ('"a": {"$ref": "#properties/b"}', 'read as "#/properties/b"', "x", 2),
        ('"a": {"$ref": "https://example.org/x", "maximum": 1}', "Any value", "x", 2),
        ('"a": {"required": true, "maximum": 1}', "keyword is ignored", 1, 2),
        ('"a": {"required": ["k", "k"]}', "repeats are ignored", {"k": 1}, {}),
        ('"a": {"properties": {"j": "string", "k": false}}', "entry is ignored", {"j": 1}, {"k": 1}),
        ('"a": {"pattern": "(", "maximum": 1}', "It is ignored", "x", 2),
    ],
)
def test_a_mistake_is_a_warning_in_a_release_and_an_error_in_the_draft(
    tmp_path, member, assumed, valid, invalid
):
    text = f'{{"properties": {{\n{member}, "b": {{"type": "string"}}}}}}'
    files = {"schema/1.0/schema.json": text, "schema/draft/schema.json": text}
    schema = read(tmp_path, files, "1.0")
    assert [(warning.level, warning.line, assumed in warning.message) for warning in schema.warnings] == [
        ("warning", 2, True)
    ]
    documents = ({"a": valid, "b": ""}, {"a": invalid}, {"b": 1})
    assert [not find_violations(schema, "Root", document) for document in documents] == [True, False, False]
    with pytest.raises(SpecmillError):
        read(tmp_path, files)


ID = "https://example.org/geo"


@pytest.mark.parametrize(
    ("holders", "expected"),
    [
        (["schema/shared/a.json"], "schema/shared/a.json"),
        (["vendor/a.json"], "vendor/a.json"),
        (["schema/draft/a.json", "schema/shared/a.json", "schema/1.0/a.json"], "schema/draft/a.json"),
        (["schema/shared/a.json", "schema/1.0/a.json"], "schema/shared/a.json"),
        (["schema/shared/a.json", "vendor/a.json"], "matches both"),
        (["schema/draft/a.json", "schema/draft/b.json"], "matches both"),
        (["elsewhere/a.json"], f"Save {ID} as vendor/example.org/geo.json."),
    ],
)
def test_a_web_address_finds_one_local_copy(tmp_path, holders, expected):
    files = {name: {"$id": ID, "description": name} for name in holders}
    files |= {"schema/draft/schema.json": {"$ref": ID}, "schema/1.0/schema.json": {}}
    try:
        schema = read(tmp_path, files | {"specmill.toml": '[schema]\nrefs = ["vendor"]'})
    except SpecmillError as error:
        assert expected in str(error)
    else:
        assert schema.definitions[schema.root.ref]["description"] == expected
