"""Finds a glossary term in running text, whatever its endings, accents and letter case.

This needs no dictionary, since it only has to tell the inflected forms of one term from other words.
"""

import re
import unicodedata
from functools import cache

# These patterns stay strings, since they are slow to compile and most repos have no glossary.
_OPTIONAL = r"[\u0300-\u036f\u0591-\u05c7\u064b-\u0652\xad\u200c*]|(?<=[ᄀ-鿿]) (?=[ᄀ-鿿])"
"""Accents, vowel points, emphasis, and the spaces that Chinese, Japanese and Korean may or may not have."""
_WORD = r"[ぁ-힣]+|[^\sぁ-힣'’/‐-]+"
_PARTICLE = "[a-zа-я]{1,2}"
_UNSPACED = ("ja", "km", "ko", "lo", "my", "th", "zh")
"""In these languages, a term may touch the next word or particle with no space between them."""

_ENDINGS = {
    "en": {"(?<=[^aeiou])y$": "(?:y|ies)", "(?<=...)[ei]x$": "(?:[ei]x|ices)", "(?<=...)is$": "[ie]s"},
    "de": {"y$": "(?:y|ies)", "ex$": "(?:ex|izes)", "(?<=....)(?:e[mnrs]?|a|u[ms])$": ""},
    "ca es fr gl it pt": {"(?<=...)(?:[aeio]+[ls]?|[fmsz])$": r"(?:\g<0>|(?:[aeio]*|a?ux|[cnv]e?)s?\\b)"},
    "be bg ru uk": {"(?<=..)[еоі]?[кц][аеиоуыяі]*$": "[еоіь]?[кцч]", "(?<=...)(?:ень|[аеиоуыьюяі]+)$": ""},
    "ja ko zh": {"(?<=[一-鿿])[いうきくしすみむりる]$|(?<=...)ー$|(?<=..)하다$": ""},
}
"""For each language, the endings that inflection changes, each with a pattern for its replacements."""
_OTHER_ENDINGS = {"(?<=....)..?$|(?<=...)[aeiouy]$": ""}


def unaccented(text: str) -> str:
    """Removes the accents, vowel points and emphasis by which spellings of a word differ. Case stays."""
    return unicodedata.normalize("NFC", re.sub(_OPTIONAL, "", unicodedata.normalize("NFKD", text)))


def words_of(term: str) -> list[str]:
    """Splits a term into unaccented words, also at hyphens and where East Asian scripts start or end."""
    return re.findall(_WORD, unaccented(term))


@cache
def whole_words(term: str, language: str) -> re.Pattern[str]:
    """Returns a pattern that finds the term's words, whole and in order. An acronym must match in case."""
    letter = "[a-z0-9]" if language in _UNSPACED else r"[^\W_]"
    edge = f"(?!(?<={letter}){letter})"
    ending = "(?:e?s)?" if language == "en" else f"{letter}{{0,3}}"
    forms = (
        f"(?-i:{re.escape(word)})" if word.isupper() else _start_of_forms(word.lower(), language)
        for word in words_of(term)
    )
    return re.compile(r"[\s'’/‐-]*".join(f"{edge}{form}{ending}{edge}" for form in forms), re.I)


def take_uses(text: str, term: str, language: str, most: int) -> tuple[str, int]:
    """Removes up to `most` uses of a term from unaccented text. Returns the rest, and how many it removed.

    This is lenient: the term's words may stand in any order, and inside compounds.
    """
    text, stems = _folded(text).replace("-", "").replace("‐", ""), _stems(term, language)
    count = min(most, *(len(stem.findall(text)) for stem in stems))
    for stem in stems if count else ():
        text = stem.sub("\0", text, count)
    return text, count


@cache
def _stems(term: str, language: str) -> list[re.Pattern[str]]:
    # A word such as "de" would be found inside many others.
    words = words_of(_folded(term))
    words = [word for word in words if not re.fullmatch(_PARTICLE, word)] or words
    return [re.compile(_start_of_forms(word, language)) for word in words]


def _folded(text: str) -> str:
    # The capital of the Turkish dotless i is a plain I.
    return text.casefold().replace("ı", "i")


def _start_of_forms(word: str, language: str) -> str:
    """Returns a pattern for the stem that all inflected forms of the word start with."""
    endings = next((table for tags, table in _ENDINGS.items() if language in tags.split()), _OTHER_ENDINGS)
    for ending, forms in endings.items():
        if match := re.search(ending, word):
            return re.escape(word[: match.start()]) + match.expand(forms)
    return re.escape(word)
