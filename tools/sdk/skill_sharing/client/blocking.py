"""The synchronous clients. Each runs the matching async client on an event loop in its own thread."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from functools import wraps
from queue import SimpleQueue
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from skill_sharing.client.connections import ClientOptions
from skill_sharing.client.discovery import AsyncDiscoveryClient
from skill_sharing.client.http import AsyncClient
from skill_sharing.client.invocation import DEFAULT_CALLER, AsyncInvocationClient

P = ParamSpec("P")
T = TypeVar("T")


class _Client:
    def __init__(self, twin: AsyncClient) -> None:
        self._twin = twin
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(
            target=_run, args=(self._loop, twin), name="skill-sharing", daemon=True
        )
        self._thread.start()
        self._stop = weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)

    def close(self) -> None:
        self._stop()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _run(loop: asyncio.AbstractEventLoop, twin: AsyncClient) -> None:
    loop.run_forever()
    unfinished = asyncio.all_tasks(loop)
    for task in unfinished:
        task.cancel()
    if unfinished:
        loop.run_until_complete(asyncio.wait(unfinished))
    loop.run_until_complete(twin.aclose())
    loop.close()


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[_Client, P], T]:
    @wraps(method)
    def call(self: _Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if not (self._stop.alive and self._thread.is_alive()):
            raise RuntimeError("The client is closed, or was made before this process was forked.")
        # Progress events go through a queue, so that the callback runs in the caller's thread.
        events: SimpleQueue[object] = SimpleQueue()
        on_progress: Any = kwargs.get("on_progress")
        if on_progress:
            kwargs["on_progress"] = events.put
        future: Future[T] = asyncio.run_coroutine_threadsafe(method(self._twin, *args, **kwargs), self._loop)
        future.add_done_callback(events.put)
        try:
            while (event := events.get()) is not future:
                on_progress(event)
            return future.result()
        finally:
            future.cancel()

    return call


class DiscoveryClient(_Client):
    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        super().__init__(AsyncDiscoveryClient(**options))

    discover = _blocking(AsyncDiscoveryClient.discover)
    search = _blocking(AsyncDiscoveryClient.search)
    fetch = _blocking(AsyncDiscoveryClient.fetch)


class InvocationClient(_Client):
    def __init__(
        self, *, caller: Mapping[str, str] = DEFAULT_CALLER, **options: Unpack[ClientOptions]
    ) -> None:
        super().__init__(AsyncInvocationClient(caller=caller, **options))

    invoke = _blocking(AsyncInvocationClient.invoke)
    start = _blocking(AsyncInvocationClient.start)
    resume = _blocking(AsyncInvocationClient.resume)
