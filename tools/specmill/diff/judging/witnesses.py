"""Makes a found document readable with values from the examples, and has the validator confirm it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from specmill.diff.edits.views import SpotScope
from specmill.diff.solver.answers import MOST_MEMBERS
from specmill.diff.solver.terms import kind
from specmill.schema.examples import read_examples
from specmill.schema.jsonfile import MAX_DEPTH
from specmill.schema.model import Schema
from specmill.schema.values import Json, identity

_MOST_DRESSED = 60
_MOST_TRIES = 6
_MOST_SAMPLES = 5000
_LONGEST_VALUE = 60
_FORMATS = {
    "byte": "YQ==",
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "duration": "PT1S",
    "email": "a@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "iri": "https://example.com",
    "json-pointer": "/a",
    "time": "00:00:00Z",
    "uri": "https://example.com",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def _values(document: Json, depth: int = 0) -> Iterator[tuple[Json, int]]:
    pending = [(document, depth)]
    while pending:
        yield (entry := pending.pop())
        value, depth = entry
        if isinstance(value, dict | list):
            pending += ((each, depth + 1) for each in (value.values() if isinstance(value, dict) else value))


def weight(document: Json) -> int | None:
    """How many values a document has, or None if it is too large or too deep to show."""
    depths = [depth for _, depth in islice(_values(document), 2 * MOST_MEMBERS + 1)]
    return len(depths) if len(depths) <= 2 * MOST_MEMBERS and max(depths) < MAX_DEPTH else None


def property_names(document: Json) -> set[str]:
    values = islice(_values(document), MOST_MEMBERS)
    return {name for value, _ in values if isinstance(value, dict) for name in value}


class Samples:
    """The documents beside two schemas, and those written in them."""

    def __init__(self, old: Schema, new: Schema) -> None:
        self._by_type: dict[str, list[Json]] = {}
        documents = []
        for schema in (old, new):
            for example in read_examples(schema)[0]:
                documents.append(example.file.value)
                if example.meant_valid:
                    self._by_type.setdefault(example.type_name, []).append(example.file.value)
            for definition in schema.definitions.values():
                documents += (value for node in definition.walk() for value in node.get("examples", ()))
        values = islice((value for document in documents for value, _ in _values(document)), _MOST_SAMPLES)
        self.samples = list({identity(value): value for value in values}.values())

    def dressed(self, schema: Schema, name: str, document: Json, fits: Callable[[Json], bool]) -> Json:
        """The document with properties in their declared order, and real values wherever it still `fits`."""
        if (weight(document) or _MOST_DRESSED) >= _MOST_DRESSED:
            return document
        return self._dress(
            document, SpotScope(schema, [schema.types[name]]), self._by_type.get(name, []), fits
        )

    def _dress(self, value: Json, scope: SpotScope, models: list[Json], fits: Callable[[Json], bool]) -> Json:
        """`models` are the values that examples have at the same spot."""
        typed = (each for node in scope.nodes for each in self._by_type.get(node.ref or "", ()))
        written = (each for node in scope.nodes for each in node.get("examples", ()))
        models = [model for model in (*models, *typed, *written) if kind(model) == kind(value)]
        if isinstance(value, dict):
            value = {key: value[key] for key in (*scope.properties, *value) if key in value}
            members = [
                (key, scope.of_property(key), [each[key] for each in models if key in each]) for key in value
            ]
        elif isinstance(value, list):
            members = [
                (i, scope.of_item(i), [item for each in models for item in each[i:]])
                for i in range(len(value))
            ]
        else:
            models = _plausible_strings(value, scope, models) if isinstance(value, str) else models
            return next(filter(fits, list(dict.fromkeys(models))[:_MOST_TRIES]), value)
        for key, inner, examples in members:
            member = self._dress(value[key], inner, examples, partial(_fits_at, fits, value, key))
            value = _with(value, key, member)
        return value


def _plausible_strings(value: str, scope: SpotScope, models: list[str]) -> list[str]:
    formatted = [_FORMATS[node["format"]] for node in scope.nodes if node.get("format") in _FORMATS]
    # Many engines let `$` match before a final line break, and would disagree about such a text.
    unambiguous = [f"{value}a"] if value.endswith("\n") else []
    return [model for model in models if len(model) <= _LONGEST_VALUE] + formatted + unambiguous


def _with(container: Json, key: str | int, member: Json) -> Json:
    changed = container.copy()
    changed[key] = member
    return changed


def _fits_at(fits: Callable[[Json], bool], container: Json, key: str | int, member: Json) -> bool:
    return fits(_with(container, key, member))
