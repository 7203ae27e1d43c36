import json

import pytest

from tests.support import commit_all, write_tree

PAGE = "docs/de/specification/draft/index.md"
FILES = {
    "schema/draft/schema.json": {"type": "string", "description": "At most 300 letters."},
    "docs/en/specification/draft/index.md": "# Limits\n\nA name has at most 250 letters.\n",
    PAGE: "# Grenzen\n\nEin Name hat höchstens 270 Buchstaben.\n",
}


def rule(name, level, *paths):
    return f'[[rules]]\nrule = "{name}"\nlevel = "{level}"\n' + f"paths = {list(paths)}\n" * bool(paths)


@pytest.fixture
def run(tmp_path, specmill):
    write_tree(tmp_path, FILES)
    specmill("generate")

    def run(settings, *command, files=None):
        """The exit status, and the level of each rule that is reported."""
        write_tree(tmp_path, {"specmill.toml": settings, **(files or {})})
        result = specmill(*command, "--format", "json")
        report = json.loads(result.stdout)
        findings = [
            *report["findings"],
            *(finding for page in report.get("pages", ()) for finding in page["problems"]),
        ]
        return result.exit_code, {finding["rule"]: finding["level"] for finding in findings}

    return run


@pytest.mark.parametrize(
    ("settings", "level"),
    [
        ("", "error"),
        (rule("number-*", "off"), None),
        (rule("number-changed", "notice", "docs/de/**"), "notice"),
        (rule("*", "warning", "docs/fr", "./docs/de/"), "warning"),
        (rule("*", "off", "**/index.md"), None),
        (rule("*", "off", "docs/fr/**", "docs/d"), "error"),
        (rule("*", "off") + rule("number-changed", "warning"), "warning"),
        (rule("number-changed", "warning") + rule("*", "off"), None),
    ],
)
def test_the_last_match_holds_for_every_command(run, tmp_path, specmill, settings, level):
    gate = '[translations]\nrelease-requires = ["no-errors"]\n'
    run("", "translations", "status")
    for command in (
        ("check",),
        ("translations", "status", "--fail-on", "error"),
        ("translations", "mark", PAGE),
    ):
        status, levels = run(gate + settings, *command)
        assert (status, levels.get("number-changed")) == (int(level == "error"), level), command
    commit_all(tmp_path)
    assert specmill("release", "--dry-run").exit_code == int(level == "error")


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"schema/draft/examples/Root/a.json": "1"}, "type"),
        ({"docs/en/other.md": "# Other\n\n[gone](gone.md)\n"}, "link-broken"),
        (
            {"docs/de/schema.po": 'msgid "At most 300 letters."\nmsgstr "Bis zu 340 Zeichen."\n'},
            "number-changed",
        ),
        ({"docs/en/other.md": "# Other\n"}, "translation-missing"),
        ({"docs/de/stray.md": "# Allein\n"}, "orphan"),
        ({PAGE: "---\ntranslated_from: x\n---\n# Grenzen\n"}, "fingerprint-unknown"),
    ],
)
def test_any_part_of_the_check_can_be_raised_or_turned_off(run, files, name):
    start = '[translations]\nfail-on = ["missing"]\n' + rule("*", "off")
    run(start + rule(name, "notice"), "translations", "status", files=files)
    assert run(start + rule(name, "error"), "check") == (1, {name: "error"})
    assert run(start + rule(name, "warning"), "check") == (0, {name: "warning"})
    assert run(start, "check") == (0, {})


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"schema/draft/schema.json": {}}, "output-stale"),
        ({"schema/draft/schema.json": {"$ref": "#/gone"}}, "ref-dangling"),
        ({"schema/draft/examples/Root/a.json": '{"a": 1, "a": 2}'}, "json-duplicate-key"),
        ({PAGE: "# Grenzen\n\n<script>a()</script>\n"}, "active-content"),
        ({PAGE: b"\xff\xfe\xfd"}, "page-encoding"),
        ({"docs/de/glossary.po": "msgid"}, "po-invalid"),
    ],
)
def test_what_is_protected_stays_an_error(run, files, name):
    status, levels = run('[translations]\npreparing = ["de"]\n' + rule("*", "off"), "check", files=files)
    assert (status, levels[name]) == (1, "error")


def test_a_changed_release_stays_an_error(run, tmp_path, specmill):
    commit_all(write_tree(tmp_path, {"specmill.toml": rule("*", "off")}))
    assert specmill("release", "--date", "2026-01-01").exit_code == 0
    status, levels = run(rule("*", "off"), "check", files={"schema/2026-01-01/schema.json": {}})
    assert (status, levels["frozen-changed"]) == (1, "error")


def test_a_raised_rule_fails_no_language_that_is_being_prepared(run):
    assert run('[translations]\npreparing = ["de"]\n' + rule("number-*", "error"), "check")[0] == 0


def test_a_comment_is_not_unused_because_its_rule_is_off(run):
    page = f"{FILES[PAGE]}\n<!-- specmill-ignore number-changed: Umlauts count twice. -->\n"
    assert run(rule("number-changed", "off"), "check", files={PAGE: page}) == (0, {})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (rule("active-content", "warning"), "`active-content` cannot be lowered"),
        (rule("frozen-changed", "off", "schema"), "`frozen-changed` cannot be lowered"),
        (rule("a", "off") + rule("b", "quiet"), "[[rules]] number 2: Invalid enum value 'quiet'"),
        (rule("", "off"), "$.rule"),
        (rule("a", "off", "../docs"), '"../docs" is not a path in the repo'),
        (rule("a", "off") + 'paths = "docs"', "$.paths"),
        ('[[rules]]\nrule = "a"', "`level`"),
        ('[rules]\nrule = "a"', "Start each entry with [[rules]]"),
    ],
)
def test_a_bad_entry_is_named(tmp_path, specmill, settings, cause):
    write_tree(tmp_path, {**FILES, "specmill.toml": settings})
    for command in ("check",), ("translations", "status"):
        result = specmill(*command)
        assert result.exit_code and result.output.count(cause) == 1
