"""Checks that the known keywords of one subschema have values that their dialect allows."""

from difflib import get_close_matches
from functools import cache

import jsonschema_rs

from specmill.core.findings import SpecmillError
from specmill.schema import keywords, pointers
from specmill.schema.dialects import Dialect
from specmill.schema.jsonfile import JsonFile
from specmill.schema.slips import Slips
from specmill.schema.values import TYPE_NAMES, Json, brief, identity

_EXPECTED = {
    **dict.fromkeys(keywords.ONE_SCHEMA, "a schema"),
    **dict.fromkeys(keywords.SCHEMA_LIST, "a list of one or more schemas"),
    **dict.fromkeys((*keywords.SCHEMA_MAP, *keywords.DEFINITIONS), "an object whose values are schemas"),
    "type": f"one of {', '.join(TYPE_NAMES)}, or a list of them without repeats",
    "required": "a list of property names without repeats",
}


@cache
def _validator(dialect: Dialect) -> jsonschema_rs.Validator:
    reference = {"$schema": dialect.uri, "$ref": dialect.uri}
    return jsonschema_rs.validator_for(reference, validate_formats=False, offline=True)


def checked_keywords(
    schema: dict[str, Json], dialect: Dialect, file: JsonFile, pointer: str, slips: Slips
) -> dict[str, Json]:
    """The subschema without the values that its dialect forbids, each of which is reported as a slip."""
    if not isinstance(schema.get("$ref", ""), str):
        slip = file.error("keyword-invalid", f"{pointer}/$ref", '"$ref" must be a string.', "Correct it.")
        slips.report(slip.finding, "It is ignored.")
        schema = _without(schema, "$ref")
    while not _validator(dialect).is_valid(own := _without_subschemas(schema, dialect)):
        error = next(_validator(dialect).iter_errors(own))
        mended, assumption = _mended(schema, error)
        slip = _explained(error, dialect, file, pointer)
        if mended == schema:
            raise slip
        slips.report(slip.finding, assumption)
        schema = mended
    return schema


def _mended(schema: dict[str, Json], error: jsonschema_rs.ValidationError) -> tuple[dict[str, Json], str]:
    """The subschema with as little taken out as removes the error, and that in words."""
    if not error.instance_path:
        # Draft 4 forbids `exclusiveMinimum` without `minimum`.
        lone = [f"exclusive{bound.title()}" for bound in ("minimum", "maximum") if bound not in schema]
        return _without(schema, *lone), "It is ignored."
    keyword, *steps = error.instance_path
    value = schema[str(keyword)]
    if steps and isinstance(value, dict):
        kept = {**value, steps[0]: {}} if keyword == "properties" else _without(value, str(steps[0]))
        return {**schema, str(keyword): kept}, "That entry is ignored."
    unique = list({identity(item): item for item in value}.values()) if isinstance(value, list) else value
    if unique != value:
        return {**schema, str(keyword): unique}, "The repeats are ignored."
    return _without(schema, str(keyword)), "The keyword is ignored."


def _without(members: dict[str, Json], *keys: str) -> dict[str, Json]:
    return {key: value for key, value in members.items() if key not in keys}


def _explained(
    error: jsonschema_rs.ValidationError, dialect: Dialect, file: JsonFile, pointer: str
) -> SpecmillError:
    keyword = str(error.instance_path[0]) if error.instance_path else None
    if keyword in _EXPECTED:
        cause = f'"{keyword}" must be {_EXPECTED[keyword]}; found {brief(error.instance)}'
    else:
        cause = f'"{keyword}" has an invalid value: {error.message[:200]}' if keyword else error.message
    place = pointers.child(pointer, *error.instance_path)
    return file.error("keyword-invalid", place, f"{cause}.", _hint(keyword, error.instance, dialect))


def _without_subschemas(schema: dict[str, Json], dialect: Dialect) -> dict[str, Json]:
    own = dict(schema)
    for (keyword, *rest), _ in dialect.subschemas(schema):
        name = str(keyword)
        if not rest:
            own[name] = {}
            continue
        if own[name] is schema[name]:
            own[name] = schema[name].copy()
        own[name][rest[0]] = {}
    return own


def _hint(keyword: str | None, found: Json, dialect: Dialect) -> str:
    if keyword == "items" and isinstance(found, list) and "prefixItems" in dialect.keywords:
        return 'For a tuple write "prefixItems", or name an older dialect in "$schema".'
    if keyword == "required" and isinstance(found, bool):
        return 'List the name in the "required" of the enclosing object.'
    if keyword in ("exclusiveMinimum", "exclusiveMaximum") and isinstance(found, bool):
        return 'Give the bound itself, or name draft-04 in "$schema".'
    if keyword == "type" and (close := get_close_matches(str(found).lower(), TYPE_NAMES, 1, 0.5)):
        return f'Did you mean "{close[0]}"?'
    return f"Correct it to what JSON Schema {dialect.name} allows."
