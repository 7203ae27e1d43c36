"""The site's own words in each language. A string's English text is its key."""

import tomllib
from functools import cache
from pathlib import Path

from babel.core import get_global

from specmill.docs.languages import Language

LOCALES = Path(__file__).parent / "locales"


def closest_tags(language: Language) -> tuple[str, ...]:
    """The tags whose words suit a language, best first. Chinese goes by its script."""
    if language.primary != "zh":
        return language.tag, language.primary
    likely = get_global("likely_subtags").get(language.tag.replace("-", "_"), language.tag)
    return ("zh-TW",) if "Hant" in likely else ("zh-CN", "zh")


@cache
def _catalog(language: Language) -> dict[str, str]:
    paths = (path for tag in closest_tags(language) if (path := LOCALES / f"{tag}.toml").exists())
    return next((tomllib.loads(path.read_text(encoding="utf-8")) for path in paths), {})


def words(language: Language, english: str) -> str:
    return _catalog(language).get(english, english)


@cache
def language_name(language: Language, reader: Language) -> str:
    return language.locale.get_language_name(reader.locale) or language.tag
