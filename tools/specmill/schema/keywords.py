"""Lists the keywords of the normal form and of the five JSON Schema dialects, and the values they hold."""

import re
from dataclasses import dataclass

from specmill.schema.values import Json, as_object

ONE_SCHEMA = frozenset(
    {"additionalProperties", "contains", "else", "if", "items", "not", "propertyNames", "then"}
    | {"unevaluatedItems", "unevaluatedProperties"}
)
SCHEMA_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
SCHEMA_MAP = frozenset({"dependentSchemas", "patternProperties", "properties"})
ASSERTIONS = frozenset(
    {"type", "const", "enum", "required", "dependentRequired", "pattern", "multipleOf", "uniqueItems"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"}
    | {"minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties"}
)
VALIDATION = ONE_SCHEMA | SCHEMA_LIST | SCHEMA_MAP | ASSERTIONS | {"$ref"}
ANNOTATIONS = frozenset(
    {"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "format"}
    | {"contentEncoding", "contentMediaType"}
)
IN_PLACE = frozenset({"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"})
"""The keywords whose subschemas apply to the same value as their parent."""
DECLARING = IN_PLACE - {"not", "if"}
"""The in-place keywords that can declare a property. Under `not` or `if`, a property is only tested."""
DEFINITIONS = ("$defs", "definitions")
"""People mix the two, so every dialect reads both."""


_SINCE_2019 = frozenset(
    {"dependentRequired", "dependentSchemas", "minContains", "maxContains"}
    | {"unevaluatedItems", "unevaluatedProperties"}
)
_2020 = VALIDATION | {"$dynamicRef", *DEFINITIONS}
_2019 = _2020 - {"prefixItems", "$dynamicRef"} | {"additionalItems", "$recursiveRef"}
_DRAFT_7 = _2019 - _SINCE_2019 - {"$recursiveRef"} | {"dependencies"}
_DRAFT_6 = _DRAFT_7 - {"if", "then", "else"}
_DRAFT_4 = _DRAFT_6 - {"const", "contains", "propertyNames"}
OF_ANY_DIALECT = _2020 | _2019 | _DRAFT_7

_DIALECT_URI = re.compile(
    r"(?:https?://)?(?:www\.)?json-schema\.org/"
    r"(?:draft[-/]?(?:0?(?P<number>[467])|(?P<date>2019-09|2020-12))/)?schema(?:\.json)?/?#?/?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Dialect:
    """One draft of JSON Schema."""

    name: str
    uri: str
    keywords: frozenset[str]
    id_keyword: str = "$id"

    def subschemas(self, schema: dict[str, Json]) -> list[tuple[tuple[str | int, ...], Json]]:
        """Lists the pointer steps to each direct subschema, with its contents."""
        children: list[tuple[tuple[str | int, ...], Json]] = []
        for keyword, value in schema.items():
            if keyword not in self.keywords:
                continue
            if isinstance(value, list) and (keyword in SCHEMA_LIST or keyword == "items"):
                children += [((keyword, index), item) for index, item in enumerate(value)]
            elif isinstance(value, dict) and keyword in (*SCHEMA_MAP, *DEFINITIONS, "dependencies"):
                children += [((keyword, key), item) for key, item in value.items()]
            elif keyword in ONE_SCHEMA or keyword == "additionalItems":
                children.append(((keyword,), value))
        return [(steps, child) for steps, child in children if isinstance(child, dict | bool)]

    def foreign_keywords(self, schema: Json) -> dict[str, Json]:
        """Returns the keywords of a subschema that only other dialects know, with their values."""
        return {
            keyword: value
            for keyword, value in as_object(schema).items()
            if keyword in OF_ANY_DIALECT and keyword not in self.keywords
        }


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("draft-04", "http://json-schema.org/draft-04/schema", _DRAFT_4, "id"),
        Dialect("draft-06", "http://json-schema.org/draft-06/schema", _DRAFT_6),
        Dialect("draft-07", "http://json-schema.org/draft-07/schema", _DRAFT_7),
        Dialect("2019-09", "https://json-schema.org/draft/2019-09/schema", _2019),
        Dialect("2020-12", "https://json-schema.org/draft/2020-12/schema", _2020),
    )
}
DEFAULT = DIALECTS["2020-12"]


def dialect_named(uri: Json) -> Dialect | None:
    """Returns the dialect that a `$schema` value names, in any of its common spellings."""
    match = isinstance(uri, str) and _DIALECT_URI.fullmatch(uri.strip())
    if not match:
        return None
    return DIALECTS[f"draft-0{match['number']}"] if match["number"] else DIALECTS.get(match["date"], DEFAULT)


def written_id(contents: Json) -> Json:
    """Returns the `$id` or else the `id` of a document of unknown dialect. It can be any value."""
    return as_object(contents).get("$id", as_object(contents).get("id"))
