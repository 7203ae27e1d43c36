"""Options and output that the commands share."""

import re
from typing import Any

import click

from skill_sharing import jsontext
from skill_sharing.errors import UnsafeRequestError

MAX_FILE_BYTES = 16 * 2**20

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

format_option = click.option(
    "--format", "output_format", type=click.Choice(["text", "json"]), default="text", show_default=True
)
key_header_option = click.option(
    "--key-header",
    default="X-API-Key",
    show_default=True,
    help="The API key's header where no descriptor names one.",
)


def _checked_proxy(text: str) -> str:
    from skill_sharing.client.connections import parse_proxy

    try:
        parse_proxy(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return text


proxy_option = click.option(
    "--proxy",
    metavar="URL",
    type=_checked_proxy,
    envvar="SKILL_SHARING_PROXY",
    show_envvar=True,
    help="An HTTP proxy for every request. It takes over the check of where a host name leads.",
)


def checked_url(text: str) -> str:
    from skill_sharing.client.discovery import named_url

    try:
        return str(named_url(text))
    except UnsafeRequestError as error:
        raise click.BadParameter(error.message) from None


class CannotRun(click.ClickException):
    exit_code = 2


def say(text: str, *, err: bool = False) -> None:
    """Prints untrusted text with its control characters escaped, so that it cannot control the terminal."""
    click.echo(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), err=err)


def print_json(value: Any) -> None:
    click.echo(jsontext.dumps(value, indent=2))


def read_json(name: str) -> Any:
    """Reads JSON from a file, or from standard input if `name` is `-`."""
    try:
        with click.open_file(name, "rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise CannotRun(f"{name}: cannot read it: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise CannotRun(f"{name}: the file is over the limit of {MAX_FILE_BYTES:,} bytes.")
    return parse_json(data, name)


def parse_json(text: str | bytes, name: str) -> Any:
    try:
        return jsontext.loads(text)
    except UnicodeError:
        raise CannotRun(f"{name}: not valid Unicode. Save it as UTF-8.") from None
    except ValueError as error:
        raise CannotRun(f"{name}: not JSON: {error if text.strip() else 'it is empty'}.") from None


def read_inputs(text: str, option: str) -> dict[str, Any]:
    inputs = read_json(text[1:]) if text.startswith("@") else parse_json(text, option)
    if not isinstance(inputs, dict):
        raise CannotRun(f'{option}: expected a JSON object, such as {{"text": "hello"}}.')
    return inputs
