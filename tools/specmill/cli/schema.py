"""Defines the commands that work on a schema: `generate`, `validate` and `diff`.

Each imports its work when it runs, because the validators and the solver are slow to import.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

from specmill.cli.options import Format, current_repo, format_option, given_path
from specmill.cli.output import as_json, has_errors, print_findings, print_json, progress, shown_path
from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import counted, plain
from specmill.repo.settings import DRAFT
from specmill.repo.sources import MAX_BYTES


@click.command("generate")
@click.argument("versions", nargs=-1, metavar="[VERSION]...")
@click.option("--check", is_flag=True, help="Write nothing; fail if a file is stale, missing or edited.")
@click.option("--force", is_flag=True, help="Also replace files that specmill did not generate.")
@format_option
def generate_command(versions: tuple[str, ...], check: bool, force: bool, output_format: Format) -> None:
    """Write each version's schema.ts, schema.mdx and models.py."""
    from specmill.generate.run import generate

    repo = current_repo(saves_cache=not check)
    with progress("Checking" if check else "Generating") as advance:
        outcome = generate(repo, versions, check=check, force=force, advance=advance)
    parts = [f"{counted(len(outcome.unchanged), 'version')} up to date"] if outcome.unchanged or check else []
    if outcome.written:
        parts.insert(0, f"Wrote {counted(len(outcome.written), 'file')}")
    if outcome.unreadable:
        parts.append(f"Left {', '.join(outcome.unreadable)} unchanged")
    otherwise = "Nothing was written"
    if not repo.layout.versions:
        otherwise = f"There is no schema in {repo.layout.place_of('draft')} to generate from"
    examples = [replace(finding, level="warning") for finding in outcome.failed_examples]
    print_findings(
        [*outcome.findings, *outcome.warnings, *examples],
        output_format,
        f"{'. '.join(parts) or otherwise}.",
        written=[shown_path(path) for path in outcome.written],
    )
    raise SystemExit(2 if outcome.unreadable else int(has_errors(outcome.findings)))


@click.command("validate")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--schema",
    "version",
    metavar="VERSION",
    help="The version to check against.  [default: the draft, or else the latest]",
)
@click.option(
    "--type", "type_name", metavar="NAME", help="The type that the documents must be.  [default: the root]"
)
@format_option
def validate_command(
    files: tuple[str, ...], version: str | None, type_name: str | None, output_format: Format
) -> None:
    """Check JSON or YAML documents against a type. FILE may be - for standard input."""
    from specmill.schema.examples import require_type
    from specmill.schema.jsonfile import parse_json, read_json
    from specmill.schema.load import read_schema
    from specmill.schema.validation import find_violations

    layout = current_repo().layout
    chosen = layout.require(version) if version else layout.draft or layout.latest or layout.require(DRAFT)
    schema = read_schema(chosen)
    name = require_type(schema, type_name)
    findings: list[tuple[Finding, dict[str, object]]] = [(warning, {}) for warning in schema.warnings]
    valid, unreadable = 0, False
    for argument in files:
        try:
            if argument == "-":
                file = parse_json(sys.stdin.buffer.read(MAX_BYTES + 1), Path("<stdin>"))
            else:
                file = read_json(given_path(argument))
            violations = find_violations(schema, name, file.value)
        except SpecmillError as error:
            findings.append((error.finding, {}))
            unreadable = True
            continue
        valid += not violations
        for violation in sorted(violations, key=lambda violation: file.line(violation.pointer)):
            details: dict[str, object] = {
                "expected": violation.expected,
                "found": plain(violation.seen),
                "branch": plain(violation.branch) if violation.branch else None,
            }
            findings.append((violation.finding(file), details))
    if output_format == "json":
        listed = [as_json(finding) | details for finding, details in findings]
        print_json({"valid": valid == len(files), "type": name, "findings": listed})
    else:
        summary = f"{valid} of {counted(len(files), 'document')} valid as {name} ({chosen.name})."
        print_findings([finding for finding, _ in findings], output_format, summary)
    raise SystemExit(2 if unreadable else int(valid < len(files)))


@click.command("diff")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option("--base", metavar="REF", help="Show only what this branch changed since it left REF.")
@click.option(
    "--fail-on",
    type=click.Choice(["major", "minor"]),
    help="Exit with status 1 if a change has this level or a higher one.",
)
@click.option(
    "--all", "in_full", is_flag=True, help="Show the changed words, the affected types and whole lists."
)
@format_option
def diff_command(
    old: str | None,
    new: str | None,
    base: str | None,
    fail_on: Literal["major", "minor"] | None,
    in_full: bool,
    output_format: Format,
) -> None:
    """Show what changed between two schemas, whom it breaks, and a document that proves it.

    OLD and NEW are each a version, a release's number, a release candidate, a file, a folder, or GITREF:path.
    By default the latest release is compared with the draft; with no draft, the two newest versions are.
    On a maintenance branch, the latest release is the highest that the branch holds.
    """
    from specmill.cli.diff_report import show_branch, show_diff

    if base is None:
        report = show_diff(old, new, output_format, in_full=in_full, is_gate=bool(fail_on))
    elif old:
        raise click.UsageError("--base chooses both sides, so it takes neither OLD nor NEW.")
    else:
        report = show_branch(base, output_format, in_full=in_full, is_gate=bool(fail_on))
    if fail_on and report.reaches(fail_on):
        sys.exit(1)
