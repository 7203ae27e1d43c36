"""Writes the JSON file that the site's editor loads for one version of the schema.

The file has the schema in normal form, the row of the reference that explains each field, and documents to
start from. As the browser's validator gets only the normal form, it meets no dialect, no other file, no
dynamic reference and no `format`.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import msgspec

from specmill.diff.counterexamples import ExampleParts, Refiner, values_in
from specmill.diff.edits.views import LocationScope
from specmill.diff.solver.solve import HARD_QUESTIONS, Solver
from specmill.diff.solver.terms import Found, OutOfSteps, TermLogic
from specmill.diff.solver.translate import Translator
from specmill.generate.reference import Reference
from specmill.generate.shapes import NEVER, described_object
from specmill.schema import keywords
from specmill.schema.model import Node
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.validation import described
from specmill.schema.values import Json, kind_of

_MAX_SAFE_INTEGER = 2**53 - 1
_FILLED_LEVELS = 2
"""In a generated document, empty arrays get an item down to this many arrays deep."""
_LONGEST_DOCUMENT = 20_000


def editor_data(reference: Reference) -> str:
    """Returns the content of the file for the version that a reference describes."""
    writer, generator = _NodeWriter(reference), _DocumentGenerator(reference)
    definitions = {name: writer.write(node) for name, node in reference.schema.definitions.items()}
    types = {}
    for entry in reference.entries:
        name = entry.section.name
        nodes = reference.model.definitions[name].nodes
        if name not in definitions:
            # The reference also names an object that contains itself, which several subschemas may describe.
            definitions[name] = {"allOf": list(map(writer.write, nodes))}
        types[name] = [
            {
                "kind": "counterexample" if sample.violations else "example",
                "name": sample.name,
                "text": sample.json,
            }
            for sample in entry.samples
        ]
        if all(sample.violations for sample in entry.samples):
            types[name].insert(0, {"kind": "made", "name": "", "text": generator.generate(nodes)})
    content = {
        "definitions": definitions | writer.unresolved,
        "types": types,
        "unknownToCommand": [name for name in types if name not in reference.schema.types],
        "large": sorted(writer.large_integers),
        "divides": writer.has_multiple_of,
    }
    return json.dumps(content, separators=(",", ":"))


class _NodeWriter:
    """Writes nodes for the browser's validator. Keys that it ignores hold what explains a violation."""

    def __init__(self, reference: Reference) -> None:
        self.large_integers: set[str] = set()
        """The exact value of each number that a browser may round."""
        self.has_multiple_of = False
        self.unresolved: dict[str, Json] = {}
        """A definition for each `$ref` that leads to no schema, under a name that no type can have."""
        self._sections: dict[tuple[int, str], list[str]] = defaultdict(list)
        """The sections of the reference that have a row for a property, by the property's node and key."""
        model = reference.model
        for name, definition in model.definitions.items():
            nested = [(part.name, part) for part in reference.nested[name]]
            for section, shape in [(name, described_object(model.resolved(definition.shape))), *nested]:
                for field in shape.fields if shape else ():
                    for node in field.nodes:
                        # A row that forbids the field does not explain a rule on its value.
                        if field.shape != NEVER or node.is_false:
                            self._sections[id(node), field.key].append(section)

    def write(self, node: Node) -> dict[str, Json]:
        written = {key: self._write_keyword(node, key) for key in node if key in keywords.VALIDATION}
        if node.unresolved:
            self.unresolved[name := f"?{node.unresolved}"] = {"unresolved": node.unresolved}
            written["allOf"] = [*written.get("allOf", ()), {"$ref": name}]
        for keyword in ("not", "contains"):
            if keyword in node:
                written[f"{keyword}Described"] = msgspec.to_builtins(described(node[keyword]))
        if "unevaluatedProperties" in node or "unevaluatedItems" in node:
            # The validator lets these see what the schemas around them evaluated, except under an `if`.
            return {"if": written, "else": False, "wraps": True}
        return written

    def _write_keyword(self, node: Node, keyword: str) -> Json:
        value = node[keyword]
        if keyword == "$ref":
            return node.ref
        if keyword == "properties":
            return {key: self._write_property(key, member) for key, member in value.items()}
        if keyword in keywords.ONE_SCHEMA:
            return self.write(value)
        if keyword in keywords.SCHEMA_LIST:
            return [
                self.write(item) | ({"title": item["title"]} if "title" in item else {}) for item in value
            ]
        if keyword in keywords.SCHEMA_MAP:
            return {key: self.write(member) for key, member in value.items()}
        self.has_multiple_of |= keyword == "multipleOf"
        integers = (part for part, _ in values_in(value) if kind_of(part) == "integer")
        self.large_integers.update(str(int(number)) for number in integers if abs(number) > _MAX_SAFE_INTEGER)
        return value

    def _write_property(self, key: str, node: Node) -> dict[str, Json]:
        sections = self._sections.get((id(node), key))
        return self.write(node) | ({"sections": sections} if sections else {})


class _HastySolver(Solver):
    """Uses the small budget from the first question on, since a sample is not worth a long search."""

    def __init__(self) -> None:
        super().__init__(TermLogic())
        self._hard_questions = HARD_QUESTIONS


class _DocumentGenerator:
    """Generates a valid document for a type that has no example, as the diff generates a counterexample."""

    def __init__(self, reference: Reference) -> None:
        self._schema, self._solver = reference.schema, _HastySolver()
        self._terms = Translator(self._solver.logic, self._schema, ())
        examples = [
            (entry.section.name, json.loads(sample.json))
            for entry in reference.entries
            for sample in entry.samples
            if not sample.violations
        ]
        nodes = (node for definition in self._schema.definitions.values() for node in definition.walk())
        inline = [(node, value) for node in nodes for value in node.get("examples", ())]
        parts = ExampleParts(self._terms, self._solver, examples, inline)
        self._refiner = Refiner(self._terms, parts, self._solver)

    def generate(self, nodes: Sequence[Node]) -> str:
        """Returns the document as JSON, or else `{}`, whose violations tell the reader what is needed."""
        with suppress(OutOfSteps, PatternTooCostly, RecursionError):
            term, scope = self._terms.all(nodes), LocationScope(self._schema, nodes)
            fits = partial(self._solver.surely_holds, term)
            if isinstance(smallest := self._solver.decide(term), Found):
                fuller = self._with_items(smallest.value, scope, _FILLED_LEVELS)
                document = self._refiner.refined(fuller if fits(fuller) else smallest.value, scope, fits)
                text = json.dumps(document, indent=2, ensure_ascii=False)
                return text if len(text) <= _LONGEST_DOCUMENT else "{}"
        return "{}"

    def _with_items(self, value: Json, scope: LocationScope, levels: int) -> Json:
        """Puts an item into each empty array, which would otherwise show nothing of its type."""
        if isinstance(value, dict):
            return {
                key: self._with_items(member, scope.of_property(key), levels) for key, member in value.items()
            }
        if value == [] and levels and (items := scope.of_item(0)).roots:
            item = self._solver.decide(self._terms.all(items.roots))
            return [self._with_items(item.value, items, levels - 1)] if isinstance(item, Found) else value
        return value
