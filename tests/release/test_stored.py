"""The stored formats.

Specmill 1d9dbb7 wrote `format_1/`, in two releases and an erratum. Specmill b66234e wrote `format_2/`, in a
release, an erratum, and a baseline that holds a broken link and a stale output.
"""

import json
import shutil
from pathlib import Path

import pytest

from specmill.release.frozen import check_frozen
from specmill.release.releases import changes_of, list_releases
from specmill.repo.root import Repo
from tests.release.protocol import QUICK, record, record_all, settle
from tests.support import read_tree, write_tree

RECORD = "schema/releases.json"
PAGE = "docs/en/specification/2025-01-01/index.md"


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format_1", tmp_path, dirs_exist_ok=True)


def rules(root):
    return [finding.rule for finding in check_frozen(Repo(root))]


def test_format_1_opens_whole(root):
    repo = Repo(root)
    first, last = list_releases(repo)
    assert (first.label, last.label) == ("1.0.0 (2025-01-01)", "2.0.0 (2025-06-01)")
    (erratum,), (change,) = last.errata, changes_of(repo, last).changes
    assert (erratum.reason, erratum.level, list(erratum.replaces)) == (
        "A slip",
        "major",
        ["2025-06-01/schema.json"],
    )
    assert erratum.changes[0].witness
    assert change.breaks == erratum.changes[0].breaks == ("senders",)
    stored = json.loads((root / "schema/2025-06-01/changes.json").read_text())["changes"][0]
    assert (change.message, change.witness.document) == (stored["message"], {})


def test_its_frozen_copies_still_show_a_change(root):
    shutil.rmtree(root / "docs")
    write_tree(root, {"schema/common/size.json": {"maximum": 5}})
    assert ["was 10, now 5" in finding.message for finding in check_frozen(Repo(root))] == [True, True]


@pytest.mark.parametrize("command", ["freeze", "release"])
def test_its_pages_fail_the_check_until_they_are_frozen(root, specmill, release, command):
    before = record(root)
    write_tree(root, {PAGE: "# Rules\n\nA client SHOULD retry.\n"})
    assert rules(root) == ["pages-not-frozen"] * 2
    assert "`specmill freeze`" in specmill("check", "--write-baseline").stdout
    if command == "freeze":
        files = read_tree(root)
        assert specmill("freeze").exit_code == 0
        written = {name for name, content in read_tree(root).items() if files.get(name) != content}
        assert {name for name in written if not name.startswith(("schema/.frozen/", ".specmill"))} == {RECORD}
    else:
        settle(root, {"specmill.toml": QUICK})
        assert release().exit_code == 0
    assert json.loads((root / RECORD).read_text())["format"] == 2
    for old, new in zip(before, record(root), strict=False):
        assert new.pop("pages")
        assert [erratum.pop("changes")[0]["message"] for erratum in new["errata"]] == [
            erratum.pop("changes")[0]["message"] for erratum in old["errata"]
        ]
        assert new == old
    write_tree(root, {PAGE: "# Rules\n\nA client MUST retry.\n"})
    assert rules(root) == ["frozen-changed"]


def test_format_2_and_the_baseline_open_whole(tmp_path, specmill):
    root = shutil.copytree(Path(__file__).parent / "format_2", tmp_path, dirs_exist_ok=True)
    (only,) = list_releases(Repo(root))
    assert (only.label, list(only.errata[0].pages)) == (
        "1.0.0 (2026-01-01)",
        ["specification/2026-01-01/index.md"],
    )
    assert json.loads(specmill("freeze", "--format=json").stdout)["files"] == []
    specmill("generate")
    assert specmill("check").exit_code == 0
    with (root / "spec/draft/schema.ts").open("a") as output:
        output.write("// Edited.\n")
    write_tree(root, {"docs/en/specification/2026-01-01/index.md": "# Rules\n\nA client MUST retry.\n"})
    stale, changed = json.loads(specmill("check", "--format=json").stdout)["findings"]
    assert (stale["rule"], 'was "A client SHOULD retry."' in changed["message"]) == ("output-stale", True)


def test_a_record_that_needs_no_new_field_stays_in_format_1(root):
    shutil.rmtree(root / "docs")
    before = read_tree(root / "schema")
    assert read_tree(record_all(root) / "schema") == before
    first = record(root)[0]
    (root / RECORD).unlink()
    stored = json.loads((record_all(root) / RECORD).read_text())
    assert (stored["format"], list(stored["releases"][0].items())) == (1, list(first.items()))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 1', '"format": 4', "Upgrade specmill"),
        ('"2.0.0"', '"0.9.0"', "does not follow"),
        ('"2.0.0"', '"two"', "releases[1].version"),
        ('"date": "2025-01-01",', "", "needs a `date` or a `name`"),
        ('"errata": []', '"notes": []', "unknown field"),
        ("common/size.json", "../README.md", "not a path under schema/"),
        ('"releases": [', "\n<<<<<<< HEAD", "merge conflict"),
    ],
)
def test_a_record_that_cannot_be_trusted(root, old, new, words):
    write_tree(root, {RECORD: (root / RECORD).read_text().replace(old, new)})
    (finding,) = check_frozen(Repo(root))
    assert words in f"{finding.message} {finding.fix}"
