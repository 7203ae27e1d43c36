"""Each patch of another library still finds what it relies on. A failure here means that an upgrade moved it.

The patches are in `site/mkdocs/patches.py`, `site/pages/markdown.py` and the theme's `material.js`.
"""

import inspect
import json
import re
from functools import cache
from urllib.parse import urljoin

import pytest
from jinja2.meta import find_undeclared_variables
from markdown import Extension, Markdown
from material.plugins.meta.plugin import MetaPlugin
from mkdocs.commands.build import build as mkdocs_build
from mkdocs.config import load_config
from mkdocs.structure.files import Files, get_files
from mkdocs.structure.nav import get_navigation
from mkdocs.structure.pages import Page
from mkdocs_static_i18n.plugin import I18n
from pymdownx import superfences
from pymdownx.snippets import SnippetPreprocessor

from specmill.repo.root import Repo
from specmill.site.mkdocs import patches
from specmill.site.mkdocs.config import THEME, logged_findings, theme_files
from specmill.site.pages.markdown import HtmlConverter, with_defaults
from tests.site.repos import FOR_GITHUB, Tags, article, build, text
from tests.support import write_tree

SITE = "site_name: A\nsite_url: https://example.org/\ntheme: material\n"
LANGUAGES = """plugins:
- i18n:
    docs_structure: folder
    languages:
    - {locale: en, name: English, default: true}
    - {locale: de, name: Deutsch, site_name: Post, extra: {owner: de}}
    - {locale: fr, name: Français, extra: {owner: fr}}
    - {locale: ja, name: 日本語}
"""
HOME_PAGES = {f"docs/{tag}/index.md": "# Home\n" for tag in ("en", "de", "fr", "ja")}


@pytest.fixture
def stock(tmp_path):
    """Loads the settings of a site of two pages, as plain MkDocs does."""

    def load(settings="plugins: []", files=()):
        pages = {"docs/index.md": "# Home\n", "docs/a.md": "# First\n"}
        write_tree(tmp_path, pages | {"mkdocs.yml": SITE + settings} | dict(files))
        return load_config(str(tmp_path / "mkdocs.yml"))

    return load


def write_first_page(config, prepare=lambda page: None):
    files = get_files(config)
    nav = get_navigation(files, config)
    page = files.src_uris["a.md"].page
    prepare(page)
    patches.write_page(page, config, files, nav, config.theme.get_env())


def template(name):
    return (patches.MATERIAL_TEMPLATES / name).read_text(encoding="utf-8")


# MkDocs


def test_one_page_is_written_without_the_others(tmp_path, stock):
    write_first_page(stock())
    assert [path.parent.name for path in tmp_path.glob("site/**/*.html")] == ["a"]
    assert "First" in article(tmp_path, "a/")


def test_a_page_is_read_and_rendered_by_the_steps_that_we_replace(tmp_path, stock):
    def replace_steps(page):
        patches.replace_page_steps(
            page,
            "Our title",
            read=lambda config: setattr(page, "markdown", "read by us"),
            render=lambda *_: setattr(page, "content", f"{page.markdown}, rendered by us"),
        )

    write_first_page(stock(), replace_steps)
    assert "read by us, rendered by us" in article(tmp_path, "a/")
    assert "<title>Our title - A</title>" in text(tmp_path, "a/")


def test_the_class_of_a_file_says_whether_it_is_a_page():
    files = Files([patches.PageFile("a.mdx", "", "", True), patches.StaticFile("b.markdown", "", "", True)])
    assert [file.dest_uri for file in files] == ["a/index.html", "b.markdown"]
    assert [file.src_uri for file in files.documentation_pages()] == ["a.mdx"]


def test_the_name_of_its_file_makes_a_page_an_index(stock):
    config = stock()
    page = Page(None, get_files(config).src_uris["a.md"], config)
    assert not page.is_index
    page.file.name = "index"
    assert page.is_index


def test_a_file_that_has_moved_gets_new_urls(stock):
    config = stock()
    page = Page(None, get_files(config).src_uris["a.md"], config)
    assert page.url == "a/"
    page.file.dest_uri = "de/a/index.html"
    patches.reset_url(page.file, config)
    assert (page.url, page.canonical_url) == ("de/a/", "https://example.org/de/a/")


def test_a_part_of_nav_becomes_items(stock):
    config = stock()
    [section] = patches.nav_items([{"Guide": ["a.md"]}], get_files(config), config)
    assert [(page.url, page.parent) for page in section.children] == [("a/", section)]


def test_the_next_build_gets_new_plugins(stock):
    first = stock("plugins: [blog]").plugins["material/blog"]
    assert stock("plugins: [blog]").plugins["material/blog"] is first
    patches.clear_plugin_cache()
    assert stock("plugins: [blog]").plugins["material/blog"] is not first


def test_the_plugin_that_failed_is_found(stock):
    config = stock("plugins: []\nhooks: [fails.py]", {"fails.py": "def on_config(config): 1 / 0"})
    with pytest.raises(ZeroDivisionError) as raised:
        config.plugins.on_config(config)
    assert patches.failed_plugin(raised.value, config) == "fails.py"


def test_a_replaced_plugin_gets_no_events_and_the_repos_own_come_last_and_run_once(tmp_path):
    hook = """def on_page_markdown(text, config, **_):
    owners = [method.__module__ for methods in config.plugins.events.values() for method in methods]
    return f"{text} {list(config.plugins)[-1]} {[name for name in owners if 'search' in name]}"
"""
    files = {"docs/index.md": "A", "last.py": hook, "specmill.toml": FOR_GITHUB}
    build(tmp_path, files | {"mkdocs.yml": f"{SITE}plugins: [search]\nhooks: [last.py]"})
    assert "<p>A last.py []</p>" in article(tmp_path, "/")
    assert 'class="md-search"' in text(tmp_path, "/")


def test_our_url_filter_leads_where_that_of_mkdocs_does(stock):
    config = stock()
    page = Page(None, get_files(config).src_uris["a.md"], config)
    theirs, ours = config.theme.get_env(), config.theme.get_env()
    patches.speed_up_templates(ours, config, is_incremental=False)
    for url in ("a/b.png", "./c/", "/d", "#e", "https://example.com/f"):
        results = [
            env.from_string("{{ url | url }}").render(url=url, page=page, base_url="..")
            for env in (theirs, ours)
        ]
        assert len({urljoin(page.canonical_url, result) for result in results}) == 1


def test_only_the_warnings_of_mkdocs_about_links_are_dropped(stock):
    with logged_findings(None) as findings:
        config = stock("plugins: []\nnav: [a.md, gone.md]\nunknown: 1", {"docs/a.md": "[A](gone.md)"})
        files = get_files(config)
        get_navigation(files, config)
        write_first_page(config)
    assert [finding.message.partition(":")[0] for finding in findings] == ["Config value 'unknown'"]


def test_we_find_the_theme_files_that_mkdocs_does_but_for_its_search(tmp_path, stock):
    config, files = stock(), Files([])
    files.add_files_from_theme(config.theme.get_env(), config)
    ours = theme_files(config, Repo(tmp_path))
    assert ours.keys() <= files.src_uris.keys()
    left_out = {name.split("/")[2] for name in files.src_uris.keys() - ours.keys()}
    assert left_out == {"lunr", "workers"}


# static-i18n


@pytest.mark.parametrize(
    "name", [name for name in vars(patches.LanguageLoop) if not name.startswith(("_", "config_", "select"))]
)
def test_static_i18n_calls_each_method_that_we_override(name):
    source = "".join(map(inspect.getsource, I18n.__mro__[:2]))
    assert f"def {name}(" in source
    assert name.startswith("on_") or f"self.{name}(" in source


def test_titles_of_admonitions_are_translated_when_static_i18n_would_do_it():
    assert patches.LanguageLoop.on_page_markdown.mkdocs_priority == I18n.on_page_markdown.mkdocs_priority


def test_a_single_language_can_be_selected_even_if_static_i18n_refuses_its_tag(tmp_path):
    files = {"docs/es-419/index.md": "# Inicio\n", "specmill.toml": FOR_GITHUB}
    build(tmp_path, HOME_PAGES | files | {"mkdocs.yml": SITE + LANGUAGES})
    assert "<title>Post</title>" in text(tmp_path, "de/") and "<title>A</title>" in text(tmp_path, "ja/")
    assert "Inicio" in article(tmp_path, "es-419/")


def test_in_a_full_build_no_language_gets_the_settings_of_another(tmp_path):
    hook = """def on_page_markdown(text, config, **_):
    return f"{config.extra['owner']} {config.plugins['i18n'].building}"
"""
    settings = f"{SITE}{LANGUAGES}extra: {{owner: en}}\nhooks: [owner.py]\n"
    build(tmp_path, HOME_PAGES | {"owner.py": hook, "mkdocs.yml": settings, "specmill.toml": FOR_GITHUB})
    shown = [
        re.search(r"<p>(\w+ \w+)</p>", article(tmp_path, path))[1] for path in ("/", "de/", "fr/", "ja/")
    ]
    assert shown == ["en False", "de True", "fr True", "en True"]


def test_the_menu_of_the_repos_own_static_i18n_leads_to_the_same_generated_page(tmp_path):
    build(tmp_path, HOME_PAGES | {"mkdocs.yml": SITE + LANGUAGES})

    def german_link(path):
        tags = Tags(text(tmp_path, path)).all
        return next(link["href"] for tag, link in tags if tag == "a" and link.get("hreflang") == "de")

    assert german_link("translations/") == "../de/translations/"
    assert "page.file.alternates" in inspect.getsource(I18n.reconfigure_page_context)


def test_templates_get_the_values_that_static_i18n_would_give():
    names = re.findall(r'context\["(\w+)"\] =', inspect.getsource(I18n.on_page_context))
    assert names == ["i18n_config", "i18n_file_locale", "i18n_page_locale"]


# Material


@pytest.fixture
def rewriting_env(stock):
    config = stock()
    env = config.theme.get_env()
    patches.speed_up_templates(env, config, is_incremental=True)
    return env


def rewritten(env, name, edit=lambda source: source):
    source, filename, _ = env.loader.get_source(env, name)
    return env.preprocess(edit(source), name, filename)


def test_the_navigation_is_rewritten_or_the_build_fails(rewriting_env):
    assert rewritten(rewriting_env, "partials/nav-item.html").count("render_once") == 2
    with pytest.raises(LookupError, match="has changed"):
        rewritten(rewriting_env, "partials/nav-item.html", lambda source: source.replace("path ~", "id ~"))


def test_the_partials_that_are_rendered_once_are_included_and_do_not_depend_on_the_page(rewriting_env):
    includers = ("base", "partials/header", "partials/footer")
    source = "".join(rewritten(rewriting_env, f"{name}.html") for name in includers)
    names = set(re.findall(r'include_once\("partials/([\w/]+)\.html"', source))
    assert names == {
        *("search", "palette", "logo", "top", "copyright", "social", "source", "icons"),
        *("javascripts/base", "javascripts/palette", "javascripts/content"),
    }
    assert 'include_once(".icons/' in source
    for name in names:
        variables = find_undeclared_variables(rewriting_env.parse(template(f"partials/{name}.html")))
        assert variables.isdisjoint({"page", "nav"}), name


def test_our_assets_are_put_beside_those_of_material(tmp_path, stock):
    write_first_page(stock())
    page = patches.with_our_assets(text(tmp_path, "a/"), lambda name: f"[{name}]")
    assert re.search(r"\.css\">\[styles\].*\[before\]<script [^>]*></script>\[after\]", page, re.S)


def test_our_theme_overrides_only_what_material_has():
    ours = (THEME / "base.html").read_text(encoding="utf-8")
    for block in re.findall(r"{% block \w+ %}", ours):
        assert block in template("base.html")
    for partial in (THEME / "partials").iterdir():
        assert f'"partials/{partial.name}"' in template("base.html") + template("partials/header.html")
    # Our block `content` stands in for this partial.
    includes = re.compile(r'{% include "partials/[^"]*" %}')
    assert includes.findall(ours) == includes.findall(template("partials/content.html"))


def test_the_excerpts_of_a_blog_are_found(tmp_path, stock):
    hook = """from specmill.site.mkdocs.patches import blog_excerpts
from mkdocs.plugins import event_priority

@event_priority(-1000)
def on_page_context(context, **_):
    for excerpt in blog_excerpts(context):
        excerpt.content = f"Excerpt of {excerpt.post.file.name}"
"""
    files = {"excerpts.py": hook, "docs/blog/posts/one.md": "---\ndate: 2026-01-02\n---\n# One\n"}
    config = stock("plugins: [blog]\nhooks: [excerpts.py]", files)
    config.plugins.on_startup(command="build", dirty=False)
    mkdocs_build(config)
    assert "Excerpt of one" in article(tmp_path, "blog/")


def test_our_guard_runs_right_after_the_meta_plugin():
    ours = patches.AFTER_META_PLUGIN(lambda: None).mkdocs_priority
    assert ours == MetaPlugin.on_page_markdown.mkdocs_priority - 1


def test_the_offline_plugin_turns_directory_urls_off(stock):
    config = stock("plugins: [offline]")
    assert config.plugins["material/offline"].config["enabled"] and config.use_directory_urls
    assert not config.plugins.on_config(config).use_directory_urls


def test_a_diagram_for_material_is_recognised():
    fence = {"name": "mermaid", "class": "mermaid", "format": superfences.fence_code_format}
    options = {"pymdownx.superfences": {"custom_fences": [fence]}}
    html = Markdown(extensions=list(options), extension_configs=options).convert("```mermaid\npie\n```")
    assert patches.MATERIAL_DIAGRAM.fullmatch(html)[1] == "pie"


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        # `install_plugins` and the plugin's `on_page_context` set these.
        ("partials/header.html", '{% if "material/search" in config.plugins %}'),
        ("partials/header.html", "{% if search.enabled %}"),
        ("partials/header.html", "{% if config.extra.alternate %}"),
        ("base.html", "{% if config.extra.alternate is iterable %}"),
        # `theme_language` and our `partials/language.html` read these.
        ("partials/languages/en.html", "{% macro t(key) %}"),
        # `sanitize.py` keeps a translation from using these.
        ("redirect.html", "page.meta.location"),
        ("base.html", 'id="__search"'),
        ("base.html", 'id="__drawer"'),
        # Our scripts look for these.
        ("base.html", '<script id="__config" type="application/json">'),
        ("base.html", 'class="md-content__inner md-typeset"'),
        ("partials/nav.html", "md-nav--primary"),
        ("partials/alternate.html", 'hreflang="{{ alt.lang }}" class="md-select__link"'),
        ("partials/search.html", '<div class="md-search"'),
        ("partials/search.html", 'name="search"'),
        ("partials/search.html", 'name="query"'),
        ("partials/search.html", 'class="md-search-result__meta"'),
    ],
)
def test_a_template_of_material_has_what_we_rely_on(name, wanted):
    assert wanted in template(name)


@cache
def script_sources():
    """Returns the TypeScript of Material's bundle by its file's name, without comments and line breaks."""
    [source_map] = patches.MATERIAL_TEMPLATES.glob("assets/javascripts/bundle.*.js.map")
    content = json.loads(source_map.read_bytes())
    return {
        name.partition("javascripts/")[2]: " ".join(re.sub(r"(?s)/\*.*?\*/", "", source).split())
        for name, source in zip(content["sources"], content["sourcesContent"], strict=True)
    }


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        # material.js swaps the search worker, and answers the request for the index.
        ("_/index.ts", 'getElement("#__config")'),
        ("components/search/_/index.ts", "setupSearchWorker(config.search, index$)"),
        ("browser/worker/index.ts", "new Worker(url)"),
        ("bundle.ts", 'new URL("search/search_index.json", config.base)'),
        ("browser/request/index.ts", "new XMLHttpRequest()"),
        ("integrations/search/highlighter/index.ts", "config.separator"),
        ("components/search/query/index.ts", 'fromEvent(el, "keyup")'),
        ("patches/scrolllock/index.ts", 'removeAttribute("data-md-scrolllock")'),
        # It blocks the requests for other languages' sitemaps, and has a link to another language load fully.
        ("integrations/alternate/index.ts", '("link[rel=alternate]")'),
        ("integrations/sitemap/index.ts", 'requestXML(new URL("sitemap.xml", base))'),
        ("integrations/instant/index.ts", "if (el.target ||"),
        ("integrations/instant/index.ts", "el[key] = el[key]"),
        # search.js speaks this protocol.
        ("integrations/search/worker/message/index.ts", "SearchMessageType { SETUP, READY, QUERY, RESULT }"),
        # page.js and place.js follow these.
        ("bundle.ts", "window.document$ = document$"),
        ("components/palette/index.ts", "setAttribute(`data-md-color-${key}`"),
        ("templates/table/index.tsx", "md-typeset__scrollwrap"),
        # Material draws no other form of diagram, so none escapes the guard.
        ("components/content/_/index.ts", 'getElements("pre.mermaid", el)'),
    ],
)
def test_the_script_of_material_has_what_ours_rely_on(name, wanted):
    assert wanted in script_sources()[name]


# Python-Markdown


class Spy(Extension):
    """Gives a test the `Markdown` object that the converter has patched."""

    def extendMarkdown(self, md):
        self.markdown = md


def patched(*names, **options):
    spy = Spy()
    names, options = with_defaults(names, options)
    return HtmlConverter([*names, spy], options), spy.markdown


def class_names(registry, module=""):
    return [type(item).__name__ for item in registry if type(item).__module__.startswith(module)]


def test_the_stock_parsers_of_blocks_are_replaced():
    _, markdown = patched("tables", "md_in_html")
    blocks = markdown.parser.blockprocessors
    assert class_names(blocks, "markdown.") == [
        "AdmonitionProcessor",
        "EmptyBlockProcessor",
        "FootnoteBlockProcessor",
        "ParagraphProcessor",
    ]
    assert class_names(blocks)[0] == "_PlainBlocks"
    assert class_names(blocks)[-2:] == ["BlockBuilder", "ParagraphProcessor"]
    assert class_names(markdown.preprocessors) == [
        "_DropReservedCharacters",
        "SuperFencesBlockPreprocessor",
        "_Dialects",
    ]


def test_the_stock_parsers_of_links_are_replaced():
    _, markdown = patched()
    assert "InlineProcessor" not in class_names(markdown.treeprocessors)
    assert class_names(markdown.inlinePatterns) == [
        "BacktickInlineProcessor",
        "EscapeInlineProcessor",
        "FootnoteInlineProcessor",
        "SubstituteTagInlineProcessor",  # Ours, for a backslash at the end of a line.
        "_MarkedLinks",
        "SubstituteTagInlineProcessor",
        "HtmlInlineProcessor",  # The one for entities.
        "DelimiterProcessor",
        "DelimiterProcessor",
    ]


def test_only_the_syntax_of_an_extension_goes_through_the_stock_patterns(monkeypatch):
    converter, _ = patched("nl2br")
    texts = []
    monkeypatch.setattr(
        "markdown.treeprocessors.InlineProcessor.run", lambda _, root: texts.append(root[0].text)
    )
    converter.convert("*a* `b` &amp; \\* **c** _d_\n\n~~e~~\n\nf\ng")
    assert texts == ["~~e~~", "f\ng"]


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        pytest.param("1. a\n\n   b", "<p>b</p>\n</li>", id="parseChunk"),
        pytest.param("## a {id}", ">a {id}<", id="attr_list in a heading"),
        pytest.param("a\n{id}", "a\n{id}</p>", id="attr_list in a block"),
        pytest.param("*a*{id}", "</em>{id}", id="attr_list inline"),
        pytest.param("[TOC]\n\n# a", '<div class="toc">', id="the marker of toc"),
        pytest.param("~~a~~ \\$b\\\nc", " $b<br />", id="escapes among the stock patterns"),
        pytest.param("~~a~~ [b](c) \\[d]", '<a href="c">b</a> [d]', id="links among the stock patterns"),
        pytest.param("[a]\n\n[A]: b", '<a href="b">a</a>', id="references"),
        pytest.param("- a\n\n* b\n\n  c", "<li>a</li>", id="the state of a tight list"),
    ],
)
def test_a_patch_of_python_markdown_has_its_effect(markdown, html):
    assert html in patched()[0].convert(markdown)[0]


def test_python_markdown_takes_a_set_of_block_level_elements():
    _, markdown = patched()
    markdown.block_level_elements.add("ours")
    assert markdown.is_block_level("ours") and not markdown.is_block_level("span")


# pymdownx


def test_superfences_renders_each_block_once_and_does_not_search_the_page(monkeypatch):
    highlighted = []
    stock = superfences.SuperFencesBlockPreprocessor.highlight

    def highlight(self, **block):
        highlighted.append(block["src"])
        return stock(self, **block)

    monkeypatch.setattr(superfences.SuperFencesBlockPreprocessor, "highlight", highlight)
    converter, _ = patched()
    for _ in range(2):
        html, _ = converter.convert("```py\na\n```\n\n<div>\n```\nb\n```\n</div>\n\n```py ?\nc\n```")
        assert html.count('class="highlight"') == 2
    assert highlighted == ["a", "c"]


@pytest.mark.parametrize(
    ("options", "markdown", "html"),
    [
        pytest.param({"preserve_tabs": True}, "```\n\ta\n```", "\ta", id="preserve_tabs"),
        pytest.param({"disable_indented_code_blocks": True}, "***\n\n    a", "<p>a</p>", id="indented code"),
    ],
)
def test_an_option_of_superfences_is_followed(options, markdown, html):
    converter, patched_markdown = patched(**{"pymdownx.superfences": options})
    assert html in converter.convert(markdown)[0]
    assert "SuperFencesRawBlockPreprocessor" not in class_names(patched_markdown.preprocessors)


def test_a_plain_paragraph_stays_in_an_open_block():
    html, _ = patched()[0].convert("- /// note\n\na")
    assert "<p>a</p>\n</div>" in html


def test_fancylists_keeps_its_lists():
    assert '<ol type="a">' in patched("pymdownx.fancylists")[0].convert("a) b\nb) c")[0]


def test_a_snippet_is_included_only_if_it_is_allowed(tmp_path, monkeypatch):
    write_tree(tmp_path, {"yes.md": "FILE YES", "no.md": "FILE NO"})
    download = cache(lambda _, url: [f"URL {url.rpartition('/')[2].upper()}"])
    monkeypatch.setattr(SnippetPreprocessor, "download", download)
    options = {"pymdownx.snippets": {"base_path": [str(tmp_path)], "url_download": True}}
    converter, _ = patched("pymdownx.snippets", **options)
    names = ("yes.md", "no.md", "https://a.invalid/yes", "https://a.invalid/no")
    page = "\n\n".join(f'--8<-- "{name}"' for name in names)
    html, _ = converter.convert(page, may_include=lambda name, file: "yes" in name)
    assert re.findall(r"<p>(.*)</p>", html) == ["FILE YES", "URL YES"]
