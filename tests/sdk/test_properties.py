"""The protocol's eleven properties, on generated input."""

import asyncio
import json
import operator
import re
from copy import deepcopy
from functools import reduce

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skill_sharing as sdk
from skill_sharing.server import ApiKeys, Provider
from tests.generate.tools import install_npm_packages, typescript_verdicts
from tests.sdk import strategies as some
from tests.sdk.network import PUBLIC, Network
from tests.sdk.support import WELL_KNOWN, descriptor, entry, index, state
from tests.support import PROJECT

HOME = "https://home.example"
REQUIRED = [
    *(
        "protocol",
        "id",
        "name",
        "version",
        "capability_type",
        "description",
        "provider",
        "endpoint",
        "inputs",
    ),
    *("output", "auth", "access", "protocol/version", "provider/name", "endpoint/url", "endpoint/method"),
    *("output/content_type", "auth/type"),
]
ENUMS = [
    ("SkillDescriptor", "capability_type", some.TYPES),
    ("SkillDescriptor", "access", some.POLICIES),
    ("SkillDescriptor", "auth/type", some.AUTH_TYPES),
    ("SkillDescriptor", "endpoint/method", some.METHODS),
    ("InvocationResponse", "status", some.STATUSES),
]
quick = settings(max_examples=30)


def edited(document, path, value=...):
    """A copy with the field at `path` replaced, or removed."""
    copy = deepcopy(document)
    *parents, name = path.split("/")
    holder = reduce(operator.getitem, parents, copy)
    del holder[name]
    holder.update({} if value is ... else {name: value})
    return copy


def paths(document, type_name="SkillDescriptor"):
    return [each.path for each in sdk.validate(document, getattr(sdk, type_name))]


def with_provider(catalogue, use):
    """Calls `use(options, http)`, where both reach a provider of the catalogue's skills without a socket."""
    app = Provider("Generated", database=":memory:", auth=ApiKeys({"shop": "s3cret"}))
    for skill_id, (kind, access) in catalogue.items():
        app.skill(skill_id, type=kind, access=access)(echo)
    transport = httpx.ASGITransport(app)

    async def run():
        async with httpx.AsyncClient(transport=transport, base_url=HOME) as http:
            try:
                return await use({"transport": transport, "resolver": lambda _: [PUBLIC]}, http)
            finally:
                await app.stop()

    return asyncio.run(run())


def echo(value: dict) -> dict:
    return value


@quick
@given(some.descriptors)
def test_1_a_descriptor_without_a_required_field_is_rejected(document):
    assert paths(document) == []
    for path in REQUIRED:
        assert paths(edited(document, path)) == [f"/{path}"]


@quick
@given(st.data(), some.anything)
def test_2_enum_fields_take_only_their_values(data, other):
    type_name, path, values = data.draw(st.sampled_from(ENUMS))
    document = data.draw(some.MESSAGES[type_name])
    for value in (other, *values, *map(str.swapcase, values)):
        assert (f"/{path}" not in paths(edited(document, path, value), type_name)) == (value in values)


@given(some.messages)
def test_3_parse_undoes_serialize(message):
    kind, document = getattr(sdk, message[0]), message[1]
    model = sdk.parse(document, kind)
    assert sdk.parse(sdk.serialize(model), kind) == model
    assert json.dumps(json.loads(sdk.serialize(model)), sort_keys=True) == json.dumps(
        document, sort_keys=True
    )


@quick
@given(
    some.descriptors,
    st.sets(st.sampled_from(REQUIRED[:12]), min_size=1),
    st.integers() | st.booleans() | st.none(),
)
def test_4_each_rejection_names_the_field_and_the_reason(document, fields, wrong):
    with pytest.raises(sdk.ValidationError) as caught:
        sdk.parse(document | dict.fromkeys(fields, wrong))
    assert {each.path for each in caught.value.violations} == {f"/{field}" for field in fields}
    for each in caught.value.violations:
        assert each.expected and each.actual == wrong and each.message.endswith(f"found {json.dumps(wrong)}.")


@given(st.lists(st.sampled_from("abcA"), max_size=6))
def test_5_ids_in_an_index_are_distinct(ids):
    repeats = [f"/skills/{place}/id" for place, each in enumerate(ids) if each in ids[:place]]
    assert paths(index(*(entry("", id=each) for each in ids)), "SkillIndex") == repeats


@quick
@given(some.catalogues)
def test_6_a_stranger_finds_exactly_the_skills_that_are_not_private(catalogue):
    found = with_provider(catalogue, lambda options, _: sdk.AsyncDiscoveryClient(**options).discover(HOME))
    assert not found.failures
    assert [each.descriptor.id for each in found.skills] == [
        key for key in catalogue if catalogue[key][1] != "private"
    ]


@quick
@given(some.catalogues, st.sampled_from(some.TYPES), st.booleans())
def test_7_a_type_filter_is_sound_and_complete(catalogue, wanted, member):
    headers = {"X-API-Key": "s3cret"} if member else {}
    reply = with_provider(
        catalogue, lambda _, http: http.get(WELL_KNOWN, params={"type": wanted}, headers=headers)
    )
    expected = [
        key for key, (kind, access) in catalogue.items() if kind == wanted and (member or access != "private")
    ]
    assert [each.id for each in sdk.parse(reply.content, sdk.SkillIndex).skills] == expected


@quick
@given(some.catalogues.filter(len), some.objects)
def test_8_requests_and_responses_carry_their_required_fields(catalogue, value):
    sent, received, key = [], [], sdk.ApiKey("s3cret")

    async def invoke(options, _):
        async def relay(request):
            sent.append(await request.aread())
            return await options["transport"].handle_async_request(request)

        found = await sdk.AsyncDiscoveryClient(**options).discover(HOME, auth=key)
        async with sdk.AsyncInvocationClient(**options | {"transport": httpx.MockTransport(relay)}) as client:
            return await client.invoke(
                found.skills[0], {"value": value}, auth=key, on_progress=received.append
            )

    assert with_provider(catalogue, invoke).output == value
    messages = [
        (
            "InvocationRequest",
            json.loads(sent[0]),
            ["caller", "caller/id", "caller/type", "skill_id", "inputs"],
        )
    ]
    fields = ["execution_id", "status", "skill_id", "timestamps/created_at", "timestamps/updated_at"]
    messages += [("InvocationResponse", each.model_dump(), fields) for each in received]
    for type_name, document, required in messages:
        assert paths(document, type_name) == [] and document["skill_id"] == next(iter(catalogue))
        assert all(paths(edited(document, path), type_name) == [f"/{path}"] for path in required)


@given(
    some.versions
    | some.semver
    | st.lists(st.sampled_from(["0", "12", "-1", "", "x", "١", "1\n"])).map(".".join)
)
def test_9_the_protocol_version_is_three_non_negative_integers(version):
    valid = re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", version)
    assert paths(descriptor("", protocol={"version": version})) == ([] if valid else ["/protocol/version"])


@quick
@given(st.just(1) | st.integers(2, 10**20), some.part, some.part)
def test_10_a_newer_major_is_refused_and_the_same_is_served(major, minor, patch):
    version, network = f"{major}.{minor}.{patch}", Network(home=[PUBLIC])
    network.on(HOME + "/run", state("completed", output="served"))
    with sdk.InvocationClient(**network.options) as client:
        try:
            outcome = client.invoke(descriptor(HOME, protocol={"version": version})).output
        except sdk.VersionIncompatibleError:
            outcome = "refused"
    expected = ("served", True, 1) if major == 1 else ("refused", False, 0)
    assert (outcome, sdk.is_compatible(version), len(network.seen)) == expected


def test_11_what_the_schema_accepts_the_typescript_types_accept(tmp_path, program):
    program("node")
    program("npm")
    install_npm_packages()
    types, cases = PROJECT / "schema/draft/schema.ts", []

    @given(some.messages)
    def collect(message):
        assert paths(message[1], message[0]) == []
        cases.append((types, *message))

    collect()
    control = (types, "SkillDescriptor", descriptor("", access="open"))
    assert typescript_verdicts(tmp_path, [*cases, control]) == [True] * len(cases) + [False]
