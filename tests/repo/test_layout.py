import gc

import psutil
import pytest

from specmill.core.findings import SpecmillError
from specmill.repo.root import Repo
from specmill.repo.sources import GivenFiles
from specmill.repo.version import parse_version_name
from specmill.schema.load import read_schema
from tests.support import commit_all, git, write_tree

TAGGED = '[schema]\nfiles = "spec/a.json"\n'


def states(root):
    return [(version.name, version.state) for version in Repo(root).layout.versions]


def test_names_sort_as_versions():
    names = "0.9 v1.0.0-alpha5 1.0.0-alpha10 1.0.0-beta.1 1.0-RC3 1 1.9 v1.10 2 2025-03 2025-03-26 2025-11-05"
    assert sorted(set(names.split()), key=parse_version_name) == names.split()


@pytest.mark.parametrize("name", ["latest", "3.0-strict", "v", "1.", "models", "1.0-bundle"])
def test_other_names_are_no_versions(name):
    assert parse_version_name(name) is None


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ("", "schema/{}/schema.json"),
        ('files = "spec/{version}/json/*.json"', "spec/{}/json/a.json"),
        ('files = "./{version}/**/*.yaml"', "{}/deep/down/a.yaml"),
        ('files = "a-{version}.json"', "a-{}.json"),
        ('files = "*-{version}.json"', "my-job-{}.json"),
        ('files = "s/{version}/a-{version}.json"', "s/{0}/a-{0}.json"),
    ],
)
def test_versions_are_found_in_order_and_a_prerelease_is_never_latest(tmp_path, settings, place):
    files = {place.format(name): "{}" for name in ("1.10", "v1.9", "2.0-rc.1", "next")}
    write_tree(tmp_path, files | {"specmill.toml": f'[schema]\ndraft = "next"\n{settings}'})
    expected = [("v1.9", "superseded"), ("1.10", "latest"), ("2.0-rc.1", "prerelease"), ("next", "draft")]
    assert states(tmp_path) == expected
    layout = Repo(tmp_path).layout
    assert [layout.require(name).name for name in ("1.9", "v1.10", "draft")] == ["v1.9", "1.10", "next"]
    assert len({tuple(version.files) for version in layout.versions}) == 1
    planned = layout.planned("3.0", layout.draft, GivenFiles({}))
    assert list(planned.files.values()) == [tmp_path / place.format("3.0")]


def test_a_file_whose_name_only_resembles_its_version_keeps_its_name(tmp_path):
    names = ("v2/oauth.json", "v2/oauth2.json", "v2/changes.json", "v3/examples/a.json")
    write_tree(
        tmp_path, dict.fromkeys(names, "{}") | {"specmill.toml": '[schema]\nfiles = "v{version}/**/*.json"'}
    )
    (version,) = Repo(tmp_path).layout.versions
    assert list(version.files) == ["changes.json", "oauth.json", "oauth2.json"]


def test_records_and_other_folders_are_no_versions(tmp_path):
    names = ("1.0/a.json", "schema/releases.json", "models/a.json", "1.1/.hidden.json", "2.0/old.json")
    settings = '[schema]\nfiles = "{version}/*.json"\nignore = ["2.*"]'
    write_tree(tmp_path, dict.fromkeys(names, "{}") | {"specmill.toml": settings})
    assert [list(version.files) for version in Repo(tmp_path).layout.versions] == [["a.json"]]


@pytest.mark.parametrize(
    "settings",
    [
        'files = "../a.json"',
        "files = []",
        'files = ["a.json", "{version}/a.json"]',
        'refs = ["/etc"]',
        'tags = "v"',
    ],
)
def test_bad_settings_are_named(tmp_path, settings):
    with pytest.raises(SpecmillError, match=r"specmill\.toml"):
        states(write_tree(tmp_path, {"specmill.toml": f"[schema]\n{settings}"}))


@pytest.fixture(params=["sha1", "sha256"])
def tagged(tmp_path, request, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", request.param)
    root = tmp_path / "repo"
    commit_all(write_tree(root, {"specmill.toml": TAGGED}))
    git(root, "tag", "v0.1")
    (root / "spec").mkdir()
    (root / "spec/link.json").symlink_to("part.json")
    for tag, kind in (("v1.0", "string"), ("v1.1", "number")):
        commit_all(write_tree(root, {"spec/a.json": {"$ref": "link.json"}, "spec/part.json": {"type": kind}}))
        git(root, "tag", "-am", "Release", tag)
    return write_tree(root, {"spec/part.json": {"type": "null"}})


def test_tags_are_read_from_git_with_their_references(tagged):
    assert states(tagged) == [("1.0", "superseded"), ("1.1", "latest"), ("draft", "draft")]
    schemas = [read_schema(version) for version in Repo(tagged).layout.versions]
    assert [schema.types["Link"]["type"] for schema in schemas] == ["string", "number", "null"]
    assert str(schemas[0].path) == "v1.0:spec/a.json"


def test_a_tag_that_moves_with_each_release_is_none(tagged):
    git(tagged, "tag", "v1")
    assert [name for name, _ in states(tagged)] == ["1.0", "1.1", "draft"]


def test_a_shallow_clone_is_told_how_to_fetch(tagged):
    git(tagged.parent, "clone", "-q", "--depth=1", tagged.as_uri(), "shallow")
    layout = Repo(tagged.parent / "shallow").layout
    assert layout.draft
    for question in (lambda: layout.latest, lambda: layout.require("1.0")):
        with pytest.raises(SpecmillError, match="git fetch --unshallow --tags"):
            question()


def test_a_lost_object_is_a_failure_and_not_an_empty_tag(tagged):
    tree = git(tagged, "rev-parse", "v1.0:spec")
    (tagged / ".git/objects" / tree[:2] / tree[2:]).unlink()
    with pytest.raises(SpecmillError, match="missing or damaged"):
        states(tagged)


def test_a_git_process_that_dies_is_a_failure_and_not_a_missing_file(tagged):
    checkout = Repo(tagged).checkout
    assert (checkout.read_object("v1.0:no such file"), checkout.read_object("v1.0:spec/link.json")) == (
        None,
        b"part.json",
    )
    (tagged / ".git/config").write_text("[damaged")
    checkout._readers.clear()
    with pytest.raises(SpecmillError, match="cat-file"):
        checkout.read_object("v1.0:spec/a.json")


@pytest.mark.parametrize("tagged", ["sha1"], indirect=True)
def test_the_git_process_ends_with_the_repo_that_started_it(tagged):
    before = set(psutil.Process().children())
    repo = Repo(tagged)
    read_schema(repo.layout.latest)
    (reader,) = set(psutil.Process().children()) - before
    del repo
    gc.collect()
    assert not reader.is_running()


def test_an_old_tag_finds_a_copy_that_was_vendored_later(tmp_path):
    commit_all(write_tree(tmp_path, {"spec/a.json": {"$ref": "https://example.org/geo.json"}}))
    git(tmp_path, "tag", "v1")
    settings = f'{TAGGED}refs = ["vendor/"]'
    write_tree(tmp_path, {"specmill.toml": settings, "vendor/example.org/geo.json": {"type": "array"}})
    schema = read_schema(Repo(tmp_path).layout.latest)
    assert (schema.types["Geo"]["type"], schema.warnings) == ("array", ())


def test_a_tag_is_read_although_it_holds_a_name_that_gitpython_refuses(tagged):
    write_tree(tagged, {"spec/git~1": ""})
    git(tagged, "config", "core.protectNTFS", "false")
    commit_all(tagged)
    git(tagged, "tag", "v1.2")
    assert read_schema(Repo(tagged).layout.latest).types["Link"]["type"] == "null"
