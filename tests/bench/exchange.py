"""What `sync` saves after sections are moved and pages renamed and split, and whether an export comes back
unchanged. It runs on copies of this repo, or of the repos given."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from specmill.docs.tree import read_tree as read_docs
from specmill.repo.root import Repo
from specmill.translations.po_file import read_po
from tests.bench import measure
from tests.support import PROJECT, commit_all, read_tree

TRANSLATIONS = [*measure.SPECMILL, "translations"]


def reorganise(tree):
    """Reorders one source, splits one, moves a section between two, and renames one."""

    def sections(page):
        return re.split(r"(?m)^(?=## )", page.path.read_text())

    tracked = [page for name, page in tree.sources.items() if not tree.is_exempt(name)]
    first, second, third, fourth, fifth = sorted(tracked, key=lambda page: -len(sections(page)))[:5]
    top, *rest = sections(first)
    first.path.write_text("".join([top, *rest[1:-1], rest[0], rest[-1]]))
    top, kept, *rest = sections(second)
    second.path.write_text(top + kept)
    second.path.with_name("split-off.md").write_text("".join(rest)[1:])
    top, moved, *rest = sections(third)
    third.path.write_text("".join([top, *rest]))
    fourth.path.write_text(f"{fourth.path.read_text()}\n{moved}")
    fifth.path.rename(fifth.path.with_name("renamed.md"))
    for path in fifth.path.parent.glob("*.md"):
        path.write_text(path.read_text().replace(f"({fifth.path.name}", "(renamed.md"))


def pages_to_do(root):
    command = [*TRANSLATIONS, "status", "--format", "json"]
    rows = json.loads(subprocess.run(command, cwd=root, capture_output=True, check=True).stdout)["pages"]
    return sum(row["state"] != "current" for row in rows)


def translated_words(root):
    tree = read_docs(Repo(root))
    pages = (page for language in tree.languages.others for page in tree.pages[language.tag].values())
    return {
        word for page in pages for section in page.sections for text in section.prose for word in text.split()
    }


def measure_repo(origin, folder):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "repo"
        shutil.copytree(
            origin,
            root,
            ignore=shutil.ignore_patterns(".*", "node_modules", "site"),
            copy_function=shutil.copyfile,
        )
        if folder:
            (root / "specmill.toml").write_text(f"[docs]\nfolder = {json.dumps(folder)}\n")
        tree = read_docs(Repo(root))
        measure.run([*TRANSLATIONS, "mark", tree.layout.top, "--force", "--unchanged"], root)
        commit_all(root)
        before, entries = read_tree(tree.layout.directory), 0
        for language in tree.languages.others:
            export = measure.run([*TRANSLATIONS, "export", "--lang", language.tag, "--out", "out.po"], root)
            measure.run(["msgfmt", "-c", "-o", "out.mo", "out.po"], root)
            measure.run(["msgcat", "-o", "out.po", "out.po"], root)
            measure.run([*TRANSLATIONS, "import", "out.po"], root)
            entries += len(read_po(root / "out.po").entries)
        changed = len(before.items() ^ read_tree(tree.layout.directory).items())
        words = translated_words(root)
        reorganise(tree)
        to_do = pages_to_do(root)
        sync = measure.run([*TRANSLATIONS, "sync"], root, ok=(0, 1))
        lost = len(words - translated_words(root))
        return (
            origin.name,
            entries,
            changed,
            f"{export.seconds:.1f}",
            to_do,
            pages_to_do(root),
            lost,
            f"{sync.seconds:.1f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="*", type=Path, default=[PROJECT])
    parser.add_argument("--folder", help="The docs' folder, as under [docs], for a repo without settings.")
    arguments, _ = parser.parse_known_args()
    header = ["Repo", "Entries", "Files changed by import", "Export of one language, s"]
    header += ["Pages to do", "After sync", "Words lost", "Sync, s"]
    rows = [measure_repo(repo, arguments.folder) for repo in arguments.repos]
    measure.print_table("Export, import and sync", header, rows)
