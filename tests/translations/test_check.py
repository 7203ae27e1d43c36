import pytest

from tests.support import read_tree, write_tree
from tests.translations.samples import PAGE, SOURCE, checked, edit


def check(root):
    return [(finding.level, finding.rule, finding.line) for finding in checked(root)]


def schema(kind):
    return {"$defs": {"Retry": {"properties": {"attempts": {"type": kind}}}}}


def example(info, value):
    return f'# Calls\n\n```{info}\n{{\n  "attempts": {value}\n}}\n```\n'


SCHEMAS = {"schema/2025-01-01/schema.json": schema("string"), "schema/draft/schema.json": schema("integer")}


def test_states_fail_only_as_the_settings_demand(unmarked):
    edit(unmarked, SOURCE, "megabyte", "kilobyte")
    before = read_tree(unmarked)
    assert check(unmarked) == []
    assert read_tree(unmarked) == before
    write_tree(unmarked, {"specmill.toml": '[translations]\nfail-on = ["outdated", "missing"]'})
    assert check(unmarked) == [("error", "translation-outdated", 1)]


def test_structural_errors_always_fail(unmarked):
    edit(unmarked, PAGE, "- 100", "-100")
    assert check(unmarked) == [("error", "list-item-missing", 11)]


def test_a_repo_without_docs_passes(tmp_path):
    assert check(write_tree(tmp_path, SCHEMAS)) == []


@pytest.mark.parametrize(
    ("folder", "info", "value", "expected"),
    [
        ("specification/draft", "json Retry", "3", []),
        ("specification/draft", "json Retry", '"3"', [("error", "example-invalid", 5)]),
        ("specification/2025-01-01", "json Retry", '"3"', []),
        ("specification/2025-06-01", "json type=Retry", "3", [("error", "example-invalid", 5)]),
        ("sdk", 'json title="Retry"', '"3"', [("error", "example-invalid", 5)]),
        ("sdk", '{ .json type="retry" }', '"3"', [("error", "example-invalid", 5)]),
        ("sdk", "json Retry", "3,\n  b", [("error", "example-invalid", 6)]),
        ("sdk", "json Retry invalid", '"3"', []),
        ("sdk", "json Retry invalid", "3", [("error", "example-accepted", 3)]),
        ("sdk", "json type=Rerun", "3", [("error", "example-type-unknown", 3)]),
        ("sdk", "json Retryy", "3", [("warning", "example-type-unknown", 3)]),
        ("sdk", 'json title="config.json" hl_lines="2"', "...", []),
        ("sdk", "json", '"3"', []),
    ],
)
def test_typed_examples(tmp_path, folder, info, value, expected):
    write_tree(tmp_path, SCHEMAS | {f"docs/en/{folder}/a.md": example(info, value)})
    assert check(tmp_path) == expected


def test_a_translated_example_is_an_error_unless_its_source_has_moved_on(tmp_path, specmill):
    english = example("json Retry", "3")
    write_tree(
        tmp_path, SCHEMAS | {"docs/en/a.md": english, "docs/ja/a.md": english.replace("Calls", "呼出")}
    )
    specmill("translations", "mark", "docs/ja")
    write_tree(tmp_path, {"schema/draft/schema.json": schema("string")})
    assert [level for level, _, _ in check(tmp_path)] == ["error", "error"]
    edit(tmp_path, "docs/en/a.md", "3", '"3"')
    assert [level for level, _, _ in check(tmp_path)] == ["warning"]
