"""Numbers, inline code, web addresses, `{@link}`s and requirement words that were changed or lost."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from specmill.docs.facts.blocks import Block, LiteralKind
from specmill.translations.compare import numerals
from specmill.translations.compare.leniency import Leniency
from specmill.translations.compare.pairing import BlockPair
from specmill.translations.compare.problem import Problem, excerpt
from specmill.translations.compare.wording import Feedback
from specmill.translations.compare.writing import LanguagePair

_SYNONYMS = {
    "SHALL": "MUST",
    "REQUIRED": "MUST",
    "SHALL NOT": "MUST NOT",
    "RECOMMENDED": "SHOULD",
    "NOT RECOMMENDED": "SHOULD NOT",
    "OPTIONAL": "MAY",
}
_MOST_IN_A_BLOCK = 20
"""More differences than this tell nothing new, and each is compared with each."""


class _Rule(NamedTuple):
    name: str
    shown: str
    """How a message writes the literal."""
    value: Callable[[str], str]
    """Equal for two spellings of the same thing."""


_RULES: dict[LiteralKind, _Rule] = {
    "number": _Rule("number", "{}", numerals.number_value),
    "code": _Rule("inline-code", "`{}`", lambda code: "".join(code.split())),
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
        surplus: Counter[str] = Counter()
        for theirs, own in pairs:
            surplus.update(map(rule.value, _literals(own, kind)))
            surplus.subtract(map(rule.value, _literals(theirs, kind)))
        in_section = frozenset(text for _, own in pairs for text in _literals(own, kind))
        for (_, before), (theirs, own) in pairwise([(None, None), *pairs]):
            if theirs and own and theirs.literals != own.literals:
                lost = _only_in(theirs, own, kind, surplus, -1)
                gained = _only_in(own, theirs, kind, surplus, 1)
                just_named = frozenset((*_literals(before, kind), *_literals(own, kind)))
                leniency = Leniency(kind, theirs, own, in_section, just_named, languages)
                for text, rival in _differences(lost, gained, leniency):
                    yield _problem(text, rival, leniency, line_of(own, rival) if rival else own.line)


def _literals(block: Block | None, kind: LiteralKind) -> list[str]:
    return [text for each, text in block.literals if each == kind] if block else []


def _only_in(block: Block, other: Block, kind: LiteralKind, surplus: Counter[str], sign: int) -> list[str]:
    """What `block` has more often than `other`, as far as the section's `surplus` bears that out. Each one
    is taken off the surplus."""
    value_of = _RULES[kind].value
    spare = Counter(map(value_of, _literals(other, kind)))
    found = []
    for text in _literals(block, kind):
        value = value_of(text)
        spare[value] -= 1
        if spare[value] < 0 and sign * surplus[value] > 0:
            surplus[value] -= sign
            found.append(text)
    return found


def _differences(lost: list[str], gained: list[str], leniency: Leniency) -> Iterator[tuple[str, str]]:
    """Each lost literal that matters, with the one that has taken its place, if any."""
    gained = gained[:_MOST_IN_A_BLOCK]
    rivals = [text for text in gained if not leniency.is_addition(text)]
    for text in list(dict.fromkeys(lost))[:_MOST_IN_A_BLOCK]:
        if leniency.is_adapted(text, gained):
            continue
        fitting = [other for other in rivals if leniency.could_replace(text, other)]
        if fitting:
            rival = max(fitting, key=lambda other: SequenceMatcher(None, text, other).quick_ratio())
            rivals.remove(rival)
            yield text, rival
        elif not leniency.may_go(text):
            yield text, ""


def _problem(text: str, rival: str, leniency: Leniency, line: int) -> Problem:
    name, shown, _ = _RULES[leniency.kind]
    wanted, found = shown.format(excerpt(text)), shown.format(excerpt(rival))
    return Problem(
        f"{name}-changed" if rival else f"{name}-missing",
        line,
        Feedback.CHANGED(wanted, found) if rival else Feedback.LOST(wanted),
        Feedback.FOLLOW_SOURCE(),
        "error" if leniency.is_certain(text, rival) else "warning",
        source_line=leniency.theirs.line,
        source_text=excerpt(leniency.theirs.text, text),
        text=excerpt(leniency.own.text, rival),
    )
