"""Frozen versions and their errata. None of these repos has git."""

import json
import shutil

import pytest

from specmill.generate.run import generate
from specmill.release.freeze import check_frozen
from specmill.release.releases import changes_of, list_releases
from specmill.repo.root import Repo
from tests.release.protocol import FIRST, record, record_all, schema
from tests.support import PROJECT, read_tree, write_tree

RELEASED = f"schema/{FIRST}/schema.json"
ORIGINAL = schema(FIRST, size={"$ref": "../common/size.json"}) | {"description": f"{'Long. ' * 30}Teh job é."}


@pytest.fixture
def root(tmp_path):
    write_tree(tmp_path, {RELEASED: ORIGINAL, "schema/common/size.json": {"maximum": 10}})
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
    assert [(each.rule, each.level) for each in check_frozen(Repo(root))] == [
        ("version-not-frozen", "warning")
    ] * 2
    releases = list_releases(Repo(root))
    assert [(each.number, each.bump, each.recorded) for each in releases] == [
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
    assert [(each.reason, each.level) for each in release.errata] == [
        ("A typo", "patch"),
        ("Too large", "major"),
    ]
    assert release.errata[0].replaces == {f"{FIRST}/schema.json": original}
    assert release.errata[1].changes[0].witness
    write_tree(root, {RELEASED: ORIGINAL})
    assert [finding.rule for finding in check_frozen(Repo(root))] == ["frozen-changed"]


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


FORMAT_1 = """{"format": 1, "releases": [
  {"date": "2025-01-01", "version": "1.0.0", "references": {}, "errata": [],
   "checksum": "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"},
  {"date": "2025-06-01", "version": "2.0.0",
   "checksum": "sha256:fcbcf165908dd18a9e49f7ff27810176db8e9f63b4352213741664245224f8aa",
   "references": {"common/a.json": "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"},
   "errata": [{"date": "2025-07-01", "reason": "A slip", "level": "major", "changes": [], "replaces":
     {"2025-06-01/schema.json": "sha256:b5bea41b6c623f7c09f1bf24dcae58ebab3c0cdd90ad966bc43a45b44867e12b"}}]}
]}"""
CHANGES_1 = """{"format": 1, "changes": [
  {"level": "major", "rule": "schema-narrowed", "pointer": "", "message": "Root: accepts less.",
   "affects": ["Root"], "undecided": false, "witness": {"type": "Root", "document": null}, "gained": null,
   "sites": [{"type": "Root", "property": null, "pointer": "", "file": "schema.json", "line": 1}]}
]}"""


def test_format_1_opens_whole(tmp_path):
    files = {"releases.json": FORMAT_1, "2025-06-01/changes.json": CHANGES_1, "common/a.json": "{ }"}
    write_tree(
        tmp_path / "schema", files | {"2025-01-01/schema.json": "{}", "2025-06-01/schema.json": "false"}
    )
    assert not list(check_frozen(Repo(tmp_path)))
    last = list_releases(Repo(tmp_path))[-1]
    assert (last.bump, last.errata[0].reason) == ("major", "A slip")
    (change,) = changes_of(Repo(tmp_path), last).changes
    assert (change.witness.type, change.sites[0].line) == ("Root", 1)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 1', '"format": 3', "Upgrade specmill"),
        ('"2.0.0"', '"0.9.0"', "does not follow"),
        ('"2.0.0"', '"two"', "releases[1].version"),
        ('"errata": []', '"notes": []', "unknown field"),
        ("common/a.json", "../README.md", "not a path under schema/"),
        ('"releases": [', "\n<<<<<<< HEAD", "merge conflict"),
    ],
)
def test_a_record_that_cannot_be_trusted(tmp_path, old, new, words):
    write_tree(tmp_path, {"schema/releases.json": FORMAT_1.replace(old, new)})
    (finding,) = check_frozen(Repo(tmp_path))
    assert words in f"{finding.message} {finding.fix}"
