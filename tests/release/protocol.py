"""A small protocol repo with one release and a draft that adds to it."""

import json
import shutil
from functools import cache

from specmill.generate.run import generate
from specmill.release.frozen import check_frozen
from specmill.release.record import number_parts
from specmill.release.recording import freeze
from specmill.repo.root import Repo
from tests.support import commit_all, git, read_tree, write_tree

FIRST = "2025-01-01"
DATE = "2026-02-03"
TAG = f"schema-{DATE}"
QUICK = '[generate]\noutputs = ["typescript"]\n'
"""Settings without the Python models, which would take most of a test's time."""
SPECIFICATION = "# Specification\n\nSee the [schema](../../../../schema/draft/schema.json).\n"


def schema(version="draft", required=("id",), **properties):
    return {
        "$id": f"https://example.org/schema/{version}/schema.json",
        "title": "Job",
        "type": "object",
        "properties": {"id": {"type": "string"}, **properties},
        "required": list(required),
    }


def files():
    return {
        "README.md": "A protocol.\n",
        f"schema/{FIRST}/schema.json": schema(FIRST),
        "schema/draft/schema.json": schema(note={"type": "string"}),
        "schema/draft/examples/Job/plain.json": {"id": "a"},
        "docs/en/specification/draft/index.md": SPECIFICATION,
        f"docs/en/specification/{FIRST}/index.md": SPECIFICATION.replace("draft", FIRST),
    }


def settle(root, changes=None):
    """Writes the changes, generates and commits."""
    write_tree(root, changes or {})
    generate(Repo(root))
    commit_all(root)
    return root


def record_all(root):
    """Records the versions that exist, as `freeze` does."""
    freeze(Repo(root))
    return root


@cache
def _template(base, quick):
    return settle(base / f"protocol-{quick}", files() | ({"specmill.toml": QUICK} if quick else {}))


def fresh_repo(tmp_path_factory, root, quick=False):
    return shutil.copytree(_template(tmp_path_factory.getbasetemp(), quick), root, dirs_exist_ok=True)


def leave_work_in_progress(root):
    write_tree(root, {"README.md": "Staged.\n", "staged.txt": "New.\n"})
    git(root, "add", "README.md", "staged.txt")
    write_tree(root, {"README.md": "Staged, then edited.\n", "untracked.txt": "Loose.\n"})


WORK_IN_PROGRESS = "MM README.md\nA  staged.txt\n?? untracked.txt"


def state(root):
    """All that a refused or failed release must leave as it was."""
    folders = sorted(path for path in root.rglob("*") if path.is_dir() and ".git" not in path.parts)
    return (
        read_tree(root),
        folders,
        git(root, "show-ref", "--head"),
        git(root, "ls-files", "--stage"),
        locks(root),
    )


def locks(root):
    return [path.name for pattern in ("*.lock", "journal.json") for path in (root / ".git").rglob(pattern)]


def record(root):
    return json.loads((root / "schema/releases.json").read_text())["releases"]


def bump(release):
    """The part of its number that a release raised. None for the first."""
    if not release.previous:
        return None
    parts = zip(
        ("major", "minor"), number_parts(release.previous.number), number_parts(release.number), strict=False
    )
    return next((level for level, old, new in parts if old != new), "patch")


def hook(root, name, script):
    path = root / ".git/hooks" / name
    write_tree(path.parent, {name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)
    return path


def assert_one_complete_release(root, base, status=""):
    assert git(root, "rev-parse", "HEAD^") == base
    assert git(
        root, "for-each-ref", "--format=%(objecttype) %(refname:short) %(*objectname)", "refs/tags"
    ) == (f"tag {TAG} {git(root, 'rev-parse', 'HEAD')}")
    assert git(root, "status", "--porcelain", "--untracked-files=all") == status
    assert [(entry["date"], entry["version"]) for entry in record(root)] == [
        (FIRST, "1.0.0"),
        (DATE, "1.1.0"),
    ]
    assert {path.name for path in (root / "schema" / DATE).iterdir()} == {
        *("schema.json", "schema.ts", "examples", "changes.json", "CHANGES.md")
    }
    assert (root / f"docs/en/specification/{DATE}/index.md").is_file()
    assert not list(check_frozen(Repo(root)))
    assert not locks(root)
