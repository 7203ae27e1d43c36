import tomllib

import pytest

from specmill.adoption import example_sets
from specmill.adoption.example_sets import find_example_sets
from specmill.repo.root import Repo
from tests.support import commit_all, write_tree

TEXT = {"type": "string"}
LAX = {"title": "Order", "type": "object", "properties": {"name": TEXT, "version": TEXT}}
ORDER = LAX | {"required": ["name"]}
GOOD, BAD, FOREIGN = {"name": "Ada", "version": "1"}, {"name": 1}, {"name": "x", "rules": {}, "env": {}}
DRAFT = "schema/draft/schema.json"


def kind(name):
    return {"title": name, "required": ["kind"], "properties": {"kind": {"const": name}}}


SEVERAL = {"specmill.toml": '[schema]\nfiles = "s/*.json"', "s/a.json": kind("Cat"), "s/b.json": kind("Dog")}
PETS = {"examples/cat-1.json": {"kind": "Cat"}, "examples/cat-2.json": {"kind": "Cat"}}
PETS |= {"examples/dog.json": {"kind": "Dog"}}

CASES = {
    "one folder": ({"examples/a.json": GOOD, "examples/b.json": GOOD}, ["examples/*.json"]),
    "any suffix": (
        {"tests/a/x.cff": "name: A", "tests/b/x.cff": "name: B", "tests/c.py": "a = 1"},
        ["tests/**/*.cff"],
    ),
    "by name": (
        {"test/valid-a.json": GOOD, "test/invalid-a.json": BAD, "test/invalid-b.json": {"nmae": "A"}},
        ["test/valid*.json", "test/invalid*.json False"],
    ),
    "by folder": (
        {"examples/a.json": GOOD, "examples/more/b.json": GOOD, "examples/invalid/a.json": {}},
        ["examples/**/*.json", "examples/invalid/*.json False"],
    ),
    "by version": (
        {"schema/1.0/schema.json": LAX, "test/1.0/a.json": {"version": "1"}, "test/draft/a.json": GOOD},
        ["test/{version}/*.json"],
    ),
    "shared beside a version's": (
        {"schema/1.0/schema.json": LAX, "test/1.0/a.json": {"version": "1"}}
        | {"test/a/a.json": GOOD, "test/b/b.json": GOOD},
        ["test/{version}/*.json", "test/a/*.json", "test/b/*.json"],
    ),
    "in camel case": (
        {"test/ValidOrder.json": GOOD, "test/InvalidOrder.json": BAD, "test/not-valid/a.json": BAD},
        ["test/Valid*.json", "test/Invalid*.json False", "test/not-valid/*.json False"],
    ),
    "never wider than its verdict": (
        {"test/a/valid/1.json": GOOD, "test/b/valid/1.json": GOOD, "test/a/invalid/.gitkeep": ""},
        ["test/**/valid/*.json"],
    ),
    "never across versions": (
        {"test/v7/a.json": GOOD, "test/v8/a.json": GOOD},
        ["test/v7/*.json", "test/v8/*.json"],
    ),
    "another project's": ({"third_party/examples/a.json": GOOD}, []),
    "one fails": ({"examples/a.json": GOOD, "examples/b.json": BAD}, []),
    "an invalid one passes": ({"test/invalid/a.json": GOOD, "test/invalid/b.json": BAD}, []),
    "all of another version": ({"test/old/a.json": BAD, "test/old/invalid/a.json": BAD}, []),
    "other tools": (
        {DRAFT: LAX, "package.json": GOOD, "test/app/package.json": GOOD, "test/lint/a.json": FOREIGN}
        | {".github/workflows/test.yml": "name: Test", "config/app.json": GOOD, "test/empty.json": {}},
        [],
    ),
    "another tool's invalid": (
        {"test/ours/a.json": GOOD, "test/lint/invalid/a.json": {"rules": 1}},
        ["test/ours/*.json"],
    ),
    "among foreign files": ({"test/order.json": GOOD, "test/lint.json": FOREIGN}, ["test/order.json"]),
    "named by $schema": ({DRAFT: LAX, "app/a.json": {"$schema": f"../{DRAFT}", "x": 1}}, ["app/*.json"]),
    "filed already": ({"schema/draft/examples/Order/a.json": GOOD}, []),
    "in a type's folder": (
        {DRAFT: {"$defs": {"Order": ORDER}}, "fixtures/order/a.json": GOOD},
        ["fixtures/order/*.json Order"],
    ),
    "several roots": (SEVERAL | PETS, ["examples/*.json"]),
    "a lax root": (SEVERAL | PETS | {"s/c.json": LAX}, ["examples/cat*.json Cat", "examples/dog.json Dog"]),
}


def found_in(root, files):
    repo = Repo(write_tree(root, {DRAFT: ORDER} | files))
    return find_example_sets(repo, repo.layout, repo.files.walk(root, [root]).files)


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_only_sets_that_agree_are_mapped(tmp_path, files, expected):
    entries = found_in(tmp_path, files).entries
    assert [" ".join(map(str, entry.values())) for entry in entries] == expected


def test_a_set_that_is_too_large_to_try_is_named_and_not_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(example_sets, "_BUDGET", 30_000)
    sets = found_in(tmp_path, {f"test/{number}.json": GOOD for number in range(40)})
    assert (sets.entries, sets.remarks) == ([], ["Too much to try as examples: test/*.json."])


def test_init_writes_the_mapping_once_and_check_passes(tmp_path, specmill):
    files = {"order.schema.json": ORDER, "examples/a.yaml": "name: A", "examples/invalid/a.json": BAD}
    commit_all(write_tree(tmp_path, files | {"test/a.json": GOOD, "test/b.json": BAD}))
    first = specmill("init", "--source", "git+https://example.org/specmill.git")
    output = first.stdout + first.stderr
    assert "Mapped 1 example: examples/*.yaml" in output
    assert "disagrees with 1 of 2 in test/*.json, such as test/b.json" in output
    written = (tmp_path / "specmill.toml").read_text()
    entries = [{"files": "examples/*.yaml"}, {"files": "examples/invalid/*.json", "valid": False}]
    assert tomllib.loads(written)["examples"] == entries
    specmill("init", "--source", "git+https://example.org/specmill.git")
    assert (tmp_path / "specmill.toml").read_text() == written
    assert specmill("generate").exit_code == specmill("check").exit_code == 0


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    sets = found_in(tmp_path, {"examples/a.json": "{", "examples/b.json": GOOD})
    assert "cannot be read: examples/a.json." in sets.remarks[-1]
