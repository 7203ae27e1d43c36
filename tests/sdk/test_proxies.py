"""The clients through a forward proxy. It takes every name to one server of ours on loopback."""

import base64
import ssl
from contextlib import nullcontext

import pytest

import skill_sharing as sdk
from skill_sharing.server import ApiKeys, Provider
from tests.sdk.network import Network
from tests.sdk.proxy import proxy_to
from tests.sdk.support import descriptor, state

KEY = sdk.ApiKey("s3cret")


def no_lookup(host):
    raise AssertionError(f"{host} was looked up")


@pytest.fixture
def proxy(minimal):
    with proxy_to(minimal.server_port) as server:
        yield server


def test_the_proxy_gets_the_name_and_its_own_password(minimal, proxy):
    minimal.on("/skill", descriptor("http://shop.example"))
    minimal.on("/run", state("completed", output=1))
    with sdk.InvocationClient(proxy=proxy.url.replace("//", "//me:pw@"), resolver=no_lookup) as client:
        assert client.invoke("http://shop.example/skill").output == 1
    assert [path for _, path, _ in proxy.seen] == ["http://shop.example/skill", "http://shop.example/run"]
    assert proxy.seen[0][2]["Proxy-Authorization"] == "Basic " + base64.b64encode(b"me:pw").decode()


def test_https_goes_through_a_tunnel_and_its_certificate_is_checked(serve, certificate):
    app = Provider("Secure", database=":memory:", auth=ApiKeys({"me": "s3cret"}))
    app.skill("one")(lambda: 1)
    port = int(serve(app, **certificate).rpartition(":")[2])
    trust = ssl.create_default_context(cafile=certificate["ssl_certfile"])
    with proxy_to(port) as proxy, sdk.InvocationClient(proxy=proxy.url, verify=trust) as client:
        assert client.invoke("https://right.example/skills/one", auth=KEY).output == 1
        with pytest.raises(sdk.EndpointUnreachableError, match="CERTIFICATE_VERIFY_FAILED"):
            client.invoke("https://wrong.example/skills/one", auth=KEY)
    assert {method for method, *_ in proxy.seen} == {"CONNECT"}


def test_a_tunnel_that_the_proxy_denies_ran_nothing():
    with (
        proxy_to(None, 403) as proxy,
        sdk.InvocationClient(proxy=proxy.url.replace("//", "//me:s3cret@")) as client,
        pytest.raises(sdk.EndpointUnreachableError, match=r"through the proxy .*403") as caught,
    ):
        client.invoke(descriptor("https://shop.example"))
    assert not caught.value.may_have_run and "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "[::1]", "10.0.0.1", "LocalHost.", "a.localhost", "2130706433", "0x7f.1"]
)
def test_an_address_that_needs_no_lookup_is_still_checked(host):
    network = Network()
    url = network.on("https://shop.example/skill", descriptor(f"http://{host}"))
    with (
        sdk.InvocationClient(proxy="http://proxy.example", **network.options) as client,
        pytest.raises(sdk.UnsafeRequestError, match="address"),
    ):
        client.invoke(url)
    assert network.contacted == {"shop.example"}


@pytest.mark.parametrize(
    ("proxy_host", "host", "is_sent"),
    [
        ("localhost", "localhost", True),
        ("proxy.example", "localhost", False),
        ("localhost", "shop.example", False),
    ],
)
def test_credentials_cross_no_network_in_the_clear(proxy_host, host, is_sent):
    network = Network()
    url = network.on(f"http://{host}/skill", descriptor(""))
    with (
        sdk.DiscoveryClient(proxy=f"http://{proxy_host}", **network.options) as client,
        nullcontext() if is_sent else pytest.raises(sdk.UnsafeRequestError, match="plain HTTP"),
    ):
        client.fetch(url, auth=KEY)
    assert bool(network.seen) == is_sent


def test_only_a_proxy_that_is_chosen_is_used(minimal, proxy, command, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert command("discover", minimal.skill()).exit_code == 0 and not proxy.seen
    monkeypatch.setenv("SKILL_SHARING_PROXY", proxy.url)
    assert command("discover", minimal.skill()).exit_code == 0 and len(proxy.seen) == 1
    done = command("invoke", minimal.skill(), "--proxy", "ftp://me:s3cret@proxy.example")
    assert done.exit_code == 2 and "http or https" in done.stderr and "s3cret" not in done.stderr
