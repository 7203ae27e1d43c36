import json
import shutil
from datetime import UTC, datetime

import pytest

from specmill.core.git import Checkout, GitFailure
from specmill.generate.run import generate
from specmill.release.frozen import check_frozen
from specmill.release.releases import changes_of, list_releases
from specmill.repo.root import Repo
from tests.release import protocol
from tests.release.protocol import DATE, FIRST, TAG, bump, record, schema, settle, state
from tests.support import commit_all, git, read_tree, write_tree

DRAFT = "schema/draft/schema.json"


def committed(root):
    return git(root, "show", "--name-only", "--format=", "HEAD").splitlines()


def changes(root, index):
    repo = Repo(root)
    return changes_of(repo, list_releases(repo)[index]).changes


def assert_in_order(root):
    assert not generate(Repo(root), check=True).findings
    assert not list(check_frozen(Repo(root)))


def test_a_release_is_one_commit_and_one_tag_without_the_users_other_work(root, release):
    base, draft = git(root, "rev-parse", "HEAD"), read_tree(root / "schema/draft")
    protocol.leave_work_in_progress(root)
    result = release()
    assert result.exit_code == 0
    assert result.stdout.index("property-added") < result.stdout.index(f"Released 1.1.0 ({DATE})")
    protocol.assert_one_complete_release(root, base, protocol.WORK_IN_PROGRESS)
    assert git(root, "show", ":README.md") == "Staged."
    assert {name.split("/")[0] for name in committed(root)} == {"schema", "docs"}
    assert DATE in git(root, "tag", "--format=%(contents)")
    assert read_tree(root / "schema/draft") == draft
    assert (root / f"schema/{DATE}/schema.json").read_bytes() == draft["schema.json"].replace(
        b"/draft/", f"/{DATE}/".encode()
    )
    assert f"schema/{DATE}/schema.json" in (root / f"docs/en/specification/{DATE}/index.md").read_text()
    assert_in_order(root)


def test_it_never_pushes(root, release, tmp_path_factory):
    remote = tmp_path_factory.mktemp("remote")
    git(remote, "init", "--bare")
    git(root, "remote", "add", "origin", remote)
    assert release().exit_code == 0
    assert not git(remote, "for-each-ref")


@pytest.mark.parametrize(
    ("draft", "version"),
    [
        (schema() | {"description": "Work."}, "1.0.1"),
        (schema(required=()), "1.1.0"),
        (schema(id={"type": "string", "minLength": 1}), "2.0.0"),
    ],
)
def test_the_number_follows_the_diff(root, release, draft, version):
    settle(root, {DRAFT: draft})
    report = json.loads(release("--allow-breaking", "--format=json").stdout)
    assert (report["released"], report["version"], report["tag"]) == (True, version, TAG)
    assert report["commit"] == git(root, "rev-parse", "HEAD")
    assert sorted(report["files"]) == sorted(committed(root))
    assert record(root)[-1]["version"] == version


def test_the_change_list_holds_the_counterexample(root, release):
    settle(root, {DRAFT: schema(id={"type": "string", "minLength": 1})})
    release("--allow-breaking")
    assert '{"id": ""}' in (root / f"schema/{DATE}/CHANGES.md").read_text()
    last = list_releases(Repo(root))[-1]
    assert (bump(last), last.recorded, changes(root, -1)[0].witness.document) == ("major", True, {"id": ""})


def test_a_repo_with_only_a_draft_releases_1_0_0_today(tmp_path, specmill):
    settle(tmp_path, {DRAFT: schema()})
    before = datetime.now(UTC).date().isoformat()
    assert specmill("release").exit_code == 0
    (entry,) = record(tmp_path)
    assert entry["version"] == "1.0.0"
    assert before <= entry["date"] <= datetime.now(UTC).date().isoformat()


def test_older_folders_are_numbered_from_their_diffs(root, release):
    older = {
        "schema/2025-02-01/schema.json": schema("2025-02-01"),
        "schema/2025-03-01/schema.json": schema("2025-03-01", required=()),
        "schema/2025-04-01/schema.json": schema("2025-04-01"),
        "schema/2025-04-01/CHANGES.md": "Our own notes.\n",
    }
    settle(root, older)
    assert release().exit_code == 0
    assert [entry["version"] for entry in record(root)] == ["1.0.0", "1.0.1", "1.1.0", "2.0.0", "2.1.0"]
    assert (root / "schema/2025-04-01/CHANGES.md").read_text() == "Our own notes.\n"
    assert changes(root, 3)[0].witness.document == {}


def test_a_dry_run_lists_what_the_release_writes_and_changes_nothing(root, release):
    before = state(root)
    report = json.loads(release("--dry-run", "--format=json").stdout)
    assert f"would write: schema/{DATE}/ (5 files)" in release("--dry-run").stdout
    assert state(root) == before
    assert not report["released"]
    release()
    assert sorted(report["files"]) == sorted(committed(root))


def merging(root):
    (root / ".git/MERGE_HEAD").write_text(git(root, "rev-parse", "HEAD"))


def stale(root):
    commit_all(write_tree(root, {DRAFT: schema(other={"type": "string"})}))


def thawed(root):
    settle(root, {"schema/releases.json": {"format": 1, "releases": [ENTRY]}})


ENTRY = {"date": FIRST, "version": "1.0.0", "checksum": "sha256:" + "0" * 64}
REFUSALS = {
    "edited page": (
        lambda root: write_tree(root, {"docs/en/specification/draft/index.md": "# New\n"}),
        DATE,
        "uncommitted-changes",
    ),
    "untracked file": (lambda root: write_tree(root, {"schema/note.txt": ""}), DATE, "uncommitted-changes"),
    "staged removal": (lambda root: git(root, "rm", "-r", "docs"), DATE, "uncommitted-changes"),
    "stale outputs": (stale, DATE, "output-stale"),
    "failing example": (
        lambda root: settle(root, {"schema/draft/examples/Job/bad.json": {"id": 1}}),
        DATE,
        "type",
    ),
    "same draft": (lambda root: settle(root, {DRAFT: schema()}), DATE, "draft-unchanged"),
    "major": (lambda root: settle(root, {DRAFT: schema(id={"const": "a"})}), DATE, "breaking-change"),
    "no such day": (None, "2026-02-30", "date-invalid"),
    "another form": (None, "20260203", "date-invalid"),
    "a path": (None, "../2026-02-03", "date-invalid"),
    "empty date": (None, "", "date-invalid"),
    "released date": (None, FIRST, "date-taken"),
    "earlier date": (None, "2024-12-31", "date-earlier"),
    "tag": (lambda root: git(root, "tag", TAG), DATE, "date-taken"),
    "folder": (lambda root: settle(root, {f"schema/{DATE}/notes.md": "Mine.\n"}), DATE, "date-taken"),
    "merge": (merging, DATE, "git-busy"),
    "changed release": (thawed, DATE, "frozen-changed"),
    "bad tag setting": (
        lambda root: settle(root, {"specmill.toml": '[release]\ntag = "a b {date}"'}),
        DATE,
        "tag-invalid",
    ),
    "missing translation": (
        lambda root: settle(
            root,
            {
                "docs/de/index.md": "# Start\n",
                "specmill.toml": '[translations]\nrelease-requires = ["current"]',
            },
        ),
        DATE,
        "missing",
    ),
}


@pytest.mark.parametrize(("prepare", "date", "rule"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_changes_nothing(root, release, prepare, date, rule):
    if prepare:
        prepare(root)
    before = state(root)
    result = release("--format=json", date=date)
    errors = [finding for finding in json.loads(result.stdout)["findings"] if finding["level"] == "error"]
    assert result.exit_code == 1
    assert errors
    assert all(rule in finding["rule"] for finding in errors)
    assert state(root) == before


def test_all_reasons_come_at_once_after_the_diff(root, release):
    settle(root, {DRAFT: schema(id={"const": "a"})})
    write_tree(root, {"docs/en/new.md": "# New\n"})
    output = release(date=FIRST).stdout
    for words in ("--date", "--allow-breaking", "docs/en/new.md"):
        assert output.index("No longer a valid Job") < output.index(words)


def test_outside_git_it_says_so(tmp_path, release):
    write_tree(tmp_path, protocol.files())
    result = release()
    assert (result.exit_code, "git init" in result.stderr) == (2, True)


def test_each_language_gets_its_dated_specification(root, release):
    settle(
        root,
        {"docs/de/specification/draft/index.md": protocol.SPECIFICATION, "docs/fr/index.md": "# Début\n"},
    )
    result = release()
    assert "The specification in fr" in result.stdout
    assert f"schema/{DATE}/" in (root / f"docs/de/specification/{DATE}/index.md").read_text()
    assert not (root / "docs/fr/specification").exists()


def test_ignored_files_stay_out(root, release):
    git(root, "rm", "--cached", "schema/*/schema.ts")
    ignored = {
        ".gitignore": "schema.ts\n*.gz\n**/draft/private.*\n",
        "schema/draft/private.json": {},
        "docs/en/specification/draft/private.md": "# Private\n",
    }
    settle(root, ignored)
    assert release().exit_code == 0
    assert not [name for name in committed(root) if "private" in name or "schema.ts" in name]
    assert [name for name in committed(root) if name.endswith(".gz")]
    assert_in_order(root)


def test_a_link_out_of_the_schema_folder_is_not_copied(root, release):
    (root / "schema/draft/notes.txt").symlink_to(root / "README.md")
    commit_all(root)
    result = release()
    assert (result.exit_code, "ref-outside" in result.stderr) == (1, True)


def test_notes_of_the_drafts_own_are_not_replaced_by_the_change_list(root, release):
    settle(root, {"schema/draft/Changes.md": "Ours.\n"})
    result = release()
    assert (result.exit_code, "name-taken" in result.stderr) == (1, True)


def test_a_linked_examples_folder_becomes_files(root, release):
    shutil.move(root / "schema/draft/examples", root / "schema/examples")
    (root / "schema/draft/examples").symlink_to("../examples")
    settle(root)
    assert release().exit_code == 0
    assert f"schema/{DATE}/examples/Job/plain.json" in committed(root)


def test_odd_file_names_are_taken_literally(root, release):
    settle(root, {"schema/draft/examples/Job/[a]* 設計.json": {"id": "b"}})
    assert release().exit_code == 0
    assert (root / f"schema/{DATE}/examples/Job/[a]* 設計.json").is_file()
    assert not git(root, "status", "--porcelain")


def test_a_schema_in_several_files_is_dated_and_frozen_whole(root, release):
    part = {"$id": "https://example.org/schema/draft/parts/note.json", "type": "string"}
    draft = schema(note={"$ref": part["$id"]}, size={"$ref": "../common/size.json"})
    parts = {"schema/draft/parts/note.json": part, "schema/common/size.json": {"type": "integer"}}
    settle(root, {DRAFT: draft, **parts})
    assert "shared-file-frozen" in release().stdout
    assert b"draft" not in b"".join(read_tree(root / "schema" / DATE).values())
    assert list(record(root)[-1]["references"]) == [f"{DATE}/parts/note.json", "common/size.json"]
    assert_in_order(root)
    assert "draft-unchanged" in release(date="2026-03-01").stdout


def test_a_draft_that_a_shared_file_refers_back_to_is_refused(root, release):
    shared = {"$ref": "../draft/schema.json#/properties/id"}
    settle(root, {DRAFT: schema(note={"$ref": "../common/note.json"}), "schema/common/note.json": shared})
    assert "draft-not-movable" in release().stderr


def test_a_copy_of_the_latest_version_moves_on_in_the_same_commit(root, release):
    settle(root, {"specmill.toml": '[[generate.copies]]\nversion = "latest"\nto = "sdk"\n'})
    assert release().exit_code == 0
    assert DATE in git(root, "show", "HEAD:sdk/schema.json")
    assert_in_order(root)


def test_the_tag_and_the_message_can_be_set(root, release):
    settings = '[release]\ntag = "v{version}+{date}"\ncommit-message = "#chore: {version} {x}"\n'
    settle(root, {"specmill.toml": settings})
    release()
    assert git(root, "describe") == f"v1.1.0+{DATE}"
    assert git(root, "log", "-1", "--format=%s") == "#chore: 1.1.0 {x}"


def test_a_checkout_with_crlf_line_ends(root, release, tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    options = ["core.autocrlf=true", "core.safecrlf=true", "user.name=M", "user.email=m@example.org"]
    git(root, "clone", *(f"--config={option}" for option in options), root, clone)
    assert b"\r\n" in (clone / DRAFT).read_bytes()
    assert release(repo=clone).exit_code == 0
    assert not git(clone, "status", "--porcelain")
    release()
    assert git(clone, "rev-parse", "HEAD^{tree}") == git(root, "rev-parse", "HEAD^{tree}")
    assert_in_order(clone)


def test_a_detached_linked_worktree(root, release, tmp_path_factory):
    base, linked = git(root, "rev-parse", "HEAD"), tmp_path_factory.mktemp("linked")
    git(root, "worktree", "add", "--detach", linked)
    assert release(repo=linked).exit_code == 0
    protocol.assert_one_complete_release(linked, base)
    assert (git(root, "rev-parse", "HEAD"), git(root, "status", "--porcelain")) == (base, "")


def test_a_protocol_folder_below_the_git_root(tmp_path, release):
    folder = write_tree(tmp_path / "our [protocol]", protocol.files() | {"specmill.toml": protocol.QUICK})
    generate(Repo(folder))
    commit_all(tmp_path)
    base = git(tmp_path, "rev-parse", "HEAD")
    write_tree(tmp_path, {"docs/other.md": "Not the protocol's.\n"})
    assert release(repo=folder).exit_code == 0
    protocol.assert_one_complete_release(folder, base, "?? docs/other.md")


PAGE = "docs/en/specification/draft/index.md"


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
@pytest.mark.parametrize("name", [PAGE, "schema/draft/examples/Job/plain.json"])
def test_an_edit_that_git_was_told_not_to_look_at_is_refused(root, release, flag, name):
    git(root, "update-index", flag, name)
    write_tree(root, {name: '{"id": "secret"}'})
    result = release()
    assert (result.exit_code, f"changes:\n      {name}" in result.stdout) == (1, True)


def test_ignored_files_behind_links_stay_out(root, release):
    write_tree(root, {".gitignore": "secret*\n", "docs/en/img/a.svg": "<svg/>", "schema/more/a.txt": ""})
    (root / "docs/en/specification/draft/img").symlink_to("../../img")
    (root / "schema/draft/more").symlink_to("../more")
    for name in (
        "docs/en/img/secret.svg",
        "docs/en/specification/draft/secret/a.md",
        "schema/more/secret.txt",
    ):
        write_tree(root, {name: "# Secret\n"})
    settle(root)
    assert release().exit_code == 0
    copied = {f"docs/en/specification/{DATE}/img/a.svg", f"schema/{DATE}/more/a.txt"}
    assert copied < set(committed(root))
    assert not [name for name in read_tree(root) if DATE in name and "secret" in name]


def test_a_link_to_an_ignored_file_is_refused(root, release):
    (root / "schema/draft/key.txt").symlink_to("../key.pem")
    settle(root, {".gitignore": "*.pem\n", "schema/key.pem": "Secret."})
    result = release()
    assert (result.exit_code, "git ignores" in result.stderr) == (1, True)


@pytest.mark.parametrize("command", ["check-ignore", "ls-files", "status"])
def test_a_git_that_cannot_answer_stops_the_release(root, release, monkeypatch, command):
    def failing(self, *arguments, **options):
        if command in arguments:
            raise GitFailure(command, "Broken.")
        return working(self, *arguments, **options)

    before, working = state(root), Checkout.run_bytes
    monkeypatch.setattr(Checkout, "run_bytes", failing)
    assert release().exit_code == 2
    assert state(root) == before


def test_a_language_that_is_being_prepared_blocks_nothing(root, release):
    settings = '[translations]\nrelease-requires = ["current", "no-errors"]\n'
    settle(root, {"specmill.toml": settings, PAGE.replace("/en/", "/it/"): "Senza titolo.\n"})
    assert release().exit_code == 1
    settle(root, {"specmill.toml": f'{settings}preparing = ["it"]'})
    result = release()
    assert (result.exit_code, "no gate counts: it." in result.output) == (0, True)


@pytest.mark.parametrize(
    ("options", "preparing", "status", "expected"),
    [
        (None, "", 1, "translation-unverified"),
        ("--machine", "", 1, "mark --human"),
        ("--machine", '"it"', 0, "1 awaiting review"),
        ("--human", "", 0, "100% translated"),
        ("--human", '"it"', 0, "it is complete"),
    ],
)
def test_a_release_can_wait_for_a_persons_review(
    root, release, specmill, options, preparing, status, expected
):
    settings = f'[translations]\nrelease-requires = ["reviewed"]\npreparing = [{preparing}]\n'
    settings += f'untranslated = ["specification/{protocol.FIRST}"]'
    page = PAGE.replace("/en/", "/it/")
    settle(root, {"specmill.toml": settings, PAGE: "# Rules\n", page: "# Regole\n"})
    if options:
        specmill("translations", "mark", options, page)
        settle(root, {})
    result = release()
    assert (result.exit_code, expected in result.output) == (status, True)
