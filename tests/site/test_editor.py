"""Trying a document: what a build adds for it, and what a reader does with it in Chromium."""

import json
import random

import pytest
from playwright.sync_api import expect

from specmill.docs.tree import read_tree
from specmill.generate.reference import build_reference
from specmill.repo.root import Repo
from specmill.site.check import check_site
from specmill.site.npm import VALIDATOR
from specmill.site.pages.editor import EDITOR_FOLDER
from specmill.site.plan.editor_data import editor_data
from tests.schema.inline import schema_from_value
from tests.schema.random_input import random_document, random_schema
from tests.site.browser import expect_at_the_top, serving, watched
from tests.site.editor_verdicts import add_schema, command_results, editor_results
from tests.site.repos import SCHEMAS, build, schema, text
from tests.support import write_tree


def courier(**fields):
    document = schema(wrap={"$ref": "#/$defs/Wrap"}, code={"type": "string", "pattern": "^(a+)+$"}, **fields)
    document["$defs"] |= {
        "Wrap": {"oneOf": [{"$ref": "#/$defs/Box"}, {"$ref": "#/$defs/Tube"}]},
        "Box": {"type": "object", "properties": {"kind": {"const": "box"}}, "required": ["kind"]},
        "Tube": {
            "type": "object",
            "properties": {"kind": {"const": "tube"}, "length": {"type": "integer"}},
            "required": ["kind", "length"],
        },
    }
    return document


REMOTE = {"$ref": "https://example.org/crs.json"}
FILES = {
    "schema/2025-01-10/schema.json": courier(note={"type": "string"}, crs=REMOTE),
    "schema/draft/schema.json": courier(note={"type": "string", "maxLength": 500}, crs={}),
    "schema/draft/examples/Parcel/light.yaml": "weight: 1.0\n",
    "docs/en/index.md": "# Courier\n",
    "docs/de/index.md": "# Kurier\n",
}
NOT_RIGHT = (
    '{\n  "weight": 2,\n  "note": "secret",\n  "wrap": {\n    "kind": "tube",\n    "length": "<b>"\n  }\n}'
)


@pytest.fixture(scope="module")
def root(tmp_path_factory, program):
    program("npm")
    folder = tmp_path_factory.mktemp("editor")
    build(folder, FILES)
    return folder


@pytest.fixture(scope="module")
def url(root):
    with serving(root) as address:
        yield address


@pytest.fixture(scope="module")
def home(browser, url):
    with watched(browser, url) as tab:
        tab.goto(url)
        yield tab


@pytest.fixture
def page(browser, url):
    with watched(browser, url, viewport={"width": 1300, "height": 800}) as tab:
        yield tab


def versions_that(page, verdict):
    return page.locator(f".sm-editor-others [data-verdict={verdict}] + dd button")


def test_a_reader_tries_a_document_by_keyboard_and_it_is_sent_nowhere(page):
    sent = []
    page.context.on(
        "request", lambda request: sent.append(f"{request.url} {request.headers} {request.post_data}")
    )
    page.goto("de/schema/draft/")
    assert not [logged for logged in sent if "panel.js" in logged or VALIDATOR.site_folder in logged]
    page.press("[data-try=Parcel] .sm-try", "Enter")
    expect(page.locator(".sm-editor textarea")).to_have_value('{\n  "weight": 1.0\n}')
    expect(versions_that(page, "valid")).to_have_text(["2025-01-10"])

    page.keyboard.press("Control+a")
    page.keyboard.insert_text(NOT_RIGHT)
    expect(versions_that(page, "invalid")).to_have_text(["2025-01-10"])
    reason = page.locator(".sm-editor-reasons li")
    expect(reason).to_contain_text(["6 Tube.length"])
    expect(reason).to_contain_text(['Zeichenkette "<b>"'])
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect_at_the_top(page, "[id='Tube.length']")
    page.press(".sm-editor-line", "Enter")
    assert page.evaluate("getSelection().toString()") == '"length"'

    page.keyboard.press("Escape")
    expect(page.locator(".sm-editor")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator(".sm-editor textarea")).to_be_visible()
    expect(page.locator(".sm-editor textarea")).to_have_value(NOT_RIGHT)
    assert any(VALIDATOR.site_folder in logged for logged in sent)
    assert "secret" not in repr(
        [sent, page.url, page.evaluate("[{ ...localStorage }, { ...sessionStorage }]")]
    )


def test_a_slow_pattern_is_stopped_and_the_next_edit_is_judged(page):
    page.goto("schema/draft/")
    page.click("[data-try=Parcel] .sm-try")
    page.fill(".sm-editor textarea", json.dumps({"weight": 1, "code": "a" * 60 + "!"}))
    expect(page.locator(".sm-editor-verdict")).to_have_text("Cannot tell")
    page.fill(".sm-editor textarea", '{"weight": 1,}')
    expect(page.locator(".sm-editor-reasons p")).to_have_text(["Expected a key in double quotes, found }."])


def test_a_long_counterexample_opens_whole_on_a_phone(browser, url):
    with watched(
        browser, url, viewport={"width": 375, "height": 700}, is_mobile=True, has_touch=True
    ) as phone:
        phone.goto("schema/draft/changes/")
        phone.tap(".sm-try")
        expect(phone.locator(".sm-editor-reasons p")).to_have_text(
            "Expected at most 500 characters, found 501."
        )
        versions_that(phone, "valid").tap()
        expect(phone.locator(".sm-editor-verdict")).to_have_text("Valid")

        phone.goto("schema/draft/")
        phone.tap("[data-try=Tube] .sm-try")
        expect(phone.locator(".sm-editor-verdict")).to_have_text("Valid")
        phone.tap(".sm-editor-reasons a")
        expect(phone.locator(".sm-editor textarea")).to_be_hidden()
        phone.tap(".sm-editor-verdict")
        assert json.loads(phone.input_value(".sm-editor textarea")) == {"kind": "tube", "length": 0}


DRAFT_4 = "http://json-schema.org/draft-04/schema#"
INT64 = {"type": "integer", "maximum": 2**63 - 1}
HARD_CASES = [
    ({"type": "string", "format": "email", "maxLength": 2}, ['"😀😀"', '"😀😀😀"', '"\\ud83d"', '"a\tb"']),
    ({"$schema": DRAFT_4, "type": "integer", "minimum": 1, "exclusiveMinimum": True}, ["2.0", "1", "2e0"]),
    ({"multipleOf": 0.01}, ["19.99", "19.995", "1e308", "1e999", "NaN", "01", "\ufeff1", "1 1"]),
    (INT64, ["9223372036854775807", "18446744073709551616", "9007199254740993"]),
    ({"pattern": r"^[\w-.]+\_\b"}, ['"a._é"', '"é_"']),
    (
        {"required": ["__proto__"], "properties": {"__proto__": {"type": "null"}, "toString": False}},
        ["{}", '{"__proto__": null}', '{"__proto__": {}}', '{"__proto__": 1, "\\u005f_proto__": null}'],
    ),
    ({"type": "array"}, ["[" * 200 + "]" * 200, "[" * 201 + "]" * 201, "[1,]", "a: 1"]),
    (
        {
            "$ref": "#/$defs/a",
            "allOf": [{"unevaluatedProperties": False}],
            "$defs": {"a": {"properties": {"a": {}}}},
        },
        ['{"a": 1}', "{}"],
    ),
]


@pytest.mark.parametrize(("number", "case"), list(enumerate(HARD_CASES)))
def test_hard_cases_get_the_verdict_and_reasons_of_the_command(home, root, number, case):
    document, texts = case
    repo, version, name = add_schema(root, f"0.0.{number}", document)
    assert list(editor_results(home, version, name, texts)) == command_results(repo, version, name, texts)


def test_random_schemas_get_the_verdict_of_the_command(home, root):
    rng, verdicts = random.Random(0), set()
    for number in range(20):
        repo, version, name = add_schema(root, f"0.1.{number}", random_schema(rng))
        texts = [json.dumps(random_document(rng)) for _ in range(10)]
        results = zip(
            editor_results(home, version, name, texts),
            command_results(repo, version, name, texts),
            strict=True,
        )
        verdicts |= {(ours.verdict, theirs.verdict) for ours, theirs in results if ours.verdict != "unsure"}
    assert verdicts == {("valid", "valid"), ("invalid", "invalid")}


def test_a_number_that_the_browser_would_misjudge_gets_no_verdict(home, root):
    cases = [
        (INT64, str(2**63)),
        ({"multipleOf": 2}, str(2**53 + 1)),
        ({"uniqueItems": True}, str([2**53, 2**53 + 1])),
        ({"type": "integer"}, "9" * 400),
    ]
    for number, (document, written) in enumerate(cases):
        _, version, name = add_schema(root, f"0.2.{number}", document)
        assert [result.verdict for result in editor_results(home, version, name, [written])] == ["unsure"]


def test_a_verdict_that_depends_on_an_unresolved_reference_is_not_given(home, root):
    fields = {"crs": {"oneOf": [REMOTE, {"type": "null"}]}, "or": {"anyOf": [REMOTE, {"type": "null"}]}}
    _, version, name = add_schema(root, "0.3.0", {"properties": fields | {"no": {"not": REMOTE}, "n": INT64}})
    texts = ['{"crs": null}', '{"crs": 42}', '{"no": 1}', "{}", '{"or": null}', '{"crs": null, "n": "1"}']
    results = list(editor_results(home, version, name, texts))
    assert [result.verdict for result in results] == ["unsure"] * 3 + ["valid", "valid", "invalid"]
    assert results[-1].reasons == {(1, 'Expected an integer, found the string "1".')}


def test_the_editor_names_the_unresolved_reference(page):
    page.goto("schema/2025-01-10/")
    page.click("[data-try=Parcel] .sm-try")
    page.fill(".sm-editor textarea", '{"weight": 1, "crs": 42}')
    expect(page.locator(".sm-editor-verdict")).to_have_text("Cannot tell")
    expect(page.locator(".sm-editor-reasons code")).to_have_text([REMOTE["$ref"]])


def test_a_firm_verdict_holds_whatever_the_missing_schema_says(home, root):
    rng, verdicts = random.Random(0), set()
    for number in range(20):
        whole = random_schema(rng)
        repo, version, name = add_schema(root, f"0.4.{number}", whole)
        add_schema(root, f"0.5.{number}", whole | {"$defs": whole["$defs"] | {"Third": REMOTE}})
        texts = [json.dumps(random_document(rng)) for _ in range(10)]
        ours = editor_results(home, f"0.5.{number}", name, texts)
        for our, true in zip(ours, command_results(repo, version, name, texts), strict=True):
            verdicts.add(our.verdict)
            assert our.verdict in ("unsure", true.verdict)
            assert bool(our.reasons) == (our.verdict == "invalid")
    assert verdicts == {"valid", "invalid", "unsure"}


def test_only_pages_with_something_to_try_load_the_script(root):
    addresses = ("/", "schema/", "schema/2025-01-10/changes/", "schema/draft/changes/", "schema/draft/")
    assert [EDITOR_FOLDER in text(root, address) for address in addresses] == [
        False,
        False,
        False,
        True,
        True,
    ]


def test_without_npm_there_is_no_button_until_it_is_installed(tmp_path, monkeypatch, program):
    program("npm")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "bin"))
        findings = build(tmp_path, {"schema/draft/schema.json": schema()}).findings
        assert [(finding.rule, finding.level) for finding in findings] == [
            ("validator-unavailable", "notice")
        ]
        assert EDITOR_FOLDER not in text(tmp_path, "schema/draft/")
        assert not (tmp_path / "site" / EDITOR_FOLDER).exists()
        assert build(tmp_path).inputs
    assert build(tmp_path).findings == []
    assert EDITOR_FOLDER in text(tmp_path, "schema/draft/")


def test_a_damaged_validator_is_fetched_again(tmp_path, program):
    program("npm")
    script, *_ = VALIDATOR.fetch(Repo(tmp_path), []).values()
    genuine = script.read_bytes()
    script.write_bytes(b"alert(1)")
    VALIDATOR.fetch(Repo(tmp_path), [])
    assert script.read_bytes() == genuine


def test_a_check_does_not_fetch_the_validator(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert list(check_site(read_tree(Repo(write_tree(tmp_path, SCHEMAS), saves_cache=False)))) == []
    assert not (tmp_path / ".specmill-cache").exists()


def test_a_rule_on_a_value_links_to_no_row_that_forbids_the_field():
    def options(kind, key):
        closed = {"type": "object", "properties": {key: {"type": "integer"}}, "additionalProperties": False}
        return {"if": {"properties": {"kind": {"const": kind}}}, "then": {"properties": {"opts": closed}}}

    general = {"type": "object", "properties": {"unit": {"type": "string"}}}
    written = {"type": "object", "properties": {"opts": general}}
    written["allOf"] = [options("text", "minLength"), options("list", "minItems")]
    reference = build_reference(schema_from_value(written), [])
    common, for_text, _ = (section.name for section in reference.entries[0].nested)
    root = json.loads(editor_data(reference))["definitions"]["Root"]
    assert root["properties"]["opts"]["properties"]["unit"]["sections"] == [common]
    assert root["allOf"][0]["then"]["properties"]["opts"]["properties"]["minLength"]["sections"] == [for_text]
