import re
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.site.browser import CHROMIUM, serving
from tests.site.repos import GUIDE, PAGES, SCHEMAS, SPECIFICATIONS, build, mark, schema
from tests.support import write_tree

# For each language: a sentence, and a word from the middle of it as a reader might type it.
SENTENCES = {
    "en": ("Each courier carries encrypted parcels.", "Encrypt"),
    "zh-CN": ("每位快递员都携带加密的包裹。", "加密"),
    "zh-TW": ("每位快遞員都攜帶上鎖的包裹。", "上鎖"),
    "ja": ("配達員は施錠された小包を運びます。", "施錠"),
    "ko": ("배달원은 암호화된소포를 나릅니다.", "소포"),
    "de": ("Jeder Bote trägt Paketverschlüsselungen.", "verschlüsselung"),
    "fr": ("Chaque coursier porte l’élément scellé.", "element"),
    "es": ("Cada mensajero lleva envíos cifrados.", "ENVIOS"),
    "ru": ("Каждый курьер несёт зашифрованную посылку.", "посылка"),
}
DIAGRAM = (
    "# Flow\n\n```mermaid\nsequenceDiagram\n  Sender->>Courier: parcel\n```\n\n```mermaid\nnonsense\n```\n"
)

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program(*CHROMIUM))


@pytest.fixture(scope="module")
def url(tmp_path_factory, program):
    program("npm")
    root = tmp_path_factory.mktemp("browser")
    files = PAGES | SCHEMAS | SPECIFICATIONS | {"docs/en/flow.md": DIAGRAM}
    files["mkdocs.yml"] = "site_name: Courier\nrepo_url: https://github.com/acme/courier\n"
    for tag, (sentence, _) in SENTENCES.items():
        files[f"docs/{tag.replace('zh-CN', 'zh_cn')}/words.md"] = f"# {tag}\n\n{sentence} `<img src=x>`\n"
    mark(write_tree(root, files), "docs/ja/guide/01-はじめに.md")
    assert build(root, {"docs/en/guide/01-start.md": GUIDE.replace("Wait", "Pause")}).findings == []
    with serving(root) as address:
        yield address


@pytest.fixture
def page(browser, url):
    """Fails the test on a script error, a failed request, or one to another host, which is not sent."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with browser.new_context(base_url=url, viewport={"width": 1300, "height": 800}) as context:
        context.route(lambda address: not address.startswith(url), refuse)
        context.on("response", lambda got: got.status >= 400 and faults.append(got.url))
        context.on("weberror", lambda error: faults.append(error.error))
        yield context.new_page()
    assert [fault for fault in faults if "nowhere" not in str(fault)] == []


def search(page, query):
    page.keyboard.press("/")
    page.keyboard.insert_text(query)
    expect(page.locator(".md-search-result__meta")).to_have_text(re.compile(r"\d"))
    return page.locator(".md-search-result__item > a:first-child")


def test_the_language_switcher_stays_on_the_page_and_section(page, url):
    page.goto("ja/guide/02-design/#階層")
    page.click(".sm-languages summary")
    page.click(".sm-languages a[lang=zh-CN]")
    expect(page).to_have_url(f"{url}zh-CN/guide/02-design/#layers")
    expect(page.locator("h2:has(:target)")).to_contain_text("分层")
    expect(page.locator("link[rel=alternate][hreflang]")).to_have_count(10)


def test_the_version_switcher_stays_on_the_page_by_keyboard(page, url):
    page.goto("ja/specification/draft/2-delivery/#signing")
    page.focus(".sm-versions summary")
    for key in ("Enter", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(f"{url}ja/specification/2025-01-10/1-delivery/#signing")
    page.click(".sm-superseded a")
    expect(page).to_have_url(f"{url}ja/specification/2025-09-09/2-delivery/#signing")


def test_latest_is_a_stable_address(page, url):
    page.goto("ru/schema/latest/#parcel")
    expect(page).to_have_url(f"{url}ru/schema/2025-06-01/#parcel")
    page.goto("specification/latest/2-delivery/")
    expect(page).to_have_url(f"{url}specification/2025-09-09/2-delivery/")


@pytest.mark.parametrize("tag", SENTENCES)
def test_search_finds_a_word_inside_a_sentence(page, url, tag):
    prefix = "" if tag == "en" else f"{tag}/"
    page.goto(f"{prefix}guide/")
    results = search(page, SENTENCES[tag][1])
    expect(results).to_have_count(1)
    expect(results).to_contain_text("<img src=x>")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{url}{prefix}words/")


def test_search_finds_a_field_in_the_latest_version_first(page, url):
    page.goto("de/")
    links = search(page, "weight").evaluate_all("links => links.map(link => link.href)")
    assert links[:3] == [f"{url}de/schema/{version}/" for version in ("2025-06-01", "draft", "2025-01-10")]
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{url}de/schema/2025-06-01/#Parcel.weight")


def test_notices_are_in_the_readers_language(page, url):
    page.goto("ru/guide/03-faq/")
    expect(page.get_by_role("note")).to_contain_text("показан оригинал (английский)")
    page.goto("ja/guide/01-start/")
    expect(page.get_by_role("note").first).to_contain_text("この翻訳は最新ではありません")
    page.click("h2:has-text('再試行') + .sm-sign a")
    expect(page).to_have_url(f"{url}guide/01-start/#retries")


def test_diagrams_are_drawn_in_both_colour_schemes(page):
    page.goto("ko/flow/")
    drawn = page.locator("div.mermaid svg")
    expect(drawn).to_contain_text("Courier")
    expect(page.locator("div.mermaid").last).to_have_text("nonsense")
    light = drawn.get_attribute("id")
    page.click("label[for=__palette_1]")
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    expect(drawn).not_to_have_attribute("id", light)
    page.goto("schema/draft/")
    page.click(".sm-map a[data-type=Address]")
    expect(page.locator(":target")).to_contain_text("Address")


def test_nothing_overflows_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    for address in (
        "",
        "ru/schema/draft/",
        "de/schema/2025-06-01/changes/",
        "ru/translations/",
        "ru/schema/",
    ):
        page.goto(address or "./")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_the_404_page_speaks_the_language_of_the_address(page, url):
    page.goto("ja/nowhere/at/all/")
    expect(page.get_by_role("heading")).to_have_text("ページが見つかりません")
    page.get_by_role("link").click()
    expect(page).to_have_url(f"{url}ja/")


@pytest.mark.parametrize("tool", ["specmill", "mkdocs"])
def test_the_preview_reloads_when_a_page_or_schema_is_saved(browser, tmp_path, tool):
    config = "site_name: A\ntheme: material\nplugins: [specmill]\n"
    write_tree(
        tmp_path, {"docs/en/index.md": "# Old\n", "schema/draft/schema.json": schema(), "mkdocs.yml": config}
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = (
        ["site", "serve", f"--port={port}"]
        if tool == "specmill"
        else ["serve", "--livereload", f"-a127.0.0.1:{port}"]
    )
    with (
        subprocess.Popen([sys.executable, "-m", tool, *arguments], cwd=tmp_path) as server,
        browser.new_page() as page,
    ):
        try:
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            page.goto(f"http://127.0.0.1:{port}/")
            write_tree(tmp_path, {"docs/en/index.md": "# New\n"})
            expect(page.locator("h1")).to_contain_text("New")
            page.goto(f"http://127.0.0.1:{port}/schema/draft/")
            write_tree(tmp_path, {"schema/draft/schema.json": schema(colour={"type": "string"})})
            expect(page.locator("article")).to_contain_text("colour")
        finally:
            server.terminate()
