"""`specmill site build` beside stock `mkdocs build` with Material and static-i18n, on one tree of pages.

The pages are generated, or with `--docs` real ones.
"""

import argparse
import compileall
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import yaml

from tests.bench.docs_tree import write_docs
from tests.bench.measure import SPECMILL, median, print_table, run
from tests.support import PROJECT

BUILD = [*SPECMILL, "site", "build"]


_FENCE = re.compile(r"^```\w.*\n", re.M)


def copy_docs(source, root, pages):
    """Repeats the pages of `source/<language>/`, or of its `docs/`, until the base language has `pages`.

    Each copy of a page and of a block of code gets a line of its own, or specmill would render it only once.
    """
    folders = {each.name: each / "docs" if (each / "docs").is_dir() else each for each in source.iterdir()}
    originals = len(list(folders["en"].rglob("*.md")))
    for language, folder in folders.items():
        tag = language.replace("hant", "Hant")
        names = sorted(path.relative_to(folder) for path in folder.rglob("*.md"))
        for number in range(max(pages, originals) * len(names) // originals):
            copy, name = number // len(names), names[number % len(names)]
            text = (folder / name).read_text(encoding="utf-8")
            if copy:
                text = _FENCE.sub(rf"\g<0>%% {copy}\n", text) + f"\n\n{copy}\n"
            path = root / "docs" / tag / f"part-{copy}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


def stock_config(root):
    """What gives the same features. Without its own `theme.language`, zh-CN crashes the build."""
    languages = [
        {"locale": tag, "name": tag, "default": tag == "en", "theme": {"language": tag.replace("-CN", "")}}
        for tag in sorted(folder.name for folder in (root / "docs").iterdir())
    ]
    features = ["navigation.tabs", "navigation.indexes", "navigation.prune", "navigation.footer"]
    extensions = ["admonition", "attr_list", "pymdownx.highlight", "pymdownx.superfences"]
    return {
        "site_name": "Benchmark",
        "site_url": "https://example.org/",
        "site_dir": "stock",
        "theme": {"name": "material", "features": features},
        "markdown_extensions": [*extensions, {"toc": {"permalink": True}}],
        "plugins": ["search", {"i18n": {"docs_structure": "folder", "languages": languages}}],
    }


def measure_ours(root):
    def editor(language):
        """Each call edits another page, so that marked translations of a source are still current."""
        pages = iter(sorted((root / "docs" / language).rglob("*.md")))

        def edit():
            with next(pages).open("a", encoding="utf-8") as page:
                page.write("\nOne more sentence.\n")

        return edit

    return {
        "Cold": run(BUILD, root),
        "One translation edited": median(BUILD, root, editor("ja")),
        "One source edited": median(BUILD, root, editor("en")),
        "No change": median(BUILD, root, times=5),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=120, help="pages in each language")
    parser.add_argument("--docs", type=Path, help="take the pages from this folder of language folders")
    parser.add_argument("--no-stock", action="store_true", help="leave out the stock build")
    parser.add_argument(
        "--scale", type=int, default=10, help="also time a tree this many times larger; 0: none"
    )
    options = parser.parse_args()
    # As pip does on installing, and did for MkDocs.
    compileall.compile_dir(PROJECT / "tools" / "specmill", quiet=1)
    write = partial(copy_docs, options.docs) if options.docs else write_docs
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "small")
        write(root, options.pages)
        stock = None
        if not options.no_stock:
            (root / "stock.yml").write_text(yaml.safe_dump(stock_config(root)))
            stock = run([sys.executable, "-m", "mkdocs", "build", "-q", "-f", "stock.yml"], root)
        ours = measure_ours(root)
        rows = [
            (
                case,
                f"{own.seconds:.2f}",
                f"{own.megabytes:.0f}",
                f"{stock.seconds / own.seconds:.1f}" if stock else "",
            )
            for case, own in ours.items()
        ]
        if stock:
            rows.insert(0, ("Stock `mkdocs build`", f"{stock.seconds:.2f}", f"{stock.megabytes:.0f}", "1.0"))
        header = ("Build", "Seconds", "Largest process, MB", "Times faster")
        print_table(f"The site: {len(list((root / 'docs').rglob('*.md'))):,} pages", header, rows)
        if options.scale:
            root = Path(folder, "large")
            write(root, options.pages * options.scale)
            rows = [
                (
                    case,
                    f"{own.seconds:.2f}",
                    f"{own.megabytes:.0f}",
                    f"{own.seconds / ours[case].seconds:.1f}",
                )
                for case, own in measure_ours(root).items()
            ]
            title = f"The site: {options.scale} times the pages"
            print_table(title, (*header[:3], "Times slower"), rows)


if __name__ == "__main__":
    main()
