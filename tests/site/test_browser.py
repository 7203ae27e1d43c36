"""What a reader does on the built site, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.site.browser import PagesHandler, expect_at_the_top, scroll_to, search, serving, watched
from tests.site.browser_sample import (
    CHAPTERS,
    DIAGRAM_WITH_A_FORM,
    MISTYPED_QUERIES,
    SENTENCES,
    SHIFTING_NAMES,
    build_sample,
    manual,
    with_more_types,
)
from tests.site.repos import SCHEMAS, build, schema
from tests.support import commit_all, write_tree


@pytest.fixture(scope="module")
def url(tmp_path_factory, program):
    program("npm")
    root = tmp_path_factory.mktemp("browser")
    build_sample(root)
    with serving(root) as address:
        yield address


@pytest.fixture
def page(browser, url):
    with watched(browser, url, viewport={"width": 1300, "height": 800}) as tab:
        yield tab


@pytest.fixture
def phone(browser, url):
    with watched(browser, url, viewport={"width": 390, "height": 700}, is_mobile=True, has_touch=True) as tab:
        yield tab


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


def switch(page, start, place, version):
    """Opens a page at a place, and then another version of it."""
    page.goto(f"{start}#{place}")
    page.click(".sm-versions summary")
    page.click(f".sm-versions a[href*='/{version}/']")
    page.wait_for_url(f"**/{version}/**")
    return page.locator(".sm-lacking")


def expect_notices(page, start, version, *cases):
    """Each case has an anchor, and the notice that the other version should show for it."""
    for place, words in cases:
        notice = switch(page, start, place, version)
        expect(notice).to_contain_text(words)
        expect(notice).to_be_in_viewport()


def test_the_menu_takes_the_type_that_fills_the_window(page, url):
    page.goto("schema/draft/")
    page.locator("#address").evaluate("heading => scrollBy(0, heading.getBoundingClientRect().top - 360)")
    page.click(".sm-versions summary")
    page.click(".sm-versions a:has-text('2025-01-10')")
    expect(page).to_have_url(f"{url}schema/2025-01-10/#address")


def test_the_menu_says_only_what_it_knows_of_a_type(page):
    expect_notices(
        page,
        "schema/draft/",
        "2025-01-10",
        ("depot", "This version has no Depot."),
        ("Lorry.axles", "In this version, the type Lorry is called Van."),
        ("DepotGate.width", "DepotGate.width was not found on this page."),
    )


def test_the_menu_and_the_editor_follow_a_type_and_not_its_name(browser, tmp_path, program):
    program("npm")
    build(tmp_path, SHIFTING_NAMES)
    with serving(tmp_path) as url, watched(browser, url, viewport={"width": 1300, "height": 500}) as page:
        switch(page, "schema/1.0/", "baseid", "3.0")
        expect(page).to_have_url(f"{url}schema/3.0/#baseidobject")
        switch(page, "schema/3.0/", "BaseIdObject.email", "1.0")
        expect(page).to_have_url(f"{url}schema/1.0/#BaseId.email")
        expect_notices(
            page,
            "schema/3.0/",
            "1.0",
            ("baseid", "BaseId was not found on this page."),
            ("BaseIdObject.phone", "This version has no BaseIdObject.phone."),
            ("image", "In this version, the type Image is called Scan."),
        )

        page.goto("schema/3.0/")
        page.click("[data-try=Image] .sm-try")
        accepting = page.locator(".sm-editor-others [data-verdict=valid] + dd button")
        expect(accepting).to_have_text(["2.0", "1.0"])
        accepting.last.click()
        expect(page.locator(".sm-editor-reasons")).to_contain_text("a valid Scan in version 1.0")


def test_the_menu_says_only_what_it_knows_of_a_section(page, url):
    rules = "specification/2025-01-10/rules/"
    expect(switch(page, rules, "2-weighing", "draft")).to_be_hidden()
    expect_at_the_top(page, "[id='3-weighing']")
    notice = switch(page, rules, "fees", "draft")
    expect(notice).to_contain_text("Fees was not found on this page. It may have another name")
    expect(page.locator("#charges")).to_be_in_viewport()
    notice = switch(page, f"de/{rules}", "lagerung", "draft")
    expect(notice).to_contain_text("Lagerung wurde in dieser Übersetzung nicht gefunden.")
    notice.get_by_role("link").click()
    expect(page).to_have_url(f"{url}specification/draft/rules/#storage")


def test_the_menu_tells_sections_of_one_title_apart(page, url):
    calls = "specification/2025-01-10/calls/"
    switch(page, calls, "example", "draft")
    expect(page).to_have_url(f"{url}specification/draft/calls/#example_1")
    expect(switch(page, calls, "example_1", "draft")).to_contain_text("Example was not found")


def test_search_ignores_arabic_vowel_marks(page):
    page.goto("ar/")
    page.keyboard.press("/")
    page.keyboard.insert_text("استخدم")
    expect(page.locator(".md-search-result__item")).to_have_count(1)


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


def test_search_finds_a_word_inside_a_sentence_and_forgives_typos(page, url):
    for tag, (_, word) in SENTENCES.items():
        prefix = "" if tag == "en" else f"{tag}/"
        page.goto(f"{prefix}guide/")
        results = search(page, word)
        expect(results).to_have_attribute("href", f"{url}{prefix}words/")
        expect(results).to_contain_text("<img src=x>")
        for query in MISTYPED_QUERIES.get(tag, ()):
            page.fill(".md-search__input", "")
            expect(results).to_have_count(0)
            page.keyboard.insert_text(query)
            expect(results.first).to_have_attribute("href", f"{url}{prefix}manual/")


def test_search_puts_the_chapter_of_that_name_first(page, url):
    for tag, (_, word) in CHAPTERS.items():
        prefix = "" if tag == "en" else f"{tag}/"
        page.goto(f"{prefix}guide/")
        expect(search(page, word).first).to_have_attribute("href", f"{url}{prefix}specification/draft/money/")


def test_search_finds_a_name_however_its_words_are_joined(page, url):
    for query in ("tracking-code", "TRACKING_CODE", "parcel/tracking\N{EN DASH}code"):
        page.goto("guide/")
        search(page, query)
        page.keyboard.press("Enter")
        expect(page).to_have_url(f"{url}schema/2025-06-01/#Parcel.trackingCode")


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


def test_a_phone_shows_at_which_edge_a_diagram_goes_on(phone):
    phone.goto("flow/")
    diagram = phone.locator(".sm-diagram")
    has_signs = """([box, ...wanted]) => ["::before", "::after"].every(
      (edge, index) => (getComputedStyle(box, edge).content !== "none") === wanted[index])"""
    phone.wait_for_function(has_signs, arg=[diagram.element_handle(), False, True])
    diagram.evaluate("box => box.scrollTo(box.scrollWidth, 0)")
    phone.wait_for_function(has_signs, arg=[diagram.element_handle(), True, False])


def test_a_phone_neither_breaks_a_file_name_nor_cuts_a_label(phone):
    phone.set_viewport_size({"width": 320, "height": 700})
    lines = "names => names.map(name => name.getClientRects().length)"
    phone.goto("translations/")
    assert phone.locator(".sm-grid th a", has_text="manual.md").evaluate_all(lines) == [1]
    phone.goto("ru/schema/")
    assert set(phone.locator(".sm-version-list a, .sm-version-list code").evaluate_all(lines)) == {1}
    assert phone.locator(".sm-scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    phone.goto("ru/schema/2025-06-01/")
    for label in phone.locator(".sm-related a, .sm-versions summary").all():
        expect(label).to_be_in_viewport(ratio=1)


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
    line, front_matter = re.compile(r"^translated_from: \S+$"), re.compile(r"^---\s+translated_from: ")
    expect(task.locator("pre code")).to_have_text([line, front_matter])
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
    expect(page.get_by_role("note")).to_contain_text("so the original (English) is shown.")
    expect(page.get_by_role("note").locator("p")).to_have_css("direction", "ltr")
    # The site has no Arabic words of its own, so a generated page is all English.
    page.goto("ar/schema/draft/")
    expect(page.locator('[id="Parcel.weight"] td').first).to_have_css("direction", "ltr")


def test_the_404_page_finds_what_was_meant_or_the_way_home(page, url):
    for typed, meant in (
        ("en/guide/", "guide/"),
        ("zh-cn/Guide/design.md#layers", "zh-CN/guide/02-design/#layers"),
        *((f"{tag}/words/", "zh-TW/words/") for tag in ("zh-Hant", "zh-HK", "zh_hant_MO")),
        *((f"{tag}/words/", "zh-CN/words/") for tag in ("zh", "zh-Hans-HK")),
        ("es-419/words/", "es/words/"),
    ):
        page.goto(typed, wait_until="commit")
        expect(page).to_have_url(url + meant)
    page.goto("nowhere/")
    expect(page.get_by_role("link")).to_have_attribute("href", url)
    page.goto("ja/nowhere/faq/")
    expect(page.get_by_role("heading")).to_have_text("ページが見つかりません")
    expect(page.get_by_role("link").first).to_have_attribute("href", f"{url}ja/guide/03-faq/")
    expect(page.get_by_role("link").last).to_have_attribute("href", f"{url}ja/")


OWN_SITE = """site_name: A
site_url: {url}
theme: {{name: material, font: false, features: [navigation.instant, search.highlight, search.suggest]}}
markdown_extensions:
  - pymdownx.superfences:
      custom_fences:
        - {{name: mermaid, class: mermaid, format: !!python/name:pymdownx.superfences.fence_code_format }}
"""
RESTYLED = """() => {
  const elements = [...document.querySelectorAll("body, body :not([class*=sm-], [class*=sm-] *)")];
  const looks = () => elements.map(element => {
    const style = getComputedStyle(element);
    return [...style].map(name => name.startsWith("--") ? "" : style.getPropertyValue(name)).join("");
  });
  const ours = looks();
  document.querySelector("link[href$='site.css']").remove();
  const stock = looks();
  return elements.filter((_, at) => stock[at] !== ours[at]).map(each => each.cloneNode().outerHTML);
}"""


@pytest.fixture(scope="module")
def own_site(tmp_path_factory, program):
    """Builds a repo's own MkDocs site, in which Material swaps pages in without reloading."""
    program("npm")
    root = tmp_path_factory.mktemp("own-site")
    english = "Parcels are sealed by [this](seal.py).\n\n| A |\n| - |\n| [`b`](#b) |"
    with serving(root) as address:
        files = {
            "mkdocs.yml": OWN_SITE.format(url=address),
            "specmill.toml": '[docs]\nmarkdown = "mkdocs"\n',
            "docs/en/index.md": "# Home\n",
            "docs/en/seal.py": "",
            "docs/en/flow.md": "# Flow\n",
            "docs/en/manual.md": manual("Manual", "A", "B", "C", english),
            "docs/de/index.md": "# Start\n",
            "docs/de/flow.md": DIAGRAM_WITH_A_FORM + "\n[Typen](schema/draft/index.md)\n",
            "docs/de/manual.md": manual("Handbuch", "D", "E", "F", "Alle Pakete sind verschlüsselt."),
        }
        build(root, files | {name: with_more_types(document) for name, document in SCHEMAS.items()})
        yield address


def test_a_repos_own_page_looks_as_in_material(browser, own_site):
    with watched(browser, own_site) as page:
        page.goto("manual/")
        expect(page.locator("a[download]")).to_have_text("this")
        assert page.evaluate(RESTYLED) == []


def test_pages_that_are_swapped_in_without_a_load_work_as_others(browser, own_site):
    with watched(browser, own_site, viewport={"width": 1300, "height": 800}) as page:
        page.goto("de/")
        page.evaluate("window.isFirstLoad = true")
        page.keyboard.press("/")
        page.keyboard.type("verschl")
        expect(page.locator(".md-search__suggest")).to_have_text("verschlüsselt")
        page.keyboard.type("usselt")
        page.click(".md-search-result a:has(mark:text-is('verschlüsselt'))")
        expect(page.locator(".md-content mark")).to_have_text("verschlüsselt")

        page.click(".md-nav--primary a:has-text('Ablauf')")
        expect(page.locator(".sm-diagram b")).to_have_text("Bote")
        expect(page.locator(".sm-diagram").locator("form, input, img")).to_have_count(0)

        page.click("article a:has-text('Typen')")
        page.hover(".sm-map a[data-type=Address]")
        expect(page.locator(".sm-map path.sm-lit")).to_have_count(1)
        scroll_to(page, "[id='Parcel.fragile']")
        page.click(".sm-versions summary")
        page.click(".sm-versions a:has-text('2025-01-10')")
        expect(page.get_by_role("status")).to_contain_text("Parcel.fragile")
        expect(page.get_by_role("status")).to_be_in_viewport()
        assert page.evaluate("window.isFirstLoad")

        page.hover(".md-select button")
        page.click(".md-select__link[hreflang=en]")
        expect(page).to_have_url(f"{own_site}schema/2025-01-10/#Parcel.fragile")
        expect(page.locator("html")).to_have_attribute("lang", "en")


PIXEL = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
SHARED_DIAGRAMS = [
    'flowchart LR\n  A[A long label] -->|and an edge| B\n  style B fill:#eee\n  click A "OTHER/link"',
    "sequenceDiagram\n  A->>B: GET OTHER/named.svg",
    'flowchart LR\n  A@{ img: "OTHER/shared(1,2).svg" } --> B@{ img: "pixel.svg" }',
]
LOADING_DIAGRAMS = [
    'flowchart LR\n  A@{ img: "OTHER/node.svg" }',
    'flowchart LR\n  A@{ label: &a "OTHER/alias.svg", img: *a }',
    'sequenceDiagram\n  participant A\n  properties A: {"icon": "OTHER/icon.svg"}',
    "stateDiagram-v2\n  A\n  classDef c background:url(OTHER/class.svg)\n  class A c",
    "block\n  A\n  style A cursor:u\\72l(OTHER/escaped.svg)",
    'C4Context\n  Person(a, "A")\n  UpdateElementStyle(a, $bgColor="url(OTHER/paint.svg#a)")',
    '---\nconfig:\n  themeCSS: "* { background: url(OTHER/theme.svg) }"\n---\nflowchart LR\n  A',
    'flowchart LR\n  A["<img src=OTHER/label.svg>"]',
]


def test_a_translated_diagram_loads_from_another_host_only_what_its_source_does(
    browser, tmp_path, program, monkeypatch
):
    program("npm")
    asked = []
    monkeypatch.setattr(
        PagesHandler, "log_request", lambda got, *_: asked.append(f"http://{got.headers['Host']}{got.path}")
    )
    elsewhere = write_tree(tmp_path / "other", {"site/shared(1,2).svg": PIXEL, "site/404.html": ""})
    with serving(elsewhere) as other, serving(tmp_path / "repo") as url, browser.new_context() as context:

        def page_of(diagrams):
            fences = (f"```mermaid\n{diagram}\n```\n" for diagram in diagrams)
            return "# A\n\n" + "\n".join(fences).replace("OTHER/", other)

        files = {
            "docs/en/index.md": page_of(SHARED_DIAGRAMS),
            "docs/de/index.md": page_of(LOADING_DIAGRAMS + SHARED_DIAGRAMS),
            "docs/en/pixel.svg": PIXEL,
            "docs/de/pixel.svg": PIXEL,
        }
        build(tmp_path / "repo", files)
        page, sizes = context.new_page(), []
        for address in ("de/", ""):
            page.goto(url + address)
            expect(page.locator("div.mermaid").last.locator("image")).to_have_count(2)
            drawings = page.locator("div.mermaid > svg").all()[-len(SHARED_DIAGRAMS) :]
            sizes.append([drawing.get_attribute("viewBox") for drawing in drawings])
    assert sizes[0] == sizes[1]
    assert {request for request in asked if request.startswith(other)} == {f"{other}shared(1,2).svg"}
