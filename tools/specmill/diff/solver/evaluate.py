"""Whether a value satisfies a term."""

from typing import Any

from specmill.diff.solver.terms import Term, kind, magnitude
from specmill.schema.patterns import matches
from specmill.schema.values import Json, exact, identity


class Evaluator:
    """Remembers its verdicts by address, so the values that it has seen must not change."""

    def __init__(self) -> None:
        self._verdicts: dict[tuple[Term, int], tuple[bool, Json]] = {}

    def holds(self, term: Term, value: Json) -> bool:
        """Whether the value satisfies the term."""
        if term.kind:
            return (kind(value) == term.kind and self._atom(term, value)) == term.positive
        key = (term, id(value))
        if key not in self._verdicts:
            self._verdicts[key] = (self._compound(term, value), value)
        return self._verdicts[key][0]

    def _compound(self, term: Term, value: Json) -> bool:
        if term.op == "ref":
            return self.holds(term.body, value)
        decisive = term.op == "or"
        for part in term.args:
            if self.holds(part, value) == decisive:
                return decisive
        return not decisive

    def _atom(self, term: Term, value: Json) -> bool:
        atom: tuple[Any, ...] = (term.op, *term.args)
        match atom:
            case "at", key, member:
                present = key in value if isinstance(key, str) else key < len(value)
                return present and self.holds(member, value[key])
            case "enum", values:
                return value in values
            case "size", least:
                return bool(len(value) >= least)
            case "above", bound, strict:
                return bool(magnitude(value) > bound if strict else magnitude(value) >= bound)
            case "multiple", divisor:
                return not exact(value) % divisor
            case "pattern", source:
                return matches(source, value)
            case "count", start, item, least:
                return bool(sum(self.holds(item, each) for each in value[start:]) >= least)
            case "some", name, member:
                return any(self.holds(name, key) and self.holds(member, each) for key, each in value.items())
            case ("unique",):
                return len(set(map(identity, value))) == len(value)
        return True
