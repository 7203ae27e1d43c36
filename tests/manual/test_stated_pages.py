from specmill.repo.settings import TABLES
from tests.manual.stated_pages import FOLDER, SETTINGS, stated_pages


def test_the_stated_pages_are_fresh():
    stale = [name for name, text in stated_pages().items() if (FOLDER / name).read_text("utf-8") != text]
    assert stale == [], "run `make reference`"


def test_every_table_of_settings_is_described():
    assert {heading.strip("[]") for heading in SETTINGS} == set(TABLES)
