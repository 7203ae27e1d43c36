"""The number of a release, release candidates, and waivers."""

import json

import pytest

from specmill.release.promote import without_waivers
from specmill.release.proposal import spelled_like
from specmill.release.record import next_number
from tests.release.protocol import FIRST, QUICK, SPECIFICATION, record, schema, settle, state
from tests.support import git

DRAFT = "schema/draft/schema.json"
EXAMPLE, FULL = "schema/draft/examples/Job/plain.json", {"id": "a", "a": 1, "b": 2}
BREAKING = schema(id={"type": "string", "minLength": 1})


def report(result):
    printed = json.loads(result.stdout)
    return [finding["rule"] for finding in printed["findings"] if finding["level"] == "error"] or printed[
        "version"
    ]


@pytest.mark.parametrize(
    ("last", "level", "name"),
    [
        ("1.9.3", "minor", "1.10.0"),
        ("0.3.1", "major", "0.4.0"),
        ("0.3.1", "patch", "0.3.2"),
        ("v2", "major", "v3"),
        ("v2", "minor", "v2.1"),
        ("3.0", "patch", "3.0.1"),
        ("1_0", "minor", "1_1"),
        ("1.2.3.4", "patch", "1.2.4.0"),
    ],
)
def test_the_next_name_is_spelled_like_the_last(last, level, name):
    assert spelled_like(next_number(last.lstrip("v"), level), last) == name


@pytest.mark.parametrize(
    ("draft", "options", "expected"),
    [
        (None, ["--version=v3"], "3.0.0"),
        (None, ["--version=1.0.1"], ["version-too-low"]),
        (None, ["--version=1.0.1", "--allow-breaking"], "1.0.1"),
        (None, ["--version=1.0.0", "--allow-breaking"], ["version-not-higher"]),
        (BREAKING, ["--version=1.5.0"], ["version-too-low"]),
        (BREAKING, ["--version=2.0.0"], "2.0.0"),
        (BREAKING, ["--candidate"], ["breaking-change"]),
        (schema(), ["--candidate"], ["draft-unchanged"]),
    ],
)
def test_a_given_number(root, release, draft, options, expected):
    if draft:
        settle(root, {DRAFT: draft})
    assert report(release("--dry-run", "--format=json", *options)) == expected


@pytest.mark.parametrize("number", ["", "two", "1.2.0-rc.1", "../1"])
def test_what_is_no_number(release, number):
    assert "such as 1.4.0" in release(f"--version={number}").stderr


def test_a_first_release_takes_any_number_and_under_1_a_break_raises_the_minor(tmp_path, release):
    settle(tmp_path, {DRAFT: schema(), "specmill.toml": QUICK})
    release("--version=0.3", date=FIRST)
    settle(tmp_path, {DRAFT: BREAKING})
    assert report(release("--format=json")) == ["breaking-change"]
    release("--allow-breaking")
    assert [entry["version"] for entry in record(tmp_path)] == ["0.3.0", "0.4.0"]


def test_the_specification_alone_is_a_patch(root, release):
    page = "docs/en/specification/draft/index.md"
    settle(root, {DRAFT: schema(), page: SPECIFICATION.replace("See the", "See\nthe")})
    assert report(release("--format=json")) == ["draft-unchanged"]
    settle(
        root,
        {page: f"{SPECIFICATION}\nA client MUST retry.\n", page.replace("index.md", "flow.svg"): "<svg/>"},
    )
    assert report(release("--dry-run", "--format=json", "--version=2")) == "2.0.0"
    assert report(release("--format=json")) == "1.0.1"
    assert record(root)[-1]["revised"] == ["flow.svg", "index.md"]
    assert "- `index.md`" in next(root.glob("schema/2026*/CHANGES.md")).read_text()


@pytest.mark.parametrize(
    ("template", "tag"),
    [("schema-{date}", "schema-1.1.0-rc.2"), ("v{version}+{date}", f"v1.1.0-rc.2+{FIRST}")],
)
def test_a_candidate_is_only_a_tag_and_sets_no_floor(root, specmill, release, template, tag):
    settle(root, {"specmill.toml": f'{QUICK}[release]\ntag = "{template}"'})
    files, head = state(root)[0], git(root, "rev-parse", "HEAD")
    options = (["--version=3"], [], ["--dry-run"], [])
    names = [report(release("--candidate", "--format=json", *arguments, date=FIRST)) for arguments in options]
    assert names == ["3.0.0-rc.1", "1.1.0-rc.1", "1.1.0-rc.2", "1.1.0-rc.2"]
    assert (state(root)[0], git(root, "rev-parse", "HEAD", f"{tag}^{{}}").split()) == (files, [head, head])
    settle(root, {DRAFT: schema() | {"description": "Work."}})
    for name in ("1.1.0-rc.2", tag):
        assert json.loads(specmill("diff", "1.0.0", name, "--format=json").stdout)["bump"] == "minor"
    assert report(release("--format=json")) == "1.0.1"


WAIVER = '[[diff.accept]]\nrule = "required-added"\ntype = "Job"\nreason = """All\n[send] it"""\n'


def test_a_waiver_holds_for_one_release(root, specmill, release):
    others = f"\ufeff# Ours\r\n{QUICK}[release]\r\n\r\n"
    settle(root, {"specmill.toml": others + WAIVER, DRAFT: schema(required=("id", "a")), EXAMPLE: FULL})
    assert report(release("--candidate", "--format=json")) == "1.1.0-rc.1"
    assert report(release("--format=json")) == "1.1.0"
    assert (root / "specmill.toml").read_bytes().decode() == others.removesuffix("\r\n")
    assert "[send] it" in next(root.glob("schema/2026*/changes.json")).read_text()
    assert not git(root, "status", "--porcelain")
    later = specmill("diff", "1.0.0", git(root, "describe", "--exclude=*rc*"), "--fail-on=major")
    assert (later.exit_code, "[send] it" in later.stdout) == (0, True)
    settle(root, {DRAFT: schema(required=("id", "a", "b"))})
    assert report(release("--format=json", date="2027-01-01")) == ["breaking-change"]


def test_a_kept_waiver_outlasts_the_release(root, release):
    settings = f"{QUICK}{WAIVER}keep = true\n"
    for date, required, number in (("2026-06-01", "a", "1.1.0"), ("2027-01-01", "ab", "1.2.0")):
        settle(root, {"specmill.toml": settings, DRAFT: schema(required=("id", *required)), EXAMPLE: FULL})
        assert report(release("--format=json", date=date)) == number
        assert (root / "specmill.toml").read_text() == settings


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"[diff]\n\n# Why\n{WAIVER}\n{WAIVER}\n# The site\n[site]\n", "[diff]\n\n# The site\n[site]\n"),
        (
            '[diff]\naccept = [\n  {rule = "a"},\n]\nunstable = ["accept"]\n',
            '[diff]\nunstable = ["accept"]\n',
        ),
        ('diff.accept = [{rule = "a"}]\n[site]\naccept = 1\n', "[site]\naccept = 1\n"),
        (f"{WAIVER}\n# Ours\n{WAIVER}keep = true\n{WAIVER}keep = false\n", f"# Ours\n{WAIVER}keep = true\n"),
    ],
)
def test_only_the_waivers_leave_the_settings(text, left):
    assert without_waivers(text) == left
