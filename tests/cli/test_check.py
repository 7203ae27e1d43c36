import json
import subprocess
import sys

import pytest

from tests.support import read_tree, write_tree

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
        ({"schema/draft/examples/root/Invalid/a.JSON": '"a"'}, "example-accepted"),
        ({"schema/2025-01-01/schema.json": {}}, "frozen-changed"),
        ({"docs/de/index.md": "# Start\n\nEinige Worte.\n"}, "heading-missing"),
        ({"docs/en/other.md": "# Other\n\n[gone](gone.md)\n"}, "link-broken"),
    ],
)
def test_each_part_can_fail_it_and_nothing_is_written(specmill, tmp_path, files, rule):
    write_tree(tmp_path, CLEAN)
    specmill("init", "--source", "https://git.example/specmill.git")
    specmill("generate")
    before = read_tree(write_tree(tmp_path, files))
    result = specmill("check", "--format", "json")
    errors = [each["rule"] for each in json.loads(result.stdout)["findings"] if each["level"] == "error"]
    assert (result.exit_code, errors.count(rule) > 0, bool(errors)) == (
        (1, True, True) if rule else (0, False, False)
    )
    assert read_tree(tmp_path) == before


def test_help_imports_no_heavy_library():
    script = (
        "import sys; from specmill.cli.main import main; main(['--help'], standalone_mode=False);"
        "print('heavy:', *{'git', 'jinja2', 'jsonschema', 'mkdocs', 'pydantic', 'rich'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "heavy:"
