"""`specmill site publish`."""

import click

from specmill.cli.options import Format, current_repo, format_option
from specmill.cli.output import has_errors, print_findings


@click.command("publish")
@click.option("--push", is_flag=True, help="Also push gh-pages to origin. It is never forced.")
@format_option
@click.pass_context
def command(ctx: click.Context, push: bool, output_format: Format) -> None:
    """Build the site and commit it to the gh-pages branch.

    The branch keeps its CNAME, and the working tree stays as it is.
    """
    from specmill.cli.site import run_build
    from specmill.core.checkout import Checkout
    from specmill.site.publish import BRANCH, REMOTE, publish, require_publishable

    repo = current_repo()
    checkout = Checkout(repo.root)
    require_publishable(checkout, push)
    site = repo.cache_dir("publish") / "site"
    findings = list(run_build(repo, site).findings)
    if has_errors(findings):
        summary = "The site is incomplete, so nothing was published."
        print_findings(findings, output_format, summary, commit=None, changed=False, pushed=False)
        ctx.exit(1)
    done = publish(checkout, site, push)
    state = f"Committed the site to {BRANCH}" if done.changed else f"{BRANCH} already holds this site"
    ending = f"Pushed to {REMOTE}." if push else "Nothing was pushed; --push does that."
    print_findings(
        findings + done.findings,
        output_format,
        f"{state} ({done.commit[:10]}). {ending}",
        commit=done.commit,
        changed=done.changed,
        pushed=push,
    )
