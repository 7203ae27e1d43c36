import shutil

import pytest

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
    GRENZEN,
    INTRO,
    LIMITS,
    PAGE,
    SOURCE,
)

ASK, SEARCH = "- Ask the `well-known` address\n", "- Search a registry of 100 skills\n"
LONG = "\nA descriptor is at most one megabyte long.\n"

MECHANICAL = {
    "nothing": (ENGLISH, GERMAN),
    "moved sections": (INTRO + LIMITS + ERRORS + FIND, EINLEITUNG + GRENZEN + FEHLER + FINDEN),
    "a level": (ENGLISH.replace("## Limits", "### Limits"), GERMAN.replace("## Grenzen", "### Grenzen")),
    "an anchor": (ENGLISH.replace("{#errors}", "{#faults}"), GERMAN.replace("{#errors}", "{#faults}")),
    "a link": (ENGLISH.replace("#roles", "#concepts"), GERMAN.replace("#rollen", "#concepts")),
    "plain code": (ENGLISH.replace("curl ", "curl -s "), GERMAN.replace("curl ", "curl -s ")),
    "a number in a cell": (ENGLISH.replace("| 404", "| 410"), GERMAN.replace("| 404", "| 410")),
}


@pytest.mark.parametrize("name", MECHANICAL)
def test_a_mechanical_change_is_followed_and_marked(project, name):
    english, german = MECHANICAL[name]
    project.write({SOURCE: english})
    project.run("sync")
    assert project.body() == german
    assert project.state() == "current"


@pytest.mark.parametrize(
    ("english", "rule"),
    [
        (ENGLISH.replace("one megabyte", "two megabytes"), "needs-translator"),
        (ENGLISH + "\n## Costs\n\nCalls are free.\n", "needs-translator"),
        (ENGLISH.replace("retry(503)", "retry(503, 2)"), "own-code-kept"),
        (INTRO + FIND + ERRORS, "text-kept"),
        (ENGLISH.replace(SEARCH, ""), "text-kept"),
        (ENGLISH.replace(LONG, "\nThere are two roles in the protocol.\n"), "needs-translator"),
        (ENGLISH.replace("## Limits", "## Roles"), "needs-translator"),
        (ENGLISH.replace(ASK + SEARCH, SEARCH + ASK), "needs-translator"),
        (INTRO + LONG + FIND + ERRORS + LIMITS.replace(LONG, ""), "text-kept"),
        (ENGLISH + "\n```\nls\n```\n", "needs-translator"),
        (ENGLISH.replace("\n```sh\ncurl https://example.org/skills\n```\n", ""), "needs-translator"),
    ],
)
def test_what_needs_a_translator_is_left_and_named(project, english, rule):
    project.write({SOURCE: english})
    assert f"[{rule}]" in project.run("sync")
    assert project.body() == GERMAN
    assert project.state() == "outdated"
    assert project.export("--to-do")


def test_a_section_that_moved_and_changed_stays_outdated(project):
    changed = FIND.replace("100", "200").replace("curl ", "curl -s ")
    project.write({SOURCE: INTRO + ERRORS + LIMITS + changed})
    for _ in range(2):
        project.run("sync")
        assert project.body() == EINLEITUNG + FEHLER + GRENZEN + FINDEN.replace("curl ", "curl -s ")
    project.run("mark", PAGE, status=1)
    assert project.row()["changed"] == ["Finding"]


def test_sections_that_were_moved_by_hand_are_not_moved_back(empty):
    first, second = "\n## One\n\nThe first of them.\n", "\n## Two\n\nThe second of them.\n"
    erste, zweite = "\n## Eins\n\nDer erste davon.\n", "\n## Zwei\n\nDer zweite davon.\n"
    empty.start({SOURCE: INTRO + first + second, PAGE: EINLEITUNG + erste + zweite})
    empty.write({SOURCE: INTRO + second + first})
    empty.edit(PAGE, erste + zweite, zweite + erste)
    empty.run("sync")
    assert empty.body() == EINLEITUNG + zweite + erste


def test_a_split_carries_sections_with_their_code_and_notes(project):
    split = (ERRORS + FIND + LIMITS).replace("\n## Errors", "# Errors").replace("(concepts", "(../concepts")
    project.write({SOURCE: INTRO, "docs/en/more/rest.md": split})
    before = project.pages()
    output = project.run("sync", "--dry-run")
    assert "+++ b/docs/de/more/rest.md" in output
    assert "-## Grenzen" in output
    assert project.pages() == before
    project.run("sync", PAGE)
    assert project.pages() == before
    project.run("sync")
    assert project.body() == EINLEITUNG
    wanted = (
        (FEHLER + FINDEN + GRENZEN).replace("\n## Fehler", "# Fehler").replace("(concepts", "(../concepts")
    )
    assert project.body("docs/de/more/rest.md") == wanted
    assert project.state() == project.state("docs/de/more/rest.md") == "current"


@pytest.mark.parametrize("edited", [False, True])
def test_a_renamed_source_takes_its_translation_and_its_links_along(project, edited):
    (project.root / "docs/en/concepts.md").unlink()
    more = "\n## Rights\n\nEach role has its own rights.\n" * edited
    project.write({"docs/en/basics/ideas.md": FILES["docs/en/concepts.md"] + more})
    project.edit(SOURCE, "concepts.md", "basics/ideas.md")
    project.run("sync")
    assert not (project.root / "docs/de/concepts.md").exists()
    assert project.body("docs/de/basics/ideas.md") == FILES["docs/de/concepts.md"]
    assert "(basics/ideas.md#rollen)" in project.body()
    assert project.state("docs/de/basics/ideas.md") == ("outdated" if edited else "current")


def test_a_page_that_was_merged_into_another_goes(project):
    (project.root / "docs/en/concepts.md").unlink()
    project.write({SOURCE: ENGLISH.replace("concepts.md", "") + "\n#" + FILES["docs/en/concepts.md"]})
    project.run("sync")
    assert project.body() == GERMAN.replace("concepts.md", "") + "\n#" + FILES["docs/de/concepts.md"]
    assert not (project.root / "docs/de/concepts.md").exists()


def test_text_that_an_older_version_also_has_has_not_moved(empty):
    names = [f"docs/{{}}/specification/{version}/a.md" for version in ("2025-01-01", "draft")]
    texts = {"en": INTRO + LIMITS, "de": EINLEITUNG + GRENZEN}
    empty.start({name.format(tag): text for name in names for tag, text in texts.items()})
    empty.write({names[1].format("en"): INTRO})
    assert "[text-kept]" in empty.run("sync")
    assert empty.body(names[1].format("de")) == texts["de"]


def test_the_definition_of_a_link_is_followed(empty):
    rest = "\n## More\n\n[spec]: https://example.org/one\n"
    empty.start({SOURCE: "# A\n\nRead [it][spec].\n" + rest, PAGE: "# B\n\nLies [es][spec].\n" + rest})
    empty.edit(SOURCE, "/one", "/two")
    empty.run("sync")
    assert "/two" in empty.body()
    assert empty.state() == "current"


def test_a_link_that_the_translator_chose_is_not_replaced(empty):
    empty.start(
        {SOURCE: "# A\n\nRead [it](https://a.org/en/x).\n", PAGE: "# B\n\nLies [es](https://a.org/de/x).\n"}
    )
    empty.edit(SOURCE, "/x", "/y")
    empty.run("sync")
    assert "/de/x" in empty.body()
    assert empty.state() == "outdated"


def test_without_git_sections_move_and_changed_ones_wait(project):
    shutil.rmtree(project.root / ".git")
    project.write({SOURCE: INTRO + LIMITS + FIND.replace("100", "200") + ERRORS})
    project.run("sync")
    assert project.body() == EINLEITUNG + GRENZEN + FINDEN + FEHLER
    assert project.row()["changed"] == ["Finding"]


def test_a_page_that_was_never_marked_is_left_alone(empty):
    empty.write(FILES)
    commit_all(empty.root)
    empty.write({SOURCE: INTRO + LIMITS + FIND + ERRORS})
    assert "[not-synced]" in empty.run("sync")
    assert empty.body() == GERMAN


@pytest.mark.parametrize("options", [(), ("--force",)])
def test_without_a_change_to_a_source_nothing_changes(empty, options):
    empty.write(FILES | {"docs/en/copy.md": ENGLISH, "docs/en/b.md": "# B\n" + FIND + LIMITS})
    empty.write({"docs/de/b.md": "# B\n" + GRENZEN})
    if options:
        empty.run("mark", "docs", *options)
    commit_all(empty.root)
    before = empty.pages()
    empty.run("sync")
    assert empty.pages() == before


def test_a_section_that_was_edited_since_its_mark_is_left_alone_in_the_page_and_the_record(project):
    project.edit(SOURCE, "curl ", "curl -s ")
    project.edit(SOURCE, "{#errors}", "{#faults}")
    project.edit(PAGE, "zwei Wege", "zwei Arten")
    for _ in range(2):
        assert "[not-synced]" in project.run("sync")
        assert project.body() == GERMAN.replace("zwei Wege", "zwei Arten").replace("#errors", "#faults")
    assert project.row()["changed"] == ["Finding"]
    project.edit(PAGE, "curl ", "curl -s ")
    project.run("mark", PAGE)


@pytest.mark.parametrize(("added", "wanted"), [(LIMITS, GRENZEN), ("\n## Concepts\n", "")])
def test_a_section_is_reused_only_with_its_prose(project, added, wanted):
    project.start({"docs/en/b.md": "# B\n", "docs/de/b.md": "# Be\n"})
    project.write({"docs/en/b.md": "# B\n" + added})
    project.run("sync")
    assert project.body("docs/de/b.md") == "# Be\n" + wanted


def test_a_later_copy_of_a_page_is_started(project):
    project.write({"docs/en/copy.md": ENGLISH})
    project.run("sync")
    assert (project.body("docs/de/copy.md"), project.state("docs/de/copy.md")) == (GERMAN, "current")


def test_the_translators_own_subsection_moves_with_its_section(empty):
    addition = "\n### Anmerkung\n\nDas steht nur in dieser Übersetzung.\n"
    empty.start(FILES | {PAGE: EINLEITUNG + FINDEN + addition + FEHLER + GRENZEN})
    empty.write({SOURCE: INTRO + ERRORS + LIMITS + FIND})
    empty.run("sync")
    assert (empty.body(), empty.state()) == (EINLEITUNG + FEHLER + GRENZEN + FINDEN + addition, "current")


def test_line_ends_and_a_byte_order_mark_stay(empty):
    empty.start(FILES | {PAGE: "\ufeff" + GERMAN.replace("\n", "\r\n")})
    empty.write({SOURCE: INTRO + LIMITS + FIND + ERRORS})
    empty.run("sync")
    text = (empty.root / PAGE).read_bytes().decode()
    assert text.startswith("\ufeff---\r\n")
    assert text.endswith((EINLEITUNG + GRENZEN + FINDEN + FEHLER).replace("\n", "\r\n"))


def test_a_heading_that_stands_in_for_its_translation_is_still_asked_for(project):
    new = "docs/de/more.md"
    project.write({SOURCE: INTRO + FIND + LIMITS, "docs/en/more.md": f"# Trouble\n{ERRORS}"})
    commit_all(project.root)
    project.run("sync")
    assert (project.row(new)["changed"], project.to_do()) == (["Trouble"], [("Trouble", "", None)])
    project.translate({"Trouble": "Ärger"})
    assert (project.body(new), project.state(new)) == (f"# Ärger\n{FEHLER}", "current")


def test_a_moved_section_brings_the_translators_footnote(empty):
    other, andere = "docs/en/other.md", "docs/de/other.md"
    keys, schluessel = "\n## Keys\n\nKeep the key here.\n", "\n## Schlüssel\n\nLass ihn hier.[^a]\n"
    note = "\n[^a]: Anmerkung.\n"
    empty.start(
        {
            SOURCE: f"# A\n{keys}\n## End\n",
            PAGE: f"# A\n{schluessel}\n## Ende\n{note}",
            other: "# B\n",
            andere: "# Bee\n",
        }
    )
    empty.write({SOURCE: "# A\n\n## End\n", other: f"# B\n{keys}"})
    empty.run("sync")
    assert empty.body(andere) == f"# Bee\n{schluessel}{note}"
