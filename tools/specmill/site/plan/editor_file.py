"""What the editor knows of one version: its normal form, the rows of its fields, and documents to start from.

The validator in the browser gets only the normal form, so it meets no dialect, no other file, no dynamic
reference and no `format`.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import msgspec

from specmill.diff.edits.views import SpotScope
from specmill.diff.judging.dressing import Dresser
from specmill.diff.judging.examples import ExampleParts, values_in
from specmill.diff.solver.answers import Found, OutOfSteps
from specmill.diff.solver.solve import HARD_QUESTIONS, Solver
from specmill.diff.solver.terms import TermLogic
from specmill.diff.solver.translate import Translator
from specmill.generate.model.shapes import NEVER, own_object
from specmill.generate.reference.entries import Reference, build_reference
from specmill.repo.root import Repo
from specmill.repo.version import Version
from specmill.repo.version_cache import VersionCache
from specmill.schema import keywords
from specmill.schema.examples import read_examples
from specmill.schema.load import read_schema
from specmill.schema.model import Node
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.values import Json, kind_of
from specmill.schema.violations import described

_LARGEST_EXACT = 2**53 - 1
_FILLED_LEVELS = 2
_LONGEST_START = 20_000


def editor_file(
    repo: Repo, version: Version, reference: Reference | None = None, *, writable: bool = True
) -> str:
    """The file of a readable version, from the cache if it is there. Pass its reference if that is built."""

    def compute() -> str:
        if reference:
            return _written(reference)
        schema = read_schema(version)
        return _written(build_reference(schema, read_examples(schema)[0]))

    return VersionCache(repo, "site-editor", str, writable=writable).remember([version], compute)


def _written(reference: Reference) -> str:
    writer, starts = _NodeWriter(reference), _Starts(reference)
    definitions = {name: writer.write(node) for name, node in reference.schema.definitions.items()}
    types = {}
    for entry in reference.entries:
        name = entry.section.name
        nodes = reference.model.definitions[name].nodes
        if name not in definitions:
            # The reference also names an object that holds itself, which several subschemas may describe.
            definitions[name] = {"allOf": list(map(writer.write, nodes))}
        documents = [
            {"kind": "counterexample" if each.violations else "example", "name": each.name, "text": each.json}
            for each in entry.samples
        ]
        if all(each.violations for each in entry.samples):
            documents.insert(0, {"kind": "made", "name": "", "text": starts.text(nodes)})
        types[name] = documents
    content = {
        "definitions": definitions | writer.unresolved,
        "types": types,
        "unknownToCommand": [name for name in types if name not in reference.schema.types],
        "large": sorted(writer.large),
        "divides": writer.divides,
    }
    return json.dumps(content, separators=(",", ":"))


class _NodeWriter:
    """Writes nodes for the browser's validator, with what an explanation needs under keys that it ignores."""

    def __init__(self, reference: Reference) -> None:
        self.large: set[str] = set()
        """The exact value of each number that a browser may round."""
        self.divides = False
        """Whether any node has `multipleOf`."""
        self.unresolved: dict[str, Json] = {}
        """A definition for each reference that leads to no schema, under a name that no type can have."""
        self._sections: dict[tuple[int, str], list[str]] = defaultdict(list)
        model = reference.model
        for name, definition in model.definitions.items():
            nested = [(part.name, part) for part in reference.nested[name]]
            for section, shape in [(name, own_object(model.resolved(definition.shape))), *nested]:
                for field in shape.fields if shape else ():
                    for node in field.nodes:
                        # A row that forbids the field does not explain a rule on its value.
                        if field.shape != NEVER or node.is_false:
                            self._sections[id(node), field.key].append(section)

    def write(self, node: Node) -> dict[str, Json]:
        written = {key: self._value(node, key) for key in node if key in keywords.VALIDATION}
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

    def _value(self, node: Node, keyword: str) -> Json:
        value = node[keyword]
        if keyword == "$ref":
            return node.ref
        if keyword == "properties":
            return {key: self._property(key, member) for key, member in value.items()}
        if keyword in keywords.ONE_SCHEMA:
            return self.write(value)
        if keyword in keywords.SCHEMA_LIST:
            return [
                self.write(each) | ({"title": each["title"]} if "title" in each else {}) for each in value
            ]
        if keyword in keywords.SCHEMA_MAP:
            return {key: self.write(member) for key, member in value.items()}
        self.divides |= keyword == "multipleOf"
        integers = (each for each, _ in values_in(value) if kind_of(each) == "integer")
        self.large.update(str(int(each)) for each in integers if abs(each) > _LARGEST_EXACT)
        return value

    def _property(self, key: str, node: Node) -> dict[str, Json]:
        """With the sections of the reference that have a row for it."""
        sections = self._sections.get((id(node), key))
        return self.write(node) | ({"sections": sections} if sections else {})


class _HastySolver(Solver):
    """Takes the small budget from the first question on. A start is not worth a long search."""

    def __init__(self) -> None:
        super().__init__(TermLogic())
        self._hard_questions = HARD_QUESTIONS


class _Starts:
    """Makes a valid document for a type with no example, as the diff makes a witness."""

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
        self._dresser = Dresser(self._terms, parts, self._solver)

    def text(self, nodes: Sequence[Node]) -> str:
        """Where none is found, the violations of an empty object say what is needed."""
        with suppress(OutOfSteps, PatternTooCostly, RecursionError):
            term, scope = self._terms.all(nodes), SpotScope(self._schema, nodes)
            fits = partial(self._solver.surely_holds, term)
            if isinstance(smallest := self._solver.decide(term), Found):
                fuller = self._with_items(smallest.value, scope, _FILLED_LEVELS)
                document = self._dresser.dressed(fuller if fits(fuller) else smallest.value, scope, fits)
                text = json.dumps(document, indent=2, ensure_ascii=False)
                return text if len(text) <= _LONGEST_START else "{}"
        return "{}"

    def _with_items(self, value: Json, scope: SpotScope, levels: int) -> Json:
        """The value with an item in each empty array, which would otherwise show nothing of the type."""
        if isinstance(value, dict):
            return {
                key: self._with_items(each, scope.of_property(key), levels) for key, each in value.items()
            }
        if value == [] and levels and (items := scope.of_item(0)).roots:
            item = self._solver.decide(self._terms.all(items.roots))
            return [self._with_items(item.value, items, levels - 1)] if isinstance(item, Found) else value
        return value
