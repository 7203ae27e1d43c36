import json
import os
import shutil
import subprocess
import sys

import pytest

from specmill.repo.settings import DEFAULT_OUTPUT_FILES
from tests.support import PROJECT, commit_all, git, read_tree, write_tree

SCHEMA = {
    "title": "Café",
    "description": "Two\nlines",
    "type": "object",
    "properties": {"a": {"$ref": "../part.json"}},
}
COPY = '[[generate.copies]]\nversion = "latest"\nto = "sdk"\n'


@pytest.fixture
def repo(tmp_path):
    versions = {f"schema/{version}/schema.json": SCHEMA for version in ("2025-01-01", "draft")}
    return write_tree(tmp_path, versions | {"schema/part.json": {"type": "string"}})


def rules(result):
    return [(finding["rule"], finding["path"]) for finding in json.loads(result.stdout)["findings"]]


def outputs(repo, version="draft"):
    return [(repo / "schema" / version / name).read_bytes() for name in DEFAULT_OUTPUT_FILES.values()]


def test_only_what_changed_is_generated_again(specmill, repo):
    commit_all(repo)
    assert "Wrote 6 files" in specmill("generate").stdout
    assert ".specmill-cache" not in git(repo, "status", "--short")
    assert specmill("generate").stderr == ""
    write_tree(repo, {"schema/draft/examples/Café/one.json": {}})
    again = specmill("generate")
    assert (again.stderr, again.stdout) == (
        "Generating [1/1] draft\n",
        "Wrote 1 file. 1 version up to date.\n",
    )
    write_tree(repo, {"schema/part.json": {"type": "null"}})
    assert "Wrote 6 files" in specmill("generate").stdout
    shutil.rmtree(repo / ".specmill-cache")
    assert specmill("generate").stdout == "2 versions up to date.\n"


def test_output_is_the_same_in_any_folder_and_with_any_hash_seed(tmp_path):
    for version in ("2025-10-25", "draft"):
        shutil.copytree(PROJECT / "schema" / version, tmp_path / "schema" / version)
    write_tree(
        tmp_path, {"pyproject.toml": "[tool.ruff]\nline-length = 40\n[tool.black]\nline-length = 40\n"}
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed, "LC_ALL": "C"}
        command = [sys.executable, "-m", "specmill", "generate", "--check"]
        assert subprocess.run(command, cwd=tmp_path / "schema/draft", env=environment).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_how_a_file_was_saved_changes_nothing(specmill, repo, encoding):
    text = json.dumps(SCHEMA, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    write_tree(repo, {"schema/draft/schema.json": text.encode(encoding)})
    specmill("generate")
    assert outputs(repo) == outputs(repo, "2025-01-01")
    write_tree(repo, {"schema/draft/schema.ts": outputs(repo)[0].replace(b"\n", b"\r\n")})
    assert specmill("generate", "--check").exit_code == 0


def test_check_names_each_file_and_the_fix_and_writes_nothing(specmill, repo):
    specmill("generate")
    (repo / "schema/draft/schema.mdx").unlink()
    write_tree(repo, {"schema/draft/models.py": outputs(repo, "2025-01-01")[2] + b"# mine\n"})
    before = read_tree(repo)
    result = specmill("generate", "--check", "--format", "json")
    assert rules(result) == [
        ("output-missing", "schema/draft/schema.mdx"),
        ("output-stale", "schema/draft/models.py"),
    ]
    assert (result.exit_code, read_tree(repo)) == (1, before)
    assert "Run `specmill generate`" in result.stdout
    assert specmill("generate").exit_code == specmill("generate", "--check").exit_code == 0


def test_a_users_own_file_is_replaced_only_by_force(specmill, repo):
    write_tree(repo, {"specmill.toml": COPY, "schema/draft/schema.ts": "mine", "sdk/schema.json": "mine"})
    for _ in range(2):
        result = specmill("generate", "--format", "json")
        assert rules(result) == [
            ("output-foreign", "sdk/schema.json"),
            ("output-foreign", "schema/draft/schema.ts"),
        ]
        assert (result.exit_code, outputs(repo)[0], (repo / "sdk/schema.json").read_text()) == (
            1,
            b"mine",
            "mine",
        )
    assert specmill("generate", "--force").exit_code == 0
    assert outputs(repo) == outputs(repo, "2025-01-01")


def test_a_bad_version_keeps_its_outputs_and_the_others_generate(specmill, repo):
    specmill("generate")
    before = outputs(repo)
    write_tree(repo, {"schema/draft/schema.json": "{\n,", "schema/2025-01-01/schema.json": {}})
    result = specmill("generate")
    assert result.exit_code == 2 and "schema/draft/schema.json:2: error" in result.stdout
    assert outputs(repo) == before != outputs(repo, "2025-01-01")


def test_copies_follow_their_version(specmill, repo):
    write_tree(repo, {"specmill.toml": COPY})
    specmill("generate")
    assert (repo / "sdk/models.py").read_bytes() == outputs(repo, "2025-01-01")[2]
    write_tree(repo, {"schema/2026-01-01/schema.json": {"title": "New"}})
    assert ("output-stale", "sdk/schema.json") in rules(specmill("generate", "--check", "--format", "json"))
    assert specmill("generate").exit_code == 0
    assert json.loads((repo / "sdk/schema.json").read_text()) == {"title": "New"}


@pytest.mark.parametrize(
    ("files", "arguments", "status", "words"),
    [
        ({}, ["2030-01-01"], 2, "2025-01-01, draft"),
        ({"specmill.toml": COPY.replace("sdk", "../out")}, [], 2, "cannot receive"),
        ({"specmill.toml": COPY.replace("latest", "next")}, [], 2, 'no version "next"'),
        ({"specmill.toml": "[generate]\ncopy = 1"}, [], 2, "Its settings are: outputs"),
        ({"specmill.toml": "[generate]\noutputs = ['cobol']"}, [], 2, "not one of typescript, mdx, python"),
        ({"specmill.toml": COPY.replace("sdk", "schema/sdk")}, [], 2, "cannot receive"),
        ({"specmill.toml": "[generate\n"}, [], 2, "line 1"),
        ({"schema/2026-01-01/Schema.JSON": {}}, [], 1, "letter case"),
        ({"schema/draft/examples/Cafe/a.json": {}}, [], 0, "Did you mean Café?"),
    ],
)
def test_mistakes_are_named(specmill, repo, files, arguments, status, words):
    write_tree(repo, files)
    result = specmill("generate", *arguments)
    assert result.exit_code == status and words in result.output
