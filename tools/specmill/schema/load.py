"""The way in: from a `Version` to a `Schema`."""

import json
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.core.recursion import MAX_DEPTH
from specmill.repo.settings.schema import DRAFT, SCHEMA_FILE
from specmill.repo.sources import GivenFiles
from specmill.repo.version import Version
from specmill.schema import keywords
from specmill.schema.model import Schema
from specmill.schema.normalize import Normalizer
from specmill.schema.resolve import Resolver
from specmill.schema.slips import Slips
from specmill.schema.values import Json


def read_schema(
    version: Version, *, tolerate_slips: bool = False, inherited: Iterable[Finding] = ()
) -> Schema:
    """Reads a version into the normal form. Raises `SpecmillError` for bad input.

    A slip, such as a dangling reference, is an error in a draft unless `tolerate_slips`, or unless it is
    among the `inherited` ones. In any other version it is a warning in `Schema.slips`.
    """
    slips = Slips(tolerated=tolerate_slips or not version.is_draft, inherited=inherited)
    schema = Normalizer(Resolver(version, slips)).schema()
    _refuse_endless_references(schema)
    return schema


def schema_from_value(value: Json) -> Schema:
    """A schema from a JSON value. It can refer to no file."""
    folder = Path("/dev/null/schema")
    source = GivenFiles({folder / SCHEMA_FILE: json.dumps(value, indent=2).encode()})
    return read_schema(Version(DRAFT, "draft", {SCHEMA_FILE: folder / SCHEMA_FILE}, source, [folder], folder))


def _refuse_endless_references(schema: Schema) -> None:
    """Refuses references that loop, or run on past the limit, without entering a property or an item."""
    in_place = {
        name: [node.ref for node in definition.walk(keywords.IN_PLACE) if node.ref]
        for name, definition in schema.definitions.items()
    }

    def refuse(name: str, rule: str, message: str, fix: str) -> SpecmillError:
        place = schema.definitions[name].origin
        return SpecmillError(Finding(rule, message, place.path, place.line, place.pointer, fix))

    try:
        order = list(TopologicalSorter(in_place).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"The references {' > '.join(cycle[:10])} form a loop that no document can finish."
        fix = "A type may contain itself only inside a property or an item."
        raise refuse(cycle[0], "ref-loop", message, fix) from error
    lengths: dict[str, int] = {}
    for name in order:
        lengths[name] = 1 + max((lengths[target] for target in in_place[name]), default=0)
        if lengths[name] > MAX_DEPTH:
            message = f"{name} is defined through a chain of references longer than the limit of {MAX_DEPTH}."
            raise refuse(name, "schema-too-complex", message, "Refer to the end of the chain directly.")
