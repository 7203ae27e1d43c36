"""Readers see the number of a dated release only if its maintainer gave it."""

import json
import re
import shutil

import pytest

from tests.release import protocol
from tests.site.repos import article, build, text
from tests.support import write_tree

SECOND, THIRD = "2025-06-01", "2026-05-01"
OLD_NOTES = {
    f"schema/{SECOND}/CHANGES.md": f"# 2.0.0 ({SECOND})\n\nSince 1.0.0 ({protocol.FIRST}). Bump: major.\n"
}


@pytest.fixture
def root(tmp_path, specmill):
    """Makes a repo with two versions that were only frozen, one release, and one more frozen version."""
    files = {
        "specmill.toml": protocol.QUICK,
        f"schema/{protocol.FIRST}/schema.json": protocol.schema(protocol.FIRST, required=()),
        f"schema/{SECOND}/schema.json": protocol.schema(SECOND),
        "schema/draft/schema.json": protocol.schema(note={"type": "string"}),
    }
    protocol.settle(tmp_path, files)
    assert specmill("release", "--date", protocol.DATE).exit_code == 0
    write_tree(tmp_path, {f"schema/{THIRD}/schema.json": protocol.schema(THIRD, note={"type": "string"})})
    return protocol.record_all(tmp_path)


def shown(root):
    build(root)
    return sorted(re.findall(r"\b\d\.\d\.\d\b", article(root, "schema/")))


def test_only_released_numbers_are_shown_with_or_without_git(root):
    notes = (root / "schema" / SECOND / "CHANGES.md").read_text()
    assert notes.startswith(f"# {SECOND}\n\nSince {protocol.FIRST}. ")
    assert shown(root) == ["2.1.0"]
    assert not re.search(r"\b(1\.0\.0|2\.0\.0|2\.1\.1)\b", article(root, f"schema/{SECOND}/changes/"))
    shutil.rmtree(root / ".git")
    assert shown(root) == ["2.1.0"]


def test_older_notes_that_show_every_number_prove_nothing_and_an_edited_number_is_shown(root):
    for name, label, since in ((protocol.DATE, "2.1.0", f"2.0.0 ({SECOND})"), (THIRD, "2.1.1", "2.1.0")):
        write_tree(root, OLD_NOTES | {f"schema/{name}/CHANGES.md": f"# {label} ({name})\n\nSince {since}.\n"})
    assert shown(root) == ["2.1.0"]
    served = json.loads(text(root, "schema/releases.json"))["releases"]
    assert [entry.get("version") for entry in served] == [None, None, "2.1.0", None]
    assert text(root, f"schema/{SECOND}/CHANGES.md").startswith(f"# {SECOND}\n\nSince {protocol.FIRST}. ")
    record = json.loads((root / "schema/releases.json").read_text())
    record["releases"][0]["version"] = "0.9.0"
    write_tree(root, {"schema/releases.json": record})
    assert shown(root) == ["0.9.0", "2.1.0"]
