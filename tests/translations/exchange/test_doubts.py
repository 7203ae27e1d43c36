"""Translators sort, split, join and add. Position alone never decides what an import overwrites."""

import pytest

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
