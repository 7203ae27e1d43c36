import asyncio
import base64
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from itertools import count, pairwise

import pytest

import skill_sharing as sdk
from tests.sdk.support import HTML, error, parameter, state

ACCEPTED, DONE = (202, state("accepted")), state("completed", output=1)
BUSY = (503, error("ENDPOINT_UNREACHABLE"))
OAUTH = {
    "type": "oauth2",
    "oauth2": {"authorization_url": "/authorize", "token_url": "/theirs", "scopes": {}},
}
CODES = [
    (400, "VALIDATION_ERROR", sdk.ValidationError),
    (401, "AUTH_REQUIRED", sdk.AuthRequiredError),
    (403, "PERMISSION_DENIED", sdk.PermissionDeniedError),
    (404, "SKILL_NOT_FOUND", sdk.SkillNotFoundError),
    (408, "INVOCATION_TIMEOUT", sdk.InvocationTimeoutError),
    (504, "INVOCATION_TIMEOUT", sdk.InvocationTimeoutError),
    (502, "ENDPOINT_UNREACHABLE", sdk.EndpointUnreachableError),
    (503, "ENDPOINT_UNREACHABLE", sdk.EndpointUnreachableError),
    (422, "VERSION_INCOMPATIBLE", sdk.VersionIncompatibleError),
    (500, "PROVIDER_ERROR", sdk.ProviderError),
    (429, "PROVIDER_ERROR", sdk.ProviderError),
]


def failure(client, *arguments, **options):
    with pytest.raises(sdk.SkillSharingError) as caught:
        client.invoke(*arguments, **options)
    return caught.value


def gaps(requests):
    return [later.at - earlier.at for earlier, later in pairwise(requests)]


@pytest.mark.parametrize(("status", "code", "kind"), CODES)
@pytest.mark.parametrize("html", [False, True])
def test_each_error_has_its_exception_and_only_a_refusal_is_sent_again(
    minimal, client, status, code, kind, html
):
    hint = {"suggested_delay_ms": 1, "max_attempts": 3}
    minimal.on("/run", (status, *HTML) if html else (status, error(code, details={"a": 1}, retry=hint)))
    caught = failure(client, minimal.skill())
    if html and status == 422:
        kind, code = sdk.ValidationError, "VALIDATION_ERROR"
    assert (type(caught), caught.code, caught.status) == (kind, code, status)
    assert caught.may_have_run == (html or status in (408, 500, 502, 504))
    assert caught.retryable == (status in (408, 429, 502, 503, 504))
    assert len(minimal.requests("/run")) == (3 if status in (429, 503) and not html else 1)
    if not html:
        assert (caught.message, caught.details, caught.retry.model_dump()) == ("Refused.", {"a": 1}, hint)


@pytest.mark.parametrize("method", ["POST", "GET"])
@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (lambda _: iter([]), sdk.EndpointUnreachableError),
        (lambda _: iter([b"HTTP/1.1 202 OK\r\nContent-Length: 99\r\n\r\n{"]), sdk.EndpointUnreachableError),
        ((202, b'{"execution_id": "e'), sdk.InvalidReplyError),
        ((200, *HTML), sdk.InvalidReplyError),
        ((303, b"", {"Location": "/run"}), sdk.InvalidReplyError),
        ((503, b"", {"Retry-After": "0"}), sdk.EndpointUnreachableError),
        ((503, {"message": "no healthy upstream"}), sdk.EndpointUnreachableError),
        ((503, error("ServiceUnavailable")), sdk.EndpointUnreachableError),
        ((503, error("ENDPOINT_UNREACHABLE", details={"execution_id": "e1"})), sdk.EndpointUnreachableError),
        ((202, {"status": "accepted"}), sdk.ValidationError),
        ((503, state("failed", **error("ENDPOINT_UNREACHABLE"))), sdk.EndpointUnreachableError),
        ((503, {"execution_id": "e1"}), sdk.EndpointUnreachableError),
        ((503, error("EXECUTION_TIMEOUT")), sdk.InvocationTimeoutError),
        (state("failed"), sdk.ProviderError),
        (error("PERMISSION_DENIED"), sdk.PermissionDeniedError),
    ],
)
def test_a_request_that_may_have_arrived_is_sent_once(minimal, client, method, reply, kind):
    minimal.on("/run", reply)
    caught = failure(client, minimal.skill({"method": method}))
    assert (type(caught), caught.may_have_run, len(minimal.requests("/run"))) == (kind, True, 1)


def test_retry_delays_double(minimal, client):
    minimal.on("/run", *[BUSY] * 3, DONE)
    assert client.invoke(minimal.skill({"retry": {"max_attempts": 4, "backoff_ms": 40}})).output == 1
    assert all(
        gap >= least for gap, least in zip(gaps(minimal.requests("/run")), (0.04, 0.08, 0.16), strict=True)
    )


def test_retry_after_is_honoured_on_refusals_and_polls(minimal, client):
    wait = {"Retry-After": "0.2"}
    minimal.on("/run", (*BUSY, wait), (*ACCEPTED, wait))
    minimal.on("/status/e1", (429, b"", wait), (200, state("running"), wait), DONE)
    assert client.invoke(minimal.skill()).output == 1
    assert min(gaps(minimal.seen[1:])) >= 0.2


@pytest.mark.parametrize("header", [lambda: "3600", lambda: formatdate(time.time() + 3600, usegmt=True)])
def test_a_wait_beyond_the_deadline_is_handed_to_the_caller(minimal, client, header):
    minimal.on("/run", (*BUSY, {"Retry-After": header()}))
    assert failure(client, minimal.skill()).retry_after == pytest.approx(3600, abs=60)
    assert len(minimal.requests("/run")) == 1


@pytest.mark.parametrize("number", [-1, 0, 1e300, 10**400])
def test_absurd_numbers_in_a_descriptor(minimal, client, number):
    minimal.on("/run", BUSY)
    url = minimal.skill({"timeout_ms": number, "retry": {"max_attempts": number, "backoff_ms": number}})
    assert isinstance(failure(client, url), sdk.EndpointUnreachableError)


def test_polling_outlasts_faults_and_reports_progress_in_the_callers_thread(minimal, client):
    minimal.on("/run", ACCEPTED)
    minimal.on("/status/e1", state("running"), (502, *HTML), lambda _: iter([]), state("running"), DONE)
    progress = []
    client.invoke(
        minimal.skill(), on_progress=lambda each: progress.append((each.status, threading.get_ident()))
    )
    assert progress == [(status, threading.get_ident()) for status in ("accepted", "running", "completed")]
    assert len(minimal.requests("/run")) == 1


def test_one_deadline_covers_the_polling_and_the_execution_can_be_resumed(minimal, client, discovery):
    minimal.on("/run", ACCEPTED)
    minimal.on("/status/e1", state("running"))
    skill = discovery.fetch(minimal.skill())
    caught = failure(client, skill, timeout=0.7)
    assert (type(caught), caught.execution_id) == (sdk.InvocationTimeoutError, "e1")
    assert len(minimal.requests("/status/e1")) < 12
    minimal.on("/status/e1", DONE)
    assert client.resume(skill, caught.execution_id).output == 1
    assert len(minimal.requests("/run")) == 1


def test_the_descriptors_timeout_is_the_default_deadline(minimal, client, monkeypatch):
    monkeypatch.setattr("skill_sharing.client.invocation.GRACE_SECONDS", 0)
    minimal.on("/run", ACCEPTED)
    minimal.on("/status/e1", state("running"))
    assert "within 0.2 s" in str(failure(client, minimal.skill({"timeout_ms": 200})))


@pytest.mark.parametrize(
    ("endpoint", "cause"), [({"status_url": None, "result_url": None}, "no URL"), ({}, "another execution")]
)
def test_an_execution_that_cannot_be_followed(minimal, client, endpoint, cause):
    minimal.on("/run", ACCEPTED)
    minimal.on("/status/e1", state("completed", "e2", output="someone else's"))
    caught = failure(client, minimal.skill(endpoint))
    assert cause in str(caught) and caught.execution_id == "e1"


def test_inputs_are_checked_before_anything_is_sent(minimal, client):
    inputs = [
        parameter("text"),
        parameter("count", "integer"),
        parameter("code", schema={"pattern": "^[a-z]+$"}),
        parameter(
            "tags", "array", schema={"items": {"$ref": "#/$defs/tag"}, "$defs": {"tag": {"maxLength": 2}}}
        ),
        parameter("note", required=False, default=None),
        parameter("unit", required=False),
    ]
    values = {"count": True, "code": "abc\n", "tags": ["ok", "long"], "note": None, "unit": None, "typo": 1}
    paths = {each.path for each in failure(client, minimal.skill(inputs=inputs), values).violations}
    assert paths == {f"/inputs/{name}" for name in ("text", "count", "code", "tags/1", "unit", "typo")}
    assert "not a number" in str(failure(client, minimal.skill(), {"a": float("nan")}))
    assert not minimal.requests("/run")


def test_a_wrong_output_is_an_error_that_still_holds_it(minimal, client):
    minimal.on("/run", DONE)
    caught = failure(
        client, minimal.skill(output={"content_type": "application/json", "schema": {"type": "string"}})
    )
    assert (caught.violations[0].path, caught.response.output, caught.may_have_run) == ("/output", 1, True)


def test_a_descriptor_that_was_made_invalid_is_not_invoked(minimal, client, discovery):
    skill = discovery.fetch(minimal.skill())
    skill.descriptor.inputs.append(None)
    assert failure(client, skill).violations[0].path.startswith("/inputs/")


def issue_tokens(server, **fields):
    numbers = count(1)
    url = server.on(
        "/token", lambda _: {"access_token": f"token-{next(numbers)}", "token_type": "Bearer"} | fields
    )
    return sdk.ClientCredentials(url, "me", "s3cret", scopes=["a", "b"])


def test_one_token_serves_many_calls_and_comes_from_the_callers_url(minimal, elsewhere, client):
    minimal.on("/run", DONE)
    auth, url = issue_tokens(elsewhere, expires_in=3600), minimal.skill(auth=OAUTH)
    with ThreadPoolExecutor(5) as threads:
        assert list(threads.map(lambda _: client.invoke(url, auth=auth).output, range(5))) == [1] * 5
    (asked,) = elsewhere.seen
    assert asked.body == b"grant_type=client_credentials&scope=a+b"
    assert asked.headers["Authorization"] == "Basic " + base64.b64encode(b"me:s3cret").decode()
    assert {(each.path, each.headers["Authorization"]) for each in minimal.seen} == {
        ("/skill", None),
        ("/run", "Bearer token-1"),
    }


@pytest.mark.parametrize(("lifetime", "polls"), [({"expires_in": "0"}, [DONE]), ({}, [(401, b""), DONE])])
def test_a_token_is_renewed_when_it_expires_or_is_refused(minimal, client, lifetime, polls):
    minimal.on("/run", ACCEPTED)
    minimal.on("/status/e1", *polls)
    assert client.invoke(minimal.skill(auth=OAUTH), auth=issue_tokens(minimal, **lifetime)).output == 1
    assert minimal.seen[-1].headers["Authorization"] == "Bearer token-2"


def test_a_gateways_401_is_not_repeated_but_the_next_has_a_new_token(minimal, client):
    minimal.on("/run", (401, b""), DONE)
    auth, url = issue_tokens(minimal), minimal.skill(auth=OAUTH)
    assert isinstance(failure(client, url, auth=auth), sdk.AuthRequiredError)
    client.invoke(url, auth=auth)
    assert [each.headers["Authorization"] for each in minimal.requests("/run")] == [
        "Bearer token-1",
        "Bearer token-2",
    ]


def test_wrong_client_credentials(minimal, client):
    auth = sdk.ClientCredentials(
        minimal.on("/token", (401, {"error": "invalid_client s3cret"})), "me", "s3cret"
    )
    caught = failure(client, minimal.skill(auth=OAUTH), auth=auth)
    assert (type(caught), caught.may_have_run) == (sdk.AuthRequiredError, False)
    assert "invalid_client [redacted]" in str(caught)


def test_async_code_with_async_hooks(minimal):
    minimal.on("/run", DONE)
    url = minimal.skill(auth={"type": "custom", "custom": {"instructions": "Sign.", "parameters": []}})
    progress = []

    async def hook(request, config):
        request.headers["X-Signature"] = f"{config.custom.instructions} {len(request.content)}"

    async def note(response):
        progress.append(response.status)

    async def call():
        async with sdk.AsyncInvocationClient(caller={"id": "me"}) as client:
            await client.invoke(url, auth=sdk.CustomAuth(hook, credentials={"pin": "1234"}), on_progress=note)

    asyncio.run(call())
    (seen,) = minimal.requests("/run")
    assert (seen.headers["X-Signature"], progress) == (f"Sign. {len(seen.body)}", ["completed"])
    assert json.loads(seen.body)["caller"] == {"id": "me", "type": "service", "credentials": {"pin": "1234"}}


def test_the_plain_client_works_inside_an_event_loop_until_it_is_closed(minimal, client):
    minimal.on("/run", DONE)

    async def notebook_cell():
        return client.invoke(minimal.skill()).output

    assert asyncio.run(notebook_cell()) == 1
    client.close()
    with pytest.raises(RuntimeError, match="closed"):
        client.invoke(minimal.skill())


@pytest.mark.parametrize("status", [307, 308])
def test_a_redirect_on_the_same_origin_is_followed_and_signed_again(minimal, client, status):
    def sign(request, config):
        assert "X-Signature" not in request.headers
        request.headers["X-Signature"] = request.url.path

    minimal.on("/run", (status, b"", {"Location": "/run/"}))
    minimal.on("/run/", DONE)
    assert client.invoke(minimal.skill(auth=OAUTH), auth=sdk.CustomAuth(sign)).output == 1
    first, second = minimal.seen[1:]
    assert (second.method, second.body, second.headers["X-Signature"]) == ("POST", first.body, "/run/")


def test_redirects_of_an_invocation_have_an_end(minimal, client):
    minimal.on("/run", (307, b"", {"Location": "/run"}))
    assert "more than 5 redirects" in str(failure(client, minimal.skill()))


def test_a_frameworks_422_is_a_validation_error_with_its_reasons(minimal, client):
    minimal.on("/run", (422, {"detail": [{"msg": "Field required"}]}))
    caught = failure(client, minimal.skill())
    assert (type(caught), caught.details) == (sdk.ValidationError, {"detail": [{"msg": "Field required"}]})
