"""`specmill site`: build, preview and publish."""

import atexit
import gc
from pathlib import Path
from typing import TYPE_CHECKING

import click

from specmill.cli import site_publish
from specmill.cli.options import Format, current_repo, format_option, start_dir
from specmill.cli.output import counted, has_errors, print_failure, print_findings, progress, shown_path
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import Repo

if TYPE_CHECKING:
    from specmill.site.incremental.state import Outcome


@click.group("site")
def command() -> None:
    """Build, preview and publish the site in every language."""
    # Spares the last collection, which takes a tenth of a rebuild's time.
    atexit.register(gc.freeze)


def run_build(repo: Repo, out: Path, clean: bool = False) -> "Outcome":
    from specmill.site.build import build_site

    with progress("Building") as advance:
        return build_site(repo, out, clean=clean, advance=advance)


@command.command("build")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Build into DIR, not site/.")
@click.option("--clean", is_flag=True, help="Ignore every cache, and build every page.")
@format_option
@click.pass_context
def build(ctx: click.Context, out: Path | None, clean: bool, output_format: Format) -> None:
    """Build what has changed since the last build.

    A broken link is a warning. A page or schema that cannot be read is an error, and the rest is still built.
    """
    repo = current_repo()
    out = start_dir() / out if out else repo.root / "site"
    outcome = run_build(repo, out, clean)
    summary = f"{shown_path(out)}/ has {counted(outcome.pages, 'page')}; {outcome.written:,} built now."
    print_findings(outcome.findings, output_format, summary, pages=outcome.pages, built=outcome.written)
    ctx.exit(int(has_errors(outcome.findings)))


@command.command("serve")
@click.option(
    "--port", type=click.IntRange(1, 65535), default=8000, show_default=True, help="The port to listen on."
)
@click.pass_context
def serve(ctx: click.Context, port: int) -> None:
    """Preview the site on loopback. The browser reloads when a page or a schema is saved."""
    from specmill.site.mkdocs.serve import serve as serve_site

    repo = current_repo()

    def rebuild(out: Path) -> None:
        try:
            outcome = run_build(repo, out)
            print_findings(outcome.findings, "text", f"Built {counted(outcome.written, 'page')}.")
        except SpecmillError as error:
            print_failure(ctx, error.finding)
        except OSError as error:
            print_failure(ctx, Finding("system-error", f"{error}."))

    serve_site(repo, port, rebuild, lambda url: click.echo(f"Serving {url} until Ctrl-C."))


command.add_command(site_publish.command)
