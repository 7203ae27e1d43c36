"""What is usual in the writing of each language: its scripts, and how long its texts are."""

from dataclasses import dataclass
from functools import cached_property

from babel import Locale, localedata

from specmill.docs.facts.scripts import CHINESE, ENGLISH, HAN, JAPANESE, LATIN, SIMPLIFIED, TRADITIONAL
from specmill.docs.languages import Language

# From the codes of ISO 15924 to what `script_of` answers.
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
"""On the short side, which makes a false alarm less likely."""


@dataclass(frozen=True)
class Writing:
    """How one language is written."""

    language: Language

    @cached_property
    def scripts(self) -> frozenset[str]:
        """Empty if they are not known, as for `kr`, which is a country's code as often as a language's."""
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
        """Whether `script_of` a text shows that it is not in this language."""
        return bool(script and self.scripts) and script not in self.scripts

    def length(self, text: str) -> float:
        """About how many letters the same running text has in English."""
        in_ascii = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
        primary = self.language.primary
        letters = in_ascii + (len(text) - in_ascii) * _LETTERS_IN_A_CHARACTER.get(primary, 1)
        return letters / _LENGTH.get(primary, _UNMEASURED_LENGTH)


@dataclass(frozen=True)
class LanguagePair:
    """What the content rules need to know of a source's language and its translation's."""

    source: Writing
    own: Writing
    carries_keywords: bool
    """Whether the translation's language keeps the English requirement words, as in "MUSS (MUST)"."""

    @property
    def is_one_language(self) -> bool:
        """As with en-GB from en, where a translation may well equal its source."""
        return self.source.language.primary == self.own.language.primary
