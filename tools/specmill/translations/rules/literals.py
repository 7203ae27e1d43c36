"""The rules about literals: numbers, inline code, web addresses, `{@link}`s and requirement words.

A translation must keep each literal of its source, but may write it in its own way. So numbers are compared
by value, however a language writes them (`1,50,000`, `2万5000`, `6 PM`), and `_Judge` knows the other changes
that good translations make.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from babel import Locale

from specmill.core.findings import Finding, Level
from specmill.docs.document import CORE_KEYWORDS, NUMBER, Block, LiteralKind, with_numbers
from specmill.docs.languages import Language
from specmill.translations.rules.findings import Feedback, Rule, excerpt, finding_at
from specmill.translations.rules.pairing import BlockPair
from specmill.translations.rules.writing import LanguagePair, Writing

_SPELLED_UP_TO = 12
"""Good translations often spell out a number up to this one."""
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,'’ ٬])(?:\d{2,3}(?P=mark))*\d{3}(?!\d)")
_RANGE = r"(?<![\d.,:])(\d+)( ?(?:[-–~〜]|to|and) ?(\d+))"
_HAN_DIGITS = dict(zip("〇一二三四五六七八九零两兩", "0123456789022", strict=True))
_EAST_ASIAN_SCALES = dict(zip("十百千万萬億亿백천", (1, 2, 3, 4, 4, 8, 8, 2, 3), strict=True))
"""The power of ten for each character. Babel has only those that start a compact form."""
_FIRST_CJK = "\u2e80"
_END = r"(?![A-Za-z\xc0-\u1fff])"
"""The end of a word. In Chinese, Japanese and Korean the next one may follow without a space."""

_SYNONYMS = {
    "SHALL": "MUST",
    "REQUIRED": "MUST",
    "RECOMMENDED": "SHOULD",
    "OPTIONAL": "MAY",
    "SHALL NOT": "MUST NOT",
    "NOT RECOMMENDED": "SHOULD NOT",
}
_INVISIBLE = re.compile(r"[\s\u200b-\u200f\u202a-\u202e\u2066-\u2069]")
_MOST_IN_A_BLOCK = 20
"""More differences than this in one block tell nothing new, and comparing them takes quadratic time."""
_NAME = re.compile(r"[A-Za-z_@$/.-][\w@$/.:()-]*", re.A)
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*")
_CODE_TOKEN = re.compile(r"\w+|[<>]?[-=!+*&|^%]+")
_PATH_OR_PHRASE = re.compile(r"[/ <{]|\.[a-z]{2,3}$")
_DECORATION = re.compile(r"\(\)|/\d?|[:.,;]")
_PLACEHOLDER = re.compile(r"<[\w-]+>|\{[\w-]+\}|(?<=[/=])[A-Z_]{5,}")
_FIGURE_AND_WORD = re.compile(r"\d ?[^\W\d]")
_ZEROS = re.compile(r"\.0+$")
_ROUND = re.compile("[1-9]0|10+")
"""Numbers that have a name of one word in many languages."""
_TYPE_WORDS = re.compile("array|bool|boolean|dict|float|int|integer|list|number|object|str|string")
"""In code font these are still ordinary words, which translators often translate."""


class _Token(NamedTuple):
    """A literal in a text. A number includes the words that belong to it."""

    written: str
    value: str
    """This is equal for all ways to write the literal. A time of day has the value of the 24-hour clock."""
    figures: str = ""
    """The value that a number would have without its words."""
    has_words: bool = False


def _number_value(written: str) -> str:
    """Returns one spelling for `1,000.5`, `1 000,5` and `１０００.５`."""
    text = written if written.isascii() else "".join(str(unicodedata.decimal(char, char)) for char in written)
    # A mark between groups of two digits is Indian, and is never a point.
    if (grouped := _GROUPED.match(text)) and not re.search(r"\.\d\d\.", grouped[0]):
        text = grouped[0].replace(grouped["mark"], "") + text[grouped.end() :]
    return (text.lstrip("0") or "0") if text.isdigit() else re.sub("[^0-9]", ".", text)


def _is_small(value: str) -> bool:
    """Tells whether a value is one that translators often spell out."""
    return len(value) <= 2 and int(value) <= _SPELLED_UP_TO


class _Numerals:
    """Reads the numbers of one language, with Babel's words for thousands and for times of day.

    It knows the English words too, which translators often keep. Its patterns are slow to compile, so the
    rarer ones wait for their first use.
    """

    def __init__(self, language: Language) -> None:
        self._scales = _EAST_ASIAN_SCALES | {"k": 3} | _scales(Locale("en")) | _scales(language.locale)
        self._periods = dict(_periods(Locale("en"))) | dict(_periods(language.locale))
        if language.primary != "en":
            del self._periods["am"]  # In German, "am" is an ordinary word.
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

    def numbers_in(self, text: str) -> Iterator[_Token]:
        if re.search(_RANGE, text):
            with_word = rf"{_RANGE}( ?(?:{self._scale}|{_any_of(self._periods)}))"
            text = re.sub(with_word, _with_word_at_both_ends, text)
        for match in self._number.finditer(text):
            if match["hour"]:
                yield self._time(match)
            elif match["scale"]:
                figures = _number_value(self._parts(match[0])[0][0])
                yield _Token(match[0], self._sum(match[0]), figures, True)
            else:
                value = _number_value(match[0])
                yield _Token(match[0], value, value)

    def spelled_in(self, text: str) -> Iterator[str]:
        """Yields the values that numbers without digits may have, such as 二十三 and "two million"."""
        spelled = rf"(?<![\d\ ])\ ?(?:[{''.join(_HAN_DIGITS)}]|{self._scale})++"
        for written in map(str.strip, re.findall(spelled, text)):
            counts = range(1, _SPELLED_UP_TO + 1) if written < _FIRST_CJK else [""]
            yield from (self._sum(f"{n}{written}".translate(str.maketrans(_HAN_DIGITS))) for n in counts)

    def _parts(self, written: str) -> list[tuple[str, str]]:
        return re.findall(rf"({NUMBER})|({self._scale})", written)

    def _sum(self, written: str) -> str:
        """Adds up a number that has words for its scale.

        Each word multiplies the smaller parts before it, so 2億3千万 is 2 × 10⁸ + 3,000 × 10⁴.
        """
        parts: list[Decimal] = []
        for figures, word in self._parts(written[:60]):
            if figures:
                parts.append(Decimal(".".join(_number_value(figures).split(".")[:2])))
                continue
            scale = 10 ** self._scales[word]
            count = parts.pop() if parts and (len(parts) == 1 or parts[-1] < scale) else Decimal(1)
            while parts and parts[-1] < scale:
                count += parts.pop()
            parts.append(count * scale)
        return f"{sum(parts, Decimal()).normalize():f}"

    def _time(self, match: re.Match[str]) -> _Token:
        word, hour = match["before"] or match["after"], int(match["hour"])
        minute = int(match["minute"] or 0) if match["minute"] not in ("半", "반") else 30
        rest = f".{minute:02}" if minute else ""
        on_24 = hour % 12 + self._periods[word] if word and hour <= 12 else hour
        return _Token(match[0], f"{on_24}{rest}", f"{hour}{rest}", bool(word))


_numerals_of = cache(_Numerals)


def _with_word_at_both_ends(span: re.Match[str]) -> str:
    """Rewrites "6 to 8 PM" as "6 PM to 8 PM"."""
    return span.expand(r"\1\4 \2\4") if float(span[1]) < float(span[3]) else span[0]


def _any_of(words: Iterable[str]) -> str:
    """Makes a pattern for the words.

    A long word may have an ending, and a single letter must follow a digit.
    """
    free: list[str] = []
    ending: list[str] = []
    for word in sorted(words, key=len, reverse=True):
        start = r"(?<=\d)" if len(word) == 1 and word.isascii() else ""
        (ending if len(word) < 6 and word < _FIRST_CJK else free).append(start + re.escape(word))
    free += [f"(?:{'|'.join(ending)}){_END}"] if ending else []
    return f"(?:{'|'.join(free) or '(?!)'})"


def _scales(locale: Locale) -> dict[str, int]:
    """Returns the power of ten of each word in the compact forms, such as `00 Mio.` for ten million."""
    return {
        " ".join(form.suffix[0].replace("'", "").split()).rstrip("."): len(size) - form.int_prec[0]
        for plurals in locale.compact_decimal_formats.values()
        for forms in plurals.values()
        for size, form in forms.items()
        if form.suffix[0].strip()
    }


def _periods(locale: Locale) -> Iterator[tuple[str, int]]:
    """Yields each word for a half of the day, with the hours that it adds."""
    for names in locale.day_periods["format"].values():
        for period, name in names.items():
            if len(name) > 1 and period.startswith(("am", "morning", "pm", "afternoon", "evening")):
                dotted = f"{name[0]}.{name[1]}.".lower() if name in ("AM", "PM") else name
                for word in (name, name.lower(), dotted):
                    yield " ".join(word.split()), 0 if period.startswith(("am", "morning")) else 12


class _Kind(NamedTuple):
    """How the literals of one kind are compared and reported."""

    changed: Rule
    missing: Rule
    shown: str = "{}"
    """The template in which a message writes the literal."""
    value: Callable[[str], str] = str
    """Returns the same value for all spellings of one thing."""


_KINDS: dict[LiteralKind, _Kind] = {
    "number": _Kind(Rule.NUMBER_CHANGED, Rule.NUMBER_MISSING),
    "code": _Kind(
        Rule.INLINE_CODE_CHANGED,
        Rule.INLINE_CODE_MISSING,
        "`{}`",
        lambda code: _INVISIBLE.sub("", code).strip('"'),
    ),
    "address": _Kind(
        Rule.URL_CHANGED, Rule.URL_MISSING, value=lambda url: unquote(url).partition("://")[2].rstrip("/")
    ),
    "reference": _Kind(Rule.TYPE_LINK_CHANGED, Rule.TYPE_LINK_MISSING, "{{@link {}}}"),
    "keyword": _Kind(
        Rule.KEYWORD_CHANGED, Rule.KEYWORD_MISSING, value=lambda word: _SYNONYMS.get(word, word)
    ),
}


def literal_findings(
    pairs: Sequence[BlockPair], languages: LanguagePair, line_of: Callable[[Block, str], int]
) -> Iterator[Finding]:
    """Compares the literals in the paired blocks of one section.

    A literal that has only moved to another block of the section is not lost. `line_of` finds the line on
    which a translated block has a literal.
    """
    paired = [(source, other) for source, other in pairs if source and other]
    differing = (source for source, other in paired if source.literals != other.literals)
    kinds = {kind for source in differing for kind, _ in source.literals}
    # With a word, the same figures may stand for another number, as in "5 million" and 5万.
    with_figures = (block for pair in paired for block in pair if "number" in dict(block.literals))
    if any(_FIGURE_AND_WORD.search(block.text) for block in with_figures):
        kinds.add("number")
    for kind, rule in ((kind, rule) for kind, rule in _KINDS.items() if kind in kinds):
        expected = [_tokens(source, kind, languages.source) for source, _ in pairs]
        actual = [_tokens(translation, kind, languages.translation) for _, translation in pairs]
        surplus = Counter(token.value for tokens in actual for token in tokens)
        in_section = frozenset(surplus)
        surplus.subtract(token.value for tokens in expected for token in tokens)
        for index, (source, translation) in enumerate(pairs if min(surplus.values(), default=0) < 0 else ()):
            if not (source and translation):
                continue
            lost = _only_in(expected[index], actual[index], surplus, -1)
            gained = _only_in(actual[index], expected[index], surplus, 1)
            just_named = frozenset(token.value for token in actual[index] + actual[max(0, index - 1)])
            judge = _Judge(kind, source, translation, in_section, just_named, languages, pairs)
            for token, replacement in judge.differences(lost, gained):
                text, other = token.written, replacement.written if replacement else ""
                shown = rule.shown.format(excerpt(text)), rule.shown.format(excerpt(other))
                yield finding_at(
                    rule.changed if replacement else rule.missing,
                    line_of(translation, other) if replacement else translation.line,
                    Feedback.CHANGED(*shown) if replacement else Feedback.LOST(shown[0]),
                    Feedback.FOLLOW_SOURCE(),
                    judge.level_of_change(token, replacement) if replacement else judge.level_of_loss(token),
                    source.line,
                    excerpt(source.text, text),
                    excerpt(translation.text, other),
                )


@dataclass(frozen=True)
class _Judge:
    """Judges the literals of one kind in a block of the source and in its translation."""

    kind: LiteralKind
    source: Block
    translation: Block
    in_section: frozenset[str]
    """The values of this kind in the whole translated section."""
    just_named: frozenset[str]
    """The values of this kind in the translated block and in the block before it."""
    languages: LanguagePair
    section: Sequence[BlockPair]

    def differences(self, lost: list[_Token], gained: list[_Token]) -> Iterator[tuple[_Token, _Token | None]]:
        """Yields each lost literal that matters, with the one that has taken its place, if any."""
        same = {token: [other for other in gained if self._is_same(token, other)] for token in lost}
        taken = {other for others in same.values() for other in others}
        replacements = [other for other in gained if not (other in taken or self._is_addition(other))]
        for token, others in same.items():
            if others or self._is_respelled(token, gained):
                continue
            # A small number may well be spelled out, so a date or a version is not its replacement.
            may_be_spelled = self.kind == "number" and _is_small(token.value)
            if fitting := [other for other in replacements if other.value.isdigit() or not may_be_spelled]:
                replacement = max(
                    fitting,
                    key=lambda candidate: SequenceMatcher(a=token.value, b=candidate.value).quick_ratio(),
                )
                replacements.remove(replacement)
                yield token, replacement
            elif not self._may_go(token):
                yield token, None

    def _is_same(self, lost: _Token, gained: _Token) -> bool:
        """Tells whether `gained`, which only the translation has, says the same as `lost` in its own way."""
        if self.kind == "number":
            # Only some of a language's words for millions and for times of day are known.
            is_bare = not (lost.has_words and gained.has_words)
            is_same = _ZEROS.sub("", lost.value) == _ZEROS.sub("", gained.value)
            return is_same or lost.written == gained.written or (is_bare and gained.figures == lost.figures)
        if self.kind == "code":
            # `list` as `list[str]`, or `run` as `run()`.
            short, long = sorted((lost.value, gained.value), key=len)
            is_decorated = long.startswith(short) and _DECORATION.fullmatch(long, len(short))
            return bool(is_decorated) or lost.value in re.split(r"[()\[\]<>]", gained.value)
        return self.kind == "address" and self._is_localised(lost.value, gained.value)

    def _is_respelled(self, lost: _Token, gained: list[_Token]) -> bool:
        """Tells whether the translation has the literal in words, in several parts, or as plain text."""
        word, text = lost.written.strip("\"'") or lost.written, with_numbers(self.translation.text)
        if self.kind != "number":
            return _occurrences(word, text) > _occurrences(word, with_numbers(self.source.text))
        if ("code", word) in self.translation.literals and ("code", word) not in self.source.literals:
            return True
        # A date or a list: 2025-10-25 as 25.10.2025, or 1,2,3 as 1, 2, 3.
        groups = _groups(lost)
        regrouped = {group for other in map(_groups, gained) if len(other) != len(groups) for group in other}
        spelled = _numerals_of(self.languages.translation.language).spelled_in(text)
        return (not lost.has_words and regrouped.issuperset(groups)) or lost.value in spelled

    def _is_addition(self, gained: _Token) -> bool:
        """Tells whether a literal that only the translation has is an addition, which replaces nothing."""
        if self.kind == "keyword":
            return gained.written not in CORE_KEYWORDS and not self.languages.carries_keywords
        return self.kind == "code" and _occurrences(gained.written, with_numbers(self.source.text)) > 0

    def _may_go(self, lost: _Token) -> bool:
        """Tells whether a good translation may lack the literal, with nothing in its place."""
        if self.kind == "keyword":
            return not self.languages.carries_keywords
        if self.kind == "number":
            is_hour = lost.has_words and len(lost.value) == 2
            is_in_word = re.search(rf"\b[a-z]{re.escape(lost.written)}[a-z]\b", self.source.text)  # As i18n.
            return _is_small(lost.value) or is_hour or bool(is_in_word)
        if self.kind == "address" and 0 < self.source.text.count("](") <= self.translation.text.count("]("):
            return f"]({lost.written}" in self.source.text  # The link leads into the site itself now.
        # A sentence may say "it" for what it has just named.
        is_repeated_word = lost.value in self.just_named and lost.value.isalpha() and lost.value.islower()
        is_word = self.kind == "code" and (is_repeated_word or _TYPE_WORDS.fullmatch(lost.value))
        return bool(is_word) or any(text == lost.written for _, text in self.translation.literals)

    def level_of_loss(self, lost: _Token) -> Level:
        """Rates a lost literal: an error if good translations almost never lose it, a notice if many do."""
        if self.kind == "code":
            is_named = lost.value in self.just_named or lost.written.lower() in self.translation.prose.lower()
            return "notice" if is_named or _PLACEHOLDER.search(lost.value) else "warning"
        if self.kind != "number":
            return "error" if self.kind == "reference" else "warning"
        # "100%" is as often "all", and the 2.5 of "2.5 series, up to 2.5.3" goes without saying.
        is_named = any(f"{value}.".startswith(f"{lost.value}.") for value in self.just_named)
        if is_named or (lost.value == "100" and "100%" in self.source.text):
            return "notice"
        is_plain = lost.value.isdigit() and ":" not in lost.written and not lost.has_words
        is_sure = is_plain and not (lost.value in self.in_section or _ROUND.fullmatch(lost.value))
        return "error" if is_sure else "warning"

    def level_of_change(self, lost: _Token, replacement: _Token) -> Level:
        """Rates a replaced literal: an error if good translations almost never do so, a notice if many do."""
        if self.kind == "address":
            # Another site is as often the translator's choice, and so is a page without its query or anchor.
            is_cut = re.split("/?[?#]", lost.value)[0] == replacement.value
            return "notice" if is_cut or _site(lost.value) != _site(replacement.value) else "warning"
        if self.kind == "number":
            is_doubtful = (
                _is_small(lost.value) or _is_small(replacement.value) or lost.value in self.just_named
            )
            # A time may be given in the reader's zone.
            return "warning" if is_doubtful or ":" in lost.written else "error"
        if self.kind != "code":
            return "error"
        if self._is_reworded(lost.written, replacement.written):
            return "notice"
        is_word = _PLAIN_WORD.fullmatch(lost.written) or _occurrences(lost.written, self.translation.text)
        are_names = _NAME.fullmatch(lost.written) and _NAME.fullmatch(replacement.written)
        return "error" if are_names and not is_word else "warning"

    def _is_reworded(self, code: str, other: str) -> bool:
        """Tells whether `other` is an example in the translator's words, or equivalent code."""
        translated = [block for _, block in self.section if block]
        listings = " ".join(block.text for block in translated if block.kind == "code")
        is_still_used = _occurrences(code, listings)
        if not (_PLAIN_WORD.fullmatch(code) or _PATH_OR_PHRASE.search(code)):
            # A program may need such a name to the letter, unless the example was changed to match.
            is_renamed = _occurrences(other, listings) > 0 and not is_still_used
            return is_renamed or _CODE_TOKEN.findall(code) == _CODE_TOKEN.findall(other)
        old, new = (set(_CODE_TOKEN.findall(_PLACEHOLDER.sub("", text).lower())) for text in (code, other))
        removed, added = old - new, new - old
        if not all(map(str.isalpha, removed | added)):
            return False
        words = " ".join(block.prose for block in translated) if _PATH_OR_PHRASE.search(code) else ""
        words += f" {self.languages.translation.language.primary} {listings}"
        is_translated = any(not word.isascii() or _occurrences(word, words) for word in added)
        return not (removed and added) or (not is_still_used and (is_translated or len(removed) > 2))

    def _is_localised(self, url: str, other: str) -> bool:
        """Tells whether `other` is the same page in the reader's language, or on a sister domain."""
        primary = self.languages.translation.language.primary
        tag = re.compile(rf"(?<![^/=.]){primary}(?:[-_][a-z]{{2,4}}){{0,2}}(?![^/.&#?])", re.I)
        host = re.compile(rf"^[^/:]*(?:/{self.languages.source.language.primary}(?![^/]))?")
        is_translated = len(tag.findall(other)) > len(tag.findall(url)) or url.isascii() > other.isascii()
        return _site(url) == _site(other) and (is_translated or host.sub("", url) == host.sub("", other))


def _tokens(block: Block | None, kind: LiteralKind, writing: Writing) -> list[_Token]:
    texts = [text for literal_kind, text in block.literals if literal_kind == kind] if block else []
    if block and texts and kind == "number":
        return _numbers(block.text, writing.language)
    return [_Token(text, _KINDS[kind].value(text)) for text in texts]


@lru_cache(maxsize=512)  # A source's numbers are asked for again with each language.
def _numbers(text: str, language: Language) -> list[_Token]:
    return list(_numerals_of(language).numbers_in(with_numbers(text)))


def _only_in(tokens: list[_Token], others: list[_Token], surplus: Counter[str], sign: int) -> list[_Token]:
    """Returns the literals that `tokens` has more often than `others`, unless they have only moved.

    `surplus` counts how many more of each value the translated section has than its source. `sign` is -1 to
    find lost literals and 1 to find gained ones. Each one that is returned is taken off the surplus.
    """
    spare = Counter(other.value for other in others)
    unmatched = []
    for token in tokens:
        spare[token.value] -= 1
        if spare[token.value] < 0 and sign * surplus[token.value] > 0:
            surplus[token.value] -= sign
            unmatched.append(token)
    return unmatched[:_MOST_IN_A_BLOCK]


def _site(url: str) -> str:
    """Returns `example` for `docs.example.org/a` and for `example.co.jp`."""
    host = re.sub(r"(?:\.(?:com?|org|net|ac|or))?\.[a-z]+$", "", re.split("[/:?#]", url)[0].lower())
    return host if host[-1:].isdigit() else host.rpartition(".")[2]


def _groups(number: _Token) -> list[str]:
    """Returns the value of each run of digits in a number, such as the three parts of a date."""
    return [_number_value(group) for group in re.findall(r"\d+", number.written)]


def _occurrences(word: str, text: str) -> int:
    """Counts `word` in `text`, other than as a part of a longer name."""
    return len(re.findall(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.A | re.I))
