"""Shorthand for tables of schema pairs."""

import msgspec

from specmill.diff.compare import compare
from specmill.repo.settings import DiffSettings
from specmill.schema.validation import find_violations
from tests.schema.inline import schema_from_value

STR, INT, NUM, BOOL, NULL, OBJ, ARR = (
    {"type": name} for name in ("string", "integer", "number", "boolean", "null", "object", "array")
)
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
DRAFT_2019 = {"$schema": "https://json-schema.org/draft/2019-09/schema"}
CLOSED = {"additionalProperties": False}
SEALED = {"unevaluatedProperties": False}


def string(pattern=None, **keywords):
    return STR | ({"pattern": pattern} if pattern is not None else {}) | keywords


def integer(**keywords):
    return INT | keywords


def number(**keywords):
    return NUM | keywords


def array(items=None, **keywords):
    return ARR | ({"items": items} if items is not None else {}) | keywords


def props(*required, **properties):
    return {"properties": properties} | ({"required": list(required)} if required else {})


def obj(*required, **properties):
    return OBJ | props(*required, **properties)


def has(*names):
    return {"required": list(names)}


def enum(*values):
    return {"enum": list(values)}


def tagged(tag, *required, **properties):
    return obj("kind", *required, kind={"const": tag}, **properties)


def when(test, then=None, otherwise=None):
    outcomes = {"then": then, "else": otherwise}
    return {"if": test} | {keyword: value for keyword, value in outcomes.items() if value is not None}


def kind_is(tag):
    return props("kind", kind={"const": tag})


def any_of(*branches):
    return {"anyOf": list(branches)}


def one_of(*branches):
    return {"oneOf": list(branches)}


def all_of(*branches):
    return {"allOf": list(branches)}


def no(schema):
    return {"not": schema}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def defs(**definitions):
    return {"$defs": definitions}


def diff(old, new, **settings):
    """Compares two schemas under these `[diff]` settings, and validates each counterexample."""
    before, after = schema_from_value(old), schema_from_value(new)
    report = compare(before, after, msgspec.convert(settings, DiffSettings))
    for change in report.changes:
        for counterexample, expected in ((change.witness, [True, False]), (change.gained, [False, True])):
            if counterexample:
                nodes = [(side, side.types.get(counterexample.type, side.root)) for side in (before, after)]
                assert [not find_violations(*side, counterexample.document) for side in nodes] == expected
    return report


def messages(report):
    return [change.message for change in report.changes]


def rules(report):
    return [change.rule for change in report.changes]
