"""Specmill as another repo gets it: installed outside the checkout, and used from init to publish.

With CI set, pip installs the dependencies too. Otherwise they are borrowed, so that no network is needed.
"""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support import PROJECT, commit_all, git, write_tree


def run(*command, cwd=None):
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MAKEFLAGS")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def install(wheel, folder):
    venv.create(folder, with_pip=True)
    borrowed = [] if os.environ.get("CI") else ["--no-deps", "--no-index"]
    run(folder / "bin/python", "-m", "pip", "install", "--no-compile", *borrowed, wheel)
    if borrowed:
        packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        write_tree(packages, {"borrowed.pth": sysconfig.get_path("purelib")})
    assert run(folder / "bin/python", "-c", "import specmill; print(specmill.__file__)").startswith(
        str(folder)
    )
    return folder / "bin/specmill"


def from_init_to_publish(specmill, root, remote):
    run(specmill, "init", cwd=root)
    run(specmill, "generate", cwd=root)
    commit_all(root)
    if not (root / "schema/releases.json").exists():
        run(specmill, "diff", cwd=root)
        assert "Released 1.0.0" in run(specmill, "release", "--date", "2030-01-01", cwd=root)

    draft = json.loads((root / "schema/draft/schema.json").read_text())
    draft["$defs" if "$defs" in draft else "definitions"]["Postscript"] = {"type": "string"}
    write_tree(root, {"schema/draft/schema.json": draft})
    run(specmill, "generate", cwd=root)
    assert json.loads(run(specmill, "diff", "--format=json", cwd=root))["bump"] == "minor"
    commit_all(root)
    assert "Released 1.1.0" in run(specmill, "release", "--date", "2030-02-01", cwd=root)
    assert "pages" in json.loads(run(specmill, "translations", "status", "--format=json", cwd=root))

    git(root, "init", "--bare", remote)
    git(root, "remote", "add", "origin", remote)
    run(specmill, "site", "publish", "--push", cwd=root)
    assert "Postscript" in git(remote, "show", "gh-pages:schema/2030-02-01/index.html")
    assert not git(root, "status", "--porcelain")


def test_from_a_wheel_in_an_empty_folder(tmp_path, program):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, PROJECT)
    (wheel,) = tmp_path.glob("*.whl")
    specmill = install(wheel, tmp_path / "venv")
    (root := tmp_path / "protocol").mkdir()
    from_init_to_publish(specmill, root, tmp_path / "remote.git")
    assert wheel.as_uri() in (root / "specmill-requirements.txt").read_text()
    run(program("make"), "all", "check", f"SPECMILL={specmill}", cwd=root)
    assert not git(root, "status", "--porcelain")
