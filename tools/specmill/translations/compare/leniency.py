"""What a good translation may do to a literal, and what it almost never does."""

import re
from dataclasses import dataclass

from specmill.docs.facts.blocks import Block, LiteralKind
from specmill.docs.facts.section import CORE_KEYWORDS
from specmill.translations.compare import numerals
from specmill.translations.compare.writing import LanguagePair

_NAME = re.compile(r"[A-Za-z_@$/.-][\w@$/.:()-]*", re.A)
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*")
# In code font these are still ordinary words, which translators often translate.
_TYPE_WORDS = frozenset(
    {
        "array",
        "bool",
        "boolean",
        "dict",
        "float",
        "int",
        "integer",
        "list",
        "number",
        "object",
        "str",
        "string",
    }
)


@dataclass(frozen=True)
class Leniency:
    """Judges the literals of one kind in a block of the source, `theirs`, and its translation, `own`."""

    kind: LiteralKind
    theirs: Block
    own: Block
    in_section: frozenset[str]
    """The literals of that kind in the whole translated section."""
    just_named: frozenset[str]
    """Those in `own` and in the block before it."""
    languages: LanguagePair

    def is_adapted(self, lost: str, gained: list[str]) -> bool:
        """Whether the translation says the same in its own way. `gained` is what only it has."""
        if self.kind == "number":
            in_han = numerals.number_value(lost) in numerals.in_han_characters(self.own.prose)
            return in_han or numerals.is_respelled(lost, gained, f"{self.theirs.prose} {self.own.prose}")
        if self.kind == "code":
            # `list` and `str` as `list[str]`.
            return any(lost in re.split(r"[()\[\]<>]", other) for other in gained)
        return self.kind == "address" and any(self._is_localised(lost, other) for other in gained)

    def is_addition(self, gained: str) -> bool:
        """Whether something that only the translation has is its translator's own, and replaces nothing."""
        if self.kind == "keyword":
            return gained not in CORE_KEYWORDS and not self.languages.carries_keywords
        return self.kind == "code" and _occurrences(gained, self.theirs.prose) > 0

    def could_replace(self, lost: str, gained: str) -> bool:
        """A date or a version is no slip for a small number, which may well be spelled out."""
        return self.kind != "number" or gained.isdigit() or not numerals.is_small(numerals.number_value(lost))

    def may_go(self, lost: str) -> bool:
        """Whether a good translation may lack this, with nothing in its place."""
        if self.kind == "keyword":
            return not self.languages.carries_keywords
        if self.kind == "number" and numerals.is_small(numerals.number_value(lost)):
            return True
        if self.kind == "reference":
            return ("reference", lost) in self.own.literals
        # A sentence may say "it" for a word that has just been named.
        is_repeated_word = lost in self.just_named and lost.isalpha() and lost.islower()
        if self.kind == "code" and (lost in _TYPE_WORDS or is_repeated_word):
            return True
        # It may be there with other markup. The `def` of an `async def` that both have does not count.
        word = lost.strip("\"'") or lost
        wanted, found = (" ".join(text for _, text in block.literals) for block in (self.theirs, self.own))
        is_kept = _occurrences(word, f"{self.own.prose} {found}", exact=True) >= _occurrences(
            word, wanted, exact=True
        )
        return is_kept or _occurrences(word, self.own.prose) > _occurrences(word, self.theirs.prose)

    def is_certain(self, lost: str, rival: str) -> bool:
        """Whether good translations almost never lose this, or put `rival` in its place."""
        if self.kind == "number":
            values = [numerals.number_value(text) for text in (lost, rival) if text]
            if rival:
                return not any(map(numerals.is_small, values))
            return values[0].isdigit() and not numerals.is_round(values[0]) and lost not in self.in_section
        if self.kind == "code":
            are_names = all(_NAME.fullmatch(text) for text in (lost, rival))
            return are_names and not _PLAIN_WORD.fullmatch(lost) and not _occurrences(lost, self.own.text)
        return self.kind == "reference" or (self.kind == "keyword" and bool(rival))

    def _is_localised(self, url: str, other: str) -> bool:
        """Whether `other` is the same site's page for readers of the translation's language."""
        primary = self.languages.own.language.primary
        tag = re.compile(rf"(?<=[/=.]){primary}(?:[-_][a-z]{{2,4}}){{0,2}}(?![^/.&#?])", re.I)
        return _site(url) == _site(other) and len(tag.findall(other)) > len(tag.findall(url))


def _site(url: str) -> list[str]:
    return url.split("/")[2].split(".")[-2:]


def _occurrences(word: str, text: str, exact: bool = False) -> int:
    """How often `word` is in `text`, other than as a part of a longer name. Letter case counts if `exact`."""
    pattern = rf"(?<![A-Za-z0-9_]){re.escape(word)}(?![A-Za-z0-9_])"
    return len(re.findall(pattern, text, re.A if exact else re.A | re.I))
