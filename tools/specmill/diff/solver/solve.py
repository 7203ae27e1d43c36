"""Finds a value that satisfies a term, or proves that there is none.

Members of objects and arrays are searches of their own, whose results are kept. Documents are finite, so a
search that meets itself again may assume that it finds nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import count, product, takewhile
from string import ascii_lowercase

from specmill.core.phrases import Text, say
from specmill.diff.solver.answers import Answer, Budget, Doubt, Doubts, Found, OutOfSteps, Unknown
from specmill.diff.solver.arrays import find_array
from specmill.diff.solver.evaluate import Evaluator
from specmill.diff.solver.numbers import find_number
from specmill.diff.solver.objects import find_object
from specmill.diff.solver.search import Search
from specmill.diff.solver.strings import Strings
from specmill.diff.solver.tags import TagSplitter
from specmill.diff.solver.terms import KINDS, Term, TermLogic
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.values import Json, identity

STEPS_PER_QUESTION = 1_000_000
STEPS_WHEN_SPENT = 50_000
"""What is left for each question after `HARD_QUESTIONS` of them have run out of steps."""
HARD_QUESTIONS = 2
_DEPTH = 24
_FEW_VALUES: dict[str, list[Json]] = {"null": [None], "boolean": [True, False]}


class Solver(Evaluator):
    def __init__(self, logic: TermLogic, samples: Callable[[], Sequence[Json]] = tuple) -> None:
        """`samples` gives values to try where the search itself has no answer."""
        super().__init__()
        self.logic, self.budget = logic, Budget()
        self._samples = cache(samples)
        self._strings = Strings(self.budget)
        self._splitter = TagSplitter(logic, self.budget)
        self._settled: dict[Term, Answer] = {}
        self._assumed_empty: dict[Term, None] = {}
        self._relied_on: set[Term] = set()
        self._postponed: list[Term] = []
        self._depth = self._hard_questions = 0

    def decide(self, term: Term) -> Answer:
        """A value that satisfies the term, None if there is none, or why neither could be shown."""
        steps = STEPS_PER_QUESTION if self._hard_questions < HARD_QUESTIONS else STEPS_WHEN_SPENT
        self.budget.left = steps
        try:
            return self._decide(term)
        except (OutOfSteps, RecursionError):
            self._hard_questions += 1
            self._settled[term] = self._sample(term) or Unknown(say(Doubt.STEPS, Text(f"{steps:,}")))
            return self._settled[term]
        except PatternTooCostly:
            self._settled[term] = Unknown(say(Doubt.COSTLY))
            return self._settled[term]
        finally:
            self._forget_assumptions()

    def _decide(self, term: Term) -> Answer:
        """A search that lies too deep is assumed to find nothing, and that is checked afterwards."""
        while (answer := self.find(term)) is None:
            checked = [self.find(deep) for deep in self._postponed]
            if not any(checked):
                self._settled.update(self._assumed_empty)
                break
            self._forget_assumptions()
        return answer

    def _forget_assumptions(self) -> None:
        self._assumed_empty, self._relied_on, self._postponed, self._depth = {}, set(), [], 0

    def find(self, term: Term) -> Answer:
        """Like `decide`, for a part of the question in hand, whose budget it spends."""
        if term in self._settled:
            return self._settled[term]
        if term in self._assumed_empty:
            self._relied_on.add(term)
            return None
        if self._depth >= _DEPTH and any(
            self.logic.restrict(term, kind) is not self.logic.false for kind in ("object", "array")
        ):
            self._postponed.append(term)
            return None
        earlier = len(self._assumed_empty)
        self._assumed_empty[term] = None
        self._depth += 1
        answer = self._of_any_kind(term)
        self._depth -= 1
        if answer is not None:
            if term in self._relied_on:
                while len(self._assumed_empty) > earlier:
                    self._assumed_empty.popitem()
            self._assumed_empty.pop(term, None)
            self._settled[term] = answer
        return answer

    def _of_any_kind(self, term: Term) -> Answer:
        doubts = Doubts()
        for kind in KINDS:
            restricted = self.logic.restrict(term, kind)
            for case in self._splitter.cases(restricted) if kind == "object" else [restricted]:
                found = None if case is self.logic.false else doubts.found(Search(self, kind).run(case))
                if found:
                    return found
        return doubts.first and (self._sample(term) or doubts.first)

    def _sample(self, term: Term) -> Found | None:
        with suppress(OutOfSteps, PatternTooCostly):
            return next((Found(value) for value in self._samples() if self.holds(term, value)), None)
        return None

    def surely_holds(self, term: Term, value: Json) -> bool:
        """False also where a part of the term is too large to build, or a pattern too costly to match."""
        try:
            return self.holds(term, value)
        except (OutOfSteps, PatternTooCostly):
            return False

    def build(self, kind: str, atoms: Iterable[Term]) -> Answer:
        """The simplest value that satisfies all the atoms."""
        atoms = list(atoms)
        self.budget.spend(1 + len(atoms) // 2)
        listed = next((atom.args[0] for atom in atoms if atom.op == "enum" and atom.positive), None)
        if values := listed or _FEW_VALUES.get(kind):
            return next((Found(v) for v in values if all(self.holds(atom, v) for atom in atoms)), None)
        if kind == "number":
            return find_number(atoms, self.budget)
        if kind == "string":
            return self._strings.find(atoms, self.holds)
        return find_object(atoms, self) if kind == "object" else find_array(atoms, self)

    def distinct(self, term: Term) -> Iterator[Found | Unknown]:
        """Every value that satisfies the term, each once. It ends with Unknown if there may be more."""
        seen: dict[object, Json] = {}
        while isinstance(answer := self.find(term & ~self.logic.one_of_values(seen.values())), Found):
            similar = (takewhile(lambda v: self.holds(term, v), each) for each in _variations(answer.value))
            for stream in ([answer.value], *similar):
                for value in stream:
                    self.budget.spend()
                    if identity(value) not in seen:
                        seen[identity(value)] = value
                        yield Found(value)
            self.budget.spend(len(seen))
        if answer:
            yield answer


def _variations(value: Json) -> Iterator[Iterator[Json]]:
    """Endless streams of values like this one, which are far cheaper than a search for each."""
    if isinstance(value, str):
        yield (f"{value}{number}" for number in count(1))
        yield (f"{value[: -len(str(number))]}{number}" for number in count(1))
        endings = ("".join(each) for size in count(1) for each in product(ascii_lowercase, repeat=size))
        yield (value[: -len(ending)] + ending for ending in endings)
    elif isinstance(value, int) and not isinstance(value, bool):
        yield count(value + 1)
    elif isinstance(value, dict):
        for name in value:
            yield from (_replacing(value, name, stream) for stream in _variations(value[name]))
        yield _replacing(value, "x", count(1))


def _replacing(value: dict[str, Json], name: str, members: Iterator[Json]) -> Iterator[Json]:
    return (value | {name: member} for member in members)
