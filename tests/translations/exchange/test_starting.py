import pytest

from tests.translations.exchange.project import (
    EINLEITUNG,
    ENGLISH,
    FILES,
    GERMAN,
    GRENZEN,
    INTRO,
    LIMITS,
    PAGE,
    SOURCE,
)


def test_a_page_that_is_known_whole_is_filled_in_and_keeps_its_origin(empty):
    empty.start(FILES, "--machine")
    empty.write({"docs/en/copy.md": ENGLISH})
    empty.run("new", "docs/de")
    assert empty.body("docs/de/copy.md") == GERMAN
    row = empty.row("docs/de/copy.md")
    assert (row["state"], row["machine"]) == ("current", True)


def test_what_is_not_known_stays_in_the_source_language(project):
    project.write({"docs/en/a.md": "# Sizes\n\nAll sizes are given in bytes here.\n" + LIMITS})
    assert "Took 1 section from docs/de/guide.md" in project.run("new", "docs/de/a.md")
    assert project.body("docs/de/a.md") == "# Sizes\n\nAll sizes are given in bytes here.\n" + GRENZEN
    assert project.state("docs/de/a.md") != "current"
    assert [source for source, _, _ in project.to_do()] == ["Sizes", "All sizes are given in bytes here."]


def test_an_outdated_translation_is_not_reused_for_the_new_text(project):
    changed = LIMITS.replace("one megabyte", "two megabytes")
    project.edit(SOURCE, LIMITS, changed)
    project.write({"docs/en/a.md": INTRO + changed})
    project.run("new", "docs/de/a.md")
    assert "two megabytes" in project.body("docs/de/a.md")
    assert project.body(PAGE) == GERMAN


@pytest.mark.parametrize(
    ("folder", "place"),
    [("docs", "docs/{name}.{tag}.md"), ("manual/{lang}/src", "manual/{tag}/src/{name}.md")],
)
def test_every_command_works_in_other_layouts(empty, folder, place):
    def at(tag, name="a"):
        return place.format(tag=tag, name=name).replace(".en.", ".")

    top = folder.partition("/")[0]
    empty.write({"specmill.toml": f'[docs]\nfolder = "{folder}"\n', at("en"): INTRO, at("de"): EINLEITUNG})
    empty.run("mark", at("de"))
    empty.write({at("en", "b"): INTRO})
    empty.run("new", at("de", "b"))
    assert empty.body(at("de", "b")) == EINLEITUNG
    empty.run("new", top, "--lang", "it")
    assert empty.body(at("it")) == INTRO
    empty.export(language="fr")
    empty.translate({"Guide": "Manuel", INTRO.split("\n")[2]: "Un fournisseur publie ce que l'on appelle."})
    assert empty.state(at("fr")) == empty.state(at("fr", "b")) == "current"


@pytest.mark.parametrize("command", ["new", "import"])
@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ("[translations]\n", "[translations]\n"),
        (
            '\ufeff# Ours\r\n[translations]\r\nfail-on = [ "missing" ]  # Strict\r\n\r\n[site]\r\n',
            '\ufeff# Ours\r\n[translations]\r\nfail-on = [ "missing" ]  # Strict\r\n'
            'preparing = ["it"]\r\n\r\n[site]\r\n',
        ),
        (
            "[translations]\npreparing = ['fr']\nrelease-requires = ['current']",
            "[translations]\npreparing = ['fr', \"it\"]\nrelease-requires = ['current']",
        ),
    ],
)
def test_a_new_language_fails_no_gate(project, command, settings, wanted):
    project.write({"specmill.toml": settings})
    if command == "new":
        output = project.run("new", "docs/it/guide.md")
    else:
        project.export(language="it")
        output = project.translate({"Guide": "Guida"})
    assert (project.root / "specmill.toml").read_bytes().decode() == wanted
    assert ("[language-preparing]" in output) == (wanted != settings)
