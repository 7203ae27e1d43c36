"""Turns the nodes of a schema into terms."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product

from specmill.core.grouping import group_pairs
from specmill.diff.solver.terms import OutOfSteps, Term, TermLogic, magnitude
from specmill.schema import keywords
from specmill.schema.model import Node, Schema, gather, requires, tags_of
from specmill.schema.patterns import PatternTooCostly, matches
from specmill.schema.values import Json, exact, identity

_SIZED = {"Length": "string", "Items": "array", "Properties": "object"}
_MOST_CONDITIONAL_MATCHERS = 12
"""Each conditional pattern or `contains` beside an `unevaluated…` keyword doubles the size of its term."""


class Translator:
    """Gives the term that holds for exactly the values which a node of one schema accepts."""

    def __init__(self, logic: TermLogic, schema: Schema, common: Collection[str]) -> None:
        """The definitions in `common` are the same in the other schema, and share their terms with it."""
        self.logic, self.schema, self._common = logic, schema, common
        self._terms: dict[int, Term] = {}

    def definition(self, name: str) -> Term:
        """Gives the term for a definition. It is built on first use, so it may refer to itself."""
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
        """Translates one keyword. `if` includes its outcomes, and `contains` its bounds."""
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
            case "minLength" | "minItems" | "minProperties":
                kind = _SIZED[keyword.removeprefix("min")]
                return self._when(kind, logic.size(kind, value))
            case "maxLength" | "maxItems" | "maxProperties":
                return ~logic.size(_SIZED[keyword.removeprefix("max")], value + 1)
            case "required":
                return self._when("object", logic.all(map(logic.has, value)))
            case "properties" | "prefixItems":
                members = value.items() if keyword == "properties" else enumerate(value)
                return logic.all(~logic.at(key, ~self.term(member)) for key, member in members)
            case "patternProperties":
                return logic.all(~logic.some(logic.pattern(key), ~self.term(value[key])) for key in value)
            case "additionalProperties":
                names = logic.other_names(node.get("properties", ()), node.get("patternProperties", ()))
                return ~logic.some(names, ~self.term(value))
            case "propertyNames":
                return ~logic.some(~self.term(value), logic.true)
            case "dependentRequired":
                return logic.all(~logic.has(key) | logic.all(map(logic.has, value[key])) for key in value)
            case "dependentSchemas":
                return logic.all(~logic.has(key) | self.term(value[key]) for key in value)
            case "items":
                return ~logic.count(len(node.get("prefixItems", ())), ~self.term(value))
            case "contains":
                enough = self._when("array", logic.count(0, self.term(value), node.get("minContains", 1)))
                if "maxContains" in node:
                    return enough & ~logic.count(0, self.term(value), node["maxContains"] + 1)
                return enough
            case "uniqueItems" if value:
                return self._when("array", logic.atom("unique", "array"))
            case "unevaluatedProperties":
                return logic.ref((self, id(node), keyword), lambda: logic.all(self._other_properties(node)))
            case "unevaluatedItems":
                return logic.ref((self, id(node), keyword), lambda: logic.all(self._other_items(node)))
        return logic.true

    def _overlap(self, branches: list[Node]) -> Term:
        """Holds where two branches do. It never compares objects that a required tag tells apart."""
        logic = self.logic
        terms = [self.term(branch) for branch in branches]
        all_tags = [self._required_tags(branch) for branch in branches]
        names = dict.fromkeys(name for tags in all_tags for name in tags)
        if not names:
            return logic.several(terms)
        name = max(
            names, key=lambda name: len({identity(tags[name][0]) for tags in all_tags if name in tags})
        )
        tag_values = list(zip(terms, (tags.get(name, []) for tags in all_tags), strict=True))
        tagged = [term for term, values in tag_values if values]
        untagged = [term for term, values in tag_values if not values]
        by_value = group_pairs(
            (value, term) for term, values in tag_values for value in dict.fromkeys(map(identity, values))
        )
        as_objects = [logic.several([*untagged, logic.any(tagged)]), *map(logic.several, by_value.values())]
        is_object = logic.of_kind("object")
        return (~is_object & logic.several(terms)) | (is_object & logic.any(as_objects))

    def _required_tags(self, branch: Node) -> dict[str, list[Json]]:
        parts = gather(self.schema, [branch], {"allOf"})
        return {name: values for name, values in tags_of(self.schema, parts).items() if requires(parts, name)}

    def _when(self, kind: str, term: Term) -> Term:
        """Demands the term of values of one kind, and lets all others pass."""
        return ~self.logic.of_kind(kind) | term

    def _other_properties(self, node: Node) -> Iterator[Term]:
        """Yields the terms for `unevaluatedProperties`: one for each name, and each set of patterns."""
        logic, refused = self.logic, ~self.term(node["unevaluatedProperties"])
        parts = self._applied(node)
        everything = self._evaluates_all(node, parts, "additionalProperties", "unevaluatedProperties")
        patterns = [(key, when) for part, when in parts for key in part.get("patternProperties", ())]
        names = group_pairs((name, when) for part, when in parts for name in part.get("properties", ()))
        for name, conditions in names.items():
            matched = [when & self._name_matches(name, pattern) for pattern, when in patterns]
            yield logic.any([everything, *conditions, *matched, ~logic.at(name, refused)])
        for evaluated, covered in self._cases([(logic.pattern(key), when) for key, when in patterns]):
            yield logic.any(
                [everything, evaluated, ~logic.some(logic.other_names(names) & ~covered, refused)]
            )

    def _name_matches(self, name: str, pattern: str) -> Term:
        """Matches the name of a property. A match that is too costly is left to the solver, to report."""
        logic = self.logic
        try:
            return logic.true if matches(pattern, name) else logic.false
        except PatternTooCostly:
            return logic.some(logic.one_of_values([name]) & logic.pattern(pattern), logic.true)

    def _other_items(self, node: Node) -> Iterator[Term]:
        """Yields the terms for `unevaluatedItems`: one for each length of prefix and set of `contains`."""
        logic, refused = self.logic, ~self.term(node["unevaluatedItems"])
        parts = self._applied(node)
        everything = self._evaluates_all(node, parts, "items", "unevaluatedItems")
        matchers = [(self.term(part["contains"]), when) for part, when in parts if "contains" in part]
        for start in sorted({0, *(len(part.get("prefixItems", ())) for part, _ in parts)}):
            longer = [when for part, when in parts if len(part.get("prefixItems", ())) > start]
            for evaluated, covered in self._cases(matchers):
                yield logic.any([everything, *longer, evaluated, ~logic.count(start, refused & ~covered)])

    def _evaluates_all(self, node: Node, parts: list[tuple[Node, Term]], rest: str, unevaluated: str) -> Term:
        """Holds where a part applies that leaves no member unevaluated."""
        return self.logic.any(
            when for part, when in parts if rest in part or (unevaluated in part and part is not node)
        )

    def _cases(self, matchers: Sequence[tuple[Term, Term]]) -> Iterator[tuple[Term, Term]]:
        """Takes patterns or `contains` terms, each with its condition, and yields a pair for each subset.

        The first term holds where a matcher of the subset applies, and the second for what the others match.
        """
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
        """Lists the subschemas that can evaluate the same value as the node, each with when it does."""
        order: dict[int, tuple[Node, list[tuple[Node, Term]]]] = {}

        def visit(part: Node) -> None:
            if id(part) not in order:
                inner = list(self._in_place(part))
                for child, _ in inner:
                    visit(child)
                order[id(part)] = (part, inner)

        visit(node)
        conditions = {id(node): self.logic.true}
        for part, inner in reversed(order.values()):
            for child, when in inner:
                otherwise = conditions.get(id(child), self.logic.false)
                conditions[id(child)] = otherwise | (conditions[id(part)] & when)
        return [(part, conditions[id(part)]) for part, _ in reversed(order.values())]

    def _in_place(self, node: Node) -> Iterator[tuple[Node, Term]]:
        """Like `_applied`, for the node's direct subschemas."""
        if node.ref:
            yield self.schema.definitions[node.ref], self.logic.true
        yield from ((part, self.logic.true) for part in node.get("allOf", ()))
        yield from ((part, self.term(part)) for part in node.children({"anyOf", "oneOf", "if"}))
        yield from ((part, self.logic.has(key)) for key, part in node.get("dependentSchemas", {}).items())
        if "if" in node:
            yield from ((part, self.term(node["if"])) for part in node.children({"then"}))
            yield from ((part, ~self.term(node["if"])) for part in node.children({"else"}))
