"""Frozen versions and their errata. None of these repos has git."""

import json
import shutil

import pytest

from specmill.core.files import write_atomically
from specmill.generate.run import generate
from specmill.release.freeze import check_frozen
from specmill.release.history import list_releases, plan_adoption
from specmill.release.stored.record import encode_record, record_path
from specmill.repo.root import Repo
from tests.release.protocol import FIRST, record, schema
from tests.support import PROJECT, read_tree, write_tree

RELEASED = f"schema/{FIRST}/schema.json"
ORIGINAL = schema(FIRST, size={"$ref": "../common/size.json"}) | {"description": f"{'Long. ' * 30}Teh job é."}


@pytest.fixture
def repo(tmp_path):
    repo = Repo(write_tree(tmp_path, {RELEASED: ORIGINAL, "schema/common/size.json": {"maximum": 10}}))
    entries, files = plan_adoption(repo, list_releases(repo))
    for path, content in (files | {record_path(repo): encode_record(entries)}).items():
        write_atomically(path, content)
    return repo


def test_this_repo_is_frozen():
    assert not list(check_frozen(Repo(PROJECT)))
    assert list_releases(Repo(PROJECT))[0].label == "1.0.0 (2025-10-25)"


def test_line_ends_indentation_and_a_byte_order_mark_are_no_change(repo):
    text = json.dumps(ORIGINAL, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    write_tree(repo.root, {RELEASED: text.encode("utf-8-sig")})
    assert not list(check_frozen(repo))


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
def test_a_change_is_shown_and_points_to_errata(repo, name, content, shown):
    write_tree(repo.root, {name: content})
    before = read_tree(repo.root)
    (finding,) = check_frozen(repo)
    assert (finding.rule, finding.level, finding.path) == ("frozen-changed", "error", repo.root / name)
    assert shown in finding.message
    assert f"specmill errata {FIRST}" in finding.fix
    assert read_tree(repo.root) == before


def test_a_release_that_is_gone(repo):
    shutil.rmtree(repo.schema_dir / FIRST)
    assert [finding.rule for finding in check_frozen(repo)] == ["frozen-missing"]


def test_a_folder_that_is_not_recorded_gets_a_warning_and_a_number(repo):
    later = ORIGINAL | {"required": []}
    write_tree(repo.root, {"schema/2025-06-01/schema.json": later, "schema/2020-01-01/schema.json": later})
    assert [(each.rule, each.level) for each in check_frozen(repo)] == [("version-not-frozen", "warning")] * 2
    releases = list_releases(repo)
    assert [(each.version, each.bump, each.recorded) for each in releases] == [
        ("1.0.0", None, True),
        ("1.1.0", "minor", False),
    ]


def test_an_erratum_freezes_the_correction_with_its_reason_and_level(repo, specmill):
    original = record(repo.root)[0]["checksum"]
    write_tree(repo.root, {RELEASED: ORIGINAL | {"description": "The job."}})
    assert specmill("errata", FIRST, "--reason", "A typo").exit_code == 0
    write_tree(repo.root, {"schema/common/size.json": {"maximum": 5}})
    assert "No longer a valid" in specmill("errata", "1.0.0", "--reason", "Too large").stdout
    assert not list(check_frozen(repo))
    assert not generate(repo, check=True).findings
    (release,) = list_releases(repo)
    assert release.version == "1.0.0"
    assert [(each.reason, each.level) for each in release.errata] == [
        ("A typo", "patch"),
        ("Too large", "major"),
    ]
    assert release.errata[0].replaces == {f"{FIRST}/schema.json": original}
    assert release.errata[1].changes[0].witness
    write_tree(repo.root, {RELEASED: ORIGINAL})
    assert [finding.rule for finding in check_frozen(repo)] == ["frozen-changed"]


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
def test_errata_refuses(repo, specmill, content, arguments, status, words):
    write_tree(repo.root, {RELEASED: content, "schema/draft/schema.json": {}})
    before = read_tree(repo.root)
    result = specmill("errata", *arguments)
    assert (result.exit_code, words in result.stderr) == (status, True)
    assert read_tree(repo.root) == before


def test_with_a_damaged_copy_the_freeze_holds_and_errata_needs_the_level(repo, specmill):
    for path in (repo.schema_dir / ".frozen").iterdir():
        path.write_bytes(path.read_bytes()[:15])
    assert not list(check_frozen(repo))
    write_tree(repo.root, {RELEASED: schema()})
    assert "cannot be shown" in next(check_frozen(repo)).message
    assert specmill("errata", FIRST, "--reason=x").exit_code == 1
    assert specmill("errata", FIRST, "--reason=x", "--level=major").exit_code == 0
    assert not list(check_frozen(repo))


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
    assert (last.changes[0].witness.type, last.changes[0].sites[0].line) == ("Root", 1)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 1', '"format": 2', "Upgrade specmill"),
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
