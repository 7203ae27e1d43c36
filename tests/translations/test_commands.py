import json
import shutil

import pytest

from tests.bench.docs_tree import write_docs
from tests.support import commit_all, git, read_tree, write_tree
from tests.translations.samples import ENGLISH, FILES, JAPANESE, PAGE, SOURCE, edit, line_of, report, row_for


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 0),
        (["--fail-on", "orphan", "--fail-on", "unverified"], 0),
        (["--fail-on", "missing"], 1),
        (["--fail-on", "orphan,outdated"], 1),
        (["--fail-on", "error"], 1),
        (["--min-complete", "30"], 0),
        (["--min-complete", "99"], 1),
        (["--fail-on", "stale"], 2),
        (["--lang", "xx"], 2),
        (["--lang", "en"], 2),
    ],
)
def test_exit_status(marked, specmill, options, status):
    write_tree(marked, {"docs/en/index.md": "# Home\n"})
    edit(marked, SOURCE, "megabyte", "kilobyte")
    edit(marked, PAGE, "- 100", "-100")
    assert specmill("translations", "status", *options).exit_code == status


def test_the_totals_count_the_words_of_changed_sections_and_missing_pages(marked, specmill):
    write_tree(marked, {"docs/en/index.md": "# Home\n\nThree more words."})
    edit(marked, SOURCE, "megabyte", "kilobyte")
    (totals,) = report(specmill)["languages"]
    assert (totals["words_left"], totals["current"], totals["outdated"], totals["missing"]) == (
        4 + 9,
        1,
        1,
        1,
    )
    assert (
        f"| ja 日本語 | {totals['percent']}% | 13 |"
        in specmill("translations", "status", "--format", "markdown").stdout
    )


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_the_to_do_list_puts_the_most_important_first(marked, specmill, output_format):
    missing = ["index.md", "specification/draft/a.md", "z-linked.md", "a.md", "specification/2020-01-01/a.md"]
    write_tree(marked, {f"docs/en/{name}": "# Page\n\n[z](/z-linked.md)" for name in missing})
    write_tree(marked, {"docs/en/specification/2021-01-01/b.md": "# B"})
    edit(marked, "docs/en/guide/02-concepts.md", "two", "three")
    edit(marked, PAGE, "- 100", "-100")
    printed = specmill("translations", "status", "--lang", "JA", "--format", output_format).stdout
    places = [printed.index(name) for name in [PAGE, "02-概念.md", *(f"docs/en/{name}" for name in missing)]]
    assert places == sorted(places)


def test_annotations_point_at_the_line(marked, specmill):
    edit(marked, PAGE, "- 100", "-100")
    printed = specmill("translations", "status", "--format", "github").stdout
    assert f"::error file={PAGE},line={line_of(marked, PAGE, '-100')},title=list-item-missing::" in printed


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_mark_adds_its_record_and_changes_nothing_else(unmarked, specmill, bom, line_end):
    head = "---\nsync_status:   in_progress  # mine\nbase_version: '1.0'\nlast_synced: 2025-10-25\n"
    head, tail = (bom + head).replace("\n", line_end), f"---\n{JAPANESE.rstrip()}".replace("\n", line_end)
    write_tree(unmarked, {PAGE: head + tail})
    specmill("translations", "mark", PAGE)
    first = (unmarked / PAGE).read_bytes().decode()
    assert first.startswith(head + "translation_record:") and first.endswith(tail)
    assert first.count("\n") == first.count(line_end)
    edit(unmarked, PAGE, tail, f"tags: [a]{line_end}{tail}")
    edit(unmarked, SOURCE, "megabyte", "kilobyte")
    specmill("translations", "mark", "--unchanged", PAGE)
    second = (unmarked / PAGE).read_bytes().decode()
    assert second.startswith(head) and second.endswith(f"tags: [a]{line_end}{tail}")
    assert (second.count("translation_record"), row_for(specmill)["state"]) == (1, "current")
    assert "in progress" in specmill("translations", "status", "--lang", "ja").stdout


def test_mark_refuses_errors_unless_forced_and_marks_the_rest(unmarked, specmill):
    edit(unmarked, PAGE, "- 100", "-100")
    result = specmill("translations", "mark", "docs")
    assert (result.exit_code, f"{PAGE}:11: error" in result.stdout) == (1, True)
    assert [row["state"] for row in report(specmill)["pages"]] == ["current", "unverified"]
    assert specmill("translations", "mark", "--force", PAGE).exit_code == 0
    assert row_for(specmill)["state"] == "current"
    assert row_for(specmill)["problems"]


def test_mark_holds_an_outdated_page_to_the_source_as_it_is_now(marked, specmill):
    edit(marked, SOURCE, "## Limits", "## Retries\n\n## Limits")
    assert "Retries" in specmill("translations", "mark", PAGE).stdout
    assert row_for(specmill)["state"] == "outdated"


@pytest.mark.parametrize("front_matter", ["---\n{title: 設計}\n---\n", "+++\ntitle = 1\n+++\n"])
def test_mark_leaves_front_matter_alone_that_it_cannot_extend(unmarked, specmill, front_matter):
    write_tree(unmarked, {PAGE: front_matter + JAPANESE})
    assert specmill("translations", "mark", PAGE).exit_code == 1
    assert (unmarked / PAGE).read_text() == front_matter + JAPANESE


@pytest.mark.parametrize("front_matter", ["", "---\nmachine_translated: true\n---\n"])
def test_machine_translation_is_recorded_until_a_person_takes_over(unmarked, specmill, front_matter):
    write_tree(unmarked, {PAGE: front_matter + JAPANESE})
    for options, machine in ((["--machine"], True), ([], True), (["--human"], False)):
        specmill("translations", "mark", PAGE, *options)
        assert row_for(specmill)["machine"] is machine


def test_any_heading_can_be_recorded(tmp_path, specmill):
    titles = ["---", "a: b # c", "\x07\x85\u2028 |", "", "'\"", "- =x"]
    page = "".join(f"## {title}\n\nWord by word, four.\n\n" for title in titles)
    write_tree(tmp_path, {"docs/en/a: #b.md": page, "docs/no/a: #b.md": page.replace("Word by", "Ord for")})
    assert specmill("translations", "mark", "docs/no").exit_code == 0
    assert [row["state"] for row in report(specmill)["pages"]] == ["current"]


FORMAT_1 = """\
---
translation_record:
  format: 1
  source: "guide/03-architecture.md"
  language: "ja"
  machine: true
  links: "8f0db4"
  sections: |
    ba768b331fd8 h0 - -
    e967d335c7e1 h1 - - Architecture
    b10e3b6b77d0 h2 l3 - Discovery
    1d50d6d7f43a h2 jt3x2 =errors Errors
    5a8a0ba04c4b h2 - - Limits
---
"""


def test_a_record_of_format_1_stays_current(tmp_path, specmill):
    write_tree(tmp_path, FILES | {PAGE: FORMAT_1 + JAPANESE})
    assert row_for(specmill).items() >= {"state": "current", "machine": True, "problems": []}.items()


@pytest.mark.parametrize(
    ("old", "new", "rule", "status"),
    [("format: 1", "format: 2", "record-too-new", 1), (" h2 ", " h9 ", "record-invalid", 0)],
)
def test_mark_replaces_a_damaged_record_but_not_a_newer_one(marked, specmill, old, new, rule, status):
    edit(marked, PAGE, old, new)
    row = row_for(specmill)
    assert (row["state"], [problem["rule"] for problem in row["problems"]]) == ("unverified", [rule])
    assert specmill("translations", "mark", "--force", PAGE).exit_code == status


def test_a_new_page_is_not_translated_until_its_words_are(marked, specmill):
    page = "docs/de/guide/03-aufbau.md"
    assert specmill("translations", "new", page).exit_code == 0
    assert (marked / page).read_text() == ENGLISH
    edit(marked, page, "# Architecture", "# Aufbau")
    row = row_for(specmill, page)
    assert (row["state"], row["copy"], row["words_left"]) == ("unverified", True, row["words"])
    assert specmill("translations", "mark", page).exit_code == 1
    assert specmill("translations", "mark", "--force", page).exit_code == 0
    assert row_for(specmill, page)["state"] == "current"


@pytest.mark.parametrize("path", [PAGE, "docs/ja/guide/03-architecture.md"])
def test_new_never_overwrites_or_doubles(marked, specmill, path):
    before = read_tree(marked / "docs")
    result = specmill("translations", "new", path)
    assert (result.exit_code, PAGE in result.stdout, read_tree(marked / "docs")) == (1, True, before)


def test_new_takes_a_named_source_a_folder_or_a_source(marked, specmill):
    write_tree(marked, {"docs/en/faq.md": "# FAQ\n", "docs/en/rules.md": "---\ntranslate: false\n---\n"})
    assert specmill("translations", "new", "docs/ja/質問.md").exit_code == 2
    specmill("translations", "new", "docs/ja/質問.md", "--source", "docs/en/faq.md")
    assert row_for(specmill, "docs/ja/質問.md")["source"] == "docs/en/faq.md"
    specmill("translations", "new", "docs/pt-BR/guide")
    specmill("translations", "new", "docs/en/faq.md")
    assert list(read_tree(marked / "docs/pt-BR")) == [
        "faq.md",
        "guide/02-concepts.md",
        "guide/03-architecture.md",
    ]
    assert not (marked / "docs/ja/faq.md").exists()


@pytest.mark.parametrize("command", ["new", "diff", "mark"])
@pytest.mark.parametrize("path", ["README.md", "docs/../../x.md", "docs/japanese/a.md", "docs/ja/none.md"])
def test_a_wrong_path_gets_a_message(marked, specmill, command, path):
    result = specmill("translations", command, path)
    assert (result.exit_code, "error:" in result.stderr) == (2, True)


def test_diff_shows_the_words_and_the_line_of_the_translation(marked, specmill):
    edit(marked, SOURCE, "took too long", "ran out of time")
    commit_all(marked)
    git(marked, "mv", SOURCE, "docs/en/guide/03-design.md")
    commit_all(marked)
    edit(marked, "docs/en/guide/03-design.md", "## Limits", "## Retries\n\n- Wait\n\n## Limits")
    printed = specmill("translations", "diff", PAGE).stdout
    assert "The call [-took too long-]{+ran out of time+}" in printed
    assert f"ja:{line_of(marked, PAGE, '| 408')}  | 408 | 呼び出しが長すぎました |" in printed
    (page,) = json.loads(specmill("translations", "diff", PAGE, "--format", "json").stdout)["pages"]
    assert [(section["heading"], section["change"], section["line"]) for section in page["sections"]] == [
        ("Errors", "changed", line_of(marked, PAGE, "## エラー")),
        ("Retries", "added", line_of(marked, PAGE, "## 制限")),
    ]
    assert (
        "<del>took too long</del>" in specmill("translations", "diff", "docs", "--format", "markdown").stdout
    )
    assert "::notice file=" in specmill("translations", "diff", "docs/ja", "--format", "github").stdout


def test_diff_quotes_the_whole_text_that_translates_a_changed_one(tmp_path, specmill):
    source = (
        "# Modes\n\nOne line\nand another.\n\n- `slow` waits\n- `fast` hurries\n\n```\na = 1\nb = 2\n```\n"
    )
    page = "# Arten\n\nEine Zeile\nund noch eine.\n- `fast` eilt\n  sehr\n- `slow` wartet\n\n"
    page += source[source.index("```") :]
    commit_all(write_tree(tmp_path, {"docs/en/a.md": source, "docs/de/a.md": page}))
    for old, new in (("another", "one more"), ("hurries", "runs"), ("b = 2", "b = 3")):
        edit(tmp_path, "docs/en/a.md", old, new)
    commit_all(tmp_path)
    (page,) = json.loads(specmill("translations", "diff", "--format", "json").stdout)["pages"]
    assert [(line_edit["line"], line_edit["translation"]) for line_edit in page["sections"][0]["edits"]] == [
        (3, "Eine Zeile\nund noch eine."),
        (5, "- `fast` eilt\nsehr"),
        (11, "b = 2"),
    ]


def test_diff_without_history_names_the_sections(marked, specmill):
    shutil.rmtree(marked / ".git")
    assert "is current" in specmill("translations", "diff", PAGE).stdout
    edit(marked, SOURCE, "megabyte", "kilobyte")
    printed = specmill("translations", "diff", PAGE).stdout
    assert f"Limits (changed; source line 25, translation line {line_of(marked, PAGE, '## 制限')})" in printed


def test_a_tree_large_enough_for_several_processes(tmp_path, specmill):
    write_docs(tmp_path, pages=12, commits=20)
    rows = report(specmill)["pages"]
    assert [(row["state"], row["problems"]) for row in rows] == [("current", [])] * 96


def test_diff_survives_a_fence_that_the_translation_leaves_open(tmp_path, specmill):
    write_tree(tmp_path, {SOURCE: "# Run\n\n```sh\nmake\n```\n", PAGE: "# 実行\n\n```sh\nmake\n"})
    assert specmill("translations", "mark", "--force", PAGE).exit_code == 0
    commit_all(tmp_path)
    write_tree(tmp_path, {SOURCE: "# Run\n"})
    result = specmill("translations", "diff")
    assert result.exit_code == 0
    assert "[-make-]" in result.stdout
