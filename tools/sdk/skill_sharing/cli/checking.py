"""The `validate` and `conformance` commands."""

import sys
from dataclasses import asdict

import click

from skill_sharing.cli.shared import (
    CannotRun,
    checked_url,
    format_option,
    key_header_option,
    print_json,
    proxy_option,
    read_inputs,
    read_json,
    say,
)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--type", "type_name", metavar="NAME", help="The message type. By default, the one whose fields fit best."
)
@format_option
def validate(files: tuple[str, ...], type_name: str | None, output_format: str) -> None:
    """List every violation in a descriptor, an index or another message."""
    from skill_sharing import jsontext, validator
    from skill_sharing.compatibility import declared_version, is_compatible

    kinds = {kind.__name__.lower(): kind for kind in validator.MESSAGE_TYPES}
    if type_name and type_name.lower() not in kinds:
        names = ", ".join(kind.__name__ for kind in kinds.values())
        raise click.BadParameter(f"the types are {names}.", param_hint="--type")
    reports, status = [], 0
    for name in files:
        try:
            document = read_json(name)
        except CannotRun as error:
            error.show()
            status = 2
            continue
        kind = kinds[type_name.lower()] if type_name else validator.guess_type(document)
        violations = validator.validate(jsontext.dumps(document), kind)
        status = max(status, 1 if violations else 0)
        reports.append(
            {
                "file": name,
                "type": kind.__name__,
                "valid": not violations,
                "violations": list(map(asdict, violations)),
            }
        )
        if output_format == "text":
            for violation in violations:
                say(f"{name}: {violation}")
            say(f"{name}: {'not a valid' if violations else 'a valid'} {kind.__name__}")
        if (version := declared_version(document)) and not is_compatible(version):
            say(
                f"{name}: warning: clients will refuse protocol {version} with VERSION_INCOMPATIBLE.",
                err=True,
            )
    if output_format == "json":
        print_json({"files": reports})
    sys.exit(status)


@click.command()
@click.argument("url", type=checked_url)
@click.option(
    "--invoke",
    "invocations",
    nargs=2,
    multiple=True,
    metavar="ID JSON",
    help="Run this skill once with these inputs, to try the rules of invocation.",
)
@key_header_option
@proxy_option
@format_option
def conformance(
    url: str, invocations: tuple[tuple[str, str], ...], key_header: str, proxy: str | None, output_format: str
) -> None:
    """Tell which of the protocol's rules the provider at URL breaks."""
    import asyncio

    from skill_sharing.cli.environment import environment_auth
    from skill_sharing.conformance import RULES, check_provider

    inputs = {skill_id: read_inputs(text, "--invoke") for skill_id, text in invocations}
    report = asyncio.run(
        check_provider(url, auth=environment_auth(key_header), invocations=inputs, proxy=proxy)
    )
    if output_format == "json":
        rules = [
            {"rule": rule, "verdict": report.verdict(rule), "problems": report.problems.get(rule, [])}
            for rule in RULES
        ]
        print_json({"conforms": report.conforms, "rules": rules})
    else:
        for rule, statement in RULES.items():
            verdict = report.verdict(rule)
            say(f"{verdict.upper() if verdict == 'broken' else verdict:8}{rule:21}{statement}")
            for problem in report.problems.get(rule, []):
                say("          " + problem.replace("\n", "\n          "))
        if not inputs:
            say("No skill was run. Add --invoke ID JSON to try the rules of invocation.", err=True)
    sys.exit(0 if report.conforms else 1)
