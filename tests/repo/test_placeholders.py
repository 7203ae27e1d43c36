"""Versions and outputs that are empty files."""

import json

import pytest

from tests.release import protocol
from tests.support import commit_all, git, write_tree

BLANKS = ["", "\ufeff \r\n"]


def findings(specmill):
    report = json.loads(specmill("check", "--format=json").stdout)
    return {(finding["rule"], finding["path"]) for finding in report["findings"]}


@pytest.fixture
def empty(tmp_path, request):
    names = (
        f"schema/{version}/schema.{end}" for version in ("2024-05-05", "draft") for end in ("json", "ts")
    )
    settings = {"specmill.toml": protocol.QUICK + "[site]\nenabled = false\n"}
    commit_all(write_tree(tmp_path, dict.fromkeys(names, getattr(request, "param", "")) | settings))
    return tmp_path


@pytest.fixture
def released(empty, specmill):
    protocol.settle(empty, {"schema/draft/schema.json": protocol.schema()})
    assert specmill("release", "--date", protocol.DATE).exit_code == 0
    return empty


@pytest.mark.parametrize("empty", BLANKS, indirect=True)
def test_check_passes_and_names_each_placeholder_even_with_a_baseline(empty, specmill):
    assert specmill("check", "--write-baseline").exit_code == 0
    assert findings(specmill) == {
        ("version-empty", "schema/2024-05-05/schema.json"),
        ("version-empty", "schema/draft/schema.json"),
    }


@pytest.mark.parametrize("empty", BLANKS, indirect=True)
def test_the_first_real_schema_fills_the_outputs_and_is_the_first_release(released, specmill):
    assert "Job" in (released / "schema/draft/schema.ts").read_text()
    assert [entry["version"] for entry in protocol.record(released)] == ["1.0.0"]
    assert findings(specmill) == {("version-empty", "schema/2024-05-05/schema.json")}


@pytest.mark.parametrize(("notes", "status"), [("", 0), ("Ours.", 1)])
def test_a_release_fills_a_placeholder_of_its_name_that_holds_nothing_else(empty, specmill, notes, status):
    protocol.settle(empty, {"schema/draft/schema.json": protocol.schema(), "schema/2024-05-05/NOTES": notes})
    assert specmill("release", "--date=2024-05-05").exit_code == status
    assert ("Job" in (empty / "schema/2024-05-05/schema.ts").read_text()) == (status == 0)
    assert specmill("check").exit_code == 0


def test_a_numbered_placeholder_becomes_the_release_of_its_number(empty, specmill):
    git(empty, "mv", "schema/2024-05-05", "schema/1.0.0")
    protocol.settle(empty, {"schema/draft/schema.json": protocol.schema()})
    assert specmill("release").exit_code == 0
    assert ([entry["name"] for entry in protocol.record(empty)], findings(specmill)) == (["1.0.0"], set())


@pytest.mark.parametrize("version", ["draft", protocol.DATE])
def test_a_version_that_is_emptied_after_a_release_is_an_error(released, specmill, version):
    write_tree(released, {f"schema/{version}/schema.json": ""})
    assert ("file-empty", f"schema/{version}/schema.json") in findings(specmill)
    assert specmill("diff").exit_code == 2


def test_a_tag_of_an_empty_file_is_no_release(tmp_path, specmill):
    commit_all(write_tree(tmp_path, {"a.json": "", "specmill.toml": '[schema]\nfiles = "a.json"\n'}))
    git(tmp_path, "tag", "v0.1.0")
    write_tree(tmp_path, {"a.json": protocol.schema()})
    assert [
        version["name"] for version in json.loads(specmill("info", "--format=json").stdout)["versions"]
    ] == ["draft"]
