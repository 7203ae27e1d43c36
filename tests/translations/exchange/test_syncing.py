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
FRAGEN, SUCHEN = "Die Adresse `well-known` abfragen\n", "Eine Registry mit 100 Skills durchsuchen\n"
LONG = "\nA descriptor is at most one megabyte long.\n"
LANG = "\nEin Deskriptor ist höchstens ein Megabyte lang.\n"

MECHANICAL = {
    "nothing": (ENGLISH, GERMAN),
    "moved sections": (INTRO + LIMITS + ERRORS + FIND, EINLEITUNG + GRENZEN + FEHLER + FINDEN),
    "a level": (ENGLISH.replace("## Limits", "### Limits"), GERMAN.replace("## Grenzen", "### Grenzen")),
    "an anchor": (ENGLISH.replace("{#errors}", "{#faults}"), GERMAN.replace("{#errors}", "{#faults}")),
    "a link": (ENGLISH.replace("#roles", "#concepts"), GERMAN.replace("#rollen", "#concepts")),
    "plain code": (ENGLISH.replace("curl ", "curl -s "), GERMAN.replace("curl ", "curl -s ")),
    "new code": (ENGLISH + "\n```\nls\n```\n", GERMAN + "\n```\nls\n```\n"),
    "removed code": (
        ENGLISH.replace("\n```sh\ncurl https://example.org/skills\n```\n", ""),
        GERMAN.replace("\n```sh\ncurl https://example.org/skills\n```\n", ""),
    ),
    "a number in a cell": (ENGLISH.replace("| 404", "| 410"), GERMAN.replace("| 404", "| 410")),
    "moved items": (
        ENGLISH.replace(ASK + SEARCH, SEARCH + ASK),
        GERMAN.replace(f"* {FRAGEN}* {SUCHEN}", f"- {SUCHEN}- {FRAGEN}"),
    ),
    "a moved paragraph": (
        INTRO + LONG + FIND + ERRORS + LIMITS.replace(LONG, ""),
        EINLEITUNG + LANG + FINDEN + FEHLER + GRENZEN.replace(LANG, ""),
    ),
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
        (ENGLISH.replace(LONG, "\nThere are two roles in the protocol.\n"), "text-kept"),
    ],
)
def test_what_needs_a_translator_is_left_and_named(project, english, rule):
    project.write({SOURCE: english})
    assert f"[{rule}]" in project.run("sync")
    assert project.body() == GERMAN
    assert project.state() == "outdated"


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
    said = project.run("sync", "--dry-run")
    assert "+++ b/docs/de/more/rest.md" in said
    assert "-## Grenzen" in said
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


def test_a_page_that_was_never_marked_is_synced_and_not_vouched_for(empty):
    empty.write(FILES)
    commit_all(empty.root)
    empty.write({SOURCE: INTRO + LIMITS + FIND + ERRORS})
    for _ in range(2):
        empty.run("sync")
        assert empty.body() == EINLEITUNG + GRENZEN + FINDEN + FEHLER
    commit_all(empty.root)
    assert empty.state() == "unverified"


def test_line_ends_and_a_byte_order_mark_stay(empty):
    empty.start(FILES | {PAGE: "\ufeff" + GERMAN.replace("\n", "\r\n")})
    empty.write({SOURCE: INTRO + LIMITS + FIND + ERRORS})
    empty.run("sync")
    text = (empty.root / PAGE).read_bytes().decode()
    assert text.startswith("\ufeff---\r\n")
    assert text.endswith((EINLEITUNG + GRENZEN + FINDEN + FEHLER).replace("\n", "\r\n"))


def test_a_page_that_was_never_marked_follows_a_rename(empty):
    empty.write(FILES)
    commit_all(empty.root)
    (empty.root / SOURCE).rename(empty.root / "docs/en/manual.md")
    commit_all(empty.root)
    empty.run("sync")
    assert not (empty.root / PAGE).exists()
    assert (empty.root / "docs/de/manual.md").read_text() == GERMAN


def test_a_heading_that_stands_in_for_its_translation_is_still_asked_for(project):
    new = "docs/de/more.md"
    project.write({SOURCE: INTRO + FIND + LIMITS, "docs/en/more.md": f"# Trouble\n{ERRORS}"})
    commit_all(project.root)
    project.run("sync")
    assert (project.row(new)["changed"], project.to_do()) == (["Trouble"], [("Trouble", "", None)])
    project.translate({"Trouble": "Ärger"})
    assert (project.body(new), project.state(new)) == (f"# Ärger\n{FEHLER}", "current")
