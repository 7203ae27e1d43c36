import json
import tomllib
from importlib import metadata

import pytest
import yaml

from specmill.adoption.adopt import installed_source
from tests.release import protocol
from tests.support import commit_all, git, read_tree, write_tree

SOURCE = "git+https://example.org/specmill.git@v1"


@pytest.fixture
def init(specmill):
    def run(**where):
        result = specmill("init", "--source", SOURCE, "--format=json", **where)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture
def installed_from(monkeypatch):
    def pretend(origin):
        read_text = metadata.PathDistribution.read_text
        monkeypatch.setattr(
            metadata.PathDistribution,
            "read_text",
            lambda self, name: (
                origin and json.dumps(origin) if name == "direct_url.json" else read_text(self, name)
            ),
        )

    return pretend


@pytest.mark.parametrize("name", ["demo", 'a: "b" <i> #プロトコル'])
def test_an_empty_folder_becomes_a_repo_that_passes_check(tmp_path, init, specmill, name):
    (root := tmp_path / name).mkdir()
    report = init(repo=root)
    assert set(report["created"]) == {
        name for name in read_tree(root) if not name.startswith(".specmill-cache")
    }
    assert yaml.safe_load((root / "mkdocs.yml").read_text())["site_name"] == name
    assert (root / "specmill-requirements.txt").read_text().splitlines()[-1] == SOURCE
    result = specmill("check", "--format=json", repo=root)
    assert (result.exit_code, json.loads(result.stdout)["findings"]) == (0, [])


def test_the_settings_hold_only_what_the_repo_needs(tmp_path, init):
    init()
    assert tomllib.loads((tmp_path / "specmill.toml").read_text()) == {}


def test_docs_without_a_schema_get_no_sample_and_pass_every_step(tmp_path, init, specmill):
    commit_all(write_tree(tmp_path, {"docs/en/index.md": "# Rules\n"}))
    init()
    assert not (tmp_path / "schema").exists()
    assert [specmill(name).exit_code for name in ("generate", "check", "diff")] == [0, 0, 0]


def test_a_guess_is_not_frozen_even_by_a_second_run(tmp_path, init, specmill):
    write_tree(
        tmp_path, {f"{side}/1.{n}/a.json": protocol.schema() for side in ("in", "out") for n in (0, 1)}
    )
    report = init()
    assert any("not taken: out/" in line for line in report["found"])
    assert any("specmill freeze" in step for step in report["next"])
    assert (init()["created"], (tmp_path / "schema").exists()) == ([], False)
    assert specmill("freeze").exit_code == 0
    assert [entry["version"] for entry in protocol.record(tmp_path)] == ["1.0", "1.1"]


@pytest.mark.parametrize(
    ("languages", "expected"),
    [
        (("en", "fr"), "The source language is en."),
        (("fr", "de"), "so fr, which has the most pages, is taken"),
    ],
)
def test_it_says_which_language_is_the_source(tmp_path, init, languages, expected):
    pages = {f"docs/{tag}/index.md": "# A\n" for tag in languages} | {"docs/fr/b.md": "# B\n"}
    write_tree(tmp_path, pages)
    assert any(expected in line for line in init()["found"])


def test_a_second_run_changes_nothing(tmp_path, init):
    write_tree(tmp_path, protocol.files() | {"Makefile": "all:\n"})
    init()
    before = read_tree(tmp_path)
    report = init()
    assert (report["created"], report["extended"]) == ([], [])
    assert read_tree(tmp_path) == before


def test_an_existing_repo_gets_only_what_it_lacks(tmp_path, init):
    existing = {
        "GNUmakefile": "release-schema:\n\t./release.sh\n",
        "mkdocs.yaml": "site_name: Ours\n",
        "specmill.toml": "",
        ".github/workflows/specmill-check.yml": "name: Ours\n",
    }
    before = read_tree(write_tree(tmp_path, protocol.files() | existing | {".gitignore": "*.log\r\nsite"}))
    report = init()
    after = read_tree(tmp_path)
    assert after.pop(".gitignore") == before.pop(".gitignore") + b"\r\n/.specmill-venv/\r\n__pycache__/\r\n"
    assert before.items() <= after.items()
    assert (set(report["kept"]), report["extended"]) == (set(existing), [".gitignore"])
    assert {name for name in report["created"] if "/.frozen/" not in name} == {
        "specmill.mk",
        "specmill-requirements.txt",
        "schema/releases.json",
        ".github/workflows/specmill-pages.yml",
        ".github/workflows/specmill-release.yml",
    }
    assert b"make -f specmill.mk site" in after[".github/workflows/specmill-pages.yml"]
    assert protocol.record(tmp_path)[0]["version"] == "1.0.0"


def test_it_follows_the_git_repo_around_it(tmp_path, init):
    commit_all(write_tree(tmp_path, {"spec/site/plan.txt": "Ours."}))
    git(tmp_path, "branch", "-m", "trunk")
    report = init(repo=tmp_path / "spec")
    pages = yaml.safe_load((tmp_path / "spec/.github/workflows/specmill-pages.yml").read_text())
    assert (pages[True]["push"]["branches"], pages["defaults"]["run"]["working-directory"]) == (
        ["trunk"],
        "spec",
    )
    assert any("Move .github/workflows/" in step for step in report["next"])
    assert "site" not in (tmp_path / "spec/.gitignore").read_text()


def test_run_inside_docs_it_sets_up_the_repo_above(tmp_path, init):
    write_tree(tmp_path, protocol.files())
    init(repo=tmp_path / "docs/en")
    assert [path.parent for path in tmp_path.rglob("Makefile")] == [tmp_path]


def test_a_broken_version_is_named_and_left_unrecorded(tmp_path, init):
    write_tree(tmp_path, {"schema/2025-01-01/schema.json": "{"})
    (finding,) = init()["findings"]
    assert (finding["rule"], finding["path"]) == ("json-syntax", "schema/2025-01-01/schema.json")
    assert not (tmp_path / "schema/releases.json").exists()


def test_a_draft_that_cannot_be_read_is_named(tmp_path, init):
    write_tree(tmp_path, {"schema/draft/schema.json": {"$ref": "https://example.org/elsewhere.json"}})
    (finding,) = init()["findings"]
    assert (finding["level"], finding["path"]) == ("warning", "schema/draft/schema.json")


def test_bad_settings_stop_it_before_any_write(tmp_path, specmill):
    before = read_tree(write_tree(tmp_path, {"specmill.toml": "[schema"}))
    assert specmill("init", "--source", SOURCE).exit_code == 2
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({"url": "file:///w/specmill.whl", "archive_info": {}}, "file:///w/specmill.whl"),
        ({"url": "file:///nowhere", "dir_info": {"editable": True}}, "file:///nowhere"),
        (
            {
                "url": "https://me:secret@a.org/s.git",
                "vcs_info": {"vcs": "git", "commit_id": "c0"},
                "subdirectory": "d",
            },
            "git+https://a.org/s.git@c0#subdirectory=d",
        ),
        (
            {"url": "ssh://git@a.org/s", "vcs_info": {"vcs": "git", "commit_id": "c0"}},
            "git+https://a.org/s@c0",
        ),
    ],
)
def test_the_source_is_where_this_copy_came_from(installed_from, origin, expected):
    installed_from(origin)
    assert installed_source() == expected


def test_a_clone_stands_for_its_origin_once_its_commit_is_there(tmp_path, installed_from):
    commit_all(tmp_path)
    git(tmp_path, "remote", "add", "origin", "https://token@example.org/specmill.git")
    installed_from({"url": tmp_path.as_uri(), "dir_info": {}})
    assert installed_source() == tmp_path.as_uri()
    git(tmp_path, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert installed_source() == f"git+https://example.org/specmill.git@{git(tmp_path, 'rev-parse', 'HEAD')}"


@pytest.mark.parametrize(
    ("origin", "address"),
    [
        ("git@github.com:us/specmill.git", "github.com/us/specmill.git"),
        ("github.com-work:us/specmill", "github.com/us/specmill"),
        ("ssh://git@ssh.github.com:443/us/specmill.git", "github.com/us/specmill.git"),
        ("ssh://git@example.org:2222/tools/specmill.git", "example.org/tools/specmill.git"),
    ],
)
def test_an_ssh_clone_gives_a_source_that_a_runner_can_install(tmp_path, installed_from, origin, address):
    commit_all(tmp_path)
    git(tmp_path, "remote", "add", "origin", origin)
    git(tmp_path, "update-ref", "refs/remotes/origin/main", "HEAD")
    installed_from({"url": tmp_path.as_uri(), "dir_info": {}})
    assert installed_source() == f"git+https://{address}@{git(tmp_path, 'rev-parse', 'HEAD')}"


def test_with_no_known_source_it_asks(tmp_path, specmill, installed_from, monkeypatch):
    installed_from(None)
    result = specmill("init")
    assert (result.exit_code, "--source" in result.stderr, read_tree(tmp_path)) == (2, True, {})
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True)
    monkeypatch.setattr("click.prompt", lambda *_, **__: "https://example.org/specmill.git")
    assert specmill("init").exit_code == 0
    assert "git+https://example.org/specmill.git" in (tmp_path / "specmill-requirements.txt").read_text()


@pytest.mark.parametrize(
    "source", ["specmill", "", "https://a.org/s.whl\n--pre", "https://me:secret@a.org/s.git"]
)
def test_a_source_that_is_no_place_or_holds_a_secret_is_refused(tmp_path, specmill, source):
    result = specmill("init", "--source", source)
    assert (result.exit_code, "secret" in result.stderr, read_tree(tmp_path)) == (2, False, {})


def test_a_local_source_gets_a_warning(tmp_path, specmill):
    write_tree(tmp_path, {"a b.whl": ""})
    assert "source-local" in specmill("init", "--source", "a b.whl").stdout
    assert (tmp_path / "a b.whl").as_uri() in (tmp_path / "specmill-requirements.txt").read_text()
