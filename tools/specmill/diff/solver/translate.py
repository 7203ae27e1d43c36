"""Turns the nodes of a schema into terms."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product
from typing import Any

from specmill.diff.solver.terms import OutOfSteps, Term, TermLogic, magnitude
from specmill.schema import keywords
from specmill.schema.model import Node, Schema, gather, tags_of
from specmill.schema.patterns import PatternTooCostly, matches
from specmill.schema.values import exact, identity

_SIZED = {"Length": "string", "Items": "array", "Properties": "object"}
_MOST_CONDITIONAL_MATCHERS = 12


class Translator:
    """Gives the term that holds for exactly the values which a node of one schema accepts."""

    def __init__(self, logic: TermLogic, schema: Schema, common: Collection[str]) -> None:
        """The definitions in `common` are the same in the other schema, and share their terms with it."""
        self.logic, self.schema, self._common = logic, schema, common
        self._terms: dict[int, Term] = {}

    def definition(self, name: str) -> Term:
        """The term for a definition. It is built on first use, so it may refer to itself."""
        key = name if name in self._common else (self, name)
        return self.logic.ref(key, lambda: self.term(self.schema.definitions[name]))

    def term(self, node: Node) -> Term:
        """Holds for the values that the node accepts."""
        if id(node) not in self._terms:
            parts = [self.keyword(node, keyword) for keyword in node if keyword in keywords.VALIDATION]
            self._terms[id(node)] = self.logic.all(parts)
        return self._terms[id(node)]

    def all(self, nodes: Iterable[Node]) -> Term:
        """Holds for the values that every node accepts."""
        return self.logic.all([self.term(node) for node in nodes])

    def keyword(self, node: Node, keyword: str) -> Term:
        """What one keyword demands. `then`, `else` and the bounds of `contains` count with their leader."""
        logic, value = self.logic, node[keyword]
        match keyword:
            case "$ref":
                return self.definition(node.ref or "")
            case "type":
                return logic.any(map(logic.of_kind, [value] if isinstance(value, str) else value))
            case "const" | "enum":
                return logic.one_of_values([value] if keyword == "const" else value)
            case "not":
                return ~self.term(value)
            case "allOf":
                return self.all(value)
            case "anyOf" | "oneOf":
                branches = [self.term(branch) for branch in value]
                return logic.any(branches) & (~self._overlap(value) if keyword == "oneOf" else logic.true)
            case "if":
                then, otherwise = (self.term(node[k]) if k in node else logic.true for k in ("then", "else"))
                return (~self.term(value) | then) & (self.term(value) | otherwise)
            case "then" | "else" | "minContains" | "maxContains":
                return logic.true
            case "minimum" | "exclusiveMinimum":
                return self._when(
                    "number", logic.atom("above", "number", magnitude(value), keyword != "minimum")
                )
            case "maximum" | "exclusiveMaximum":
                return ~logic.atom("above", "number", magnitude(value), keyword == "maximum")
            case "multipleOf":
                return self._when("number", logic.atom("multiple", "number", exact(value)))
            case "pattern":
                return self._when("string", logic.pattern(value))
            case _ if kind := _SIZED.get(keyword[3:]):
                least = keyword.startswith("min")
                return self._when(kind, logic.size(kind, value)) if least else ~logic.size(kind, value + 1)
        return logic.all(self._on_members(node, keyword, value))

    def _overlap(self, branches: list[Node]) -> Term:
        """Two of the branches hold. Objects that a required tag tells apart are left out at once."""
        logic, terms, tags = self.logic, [self.term(branch) for branch in branches], []
        for branch in branches:
            parts = gather(self.schema, [branch], {"allOf"})
            required = {name for part in parts for name in part.get("required", ())}
            tags.append(
                {name: values for name, values in tags_of(self.schema, parts).items() if name in required}
            )
        names = Counter(name for each in tags for name in each)
        if not names:
            return logic.several(terms)
        name = max(names, key=lambda name: len({identity(each[name][0]) for each in tags if name in each}))
        tagged: list[Term] = []
        untagged: list[Term] = []
        by_value = defaultdict(list)
        for term, each in zip(terms, tags, strict=True):
            (tagged if name in each else untagged).append(term)
            for value in dict.fromkeys(map(identity, each.get(name, ()))):
                by_value[value].append(term)
        as_objects = [logic.several([*untagged, logic.any(tagged)]), *map(logic.several, by_value.values())]
        return logic.any(
            [~logic.of_kind("object") & logic.several(terms), logic.of_kind("object") & logic.any(as_objects)]
        )

    def _when(self, kind: str, term: Term) -> Term:
        return ~self.logic.of_kind(kind) | term

    def _on_members(self, node: Node, keyword: str, value: Any) -> Iterator[Term]:
        logic = self.logic
        match keyword:
            case "required":
                yield self._when("object", logic.all(map(logic.has, value)))
            case "properties" | "prefixItems":
                members = value.items() if keyword == "properties" else enumerate(value)
                yield from (~logic.at(key, ~self.term(member)) for key, member in members)
            case "patternProperties":
                yield from (~logic.some(logic.pattern(key), ~self.term(each)) for key, each in value.items())
            case "additionalProperties":
                names = self.other_names(node.get("properties", ()), node.get("patternProperties", ()))
                yield ~logic.some(names, ~self.term(value))
            case "propertyNames":
                yield ~logic.some(~self.term(value), logic.true)
            case "dependentRequired":
                yield from (~logic.has(key) | logic.all(map(logic.has, each)) for key, each in value.items())
            case "dependentSchemas":
                yield from (~logic.has(key) | self.term(each) for key, each in value.items())
            case "items":
                yield ~logic.count(len(node.get("prefixItems", ())), ~self.term(value))
            case "contains":
                yield self._when("array", logic.count(0, self.term(value), node.get("minContains", 1)))
                if "maxContains" in node:
                    yield ~logic.count(0, self.term(value), node["maxContains"] + 1)
            case "uniqueItems" if value:
                yield self._when("array", logic.atom("unique", "array"))
            case "unevaluatedProperties":
                yield logic.ref((self, id(node), keyword), lambda: logic.all(self._other_properties(node)))
            case "unevaluatedItems":
                yield logic.ref((self, id(node), keyword), lambda: logic.all(self._other_items(node)))

    def other_names(self, names: Iterable[str], patterns: Iterable[str]) -> Term:
        """Holds for a property name that is none of the names and matches none of the patterns."""
        return ~self.logic.any([self.logic.one_of_values(names), *map(self.logic.pattern, patterns)])

    def _other_properties(self, node: Node) -> Iterator[Term]:
        """Each name, and each set of patterns, is either evaluated by a part that applies or left over."""
        logic, refused = self.logic, ~self.term(node["unevaluatedProperties"])
        parts = self._applied(node)
        everything = self._evaluates_all(node, parts, "additionalProperties", "unevaluatedProperties")
        patterns = [(key, when) for part, when in parts for key in part.get("patternProperties", ())]
        names: dict[str, list[Term]] = {}
        for part, when in parts:
            for name in part.get("properties", ()):
                names.setdefault(name, []).append(when)
        for name, conditions in names.items():
            matched = [when & self._name_matches(name, pattern) for pattern, when in patterns]
            yield logic.any([everything, *conditions, *matched, ~logic.at(name, refused)])
        for evaluated, covered in self._cases([(logic.pattern(key), when) for key, when in patterns]):
            yield logic.any(
                [everything, evaluated, ~logic.some(self.other_names(names, ()) & ~covered, refused)]
            )

    def _name_matches(self, name: str, pattern: str) -> Term:
        """For an object that has the property. A match that is too costly is left to the solver to doubt."""
        logic = self.logic
        try:
            return logic.true if matches(pattern, name) else logic.false
        except PatternTooCostly:
            return logic.some(logic.one_of_values([name]) & logic.pattern(pattern), logic.true)

    def _other_items(self, node: Node) -> Iterator[Term]:
        logic, refused = self.logic, ~self.term(node["unevaluatedItems"])
        parts = self._applied(node)
        everything = self._evaluates_all(node, parts, "items", "unevaluatedItems")
        matchers = [(self.term(part["contains"]), when) for part, when in parts if "contains" in part]
        for start in sorted({0, *(len(part.get("prefixItems", ())) for part, _ in parts)}):
            longer = [when for part, when in parts if len(part.get("prefixItems", ())) > start]
            for evaluated, covered in self._cases(matchers):
                yield logic.any([everything, *longer, evaluated, ~logic.count(start, refused & ~covered)])

    def _evaluates_all(self, node: Node, parts: list[tuple[Node, Term]], rest: str, unevaluated: str) -> Term:
        return self.logic.any(
            when for part, when in parts if rest in part or (unevaluated in part and part is not node)
        )

    def _cases(self, matchers: Sequence[tuple[Term, Term]]) -> Iterator[tuple[Term, Term]]:
        """For each choice among the matchers: that a chosen one applies, and what the others match."""
        conditions: dict[Term, Term] = {}
        for matcher, when in matchers:
            conditions[matcher] = conditions.get(matcher, self.logic.false) | when
        choices = [(False,) if when is self.logic.true else (False, True) for when in conditions.values()]
        if sum(len(choice) - 1 for choice in choices) > _MOST_CONDITIONAL_MATCHERS:
            raise OutOfSteps
        for chosen in product(*choices):
            picks = list(zip(chosen, conditions.items(), strict=True))
            yield (
                self.logic.any(when for picked, (_, when) in picks if picked),
                self.logic.any(matcher for picked, (matcher, _) in picks if not picked),
            )

    def _applied(self, node: Node) -> list[tuple[Node, Term]]:
        """The subschemas that can evaluate the same value as the node, each with when it does."""
        order: dict[int, tuple[Node, list[tuple[Node, Term]]]] = {}

        def visit(part: Node) -> None:
            if id(part) not in order:
                inner = list(self._in_place(part))
                for each, _ in inner:
                    visit(each)
                order[id(part)] = (part, inner)

        visit(node)
        conditions = {id(node): self.logic.true}
        for part, inner in reversed(order.values()):
            for each, when in inner:
                conditions[id(each)] = conditions.get(id(each), self.logic.false) | (
                    conditions[id(part)] & when
                )
        return [(part, conditions[id(part)]) for part, _ in reversed(order.values())]

    def _in_place(self, node: Node) -> Iterator[tuple[Node, Term]]:
        if node.ref:
            yield self.schema.definitions[node.ref], self.logic.true
        yield from ((part, self.logic.true) for part in node.get("allOf", ()))
        yield from ((part, self.term(part)) for part in node.children({"anyOf", "oneOf", "if"}))
        yield from ((part, self.logic.has(key)) for key, part in node.get("dependentSchemas", {}).items())
        if "if" in node:
            yield from ((part, self.term(node["if"])) for part in node.children({"then"}))
            yield from ((part, ~self.term(node["if"])) for part in node.children({"else"}))
