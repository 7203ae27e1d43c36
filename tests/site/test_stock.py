"""A repo's own MkDocs site is built as stock MkDocs builds it, and plugins work on either kind of docs."""

import json

import pytest

from specmill.core.findings import SpecmillError
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from tests.site.repos import FOR_GITHUB, PIXEL, Tags, article, build, dead_links, schema, search_docs, text
from tests.site.stock_check import added_pages, build_stock, differences
from tests.support import commit_all, write_tree

SITE = "site_name: Post & Co\nsite_url: https://example.org/post/\n"
THEME = "theme: {name: material, features: [navigation.instant, navigation.tabs, search.suggest]}\n"
EXTENSIONS = """markdown_extensions:
- attr_list
- pymdownx.snippets
- pymdownx.arithmatex: {generic: true}
- pymdownx.superfences:
    custom_fences:
    - {name: mermaid, class: mermaid, format: !!python/name:pymdownx.superfences.fence_code_format ''}
- toc: {separator: _, permalink: true}
"""
I18N = """- i18n:
    docs_structure: {}
    languages:
    - {{locale: en, name: English, default: true}}
    - {{locale: de, name: Deutsch, nav_translations: {{Guide: Anleitung}}}}
"""
HOOK = """
import markdown

class Calls(markdown.blockprocessors.BlockProcessor):
    def test(self, parent, block): return block.startswith(":::")
    def run(self, parent, blocks): self.parser.parseChunk(parent, "Documented " + blocks.pop(0)[4:])

class Api(markdown.Extension):
    def extendMarkdown(self, md): md.parser.blockprocessors.register(Calls(md.parser), "calls", 75)

def on_config(config): config.markdown_extensions.append(Api())
"""
FILES_HOOK = """
import pathlib
from mkdocs.structure.files import File
from mkdocs.structure.nav import Link

def on_files(files, config):
    files.remove(files.get_file_from_path("internal.md"))
    files.append(File.generated(config, "made.md", content="# Made by a plugin"))

def on_nav(nav, files, **_):
    nav.items.append(Link("Elsewhere", "https://example.com/"))
    global start
    start = files.get_file_from_path("guide/start.md").url

def on_post_build(config):
    pathlib.Path(config.site_dir, "old.txt").write_text(start)
"""
POST = "---\ndate: 2026-01-02\ncategories: [News]\n{}---\n\n# {}\n\n{}\n\n<!-- more -->\n\nThe rest.\n"
PAGES = {
    "index.md": "# Home\n\n[Start](guide/start.md#first_steps) ![Far](https://example.com/a.png)\n",
    "guide/start.md": "---\ntags: [Setup]\nstatus: new\n---\n\n# Start\n\n##First steps\n\n![Map](map.svg)\n",
    "guide/map.svg": PIXEL,
    "internal.md": "# Internal\n",
    "tags.md": "# Tags\n\n<!-- material/tags -->\n",
    "blog/index.md": "# News\n",
    "blog/posts/one.md": POST.format("", "First post", "[Start](../../guide/start.md)"),
    "blog/posts/two.md": POST.format("draft: true\n", "Merger", "Not yet."),
}
GERMAN = {
    "index.md": "# Anfang\n\n[Los](guide/start.md#erste_schritte)\n",
    "guide/start.md": "# Einstieg\n\n##Erste Schritte\n\n![Karte](map.svg)\n",
    "blog/posts/one.md": POST.format("", "Erster Beitrag", "Neu <script>steal()</script>"),
}
RICH = """# Rich

::: post.send

$$
c
=
a
$$

The cost is $f[i](x)$. See [the licence](#licence_terms).

```mermaid
graph LR
  a --> b
```

--8<-- "terms.md"
"""
OUTSIDE_THE_DOCS = {
    "terms.md": "## Licence terms\n",
    "api.py": HOOK,
    "files.py": FILES_HOOK,
    "schema/draft/schema.json": schema(),
}
PLUGINS = "hooks: [api.py, files.py]\nplugins:\n- search\n- blog\n- tags\n"


def under(pattern, pages):
    return {pattern.format(*name.rsplit(".", 1)): content for name, content in pages.items()}


def without_blog(pages):
    return {name: content for name, content in pages.items() if not name.startswith("blog/")}


ONE_LANGUAGE = OUTSIDE_THE_DOCS | under("docs/{}.{}", PAGES | {"rich.md": RICH})
ONE_LANGUAGE["mkdocs.yml"] = SITE + THEME + EXTENSIONS + PLUGINS
TRANSLATED = f"{SITE}theme: material\n{EXTENSIONS}hooks: [api.py]\nplugins:\n- search\n"
STOCK_SITES = {
    "one language": ONE_LANGUAGE,
    "suffixes": OUTSIDE_THE_DOCS
    | under("docs/{}.{}", without_blog(PAGES) | {"rich.md": RICH})
    | under("docs/{}.de.{}", without_blog(GERMAN))
    | {"mkdocs.yml": TRANSLATED + I18N.format("suffix")},
    "folders": OUTSIDE_THE_DOCS
    | under("docs/en/{}.{}", without_blog(PAGES))
    | under("docs/de/{}.{}", without_blog(GERMAN))
    | {"mkdocs.yml": f"use_directory_urls: false\n{TRANSLATED}{I18N.format('folder')}"},
}


def findings(specmill, *command):
    report = json.loads(specmill(*command, "--format=json").stdout)
    return [finding for finding in report["findings"] if not finding["rule"].startswith("output-")]


@pytest.mark.parametrize("name", STOCK_SITES)
def test_the_site_is_that_of_stock_mkdocs(tmp_path, name):
    outcome = build(tmp_path, STOCK_SITES[name])
    build_stock(tmp_path, tmp_path / "stock")
    assert list(differences(tmp_path / "stock", tmp_path / "site")) == []
    assert added_pages(tmp_path / "stock", tmp_path / "site") == []
    assert outcome.findings == []
    home = text(tmp_path, "/")
    assert "schema/" in home and "assets/specmill/material.js" in home
    assert {"Start", "Parcel"} <= {doc["title"] for doc in search_docs(tmp_path)}


def test_the_comparison_with_stock_can_fail(tmp_path):
    page = '<nav class="md-tabs"><a href="{}">A</a></nav><article><p>{}</p></article>'
    write_tree(
        tmp_path, {"a/x.html": page.format("a/", "One"), "a/y.png": "", "b/x.html": page.format("", "")}
    )
    assert len(list(differences(tmp_path / "a", tmp_path / "b"))) == 3


@pytest.mark.parametrize(
    ("paths", "mkdocs", "is_for_mkdocs"),
    [
        ("docs/a.md", None, False),
        ("docs/a.md", "plugins: [specmill]", False),
        ("docs/a.md", "markdown_extensions: [abbr]", True),
        ("docs/a.md docs/de/a.md", "", True),
        ("docs/en/a.md", "docs_dir: docs/en", True),
        ("docs/en/a.md docs/de/a.md", "plugins: [redirects]", False),
        ("docs/en/a.md docs/de/a.md", f"plugins:\n{I18N.format('folder')}", True),
    ],
)
def test_the_default_kind_of_docs(tmp_path, paths, mkdocs, is_for_mkdocs):
    settings = {} if mkdocs is None else {"mkdocs.yml": SITE + mkdocs}
    write_tree(tmp_path, dict.fromkeys(paths.split(), "# A\n") | settings)
    assert read_tree(Repo(tmp_path)).is_for_mkdocs == is_for_mkdocs


@pytest.mark.parametrize("markdown", ["github", "mkdocs"])
def test_plugins_work_on_each_language_that_specmill_adds(tmp_path, markdown):
    files = (
        OUTSIDE_THE_DOCS
        | under("docs/en/{}.{}", PAGES | {"links.md": "[Made](made.md)"})
        | under("docs/de/{}.{}", GERMAN)
    )
    files["mkdocs.yml"] = f"{SITE}theme: material\n{PLUGINS.replace('api.py, ', '')}"
    build(tmp_path, files | {"specmill.toml": f'[docs]\nmarkdown = "{markdown}"'})
    assert text(tmp_path, "old.txt") == "guide/start/"
    assert "First post" in article(tmp_path, "blog/") and "Setup" in article(tmp_path, "tags/")
    assert "Neu" in article(tmp_path, "de/blog/") and "Neu" in article(
        tmp_path, "de/blog/2026/01/02/erster-beitrag/"
    )
    assert "erster-beitrag/" in text(tmp_path, "de/blog/posts/one/")
    menu = text(tmp_path, "de/").partition("md-nav--primary")[2]
    assert "made/" in article(tmp_path, "de/links/")
    assert "Made by a plugin" in menu and "Elsewhere" in menu
    whole = "".join(
        path.read_text() for path in tmp_path.glob("site/**/*") if path.suffix in (".html", ".json")
    )
    assert not [word for word in ("Internal", "internal", "Merger", "steal()") if word in whole]
    dead = {link.partition("#")[0] for _, link in dead_links(tmp_path / "site") if link[0] != "/"}
    assert dead <= {"guide/start/", "./guide/start/", "../de/guide/start/"}


def test_check_judges_links_by_what_is_rendered(tmp_path, specmill):
    dead = "\n[Gone](gone.md)\n\n[Here](guide/start.md#first-steps)\n"
    dead += "\n[Schema](../schema/draft/schema.json) [Route](app.html#pets)\n"
    files = {
        "docs/rich.md": RICH + dead,
        "docs/app.html": "",
        "docs/de/rich.md": RICH + dead + "\n$g[j](y)$\n\n[Fort](fort.md)\n",
        "mkdocs.yml": ONE_LANGUAGE["mkdocs.yml"] + "nav: [index.md, guid.md, schema/index.md, rich.md]",
    }
    write_tree(tmp_path, ONE_LANGUAGE | files)
    errors = [finding for finding in findings(specmill, "check") if finding["rule"].endswith("-broken")]
    assert {(finding["path"], finding["message"]) for finding in errors if finding["level"] == "error"} == {
        ("docs/rich.md", "gone.md leads to no page or file."),
        ("docs/rich.md", "guide/start.md has no anchor #first-steps."),
        ("docs/de/rich.md", "fort.md leads to no page or file."),
        ("mkdocs.yml", "The menu names guid.md, which is no page of the site."),
    }
    assert [finding["line"] for finding in errors if finding["path"] == "docs/rich.md"] == [20, 22]


@pytest.mark.parametrize(
    "setting",
    [
        "plugins: [i18n: {languages: [{locale: en, name: E, default: true}]}]",
        "exclude_docs: a.de.md\nplugins:\n" + I18N.format("suffix"),
    ],
)
def test_a_link_of_a_translation_that_is_not_built_is_still_checked(tmp_path, specmill, setting):
    pages = {"docs/a.md": "# A\n\n[Up](a.md)\n", "docs/a.de.md": "# A\n\n[Hoch](b.md)\n"}
    write_tree(tmp_path, pages | {"mkdocs.yml": f"{SITE}theme: material\n{setting}"})
    errors = [
        (finding["path"], finding["rule"])
        for finding in findings(specmill, "check")
        if finding["level"] == "error"
    ]
    assert errors == [("docs/a.de.md", "link-broken")]


def test_the_guards_hold_on_a_mkdocs_site(tmp_path):
    files = {
        ".gitignore": "secret*\nsite/\n",
        "README.md": "# Read me\n",
        "secret.txt": "TOPSECRET",
        "docs/secret.md": "TOPSECRET",
        "docs/secret.png": "TOPSECRET",
        "own/secret.css": "TOPSECRET",
        "docs/a.md": '# A\n\n--8<-- "secret.txt"\n\n<script>ours()</script>\n',
        "docs/a.de.md": "---\ndescription: '\"><script>steal()</script>'\n---\n\n"
        "# `</title><script>steal()</script>`\n\n"
        "## B {id='\"><script>steal()</script>'}\n\n<script>ours()</script><script>steal()</script>\n\n"
        '--8<-- "api.py"\n\n```mermaid\ngraph LR\n```\n',
        "docs/b.de.markdown": "Bitte <script>steal()</script>",
        "copies.py": "def on_page_content(html, config, **_): \n"
        "    with open(config.site_dir + '/all.html', 'a') as file: file.write(html)",
        "docs/run.de.js": "steal()",
        "docs/schema.de.po": "",
        "mkdocs.yml": TRANSLATED.replace("material", "{name: material, custom_dir: own}").replace(
            "api.", "copies."
        )
        + I18N.format("suffix"),
    }
    write_tree(tmp_path, OUTSIDE_THE_DOCS | files)
    (tmp_path / "docs/index.md").symlink_to("../README.md")
    (tmp_path / "docs/copy.de.txt").symlink_to("../terms.md")
    commit_all(tmp_path)
    assert [path.name for path in build(tmp_path).ignored_pages] == ["secret.md", "secret.png"]
    published = {path.name: path for path in tmp_path.glob("site/**/*") if path.is_file()}
    whole = "".join(path.read_text() for path in tmp_path.glob("site/**/*.html"))
    assert not [word for word in ("TOPSECRET", "<script>steal", "class Calls") if word in whole]
    assert not [
        name for name in published if name.startswith(("run.", "copy.", "secret")) or name.endswith(".po")
    ]
    assert "Read me" in article(tmp_path, "/") and "<script>ours()" in article(tmp_path, "de/a/")
    assert '<div class="mermaid">' in article(tmp_path, "de/a/") and "Bitte" in article(tmp_path, "de/b/")
    with pytest.raises(SpecmillError, match=r"secret\.md: Git ignores this file"):
        write_tree(
            tmp_path, {"more.py": "def on_page_markdown(text, **_): return open('docs/secret.md').read()"}
        )
        build(tmp_path, {"mkdocs.yml": f"{SITE}hooks: [more.py]", "docs/a.de.md": ""})


@pytest.mark.parametrize(
    ("setting", "shared", "added"),
    [
        ("plugins: [mkdocstrings]", "::: a\n    options:\n      heading: {}", "::: settings"),
        ("markdown_extensions: [markdown_include.include]", "{} {{!a.md!}}", "{!.env!}"),
        ("plugins: [markdown-exec]", "{}\n\n```sh exec=1\nls\n```", "```sh exec=1\nenv\n```"),
        (
            "plugins: [macros: {j2_variable_start_string: '[[', j2_variable_end_string: ']]'}]",
            "{} [[a]]",
            "[[b]]",
        ),
    ],
)
def test_what_a_plugin_would_run_or_read_is_active_content(tmp_path, specmill, setting, shared, added):
    files = {"docs/a.md": f"# A\n\n{shared.format('Send')}\n", "mkdocs.yml": SITE + setting}
    for more in ("", added):
        write_tree(tmp_path, files | {"docs/de/a.md": f"# A\n\n{shared.format('Senden')}\n\n{more}\n"})
        assert ("active-content" in specmill("translations", "mark", "docs/de/a.md").output) == bool(more)


def test_what_a_plugin_adds_to_a_translation_stays_and_what_its_folder_adds_is_text(tmp_path):
    hook = "def on_page_markdown(text, page, **_): page.meta['revision_date'] = f'<b>{page.url}</b>'"
    files = {
        "date.py": hook,
        "docs/en/index.md": "# A",
        "docs/de/index.md": "# B\n\n<script></script>",
        "docs/de/.meta.yml": "description: '\"><i>'",
        "mkdocs.yml": f"{SITE}theme: material\nhooks: [date.py]\nplugins:\n- meta\n{I18N.format('folder')}",
    }
    assert [finding.rule for finding in build(tmp_path, files).findings] == ["active-content"]
    assert "<b>de/</b>" in text(tmp_path, "de/") and "<i>" not in text(tmp_path, "de/")


def test_a_file_as_users_save_it_is_built_and_checked_alike(tmp_path):
    page = "\ufeff# Café\r\n\r\n[Up](#cafe) [Next](b.md#b) [Gone](b.md#c)\r\n"
    files = {
        "docs/cafe\u0301/a.md": page,
        "docs/cafe\u0301/b.md": "# B",
        "docs/de/café/b.md": "# B\n\nDeutsch",
    }
    outcome = build(tmp_path, files | {"docs/index.md": "", "mkdocs.yml": f"{SITE}theme: material"})
    assert [finding.message for finding in outcome.findings] == ["café/b.md has no anchor #c."]
    assert ["Deutsch" in path.read_text() for path in tmp_path.glob("site/de/*/b/index.html")] == [True]


def test_only_the_preview_has_drafts(tmp_path):
    files = {"docs/index.md": "# A", "docs/next.md": "# B", "mkdocs.yml": f"{SITE}draft_docs: next.md"}
    for is_preview in (True, False):
        build(tmp_path, files, is_preview=is_preview)
        assert (tmp_path / "site/next/index.html").exists() == is_preview


def test_a_released_specification_enters_a_written_menu(tmp_path):
    names = [
        f"specification/{version}/{page}" for version in ("draft", "2026-01-01") for page in ("wire", "auth")
    ]
    files = {"mkdocs.yml": f"{SITE}theme: material\nnav: [{names[0]}.md, {names[1]}.md]"}
    build(tmp_path, files | {f"docs/{name}.md": "# A" for name in names})
    menu = Tags(text(tmp_path, "/").partition("<article")[0]).values("href")
    assert [link[:-1] for link in menu if link[:-1] in names] == names


def test_a_topic_of_a_site_in_one_language_stays_a_topic(tmp_path):
    pages = dict.fromkeys(("docs/eu/law.md", "docs/client.md", "docs/client.cs.md"), "# A")
    tree = read_tree(Repo(write_tree(tmp_path, pages | {"mkdocs.yml": f"{SITE}nav: [Europe: [eu/law.md]]"})))
    assert (len(tree.sources), tree.findings) == (3, [])


def test_a_plugin_may_build_from_a_copy_of_the_docs(tmp_path):
    hook = """
import shutil
def on_config(config):
    config.docs_dir = shutil.copytree(config.docs_dir, config.docs_dir + "-merged", dirs_exist_ok=True)
    shutil.copy("terms.md", config.docs_dir)
"""
    files = {"docs/index.md": "# Home", "docs/de/index.md": "# Anfang", "docs/schema.md": "# Our own"}
    build(
        tmp_path,
        OUTSIDE_THE_DOCS
        | files
        | {"merge.py": hook, "mkdocs.yml": f"{SITE}theme: material\nhooks: [merge.py]"},
    )
    assert "Home" in article(tmp_path, "/") and "Anfang" in article(tmp_path, "de/")
    assert "Licence" in article(tmp_path, "terms/") and "Our own" in article(tmp_path, "schema/")
    assert "schema/draft/" in Tags(text(tmp_path, "/")).values("href")


@pytest.mark.parametrize(
    ("translation", "is_allowed"),
    [
        ("Fassung {{1+1}}, {% raw %}so: {{ 7 * 7 }}{% endraw %}", True),
        ("Fassung {{ 1 + 1 }}, {{ 7 * 7 }}", False),
        ("Fassung `{{ 7 * 7 ~ '}}' }}`", False),
        ("Fassung <!-- {% set a = 1 %} -->", False),
    ],
)
def test_a_translation_has_only_the_template_tags_of_its_source(tmp_path, specmill, translation, is_allowed):
    files = {
        "tags.py": "import jinja2\ndef on_page_markdown(text, **_): return jinja2.Template(text).render()",
        "mkdocs.yml": f"{SITE}theme: material\nhooks: [tags.py]\n",
        "docs/index.md": "# A\n\nVersion {{ 1 + 1 }}, {% raw %}as in {{ 7 * 7 }}{% endraw %}\n",
        "docs/de/index.md": f"# A\n\n{translation}\n",
    }
    build(tmp_path, files)
    assert ("Fassung 2" if is_allowed else "Version 2") in article(tmp_path, "de/")
    assert ("active-content" in specmill("translations", "mark", "docs/de/index.md").output) != is_allowed


def test_a_translation_of_another_name_stands_at_its_sources_address(tmp_path):
    files = {
        "docs/en/index.md": "# A\n\n[B](1-start.md)\n",
        "docs/en/1-start.md": "# Start\n",
        "docs/de/1-einstieg.md": "# Einstieg\n",
        "docs/pt_BR/index.md": "# Início\n",
        "mkdocs.yml": TRANSLATED + I18N.format("folder"),
    }
    build(tmp_path, OUTSIDE_THE_DOCS | files)
    assert "Einstieg" in article(tmp_path, "de/1-start/") and "Einstieg" in article(
        tmp_path, "de/1-einstieg/"
    )
    assert "Início" in article(tmp_path, "pt_BR/") and "sm-notice" in article(tmp_path, "pt_BR/1-start/")
    assert "../../pt_BR/schema/" in Tags(text(tmp_path, "de/schema/")).values("href")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("hooks: [api.py]", 'api.py has a block syntax of its own.*Set `markdown = "mkdocs"`'),
        ("hooks: [files.py]", "The plugin files.py failed: AttributeError"),
        ("plugins: [blog]", "The plugin material/blog failed: .*posts/bad.md"),
    ],
)
def test_what_cannot_work_is_named(tmp_path, setting, words):
    files = {"docs/blog/posts/bad.md": "# A\n", "specmill.toml": FOR_GITHUB}
    with pytest.raises(SpecmillError, match=words):
        build(tmp_path, OUTSIDE_THE_DOCS | files | {"mkdocs.yml": f"{SITE}theme: material\n{setting}"})


@pytest.mark.parametrize(
    ("setting", "page", "words"),
    [
        ("nav: [a.md, {Guide: [guid.md]}]", "# A", "The menu names guid.md"),
        ("markdown_extensions: [pymdownx.arithmatex]", "$$\nc\n=\na\n$$", "a.md has a formula"),
    ],
)
def test_what_pages_for_github_would_lose_is_named(tmp_path, specmill, setting, page, words):
    write_tree(tmp_path, {"docs/a.md": page, "specmill.toml": FOR_GITHUB, "mkdocs.yml": SITE + setting})
    assert words in specmill("check").output and words in specmill("site", "build").output
