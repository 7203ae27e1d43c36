"""One small story of releases, in each layout of the schemas and of the docs."""

import json
import sys

import pytest
import yaml

from specmill.generate.run import generate
from specmill.release import releases
from specmill.release.frozen import check_frozen
from specmill.release.releases import changes_of, list_releases
from specmill.repo.root import Repo
from tests.release.protocol import DATE, QUICK, bump, hook, record, record_all, schema, settle, state
from tests.support import commit_all, git, write_tree

NOTE = {"note": {"type": "string"}}


def settings(files, more=""):
    return {"specmill.toml": f'{QUICK}[schema]\nfiles = "{files}"\n{more}'}


def text(path, value):
    return yaml.safe_dump(value, sort_keys=False) if path.endswith(".yaml") else value


def rules(root):
    return [
        finding.rule for finding in (*check_frozen(Repo(root)), *generate(Repo(root), check=True).findings)
    ]


def errors(result):
    return [
        finding["rule"] for finding in json.loads(result.stdout)["findings"] if finding["level"] == "error"
    ]


def tagged(root, *names):
    """A repo whose releases are tags, each with one property more."""
    write_tree(root, settings("job.json"))
    for index, name in enumerate(names):
        commit_all(write_tree(root, {"job.json": schema(**{f"p{number}": {} for number in range(index)})}))
        git(root, "tag", name)
    return root


LAYOUTS = {
    # The pattern, more settings, the old version, the edited one, and the name of the release.
    "numbered folders": ("spec/{version}/job.json", 'draft = "next"', "v1.9", "next", "v1.10"),
    "dated folders": ("{version}/json/*.yaml", "", "2025-01-01", "draft", DATE),
    "file names": ("schema/job-{version}.json", "", "1.9.0", "draft", "1.10.0"),
    "no draft": ("v{version}/*.json", "", "1.9", "1.10", "1.10"),
    "no draft, dated": ("s/job-{version}.json", "", "2025-01-01", "2025-03-01", "2025-03-01"),
    "tags": ("schema/*.yaml", 'tags = "job/{version}"', "1.9.0", None, "1.10.0"),
    "tags with a v in the name": ("job.json", 'tags = "job/{version}"', "v1.9.0", None, "v1.10.0"),
    "other records": ("schema/{version}/schema.json", '[release]\nrecords = "meta"', "1", "draft", "1.1"),
}


@pytest.mark.parametrize(("files", "more", "old", "edited", "name"), LAYOUTS.values(), ids=LAYOUTS)
def test_an_edit_is_released_frozen_and_corrected(
    tmp_path, specmill, release, files, more, old, edited, name
):
    def write(version, **properties):
        path = files.replace("{version}", version or "").replace("*", "job")
        return write_tree(tmp_path, {path: text(path, schema(version or "draft", **properties))})

    root = write_tree(tmp_path, settings(files, more))
    tag = f"schema-{name}" if edited else f"job/{name}"
    commit_all(write(old))
    if not edited:
        git(root, "tag", f"job/{old}")
    settle(write(edited, **NOTE))
    report = json.loads(release("--format=json").stdout)
    assert (report["released"], report["name"], git(root, "describe")) == (True, name, tag)
    assert (git(root, "status", "--porcelain"), rules(root)) == ("", [])
    repo = Repo(root)
    first, second = list_releases(repo)
    assert (first.recorded, second.recorded, bump(second)) == (True, True, "minor")
    assert [change.rule for change in changes_of(repo, second).changes] == ["property-added"]
    assert (root / ("meta" if "meta" in more else "schema") / "releases.json").is_file()
    if edited:
        (path,) = second.version.files.values()
        assert f"/schema/{name}/" in path.read_text()

    write(name, note={"type": "integer"})
    if not edited:
        assert "move the tag" in specmill("errata", name, "--reason=x").stderr
        settle(root)
        git(root, "tag", "--force", tag)
    assert "frozen-changed" in rules(root)
    assert "a major correction" in specmill("errata", second.number, "--reason=x").stdout
    assert rules(root) == []


def test_files_with_the_version_in_their_names_refer_to_each_other_anew(tmp_path, release):
    files = {
        "s/job-draft.json": {"title": "Job", "properties": {"size": {"$ref": "size-draft.json#"}}},
        "s/size-draft.json": {"type": "integer"},
        "s/examples/draft/Job/a.json": {},
    }
    patterns = ["s/job-{version}.json", "s/size-{version}.json"]
    settle(tmp_path, files | {"specmill.toml": f"{QUICK}[schema]\nfiles = {patterns}"})
    assert release().exit_code == 0
    assert f"size-{DATE}.json#" in (tmp_path / f"s/job-{DATE}.json").read_text()
    assert (tmp_path / f"s/examples/{DATE}/Job/a.json").is_file()
    assert rules(tmp_path) == []


def test_a_file_of_the_schema_that_git_ignores_refuses_the_release(tmp_path, release):
    files = {"s/draft/job.json": schema(), "s/draft/key.json": {"title": "Key"}, ".gitignore": "key.json\n"}
    root = settle(tmp_path, settings("s/{version}/*.json") | files)
    assert errors(release("--format=json")) == ["schema-ignored"]
    git(root, "add", "--force", "s/draft/key.json")
    settle(root)
    assert release().exit_code == 0
    assert f"s/{DATE}/key.json" in git(root, "ls-tree", "-r", "HEAD")


@pytest.mark.parametrize(
    ("source", "translation", "docs"),
    [
        ("docs/en/specification/@.md", "docs/de/specification/@.md", ""),
        ("docs/specification/@.md", "docs/specification/@.de.md", '[docs]\nfolder = "docs"\n'),
    ],
)
def test_a_specification_of_one_page_is_released_and_frozen(
    tmp_path, specmill, release, source, translation, docs
):
    def write(path, version, text):
        return write_tree(tmp_path, {path.replace("@", version): text})

    page = '# Rules\n\nA client MUST [wait](draft.md#rules).\n\n```json Job\n{"id": "a"}\n```\n'
    write_tree(tmp_path, {"specmill.toml": QUICK + docs, "schema/draft/schema.json": schema()})
    write(translation, "draft", page.replace("A client", "Ein Client").replace("wait", "warten"))
    settle(write(source, "draft", page))
    assert release().exit_code == 0
    assert f"({DATE}.md#rules)" in (tmp_path / translation.replace("@", DATE)).read_text()
    settle(write(source, "draft", page.replace("MUST", "MAY")))
    assert json.loads(release("--dry-run", "--format=json", date="2027-01-01").stdout)["revised"] == [
        "index.md"
    ]
    settle(tmp_path, {"schema/draft/schema.json": schema(required=["id", "size"], size={})})
    assert DATE not in specmill("check").stdout
    assert rules(write(source, DATE, page.replace("MUST", "MAY"))) == ["frozen-changed"]


def test_the_copy_of_a_tracked_page_is_committed_whatever_git_ignores(tmp_path, release):
    pages = {f"docs/en/specification/draft/{name}": "# A\n" for name in ("index.md", "a.pdf", "build/b.md")}
    settle(tmp_path, pages | {"specmill.toml": QUICK, "schema/draft/schema.json": schema()})
    settle(tmp_path, {".gitignore": "*.pdf\nbuild\ndocs/**/2*\n"})
    assert release().exit_code == 0
    assert {name.replace("draft", DATE) for name in pages} <= set(git(tmp_path, "ls-files").split())
    assert (len(record(tmp_path)[0]["pages"]), rules(tmp_path)) == (2, [])


def test_a_release_includes_its_own_snippets(tmp_path, release):
    page = '--8<-- "specification/@/a.md"\n\nSee schema/draft/.\n\n--8<--\nschema/@/schema.json\n--8<--\n'
    page += '\n{% include "specification/@/a.md" %} {% include "../@/.parts/b.md" %}\n'
    files = {"specmill.toml": QUICK, "schema/draft/schema.json": schema()}
    files |= {"mkdocs.yml": "site_name: A\nhooks: [tags.py]", "tags.py": "import jinja2"}
    files["docs/en/specification/draft/.parts/b.md"] = "Shared"
    settle(tmp_path, files | {"docs/en/specification/draft/index.md": page.replace("@", "draft")})
    assert release().exit_code == 0
    assert (tmp_path / f"docs/en/specification/{DATE}/index.md").read_text() == page.replace("@", DATE)
    assert git(tmp_path, "show", f"HEAD:docs/en/specification/{DATE}/.parts/b.md") == "Shared"


@pytest.mark.parametrize(
    ("setting", "is_refused"),
    [
        ("exclude_docs: en/specification/draft/notes.md", True),
        ("plugins: [exclude: {glob: '*/draft/notes.md'}]", True),
        ("draft_docs: notes.md", False),
        ("draft_docs: draft/", False),
    ],
)
def test_a_release_publishes_no_page_that_the_site_leaves_out(tmp_path, release, setting, is_refused):
    pages = {f"docs/en/specification/draft/{name}.md": "# A\n" for name in ("index", "notes")}
    files = {"specmill.toml": QUICK, "schema/draft/schema.json": schema(), "mkdocs.yml": setting}
    settle(tmp_path, files | pages)
    result = release()
    assert (result.exit_code, "excluded-released" in result.stderr) == (is_refused, is_refused)


def test_a_warning_about_the_draft_refuses_no_release(tmp_path, release):
    settle(
        tmp_path, {"specmill.toml": QUICK, "schema/draft/schema.json": {"type": "string", "enum": ["a", 1]}}
    )
    result = release()
    assert (result.exit_code, "value-ruled-out" in result.stdout) == (0, True)


def test_a_repo_without_a_schema_is_refused(tmp_path, release):
    commit_all(write_tree(tmp_path, {"docs/en/index.md": "# Home\n"}))
    result = release()
    assert (result.exit_code, "draft-missing" in result.stderr) == (1, True)


def test_without_a_draft(tmp_path, release):
    root = settle(
        tmp_path, settings("v{version}/*.json") | {"v1.0/a.json": schema(), "v2.0/a.json": schema()}
    )
    settle(record_all(write_tree(root, {"v3.0-rc1/a.json": {}})))
    assert [entry["name"] for entry in record(root)] == ["1.0", "2.0"]
    assert "draft-missing" in release().stderr
    settle(root, {"v1.0.1/a.json": schema(**NOTE)})
    write_tree(root, {"README.md": "Other work, beside the versions."})
    assert "draft-missing" in release("--candidate").stderr
    assert "version-invalid" in release("--version=1.1").stderr
    assert errors(release("--format=json")) == ["version-too-low"]
    assert release("--allow-breaking").exit_code == 0
    assert [entry["name"] for entry in record(root)] == ["1.0", "1.0.1", "2.0"]
    assert changes_of(Repo(root), list_releases(Repo(root))[2]).since.name == "1.0"
    write_tree(root, {"v2.0/b.json": {}})
    assert [finding.path for finding in check_frozen(Repo(root))] == [root / "v2.0/b.json"]


def test_mistakes_and_unreadable_versions_stop_no_other(tmp_path, release):
    faulty = '{"title": "Job", "title": "Job", "properties": {"a": {"$ref": "#/nowhere"}}}'
    versions = {"1.0.0": faulty, "1.1.0": "[", "1.2.0": faulty, "1.3.0": "{", "draft": {"title": "Job"}}
    files = {f"schema/{name}/schema.json": content for name, content in versions.items()}
    root = settle(tmp_path, files | {"specmill.toml": QUICK})
    comparisons = [changes_of(Repo(root), listed) for listed in list_releases(Repo(root))]
    assert [
        (comparison.since and comparison.since.name, comparison.fault and comparison.fault.rule)
        for comparison in comparisons
    ] == [
        (None, None),
        (None, "json-syntax"),
        ("1.0.0", None),
        (None, "json-syntax"),
    ]
    assert "counted from 1.2.0" in release("--allow-breaking").stdout
    assert [entry["name"] for entry in record(root)] == ["1.0.0", "1.2.0", "2.0.0"]
    assert {finding.level for finding in check_frozen(Repo(root))} == {"warning"}


def test_listing_tags_reads_no_schema_and_equal_ones_need_no_diff(tmp_path, monkeypatch):
    root = tagged(tmp_path, "v1.0.0", "v1.1.0")
    git(root, "tag", "v1.2.0-rc.1")
    git(root, "tag", "v1.10.0")
    repo = Repo(root)
    changes_of(repo, list_releases(repo)[1])
    monkeypatch.setattr(releases, "compare", None)
    assert [len(changes_of(repo, listed).changes) for listed in list_releases(repo)] == [0, 1, 0, 0]
    monkeypatch.setattr(releases, "read_schema", None)
    assert [listed.previous.name for listed in list_releases(Repo(root))[1:]] == ["1.0.0", "1.1.0", "1.1.0"]


def test_a_clone_that_lacks_the_tags_is_told_how_to_get_them(tmp_path, release):
    root = settle(record_all(tagged(tmp_path / "origin", "v1.0.0")))
    for option, rule in (("--depth=1", "history-shallow"), ("--no-tags", "frozen-missing")):
        git(tmp_path, "clone", option, root.as_uri(), rule)
        (finding,) = check_frozen(Repo(tmp_path / rule))
        assert (finding.rule, "git fetch" in finding.fix) == (rule, True)
        assert rule in release(repo=tmp_path / rule).output


def test_with_tags_the_rest_of_the_repo_can_be_released_under_a_given_number(tmp_path, release):
    root = settle(tagged(tmp_path, "v1.0"))
    assert "--version" in release().stdout
    # The hook sees a record that lists the tag before there is one.
    hook(root, "pre-commit", f'"{sys.executable}" -m specmill check')
    assert release("--version=1.0.1").exit_code == 0
    assert git(root, "describe") == "v1.0.1"


@pytest.mark.parametrize(("earlier", "first"), [("v0.4.0", "v1.0.0"), ("v1.4.2", "v1.5.0")])
def test_a_first_release_follows_the_tags_from_before_the_schema(tmp_path, release, earlier, first):
    commit_all(write_tree(tmp_path, settings("job.json")))
    git(tmp_path, "tag", earlier)
    settle(tmp_path, {"job.json": schema()})
    assert json.loads(release("--dry-run", "--format=json").stdout)["tag"] == first


def test_with_tags_a_backport_follows_the_release_below_it(tmp_path, release):
    root = settle(tagged(tmp_path, "v1.0.0", "v2.0.0"), {"job.json": schema(p0={}, **NOTE)})
    assert errors(release("--version=1.1.0", "--format=json")) == ["version-not-higher"]
    git(root, "checkout", "-b", "maintenance", "v1.0.0")
    settle(root, {"job.json": schema(**NOTE)})
    assert "[branch-behind]" in release("--allow-breaking").stderr
    assert errors(release("--version=1.0.1", "--format=json")) == ["version-too-low"]
    assert json.loads(release("--version=1.1.0", "--format=json").stdout)["bump"] == "minor"
    assert not rules(root)

    git(root, "checkout", "-")
    assert set(rules(root)) == {"version-not-frozen"}
    assert release().exit_code == 0
    assert [(entry["name"], entry.get("since")) for entry in record(root)][1::2] == [
        ("1.1.0", "1.0.0"),
        ("2.1.0", "2.0.0"),
    ]
    assert not rules(root)


def test_with_tags_a_released_page_links_to_the_sites_copy_of_the_schema(tmp_path, specmill, release):
    page = "docs/en/specification/draft/index.md"
    links = "# Rules\n\n[a](../../../../job.json) [b](../../../../generated/draft/schema.ts#L1)\n"
    root = settle(tagged(tmp_path, "v1.0"), {page: links})
    assert release().exit_code == 0
    released = (root / page.replace("draft", "1.0.1")).read_text()
    assert released.endswith("[a](/schema/1.0.1/job.json) [b](/schema/1.0.1/schema.ts#L1)\n")
    assert specmill("check").exit_code == 0
    assert errors(release("--format=json")) == ["draft-unchanged"]


def test_a_file_of_the_draft_that_was_deleted_but_not_committed_refuses(tmp_path, release):
    root = settle(tmp_path, settings("*.json") | {"a.json": {}, "b.json": {}})
    (root / "b.json").unlink()
    before = state(root)
    assert "uncommitted-changes" in errors(release("--format=json"))
    assert state(root) == before


DOCS = {
    "suffixes": ("docs", "docs/specification/@/a.md", "docs/specification/@/a.fr.md"),
    "deeper roots": (
        "docs/{lang}/docs",
        "docs/en/docs/specification/@/a.md",
        "docs/fr/docs/specification/@/a.md",
    ),
    "one language": ("manual", "manual/specification/@/a.md", None),
}


@pytest.mark.parametrize(("folder", "source", "translation"), DOCS.values(), ids=DOCS)
def test_the_specification_in_each_docs_layout(tmp_path, release, folder, source, translation):
    def page(path, words, version):
        up = "../" * path.count("/")
        links = f"[a]({up}spec/{version}/job.json) [b](/schema/{version}/) [c](../{version}/a.md)"
        return {path.replace("@", version): f"# {words}\n\n{links} [d]({up}spec/{version}/schema.ts)\n"}

    root = write_tree(
        tmp_path, settings("spec/{version}/job.json", f'draft = "next"\n[docs]\nfolder = "{folder}"')
    )
    pages = {source: "Rules"} | ({translation: "Règles"} if translation else {})
    for path, words in pages.items():
        write_tree(root, page(path, words, "next"))
    settle(root, {"spec/next/job.json": schema()})
    assert release().exit_code == 0
    for path, words in pages.items():
        ((name, expected),) = page(path, words, DATE).items()
        assert (root / name).read_text().endswith(expected)
    assert list(record(root)[0]["pages"]) == [f"specification/{DATE}/a.md"]
    assert errors(release("--format=json", date="2027-01-01")) == ["draft-unchanged"]
    write_tree(root, page(source, "Laws", DATE))
    assert rules(root) == ["frozen-changed"]
