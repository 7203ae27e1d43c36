"""Where the outputs go in each layout."""

import json

import pytest

from specmill.generate.run import OutputStore
from specmill.repo.root import Repo
from tests.generate import tools
from tests.support import commit_all, git, write_tree

ORDER = {"title": "Order", "type": "object", "properties": {"id": {"type": "integer"}}}
YAML = "title: Order\ntype: object\nproperties:\n  on: {type: string}\n"
COPY = '[[generate.copies]]\nversion = "latest"\nto = "sdk"\n'


def written(result):
    assert result.exit_code == 0, result.output
    return sorted(json.loads(result.stdout)["written"])


@pytest.mark.parametrize(
    ("pattern", "files", "to", "folders"),
    [
        ("v{version}/*.json", ["v1.0/a.json", "v1.0/b.json", "v2.0/a.json"], "", ["v1.0", "v2.0"]),
        ("order-{version}.json", ["order-1.0.json"], "", ["generated/1.0"]),
        ("order.json", ["order.json"], "", ["generated/draft"]),
        ("v{version}/a.json", ["v1.0/a.json"], 'to = "out/{version}"', ["out/1.0"]),
    ],
)
def test_each_version_gets_the_chosen_outputs_once(specmill, tmp_path, pattern, files, to, folders):
    settings = f'[schema]\nfiles = "{pattern}"\n[generate]\noutputs = ["typescript"]\n{to}'
    write_tree(tmp_path, dict.fromkeys(files, ORDER) | {"specmill.toml": settings})
    assert written(specmill("generate", "--format", "json")) == [f"{folder}/schema.ts" for folder in folders]


def test_of_a_tag_only_copies_are_written(specmill, tmp_path):
    settings = f'[schema]\nfiles = "order.yaml"\n[generate]\noutputs = ["mdx"]\n{COPY}'
    write_tree(tmp_path, {"specmill.toml": settings, "order.yaml": YAML})
    commit_all(tmp_path)
    git(tmp_path, "tag", "v1.0")
    git(tmp_path, "tag", "v1.1")
    write_tree(tmp_path, {"order.yaml": YAML.replace("Order", "Next")})
    assert written(specmill("generate", "--format", "json")) == [
        "generated/draft/schema.mdx",
        "sdk/.specmill-copy",
        "sdk/models.py",
        "sdk/schema.json",
    ]
    assert json.loads((tmp_path / "sdk/schema.json").read_text())["properties"] == {"on": {"type": "string"}}
    assert tools.import_models(tmp_path / "sdk/models.py").Order(on="a").on == "a"
    assert "1.0 is a git tag" in specmill("generate", "1.0").stdout
    repo = Repo(tmp_path)
    outputs = OutputStore(repo).outputs(repo.layout.require("1.0"))
    assert list(outputs) == ["schema.mdx"] and "## Order" in outputs["schema.mdx"]


def test_a_mistake_in_a_release_is_shown_by_every_run(specmill, tmp_path):
    dangling = ORDER | {"properties": {"a": {"$ref": "#/$defs/Gone"}}}
    write_tree(tmp_path, {"schema/2025-01-01/schema.json": dangling})
    for _ in range(2):
        result = specmill("generate")
        assert result.exit_code == 0 and "warning" in result.stdout and "Gone" in result.stdout


def test_a_warm_cache_gives_what_a_clean_run_does(specmill, tmp_path):
    shared = {"$id": "https://example.org/part.json", "description": "Old words."}
    schema = {"$defs": {"A": {"$ref": shared["$id"]}}}
    write_tree(tmp_path, {"schema/draft/schema.json": schema, "schema/part.json": shared})
    specmill("generate")
    for files, words in [
        ({"schema/part.json": shared | {"description": "New words."}}, "New words."),
        ({"schema/draft/own.json": shared | {"description": "Own words."}}, "Own words."),
    ]:
        write_tree(tmp_path, files)
        specmill("generate")
        assert words in (tmp_path / "schema/draft/schema.ts").read_text()
    for entry in (tmp_path / ".specmill-cache").rglob("*.entry"):
        entry.write_bytes(entry.read_bytes().replace(b"Own words", b"Bad words"))
    assert specmill("generate").stdout == "1 version up to date.\n"
