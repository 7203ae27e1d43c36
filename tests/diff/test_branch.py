import json

import pytest

from tests.diff.pairs import INT, STR, defs, obj, ref
from tests.support import commit_all, git, write_tree

OLD = defs(User=obj("id", id=STR, name=STR))
BROKEN = defs(User=obj("id", "name", id=STR, name=STR))
EXTENDED = defs(User=obj("id", id=STR, name=STR, age=INT))
DRAFT, ONE, TWO, THREE = (f"schema/{name}/schema.json" for name in ("draft", "1.0", "2.0", "3.0"))
TAGS = {"specmill.toml": '[schema]\nfiles = "api.json"'}
IN_NAME = {"specmill.toml": '[schema]\nfiles = "api-{version}.json"'}
SHARING = defs(User=obj(id={"$ref": "../id.json"}))
REMOTE = {"$ref": "https://a.example/far.json"}
FURTHER = {"$ref": "https://a.example/further.json"}
SEVERAL = {"specmill.toml": '[schema]\nfiles = "api/*.json"'}


def waiver(rule):
    return {"specmill.toml": f'[[diff.accept]]\nrule = "{rule}"\ntype = "User"\nreason = "Agreed"'}


def branch_off(root, base, edits):
    commit_all(write_tree(root, base))
    git(root, "checkout", "-b", "topic")
    for name in [name for name, value in edits.items() if value is None]:
        (root / name).unlink()
    write_tree(root, {name: value for name, value in edits.items() if value is not None})


BRANCHES = {
    "nothing": ({ONE: OLD, DRAFT: BROKEN}, {"notes.json": {"a": 1}}, [], [], 0),
    "line ends": ({DRAFT: OLD}, {DRAFT: b"\xef\xbb\xbf" + json.dumps(OLD).encode() + b"\r\n"}, [], [], 0),
    "draft": ({ONE: INT, DRAFT: OLD}, {DRAFT: BROKEN}, ["draft required-added"], [], 1),
    "tags": (TAGS | {"api.json": OLD}, {"api.json": EXTENDED}, ["draft property-added"], [], 0),
    "in place": (IN_NAME | {"api-1.json": OLD}, {"api-1.json": BROKEN}, ["1 required-added"], [], 1),
    "an older one too": (
        {ONE: OLD, TWO: OLD, DRAFT: OLD},
        {ONE: EXTENDED, DRAFT: BROKEN},
        ["draft required-added", "1.0 property-added"],
        [],
        1,
    ),
    "shared file": (
        {ONE: SHARING, DRAFT: OLD, "schema/id.json": {}},
        {"schema/id.json": STR},
        ["1.0 type-narrowed"],
        [],
        1,
    ),
    "between two": ({ONE: OLD, THREE: INT}, {TWO: BROKEN}, ["2.0 required-added"], ["version-added"], 1),
    "a copy": ({ONE: OLD}, {TWO: OLD}, [], ["version-added"], 0),
    "a new draft": ({ONE: OLD}, {DRAFT: BROKEN}, ["draft required-added"], ["version-added"], 1),
    "a release": ({ONE: OLD, DRAFT: BROKEN}, {TWO: BROKEN}, [], ["version-added"], 0),
    "draft renamed": (
        {ONE: INT, DRAFT: OLD},
        {DRAFT: None, TWO: EXTENDED},
        ["2.0 property-added"],
        ["version-added", "version-removed"],
        0,
    ),
    "release removed": ({ONE: OLD, DRAFT: OLD}, {ONE: None}, ["1.0 version-removed"], [], 1),
    "all removed": (TAGS | {"api.json": OLD}, {"api.json": None}, ["draft version-removed"], [], 1),
    "first schema": (TAGS, {"api.json": OLD}, [], ["version-added"], 0),
    "placeholder filled": ({DRAFT: "\n"}, {DRAFT: OLD}, [], ["version-added"], 0),
    "mended": ({DRAFT: "{"}, {DRAFT: OLD}, [], ["base-unreadable"], 2),
    "another is broken": ({ONE: "{", DRAFT: OLD}, {DRAFT: EXTENDED}, ["draft property-added"], [], 0),
    "moved": (
        {DRAFT: OLD},
        TAGS | {DRAFT: None, "api.json": BROKEN},
        [],
        ["version-added", "base-unreadable"],
        2,
    ),
    "newly ignored": (
        TAGS | {"api.json": OLD},
        {"specmill.toml": TAGS["specmill.toml"] + '\nignore = ["b.json"]'},
        [],
        ["files-not-compared"],
        0,
    ),
    "out of reach": (
        {DRAFT: {"$ref": "../../part.json"}, "part.json": {"required": ["a"]}},
        {"part.json": {"required": ["a", "b"]}},
        [],
        ["files-not-compared"],
        0,
    ),
    "stray": ({DRAFT: OLD}, {"schema/draft/more.json": OLD}, [], ["files-not-compared"], 0),
    "respelled reference": (
        {DRAFT: SHARING, "schema/id.json": STR},
        {DRAFT: defs(User=obj(id={"$ref": "./../id.json"}))},
        [],
        ["files-edited"],
        0,
    ),
    "mistake moved": (
        {DRAFT: defs(User=obj(a=REMOTE, b={}))},
        {DRAFT: defs(User=obj(a={}, b=REMOTE, c=STR))},
        ["draft property-added", "draft extension-changed", "draft extension-changed"],
        ["ref-outside"],
        0,
    ),
    "unread reference changed": (
        {DRAFT: defs(User=obj(a=REMOTE, b=FURTHER))},
        {DRAFT: defs(User=obj(a=FURTHER, b=FURTHER))},
        ["draft extension-changed"],
        ["ref-outside", "ref-outside"],
        0,
    ),
    "unread reference unwrapped": (
        {DRAFT: defs(User={"oneOf": [REMOTE]})},
        {DRAFT: defs(User=REMOTE)},
        ["draft respelled"],
        ["ref-outside"],
        0,
    ),
    "a namesake of an unreleased type": (
        SEVERAL | {"api/a.json": obj() | defs(key=STR)},
        {"api/b.json": obj() | defs(key=INT)},
        ["draft type-added"],
        [],
        0,
    ),
    "waived": ({DRAFT: OLD}, waiver("required-added") | {DRAFT: BROKEN}, ["draft required-added"], [], 0),
    "waived before": (
        waiver("type-removed") | {DRAFT: OLD},
        {DRAFT: EXTENDED},
        ["draft property-added"],
        [],
        0,
    ),
}


@pytest.mark.parametrize(("base", "edits", "changes", "warnings", "status"), BRANCHES.values(), ids=BRANCHES)
def test_what_a_branch_did(specmill, tmp_path, base, edits, changes, warnings, status):
    branch_off(tmp_path, base, edits)
    report = json.loads(specmill("diff", "--base=main", "--format=json").stdout)
    assert [f"{change['version']} {change['rule']}" for change in report["changes"]] == changes
    assert [warning["rule"] for warning in report.get("warnings", [])] == warnings
    result = specmill("diff", "--base=main", "--fail-on=major")
    assert (result.exit_code, "No changes" in result.stdout) == (status, not (changes or warnings))


def test_a_renamed_file_is_named(specmill, tmp_path):
    first, second = (obj() | {"title": title} for title in ("First", "Second"))
    base = SEVERAL | {"api/a.json": first, "api/b.json": second}
    branch_off(tmp_path, base, {"api/a.json": None, "api/c.json": first})
    (change,) = json.loads(specmill("diff", "--base=main", "--format=json").stdout)["changes"]
    assert change["message"] == "a.json became c.json."


def test_what_the_base_did_since_is_not_the_branchs_doing(specmill, tmp_path):
    path, root = f"spec/{DRAFT}", tmp_path / "spec"
    commit_all(write_tree(tmp_path, {path: OLD, f"spec/{ONE}": OLD}))
    git(tmp_path, "branch", "topic")
    commit_all(write_tree(tmp_path, {f"spec/{ONE}": BROKEN}))
    git(tmp_path, "checkout", "topic")
    commit_all(write_tree(tmp_path, {path: EXTENDED}))
    before_merging = specmill("diff", "--base=main", "--format=github", repo=root).stdout
    assert before_merging.startswith(f"::warning file={path},")
    git(tmp_path, "merge", "--no-commit", "main")
    text = specmill("diff", "--base=main", "--format=markdown", repo=root).stdout
    assert text.startswith("## Schema changes in this branch\n\nCompared draft at ")
    assert "\nBump: minor. Changes: 1 minor.\n" in text
    assert specmill("diff", "--format=markdown", repo=root).stdout.startswith("## Schema changes since 1.0\n")


def test_what_cannot_be_reviewed_is_an_error(specmill, tmp_path):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    branch_off(origin, {DRAFT: OLD}, {DRAFT: defs(User=ref("Gone"))})
    commit_all(origin)
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", origin.as_uri(), "clone")
    for root, arguments, words in [
        (origin, ["--base=main"], "[ref-dangling]"),
        (origin, ["--base=nowhere"], "[git-ref-unknown]"),
        (origin, ["--base=main", "draft"], "neither OLD nor NEW"),
        (clone, ["--base=origin/main"], "[history-shallow]"),
    ]:
        result = specmill("diff", *arguments, repo=root)
        assert (result.exit_code, words in result.stderr) == (2, True)


def test_a_schema_in_a_submodule_does_not_pass_for_a_new_one(specmill, tmp_path):
    commit_all(write_tree(tmp_path / "schema", {"draft/schema.json": OLD}))
    commit_all(tmp_path)
    assert "lies in a submodule" in specmill("diff", "--base=HEAD").stderr


@pytest.mark.parametrize(
    ("history", "compared"),
    [
        ("v1.0 +1.x v2.0 @1.x .", "1.0 with draft. This branch lacks the higher release 2.0."),
        ("v1.0 . +1.x v2.0 @1.x v1.1 .", "1.1 with draft. This branch lacks the higher release 2.0."),
        (
            "v1.0 +1.x v2.0 @1.x v1.1 @main <1.x @1.x",
            "1.1 with draft. This branch lacks the higher release 2.0.",
        ),
        ("v1.0 +2.x @2.x v2.0 @main", "2.0 with draft."),
        ("v1.0 +2.x @2.x v2.0 @main . +topic . @topic .", "2.0 with draft."),
        ("v1.0 +dev @dev . @main <dev =v2.0 @dev .", "2.0 with draft."),
        ("v1.0 +1.x v1.1 @1.x . -main", "1.0 with draft. This branch lacks the higher release 1.1."),
        (". +topic v1.0 @topic .", "1.0 with draft."),
    ],
)
def test_the_old_side_is_the_release_that_the_branch_follows(specmill, tmp_path, history, compared):
    """`.` commits, `v1.0` also tags, `=` tags, `+` branches, `-` deletes, `@` checks out, `<` merges."""
    write_tree(tmp_path, TAGS | {"api.json": OLD})
    commands = {"=": ["tag"], "+": ["branch"], "@": ["checkout"], "<": ["merge", "--no-ff", "--no-edit"]}
    commands["-"] = ["branch", "-D"]
    for number, step in enumerate(history.split()):
        if step[0] in commands:
            git(tmp_path, *commands[step[0]], step[1:])
            continue
        commit_all(write_tree(tmp_path, {f"{number}.txt": step}))
        if step != ".":
            git(tmp_path, "tag", step)
    assert specmill("diff").stdout.splitlines()[1] == f"Compared {compared}"


def test_a_release_on_the_branch_keeps_the_waiver_that_it_spent(specmill, tmp_path):
    settings = TAGS["specmill.toml"] + "\n[generate]\noutputs = []\n"
    branch_off(tmp_path, {"specmill.toml": settings, "api.json": OLD}, {"api.json": BROKEN})
    git(tmp_path, "tag", "v1.0.0")
    commit_all(write_tree(tmp_path, {"specmill.toml": settings + waiver("required-added")["specmill.toml"]}))
    assert specmill("release", "--no-tag").exit_code == 0
    assert "(1 accepted)" in specmill("diff", "--base=main").stdout


def test_a_released_file_that_left_along_with_its_pattern_is_removed(specmill, tmp_path):
    files = {
        "specmill.toml": '[schema]\nfiles = ["a.json", "more/b.json"]',
        "a.json": OLD,
        "more/b.json": INT,
    }
    commit_all(write_tree(tmp_path, files))
    git(tmp_path, "tag", "v1.0.0")
    assert specmill("freeze").exit_code == 0
    (tmp_path / "more/b.json").unlink()
    write_tree(tmp_path, {"specmill.toml": '[schema]\nfiles = "a.json"'})
    report = json.loads(specmill("diff", "--format=json").stdout)
    assert [change["rule"] for change in report["changes"]] == ["type-removed"]
