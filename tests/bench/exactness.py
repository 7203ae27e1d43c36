"""How often the generated files agree with the schema, on outside data."""

import argparse
import json
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from pydantic import TypeAdapter

from specmill.core.recursion import allow_deep_input
from specmill.generate.run import generate
from specmill.generate.targets import render_outputs
from specmill.repo.root import Repo
from specmill.repo.settings import GenerateSettings, TypeScriptSettings
from specmill.schema.examples import read_examples
from specmill.schema.load import read_schema
from specmill.schema.validation import is_valid
from tests.bench.measure import print_table
from tests.generate import tools
from tests.schema.inline import schema_from_value
from tests.support import write_tree

OPEN = "open.ts"


def write_open_types(folder, schema):
    settings = GenerateSettings(outputs=("typescript",), typescript=TypeScriptSettings(extra_keys=True))
    write_tree(folder, {OPEN: render_outputs(schema, settings)["schema.ts"]})


def suite_cases(suite, scratch):
    for path in sorted(suite.rglob("*.json")):
        for number, group in enumerate(json.loads(path.read_bytes())):
            folder = tools.write_outputs(scratch / f"{path.stem}-{number}", group["schema"])
            schema = schema_from_value(group["schema"])
            write_open_types(folder, schema)
            name = schema.root_name
            yield from ((folder, name, case["data"], case["valid"]) for case in group["tests"])


def example_cases(repo, edits):
    for version in repo.layout.versions:
        schema = read_schema(version)
        write_open_types(version.outputs, schema)
        for example in read_examples(schema)[0]:
            for document in edits(example.file.value):
                valid = is_valid(schema, example.type_name, document)
                yield version.outputs, example.type_name, document, valid


def score(label, cases, scratch):
    cases = list(cases)
    modules = {folder: tools.import_models(folder / "models.py") for folder in {case[0] for case in cases}}
    adapters = {key: TypeAdapter(getattr(modules[key[0]], key[1])) for key in {case[:2] for case in cases}}
    right = sum(
        tools.model_verdict(adapters[f, name], document) == valid for f, name, document, valid in cases
    )
    typed = [(folder / "schema.ts", name, document) for folder, name, document, _ in cases]
    verdicts = tools.typescript_verdicts(scratch, typed, scratch.rglob("schema.ts"))
    tally = Counter((case[3], verdict) for case, verdict in zip(cases, verdicts, strict=True))
    valid = [(folder / OPEN, name, document) for folder, name, document, is_right in cases if is_right]
    with_extra_keys = sum(tools.typescript_verdicts(scratch, valid))
    rejected = f"{tally[False, False]} of {len(cases) - len(valid)}"
    return (
        label,
        f"{right} of {len(cases)}",
        f"{tally[True, True]} of {len(valid)}",
        with_extra_keys,
        rejected,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=Path, help="a folder of JSON Schema Test Suite files")
    parser.add_argument("--repo", type=Path, default=tools.PROJECT, help="a protocol repo with examples")
    arguments = parser.parse_args()
    allow_deep_input()
    tools.install_npm_packages()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        shutil.copytree(arguments.repo / "schema", scratch / "schema", copy_function=shutil.copyfile)
        generate(Repo(scratch), force=True)
        rows = [
            score("Examples", example_cases(Repo(scratch), lambda document: [document]), scratch),
            score("Single edits of the examples", example_cases(Repo(scratch), tools.single_edits), scratch),
        ]
        if arguments.suite:
            rows.append(score("Test suite", suite_cases(arguments.suite, scratch), scratch))
        pages = tools.compile_mdx(list(scratch.rglob("schema.mdx")))
    header = (
        "Input",
        "Models right and unchanged",
        "TypeScript accepts valid",
        "With extra-keys",
        "TypeScript rejects invalid",
    )
    print_table("Agreement with the schema", header, rows)
    print(f"\nAll {len(pages)} pages compile as MDX.")


if __name__ == "__main__":
    main()
