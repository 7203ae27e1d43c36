"""What mkdocs.yml and the command line say is followed, refused or named."""

import json
import re

import pytest

from tests.site.repos import FOR_GITHUB, Tags, article, build, dead_links, text
from tests.support import write_tree

SUFFIXED = {
    "pages/index.md": "# Home\n\n[More](more.md) ![Map](map.png)\n",
    "pages/index.fr.md": "# Accueil\n\n[Plus](more.md) ![Carte](map.png)\n",
    "pages/more.md": "# More\n\n[Home](/r/) [Map](/r/sitemap.xml)\n",
    "pages/hidden.md": "# Hidden\n",
    "pages/index.de.md": "# Start\n",
    "pages/index.ja.md": "# 家\n",
    "pages/theme/home.fr.html": "<script></script>",
    "pages/theme/partials/copyright.html": "Language: {{ i18n_page_locale }}",
    "pages/map.png": "English",
    "pages/map.fr.png": "French",
}
CONFIG = """site_name: A
site_url: https://o.github.io/r
theme: {name: material, custom_dir: pages/theme}
docs_dir: pages
repo_url: https://github.com/o/r
edit_uri: edit/trunk/sub/pages
exclude_docs: /hidden.md
nav: [index.md, Further: more.md]
plugins:
- i18n:
    fallback_to_default: false
    languages:
    - {locale: en, name: English, default: true}
    - {locale: fr, name: Français}
    - {locale: de, name: Deutsch, build: false}
"""


@pytest.mark.parametrize(("settings", "image"), [("", "map.png"), (FOR_GITHUB, "../fr/map.png")])
def test_a_repo_with_suffixes_needs_no_settings_of_ours(tmp_path, settings, image):
    (finding,) = build(tmp_path, SUFFIXED | {"mkdocs.yml": CONFIG, "specmill.toml": settings}).findings
    assert finding.message.endswith("de, ja.")
    pages = {
        path.parent.relative_to(tmp_path / "site").as_posix() for path in tmp_path.glob("site/**/index.html")
    }
    assert pages == {".", "more", "translations", "fr", "fr/translations"}
    assert {"../more/", image} <= set(Tags(article(tmp_path, "fr/")).values("href", "src"))
    assert "Language: fr" in text(tmp_path, "fr/")
    assert text(tmp_path, "fr/map.png") == "French" and "Further" in text(tmp_path, "/")
    # As in stock MkDocs, the menu of a language without fallbacks names the pages that it lacks.
    dead = {link for _, link in dead_links(tmp_path / "site") if not link.startswith("/r/")}
    assert dead == (set() if settings else {"../more.md", "../../more.md"})


def test_the_sitemap_and_hreflang_need_the_sites_address(tmp_path, specmill):
    write_tree(tmp_path, {"docs/en/index.md": "# A\n", "docs/fr/index.md": "# B\n"})

    def alternates(*options):
        report = json.loads(specmill("site", "build", "--format=json", *options).stdout)
        links = [
            attributes["href"]
            for tag, attributes in Tags(text(tmp_path, "/")).all
            if attributes.get("rel") == "alternate"
        ]
        return (
            links,
            (tmp_path / "site/sitemap.xml").exists(),
            [finding["rule"] for finding in report["findings"]],
        )

    root = "https://example.org/p/"
    assert alternates("--site-url", root[:-1]) == ([root, f"{root}fr/", root], True, [])
    assert alternates() == ([], False, ["site-url-unknown"])
    assert "sm-languages" in text(tmp_path, "/")
    assert specmill("site", "build", "--site-url", "/p/").exit_code == 2


def test_a_language_that_material_lacks_keeps_its_direction_and_script(tmp_path):
    expected = {
        "ps": ("rtl", "Search"),
        "ca-valencia": ("ltr", "Cerca"),
        "az-Arab": ("rtl", "Search"),
        "sr-Latn": ("ltr", "Pretraga"),
        "ckb": ("rtl", "گەڕان"),
        "en": ("ltr", "Search"),
    }
    build(tmp_path, {f"docs/{tag}/index.md": "# A\n" for tag in expected})
    for tag, (direction, word) in expected.items():
        page = text(tmp_path, "/" if tag == "en" else f"{tag}/")
        assert f'<html lang="{tag}"' in page and f'<body dir="{direction}"' in page, tag
        assert re.search('placeholder="([^"]*)"', page)[1] == word


@pytest.mark.parametrize(
    ("setting", "status", "words"),
    [
        ("site_dir: public", 0, "`site_dir` has no effect"),
        ("theme: {name: material, features: [navigation.instant]}", 0, "`navigation.instant` has no effect"),
        ("markdown_extensions: [pymdownx.b64: {base_path: .}]", 0, "`pymdownx.b64` has no effect"),
        ("plugins: {search: {lang: de}}", 0, "`search.lang` has no effect"),
        (
            "plugins: [i18n: {languages: [{locale: en, name: E, default: true, link: /en/}]}]",
            0,
            "`link: /en/`",
        ),
        ("plugins: [i18n: {build_only_locale: en, languages: [{locale: en, name: E}]}]", 2, "not supported"),
    ],
)
def test_no_setting_is_ignored_in_silence(tmp_path, specmill, setting, status, words):
    files = {"docs/a.md": "# A\n", "mkdocs.yml": f"site_name: A\n{setting}\n", "specmill.toml": FOR_GITHUB}
    write_tree(tmp_path, files)
    result = specmill("check")
    assert words in result.output and bool(result.exit_code) == bool(status)
