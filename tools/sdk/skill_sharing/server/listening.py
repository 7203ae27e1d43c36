"""Serves an app with uvicorn, and hands its port to the next process without dropping a request.

A caller whose connection is cut cannot know whether its invocation ran. So a stopping server answers on every
open connection, and a starting one refuses requests with a 503 until it has locked the database.
"""

import asyncio
import errno
import logging
import socket
import sys
from contextlib import ExitStack, suppress
from typing import Any

import uvicorn

from skill_sharing.server.service import Service

# A stopping server keeps its connections open this long. That is longer than the SDK's clients keep an idle
# connection, so none of them writes to one that is closing.
LINGER_SECONDS = 2
REQUEST_GRACE_SECONDS = 5

_POLL_SECONDS = 0.01

logger = logging.getLogger("uvicorn.error")


class HandoverServer(uvicorn.Server):
    """Listens at `host` and `port`, or on `inherited`, a socket that outlives this process."""

    def __init__(self, app: Any, host: str, port: int, inherited: socket.socket | None = None) -> None:
        config = uvicorn.Config(
            app,
            host,
            port,
            loop="asyncio",
            # An access log would record execution ids, and an id is enough to read a public skill's result.
            access_log=False,
            timeout_graceful_shutdown=REQUEST_GRACE_SECONDS,
        )
        super().__init__(config)
        self._listeners = [inherited] if inherited else []
        self._acceptors: list[asyncio.Server] = []

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        early = asyncio.create_task(self._listen_while_starting())
        try:
            await super().startup(sockets=[])
        finally:
            early.cancel()
        try:
            await self._listen()
        except OSError as error:
            logger.error("Cannot listen on %s, port %d: %s", self.config.host, self.config.port, error)
            self.started = False
            await self.lifespan.shutdown()
            raise SystemExit from None
        logger.info("Server running on %s", ", ".join(map(_address, self._listeners)))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.server_state.lame_duck = True  # From now on, a reply closes its connection.
        for connection in list(self.server_state.connections):
            connection.retire(within=LINGER_SECONDS)
        await self._stop_listening()
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while self.server_state.connections and not self.force_exit:
                    await asyncio.sleep(_POLL_SECONDS)
        await super().shutdown()

    async def _listen_while_starting(self) -> None:
        """Binds the port as soon as the old process frees it, which is before it unlocks the database."""
        app = self.config.app
        while isinstance(app, Service):
            await asyncio.sleep(_POLL_SECONDS)
            if app.is_waiting:
                if self.should_exit:
                    app.stop_waiting()
                with suppress(OSError):
                    await self._listen()

    async def _listen(self) -> None:
        self._listeners = self._listeners or _bind(self.config.host, self.config.port)
        loop = asyncio.get_running_loop()
        for listener in self._listeners[len(self._acceptors) :]:
            # asyncio gets a duplicate socket, so that we can still accept the queued connections after its
            # server closes.
            acceptor = await loop.create_server(
                self._protocol, sock=listener.dup(), backlog=self.config.backlog, start_serving=False
            )
            self._acceptors.append(acceptor)
        for acceptor in self._acceptors:
            await acceptor.start_serving()

    async def _stop_listening(self) -> None:
        """Stops listening, but first accepts the queued connections, which closing a socket would reset."""
        loop = asyncio.get_running_loop()
        if sys.platform != "win32":
            # A closed asyncio server drops connections that it has accepted but not yet set up, so stop
            # accepting first and give those time to be set up.
            for acceptor in self._acceptors:
                loop.remove_reader(acceptor.sockets[0].fileno())
            await asyncio.sleep(_POLL_SECONDS)
        for acceptor in self._acceptors:
            acceptor.close()
        waiting = []
        for listener in self._listeners:
            with listener, suppress(OSError):
                listener.setblocking(False)
                while True:
                    waiting.append(listener.accept()[0])
        for connection in waiting:
            await loop.connect_accepted_socket(self._protocol, connection)

    def _protocol(self) -> asyncio.Protocol:
        make: Any = self.config.http_protocol_class
        protocol: asyncio.Protocol = make(
            config=self.config, server_state=self.server_state, app_state=self.lifespan.state
        )
        return protocol


def _address(listener: socket.socket) -> str:
    match listener.getsockname():
        case (host, port):
            return f"http://{host}:{port}"
        case (host, port, _, _):
            return f"http://[{host}]:{port}"
        case path:
            return str(path)


def _bind(host: str, port: int) -> list[socket.socket]:
    """Returns a listening socket for each address of `host` that belongs to this machine."""
    found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    listeners = []
    with ExitStack() as bound:
        for family, kind, protocol, _, address in dict.fromkeys(found):
            try:
                listener = socket.create_server(address, family=family)
            except OSError as error:
                if error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
                    continue
                raise
            # asyncio sets TCP_NODELAY only if the socket's protocol is explicit, so rebuild it with one.
            listeners.append(bound.enter_context(socket.socket(family, kind, protocol, listener.detach())))
        bound.pop_all()
    if not listeners:
        raise OSError("it is not an address of this machine")
    return listeners
