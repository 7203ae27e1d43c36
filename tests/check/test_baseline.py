import json
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from specmill import check as baseline
from tests.support import commit_all, write_tree

GROWN = {
    "schema/2025-01-01/schema.json": {"type": "string"},
    "docs/en/index.md": "# Home\n\n[a](a.md) and [b](b.md)\n\n[a](a.md)\n",
    "specmill.toml": "[generate]\noutputs = []\n",
}


@pytest.fixture
def check(specmill, tmp_path):
    def run(files, *options):
        write_tree(tmp_path, files)
        result = specmill("check", "--format=json", *options)
        return result.exit_code, [finding["rule"] for finding in json.loads(result.stdout)["findings"]]

    write_tree(tmp_path, GROWN)
    specmill("init", "--source", "https://git.example/specmill.git")
    assert run({}, "--write-baseline") == (0, [])
    return run


def test_old_findings_pass_on_moved_lines_and_new_ones_fail(check):
    moved = GROWN["docs/en/index.md"].replace("Home", "Home\n\nMore.")
    assert check({"docs/en/index.md": moved}) == (0, [])
    assert check({}, "--all") == (0, ["link-broken"] * 3)
    assert check({"docs/en/index.md": f"{moved}\n[a](a.md)\n"}) == (1, ["link-broken"])
    assert check({"docs/en/index.md": moved, "docs/en/b.md": "# B\n"}) == (0, ["baseline-mended"])


@pytest.mark.parametrize(
    ("files", "rule"),
    [
        ({"schema/2025-01-01/schema.json": {}}, "frozen-changed"),
        ({"schema/draft/schema.json": ""}, "file-empty"),
        ({"schema/draft/schema.json": {"$ref": "#/gone"}}, "ref-dangling"),
        ({"schema/2025-01-01/examples/Root/a.json": "{"}, "json-syntax"),
        ({"schema/orders.schema.json": '{"type":'}, "schema-unread"),
        ({"docs/en/bad.md": b"# \xff\n"}, None),
        ({"docs/en/bad.md": "---\na: [\n---\n# Bad\n"}, None),
        ({"docs/de/index.md": "# Start\n", "docs/de/schema.po": 'msgid "'}, None),
    ],
)
def test_what_was_not_read_or_was_changed_after_release_is_never_recorded(check, files, rule):
    status, rules = check(files, "--write-baseline")
    assert (status, rule in (None, *rules)) == (1, True)


@pytest.mark.parametrize(
    ("files", "rule"),
    [
        ({"specmill.toml": ""}, "output-missing"),
        ({"specmill.toml": "", "schema/2025-01-01/models.py": "Ours.\n"}, "output-foreign"),
        ({"docs/de/index.md": "# Start\n\n<script>run()</script>\n"}, "active-content"),
        ({"docs/de/index.md": "# Start\n", "docs/de/more.js": "run()"}, "active-content"),
        ({"docs/en/a.md": "---\ntemplate: gone.html\n---\n# A\n"}, "build-failed"),
    ],
)
def test_what_would_reach_users_is_never_recorded(check, tmp_path, files, rule):
    status, rules = check(files, "--write-baseline")
    assert (status, rule in rules) == (1, True)
    assert rule not in (tmp_path / "specmill-baseline.json").read_text()


@pytest.mark.parametrize("root", [PurePosixPath("/home/a b/repo"), PureWindowsPath("C:/Users/a b/repo")])
def test_a_path_in_a_message_is_recorded_alike_on_every_system(root):
    message = f"See {root / 'docs' / 'a.md'} and {root.as_posix()}/docs/b.md."
    assert baseline._from_root(message, root) == "See docs/a.md and docs/b.md."


def test_a_baseline_that_is_written_while_pages_cannot_be_read_loses_nothing(check, tmp_path):
    settings = (tmp_path / "mkdocs.yml").read_text()
    assert check({"mkdocs.yml": "nav: ["}, "--write-baseline")[0] == 1
    assert check({"mkdocs.yml": settings}) == (0, [])


def test_an_entry_for_the_draft_covers_its_copy_in_a_release(check, specmill, tmp_path):
    page = "# Rules\n\n[a](../draft/gone.md)\n"
    draft = {"schema/draft/schema.json": {}, "docs/en/specification/draft/index.md": page}
    assert check(draft, "--write-baseline") == (0, [])
    commit_all(tmp_path)
    assert specmill("release", "--date", "2026-01-01").exit_code == 0
    assert check({}) == (0, [])
    assert check({"docs/en/specification/2025-01-01/index.md": page * 2})[1].count("link-broken") == 1


def test_a_long_report_is_grouped_and_says_how_to_see_the_rest(specmill, tmp_path):
    write_tree(tmp_path, {"docs/en/index.md": "# Home\n" + "".join(f"\n[a]({n}.md)\n" for n in range(50))})
    report = specmill("check").stdout
    assert (report.count("[link-broken]"), "45 more: specmill check --rule link-broken" in report) == (
        5,
        True,
    )
    assert specmill("check", "--rule", "link-broken").stdout.count("[link-broken]") == 50
