import shutil
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specmill.docs.parser import parse
from tests.support import commit_all, git, read_tree, write_tree
from tests.translations.samples import ENGLISH, FILES, JAPANESE, PAGE, SOURCE, edit, report, row_for


def state(specmill, path=PAGE, **where):
    row = row_for(specmill, path, **where)
    return row["state"], row["changed"]


def reword(root):
    edit(root, SOURCE, "three ways", "several ways")


def test_a_row_has_the_documented_fields(marked, specmill):
    reword(marked)
    row = row_for(specmill)
    expected = {"lang": "ja", "source": SOURCE, "path": PAGE, "state": "outdated", "changed": ["Discovery"]}
    assert row.items() >= (expected | {"problems": []}).items()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("skills, and a", "skills,\nand   a"),
        ("- Ask the", "* Ask the"),
        ("descriptor of a skill", "descriptor\n  of a skill"),
        ("\n- Search", "\n\n- Search"),
        ("[the concepts]", "[the\nconcepts]"),
        ("## Limits", "Limits\n------"),
        ("## Limits", "## Limits ##"),
        ("{#errors}", "{ #errors }"),
        ("| 404 | The skill is unknown |", "|404   |   The skill is unknown"),
        ('```json\n{"code": 404}\n```', '~~~~json\n{"code": 404}  \n~~~~'),
        ("long.\n", "long.\n\n<!-- A note to editors. -->\n"),
        ("(02-concepts.md#roles).", "[1].\n\n[1]: 02-concepts.md#roles"),
        (ENGLISH, "\ufeff" + ENGLISH.replace("\n", "\r\n")),
        (ENGLISH, "---\nweight: 3\n---\n" + ENGLISH),
    ],
)
def test_layout_outdates_nothing(marked, specmill, old, new):
    edit(marked, SOURCE, old, new)
    assert state(specmill) == ("current", [])


@given(
    st.lists(st.sampled_from(["skill", "`a b`", "**MUST be**", "[a b](c)", "<b>x</b>", "é"]), min_size=1),
    st.integers(1, 60),
)
def test_no_wrapping_changes_a_section(words, width):
    text = " ".join(["The", *words])
    assert parse(textwrap.fill(text, width, break_long_words=False))[0].text == parse(text)[0].text


def test_text_without_spaces_can_be_wrapped_anywhere():
    assert parse("スキルを\n公開し、\nAPI を呼ぶ")[0].text == parse("スキルを公開し、API を呼ぶ")[0].text


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("three ways", "four ways", ["Discovery"]),
        ("#roles", "", ["Discovery"]),
        ("`well-known`", "`well_known`", ["Discovery"]),
        ('{"code": 404}', '{"code":  404}', ["Errors"]),
        ("| 503", "| 502", ["Errors"]),
        ("{#errors}", "{#faults}", ["Errors"]),
        ("## Limits", "## Bounds", ["Bounds"]),
        ("## Limits", "## Retries\n\n- Try again.\n\n## Limits", ["Retries"]),
        (ENGLISH[ENGLISH.index("## Limits") :], "", ["Limits"]),
        ("# Architecture", "---\ntitle: Design\n---\n# Architecture", ["(top of the page)"]),
    ],
)
def test_a_change_outdates_its_section_until_it_is_reverted(marked, specmill, old, new, changed):
    edit(marked, SOURCE, old, new)
    assert state(specmill) == ("outdated", changed)
    assert row_for(specmill)["problems"] == []
    commit_all(marked)
    git(marked, "revert", "--no-edit", "HEAD")
    assert state(specmill) == ("current", [])


def test_only_mark_makes_a_page_current(marked, specmill):
    reword(marked)
    commit_all(marked)
    edit(marked, PAGE, "三つ", "いくつか")
    commit_all(marked, "Sync the translation: up to date")
    assert state(specmill) == ("outdated", ["Discovery"])
    specmill("translations", "mark", PAGE)
    assert state(specmill) == ("current", [])


@pytest.mark.parametrize("how", ["shallow", "no git", "squash", "rebase"])
def test_states_need_no_history(marked, specmill, tmp_path_factory, how):
    reword(marked)
    commit_all(marked)
    root = marked
    if how == "shallow":
        root = tmp_path_factory.mktemp("clone")
        git(marked, "clone", "--depth", "1", marked.as_uri(), root)
    elif how == "no git":
        shutil.rmtree(marked / ".git")
    elif how == "squash":
        git(marked, "checkout", "--orphan", "squashed")
        commit_all(marked)
    else:
        git(marked, "rebase", "--root", "--force-rebase", "--reset-author-date")
    assert [row["state"] for row in report(specmill, repo=root)["pages"]] == ["current", "outdated"]


@pytest.mark.parametrize("name", ["03-design.md", "04-architecture.md", "design.mdx"])
def test_a_renamed_source_keeps_its_translation(marked, specmill, name):
    git(marked, "mv", SOURCE, f"docs/en/guide/{name}")
    assert row_for(specmill)["source"] == f"docs/en/guide/{name}"
    assert state(specmill) == ("current", [])


def test_a_renamed_translation_keeps_its_state(marked, specmill):
    git(marked, "mv", PAGE, "docs/ja/guide/構成.md")
    assert state(specmill, "docs/ja/guide/構成.md") == ("current", [])
    reword(marked)
    assert state(specmill, "docs/ja/guide/構成.md") == ("outdated", ["Discovery"])


def test_two_translators_merge_without_conflict(unmarked, specmill):
    for branch, page in (("one", PAGE), ("two", "docs/ja/guide/02-概念.md")):
        git(unmarked, "checkout", "-b", branch, "main")
        specmill("translations", "mark", page)
        commit_all(unmarked)
    git(unmarked, "merge", "--no-edit", "one")
    assert {row["state"] for row in report(specmill)["pages"]} == {"current"}


def test_a_record_copied_from_another_language_proves_nothing(marked, specmill):
    shutil.copytree(marked / "docs/ja", marked / "docs/ko")
    assert state(specmill, PAGE.replace("ja", "ko")) == ("unverified", [])


def test_without_a_record_history_decides(unmarked, specmill):
    assert state(specmill) == ("unverified", [])
    edit(unmarked, SOURCE, "skills, and a", "skills,\nand a")
    commit_all(unmarked)
    assert state(specmill) == ("unverified", [])
    edit(unmarked, SOURCE, "## Limits", "## Retries\n\nTry again.\n\n## Limits")
    assert state(specmill) == ("outdated", ["Retries"])
    assert row_for(specmill)["problems"] == []
    commit_all(unmarked)
    assert state(specmill) == ("outdated", ["Retries"])


@pytest.mark.parametrize("other", ["", "# Other\n"])
def test_a_source_that_was_empty_is_judged_alike_whatever_other_pages_hold(tmp_path, specmill, other):
    others = {"docs/en/other.md": other, "docs/ja/other.md": "# その他\n"}
    commit_all(write_tree(tmp_path, FILES | others | {SOURCE: ""}))
    write_tree(tmp_path, {SOURCE: ENGLISH})
    assert state(specmill)[0] == "outdated"


def test_history_is_followed_through_renames(unmarked, specmill):
    reword(unmarked)
    commit_all(unmarked)
    git(unmarked, "mv", SOURCE, "docs/en/guide/03-design.md")
    git(unmarked, "mv", PAGE, "docs/ja/guide/03-構成.md")
    commit_all(unmarked)
    assert state(specmill, "docs/ja/guide/03-構成.md") == ("outdated", ["Discovery"])


def test_a_translation_merged_later_from_an_older_branch_is_outdated(unmarked, specmill):
    reword(unmarked)
    commit_all(unmarked)
    git(unmarked, "checkout", "-b", "translator", "HEAD~")
    edit(unmarked, PAGE, "三つ", "3つ")
    commit_all(unmarked)
    git(unmarked, "merge", "--no-edit", "main")
    assert state(specmill) == ("outdated", ["Discovery"])


def test_history_is_read_for_a_repo_in_a_subfolder(tmp_path, specmill):
    root = write_tree(tmp_path / "protocol", FILES)
    commit_all(tmp_path)
    reword(root)
    assert state(specmill, repo=root) == ("outdated", ["Discovery"])


def test_a_shallow_clone_claims_nothing_about_an_unmarked_page(unmarked, specmill, tmp_path_factory):
    reword(unmarked)
    commit_all(unmarked)
    clone = tmp_path_factory.mktemp("clone")
    git(unmarked, "clone", "--depth", "1", unmarked.as_uri(), clone)
    assert state(specmill, repo=clone) == ("unverified", [])
    assert "shallow" in specmill("translations", "status", repo=clone).stdout


@pytest.mark.parametrize("committed", [False, True])
def test_a_typo_fix_carries_only_the_translations_that_were_current(marked, specmill, committed):
    german = "docs/de/guide/03-aufbau.md"
    write_tree(marked, {german: JAPANESE.replace("02-概念.md#役割", "02-concepts.md")})
    specmill("translations", "mark", "--force", german)
    reword(marked)
    specmill("translations", "mark", "--machine", "--unchanged", PAGE)
    commit_all(marked)
    edit(marked, SOURCE, "megabyte", "mebibyte")
    if committed:
        commit_all(marked)
    assert "Limits" in specmill("translations", "remark", SOURCE).stdout
    assert state(specmill) == ("current", [])
    assert row_for(specmill)["machine"]
    assert state(specmill, german) == ("outdated", ["Discovery", "Limits"])


def test_a_typo_fix_without_git_needs_the_earlier_text(marked, specmill):
    shutil.rmtree(marked / ".git")
    reword(marked)
    refused = specmill("translations", "remark", SOURCE)
    assert (refused.exit_code, "--since" in refused.stderr) == (2, True)
    write_tree(marked, {"before.md": ENGLISH})
    specmill("translations", "remark", SOURCE, "--since", "before.md")
    assert state(specmill) == ("current", [])


@pytest.mark.parametrize(
    "files",
    [
        {"specmill.toml": '[translations]\nuntranslated = ["guide/03-*"]'},
        {"specmill.toml": '[translations]\nuntranslated = ["docs/en/**/03-architecture.md"]'},
        {SOURCE: "---\ntranslate: false\n---\n" + ENGLISH},
        {SOURCE: "<!-- Generated from schema.json. Do not edit. -->\n" + ENGLISH},
    ],
)
def test_a_page_untranslated_on_purpose_has_no_rows(unmarked, specmill, files):
    write_tree(unmarked, files)
    assert [row["source"] for row in report(specmill)["pages"]] == ["docs/en/guide/02-concepts.md"]


def test_the_cache_changes_nothing_and_git_ignores_it(unmarked, specmill):
    reword(unmarked)
    edit(unmarked, PAGE, "- 100", "-100")
    commit_all(unmarked)
    first = report(specmill)
    assert report(specmill) == first
    assert git(unmarked, "status", "--porcelain") == ""
    for name, data in read_tree(unmarked / ".specmill-cache/translations").items():
        (unmarked / ".specmill-cache/translations" / name).write_bytes(data[: len(data) // 2 + 33])
    assert report(specmill) == first


def test_records_that_the_first_release_wrote_keep_their_states(tmp_path, specmill):
    write_tree(tmp_path, read_tree(Path(__file__).with_name("first_release")))
    rows = [(row["state"], row["changed"], row["machine"]) for row in report(specmill)["pages"]]
    assert dict(zip(("current", "forced", "outdated", "verbatim"), rows, strict=True)) == {
        "current": ("current", [], True),
        "forced": ("current", [], False),
        "outdated": ("outdated", ["Limits"], True),
        "verbatim": ("current", [], False),
    }
    assert row_for(specmill, "docs/de/verbatim.md")["problems"] == []
