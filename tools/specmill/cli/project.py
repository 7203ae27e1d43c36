"""`specmill init`.

`specmill info`.

`specmill check`.

`specmill hook`, which the pre-commit hooks call.
"""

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
from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.core.markdown import code_block
from specmill.core.phrases import counted, with_folders_summed_up
from specmill.repo.places import BASELINE_FILE, CHANGES_FOLDER
from specmill.repo.root import Repo
from specmill.repo.settings import SETTINGS_FILE, GenerateSettings, read_table
from specmill.repo.version import Version

_EXAMPLE = "a git URL such as git+https://HOST/OWNER/specmill.git@COMMIT, or the address of a wheel"


def _ask_source() -> str:
    if not sys.stdin.isatty():
        message = "Specmill is on no package index, and this copy does not know where it came from."
        raise SpecmillError(Finding("source-unknown", message, fix=f"Name it with --source: {_EXAMPLE}."))
    answer: str = click.prompt(f"Where should the Makefile install specmill from ({_EXAMPLE})", err=True)
    return answer


def _choose(question: str, answers: Sequence[str]) -> int | None:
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
    from specmill.adoption.adopt import adopt
    from specmill.adoption.scaffold import own_source, requirement

    start = start_dir()
    named = None if source is None else requirement(source, start)
    done = adopt(start, lambda: named or own_source() or requirement(_ask_source(), start), _choose)
    for line in done.found:
        print_note(line, output_format)
    lists = {
        "created": [shown_path(path) for path in done.created],
        "extended": [shown_path(path) for path in done.extended],
        "kept": [shown_path(path) for path in done.kept],
    }
    for label, names in zip(("created", "added to", "left alone"), lists.values(), strict=True):
        print_files(label, with_folders_summed_up(names, CHANGES_FOLDER), output_format)
    summary = f"Created {counted(len(done.created), 'file')}; left {len(done.kept)} alone. Next:"
    print_findings(done.findings, output_format, summary, found=done.found, **lists, next=done.next_steps)
    if output_format != "json":
        for number, step in enumerate(done.next_steps, 1):
            click.echo(printable(f"{number}. {step}"))


_MOST_NAMED = 3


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
    pages = {tag: len(own) for tag, own in tree.pages.items() if own}
    if output_format == "json":
        print_json(
            {"versions": versions, "languages": [{"tag": tag, "pages": n} for tag, n in pages.items()]}
        )
        return

    lines = [f"Versions: {len(versions) or 'none'}"]
    lines += _aligned([_row(repo, version, list(output_names)) for version in repo.layout.versions])
    lines.append(f"Languages: {len(pages)}, in {tree.layout.top}/" if pages else "Languages: none")
    base = tree.languages.base.tag
    lines += _aligned([[tag, counted(n, "page"), "base" * (tag == base)] for tag, n in pages.items()])
    if output_format == "markdown":
        click.echo(code_block("\n".join(lines), "text"))
    else:
        print_note("\n".join(lines), output_format)


def _row(repo: Repo, version: Version, output_names: list[str]) -> list[str]:
    paths = list(version.files.values())
    files = ", ".join(map(repo.relative, paths))
    if len(paths) > _MOST_NAMED:
        files = f"{len(paths)} files in {_folder(repo, version.folder or version.reach[0])}"
    outputs = "outputs on the site only"
    if version.outputs:
        outputs = f"-> {_folder(repo, version.outputs)}{{{','.join(output_names)}}}" if output_names else ""
    return [version.name, version.state, f"{files} at tag {version.tag}" if version.tag else files, outputs]


def _folder(repo: Repo, path: Path) -> str:
    return f"{repo.relative(path)}/"


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]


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


_CHECKS = {
    "generate": ["generate", "--check"],
    "translations": ["translations", "status", "--fail-on", "error"],
}


@click.command("hook")
@click.argument("check", type=click.Choice(list(_CHECKS)))
@click.argument("folders", nargs=-1, type=click.Path(path_type=Path))
@click.pass_context
def hook_command(ctx: click.Context, check: str, folders: tuple[Path, ...]) -> None:
    """Run a pre-commit check in each protocol of the git repo.

    pre-commit starts at the root of the git repo. Without FOLDERS, the protocols are the folders in which
    git tracks a specmill.toml. A root that has one, or a repo that has none, is the only protocol.
    """
    start = start_dir()
    specmill = ctx.find_root().command
    worst = 0
    for folder in [start / each for each in folders] or _protocols(start):
        try:
            specmill.main(["-C", str(folder), *_CHECKS[check]], "specmill")
        except SystemExit as end:
            worst = max(worst, int(end.code or 0))
    ctx.exit(worst)


def _protocols(start: Path) -> list[Path]:
    if (start / SETTINGS_FILE).is_file():
        return [start]
    checkout = Checkout(start)
    settings = checkout.paths("ls-files", "-z", "--", f":(glob)**/{SETTINGS_FILE}")
    return [path.parent for path in settings] or [start]
