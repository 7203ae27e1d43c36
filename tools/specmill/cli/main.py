"""The `specmill` command: finds the subcommand and turns errors into messages."""

import atexit
import gc
import io
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from specmill.cli.output import print_failure
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.recursion import allow_deep_input

COMMANDS = {
    "generate": "schema",
    "validate": "schema",
    "diff": "schema",
    "release": "release",
    "freeze": "release",
    "errata": "release",
    "translations": "translations",
    "site": "site",
    "check": "project",
    "info": "project",
    "init": "project",
    "hook": "project",
}
"""The module under `cli` that declares each command."""


class Specmill(click.Group):
    """A group that imports a command's module only when it is needed, and prints errors as findings."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"specmill.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SpecmillError as error:
            print_failure(ctx, error.finding)
            ctx.exit(error.exit_status)
        except BrokenPipeError:
            raise
        except OSError as error:
            path = Path(error.filename) if isinstance(error.filename, str | Path) else None
            print_failure(ctx, Finding(RuleName.SYSTEM_ERROR, f"{error.strerror or error}.", path))
            ctx.exit(SpecmillError.exit_status)


@click.group("specmill", cls=Specmill, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "directory",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    metavar="DIR",
    help="Run as if started in DIR.",
)
@click.version_option(package_name="specmill")
@click.pass_context
def main(ctx: click.Context, directory: Path) -> None:
    """Generate, diff, release, translate and publish a protocol from its JSON Schema."""
    ctx.obj = directory
    allow_deep_input()
    # Nearly all that a command allocates stays in use to its end, so collecting would only cost time.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
