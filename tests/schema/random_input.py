"""Seeded random schemas and documents, over few keys and values so that the two often meet."""

from specmill.schema import keywords

KEYS = ["a", "b", "kind", "x-1", "class", "_meta", "length"]
SCALARS = [
    None,
    True,
    False,
    0,
    1,
    1.0,
    2,
    -3,
    0.5,
    19.99,
    2**53 + 1,
    "",
    "a",
    "b",
    "x-1",
    "1",
    "true",
    "é\n",
]
TYPES = ["object", "object", "array", "string", "number", "integer", "boolean", "null"]
NAMES = ["First", "Second", "Third"]


def random_document(rng, depth=2):
    roll = rng.random()
    if depth and roll < 0.5:
        return {
            key: random_document(rng, depth - 1) for key in rng.sample(KEYS, rng.choice([0, 1, 1, 2, 2, 3]))
        }
    if depth and roll < 0.65:
        return [random_document(rng, depth - 1) for _ in range(rng.randrange(4))]
    return rng.choice(SCALARS)


def random_schema(rng):
    definitions = {name: _subschema(rng, 2, NAMES[index + 1 :]) for index, name in enumerate(NAMES)}
    return {"allOf": [_subschema(rng, 3, NAMES)], "$defs": definitions}


def _subschema(rng, depth, in_place):
    """`in_place` are the definitions that it can refer to without making a loop."""
    if rng.random() < 0.07:
        return rng.random() < 0.6

    def below(keyword):
        return _subschema(rng, depth - 1, in_place if keyword in keywords.IN_PLACE else NAMES)

    def keys():
        return rng.sample(KEYS, rng.randint(1, 2))

    values = {
        "const": lambda: random_document(rng, rng.choice([0, 0, 1])),
        "enum": lambda: rng.sample(SCALARS[:5] + SCALARS[6:], 3),
        "required": keys,
        "dependentRequired": lambda: {rng.choice(KEYS): keys()},
        "pattern": lambda: rng.choice(["^a", r"^\d$", r"\p{L}$", "^.*$"]),
        "multipleOf": lambda: rng.choice([0.01, 0.5, 2]),
        "uniqueItems": lambda: True,
        "$ref": lambda: f"#/$defs/{rng.choice(in_place)}",
    }
    schema = {}
    if rng.random() < 0.6:
        schema["type"] = rng.choice(TYPES) if rng.random() < 0.8 else sorted(set(rng.sample(TYPES, 3)))
    pool = [
        *sorted(keywords.ASSERTIONS - {"type"}),
        "const",
        "enum",
        "required",
        *["$ref"] * 3 * bool(in_place),
    ]
    if depth:
        pool += sorted(keywords.VALIDATION - keywords.ASSERTIONS - {"$ref"}) * 2 + ["properties"] * 14
    for keyword in rng.sample(pool, rng.randint(0, 4 if depth else 1)):
        if keyword in keywords.ONE_SCHEMA:
            schema[keyword] = below(keyword)
        elif keyword in keywords.SCHEMA_LIST:
            schema[keyword] = [below(keyword) for _ in range(rng.randint(1, 3))]
        elif keyword in keywords.SCHEMA_MAP:
            names = rng.sample(["^x-", "^a", "b$"], 2) if keyword == "patternProperties" else keys()
            schema[keyword] = {name: below(keyword) for name in names}
        else:
            schema[keyword] = values.get(keyword, lambda: rng.randrange(3))()
    if "if" in schema:
        schema[rng.choice(["then", "else"])] = below("then")
    return schema


def random_recursive_schema(rng):
    """Types that refer to themselves and to each other, in any order, through every kind of container."""
    names = rng.sample(["Value", "Tree", "Link", "Optional", "Union", "Literal", "Any"], rng.randint(1, 5))
    definitions = {name: _recursive(rng, 3, names[index + 1 :], names) for index, name in enumerate(names)}
    return {"$defs": dict(rng.sample(list(definitions.items()), len(names)))}


def _recursive(rng, depth, in_place, names):
    if not depth or rng.random() < 0.3:
        if in_place and rng.random() < 0.8:
            return {"$ref": f"#/$defs/{rng.choice(in_place)}"}
        return rng.choice([{"type": "null"}, {"type": "string"}, {"type": "number"}, {"enum": ["a", None]}])

    def inside():
        return _recursive(rng, depth - 1, names, names)

    def beside():
        return _recursive(rng, depth - 1, in_place, names)

    def typed(kind, **rules):
        return rng.choice([{"type": kind}] * 4 + [{"type": [kind, "null"]}] * 2 + [{}]) | rules

    def fields():
        return {key: inside() for key in rng.sample(KEYS, rng.randint(1, 2))}

    def least():
        return rng.choice([0, 0, 1, 2])

    makers = [
        lambda: {"anyOf": [beside(), {"type": "null"}]},
        lambda: {"anyOf": [beside() for _ in range(rng.randint(1, 4))]},
        lambda: {rng.choice(["oneOf", "allOf"]): [beside(), beside()]},
        lambda: typed("array", items=inside(), minItems=least()),
        lambda: typed("array", prefixItems=[inside(), inside()], items=False, minItems=least()),
        lambda: typed("array", prefixItems=[inside()], items=inside(), minItems=least()),
        lambda: typed("object", additionalProperties=inside()),
        lambda: typed("object", patternProperties={"^x-": inside()}, additionalProperties=inside()),
        lambda: typed("object", properties=fields(), required=rng.sample(KEYS, rng.randint(0, 1))),
        lambda: typed("object", properties=fields(), additionalProperties=inside()),
    ]
    return rng.choice(makers)()
