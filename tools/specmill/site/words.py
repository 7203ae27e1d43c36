"""Reads the site's own words: specmill's translations, then the repo's `site.po` over them."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import Language
from specmill.translations.po_file import PoEntry, placeholders, read_po

LOCALES = Path(__file__).parent / "locales"
TEMPLATE = LOCALES / "site.pot"
THEME_NOTE = "Material's own words. Translate them only where it lacks the language, or to correct it."

_MATERIAL_NAMES = {
    ("sr", "Latn"): ["sh"],
    ("fil", "Latn"): ["tl"],
    ("no", "Latn"): ["nb"],
    ("ckb", "Arab"): ["ku-IQ"],
}
"""Where Material has a language's words under another tag."""


def closest_tags(language: Language) -> tuple[str, ...]:
    """The tags whose words suit a language, best first. Words in another script do not."""
    if language.primary == "zh":
        return {"Hant": ("zh-TW",), "Hans": ("zh-CN", "zh")}.get(language.script, ())
    is_usual_script = language.script == Language(language.primary, "").script
    return (language.tag, language.primary) if is_usual_script else (language.tag,)


def words_of(language: Language, own: Path | None, findings: list[Finding]) -> dict[str, str]:
    """The translation of each English text. What is wrong with the repo's `own` file goes to `findings`."""
    paths = (LOCALES / f"{tag}.po" for tag in closest_tags(language))
    built_in = next(filter(Path.exists, paths), None)
    words = dict(_built_in(built_in)) if built_in else {}
    try:
        entries = read_po(own).entries if own else []
    except SpecmillError as error:
        findings.append(error.finding)
        return words
    for entry in entries:
        fault = entry.is_translated and _fault(entry)
        if fault:
            message, fix = fault
            findings.append(Finding("site-words", message, own, entry.line, fix=fix, level="warning"))
        elif entry.is_translated:
            words[entry.source] = entry.translation
    return words


def missing_words(language: Language) -> list[PoEntry]:
    """The site's texts that neither specmill nor Material has in this language."""
    built_in, has_theme = words_of(language, None, []), theme_language(language) != "en"
    return [
        entry
        for text, entry in english_texts().items()
        if language.primary != "en" and text not in built_in and not (has_theme and THEME_NOTE in entry.notes)
    ]


def theme_language(language: Language) -> str:
    """Material's name for the language. English is of more use than a script that is not the reader's."""
    folder = files("material") / "templates/partials/languages"
    tags = (*closest_tags(language), *_MATERIAL_NAMES.get((language.primary, language.script), ()))
    known = (tag for tag in tags if (folder / f"{tag}.html").is_file())
    return next((tag for tag in known if Language(tag, "").script == language.script), "en")


@cache
def english_texts() -> dict[str, PoEntry]:
    """All that can be translated."""
    return {entry.source: entry for entry in read_po(TEMPLATE).entries}


@cache
def language_name(language: Language, reader: Language) -> str:
    """What the reader's language calls another."""
    return language.locale.get_language_name(reader.locale) or language.tag


@cache
def _built_in(path: Path) -> dict[str, str]:
    return read_po(path).translations()


def _fault(entry: PoEntry) -> tuple[str, str] | None:
    if entry.source not in english_texts():
        return (
            f'The site never says "{entry.source}".',
            "Copy the msgid from the site's site.pot, or delete it.",
        )
    wanted = placeholders(entry.source)
    if placeholders(entry.translation) != wanted:
        fix = f"Use {', '.join(sorted(wanted))}, and no other braces." if wanted else "Use no braces."
        return f'The translation of "{entry.source}" has other placeholders, so it is not used.', fix
    return None
