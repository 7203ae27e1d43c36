"""`specmill hook`, which the pre-commit hooks call."""

from pathlib import Path

import click

from specmill.cli.options import start_dir
from specmill.core.git import Checkout
from specmill.repo.settings.tables import SETTINGS_FILE

_CHECKS = {
    "generate": ["generate", "--check"],
    "translations": ["translations", "status", "--fail-on", "error"],
}


@click.command("hook")
@click.argument("check", type=click.Choice(list(_CHECKS)))
@click.argument("folders", nargs=-1, type=click.Path(path_type=Path))
@click.pass_context
def command(ctx: click.Context, check: str, folders: tuple[Path, ...]) -> None:
    """Run a pre-commit check in each protocol of the git repo.

    pre-commit starts at the root of the git repo. Without FOLDERS, the protocols are the folders in which
    git tracks a specmill.toml. A root that has one, or a repo that has none, is the only protocol.
    """
    start = start_dir()
    specmill = ctx.find_root().command
    worst = 0
    for folder in [start / each for each in folders] or _protocols(start):
        try:
            specmill.main(["-C", str(folder), *_CHECKS[check]], "specmill")
        except SystemExit as end:
            worst = max(worst, int(end.code or 0))
    ctx.exit(worst)


def _protocols(start: Path) -> list[Path]:
    if (start / SETTINGS_FILE).is_file():
        return [start]
    checkout = Checkout(start)
    settings = checkout.paths("ls-files", "-z", "--", f":(glob)**/{SETTINGS_FILE}")
    return [path.parent for path in settings] or [start]
