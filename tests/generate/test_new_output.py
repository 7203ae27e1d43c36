"""Adds an output to a copy of specmill, by the two steps that `generate/targets/__init__.py` gives."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import PROJECT, write_tree

TARGET = """
def render(context):
    types = "".join(f"type {name} any\\n" for name in context.model.definitions)
    return f"// {context.marker}\\n\\npackage models\\n\\n{types}"
"""
SCHEMA = {"schema/draft/schema.json": {"title": "Order", "type": "object"}}
OUTPUT = "schema/draft/models.toy"


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(PROJECT / "tools/specmill", folder / "specmill")
    settings = (package / "repo/settings.py").read_text(encoding="utf-8")
    settings = settings.replace("# Add a new output here.", '"toy": "models.toy",')
    write_tree(package, {"generate/targets/toy.py": TARGET, "repo/settings.py": settings})
    return folder


@pytest.fixture
def run(extended, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "specmill", *arguments]
        environment = os.environ | {"PYTHONPATH": str(extended)}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_a_new_output_is_off_by_default(run, tmp_path):
    write_tree(tmp_path, SCHEMA)
    written = json.loads(run("generate", "--format=json").stdout)["written"]
    assert written == [f"schema/draft/{name}" for name in ("schema.ts", "schema.mdx", "models.py")]
    assert run("check").returncode == 0


def test_a_repo_that_names_it_gets_it_written_copied_and_checked(run, tmp_path):
    copy = 'copies = [{version = "draft", to = "sdk", files = ["models.toy"]}]'
    write_tree(tmp_path, SCHEMA | {"specmill.toml": f'[generate]\noutputs = ["toy"]\n{copy}'})
    assert json.loads(run("generate", "--format=json").stdout)["written"] == [OUTPUT, "sdk/models.toy"]
    assert "type Order any" in (tmp_path / OUTPUT).read_text()
    write_tree(tmp_path, {"schema/draft/schema.json": {"title": "Refund"}})
    assert "output-stale" in run("generate", "--check").stdout
    assert run("generate").returncode == 0


def test_init_does_not_turn_it_on_when_it_turns_another_off(run, tmp_path):
    write_tree(tmp_path, SCHEMA | {"schema/draft/models.py": "# Mine"})
    run("init", "--source", str(PROJECT))
    assert 'outputs = ["typescript", "mdx"]' in (tmp_path / "specmill.toml").read_text()


@pytest.mark.parametrize("is_on", [False, True])
def test_the_site_serves_it_only_where_it_is_on(run, tmp_path, is_on):
    # In the default layout the site serves all of schema/, whatever is in it.
    settings = '[schema]\nfiles = "order.json"\n' + ('[generate]\noutputs = ["toy"]' if is_on else "")
    files = {"specmill.toml": settings, "order.json": {"title": "Order"}, "docs/en/index.md": "# Home\n"}
    write_tree(tmp_path, files | ({} if is_on else {"generated/draft/models.toy": "Mine"}))
    assert run("site", "build").returncode == 0
    assert any((tmp_path / "site").rglob("models.toy")) == is_on
