"""`[release] run`: what it commits, what it refuses, and what is put back."""

import json
import signal
import subprocess
import sys

import pytest

from tests.release.protocol import DATE, QUICK, hook, schema, settle, state
from tests.support import commit_all, git, write_tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs sh and signals")

STAMP = 'echo "$SPECMILL_VERSION $SPECMILL_NAME $SPECMILL_DATE" >> VERSION; rm OLD'
STAMPED = f"none\n1.1.0 {DATE} {DATE}"
DRAFT = "schema/draft/schema.json"


def with_command(root, command):
    settings = f'{QUICK}[release]\nchangelog = "NEWS.md"\nrun = {json.dumps(command)}\n'
    commit_all(write_tree(root, {"specmill.toml": settings, "VERSION": "none\n", "OLD": "", "NEWS.md": ""}))
    return root


def replacing(old, new, path=DRAFT):
    return f'sed "s/{old}/{new}/" {path} > .new && mv .new {path}'


def test_its_changes_to_tracked_files_are_in_the_commit(root, release):
    with_command(root, f"{STAMP}; echo said; touch loose added; git add added; chmod +x README.md")
    write_tree(root, {"mine.txt": ""})
    result = release("--format=json")
    assert {"VERSION", "OLD", "added", "README.md"} <= set(json.loads(result.stdout)["files"])
    assert "said" in result.stderr
    assert "uncommitted: loose." in result.stderr
    assert git(root, "show", "HEAD:VERSION") == STAMPED
    assert git(root, "status", "--porcelain") == "?? loose\n?? mine.txt"


def test_it_leaves_the_line_ends_of_outputs_that_did_not_change(root, release):
    output = root / "schema/draft/schema.ts"
    output.write_bytes(before := output.read_bytes().replace(b"\n", b"\r\n"))
    with_command(root, STAMP)
    assert (release().exit_code, output.read_bytes()) == (0, before)


@pytest.mark.parametrize(("stamp", "warns"), [("1.1.0", False), ("1.0.0", True)])
def test_the_id_is_judged_as_it_was_stamped(tmp_path, release, stamp, warns):
    command = json.dumps(replacing("1.0.0", stamp, "job.json"))
    settings = f'{QUICK}[schema]\nfiles = "job.json"\n[release]\nrun = {command}\n'
    settle(tmp_path, {"specmill.toml": settings, "job.json": schema("1.0.0")})
    git(tmp_path, "tag", "v1.0.0")
    settle(tmp_path, {"job.json": schema("1.0.0", note={})})
    result = release()
    assert (result.exit_code, "[id-outdated]" in result.stdout) == (0, warns)


@pytest.mark.parametrize("option", ["--dry-run", "--candidate"])
def test_a_trial_does_not_run_it(root, release, option):
    with_command(root, "touch ran")
    assert (release(option).exit_code, git(root, "status", "--porcelain")) == (0, "")


def test_any_uncommitted_change_refuses(root, release):
    before = state(write_tree(with_command(root, STAMP), {"README.md": "Edited.\n"}))
    assert "README.md" in release().stdout
    assert state(root) == before


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("touch added; git add added; exit 3", "run-failed"),
        (f"echo '[' > {DRAFT}", "json-syntax"),
        (replacing("string", "null", "schema/2025-01-01/schema.json"), "frozen-changed"),
        (replacing("object", "array"), "version-too-low"),
        (
            "echo '# Log' > NEWS.md; echo 'exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/*",
            "git-failed",
        ),
    ],
)
def test_after_a_failure_the_files_are_put_back(root, specmill, release, command, rule):
    specmill("freeze")
    before = state(with_command(root, f"{STAMP}; {command}"))
    assert f"[{rule}]" in release().output
    assert state(root) == before


@pytest.mark.parametrize("ending", ["true", "false", "kill -9 0"])
def test_files_that_were_untracked_before_stay_so(root, release, ending):
    with_command(root, f"test -e .git/ran || {{ touch .git/ran; git add -A; git add -f key; {ending}; }}")
    write_tree(root, {"mine.txt": "Mine.", "key": "Mine.", ".git/info/exclude": "key\n"})
    command = [sys.executable, "-m", "specmill", "-C", root, "release", "--date", DATE]
    stderr = subprocess.run(command, start_new_session=True, capture_output=True, text=True).stderr
    assert "stay so: key, mine.txt." in (stderr + release().stderr).replace(" and mine", ", mine")
    assert (git(root, "status", "--porcelain"), (root / "key").read_text()) == ("?? mine.txt", "Mine.")


def test_a_page_that_it_leaves_untracked_is_not_released(root, release):
    with_command(root, "echo '# New' > docs/en/specification/draft/new.md")
    assert "[uncommitted-changes]" in release().stdout
    assert not git(root, "tag")


@pytest.mark.parametrize("files", ["schema/{version}/schema.json", DRAFT])
def test_a_stamp_in_the_schema_is_frozen_and_generated(tmp_path, specmill, release, files):
    settings = f'{QUICK}[schema]\nfiles = "{files}"\n[release]\n'
    command = replacing("at [0-9.]*", "at $SPECMILL_VERSION")
    draft = schema(version="draft", edition={"const": "at 0"})
    settle(tmp_path, {"specmill.toml": f"{settings}run = {json.dumps(command)}\n", DRAFT: draft})
    assert release().exit_code == 0
    draft["properties"] = {"edition": {"const": "at 1.0.0"}, "id": {"type": "string"}, "note": {}}
    settle(tmp_path, {DRAFT: draft})
    report = json.loads(release("--format=json", date="2026-03-01").stdout)
    assert (report["released"], report["version"]) == (True, "1.1.0")
    assert any("version-fields" in (finding["fix"] or "") for finding in report["findings"])
    assert "at 1.1.0" in git(tmp_path, "grep", "at 1", "HEAD", "--", "*/draft/schema.ts")
    assert (specmill("check").exit_code, git(tmp_path, "status", "--porcelain")) == (0, "")


@pytest.mark.parametrize("killer", ["command", "pre-commit", "post-commit"])
def test_after_a_kill_the_next_release_stamps_once_and_spares_later_edits(root, specmill, release, killer):
    kill = "test -e .git/killed || { touch .git/killed; kill -9 0; }"
    with_command(root, f"{STAMP}; echo '# Log' >> NEWS.md; {kill if killer == 'command' else ''}")
    if killer != "command":
        hook(root, killer, kill)
    command = [sys.executable, "-m", "specmill", "-C", root, "release", "--date", DATE]
    assert subprocess.run(command, start_new_session=True, capture_output=True).returncode == -signal.SIGKILL
    assert "[release-interrupted]" in specmill("freeze").output
    write_tree(root, {"README.md": "Edited since.\n"})
    assert release().exit_code == (0 if killer == "post-commit" else 1)
    assert git(root, "status", "--porcelain").strip() == "M README.md"
    commit_all(root)
    release()
    assert git(root, "show", "HEAD:VERSION") == STAMPED
    assert (git(root, "tag"), git(root, "show", "HEAD:NEWS.md").count("# Log")) == (f"schema-{DATE}", 1)
