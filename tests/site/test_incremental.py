"""After any edits, and any damage, a build gives what one without a cache gives.

SITE_SEEDS=24 runs more seeds, on every layout and with fewer edits between two comparisons.
"""

import os
import random

import pytest

from specmill.docs.tree import read_tree
from specmill.repo.docs_layout import docs_layout
from specmill.repo.root import Repo
from specmill.site.output import MANIFEST
from tests.site.repos import PAGES, PIXEL, SCHEMAS, assert_same_as_clean, build, mark, schema
from tests.support import commit_all, git, write_tree

LAYOUTS = [
    ("docs/{lang}", "schema/{version}/schema.json"),
    ("pages", "api/schema.json"),
    ("docs/{lang}/docs", "v{version}/*.json"),
    ("docs/{lang}", "schema/courier-{version}.json"),
]


class Edits:
    """Each public method is one thing that may happen between two builds."""

    def __init__(self, root, chance, docs, schemas):
        self.root, self.chance, self.schemas = root, chance, schemas
        self.settings = f'[docs]\nfolder = "{docs}"\n[schema]\nfiles = "{schemas}"\n'
        write_tree(root, {"specmill.toml": self.settings, ".gitignore": "/site/\n"})
        (root / docs.partition("/")[0]).mkdir()
        self.layout = docs_layout(Repo(root))
        for name, content in PAGES.items():
            self._write(*name.split("/", 2)[1:], content)
        self.shared = (root / schemas.partition("{")[0]).parent / "common/defs.json"
        if schemas.startswith("schema/"):
            self.shared = root / "schema/common/defs.json"
        self._append(self._path("en", "index.md"), "[Licence](/LICENSE)")
        self.change_shared_schema()
        self._write_schema("draft")
        commit_all(root)

    def _path(self, spelling, name):
        is_unmarked = spelling == "en" and self.layout.top == "pages"
        return self.layout.path("" if is_unmarked else spelling, name)

    def _write(self, spelling, name, content):
        write_tree(self.root, {self._path(spelling, name): content})

    def _pages(self, tag=None):
        pages = read_tree(Repo(self.root, saves_cache=False)).pages
        return [
            page.path for language in pages if tag in (language, None) for page in pages[language].values()
        ]

    def _page(self, tag=None):
        return self.chance.choice(self._pages(tag))

    def _word(self):
        return f"word{self.chance.randrange(1000)}"

    def _append(self, path, addition):
        path.write_text(f"{path.read_text()}\n{addition}\n")

    def _replace(self, path, old, new):
        path.write_text(path.read_text().replace(old, new, 1))

    def _schema_path(self, version):
        return self.root / self.schemas.format(version=version).replace("*", "courier")

    def _write_schema(self, version):
        path = self._schema_path(version)
        shared = {"$ref": f"{os.path.relpath(self.shared, path.parent)}#/$defs/Stamp"}
        write_tree(self.root, {path: schema(stamp=shared, **{self._word(): {"type": "string"}})})

    def edit(self):
        self._append(self._page(), self._word())

    def edit_source(self):
        self._append(self._page("en"), self._word())

    def add_heading(self):
        self._append(self._page(), f"## {self._word()}")

    def rename_heading(self):
        self._replace(self._page("en"), "\n## ", f"\n## {self._word()} ")

    def retitle(self):
        self._replace(self._page(), "# ", f"# {self._word()} ")

    def add_link(self):
        path = self._page()
        self._append(path, f"[a]({os.path.relpath(self._page(), path.parent)}#layers)")

    def add_page(self):
        names = (
            "guide/03-x.md",
            "index.md",
            f"{self._word()}/a.md",
            "guide/README.md",
            "specification/1.1/a.md",
        )
        self._write(self.chance.choice(("en", "ja", "ko")), self.chance.choice(names), f"# {self._word()}\n")

    def break_page(self):
        self._replace(self._page(), "", "---\ntitle: [\n---\n")

    def rename(self):
        path = self._page()
        path.rename(path.with_name(f"{path.name[:2]}-{self._word()}{''.join(path.suffixes)}"))

    def delete(self):
        self._page().unlink()

    def ignore_page(self):
        name = self._page().relative_to(self.root)
        git(self.root, "rm", "-qf", "--cached", "--ignore-unmatch", name)
        self._append(self.root / ".git/info/exclude", f"/{name}")

    def mark_all(self):
        mark(self.root, *(path.relative_to(self.root).as_posix() for path in self._pages("ja")))

    def commit(self):
        commit_all(self.root)

    def change_image(self):
        image = PIXEL.replace("/>", self.chance.choice((f' id="{self._word()}"/>', ' onload="run()"/>')))
        self._write(self.chance.choice(("en", "ja")), "img/map.svg", image)

    def change_linked_file(self):
        path = self.root / "LICENSE"
        path.unlink() if path.exists() else path.touch()

    def change_draft(self):
        self._write_schema("draft")

    def add_version(self):
        version = self.chance.choice(("1.9", "1.10", "2.0-rc.1"))
        self._write_schema(version)
        if "{version}" not in self.schemas:
            commit_all(self.root)
            git(self.root, "tag", "-f", f"v{version}")

    add_another_version = add_version

    def change_shared_schema(self):
        write_tree(
            self.root, {self.shared: {"$defs": {"Stamp": {"description": self._word(), "type": "string"}}}}
        )

    def rename_shared_schema(self):
        self.shared.rename(self.shared.with_name("other.json"))

    def add_example(self):
        folder = Repo(self.root).layout.draft.examples
        write_tree(folder, {f"Parcel/{self._word()}.json": {"weight": self.chance.randrange(1, 99)}})

    def translate_schema(self):
        self._write("ja", "schema.po", f'msgid "In grams."\nmsgstr "{self._word()}"\n')

    def translate_site(self):
        self._write("ja", "site.po", f'msgid "Home"\nmsgstr "{self._word()}"\n')

    def change_settings(self):
        write_tree(
            self.root, {"mkdocs.yml": f"site_name: A\nsite_url: https://example.org/{self._word()}/\n"}
        )

    def exempt(self):
        write_tree(
            self.root, {"specmill.toml": f'{self.settings}[translations]\nuntranslated = ["guide/03-*"]\n'}
        )

    def damage_output(self):
        files = sorted(
            path for path in self.root.glob("site/**/*") if path.is_file() and path.name != MANIFEST
        )
        self.chance.choice(files).write_text("damaged")
        self.chance.choice(files).unlink()

    def damage_cache(self):
        """Mostly in ways that leave an entry well formed."""
        files = sorted(path for path in self.root.glob(".specmill-cache/*/**/*") if path.is_file())
        for path in self.chance.sample(files, len(files) // 2):
            data, other = path.read_bytes(), self.chance.choice(files).read_bytes()
            altered = data.replace(b"word", b"ward").replace(b"Design", b"Dezign")
            path.write_bytes(self.chance.choice((altered, altered, other, data[: len(data) // 2])))
        self.retitle()


def test_workers_build_what_one_process_does(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("specmill.core.workers.MAX_WORKERS", 2)
        built = build(tmp_path / "repo", PAGES | SCHEMAS)
    assert_same_as_clean(tmp_path / "repo", built)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SITE_SEEDS", "2"))))
def test_random_edits_give_what_a_clean_build_gives(tmp_path, seed):
    root, chance = tmp_path / "repo", random.Random(seed)
    edits = Edits(root, chance, *LAYOUTS[seed % len(LAYOUTS)])
    build(root)
    names = [name for name in vars(Edits) if not name.startswith("_")]
    at_a_time = 4 if seed < 2 else 1
    for number, name in enumerate(chance.sample(names, len(names)), 1):
        print(name)
        getattr(edits, name)()
        if number % at_a_time == 0 or number == len(names):
            assert_same_as_clean(root, build(root))
