"""The generated models beside datamodel-code-generator's plain ones: validating, dumping and importing."""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from random import Random

from specmill.core.recursion import allow_deep_input
from tests.bench.measure import print_table
from tests.generate import tools
from tests.generate.tools import TEXT, record, ref
from tests.support import PROJECT, write_tree

IMPORT = """
import sys, time
from pydantic import BaseModel, Field
class Warm(BaseModel): a: int
start = time.process_time()
__import__(sys.argv[1])
print(time.process_time() - start)
"""


def example(version, name):
    return json.loads(max((version / "examples" / name).glob("*.json"), key=os.path.getsize).read_bytes())


def documents(version, definitions):
    """A small message and long ones, for MCP's schema or for ours."""
    if "CallToolResult" not in definitions:
        index = example(version, "SkillIndex")
        yield "A request", "InvocationRequest", example(version, "InvocationRequest")
        yield "An index of 100 skills", "SkillIndex", index | {"skills": index["skills"][:1] * 100}
        return
    text = {"type": "text", "text": "The weather in Paris is mild."}
    yield "A result with one text", "CallToolResult", {"resultType": "complete", "content": [text]}
    yield "A result with 100 texts", "CallToolResult", {"resultType": "complete", "content": [text] * 100}
    listed = example(version, "ListToolsResult")
    yield "A list of 100 tools", "ListToolsResult", listed | {"tools": listed["tools"][:1] * 100}


def sparse_list():
    """A schema and its document: 200 objects that set 3 of 30 optional fields, half of them with a tree."""
    kinds = [("string", "text"), ("integer", 7), ("boolean", True)] * 10
    optional = {f"field{n}": {"type": kind} for n, (kind, _) in enumerate(kinds)}
    types = {
        "Page": record(["items"], items={"type": "array", "items": ref("Item")}),
        "Item": record(tree=ref("Tree"), owner=record(name=TEXT), **optional),
        "Tree": record(name=TEXT, children={"type": "array", "items": ref("Tree")}),
    }
    rng = Random(0)
    items = [
        {f"field{n}": kinds[n][1] for n in rng.sample(range(30), 3)} | {"owner": {"name": "a"}}
        for _ in range(200)
    ]
    for item in items[::2]:
        item["tree"] = {"name": "a", "children": [{"name": "b"}]}
    return {"$defs": types}, {"items": items}


def microseconds(jobs):
    """The least CPU time of each job, measured in turns."""
    timers = [timeit.Timer(job, timer=time.process_time) for job in jobs]
    number = max(1, timers[0].autorange()[0] // 10)
    rounds = [[timer.timeit(number) / number * 1e6 for timer in timers] for _ in range(15)]
    return [min(column) for column in zip(*rounds, strict=True)]


def import_milliseconds(folder, module):
    """From bytecode, as an installed package is."""
    compileall.compile_file(folder / f"{module}.py", quiet=1)
    run = partial(subprocess.run, [sys.executable, "-c", IMPORT, module], cwd=folder, capture_output=True)
    return min(float(run(check=True).stdout) for _ in range(7)) * 1000


def row(label, plain, ours):
    return label, f"{plain:,.1f}", f"{ours:,.1f}", f"{ours / plain:.2f}"


def both_models(folder, schema):
    """The plain module and ours."""
    write_tree(tools.write_outputs(folder, schema, outputs=["python"]), {"in.json": schema})
    codegen = [Path(sys.executable).with_name("datamodel-codegen"), "--input-file-type", "jsonschema"]
    codegen += ["--output-model-type", "pydantic_v2.BaseModel", "--input", "in.json", "--output", "plain.py"]
    subprocess.run(codegen, cwd=folder, check=True, capture_output=True)
    return [tools.import_models(folder / file) for file in ("plain.py", "models.py")]


def timed(modules, label, type_name, document):
    reads = [partial(getattr(m, type_name).model_validate_json, json.dumps(document)) for m in modules]
    dumps = [partial(read().model_dump_json, by_alias=True, exclude_unset=True) for read in reads]
    yield row(f"{label}: validate JSON text, µs", *microseconds(reads))
    yield row(f"{label}: dump to JSON text, µs", *microseconds(dumps))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", type=Path, default=PROJECT, help="this repo, or a copy of MCP's")
    version = max(parser.parse_args().repo.glob("schema/2*/examples")).parent
    schema = json.loads((version / "schema.json").read_bytes())
    allow_deep_input()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "repo"
        modules = both_models(folder, schema)
        rows = [each for case in documents(version, schema["$defs"]) for each in timed(modules, *case)]
        sparse_schema, page = sparse_list()
        rows += timed(both_models(Path(name) / "sparse", sparse_schema), "200 sparse objects", "Page", page)
        rows.append(row("Import, ms", *(import_milliseconds(folder, each) for each in ("plain", "models"))))
    print_table(f"The models of {version.name}", ("Job", "Plain", "Ours", "Ratio"), rows)


if __name__ == "__main__":
    main()
