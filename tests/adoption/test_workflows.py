import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml

from specmill.adoption.adopt import render, workflows
from tests.release import protocol
from tests.support import PROJECT, commit_all, git, write_tree

OURS = workflows(tests=True)
RELEASE = ".github/workflows/specmill-release.yml"
VARIANTS = {
    "ours": OURS,
    "plain": workflows(),
    "no site": workflows(site=False),
    "nested": workflows(
        make="make -f specmill.mk", branch="true", folder="our: protocol", secrets=["A", "B"]
    ),
}


def steps(files):
    return [
        step
        for text in files.values()
        for job in yaml.safe_load(text)["jobs"].values()
        for step in job.get("steps", ())
    ]


def test_our_workflows_are_those_of_init_with_tests_added():
    assert {name: (PROJECT / name).read_text() for name in OURS} == OURS


@pytest.mark.parametrize("files", VARIANTS.values(), ids=VARIANTS)
@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_finds_nothing(tmp_path, files):
    commit_all(write_tree(tmp_path, files))
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("ours", [True, False])
def test_each_shell_line_calls_a_make_target_and_holds_no_expression(ours):
    rules = (PROJECT / "Makefile").read_text() if ours else render("Makefile")
    rules += "".join((PROJECT / name).read_text() for name in re.findall(r"(?m)^include (\S+)", rules))
    lines = [step["run"] for step in steps(OURS if ours else workflows()) if "run" in step]
    assert lines
    for line in lines:
        call = re.fullmatch(
            r'make (?:-s )?([\w-]+)(?: FORMAT=\w+)?(?: (?:>>|\| tee -a) "\$GITHUB_STEP_SUMMARY")?', line
        )
        assert call, line
        assert re.search(rf"(?m)^{call[1]}:", rules), line


def test_each_checkout_brings_the_submodules():
    checkouts = [step for step in steps(workflows()) if step.get("uses", "").startswith("actions/checkout")]
    assert [step["with"]["submodules"] for step in checkouts] == ["recursive"] * 4


@pytest.mark.parametrize("ours", [True, False])
@pytest.mark.parametrize(("system", "folder"), [("", "bin"), ("Windows_NT", "Scripts")])
def test_make_finds_the_programs_of_a_virtual_environment(tmp_path, program, ours, system, folder):
    write_tree(tmp_path, {"Makefile": render("Makefile"), "specmill-requirements.txt": ""})
    command = [program("make"), "--dry-run", "--always-make", "check"]
    env = {"PATH": os.environ["PATH"], "OS": system}
    lines = subprocess.check_output(command, cwd=PROJECT if ours else tmp_path, env=env, text=True)
    assert set(re.findall(r"venv/(\w+)/(python|specmill)", lines)) == {
        (folder, "python"),
        (folder, "specmill"),
    }


def test_only_the_release_can_write_to_the_repo():
    writers = []
    for text in OURS.values():
        workflow = yaml.safe_load(text)
        assert "write" not in workflow["permissions"].values()
        jobs = workflow["jobs"].items()
        writers += [name for name, job in jobs if job.get("permissions", {}).get("contents") == "write"]
    assert writers == ["release", "merged"]


def test_the_release_runs_on_the_default_branch_and_leaves_the_site_to_a_new_run():
    job = yaml.safe_load(OURS[RELEASE])["jobs"]["release"]
    assert "github.ref == format('refs/heads/{0}', github.event.repository.default_branch)" in job["if"]
    assert job["permissions"] == {"contents": "write", "pull-requests": "write", "actions": "write"}


def test_without_a_site_the_release_starts_no_other_workflow():
    assert not re.search("(?i)pages|actions: write", workflows(site=False)[RELEASE])


def test_the_secret_of_a_private_source_reaches_the_install_step_alone(tmp_path, specmill):
    specmill("init", "--source", "git+https://${READ_TOKEN}@example.org/specmill.git")
    files = {path: path.read_text() for path in (tmp_path / ".github/workflows").iterdir()}
    given = [(step["run"], step["env"]["READ_TOKEN"]) for step in steps(files) if "secrets." in str(step)]
    assert given == [("make install-specmill", "${{ secrets.READ_TOKEN }}")] * 4


@pytest.fixture
def runner(tmp_path, tmp_path_factory, specmill, program):
    """A repo with a local remote, the folder where a `gh` records its arguments, and a way to run a job."""
    root, outside = protocol.fresh_repo(tmp_path_factory, tmp_path), tmp_path_factory.mktemp("outside")
    specmill("init", "--source", "https://example.org/specmill.whl")
    commit_all(root)
    git(outside, "init", "--bare", "remote")
    git(root, "remote", "add", "origin", outside / "remote")
    script = """#!/bin/sh
[ "$2" != view ] || exec test -e "$0-made"
[ ! -e "$0-down" ] || exit 1
printf "%s\\n" "$@" > "$0.$1"
[ $1 != release ] || { cat > "$0.notes"; touch "$0-made"; }
"""
    write_tree(outside, {"gh": script})
    (outside / "gh").chmod(0o755)
    program("make")
    env = os.environ | {
        "PATH": f"{outside}{os.pathsep}{os.environ['PATH']}",
        "SPECMILL": shlex.join([sys.executable, "-m", "specmill"]),
        "GITHUB_STEP_SUMMARY": str(outside / "summary"),
        "GITHUB_OUTPUT": str(outside / "output"),
        "MAKEFLAGS": "",
    }

    def run_job(name, **inputs):
        def value(text):
            named = re.match(r"\$\{\{ inputs\.(\w+)", text)
            return inputs.get(named[1], "") if named else text

        for step in yaml.safe_load((root / RELEASE).read_text())["jobs"][name]["steps"]:
            condition = step.get("if", "")
            needs = re.findall(r"(!?)inputs\.(\w+)", condition)
            needs += [("!", "pull_request")] * ("steps.push" in condition)
            if "run" in step and all(bool(negated) != bool(inputs.get(name)) for negated, name in needs):
                given = {key: value(text) for key, text in step.get("env", {}).items()}
                command = ["bash", "-eo", "pipefail", "-c", step["run"]]
                subprocess.run(command, cwd=root, env=env | given, check=True)

    return root, outside, run_job


def test_the_release_workflow_opens_a_pull_request_and_tags_its_squash(runner):
    root, outside, run_job = runner
    git(root, "push", "origin", "main")
    run_job("release", date=protocol.DATE, pull_request="1")
    assert [path.name for path in outside.glob("gh.*")] == ["gh.pr"]
    branch = (outside / "gh.pr").read_text().splitlines()[3]
    assert git(outside / "remote", "for-each-ref", "--format=%(refname:short)").split() == ["main", branch]

    git(root, "reset", "--hard", "origin/main")
    git(root, "merge", "--squash", f"origin/{branch}")
    commit_all(root)
    commit_all(write_tree(root, {"README.md": "Later.\n"}))
    git(root, "push", "origin", "main")
    run_job("merged")
    assert git(outside / "remote", "rev-parse", f"{protocol.TAG}^{{}}") == git(root, "rev-parse", "HEAD^")
    assert (outside / "gh.release").read_text().splitlines()[:3] == ["release", "create", protocol.TAG]
    for name in ("gh.release", "gh.workflow", "gh.notes", "gh.pr"):
        (outside / name).unlink()
    run_job("merged")
    assert not list(outside.glob("gh.*"))


def test_a_merged_release_is_finished_after_failures(runner, specmill, monkeypatch):
    root, outside, run_job = runner

    def remote_tags_after_failure():
        with pytest.raises(subprocess.CalledProcessError):
            run_job("merged")
        return git(outside / "remote", "tag")

    git(root, "push", "origin", "main")
    specmill("release", "--no-tag", "--date", protocol.DATE)
    assert (remote_tags_after_failure(), git(root, "tag")) == ("", "")
    git(root, "push", "origin", "main")
    specmill("release", "--tag")
    write_tree(outside, {"gh-down": ""})
    assert remote_tags_after_failure() == protocol.TAG
    (outside / "gh-down").unlink()
    run_job("merged")
    assert (outside / "gh.release").read_text().splitlines()[:3] == ["release", "create", protocol.TAG]
    assert (outside / "output").read_text() == f"tags={protocol.TAG}\n"

    (outside / "gh-made").unlink()
    monkeypatch.setenv("PATH", f"{outside}{os.pathsep}{os.environ['PATH']}")
    assert specmill("release", "--unpublished").stdout == f"{protocol.TAG}\n"
    monkeypatch.setattr("specmill.release.publishing._RETRY_SECONDS", 0)
    assert not specmill("release", "--unpublished").stdout


@pytest.mark.parametrize(
    ("candidate", "tag", "title", "folder"),
    [
        ("", protocol.TAG, f"1.2.0 ({protocol.DATE})", protocol.DATE),
        ("1", "schema-1.2.0-rc.1", "1.2.0-rc.1", "draft"),
    ],
)
def test_the_steps_of_the_release_workflow(runner, candidate, tag, title, folder):
    root, outside, run_job = runner
    run_job("release", date=protocol.DATE, version="1.2", candidate=candidate)
    assert (
        git(outside / "remote", "rev-parse", "main", f"{tag}^{{}}").split()
        == [git(root, "rev-parse", "HEAD")] * 2
    )
    arguments = (outside / "gh.release").read_text().splitlines()
    assert arguments[:3] == ["release", "create", tag]
    assert (title in arguments, "--prerelease" in arguments) == (True, bool(candidate))
    assert arguments[-4:] == [
        f"schema/{folder}/{name}" for name in ("schema.json", "schema.ts", "schema.mdx", "models.py")
    ]
    assert "property-added" in (outside / "gh.notes").read_text()
    assert [path.read_text() for path in outside.glob("gh.workflow")] == (
        [] if candidate else ["workflow\nrun\nspecmill-pages.yml\n"]
    )
    assert title in (outside / "summary").read_text()
    assert (outside / "output").read_text() == f"tags={tag}\n"


@pytest.mark.parametrize(
    ("target", "variable", "expected"),
    [
        ("release-schema", "DATE", "release --date @ --dry-run"),
        ("release-schema", "VERSION", "release --version @ --dry-run"),
        ("diff", "BASE", "diff --base @"),
        ("site", "SITE_URL", "site build --site-url @"),
        ("outdated-pages", "BASE", "translations diff --base @"),
    ],
)
def test_an_input_reaches_specmill_as_text(tmp_path, program, target, variable, expected):
    write_tree(
        tmp_path,
        {"Makefile": render("Makefile"), "show.py": "import json, sys; print(json.dumps(sys.argv[1:]))"},
    )
    text = '"; echo `echo a` $(echo b)'
    env = {"PATH": os.environ["PATH"], "SPECMILL": shlex.join([sys.executable, "show.py"]), variable: text}
    command = [program("make"), "-s", target, "DRY_RUN=1", "ALLOW_BREAKING=0"]
    output = subprocess.check_output(command, cwd=tmp_path, env=env)
    assert json.loads(output) == [word.replace("@", text) for word in expected.split()]


@pytest.mark.parametrize("folder", ["", "our protocol"])
def test_the_pre_commit_hooks_pass_a_good_repo_and_fail_a_bad_one(tmp_path, specmill, folder):
    offered = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    (hooks_repo,) = yaml.safe_load((PROJECT / ".pre-commit-config.yaml").read_text())["repos"]
    commands = [hook["entry"].split()[1:] for hook in offered]
    assert commands == [hook["entry"].split()[1:] for hook in hooks_repo["hooks"]]
    assert all(hook["always_run"] for hook in offered)
    root = write_tree(tmp_path / folder, protocol.files() | {"specmill.toml": ""})
    specmill("generate", repo=root)
    commit_all(tmp_path)
    assert [specmill(*command).exit_code for command in commands] == [0, 0]
    faults = {"schema/draft/schema.json": {}, "docs/de/specification/draft/index.md": "Ohne Überschrift.\n"}
    write_tree(root, faults)
    assert [specmill(*command).exit_code for command in commands] == [1, 1]
