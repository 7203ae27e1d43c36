import pytest

from specmill.core.findings import Refusal
from specmill.docs.tree import read_tree as read_docs
from specmill.release.specification import copy_specification, translation_findings
from specmill.repo.root import Repo
from specmill.schema.load import read_schema
from tests.support import commit_all, git, read_tree, write_tree
from tests.translations.samples import edit, report

DATE = "2026-03-01"
SOURCE = "docs/en/specification/draft/calls.md"
LINKS = "[schema/draft/schema.json](../../../../schema/draft/schema.json) ![x](flow.png)"
FILES = {
    "schema/draft/schema.json": {"$id": "https://example.org/schema/draft/schema.json"},
    SOURCE: f"# Calls\n\nSee {LINKS}.\n\n## Limits\n\nAt most ten.\n",
    "docs/en/specification/draft/flow.png": b"\x89PNG",
    "docs/en/index.md": "# Home\n",
    "docs/ja/specification/draft/呼出.md": (
        f"\ufeff---\nsource: specification/draft/calls.md\n---\n# 呼出\n\n{LINKS}\n\n## 制限\n\n十。\n"
    ).replace("\n", "\r\n"),
    "docs/de/specification/draft/calls.md": f"# Aufrufe\n\nSiehe {LINKS}.\n\n## Grenzen\n\nZehn.\n",
    "docs/fr/specification/draft/calls.md": f"# Appels\n\nVoir {LINKS}.\n\n## Limites\n\nDix.\n",
    "docs/ko/index.md": "# 홈\n",
}


@pytest.fixture
def draft(tmp_path, specmill):
    """ja is current, de is outdated by its record, fr by history alone, and ko has no specification."""
    write_tree(tmp_path, FILES)
    specmill("translations", "mark", "docs/de")
    commit_all(tmp_path)
    edit(tmp_path, SOURCE, "ten", "nine")
    specmill("translations", "mark", "--unchanged", "docs/ja")
    commit_all(tmp_path)
    return tmp_path


def planned_copy(root):
    repo = Repo(root, saves_cache=False)
    copies = copy_specification(read_docs(repo), read_schema(repo.layout.draft), DATE)
    return {copy.path: copy.data for copy in copies}


def release(root):
    before = read_tree(root)
    planned = planned_copy(root)
    assert read_tree(root) == before
    write_tree(root, {**planned, f"schema/{DATE}/schema.json": {}})
    commit_all(root)
    return planned


def test_the_dated_copy_keeps_each_state(draft, specmill):
    planned = release(draft)
    assert len(planned) == 5
    rows = [row for row in report(specmill)["pages"] if DATE in row["source"]]
    assert [(row["lang"], row["state"], row["changed"], row["problems"]) for row in rows] == [
        ("de", "outdated", ["Limits"], []),
        ("fr", "outdated", ["Limits"], []),
        ("ja", "current", [], []),
        ("ko", "missing", [], []),
    ]
    japanese = planned[draft / f"docs/ja/specification/{DATE}/呼出.md"].decode()
    assert "draft" not in japanese
    assert japanese.startswith("\ufeff---\r\n") and japanese.count("\n") == japanese.count("\r\n")


def test_a_translation_of_a_page_outside_the_draft_is_not_copied(draft):
    write_tree(draft, {"docs/de/specification/draft/start.md": "---\nsource: index.md\n---\n# Start\n"})
    assert [path.name for path in planned_copy(draft) if "de" in path.parts] == ["calls.md"]


def test_diff_finds_the_earlier_text_of_a_dated_page_in_the_draft(draft, specmill):
    release(draft)
    assert "[-ten-]{+nine+}" in specmill("translations", "diff", f"docs/de/specification/{DATE}").stdout


@pytest.mark.parametrize(
    ("text", "rewritten"),
    [
        ("[a](../../schema/draft/#skill)", True),
        ("[a](/schema/draft)", True),
        ('[a](</ja/specification/draft/calls.md> "Title")', True),
        ("[a](../draft/calls.md)", True),
        ("[a][r]\n\n[r]: ../../../../schema/draft/schema.ts", True),
        ('<a href="/schema/draft/schema.json">a</a>', True),
        ('```json\n{"$schema": "https://example.org/schema/draft/schema.json"}\n```', True),
        ("<https://github.com/owner/protocol/blob/main/schema/draft/schema.ts>", True),
        ("[a](https://owner.github.io/protocol/schema/draft/)", True),
        ("[a](https://github.com/other/protocol/blob/main/schema/draft/schema.ts)", False),
        ("[a](https://json-schema.org/draft/2020-12/schema)", False),
        ("[a](notes/draft/a.md) [b](/schema/draft-07/)", False),
        ("Edit `schema/draft/schema.json` to change the draft.", False),
    ],
)
def test_only_links_to_our_own_draft_are_dated(draft, text, rewritten):
    git(draft, "remote", "add", "origin", "git@github.com:owner/protocol.git")
    write_tree(draft, {SOURCE: text})
    dated = planned_copy(draft)[draft / SOURCE.replace("draft", DATE)].decode()
    assert dated == (text.replace("draft", DATE) if rewritten else text)


def test_an_existing_folder_is_not_overwritten(draft):
    write_tree(draft, {f"docs/ja/specification/{DATE}/a.md": "# 甲"})
    with pytest.raises(Refusal, match="already exists"):
        planned_copy(draft)


def test_a_release_is_blocked_only_where_a_setting_says_so(draft):
    def errors():
        findings = list(translation_findings(read_docs(Repo(draft)), DATE))
        assert sum(finding.level == "notice" for finding in findings) == 4
        return [finding.rule for finding in findings if finding.level == "error"]

    edit(draft, "docs/ja/specification/draft/呼出.md", "## 制限", "制限")
    assert errors() == []
    write_tree(draft, {"specmill.toml": '[translations]\nrelease-requires = ["current"]'})
    assert errors() == ["translation-outdated", "translation-outdated", "translation-missing"]
    write_tree(draft, {"specmill.toml": '[translations]\nrelease-requires = ["no-errors"]'})
    assert errors() == ["heading-missing"]


@pytest.mark.parametrize("name", ["mkdocs.yml", "mkdocs.yaml"])
def test_links_to_the_sites_own_address_are_dated(draft, name):
    link = "<https://docs.example/schema/draft/>"
    write_tree(draft, {SOURCE: link, name: "site_url: https://docs.example/\n"})
    dated = planned_copy(draft)[draft / SOURCE.replace("draft", DATE)]
    assert dated.decode() == link.replace("draft", DATE)
