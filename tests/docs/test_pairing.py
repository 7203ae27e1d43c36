import unicodedata

import pytest

from specmill.core.findings import SpecmillError
from specmill.docs.tree import read_languages, read_tree
from specmill.repo.root import Repo
from tests.support import write_tree
from tests.translations.samples import ENGLISH, JAPANESE, PAGE, SOURCE, report, row_for


@pytest.mark.parametrize(
    ("sources", "name", "declared", "expected"),
    [
        (["a.md"], "a.md", None, "a.md"),
        (["a.mdx"], "a.md", None, "a.mdx"),
        (["a.md"], "A.MD", None, "a.md"),
        (["é.md"], unicodedata.normalize("NFD", "é.md"), None, "é.md"),
        (["03-a.md", "30-b.md"], "3-x.md", None, "03-a.md"),
        (["03-a.md"], "０３設計.md", None, "03-a.md"),
        (["10-a.md"], "1-x.md", None, None),
        (["1.2-a.md", "1-b.md"], "1.2-x.md", None, "1.2-a.md"),
        (["1-01-a.md", "1-02-b.md"], "1-2-x.md", None, "1-02-b.md"),
        (["1-01-a.md"], "1-02-x.md", None, None),
        (["03-10-tips.md"], "03-x.md", None, "03-10-tips.md"),
        (["2fa.md"], "2-x.md", None, None),
        (["03-a.md", "03-b.md"], "03-x.md", None, None),
        (["one/03-a.md"], "two/03-x.md", None, None),
        (["2024-02-17-a.md", "2024-03-01-b.md"], "2024-02-17-x.md", None, "2024-02-17-a.md"),
        (["2024-02-17-a.md"], "2024-02-18-x.md", None, None),
        (["only.md"], "x.md", None, None),
        (["g/a.md", "g/b.md"], "g/a.md", "g/b.md", "g/b.md"),
        (["g/b.md"], "g/x.md", "docs/en/g/b.md", "g/b.md"),
        (["g/b.md"], "g/x.md", "en/g/b.md", "g/b.md"),
        (["g/b.md"], "g/x.md", "../../en/g/b.md", "g/b.md"),
        (["g/b.md"], "g/x.md", "b.md", "g/b.md"),
        (["g/a.md"], "g/a.md", "gone.md", "g/a.md"),
        (["a.md"], "x.md", "../../../outside.md", None),
    ],
)
def test_pairing(tmp_path, sources, name, declared, expected):
    files = {f"docs/en/{source}": f"# {source}\n" for source in sources}
    files[f"docs/ja/{name}"] = f"---\nsource: {declared}\n---\n# 題\n" if declared else "# 題\n"
    (page,) = read_tree(Repo(write_tree(tmp_path, files))).pages["ja"].values()
    assert page.source == expected


def test_an_orphan_gets_a_suggestion_and_mark_settles_it(unmarked, specmill):
    orphan = "docs/ja/guide/設計.md"
    (unmarked / PAGE).rename(unmarked / orphan)
    write_tree(unmarked, {"docs/en/guide/faq.md": "# Questions\n", "docs/ja/guide/figure.png": b"\x89PNG"})
    rows = report(specmill)["pages"]
    assert [(row["state"], row["source"], row["path"]) for row in rows[1:]] == [
        ("missing", SOURCE, None),
        ("missing", "docs/en/guide/faq.md", None),
        ("orphan", None, orphan),
    ]
    assert SOURCE in rows[-1]["problems"][0]["message"]
    assert specmill("translations", "mark", "--force", orphan).exit_code == 1
    assert specmill("translations", "mark", orphan, "--source", SOURCE).exit_code == 0
    assert row_for(specmill, orphan)["state"] == "current"


def test_two_claims_on_one_source_are_an_error(unmarked, specmill):
    write_tree(unmarked, {"docs/ja/guide/03-architecture.md": JAPANESE})
    for path in (PAGE, "docs/ja/guide/03-architecture.md"):
        assert [(p["level"], p["rule"]) for p in row_for(specmill, path)["problems"]] == [
            ("error", "source-claimed-twice")
        ]
    assert specmill("translations", "mark", PAGE).exit_code == 1


def test_a_page_deleted_from_the_draft_does_not_pair_with_its_dated_twin(tmp_path, specmill):
    write_tree(tmp_path, {f"docs/en/specification/{v}/a.md": "# Alpha\n" for v in ("draft", "2025-01-01")})
    write_tree(tmp_path, {"docs/ja/specification/draft/a.md": "# 甲\n"})
    specmill("translations", "mark", "docs/ja")
    (tmp_path / "docs/en/specification/draft/a.md").unlink()
    assert [row["state"] for row in report(specmill)["pages"]] == ["missing", "orphan"]


@pytest.mark.parametrize(
    ("folders", "base", "others", "named"),
    [
        (["en", "zh_CN", "pt-br", "ZH-hant", "es-419"], "en", ["es-419", "pt-BR", "zh-CN", "zh-Hant"], []),
        (["en", "ja", "jp"], "en", ["ja"], ["jp"]),
        (["en", "zh-CN", "zh_cn"], "en", ["zh-CN"], ["zh_cn"]),
        (["en-US", "de"], "en-US", ["de"], []),
        (["ja"], "ja", [], []),
        (["", "ja"], "en", ["ja"], []),
    ],
)
def test_languages_are_folders(tmp_path, folders, base, others, named):
    files = {f"docs/{folder}/guide.md": ENGLISH for folder in folders}
    topics = {f"docs/{topic}/{topic}-notes.md": "# Notes" for topic in ("assets", "js", "api")}
    if "en" in folders:
        topics["docs/ts/client.md"] = "# The TypeScript client"
    languages = read_languages(Repo(write_tree(tmp_path, files | topics)))
    assert (languages.base.tag, [other.tag for other in languages.others]) == (base, others)
    assert [finding.path.name for finding in languages.findings] == named


def test_the_base_is_a_setting_where_there_is_no_english(tmp_path):
    repo = Repo(write_tree(tmp_path, {"docs/ja/a.md": "", "docs/ko/a.md": ""}))
    with pytest.raises(SpecmillError, match="Set `base`"):
        read_languages(repo)
    write_tree(tmp_path, {"specmill.toml": '[translations]\nbase = "ko"'})
    assert read_languages(repo).base.tag == "ko"


def test_a_link_to_a_file_outside_is_not_read(unmarked, specmill):
    write_tree(unmarked, {"private.md": "# Private"})
    (unmarked / "docs/en/private.md").symlink_to(unmarked / "private.md")
    (unmarked / "docs/en/loop").symlink_to(unmarked / "docs/en")
    result = report(specmill)
    assert len(result["pages"]) == 2
    assert [finding["rule"] for finding in result["findings"]] == ["link-outside"]
