"""Numbers, inline code, web addresses, `{@link}`s and requirement words that were changed or lost."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple
from urllib.parse import unquote

from specmill.docs.facts.blocks import Block, LiteralKind, with_numbers
from specmill.translations.compare.leniency import Leniency
from specmill.translations.compare.numerals import Token, numerals_of
from specmill.translations.compare.pairing import BlockPair
from specmill.translations.compare.problem import Problem, excerpt
from specmill.translations.compare.wording import Feedback
from specmill.translations.compare.writing import LanguagePair, Writing

_SYNONYMS = {
    "SHALL": "MUST",
    "REQUIRED": "MUST",
    "SHALL NOT": "MUST NOT",
    "RECOMMENDED": "SHOULD",
    "NOT RECOMMENDED": "SHOULD NOT",
    "OPTIONAL": "MAY",
}
_INVISIBLE = re.compile(r"[\s\u200b-\u200f\u202a-\u202e\u2066-\u2069]")
_MOST_IN_A_BLOCK = 20
"""More differences than this tell nothing new, and each is compared with each."""


class _Rule(NamedTuple):
    name: str
    shown: str
    """How a message writes the literal."""
    value: Callable[[str], str]
    """Equal for two spellings of the same thing."""


_RULES: dict[LiteralKind, _Rule] = {
    "number": _Rule("number", "{}", str),
    "code": _Rule("inline-code", "`{}`", lambda code: _INVISIBLE.sub("", code)),
    "address": _Rule("url", "{}", lambda url: unquote(url).partition("://")[2].rstrip("/")),
    "reference": _Rule("type-link", "{{@link {}}}", str),
    "keyword": _Rule("keyword", "{}", lambda word: _SYNONYMS.get(word, word)),
}


def literal_problems(
    pairs: Sequence[BlockPair], languages: LanguagePair, line_of: Callable[[Block, str], int]
) -> Iterator[Problem]:
    """Compares the paired blocks of one section, in which `line_of` finds a text. Something that a
    translator has only moved to another block of the section is not lost."""
    kinds = {kind for theirs, _ in pairs if theirs for kind, _ in theirs.literals}
    for kind, rule in ((kind, rule) for kind, rule in _RULES.items() if kind in kinds):
        wanted = [_tokens(source, kind, languages.source) for source, _ in pairs]
        found = [_tokens(translation, kind, languages.own) for _, translation in pairs]
        surplus = Counter(token.value for tokens in found for token in tokens)
        in_section = frozenset(surplus)
        surplus.subtract(token.value for tokens in wanted for token in tokens)
        for index, (source, translation) in enumerate(pairs if min(surplus.values(), default=0) < 0 else ()):
            if not (source and translation):
                continue
            lost = _only_in(wanted[index], found[index], surplus, -1)
            gained = _only_in(found[index], wanted[index], surplus, 1)
            just_named = frozenset(
                each.value for near in found[max(0, index - 1) : index + 1] for each in near
            )
            leniency = Leniency(kind, source, translation, in_section, just_named, languages)
            for token, rival in _differences(lost, gained, leniency):
                text, other = token.written, rival.written if rival else ""
                shown = rule.shown.format(excerpt(text)), rule.shown.format(excerpt(other))
                yield Problem(
                    f"{rule.name}-changed" if rival else f"{rule.name}-missing",
                    line_of(translation, other) if rival else translation.line,
                    Feedback.CHANGED(*shown) if rival else Feedback.LOST(shown[0]),
                    Feedback.FOLLOW_SOURCE(),
                    leniency.level(token, rival),
                    source.line,
                    excerpt(source.text, text),
                    excerpt(translation.text, other),
                )


def _tokens(block: Block | None, kind: LiteralKind, writing: Writing) -> list[Token]:
    texts = [text for each, text in block.literals if each == kind] if block else []
    if block and texts and kind == "number":
        return list(numerals_of(writing.language).numbers_in(with_numbers(block.text)))
    return [Token(text, _RULES[kind].value(text)) for text in texts]


def _only_in(tokens: list[Token], others: list[Token], surplus: Counter[str], sign: int) -> list[Token]:
    """What is among `tokens` more often than among `others`, as far as the section's `surplus` bears that out.
    Each one is taken off the surplus."""
    spare = Counter(other.value for other in others)
    found = []
    for token in tokens:
        spare[token.value] -= 1
        if spare[token.value] < 0 and sign * surplus[token.value] > 0:
            surplus[token.value] -= sign
            found.append(token)
    return found[:_MOST_IN_A_BLOCK]


def _differences(
    lost: list[Token], gained: list[Token], leniency: Leniency
) -> Iterator[tuple[Token, Token | None]]:
    """Each lost literal that matters, with the one that has taken its place, if any."""
    same = {token: [other for other in gained if leniency.is_same(token, other)] for token in lost}
    taken = {other for others in same.values() for other in others}
    rivals = [other for other in gained if not (other in taken or leniency.is_addition(other))]
    for token, others in same.items():
        if others or leniency.is_respelled(token, gained):
            continue
        if fitting := [other for other in rivals if leniency.could_replace(token, other)]:
            rival = max(
                fitting, key=lambda other: SequenceMatcher(None, token.value, other.value).quick_ratio()
            )
            rivals.remove(rival)
            yield token, rival
        elif not leniency.may_go(token):
            yield token, None
