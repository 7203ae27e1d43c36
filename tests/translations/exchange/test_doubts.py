"""Translators sort, split, join and add. Position alone never decides what an import overwrites."""

import re
from dataclasses import replace

import pytest

from specmill.translations.po_file import read_po
from tests.support import commit_all
from tests.translations.exchange.project import PAGE, SOURCE

FIRST, ERSTE = (
    "The sender keeps each frame until its peer confirms it.",
    "Der Sender behält jeden Rahmen bis zur Quittung.",
)
SECOND, ZWEITE = (
    "Frames that come twice are dropped without a word.",
    "Doppelte Rahmen werden stillschweigend verworfen.",
)


def page(*blocks):
    return "\n\n".join(["# Frames", *blocks]) + "\n"


def items(*texts):
    return "\n".join(f"- {text}" for text in texts)


def confirm_all(project, **translations):
    asked = {source: translation for source, translation, _ in project.to_do()}
    return project.translate(asked | translations)


@pytest.mark.parametrize("clue", ["`{}x`", "{}00", "[here](https://example.org/{})"])
def test_code_numbers_and_links_overrule_position(empty, clue):
    one, two, three = (clue.format(number) for number in (1, 2, 3))
    german = [f"Absender {three}", f"Empfänger {two}", f"Puffer {one}"]
    english = [f"Buffer {one}", f"Receiver {two}", f"Sender {three}"]
    empty.start({SOURCE: page(items(*english)), PAGE: page(items(*german))})
    empty.write({SOURCE: page(items(*english[1:]))})
    assert empty.to_do() == [(english[0], german[2], None)]
    confirm_all(empty)
    assert (empty.body(), empty.state()) == (page(items(*german[:2])), "current")


@pytest.mark.parametrize(
    ("english", "german"),
    [
        (["Buffer", "Receiver", "Sender"], ["Absender", "Empfänger", "Puffer"]),
        (["Wait", f"Keep it. {FIRST}"], [f"Behalten. {ERSTE}", "Warten"]),
    ],
)
def test_an_order_that_the_alphabet_or_the_lengths_speak_against_is_fuzzy(empty, english, german):
    empty.start({SOURCE: page(items(*english)), PAGE: page(items(*german))})
    assert [source for source, _, _ in empty.to_do()] == english
    right = dict(zip(english, reversed(german), strict=True))
    assert "[entry-waiting]" in empty.translate({english[0]: right[english[0]]})
    assert empty.body() == page(items(*german))
    empty.translate(right)
    assert (empty.body(), empty.to_do()) == (page(items(*reversed(german))), [])


def test_a_split_paragraph_is_one_entry(empty):
    empty.start({SOURCE: page(f"{FIRST} {SECOND}"), PAGE: page(ERSTE, ZWEITE)})
    empty.edit(SOURCE, "twice", "again")
    ((source, translation, _),) = empty.to_do()
    assert translation == f"{ERSTE} {ZWEITE}"
    empty.translate({source: translation.replace("Doppelte", "Wiederholte")})
    assert empty.body() == page(f"{ERSTE} {ZWEITE}".replace("Doppelte", "Wiederholte"))


def test_half_of_a_joined_paragraph_is_not_removed_with_the_other(empty):
    empty.start({SOURCE: page(FIRST, SECOND), PAGE: page(f"{ERSTE} {ZWEITE}")})
    empty.write({SOURCE: page(SECOND)})
    assert f"{ERSTE} {ZWEITE}" in [translation for _, translation, _ in empty.to_do()]
    asked = {source: translation for source, translation, _ in empty.to_do()}
    empty.translate(asked | {SECOND: ZWEITE})
    assert (empty.body(), empty.state()) == (page(ZWEITE), "current")


@pytest.mark.parametrize("answer", [ZWEITE, "-"])
def test_without_the_earlier_source_the_translator_decides_on_what_is_left_over(empty, answer):
    empty.write({SOURCE: page(f"`a` {FIRST}", SECOND), PAGE: page(f"`a` {ERSTE}", ZWEITE)})
    empty.run("mark", PAGE)
    empty.write({SOURCE: page(f"`a` {FIRST}")})
    confirm_all(empty, **{ZWEITE: answer, "Frames": "Rahmen"})
    assert (ZWEITE in empty.body(), empty.state()) == (answer == ZWEITE, "current")


def test_what_was_edited_since_the_export_is_not_removed(empty):
    empty.start({SOURCE: page(FIRST, SECOND), PAGE: page(ERSTE, ZWEITE)})
    empty.write({SOURCE: page(FIRST)})
    empty.export()
    empty.edit(PAGE, "verworfen", "gelöscht")
    assert "[entry-conflict]" in empty.translate({SECOND: ZWEITE}, status=1)
    assert "gelöscht" in empty.body()


def test_a_moved_item_moves_only_once_it_is_confirmed(empty):
    empty.start({SOURCE: page(items(FIRST, SECOND)), PAGE: page(items(ERSTE, ZWEITE))})
    empty.write({SOURCE: page(items(SECOND, FIRST))})
    empty.export()
    empty.translate({"Frames": "Rahmen"})
    assert (empty.body().endswith(f"{ZWEITE}\n"), empty.state()) == (True, "outdated")
    confirm_all(empty)
    assert (empty.body().endswith(f"{ERSTE}\n"), empty.state()) == (True, "current")


def test_the_last_translation_of_a_moved_sentence_stays_until_it_has_arrived(empty):
    other = {"docs/en/b.md": "# B\n", "docs/de/b.md": "# Be\n"}
    empty.start({SOURCE: page(FIRST, SECOND), PAGE: page(ERSTE, ZWEITE)} | other)
    empty.write({SOURCE: page(FIRST), "docs/en/b.md": f"# B\n\n{SECOND}\n"})
    empty.export(PAGE)
    assert "[text-kept]" in empty.translate({SECOND: ZWEITE})
    confirm_all(empty)
    assert (empty.body(), empty.body("docs/de/b.md")) == (page(ERSTE), f"# Be\n\n{ZWEITE}\n")


@pytest.mark.parametrize("row", ["| 404 | The skill is unknown |\n", "| 503 | The provider is down |\n"])
def test_any_row_can_go(project, row):
    project.edit(SOURCE, row, "")
    confirm_all(project)
    assert (row[:6] in project.body(), project.body().count("\n|"), project.state()) == (False, 3, "current")


def test_a_joined_paragraph_is_replaced_only_with_both_of_its_halves(empty):
    empty.start({SOURCE: page(FIRST, SECOND), PAGE: page(f"{ERSTE} {ZWEITE}")})
    empty.export()
    assert "[entry-waiting]" in empty.translate({FIRST: ERSTE})
    empty.translate({FIRST: ERSTE, SECOND: ZWEITE})
    assert empty.body() == page(ERSTE, ZWEITE)


def table(*rows):
    header, *rest = (f"| {row} |" for row in rows)
    return "\n".join([header, "|---" * header.count(" |") + "|", *rest])


def tabs(*titles):
    return "\n\n".join(f'=== "{title}"\n\n    ```sh\n    install\n    ```' for title in titles)


@pytest.mark.parametrize(
    ("english", "german", "old", "new"),
    [
        (
            table("Act | Guest", "Read | ✅", "Add | ✅"),
            table("Tat | Gast", "Neu | ✅", "Lies | ✅"),
            "✅",
            "❌",
        ),
        (table("`a` | `b`", "✅ | ❌"), table("`b` | `a`", "✅ | ❌"), "✅", "⚠"),
        ("[Ours](/a) of [theirs](/a).", "Von [denen](/a) das [unsere](/a).", "/a", "/b"),
        (
            "[Ours](/a) of [theirs](/b).",
            "Von [denen](/b) das [unsere](/a).",
            "a) of [theirs](/b",
            "b) of [theirs](/a",
        ),
        (tabs("Linux", "Windows"), tabs("Windows", "Linux"), "install", "apt install"),
    ],
)
def test_sync_leaves_a_change_whose_place_is_not_proven(empty, english, german, old, new):
    empty.write({SOURCE: page(english), PAGE: page(german)})
    empty.start({}, "--force").write({SOURCE: page(english.replace(old, new, 1))})
    empty.run("sync")
    assert (empty.body(), empty.state()) == (page(german), "outdated")


def test_a_tab_that_the_translator_has_moved_takes_its_blocks_along(empty):
    empty.start({SOURCE: page(tabs("Linux", "Windows")), PAGE: page(tabs("Windows", "Linux"))}, "--force")
    empty.write({SOURCE: page(tabs("Linux", "Windows").replace("install", "apt", 1))})
    confirm_all(empty)
    assert empty.body() == page(tabs("Windows"), tabs("Linux").replace("install", "apt"))


def test_a_repeated_text_follows_its_section_while_the_file_is_out(empty):
    signing, keyboard = "## Signing\n\nKey", "## Keyboard\n\nKey"
    empty.write({SOURCE: page(signing, keyboard)})
    commit_all(empty.root)
    empty.export()
    po, words = read_po(empty.root / "out.po"), ["Rahmen", "Signatur", "Schlüssel", "Tastatur", "Taste"]
    po.entries = [replace(entry, translation=word) for entry, word in zip(po.entries, words, strict=True)]
    empty.write({"out.po": po.to_bytes(), SOURCE: page(keyboard, signing)})
    po.entries = [replace(entry, notes=()) for entry in po.entries]
    empty.write({"bare.po": po.to_bytes()})
    assert empty.run("import", "bare.po", status=1).count("[entry-outdated]") == 2
    empty.run("import", "out.po")
    assert empty.body() == "# Rahmen\n\n## Tastatur\n\nTaste\n\n## Signatur\n\nSchlüssel\n"


def test_a_removal_that_was_rewritten_removes_nothing(empty):
    empty.start({SOURCE: page(FIRST, SECOND), PAGE: page(ERSTE, ZWEITE)}).write({SOURCE: page(FIRST)})
    empty.export()
    assert "[entry-rewritten]" in empty.translate({SECOND: "Nein, der andere."})
    assert empty.body() == page(ERSTE, ZWEITE)


@pytest.mark.parametrize("opening", ["<div>", '<div markdown="1">\n<hr>'])
def test_html_that_blank_lines_cut_up_is_one_entry(empty, opening):
    box = (opening + "\n{0}{1}\n{0}</div>").format
    german = page(box("\n", ERSTE), box("\n", ZWEITE))
    empty.start({SOURCE: page(box("", FIRST), box("", SECOND)), PAGE: german}).edit(SOURCE, "each", "every")
    empty.run("sync")
    ((source, translation, _),) = empty.to_do()
    assert (empty.body(), ERSTE in translation) == (german, True)
    empty.translate({source: re.sub("The.*", "Neu.", source)})
    assert (empty.body(), empty.state()) == (page(box("", "Neu."), box("\n", ZWEITE)), "current")


def test_an_original_beside_its_translation_stays(empty):
    empty.start({SOURCE: page(FIRST), PAGE: page(ERSTE, FIRST)})
    assert [translation for _, translation, _ in empty.to_do()] == [ERSTE, FIRST]


def test_the_text_of_a_missing_section_is_asked_about(empty):
    empty.start({SOURCE: page("## Keep", FIRST), PAGE: page(ERSTE)}, "--force")
    assert (ERSTE, ERSTE, None) in empty.to_do()


def test_half_an_import_is_no_edit_that_a_mark_clears(empty):
    empty.start({SOURCE: page(FIRST, SECOND), PAGE: page(ERSTE, ZWEITE)})
    empty.write({SOURCE: page(f"{FIRST} Always.", f"{SECOND} Never.")})
    empty.export()
    empty.translate({f"{FIRST} Always.": f"{ERSTE} Immer."})
    assert "[not-updated]" in empty.run("mark", PAGE, status=1)
    empty.edit(PAGE, ZWEITE, f"{ZWEITE} Nie.")
    empty.run("mark", PAGE)


def test_a_text_that_stood_in_goes_with_its_source(empty):
    empty.write({SOURCE: page(FIRST, SECOND)})
    empty.export()
    empty.translate({"Frames": "Rahmen", FIRST: ERSTE})
    empty.write({SOURCE: page(FIRST, "No frame is ever sent twice.")})
    assert empty.to_do() == [("No frame is ever sent twice.", "", None)]
    empty.translate({"No frame is ever sent twice.": "Kein Rahmen geht je doppelt raus."})
    assert empty.body() == f"# Rahmen\n\n{ERSTE}\n\nKein Rahmen geht je doppelt raus.\n"


def test_an_original_below_its_translation_is_not_taken_for_it(empty):
    empty.start({SOURCE: page(FIRST), PAGE: f"# Rahmen\n\n{ERSTE}\n\n{page(FIRST)}"}, "--force")
    empty.edit(SOURCE, "each", "every")
    assert [translation for _, translation, _ in empty.to_do()] == [ERSTE]


def test_a_repeated_cell_follows_its_row_while_the_file_is_out(empty):
    english, german = (
        table("Of | Is", "`door` | Open", "`bug` | Open"),
        table("Was | Ist", "`door` | Auf", "`bug` | Auf"),
    )
    empty.start({SOURCE: page(english), PAGE: page(german)}).export()
    po = read_po(empty.root / "out.po")
    po.entries[-1] = replace(po.entries[-1], translation="Offen")
    empty.write(
        {"out.po": po.to_bytes(), SOURCE: page(english.replace("| `door", "| `box` | Open |\n| `door"))}
    )
    empty.run("import", "out.po")
    assert empty.body() == page(german.replace("`bug` | Auf", "`bug` | Offen"))


def test_a_note_that_was_taken_for_the_translation_stays(empty):
    wordy = f"{ERSTE} So lange liegt er bei ihm im Puffer bereit."
    note = "Anmerkung: Hierzulande gilt dafür eine andere Regelung."
    empty.start({SOURCE: page(FIRST, SECOND), PAGE: page(wordy, note, ZWEITE)})
    assert (SECOND, note, None) in empty.to_do()
    confirm_all(empty, **{SECOND: ZWEITE})
    assert (empty.body(), empty.to_do()) == (page(wordy, note, ZWEITE), [])


@pytest.mark.parametrize("second", [SECOND, f"{SECOND} Never."])
def test_what_was_imported_for_a_reverted_change_is_asked_for(empty, second):
    empty.start({SOURCE: page(FIRST, SECOND), PAGE: page(ERSTE, ZWEITE)})
    empty.write({SOURCE: page(f"{FIRST} Always.", f"{SECOND} Never.")})
    empty.export()
    empty.translate({f"{FIRST} Always.": f"{ERSTE} Immer."})
    empty.write({SOURCE: page(FIRST, second)})
    assert (empty.state(), empty.to_do()[0][:2]) == ("outdated", (FIRST, f"{ERSTE} Immer."))
    empty.translate({FIRST: ERSTE, second: ZWEITE})
    assert (empty.body(), empty.state()) == (page(ERSTE, ZWEITE), "current")


def test_a_line_for_a_reverted_change_outdates_the_page(empty):
    empty.start({SOURCE: page(FIRST), PAGE: page(ERSTE)}).write({SOURCE: page(SECOND)})
    commit_all(empty.root)
    empty.edit(PAGE, ERSTE, ZWEITE)
    empty.edit(
        PAGE, "translation_record", f"translated_from: {empty.row()['fingerprint']}\ntranslation_record"
    )
    empty.write({SOURCE: page(FIRST)})
    assert empty.state() == "outdated"


def test_a_second_import_does_not_undo_what_was_taken_back(empty):
    empty.start({SOURCE: page(FIRST), PAGE: page(ERSTE)}).export()
    empty.translate({FIRST: ZWEITE})
    commit_all(empty.root)
    empty.edit(PAGE, ZWEITE, ERSTE)
    assert "[entry-conflict]" in empty.run("import", "out.po", status=1)


def test_a_person_marks_a_page_by_importing_all_of_it(empty):
    empty.write({SOURCE: page(FIRST), PAGE: f"# Rahmen\n\n{ERSTE}\n"})
    empty.export()
    empty.translate({}, "--human")
    assert empty.state() == "current"


def test_a_tag_of_several_lines_stays_a_tag(empty):
    empty.write({SOURCE: '<img\n  src="https://example.org/a.png"\n  alt="A frame"\n/>\n'})
    empty.translate({entry.source: entry.source.replace("A frame", "Rahmen") for entry in empty.export()})
    assert empty.body() == '<img\n  src="https://example.org/a.png" alt="Rahmen" />\n'


def test_html_that_the_source_cuts_up_too_stays_in_parts(empty):
    box = "<div>\n<div>{}</div>\n\n<div>{}</div>\n</div>".format
    empty.start({SOURCE: page(box(FIRST, SECOND)), PAGE: page(box(ERSTE, ZWEITE))})
    assert empty.to_do() == []


def test_a_few_words_beside_a_changed_paragraph_are_asked_about(empty):
    empty.start({SOURCE: page(FIRST), PAGE: page("Behalten.", f"{ERSTE} So ist es immer und überall.")})
    assert empty.to_do() == []
    empty.edit(SOURCE, "keeps", "drops")
    assert "Behalten." in [translation for _, translation, _ in empty.to_do()]


def test_an_edited_section_that_the_source_has_dropped_is_asked_about(empty):
    empty.start({SOURCE: page(FIRST, "## Twice", SECOND), PAGE: page(ERSTE, "## Doppelt", ZWEITE)})
    empty.edit(PAGE, f"Doppelt\n\n{ZWEITE}", "Weiteres\n\n- eins\n- zwei\n\n```\nx\n```")
    empty.write({SOURCE: page(FIRST)})
    assert [entry.context for entry in empty.export("--to-do")] == ["guide.md#1 | de removal"]
