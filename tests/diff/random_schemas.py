"""Random schemas over all validation keywords, edits to them, and documents to judge them by.

The vocabulary is small, so that random documents often land on the edges of the schemas.
"""

import copy

import jsonschema_rs

from specmill.schema import keywords

NAMES = ["a", "b", "c", "x-a"]
NUMBERS = [-1, 0, 0.5, 1, 1.5, 2, 3, 4, 6]
STRINGS = ["", "a", "b", "ab", "ba", "aab", "abc", "0", "a0", "A", "x-a"]
SCALARS = [None, True, False, *NUMBERS, *STRINGS]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
PATTERNS = [
    "^a",
    "b$",
    "^[ab]*$",
    "^x-",
    "a+b",
    "^.$",
    "^(?!ab)",
    r"\d",
    "^(a|b)c?$",
    r"\ba\b",
    "^[a-z]{2,3}$",
]
DEFINITIONS = ["A", "B"]
RECURSIVE = {
    "Nest": {"type": "array", "items": {"$ref": "#/$defs/Nest"}},
    "Maps": {"type": "object", "additionalProperties": {"$ref": "#/$defs/Maps"}},
}

FAMILIES = [
    ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
    ["minLength", "maxLength", "pattern"],
    [
        "items",
        "prefixItems",
        "contains",
        "minContains",
        "maxContains",
        "uniqueItems",
        "minItems",
        "maxItems",
        "unevaluatedItems",
    ],
    [
        "properties",
        "properties",
        "properties",
        "required",
        "required",
        "additionalProperties",
        "patternProperties",
        "propertyNames",
        "minProperties",
        "maxProperties",
        "dependentRequired",
        "dependentSchemas",
        "unevaluatedProperties",
    ],
]
GENERAL = ["type", "enum", "const", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "$ref"]


def document(rng, depth=2):
    shape = rng.random() if depth else 0
    if shape < 0.4:
        return rng.choice(SCALARS)
    if shape < 0.65:
        items = [document(rng, depth - 1) for _ in range(rng.randrange(4))]
        return items + items[:1] * (rng.random() < 0.2)
    return {name: document(rng, depth - 1) for name in rng.sample([*NAMES, "z"], rng.randrange(4))}


def keyword_value(rng, keyword, depth, family, targets):
    def below():
        if keyword in keywords.IN_PLACE:
            return schema(rng, depth - 1, family, targets)
        return schema(rng, depth - 1, FAMILIES[1] if keyword == "propertyNames" else None, DEFINITIONS)

    def names():
        return rng.sample(NAMES, rng.randint(1, 2))

    if keyword in keywords.ONE_SCHEMA:
        return below()
    if keyword in keywords.SCHEMA_LIST:
        return [below() for _ in range(rng.randint(1, 3))]
    if keyword in keywords.SCHEMA_MAP:
        keys = rng.sample(PATTERNS, rng.randint(1, 2)) if keyword == "patternProperties" else names()
        return {key: below() for key in keys}
    makers = {
        "$ref": lambda: f"#/$defs/{rng.choice(targets)}",
        "type": lambda: rng.sample(TYPES, rng.randint(1, 3)),
        "enum": lambda: [document(rng, rng.choice([0, 0, 1])) for _ in range(rng.randint(1, 4))],
        "const": lambda: document(rng, rng.choice([0, 0, 1])),
        "pattern": lambda: rng.choice(PATTERNS),
        "multipleOf": lambda: rng.choice([0.5, 1, 1.5, 2, 3]),
        "uniqueItems": lambda: rng.random() < 0.8,
        "required": names,
        "dependentRequired": lambda: {rng.choice(NAMES): names()},
    }
    if keyword in makers:
        return makers[keyword]()
    return rng.choice(NUMBERS) if keyword in FAMILIES[0] else rng.randrange(4)


def add_keyword(rng, node, depth, family, targets):
    keyword = rng.choice(family if rng.random() < 0.62 else GENERAL)
    if keyword != "$ref" or targets:
        node[keyword] = keyword_value(rng, keyword, depth, family, targets)
    if keyword in ("then", "else"):
        node.setdefault("if", schema(rng, depth - 1, family, targets))
    if keyword.endswith("Contains"):
        node.setdefault("contains", schema(rng, depth - 1, None, DEFINITIONS))


def schema(rng, depth, family, targets):
    """`targets` are the definitions that may be referred to without entering a member."""
    if depth < 0 or rng.random() < 0.08:
        return rng.choice([True, False, {}, {"type": rng.choice(TYPES)}, {"type": rng.choice(TYPES)}])
    family = family or rng.choice([*FAMILIES, FAMILIES[3]])
    node = {}
    for _ in range(rng.randint(1, 2 + depth)):
        add_keyword(rng, node, depth, family, targets)
    return node


def subschemas(node, targets):
    if not isinstance(node, dict):
        return
    yield node, targets
    for keyword, value in node.items():
        inner = targets if keyword in keywords.IN_PLACE else DEFINITIONS
        children = [value] * (keyword in keywords.ONE_SCHEMA)
        children += value if keyword in keywords.SCHEMA_LIST else []
        children += value.values() if keyword in keywords.SCHEMA_MAP else []
        for child in children:
            yield from subschemas(child, inner)


def respell(rng, node):
    """Rewrites the node in a way that mostly keeps its meaning."""
    moved = {key: node.pop(key) for key in list(node) if key != "$defs" and rng.random() < 0.8}
    wrapped = rng.choice(
        [
            {"allOf": [moved]},
            {"not": {"not": moved}},
            {"oneOf": [False, moved]},
            {"anyOf": [moved, copy.deepcopy(moved)]},
        ]
    )
    node.setdefault("allOf", []).append(wrapped)


def recursive_branch(rng):
    """An array or a map of a definition, written out or named."""
    if rng.random() < 0.5:
        return {"$ref": f"#/$defs/{rng.choice(list(RECURSIVE))}"}
    member = {"$ref": f"#/$defs/{rng.choice(DEFINITIONS)}"}
    return rng.choice(
        [{"type": "array", "items": member}, {"type": "object", "additionalProperties": member}]
    )


def edit(rng, root):
    nodes = [*subschemas(root, DEFINITIONS), *subschemas(root["$defs"]["A"], ["B"])]
    node, targets = rng.choice([*nodes, *subschemas(root["$defs"]["B"], [])])
    present = [key for key in node if key != "$defs"]
    family = next((family for family in FAMILIES if set(family) & set(present)), None) or rng.choice(FAMILIES)
    action = rng.choice(["add", "drop", "replace", "trim", "respell", "recurse"]) if present else "add"
    keyword = rng.choice(present) if present else None
    if action == "add":
        add_keyword(rng, node, 1, family, targets)
    elif action == "recurse":
        node.setdefault(rng.choice(["anyOf", "oneOf"]), [{"type": "string"}]).append(recursive_branch(rng))
    elif action == "respell":
        respell(rng, node)
    elif action == "replace" and (targets or keyword != "$ref"):
        node[keyword] = keyword_value(rng, keyword, 1, family, targets)
    elif action == "trim" and isinstance(node[keyword], list) and len(node[keyword]) > 1:
        node[keyword].pop(rng.randrange(len(node[keyword])))
    else:
        del node[keyword]


def edited_pair(rng):
    root = schema(rng, rng.randint(1, 2), None, DEFINITIONS)
    old = {"allOf": [root]} if not isinstance(root, dict) or not root else root
    old["$defs"] = {"A": schema(rng, 1, None, ["B"]), "B": schema(rng, 1, None, [])} | RECURSIVE
    new = copy.deepcopy(old)
    for _ in range(rng.choice([1, 1, 2, 3])):
        edit(rng, new)
    for side in (old, new):
        side.setdefault("minLength", 0)
    return old, new


def tagged_pair(rng):
    """Like `edited_pair`, where the root is a union of objects that mostly have a tag."""

    def branch():
        tag = rng.choice(
            [{"const": rng.choice(SCALARS)}, {"enum": rng.sample(STRINGS, 2)}, {"type": "string"}]
        )
        properties = {"a": tag, "b": schema(rng, 0, None, DEFINITIONS)}
        return {"type": "object", "properties": properties, "required": rng.choice([["a"], ["a"], ["b"]])}

    keyword = rng.choice(["anyOf", "oneOf"])
    definitions = {"A": schema(rng, 0, None, ["B"]), "B": schema(rng, 0, None, [])} | RECURSIVE
    old = {keyword: [branch() for _ in range(5)], "$defs": definitions}
    new = copy.deepcopy(old)
    new[keyword].insert(rng.randrange(5), branch())
    del new[keyword][rng.randrange(6)]
    edit(rng, new)
    new.setdefault("minLength", 0)
    return old, new


def validators(root):
    """For each named type, a validator that shares no code with the diff."""
    types = {name: {"$ref": f"#/$defs/{name}", "$defs": root["$defs"]} for name in DEFINITIONS}
    return {name: jsonschema_rs.Draft202012Validator(node) for name, node in (types | {"Root": root}).items()}
