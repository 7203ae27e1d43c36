"""Reads numbers by their value, in the ways that languages write them: `1,50,000`, `2万5000`, `6 PM`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from babel import Locale

from specmill.docs.facts.blocks import NUMBER
from specmill.docs.languages import Language

_SPELLED_UP_TO = 12
"""Good translations often spell out a number up to this one."""
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,'’ ٬])(?:\d{2,3}(?P=mark))*\d{3}(?!\d)")
_RANGE = r"(?<![\d.,:])(\d+)( ?(?:[-–~〜]|to|and) ?(\d+))"
_HAN_DIGITS = dict(zip("〇一二三四五六七八九零两兩", "0123456789022", strict=True))
_EAST_ASIAN_SCALES = dict(zip("十百千万萬億亿백천", (1, 2, 3, 4, 4, 8, 8, 2, 3), strict=True))
"""The power of ten of each. Babel has only those that start a compact form."""
_FIRST_CJK = "\u2e80"
_END = r"(?![A-Za-z\xc0-\u1fff])"
"""The end of a word. In Chinese, Japanese and Korean the next one may follow without a space."""


class Token(NamedTuple):
    """A literal in a text. A number includes the words that belong to it."""

    written: str
    value: str
    """The same for all ways to write it. A time of day has that of the 24-hour clock."""
    figures: str = ""
    """What a number's value would be without its words."""
    has_words: bool = False


def number_value(written: str) -> str:
    """One spelling for `1,000.5`, `1 000,5` and `１０００.５`."""
    text = written if written.isascii() else "".join(str(unicodedata.decimal(char, char)) for char in written)
    # A mark between groups of two digits is Indian, and is never a point.
    if (grouped := _GROUPED.match(text)) and not re.search(r"\.\d\d\.", grouped[0]):
        text = grouped[0].replace(grouped["mark"], "") + text[grouped.end() :]
    return (text.lstrip("0") or "0") if text.isdigit() else re.sub("[^0-9]", ".", text)


def is_small(value: str) -> bool:
    """Whether a value is one that translators often spell out."""
    return len(value) <= 2 and int(value) <= _SPELLED_UP_TO


class Numerals:
    """The numbers of one language, with Babel's words for thousands and for times of day. Translators often
    keep the English ones. Its patterns are slow to compile, so the rarer ones wait for their first use."""

    def __init__(self, language: Language) -> None:
        self._scales = _EAST_ASIAN_SCALES | {"k": 3} | _scales(Locale("en")) | _scales(language.locale)
        self._periods = dict(_periods(Locale("en"))) | dict(_periods(language.locale))
        if language.primary != "en":
            del self._periods["am"]  # It is a word of its own in German.
        self._scale = scale = _any_of(self._scales)
        before = _any_of(word for word in self._periods if word >= _FIRST_CJK)
        after = _any_of(word for word in self._periods if word < _FIRST_CJK)
        # A time has minutes or a word for the half of the day. Any other number may have words for its scale.
        self._number = re.compile(
            rf"""(?:(?P<before>{before})\ ?)?(?P<hour>\d\d?)(?![.,]?\d)
            (?:(?:[:h]|\ h\ |\ Uhr\ |\ ?[時时点點시]\ ?)(?P<minute>\d\d(?!\d)|半|반))?
            (?:\ ?(?:Uhr\ )?(?P<after>{after}))?(?(before)|(?(minute)|(?(after)|(?!))))
            |{NUMBER}(?P<scale>\ ?{scale}++(?:\ ?{NUMBER}\ ?{scale}++)*+
            (?:(?<=[十百千万萬億亿]){NUMBER}|(?<=[만억])\ ?{NUMBER})?)?""",
            re.X,
        )

    def numbers_in(self, text: str) -> Iterator[Token]:
        if re.search(_RANGE, text):
            with_word = rf"{_RANGE}( ?(?:{self._scale}|{_any_of(self._periods)}))"
            text = re.sub(with_word, _with_word_at_both_ends, text)
        for found in self._number.finditer(text):
            if found["hour"]:
                yield self._time(found)
            elif found["scale"]:
                figures = number_value(self._parts(found[0])[0][0])
                yield Token(found[0], self._sum(found[0]), figures, True)
            else:
                yield Token(found[0], value := number_value(found[0]), value, False)

    def spelled_in(self, text: str) -> Iterator[str]:
        """The values that numbers without figures may have, as 二十三 and "two million"."""
        spelled = rf"(?<![\d\ ])\ ?(?:[{''.join(_HAN_DIGITS)}]|{self._scale})++"
        for written in map(str.strip, re.findall(spelled, text)):
            counts = range(1, _SPELLED_UP_TO + 1) if written < _FIRST_CJK else [""]
            yield from (self._sum(f"{n}{written}".translate(str.maketrans(_HAN_DIGITS))) for n in counts)

    def _parts(self, written: str) -> list[tuple[str, str]]:
        return re.findall(rf"({NUMBER})|({self._scale})", written)

    def _sum(self, written: str) -> str:
        """A word multiplies all smaller parts before it, so 2億3千万 is 2 × 10⁸ + 3,000 × 10⁴."""
        parts: list[Decimal] = []
        for figures, word in self._parts(written[:60]):
            if figures:
                parts.append(Decimal(".".join(number_value(figures).split(".")[:2])))
                continue
            scale = 10 ** self._scales[word]
            count = parts.pop() if parts and (len(parts) == 1 or parts[-1] < scale) else Decimal(1)
            while parts and parts[-1] < scale:
                count += parts.pop()
            parts.append(count * scale)
        return f"{sum(parts, Decimal()).normalize():f}"

    def _time(self, found: re.Match[str]) -> Token:
        word, hour = found["before"] or found["after"], int(found["hour"])
        minute = int(found["minute"] or 0) if found["minute"] not in ("半", "반") else 30
        rest = f".{minute:02}" if minute else ""
        on_24 = hour % 12 + self._periods[word] if word and hour <= 12 else hour
        return Token(found[0], f"{on_24}{rest}", f"{hour}{rest}", bool(word))


numerals_of = cache(Numerals)


def _with_word_at_both_ends(span: re.Match[str]) -> str:
    """As "6 PM to 8 PM" for "6 to 8 PM"."""
    return span.expand(r"\1\4 \2\4") if float(span[1]) < float(span[3]) else span[0]


def _any_of(words: Iterable[str]) -> str:
    """A long word may have an ending, and a single letter counts only right after its figure."""
    free: list[str] = []
    ending: list[str] = []
    for word in sorted(words, key=len, reverse=True):
        start = r"(?<=\d)" if len(word) == 1 and word.isascii() else ""
        (ending if len(word) < 6 and word < _FIRST_CJK else free).append(start + re.escape(word))
    free += [f"(?:{'|'.join(ending)}){_END}"] if ending else []
    return f"(?:{'|'.join(free) or '(?!)'})"


def _scales(locale: Locale) -> dict[str, int]:
    """The power of ten of each word in the compact forms, such as `00 Mio.` for ten million."""
    return {
        " ".join(form.suffix[0].replace("'", "").split()).rstrip("."): len(size) - form.int_prec[0]
        for plurals in locale.compact_decimal_formats.values()
        for forms in plurals.values()
        for size, form in forms.items()
        if form.suffix[0].strip()
    }


def _periods(locale: Locale) -> Iterator[tuple[str, int]]:
    """Each word for a half of the day, with the hours that it adds."""
    for names in locale.day_periods["format"].values():
        for period, name in names.items():
            if len(name) > 1 and period.startswith(("am", "morning", "pm", "afternoon", "evening")):
                dotted = f"{name[0]}.{name[1]}.".lower() if name in ("AM", "PM") else name
                for word in (name, name.lower(), dotted):
                    yield " ".join(word.split()), 0 if period.startswith(("am", "morning")) else 12
