import subprocess

import pytest

from specmill.docs.languages import Language
from specmill.repo.root import Repo
from specmill.translations.catalog import shown_descriptions
from specmill.translations.po_file import read_po
from tests.support import commit_all, git, write_tree
from tests.translations.samples import FILES, edit, report

PO = "docs/ja/schema.po"
NAME = 'The "name", 100% of {id}.\nSecond line.'


def schema(retry):
    properties = {"max-attempts": {"description": retry}, "description": {"description": NAME}}
    return {"$defs": {"Retry": {"description": "A policy.", "properties": properties}}}


def lookup(root):
    return shown_descriptions(Repo(root), Language("ja", "ja"))[0]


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
    assert (
        '#, fuzzy\n#| msgid "How often to try."\nmsgid "Upper bound on calls."\nmsgstr "試行回数。"' in text
    )
    assert "Upper bound on calls." not in lookup(translated)
    assert ("How often to try." in lookup(translated)) is released
    assert report(specmill)["languages"][0]["descriptions"]["fuzzy"] == 1


def test_a_changed_description_is_found_by_its_words_in_a_file_without_places(translated, specmill):
    edit(translated, PO, "#: Retry.max_attempts\n", "")
    write_tree(translated, {"schema/draft/schema.json": schema("How often to try. Once.")})
    specmill("translations", "update-po")
    assert '#| msgid "How often to try."\nmsgid "How often to try. Once.' in (translated / PO).read_text()


def test_machine_translation_is_recorded(translated, specmill):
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


def by_machine(root):
    return shown_descriptions(Repo(root), Language("ja", "ja"))[1]


def test_an_edit_clears_machine_for_that_entry_alone(translated, specmill):
    specmill("translations", "update-po", "--machine")
    edit(translated, PO, "Last-Translator: machine translation", "Last-Translator: A person")
    edit(translated, PO, "名前。", "その名前。")
    assert by_machine(translated) == {"How often to try."}
    specmill("translations", "update-po")
    assert by_machine(translated) == {"How often to try."}


# As specmill 0.1 wrote it, after `update-po --machine` and a change to one description.
FIRST_FORMAT = r"""# The schemas' descriptions, kept by `specmill translations update-po`.
msgid ""
msgstr ""
"Project-Id-Version: schema all versions\n"
"Report-Msgid-Bugs-To: \n"
"POT-Creation-Date: 2026-12-31 06:47+0000\n"
"PO-Revision-Date: 2026-12-31 06:47+0000\n"
"Last-Translator: machine translation\n"
"Language: ja\n"
"Language-Team: ja\n"
"Plural-Forms: nplurals=1; plural=0;\n"
"MIME-Version: 1.0\n"
"Content-Type: text/plain; charset=utf-8\n"
"Content-Transfer-Encoding: 8bit\n"
"Generated-By: Babel 2.19.0\n"

#: Retry
msgid "A policy."
msgstr ""

#. Was: How often to try.
#: Retry.max_attempts
#, fuzzy
msgid "Upper bound."
msgstr "試行回数。"

#: Retry.description
msgid ""
"The \"name\", 100% of {id}.\n"
"Second line."
msgstr "名前。"

#~ msgid "How often to try."
#~ msgstr "試行回数。"

"""


def test_a_file_of_the_first_release_keeps_its_meaning(tmp_path, specmill):
    write_tree(tmp_path, FILES | {"schema/draft/schema.json": schema("Upper bound."), PO: FIRST_FORMAT})
    for _ in ("as it is", "updated"):
        assert lookup(tmp_path) == {NAME: "名前。"}
        covered = report(specmill)["languages"][0]["descriptions"]
        assert (covered["translated"], covered["fuzzy"], covered["machine"]) == (1, 1, True)
        assert specmill("translations", "update-po").exit_code == 0
    assert '#| msgid "How often to try."' in (tmp_path / PO).read_text()
    edit(tmp_path, PO, "Last-Translator: machine translation", "Last-Translator: A person")
    assert by_machine(tmp_path) == {NAME}


HEAD = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nX-Tool: kept\\n"\n\n'
OPEN = 'msgid "Open"\nmsgstr "{}"\n\n'
OBSOLETE = '#~ msgid "Open"\n#~ msgstr "{}"\n\n'


@pytest.mark.parametrize(
    ("entries", "shown"),
    [
        ("# keep1\n" + OPEN.format("") + "# keep2\n" + OPEN.format("keep3"), "keep3"),
        (OPEN.format("") + OBSOLETE.format("keep1"), "keep1"),
        (OPEN.format("keep1") + "# keep2\n" + OBSOLETE.format("keep3"), "keep1"),
        (OBSOLETE.format("keep1") + OBSOLETE.format("keep2"), "keep1"),
        ('msgctxt "a"\n' + OPEN.format("keep1") + 'msgctxt "b"\n' + OPEN.format("keep2"), None),
        ('msgctxt "a"\n' + OPEN.format("keep1"), "keep1"),
        ('# keep1\nmsgid "Gone"\nmsgstr ""\n\n# keep2\n', None),
        ('msgid "Gone"\nmsgid_plural "Gones"\nmsgstr[0] ""\nmsgstr[1] "keep1"\n', None),
    ],
)
def test_no_translation_or_comment_is_lost(tmp_path, specmill, program, entries, shown):
    write_tree(tmp_path, FILES | {"schema/draft/schema.json": {"description": "Open"}, PO: HEAD + entries})
    assert specmill("translations", "update-po").exit_code == 0
    text = (tmp_path / PO).read_text()
    assert text.startswith(HEAD)
    assert all(word in text for word in ("keep1", "keep2", "keep3") if word in entries)
    assert lookup(tmp_path).get("Open") == shown
    subprocess.run([program("msgfmt"), "-o", "-", tmp_path / PO], check=True, capture_output=True)
    assert "Wrote 0" in specmill("translations", "update-po").stdout


def test_two_translations_of_one_text_are_refused(translated, specmill):
    write_tree(translated, {PO: HEAD + OPEN.format("a") + OPEN.format("b")})
    assert f"{PO}:7: error: This text is translated in another way on line 4" in (
        specmill("translations", "update-po").stdout
    )


def test_entries_that_did_not_change_keep_their_bytes(translated, specmill, program):
    subprocess.run([program("msgcat"), "--indent", "--width=30", PO, "-o", PO], cwd=translated, check=True)
    before = (translated / PO).read_text()
    grown = schema("How often to try.")
    grown["$defs"]["Delay"] = {"description": "A wait."}
    write_tree(translated, {"schema/draft/schema.json": grown})
    specmill("translations", "update-po")
    assert (translated / PO).read_text() == before + '\n#: Delay\nmsgid "A wait."\nmsgstr ""\n'
    subprocess.run([program("msgfmt"), "-c", "-o", "-", translated / PO], check=True, capture_output=True)


def test_a_description_in_a_shared_file_is_never_stale(translated, specmill):
    write_tree(
        translated, {"schema/draft/schema.json": {"$defs": {"A": {"$ref": "../common.json#/$defs/B"}}}}
    )
    for words in ("Old words.", "New words."):
        write_tree(translated, {"schema/common.json": {"$defs": {"B": {"description": words}}}})
        specmill("translations", "update-po")
        assert words in (translated / PO).read_text()


def test_machine_leaves_out_what_people_have_committed(translated, specmill):
    commit_all(translated)
    translate(translated, "A policy.", "方針。")
    for _ in ("before the commit", "after it"):
        specmill("translations", "update-po", "--machine")
        assert by_machine(translated) == {"A policy."}
        commit_all(translated)


def test_suffixed_docs_and_a_yaml_schema_with_tags(tmp_path, specmill):
    settings = '[docs]\nfolder = "docs"\n[schema]\nfiles = "api.yaml"\ntags = "v{version}"\n'
    files = {"specmill.toml": settings, "docs/index.md": "# A\n", "docs/index.fr.md": "# B\n"}
    commit_all(write_tree(tmp_path, files | {"api.yaml": "description: Released.\n"}))
    git(tmp_path, "tag", "v1.0")
    write_tree(tmp_path, {"api.yaml": "description: Drafted.\n"})
    assert specmill("translations", "update-po").exit_code == 0
    entries = read_po(tmp_path / "docs/schema.fr.po").entries
    assert [entry.source for entry in entries] == ["Drafted.", "Released."]
