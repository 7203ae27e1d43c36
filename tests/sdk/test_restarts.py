"""Providers that crash or are replaced while callers use them."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import httpx
import pytest
from fastapi import FastAPI
from starlette.applications import Starlette

import skill_sharing as sdk
from skill_sharing.server import Provider
from tests.sdk.proxy import proxy_to
from tests.sdk.support import (
    SKILL_SHARING,
    descriptor,
    error,
    free_port,
    server_process,
    serving,
    state,
    wait_until,
)

# The point, and how often the skill may then have run once the provider is back.
POINTS = {
    "on the request": {0},
    "before add": {0},
    "after add": {1},
    "inside the reply": {0, 1},
    "after the reply": {0, 1},
    "before mark_running": {1},
    "after mark_running": {0},
    "after the effect": {1},
    "before finish": {1},
    "after finish": {1},
    "on the poll": {0, 1},
}
LEDGER = """
import os, time
from skill_sharing.server import Provider

app = Provider("Ledger", shutdown_seconds=1)
ledger = os.open("ledger.txt", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

@app.skill
def book(number: int) -> int:
    os.write(ledger, b"%d\\n" % number)
    time.sleep(600 if number < 0 else 0.05)
    return number
"""


@pytest.fixture(scope="module")
def crashing(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("crashing"), free_port()
    (folder / "ledger.txt").touch()
    line = [sys.executable, Path(__file__).with_name("crashing.py"), str(port)]
    with subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL, start_new_session=True) as supervisor:
        try:
            yield folder, port
        finally:
            os.killpg(supervisor.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("point", "failure"),
    [(point, 503) for point in POINTS] + [("after the effect", each) for each in (502, 504, 404, None)],
)
def test_a_provider_that_is_killed_behind_a_proxy_runs_nothing_twice(crashing, client, point, failure):
    folder, port = crashing
    order, direct = f"{point}, {failure}", f"http://127.0.0.1:{port}/skills/book"
    with proxy_to(port, failure) as proxy:
        client.invoke(direct, {"order": "is it up?"})
        with sdk.DiscoveryClient() as discovery:
            skill = discovery.fetch(proxy.url + "/skills/book")
        (folder / "kill-at").write_text(point)
        try:
            outcome = client.invoke(skill, {"order": order}).output
        except sdk.SkillSharingError as caught:
            outcome = caught
        wait_until(lambda: not (folder / "kill-at").exists())
        # Executions start in their order, so one that survived the crash has run before this one.
        client.invoke(direct, {"order": "is it back?"})
    runs = (folder / "ledger.txt").read_text().splitlines().count(order)
    assert runs in POINTS[point]
    assert [method for method, *_ in proxy.seen].count("POST") == 1
    assert runs == 1 if outcome == order else outcome.may_have_run


@pytest.mark.parametrize("is_proxied", [False, True], ids=["direct", "behind a proxy, with a held socket"])
def test_a_restart_under_load_fails_no_call(tmp_path, is_proxied):
    (tmp_path / "ledger.py").write_text(LEDGER)
    numbers, outputs = count(), []

    async def work(client, url, done):
        while not done.is_set():
            outputs.append((await client.invoke(url, {"number": next(numbers)})).output)

    async def run(url, start):
        old, done = start(), asyncio.Event()
        async with sdk.AsyncInvocationClient() as client:
            endless = await client.start(url, {"number": -1})
            workers = asyncio.gather(*(work(client, url, done) for _ in range(8)))
            await asyncio.to_thread(wait_until, lambda: len(outputs) > 16)
            old.terminate()
            await asyncio.to_thread(start)
            before = len(outputs)
            await asyncio.to_thread(wait_until, lambda: len(outputs) > before + 16 or workers.done())
            done.set()
            await workers
            with pytest.raises(sdk.ProviderError, match="EXECUTION_INTERRUPTED") as caught:
                await client.resume(url, endless.execution_id)
            assert caught.value.may_have_run

    with ExitStack() as stack:
        if is_proxied:
            held = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            base = stack.enter_context(proxy_to(held.getsockname()[1])).url
            place, inherited = ["--fd", str(held.fileno())], [held.fileno()]
        else:
            port = free_port()
            base, place, inherited = f"http://127.0.0.1:{port}", ["--port", str(port)], []
        line = [*SKILL_SHARING, "serve", "ledger:app", *place]

        def start():
            return stack.enter_context(server_process(line, tmp_path, pass_fds=inherited))

        asyncio.run(run(base + "/skills/book", start))
    booked = Counter(map(int, (tmp_path / "ledger.txt").read_text().split()))
    assert booked == Counter([-1, *range(next(numbers))]) == Counter([-1, *outputs])


def test_a_new_server_refuses_requests_until_the_old_one_lets_go(tmp_path):
    old, new = (Provider("Test", database=tmp_path / "a.db") for _ in range(2))

    async def run():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(new), base_url="http://a.example") as http:
            async with old.lifespan():
                starting = asyncio.create_task(new.start())
                await asyncio.to_thread(wait_until, lambda: new.is_waiting)
                refused = await http.post("/invoke/any")
            await starting
            served = await http.get("/.well-known/skill-sharing")
        await new.stop()
        return refused, served

    refused, served = asyncio.run(run())
    stated = sdk.parse(refused.content, sdk.ErrorResponse).error
    assert (refused.status_code, stated.code, served.status_code) == (503, "ENDPOINT_UNREACHABLE", 200)
    assert stated.retry.suggested_delay_ms * (2 ** (stated.retry.max_attempts - 1) - 1) >= 30_000


@pytest.mark.parametrize(("shutdown_seconds", "outlasts"), [(10, 30), (600, 620)])
def test_a_descriptor_asks_callers_to_outlast_a_restart(serve, discovery, shutdown_seconds, outlasts):
    app = Provider("Test", database=":memory:", shutdown_seconds=shutdown_seconds)
    app.skill("one")(lambda: 1)
    policy = discovery.fetch(serve(app) + "/skills/one").descriptor.endpoint.retry
    assert outlasts <= policy.backoff_ms / 1000 * (2 ** (policy.max_attempts - 1) - 1) < 2 * outlasts


@pytest.mark.parametrize("by_url", [True, False])
def test_a_call_waits_for_a_server_beyond_the_skills_own_timeout(monkeypatch, caplog, by_url):
    monkeypatch.setattr("skill_sharing.client.invocation.GRACE_SECONDS", 0)
    document = descriptor("http://127.0.0.1:1", {"retry": None, "timeout_ms": 1000})
    restarting = error("ENDPOINT_UNREACHABLE", retry={"suggested_delay_ms": 1, "max_attempts": 2})
    back_at, refusals = time.monotonic() + 2, [httpx.Response(503, json=restarting)]

    def answer(request):
        if time.monotonic() < back_at:
            raise httpx.ConnectError("refused")
        if refusals:
            return refusals.pop()
        return httpx.Response(200, json=state("completed", output=1) if request.content else document)

    with sdk.InvocationClient(transport=httpx.MockTransport(answer)) as client:
        assert (
            client.invoke("http://127.0.0.1:1/skill" if by_url else sdk.Skill.trusted(document)).output == 1
        )
    assert caplog.messages == ["127.0.0.1:1 cannot be reached. Waiting, in case it is restarting."]


@pytest.mark.parametrize(
    ("options", "timeout", "cause", "most"),
    [
        ({"reconnect_seconds": 0}, None, "refused", 1),
        ({"reconnect_seconds": 0.3}, None, "refused", 4),
        ({}, 0.35, "refused", 4),
        ({}, None, "[SSL: CERTIFICATE_VERIFY_FAILED]", 3),
    ],
)
def test_the_wait_for_a_server_has_an_end(options, timeout, cause, most):
    attempts = []

    def refuse(request):
        attempts.append(request)
        raise httpx.ConnectError(cause)

    with (
        sdk.InvocationClient(transport=httpx.MockTransport(refuse), **options) as client,
        pytest.raises(sdk.SkillSharingError) as caught,
    ):
        client.invoke("http://127.0.0.1:1/skill", timeout=timeout)
    assert caught.value.retryable and not caught.value.may_have_run and 1 <= len(attempts) <= most


@pytest.mark.parametrize(
    ("retry", "refusals", "outcome"),
    [
        ({"max_attempts": 2, "backoff_ms": 3_600_000}, 3, 1),
        ({"max_attempts": 2, "backoff_ms": 50}, 1000, "ENDPOINT_UNREACHABLE"),
        ({"max_attempts": 1, "backoff_ms": 3_600_000}, 1, "ENDPOINT_UNREACHABLE"),
    ],
)
def test_a_descriptors_retry_says_how_long_a_closed_port_is_tried(monkeypatch, retry, refusals, outcome):
    monkeypatch.setattr("skill_sharing.client.retry._LONGEST_RECONNECT_DELAY", 0.01)
    attempts = count()

    def answer(request):
        if next(attempts) < refusals:
            raise httpx.ConnectError("refused")
        return httpx.Response(200, json=state("completed", output=1))

    skill = sdk.Skill.trusted(descriptor("http://127.0.0.1:1", {"retry": retry}))
    with sdk.InvocationClient(transport=httpx.MockTransport(answer)) as client:
        try:
            got = client.invoke(skill).output
        except sdk.SkillSharingError as caught:
            got = caught.code
    assert got == outcome


@pytest.mark.parametrize("framework", [Starlette, FastAPI])
def test_a_mounted_provider_finishes_its_work_at_shutdown(tmp_path, client, framework, caplog):
    provider, started = Provider("Test", database=tmp_path / "a.db"), threading.Event()

    @provider.skill
    async def slow() -> str:
        started.set()
        await asyncio.sleep(0.5)
        return "done"

    site = framework(lifespan=provider.lifespan)
    site.mount("/v1", provider)
    with serving(site) as url:
        accepted = client.start(url + "/v1/skills/slow")
        assert started.wait(30)
    with serving(site) as url:
        assert client.resume(url + "/v1/skills/slow", accepted.execution_id).output == "done"
    assert "lifespan" not in caplog.text


def test_a_port_or_a_socket_that_cannot_be_used(tmp_path, minimal, command):
    line = [*SKILL_SHARING, "registry", minimal.url, "--port", str(minimal.server_port)]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "in use" in done.stderr and "Traceback" not in done.stderr
    assert "not an open socket" in command("registry", minimal.url, "--fd", 99999).stderr
