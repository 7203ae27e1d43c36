"""`specmill info`."""

from pathlib import Path

import click

from specmill.cli.options import Format, current_repo, format_option
from specmill.cli.output import print_json, print_note
from specmill.core.markdown import code_block
from specmill.core.words import counted
from specmill.repo.root import Repo
from specmill.repo.settings.generate import GenerateSettings
from specmill.repo.settings.tables import read_table
from specmill.repo.version import Version

_MOST_NAMED = 3


@click.command("info")
@format_option
def command(output_format: Format) -> None:
    """List the versions, files, outputs and languages that specmill sees."""
    from specmill.docs.tree import read_tree

    repo = current_repo()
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
    tree = read_tree(repo, save_cache=False)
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
