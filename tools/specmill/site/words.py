"""Translates the site's own texts, from specmill's PO files and from a repo's `site.po`."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.languages import Language
from specmill.translations.po_file import PoEntry, placeholders, read_po

LOCALES = Path(__file__).parent / "locales"
TEMPLATE = LOCALES / "site.pot"
THEME_NOTE = "Material's own words. Translate them only where it lacks the language, or to correct it."

_MATERIAL_TAGS = {
    ("sr", "Latn"): ["sh"],
    ("fil", "Latn"): ["tl"],
    ("no", "Latn"): ["nb"],
    ("ckb", "Arab"): ["ku-IQ"],
}
"""The tags under which Material files some languages, by the language and its script."""


@cache
def english_texts() -> dict[str, PoEntry]:
    """Returns every text that can be translated."""
    return {entry.source: entry for entry in read_po(TEMPLATE).entries}


@cache
def built_in_words(language: Language) -> dict[str, str]:
    """Returns specmill's translation of each English text. It is empty for a language that we lack."""
    paths = (LOCALES / f"{tag}.po" for tag in _closest_tags(language))
    return next((read_po(path).translations() for path in paths if path.exists()), {})


def repo_words(path: Path, findings: list[Finding]) -> dict[str, str]:
    """Reads the usable translations in a repo's `site.po`, and adds its mistakes to `findings`."""
    try:
        entries = [entry for entry in read_po(path).entries if entry.is_translated]
    except SpecmillError as error:
        findings.append(error.finding)
        return {}
    words = {}
    for entry in entries:
        expected = placeholders(entry.source)
        if entry.source not in english_texts():
            message = f'The site never says "{entry.source}".'
            fix = "Copy the msgid from the site's site.pot, or delete it."
        elif placeholders(entry.translation) != expected:
            message = f'The translation of "{entry.source}" has other placeholders, so it is not used.'
            fix = f"Use {', '.join(sorted(expected))}, and no other braces." if expected else "Use no braces."
        else:
            words[entry.source] = entry.translation
            continue
        findings.append(Finding(RuleName.SITE_WORDS, message, path, entry.line, fix=fix, level="warning"))
    return words


def missing_words(language: Language) -> list[PoEntry]:
    """Lists the site's texts that neither specmill nor Material has in a language."""
    built_in, has_theme = built_in_words(language), theme_language(language) != "en"
    return [
        entry
        for text, entry in english_texts().items()
        if language.primary != "en" and text not in built_in and not (has_theme and THEME_NOTE in entry.notes)
    ]


def theme_language(language: Language) -> str:
    """Returns Material's tag for a language. English is of more use than a script the reader cannot read."""
    folder = files("material") / "templates/partials/languages"
    tags = (*_closest_tags(language), *_MATERIAL_TAGS.get((language.primary, language.script), ()))
    known = (tag for tag in tags if (folder / f"{tag}.html").is_file())
    return next((tag for tag in known if Language(tag, "").script == language.script), "en")


@cache
def language_name(language: Language, reader: Language) -> str:
    """Returns the name of a language in the reader's language."""
    return language.locale.get_language_name(reader.locale) or language.tag


def _closest_tags(language: Language) -> tuple[str, ...]:
    """Lists the tags whose translations suit a language, best first. Those in another script do not."""
    if language.primary == "zh":
        return {"Hant": ("zh-TW",), "Hans": ("zh-CN", "zh")}.get(language.script, ())
    is_usual_script = language.script == Language(language.primary, "").script
    return (language.tag, language.primary) if is_usual_script else (language.tag,)
