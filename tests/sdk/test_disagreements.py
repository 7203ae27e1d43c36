"""The clients against a minimal provider that takes each liberty which the published documents leave."""

import json

import pytest

from skill_sharing import (
    ApiKey,
    InvocationTimeoutError,
    ProviderError,
    ValidationError,
    VersionIncompatibleError,
    parse,
    validate,
)
from tests.sdk.support import WELL_KNOWN, descriptor, entry, error, index, parameter, state


@pytest.mark.parametrize("code", ["INVOCATION_TIMEOUT", "EXECUTION_TIMEOUT"])
@pytest.mark.parametrize("form", ["status", "status as 504", "refusal"])
def test_both_spellings_of_the_timeout_code(minimal, client, code, form):
    timed_out = state("timeout", **error(code))
    minimal.on("/run", (408, error(code)) if form == "refusal" else (202, state("accepted")))
    minimal.on("/status/e1", (200 if form == "status" else 504, timed_out))
    with pytest.raises(InvocationTimeoutError) as caught:
        client.invoke(minimal.skill())
    assert caught.value.to_json() == error("INVOCATION_TIMEOUT")["error"]


@pytest.mark.parametrize("version", ["0.9.0", "2.0.0"])
def test_another_major_is_refused_whatever_its_shape(minimal, client, discovery, version):
    with pytest.raises(VersionIncompatibleError):
        client.invoke(minimal.skill(protocol={"version": version}, inputs="reshaped"))
    assert not minimal.requests("/run")
    minimal.on(WELL_KNOWN, index(version=version))
    with pytest.raises(VersionIncompatibleError):
        discovery.discover(minimal.url)


def test_unknown_fields_of_a_newer_minor_are_ignored(minimal, client, discovery):
    url = minimal.skill(
        {"stream": True}, protocol={"version": "1.1.0", "x": 1}, inputs=[parameter("a", unit="m")], price=1
    )
    minimal.on(WELL_KNOWN, index(entry(url, rating=5), version="1.1.0") | {"next": None})
    minimal.on("/run", state("completed", output={"kept": 1}, cost=3))
    assert client.invoke(discovery.discover(minimal.url).skill("echo"), {"a": "b"}).output == {"kept": 1}


def test_unknown_fields_of_our_own_minor_are_faults(minimal, client):
    with pytest.raises(ValidationError, match="/price"):
        client.invoke(minimal.skill(protocol={"version": "1.0.7"}, price=1))
    assert not minimal.requests("/run")


@pytest.mark.parametrize("tail", ["", "/", "?v=2"])
def test_the_id_is_appended_to_a_url_without_a_placeholder(minimal, client, tail):
    minimal.on("/run", (202, state("accepted")))
    minimal.on("/status/e1", state("running"), state("completed"))
    minimal.on("/result/e1", state("completed", output=7))
    urls = {"status_url": f"{minimal.url}/status{tail}", "result_url": f"{minimal.url}/result{tail}"}
    assert client.invoke(minimal.skill(urls)).output == 7
    assert minimal.seen[-1].query == ({"v": "2"} if "?" in tail else {})


@pytest.mark.parametrize("output", [{"a": 1}, None, 0, False, ""])
@pytest.mark.parametrize("paths", [["/run"], ["/run", "/result/e1"], ["/run", "/status/e1"]])
def test_the_output_comes_from_the_first_final_reply_that_has_it(minimal, client, paths, output):
    minimal.on("/run", state("completed" if "/result/e1" in paths else "accepted"))
    minimal.on(paths[-1], state("completed", output=output))
    assert client.invoke(minimal.skill()).output == output
    assert [each.path for each in minimal.seen] == ["/skill", *paths]


@pytest.mark.parametrize(("absent", "polled"), [("result_url", "/status/e1"), ("status_url", "/result/e1")])
def test_one_url_is_enough(minimal, client, absent, polled):
    minimal.on("/run", (202, state("accepted")))
    minimal.on(polled, (202, state("running")), state("completed", output=7))
    assert client.invoke(minimal.skill({absent: None})).output == 7


@pytest.mark.parametrize(
    ("media_type", "body", "output"),
    [("application/json", b'{"a": 1}', {"a": 1}), ("text/plain", "é".encode(), "é")],
)
def test_a_result_url_may_give_the_bare_output(minimal, client, media_type, body, output):
    minimal.on("/run", state("completed"))
    minimal.on("/result/e1", (200, body, {"Content-Type": media_type}))
    assert client.invoke(minimal.skill(output={"content_type": media_type})).output == output


INPUTS = {"text": 'a&b=c +%"é#', "count": 2, "exact": True, "tags": ["x"], "blank": ""}
TYPES = ["string", "integer", "boolean", "array", "string"]


@pytest.mark.parametrize("method", ["POST", "PUT", "GET", "DELETE"])
def test_how_a_request_travels(minimal, client, method):
    minimal.on("/run", state("completed", output=1))
    endpoint = {"method": method, "url": f"{minimal.url}/run?v=2"}
    client.invoke(
        minimal.skill(endpoint, inputs=list(map(parameter, INPUTS, TYPES))), INPUTS, context={"trace_id": "t"}
    )
    (seen,) = minimal.requests("/run")
    assert seen.method == method
    if method in ("POST", "PUT"):
        caller = {"id": "skill-sharing", "type": "service"}
        expected = {"caller": caller, "skill_id": "echo", "inputs": INPUTS, "context": {"trace_id": "t"}}
        assert (json.loads(seen.body), seen.headers["Content-Type"]) == (expected, "application/json")
    else:
        assert (seen.query, seen.body) == (
            INPUTS | {"v": "2", "count": "2", "exact": "true", "tags": '["x"]'},
            b"",
        )


@pytest.mark.parametrize(("named", "header"), [({}, "X-API-Key"), ({"header": "X-Token"}, "X-Token")])
def test_the_header_of_an_api_key(minimal, client, named, header):
    minimal.on("/run", (202, state("accepted")))
    minimal.on("/status/e1", state("completed", output=1))
    client.invoke(minimal.skill(auth={"type": "api_key"} | named), auth=ApiKey("s3cret\n"))
    assert [each.headers[header] for each in minimal.seen] == [None, "s3cret", "s3cret"]


@pytest.mark.parametrize(
    "envelope", [list, lambda e: {"skills": e}, lambda e: {"skills": e, "next": None, "total": 1}]
)
def test_either_envelope_of_a_registry(minimal, discovery, envelope):
    minimal.on("/skills", envelope([entry(minimal.skill())]))
    assert [each.descriptor.id for each in discovery.search(minimal.url).skills] == ["echo"]


@pytest.mark.parametrize("status", [408, 504])
def test_a_timeout_names_its_execution_in_its_details(minimal, client, status):
    timed_out = (status, error("EXECUTION_TIMEOUT", details={"timeout_ms": 5, "execution_id": "e1"}))
    minimal.on("/run", timed_out)
    with pytest.raises(InvocationTimeoutError) as caught:
        client.invoke(minimal.skill())
    assert (caught.value.execution_id, caught.value.may_have_run) == ("e1", True)
    minimal.on("/status/e1", timed_out)
    with pytest.raises(InvocationTimeoutError):
        client.resume(minimal.skill(), caught.value.execution_id)
    assert len(minimal.requests("/status/e1")) == 1


@pytest.mark.parametrize("in_response", [False, True])
@pytest.mark.parametrize(
    ("given", "read"), [({"suggested_delay_ms": 7}, (7, 2)), ({"max_attempts": 9}, (200, 9))]
)
def test_a_retry_with_one_field(minimal, client, in_response, given, read):
    stated = error("SOLD_OUT", "Come back tomorrow.", details=[1], retry=given)
    minimal.on("/run", state("failed", **stated) if in_response else (409, stated))
    with pytest.raises(ProviderError, match="Come back tomorrow") as caught:
        client.invoke(minimal.skill({"retry": {"max_attempts": 2}}))
    hint = caught.value.retry
    assert (caught.value.details, (hint.suggested_delay_ms, hint.max_attempts)) == ([1], read)


@pytest.mark.parametrize("retry", [None, "soon", {"max_attempts": "3"}])
def test_advice_that_cannot_be_read_does_not_cost_the_message(minimal, client, retry):
    minimal.on("/run", (409, error("SOLD_OUT", "Come back tomorrow.", retry=retry)))
    with pytest.raises(ProviderError, match="SOLD_OUT: Come back tomorrow"):
        client.invoke(minimal.skill())


def test_the_signed_edition_gets_a_version_error_that_explains(minimal, client, discovery, command):
    signed = descriptor(minimal.url, protocol={"version": "1.0"}, signature={"value": "abc"})
    minimal.on(WELL_KNOWN, index(version="1.0"))
    for read in (
        lambda: client.invoke(minimal.on("/skill", signed)),
        lambda: client.invoke(signed),
        lambda: discovery.discover(minimal.url),
        lambda: parse(signed),
    ):
        with pytest.raises(VersionIncompatibleError, match="signed edition") as caught:
            read()
        assert caught.value.details == {
            "descriptor_version": "1.0",
            "consumer_version": "1.0.0",
            "supported_major": 1,
        }
    assert isinstance(caught.value, ValidationError) and caught.value.violations == validate(signed)[:1]
    done = command("validate", "-", input=json.dumps(signed))
    assert done.exit_code == 1 and "signed edition" in done.stdout and "Expected a match" not in done.stdout
    assert "signed edition" in command("conformance", minimal.url).stdout
