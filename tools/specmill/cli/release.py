"""Declares the commands `specmill release`, `specmill freeze` and `specmill errata`."""

import shlex
from typing import TYPE_CHECKING, Literal

import click

from specmill.cli.options import Format, current_repo, format_option
from specmill.cli.output import has_errors, print_files, print_findings, printable, shown_path
from specmill.core.findings import RuleName
from specmill.core.phrases import counted, with_folders_summed_up

if TYPE_CHECKING:
    from specmill.release.promote import ReleaseResult
    from specmill.release.proposal import Proposal


def _read_number(ctx: click.Context, _: click.Parameter, text: str | None) -> str | None:
    from specmill.release.record import parse_number

    number = parse_number(text or "")
    if text is not None and not number:
        raise click.BadParameter("write a number such as 1.4.0. For a release candidate, add --candidate.")
    return number


@click.command("release")
@click.option("--date", metavar="YYYY-MM-DD", help="The date of the release.  [default: today in UTC]")
@click.option(
    "--version",
    "number",
    metavar="N",
    callback=_read_number,
    help="The number of the release.  [default: what the diff calls for]",
)
@click.option("--candidate", is_flag=True, help="Run every check, then only tag the draft as the next -rc.N.")
@click.option("--dry-run", is_flag=True, help="Show what would be released, and change nothing.")
@click.option(
    "--allow-breaking", is_flag=True, help="Release a major change, or take a lower number than the diff's."
)
@click.option("--no-tag", is_flag=True, help="Make the release's commit only, for a pull request.")
@click.option(
    "--tag", is_flag=True, help="Instead, tag the releases that --no-tag made, once they are merged."
)
@click.option(
    "--unpublished",
    is_flag=True,
    help="Instead, list the tags of such releases that GitHub lacks (needs gh).",
)
@click.option(
    "--github",
    metavar="[TAG]",
    is_flag=False,
    flag_value="",
    help="Instead, make the GitHub release for a pushed tag (needs gh).  [default: the tag at HEAD]",
)
@format_option
@click.pass_context
def release_command(
    ctx: click.Context,
    date: str | None,
    number: str | None,
    candidate: bool,
    dry_run: bool,
    allow_breaking: bool,
    no_tag: bool,
    tag: bool,
    unpublished: bool,
    github: str | None,
    output_format: Format,
) -> None:
    """Release the draft as a frozen version, in one commit and one tag.

    It shows the diff, picks the SemVer number from it, and never pushes. Without a draft, it releases the
    newest version that is not recorded yet. If it fails, the repo is as it was. If it is killed, run it
    again.
    """
    from specmill.release.promote import release
    from specmill.release.proposal import Request
    from specmill.release.publishing import make_github_release, unpublished_tags

    request = Request(date, number, candidate, dry_run, allow_breaking, no_tag)
    if candidate and no_tag:
        raise click.UsageError("A candidate is only a tag, so --no-tag would leave nothing of it.")
    if unpublished:
        if tag or github is not None or request != Request():
            raise click.UsageError("--unpublished only lists tags, so it takes no other option.")
        tags = unpublished_tags(current_repo(saves_cache=False))
        print_findings([], output_format, "\n".join(tags), unpublished=tags)
        return
    if github is not None:
        if tag or request != Request():
            raise click.UsageError("--github announces a release that exists, so it takes no other option.")
        address = make_github_release(current_repo(saves_cache=False), github or None)
        print_findings([], output_format, f"Made the GitHub release. {address}".strip(), url=address)
        return
    if tag:
        if request != Request(dry_run=dry_run):
            raise click.UsageError("--tag tags releases that exist, so it takes no option but --dry-run.")
        ctx.exit(_tag_merged(dry_run, output_format))
    result = release(
        current_repo(saves_cache=False),
        request,
        lambda proposal: _print_proposal(proposal, output_format),
        lambda text: click.echo(printable(text), err=True),
    )
    refused = has_errors(result.findings)
    files = [shown_path(path) for path in result.files]
    print_files(
        "would write" if dry_run else "wrote",
        with_folders_summed_up(files, result.release.name),
        output_format,
    )
    print_findings(
        result.findings,
        output_format,
        "Refused: nothing was released, and nothing changed." if refused else _summary(result, candidate),
        released=bool(result.commit) and not candidate,
        candidate=candidate,
        name=result.release.name,
        date=result.release.date,
        version=result.release.number,
        tag=result.tag,
        commit=result.commit,
        files=files,
        revised=result.release.revised,
        **result.report.to_json(),
    )
    ctx.exit(int(refused))


def _tag_merged(dry_run: bool, output_format: Format) -> int:
    """Runs `release --tag`, and returns its exit status."""
    from specmill.release.publishing import tag_merged

    commits, findings = tag_merged(current_repo(saves_cache=False), dry_run)
    verb = "Would tag" if dry_run else "Tagged"
    lines = [f"{verb} commit {commit[:10]} as {tag}." for tag, commit in commits.items()]
    if commits and not dry_run:
        lines.append(f"The next step is the push: git push --atomic origin {shlex.join(commits)}")
    tags = [{"tag": tag, "commit": commit} for tag, commit in commits.items()]
    if_none = "Nothing was tagged." if has_errors(findings) else "No release waits for its tag."
    print_findings(findings, output_format, "\n".join(lines) or if_none, tags=tags)
    return int(has_errors(findings))


def _print_proposal(proposal: "Proposal", output_format: Format) -> None:
    from specmill.cli.diff_report import print_changes

    if output_format == "json":
        return
    if proposal.report.changes or proposal.report.warnings or not proposal.revised:
        print_changes(proposal.report, output_format, proposal.schema.path.parent)
    else:
        click.echo("The schema has not changed.")
    if proposal.revised:
        click.echo()
        print_files("changed in the specification", with_folders_summed_up(proposal.revised), output_format)
    click.echo()


def _summary(result: "ReleaseResult", candidate: bool) -> str:
    tag = result.tag or ""
    if candidate and not result.commit:
        return f"Would tag the draft as candidate {result.release.label}, tag {tag}. Nothing changed."
    subject = f"{result.release.label}: {counted(len(result.files), 'file')}"
    if not result.commit:
        return f"Would release {subject}, {f'tag {tag}' if tag else 'no tag'}. Nothing changed."
    if not tag:
        return (
            f"Released {subject}, commit {result.commit[:10]}, no tag.\n"
            "Nothing was pushed. Open a pull request, and once it is merged run: specmill release --tag"
        )
    outcome = (
        f"Tagged the draft as candidate {result.release.label}: nothing frozen"
        if candidate
        else f"Released {subject}"
    )
    return (
        f"{outcome}, commit {result.commit[:10]}, tag {tag}.\n"
        f"Nothing was pushed. To publish it: git push --atomic origin HEAD {shlex.quote(tag)}"
    )


@click.command("freeze")
@format_option
def freeze_command(output_format: Format) -> None:
    """Record the versions and pages that are not frozen yet, as they are now.

    It writes only the records: releases.json, the frozen copies and the lists of changes. What is frozen
    already stays as it is, and nothing is committed.
    """
    from specmill.release.recording import freeze

    recording = freeze(current_repo(saves_cache=False))
    files = [shown_path(path) for path in recording.files]
    summary = f"Wrote {counted(len(files), 'file')} of records. Now commit them."
    print_findings(
        recording.findings, output_format, summary if files else "Nothing was written.", files=files
    )


def _require_text(ctx: click.Context, _: click.Parameter, value: str) -> str:
    if not value.strip():
        raise click.BadParameter("say why the release had to change.")
    return value


@click.command("errata")
@click.argument("version")
@click.option("--reason", required=True, callback=_require_text, help="Why the release had to change.")
@click.option(
    "--level",
    type=click.Choice(["major", "minor", "patch"]),
    help="Record a higher level than the diff finds.",
)
@format_option
@click.pass_context
def errata_command(
    ctx: click.Context,
    version: str,
    reason: str,
    level: Literal["major", "minor", "patch"] | None,
    output_format: Format,
) -> None:
    """Record a deliberate correction to a released schema or specification.

    Edit the files first. VERSION is the release's name or number, which stays as it is. The outputs
    of that version are generated again, and nothing is committed.
    """
    from specmill.cli.diff_report import print_changes
    from specmill.diff.report import Report
    from specmill.generate.run import generate
    from specmill.release.recording import record_erratum

    repo = current_repo(saves_cache=False)
    entry = record_erratum(repo, version, reason, level)
    erratum = entry.errata[-1]
    report = Report(erratum.changes)
    corrected = repo.layout.require(entry.version_name)
    if output_format != "json" and report.changes:
        print_changes(report, output_format, corrected.path.parent)
    print_files("corrected", list(erratum.pages), output_format)
    # The outputs are cached, so that the next `generate` finds them up to date.
    generated = generate(current_repo(), [corrected.name])
    findings = [finding for finding in generated.findings if finding.rule != RuleName.OUTPUT_NOWHERE]
    print_findings(
        findings,
        output_format,
        f"Recorded a {erratum.level} correction to {entry.label}. Now commit it.",
        name=corrected.name,
        date=entry.date,
        version=entry.number,
        pages=list(erratum.pages),
        level=erratum.level,
        reason=erratum.reason,
        **report.to_json(),
    )
    ctx.exit(int(has_errors(findings)))
