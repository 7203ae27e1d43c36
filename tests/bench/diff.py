"""The diff on labelled pairs and on the releases of a repo, beside jsoncompat where that installs.

python -m tests.bench.diff [--pairs FILE] [--repo DIR] [--peer-python PYTHON]
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

from specmill.core.recursion import allow_deep_input
from specmill.diff.compare import compare
from specmill.repo.root import Repo
from specmill.schema.load import read_schema
from specmill.schema.validation import is_valid
from tests.bench.measure import PEERS, SPECMILL, median, print_table
from tests.diff import test_relations
from tests.schema.inline import schema_from_value
from tests.support import PROJECT

PEER = "jsoncompat==0.5.0"
PEER_SCRIPT = Path(__file__).with_name("diff_peer.py")


def install_peer(python):
    folder = PEERS / "jsoncompat"
    program = folder / "bin" / "python"

    def succeeds(*command):
        return subprocess.run(command, capture_output=True).returncode == 0

    candidates = filter(None, [python, *map(shutil.which, ("python3.12", "python3.13", "python3.14"))])
    is_there = program.exists() or any(succeeds(each, "-m", "venv", folder) for each in candidates)
    return program if is_there and succeeds(program, "-m", "pip", "install", PEER) else None


def ask_peer(peer, pairs, scratch):
    """The command that judges the pairs, and for each its verdict and document."""
    (scratch / "pairs.json").write_text(json.dumps(pairs))
    command = [peer, PEER_SCRIPT, scratch / "pairs.json"]
    return command, json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def own_pairs():
    rows = [
        (a, b, False, "patch") for one, other in test_relations.EQUAL for a, b in ((one, other), (other, one))
    ]
    rows += [(fewer, more, False, "minor") for fewer, more in test_relations.NESTED]
    rows += [
        (more, fewer, True, "major") for fewer, more in test_relations.NESTED + test_relations.OVERLAPPING
    ]
    return [dict(zip(("old", "new", "narrows", "bump"), row, strict=True)) for row in rows]


def is_counterexample(old, new, document):
    before, after = schema_from_value(old), schema_from_value(new)
    return is_valid(before, before.root_name, document) and not is_valid(after, after.root_name, document)


def accuracy(title, pairs, peer, scratch):
    """Where a pair narrows only through a new optional property, or is major without narrowing, the two
    tools answer different questions. Those count in the bump column alone."""
    reports = [compare(schema_from_value(pair["old"]), schema_from_value(pair["new"])) for pair in pairs]
    answers = {"specmill": [], "jsoncompat": []}
    for report in reports:
        shown = any(change.witness for change in report.changes)
        undecided = any(change.undecided for change in report.changes)
        answers["specmill"].append(("breaks" if shown else "undecided" if undecided else "compatible", shown))
    if peer:
        _, verdicts = ask_peer(peer, [[pair["old"], pair["new"]] for pair in pairs], scratch)
        for pair, (verdict, documents) in zip(pairs, verdicts, strict=True):
            shown = any(is_counterexample(pair["old"], pair["new"], each) for each in documents)
            answers["jsoncompat"].append((verdict, shown))
    right = sum(report.bump == pair["bump"] for report, pair in zip(reports, pairs, strict=True))
    rows = []
    for tool, found in answers.items():
        judged = [
            (pair["narrows"], *answer)
            for pair, answer in zip(pairs, found, strict=False)
            if pair["narrows"] == (pair["bump"] == "major")
        ]
        if judged:
            rows.append(
                [
                    tool,
                    f"{right} of {len(pairs)}" if tool == "specmill" else "",
                    sum(narrows and verdict == "compatible" for narrows, verdict, _ in judged),
                    sum(not narrows and verdict == "breaks" for narrows, verdict, _ in judged),
                    sum(verdict in ("undecided", "error") for _, verdict, _ in judged),
                    f"{sum(shown for _, _, shown in judged)} of {sum(narrows for narrows, _, _ in judged)}",
                ]
            )
    print_table(
        title,
        [
            "Tool",
            "Right bump",
            "Missed breaks",
            "False alarms",
            "Undecided or error",
            "Confirmed counterexamples",
        ],
        rows,
    )


def surviving_types(old, new):
    """The peer judges roots only, so each type becomes a root, with the definitions that it needs."""

    def as_root(schema, name):
        needed, pending = {}, [name]
        for each in pending:
            if each not in needed:
                needed[each] = schema.definitions[each].plain()
                pending += (node.ref for node in schema.definitions[each].walk() if node.ref)
        return {"$ref": f"#/$defs/{name}", "$defs": needed}

    return [[as_root(old, name), as_root(new, name)] for name in old.types if name in new.types]


def releases(repo, peer, scratch):
    rows = []
    for old, new in pairwise(repo.layout.versions):
        schemas = read_schema(old), read_schema(new)
        report = compare(*schemas)
        broken = {name for change in report.changes if change.witness for name in change.affects}
        timing = median([*SPECMILL, "-C", repo.root, "diff", old.name, new.name])
        rows.append(
            [f"{old.name} to {new.name}", len(report.changes), len(broken), f"{timing.seconds:.2f}", "", ""]
        )
        if peer:
            command, verdicts = ask_peer(peer, surviving_types(*schemas), scratch)
            rows[-1][-2:] = (
                sum(bool(documents) for _, documents in verdicts),
                f"{median(command).seconds:.2f}",
            )
    header = [
        "Versions",
        "Findings",
        "Broken types",
        "Seconds",
        "jsoncompat: types with a counterexample",
        "jsoncompat: seconds",
    ]
    print_table(f"Diff of the releases in {repo.root.name}", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, help="A JSON list of {old, new, narrows, bump}.")
    parser.add_argument("--repo", type=Path, default=PROJECT, help="A repo with several versions.")
    parser.add_argument("--peer-python", help="Python 3.12 or later, if none is on the PATH.")
    arguments = parser.parse_args()
    allow_deep_input()
    peer = install_peer(arguments.peer_python)
    if not peer:
        print(f"{PEER} did not install, so it is left out. It needs Python 3.12: see --peer-python.")
    with tempfile.TemporaryDirectory() as folder:
        accuracy("Diff of the test suite's pairs", own_pairs(), peer, Path(folder))
        if arguments.pairs:
            accuracy(
                f"Diff of {arguments.pairs.name}",
                json.loads(arguments.pairs.read_bytes()),
                peer,
                Path(folder),
            )
        releases(Repo(arguments.repo.resolve()), peer, Path(folder))


if __name__ == "__main__":
    main()
