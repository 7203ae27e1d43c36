import json

import pytest

from tests.support import write_tree

SCHEMA = {
    "type": "object",
    "properties": {"n": {"$ref": "#/$defs/Count"}},
    "required": ["id"],
    "$defs": {"Count": {"minimum": 0}},
}


@pytest.fixture(autouse=True)
def repo(tmp_path):
    files = {
        "good.json": {"id": 1},
        "bad,1.json": {"x": "\x1b[2J", "n": -1},
        "count.json": "3",
        "broken.json": "{",
    }
    write_tree(
        tmp_path,
        files
        | {"schema/draft/schema.json": SCHEMA, "schema/2025-01-01/schema.json": {"$defs": SCHEMA["$defs"]}},
    )


def test_every_violation_is_listed_with_its_line(specmill):
    result = specmill("validate", "good.json", "bad,1.json")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        'bad,1.json:1: error: Expected the property "id", found none. [required]',
        "bad,1.json:3 (/n): error: Expected at least 0, found -1. [minimum]",
        "1 of 2 documents valid as Root (draft).",
    ]


def test_formats(specmill):
    def report(name):
        return specmill("validate", "bad,1.json", "--format", name).stdout

    last = json.loads(report("json"))["findings"][-1]
    assert (last["pointer"], last["line"], last["expected"], last["found"]) == ("/n", 3, "at least 0", "-1")
    assert "::error file=bad%2C1.json,line=3,title=minimum::/n: Expected at least 0" in report("github")
    assert "- **error** `bad,1.json:3 (/n)`: Expected" in report("markdown")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("count.json --type count --schema 2025-01-01", 0, "valid as Count (2025-01-01)"),
        ("count.json --schema 2025-01-01", 2, "Name one with --type"),
        ("count.json --type Cuont", 2, "Did you mean Count?"),
        ("broken.json good.json", 2, "1 of 2"),
        ("gone.json", 2, "No such file"),
        ("schema", 2, "Is a directory"),
    ],
)
def test_exit_status(specmill, arguments, status, words):
    result = specmill("validate", *arguments.split())
    assert result.exit_code == status and words in result.output
