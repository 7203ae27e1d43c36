"""Edits to `if` and `dependentSchemas`, and the routes into their outcomes."""

from collections.abc import Iterator
from functools import partial
from operator import and_

from specmill.core.phrases import Join, Span, say, series
from specmill.diff.edits.branches import MOST_JUDGED_APART, Branch
from specmill.diff.edits.pairs import Loose, Observation, Pair, Route
from specmill.diff.edits.views import Keyword, SpotScope, View
from specmill.diff.sentences import Words, code
from specmill.diff.solver.terms import Term
from specmill.schema.model import Node

_OUTCOMES = {"then", "else"}


def condition_observations(pair: Pair) -> Iterator[Observation]:
    """What differs in the conditions. Two `if`s are the same condition if their tests are."""
    old, new = pair.old, pair.new
    tests = {id(each.part): Branch(view, each.children) for view in (old, new) for each in view.written("if")}
    waiting: dict[Term, list[Keyword]] = {}
    for each in new.written("if"):
        waiting.setdefault(tests[id(each.part)].view.term, []).append(each)
    dropped = []
    for each in old.written("if"):
        if twins := waiting.get(tests[id(each.part)].view.term):
            yield from _outcome_routes(pair, each.part, twins.pop(0).part, tests)
        else:
            dropped.append(each)
    added = [each for twins in waiting.values() for each in twins]
    fate = Words.CONDITION_ADDED if added else Words.CONDITION_DROPPED
    if (dropped and added) or len(dropped + added) > MOST_JUDGED_APART:
        labels = series((tests[id(each.part)].test_label for each in added or dropped), Join.AND)
        words = say(Words.CONDITION_CHANGED if dropped and added else fate, labels)
        # A value that no changed condition applies to is another edit's doing.
        concerned = (when for each in dropped + added for _, when in _cases(each.part, tests))
        yield pair.rewrite(words, "condition", dropped, added, pair.logic.any(concerned))
    else:
        for each in dropped + added:
            for label, when in _cases(each.part, tests):
                yield pair.rewrite(say(fate, label), "condition", dropped and [each], added and [each], when)
    if dropped or added:
        yield Loose(
            *([node for each in side for node in each.part.children(_OUTCOMES)] for side in (dropped, added))
        )

    olds, news = old.keyed("dependentSchemas"), new.keyed("dependentSchemas")
    for name in news | olds:
        label, applies = say(Words.WITH_PROPERTY, code(name)), partial(and_, pair.logic.has(name))
        before, after = olds.get(name, []), news.get(name, [])
        yield Route(label, before, after, (old.scope, new.scope), applies, same_value=True)


def _cases(conditional: Node, tests: dict[int, Branch]) -> Iterator[tuple[Span, Term]]:
    """The values that each outcome applies to, in words and as a term."""
    test = tests[id(conditional)]
    yield test.test_label, test.view.term
    if "else" in conditional:
        yield code({"not": conditional["if"].plain()}), ~test.view.term


def _outcome_routes(pair: Pair, old: Node, new: Node, tests: dict[int, Branch]) -> Iterator[Route]:
    test = tests[id(new)]
    holds = test.view.term
    for keyword, words, when in (("then", Words.IF, holds), ("else", Words.UNLESS, ~holds)):
        before, after = list(old.children({keyword})), list(new.children({keyword}))
        if before or after:
            scopes = _scope(pair.old, old, keyword, tests), _scope(pair.new, new, keyword, tests)
            yield Route(
                say(words, test.test_label), before, after, scopes, partial(and_, when), same_value=True
            )


def _scope(view: View, conditional: Node, taken: str, tests: dict[int, Branch]) -> SpotScope:
    """The scope without the outcomes that cannot apply together with one outcome of a conditional."""
    ruled_out = list(conditional.children(_OUTCOMES - {taken}))
    for other, _ in view.written("if") if taken == "then" else ():
        if other is not conditional and tests[id(conditional)].excludes(tests[id(other)]):
            ruled_out += other.children({"then"})
    return view.scope.without(ruled_out)
