import asyncio
import inspect
import socket
import sys
import threading

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

import skill_sharing as sdk
from skill_sharing.server import ApiKeys, Call, CustomScheme, Identity, OAuth2Tokens, Provider, SkillError
from tests.sdk.support import WELL_KNOWN, serving, wait_until
from tests.support import PROJECT

KEYS = ApiKeys({"shop": "shop-key", "bank": "bank-key"})
SHOP, BANK, WRONG = ({"X-API-Key": key} for key in ("shop-key", "bank-key", "wrong"))
REVOKED = {"Authorization": "Bearer revoked"}
NEEDS_TOKEN = {"required_auth_type": "oauth2", "authorization_url": "https://a.example"}
TOKENS = {"full": Identity("shop", ["write"]), "limited": Identity("shop", "overwrite")}


def whoami(call: Call) -> str | None:
    return call.caller


def double(number: int) -> int:
    return number * 2


def request(skill_id, **inputs):
    return {"caller": {"id": "bank", "type": "service"}, "skill_id": skill_id, "inputs": inputs}


@pytest.fixture(scope="module")
def url():
    app = Provider("Test", database=":memory:", auth=KEYS, max_request_bytes=5000)
    oauth = OAuth2Tokens(TOKENS.get, authorization_url="https://a.example", token_url="https://a.example")

    async def signed(request):
        return "shop" if request.headers.get("X-Signature") == str(len(await request.body())) else None

    app.skill("open", access="public")(whoami)
    app.skill("double", access="public")(double)
    app.skill("metered", access="public", auth=ApiKeys({"shop": "shop-key"}, header="X-Meter"))(whoami)
    app.skill("restricted")(whoami)
    app.skill("allowed", allow=["shop"])(whoami)
    app.skill("private", access="private", allow=["shop"], type="task")(whoami)
    app.skill("oauth", auth=oauth, scopes=["write"])(whoami)
    app.skill("custom", auth=CustomScheme(signed, instructions="Send the body's length."))(whoami)
    app.skill("careless", auth=CustomScheme(lambda _: True, instructions=""))(whoami)
    with serving(app) as address:
        yield address


@pytest.fixture(scope="module")
def http(url):
    with httpx.Client(base_url=url, trust_env=False) as client:
        yield client


def sign(request, config):
    request.headers["X-Signature"] = str(len(request.content))


@pytest.mark.parametrize(
    ("skill_id", "auth", "outcome"),
    [
        ("open", None, None),
        ("metered", sdk.ApiKey("shop-key"), "shop"),
        ("restricted", sdk.ApiKey("bank-key"), "bank"),
        ("private", sdk.ApiKey("shop-key"), "shop"),
        ("oauth", sdk.BearerToken("full"), "shop"),
        ("custom", sdk.CustomAuth(sign), "shop"),
        ("metered", None, sdk.AuthRequiredError),
        ("restricted", sdk.ApiKey("wrong"), sdk.AuthRequiredError),
        ("oauth", sdk.BearerToken("wrong"), sdk.AuthRequiredError),
        ("custom", None, sdk.AuthRequiredError),
        ("allowed", sdk.ApiKey("bank-key"), sdk.PermissionDeniedError),
        ("oauth", sdk.BearerToken("limited"), sdk.PermissionDeniedError),
        ("private", sdk.ApiKey("bank-key"), sdk.SkillNotFoundError),
        ("careless", None, sdk.ProviderError),
    ],
)
def test_the_four_kinds_of_authentication(url, client, skill_id, auth, outcome):
    if isinstance(outcome, type):
        with pytest.raises(outcome):
            client.invoke(f"{url}/skills/{skill_id}", auth=auth)
    else:
        assert client.invoke(f"{url}/skills/{skill_id}", auth=auth).output == outcome


def test_client_credentials_against_our_provider(url, minimal, client):
    token_url = minimal.on("/token", {"access_token": "full"})
    auth = sdk.ClientCredentials(token_url, "me", "s3cret", method="client_secret_post")
    assert client.invoke(f"{url}/skills/oauth", auth=auth).output == "shop"
    assert b"client_secret=s3cret" in minimal.seen[0].body


@pytest.mark.parametrize("keys", [{"a": ""}, {"a": "same", "b": "same"}])
def test_keys_must_tell_callers_apart(keys):
    with pytest.raises(ValueError, match="of its own"):
        ApiKeys(keys)


@pytest.mark.parametrize("headers", [{}, WRONG, BANK, REVOKED, BANK | REVOKED])
def test_to_a_stranger_a_private_skill_looks_like_none(http, headers):
    def seen(method, path, **options):
        reply = http.request(method, path, headers=headers, **options)
        return (
            reply.status_code,
            reply.content,
            {key: value for key, value in reply.headers.items() if key != "date"},
        )

    for method, path in [("GET", "/skills/"), ("PUT", "/skills/"), ("GET", "/invoke/"), ("POST", "/invoke/")]:
        for body in ({"json": request("private")}, {"content": b"{"}, {"content": b" " * 6000}):
            assert seen(method, path + "private", **body) == seen(method, path + "missing", **body)
    execution = http.post("/invoke/private", json=request("private"), headers=SHOP).json()["execution_id"]
    for tail in ("", "/result"):
        assert seen("GET", f"/executions/{execution}{tail}") == seen("GET", f"/executions/missing{tail}")
    listing = http.get(WELL_KNOWN, params={"type": "task"}, headers=headers)
    is_invalid = headers in (WRONG, REVOKED, BANK | REVOKED)
    assert (listing.status_code, listing.json().get("skills")) == ((401, None) if is_invalid else (200, []))
    assert seen("GET", "/skills/private")[0] == (401 if is_invalid else 404)


@pytest.mark.parametrize(
    ("skill_id", "headers", "challenge", "details"),
    [
        ("restricted", {}, 'ApiKey realm="Test"', {"required_auth_type": "api_key", "header": "X-API-Key"}),
        ("custom", {}, 'Custom realm="Test"', {"required_auth_type": "custom"}),
        ("oauth", {}, 'Bearer realm="Test"', NEEDS_TOKEN),
        ("oauth", REVOKED, 'Bearer realm="Test", error="invalid_token"', NEEDS_TOKEN),
        (
            "oauth",
            {"Authorization": "Bearer limited"},
            None,
            {"required_scopes": ["write"], "granted_scopes": ["overwrite"]},
        ),
    ],
)
def test_refusals_carry_the_published_details(http, skill_id, headers, challenge, details):
    reply = http.post(f"/invoke/{skill_id}", json=request(skill_id), headers=headers)
    assert (reply.headers.get("WWW-Authenticate"), reply.json()["error"]["details"]) == (challenge, details)


@pytest.mark.parametrize(("access", "status"), [("private", 401), ("restricted", 200)])
def test_custom_credentials_are_refused_on_the_index_only_if_they_could_change_it(serve, access, status):
    def verify(request):
        return "shop" if request.headers.get("Authorization") == "Signed good" else None

    app = Provider("Test", database=":memory:", auth=CustomScheme(verify, instructions="Sign."))
    app.skill(access=access)(whoami)
    url = serve(app) + WELL_KNOWN
    replies = [
        httpx.get(url, headers={"Authorization": each}, trust_env=False) for each in ("Signed good", "bad")
    ]
    assert [each.status_code for each in replies] == [200, status]


def test_any_name_makes_a_realm(serve):
    app = Provider('店 "A"\r\n', database=":memory:", auth=KEYS)
    reply = httpx.get(serve(app) + WELL_KNOWN, headers=WRONG, trust_env=False)
    assert reply.headers["WWW-Authenticate"] == 'ApiKey realm="%E5%BA%97 %22A%22%0D%0A"'


def test_every_parameter_of_a_provider_is_documented():
    reference = (PROJECT / "docs/en/develop/reference/sdk.md").read_text(encoding="utf-8")
    table = reference.partition("| `Provider(name, ...)`")[2].partition("\n\n")[0]
    for name in inspect.signature(Provider).parameters:
        assert f" {name}: " in Provider.__doc__ and f"`{name}`" in table


@pytest.mark.parametrize("tail", ["", "/result"])
def test_only_its_caller_can_read_an_execution(http, tail):
    accepted = http.post("/invoke/restricted", json=request("restricted"), headers=SHOP)
    assert (accepted.status_code, accepted.json()["status"]) == (202, "accepted")
    place = accepted.headers["Location"] + tail
    assert wait_until(lambda: http.get(place, headers=SHOP).json().get("output")) == "shop"
    assert [http.get(place, headers=each).status_code for each in ({}, WRONG, BANK)] == [401, 401, 404]


def test_etags_differ_with_what_the_caller_may_see(http):
    tag = {"If-None-Match": http.get(WELL_KNOWN).headers["ETag"]}
    assert [http.get(WELL_KNOWN, headers=tag | each).status_code for each in ({}, SHOP)] == [304, 200]
    assert "private" in http.get(WELL_KNOWN, headers=SHOP).headers["Cache-Control"]


@pytest.mark.parametrize(
    ("options", "status", "path"),
    [
        ({"json": request("double")}, 400, "/inputs/number"),
        ({"json": request("double", number="2")}, 400, "/inputs/number"),
        ({"json": request("double", number=2, other=1)}, 400, "/inputs/other"),
        ({"json": {"skill_id": "double", "inputs": {"number": 2}}}, 400, "/caller"),
        ({"json": "{}"}, 400, ""),
        ({"content": b""}, 400, ""),
        ({"content": b"\xff"}, 400, ""),
        ({"content": b"[" * 4000}, 400, ""),
        ({"json": request("open")}, 404, None),
        ({"content": iter([b" " * 3000] * 2)}, 413, None),
        (
            {"content": b"{}", "headers": {"Origin": "https://a.example", "Content-Type": "text/plain"}},
            415,
            None,
        ),
    ],
)
def test_bad_requests_get_an_error_response(http, options, status, path):
    reply = http.post("/invoke/double", **options)
    error = sdk.parse(reply.content, sdk.ErrorResponse).error
    assert (reply.status_code, error.code) == (
        status,
        "SKILL_NOT_FOUND" if status == 404 else "VALIDATION_ERROR",
    )
    if path is not None:
        (detail,) = error.details
        assert (list(detail), detail["path"]) == (["path", "message", "expected", "actual"], path)


def test_a_request_that_never_ends_is_timed_out(url, monkeypatch):
    monkeypatch.setattr("skill_sharing.server.provider.REQUEST_SECONDS", 0.1)
    with socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=20) as connection:
        connection.sendall(b"POST /invoke/double HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{")
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("kind", ["plain", "async"])
@pytest.mark.parametrize(
    ("raised", "code"),
    [
        (SkillError("Sold out.", {"left": 0}, code="SOLD_OUT"), "SOLD_OUT"),
        (SkillError("s3cret", {"not json"}), "EXECUTION_FAILED"),
        (KeyError("s3cret"), "EXECUTION_FAILED"),
        (sdk.AuthRequiredError("s3cret"), "EXECUTION_FAILED"),
        (SystemExit("s3cret"), "EXECUTION_FAILED"),
        (StopIteration("s3cret"), "EXECUTION_FAILED"),
        (TimeoutError("s3cret"), "EXECUTION_FAILED"),
        (asyncio.CancelledError("s3cret"), "EXECUTION_FAILED"),
    ],
)
def test_only_a_skill_error_reaches_the_caller(serve, client, kind, raised, code):
    def fail():
        raise raised

    async def fail_later():
        fail()

    app = Provider("Test", database=":memory:")
    app.skill("fail")(fail if kind == "plain" else fail_later)
    with pytest.raises(sdk.ProviderError) as caught:
        client.invoke(serve(app) + "/skills/fail")
    assert caught.value.code == code and "s3cret" not in str(caught.value.to_json())


def test_executions_time_out(serve, client):
    app, stopped = Provider("Test", database=":memory:"), []

    @app.skill(timeout=0.3)
    async def sleep():
        try:
            await asyncio.sleep(60)
        finally:
            stopped.append("async")

    @app.skill
    def watch(call: Call):
        stopped.append("plain" if call.cancelled.wait(30) else "never")

    url = serve(app)
    for name, context in (("sleep", {"timeout_ms": sys.maxsize}), ("watch", {"timeout_ms": 300})):
        with pytest.raises(sdk.InvocationTimeoutError, match="within 300 ms") as caught:
            client.invoke(f"{url}/skills/{name}", context=context, timeout=20)
        assert caught.value.response.status == "timeout"
        assert caught.value.details == {"timeout_ms": 300, "execution_id": caught.value.execution_id}
    wait_until(lambda: stopped == ["async", "plain"])


def test_the_queue_is_bounded_and_an_overdue_function_keeps_its_worker(serve, client):
    app, release, started = Provider("Test", database=":memory:", workers=1, queue=1), threading.Event(), []

    @app.skill
    def hold(name: str):
        started.append(name)
        release.wait(30)

    url = serve(app)
    skill = url + "/skills/hold"
    for name, cause in (("overdue", "may have had its effect"), ("expired", "did not run")):
        with pytest.raises(sdk.InvocationTimeoutError, match=cause):
            client.invoke(skill, {"name": name}, context={"timeout_ms": 300})
    waiting = [client.start(skill, {"name": name}).execution_id for name in ("first", "second")]
    with pytest.raises(sdk.EndpointUnreachableError) as caught:
        client.invoke(skill, {"name": "refused"}, timeout=0.99)
    assert (caught.value.status, caught.value.retry_after, caught.value.may_have_run) == (503, 1, False)
    assert httpx.get(f"{url}/executions/{waiting[0]}/result", trust_env=False).status_code == 202
    release.set()
    client.resume(skill, waiting[1])
    assert started == ["overdue", "first", "second"]


def test_a_mounted_provider_and_one_behind_a_proxy_name_their_own_urls(serve, client, discovery):
    inner, proxied = (
        Provider("A", database=":memory:"),
        Provider("B", database=":memory:", base_url="https://b.example/x/"),
    )
    for app in (inner, proxied):
        app.skill(double)
    url = serve(Starlette(routes=[Mount("/v1", inner)]))
    assert client.invoke(discovery.discover(url + "/v1").skill("double"), {"number": 2}).output == 4
    (reference,) = discovery.discover(serve(proxied), descriptors=False).references
    assert reference.entry.descriptor_url == "https://b.example/x/skills/double"
