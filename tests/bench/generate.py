"""`specmill generate` beside datamodel-codegen, json2ts and generate-schema-doc."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from specmill.repo.settings import DEFAULT_OUTPUT_FILES
from tests.bench.measure import PEERS, SPECMILL, Run, median, print_table, run
from tests.support import PROJECT, write_tree

FOLDER = PEERS / "generate"


def install_peers():
    if (FOLDER / "node_modules/.bin/json2ts").exists():
        return
    subprocess.run([sys.executable, "-m", "venv", FOLDER], check=True)
    subprocess.run([FOLDER / "bin/pip", "install", "--quiet", "json-schema-for-humans"], check=True)
    npm = [
        "npm",
        "install",
        "--silent",
        "--ignore-scripts",
        "--prefix",
        FOLDER,
        "json-schema-to-typescript@16",
    ]
    subprocess.run(npm, check=True)


def run_peers(repo):
    runs = []
    codegen = [Path(sys.executable).with_name("datamodel-codegen"), "--input-file-type", "jsonschema"]
    codegen += ["--output-model-type", "pydantic_v2.BaseModel", "--output", repo / "peer.py"]
    for schema in sorted(repo.glob("schema/*/schema.json")):
        commands = [
            [*codegen, "--input", schema],
            [FOLDER / "node_modules/.bin/json2ts", "--unreachableDefinitions", schema, repo / "peer.ts"],
            [FOLDER / "bin/generate-schema-doc", "--config", "template_name=md", schema, repo / "peer.md"],
        ]
        runs += [run(command, schema.parent) for command in commands]
    return Run(sum(each.seconds for each in runs), max(each.megabytes for each in runs))


def run_cold(repo, times):
    def forget():
        shutil.rmtree(repo / ".specmill-cache", ignore_errors=True)
        for name in DEFAULT_OUTPUT_FILES.values():
            for path in repo.glob(f"schema/*/{name}"):
                path.unlink()

    return median([*SPECMILL, "generate"], repo, before=forget, times=times)


def synthetic_schema(size):
    def definition(number):
        earlier = [{"$ref": f"#/$defs/Type{number // divisor}"} for divisor in (2, 3)]
        properties = {
            "kind": {"const": f"kind-{number}"},
            "name": {
                "type": "string",
                "description": f"The name of {{@link Type{number}}}.",
                "maxLength": 80,
            },
            "parts": {"type": "array", "items": {"anyOf": earlier if number else [{"type": "null"}]}},
            "options": {
                "type": "object",
                "properties": {f"limit{number}": {"type": "integer", "minimum": 0}},
            },
        }
        return {
            "type": "object",
            "description": f"Type {number}.",
            "properties": properties,
            "required": ["kind"],
        }

    return {"$defs": {f"Type{number}": definition(number) for number in range(size)}}


def row(label, result, against):
    return (
        label,
        f"{result.seconds:.2f}",
        f"{against.seconds / result.seconds:.1f}",
        f"{result.megabytes:.0f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", type=Path, default=PROJECT, help="a protocol repo; its schema/ is copied")
    repo = parser.parse_args().repo
    install_peers()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        shutil.copytree(repo / "schema", scratch / "schema", copy_function=shutil.copyfile)
        peers, cold = run_peers(scratch), run_cold(scratch, 3)
        warm = median([*SPECMILL, "generate"], scratch, times=5)
        rows = [
            row("The three peers", peers, peers),
            row("Cold", cold, peers),
            row("Nothing changed", warm, peers),
        ]
        versions = len(list(scratch.glob("schema/*/schema.json")))
        print_table(f"Generating {versions} versions", ("Run", "Seconds", "Times faster", "Peak MB"), rows)

        rows = []
        for size in (30, 300, 3000):
            tree = write_tree(scratch / str(size), {"schema/draft/schema.json": synthetic_schema(size)})
            result = run_cold(tree, 1)
            rows.append((size, f"{result.seconds:.2f}", f"{result.megabytes:.0f}"))
        print_table("Generating one version, by size", ("Definitions", "Seconds", "Peak MB"), rows)


if __name__ == "__main__":
    main()
