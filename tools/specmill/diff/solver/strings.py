"""Finds a string of a given length that matches some patterns, fails others and avoids some values."""

import math
from collections.abc import Callable, Iterator
from itertools import islice

from specmill.core.phrases import Code, say
from specmill.diff.solver.answers import (
    MOST_CHARACTERS,
    MOST_MEMBERS,
    TOO_LARGE,
    Answer,
    Budget,
    Doubt,
    Found,
    Unknown,
)
from specmill.diff.solver.automaton import Automaton, Letter
from specmill.diff.solver.regex import parse
from specmill.diff.solver.terms import Term, size_bounds
from specmill.schema.values import Json, brief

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
