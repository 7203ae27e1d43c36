"""Serves a provider that is killed at the point which the file `kill-at` names, and starts it again.

Each life is a fork, which costs no imports. Usage: crashing.py PORT
"""

import asyncio
import os
import signal
import sys
from pathlib import Path

import uvicorn

from skill_sharing.server import Provider
from skill_sharing.server.executions import Executions

ORDER, LEDGER = Path("kill-at"), Path("ledger.txt")
provider = Provider("Ledger")


def is_next(point):
    return ORDER.exists() and ORDER.read_text() == point


def reach(point):
    if is_next(point):
        ORDER.unlink()
        os.kill(os.getpid(), signal.SIGKILL)


def watch(name):
    method = getattr(Executions, name)

    async def watched(*arguments):
        reach(f"before {name}")
        await method(*arguments)
        reach(f"after {name}")

    setattr(Executions, name, watched)


@provider.skill
async def book(order: str) -> str:
    with LEDGER.open("a") as ledger:
        print(order, file=ledger)
    reach("after the effect")
    return order


async def app(scope, receive, send):
    async def answer(message):
        if message["type"] == "http.response.body":
            reach("inside the reply")
        elif is_next("after the effect") or is_next("after finish"):
            await asyncio.sleep(60)  # The skill runs, and the caller never hears that it was accepted.
        await send(message)
        if message["type"] == "http.response.body":
            reach("after the reply")

    is_invocation = scope.get("method") == "POST"
    if scope["type"] == "http":
        reach("on the request" if is_invocation else "on the poll")
    await provider(scope, receive, answer if is_invocation else send)


if __name__ == "__main__":
    for name in ("add", "mark_running", "finish"):
        watch(name)
    config = uvicorn.Config(app, "127.0.0.1", int(sys.argv[1]), access_log=False, loop="asyncio")
    config.load()
    while os.fork():
        os.wait()
    uvicorn.Server(config).run()
