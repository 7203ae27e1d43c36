import re
import subprocess
from dataclasses import replace

import pytest

from specmill.translations.po_file import read_po
from tests.support import commit_all
from tests.translations.exchange.project import (
    EINLEITUNG,
    ENGLISH,
    ERRORS,
    FEHLER,
    FILES,
    FIND,
    FINDEN,
    GERMAN,
    INTRO,
    LIMITS,
    PAGE,
    SOURCE,
)

LONG, LANG = "A descriptor is at most one megabyte long.", "Ein Deskriptor ist höchstens ein Megabyte lang."
LONGER, LAENGER = (
    "A descriptor is at most 64 megabytes long.",
    "Ein Deskriptor ist höchstens 64 Megabyte lang.",
)


def test_each_heading_paragraph_item_and_cell_is_an_entry(project):
    pairs = [(entry.source, entry.translation) for entry in project.export(PAGE)]
    assert len(pairs) == 15
    assert pairs[5:10] == [
        ("Search a registry of 100 skills", "Eine Registry mit 100 Skills durchsuchen"),
        ("Errors", "Fehler"),
        ("Code", "Code"),
        ("Meaning", "Bedeutung"),
        ("404", "404"),
    ]
    assert pairs[-1] == (LONG, LANG)


def test_an_unedited_export_changes_no_byte_even_through_gettext(project, program):
    project.write({SOURCE: INTRO + LIMITS.replace(LONG, LONGER) + FIND + "\nNew.\n", "docs/en/b.md": ERRORS})
    project.export()
    before = project.pages()
    subprocess.run(
        [program("msgfmt"), "-c", "-o", "-", "out.po"], cwd=project.root, check=True, capture_output=True
    )
    subprocess.run(
        [program("msgcat"), "--sort-output", "--no-location", "out.po", "-o", "out.po"],
        cwd=project.root,
        check=True,
    )
    assert "Wrote 0 pages" in project.run("import", "out.po")
    assert project.pages() == before
    project.translate({LONGER: LAENGER})
    assert LAENGER in project.body()


def test_a_changed_text_is_fuzzy_with_its_earlier_source(project):
    project.edit(SOURCE, LONG, LONGER)
    assert project.to_do() == [(LONGER, LANG, LONG)]
    project.translate({LONGER: LAENGER}, "--machine")
    assert project.body() == GERMAN.replace(LANG, LAENGER)
    assert (project.state(), project.row()["machine"]) == ("current", True)


def test_a_fuzzy_entry_may_be_confirmed_as_it_is(project):
    project.edit(SOURCE, "at most", "no more than")
    ((source, translation, _),) = project.to_do()
    project.translate({source: translation})
    assert (project.body(), project.state()) == (GERMAN, "current")


def test_new_structure_and_code_come_from_the_source(project):
    def grown(text, item, row, section):
        text = re.sub(r"(?m)^(. .*100.*\n)", rf"\1  - {item}\n", text)
        return re.sub(r"(?m)^(?=\| 503)", f"| 408 | {row} |\n", text) + f"\n## {section}\n\n```\nls\n```\n"

    project.write({SOURCE: grown(ENGLISH, "By name", "Too slow", "Files")})
    assert [source for source, _, _ in project.to_do()] == ["By name", "Too slow", "Files"]
    project.translate({"By name": "Nach Namen", "Too slow": "Zu langsam", "Files": "Dateien"})
    assert project.body() == grown(GERMAN, "Nach Namen", "Zu langsam", "Dateien").replace("* ", "- ")
    assert project.state() == "current"


def test_a_new_column_keeps_the_other_cells(project):
    project.edit(SOURCE, "| Code | Meaning |\n|---|", "| Code | Retry | Meaning |\n|---|---|")
    project.edit(SOURCE, "| The skill", "| No | The skill")
    project.edit(SOURCE, "| The provider is", "| Yes | The provider is")
    project.export("--to-do")
    project.translate({"Retry": "Erneut", "No": "Nein", "Yes": "Ja"})
    assert (
        "| Code | Erneut | Bedeutung |\n|---|---|---|\n| 404 | Nein | Der Skill ist unbekannt |"
        in project.body()
    )
    assert project.state() == "current"


def test_only_complete_sections_are_marked(project):
    project.edit(SOURCE, LONG, LONGER)
    project.edit(SOURCE, "100", "200")
    project.export()
    assert "Still to translate: Finding" in project.translate({LONGER: LAENGER})
    assert project.row()["changed"] == ["Finding"]
    assert [source for source, _, _ in project.to_do()] == ["Search a registry of 200 skills"]


def test_a_removal_is_confirmed_before_text_goes(project):
    project.write({SOURCE: INTRO + FIND + LIMITS})
    (entry,) = project.export("--to-do")
    assert (entry.source, entry.translation) == (ERRORS.strip(), FEHLER.strip())
    assert "[text-removed]" in project.translate({entry.source: entry.translation})
    assert (project.body(), project.state()) == (GERMAN.replace(FEHLER, ""), "current")


def test_text_that_has_moved_to_another_page_is_not_removed_before_it_is_there(project):
    project.write({SOURCE: INTRO.replace("calls", "runs") + FIND + ERRORS, "docs/en/b.md": "# B\n" + LIMITS})
    (entry,) = project.export("--to-do", PAGE)
    assert "[text-kept]" in project.translate({entry.source: entry.translation})
    assert LANG in project.body()


def test_the_translations_own_code_stays_until_it_is_exported(project):
    project.edit(SOURCE, "retry(503)", "retry(503, 2)")
    project.edit(SOURCE, LONG, LONGER)
    project.export()
    assert "[own-code-kept]" in project.translate({LONGER: LAENGER})
    assert FEHLER in project.body()
    assert project.row()["changed"] == ["Errors"]
    ((source, translation, _),) = project.to_do("--code")
    project.translate({source: translation.replace("503", "503, 2")})
    assert FEHLER.replace("(503", "(503, 2") in project.body()
    assert project.state() == "current"


def test_text_that_was_edited_meanwhile_is_never_overwritten(project):
    project.export()
    project.edit(PAGE, "höchstens", "maximal")
    project.edit(PAGE, "zwei Wege", "zwei Arten")
    output = project.translate(
        {LONG: "Ein Deskriptor hat bis zu ein Megabyte.", "Guide": "Leitfaden"}, status=1
    )
    assert "[entry-conflict]" in output
    wanted = GERMAN.replace("höchstens", "maximal").replace("zwei Wege", "zwei Arten")
    assert project.body() == wanted.replace("Anleitung", "Leitfaden")


def test_an_entry_whose_source_changed_meanwhile_is_named(project):
    project.export()
    project.edit(SOURCE, LONG, LONGER)
    assert "[entry-outdated]" in project.translate({LONG: "Anders."}, status=1)
    assert project.body() == GERMAN


def test_an_entry_that_fails_a_check_can_be_corrected_in_the_same_file(project):
    project.edit(SOURCE, LONG, LONGER)
    project.export()
    project.translate({LONGER: f"{LAENGER} [Mehr](nowhere.md)"}, status=1)
    assert project.state() == "outdated"
    project.translate({LONGER: LAENGER})
    assert (project.body(), project.state()) == (GERMAN.replace(LANG, LAENGER), "current")


@pytest.mark.parametrize(
    ("source", "translation", "written"),
    [
        ("The skill is unknown", "Unbekannt | weg\nund fort", r"| Unbekannt \| weg und fort |"),
        (LONG, "1. Januar: ein Deskriptor ist lang.", r"1\. Januar"),
        (LONG, "# Ein Deskriptor\n\n- ist recht lang\n```", r"\# Ein Deskriptor - ist recht lang ```"),
        ("Limits", "Die\nGrenzen", "## Die Grenzen\n"),
    ],
)
def test_a_translation_cannot_change_the_structure(project, source, translation, written):
    project.export()
    project.translate({source: translation})
    assert written in project.body()


def test_a_version_and_its_copy_are_asked_for_once(empty):
    page = INTRO + "\nRead [the schema](https://example.org/{0}/schema.json) before you start.\n"
    names = {version: f"specification/{version}/a.md" for version in ("2025-01-01", "draft")}
    empty.write({f"docs/en/{name}": page.format(version) for version, name in names.items()})
    heading, first, second = (entry.source for entry in empty.export())
    link = "\nLies zuerst [das Schema](https://example.org/{0}/schema.json) ganz durch.\n"
    empty.translate({heading: "Anleitung", first: EINLEITUNG.split("\n")[2], second: link.format("draft")})
    for version, name in names.items():
        assert empty.body(f"docs/de/{name}") == EINLEITUNG + link.format(version)
        assert empty.state(f"docs/de/{name}") == "current"


def test_a_page_is_translated_over_several_imports(empty):
    empty.write({SOURCE: "---\ntitle: The guide\nweight: 2\n---\n" + INTRO + LIMITS})
    empty.export()
    empty.translate({"Guide": "Anleitung", LONG: LANG}, "--machine")
    commit_all(empty.root)
    assert (empty.state(), empty.row()["machine"]) == ("outdated", True)
    left = {
        "The guide": "Die: Anleitung",
        INTRO.split("\n")[2]: EINLEITUNG.split("\n")[2],
        "Limits": "Grenzen",
    }
    assert [source for source, _, _ in empty.to_do()] == list(left)
    assert "[not-reviewed]" in empty.translate(left, "--human")
    assert empty.row()["machine"]
    empty.export()
    empty.translate({}, "--human")
    assert not empty.row()["machine"]
    assert (empty.root / PAGE).read_text().startswith('---\ntitle: "Die: Anleitung"\nweight: 2\n')
    assert empty.state() == "current"


def test_an_abridged_page_is_filled_in(empty):
    empty.write(FILES | {PAGE: EINLEITUNG + FINDEN.partition("\n* ")[0] + FEHLER})
    left = {
        "Ask the `well-known` address": "Die Adresse `well-known` abfragen",
        "Search a registry of 100 skills": "Eine Registry mit 100 Skills durchsuchen",
        "Limits": "Grenzen",
        LONG: LANG,
    }
    asked = {source: translation for source, translation, _ in empty.to_do()}
    assert [source for source, translation in asked.items() if not translation] == list(left)
    assert "[not-marked]" in empty.translate(asked | left)
    assert empty.body() == EINLEITUNG + FINDEN.replace("* ", "- ") + FEHLER + f"\n## Grenzen\n\n{LANG}\n"
    assert empty.state() == "unverified"


@pytest.mark.parametrize(
    ("change", "expected", "status"),
    [
        ({"flags": ("fuzzy",)}, "[entry-fuzzy]", 0),
        ({"context": "mine"}, "[entry-unknown]", 1),
        ({"context": "../../x.md#2 | de 00000000", "source": "Gone."}, "[entry-outdated]", 1),
        ({"notes": ("exported 00000000",)}, "[entry-conflict]", 1),
        ({"context": "guide.md#1 | en 00000000"}, "is the base language", 2),
    ],
)
def test_an_entry_that_cannot_be_taken_is_named(project, change, expected, status):
    project.export()
    po, before = read_po(project.root / "out.po"), project.pages()
    po.entries[-1] = replace(po.entries[-1], translation="Anders.", **change)
    project.write({"out.po": po.to_bytes()})
    assert expected in project.run("import", "out.po", status=status)
    assert project.pages() == before


def test_two_translations_of_one_entry_are_refused(project):
    project.export()
    po, before = read_po(project.root / "out.po"), project.pages()
    po.entries[-1:] = [replace(po.entries[-1], translation=text) for text in ("Anders.", "Ganz anders.")]
    project.write({"out.po": po.to_bytes()})
    assert "translated in another way" in project.run("import", "out.po", status=2)
    assert project.pages() == before


def test_a_conflict_that_msgcat_marked_is_refused(project):
    project.export()
    po, before = read_po(project.root / "out.po"), project.pages()
    conflict = "#-#-#-#-#  a.po  #-#-#-#-#\nAnders.\n#-#-#-#-#  b.po  #-#-#-#-#\nGanz anders."
    po.entries[-1] = replace(po.entries[-1], translation=conflict)
    project.write({"out.po": po.to_bytes()})
    assert "several translations" in project.run("import", "out.po", status=2)
    assert project.pages() == before


def test_a_finished_entry_wins_over_its_fuzzy_repeat(project):
    project.export()
    po = read_po(project.root / "out.po")
    last = po.entries.pop()
    po.entries += [
        replace(last, translation="Anders."),
        replace(last, translation="Falsch.", flags=("fuzzy",)),
    ]
    project.write({"out.po": po.to_bytes()})
    project.run("import", "out.po")
    assert "Anders." in (project.root / PAGE).read_text()


def test_export_and_import_leave_schema_po_alone(project):
    project.write({"docs/de/schema.po": 'msgid "a"\nmsgstr "b"\n'})
    for out in ("docs/de/schema.po", PAGE):
        project.run("export", "--lang", "de", "--out", out, status=2)
    assert "[po-not-exported]" in project.run("import", "docs/de/schema.po", status=2)


def test_a_text_that_was_moved_and_edited_is_fuzzy_too(project):
    project.write({SOURCE: f"{INTRO}\n{LONGER}\n{FIND}{ERRORS}\n## Limits\n"})
    assert project.to_do() == [(LONGER, LANG, LONG), (LONG, LANG, None)]
    project.translate({LONGER: LAENGER, LONG: LANG})
    assert (project.body().count("Ein Deskriptor"), project.state()) == (1, "current")


def test_a_translation_that_fails_a_check_is_fuzzy_and_not_reused(project):
    project.edit(PAGE, "100 Skills", "900 Skills")
    project.write({"docs/en/b.md": "# B\n" + FIND})
    project.run("new", "docs/de/b.md")
    assert "900" not in project.body("docs/de/b.md")
    (entry,) = project.export("--to-do", PAGE)
    assert (entry.fuzzy, "100" in entry.notes[-2]) == (True, True)


def test_an_edit_of_spaces_alone_is_an_edit(project):
    project.export()
    project.translate({LONG: LANG.replace(" Megabyte", "\u00a0Megabyte")})
    assert "ein\u00a0Megabyte" in project.body()


def test_text_that_was_deleted_meanwhile_does_not_come_back(project):
    project.export()
    project.edit(PAGE, "* Die Adresse `well-known` abfragen\n", "")
    assert "[entry-conflict]" in project.translate({"Ask the `well-known` address": "`well-known`"}, status=1)


def test_the_checks_run_on_an_unfinished_page_too(empty):
    empty.write({SOURCE: INTRO + LIMITS})
    empty.export()
    assert "[active-content]" in empty.translate({LONG: f"{LANG} <script>go()</script>"}, status=1)
    assert "[link-broken]" in empty.translate({LONG: f"{LANG} [Mehr](nowhere.md)"})
    assert "script" not in empty.body()


def test_an_export_keeps_edits_that_were_never_imported(project):
    project.export()
    project.translate({"Limits": "Obergrenzen"})
    project.export()
    assert not (project.root / "out.po~").exists()
    project.edit("out.po", "Obergrenzen", "Schranken")
    project.export()
    assert "Schranken" in (project.root / "out.po~").read_text()


def test_what_was_confirmed_in_an_unfinished_section_is_not_asked_again(project):
    ways, ask = "There are many ways to find one.", "Ask the `well-known` address first"
    added, neu = "Most consumers use a registry.", "Die meisten Konsumenten nutzen eine Registry."
    project.edit(SOURCE, "There are two ways to find one.", f"{added}\n\n{ways}")
    project.edit(SOURCE, "address", "address first")
    commit_all(project.root)
    project.export()
    project.translate({ask: "Die Adresse `well-known` abfragen", added: neu})
    ((left, translation, _),) = project.to_do()
    assert (left.startswith(ways), project.state()) == (True, "outdated")
    project.translate({left: translation.replace("zwei", "viele")})
    assert (project.to_do(), project.state()) == ([], "current")
    assert "confirmed" not in (project.root / PAGE).read_text()


def test_mark_as_human_clears_what_an_unfinished_import_says_of_a_machine(project):
    project.write({"docs/en/new.md": f"# New\n\n{LONGER}\n"})
    project.export()
    project.translate({LONGER: LAENGER}, "--machine")
    assert project.row("docs/de/new.md")["machine"]
    project.edit("docs/de/new.md", "# New", "# Neu")
    project.run("mark", "docs/de/new.md", "--human")
    assert not project.row("docs/de/new.md")["machine"]


def test_an_entry_that_a_platform_filled_with_the_source_overwrites_nothing(project):
    project.edit(SOURCE, LONG, LONGER)
    project.export()
    assert "entry-untranslated" in project.translate({LONGER: LONGER})
    assert (project.body(), project.state()) == (GERMAN, "outdated")


def test_a_sentence_that_lives_on_in_a_longer_paragraph_is_offered_there(project):
    longer = f"Keep it small, since consumers fetch it before each and every call that they make. {LONG}"
    project.edit(SOURCE, LONG, f"{LONG}\n\nIt is cached.")
    project.edit(PAGE, "Im Deutschen sagt man auch Obergrenze.", "Er wird zwischengespeichert.")
    project.start({})
    project.edit(SOURCE, f"{LONG}\n\nIt is cached.", f"Three rules apply.\n\nIt is cached.\n\n{longer}")
    assert project.to_do() == [("Three rules apply.", "", None), (longer, LANG, LONG), (LONG, LANG, None)]


def test_only_code_with_something_to_translate_is_offered(project):
    blocks = ["```sh\ncurl --fail 'https://example.org/#top'\n```", "```sh\nls  # the skills\n```"]
    project.edit(SOURCE, LONG, "\n\n".join([LONG, *blocks]))
    assert [source for source, _, _ in project.to_do("--code")] == blocks[1:]
    assert "1 text of 1 page" in project.run("export", "--lang", "de", "--to-do", "--code", "--out", "out.po")


def test_a_paragraph_is_wrapped_as_most_of_the_source_is_and_not_inside_a_link(project):
    line = "word " * 13 + "end"
    project.edit(SOURCE, LONG, "\n".join([f"{line} {line}", *[line] * 10, "[Done](concepts.md)"]))
    ((source, _, _),) = project.to_do()
    link = "[die vielen guten Begriffe hier](concepts.md)"
    project.translate({source: f"{'Wort ' * 12}{link} {'Wort ' * 160}"})
    lines = project.body().splitlines()
    assert any(link in written for written in lines)
    assert max(len(written) for written in lines if "Wort" in written and link not in written) <= len(line)


@pytest.mark.parametrize("renamed", [False, True])
def test_an_entry_follows_its_text_to_another_page(project, renamed):
    project.export()
    if renamed:
        (project.root / SOURCE).rename(project.root / "docs/en/new.md")
    else:
        project.write({SOURCE: INTRO + FIND + ERRORS, "docs/en/new.md": LIMITS.lstrip()})
    commit_all(project.root)
    project.translate({"Limits": "Obergrenzen", LONG: LANG.replace("höchstens", "maximal")})
    assert "## Obergrenzen\n\nEin Deskriptor ist maximal" in project.body("docs/de/new.md")
    assert project.state("docs/de/new.md") == "current"


def test_a_few_words_do_not_follow_to_a_page_that_had_them_already(project):
    project.start({"docs/en/b.md": "# Limits\n", "docs/de/b.md": "# Grenzen\n"})
    project.export(PAGE)
    project.write({SOURCE: INTRO + FIND + ERRORS})
    assert "entry-outdated" in project.translate({"Limits": "Obergrenzen"}, status=1)
    assert project.body("docs/de/b.md") == "# Grenzen\n"


def test_a_reworded_heading_names_the_links_that_it_breaks(project):
    links = {
        "docs/en/a.md": "# A\n\n[Roles](concepts.md#roles)\n",
        "docs/de/a.md": "# A\n\n[Rollen](concepts.md#rollen)\n",
    }
    project.start(links).export()
    assert "concepts.md has no anchor #rollen" in project.translate({"Roles": "Akteure"}, status=1)


def test_an_orphan_offers_its_sentences_to_the_page_that_git_renamed(project):
    text = (project.root / "docs/en/concepts.md").read_text()
    project.write({"docs/en/ideas.md": text.replace("## Roles\n\n", "")})
    (project.root / "docs/en/concepts.md").unlink()
    commit_all(project.root)
    assert "Es gibt zwei Rollen im Protokoll." in [translation for _, translation, _ in project.to_do()]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("## End\n\nThe end.\n\n", ""),
        ("[w]:", "## News\n\nThe news.\n\n[w]:"),
        (
            "## End\n\nThe end.\n\n",
            "## News\n\nThe [news][n].\n\n## End\n\nThe end.\n\n[n]: https://example.org/n\n",
        ),
    ],
)
def test_a_page_has_each_definition_that_it_needs_once(empty, old, new):
    english = "# A\n\nThe [wiki][w].\n\n## End\n\nThe end.\n\n[w]: https://example.org/w\n"
    empty.start({SOURCE: english, PAGE: english.replace("The", "Das")}).edit(SOURCE, old, new)
    empty.translate({source: given or source.replace("The", "Das") for source, given, _ in empty.to_do()})
    wanted = english.replace(old, new).replace("The", "Das")
    assert (sorted(empty.body().split()), empty.state()) == (sorted(wanted.split()), "current")


def test_a_component_comes_with_its_import(empty):
    english = 'import Box from "./box";\n\n# Guide\n\n## List\n\nAll features.\n\n<Box />\n'
    empty.write({"docs/en/a.mdx": english, "docs/de/a.mdx": "# Anleitung\n"})
    empty.export()
    empty.translate({"List": "Liste", "All features.": "Alle Funktionen."})
    assert 'import Box from "./box";' in empty.body("docs/de/a.mdx")


def test_a_page_that_is_the_same_in_both_languages_becomes_current(empty):
    empty.write({SOURCE: "# API\n"})
    empty.export()
    empty.translate({"API": "API"})
    assert empty.state() == "current"
