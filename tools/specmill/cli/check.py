"""`specmill check`."""

from collections.abc import Callable, Iterable, Iterator

import click

from specmill.cli.options import Format, current_repo, format_option
from specmill.cli.output import counted, has_errors, print_findings, progress
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import Repo


@click.command("check")
@format_option
def command(output_format: Format) -> None:
    """Check all that a pull request must pass. Writes nothing.

    That is: the generated files, the examples, the frozen versions, the translations, and the site's links.
    """
    from specmill.release.freeze import check_frozen
    from specmill.site.check import check_site
    from specmill.translations.check import check_translations

    steps: dict[str, Callable[[Repo], Iterable[Finding]]] = {
        "generated files and examples": _check_schemas,
        "frozen versions": check_frozen,
        "translations": check_translations,
        "links": check_site,
    }
    repo = current_repo()
    findings: list[Finding] = []
    with progress("Checked") as advance:
        for done, (label, step) in enumerate(steps.items(), 1):
            try:
                findings.extend(step(repo))
            except SpecmillError as error:
                findings.append(error.finding)
            advance(done, len(steps), label)
    findings = list(dict.fromkeys(findings))
    counts = [counted(sum(each.level == level for each in findings), level) for level in ("error", "warning")]
    verdict = "Failed" if has_errors(findings) else "Passed"
    print_findings(
        findings, output_format, f"{verdict}: {', '.join(counts)}.", passed=not has_errors(findings)
    )
    raise SystemExit(int(has_errors(findings)))


def _check_schemas(repo: Repo) -> Iterator[Finding]:
    from specmill.generate.run import generate

    outcome = generate(repo, check=True)
    yield from (*outcome.findings, *outcome.failed_examples)
