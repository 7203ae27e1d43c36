import pytest

from specmill.core.findings import SpecmillError
from specmill.repo.root import Repo, VersionCache
from specmill.schema.examples import read_examples
from specmill.schema.load import read_schema
from tests.support import write_tree

ID = "https://example.org/shared"
FILES = {
    "schema/draft/schema.json": {"$ref": ID},
    "schema/common/b.json": {"$id": ID, "description": "Old"},
    "schema/1.0/schema.json": {},
}


def described(root, computed):
    repo = Repo(root)

    def compute():
        computed.append(True)
        try:
            schema = read_schema(repo.layout.draft)
        except SpecmillError as error:
            return error.finding.rule
        return f"{schema.definitions[schema.root.ref]['description']} {len(read_examples(schema)[0])}"

    return VersionCache(repo, "test", str).remember([repo.layout.draft], compute)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"schema/1.0/schema.json": {"type": "null"}, "schema/draft/schema.ts": ""}, None),
        ({"schema/common/b.json": {"$id": ID, "description": "New"}}, "New 0"),
        ({"schema/draft/own.json": {"$id": ID, "description": "Own"}}, "Own 0"),
        ({"schema/common/a.json": {"$id": ID}}, "ref-ambiguous"),
        ({"schema/draft/examples/Root/a.json": "1"}, "Old 1"),
    ],
)
def test_a_result_is_kept_until_what_it_read_or_looked_for_changes(tmp_path, edit, expected):
    assert described(write_tree(tmp_path, FILES), []) == "Old 0"
    computed = []
    assert described(write_tree(tmp_path, edit), computed) == (expected or "Old 0")
    assert bool(computed) == bool(expected)
