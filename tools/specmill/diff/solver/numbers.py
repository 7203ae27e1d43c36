"""Finds a number within bounds, with divisors and non-divisors, in exact arithmetic."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from itertools import count

from specmill.core.phrases import say
from specmill.diff.solver.answers import Answer, Budget, Doubt, Found, Unknown
from specmill.diff.solver.terms import Term, magnitude
from specmill.schema.values import exact

_GRIDS = [Fraction(1), Fraction(1, 2), *(Fraction(1, 10**digits) for digits in range(1, 330))]
_MOST_MISSES = 20


def find_number(atoms: list[Term], budget: Budget) -> Answer:
    """The roundest number that satisfies all the atoms."""

    def having(op: str, positive: bool) -> list[Term]:
        return [atom for atom in atoms if atom.op == op and atom.positive == positive]

    low, low_open = max((atom.args for atom in having("above", True)), default=(None, False))
    high, high_closed = min((atom.args for atom in having("above", False)), default=(None, True))
    divisors = [Fraction(atom.args[0]) for atom in having("multiple", True)]
    non_divisors = [atom.args[0] for atom in having("multiple", False)]
    excluded = {magnitude(value) for atom in having("enum", False) for value in atom.args[0]}
    excluded |= {bound for bound, is_open in ((low, low_open), (high, not high_closed)) if is_open}

    if low is not None and high is not None and low > high:
        return None
    if divisors:
        grids = [reduce(_least_common_multiple, divisors)]
    else:
        grids = [abs(low) or Fraction(1)] if low is not None and low == high else _GRIDS
    misses = 0
    for grid in grids:
        if any(grid % divisor == 0 for divisor in non_divisors):
            continue
        for number in _multiples(grid, low, high):
            budget.spend()
            if number in excluded or any(number % divisor == 0 for divisor in non_divisors):
                continue
            if number.denominator == 1:
                return Found(int(number))
            if abs(number) < 2**53 and exact(float(number)) == number:
                return Found(float(number))
            if (misses := misses + 1) > _MOST_MISSES:
                break
    return Unknown(say(Doubt.DIGITS)) if misses or grids is _GRIDS else None


def _least_common_multiple(a: Fraction, b: Fraction) -> Fraction:
    return Fraction(math.lcm(a.numerator, b.numerator), math.gcd(a.denominator, b.denominator))


def _multiples(step: Fraction, low: Fraction | None, high: Fraction | None) -> Iterator[Fraction]:
    """The multiples within the bounds, those nearest to zero first."""
    first = -math.inf if low is None else math.ceil(low / step)
    last = math.inf if high is None else math.floor(high / step)
    start = int(min(max(0, first), last))
    for distance in count():
        factors = [k for k in dict.fromkeys((start + distance, start - distance)) if first <= k <= last]
        if not factors:
            return
        yield from (step * factor for factor in factors)
