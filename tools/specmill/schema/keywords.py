"""The keywords of the normal form, by the kind of value they hold."""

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
