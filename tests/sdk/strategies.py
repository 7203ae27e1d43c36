"""Generated messages, written from the protocol's text and not from our schema."""

from hypothesis import strategies as st

TYPES = ["plugin", "api", "knowledge", "task"]
POLICIES = ["public", "restricted", "private"]
AUTH_TYPES = ["api_key", "oauth2", "custom", "none"]
STATUSES = ["accepted", "running", "completed", "failed", "timeout"]
METHODS = ["GET", "POST", "PUT", "DELETE"]

record, choice = st.fixed_dictionaries, st.sampled_from
text = st.text(max_size=8)
number = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
anything = st.recursive(
    st.none() | st.booleans() | number | text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(text, inner, max_size=2),
    max_leaves=3,
)
objects = st.dictionaries(text, anything, max_size=2)
part = st.integers(0, 10**20)
versions = st.builds("{}.{}.{}".format, part, part, part)
semver = st.builds(str.__add__, versions, choice(["", "-rc.1", "+build.007", "-0a.x-y+1"]))

protocols = record({"version": versions}, optional={"changelog_url": text})
parameters = st.lists(
    record(
        {
            "name": text,
            "type": choice(["string", "number", "integer", "boolean", "object", "array", "null"]),
            "description": text,
            "required": st.booleans(),
        },
        optional={"default": anything, "schema": objects},
    ),
    max_size=2,
)
schemes = {
    "oauth2": record(
        {"authorization_url": text, "token_url": text, "scopes": st.dictionaries(text, text, max_size=2)}
    ),
    "custom": record({"instructions": text, "parameters": parameters}),
}
auths = st.one_of(
    record(
        {"type": st.just(kind)} | ({kind: schemes[kind]} if kind in schemes else {}),
        optional={"description": text, "header": text},
    )
    for kind in AUTH_TYPES
)
endpoints = record(
    {"url": text, "method": choice(METHODS)},
    optional=dict.fromkeys(["content_type", "status_url", "result_url"], text)
    | {"timeout_ms": number, "retry": record({"max_attempts": number, "backoff_ms": number})},
)
summary = dict.fromkeys(["id", "name", "description"], text) | {
    "version": semver,
    "capability_type": choice(TYPES),
    "access": choice(POLICIES),
}
times = st.datetimes().map(lambda moment: moment.isoformat() + "Z")
descriptors = record(
    summary
    | {
        "protocol": protocols,
        "provider": record({"name": text}, optional={"url": text, "contact": text}),
        "endpoint": endpoints,
        "inputs": parameters,
        "output": record({"content_type": text}, optional={"schema": objects, "description": text}),
        "auth": auths,
    },
    optional={
        "tags": st.lists(text, max_size=2),
        "documentation_url": text,
        "created_at": times,
        "updated_at": times,
    },
)
entries = record(summary | {"descriptor_url": text})
indexes = record(
    {
        "protocol": protocols,
        "provider": record({"name": text}, optional={"url": text}),
        "skills": st.lists(entries, max_size=3, unique_by=lambda entry: entry["id"]),
    }
)
requests = record(
    {
        "caller": record({"id": text, "type": text}, optional={"credentials": objects}),
        "skill_id": text,
        "inputs": objects,
    },
    optional={
        "context": record(
            {},
            optional={"trace_id": text, "priority": choice(["low", "normal", "high"]), "timeout_ms": number},
        )
    },
)
errors = record(
    {"code": text, "message": text},
    optional={"details": anything, "retry": record({"suggested_delay_ms": number, "max_attempts": number})},
)
responses = record(
    {
        "execution_id": text,
        "status": choice(STATUSES),
        "skill_id": text,
        "timestamps": record({"created_at": times, "updated_at": times}, optional={"completed_at": times}),
    },
    optional={"output": anything, "error": errors},
)
MESSAGES = {
    "SkillDescriptor": descriptors,
    "SkillIndex": indexes,
    "SkillIndexEntry": entries,
    "InvocationRequest": requests,
    "InvocationResponse": responses,
    "ErrorResponse": record({"error": errors}),
    "RegistryResponse": record({"skills": st.lists(entries, max_size=3)}, optional={"next": text}),
}
messages = st.one_of(st.tuples(st.just(name), each) for name, each in MESSAGES.items())
catalogues = st.dictionaries(
    st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)
    | choice(["..", ".", "a/b", "/a/", "%2F", "a b", "a?b#c", "{execution_id}"]),
    st.tuples(choice(TYPES), choice(POLICIES)),
    max_size=6,
)
