import json

import pytest

from tests.support import commit_all, git, write_tree
from tests.translations.samples import ENGLISH, FILES, JAPANESE, PAGE, SOURCE, checked, edit, report, row_for

LIMITS = ENGLISH[ENGLISH.index("## Limits") :]
CONCEPTS = "docs/en/guide/02-concepts.md"


def totals(specmill, tag="ja"):
    return next(each for each in report(specmill)["languages"] if each["lang"] == tag)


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


def test_a_removed_section_that_lives_on_elsewhere_leaves_whole_numbers(tmp_path, specmill):
    write_tree(tmp_path, FILES)
    specmill("translations", "mark", PAGE)
    write_tree(tmp_path, {SOURCE: ENGLISH.replace(LIMITS, ""), "docs/en/limits.md": LIMITS})
    counts = [row_for(specmill)[name] for name in ("words_left", "words_reusable")]
    assert json.dumps(counts) == "[0, 1]"
    assert specmill("site", "build").exit_code == 0


def test_only_marked_words_are_verified(tmp_path, specmill):
    write_tree(tmp_path, FILES)
    assert (totals(specmill)["percent"], totals(specmill)["verified_percent"]) == (100, 0)
    specmill("translations", "mark", PAGE)
    edit(tmp_path, SOURCE, "megabyte", "kilobyte")
    assert totals(specmill)["words_verified"] == row_for(specmill)["words"] - 9


def test_a_moved_or_split_section_leaves_only_its_new_words(marked, specmill):
    edit(marked, SOURCE, LIMITS, "")
    edit(marked, CONCEPTS, "protocol.\n", f"protocol.\n\n{LIMITS}")
    edit(marked, SOURCE, "- Ask the", "## Three ways\n\n- Ask the")
    rows = report(specmill)["pages"]
    assert [(row["state"], row["moved"], row["words_left"]) for row in rows] == [
        ("outdated", ["Limits"], 0),
        ("outdated", ["Limits"], 2),
    ]
    assert totals(specmill)["percent"] < 100
    assert "moved: Limits" in specmill("translations", "status", "--lang", "ja").stdout
    assert "Limits (moved;" in specmill("translations", "diff", "docs/ja").stdout


def test_a_new_language_is_asked_for_identical_text_once(tmp_path, specmill):
    pages = {f"docs/en/specification/{version}/a.md": ENGLISH for version in ("2025-01-01", "draft")}
    write_tree(tmp_path, pages | {"docs/en/index.md": "# Home", "docs/it/index.md": "# Inizio"})
    _, dated, draft = report(specmill)["pages"]
    assert (dated["words_left"], dated["words_reusable"], draft["words_left"]) == (
        0,
        draft["words"],
        draft["words"],
    )
    assert totals(specmill, "it")["percent"] < 1


def test_no_gate_counts_a_language_that_is_being_prepared(tmp_path, specmill):
    settings = '[translations]\nfail-on = ["missing"]\npreparing = ["IT"]'
    write_tree(tmp_path, FILES | {"specmill.toml": settings, "docs/it/guide/02-concetti.md": "# Concetti"})
    assert [(each.level, each.rule) for each in checked(tmp_path)] == [("warning", "heading-missing")]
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
