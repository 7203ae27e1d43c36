"""Frozen versions and their errata. None of these repos has git."""

import json
import multiprocessing
import shutil
import time

import pytest

from specmill.core.files import write_atomically
from specmill.generate.run import generate
from specmill.release import recording as errata
from specmill.release.frozen import check_frozen
from specmill.release.releases import list_releases
from specmill.repo.root import Repo
from tests.release.protocol import FIRST, QUICK, bump, record, record_all, schema
from tests.support import PROJECT, read_tree, write_tree

RELEASED = f"schema/{FIRST}/schema.json"
ORIGINAL = schema(FIRST, size={"$ref": "../common/size.json"}) | {"description": f"{'Long. ' * 30}Teh job é."}


@pytest.fixture
def root(tmp_path):
    write_tree(tmp_path, {RELEASED: ORIGINAL, "schema/common/size.json": {"maximum": 10}})
    write_tree(tmp_path, {"specmill.toml": QUICK})
    return record_all(tmp_path)


def test_this_repo_is_frozen():
    assert not list(check_frozen(Repo(PROJECT)))
    assert list_releases(Repo(PROJECT))[0].label == "1.0.0 (2025-10-25)"


def test_line_ends_indentation_and_a_byte_order_mark_are_no_change(root):
    text = json.dumps(ORIGINAL, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    write_tree(root, {RELEASED: text.encode("utf-8-sig")})
    assert not list(check_frozen(Repo(root)))


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        (RELEASED, ORIGINAL | {"required": ["id", "size"]}, '/required: added "size"'),
        (RELEASED, ORIGINAL | {"required": ["id", "id"]}, "had 1 items, now 2"),
        (RELEASED, ORIGINAL | {"properties": {}}, '/properties/id: removed {"type": "string"}'),
        (RELEASED, ORIGINAL | {"description": f"{'Long. ' * 30}The job é."}, 'Teh job é.", now "…'),
        (RELEASED, ORIGINAL | {"title": "Job "}, '/title: was "Job", now "Job "'),
        (RELEASED, dict(reversed(ORIGINAL.items())), "another order"),
        (RELEASED, ORIGINAL | dict.fromkeys(map(str, range(99)), 0), "and more"),
        (RELEASED, "{", "Not JSON"),
        ("schema/common/size.json", {"maximum": 10.0}, "/maximum: was 10, now 10.0"),
    ],
)
def test_a_change_is_shown_and_points_to_errata(root, name, content, shown):
    write_tree(root, {name: content})
    before = read_tree(root)
    (finding,) = check_frozen(Repo(root))
    assert (finding.rule, finding.level, finding.path) == ("frozen-changed", "error", root / name)
    assert shown in finding.message
    assert f"specmill errata {FIRST}" in finding.fix
    assert read_tree(root) == before


def test_a_release_that_is_gone(root):
    shutil.rmtree(root / "schema" / FIRST)
    assert [finding.rule for finding in check_frozen(Repo(root))] == ["frozen-missing"]


def test_a_folder_that_is_not_recorded_gets_a_warning_and_a_number(root):
    later = ORIGINAL | {"required": []}
    write_tree(root, {"schema/2025-06-01/schema.json": later, "schema/2020-01-01/schema.json": later})
    assert [(finding.rule, finding.level) for finding in check_frozen(Repo(root))] == [
        ("version-not-frozen", "warning")
    ] * 2
    releases = list_releases(Repo(root))
    assert [(listed.number, bump(listed), listed.recorded) for listed in releases] == [
        ("1.0.0", None, True),
        ("1.1.0", "minor", False),
    ]


def test_an_erratum_freezes_the_correction_with_its_reason_and_level(root, specmill):
    original = record(root)[0]["checksum"]
    write_tree(root, {RELEASED: ORIGINAL | {"description": "The job."}})
    assert specmill("errata", FIRST, "--reason", "A typo").exit_code == 0
    write_tree(root, {"schema/common/size.json": {"maximum": 5}})
    assert "No longer a valid" in specmill("errata", "1.0.0", "--reason", "Too large").stdout
    assert not list(check_frozen(Repo(root)))
    assert not generate(Repo(root), check=True).findings
    (release,) = list_releases(Repo(root))
    assert release.number == "1.0.0"
    assert [(erratum.reason, erratum.level) for erratum in release.errata] == [
        ("A typo", "patch"),
        ("Too large", "major"),
    ]
    assert release.errata[0].replaces == {f"{FIRST}/schema.json": original}
    assert release.errata[1].changes[0].witness
    write_tree(root, {RELEASED: ORIGINAL})
    assert [finding.rule for finding in check_frozen(Repo(root))] == ["frozen-changed"]


def test_an_erratum_caches_the_outputs_that_it_generates(root, specmill):
    write_tree(root, {RELEASED: ORIGINAL | {"description": "The job."}})
    assert specmill("errata", FIRST, "--reason", "A typo").exit_code == 0
    assert "Generating" not in specmill("generate", FIRST).stderr


@pytest.mark.parametrize(
    ("content", "arguments", "status", "words"),
    [
        (ORIGINAL, [FIRST, "--reason=x"], 1, "has not changed"),
        (ORIGINAL, ["draft", "--reason=x"], 1, "not frozen"),
        (ORIGINAL, ["2020-01-01", "--reason=x"], 2, f"The releases are: {FIRST}"),
        (schema(), [FIRST, "--reason= "], 2, "say why"),
        (schema(), [FIRST, "--reason=x", "--level=patch"], 1, "is major, not patch"),
        ("{", [FIRST, "--reason=x"], 2, "Not JSON"),
    ],
)
def test_errata_refuses(root, specmill, content, arguments, status, words):
    write_tree(root, {RELEASED: content, "schema/draft/schema.json": {}})
    before = read_tree(root / "schema")
    result = specmill("errata", *arguments)
    assert (result.exit_code, words in result.stderr) == (status, True)
    assert read_tree(root / "schema") == before


def test_with_a_damaged_copy_the_freeze_holds_and_errata_needs_the_level(root, specmill):
    for path in (root / "schema" / ".frozen").iterdir():
        path.write_bytes(path.read_bytes()[:15])
    assert not list(check_frozen(Repo(root)))
    write_tree(root, {RELEASED: schema()})
    assert "cannot be shown" in next(check_frozen(Repo(root))).message
    assert specmill("errata", FIRST, "--reason=x").exit_code == 1
    assert specmill("errata", FIRST, "--reason=x", "--level=major").exit_code == 0
    assert not list(check_frozen(Repo(root)))


PAGE = f"docs/en/specification/{FIRST}/index.md"
RULES = "# Rules\n\nA client MAY\nretry [once](a.md).\n\n- 甲\n  乙\n\n```json\n{ }\n```\n"


@pytest.fixture
def with_pages(root):
    return record_all(write_tree(root, {PAGE: RULES, PAGE.replace("/en/", "/de/"): "# Regeln\n"}))


@pytest.mark.parametrize(
    "changes",
    [
        {PAGE: RULES.replace("\n", "\r\n").encode("utf-8-sig")},
        {PAGE: RULES.replace("MAY\n", "MAY ").replace("- 甲\n  乙", "* 甲乙")},
        {PAGE.replace("/en/", "/de/"): "# Bessere Regeln\n"},
        {PAGE.replace("index", "api"): "---\ngenerated: true\n---\n# API\n"},
    ],
    ids=["saved on Windows", "reflowed", "a translation", "a generated page"],
)
def test_what_may_change_in_a_released_specification(with_pages, changes):
    assert not list(check_frozen(Repo(write_tree(with_pages, changes))))


@pytest.mark.parametrize(
    ("name", "text", "line", "shown"),
    [
        (PAGE, RULES.replace("MAY", "MUST"), 3, 'now "A client MUST retry'),
        (PAGE, RULES.replace("a.md", "b.md"), 3, "b.md"),
        (PAGE, RULES.replace("{ }", "{}"), 9, "{}"),
        (PAGE, RULES.replace("# Rules", "## Rules"), 1, "## Rules"),
        (PAGE, f"{RULES}\nMore.\n", 13, 'added "More."'),
        (PAGE, "# Rules\n", 1, "removed"),
        (PAGE, b"\xff", 1, "UTF-8"),
        (PAGE.replace("index", "more"), "# More\n", None, "released without this page"),
    ],
)
def test_a_changed_page_is_shown(with_pages, name, text, line, shown):
    (finding,) = check_frozen(Repo(write_tree(with_pages, {name: text})))
    assert (finding.rule, finding.path, finding.line) == ("frozen-changed", with_pages / name, line)
    assert shown in finding.message


def test_a_specification_that_is_named_like_no_release_is_a_warning(with_pages):
    write_tree(with_pages, {PAGE.replace(FIRST, name): RULES for name in ("2030-01-01", "draft", "notes")})
    (finding,) = check_frozen(Repo(with_pages))
    assert (finding.level, "2030-01-01 is not frozen" in finding.message) == ("warning", True)


def test_a_page_that_is_gone(with_pages):
    (with_pages / PAGE).rename(with_pages / "docs/en/index.md")
    assert [(finding.rule, finding.path) for finding in check_frozen(Repo(with_pages))] == [
        ("frozen-missing", with_pages / PAGE)
    ]


@pytest.mark.parametrize(("options", "level"), [([], "patch"), (["--level=major"], "major")])
def test_an_erratum_corrects_a_page(with_pages, specmill, options, level):
    original = record(with_pages)[0]["pages"]
    write_tree(with_pages, {PAGE: RULES.replace("MAY\n", "MAY ")})
    assert "has not changed" in specmill("errata", FIRST, "--reason=x").stderr
    write_tree(with_pages, {PAGE: RULES.replace("MAY", "MUST")})
    assert specmill("errata", FIRST, "--reason=x", *options).exit_code == 0
    (erratum,) = list_releases(Repo(with_pages))[0].errata
    assert (erratum.level, erratum.pages, erratum.replaces) == (level, original, {})
    assert not list(check_frozen(Repo(with_pages)))


def test_errata_at_the_same_time_are_both_kept(root, monkeypatch):
    second = "schema/2025-06-01/schema.json"
    record_all(write_tree(root, {second: {}}))
    write_tree(root, {RELEASED: ORIGINAL | {"description": "The job."}, second: {"description": "Any."}})

    def slowly(path, content):
        time.sleep(0.1)
        write_atomically(path, content)

    monkeypatch.setattr(errata, "write_atomically", slowly)
    start = multiprocessing.get_context("fork").Process
    processes = [
        start(target=errata.record_erratum, args=(Repo(root), name, "x")) for name in (FIRST, "2025-06-01")
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [len(entry["errata"]) for entry in record(root)] == [1, 1]
