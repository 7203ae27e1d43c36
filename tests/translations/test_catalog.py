import pytest

from specmill.docs.languages import Language
from specmill.repo.root import Repo
from specmill.translations.exchange.catalog import description_lookup
from tests.support import write_tree
from tests.translations.samples import FILES, edit, report

PO = "docs/ja/schema.po"
NAME = 'The "name", 100% of {id}.\nSecond line.'


def schema(retry):
    properties = {"max-attempts": {"description": retry}, "description": {"description": NAME}}
    return {"$defs": {"Retry": {"description": "A policy.", "properties": properties}}}


def lookup(root):
    return description_lookup(Repo(root), Language("ja", "ja"))


def translate(root, old, new):
    edit(root, PO, f'{old}"\nmsgstr ""', f'{old}"\nmsgstr "{new}"')


@pytest.fixture
def translated(tmp_path, specmill):
    write_tree(tmp_path, FILES | {"schema/draft/schema.json": schema("How often to try.")})
    specmill("translations", "update-po")
    translate(tmp_path, "How often to try.", "試行回数。")
    translate(tmp_path, "Second line.", "名前。")
    return tmp_path


def test_coverage_is_reported_outside_the_pages(translated, specmill):
    assert lookup(translated) == {"How often to try.": "試行回数。", NAME: "名前。"}
    assert "-format" not in (translated / PO).read_text()
    result = report(specmill)
    covered = result["languages"][0]["descriptions"]
    assert (covered["total"], covered["translated"], covered["percent"], len(result["pages"])) == (
        3,
        2,
        66.6,
        2,
    )


@pytest.mark.parametrize("released", [False, True])
def test_a_changed_description_is_fuzzy_and_not_shown(translated, specmill, released):
    if released:
        write_tree(translated, {"schema/2025-01-01/schema.json": schema("How often to try.")})
    write_tree(translated, {"schema/draft/schema.json": schema("Upper bound on calls.")})
    specmill("translations", "update-po")
    text = (translated / PO).read_text()
    assert '#, fuzzy\nmsgid "Upper bound on calls."\nmsgstr "試行回数。"' in text
    assert "#. Was: How often to try." in text
    assert "Upper bound on calls." not in lookup(translated)
    assert ("How often to try." in lookup(translated)) is released
    assert report(specmill)["languages"][0]["descriptions"]["fuzzy"] == 1


def test_machine_translation_is_recorded_in_the_header(translated, specmill):
    for options, machine in ((["--machine"], True), ([], True), (["--human"], False)):
        specmill("translations", "update-po", *options)
        assert report(specmill)["languages"][0]["descriptions"]["machine"] is machine
    assert len(lookup(translated)) == 2


def test_placeholder_flags_from_other_tools_are_removed(translated, specmill):
    edit(translated, PO, 'msgid "A policy."', '#, python-brace-format\nmsgid "A policy."')
    specmill("translations", "update-po")
    assert "-format" not in (translated / PO).read_text()


def test_a_description_that_comes_back_has_its_translation(translated, specmill):
    for value in ({}, schema("How often to try.")):
        write_tree(translated, {"schema/draft/schema.json": value})
        specmill("translations", "update-po")
    assert lookup(translated) == {"How often to try.": "試行回数。", NAME: "名前。"}


def test_a_release_leaves_the_file_as_an_editor_saved_it(translated, specmill):
    text = (translated / PO).read_text() + '#~| msgid "Older"\n#~ msgid "Old"\n#~ msgstr "旧"\n'
    saved = ("\ufeff" + text.replace("\n", "\r\n")).encode()
    write_tree(translated, {PO: saved, "schema/2025-01-01/schema.json": schema("How often to try.")})
    assert specmill("translations", "update-po").exit_code == 0
    assert (translated / PO).read_bytes() == saved
    assert len(lookup(translated)) == 2


@pytest.mark.parametrize("content", [b"<<<<<<< HEAD\n", b'msgid "\xff"\n', b'msgid "x"\nmsgid "y"\n'])
def test_a_broken_file_is_named_and_kept(translated, specmill, content):
    write_tree(translated, {PO: content})
    assert specmill("translations", "update-po").exit_code == 1
    assert (translated / PO).read_bytes() == content
    result = report(specmill)
    assert [(finding["rule"], finding["path"]) for finding in result["findings"]] == [("po-invalid", PO)]
    assert len(result["pages"]) == 2
