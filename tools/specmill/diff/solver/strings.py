"""Parses an ECMA-262 pattern, already known to be valid in Unicode mode, into a tree.

A deterministic automaton for the strings that match some patterns and fail others.

A state is a formula over atoms that say "the next character is in this set, and the rest goes on so". That
makes intersection, negation and lookahead free: reading a character substitutes each atom.

Finds a string of a given length that matches some patterns, fails others and avoids some values.
"""

import math
import re
import string
import sys
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, islice, pairwise
from typing import Any, TypeAlias

import regress

from specmill.core.phrases import Code, say
from specmill.diff.solver.terms import (
    MOST_CHARACTERS,
    MOST_MEMBERS,
    TOO_LARGE,
    Answer,
    Budget,
    Doubt,
    Found,
    OutOfSteps,
    Term,
    TermLogic,
    Unknown,
    size_bounds,
)
from specmill.schema.values import Json, brief

Ranges: TypeAlias = tuple[tuple[int, int], ...]
"""Code points, as ranges that include their first and exclude their second number."""

END = sys.maxunicode + 1
SURROGATES = (0xD800, 0xE000)


@dataclass(frozen=True, eq=False)
class RegexTree:
    """`char` and `behind` have ranges; `all`, `any`, `repeat`, `ahead` and `not` have parts."""

    op: str
    parts: tuple["RegexTree", ...] = ()
    ranges: Ranges = ()
    least: int = 0
    most: int | None = None


@dataclass(frozen=True)
class Pattern:
    tree: RegexTree
    """Matches a start of each string in which the pattern is found."""
    sets: tuple[Ranges, ...]
    exact: bool
    """False where a backreference, a long lookbehind or a flag had to be approximated."""

    @cached_property
    def may_explode(self) -> bool:
        """Whether it repeats something that has a choice in it, on which backtracking can take very long."""
        return _has_repeated_choice(self.tree, False)


def _has_repeated_choice(tree: RegexTree, in_repeat: bool) -> bool:
    if in_repeat and (tree.op == "any" or (tree.op == "repeat" and tree.least != tree.most)):
        return True
    repeats = tree.op == "repeat" and tree.most != 1
    return any(_has_repeated_choice(part, in_repeat or repeats) for part in tree.parts)


_TOKEN = re.compile(
    r"\[(?:\\.|[^\]\\])*\]|\((?:\?(?:<?[=!]|<[^>]*>|[a-z-]*:))?|(?:[*+?]|\{[0-9,]+\})\??"
    r"|\\(?:[pPu]\{[^}]*\}|u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|x..|c.|k<[^>]*>|[1-9][0-9]*|.)|.",
    re.DOTALL,
)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]|\\[pPuxsS]|^\.$")
_ANY: Ranges = ((0, END),)
_NOTHING_MORE = RegexTree("all")


@cache
def _every_character() -> str:
    codes = array("I", chain(range(SURROGATES[0]), range(SURROGATES[1], END)))
    return codes.tobytes().decode("utf-32")


@cache
def _ranges(token: str) -> Ranges:
    """The characters that a literal, an escape or a class matches, as the engine itself sees them."""
    if len(token) == 1 and token != ".":
        return ((ord(token), ord(token) + 1),)
    # A class that names nothing beyond ASCII treats all the rest alike, so the last character stands for it.
    text = _every_character() if _BEYOND_ASCII.search(token) else "".join(map(chr, [*range(129), END - 1]))
    data = text.encode()
    runs = (data[found.range()].decode() for found in regress.Regex(f"{token}+", "u").find_iter(text) or ())
    return tuple((ord(run[0]), ord(run[-1]) + 1) for run in runs)


@cache
def parse(source: str) -> Pattern:
    """The tree of a pattern, with the character sets in it."""
    parser = _Parser(source)
    tree = RegexTree("all", (RegexTree("repeat", (RegexTree("char", ranges=_ANY),)), parser.alternatives()))
    return Pattern(tree, tuple(parser.sets), parser.exact)


def _negated(tree: RegexTree) -> RegexTree:
    return RegexTree("not", (tree,))


class _Parser:
    def __init__(self, source: str) -> None:
        self._tokens: list[str] = [")", *reversed(_TOKEN.findall(source))]
        self._groups: dict[str, RegexTree] = {}
        self._opened = 0
        self.sets: dict[Ranges, None] = {}
        self.exact = True

    def alternatives(self) -> RegexTree:
        """Reads up to and including the closing bracket."""
        options: list[list[RegexTree]] = [[]]
        while (token := self._tokens.pop()) != ")":
            if token == "|":
                options.append([])
            elif token[0] in "*+?{":
                options[-1].append(_repeated(options[-1].pop(), token))
            else:
                options[-1].append(self._group(token) if token[0] == "(" else self._single(token))
        trees = [parts[0] if len(parts) == 1 else RegexTree("all", tuple(parts)) for parts in options]
        return trees[0] if len(trees) == 1 else RegexTree("any", tuple(trees))

    def _group(self, opening: str) -> RegexTree:
        names = []
        if opening == "(" or opening.endswith(">"):
            self._opened += 1
            names = [f"\\{self._opened}", f"\\k{opening[2:]}"]
        inner = self.alternatives()
        self._groups.update(dict.fromkeys(names, inner))
        if opening[-1] not in "=!":
            self.exact &= bool(names) or opening == "(?:"
            return inner
        if "<" not in opening:
            look = RegexTree("ahead", (inner,))
        elif inner.op == "char":
            look = RegexTree("behind", ranges=inner.ranges)
        else:
            self.exact = False
            return _NOTHING_MORE
        return _negated(look) if opening[-1] == "!" else look

    def _single(self, token: str) -> RegexTree:
        if token == "^":
            return _negated(RegexTree("behind", ranges=_ANY))
        if token == "$":
            return _negated(RegexTree("ahead", (RegexTree("char", ranges=_ANY),)))
        if token in (r"\b", r"\B"):
            word = self._single(r"\w")
            before, after = RegexTree("behind", ranges=word.ranges), RegexTree("ahead", (word,))
            edge = RegexTree(
                "any",
                (RegexTree("all", (before, _negated(after))), RegexTree("all", (_negated(before), after))),
            )
            return edge if token == r"\b" else _negated(RegexTree("ahead", (edge,)))
        if re.match(r"\\[1-9k]", token):
            self.exact = False
            return self._groups.get(token, _NOTHING_MORE)
        self.sets[_ranges(token)] = None
        return RegexTree("char", ranges=_ranges(token))


def _repeated(tree: RegexTree, quantifier: str) -> RegexTree:
    bounds = {"*": "0,", "+": "1,", "?": "0,1"}.get(quantifier[0]) or quantifier.strip("{}?")
    least, most = bounds.split(",")[0], bounds.split(",")[-1]
    return RegexTree("repeat", (tree,), least=int(least), most=int(most) if most else None)


MOST_STATES = 20_000
_MOST_STEPS = 50 * MOST_STATES
_READABLE = "".join(
    dict.fromkeys(
        string.ascii_lowercase + string.digits + string.ascii_uppercase + "-_." + string.punctuation + " "
    )
)

Rest: TypeAlias = tuple[RegexTree, int, Any] | None
"""What is left to match: a tree, how far into it, and the `Rest` after it."""


class Letter:
    """Characters that no pattern tells apart."""

    def __init__(self, ranges: Ranges) -> None:
        self._ranges = ranges
        self.readable = [char for char in _READABLE if _within(ranges, ord(char))]
        self.code = ord(next(iter(self)))

    def __iter__(self) -> Iterator[str]:
        return (
            iter(self.readable) if self.readable else (chr(c) for span in self._ranges for c in range(*span))
        )


def _within(ranges: Ranges, code: int) -> bool:
    index = bisect_right(ranges, (code, END + 1))
    return index > 0 and code < ranges[index - 1][1]


def _alphabet(sets: Sequence[Ranges]) -> list[Letter]:
    sets = [(SURROGATES,), ((ord(" "), ord("~") + 1),), *sets]
    cuts = sorted({0, END, *(cut for ranges in sets for span in ranges for cut in span)})
    members: list[list[int]] = [[] for _ in cuts[1:]]
    for number, ranges in enumerate(sets):
        for start, stop in ranges:
            for piece in range(bisect_left(cuts, start), bisect_left(cuts, stop)):
                members[piece].append(number)
    spans: dict[tuple[int, ...], list[tuple[int, int]]] = {}
    for span, numbers in zip(pairwise(cuts), members, strict=True):
        if 0 not in numbers:
            spans.setdefault(tuple(numbers), []).append(span)
    letters = [Letter(tuple(ranges)) for ranges in spans.values()]
    return sorted(letters, key=lambda each: _READABLE.index(each.readable[0]) if each.readable else END)


def _negated_atoms(state: Term) -> int:
    return sum(not part.positive for part in state.conjuncts)


class Automaton:
    """State 0 is the start. Past its limits it is not `complete`, and lacks some strings."""

    def __init__(self, patterns: Sequence[tuple[str, bool]]) -> None:
        self._logic, self._budget = TermLogic(), Budget(_MOST_STEPS)
        self._expanded: dict[tuple[Rest, int], Term] = {}
        self._after: dict[tuple[Term, int], Term] = {}
        self._numbers: dict[Term, int] = {}
        self.edges: list[list[tuple[Letter, int]]] = [[]]
        self.accepting: set[int] = set()
        self.complete = False
        with suppress(OutOfSteps):
            self._explore(patterns)
            self.complete = True
        self.steps = _MOST_STEPS - self._budget.left
        # A string that fails a pattern early costs a backtracking engine far less than one that fails late.
        alive = [_negated_atoms(state) for state in self._numbers]
        for edges in self.edges:
            edges.sort(key=lambda edge: alive[edge[1]])

    def _explore(self, patterns: Sequence[tuple[str, bool]]) -> None:
        letters = _alphabet([ranges for source, _ in patterns for ranges in parse(source).sets])
        starts = [(self._expand((parse(source).tree, 0, None), -1), wanted) for source, wanted in patterns]
        states = [self._logic.all(term if wanted else ~term for term, wanted in starts)]
        self._numbers[states[0]] = 0
        for number, state in enumerate(states):
            if self._read(state, -1) is self._logic.true:
                self.accepting.add(number)
            for letter in letters:
                if (target := self._read(state, letter.code)) not in self._numbers:
                    if len(states) == MOST_STATES:
                        raise OutOfSteps
                    self._numbers[target] = len(states)
                    states.append(target)
                    self.edges.append([])
                self.edges[number].append((letter, self._numbers[target]))

    def _read(self, state: Term, code: int) -> Term:
        """The state after a character, or after the end of the string for -1."""
        if (state, code) not in self._after:
            self._budget.spend()
            if state.op == "char":
                ranges, rest = state.args
                after = self._expand(rest, code) if _within(ranges, code) else self._logic.false
                after = after if state.positive else ~after
            else:
                join = self._logic.all if state.op == "and" else self._logic.any
                after = join([self._read(part, code) for part in state.args])
            self._after[state, code] = after
        return self._after[state, code]

    def _expand(self, rest: Rest, previous: int) -> Term:
        if (rest, previous) not in self._expanded:
            self._expanded[rest, previous] = self._unfold(rest, previous, frozenset())
        return self._expanded[rest, previous]

    def _unfold(self, rest: Rest, previous: int, loops: frozenset[Rest]) -> Term:
        """Follows what reads no character. `loops` are the repeats that were entered on the way."""
        logic = self._logic
        if rest is None:
            return logic.true
        self._budget.spend()
        tree, done, after = rest

        def then(following: Rest) -> Term:
            return self._unfold(following, previous, loops)

        match tree.op:
            case "char":
                return logic.atom("char", "string", tree.ranges, after)
            case "all":
                return then(
                    (tree.parts[done], 0, (tree, done + 1, after)) if done < len(tree.parts) else after
                )
            case "any":
                return logic.any([then((part, 0, after)) for part in tree.parts])
            case "behind":
                return then(after) if _within(tree.ranges, previous) else logic.false
            case "ahead" | "not":
                seen = self._expand((tree.parts[0], 0, None), previous)
                return (seen if tree.op == "ahead" else ~seen) & then(after)
        if rest in loops:
            return logic.false
        leave = then(after) if done >= tree.least else logic.false
        if done == tree.most:
            return leave
        again = (tree, min(done + 1, tree.least) if tree.most is None else done + 1, after)
        return leave | self._unfold((tree.parts[0], 0, again), previous, loops | {rest})


_GUESSES_PER_LENGTH = 150
_GUESSED_LENGTHS = 12
_HARMLESS_LENGTH = 6
_FEW_TEXTS = 16
_STEPS_PER_RISKY_MATCH = 25_000
"""The engine does not say how much it backtracked, so this is the price of a match that may be slow."""


class Strings:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._automata: dict[tuple[tuple[str, bool], ...], Automaton] = {}
        self._few: dict[str, list[str] | None] = {}

    def find(self, atoms: list[Term], holds: Callable[[Term, Json], bool]) -> Answer:
        least, most = size_bounds(atoms)
        if least > most:
            return None

        patterns = sorted((atom.args[0], atom.positive) for atom in atoms if atom.op == "pattern")
        is_risky = any(not parse(source).exact and parse(source).may_explode for source, _ in patterns)

        def first(texts: Iterator[str]) -> Found | None:
            for text in texts:
                if is_risky and len(text) > _HARMLESS_LENGTH:
                    self._budget.spend(_STEPS_PER_RISKY_MATCH)
                if all(holds(atom, text) for atom in atoms):
                    return Found(text)
            return None

        # A backtracking engine can take for ever on a long text, so that one is left to the automaton.
        is_cheap = least <= (10 if patterns else MOST_CHARACTERS)
        if is_cheap and (found := first(letter * max(least, 1) for letter in "abc")):
            return found
        excluded = {value for atom in atoms if atom.op == "enum" for value in atom.args[0]}
        # A pattern such as `^name$` is a short list of strings, and far cheaper so than in an automaton.
        for source, is_wanted in list(patterns):
            if (few := self._few_texts(source)) is not None:
                if is_wanted:
                    return first(iter(few))
                excluded.update(few)
                patterns.remove((source, is_wanted))
        exact = [each for each in patterns if parse(each[0]).exact]
        automaton = self._automaton(exact)
        texts = (text for text in self._texts(automaton, least, most) if text not in excluded)
        if (text := next(texts, None)) is None:
            return None if automaton.complete else Unknown(say(Doubt.AUTOMATON))
        if isinstance(text, Unknown):
            return text
        if exact == patterns:
            return Found(text)
        for attempt in (patterns, [each for each in patterns if each[1] or each in exact], exact):
            if found := first(self._guesses(self._automaton(attempt), least, most)):
                return found
        source = next(source for source, _ in patterns if not parse(source).exact)
        return Unknown(say(Doubt.PATTERN, Code(brief(source))))

    def _few_texts(self, source: str) -> list[str] | None:
        """Every string that a pattern accepts, if there are only a few."""
        # A repeat nearly always means many, and its automaton would be built for nothing.
        if not parse(source).exact or not set("*+{").isdisjoint(source):
            return None
        if source not in self._few:
            automaton = self._automaton([(source, True)])
            texts = list(islice(self._texts(automaton, 0, math.inf), _FEW_TEXTS + 1))
            few = [text for text in texts if isinstance(text, str)]
            self._few[source] = few if automaton.complete and len(few) == len(texts) <= _FEW_TEXTS else None
        return self._few[source]

    def _automaton(self, patterns: list[tuple[str, bool]]) -> Automaton:
        if tuple(patterns) not in self._automata:
            self._automata[tuple(patterns)] = Automaton(patterns)
            # At half price, an automaton that reaches its own limit leaves steps to search in it.
            self._budget.spend(self._automata[tuple(patterns)].steps // 2)
        return self._automata[tuple(patterns)]

    def _texts(self, automaton: Automaton, least: int, most: float) -> Iterator[str | Unknown]:
        """Every accepted string: printable ones before the empty one, and that before the rest."""
        readable = [[edge for edge in edges if edge[0].readable] for edges in automaton.edges]
        passes = ((readable, max(least, 1), most), (readable, least, 0), (automaton.edges, least, most))
        for edges, shortest, longest in passes:
            for texts in self._by_length(edges, automaton.accepting, shortest, longest):
                yield from texts or [TOO_LARGE]

    def _guesses(self, automaton: Automaton, least: int, most: float) -> Iterator[str]:
        for texts in islice(
            self._by_length(automaton.edges, automaton.accepting, least, most), _GUESSED_LENGTHS
        ):
            yield from islice(texts or (), _GUESSES_PER_LENGTH)

    def _by_length(
        self, edges: list[list[tuple[Letter, int]]], accepting: set[int], least: int, most: float
    ) -> Iterator[Iterator[str] | None]:
        """The strings of each length that has some, or None once they are too long to build."""
        sources: dict[int, set[int]] = {}
        reached = [0]
        for state in reached:
            for _, target in edges[state]:
                if target not in sources and target:
                    reached.append(target)
                sources.setdefault(target, set()).add(state)
        # ready[n] holds the states from which exactly n more characters can end the string.
        ready = [frozenset(accepting.intersection(reached))]
        earlier: dict[frozenset[int], frozenset[int]] = {}
        while ready[-1] and len(ready) - 1 <= most:
            if len(ready) > MOST_MEMBERS:
                yield None
                return
            if len(ready) > least and 0 in ready[-1]:
                yield self._spell(edges, ready[:-1])
            if ready[-1] not in earlier:
                self._budget.spend(1 + len(ready[-1]) // 16)
                earlier[ready[-1]] = frozenset().union(*(sources.get(state, ()) for state in ready[-1]))
            ready.append(earlier[ready[-1]])

    def _spell(self, edges: list[list[tuple[Letter, int]]], ready: list[frozenset[int]]) -> Iterator[str]:
        def steps(state: int, written: int) -> Iterator[tuple[str, int]]:
            useful = (edge for edge in edges[state] if edge[1] in ready[-1 - written])
            return ((char, target) for letter, target in useful for char in letter)

        if not ready:
            yield ""
            return
        text: list[str] = []
        stack = [steps(0, 0)]
        while stack:
            self._budget.spend()
            del text[len(stack) - 1 :]
            if (step := next(stack[-1], None)) is None:
                stack.pop()
            elif len(stack) == len(ready):
                yield "".join(text) + step[0]
            else:
                text.append(step[0])
                stack.append(steps(step[1], len(text)))
