"""One exported file holds all that a reader sees, and survives the tools that translators use."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from specmill.translations.po_file import read_po
from tests.support import commit_all
from tests.translations.exchange.project import ENGLISH, ERRORS, FEHLER, GERMAN, LIMITS, PAGE, SOURCE

SCHEMA = {"title": "Parcel", "description": "A parcel on its way.", "type": "object"}
SYNTAX = [
    "One\nTwo\n: Three\n: Four\n\nFive\n\n:   Six\n\n    Seven",
    "*[TTL]: One\n*[RTT]: Two",
    "One\n{: .lead #start }",
    "{% if beta %}\nOne\n{% else %}\nTwo\n{% endif %}",
    "{% if beta %}One{% endif %}",
]
DIAGRAMS = [
    'flowchart LR\n  a[One] -- Two --> b(("Three")) -.->|Four| c{Five}\n  style a fill:rgb(1,2,3)',
    "graph TD\n  subgraph s [One]\n  a>Two] --- b --- c[(Three)]\n  end\n  %% a[no label]",
    "sequenceDiagram\n  participant A as One\n  A->>+B: Two\n  loop Three\n  Note over A,B: Four\n  end",
    'stateDiagram-v2\n  state "One" as a\n  a --> b: Two',
    'classDiagram\n  A <|-- B : One\n  A : +int size\n  class A["Two"]',
    "sequenceDiagram\n  box rgb(1,2,3) One\n  participant A\n  end",
    'erDiagram\n  A {\n    string name "One"\n  }',
    'pie title One\n  "Two" : 3',
]
WORDS = {"One": "Eins", "Two": "Zwei", "Three": "Drei", "Four": "Vier", "Five": "Fünf", "Six": "Sechs"}
WORDS |= {"Seven": "Sieben"}


def german(text):
    return re.sub("|".join(WORDS), lambda word: WORDS[word[0]], text)


def diagram(text):
    return f"```mermaid\n{text}\n```"


@pytest.mark.parametrize("text", [*SYNTAX, *map(diagram, DIAGRAMS)])
def test_each_text_is_an_entry_and_the_syntax_around_it_stays(empty, text):
    empty.write({SOURCE: f"{text}\n"})
    sources = [entry.source for entry in empty.export()]
    assert [re.sub("{%.*?%}", "", source) for source in sources] == re.findall("|".join(WORDS), text)
    empty.translate({source: german(source) for source in sources})
    assert (empty.body(), empty.state(), empty.to_do()) == (german(f"{text}\n"), "current", [])


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("graph LR\n  a[One]", 'a["x] --> #quot;y#quot;; #1: z#92;"]'),
        ("sequenceDiagram\n  A->>B: One", 'A->>B: x] --> "y"#59; #35;1: z#92;'),
        ("stateDiagram\n  a --> b: One", "#35;1#58; z#92;"),
    ],
)
def test_a_label_stays_a_label(empty, text, written):
    empty.write({SOURCE: diagram(text)})
    empty.export()
    empty.translate({"One": 'x] -->\n"y"; #1: z\\'})
    assert written in empty.body()


def test_a_diagram_follows_its_source_and_keeps_its_labels(empty):
    text = diagram("graph LR\n  a[One] --> b[Two]") + "\n"
    empty.start({SOURCE: text, PAGE: german(text)})
    empty.edit(SOURCE, "-->", "==>")
    empty.run("sync")
    assert (empty.body(), empty.state()) == (german(text).replace("-->", "==>"), "current")
    commit_all(empty.root)
    empty.edit(SOURCE, "==>", "==> c[Three] ==>")
    assert empty.to_do() == [("Three", "", None)]
    empty.translate({"Three": "Drei"})
    commit_all(empty.root)
    empty.edit(SOURCE, "c[Three]", "d[Four] ==> c[Five]")
    assert empty.to_do() == [("Four", "", None), ("Five", "", None), ("Three", "Drei", None)]
    empty.translate({"Four": "Vier", "Five": "Fünf", "Three": "Drei"})
    assert (empty.body(), empty.state()) == (german((empty.root / SOURCE).read_text()), "current")


def test_a_diagram_of_another_kind_is_offered_whole(empty):
    text = diagram("mindmap\n  One\n    Two")
    empty.start({SOURCE: f"# Six\n\n{text}\n", PAGE: f"# Sechs\n\n{text}\n"})
    assert empty.to_do() == [(text, text, None)]
    empty.translate({text: german(text)})
    assert (german(text) in empty.body(), empty.to_do()) == (True, [])


def test_a_template_tag_must_stay(empty):
    empty.write({SOURCE: "Hello {{ name }}.\n"})
    empty.export()
    assert "[entry-unfit]" in empty.translate({"Hello {{ name }}.": "Hallo {{ secret }}."}, status=1)


def test_descriptions_and_missing_words_of_the_site_go_to_their_catalogs(project):
    project.write({"schema/draft/schema.json": SCHEMA})
    assert "Dark mode" not in [entry.source for entry in project.export()]
    sources = [entry.source for entry in project.export(language="it")]
    assert ("Dark mode" in sources, "Back to top" in sources) == (True, False)
    given = {
        "A parcel on its way.": "Un pacco in viaggio.",
        "Dark mode": "Tema scuro",
        "{0} and {1}": "{0} e",
    }
    assert "[entry-unfit]" in project.translate(given, "--machine", status=1)
    schema, site = (read_po(project.root / f"docs/it/{name}.po") for name in ("schema", "site"))
    assert schema.translations() | site.translations() == dict(list(given.items())[:2])
    assert schema.entries[0].notes[0].startswith("machine translation")
    project.export(language="it")
    project.edit("docs/it/schema.po", "in viaggio", "per strada")
    assert "[entry-conflict]" in project.translate({"A parcel on its way.": "Un pacco."}, status=1)
    project.export(language="it")
    project.translate({}, "--human")
    assert "machine" not in (project.root / "docs/it/site.po").read_text()


def test_an_entry_names_the_terms_that_it_uses(project):
    project.write({"docs/de/glossary.po": 'msgid "registry"\nmsgstr "Registry|Register"\n'})
    (entry,) = (one for one in project.export() if "glossary: registry = Registry | Register" in one.notes)
    assert entry.source == "Search a registry of 100 skills"


def test_a_context_outlasts_every_change_of_state(empty):
    names = [f"docs/en/specification/{version}/a.md" for version in ("2025-01-01", "draft")]
    empty.write(dict.fromkeys(names, "# One\n\nTwo\n"))
    contexts = [entry.context for entry in empty.export()]
    for translations in ({"One": "Eins"}, {"Two": "Zwei"}, {"Two": "Zwo"}):
        empty.translate(translations)
        assert [entry.context for entry in empty.export()] == contexts
    assert empty.body(names[0].replace("/en/", "/de/")) == "# Eins\n\nZwo\n"


@pytest.mark.parametrize(
    ("header", "is_edited", "status"), [(True, False, 0), (True, True, 1), (False, False, 1)]
)
def test_git_stands_in_for_comments_that_a_tool_has_dropped(project, header, is_edited, status):
    project.export(PAGE)
    po = read_po(project.root / "out.po")
    po.head, po.entries = po.head if header else None, [replace(entry, notes=()) for entry in po.entries]
    project.write({"out.po": po.to_bytes()})
    if is_edited:
        project.edit(PAGE, "Anleitung", "Handbuch")
        project.edit(PAGE, "## Finden", "## Suchen")
        commit_all(project.root)
    output = project.translate({"Guide": "Leitfaden"}, status=status)
    assert (output.count("[entry-conflict]"), "Leitfaden" in project.body()) == (status, not status)


def test_a_file_of_specmill_0_2_imports(project):
    """It was exported with --code for this very source, and then filled in."""
    project.write(
        {SOURCE: ENGLISH.replace(ERRORS, ""), "out.po": Path(__file__).with_name("0.2.po").read_bytes()}
    )
    project.write({"docs/en/b.md": f"# One\n{LIMITS}\n{diagram('graph LR; a[Two] --> b[Three]')}\n"})
    project.run("import", "out.po")
    assert project.body() == GERMAN.replace(FEHLER, "").replace("Rollen]", "zwei Rollen]")
    assert project.body("docs/de/b.md").startswith("# Eins\n\n## Grenzen\n\nEin Deskriptor")
    assert "a[Zwei] --> b[Drei]" in project.body("docs/de/b.md")
    assert project.state() == project.state("docs/de/b.md") == "current"
