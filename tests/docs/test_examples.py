import pytest

from specmill.docs.examples import example_problems
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from tests.support import write_tree

SCHEMA = {"$defs": {"Tool": {"type": "object"}, "Request": {"type": "object"}}}


def rules(root, info, files):
    write_tree(root, files | {"docs/en/a.md": f"# A\n\n```{info}\n[1]\n```\n"})
    tree = read_tree(Repo(root))
    return [finding.rule for finding in example_problems(tree.repo, tree.sources["a.md"])]


@pytest.mark.parametrize(
    ("info", "is_checked"),
    [
        ("json Tool", True),
        ('json Tool hl_lines="1" {1,3-4} expandable', True),
        ("json Call a tool type=Tool", True),
        ('json title="Tool"', True),
        ("{ .json .wide Tool }", True),
        ("json Tool Call Request", False),
        ("json An invalid Tool", False),
        ("json Tools and Requests", False),
        ('json title="Tool Call"', False),
        ('json "Tool Call"', False),
    ],
)
def test_a_caption_is_not_a_type(tmp_path, info, is_checked):
    assert rules(tmp_path, info, {"schema/draft/schema.json": SCHEMA}) == ["example-invalid"] * is_checked


def test_examples_go_by_the_newest_schema_of_another_layout(tmp_path):
    files = {
        "specmill.toml": '[schema]\nfiles = "v{version}/*.json"\n',
        "v1.9/a.json": {"$defs": {"Tool": {"type": "array"}}},
        "v1.10/a.json": SCHEMA,
    }
    assert rules(tmp_path, "json Tool", files) == ["example-invalid"]
