"""The address guards, on a mock transport and resolver only."""

import asyncio

import httpx
import pytest

from skill_sharing import (
    ApiKey,
    BearerToken,
    ClientCredentials,
    CustomAuth,
    DiscoveryClient,
    EndpointUnreachableError,
    InvocationClient,
    Skill,
    UnsafeRequestError,
)
from skill_sharing.server import Registry
from tests.sdk.network import PUBLIC, Network
from tests.sdk.support import WELL_KNOWN, descriptor, entry, index, state

HOME = "https://home.example"
INWARD = [
    *(
        "127.0.0.1",
        "127.9.9.9",
        "0.0.0.0",
        "10.0.0.1",
        "172.16.0.1",
        "192.168.1.1",
        "100.64.0.1",
        "169.254.7.7",
    ),
    *("224.0.0.1", "255.255.255.255", "::1", "::", "fd00::1", "fe80::1", "fec0::1", "ff02::1"),
    *("::ffff:127.0.0.1", "::ffff:10.0.0.1", "::ffff:169.254.7.7", "::10.0.0.1", "::ffff:0:10.0.0.1"),
    *("64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:7f00:1::", "2001::1"),
]
DONE = state("completed", output=1)


def invoke(network, target, **options):
    with InvocationClient(**network.options) as client:
        return client.invoke(target, **options)


@pytest.mark.parametrize("address", INWARD)
def test_a_public_document_cannot_lead_inward_by_address_or_name(address):
    network = Network(home=[PUBLIC], inner=[address], mixed=[PUBLIC, address])
    hosts = [f"[{address}]" if ":" in address else address, "inner.example", "mixed.example"]
    network.on(HOME + WELL_KNOWN, index(*(entry(f"http://{host}/skill", id=host) for host in hosts)))
    with DiscoveryClient(**network.options) as client:
        assert [type(each.error) for each in client.discover(HOME).failures] == [UnsafeRequestError] * 3
    assert len(network.seen) == 1


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "127.1", "localhost", "localhost."])
def test_other_spellings_are_judged_by_what_they_resolve_to(host):
    network = Network(home=[PUBLIC])
    network.hosts[host] = ["127.0.0.1"]
    with pytest.raises(UnsafeRequestError):
        invoke(network, network.on(HOME + "/skill", descriptor(f"http://{host}")))
    assert network.contacted == {PUBLIC}


@pytest.mark.parametrize("field", ["url", "status_url", "result_url"])
def test_each_url_of_a_descriptor_is_guarded(field):
    network = Network(home=[PUBLIC])
    network.on(HOME + "/run", state("accepted"))
    network.on(HOME + "/status/e1", state("completed"))
    with pytest.raises(UnsafeRequestError):
        invoke(network, network.on(HOME + "/skill", descriptor(HOME, {field: "http://10.0.0.1/x"})))
    assert network.contacted == {PUBLIC}


@pytest.mark.parametrize(
    "reply",
    [
        httpx.Response(302, headers={"Location": "http://10.0.0.1/"}),
        {"skills": [], "next": "http://10.0.0.1/"},
    ],
)
def test_redirects_and_next_pages_are_guarded(reply):
    network = Network(home=[PUBLIC])
    network.on(HOME + "/skills", reply)
    with DiscoveryClient(**network.options) as client, pytest.raises(UnsafeRequestError):
        client.search(HOME)
    assert network.contacted == {PUBLIC}


def test_a_local_list_does_not_vouch_for_the_public_descriptors_in_it():
    network = Network(home=[PUBLIC], local=["127.0.0.1"])
    network.on(
        "http://local.example/skills",
        [entry(network.on(HOME + "/skill", descriptor("http://local.example")))],
    )
    with DiscoveryClient(**network.options) as client:
        skill = client.search("http://local.example").skill("echo")
    with pytest.raises(UnsafeRequestError):
        invoke(network, skill)


def test_a_name_that_is_rebound_cannot_lead_inward(monkeypatch):
    monkeypatch.setattr("skill_sharing.client.connections._DNS_SECONDS", 0)
    answers = iter([[PUBLIC]])
    network = Network(home=lambda: next(answers, ["127.0.0.1"]))
    with pytest.raises(UnsafeRequestError):
        invoke(network, network.on(HOME + "/skill", descriptor(HOME)))
    (request,) = network.seen
    assert (request.url.host, request.headers["host"]) == (PUBLIC, "home.example")
    assert request.extensions["sni_hostname"] == "home.example"


def test_a_304_from_a_rebound_name_does_not_make_a_cached_document_local(monkeypatch):
    monkeypatch.setattr("skill_sharing.client.connections._DNS_SECONDS", 0)
    network = Network(home=[PUBLIC])
    url = network.on(
        HOME + "/skill", httpx.Response(200, json=descriptor("http://127.0.0.1"), headers={"ETag": "1"})
    )
    with DiscoveryClient(**network.options) as client:
        client.fetch(url)
        network.hosts["home.example"] = ["127.0.0.1"]
        network.on(url, httpx.Response(304))
        with pytest.raises(UnsafeRequestError):
            invoke(network, client.fetch(url))


@pytest.mark.parametrize(
    ("source", "target", "allowed"),
    [
        ("10.0.0.1", "10.0.0.2", True),
        ("10.0.0.1", "127.0.0.1", False),
        ("10.0.0.1", "169.254.7.7", False),
        ("127.0.0.1", "10.0.0.2", True),
        ("127.0.0.1", "169.254.7.7", False),
        (PUBLIC, "2001:db8::1", True),
    ],
)
def test_where_other_documents_may_lead(source, target, allowed):
    network = Network(home=[source], target=[target])
    network.on(HOME + WELL_KNOWN, index(entry(network.on("https://target.example/skill", descriptor("")))))
    with DiscoveryClient(**network.options) as client:
        assert bool(client.discover(HOME).skills) == allowed == (target in network.contacted)


def test_a_descriptor_of_unknown_origin_is_a_strangers_until_vouched_for():
    network = Network()
    network.on("http://10.0.0.1/run", DONE)
    with pytest.raises(UnsafeRequestError, match="trusted"):
        invoke(network, descriptor("http://10.0.0.1"))
    assert invoke(network, Skill.trusted(descriptor("http://10.0.0.1"))).output == 1


@pytest.mark.parametrize("address", [PUBLIC, "10.0.0.1"])
@pytest.mark.parametrize(
    ("base", "auth"),
    [
        ("http://home.example", ApiKey("s3cret")),
        ("http://home.example", BearerToken("s3cret")),
        ("http://home.example", CustomAuth(credentials={"pin": "s3cret"})),
        (HOME, ClientCredentials("http://home.example/token", "me", "s3cret")),
    ],
)
def test_no_credentials_travel_over_plain_http(address, base, auth):
    network = Network(home=[address])
    with pytest.raises(UnsafeRequestError, match="plain HTTP"):
        invoke(network, Skill.trusted(descriptor(base, access="restricted")), auth=auth)
    with DiscoveryClient(**network.options) as client, pytest.raises(UnsafeRequestError, match="plain HTTP"):
        client.discover(base, auth=auth)
    assert not network.seen


def test_failed_connections_are_retried_and_each_address_is_tried():
    def answer(request):
        if len(network.seen) < 4:
            raise httpx.ConnectError("refused")
        return DONE

    network = Network(home=[PUBLIC, "203.0.113.11"])
    network.on(HOME + "/run", answer)
    assert invoke(network, descriptor(HOME)).output == 1
    assert len(network.contacted) == 2
    with pytest.raises(EndpointUnreachableError, match="cannot be resolved") as caught:
        invoke(network, descriptor("https://nowhere.example"))
    assert not caught.value.may_have_run


def test_the_registry_is_guarded_too():
    network = Network(home=[PUBLIC], inner=["10.0.0.1"])
    inner = entry(network.on("http://inner.example/skill", descriptor("", id="inner")), id="inner")
    network.on(HOME + WELL_KNOWN, index(inner, entry(network.on(HOME + "/skill", descriptor(HOME)))))

    async def listed():
        registry = Registry([HOME], database=":memory:", **network.options)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(registry)) as http:
            page = (await http.get("http://registry.example/skills")).json()
        await registry.stop()
        return page["skills"]

    assert [each["id"] for each in asyncio.run(listed())] == ["echo"]
    assert network.contacted == {PUBLIC}
