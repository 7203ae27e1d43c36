import json
import subprocess
import sys

import pytest

from tests.support import commit_all, read_tree, write_tree

CLEAN = {
    "schema/2025-01-01/schema.json": {"type": "string"},
    "schema/draft/schema.json": {"type": "string"},
    "docs/en/index.md": "# Home\n\n## Part\n\nSome words.\n",
}


@pytest.mark.parametrize(
    ("files", "rule"),
    [
        ({}, None),
        ({"schema/draft/schema.json": {}}, "output-stale"),
        ({"schema/draft/schema.json": ""}, "file-empty"),
        ({"schema/draft/examples/Root/a.json": "1"}, "type"),
        ({"schema/draft/examples/Root/a.yaml": "1"}, "type"),
        ({"schema/draft/examples/root/Invalid/a.JSON": '"a"'}, "example-accepted"),
        ({"schema/2025-01-01/schema.json": {}}, "frozen-changed"),
        ({"docs/de/index.md": "# Start\n\nEinige Worte.\n"}, "heading-missing"),
        ({"docs/en/other.md": "# Other\n\n[gone](gone.md)\n"}, "link-broken"),
        ({"schema/orders.schema.json": {"type": "strng"}}, "schema-unread"),
        ({"schema/draft/other.yaml": "$schema: http://json-schema.org/schema#"}, "schema-unread"),
        ({"schema/package.json": {"name": "a", "type": "module"}}, None),
    ],
)
def test_each_part_can_fail_it_and_nothing_is_written(specmill, tmp_path, files, rule):
    write_tree(tmp_path, CLEAN)
    specmill("init", "--source", "https://git.example/specmill.git")
    specmill("generate")
    before = read_tree(write_tree(tmp_path, files))
    result = specmill("check", "--format", "json")
    errors = [
        finding["rule"] for finding in json.loads(result.stdout)["findings"] if finding["level"] == "error"
    ]
    assert (result.exit_code, errors.count(rule) > 0, bool(errors)) == (
        (1, True, True) if rule else (0, False, False)
    )
    assert read_tree(tmp_path) == before


SITE = "site_name: A\nplugins: [specmill]\n"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"mkdocs.yml": f"{SITE}theme: readthedocs"}, "not readthedocs"),
        ({"mkdocs.yml": f"{SITE}theme: {{name: material, icon: {{logo: material/gone}}}}"}, "material/gone"),
        (
            {"mkdocs.yml": f"{SITE}theme: {{name: material, custom_dir: own}}", "own/main.html": "{% if"},
            "template main.html",
        ),
        (
            {"mkdocs.yml": f"{SITE}hooks: [own.py]", "own.py": "def on_nav(*a, **k): raise SystemExit(0)"},
            "Exit",
        ),
        ({"docs/de/index.md": "# Start\n\n## Teil\n\nWorte.\n", "docs/de/site.po": 'msgid "'}, "site.po"),
        ({"mkdocs.yml": f"{SITE}hooks: [own.py]", "own.py": "{}[1]"}, "KeyError"),
        ({"docs/de/own.md": "---\ntemplate: gone.html\n---\n# Eigenes\n"}, "gone.html"),
        ({"docs/en/LICENSE": "Free.", "docs/en/LICENSE.md": "# Licence\n"}, "the file /LICENSE"),
        ({"schema/2025-06-01/changes.json": "{}"}, "changes.json"),
        ({"specmill.toml": "[diff]\nunstable = 1\n[generate]\noutputs = []"}, "[diff]"),
    ],
)
def test_what_fails_a_build_fails_it_whatever_the_baseline(specmill, tmp_path, files, cause):
    more = {"schema/2025-06-01/schema.json": {}, "specmill.toml": "[generate]\noutputs = []"}
    write_tree(tmp_path, CLEAN | more)
    specmill("freeze")
    write_tree(tmp_path, files)
    for command in (("check", "--write-baseline"), ("site", "build")):
        result = specmill(*command)
        assert (result.exit_code > 0, cause in result.output) == (True, True), result.output


@pytest.mark.parametrize(
    ("pattern", "strays"),
    [
        ("{version}/schema.json", ["draft/api.json", "v3/parts/a.yaml"]),
        ("api-{version}/*.json", ["api-3/a.yaml", "v4/a.json"]),
        ("api-{version}.json", ["api-3.1.yaml"]),
    ],
)
def test_at_the_root_a_schema_named_like_a_version_must_be_read(specmill, tmp_path, pattern, strays):
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    names = [pattern.replace("{version}", "2").replace("*", "a"), *strays, "tools/a.json", "other.json"]
    settings = f'[schema]\nfiles = "{pattern}"\n[generate]\noutputs = []'
    write_tree(tmp_path, dict.fromkeys(names, schema) | {"specmill.toml": settings})
    findings = json.loads(specmill("check", "--format=json").stdout)["findings"]
    assert [finding["path"] for finding in findings if finding["rule"] == "schema-unread"] == strays


def test_snippets_and_hooks_run_in_the_root_and_spoil_no_report(specmill, tmp_path):
    files = {
        "mkdocs.yml": f"{SITE}hooks: [own.py]\nmarkdown_extensions: [pymdownx.snippets]",
        "own.py": "print(open('part.md').read())",
        "part.md": "Included.",
        "docs/en/index.md": '# Home\n\n--8<-- "part.md"\n',
    }
    write_tree(tmp_path, files)
    assert json.loads(specmill("check", "--format=json").stdout)["passed"]
    assert json.loads(specmill("site", "build", "--format=json").stdout)["built"]
    assert "Included." in (tmp_path / "site/index.html").read_text()


def test_it_says_what_it_read(specmill, tmp_path):
    files = {"schema/draft/examples/Root/a.json": '"a"', "schema/old/a.schema.json": {"type": "null"}}
    settings = '[schema]\nignore = ["schema/old/"]\n[generate]\noutputs = []'
    write_tree(tmp_path, CLEAN | files | {"specmill.toml": settings})
    assert "Read 2 versions, 1 example, 1 page, 1 language." in specmill("check").stdout


def test_with_nothing_to_read_it_does_not_pass(specmill, tmp_path):
    write_tree(tmp_path, {"specmill.toml": "", "spec/a.schema.json": {"type": "string"}})
    result = specmill("check")
    assert (result.exit_code, "nothing was checked" in result.stdout) == (1, True)


def test_annotations_name_files_from_the_top_of_the_git_repo(specmill, tmp_path):
    commit_all(write_tree(tmp_path, {"spec/schema/draft/schema.json": "{"}))
    assert (
        "::error file=spec/schema/draft/schema.json,"
        in specmill("check", "--format=github", repo=tmp_path / "spec").stdout
    )


def test_help_imports_no_heavy_library():
    script = (
        "import sys; from specmill.cli.main import main; main(['--help'], standalone_mode=False);"
        "print('heavy:', *{'git', 'jinja2', 'jsonschema', 'mkdocs', 'pydantic', 'rich'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "heavy:"
