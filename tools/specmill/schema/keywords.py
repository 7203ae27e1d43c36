"""The keywords of the normal form, by the kind of value they hold.

The five JSON Schema dialects, and where each keeps its subschemas.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import referencing.jsonschema
from referencing import Specification

from specmill.schema.values import Json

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
"""A property under `not` or `if` is tested, not declared."""
DEFINITIONS = ("$defs", "definitions")


_ONE = ONE_SCHEMA | {"additionalItems"}
_LIST = SCHEMA_LIST | {"items"}
_MAP = SCHEMA_MAP | {"dependencies", *DEFINITIONS}


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    uri: str
    keywords: frozenset[str]
    ref_hides_siblings: bool

    @property
    def id_keyword(self) -> str:
        return "id" if self.name == "draft-04" else "$id"

    def subschemas(self, schema: Json) -> Iterator[tuple[tuple[str | int, ...], Json]]:
        """The steps to each direct subschema, and its contents."""
        for keyword, value in schema.items() if isinstance(schema, dict) else ():
            if keyword not in self.keywords:
                continue
            found: list[tuple[tuple[str | int, ...], Json]] = []
            if isinstance(value, list) and keyword in _LIST:
                found = [((keyword, index), item) for index, item in enumerate(value)]
            elif isinstance(value, dict) and keyword in _MAP:
                found = [((keyword, key), item) for key, item in value.items()]
            elif keyword in _ONE:
                found = [((keyword,), value)]
            yield from ((steps, item) for steps, item in found if isinstance(item, dict | bool))

    def foreign_keywords(self, schema: Json) -> dict[str, Json]:
        """Those of a subschema that only other dialects know, with their values."""
        written = schema.items() if isinstance(schema, dict) else ()
        return {key: value for key, value in written if key in _OF_ANY and key not in self.keywords}

    @cached_property
    def specification(self) -> Specification[Json]:
        """The library's own, but it looks in both `$defs` and `definitions`, since people mix them."""
        stock = referencing.jsonschema.specification_with(self.uri)
        return Specification(  # type: ignore[call-arg]
            name=self.name,
            id_of=lambda schema: stock.id_of(schema) if isinstance(schema, dict) else None,
            subresources_of=lambda schema: (
                item for _, item in self.subschemas(schema) if isinstance(item, dict)
            ),
            anchors_in=lambda _, schema: stock.anchors_in(schema),
            maybe_in_subresource=lambda segments, resolver, subresource: resolver,
        )


_SINCE_2019 = {"dependentRequired", "dependentSchemas", "minContains", "maxContains"}
_SINCE_2019 |= {"unevaluatedItems", "unevaluatedProperties"}
_2020 = VALIDATION | {"$dynamicRef", *DEFINITIONS}
_2019 = _2020 - {"prefixItems", "$dynamicRef"} | {"additionalItems", "$recursiveRef"}
_7 = _2019 - _SINCE_2019 - {"$recursiveRef"} | {"dependencies"}
_6 = _7 - {"if", "then", "else"}
_4 = _6 - {"const", "contains", "propertyNames"}
_OF_ANY = _2020 | _2019 | _7

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("draft-04", "http://json-schema.org/draft-04/schema", _4, True),
        Dialect("draft-06", "http://json-schema.org/draft-06/schema", _6, True),
        Dialect("draft-07", "http://json-schema.org/draft-07/schema", _7, True),
        Dialect("2019-09", "https://json-schema.org/draft/2019-09/schema", _2019, False),
        Dialect("2020-12", "https://json-schema.org/draft/2020-12/schema", _2020, False),
    )
}
DEFAULT = DIALECTS["2020-12"]

_SPELLING = re.compile(
    r"(?:https?://)?(?:www\.)?json-schema\.org/"
    r"(?:draft[-/]?(?:0?(?P<number>[467])|(?P<date>2019-09|2020-12))/)?schema(?:\.json)?/?#?/?",
    re.IGNORECASE,
)


def dialect_named(uri: str) -> Dialect | None:
    match = _SPELLING.fullmatch(uri.strip())
    if not match:
        return None
    return DIALECTS[f"draft-0{match['number']}"] if match["number"] else DIALECTS.get(match["date"], DEFAULT)


def written_id(contents: Json) -> Json:
    """The `$id` of a document whose dialect is not known yet, or else its `id`. It may be any value."""
    return contents.get("$id", contents.get("id")) if isinstance(contents, dict) else None
