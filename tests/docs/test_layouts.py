import unicodedata

import pytest

from specmill.core.findings import SpecmillError
from specmill.docs.languages import Language, canonical_tag
from specmill.docs.links import Links
from specmill.docs.names import schema_for, specification_versions
from specmill.docs.tree import read_tree
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from tests.support import commit_all, write_tree

NAMES = ("index.md", "guide/a.md", "guide/map.svg", "schema.po")
I18N = "plugins:\n- i18n: {{{0}languages: [{{locale: en, default: true}}, {{locale: fr}}]}}\n"
SUFFIXES = {"specmill.toml": 'docs.folder = "docs"'}
LAYOUTS = {
    "folders": ({}, "docs/en/{0}.{1}", "docs/fr/{0}.{1}"),
    "base at the top": ({}, "docs/{0}.{1}", "docs/fr/{0}.{1}"),
    "deeper": ({"specmill.toml": 'docs.folder = "w/{lang}/docs/"'}, "w/en/docs/{0}.{1}", "w/fr/docs/{0}.{1}"),
    "suffixes": (SUFFIXES, "docs/{0}.{1}", "docs/{0}.fr.{1}"),
    "all suffixed": (SUFFIXES, "docs/{0}.en.{1}", "docs/{0}.fr.{1}"),
    "mkdocs suffixes": ({"mkdocs.yml": "docs_dir: ./w/\n" + I18N.format("")}, "w/{0}.{1}", "w/{0}.fr.{1}"),
    "mkdocs folders": (
        {"mkdocs.yml": I18N.format("docs_structure: folder, ")},
        "docs/en/{0}.{1}",
        "docs/fr/{0}.{1}",
    ),
    "only named": ({"mkdocs.yml": I18N.format("")}, "docs/en/{0}.{1}", "docs/fr/{0}.{1}"),
    "english docs_dir": ({"mkdocs.yaml": "docs_dir: w/en/src"}, "w/en/src/{0}.{1}", "w/fr/src/{0}.{1}"),
}


def tree_of(root, files):
    return read_tree(Repo(write_tree(root, files), saves_cache=False))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_docs(tmp_path, layout):
    settings, english, french = LAYOUTS[layout]
    files = {pattern.format(*name.split(".")): "# A\n" for pattern in (english, french) for name in NAMES}
    tree = tree_of(tmp_path, files | settings | {english.format("b", "md"): "# B\n"})
    (language,) = tree.languages.others
    assert tree.findings == []
    assert [(page.name, page.source, page.address) for page in tree.pages["fr"].values()] == [
        ("guide/a.md", "guide/a.md", "guide/a"),
        ("index.md", "index.md", ""),
    ]
    assert [list(tree.files[tag]) for tag in ("en", "fr")] == [["guide/map.svg"]] * 2
    assert tree.catalogs["fr", "schema.po"] == tmp_path / french.format("schema", "po")
    assert tree.path_of(language, "b.md") == tmp_path / french.format("b", "md")
    assert tree.locate(tmp_path / french.format("b", "md")) == (language, "b.md")
    assert tree.locate(tmp_path / french.replace("fr", "it").format("b", "md")) == (
        Language("it", "it"),
        "b.md",
    )
    assert tree.locate(tmp_path / english.format("b", "md")) == (tree.languages.base, "b.md")
    assert tree.source_index.named(english.format("b", "md"), language, "guide/x.md") == "b.md"
    links, page = Links(tree), tree.pages["fr"]["guide/a.md"]
    for written, expected in {
        "../b.md": ("page", "b.md", "fr"),
        "../../b/": ("page", "b.md", "fr"),
        "map.svg": ("file", "guide/map.svg", "fr"),
        "/fr/": ("page", "index.md", "fr"),
        "/en/guide/a/": ("page", "guide/a.md", "en"),
        "/fr/guide/": ("generated", "guide", "fr"),
    }.items():
        target = links.resolve(page, written)
        assert (target.kind, target.name, target.language) == expected, written


@pytest.mark.parametrize(
    ("names", "settings", "languages", "findings"),
    [
        ("", {}, "en", []),
        ("docs/a.md docs/a.fr.md", {}, "en", ["language-misread"]),
        ("docs/en/a.md docs/en/b.pt-BR.md docs/ja/a.ja.md", {}, "en ja", ["language-misread"]),
        ("docs/node.js.md docs/what.is.md docs/a.md docs/a.ts.md docs/v1.2.md docs/x.fr.png", {}, "en", []),
        (
            "docs/a.md docs/a.it.md docs/a.zh_CN.md docs/b.zh-cn.md docs/schema.ko.po",
            SUFFIXES,
            "en it ko zh-CN",
            [],
        ),
        (
            "docs/a.md docs/a.de.md docs/b.md docs/b.ml.md docs/a.tl.md docs/a.ts.md",
            SUFFIXES,
            "en de ml tl",
            [],
        ),
        ("docs/a.md docs/a.ml.md", SUFFIXES, "en", []),
        ("docs/a.md docs/a.ml.md docs/schema.ml.po", SUFFIXES, "en ml", []),
        ("docs/a.md docs/a.de.md docs/a.ml.md docs/a.ml.de.md docs/b.kde.md", SUFFIXES, "en de", []),
        ("docs/a.md docs/a.en.md", SUFFIXES, "en", ["page-twice"]),
        ("docs/en/a.md docs/ja/a.md", SUFFIXES, "en", ["language-misread"]),
        ("docs/en/a.md docs/ca-valencia/a.md docs/no-cache/b.md docs/sh/c.md", {}, "en ca-valencia", []),
        ("docs/en/a.md docs/it/.gitkeep", {}, "en it", []),
        (f"docs/é.md docs/{unicodedata.normalize('NFD', 'é')}.md", {}, "en", ["page-twice"]),
        ("docs/a.md docs/a.en.md", {"mkdocs.yml": I18N.format("").replace("en", "de")}, "de en fr", []),
    ],
)
def test_which_languages_there_are(tmp_path, names, settings, languages, findings):
    tree = tree_of(tmp_path, dict.fromkeys(names.split(), "# A\n") | settings)
    assert (" ".join(tree.pages), [finding.rule for finding in tree.findings]) == (languages, findings)


def test_what_lies_beside_a_deeper_root_is_no_part_of_the_docs(tmp_path):
    names = ("w/en/docs/a.md", "w/en/people.yml", "w/de/docs/a.md", "w/de/prompt.md", "w/notes.txt")
    tree = tree_of(tmp_path, dict.fromkeys(names, "# A\n") | LAYOUTS["deeper"][0])
    assert (list(tree.pages["de"]), tree.files, tree.shared) == (["a.md"], {"en": {}, "de": {}}, {})


def test_an_ignored_page_is_not_read_unless_it_is_included(tmp_path):
    files = dict.fromkeys(("docs/a.md", "docs/api/b.md", "docs/c.local.md"), "# A\n")
    commit_all(write_tree(tmp_path, files | {".gitignore": "api/\n*.local.md\n"}))
    tree = tree_of(tmp_path, {"specmill.toml": 'site.include-ignored = ["docs/api/"]'})
    assert (list(tree.sources), tree.ignored_pages) == (["a.md", "api/b.md"], [tmp_path / "docs/c.local.md"])


@pytest.mark.parametrize(
    ("settings", "mkdocs_yml", "words"),
    [
        ('docs.folder = "."', "", "a folder of their own"),
        ('docs.folder = "../docs"', "", "inside the repo"),
        ('docs.folder = "docs-{lang}"', "", "whole name of a folder"),
        ('docs.folder = "w/{lang}"', "docs_dir: docs", "`docs_dir: docs` contradicts"),
        ('docs.folder = "docs"', I18N.format("docs_structure: folder, "), "contradicts"),
        ('translations.base = "fr"', I18N.format(""), "contradicts"),
        ("", "docs_dir: dosc", "dosc/, which does not exist"),
        ("", "INHERIT: mkdocs.yml", "inherits from itself"),
        ("", "INHERIT: gone.yml", "does not exist"),
        ("", "a: b\n\tc", "mkdocs.yml:2: Not YAML"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(tmp_path, settings, mkdocs_yml, words):
    with pytest.raises(SpecmillError, match=words):
        tree_of(tmp_path, {"specmill.toml": settings, "mkdocs.yml": mkdocs_yml, "docs/a.md": ""})


def test_mkdocs_yml_is_read_as_mkdocs_reads_it_but_runs_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("ADDRESS", "https://example.org/")
    mkdocs_yml = '\ufeff"INHERIT": up/base.yml\r\nsite_url: !ENV ADDRESS\r\ntheme: {font: false}\r\n'
    base = "docs_dir: >-\n  pages\ntheme: {name: material}\nx: !!python/object/apply:os.mkdir [made]\n"
    monkeypatch.chdir(write_tree(tmp_path, {"mkdocs.yml": mkdocs_yml, "up/base.yml": base}))
    mkdocs = read_mkdocs_yml(tmp_path)
    assert (mkdocs.text("site_url"), mkdocs.text("docs_dir")) == ("https://example.org/", "pages")
    assert mkdocs.settings["theme"] == {"name": "material", "font": False}
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("spelling", "tag", "script", "direction"),
    [
        ("CA_Valencia", "ca-valencia", "Latn", "ltr"),
        ("de-ch-1996", "de-CH-1996", "Latn", "ltr"),
        ("zh_hk", "zh-HK", "Hant", "ltr"),
        ("ps", "ps", "Arab", "rtl"),
        ("dv", "dv", "Thaa", "rtl"),
        ("pa-pk", "pa-PK", "Arab", "rtl"),
        ("tr-arab", "tr-Arab", "Arab", "rtl"),
        ("ar-latn", "ar-Latn", "Latn", "ltr"),
    ],
)
def test_a_tag_gives_the_script_and_the_direction(spelling, tag, script, direction):
    language = Language(canonical_tag(spelling), spelling)
    assert (language.tag, language.script, language.direction) == (tag, script, direction)


def test_versions_of_the_specification_sort_as_versions_and_find_their_schema(tmp_path):
    repo = Repo(write_tree(tmp_path, {f"schema/{name}/schema.json": {} for name in ("1.9", "1.10", "draft")}))
    folders = ("draft", "v1.10", "1.11", "1.9.5", "1.0", "notes")
    assert specification_versions(repo, [f"specification/{name}/a.md" for name in folders]) == [
        *("1.0", "1.9.5", "v1.10", "1.11", "draft")
    ]
    names = [version and version.name for version in (schema_for(repo, name) for name in folders)]
    assert names == ["draft", "1.10", "1.10", "1.9", None, "draft"]
