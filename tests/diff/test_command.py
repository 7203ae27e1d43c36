import json

import pytest

from tests.diff.pairs import INT, STR, defs, obj, string
from tests.support import commit_all, git, read_tree, write_tree

OLD = defs(User=obj("id", id=STR, name=STR))
BROKEN = defs(User=obj("id", "name", id=STR, name=STR))
EXTENDED = defs(User=obj("id", id=STR, name=STR, age=INT))


@pytest.fixture
def repo(tmp_path):
    versions = {"2025-01-01": defs(User=INT), "2025-06-01": OLD, "draft": BROKEN}
    return write_tree(tmp_path, {f"schema/{name}/schema.json": schema for name, schema in versions.items()})


def report(specmill, *arguments, **options):
    result = specmill("diff", *arguments, "--format", "json", **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_latest_release_is_compared_with_the_draft(specmill, repo):
    before = read_tree(repo)
    result = specmill("diff")
    assert result.exit_code == 0
    assert result.stdout == (
        "Bump: major. Changes: 1 major.\n"
        "Compared 2025-06-01 with draft.\n"
        "Must act: senders (1 change).\n"
        "\n"
        "Breaking changes for senders (major)\n"
        '- "name" is now required, in User.\n'
        '    No longer a valid User: {"id": "example"}\n'
        '    Expected the property "name", found none.\n'
        "    [required-added] schema/draft/schema.json:13 (breaks senders)\n"
    )
    assert read_tree(repo) == before


def test_json(specmill, repo):
    (change,) = report(specmill)["changes"]
    assert (change["witness"]["type"], change["witness"]["document"]) == ("User", {"id": "example"})
    assert (change["breaks"], change["accepted"]) == (["senders"], None)
    assert (change["level"], change["pointer"], change["affects"]) == (
        "major",
        "/$defs/User/required",
        ["User"],
    )
    assert (change["undecided"], change["gained"]) == (False, None)


def test_markdown(specmill, repo):
    text = specmill("diff", "--format", "markdown").stdout
    assert "## Breaking changes" in text
    assert '`{"id": "example"}`' in text


def test_an_annotation_is_on_the_line_of_the_edit(specmill, repo):
    annotation = specmill("diff", "--format", "github").stdout.splitlines()[0]
    assert annotation.startswith('::error file=schema/draft/schema.json,line=13,title=required-added::"name"')
    assert '"required"' in (repo / "schema/draft/schema.json").read_text().splitlines()[12]


@pytest.mark.parametrize(
    ("new", "level", "status"),
    [
        (BROKEN, "major", 1),
        (BROKEN, "minor", 1),
        (EXTENDED, "major", 0),
        (EXTENDED, "minor", 1),
        (OLD | {"$comment": "x"}, "minor", 0),
    ],
)
def test_two_files_need_no_repo_and_fail_on_sets_the_status(specmill, tmp_path, new, level, status):
    write_tree(tmp_path, {"old.json": OLD, "new.json": new})
    assert specmill("diff", "old.json", "new.json", "--fail-on", level).exit_code == status


def test_sides_by_date_folder_and_release_number(specmill, repo):
    assert report(specmill, "2025-01-01", "2025-06-01")["changes"][0]["rule"] == "type-narrowed"
    assert report(specmill, "schema/2025-06-01")["changes"][0]["rule"] == "required-added"
    assert report(specmill, "1.0.0", "v2.0.0") == report(specmill, "2025-01-01", "2025-06-01")


def test_a_file_saved_another_way_is_no_change(specmill, tmp_path):
    saved = b"\xef\xbb\xbf" + json.dumps(OLD, indent="\t").replace("\n", "\r\n").encode()
    write_tree(tmp_path, {"old.json": OLD, "new.json": saved})
    assert report(specmill, "old.json", "new.json") == {"bump": "none", "changes": []}


def test_with_no_release_there_is_nothing_to_compare(specmill, tmp_path):
    write_tree(tmp_path, {"schema/draft/schema.json": OLD})
    result = specmill("diff", "--fail-on", "minor")
    assert (result.exit_code, "no release yet" in result.stdout) == (0, True)
    assert report(specmill) == {"bump": "none", "changes": []}


@pytest.mark.parametrize(
    "side",
    ["HEAD:schema/draft/schema.json", "v1:schema/draft", "main:draft", "HEAD:./schema/draft/schema.json"],
)
def test_a_git_ref_brings_its_own_files_and_examples(specmill, tmp_path, side):
    files = {
        "schema/draft/schema.json": defs(User=obj("id", id={"$ref": "../common/id.json"}, age=INT)),
        "schema/draft/examples/Id/one.json": '"u-17"',
        "schema/common/id.json": STR,
    }
    commit_all(write_tree(tmp_path, files))
    git(tmp_path, "tag", "-a", "v1", "-m", "One")
    (tmp_path / "schema/draft/examples/Id/one.json").unlink()
    write_tree(tmp_path, {"schema/common/id.json": string(maxLength=3)})
    (change,) = report(specmill, side)["changes"]
    assert (change["rule"], change["sites"][0]["file"]) == ("size-narrowed", "../common/id.json")
    assert (change["affects"], change["witness"]["document"]) == (["Id", "User"], "u-17")
    assert "file=schema/common/id.json,line=3" in specmill("diff", side, "--format", "github").stdout


def test_a_repo_in_a_subfolder_of_the_checkout(specmill, tmp_path):
    commit_all(write_tree(tmp_path, {"spec/schema/draft/schema.json": OLD}))
    write_tree(tmp_path, {"spec/schema/draft/schema.json": EXTENDED})
    for side in ("HEAD:spec/schema/draft/schema.json", "HEAD:schema/draft/schema.json"):
        assert report(specmill, side, repo=tmp_path / "spec")["bump"] == "minor"


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("2030-01-01", "The versions are: 2025-01-01, 2025-06-01, draft"),
        ("missing.json", "missing.json: error: There is no such file"),
        ("nowhere:schema/draft/schema.json", "Git does not know nowhere"),
        ("HEAD:schema/other/schema.json", "There is no schema schema/other/schema.json at HEAD"),
        ("HEAD:../outside.json", "There is no schema ../outside.json at HEAD"),
        ("HEAD:broken.json", "HEAD:broken.json:1: error: Not JSON"),
    ],
)
def test_a_bad_side_is_named(specmill, repo, side, message):
    commit_all(write_tree(repo, {"broken.json": "{"}))
    result = specmill("diff", side)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_git_ref_needs_a_checkout(specmill, repo):
    result = specmill("diff", "HEAD:schema/draft/schema.json")
    assert result.exit_code == 2
    assert "not in a git repository" in result.stderr
