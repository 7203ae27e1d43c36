"""`specmill generate`."""

from dataclasses import replace

import click

from specmill.cli.options import Format, current_repo, format_option
from specmill.cli.output import has_errors, print_findings, progress, shown_path
from specmill.core.words import counted


@click.command("generate")
@click.argument("versions", nargs=-1, metavar="[VERSION]...")
@click.option("--check", is_flag=True, help="Write nothing; fail if a file is stale, missing or edited.")
@click.option("--force", is_flag=True, help="Also replace files that specmill did not generate.")
@format_option
def command(versions: tuple[str, ...], check: bool, force: bool, output_format: Format) -> None:
    """Write each version's schema.ts, schema.mdx and models.py."""
    from specmill.generate.run import generate

    repo = current_repo()
    with progress("Checking" if check else "Generating") as advance:
        outcome = generate(repo, versions, check=check, force=force, advance=advance)
    parts = [f"{counted(len(outcome.unchanged), 'version')} up to date"] if outcome.unchanged or check else []
    if outcome.written:
        parts.insert(0, f"Wrote {counted(len(outcome.written), 'file')}")
    if outcome.unreadable:
        parts.append(f"Left {', '.join(outcome.unreadable)} unchanged")
    idle = "Nothing was written"
    if not repo.layout.versions:
        idle = f"There is no schema in {repo.layout.place_of('draft')} to generate from"
    written = [shown_path(path) for path in outcome.written]
    warnings = [replace(finding, level="warning") for finding in outcome.failed_examples]
    print_findings(
        [*outcome.findings, *outcome.slips, *warnings],
        output_format,
        f"{'. '.join(parts) or idle}.",
        written=written,
    )
    raise SystemExit(2 if outcome.unreadable else int(has_errors(outcome.findings)))
