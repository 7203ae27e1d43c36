"""One protocol, kept in each layout. After `init`, all must give the same diff and the same pages."""

import json
import re

import pytest
import yaml
from click.testing import CliRunner

from specmill.cli.main import main
from tests.support import commit_all, git, write_tree

PAGES = {"en": "# Jobs\n\nSend a job, and wait.\n", "fr": "# Tâches\n\nEnvoyez une tâche, puis attendez.\n"}
LAYOUTS = {
    # Where a version's two files lie, and where a language's page does.
    "ours": ("schema/{version}/schema.json", "schema/{version}/size.json", "docs/{lang}/index.md"),
    "several files": (
        "spec/{version}/json/job.json",
        "spec/{version}/json/size.json",
        "docs/{lang}/docs/index.md",
    ),
    "file names": ("schemas/job-{version}.json", "schemas/size.json", "docs/index.{lang}.md"),
    "tags and YAML": ("spec/job.yaml", "spec/size.yaml", "manual/{lang}/index.md"),
}


def specmill(root, *arguments):
    result = CliRunner().invoke(main, ["-C", str(root), *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def write_version(root, layout, version, **more):
    job, size = (place.format(version=version) for place in layout[:2])
    properties = {"id": {"type": "string"}, "size": {"$ref": size.rpartition("/")[2] + "#/$defs/Size"}}
    values = {
        job: {"title": "Job", "type": "object", "properties": properties, **more},
        size: {"$defs": {"Size": {"type": "integer"}}},
    }
    write_tree(
        root,
        {
            name: yaml.safe_dump(value, sort_keys=False) if ".yaml" in name else value
            for name, value in values.items()
        },
    )
    commit_all(root)


def words_of(page):
    """The text of a page's content, without what names a file."""
    article = re.search("<article.*</article>", page.read_text(), re.DOTALL)
    words = re.sub("<[^>]*>", " ", article[0] if article else "").split()
    return [word for word in words if not re.search(r"\.(json|yaml|md|po)\b|^[,·]$", word)]


def adopted(root, layout):
    write_tree(root, {layout[2].format(lang=lang).replace(".en.", "."): text for lang, text in PAGES.items()})
    write_version(root, layout, "1.0.0")
    git(root, "tag", "v1.0.0")
    write_version(root, layout, "draft", required=["id"])
    specmill(root, "init", "--source", "https://example.org/specmill.git")
    specmill(root, "generate")
    specmill(root, "check")
    specmill(root, "site", "build")
    assert git(root, "status", "--porcelain", "--untracked-files=no") == ""
    changes = json.loads(specmill(root, "diff", "--format=json"))["changes"]
    site = root / "site"
    return {
        "changes": [
            (change["rule"], change["level"], change["breaks"], change["message"]) for change in changes
        ],
        "pages": {page.relative_to(site).as_posix(): words_of(page) for page in site.rglob("index.html")},
    }


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return adopted(tmp_path_factory.mktemp("ours") / "jobs", LAYOUTS["ours"])


def test_our_layout_shows_the_break_and_both_languages(expected):
    assert [change[:3] for change in expected["changes"]] == [("required-added", "major", ["senders"])]
    assert "Envoyez" in expected["pages"]["fr/index.html"]
    assert "Size" in expected["pages"]["fr/schema/1.0.0/index.html"]


@pytest.mark.parametrize("name", list(LAYOUTS)[1:])
def test_every_other_layout_gives_the_same(tmp_path, expected, name):
    assert adopted(tmp_path / "jobs", LAYOUTS[name]) == expected
