import json

import pytest

from tests.diff.pairs import INT, STR, defs, obj, one_of, ref, string, tagged
from tests.support import commit_all, git, read_tree, write_tree

DIALECT = "https://json-schema.org/draft/2020-12/schema"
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


def settings(files, more=""):
    return f'[schema]\nfiles = "{files}"\n{more}'


def test_versions_sort_as_versions_and_are_named_with_or_without_v(specmill, tmp_path):
    versions = {"v1.2": defs(User=INT), "v1.9": OLD, "v1.10": BROKEN}
    write_tree(tmp_path, {f"api/{name}/user.json": schema for name, schema in versions.items()})
    write_tree(tmp_path, {"specmill.toml": settings("api/{version}/*.json")})
    result = specmill("diff", "--fail-on", "major")
    assert (result.exit_code, result.stdout.splitlines()[1]) == (1, "Compared v1.9 with v1.10.")
    assert report(specmill) == report(specmill, "1.9", "v1.10") == report(specmill, "1.9")


def test_a_draft_is_compared_with_a_pre_release_where_there_is_no_release(specmill, tmp_path):
    write_tree(tmp_path, {"schema/1.0-rc.1/schema.json": OLD, "schema/draft/schema.json": BROKEN})
    assert specmill("diff", "--fail-on", "major").exit_code == 1


@pytest.mark.parametrize(
    ("files", "sign"),
    [
        ({"schema/1.0/user.json": OLD | {"$schema": DIALECT}}, "schema/1.0/user.json"),
        ({"schema/1.0/schema.json": OLD, ".gitignore": "1.0/"}, "which git ignores"),
        ({"specmill.toml": settings("schema/draft/schema.json")}, "the tag release-1.0"),
    ],
)
def test_the_gate_refuses_where_it_has_overlooked_a_version(specmill, tmp_path, files, sign):
    commit_all(write_tree(tmp_path, {"schema/draft/schema.json": BROKEN} | files))
    git(tmp_path, "tag", "release-1.0")
    result = specmill("diff", "--fail-on", "major")
    assert (result.exit_code, sign in result.stderr) == (2, True)


def test_two_refs_need_no_set_up_and_a_mistake_in_the_past_is_a_warning(specmill, tmp_path):
    mistaken = defs(User=obj("id", id=STR, name=STR, team=ref("Gone")))
    commit_all(write_tree(tmp_path, {"api.json": mistaken}))
    git(tmp_path, "tag", "v1")
    commit_all(write_tree(tmp_path, {"api.json": defs(User=obj("id", "name", id=STR, name=STR, team={}))}))
    result = report(specmill, "HEAD~1:api.json", "HEAD:api.json")
    assert (result["bump"], [warning["rule"] for warning in result["warnings"]]) == (
        "major",
        ["ref-dangling"],
    )
    for form in ("text", "markdown", "github"):
        assert "Gone" in specmill("diff", "HEAD~1:api.json", "HEAD:api.json", "--format", form).stdout
    assert specmill("diff", "HEAD:api.json", "v1:api.json").exit_code == 0
    assert specmill("diff", "HEAD:api.json", "HEAD~1:api.json").exit_code == 2


def test_the_root_of_each_file_is_paired_by_its_file(specmill, tmp_path):
    old = {"feed.json": {"title": "Feed"} | obj(n=INT), "parts.json": defs(Id=STR)}
    new = {"feed.json": {"title": "News"} | obj(n=INT), "parts.json": {"required": ["id"]} | defs(Id=STR)}
    write_tree(tmp_path / "a", old)
    write_tree(tmp_path / "b", new)
    changes = [
        (change["rule"], change["sites"][0]["file"]) for change in report(specmill, "a", "b")["changes"]
    ]
    assert changes == [
        ("root-constrained", "parts.json"),
        ("type-added", "parts.json"),
        ("wording-changed", "feed.json"),
    ]


@pytest.mark.parametrize("form", ["text", "markdown", "github", "json"])
def test_a_waiver_passes_the_gate_and_shows_in_every_format(specmill, repo, form):
    waivers = [("required-added", "All send it"), ("type-removed", "Long gone")]
    tables = (f'[[diff.accept]]\nrule = "{rule}"\ntype = "User"\nreason = "{why}"\n' for rule, why in waivers)
    write_tree(repo, {"specmill.toml": "".join(tables)})
    result = specmill("diff", "--fail-on", "major", "--format", form)
    assert result.exit_code == 0
    assert "All send it" in result.stdout
    assert "matches nothing" in " ".join(result.stdout.split())


def test_a_removal_names_the_release_that_deprecated_it(specmill, tmp_path):
    marked = defs(User=obj("id", id=STR, name=STR | {"deprecated": True}))
    versions = {"1.0": OLD, "1.1": marked, "1.2": marked, "draft": defs(User=obj("id", id=STR))}
    write_tree(tmp_path, {f"schema/{name}/schema.json": schema for name, schema in versions.items()})
    assert report(specmill)["changes"][0]["message"].endswith("Was deprecated since 1.1.")
    assert "\nDeprecations (minor)\n" in specmill("diff", "1.0", "1.1").stdout


def test_the_first_screen_says_what_came_and_went_within_the_terminal(specmill, tmp_path, monkeypatch):
    def schema(*calls):
        notes = {f"Note{n}": STR | {"description": f"Note {n} on {calls[0]}{n}"} for n in range(9)}
        return defs(Call=one_of(*map(tagged, calls)), **notes)

    write_tree(
        tmp_path, {"a.json": schema("initialize", "ping"), "b.json": schema("discover", "ping", "listen")}
    )
    monkeypatch.setenv("COLUMNS", "60")
    lines = specmill("diff", "a.json", "b.json").stdout.splitlines()
    assert max(map(len, lines)) <= 60
    assert 'Gone: kind "initialize".' in lines[:6]
    assert 'New: kind "discover" and "listen".' in lines[:6]
    detail = 'description lost "initialize8" and gained "discover8", in Note8'
    assert detail not in " ".join(" ".join(lines).split())
    assert detail in " ".join(specmill("diff", "a.json", "b.json", "--all").stdout.split())


def test_a_candidate_is_a_side_and_a_recorded_release_is_not_waived(specmill, tmp_path):
    files = {"schema/1.0.0/schema.json": OLD, "schema/2.0.0/schema.json": BROKEN}
    commit_all(write_tree(tmp_path, files | {"schema/draft/schema.json": EXTENDED}))
    git(tmp_path, "tag", "schema-2.1.0-rc.1")
    checksum = "sha256:" + "0" * 64
    entries = [
        {"date": f"2025-0{n}-01", "version": f"{n}.0.0", "name": f"{n}.0.0", "checksum": checksum}
        for n in (1, 2)
    ]
    waiver = '[[diff.accept]]\nrule = "required-added"\ntype = "User"\nreason = "All send it"'
    write_tree(tmp_path, {"specmill.toml": waiver, "schema/draft/schema.json": OLD})
    assert report(specmill, "1.0.0", "2.0.0")["bump"] == "minor"
    write_tree(tmp_path, {"schema/releases.json": {"format": 2, "releases": entries}})
    assert report(specmill, "1.0.0", "2.0.0")["bump"] == "major"
    assert report(specmill, "2.1.0-rc.1")["changes"][0]["rule"] == "property-removed"


TITLED = {"title": "Item"} | obj(id=STR)
NARROWED = TITLED | {"required": ["id"]}
FOLDER = {
    "schema.json": OLD,
    "shop/item.json": TITLED,
    "store/deep/item.json": TITLED,
    "store/size.yaml": "enum: [1, 2]",
    "store/far.schema.json": {"items": {"$ref": "https://a.example/far.json"}},
    "package.json": {"type": "module", "description": "Tools"},
    "samples/list.json": [1],
    "examples/User/one.json": {"id": "a"},
    "store/examples/field.json": {"type": "string", "required": True},
}


@pytest.mark.parametrize(
    ("edits", "expected", "unread"),
    [
        ({}, [], None),
        ({"shop/item.json": NARROWED}, [("required-added", "shop/item.json")], None),
        ({"store/deep/item.json": NARROWED}, [("required-added", "store/deep/item.json")], None),
        ({"store/size.yaml": "enum: [1]"}, [("enum-narrowed", "store/size.yaml")], None),
        ({"store/size.yaml": "enum: [1]\nunit: cm"}, [("enum-narrowed", "store/size.yaml")], None),
        ({"store/deep/item.json": None}, [("type-removed", "../old/store/deep/item.json")], None),
        ({"shop/size.json": STR}, [("type-added", "shop/size.json")], None),
        ({"examples/User/one.json": {"id": "b"}}, [], None),
        ({"samples/list.json": [2]}, [], "samples/list.json"),
        ({"shop/odd.json": "{"}, [], "shop/odd.json"),
        ({"package.json": None}, [], "package.json"),
    ],
)
def test_a_folder_is_compared_at_any_depth_and_names_what_it_left_out(
    specmill, tmp_path, edits, expected, unread
):
    write_tree(tmp_path / "old", FOLDER)
    write_tree(tmp_path / "new", {name: value for name, value in (FOLDER | edits).items() if value})
    result = report(specmill, "old", "new")
    changes = [change for change in result["changes"] if change["level"] != "patch"]
    assert [(change["rule"], change["sites"][0]["file"]) for change in changes] == expected
    warnings = [
        warning["message"] for warning in result["warnings"] if warning["rule"] == "files-not-compared"
    ]
    assert [unread in message for message in warnings] == [True] * bool(unread)
    assert ("No changes" in specmill("diff", "old", "new").stdout) == (not expected and not unread)


def test_a_schema_in_a_folder_is_compared_whatever_its_suffix(specmill, tmp_path):
    for side, schema in (("old", TITLED), ("new", NARROWED)):
        write_tree(tmp_path / side, {"a.json": OLD, "parts/item.jsonschema": schema, "notes.md": side})
    result = report(specmill, "old", "new")
    assert (result["bump"], result.get("warnings", [])) == ("major", [])


def test_a_folder_on_disk_lacks_what_git_ignores_unless_that_is_named(specmill, tmp_path):
    files = {"s/a.json": OLD, "s/build/a.json": EXTENDED, ".gitignore": "build/\n"}
    commit_all(write_tree(tmp_path, files))
    assert report(specmill, "s", "HEAD:s") == {"bump": "none", "changes": []}
    assert report(specmill, "HEAD:s", "s/build")["bump"] == "minor"


def test_a_submodule_in_a_committed_folder_must_be_the_same_on_both_sides(specmill, tmp_path):
    commit_all(write_tree(tmp_path / "s/sub", {"item.json": TITLED}))
    commit_all(write_tree(tmp_path, {"s/a.json": OLD}))
    commit_all(write_tree(tmp_path, {"s/a.json": EXTENDED}))
    assert report(specmill, "HEAD^:s", "HEAD:s")["bump"] == "minor"
    commit_all(write_tree(tmp_path / "s/sub", {"item.json": NARROWED}))
    commit_all(tmp_path)
    for sides in (("HEAD^:s", "HEAD:s"), ("HEAD:s", "s")):
        result = specmill("diff", *sides)
        assert (result.exit_code, "sub is a submodule" in result.stderr) == (2, True)


def test_a_committed_folder_against_a_folder_a_version_and_a_new_mistake(specmill, tmp_path):
    parts = {"schema/draft/parts/more.json": defs(Unused=STR), "schema/draft/parts/item.json": TITLED}
    commit_all(write_tree(tmp_path, parts | {"schema/draft/schema.json": OLD}))
    assert report(specmill, "HEAD:schema/draft") == {"bump": "none", "changes": []}
    write_tree(tmp_path, {"schema/draft/parts/item.json": NARROWED})
    assert "parts/item.json" in report(specmill, "HEAD:schema/draft")["warnings"][0]["message"]
    result = specmill("diff", "HEAD:schema", "schema", "--fail-on", "major")
    assert (result.exit_code, "schema/draft/parts/item.json:" in result.stdout) == (1, True)
    write_tree(tmp_path, {"schema/draft/parts/item.json": TITLED | ref("Gone")})
    assert specmill("diff", "HEAD:schema", "schema").exit_code == 2


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_changed_words_and_the_affected_types_need_all(specmill, tmp_path, form):
    for name, key, words in (
        ("a.json", {}, "Whoever asks"),
        ("b.json", {"required": ["id"]}, "Whoever pays"),
    ):
        user = obj(id=STR) | key | {"description": words}
        write_tree(tmp_path, {name: defs(User=user, Order=obj("by", by=ref("User")))})
    short, full = (
        specmill("diff", "a.json", "b.json", "--format", form, *more).stdout for more in ([], ["--all"])
    )
    assert "Description changed, in User." in short.replace("`", "")
    assert [(word in short, word in full) for word in ("pays", "Order")] == [(False, True)] * 2
    broken, reworded = report(specmill, "a.json", "b.json")["changes"]
    assert (broken["affects"], "pays" in reworded["message"]) == (["User", "Order"], True)


@pytest.mark.parametrize("sides", [("HEAD:api.json", "api.json"), ("HEAD^:api.json", "HEAD:api.json")])
@pytest.mark.parametrize(
    ("setting", "counterexample"),
    [
        ("", "beside"),
        ('examples = "samples"', "chosen"),
        ('examples = ""', "example"),
        ('examples = ""\n[[examples]]\nfiles = "samples/*/*.json"\ntype = "User"', "chosen"),
    ],
)
def test_a_named_file_has_the_examples_of_the_settings(specmill, tmp_path, sides, setting, counterexample):
    files = {
        "specmill.toml": settings("api.json", setting),
        "api.json": OLD,
        "examples/User/one.json": {"id": "beside"},
        "examples/demo/package.json": {},
        "samples/User/one.json": {"id": "chosen"},
    }
    commit_all(write_tree(tmp_path, files))
    write_tree(tmp_path, {"api.json": BROKEN})
    if "HEAD:api.json" in sides[1:]:
        commit_all(tmp_path)
    result = report(specmill, *sides)
    assert (result["changes"][0]["witness"]["document"], result.get("warnings")) == (
        {"id": counterexample},
        None,
    )


def test_a_repo_with_no_schema_has_nothing_to_compare_but_passes_no_gate(specmill, tmp_path):
    write_tree(tmp_path, {"docs/en/index.md": "# Home"})
    assert (specmill("diff").exit_code, specmill("diff", "--fail-on=major").exit_code) == (0, 2)
