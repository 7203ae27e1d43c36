import json

import pytest

from specmill.release.schema_copy import Renaming, versioned_uri
from specmill.repo.root import Repo
from specmill.schema.load import read_schema
from tests.support import write_tree

DATE = "2026-02-03"


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        ("https://a.org/schema/draft/schema.json", "https://a.org/schema/@/schema.json"),
        ("https://a.org/schema/2025-10-25/schema.json#", "https://a.org/schema/@/schema.json#"),
        ("https://draft.a.org/drafting/Draft", "https://draft.a.org/drafting/@"),
        ("https://a.org/2019-01-01/p/draft/schema.json", "https://a.org/2019-01-01/p/@/schema.json"),
        ("https://a.org/draft/email-draft.json", "https://a.org/@/email-draft.json"),
        ("https://a.org/schema-draft.json", "https://a.org/schema-@.json"),
        ("https://a.org/v2025-10-25/schema.json", "https://a.org/v@/schema.json"),
        ("urn:example:draft:schema", "urn:example:@:schema"),
        ("draft/schema.json", "@/schema.json"),
        ("https://draft/schema.json", None),
        ("https://a.org/draft-07/overdraft.json", None),
        ("https://a.org/schema.json#/$defs/draft", None),
        ("tag:a.org,2020-01-01:schema", None),
    ],
)
def test_the_version_segment(uri, expected):
    assert versioned_uri(uri, DATE) == (expected or uri).replace("@", DATE)


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        ("https://a.org/v1/next/schema.json", "https://a.org/v1/v2.1/schema.json"),
        ("https://a.org/next/1.0/schema.json", "https://a.org/v2.1/1.0/schema.json"),
        ("https://a.org/schemas/1.9.0-rc.1/a.yaml", "https://a.org/schemas/2.1/a.yaml"),
        ("https://a.org/schema-v1.10.0.json", "https://a.org/schema-v2.1.json"),
        ("https://a.org/v2/schema.json", "https://a.org/v2.1/schema.json"),
        ("https://a.org/2.1.0-draft/schema.json", "https://a.org/v2.1/schema.json"),
        ("https://a.org/v2.1.0-draft/schema.json", "https://a.org/v2.1/schema.json"),
        ("https://a.org/v1/schema.json", None),
        ("https://10.0.0.1/2020-01-01/schema.json", None),
    ],
)
def test_the_version_segment_where_versions_are_numbers(uri, expected):
    assert versioned_uri(uri, "v2.1", draft="next", others=["v2"]) == (expected or uri)


def dated(tmp_path, data, name="schema.json"):
    settings = f'[schema]\nfiles = "{{version}}/{name}"'
    repo = Repo(write_tree(tmp_path, {f"draft/{name}": data, "specmill.toml": settings}))
    return Renaming(repo, read_schema(repo.layout.draft), DATE).edited_files()[tmp_path / "draft" / name]


@pytest.mark.parametrize("written", ["URI", "'URI'", '"URI"', ">-\r\n  URI"])
def test_yaml_keeps_its_comments_and_its_style(tmp_path, written):
    text = "# é https://a.org/draft/s\r\nconst: {$id: 'https://a.org/draft/s'}\r\n$id: " + written + "\r\n"
    result = dated(tmp_path, text.replace("URI", "https://a.org/draft/s").encode("utf-8-sig"), "schema.yaml")
    assert result == text.replace("URI", f"https://a.org/{DATE}/s").encode("utf-8-sig")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_other_byte_stays(tmp_path, encoding):
    text = (
        '{\r\n\t"description" : "\\"$id\\": \\"https://a.org/draft/s\\" \\u00e9 é",  "maximum": 1.50e3,\r\n'
        '\t"examples": [{"$id": "https://a.org/draft/s"}], "const": {"$ref": "https://a.org/draft/s"},\r\n'
        '\t"\\u0024id":   ID\r\n}'
    )
    result = dated(tmp_path, text.replace("ID", r'"https:\/\/a.org\/draft\/s"').encode(encoding))
    assert result == text.replace("ID", f'"https://a.org/{DATE}/s"').encode(encoding)


def test_only_references_into_the_draft_are_dated(tmp_path):
    write_tree(tmp_path, {"2025-01-01/schema.json": {}, "draft/draft.json": {}})
    references = [
        "https://a.org/draft/schema.json#/$defs/draft",
        "../draft/schema.json#/$defs/draft",
        "#/$defs/draft",
        "draft.json",
        "../2025-01-01/schema.json",
        "https://json-schema.org/draft/2020-12/schema",
    ]
    schema = {
        "$id": "https://a.org/draft/schema.json",
        "anyOf": [{"$ref": reference} for reference in references],
        "$defs": {"draft": {}},
    }
    result = [branch["$ref"] for branch in json.loads(dated(tmp_path, schema))["anyOf"]]
    assert (
        result == [reference.replace("/draft/", f"/{DATE}/") for reference in references[:2]] + references[2:]
    )


def test_draft_04_spells_it_id(tmp_path):
    schema = {"$schema": "http://json-schema.org/draft-04/schema#", "id": "https://a.org/draft/s"}
    assert json.loads(dated(tmp_path, schema))["id"] == f"https://a.org/{DATE}/s"
