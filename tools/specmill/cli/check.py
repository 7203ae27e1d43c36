"""`specmill check`."""

from collections import defaultdict
from collections.abc import Sequence

import click

from specmill.cli.options import Format, current_repo, format_option
from specmill.cli.output import has_errors, print_findings, print_note, progress
from specmill.core.findings import Finding
from specmill.core.words import counted
from specmill.repo.places import BASELINE_FILE

LONG_REPORT = 40
SHOWN_OF_A_RULE = 5


@click.command("check")
@click.option(
    "--write-baseline",
    "record",
    is_flag=True,
    help=f"Record the present findings in {BASELINE_FILE}, so that only new ones fail.",
)
@click.option("--all", "show_all", is_flag=True, help="List every finding, those in the baseline too.")
@click.option("--rule", "rules", multiple=True, metavar="RULE", help="List every finding of this rule only.")
@format_option
def command(record: bool, show_all: bool, rules: tuple[str, ...], output_format: Format) -> None:
    """Check all that a pull request must pass, and say what was read.

    That is: the schemas, the examples, the generated files, the frozen versions, the translations, and the
    site with its links. It runs the site's plugins and hooks, and itself writes nothing but a baseline that
    you ask for.
    """
    from specmill.check.baseline import sift, write_baseline
    from specmill.check.run import check

    repo = current_repo()
    with progress("Checked") as advance:
        checked = check(repo, advance)
    if record:
        write_baseline(repo, checked)
    sifted = sift(repo, checked)
    new = [*checked.placeholders, *sifted.new]

    listed = [*new, *(sifted.known if show_all or rules else ())]
    listed = [finding for finding in listed if not rules or finding.rule in rules]
    listed += [
        Finding(
            "baseline-mended",
            f"Mended: {entry.message} [{entry.rule}]",
            repo.root / entry.path,
            level="notice",
        )
        for entry in sifted.mended
        if not rules or "baseline-mended" in rules
    ]
    if len(listed) > LONG_REPORT and output_format in ("text", "markdown") and not (show_all or rules):
        _print_by_rule(listed, output_format)
        listed = []

    passed = not has_errors(new)
    levels = [counted(sum(each.level == level for each in new), level) for level in ("error", "warning")]
    read = ", ".join(counted(count, noun) for noun, count in checked.read.items())
    sentences = [f"{'Passed' if passed else 'Failed'}: {', '.join(levels)}.", f"Read {read}."]
    if sifted.known or record:
        sentences.append(f"{BASELINE_FILE} holds {counted(len(sifted.known), 'older finding')}.")
    if record and not passed:
        sentences.append("These errors are never recorded, so mend them.")
    if sifted.mended:
        sentences.append(
            f"{len(sifted.mended):,} mended: run `specmill check --write-baseline` to drop them."
        )
    print_findings(
        listed,
        output_format,
        " ".join(sentences),
        passed=passed,
        read={f"{noun}s": count for noun, count in checked.read.items()},
        baseline={"known": len(sifted.known), "mended": len(sifted.mended)},
    )
    raise SystemExit(int(not passed))


def _print_by_rule(findings: Sequence[Finding], output_format: Format) -> None:
    """The first findings of each rule, errors first, and how to see the rest."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: finding.level != "error"):
        groups[finding.rule].append(finding)
    for rule, group in groups.items():
        rest = len(group) - SHOWN_OF_A_RULE
        more = f"And {rest:,} more: specmill check --rule {rule}" if rest > 0 else ""
        print_note(f"{rule}: {counted(len(group), 'finding')}", output_format, bold=True)
        print_findings(group[:SHOWN_OF_A_RULE], output_format, more)
        click.echo("\n" if more else "", nl=False)
    hint = (
        "`specmill check --all` lists them all. `--write-baseline` records them, so that only new ones fail."
    )
    print_note(hint, output_format)
