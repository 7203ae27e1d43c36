import fcntl
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support import commit_all, git, read_tree, write_tree
from tests.translations.samples import ENGLISH, FILES, JAPANESE, PAGE, SOURCE, edit, report, row_for

DISCOVERY = (("three ways", "several ways"), ("三つ", "いくつか"))
LIMITS = (("megabyte", "kilobyte"), ("メガ", "キロ"))


def state(specmill):
    row = row_for(specmill)
    return row["state"], row["changed"]


def change(root, *sections):
    for source, _ in sections:
        edit(root, SOURCE, *source)


def translate(root, *sections):
    for _, translation in sections:
        edit(root, PAGE, *translation)


def as_released(root):
    """The record as the first release wrote it."""
    write_tree(root, {PAGE: re.sub("  translated: .*\n", "", (root / PAGE).read_text())})


def test_mark_clears_the_touched_sections_and_names_the_others(marked, specmill):
    change(marked, DISCOVERY, LIMITS)
    before = read_tree(marked / "docs")
    assert specmill("translations", "mark", "docs/ja").exit_code == 1
    assert read_tree(marked / "docs") == before
    translate(marked, DISCOVERY)
    edit(marked, PAGE, "長さは", "長さは\n")
    result = specmill("translations", "mark", "docs/ja")
    assert (result.exit_code, '"Limits"' in result.stdout, "Discovery" in result.stdout) == (1, True, False)
    assert state(specmill) == ("outdated", ["Limits"])
    specmill("translations", "mark", "--force", PAGE)
    assert state(specmill) == ("outdated", ["Limits"])
    assert specmill("translations", "mark", "--unchanged", PAGE).exit_code == 0
    assert state(specmill) == ("current", [])


def split(text):
    return re.split(r"(?m)^(?=## )", text)


@pytest.mark.parametrize(
    ("rearrange", "changed"),
    [
        (lambda top, a, b, c: [top, a, b], ["Limits"]),
        (lambda top, a, b, c: [top, c + "\n", a, b], ["Limits"]),
        (lambda top, a, b, c: [top, a, b, "## 42\n\n", c], ["42"]),
    ],
    ids=["removed", "moved", "added"],
)
def test_a_section_is_cleared_once_the_translation_has_followed(marked, specmill, rearrange, changed):
    write_tree(marked, {SOURCE: "".join(rearrange(*split(ENGLISH)))})
    specmill("translations", "mark", PAGE)
    assert state(specmill) == ("outdated", changed)
    write_tree(marked, {PAGE: "".join(rearrange(*split((marked / PAGE).read_text())))})
    assert specmill("translations", "mark", PAGE).exit_code == 0
    assert state(specmill) == ("current", [])


@pytest.mark.parametrize("history", [True, False])
def test_an_older_record_is_compared_with_the_commit_that_wrote_it(marked, specmill, history):
    as_released(marked)
    commit_all(marked)
    change(marked, DISCOVERY, LIMITS)
    translate(marked, DISCOVERY)
    commit_all(marked)
    if not history:
        shutil.rmtree(marked / ".git")
    assert "--unchanged" in specmill("translations", "mark", PAGE).stdout
    assert state(specmill) == ("outdated", ["Limits"] if history else ["Discovery", "Limits"])


def test_a_first_mark_does_not_clear_what_history_shows_to_be_outdated(unmarked, specmill):
    change(unmarked, DISCOVERY, LIMITS)
    commit_all(unmarked)
    translate(unmarked, LIMITS)
    specmill("translations", "mark", PAGE)
    assert state(specmill) == ("outdated", ["Discovery"])


def merge_two_marks(root, specmill, style, *, ours, theirs):
    for branch, work in (("one", theirs), ("two", ours)):
        git(root, "checkout", "-b", branch, "main")
        work()
        specmill("translations", "mark", "--unchanged", PAGE)
        commit_all(root)
    with pytest.raises(subprocess.CalledProcessError):
        git(root, "-c", f"merge.conflictStyle={style}", "merge", "one")


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("start", ["marked", "unmarked"])
def test_a_conflict_between_two_finished_sections_is_settled_as_current(request, specmill, style, start):
    root = request.getfixturevalue(start)
    merge_two_marks(
        root,
        specmill,
        style,
        ours=lambda: (change(root, DISCOVERY), translate(root, DISCOVERY)),
        theirs=lambda: (change(root, LIMITS), translate(root, LIMITS)),
    )
    assert specmill("translations", "mark", "docs/ja").exit_code == 0
    assert state(specmill) == ("current", [])
    assert (root / PAGE).read_text().endswith(JAPANESE.replace(*DISCOVERY[1]).replace(*LIMITS[1]))


def test_a_conflict_leaves_outdated_what_no_side_marked_with_this_text(marked, specmill):
    merge_two_marks(
        marked,
        specmill,
        "merge",
        ours=lambda: translate(marked, LIMITS),
        theirs=lambda: (change(marked, LIMITS), translate(marked, DISCOVERY)),
    )
    assert specmill("translations", "mark", PAGE).exit_code == 1
    assert state(specmill) == ("outdated", ["Limits"])


def test_a_conflict_in_the_text_is_left_to_the_translator(marked, specmill):
    merge_two_marks(
        marked,
        specmill,
        "merge",
        ours=lambda: translate(marked, LIMITS),
        theirs=lambda: edit(marked, PAGE, "メガ", "ギガ"),
    )
    before = (marked / PAGE).read_bytes()
    result = specmill("translations", "mark", "--force", PAGE)
    assert (result.exit_code, "merge-conflict" in result.stdout, (marked / PAGE).read_bytes()) == (
        1,
        True,
        before,
    )


def sign(root, value):
    text = re.sub("translated_from: .*\n", "", (root / PAGE).read_text())
    head, rest = ("---\n", text[4:]) if text.startswith("---") else ("---\n", f"---\n{text}")
    write_tree(root, {PAGE: f"{head}translated_from: {value}\n{rest}"})


def rules(specmill):
    return [problem["rule"] for problem in row_for(specmill)["problems"]]


def test_a_line_in_the_front_matter_is_a_mark_until_mark_folds_it_in(marked, specmill):
    change(marked, DISCOVERY, LIMITS)
    translate(marked, DISCOVERY)
    fingerprint = row_for(specmill)["fingerprint"]
    assert yaml.safe_load(fingerprint) == fingerprint
    sign(marked, fingerprint)
    assert (state(specmill), rules(specmill)) == (("outdated", ["Limits"]), ["not-updated"])
    sign(marked, f"{fingerprint} unchanged")
    assert (state(specmill), rules(specmill)) == (("current", []), [])
    assert specmill("translations", "mark", PAGE).exit_code == 0
    assert ("translated_from" in (marked / PAGE).read_text(), state(specmill)) == (False, ("current", []))


def test_the_line_is_a_mark_for_that_state_of_the_source_only(marked, specmill):
    change(marked, DISCOVERY, LIMITS)
    translate(marked, DISCOVERY, LIMITS)
    sign(marked, row_for(specmill)["fingerprint"])
    commit_all(marked)
    edit(marked, SOURCE, "kilobyte", "terabyte")
    assert state(specmill) == ("outdated", ["Limits"])
    specmill("translations", "mark", PAGE)
    assert ("translated_from" in (marked / PAGE).read_text(), state(specmill)) == (
        False,
        ("outdated", ["Limits"]),
    )


@pytest.mark.parametrize("start", ["marked", "unmarked"])
def test_a_line_is_judged_against_the_line_that_it_replaces(start, request, specmill):
    root = request.getfixturevalue(start)
    change(root, DISCOVERY, LIMITS)
    commit_all(root)
    translate(root, LIMITS)
    sign(root, row_for(specmill)["fingerprint"])
    commit_all(root)
    assert state(specmill) == ("outdated", ["Discovery"])
    edit(root, SOURCE, "kilobyte", "terabyte")
    commit_all(root)
    translate(root, DISCOVERY)
    commit_all(root)
    sign(root, row_for(specmill)["fingerprint"])
    assert (state(specmill), rules(specmill)) == (("outdated", ["Limits"]), ["not-updated"])
    commit_all(root)
    assert specmill("translations", "mark", PAGE).exit_code == 1
    assert state(specmill) == ("outdated", ["Limits"])


def test_the_line_counts_only_under_the_checks(tmp_path, specmill):
    write_tree(tmp_path, FILES)
    fingerprint = row_for(specmill)["fingerprint"]
    sign(tmp_path, fingerprint)
    assert state(specmill) == ("current", [])
    edit(tmp_path, PAGE, "| 408", "| 409")
    assert (state(specmill)[0], rules(specmill)) == ("unverified", ["not-marked", "number-changed"])
    edit(tmp_path, PAGE, "| 409", "| 408")
    for value, expected in (("src-0000000000", "outdated"), ("12", "unverified")):
        sign(tmp_path, value)
        assert (state(specmill)[0], rules(specmill)) == (expected, ["fingerprint-unknown"])


def test_history_is_read_in_a_sha256_repo_and_its_loss_is_an_error(tmp_path, specmill):
    git(tmp_path, "init", "-q", "--object-format=sha256")
    git(tmp_path, "config", "user.name", "Maintainer")
    git(tmp_path, "config", "user.email", "maintainer@example.org")
    commit_all(write_tree(tmp_path, FILES))
    blob = git(tmp_path, "rev-parse", f"HEAD:{SOURCE}")
    change(tmp_path, LIMITS)
    commit_all(tmp_path)
    assert state(specmill) == ("outdated", ["Limits"])
    assert "[-megabyte-]" in specmill("translations", "diff", PAGE).stdout
    shutil.rmtree(tmp_path / ".specmill-cache")
    (tmp_path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    result = specmill("translations", "status")
    assert (result.exit_code, "git-failed" in result.stderr) == (2, True)


def test_mark_waits_for_the_lock(marked, specmill, monkeypatch):
    monkeypatch.setattr("specmill.repo.journal.WAIT_SECONDS", 0.01)
    with (marked / ".git/specmill-records").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "records-busy" in specmill("translations", "mark", PAGE).stderr


@pytest.mark.parametrize(
    ("folder", "source", "page"),
    [
        ("docs", "docs/a.md", "docs/a.ja.md"),
        ("docs", "docs/a.en.md", "docs/a.ja.md"),
        ("site/{lang}/pages", "site/en/pages/a.md", "site/ja/pages/a.md"),
    ],
)
def test_every_layout_is_tracked_alike(tmp_path, specmill, folder, source, page):
    settings = f'[docs]\nfolder = "{folder}"'
    commit_all(write_tree(tmp_path, {"specmill.toml": settings, source: ENGLISH, page: JAPANESE}))
    edit(tmp_path, source, *LIMITS[0])
    commit_all(tmp_path)
    top = folder.split("/")[0]
    assert "[-megabyte-]" in specmill("translations", "diff", top).stdout
    assert specmill("translations", "mark", top).exit_code == 1
    edit(tmp_path, page, *LIMITS[1])
    assert specmill("translations", "mark", page).exit_code == 0
    assert [(row["source"], row["path"], row["state"]) for row in report(specmill)["pages"]] == [
        (source, page, "current")
    ]


@pytest.mark.parametrize("files", [{"schema/draft/schema.json": {}}, {"docs/index.md": "# Home"}])
def test_a_repo_without_translations_has_an_empty_report(tmp_path, specmill, files):
    write_tree(tmp_path, files)
    assert report(specmill, "--min-complete", "100")["pages"] == []
    assert specmill("translations", "diff").stdout == "0 of 0 pages outdated.\n"


def test_a_link_that_the_source_had_broken_too_is_no_error_once_its_section_is_gone(tmp_path, specmill):
    write_tree(tmp_path, FILES)
    edit(tmp_path, SOURCE, "megabyte", "[megabyte](gone.md)")
    edit(tmp_path, PAGE, "メガバイト", "[メガバイト](gone.md)")
    assert specmill("translations", "mark", PAGE).exit_code == 0
    edit(tmp_path, SOURCE, "[megabyte](gone.md)", "megabyte")
    assert [problem["level"] for problem in row_for(specmill)["problems"]] == ["warning"]


@pytest.mark.parametrize(
    ("old", "new", "level", "expected"),
    [
        ("^---\n", "---\n@\ntranslated_from: src-0123456789\n", "warning", "more than one"),
        ("^---\n", "---\ntranslated_from: src-0123456789\n@\n", "warning", "more than one"),
        ("^---\n(.*?)  format", "---\n@\n\\1  @\n  format", "warning", "more than one"),
        ("  format", "  @\n  format", "warning", "wrong place"),
        ("  format", "@\n  format", "error", "wrong place"),
        ("  source", " @\n  source", "error", "wrong place"),
        ("^---\n", "---\n  @\n", "error", "wrong place"),
        ("\n---\n", "\n    @\n---\n", "error", "wrong place"),
        ("# 設計", "@\n\n# 設計", "warning", "wrong place"),
        ("^", "@\n", "error", "wrong place"),
        ("^", "---\n@\n---\n", "error", "second front matter"),
        ("^", "---\n@\n---\n\n", "error", "second front matter"),
        ("^", "---\n@\n", "error", "second front matter"),
        ("# 設計", "---\n@\n---\n# 設計", "error", "second front matter"),
        ("^---\n", "---\n@\ntitle: a: b\n", "error", "not valid YAML"),
        ("^---\n", "---\n<<<<<<< a\n@\n=======\n@\n>>>>>>> b\n", "error", "not valid YAML"),
    ],
)
@pytest.mark.parametrize(("bom", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_line_that_is_pasted_wrongly_gets_one_message(
    marked, specmill, old, new, level, expected, bom, line_end
):
    new = new.replace("@", f"translated_from: {row_for(specmill)['fingerprint']}")
    text = re.sub(old, new, (marked / PAGE).read_text(), count=1, flags=re.S)
    write_tree(marked, {PAGE: (bom + text.replace("\n", line_end)).encode()})
    (problem,) = row_for(specmill)["problems"]
    assert (problem["level"], expected in problem["message"]) == (level, True)


def test_a_second_front_matter_marks_nothing_and_hides_no_script(marked, specmill):
    text = (
        f"---\ntranslated_from: src-0123456789\n---\n{(marked / PAGE).read_text()}\n<script>run()</script>\n"
    )
    write_tree(marked, {PAGE: text})
    assert rules(specmill) == ["fingerprint-misplaced", "active-content"]
    assert state(specmill) == ("unverified", [])


def test_deleting_the_machine_line_clears_no_section(marked, specmill):
    specmill("translations", "mark", "--machine", PAGE)
    commit_all(marked)
    change(marked, LIMITS)
    translate(marked, LIMITS)
    sign(marked, row_for(specmill)["fingerprint"])
    commit_all(marked)
    edit(marked, SOURCE, "kilobyte", "terabyte")
    sign(marked, row_for(specmill)["fingerprint"])
    edit(marked, PAGE, "  machine: true\n", "")
    assert state(specmill) == ("outdated", ["Limits"])


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ("", 0),
        (f"note: |\n  {'[{- ' * 2100}\n", 0),
        (f'note: "{"[" * 2100}"\n', 0),
        (f"note: {'[' * 2100}{']' * 2100}\n", 1),
        (f"note: [{'[], ' * 2100}]\n", 1),
        (f"note:\n{'- ' * 100_000}a\n", 1),
    ],
    ids=["record", "block text", "quoted text", "brackets", "many lists", "hyphens"],
)
def test_only_real_lists_count_against_the_limit_of_the_front_matter(tmp_path, specmill, settings, status):
    page = "".join(f"## Step [{number}]\n\n" for number in range(1 if settings else 2100))
    write_tree(tmp_path, {SOURCE: page, PAGE: f"---\n{settings}---\n{page.replace('Step', '手順')}"})
    result = specmill("translations", "mark", PAGE)
    assert (result.exit_code, "lists and maps" in result.stdout) == (status, bool(status))
