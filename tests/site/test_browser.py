import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.site.browser import CHROMIUM, serving
from tests.site.repos import GUIDE, PAGES, SCHEMAS, SPECIFICATIONS, build, mark, schema
from tests.support import commit_all, write_tree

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
DIAGRAM = """# Flow

```mermaid
flowchart LR
  Sender -->|hands over a parcel| Depot -->|loads it| Courier -->|delivers it| Receiver
  style Depot fill:#eee
```

```mermaid
nonsense
```

| Code | Meaning | Remedy |
| --- | --- | --- |
| `VALIDATION_ERROR` | The parcel does not fit its description | Weigh it again, and describe it anew |
"""
DIAGRAM_WITH_A_FORM = """# Ablauf

```mermaid
%%{init: {"themeCSS": "b { color: rgb(1, 2, 3) }", "dompurifyConfig": {"ADD_TAGS": ["form", "input"]}}}%%
flowchart LR
  A["<b>Bote</b><br><form><input name=key></form><img src=nowhere><i style='position: fixed'>x</i>"] --> B
```
"""
FILLER = "\n\n".join(["1"] * 25)
LONG = {
    "en": ("Manual", "Packing", "Authentication", "Unpacking", "Set `timeout_ms` with a sealed label."),
    "de": (
        "Handbuch",
        "Packen",
        "Anmeldung",
        "Auspacken",
        "Das Etikett nennt `timeout_ms`, wie der Courier es will.",
    ),
    "zh_cn": ("手册", "打包", "认证", "拆包", "请设置 `timeout_ms` 这个字段。"),
    "ko": ("설명서", "포장", "스킬 호출", "개봉", "`timeout_ms` 값을 먼저 정합니다."),
}
SLIPS = {
    "en": ("autentication", "timout_ms", "sealde lable"),
    "zh-CN": ("timeout_ms字段",),
    "ko": ("스킬호출",),
}
ARABIC = "# دليل\n\nاستخدم `--force` مع الأمر.\n\nThis is not translated yet.\n"


def manual(title, first, second, third, sentence):
    sections = (first, f"{second}\n\n{sentence}", third)
    return f"# {title}\n\n" + "".join(f"## {section}\n\n{FILLER}\n\n" for section in sections)


def with_more_types(document):
    """So that the reference is long enough to scroll."""
    return document | {"$defs": document["$defs"] | {f"Zone{n}": {"type": "string"} for n in range(8)}}


expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        # No other host can be reached. Intercepting requests would do too, but turns off the browser's cache.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program(*CHROMIUM), args=[offline])


@pytest.fixture(scope="module")
def url(tmp_path_factory, program):
    program("npm")
    root = tmp_path_factory.mktemp("browser")
    files = PAGES | SPECIFICATIONS | {"docs/en/flow.md": DIAGRAM, "docs/ar/index.md": ARABIC}
    files |= {name: with_more_types(document) for name, document in SCHEMAS.items()}
    files |= {f"docs/{folder}/manual.md": manual(*words) for folder, words in LONG.items()}
    files["schema/2025-01-10/schema.json"]["$defs"]["Stamp"] = {"type": "number"}
    files["docs/de/flow.md"] = DIAGRAM_WITH_A_FORM
    files["docs/en/quoted.md"] = "# Quoted\n\nTry `timeout_ms字段`.\n"
    files["mkdocs.yml"] = "site_name: Courier\nrepo_url: https://github.com/acme/courier\n"
    for tag, (sentence, _) in SENTENCES.items():
        files[f"docs/{tag.replace('zh-CN', 'zh_cn')}/words.md"] = f"# {tag}\n\n{sentence} `<img src=x>`\n"
    mark(write_tree(root, files), "docs/ja/guide/01-はじめに.md")
    commit_all(root)
    built = build(root, {"docs/en/guide/01-start.md": GUIDE.replace("Wait", "Pause")})
    assert {each.rule for each in built.findings} <= {"diagram-invalid", "site-url-unknown"}
    with serving(root) as address:
        yield address


@contextmanager
def watched(browser, url, **device):
    """Fails the test on a script error, a failed request, or one to another host, which is not sent."""
    faults = []
    with browser.new_context(base_url=url, reduced_motion="reduce", **device) as context:
        context.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        context.on("response", lambda got: got.status >= 400 and faults.append(got.url))
        context.on("weberror", lambda error: faults.append(error.error))
        yield context.new_page()
    assert [fault for fault in faults if not re.search("nowhere|/site/(en|zh-cn)/", str(fault))] == []


@pytest.fixture
def page(browser, url):
    with watched(browser, url, viewport={"width": 1300, "height": 800}) as tab:
        yield tab


@pytest.fixture
def phone(browser, url):
    with watched(browser, url, viewport={"width": 390, "height": 700}, is_mobile=True, has_touch=True) as tab:
        yield tab


def scroll_to(page, selector):
    page.locator(selector).evaluate("element => element.scrollIntoView()")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def expect_at_the_top(page, selector):
    """Its text is in the top third of the window, and below all that stays there."""
    page.wait_for_function(
        """selector => {
          if (!document.querySelector(selector)) return false;
          const text = document.createRange();
          text.selectNodeContents(document.querySelector(selector));
          const { top } = text.getBoundingClientRect();
          const cover = document.querySelector(".sm-bar") ?? document.querySelector(".md-header");
          return top >= cover.getBoundingClientRect().bottom && top < innerHeight / 3;
        }""",
        arg=selector,
    )


def search(page, query):
    page.keyboard.press("/")
    page.keyboard.insert_text(query)
    expect(page.locator(".md-search-result__meta")).to_have_text(re.compile(r"\d"))
    return page.locator(".md-search-result__item > a:first-child")


def test_the_language_switcher_and_a_notice_keep_the_section_being_read(page, url):
    page.goto("de/manual/#auspacken")
    scroll_to(page, "#anmeldung")
    page.mouse.wheel(0, 300)
    page.click(".sm-languages summary")
    page.click(".sm-languages a[lang=zh-CN]")
    expect(page).to_have_url(f"{url}zh-CN/manual/#authentication")
    expect_at_the_top(page, "#认证")
    expect(page.locator("#认证 .headerlink")).to_have_attribute("title", "链接到本节")

    page.goto("de/schema/draft/")
    scroll_to(page, "#address")
    page.click(".sm-notice.sm-draft a")
    expect(page).to_have_url(f"{url}de/schema/2025-06-01/#address")


def test_another_version_opens_at_the_same_type_or_field_or_says_that_it_lacks_it(page, url):
    def choose(version):
        page.click(".sm-versions summary")
        page.click(f".sm-versions a:has-text('{version}')")
        page.wait_for_url(f"**/{version.lower()}/#*")

    page.goto("schema/draft/")
    scroll_to(page, "[id='Parcel.trackingCode']")
    expect(page.locator(".sm-versions summary")).to_be_in_viewport()
    choose("2025-06-01")
    expect_at_the_top(page, "[id='Parcel.trackingCode']")
    choose("2025-01-10")
    expect(page.get_by_role("status")).to_have_text("This version has no Parcel.trackingCode.")
    expect(page.get_by_role("status")).to_be_in_viewport()
    choose("Draft")
    expect_at_the_top(page, "[id='Parcel.trackingCode']")

    scroll_to(page, "#zone1")
    page.click(".md-nav--primary a:visible:has-text('2025-01-10')")
    expect(page).to_have_url(f"{url}schema/2025-01-10/#zone1")


def test_the_changes_and_the_reference_lead_to_each_other(page, url):
    page.goto("schema/2025-06-01/")
    page.click("[id='Parcel.weight'] .sm-field")
    expect(page).to_have_url(f"{url}schema/2025-06-01/#Parcel.weight")
    page.click("[id='Parcel.to'] .sm-changed")
    expect(page.locator("h3:target")).to_contain_text("Parcel.to")
    expect_at_the_top(page, "h3:target")
    page.click(".sm-change a:has-text('Stamp')")
    expect(page).to_have_url(f"{url}schema/2025-01-10/#Stamp")
    page.go_back()
    page.click(".sm-change a[href$='2025-06-01/#Address'], .sm-change a[href$='2025-01-10/#Address']")
    expect_at_the_top(page, "#address")


def test_an_erratum_is_reached_from_its_field_its_version_and_the_list(browser, tmp_path, specmill):
    settings = '[generate]\noutputs = ["typescript"]\n'
    write_tree(tmp_path, {"specmill.toml": settings, "schema/draft/schema.json": with_more_types(schema())})
    assert specmill("generate").exit_code == 0
    commit_all(tmp_path)
    assert specmill("release", "--date", "2025-01-10").exit_code == 0
    mended = with_more_types(schema(note={"type": "string"}))
    write_tree(tmp_path, {"schema/2025-01-10/schema.json": mended})
    assert specmill("errata", "2025-01-10", "--reason", "A field was left out.").exit_code == 0
    build(tmp_path)
    with serving(tmp_path) as url, watched(browser, url, viewport={"width": 390, "height": 300}) as page:
        for address, link in (
            ("schema/2025-01-10/", '[id="Parcel.note"] .sm-erratum'),
            ("schema/2025-01-10/", ".sm-notice.sm-erratum a"),
            ("schema/", ".sm-erratum"),
        ):
            page.goto(address)
            expect(page.locator(".sm-fields .sm-erratum")).to_have_count(int(address != "schema/"))
            page.click(link)
            expect(page).to_have_url(f"{url}schema/2025-01-10/changes/#erratum-1")
            expect(page.get_by_text("A field was left out.")).to_be_in_viewport()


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


def test_search_finds_a_word_inside_a_sentence_and_forgives_slips(page, url):
    for tag, (_, word) in SENTENCES.items():
        prefix = "" if tag == "en" else f"{tag}/"
        page.goto(f"{prefix}guide/")
        results = search(page, word)
        expect(results).to_have_attribute("href", f"{url}{prefix}words/")
        expect(results).to_contain_text("<img src=x>")
        for slip in SLIPS.get(tag, ()):
            page.fill(".md-search__input", "")
            expect(results).to_have_count(0)
            page.keyboard.insert_text(slip)
            expect(results.first).to_have_attribute("href", f"{url}{prefix}manual/")


def test_search_finds_a_field_in_the_latest_version_first(page, url):
    page.goto("de/")
    links = search(page, "weight").evaluate_all("links => links.map(link => link.href)")
    assert links[:3] == [f"{url}de/schema/{version}/" for version in ("2025-06-01", "draft", "2025-01-10")]
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{url}de/schema/2025-06-01/#Parcel.weight")


def test_search_lists_untranslated_pages_last_and_marks_them(page, url):
    page.goto("de/guide/")
    results = search(page, "courier")
    expect(results.first.locator(".sm-badge")).to_have_count(0)
    marks = results.evaluate_all(
        "links => links.map(link => link.querySelector('.sm-badge')?.textContent ?? '')"
    )
    assert marks == sorted(marks)
    assert set(marks) == {"", "Englisch"}


def test_search_says_when_its_index_does_not_load_and_tries_again(page):
    page.context.route("**/search_index.json", lambda route: route.abort(), times=1)
    page.goto("guide/")
    page.keyboard.press("/")
    page.keyboard.insert_text("parce")
    expect(page.locator(".md-search-result__meta")).to_contain_text("could not be loaded")
    page.keyboard.insert_text("l")
    expect(page.locator(".md-search-result__meta")).to_contain_text("matching documents")


def test_a_result_in_the_same_page_is_reached_on_a_phone(phone):
    phone.goto("manual/")
    phone.tap("header label.md-header__button[for=__search]")
    phone.keyboard.insert_text("unpacking")
    phone.wait_for_selector("body[data-md-scrolllock]", state="attached")
    phone.tap(".md-search-result a[href$='#unpacking']")
    phone.wait_for_selector("body:not([data-md-scrolllock])", state="attached")
    expect_at_the_top(phone, "#unpacking")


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
    expect(drawn.locator(".nodeLabel", has_text="Depot")).to_have_css("color", "rgb(17, 17, 17)")
    page.goto("schema/draft/")
    page.click(".sm-map a[data-type=Address]")
    expect(page.locator(":target")).to_contain_text("Address")


def test_a_translated_diagram_has_formatting_but_no_form_or_style(page):
    page.goto("de/flow/")
    drawn = page.locator("div.mermaid svg")
    expect(drawn.locator("b")).to_have_text("Bote")
    expect(drawn.locator("b")).not_to_have_css("color", "rgb(1, 2, 3)")
    expect(drawn.locator("form, input, img, i[style]")).to_have_count(0)


def test_a_phone_scrolls_a_diagram_or_table_and_nothing_else(phone):
    phone.goto("flow/")
    label = phone.locator(".mermaid svg .nodeLabel", has_text="Courier")
    assert label.bounding_box()["height"] > 14
    assert phone.locator("td code").evaluate("code => code.getClientRects().length") == 1
    for address in (
        "flow/",
        "ru/schema/draft/",
        "de/schema/2025-06-01/changes/",
        "translations/",
        "ru/schema/",
    ):
        phone.goto(address)
        assert phone.evaluate("document.documentElement.scrollWidth") <= 390, address


def test_a_phone_shows_every_link_beside_the_menu_of_versions(phone):
    phone.set_viewport_size({"width": 340, "height": 700})
    phone.goto("de/specification/2025-01-10/1-delivery/")
    for link in phone.locator(".sm-related a").all():
        expect(link).to_be_in_viewport(ratio=1)
    expect(phone.locator(".sm-related a")).to_have_count(2)


def test_a_translator_finds_the_changed_words_and_the_file_on_a_phone(phone):
    phone.goto("translations/")
    phone.tap(".sm-progress a[lang=ja]")
    task = phone.locator(".sm-task", has_text="docs/ja/guide/01-はじめに.md")
    expect(task.locator("del")).to_have_text("Wait")
    expect(task.locator("ins")).to_have_text("Pause")
    expect(task.locator(".sm-section b")).to_have_text("再試行")
    expect(task.locator("pre code")).to_have_text(re.compile(r"^translated_from: \S+$"))
    expect(task.locator(".sm-action")).to_have_attribute("href", re.compile("/edit/main/docs/ja/guide/01-"))
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390


def test_code_and_english_run_left_to_right_in_arabic(page):
    page.goto("ar/")
    lefts = page.locator(".sm-content code").evaluate(
        """code => [0, 6].map(at => {
          const letter = document.createRange();
          letter.setStart(code.firstChild, at);
          letter.setEnd(code.firstChild, at + 1);
          return letter.getBoundingClientRect().left;
        })"""
    )
    assert lefts == sorted(lefts)
    expect(page.locator(".sm-content p").first).to_have_css("direction", "rtl")
    expect(page.locator(".sm-content p").last).to_have_css("direction", "ltr")
    page.goto("ar/guide/03-faq/")
    expect(page.locator(".sm-content")).to_have_css("direction", "ltr")
    # The site has no Arabic words of its own, so a generated page is all English.
    page.goto("ar/schema/draft/")
    expect(page.locator('[id="Parcel.weight"] td').first).to_have_css("direction", "ltr")


def test_the_404_page_finds_what_was_meant_or_the_way_home(page, url):
    for typed, meant in (
        ("en/guide/", "guide/"),
        ("zh-cn/Guide/design.md#layers", "zh-CN/guide/02-design/#layers"),
    ):
        page.goto(typed, wait_until="commit")
        expect(page).to_have_url(url + meant)
    page.goto("nowhere/")
    expect(page.get_by_role("link")).to_have_attribute("href", url)
    page.goto("ja/nowhere/faq/")
    expect(page.get_by_role("heading")).to_have_text("ページが見つかりません")
    expect(page.get_by_role("link").first).to_have_attribute("href", f"{url}ja/guide/03-faq/")
    expect(page.get_by_role("link").last).to_have_attribute("href", f"{url}ja/")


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
