"""How often the site's editor, in Chromium, says what `specmill validate` says."""

import argparse
import json
import random
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from playwright.sync_api import sync_playwright

from specmill.core.recursion import allow_deep_input
from specmill.repo.root import Repo
from specmill.site.build import build_site
from specmill.site.pages.editor import EDITOR_FOLDER
from tests.bench.measure import print_table
from tests.generate.tools import single_edits
from tests.site.browser import CHROMIUM, serving
from tests.site.editor_verdicts import add_schema, command_results, editor_results
from tests.site.repos import Tags, text
from tests.support import PROJECT

SCALAR = re.compile(r'(?<=: )(?:"(?:[^"\\]|\\.)*"|[-\d.]+|true|false|null)')
ODD_VALUES = ("1.0", "-1", "1e400", "9007199254740993", "NaN", '""', '"😀"', '"\\ud83d"', '{"__proto__": 1}')
ODD_VALUES += ('{"a": 1, "a": 1}', '{"constructor": {}}', "01", "[1,]")


def edited(document, chance):
    """Makes one to three edits to the value, and in one case of five an edit to its text."""
    value = json.loads(document)
    for _ in range(chance.choice((1, 1, 2, 3))):
        value = chance.choice(list(single_edits(value)))
    written = json.dumps(value, indent=2, ensure_ascii=False)
    if chance.random() < 0.2 and (scalars := list(SCALAR.finditer(written))):
        start, end = chance.choice(scalars).span()
        return written[:start] + chance.choice(ODD_VALUES) + written[end:]
    return written


def repo_cases(root, edits):
    """Gives each row of the table its documents, each as its repo, version, type and text."""
    cases = {"example": [], "counterexample": [], "made": []}
    for path in sorted((root / "site" / EDITOR_FOLDER / "versions").iterdir()):
        content = json.loads(path.read_bytes())
        for name, documents in content["types"].items():
            for document in documents if name not in content["unknownToCommand"] else ():
                cases[document["kind"]].append((root, path.stem, name, document["text"]))
    chance, examples = random.Random(0), cases["example"] + cases["counterexample"]
    rows = {"Examples": examples, "Made from the schema": cases["made"]}
    for label, own in (("Edits of the examples", examples), ("Edits of those made", cases["made"])):
        chosen = chance.choices(own, k=edits if own else 0)
        rows[label] = [(*case[:3], edited(case[3], chance)) for case in chosen]
    return rows


def suite_cases(suite, root):
    groups = (group for path in sorted(suite.rglob("*.json")) for group in json.loads(path.read_bytes()))
    for number, group in enumerate(groups):
        subject = add_schema(root, f"0.0.{number}", group["schema"])
        yield from ((*subject, json.dumps(case["data"], indent=2)) for case in group["tests"])


@cache
def anchors_of(root, version):
    return set(Tags(text(root, f"schema/{version}/")).values("id")) if (root / "site").is_dir() else None


def score(page, cases, is_verbose):
    groups, tally, slowest = defaultdict(list), Counter(), 0
    for *group, document in cases:
        groups[tuple(group)].append(document)
    for (root, version, name), texts in groups.items():
        results = list(editor_results(page, version, name, texts))
        anchors = anchors_of(root, version)
        for document, ours, theirs in zip(
            texts, results, command_results(root, version, name, texts), strict=True
        ):
            outcome = (
                "same"
                if ours.verdict == theirs.verdict
                else "unsure"
                if ours.verdict == "unsure"
                else "wrong"
            )
            tally.update(
                [outcome, theirs.verdict, *["worded"] * (ours == theirs and theirs.verdict == "invalid")]
            )
            tally["dead"] += len(set(ours.anchors) - anchors) if anchors else 0
            slowest = max(slowest, ours.milliseconds)
            if is_verbose and ours != theirs:
                print(version, name, " ".join(document.split())[:300], ours, theirs, sep="\n  ")
    worded = f"{tally['worded']} of {tally['invalid']}"
    counts = (tally[key] for key in ("valid", "same", "unsure", "wrong"))
    return len(cases), *counts, worded, tally["dead"], f"{slowest:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", type=Path, default=PROJECT, help="a protocol repo; it is copied")
    parser.add_argument("--suite", type=Path, help="a folder of JSON Schema Test Suite files")
    parser.add_argument("--edits", type=int, default=1000)
    parser.add_argument("--verbose", action="store_true", help="print each document on which the two differ")
    arguments = parser.parse_args()
    chromium = next(filter(None, map(shutil.which, CHROMIUM)), None) or parser.exit(2, "Needs Chromium.\n")
    allow_deep_input()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "repo")
        left_out = shutil.ignore_patterns(".venv", ".specmill-cache", "node_modules")
        shutil.copytree(arguments.repo, root, ignore=left_out, copy_function=shutil.copyfile)
        build_site(Repo(root), root / "site")
        inputs = repo_cases(root, arguments.edits)
        inputs["Test suite"] = list(suite_cases(arguments.suite, root)) if arguments.suite else []
        with serving(root) as url, sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            page.goto(url)
            rows = [(label, *score(page, own, arguments.verbose)) for label, own in inputs.items() if own]
    header = ("Input", "Documents", "Valid", "Same verdict", "Cannot tell", "Wrong", "Same lines and reasons")
    print_table("The editor", (*header, "Dead links", "Slowest, ms"), rows)


if __name__ == "__main__":
    main()
