"""`specmill validate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from specmill.cli.options import Format, current_repo, format_option, given_path
from specmill.cli.output import as_json, print_findings, print_json
from specmill.core.findings import Finding, SpecmillError
from specmill.core.words import counted
from specmill.repo.settings.schema import DRAFT
from specmill.repo.sources import MAX_BYTES

if TYPE_CHECKING:
    from specmill.schema.jsonfile import JsonFile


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
def command(
    files: tuple[str, ...], version: str | None, type_name: str | None, output_format: Format
) -> None:
    """Check JSON or YAML documents against a type. FILE may be - for standard input."""
    from specmill.schema.examples import as_finding, require_type
    from specmill.schema.load import read_schema
    from specmill.schema.violations import find_violations

    layout = current_repo().layout
    chosen = layout.require(version) if version else layout.draft or layout.latest or layout.require(DRAFT)
    schema = read_schema(chosen)
    name = require_type(schema, type_name)
    findings: list[tuple[Finding, dict[str, object]]] = [(slip, {}) for slip in schema.slips]
    valid, unreadable = 0, False
    for argument in files:
        try:
            file = _read(argument)
            violations = find_violations(schema, name, file.value)
        except SpecmillError as error:
            findings.append((error.finding, {}))
            unreadable = True
            continue
        valid += not violations
        for each in sorted(violations, key=lambda violation: file.line(violation.pointer)):
            findings.append(
                (
                    as_finding(each, file),
                    {"expected": each.expected, "found": each.found, "branch": each.branch},
                )
            )
    if output_format == "json":
        listed = [as_json(finding) | details for finding, details in findings]
        print_json({"valid": valid == len(files), "type": name, "findings": listed})
    else:
        summary = f"{valid} of {counted(len(files), 'document')} valid as {name} ({chosen.name})."
        print_findings([finding for finding, _ in findings], output_format, summary)
    raise SystemExit(2 if unreadable else int(valid < len(files)))


def _read(argument: str) -> "JsonFile":
    from specmill.schema.jsonfile import parse_json, read_json

    if argument == "-":
        return parse_json(sys.stdin.buffer.read(MAX_BYTES + 1), Path("<stdin>"))
    return read_json(given_path(argument))
