import json
import re

import pytest

from tests.support import commit_all, git, write_tree
from tests.translations.samples import ENGLISH, FILES, JAPANESE, PAGE, SOURCE, checked, edit, report, row_for

LIMITS = ENGLISH[ENGLISH.index("## Limits") :]
CONCEPTS = "docs/en/guide/02-concepts.md"


def totals(specmill, tag="ja"):
    return next(language for language in report(specmill)["languages"] if language["lang"] == tag)


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        (JAPANESE[JAPANESE.index("## 制限") :], "", 9),
        ("記述子の長さは最大で一メガバイトです。", "A descriptor is at most one megabyte long.", 8),
        ("- すでに知っているスキルの記述子への直接リンクをたどる\n", "", 14),
        ("{#errors}", "", 1),
    ],
    ids=["absent", "untranslated", "item", "error"],
)
def test_what_is_not_rightly_there_is_left_to_do(tmp_path, specmill, old, new, left):
    write_tree(tmp_path, FILES | {PAGE: JAPANESE.replace(old, new)})
    specmill("translations", "mark", "--force", "docs/ja")
    assert row_for(specmill)["words_left"] == pytest.approx(left, abs=left // 5)
    assert specmill("translations", "status", "--min-complete", "100").exit_code == 1


def test_only_marked_words_are_verified(tmp_path, specmill):
    write_tree(tmp_path, FILES)
    assert (totals(specmill)["percent"], totals(specmill)["verified_percent"]) == (100, 0)
    specmill("translations", "mark", PAGE)
    edit(tmp_path, SOURCE, "megabyte", "kilobyte")
    assert totals(specmill)["words_verified"] == row_for(specmill)["words"] - 9


@pytest.mark.parametrize(
    ("files", "left"),
    [
        ({SOURCE: ENGLISH.replace(LIMITS, "").replace("## Discovery", f"{LIMITS}\n## Discovery")}, [0, 1]),
        ({SOURCE: ENGLISH.replace(LIMITS, ""), CONCEPTS: f"{FILES[CONCEPTS]}\n{LIMITS}"}, [9, 1]),
    ],
    ids=["within its page", "to another page"],
)
def test_a_section_that_moved_within_its_page_leaves_no_words(marked, specmill, files, left):
    write_tree(marked, files)
    assert [row["words_left"] for row in report(specmill)["pages"]] == left
    assert "translations sync" in specmill("translations", "status", "--lang", "ja").stdout


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_machines_text_is_not_reviewed_until_a_person_says_so(marked, specmill, by_hand):
    catalog = "docs/ja/schema.po"
    write_tree(marked, schema("How to try again."))
    specmill("translations", "update-po")
    edit(marked, catalog, 'msgstr ""', 'msgstr "再試行の方法。"')
    specmill("translations", "update-po", "--machine")
    specmill("translations", "mark", "--machine", PAGE)
    before, row = totals(specmill), row_for(specmill)
    assert (before["verified_percent"], before["awaiting_review"]) == (100, 1)
    assert (before["words_reviewed"], row["words_reviewed"]) == (before["words"] - row["words"], 0)
    for output_format in ("text", "markdown"):
        table = specmill("translations", "status", "--format", output_format).stdout
        assert "1 page, 1 description" in table and f" {before['reviewed_percent']}%" in table
        listed = specmill("translations", "status", "--lang", "ja", "--format", output_format).stdout
        assert all(text in listed for text in (PAGE, catalog, "mark --human", "update-po --human"))
    if by_hand:
        edit(marked, PAGE, "  machine: true\n", "")
        write_tree(marked, {catalog: re.sub(".*machine translation.*\n", "", (marked / catalog).read_text())})
    else:
        specmill("translations", "mark", "--human", PAGE)
        specmill("translations", "update-po", "--human")
    assert totals(specmill)["reviewed_percent"] == 100
    assert specmill("translations", "status").stdout.endswith("Nothing to do.\n")


@pytest.mark.parametrize(
    ("options", "listed"),
    [([], 0), (["--fail-on", "missing"], 20), (["--fail-on", "error"], 40), (["--min-complete", "90"], 0)],
)
@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_without_a_language_only_what_fails_is_listed(tmp_path, specmill, options, listed, output_format):
    for number in range(20):
        files = {f"docs/en/missing-{number}.md": "# A\n", f"docs/en/broken-{number}.md": "# A\n\n## B\n"}
        write_tree(tmp_path, files | {f"docs/de/broken-{number}.md": "# Eins\n"})
        write_tree(tmp_path, {f"docs/de/stray-{number}.html": "<script>run()</script>"})
    result = specmill("translations", "status", "--format", output_format, *options)
    named = set(re.findall(r"docs/\w+/[\w-]+", result.stdout))
    assert len(named) == (listed if "error" in options else listed + 3)
    assert ("status --lang de" in result.stdout, result.exit_code) == (True, int(bool(options)))
    assert options or len(result.stdout.splitlines()) < 16


@pytest.mark.parametrize(
    ("files", "options", "requires", "complete"),
    [
        ({}, [], "reviewed", True),
        ({}, ["--machine"], "current", True),
        ({}, ["--machine"], "reviewed", False),
        ({"docs/en/index.md": "# Home\n"}, [], "current", False),
        ({"docs/ja/specification/draft/a.md": "# 甲\n"}, ["--force"], "current", False),
    ],
)
def test_a_preparing_language_is_named_until_it_is_complete(
    tmp_path, specmill, files, options, requires, complete
):
    pages = {
        "docs/en/specification/draft/a.md": "# A\n\n## B\n",
        "docs/ja/specification/draft/a.md": "# 甲\n\n## 乙\n",
    }
    settings = f'[translations]\npreparing = ["ja"]\nrelease-requires = ["{requires}"]'
    write_tree(tmp_path, pages | files | {"specmill.toml": settings})
    specmill("translations", "mark", "docs/ja", *options)
    assert totals(specmill)["complete"] is complete
    expected = "ja is complete. Take it off `preparing`" if complete else "no gate counts: ja."
    assert expected in specmill("translations", "status").stdout


def test_no_gate_counts_a_language_that_is_being_prepared(tmp_path, specmill):
    settings = '[translations]\nfail-on = ["missing"]\npreparing = ["IT"]'
    write_tree(tmp_path, FILES | {"specmill.toml": settings, "docs/it/guide/02-concetti.md": "# Concetti"})
    assert [(finding.level, finding.rule) for finding in checked(tmp_path)] == [
        ("warning", "heading-missing")
    ]
    gates = ("--fail-on", "missing,error", "--min-complete", "100")
    assert specmill("translations", "status", *gates).exit_code == 0
    assert specmill("translations", "status", "--lang", "it", *gates).exit_code == 1


def schema(text):
    return {"schema/draft/schema.json": {"$defs": {"Retry": {"description": text}}}}


def test_diff_shows_descriptions_and_what_a_branch_outdates(marked, specmill):
    catalog = "docs/ja/schema.po"
    write_tree(marked, schema("How to try again."))
    specmill("translations", "update-po")
    edit(marked, catalog, 'msgstr ""', 'msgstr "再試行の方法。"')
    edit(marked, SOURCE, "three ways", "several ways")
    commit_all(marked)
    git(marked, "checkout", "-b", "work")
    assert "outdates no translation" in specmill("translations", "diff", "--base", "main").stdout
    write_tree(marked, schema("When to try again."))
    edit(marked, SOURCE, "megabyte", "*kilobyte*")
    commit_all(marked)
    for path in (catalog, "docs/ja", "schema/draft/schema.json"):
        assert "[-How-]{+When+} to try again." in specmill("translations", "diff", path).stdout
    summary = specmill("translations", "diff", "--base", "main", "--format", "markdown").stdout
    assert r"<del>megabyte</del><ins>\*kilobyte\*</ins>" in summary and "<ins>When</ins>" in summary
    assert "several" not in summary
    (source,) = json.loads(specmill("translations", "diff", "--base", "main", "--format", "json").stdout)[
        "sources"
    ]
    assert (source["source"], source["languages"]) == (SOURCE, ["ja"])
    (marked / CONCEPTS).unlink()
    assert f"{CONCEPTS} is gone" in specmill("translations", "diff", "--base", "main").stdout
    assert specmill("translations", "diff", "--base", "nowhere").exit_code == 2


def test_diff_of_a_folder_names_what_it_cannot_read(marked, specmill):
    write_tree(marked, {SOURCE: ENGLISH.encode("utf-16"), "schema/draft/schema.json": "{"})
    result = specmill("translations", "diff", "docs/ja")
    assert (result.exit_code, SOURCE in result.stderr, "schema.json" in result.stderr) == (1, True, True)
