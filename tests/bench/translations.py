"""A full translation report against one `git log` for each file, which is how other trackers work. Then
the content checks, on planted faults."""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from specmill.core.recursion import allow_deep_input
from tests.bench import measure, planted
from tests.bench.docs_tree import write_docs
from tests.support import PROJECT, git

STATUS = [*measure.SPECMILL, "translations", "status", "--format", "json"]
LOG_EACH_FILE = ["sh", "-c", "git ls-files -z docs | xargs -0 -n 1 git log -1 --format=%ct --"]


def measure_tree(pages, commits, marked, with_peer):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        names = write_docs(root, pages, commits, marked)

        def forget():
            shutil.rmtree(root / ".specmill-cache", ignore_errors=True)

        def edit():
            with (root / "docs/en" / names[1]).open("a") as stream:
                stream.write("\nOne more sentence.\n")

        times = 3 if with_peer else 1
        cold = measure.median(STATUS, root, forget, times)
        repeat = measure.median(STATUS, root, times=times)
        edited = measure.median(STATUS, root, edit, times)
        report = json.loads(subprocess.run(STATUS, cwd=root, capture_output=True, check=True).stdout)
        states = Counter(row["state"] for row in report["pages"])
        assert states.total() == 8 * pages and states["outdated"] >= 8, states
        assert not any(row["problems"] for row in report["pages"])
        peers = ["not run"] * 2
        if with_peer:
            as_cloned = measure.run(LOG_EACH_FILE, root).seconds
            git(root, "commit-graph", "write", "--reachable")
            indexed = measure.run(LOG_EACH_FILE, root).seconds
            peers = [f"{each:.1f} s ({each / cold.seconds:.1f}×)" for each in (as_cloned, indexed)]
    return [
        f"9 × {pages:,}",
        f"{commits:,}",
        "marked" if marked else "never marked",
        f"{cold.seconds:.2f} s",
        f"{repeat.seconds:.2f} s",
        f"{edited.seconds:.2f} s",
        f"{cold.megabytes:.0f} MB",
        *peers,
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=120)
    parser.add_argument("--commits", type=int, default=4000)
    parser.add_argument("--repo", type=Path, action="append", help="Real translations to plant faults in")
    parser.add_argument("--only", choices=("speed", "faults"))
    given = parser.parse_args()
    allow_deep_input()
    if given.only != "speed":
        planted.print_tables(given.repo or [PROJECT])
    if given.only != "faults":
        print_speed(given)


def print_speed(given):
    header = ["Pages", "Commits", "Records", "Full report", "Repeat", "After one edit", "Peak memory"]
    measure.print_table(
        "Translation report",
        [*header, "git log for each file, as cloned", "The same after git gc"],
        (
            measure_tree(given.pages * scale, given.commits, marked, with_peer=scale == 1)
            for scale in (1, 10)
            for marked in (True, False)
        ),
    )


if __name__ == "__main__":
    main()
