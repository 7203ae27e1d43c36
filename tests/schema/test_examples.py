"""`[[examples]]`: which files it maps, and what each command makes of them."""

import json

import pytest
import tomlkit

from specmill.repo.root import Repo
from specmill.schema.examples import read_examples
from specmill.schema.load import read_schema
from tests.support import commit_all, git, write_tree

GOOD, BAD = {"name": "Ada"}, {"name": 1}
ORDER = {"title": "Order", "type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
NOTED = ORDER | {"properties": ORDER["properties"] | {"note": {"type": "string"}}}
DRAFT = "schema/draft/schema.json"


def settings(*entries, **schema):
    listed = [{"files": entry} if isinstance(entry, str) else entry for entry in entries]
    tables = {"schema": schema, "generate": {"outputs": ["mdx"]}, "examples": listed}
    return {"specmill.toml": tomlkit.dumps(tables)}


def invalid(files):
    return {"files": files, "valid": False}


def mapped(root):
    repo = Repo(root)
    return {
        version.name: list(map(repo.relative, version.example_files())) for version in repo.layout.versions
    }


@pytest.fixture
def faults(specmill):
    def run(*options):
        result = specmill("generate", "--format=json", *options)
        return [
            (finding["rule"], finding["path"].rpartition("/")[2])
            for finding in json.loads(result.stdout)["findings"]
        ]

    return run


UNMATCHED, UNKNOWN = ("examples-unmatched", "specmill.toml"), ("example-type-unknown", "specmill.toml")


@pytest.mark.parametrize(
    ("entries", "files", "expected"),
    [
        (["t/*"], {"t/a.json": GOOD, "t/b.yml": "name: 1", "t/README.md": "# No"}, [("type", "b.yml")]),
        (["t/**/*.cff"], {"t/a/b.cff": "\ufeffname: A\r\n", "t/c.cff": "name: 1"}, [("type", "c.cff")]),
        (["t/*.ipynb"], {"t/a.ipynb": GOOD, "t/b.ipynb": '{"name": "A",}'}, [("json-syntax", "b.ipynb")]),
        ([invalid("t/*.json")], {"t/a.json": GOOD, "t/b.json": BAD}, [("example-accepted", "a.json")]),
        (["t/*.json", invalid("t/no-*.json")], {"t/a.json": GOOD, "t/no-a.json": BAD}, []),
        ([invalid("t/no-*.json"), "t/*.json"], {"t/no-a.json": GOOD}, [UNMATCHED]),
        (["t/*.json"], {"u/a.json": GOOD}, [UNMATCHED]),
        (["t/*.json"], {"t/a.json": BAD, ".gitignore": "t/"}, [UNMATCHED]),
        (["schema/**/*.json"], {}, [UNMATCHED]),
        ([{"files": "t/*", "type": "Ordre"}], {"t/a.json": GOOD, "t/b.json": GOOD}, [UNKNOWN]),
        (["t/*"], {"t/a.json": GOOD, DRAFT: {"$defs": {"Order": ORDER}}}, [UNKNOWN]),
        ([{"files": "t/*", "type": "order"}], {"t/a.json": GOOD, DRAFT: {"$defs": {"Order": ORDER}}}, []),
        (["schema/{version}/examples/*.json"], {"schema/draft/examples/a.json": GOOD}, []),
        (["t/cafe\u0301/*.json"], {"t/caf\u00e9/a.json": BAD}, [("type", "a.json")]),
    ],
)
def test_mapped_files_are_checked(tmp_path, faults, entries, files, expected):
    commit_all(write_tree(tmp_path, {DRAFT: ORDER} | settings(*entries) | files))
    assert faults() == expected


def test_a_link_out_of_the_repo_is_not_read(tmp_path, tmp_path_factory, faults):
    outside = write_tree(tmp_path_factory.mktemp("outside"), {"a.json": GOOD})
    write_tree(tmp_path, {DRAFT: ORDER} | settings("t/*.json"))
    (tmp_path / "t").symlink_to(outside)
    assert faults() == [("ref-outside", "a.json")]


def test_check_counts_them_and_takes_none_for_an_unread_schema(tmp_path, specmill):
    lookalike = GOOD | {"$schema": "../schema.json", "type": "object", "properties": {}}
    files = {DRAFT: ORDER, "schema/draft/t/a.json": lookalike, "schema/draft/examples/Order/b.json": GOOD}
    write_tree(tmp_path, files | settings("schema/{version}/t/*.json"))
    specmill("generate")
    result = specmill("check")
    assert (result.exit_code, "2 examples" in result.stdout + result.stderr) == (0, True)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"name": "A"}, "Order"),
        ({"other": 1}, "Any"),
        ({"$schema": "http://example.org/v1/any#", "name": "A"}, "Any"),
        ({"$schema": "https://mirror.example/order.json"}, "Order"),
        ({"$schema": "../s/order.json"}, "Order"),
    ],
)
def test_the_type_is_the_root_that_is_named_or_else_fits_best(tmp_path, document, expected):
    lax = {"$id": "https://example.org/v1/any", "title": "Any", "type": "object"}
    files = {"s/any.json": lax, "s/order.json": ORDER, "t/a.json": document}
    write_tree(tmp_path, files | settings("t/*", files="s/*.json"))
    (example,), _ = read_examples(read_schema(Repo(tmp_path).layout.draft))
    assert example.type_name == expected


def test_a_file_belongs_to_the_version_it_names_or_else_to_the_newest(tmp_path):
    files = {f"schema/{name}/schema.json": ORDER for name in ("1.1", "1.10")}
    files |= {"t/1.1.json": GOOD, "t/1.10.json": GOOD, "u/a.json": GOOD}
    write_tree(tmp_path, files | settings("t/{version}*.json", "u/*"))
    assert mapped(tmp_path) == {"1.1": ["t/1.1.json"], "1.10": ["t/1.10.json", "u/a.json"]}
    write_tree(tmp_path, {DRAFT: ORDER})
    assert mapped(tmp_path) == {"1.1": ["t/1.1.json"], "1.10": ["t/1.10.json"], "draft": ["u/a.json"]}


def test_a_tag_has_its_own_examples_and_they_start_the_counterexample(tmp_path, specmill):
    commit_all(write_tree(tmp_path, {"order.json": ORDER}))
    git(tmp_path, "tag", "v1.0")
    commit_all(write_tree(tmp_path, {"t/old.yaml": "name: Lovelace"}))
    git(tmp_path, "tag", "v1.1")
    (tmp_path / "t/old.yaml").unlink()
    files = {"order.json": NOTED | {"required": ["name", "note"]}, "t/new.yaml": "{name: A, note: B}"}
    write_tree(tmp_path, files | settings("t/*.yaml", files="order.json"))
    assert mapped(tmp_path) == {"1.0": [], "1.1": ["t/old.yaml"], "draft": ["t/new.yaml"]}
    assert "Lovelace" in specmill("diff").stdout
    assert "Lovelace" not in specmill("diff", "1.0", "draft").stdout


def test_the_reference_shows_a_few_small_ones(tmp_path, faults):
    files = {f"t/{length}.json": {"name": "x" * length} for length in range(1, 30)}
    files |= {"t/again.json": {"name": "x"}, "no/huge.json": {"name": ["x"] * 2000}, "no/small.json": BAD}
    write_tree(tmp_path, {DRAFT: ORDER} | files | settings("t/*", invalid("no/*")))
    assert faults() == []
    lines = (tmp_path / "schema/draft/schema.mdx").read_text().splitlines()
    assert [line.split("`")[1] for line in lines if "alid example**" in line] == ["1", "2", "3", "small"]


@pytest.mark.parametrize(
    "edit",
    [
        {"t/a.json": {"name": "Edited"}},
        {"t/c.json": {"name": "Added"}},
        {".gitignore": "t/b.json"},
        settings("t/a.json"),
        settings(invalid("t/*")),
    ],
)
def test_the_cache_notices(tmp_path, faults, edit):
    git(
        write_tree(tmp_path, {DRAFT: ORDER, "t/a.json": GOOD, "t/b.json": {"name": "B"}} | settings("t/*")),
        "init",
    )
    assert faults() == faults("--check") == []
    write_tree(tmp_path, edit)
    assert ("output-stale", "schema.mdx") in faults("--check")


@pytest.mark.parametrize("pattern", ["schema/{version}/schema.json", "s/order-{version}.json", "order.json"])
def test_a_release_copies_the_drafts_own_and_leaves_the_shared(tmp_path, specmill, faults, pattern):
    files = {pattern.format(version="draft"): ORDER, "t/draft/a-draft.json": GOOD, "u/a.json": {"name": "B"}}
    write_tree(tmp_path, files | settings("t/{version}/*-{version}.json", "u/*", files=pattern))
    assert faults() == []
    commit_all(tmp_path)
    assert specmill("release", "--date", "2030-01-01").exit_code == 0
    released, draft = mapped(tmp_path)
    released_examples = [f"t/{released}/a-{released}.json"]
    assert mapped(tmp_path)[released] == (
        released_examples if "{version}" in pattern else mapped(tmp_path)[draft]
    )
    assert faults("--check") == []
    write_tree(tmp_path, {"u/a.json": {"name": "Edited"}})
    assert specmill("generate", "draft").exit_code == specmill("check").exit_code == 0


def test_a_release_replaces_no_example(tmp_path, specmill, faults):
    files = {DRAFT: ORDER, "t/draft/a.json": GOOD, "t/2030-01-01/a.json": {"name": "Mine"}}
    write_tree(tmp_path, files | settings("t/{version}/*"))
    assert faults() == []
    commit_all(tmp_path)
    result = specmill("release", "--date", "2030-01-01")
    assert "name-taken" in result.stdout + result.stderr
