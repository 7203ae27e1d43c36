"""How each language is written: its scripts, and how long its texts are.

`script_of` tells which script a text is in, and `is_copy` whether a page is still in the source's language.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from babel import Locale, localedata

from specmill.docs.languages import Language
from specmill.docs.page import Page, SectionOutline

LATIN, ENGLISH, JAPANESE = "LATIN", "ENGLISH", "JAPANESE"
HAN, CHINESE, SIMPLIFIED, TRADITIONAL = "CJK", "CHINESE", "SIMPLIFIED", "TRADITIONAL"
"""`HAN` is text that Japanese could have too; `CHINESE` could be either kind of Chinese."""

_FEWEST_LETTERS = 4
_FEWEST_WORDS = 5
_HAN_LETTERS = re.compile("[\u4e00-\u9fff]+")
_NOT_LATIN = re.compile("[\u0370-\u1cff\u2e80-\ud7ff]")
# These words are frequent in English, and in no other language that has the Latin script.
_ENGLISH_WORDS = frozenset(
    "the and that with this you your from when which not can be it its are have has they their there "  # noqa: SIM905
    "would should must any each only then than what how but if into these those".split()
)
# One letter stands for all letters of a script, so that `str.count` can count them.
_KANA, _SHARED, _SIMPLIFIED, _TRADITIONAL, _LATIN = "k", "h", "s", "t", "l"
_LATIN_AND_CJK = b"khstl"
_FIRST_LETTERS = {"HIRAGANA": _KANA, "KATAKANA": _KANA, LATIN: _LATIN}

# The answers of `script_of` that fit each code of ISO 15924.
_SCRIPTS = {
    "Latn": (LATIN,),
    "Hans": (HAN, CHINESE, SIMPLIFIED),
    "Hant": (HAN, CHINESE, TRADITIONAL),
    "Jpan": (HAN, JAPANESE),
    "Kore": ("HANGUL",),
    "Beng": ("BENGALI",),
    "Thai": ("THAI",),
}
_NAMED_BY_BABEL = "Arab Armn Cyrl Deva Ethi Geor Grek Gujr Guru Hebr Khmr Knda Laoo Mlym Mymr Sinh Taml Telu"
_LATIN_OR_CYRILLIC = ("az", "bs", "kk", "sr", "uz")

_LETTERS_IN_A_CHARACTER = {"zh": 3.4, "yue": 3.4, "ja": 2.2, "ko": 2.4}
_LENGTH = {"de": 1.15, "es": 1.1, "fr": 1.15, "ru": 1.05, "en": 1.0, "ja": 1.0, "ko": 1.0, "zh": 1.0}
"""The length of a translation against its English source: the median in real trees."""
_UNMEASURED_LENGTH = 0.9
"""The length assumed for other languages. It is on the short side, which makes a false alarm less likely."""

_COPY_SHARE = 0.8
"""A page with this share of its words in blocks taken whole from the source is still a copy."""
SENTENCE_WORDS = 4
"""A shorter block, such as a name or a label, is often the same in every language."""


@dataclass(frozen=True)
class Writing:
    """How one language is written."""

    language: Language

    @cached_property
    def scripts(self) -> frozenset[str]:
        """The language's scripts.

        There are none if they are not known, as for `kr`, which is a country's code as often as a language's.
        """
        language = self.language
        scripts = set(_SCRIPTS.get(language.script, ()))
        if language.script in _NAMED_BY_BABEL:
            scripts.add(Locale("en").scripts[language.script].upper())
        if language.primary in _LATIN_OR_CYRILLIC and language.script not in language.tag:
            scripts |= {LATIN, "CYRILLIC"}
        if language.primary == "en":
            scripts.add(ENGLISH)
        return frozenset(scripts if localedata.exists(language.primary) else ())

    def is_foreign(self, script: str) -> bool:
        """Tells whether a text for which `script_of` gave this answer is in another language."""
        return bool(script and self.scripts) and script not in self.scripts

    def length(self, text: str) -> float:
        """Estimates how many letters the same prose has in English."""
        in_ascii = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
        primary = self.language.primary
        letters = in_ascii + (len(text) - in_ascii) * _LETTERS_IN_A_CHARACTER.get(primary, 1)
        return letters / _LENGTH.get(primary, _UNMEASURED_LENGTH)


@dataclass(frozen=True)
class LanguagePair:
    """What the content rules need to know of a source's language and its translation's."""

    source: Writing
    translation: Writing
    carries_keywords: bool
    """Whether the translation's language keeps the English requirement words, as in "MUSS (MUST)"."""

    @property
    def is_one_language(self) -> bool:
        """Whether both are variants of one language, as en and en-GB are, so that texts may be equal."""
        return self.source.language.primary == self.translation.language.primary


def _encodes(han: str, encoding: str) -> bool:
    return b"?" not in han.encode(encoding, "replace")


class _ScriptLetters(dict[int, str | None]):
    """A table for `str.translate` that turns each letter into one that stands for its script."""

    def __missing__(self, code: int) -> str | None:
        char, letter = chr(code), None
        script = _script_of_letter(char) if unicodedata.category(char) in ("Lu", "Ll", "Lo") else None
        if script == HAN:
            # Hong Kong writes 着, which Big5 lacks.
            simplified, traditional = _encodes(char, "gb2312"), _encodes(char, "cp950") or char == "着"
            letter = _SHARED if simplified == traditional else _SIMPLIFIED if simplified else _TRADITIONAL
        elif script:
            letter = _FIRST_LETTERS.setdefault(script, char)
        self[code] = letter
        return letter


_SCRIPT_LETTERS = _ScriptLetters()


@cache
def _script_of_letter(char: str) -> str:
    return unicodedata.name(unicodedata.normalize("NFKC", char)[0], LATIN).split()[0]


def script_of(prose: str) -> str:
    """Names the script of a text: one of the constants above, or a name from Unicode such as CYRILLIC.

    The name is empty if the text is too short or too mixed to tell, since every language has names in Latin
    letters and may quote a foreign word.
    """
    if prose.isascii() or not _NOT_LATIN.search(prose):
        return _latin(prose)
    letters = prose.translate(_SCRIPT_LETTERS)
    latin, kana = letters.count(_LATIN), letters.count(_KANA)
    others = letters.encode().translate(None, _LATIN_AND_CJK).decode()
    han = len(letters) - latin - kana - len(others)
    if max(len(others), han + kana) < max(_FEWEST_LETTERS, latin / 6):
        return ""
    if len(others) > han + kana:
        return _script_of_letter(others[len(others) // 2])  # A stray letter is seldom the middle one.
    if kana or others:
        return JAPANESE if kana >= max(3, han / 4) else ""
    return _kind_of_han(prose, letters, han)


def _latin(prose: str) -> str:
    """Tells English from other text in Latin letters. The answer is empty for too few words."""
    words = prose.split()
    count = sum(map(str.islower, words)) if len(words) >= _FEWEST_WORDS else 0
    if count < _FEWEST_WORDS:
        return ""
    english = [word for word in words if word in _ENGLISH_WORDS]
    return ENGLISH if len(set(english)) >= 3 and len(english) >= count / 6 else LATIN


def _kind_of_han(prose: str, letters: str, count: int) -> str:
    """Tells which kind of Chinese a text of `count` Han characters is, or that it may be Japanese."""
    is_sentence = count >= 10 and any(mark in prose for mark in "。，")
    if not is_sentence and _encodes("".join(_HAN_LETTERS.findall(prose)), "cp932"):
        return HAN
    simplified, traditional = letters.count(_SIMPLIFIED), letters.count(_TRADITIONAL)
    if simplified >= max(2, traditional) or (simplified and not traditional):
        return SIMPLIFIED
    return TRADITIONAL if traditional >= 2 else CHINESE


def _blocks(sections: Iterable[SectionOutline]) -> dict[int, int]:
    """Returns the number of words in each block of the sections, by the block's checksum."""
    return {checksum: words for section in sections for checksum, words in section.block_words.items()}


def is_copy(page: Page, source: Page, earlier: Sequence[SectionOutline] = ()) -> bool:
    """Tells whether a page mostly repeats its source, as that is now or was `earlier`."""
    translated = _blocks(page.outline.sections)
    if not translated or page.language.primary == source.language.primary:
        return False
    copied = translated.keys() & _blocks((*source.outline.sections, *earlier))

    def mostly_copied(blocks: dict[int, int]) -> bool:
        return sum(blocks.get(checksum, 0) for checksum in copied) >= _COPY_SHARE * sum(blocks.values())

    sentences = {checksum: words for checksum, words in translated.items() if words >= SENTENCE_WORDS}
    return mostly_copied(translated) and (
        mostly_copied(sentences) if sentences else len(copied) == len(translated)
    )
