"""The `serve` and `registry` commands."""

import importlib.util
import logging
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from skill_sharing.cli.shared import CannotRun, checked_url, proxy_option

_host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
)
_fd_option = click.option(
    "--fd",
    type=click.IntRange(0),
    metavar="N",
    help="Listen on this inherited socket, which a supervisor keeps open through restarts.",
)
_port = click.IntRange(0, 65535)


@click.command()
@click.argument("target", metavar="MODULE:APP")
@_host_option
@click.option("--port", type=_port, default=8000, show_default=True, help="0 takes any free port.")
@_fd_option
@click.option(
    "--database", type=click.Path(dir_okay=False), help="The SQLite file, in place of the app's own."
)
def serve(target: str, host: str, port: int, fd: int | None, database: str | None) -> None:
    """Serve the provider APP of a module that can be imported from this folder."""
    _require_extra()
    from uvicorn.importer import ImportFromStringError, import_from_string

    from skill_sharing.server.service import Service

    sys.path.insert(0, str(Path.cwd()))
    try:
        app = import_from_string(target)
    except ImportFromStringError as error:
        raise CannotRun(str(error)) from None
    if not callable(app):
        raise CannotRun(f"{target} is not a Provider or another ASGI app.")
    if database:
        if not isinstance(app, Service):
            raise CannotRun(f"--database needs a Provider, and {target} is not one.")
        app.database = database
    _listen(app, host, port, fd)


@click.command()
@click.argument("urls", metavar="URL...", type=checked_url, nargs=-1, required=True)
@_host_option
@click.option("--port", type=_port, default=8100, show_default=True, help="0 takes any free port.")
@_fd_option
@click.option("--database", type=click.Path(dir_okay=False), default="registry.db", show_default=True)
@click.option(
    "--interval",
    type=click.FloatRange(0, min_open=True),
    default=300,
    show_default=True,
    help="Seconds between crawls.",
)
@click.option(
    "--grace",
    type=click.FloatRange(0),
    default=86400,
    show_default=True,
    help="Seconds to keep an unreachable skill.",
)
@click.option("--base-url", metavar="URL", help="The registry's public address, if a proxy hides it.")
@proxy_option
def registry(urls: tuple[str, ...], host: str, port: int, fd: int | None, **settings: Any) -> None:
    """Crawl the providers at these URLs and serve GET /skills."""
    _require_extra()
    from skill_sharing.server import Registry

    _listen(Registry(urls, **settings), host, port, fd)


def _require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn"))):
        raise CannotRun("The servers need the [server] extra. To add it: pip install starlette uvicorn")


def _listen(app: Any, host: str, port: int, fd: int | None) -> None:
    from skill_sharing.server.listening import HandoverServer

    try:
        inherited = None if fd is None else socket.socket(fileno=fd)
    except OSError as error:
        raise CannotRun(f"--fd {fd} is not an open socket: {error.strerror}.") from None
    logging.basicConfig(format="%(levelname)s: %(message)s")
    server = HandoverServer(app, host, port, inherited)
    with suppress(KeyboardInterrupt, SystemExit):
        server.run()
    sys.exit(0 if server.started else 2)
