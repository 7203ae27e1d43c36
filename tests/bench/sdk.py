"""The SDK beside plain jsonschema and bare httpx: `python -m tests.bench.sdk`."""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx
import jsonschema

import skill_sharing as sdk
from skill_sharing.validator import SCHEMA
from tests.bench.measure import print_table
from tests.sdk.support import descriptor, free_port, parameter, server_process, state
from tests.support import PROJECT

ROUNDS = 25
CALLS = 100
AT_ONCE = 50
INPUTS = {"name": "world"}
MESSAGE = {"caller": {"id": "bench", "type": "service"}, "skill_id": "echo", "inputs": INPUTS}
REPLIES = {
    "/run": (202, json.dumps(state("accepted")).encode()),
    "/status/e1": (200, json.dumps(state("completed")).encode()),
    "/result/e1": (200, json.dumps(state("completed", output={"greeting": "Hello, world!"})).encode()),
}


def side_by_side(*contenders):
    """The median wall and CPU seconds of each. They take turns, so that noise falls on all alike."""
    samples = [[] for _ in contenders]
    for _ in range(ROUNDS + 1):
        for contender, own in zip(contenders, samples, strict=True):
            wall, cpu = time.perf_counter(), time.process_time()
            contender()
            own.append((time.perf_counter() - wall, time.process_time() - cpu))
    return [tuple(map(statistics.median, zip(*own[1:], strict=True))) for own in samples]


def repeated(work):
    return lambda: [work() for _ in range(CALLS)]


def validations():
    valid = json.loads((PROJECT / "schema/draft/examples/SkillDescriptor/translate.json").read_bytes())
    plain = jsonschema.Draft202012Validator(SCHEMA)
    documents = {
        "A valid descriptor": valid,
        "One with three faults": valid | {"access": "x", "name": 1, "y": 2},
    }
    for name, document in documents.items():
        assert len(sdk.validate(document)) == len(list(plain.iter_errors(document)))
        (_, ours), (_, theirs) = side_by_side(
            repeated(lambda document=document: sdk.validate(document)),
            repeated(lambda document=document: list(plain.iter_errors(document))),
        )
        yield name, f"{CALLS / ours:,.0f}", f"{CALLS / theirs:,.0f}", f"{theirs / ours:.1f}x"


async def fixed_provider(scope, receive, send):
    """Answers at once and always in three steps, so that both clients make the very same calls."""
    await receive()
    status, body = REPLIES[scope["path"]]
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def invocations(url):
    def bare():
        execution_id = http.post(f"{url}/run", json=MESSAGE).json()["execution_id"]
        http.get(f"{url}/status/{execution_id}").json()
        http.get(f"{url}/result/{execution_id}").json()

    async def bare_async():
        execution_id = (await async_http.post(f"{url}/run", json=MESSAGE)).json()["execution_id"]
        (await async_http.get(f"{url}/status/{execution_id}")).json()
        (await async_http.get(f"{url}/result/{execution_id}")).json()

    def concurrently(work, width):
        async def worker():
            for _ in range(CALLS // width):
                await work()

        async def run():
            await asyncio.gather(*(worker() for _ in range(width)))

        return lambda: loop.run(run())

    with (
        sdk.InvocationClient() as client,
        httpx.Client(trust_env=False) as http,
        asyncio.Runner() as loop,
    ):
        inputs = [parameter("name", schema={"maxLength": 100})]
        output = {"content_type": "application/json", "schema": {"type": "object", "required": ["greeting"]}}
        skill = sdk.Skill.trusted(descriptor(url, inputs=inputs, output=output))
        async_client, async_http = sdk.AsyncInvocationClient(), httpx.AsyncClient(trust_env=False)
        cases = {"Plain": (repeated(lambda: client.invoke(skill, INPUTS)), repeated(bare))}
        for name, width in (("Async", 1), (f"Async, {AT_ONCE} at a time", AT_ONCE)):
            ours = concurrently(lambda: async_client.invoke(skill, INPUTS), width)
            cases[name] = (ours, concurrently(bare_async, width))
        for name, contenders in cases.items():
            row = [name]
            for ours, theirs in zip(*side_by_side(*contenders), strict=True):
                row += [f"{ours / CALLS * 1000:.2f}", f"{theirs / CALLS * 1000:.2f}", f"{ours / theirs:.2f}x"]
            yield row
        loop.run(async_client.aclose())
        loop.run(async_http.aclose())


def main():
    print_table(
        "Validations a second of CPU time",
        ["Document", "skill_sharing", "jsonschema", "Speed"],
        validations(),
    )
    port = free_port()
    serve = [
        sys.executable,
        "-m",
        "uvicorn",
        "tests.bench.sdk:fixed_provider",
        f"--port={port}",
        "--lifespan=off",
        "--no-access-log",
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        server_process(serve, Path(folder), {"PYTHONPATH": str(PROJECT)}),
    ):
        header = [
            "Client",
            "skill_sharing",
            "bare httpx",
            "Cost",
            "Our client's CPU",
            "httpx's CPU",
            "CPU cost",
        ]
        print_table(
            "Milliseconds an invocation of three requests, on loopback",
            header,
            invocations(f"http://127.0.0.1:{port}"),
        )


if __name__ == "__main__":
    main()
