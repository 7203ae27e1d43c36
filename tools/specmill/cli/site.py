"""The commands of `specmill site`: `build`, `serve` and `publish`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from specmill.cli.options import Format, current_repo, format_option, start_dir
from specmill.cli.output import has_errors, print_failure, print_findings, progress, shown_path
from specmill.core.cache import cache_folder
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.phrases import counted
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE

# Each command imports its part of the site when it runs, so that --help stays instant.
if TYPE_CHECKING:
    from specmill.site.output import BuiltSite


def _absolute_url(_ctx: click.Context, _option: click.Parameter, url: str) -> str:
    """Validates the value of --site-url, and gives it a closing slash."""
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from error
    if url and (parts.scheme not in ("http", "https") or not parts.netloc or parts.query or parts.fragment):
        raise click.BadParameter("It must be a full address, such as https://example.org/protocol/.")
    return url and f"{url.rstrip('/')}/"


_site_url_option = click.option(
    "--site-url",
    default="",
    metavar="URL",
    callback=_absolute_url,
    help="The site's address, for the sitemap, hreflang and each $id, where mkdocs.yml has no site_url.",
)


@click.group("site")
def site_command() -> None:
    """Build, preview and publish the site in every language."""


def _repo_with_site() -> Repo:
    repo = current_repo()
    if not repo.has_site:
        message = "The site is off, since `enabled = false` stands under [site]."
        fix = "To have specmill build it, delete that line."
        raise SpecmillError(Finding(RuleName.SITE_DISABLED, message, repo.root / SETTINGS_FILE, fix=fix))
    return repo


def _build(
    repo: Repo, out: Path, clean: bool = False, site_url: str = "", is_preview: bool = False
) -> "BuiltSite":
    from specmill.site.build import build_site

    with progress("Building") as advance:
        return build_site(repo, out, clean=clean, is_preview=is_preview, site_url=site_url, advance=advance)


@site_command.command("build")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Build into DIR, not site/.")
@click.option("--clean", is_flag=True, help="Ignore every cache, and build every page.")
@click.option("--if-enabled", is_flag=True, help="Do nothing where the settings turn the site off.")
@_site_url_option
@format_option
@click.pass_context
def build_command(
    ctx: click.Context, out: Path | None, clean: bool, if_enabled: bool, site_url: str, output_format: Format
) -> None:
    """Build what has changed since the last build.

    A broken link is a warning. A page or schema that cannot be read is an error, and the rest is still built.
    """
    if if_enabled and not current_repo().has_site:
        return
    repo = _repo_with_site()
    out = start_dir() / out if out else repo.root / "site"
    site = _build(repo, out, clean, site_url)
    print_findings(
        [*site.findings, *site.omissions(repo)],
        output_format,
        f"{shown_path(out)}/ has {counted(site.pages, 'page')}; {site.written:,} built now.",
        pages=site.pages,
        built=site.written,
        ignored=len(site.ignored_pages),
    )
    ctx.exit(int(has_errors(site.findings)))


@site_command.command("serve")
@click.option(
    "--port", type=click.IntRange(1, 65535), default=8000, show_default=True, help="The port to listen on."
)
@click.pass_context
def serve_command(ctx: click.Context, port: int) -> None:
    """Preview the site on loopback. After each save the browser reloads, and shows any mistake."""
    from specmill.site.preview import preview

    def rebuild(repo: Repo, out: Path) -> Sequence[Finding]:
        try:
            site = _build(repo, out, is_preview=True)
        except SpecmillError as error:
            failure = error.finding
        except (Exception, SystemExit) as error:
            # The server keeps running, since the next save may mend whatever failed this build.
            failure = Finding(RuleName.BUILD_FAILED, f"Cannot build this: {type(error).__name__}: {error}")
        else:
            print_findings(site.findings, "text", f"Built {counted(site.written, 'page')}.")
            return site.findings
        print_failure(ctx, failure)
        return [failure]

    preview(_repo_with_site().root, port, rebuild, lambda url: click.echo(f"Serving {url} until Ctrl-C."))


@site_command.command("publish")
@click.option("--push", is_flag=True, help="Also push gh-pages to origin. It is never forced.")
@click.option(
    "--drop",
    "dropped",
    multiple=True,
    metavar="WHAT",
    help="Let this version leave the site, or the schemas whose $id is at or below this address.",
)
@_site_url_option
@format_option
@click.pass_context
def publish_command(
    ctx: click.Context, push: bool, dropped: tuple[str, ...], site_url: str, output_format: Format
) -> None:
    """Build the site from what is committed, and commit it to the gh-pages branch.

    Files that others put on the branch stay, and so does the working tree.
    """
    from specmill.site.publish import Destination, publish, require_committed, require_ready

    repo = _repo_with_site()
    target = Destination.of(repo)
    require_ready(repo, target, push)
    require_committed(repo)
    out = cache_folder(repo.root, "publish")
    site = _build(repo, out, site_url=site_url)
    if has_errors(site.findings):
        summary = "The site is incomplete, so nothing was published."
        print_findings(site.findings, output_format, summary, commit=None, changed=False, pushed=False)
        ctx.exit(1)
    require_committed(repo, site)
    publication = publish(repo, out, push, dropped)
    outcome = (
        f"Committed the site to {target.branch}"
        if publication.changed
        else f"{target.branch} already holds this site"
    )
    ending = f"Pushed to {target.remote}." if push else "Nothing was pushed; --push does that."
    print_findings(
        [*site.findings, *site.omissions(repo), *publication.findings],
        output_format,
        f"{outcome} ({publication.commit[:10]}). {ending}",
        commit=publication.commit,
        changed=publication.changed,
        pushed=push,
    )
