"""Options and arguments that commands share."""

from pathlib import Path
from typing import Literal, get_args

import click

from specmill.repo.root import Repo

Format = Literal["text", "json", "markdown", "github"]
FORMAT_KEY = "specmill.format"


def _remember_format(ctx: click.Context, _: click.Parameter, value: str) -> str:
    ctx.meta[FORMAT_KEY] = value
    return value


format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(get_args(Format)),
    default="text",
    show_default=True,
    callback=_remember_format,
    help="How to print the report.",
)


def start_dir() -> Path:
    """Returns the folder that `-C` names, or else the current one."""
    directory: Path = click.get_current_context().obj
    return directory


def current_repo(*, saves_cache: bool = True) -> Repo:
    return Repo.find(start_dir(), saves_cache=saves_cache)


def given_path(argument: str | Path) -> Path:
    """Resolves a path argument. As in git it is relative to `-C`, and failing that to the current folder."""
    path = start_dir() / argument
    return Path(argument).absolute() if not path.exists() and Path(argument).exists() else path
