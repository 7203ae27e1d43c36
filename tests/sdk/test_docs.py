"""Runs the samples of the guide and the README as a reader would, and the demo."""

import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import venv
from contextlib import ExitStack, chdir, closing
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.sdk.support import free_port, server_process
from tests.support import PROJECT, commit_all

GUIDE, SDK = PROJECT / "docs/en/sdk", PROJECT / "tools/sdk"
ENVIRONMENT = {"SHOP_KEY": "s3cret"}


def follow(pages, folder, python):
    """Saves each file, starts each server, runs all else, and returns what was printed."""
    ports = {"8000": str(free_port()), "8100": str(free_port())}
    program, printed = str(Path(python).with_name("skill-sharing")), ""

    def run(*line):
        done = subprocess.run(line, cwd=folder, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    with ExitStack() as servers:
        for page in pages:
            text = re.sub(
                r"(?<=127\.0\.0\.1:)\d+", lambda port: ports[port[0]], page.read_text(encoding="utf-8")
            )
            script, file_name = "", None
            for token in MarkdownIt().parse(text):
                if token.type == "inline":
                    file_name = re.match(r"Save this as `(.+?)`", token.content)
                elif token.info == "python" and file_name:
                    (folder / file_name[1]).write_text(token.content)
                elif token.info == "python":
                    script += token.content
                elif token.info == "sh":
                    for first, *rest in map(shlex.split, token.content.splitlines()):
                        if rest[0] in ("serve", "registry"):
                            line = [program, *rest, "--port", ports["8000" if rest[0] == "serve" else "8100"]]
                            servers.enter_context(server_process(line, folder, ENVIRONMENT))
                        elif first == "sqlite3":
                            with chdir(folder), closing(sqlite3.connect(rest[0])) as database:
                                database.execute(rest[1])
                        elif first != "pip":
                            printed += run(program, *rest)
            printed += run(python, "-c", script)
    return printed


def test_the_first_page(tmp_path):
    assert '"Hello, world!"' in follow([GUIDE / "index.md"], tmp_path, sys.executable)


def test_providing_consuming_and_the_registry(tmp_path):
    pages = [GUIDE / f"{name}.md" for name in ("providing", "consuming", "registry")]
    printed = follow(pages, tmp_path, sys.executable)
    assert "accepted\n" in printed and "book-table  1.0.0  task  restricted" in printed
    assert (tmp_path / "backup.db").stat().st_size


def test_the_demo(tmp_path):
    done = subprocess.run(
        [sys.executable, SDK / "examples/demo.py"], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0 and '"greeting": "こんにちは、世界さん！"' in done.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_quick_start_in_a_new_environment(tmp_path, source):
    repository, folder, python = tmp_path / "repository", tmp_path / "user", tmp_path / "venv/bin/python"
    shutil.copytree(SDK, repository / "tools/sdk", ignore=shutil.ignore_patterns("__pycache__"))
    if source == "git":
        commit_all(repository)
        requirement = f"skill-sharing[server] @ git+file://localhost{repository}#subdirectory=tools/sdk"
    else:
        build = [
            sys.executable,
            "-m",
            "build",
            "--no-isolation",
            "--outdir",
            tmp_path,
            repository / "tools/sdk",
        ]
        subprocess.run(build, check=True, capture_output=True)
        requirement = f"{next(tmp_path.glob('*.whl'))}[server]"
    venv.create(tmp_path / "venv", symlinks=True)
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-compile", requirement],
        check=True,
    )
    assert not list(tmp_path.glob("venv/lib/*/site-packages/mkdocs*"))
    folder.mkdir()
    assert '"Hello, world!"' in follow([SDK / "README.md"], folder, python)
