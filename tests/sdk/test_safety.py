"""Hostile descriptors and replies, from servers on loopback."""

import gzip
import json
import logging
import ssl
import time
import traceback
import tracemalloc
from itertools import chain, repeat

import pytest

import skill_sharing as sdk
from skill_sharing.server import ApiKeys, Provider
from tests.sdk.support import WELL_KNOWN, descriptor, entry, error, index, parameter, state

SECRET = "s3cret-value"
KEY, KEYED = sdk.ApiKey(SECRET), {"type": "api_key"}
DONE = state("completed", output=1)


def keys(server):
    return [each.headers["X-API-Key"] for each in server.seen]


def redirect(url):
    return 307, b"", {"Location": url}


def test_credentials_go_to_the_endpoints_origin_alone(minimal, elsewhere, client):
    minimal.on("/run", (202, state("accepted")))
    elsewhere.on("/status/e1", state("completed"))
    minimal.on("/result/e1", redirect(elsewhere.on("/moved", DONE)))
    document = descriptor(minimal.url, {"status_url": elsewhere.url + "/status"}, auth=KEYED)
    assert client.invoke(elsewhere.on("/skill", document), auth=KEY).output == 1
    assert (keys(minimal), keys(elsewhere)) == ([SECRET] * 2, [None] * 3)


def test_an_invocation_or_a_token_request_follows_no_redirect_elsewhere(minimal, elsewhere, client):
    minimal.on("/run", redirect(elsewhere.url))
    for auth in (KEY, sdk.ClientCredentials(minimal.url + "/run", "me", SECRET)):
        with pytest.raises(sdk.InvalidReplyError, match="redirect"):
            client.invoke(minimal.skill(auth=KEYED), auth=auth)
    assert not elsewhere.seen


def test_discovery_credentials_stay_at_the_origin_asked(minimal, elsewhere, discovery):
    minimal.on(
        WELL_KNOWN,
        redirect(minimal.on("/index", index(entry(elsewhere.on("/skill", redirect(minimal.skill())))))),
    )
    assert discovery.discover(minimal.url, auth=KEY).skills
    assert (keys(minimal), keys(elsewhere)) == ([SECRET, SECRET, None], [None])


def test_an_open_skill_gets_no_credentials(minimal, client):
    minimal.on("/run", DONE)
    client.invoke(minimal.skill(), auth=sdk.CustomAuth(lambda *_: 1 / 0, credentials={"pin": SECRET}))
    assert SECRET.encode() not in minimal.seen[-1].body


@pytest.mark.parametrize(
    "reply",
    [
        (401, error("AUTH_REQUIRED", f"Bad key {SECRET}", details={SECRET: [SECRET]})),
        state("failed", **error(SECRET, SECRET)),
        state(SECRET),
        lambda _: iter([f"HTTP/1.1 {SECRET}\r\n\r\n".encode()]),
    ],
)
@pytest.mark.parametrize(
    "auth",
    [
        KEY,
        sdk.BearerToken(SECRET),
        sdk.CustomAuth(credentials={"login": {"pin": SECRET}}),
        sdk.CustomAuth(lambda request, _: setattr(request, "url", request.url.copy_add_param("key", SECRET))),
    ],
)
def test_credentials_appear_in_no_log_error_or_repr(minimal, client, caplog, reply, auth):
    caplog.set_level(logging.INFO)
    minimal.on("/run", reply)
    with pytest.raises(sdk.SkillSharingError) as caught:
        client.invoke(minimal.skill(auth=KEYED), auth=auth)
    shown = [
        caplog.text,
        *traceback.format_exception(caught.value),
        *map(repr, (caught.value, vars(caught.value), auth)),
    ]
    assert SECRET not in "".join(shown)


def test_debug_logs_and_discovery_results_hold_no_credentials(minimal, discovery, caplog):
    caplog.set_level(logging.DEBUG)
    minimal.on(WELL_KNOWN, index(entry(minimal.skill())))
    assert SECRET not in repr(discovery.discover(minimal.url, auth=KEY)) + caplog.text
    with pytest.raises(sdk.UnsafeRequestError) as caught:
        discovery.discover(minimal.url.replace("//", f"//me:{SECRET}@"))
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("header", "key", "content_type"),
    [
        ("X-Key: 1\r\nX-Evil", SECRET, None),
        ("Host", SECRET, None),
        ("transfer-encoding", SECRET, None),
        ("X-Kéy", SECRET, None),
        ("X-Key", f"{SECRET}\r\nX-Evil: 1", None),
        ("X-Key", f"{SECRET}é", None),
        ("X-Key", SECRET, "application/json;\r\nX-Evil: 1"),
    ],
)
def test_headers_cannot_be_injected(minimal, client, header, key, content_type):
    with pytest.raises(sdk.UnsafeRequestError) as caught:
        client.invoke(
            minimal.skill({"content_type": content_type}, auth=KEYED | {"header": header}),
            auth=sdk.ApiKey(key),
        )
    assert SECRET not in str(caught.value) and not minimal.requests("/run")


@pytest.mark.parametrize(
    ("execution_id", "segment"),
    [("../a?b#c", "..%2Fa%3Fb%23c"), ("..", "%2E%2E"), ("é %2F\r\n", "%C3%A9%20%252F%0D%0A")],
)
@pytest.mark.parametrize("template", ["/status/{execution_id}", "/status"])
def test_execution_ids_are_percent_encoded(minimal, client, execution_id, segment, template):
    minimal.on("/run", (202, state("accepted", execution_id)))
    minimal.on(f"/status/{segment}", state("completed", execution_id, output=1))
    assert client.invoke(minimal.skill({"status_url": template})).output == 1


@pytest.mark.parametrize("keyword", ["$ref", "$dynamicRef", "$schema"])
def test_a_reference_is_never_fetched(minimal, elsewhere, client, tmp_path, caplog, keyword):
    (tmp_path / "never.json").write_text("false")
    minimal.on("/run", DONE)
    targets = {"a": elsewhere.on("/never.json", False), "b": (tmp_path / "never.json").as_uri()}
    inputs = [parameter(name, schema={keyword: target}) for name, target in targets.items()]
    assert client.invoke(minimal.skill(inputs=inputs), {"a": "", "b": ""}).output == 1
    assert not elsewhere.seen and "is not checked" in caplog.text


def test_no_schema_can_hang_the_client(minimal, client):
    def call(schema, text):
        return client.invoke(minimal.skill(inputs=[parameter("a", schema=schema)]), {"a": text})

    minimal.on("/run", DONE)
    with pytest.raises(sdk.ValidationError, match="Expected a match"):
        call({"pattern": "^(a+)+$"}, "a" * 5000 + "!")
    with pytest.raises(sdk.ValidationError, match="within the limit of 2 s"):
        call({"pattern": "(?=[ab]*c)a"}, "a" * 900_000)
    assert call({"pattern": "^(?=.*b)\\p{L}+$"}, "ab").output == 1
    assert call({"$ref": "#"}, "endless").output == 1


def test_a_compression_bomb_is_not_unpacked(minimal, discovery):
    packed = {"Content-Encoding": "gzip"}
    assert discovery.fetch(
        minimal.on("/small", (200, gzip.compress(json.dumps(descriptor("")).encode()), packed))
    )
    url = minimal.on("/bomb", (200, gzip.compress(bytes(50_000_000), 1), packed))
    tracemalloc.start()
    with (
        sdk.DiscoveryClient(max_reply_bytes=10**6) as small,
        pytest.raises(sdk.InvalidReplyError, match="over the limit"),
    ):
        small.fetch(url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda _: chain([b"HTTP/1.1 200 OK\r\n\r\n"], repeat(b" " * 65536)), "over the limit"),
        ((200, b"[" * 100_000), "100 levels"),
        (descriptor("", description="a" * 2**20), "descriptor .* over the limit"),
        ((200, b"plain", {"Content-Encoding": "gzip"}), "decompressed"),
        (redirect("/skill"), "redirects"),
    ],
)
def test_replies_past_a_limit(minimal, discovery, reply, cause):
    with pytest.raises(sdk.InvalidReplyError, match=cause):
        discovery.fetch(minimal.on("/skill", reply))


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_reply_that_drips_meets_the_deadline(minimal, client, discovery, monkeypatch, start):
    def drip(_):
        yield start
        while True:
            time.sleep(0.02)
            yield b"a"

    skill = discovery.fetch(minimal.skill())
    url = minimal.on("/run", drip)
    with pytest.raises(sdk.InvocationTimeoutError) as caught:
        client.invoke(skill, timeout=0.3)
    assert caught.value.may_have_run
    for module in ("http", "documents"):
        monkeypatch.setattr(f"skill_sharing.client.{module}.GET_SECONDS", 0.2)
    with pytest.raises(sdk.InvocationTimeoutError):
        discovery.fetch(url)


def test_each_name_gets_its_own_certificate_check(serve, certificate):
    app = Provider("Secure", database=":memory:", auth=ApiKeys({"me": SECRET}))
    app.skill("one")(lambda: 1)
    port = serve(app, **certificate).rpartition(":")[2]
    trust = ssl.create_default_context(cafile=certificate["ssl_certfile"])
    with sdk.InvocationClient(verify=trust, resolver=lambda _: ["127.0.0.1"]) as client:
        assert client.invoke(f"https://right.example:{port}/skills/one", auth=KEY).output == 1
        with pytest.raises(sdk.EndpointUnreachableError, match="CERTIFICATE_VERIFY_FAILED"):
            client.invoke(f"https://wrong.example:{port}/skills/one", auth=KEY)


def test_floods_of_faults_are_cut_short(minimal, discovery):
    minimal.on(WELL_KNOWN, index(*[0] * 10_001))
    with pytest.raises(sdk.InvalidReplyError, match="10,000 entries"):
        discovery.discover(minimal.url)
    with pytest.raises(sdk.ValidationError) as caught:
        discovery.fetch(minimal.skill(tags=[0] * 5000))
    assert len(caught.value.violations) == 1000
    with pytest.raises(sdk.ValidationError, match="too large to say where"):
        discovery.fetch(minimal.skill(tags=[0] * 60_000))
