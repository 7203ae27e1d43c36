"""The `discover` and `invoke` commands."""

import sys
from typing import TYPE_CHECKING, Any

import click

from skill_sharing.cli.shared import (
    CannotRun,
    checked_url,
    format_option,
    key_header_option,
    print_json,
    proxy_option,
    read_inputs,
    say,
)
from skill_sharing.errors import SkillSharingError

if TYPE_CHECKING:
    from skill_sharing import InvocationResponse

_NO_PROVIDER = "If this is a registry, add --registry. For one skill, give the address of its descriptor."
_NO_REGISTRY = "If this is a provider or the address of a descriptor, leave out --registry."


@click.command()
@click.argument("url", type=checked_url)
@click.option("--type", "capability_type", metavar="T", help="Only plugin, api, knowledge or task skills.")
@click.option("--registry", is_flag=True, help="URL is a registry.")
@click.option("--no-descriptors", is_flag=True, help="List the entries without fetching their descriptors.")
@key_header_option
@proxy_option
@format_option
def discover(
    url: str,
    capability_type: Any,
    registry: bool,
    no_descriptors: bool,
    key_header: str,
    proxy: str | None,
    output_format: str,
) -> None:
    """List the skills of a provider, a descriptor's URL or a registry."""
    from skill_sharing import DiscoveryClient
    from skill_sharing.cli.environment import environment_auth
    from skill_sharing.validator import CAPABILITY_TYPES

    if capability_type not in (None, *CAPABILITY_TYPES):
        raise click.BadParameter(f"the types are {', '.join(CAPABILITY_TYPES)}.", param_hint="--type")
    with DiscoveryClient(proxy=proxy) as client:
        find = client.search if registry else client.discover
        auth = environment_auth(key_header)
        try:
            found = find(url, type=capability_type, auth=auth, descriptors=not no_descriptors)
        except SkillSharingError as error:
            if error.not_found_at:
                error.add_note(_NO_REGISTRY if registry else _NO_PROVIDER)
            raise
    entries = [reference.entry for reference in found.references]
    if output_format == "json":
        failures = [{"id": each.skill_id, "error": each.error.to_json()} for each in found.failures]
        print_json({"skills": [entry.model_dump() for entry in entries], "failures": failures})
        return
    unusable = {id(each.entry): each.error.code for each in found.failures}
    for entry in entries:
        mark = f"  (unusable: {unusable[id(entry)]})" if id(entry) in unusable else ""
        head = f"{entry.id}  {entry.version}  {entry.capability_type}  {entry.access}{mark}"
        summary = entry.description.strip().partition("\n")[0]
        for line in (head, f"  {entry.name}: {summary}", f"  {entry.descriptor_url}"):
            say(line.replace("\n", " "))
    for failure in found.failures:
        say(f"warning: {failure.skill_id or 'an entry'}: {failure.error}", err=True)
    if not entries:
        say("No skills were found.", err=True)


@click.command()
@click.argument("descriptor_url", type=checked_url)
@click.option(
    "--inputs", default="{}", metavar="JSON", help="A JSON object, or @FILE, or @- for standard input."
)
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="How long to wait in all."
)
@click.option("--resume", "execution_id", metavar="ID", help="Wait for an earlier execution, and start none.")
@click.option(
    "--reconnect-seconds",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="How long to try a server that is away. By default 30, or as the descriptor's retry says.",
)
@key_header_option
@proxy_option
def invoke(
    descriptor_url: str,
    inputs: str,
    timeout: float | None,
    execution_id: str | None,
    key_header: str,
    **options: Any,
) -> None:
    """Run a skill and print its output as JSON, or as bytes if it is not text.

    The key comes from SKILL_SHARING_API_KEY, an OAuth token from SKILL_SHARING_TOKEN.
    """
    from skill_sharing import InvocationClient
    from skill_sharing.cli.environment import environment_auth

    values = read_inputs(inputs, "--inputs")
    seen: list[str] = []

    def note(response: "InvocationResponse") -> None:
        seen.append(response.execution_id)
        if sys.stderr.isatty():
            say(f"{response.execution_id}: {response.status}", err=True)

    auth = environment_auth(key_header)
    with InvocationClient(caller={"type": "user"}, **options) as client:
        try:
            if execution_id:
                result = client.resume(
                    descriptor_url, execution_id, auth=auth, timeout=timeout, on_progress=note
                )
            else:
                result = client.invoke(descriptor_url, values, auth=auth, timeout=timeout, on_progress=note)
        except KeyboardInterrupt:
            if seen:
                say(f"The execution goes on. Its id, for --resume, is {seen[0]}", err=True)
            raise
    if not isinstance(result.output, bytes):
        print_json(result.output)
    elif sys.stdout.isatty():
        raise CannotRun(f"The output is not text. To save it, add: --resume {result.execution_id!r} > FILE")
    else:
        click.echo(result.output, nl=False)
