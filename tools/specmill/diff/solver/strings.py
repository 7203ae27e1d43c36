"""Finds a string of a given length that matches some patterns, fails others and avoids some values.

Each pattern is parsed into a tree. The trees make one deterministic automaton, and the strings are read off
its paths. A pattern that no automaton can express is approximated, so it can give a string but no proof.
"""

import math
import re
import string
import sys
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, pairwise
from typing import Any, TypeAlias

import regress

from specmill.core.grouping import group_pairs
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

MOST_STATES = 20_000
_MOST_AUTOMATON_STEPS = 50 * MOST_STATES
_GUESSES_PER_LENGTH = 150
_GUESSED_LENGTHS = 12
_FEW_TEXTS = 16
_HARMLESS_LENGTH = 6
_STEPS_PER_RISKY_MATCH = 25_000
"""The regex engine does not say how much it backtracked, so a match that may be slow has this fixed price."""

_Ranges: TypeAlias = tuple[tuple[int, int], ...]
"""Code points, as ranges that include their first and exclude their second number."""
_Edges: TypeAlias = list[list[tuple["_Letter", int]]]
"""For each state of an automaton, the letters that it reads and the states that they lead to."""
_Rest: TypeAlias = tuple["_RegexTree", int, Any] | None
"""What is left to match: a tree, how many of its parts or repeats are done, and the `_Rest` after it."""

_END = sys.maxunicode + 1
_SURROGATES = (0xD800, 0xE000)
_ANY: _Ranges = ((0, _END),)
_READABLE = "".join(
    dict.fromkeys(
        string.ascii_lowercase + string.digits + string.ascii_uppercase + "-_." + string.punctuation + " "
    )
)
"""The characters that a string is made of where possible, the preferred ones first."""
_TOKEN = re.compile(
    r"\[(?:\\.|[^\]\\])*\]|\((?:\?(?:<?[=!]|<[^>]*>|[a-z-]*:))?|(?:[*+?]|\{[0-9,]+\})\??"
    r"|\\(?:[pPu]\{[^}]*\}|u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|x..|c.|k<[^>]*>|[1-9][0-9]*|.)|.",
    re.DOTALL,
)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]|\\[pPuxsS]|^\.$")


class Strings:
    """Finds strings for a solver, and caches the automata that it builds."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._automata: dict[tuple[tuple[str, bool], ...], _Automaton] = {}
        self._few_texts = cache(self._list_few_texts)

    def find(self, atoms: list[Term], holds: Callable[[Term, Json], bool]) -> Answer:
        """Finds the shortest readable string that satisfies all the atoms."""
        least, most = size_bounds(atoms)
        if least > most:
            return None

        patterns = sorted((atom.args[0], atom.positive) for atom in atoms if atom.op == "pattern")
        is_risky = any(_parse(source).is_risky for source, _ in patterns)

        def first_fitting(texts: Iterable[str]) -> Found | None:
            for text in texts:
                if is_risky and len(text) > _HARMLESS_LENGTH:
                    self._budget.spend(_STEPS_PER_RISKY_MATCH)
                if all(holds(atom, text) for atom in atoms):
                    return Found(text)
            return None

        # A backtracking engine can take for ever on a long text, so a long one is left to the automaton.
        is_cheap = least <= (10 if patterns else MOST_CHARACTERS)
        if is_cheap and (found := first_fitting(letter * max(least, 1) for letter in "abc")):
            return found
        excluded = {value for atom in atoms if atom.op == "enum" for value in atom.args[0]}
        # A pattern such as `^name$` accepts few strings, and a list of them is far cheaper than an automaton.
        for source, is_wanted in list(patterns):
            if (few := self._few_texts(source)) is not None:
                if is_wanted:
                    return first_fitting(few)
                excluded.update(few)
                patterns.remove((source, is_wanted))
        exact = [(source, is_wanted) for source, is_wanted in patterns if _parse(source).exact]
        automaton = self._automaton(exact)
        texts = (text for text in self._texts(automaton, least, most) if text not in excluded)
        if (text := next(texts, None)) is None:
            return None if automaton.complete else Unknown(say(Doubt.AUTOMATON))
        if isinstance(text, Unknown):
            return text
        if exact == patterns:
            return Found(text)
        # Guesses come from the approximations: all of them, then those that must match, and then none.
        for attempt in (patterns, [pattern for pattern in patterns if pattern[1] or pattern in exact], exact):
            if found := first_fitting(self._guesses(self._automaton(attempt), least, most)):
                return found
        source = next(source for source, _ in patterns if not _parse(source).exact)
        return Unknown(say(Doubt.PATTERN, Code(brief(source))))

    def _list_few_texts(self, source: str) -> list[str] | None:
        """Lists every string that a pattern accepts, if there are only a few."""
        # A repeat nearly always means many strings, and its automaton would be built for nothing.
        if not _parse(source).exact or not set("*+{").isdisjoint(source):
            return None
        automaton = self._automaton([(source, True)])
        texts = list(islice(self._texts(automaton, 0, math.inf), _FEW_TEXTS + 1))
        few = [text for text in texts if isinstance(text, str)]
        return few if automaton.complete and len(few) == len(texts) <= _FEW_TEXTS else None

    def _automaton(self, patterns: list[tuple[str, bool]]) -> "_Automaton":
        if tuple(patterns) not in self._automata:
            self._automata[tuple(patterns)] = _Automaton(patterns)
            # At half price, an automaton that reaches its own limit leaves steps to search in it.
            self._budget.spend(self._automata[tuple(patterns)].steps // 2)
        return self._automata[tuple(patterns)]

    def _texts(self, automaton: "_Automaton", least: int, most: float) -> Iterator[str | Unknown]:
        """Yields every accepted string: first the readable ones, then the empty one, and then the rest."""
        readable = [[edge for edge in edges if edge[0].readable] for edges in automaton.edges]
        passes = ((readable, max(least, 1), most), (readable, least, 0), (automaton.edges, least, most))
        for edges, shortest, longest in passes:
            for texts in self._by_length(edges, automaton.accepting, shortest, longest):
                yield from texts or [TOO_LARGE]

    def _guesses(self, automaton: "_Automaton", least: int, most: float) -> Iterator[str]:
        for texts in islice(
            self._by_length(automaton.edges, automaton.accepting, least, most), _GUESSED_LENGTHS
        ):
            yield from islice(texts or (), _GUESSES_PER_LENGTH)

    def _by_length(
        self, edges: _Edges, accepting: set[int], least: int, most: float
    ) -> Iterator[Iterator[str] | None]:
        """Yields the strings of each length that has some, and None once they are too long to build."""
        predecessors: dict[int, set[int]] = {}
        reached = [0]
        for state in reached:
            for _, target in edges[state]:
                if target not in predecessors and target:
                    reached.append(target)
                predecessors.setdefault(target, set()).add(state)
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
                earlier[ready[-1]] = frozenset().union(*(predecessors.get(state, ()) for state in ready[-1]))
            ready.append(earlier[ready[-1]])

    def _spell(self, edges: _Edges, ready: list[frozenset[int]]) -> Iterator[str]:
        """Yields each string of `len(ready)` characters, by a depth-first walk with no dead ends."""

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


@dataclass(frozen=True, eq=False)
class _RegexTree:
    """A part of a pattern. The `op` is `char` or `behind` with ranges, or another with parts."""

    op: str
    parts: tuple["_RegexTree", ...] = ()
    ranges: _Ranges = ()
    least: int = 0
    most: int | None = None

    def __invert__(self) -> "_RegexTree":
        return _RegexTree("not", (self,))

    def repeats_a_choice(self, in_repeat: bool = False) -> bool:
        """Says whether a choice lies within a repeat, on which backtracking can take very long."""
        if in_repeat and (self.op == "any" or (self.op == "repeat" and self.least != self.most)):
            return True
        repeats = self.op == "repeat" and self.most != 1
        return any(part.repeats_a_choice(in_repeat or repeats) for part in self.parts)


_NOTHING_MORE = _RegexTree("all")


@cache
def _every_character() -> str:
    codes = array("I", chain(range(_SURROGATES[0]), range(_SURROGATES[1], _END)))
    return codes.tobytes().decode("utf-32")


@cache
def _ranges(token: str) -> _Ranges:
    """Asks the regex engine which characters a literal, an escape or a class matches."""
    if len(token) == 1 and token != ".":
        return ((ord(token), ord(token) + 1),)
    # A class that names nothing beyond ASCII treats all the rest alike, so the last character stands for it.
    text = _every_character() if _BEYOND_ASCII.search(token) else "".join(map(chr, [*range(129), _END - 1]))
    data = text.encode()
    runs = (data[match.range()].decode() for match in regress.Regex(f"{token}+", "u").find_iter(text) or ())
    return tuple((ord(run[0]), ord(run[-1]) + 1) for run in runs)


class _Pattern:
    """Parses an ECMA-262 pattern that is known to be valid in Unicode mode."""

    def __init__(self, source: str) -> None:
        self._tokens: list[str] = [")", *reversed(_TOKEN.findall(source))]
        self._groups: dict[str, _RegexTree] = {}
        self._opened = 0
        self.sets: dict[_Ranges, None] = {}
        """The sets of characters that the pattern names."""
        self.exact = True
        """False where a backreference, a long lookbehind or a flag had to be approximated."""
        any_start = _RegexTree("repeat", (_RegexTree("char", ranges=_ANY),))
        self.tree = _RegexTree("all", (any_start, self._alternatives()))
        """Matches a prefix of each string in which the pattern is found."""
        self.is_risky = not self.exact and self.tree.repeats_a_choice()
        """Whether strings must be tried on the regex engine, and that may be slow."""

    def _alternatives(self) -> _RegexTree:
        """Reads up to and including the closing parenthesis."""
        options: list[list[_RegexTree]] = [[]]
        while (token := self._tokens.pop()) != ")":
            if token == "|":
                options.append([])
            elif token[0] in "*+?{":
                options[-1].append(_repeated(options[-1].pop(), token))
            else:
                options[-1].append(self._group(token) if token[0] == "(" else self._single(token))
        trees = [parts[0] if len(parts) == 1 else _RegexTree("all", tuple(parts)) for parts in options]
        return trees[0] if len(trees) == 1 else _RegexTree("any", tuple(trees))

    def _group(self, opening: str) -> _RegexTree:
        names = []
        if opening == "(" or opening.endswith(">"):
            self._opened += 1
            names = [f"\\{self._opened}", f"\\k{opening[2:]}"]
        inner = self._alternatives()
        self._groups.update(dict.fromkeys(names, inner))
        if opening[-1] not in "=!":
            self.exact &= bool(names) or opening == "(?:"
            return inner
        if "<" not in opening:
            look = _RegexTree("ahead", (inner,))
        elif inner.op == "char":
            look = _RegexTree("behind", ranges=inner.ranges)
        else:
            self.exact = False
            return _NOTHING_MORE
        return ~look if opening[-1] == "!" else look

    def _single(self, token: str) -> _RegexTree:
        if token == "^":
            return ~_RegexTree("behind", ranges=_ANY)
        if token == "$":
            return ~_RegexTree("ahead", (_RegexTree("char", ranges=_ANY),))
        if token in (r"\b", r"\B"):
            word = self._single(r"\w")
            before, after = _RegexTree("behind", ranges=word.ranges), _RegexTree("ahead", (word,))
            edge = _RegexTree(
                "any", (_RegexTree("all", (before, ~after)), _RegexTree("all", (~before, after)))
            )
            return edge if token == r"\b" else ~_RegexTree("ahead", (edge,))
        if re.match(r"\\[1-9k]", token):
            self.exact = False
            return self._groups.get(token, _NOTHING_MORE)
        self.sets[_ranges(token)] = None
        return _RegexTree("char", ranges=_ranges(token))


_parse = cache(_Pattern)


def _repeated(tree: _RegexTree, quantifier: str) -> _RegexTree:
    bounds = {"*": "0,", "+": "1,", "?": "0,1"}.get(quantifier[0]) or quantifier.strip("{}?")
    least, most = bounds.split(",")[0], bounds.split(",")[-1]
    return _RegexTree("repeat", (tree,), least=int(least), most=int(most) if most else None)


class _Letter:
    """A letter of the automaton: a set of characters that no pattern tells apart."""

    def __init__(self, ranges: _Ranges) -> None:
        self._ranges = ranges
        self.readable = [char for char in _READABLE if _within(ranges, ord(char))]
        self.code = ord(next(iter(self)))

    def __iter__(self) -> Iterator[str]:
        return (
            iter(self.readable) if self.readable else (chr(c) for span in self._ranges for c in range(*span))
        )


def _within(ranges: _Ranges, code: int) -> bool:
    index = bisect_right(ranges, (code, _END + 1))
    return index > 0 and code < ranges[index - 1][1]


def _alphabet(sets: Sequence[_Ranges]) -> list[_Letter]:
    """Splits all characters but the surrogates into letters, the most readable first."""
    sets = [(_SURROGATES,), ((ord(" "), ord("~") + 1),), *sets]
    cuts = sorted({0, _END, *(cut for ranges in sets for span in ranges for cut in span)})
    sets_of_piece: list[list[int]] = [[] for _ in cuts[1:]]
    for number, ranges in enumerate(sets):
        for start, stop in ranges:
            for piece in range(bisect_left(cuts, start), bisect_left(cuts, stop)):
                sets_of_piece[piece].append(number)
    spans = group_pairs(zip(map(tuple, sets_of_piece), pairwise(cuts), strict=True))
    letters = [_Letter(tuple(ranges)) for numbers, ranges in spans.items() if 0 not in numbers]
    return sorted(
        letters, key=lambda letter: _READABLE.index(letter.readable[0]) if letter.readable else _END
    )


class _Automaton:
    """A deterministic automaton for the strings that match some patterns and fail others.

    A state is a term over atoms that say "the next character is in this set, and the rest goes on so". That
    makes intersection, negation and lookahead free: reading a character substitutes each atom. State 0 is the
    start. An automaton that reaches its limits is not `complete`, and lacks some strings.
    """

    def __init__(self, patterns: Sequence[tuple[str, bool]]) -> None:
        self._logic, self._budget = TermLogic(), Budget(_MOST_AUTOMATON_STEPS)
        self._expand = cache(self._unfold)
        self._read = cache(self._next_state)
        self._numbers: dict[Term, int] = {}
        self.edges: _Edges = [[]]
        self.accepting: set[int] = set()
        self.complete = False
        with suppress(OutOfSteps):
            self._explore(patterns)
            self.complete = True
        self.steps = _MOST_AUTOMATON_STEPS - self._budget.left
        # A string that fails a pattern early costs a backtracking engine far less than one that fails late.
        negated_atoms = [sum(not part.positive for part in state.conjuncts) for state in self._numbers]
        for edges in self.edges:
            edges.sort(key=lambda edge: negated_atoms[edge[1]])

    def _explore(self, patterns: Sequence[tuple[str, bool]]) -> None:
        letters = _alphabet([ranges for source, _ in patterns for ranges in _parse(source).sets])
        starts = [(self._expand((_parse(source).tree, 0, None), -1), wanted) for source, wanted in patterns]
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

    def _next_state(self, state: Term, code: int) -> Term:
        """Gives the state after a character. The code -1 stands for the end of the string."""
        self._budget.spend()
        if state.op != "char":
            join = self._logic.all if state.op == "and" else self._logic.any
            return join([self._read(part, code) for part in state.args])
        ranges, rest = state.args
        after = self._expand(rest, code) if _within(ranges, code) else self._logic.false
        return after if state.positive else ~after

    def _unfold(self, rest: _Rest, previous: int, loops: frozenset[_Rest] = frozenset()) -> Term:
        """Follows the parts that consume no character, and returns the state that they lead to.

        `previous` is the character that was read last, and `loops` are the repeats that were entered since.
        """
        logic = self._logic
        if rest is None:
            return logic.true
        self._budget.spend()
        tree, done, after = rest

        def then(following: _Rest) -> Term:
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
