"""Declares the commands that concern a whole repo: `init`, `info`, `check` and `hook`."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from specmill.cli.options import Format, current_repo, format_option, start_dir
from specmill.cli.output import (
    has_errors,
    print_files,
    print_findings,
    print_json,
    print_note,
    printable,
    progress,
    shown_path,
)
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.git import Checkout
from specmill.core.markdown import code_block
from specmill.core.phrases import counted, with_folders_summed_up
from specmill.repo.places import BASELINE_FILE, CHANGES_FOLDER
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE, GenerateSettings, read_table
from specmill.repo.version import Version

_SOURCE_HINT = "a git URL such as git+https://HOST/OWNER/specmill.git@COMMIT, or the address of a wheel"
_MOST_FILES_NAMED = 3
_LONGEST_REPORT = 40
"""A report with more findings is grouped by rule, and shows only the first few of each."""
_SHOWN_PER_RULE = 5
_HOOK_COMMANDS = {
    "generate": ["generate", "--check"],
    "translations": ["translations", "status", "--fail-on", "error"],
}


def _ask_source() -> str:
    if not sys.stdin.isatty():
        message = "Specmill is on no package index, and this copy does not know where it came from."
        raise SpecmillError(
            Finding(RuleName.SOURCE_UNKNOWN, message, fix=f"Name it with --source: {_SOURCE_HINT}.")
        )
    answer: str = click.prompt(f"Where should the Makefile install specmill from ({_SOURCE_HINT})", err=True)
    return answer


def _choose(question: str, answers: Sequence[str]) -> int | None:
    """Asks the user to pick an answer, and returns its index. Returns None if there is no terminal."""
    if not sys.stdin.isatty():
        return None
    for number, answer in enumerate(answers, 1):
        click.echo(printable(f"{number}. {answer}"), err=True)
    chosen: int = click.prompt(question, default=1, type=click.IntRange(1, len(answers)), err=True)
    return chosen - 1


@click.command("init")
@click.option(
    "--source",
    metavar="URL",
    help="Where the Makefile installs specmill from.  [default: where this copy came from]",
)
@format_option
def init_command(source: str | None, output_format: Format) -> None:
    """Set up a protocol repo, adding only what it lacks.

    It finds the schemas, their versions and the docs, writes the settings that fit them, and records the
    versions as releases, unless it had to guess. A site that something else builds is left alone. An empty
    repo gets a small working schema. No file is moved or overwritten, and nothing is committed.
    """
    from specmill.adoption.adopt import adopt, installed_source, parse_source

    start = start_dir()
    given = None if source is None else parse_source(source, start)
    adoption = adopt(
        start, lambda: given or installed_source() or parse_source(_ask_source(), start), _choose
    )
    for line in adoption.report:
        print_note(line, output_format)
    files = {
        "created": list(map(shown_path, adoption.created)),
        "extended": list(map(shown_path, adoption.extended)),
        "kept": list(map(shown_path, adoption.left_alone)),
    }
    for label, names in zip(("created", "added to", "left alone"), files.values(), strict=True):
        print_files(label, with_folders_summed_up(names, CHANGES_FOLDER), output_format)
    print_findings(
        adoption.findings,
        output_format,
        f"Created {counted(len(adoption.created), 'file')}; left {len(adoption.left_alone)} alone. Next:",
        found=adoption.report,
        **files,
        next=adoption.next_steps,
    )
    if output_format != "json":
        for number, step in enumerate(adoption.next_steps, 1):
            click.echo(printable(f"{number}. {step}"))


@click.command("info")
@format_option
def info_command(output_format: Format) -> None:
    """List the versions, files, outputs and languages that specmill sees."""
    from specmill.docs.tree import read_tree

    repo = current_repo(saves_cache=False)
    repo.layout.require_history()
    output_names = read_table(repo.root, "generate", GenerateSettings).output_files
    versions = [
        {
            "name": version.name,
            "state": version.state,
            "tag": version.tag,
            "files": [repo.relative(path) for path in version.files.values()],
            "outputs": [repo.relative(version.outputs / name) for name in output_names if version.outputs],
        }
        for version in repo.layout.versions
    ]
    tree = read_tree(repo)
    counts = {tag: len(pages) for tag, pages in tree.pages.items() if pages}
    if output_format == "json":
        print_json(
            {
                "versions": versions,
                "languages": [{"tag": tag, "pages": count} for tag, count in counts.items()],
            }
        )
        return

    lines = [f"Versions: {len(versions) or 'none'}"]
    lines += _aligned([_version_row(repo, version, output_names) for version in repo.layout.versions])
    lines.append(f"Languages: {len(counts)}, in {tree.layout.top}/" if counts else "Languages: none")
    base = tree.languages.base.tag
    lines += _aligned([[tag, counted(counts[tag], "page"), "base" if tag == base else ""] for tag in counts])
    if output_format == "markdown":
        click.echo(code_block("\n".join(lines), "text"))
    else:
        print_note("\n".join(lines), output_format)


def _version_row(repo: Repo, version: Version, output_names: list[str]) -> list[str]:
    paths = list(version.files.values())
    files = ", ".join(map(repo.relative, paths))
    if len(paths) > _MOST_FILES_NAMED:
        files = f"{len(paths)} files in {repo.relative(version.folder or version.reach[0])}/"
    outputs = "outputs on the site only"
    if version.outputs:
        outputs = f"-> {repo.relative(version.outputs)}/{{{','.join(output_names)}}}" if output_names else ""
    return [version.name, version.state, f"{files} at tag {version.tag}" if version.tag else files, outputs]


def _aligned(rows: list[list[str]]) -> list[str]:
    """Formats a table as indented lines, with its columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]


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
def check_command(record: bool, show_all: bool, rules: tuple[str, ...], output_format: Format) -> None:
    """Check all that a pull request must pass, and say what was read.

    That is: the schemas, the examples, the generated files, the frozen versions, the translations, and the
    site with its links. It runs the site's plugins and hooks, and itself writes nothing but a baseline that
    you ask for.
    """
    from specmill.check import check, sift, write_baseline

    repo = current_repo(saves_cache=False)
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
            RuleName.BASELINE_MENDED,
            f"Mended: {entry.message} [{entry.rule}]",
            repo.root / entry.path,
            level="notice",
        )
        for entry in sifted.mended
        if not rules or RuleName.BASELINE_MENDED in rules
    ]
    if len(listed) > _LONGEST_REPORT and output_format in ("text", "markdown") and not (show_all or rules):
        _print_by_rule(listed, output_format)
        listed = []

    passed = not has_errors(new)
    levels = [
        counted(sum(finding.level == level for finding in new), level) for level in ("error", "warning")
    ]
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
    """Prints the first findings of each rule, errors first, and says how to see the rest."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: finding.level != "error"):
        groups[finding.rule].append(finding)
    for rule, group in groups.items():
        rest = len(group) - _SHOWN_PER_RULE
        more = f"And {rest:,} more: specmill check --rule {rule}" if rest > 0 else ""
        print_note(f"{rule}: {counted(len(group), 'finding')}", output_format, bold=True)
        print_findings(group[:_SHOWN_PER_RULE], output_format, more)
        click.echo("\n" if more else "", nl=False)
    hint = (
        "`specmill check --all` lists them all. `--write-baseline` records them, so that only new ones fail."
    )
    print_note(hint, output_format)


@click.command("hook")
@click.argument("check", type=click.Choice(list(_HOOK_COMMANDS)))
@click.argument("folders", nargs=-1, type=click.Path(path_type=Path))
@click.pass_context
def hook_command(ctx: click.Context, check: str, folders: tuple[Path, ...]) -> None:
    """Run a pre-commit check in each protocol of the git repo.

    pre-commit starts at the root of the git repo. Without FOLDERS, the protocols are the folders in which
    git tracks a specmill.toml. A root that has one, or a repo that has none, is the only protocol.
    """
    start = start_dir()
    specmill = ctx.find_root().command
    status = 0
    for folder in [start / folder for folder in folders] or _protocol_folders(start):
        try:
            specmill.main(["-C", str(folder), *_HOOK_COMMANDS[check]], "specmill")
        except SystemExit as end:
            status = max(status, int(end.code or 0))
    ctx.exit(status)


def _protocol_folders(start: Path) -> list[Path]:
    if (start / SETTINGS_FILE).is_file():
        return [start]
    checkout = Checkout(start)
    settings = checkout.paths("ls-files", "-z", "--", f":(glob)**/{SETTINGS_FILE}")
    return [path.parent for path in settings] or [start]
