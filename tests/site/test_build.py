import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from specmill.core.cache import code_digest
from specmill.core.findings import SpecmillError
from specmill.site.npm import MERMAID
from specmill.site.output import MANIFEST
from tests.site.repos import (
    GUIDE,
    PAGES,
    PIXEL,
    SCHEMAS,
    SPECIFICATIONS,
    article,
    assert_same_as_clean,
    build,
    mark,
    text,
)
from tests.support import read_tree, write_tree

SMALL = PAGES | {"docs/en/index.md": "# Courier\n\n[Licence](../../LICENSE)\n"}
CONFIG = "site_name: Courier\ntheme: material\nplugins: [specmill]\n"


def test_only_what_changed_is_built(tmp_path):
    write_tree(tmp_path, SMALL)
    mark(tmp_path, "docs/ja/guide/01-はじめに.md")
    first = build(tmp_path)
    assert first.written == first.pages

    def rewritten(files):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("site/**/index.html")}
        build(tmp_path, files)
        changed = (path for path in before if path.stat().st_mtime_ns != before[path])
        return {
            path.parent.relative_to(tmp_path / "site").as_posix()
            for path in changed
            if "translations" not in path.parts
        }

    assert rewritten({}) == set()
    assert rewritten({"docs/ja/guide/notes.md": "# 訳注\n\n別の文。\n"}) == {"ja/guide/notes"}
    edited = {"docs/en/guide/01-start.md": GUIDE.replace("Wait", "Pause")}
    assert rewritten(edited) == {"guide/01-start", "ja/guide/01-start", "zh-CN/guide/01-start"}
    assert rewritten({"docs/ja/img/map.svg": PIXEL}) == {"ja/guide/01-start"}
    assert {name[:2] for name in rewritten({"docs/ja/guide/03-質問.md": "# 質問\n"})} == {"ja"}
    assert build(tmp_path, clean=True).written == first.pages


def test_a_new_library_version_builds_everything(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write_tree(tmp_path / "lib", {"some-1.0.dist-info/METADATA": "Name: some"}))
    build(tmp_path, SMALL)
    (tmp_path / "lib/some-1.0.dist-info").rename(tmp_path / "lib/some-1.1.dist-info")
    code_digest.cache_clear()
    outcome = build(tmp_path)
    code_digest.cache_clear()
    assert outcome.written == outcome.pages


def test_inherited_settings_variables_and_overrides_count(tmp_path, monkeypatch):
    config = "INHERIT: base.yml\nsite_name: !ENV [SITE_NAME, Old]\ntheme: {name: material, custom_dir: own}\n"
    build(tmp_path, {"docs/en/index.md": "# A\n", "mkdocs.yml": config, "base.yml": "{}", "own/a.css": ""})
    monkeypatch.setenv("SITE_NAME", "Renamed")
    build(tmp_path)
    assert "Renamed" in text(tmp_path, "/")
    build(tmp_path, {"base.yml": "copyright: Ours"})
    assert "Ours" in text(tmp_path, "/")
    build(tmp_path, {"own/partials/copyright.html": "Overridden"})
    assert "Overridden" in text(tmp_path, "/")


def test_a_hook_is_run_every_time(tmp_path):
    hook = "def on_page_markdown(text, config, **_): return text + open(f'{config.docs_dir}/../note').read()"
    files = SMALL | {"mkdocs.yml": f"{CONFIG}hooks: [hook.py]\n", "hook.py": hook, "LICENSE": ""}
    for note in ("First note", "Second note"):
        assert [finding.rule for finding in build(tmp_path, files | {"note": note}).findings] == [
            "build-whole"
        ]
        assert note in article(tmp_path, "ja/guide/notes/")


def test_our_site_is_that_of_plain_mkdocs(tmp_path):
    build(tmp_path, PAGES | SCHEMAS | SPECIFICATIONS | {"mkdocs.yml": CONFIG})
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-d", "plain"]
    subprocess.run(command, cwd=tmp_path, check=True)
    ours, plain = read_tree(tmp_path / "site"), read_tree(tmp_path / "plain")
    assert [name for name in ours | plain if ours.get(name) != plain.get(name)] == []
    build(tmp_path, out=tmp_path / "plain")
    assert read_tree(tmp_path / "plain") == ours


def test_the_locale_changes_nothing(tmp_path):
    root = tmp_path / "repo"
    files = {"docs/en/café.md": "[a](café.md)\n", "docs/é.svg": PIXEL, "mkdocs.yml": "site_name: Café\n"}
    write_tree(root, SMALL | files)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run(
        [sys.executable, "-m", "specmill", "-C", root, "site", "build"], env=ascii_only, check=True
    )
    built = read_tree(root / "site")
    build(root, clean=True)
    assert [name for name, content in read_tree(root / "site").items() if built.get(name) != content] == []


def test_a_build_after_a_failed_one_is_right(tmp_path):
    root = tmp_path / "repo"
    build(root, SMALL)
    with pytest.raises(SpecmillError, match=r"02-design\.md: .*nonesuch"):
        build(
            root,
            {"docs/en/guide/02-design.md": "---\ntemplate: nonesuch.html\n---\n", "docs/en/new.md": "# B\n"},
        )
    (root / "docs/en/new.md").unlink()
    assert_same_as_clean(root, build(root, SMALL))


def test_a_build_after_a_killed_one_is_right(tmp_path):
    root = tmp_path / "repo"
    build(root, SMALL)
    write_tree(root, {f"docs/en/many/{number}.md": GUIDE for number in range(100)})
    with subprocess.Popen([sys.executable, "-m", "specmill", "-C", root, "site", "build"]) as process:
        while process.poll() is None and not (root / "site/many/20").exists():
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    shutil.rmtree(root / "docs/en/many")
    assert_same_as_clean(root, build(root))


@pytest.mark.parametrize("out", ["mine", ".", "..", "docs/en/out", "mine/notes.txt"])
def test_a_folder_that_is_not_ours_is_refused(tmp_path, specmill, out):
    before = read_tree(write_tree(tmp_path, {"docs/en/a.md": "# A\n", "mine/notes.txt": "Keep"}))
    result = specmill("site", "build", "--clean", "--out", out)
    assert (result.exit_code, read_tree(tmp_path)) == (2, before)
    assert "site-folder-refused" in result.stderr


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("plugins: [absent]", '"absent" plugin is not installed'),
        ("markdown_extensions: [pymdownx.emoji: {emoji_index: a}]", "Failed to load extension"),
        ("site_url: 'http://['", "Invalid IPv6 URL"),
        ("theme: {name: material, features: 5}", "must be a list"),
        ("nav: [", "mkdocs.yml:3"),
    ],
)
def test_a_fault_in_mkdocs_yml_is_named(tmp_path, specmill, setting, cause):
    write_tree(tmp_path, {"docs/en/a.md": "# A\n", "mkdocs.yml": f"site_name: A\n{setting}\n"})
    result = specmill("site", "build")
    assert result.exit_code == 2
    assert cause in result.stderr and 'File "' not in result.stderr


def test_only_our_own_files_are_deleted(tmp_path):
    build(tmp_path, {"docs/en/a.md": "# A\n", "docs/en/b.md": "# B\n"})
    (tmp_path / "docs/en/b.md").unlink()
    manifest = f"{text(tmp_path, MANIFEST)}../docs/en/a.md\n"
    build(tmp_path, {"site/CNAME": "example.org", f"site/{MANIFEST}": manifest}, clean=True)
    assert [(tmp_path / name).exists() for name in ("site/CNAME", "docs/en/a.md", "site/b")] == [
        True,
        True,
        False,
    ]


def test_a_version_1_manifest_is_read(tmp_path):
    manifest = "# The files that `specmill site build` wrote here, and may delete. Format 1.\nold.html\n"
    build(tmp_path, {"docs/en/a.md": "# A\n", "site/old.html": "", f"site/{MANIFEST}": manifest})
    assert not (tmp_path / "site/old.html").exists()
    with pytest.raises(SpecmillError, match="newer"):
        build(tmp_path, {f"site/{MANIFEST}": manifest.replace("Format 1", "Format 2")})


@pytest.mark.parametrize("npm", [None, "exit 1", f"tar czf mermaid-{MERMAID.version}.tgz -C $HOME package"])
def test_without_the_real_mermaid_a_diagram_shows_its_source(tmp_path, monkeypatch, npm):
    write_tree(
        tmp_path,
        {"package/dist/mermaid.min.js": "tampered", "bin/npm": f"#!/bin/sh\nPATH=/usr/bin:/bin\n{npm}\n"},
    )
    (tmp_path / "bin/npm").chmod(0o755 if npm else 0o644)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    outcome = build(tmp_path, {"docs/en/index.md": "```mermaid\ngraph LR\n  a --> b\n```\n"})
    assert [(finding.rule, finding.level) for finding in outcome.findings] == [
        ("mermaid-unavailable", "warning")
    ]
    assert '<div class="mermaid">graph LR\n  a --&gt; b' in article(tmp_path, "/")
    assert "data-mermaid" not in text(tmp_path, "/")
