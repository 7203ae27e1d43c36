import re
import unicodedata
from xml.etree import ElementTree

import pytest

from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from tests.site.repos import (
    FOR_GITHUB,
    GUIDE,
    PAGES,
    PIXEL,
    Tags,
    article,
    build,
    dead_links,
    mark,
    schema,
    search_docs,
    text,
)
from tests.support import commit_all, git, write_tree

FILES = PAGES | {
    "docs/en/index.md": "# Courier\n\nRead [the guide](guide/01-start.md).\n",
    "docs/zh_cn/guide/01-start.md": GUIDE,
    "docs/en/guide/legal.md": "---\ntranslate: false\n---\n# Legal\n",
    "mkdocs.yml": "site_name: Courier\nsite_url: https://example.org/courier/\n",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_tree(tmp_path_factory.mktemp("pages"), FILES)
    commit_all(root)
    git(root, "remote", "add", "origin", "https://user:secret@github.com/acme/courier.git")
    mark(root, "docs/ja/guide/01-はじめに.md")
    edited = {
        "docs/en/guide/01-start.md": GUIDE.replace("Wait", "Pause"),
        "docs/zh_cn/guide/02-design.md": "---\nmachine_translated: true\n---\n# 设计\n\n## 分层\n",
    }
    assert build(root, edited).findings == []
    return root


def test_each_page_is_at_its_sources_address_once(root):
    pages = {
        path.parent.relative_to(root / "site/ja").as_posix() for path in root.glob("site/ja/**/index.html")
    }
    guide = {f"guide/{name}" for name in ("01-start", "02-design", "03-faq", "notes", "legal")}
    assert pages == {".", "guide", "translations", *guide}
    assert "はじめに" in article(root, "ja/guide/01-start/")


def test_no_link_is_dead(root):
    assert [link for link in dead_links(root / "site") if not link[0].endswith("404.html")] == []


@pytest.mark.parametrize(("prefix", "tag"), [("", "en"), ("ja/", "ja"), ("zh-CN/", "zh-CN")])
def test_each_language_has_its_tag_home_and_404(root, prefix, tag):
    for address in (f"/{prefix}", f"{prefix}404.html", f"{prefix}guide/02-design/"):
        assert f'<html lang="{tag}"' in text(root, address)


def test_navigation_is_translated(root):
    navigation = text(root, "ja/guide/02-design/").partition("md-nav--primary")[2].partition("<article")[0]
    assert all(title in navigation for title in ("ホーム", "はじめに", "訳注", "Questions"))
    assert "Getting started" not in navigation


def test_hreflang_and_sitemap_agree(root):
    def alternates(address):
        tags = Tags(text(root, address)).all
        return {
            attributes["hreflang"]: attributes["href"]
            for _, attributes in tags
            if attributes.get("rel") == "alternate"
        }

    start = "https://example.org/courier/"
    english = f"{start}guide/01-start/"
    others = {tag: f"{start}{tag}/guide/01-start/" for tag in ("ja", "zh-CN")}
    assert alternates("ja/guide/01-start/") == {"en": english, "x-default": english, **others}
    assert alternates("ja/guide/notes/") == {"ja": f"{start}ja/guide/notes/"}
    listed = {url[0].text: url[1:] for url in ElementTree.parse(root / "site/sitemap.xml").getroot()}
    assert len(listed) == len(list(root.glob("site/**/index.html")))
    assert {link.get("hreflang"): link.get("href") for link in listed[english]} == {"en": english, **others}


def test_links_and_images_go_through_the_pairing(root):
    page = Tags(article(root, "ja/guide/01-start/"))
    assert {"../../../ja/guide/02-design/#layers", "../../../ja/guide/02-design/"} <= set(page.values("href"))
    assert page.values("src") == ["../../../img/map.svg"]


def test_anchors_are_readable_and_those_of_the_source_work(root):
    assert re.search('<h2 id="階層"><span id="layers"', article(root, "ja/guide/02-design/"))


@pytest.mark.parametrize(
    ("address", "notices"),
    [
        ("guide/01-start/", []),
        ("ja/guide/01-start/", ["outdated"]),
        ("ja/guide/02-design/", []),
        ("ja/guide/03-faq/", ["missing"]),
        ("ja/guide/notes/", []),
        ("ja/guide/legal/", ["untranslated"]),
        ("zh-CN/guide/01-start/", ["missing", "outdated"]),
        ("zh-CN/guide/02-design/", ["machine"]),
    ],
)
def test_notices(root, address, notices):
    assert re.findall(r'class="sm-notice sm-([\w-]+)"', article(root, address)) == notices


def test_an_outdated_notice_names_the_section(root):
    notice = article(root, "ja/guide/01-start/").partition("sm-content")[0]
    assert ">再試行</a></li>" in notice
    assert "Discovery" not in notice


def test_the_dashboard_links_to_the_file_to_edit_or_create(root):
    page = Tags(article(root, "translations/"))
    web = "https://github.com/acme/courier"
    assert f"{web}/edit/main/docs/zh_cn/guide/02-design.md" in page.values("href")
    assert f"{web}/new/main/docs/ja/guide?filename=03-faq.md" in page.values("href")
    assert len(page.values("aria-valuenow")) == 2
    assert not any(b"secret" in path.read_bytes() for path in root.glob("site/**/*.html"))


def test_each_language_has_its_own_index(root):
    japanese = search_docs(root, "ja/")
    assert all(doc["location"].startswith("ja/") for doc in japanese)
    assert "nearest provider" not in str(japanese)
    assert "nearest provider" in str(search_docs(root))
    assert "暗号化" not in str(search_docs(root))


@pytest.mark.parametrize(
    "files",
    [
        {"docs/en/guide/only.md": "# Only\n"},
        {"docs/only.md": "# Only\n"},
        {"docs/fil/only.md": "# Isa\n", "docs/en/only.md": "# Only\n", "docs/es-419/only.md": "# Solo\n"},
        {"schema/draft/schema.json": {"type": "string"}},
    ],
)
def test_a_repo_needs_no_settings_schema_or_home_page(tmp_path, files):
    assert build(tmp_path, files).findings == []
    assert "sm-card" in article(tmp_path, "/")
    assert dead_links(tmp_path / "site") == []


def test_files_as_people_save_them(tmp_path):
    clean = {"docs/en/café.md": "---\ntitle: Café\n---\n# A\n\n- b\n", "docs/en/index.md": "[c](café.md)\n"}
    saved = {
        unicodedata.normalize("NFD", name): "\ufeff" + content.replace("\n", "\r\n")
        for name, content in clean.items()
    }
    for name, files in (("clean", clean), ("saved", saved)):
        assert build(tmp_path / name, files).findings == []
    assert all(
        text(tmp_path / "clean", address) == text(tmp_path / "saved", address) for address in ("/", "café/")
    )


def test_broken_links_warn_in_the_build_and_fail_the_check(tmp_path, specmill):
    page = "# A\n\n[b](gone.md)\n\n![c](gone.png)\n\n[d](#nowhere)\n\n![e](https://example.org/e.png)\n"
    write_tree(tmp_path, {"docs/en/index.md": page, "docs/ja/notes.md": "# 注\n"})
    expected = [(3, "link-broken"), (5, "image-broken"), (7, "link-broken"), (9, "image-outside")]

    def reported(result):
        return [(int(line), rule) for line, rule in re.findall(r"index.md:(\d+): .*\[(.*)\]", result.stdout)]

    checked = specmill("check")
    assert (checked.exit_code, reported(checked)) == (1, expected)
    assert not (tmp_path / ".specmill-cache").exists()
    for _ in ("built", "skipped"):
        built = specmill("site", "build")
        assert (built.exit_code, reported(built)) == (0, expected)
    assert Tags(article(tmp_path, "/")).values("src") == []
    assert "gone.md" not in article(tmp_path, "/")


def test_an_unreadable_translation_is_an_error_and_falls_back(tmp_path, specmill):
    write_tree(tmp_path, {"docs/en/a.md": "# Apple\n", "docs/ja/a.md": "# りんご\n".encode("shift_jis")})
    result = specmill("site", "build")
    assert result.exit_code == 1
    assert "docs/ja/a.md:1: error: The page is not UTF-8" in result.stdout
    assert "Apple" in article(tmp_path, "ja/a/")


def test_markdown_for_github_and_for_mkdocs_is_rendered(tmp_path):
    page = "> [!NOTE]\n> a\n\n!!! tip\n\n    b\n\n1. ~~c~~\n   ```json Parcel invalid\n   true\n   ```\n"
    build(tmp_path, {"docs/en/index.md": page})
    content = article(tmp_path, "/")
    assert all(part in content for part in ("admonition note", "admonition tip", "<del>c</del>"))
    assert re.search(r'<li>.*<span class="kc">true</span>.*</li>', content, re.S)


def test_mdx_is_rendered_with_warnings(tmp_path):
    page = 'import X from "x"\n\n# Title\n\n<Card title="Mind">\n    Some **text**.\n</Card>\n'
    outcome = build(tmp_path, {"docs/en/a.mdx": page})
    assert [(finding.rule, finding.line) for finding in outcome.findings] == [
        ("mdx-unsupported", 1),
        ("mdx-unsupported", 5),
    ]
    assert "<p>Some <strong>text</strong>.</p>" in article(tmp_path, "a/")
    assert "import" not in article(tmp_path, "a/")


def test_nothing_is_published_through_a_link_to_outside(tmp_path):
    write_tree(tmp_path, {"private/key.md": "# hunter2\n", "private/schema.json": {"title": "hunter2"}})
    root = write_tree(tmp_path / "repo", {"docs/en/a.md": "# A\n\n![b](b.svg)\n", "docs/en/c.svg": PIXEL})
    (root / "schema/draft").mkdir(parents=True)
    for name in ("docs/en/b.svg", "docs/en/key.md", "docs/key.txt", "schema/key.json"):
        (root / name).symlink_to(tmp_path / "private/key.md")
    for name in ("docs/en/more", "docs/assets", "docs/ja", "schema/2025-01-01"):
        (root / name).symlink_to(tmp_path / "private")
    (root / "schema/draft/schema.json").symlink_to(tmp_path / "private/schema.json")
    (root / "docs/en/d.svg").symlink_to("c.svg")
    (root / "docs/en/loop").symlink_to(".")
    assert "link-outside" in {finding.rule for finding in build(root).findings}
    assert not any(path.is_file() and b"hunter2" in path.read_bytes() for path in root.glob("site/**/*"))
    assert text(root, "d.svg") == PIXEL


def test_a_heading_with_a_badge_keeps_its_link_and_its_sources_anchor(tmp_path):
    badge = "[![CI](https://example.org/ci.svg)](https://example.org/ci)"
    build(
        tmp_path, {"docs/en/a.md": f"# A\n\n## State {badge}\n", "docs/ja/a.md": f"# あ\n\n## 状態 {badge}\n"}
    )
    source = read_tree(Repo(tmp_path)).sources["a.md"].outline.sections[-1].anchor
    for address in ("a/", "ja/a/"):
        page = Tags(article(tmp_path, address))
        assert source in page.values("id")
        assert [link for link in page.values("href", "src") if "//" in link] == ["https://example.org/ci"]


def test_odd_names_and_front_matter(tmp_path):
    meta = '---\ntitle: 1 < 2\nicon: rocket\nhide: true\ntemplate: splash\ndescription: a "b"\n---\n'
    files = {"docs/en/C# & 100%?.md": meta, "docs/en/a\nb.md": "", "docs/en/caf\udce9.png": ""}
    assert [finding.rule for finding in build(tmp_path, files).findings] == ["name-unusable"] * 2
    assert "<h1>1 &lt; 2</h1>" in article(tmp_path, "C# & 100%?/")
    assert 'a "b"' in Tags(text(tmp_path, "C# & 100%?/")).values("content")
    assert dead_links(tmp_path / "site") == []


def test_two_files_for_one_address(tmp_path):
    files = {f"docs/en/{name}": f"# {name}\n" for name in ("a.md", "a/index.md", "README.md", "index.md")}
    assert [(finding.rule, finding.path.name) for finding in build(tmp_path, files).findings] == [
        ("address-taken", "index.md")
    ]
    assert "README.md" in article(tmp_path, "README/")


def test_a_long_folder_does_not_put_every_page_on_every_page(tmp_path):
    build(tmp_path, {f"docs/en/notes/{number}.md": f"# Note {number}\n" for number in range(160)})
    page = text(tmp_path, "notes/7/")
    assert page.index("Note 9") < page.index("Note 10")
    assert "Note 150" in page
    assert "Note 151" not in page


def test_an_existing_mkdocs_yml_is_honoured(tmp_path):
    config = """
site_name: Q&A
use_directory_urls: false
exclude_docs: 03-faq.md
theme: {name: material, custom_dir: overrides, font: {text: Roboto}}
nav:
  - index.md
  - Learn: [guide/02-design.md, {Start here: guide/01-start.md}]
plugins:
  - search
  - i18n:
      docs_structure: folder
      languages:
        - {locale: en, name: English, default: true}
        - {locale: ja, name: にほんご, site_name: 宅配, nav_translations: {Learn: 学ぶ}}
"""
    override = '{% extends "base.html" %}{% block announce %}News{% endblock %}'
    settings = {"mkdocs.yml": config, "overrides/main.html": override, "specmill.toml": FOR_GITHUB}
    outcome = build(tmp_path, FILES | settings)
    assert {finding.rule for finding in outcome.findings} == {"setting-unused"}
    english, japanese = (text(tmp_path, f"{prefix}guide/02-design.html") for prefix in ("", "ja/"))
    assert all(words in english for words in ("Q&amp;A", "Start here", "News", "にほんご", "Translations"))
    assert all(words in japanese for words in ("宅配", "学ぶ", "はじめに"))
    assert "Q&amp;A" in text(tmp_path, "zh-CN/guide/02-design.html")
    assert "fonts.g" not in english
    assert not list(tmp_path.glob("site/**/03-faq*"))
    assert dead_links(tmp_path / "site") == []


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("site_name: [", "Not YAML"),
        ("site_name: A\nplugins: [nonesuch]", "nonesuch"),
        ("site_name: A\ntheme: readthedocs", "material"),
        ("- a", "mapping"),
    ],
)
def test_a_bad_mkdocs_yml_is_explained(tmp_path, specmill, config, cause):
    write_tree(tmp_path, {"docs/en/a.md": "# A\n", "mkdocs.yml": config})
    result = specmill("site", "build")
    assert result.exit_code == 2
    assert result.stderr.startswith("mkdocs.yml:")
    assert cause in result.stderr


def test_a_link_to_code_on_the_site_downloads_it(tmp_path):
    links = "[a](client.py) [b](Types.TS#L1) [c](https://example.com/a.py) [d](notes.txt) [e](#a.py)"
    files = {f"docs/en/{name}": "" for name in ("client.py", "Types.TS", "notes.txt")}
    build(tmp_path, files | {"docs/en/index.md": f"# A\n\n{links}\n", "schema/draft/schema.json": schema()})

    def downloads(address):
        tags = Tags(article(tmp_path, address)).all
        return {attributes["href"].rpartition("/")[2] for _, attributes in tags if "download" in attributes}

    assert downloads("/") == {"client.py", "Types.TS#L1"}
    assert downloads("schema/draft/") == {"schema.ts", "schema.mdx", "models.py"}
