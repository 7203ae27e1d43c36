"""A repo whose site something else builds: `init` turns ours off, and every command leaves it out."""

import json
import re
import tomllib

import pytest

from tests.release import protocol
from tests.support import commit_all, git, read_tree, write_tree

BASE = {"schema/draft/schema.json": protocol.schema(), "docs/en/index.md": "# Home\n"}
OFF = "[site]\nenabled = false\n"
DOCUSAURUS = {"website/docusaurus.config.ts": ""}


def is_turned_off(root, specmill):
    assert specmill("init", "--source", "https://example.org/specmill.whl").exit_code == 0
    return tomllib.loads((root / "specmill.toml").read_text()).get("site") == {"enabled": False}


@pytest.mark.parametrize(
    "files",
    [
        DOCUSAURUS,
        {"docs/docs.json": {"navigation": {}}},
        {"astro.config.mjs": ""},
        {"docs/source/conf.py": "project = 'Ours'\n"},
        {"docs/_config.yml": ""},
        {"site/index.html": ""},
        {"packages/website/docusaurus.config.js": ""},
        {".github/workflows/spec.yml": "with:\n  GH_PAGES_BRANCH: gh-pages\n"},
        {".github/workflows/own.yml": "- run: git push origin HEAD:gh-pages\n"},
        {"config/_default/config.toml": 'baseURL = "/"\n'},
        {"docs/.vitepress/config.mts": ""},
        {"mkdocs.yml": "site_name: A\nplugins: [search, no-such-plugin]\n"},
        {"mkdocs.yml": "site_name: A\nmarkdown_extensions: [toc, no_such.extension]\n"},
        {"mkdocs.yml": "site_name: A\ntheme: readthedocs\n"},
        {".github/workflows/docs.yaml": "- uses: actions/deploy-pages@v4\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_init_writes_nothing_for_a_site(tmp_path, specmill, files):
    before = read_tree(write_tree(tmp_path, {"schema/draft/schema.json": protocol.schema()} | files))
    assert is_turned_off(tmp_path, specmill)
    added = {name: text for name, text in read_tree(tmp_path).items() if name not in before}
    assert not [name for name in added if re.search("mkdocs|pages|^docs/", name)]
    assert b"site" not in added[".gitignore"]


@pytest.mark.parametrize(
    "files",
    [
        {"mkdocs.yml": "site_name: A\nplugins: [search, blog]\nmarkdown_extensions: [toc]\n"},
        {"sdk/python/docs/conf.py": "project = 'SDK'\n", "tests/_config.yml": "", "docs/docs.json": {}},
        {".github/workflows/ci.yml": "# No push to gh-pages.\nbranches-ignore: [gh-pages]\n"},
        DOCUSAURUS | {"mkdocs.yml": "site_name: A\nplugins: [specmill]\n"},
        DOCUSAURUS | {".github/workflows/specmill-pages.yml": "- uses: actions/deploy-pages@v4\n"},
        DOCUSAURUS | {".github/workflows/own.yml": "- run: specmill site publish --push\n"},
        DOCUSAURUS | {"specmill.toml": "[site]\nenabled = true\n"},
    ],
)
def test_the_site_stays_on_where_it_is_ours_or_nobodys(tmp_path, specmill, files):
    write_tree(tmp_path, BASE | files)
    assert not is_turned_off(tmp_path, specmill)


def test_without_a_site_a_folder_of_stray_pages_is_not_taken_for_the_docs(tmp_path, specmill):
    notes = {f"notes/{name}.md": "# A\n" for name in "abc"}
    write_tree(tmp_path, {"schema/draft/schema.json": protocol.schema()} | notes | DOCUSAURUS)
    assert is_turned_off(tmp_path, specmill)
    assert "notes" not in (tmp_path / "specmill.toml").read_text()


@pytest.mark.parametrize(
    ("pages", "named"),
    [
        (["docs/a.md", "i18n/fr/current/a.md", "i18n/ja/current/a.md"], "i18n/fr/, i18n/ja/"),
        (["en/a.mdx", "es/a.mdx"], "en/, es/"),
        (["docs/a.md", "docs/en/a.md"], "docs/"),
        (["docs/guide/a.md", "docs/ja/guide/a.md", "docs/ja/schema.po", "docs/README.md"], None),
    ],
)
def test_languages_that_are_not_tracked_are_named(tmp_path, specmill, pages, named):
    write_tree(tmp_path, DOCUSAURUS | dict.fromkeys(pages, ""))
    output = specmill("init", "--source", "https://example.org/specmill.whl").stdout
    assert re.findall(r"not tracked: (.*?)\. ", output) == ([named] if named else [])
    assert "base" not in (tmp_path / "specmill.toml").read_text()


def test_the_source_may_lie_in_folders_beside_its_translation(tmp_path, specmill):
    write_tree(tmp_path, dict.fromkeys(["docs/guide/a.md", "docs/ja/guide/a.md"], "# A\n"))
    assert [
        language["tag"] for language in json.loads(specmill("info", "--format=json").stdout)["languages"]
    ] == [
        "en",
        "ja",
    ]


def test_a_released_page_gets_an_address_of_its_own(tmp_path, specmill):
    page = "---\npermalink: /specification/draft/\n---\n\n[B]({% link specification/draft/b.md %})\n"
    files = {"specmill.toml": OFF + protocol.QUICK, "docs/en/specification/draft/index.md": page}
    protocol.settle(tmp_path, BASE | files)
    assert specmill("release", "--date", protocol.DATE).exit_code == 0
    copy = tmp_path / f"docs/en/specification/{protocol.DATE}/index.md"
    assert copy.read_text() == page.replace("draft", protocol.DATE)


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_published_branch_decides_by_who_made_it(tmp_path, specmill, is_ours):
    commit_all(write_tree(tmp_path, BASE))
    if is_ours:
        assert specmill("site", "publish").exit_code == 0
    else:
        git(tmp_path, "update-ref", "refs/remotes/upstream/gh-pages", "HEAD")
    assert is_turned_off(tmp_path, specmill) != is_ours


@pytest.fixture
def siteless(tmp_path, specmill):
    """Its links and its mkdocs.yml would fail a site of ours."""
    pages = {
        "docs/en/index.md": "# Home\n\nRead the [guide](/guide) first, and then [this](#home).\n",
        "docs/de/index.md": "# Start\n\nLesen Sie zuerst die [Anleitung](/de/x), und dann [dies](#y).\n",
    }
    settings = {"specmill.toml": OFF + protocol.QUICK, "mkdocs.yml": "site_name: A\nplugins: [none]\n"}
    protocol.settle(tmp_path, BASE | pages | settings)
    assert specmill("translations", "mark", "docs/de/index.md").exit_code == 0
    commit_all(tmp_path)
    return tmp_path


def test_check_leaves_the_site_and_its_links_out(siteless, specmill):
    assert json.loads(specmill("check", "--format=json").stdout)["findings"] == []
    write_tree(siteless, {"specmill.toml": protocol.QUICK})
    assert specmill("check").exit_code == 1


def test_the_site_commands_refuse_and_name_the_setting(siteless, specmill):
    for command in ("build", "serve", "publish"):
        result = specmill("site", command)
        assert (result.exit_code, "enabled = false" in result.stderr) == (2, True)
    assert specmill("site", "build", "--if-enabled").exit_code == 0
    assert not (siteless / "site").exists()


def test_the_summary_of_a_branch_gives_the_line_that_marks_a_page(siteless, specmill):
    source, page = siteless / "docs/en/index.md", siteless / "docs/de/index.md"
    source.write_text(source.read_text().replace("first", "today"))
    commit_all(siteless)
    summary = specmill("translations", "diff", "--base=HEAD^", "--format=markdown").stdout
    line = re.search("`(translated_from: .*)`", summary)[1]
    page.write_text(page.read_text().replace("zuerst", "heute").replace("---\n", f"---\n{line}\n", 1))
    assert specmill("translations", "status", "--fail-on=outdated").exit_code == 0
