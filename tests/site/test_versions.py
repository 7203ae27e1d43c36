"""The schema's pages on each layout."""

import re

import pytest

from tests.site.repos import Tags, article, build, dead_links, schema, search_docs, text
from tests.support import commit_all, git, write_tree

ONLY_TYPESCRIPT = '[generate]\noutputs = ["typescript"]\n'


def with_fields(count):
    return schema(**{f"field{number}": {"type": "string"} for number in range(count)})


def menu(root, address):
    return re.findall(r"<li><a [^>]*>([^<]*)", article(root, address).partition("</details>")[0])


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    """1.0 to 1.13 each add a field, 1.5 cannot be read, and the two tags after 1.13 change nothing."""
    root = tmp_path_factory.mktemp("tagged")
    settings = f'[schema]\nfiles = "api/courier.json"\ntags = "v{{version}}"\n{ONLY_TYPESCRIPT}'
    write_tree(root, {"specmill.toml": settings})
    tags = {f"1.{minor}": "{" if minor == 5 else with_fields(minor) for minor in range(14)}
    for name, document in (tags | {"1.14": tags["1.13"], "1.15": tags["1.13"], "2.0-rc.1": schema()}).items():
        commit_all(write_tree(root, {"api/courier.json": document}))
        git(root, "tag", f"v{name}")
    errors = [finding for finding in build(root).findings if finding.level == "error"]
    assert [str(finding.path) for finding in errors] == ["v1.5:api/courier.json"]
    return root


def test_tags_with_one_schema_share_a_page_and_keep_their_files(tagged):
    assert "1.13 \N{EN DASH} 1.15" in article(tagged, "schema/1.15/")
    assert "../../schema/1.15/" in Tags(text(tagged, "schema/1.13/")).values("href")
    assert "New in 1.13<" in article(tagged, "schema/1.15/")
    assert "field12" in article(tagged, "schema/1.15/changes/")
    for name in ("1.13", "1.14", "latest"):
        assert "field12" in text(tagged, f"schema/{name}/courier.json")
        assert "field12" in text(tagged, f"schema/{name}/schema.ts")
    assert "field1" not in text(tagged, "schema/1.1/schema.ts")
    assert not list(tagged.glob("site/**/models.py"))
    assert dead_links(tagged / "site") == []


def test_a_long_menu_has_the_newest_its_own_version_and_a_way_to_the_rest(tagged):
    labels = menu(tagged, "schema/1.0/")
    assert labels[:4] == ["1.13 \N{EN DASH} 1.15 (latest)", "Draft", "2.0-rc.1", "1.12"]
    assert labels[-2:] == ["1.0", "All versions"]
    assert len(labels) == 12
    assert "This is a pre-release." in article(tagged, "schema/2.0-rc.1/")


def test_old_tags_do_not_swamp_search(tagged):
    assert sum(doc["title"] == "Parcel.weight" for doc in search_docs(tagged)) == 4


def test_an_unreadable_version_stops_no_other(tagged):
    assert "could not be read" in article(tagged, "schema/1.5/")
    assert re.search(r"Compared with <a [^>]*>1\.4<", article(tagged, "schema/1.6/changes/"))
    assert "New in 1.4<" in article(tagged, "schema/1.6/")


def test_numbered_folders_of_several_files_with_no_draft(tmp_path):
    def files(version, **fields):
        station = {"title": "Station", "properties": {"bikes": {"items": {"$ref": "bike.json"}}, **fields}}
        return {
            f"v{version}/station.json": station,
            f"v{version}/bike.json": {"title": "Bike", "type": "object"},
        }

    settings = {"specmill.toml": f'[schema]\nfiles = "v{{version}}/*.json"\n{ONLY_TYPESCRIPT}'}
    build(tmp_path, settings | files("1.9") | files("1.10", name={}) | files("2.0-rc1", id={}))
    assert menu(tmp_path, "schema/1.9/") == ["1.10 (latest)", "2.0-rc1", "1.9"]
    assert "New in 1.10" in article(tmp_path, "schema/1.10/")
    links = Tags(article(tmp_path, "schema/1.10/")).values("href")
    assert {"../../schema/1.10/station.json", "../../schema/1.10/bike.json", "#station", "#bike"} <= set(
        links
    )
    assert "name" in text(tmp_path, "schema/latest/station.json")
    assert dead_links(tmp_path / "site") == []


def test_a_site_without_a_schema_reads_no_releases(tmp_path, monkeypatch):
    """Reading them would import the whole diff in every build."""
    monkeypatch.delattr("specmill.release.releases.list_releases")
    assert build(tmp_path, {"docs/en/index.md": "# Home\n"}).findings == []


def test_a_draft_under_another_name_is_also_at_draft(tmp_path):
    settings = f'[schema]\ndraft = "next"\n{ONLY_TYPESCRIPT}'
    build(tmp_path, {"specmill.toml": settings, "schema/next/schema.json": schema()})
    assert "This is a draft." in article(tmp_path, "schema/next/")
    assert "../../schema/next/" in Tags(text(tmp_path, "schema/draft/")).values("href")


def test_a_specification_kept_as_one_page_for_each_version_has_a_menu(tmp_path):
    names = ("2025-01-10", "2025-06-01", "draft", "2.1", "overview")
    files = {f"docs/en/specification/{name}.md": "# Delivery\n" for name in names}
    built = build(tmp_path, files | {"docs/en/index.md": "[Read it](specification/latest/)\n"})
    assert menu(tmp_path, "specification/2025-01-10/") == ["2025-06-01 (latest)", "Draft", "2025-01-10"]
    assert "supersedes version 2025-01-10" in article(tmp_path, "specification/2025-01-10/")
    assert menu(tmp_path, "specification/2.1/") == []
    assert "../../specification/2025-06-01/" in Tags(text(tmp_path, "specification/latest/")).values("href")
    assert built.findings == []
