"""A deterministic automaton for the strings that match some patterns and fail others.

A state is a formula over atoms that say "the next character is in this set, and the rest goes on so". That
makes intersection, negation and lookahead free: reading a character substitutes each atom.
"""

import string
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, TypeAlias

from specmill.diff.solver.answers import Budget, OutOfSteps
from specmill.diff.solver.regex import END, SURROGATES, Ranges, RegexTree, parse
from specmill.diff.solver.terms import Term, TermLogic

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
