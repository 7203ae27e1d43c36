"""What a good translation may do to a literal, and what it almost never does."""

import re
from dataclasses import dataclass

from specmill.core.findings import Level
from specmill.docs.facts.blocks import Block, LiteralKind, with_numbers
from specmill.docs.facts.section import CORE_KEYWORDS
from specmill.translations.compare.numerals import Token, is_small, number_value, numerals_of
from specmill.translations.compare.writing import LanguagePair

_NAME = re.compile(r"[A-Za-z_@$/.-][\w@$/.:()-]*", re.A)
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*")
_DECORATION = re.compile(r"\(\)|/\d?|[:.,;]")
_AFTERNOON = re.compile(r"\bp\.?m\b", re.I)
_ROUND = re.compile("[1-9]0|10+")
"""Numbers that have a name of one word in many languages."""
_TYPE_WORDS = re.compile("array|bool|boolean|dict|float|int|integer|list|number|object|str|string")
"""In code font these are still ordinary words, which translators often translate."""


@dataclass(frozen=True)
class Leniency:
    """Judges the literals of one kind in a block of the source, `theirs`, and its translation, `own`."""

    kind: LiteralKind
    theirs: Block
    own: Block
    in_section: frozenset[str]
    """The values of that kind in the whole translated section."""
    just_named: frozenset[str]
    """Those in `own` and in the block before it."""
    languages: LanguagePair

    def is_same(self, lost: Token, gained: Token) -> bool:
        """Whether `gained`, which only the translation has, says the same in its own way."""
        if self.kind == "number":
            # Only some of a language's words for millions and for times of day are known.
            figures = {lost.figures, str(int(lost.figures) + 12) if self._is_hour(lost) else ""}
            is_bare = not (lost.has_words and gained.has_words)
            return lost.written == gained.written or (is_bare and gained.figures in figures)
        if self.kind == "code":
            # `list` as `list[str]`, or `run` as `run()`.
            short, long = sorted((lost.value, gained.value), key=len)
            is_decorated = long.startswith(short) and _DECORATION.fullmatch(long, len(short))
            return bool(is_decorated) or lost.value in re.split(r"[()\[\]<>]", gained.value)
        return self.kind == "address" and self._is_localised(lost.value, gained.value)

    def is_respelled(self, lost: Token, gained: list[Token]) -> bool:
        """Whether the translation has it in words, in several parts, or as plain text."""
        if self.kind != "number":
            word = lost.written.strip("\"'") or lost.written
            return _occurrences(word, self.own.prose) > _occurrences(word, self.theirs.prose)
        # A date or a list: 2025-10-25 as 25.10.2025, or 1,2,3 as 1, 2, 3.
        groups = _groups(lost)
        regrouped = {
            group for other in gained if len(_groups(other)) != len(groups) for group in _groups(other)
        }
        spelled = numerals_of(self.languages.own.language).spelled_in(with_numbers(self.own.text))
        return (not lost.has_words and regrouped.issuperset(groups)) or lost.value in spelled

    def is_addition(self, gained: Token) -> bool:
        """Whether something that only the translation has is its translator's own, and replaces nothing."""
        if self.kind == "keyword":
            return gained.written not in CORE_KEYWORDS and not self.languages.carries_keywords
        return self.kind == "code" and _occurrences(gained.written, self.theirs.prose) > 0

    def could_replace(self, lost: Token, gained: Token) -> bool:
        """A date or a version is no slip for a small number, which may well be spelled out."""
        return self.kind != "number" or gained.value.isdigit() or not is_small(lost.value)

    def may_go(self, lost: Token) -> bool:
        """Whether a good translation may lack this, with nothing in its place."""
        if self.kind == "keyword":
            return not self.languages.carries_keywords
        if self.kind == "number":
            return is_small(lost.value) or ("number", lost.written) in self.own.literals
        if self.kind == "reference":
            return ("reference", lost.written) in self.own.literals
        if self.kind == "address" and 0 < self.theirs.text.count("](") <= self.own.text.count("]("):
            return f"]({lost.written}" in self.theirs.text  # The link leads into the site itself now.
        # A sentence may say "it" for a word that has just been named.
        word = lost.written.strip("\"'") or lost.written
        is_repeated = lost.value in self.just_named and word.isalpha() and word.islower()
        if (
            is_repeated
            or _TYPE_WORDS.fullmatch(lost.written)
            or (self.kind, lost.written) in self.own.literals
        ):
            return True
        # It may be there with other markup. The `def` of an `async def` that both have does not count.
        wanted, found = (" ".join(text for _, text in block.literals) for block in (self.theirs, self.own))
        return _occurrences(word, f"{self.own.prose} {found}", exact=True) >= _occurrences(
            word, wanted, exact=True
        )

    def level(self, lost: Token, rival: Token | None) -> Level:
        """An error only if good translations almost never lose this, or put `rival` in its place."""
        if self.kind == "address":
            # Another site is as often the translator's choice, and so is another part of the same page.
            is_choice = rival and (_site(lost.value) != _site(rival.value) or _page(lost) == _page(rival))
            return "notice" if is_choice else "warning"
        if self.kind == "number" and rival:
            is_sure = not (is_small(lost.value) or is_small(rival.value))
        elif self.kind == "number":
            is_plain = not (lost.has_words or "." in lost.value or ":" in lost.written)
            is_sure = is_plain and not _ROUND.fullmatch(lost.value) and lost.value not in self.in_section
        elif self.kind == "code" and rival:
            are_names = _NAME.fullmatch(lost.written) and _NAME.fullmatch(rival.written)
            is_word = _PLAIN_WORD.fullmatch(lost.written) or _occurrences(lost.written, self.own.text)
            is_sure = bool(are_names and not is_word)
        else:
            is_sure = self.kind == "reference" or (self.kind == "keyword" and bool(rival))
        return "error" if is_sure else "warning"

    def _is_hour(self, number: Token) -> bool:
        """As the 6 of "6 to 8 PM" may be."""
        return (
            is_small(number.figures) and not number.has_words and bool(_AFTERNOON.search(self.theirs.prose))
        )

    def _is_localised(self, url: str, other: str) -> bool:
        """Whether `other` is the same site's page for readers of the translation's language, or the same page
        on another of the site's domains."""
        primary = self.languages.own.language.primary
        tag = re.compile(rf"(?<![^/=.]){primary}(?:[-_][a-z]{{2,4}}){{0,2}}(?![^/.&#?])", re.I)
        is_moved = url.partition("/")[2] == other.partition("/")[2]
        is_translated = len(tag.findall(other)) > len(tag.findall(url)) or (
            url.isascii() and not other.isascii()
        )
        return _site(url) == _site(other) and (is_moved or is_translated)


def _site(url: str) -> str:
    """`example` for `docs.example.org/a` and for `example.co.jp`."""
    host = re.sub(r"(?:\.(?:com?|org|net|ac|or))?\.[a-z]+$", "", url.partition("/")[0].lower())
    return host.rpartition(".")[2]


def _page(url: Token) -> str:
    return re.split("/?[?#]", url.value)[0]


def _groups(number: Token) -> list[str]:
    return [number_value(group) for group in re.findall(r"\d+", number.written)]


def _occurrences(word: str, text: str, exact: bool = False) -> int:
    """How often `word` is in `text`, other than as a part of a longer name. Letter case counts if `exact`."""
    pattern = rf"(?<![A-Za-z0-9_]){re.escape(word)}(?![A-Za-z0-9_])"
    return len(re.findall(pattern, text, re.A if exact else re.A | re.I))
