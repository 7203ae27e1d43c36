"""The way in: from a file to a `Schema`."""

import json
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import Repo
from specmill.schema import keywords
from specmill.schema.jsonfile import MAX_DEPTH, JsonFile, parse_json, read_json
from specmill.schema.model import Schema
from specmill.schema.normalize import Normalizer
from specmill.schema.resolve import Resolver
from specmill.schema.values import Json


def load_version(repo: Repo, version: str) -> Schema:
    repo.require_version(version)
    return load_schema(repo.schema_file(version), repo.schema_dir)


def load_schema(path: Path, within: Path | None = None) -> Schema:
    """Reads the schema at `path`. Its references may reach files under `within`, or else its own folder."""
    if within and not path.resolve().is_relative_to(within.resolve()):
        message = f"This is a link to a file outside {within.name}/."
        raise SpecmillError(Finding("ref-outside", message, path, fix="Replace the link with the file."))
    return schema_from_file(read_json(path), within or path.parent)


def schema_from_value(value: Json) -> Schema:
    """A schema from a JSON value. It can refer to no file."""
    nowhere = Path("/dev/null/schema")
    return schema_from_file(
        parse_json(json.dumps(value, indent=2).encode(), nowhere / "schema.json"), nowhere
    )


def schema_from_file(file: JsonFile, within: Path) -> Schema:
    schema = Normalizer(Resolver(file, within)).schema()
    _refuse_endless_references(schema)
    return schema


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
