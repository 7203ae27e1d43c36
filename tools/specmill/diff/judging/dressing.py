"""Turns the smallest document that the solver found into one that an implementer would send."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TypeAlias

from specmill.diff.edits.views import UNIONS, SpotScope
from specmill.diff.judging.examples import ExampleParts, values_in
from specmill.diff.solver.answers import Found
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import Term, kind
from specmill.diff.solver.translate import Translator
from specmill.schema.nodes import gather
from specmill.schema.values import Json

Fits: TypeAlias = Callable[[Json], bool]
"""Whether the document is still a witness with this value in a given place."""

_MOST_VALUES = 60
"""A larger document is hard to read, so no larger example is used, and no larger witness is dressed."""
_MOST_TRIES = 6
_LONGEST_TEXT = 80
_LONG_ARRAY = 8
_PLACEHOLDER = re.compile("[abc]")
_INSTANCE = re.compile(
    r"(?:e\.g\.|for example|example|such as|like)[,:]?\s+[\"'`]+([^\"'`\n]+)[\"'`]", re.IGNORECASE
)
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


class Dresser:
    """Takes values from the examples, defaults and descriptions of the side that accepts the document."""

    def __init__(self, side: Translator, examples: ExampleParts, solver: Solver) -> None:
        self._side, self._examples, self._solver = side, examples, solver

    def dressed(self, document: Json, scope: SpotScope, fits: Fits) -> Json:
        """A document for which `fits` holds, as it does for the given one."""
        if _size(document) > _MOST_VALUES:
            return document
        document = self._dress(document, scope, fits)
        return self._filled(scope, fits) if document == {} else document

    def _dress(self, value: Json, scope: SpotScope, fits: Fits) -> Json:
        scope, branches = self._branches_taken(value, scope)
        models = self._models(value, scope, branches)
        for model in models:
            if fits(model):
                return model
        if isinstance(value, dict):
            return self._dress_object(value, scope, models, fits)
        if isinstance(value, list) and len(value) > _LONG_ARRAY:
            item = self._dress(value[0], scope.of_item(0), lambda each: fits([each] * len(value)))
            return [item] * len(value) if fits([item] * len(value)) else value
        for index in range(len(value) if isinstance(value, list) else 0):
            item = self._dress(value[index], scope.of_item(index), partial(_fits_at, fits, value, index))
            value = _with(value, index, item)
        return value

    def _branches_taken(self, value: Json, scope: SpotScope) -> tuple[SpotScope, list[Term]]:
        """The scope with only the first branch of each union that the value fits, and those branches."""
        taken, pending = {}, list(scope.roots)
        while pending:
            for node in gather(scope.schema, [pending.pop()], {"allOf"}):
                branches = list(node.children(UNIONS))
                fitting = (
                    each for each in branches if self._solver.surely_holds(self._side.term(each), value)
                )
                chosen = next(fitting, None)
                if chosen is not None and id(chosen) not in taken:
                    taken[id(chosen)] = self._side.term(chosen)
                    scope = scope.without(each for each in branches if each is not chosen)
                    pending.append(chosen)
        return scope, list(taken.values())

    def _dress_object(self, value: Json, scope: SpotScope, models: list[Json], fits: Fits) -> Json:
        """The object with as much of the nearest example as fits, and its keys in their declared order."""
        model: Json = max(models, key=lambda each: len(each.keys() & value.keys()), default={})
        for key in list(value):
            without = {other: member for other, member in value.items() if other != key}
            if key not in model and fits(without):
                value = without
            elif key in model and fits(_with(value, key, model[key])):
                value = _with(value, key, model[key])
            else:
                member = self._dress(value[key], scope.of_property(key), partial(_fits_at, fits, value, key))
                value = _with(value, key, member)
        for key in model:
            if key not in value and fits(_with(value, key, model[key])):
                value = _with(value, key, model[key])
        return {key: value[key] for key in (*scope.properties, *value) if key in value}

    def _filled(self, scope: SpotScope, fits: Fits) -> Json:
        """An object with one optional property, since `{}` looks like no real document."""
        answers = (
            (name, self._solver.decide(self._side.all(nodes))) for name, nodes in scope.properties.items()
        )
        samples = [
            {name: answer.value}
            for name, answer in islice(answers, _MOST_VALUES)
            if isinstance(answer, Found)
        ]
        samples.sort(
            key=lambda sample: (any(isinstance(each, dict | list) for each in sample.values()), _size(sample))
        )
        sample = next(filter(fits, samples), None)
        return self._dress(sample, scope, lambda each: bool(each) and fits(each)) if sample else {}

    def _models(self, value: Json, scope: SpotScope, branches: list[Term]) -> list[Json]:
        """Values of the same kind and `branches` that could stand at this spot, the likeliest first."""
        found = self._examples.at(scope.nodes)
        found += (node["default"] for node in scope.nodes if "default" in node)
        alike = (
            each
            for each in found
            if kind(each) == kind(value) and each not in ({}, [], "") and _is_short(each)
        )
        akin = (each for each in alike if all(self._solver.surely_holds(term, each) for term in branches))
        models = sorted(islice(akin, 4 * _MOST_TRIES), key=_size)[:_MOST_TRIES]
        return [*models, *_plausible_texts(value, scope)] if isinstance(value, str) else models


def _plausible_texts(value: str, scope: SpotScope) -> Iterator[str]:
    for node in scope.nodes:
        yield from _INSTANCE.findall(node.get("description", ""))[:_MOST_TRIES]
    yield from (_FORMATS[node["format"]] for node in scope.nodes if node.get("format") in _FORMATS)
    if _PLACEHOLDER.fullmatch(value):
        yield "example"
    # Many engines let `$` match before a final line break, and would disagree about such a text.
    if value.endswith("\n"):
        yield f"{value}a"


def _size(value: Json) -> int:
    """The number of values in it, where a long array counts as one item."""
    pending, size = [value], 0
    while pending and size <= _MOST_VALUES:
        value = pending.pop()
        size += 1
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value[:1] if len(value) > _LONG_ARRAY else value
    return size


def _is_short(value: Json) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST_TEXT
    return len(list(islice(values_in(value), _MOST_VALUES + 1))) <= _MOST_VALUES


def _with(container: Json, key: str | int, member: Json) -> Json:
    changed = container.copy()
    changed[key] = member
    return changed


def _fits_at(fits: Fits, container: Json, key: str | int, member: Json) -> bool:
    return fits(_with(container, key, member))
