"""Code that uses the outputs, under the type checkers. The lines marked `typo` must fail, and no others."""

import json
import re
import subprocess
import sys
import typing
from random import Random

import pytest

from tests.generate import tools
from tests.generate.calls import CALLS
from tests.generate.tools import TEXT, record, ref
from tests.support import write_tree

PYTHON = """\
from models import Call, CallResult, Named, Params, Text, Tool

def first_text(result: CallResult) -> str | None:
    if result.isError:
        return None
    return next((each.text for each in result.content if each.type == "text"), None)

call = Call(id=1, params=Params(name="add", arguments={"a": 1}, meta={"trace": "t"}))
first_text(CallResult(content=[Text(text="2")]))
named: Named = Tool(name="a", title="b")
title: str = Tool(name="a", title="b").title
CallResult(content=[], is_error=True)  # typo
Text()  # typo
Text(type="image", text="2")  # typo
call.params.nmae  # typo
title = Named(name="a").title  # typo
"""
TYPESCRIPT = """\
import type { Call, CallResult, Content, Named, Request, Response, Tool } from "./schema.ts";

const call: Call = { id: 1, method: "call", params: { name: "add", arguments: { a: 1 } } };
const request: Request = call;
const result: CallResult = { content: [{ type: "text", text: "2" }] };
const response: Response = { result };
const textOf = (content: Content): string => ("text" in content ? content.text : "");
interface Mine { name: string; title: string; rank: number }
const named = (mine: Mine): [Tool, Named] => [mine, mine];
const tool: Tool = { name: "a", title: "b", descripton: "c" }; // typo
const draft: Omit<CallResult, "isError"> = {}; // typo
result.is_error; // typo
"""


def random_family(rng, size=60):
    """Types that extend earlier ones, and narrow their fields in ways that code may not be able to."""

    def field(names):
        named = ref(rng.choice(names))
        plain = [
            {},
            TEXT,
            {"const": "a"},
            {"enum": ["a", 1]},
            {"type": "number"},
            {"type": ["integer", "null"]},
        ]
        inner = rng.choice([{}, TEXT, {"const": "a"}, named])
        lists = [{"type": "array", "items": inner, "minItems": rng.randint(0, 1)}]
        objects = [
            named,
            {"type": "object"},
            record(x=inner),
            {"type": "object", "additionalProperties": inner},
        ]
        return rng.choice(plain + lists * 2 + objects)

    types = {"A": record(p={}), "B": record(q={})}
    types |= {"Ab": {"allOf": [ref("A"), ref("B")]}, "Ba": {"allOf": [ref("B"), ref("A")]}}
    types["Both"] = {"allOf": [ref("Ab"), ref("Ba"), record(r={})]}
    for number in range(size):
        keys = rng.sample(["a", "b", "c", "_a", "toString"], rng.randint(1, 2))
        declared = record(keys[: rng.randint(0, 1)], **{key: field(list(types)) for key in keys})
        declared |= rng.choice([{}] * 5 + [{"additionalProperties": True}, {"unevaluatedProperties": False}])
        bases = rng.sample(list(types), rng.choice([0, 1, 1, 2]))
        types[f"T{number}"] = {"allOf": [*map(ref, bases), declared]}
    return {"$defs": types}


def typos(source):
    return {number for number, line in enumerate(source.splitlines(), 1) if line.endswith("typo")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tools.write_outputs(tmp_path_factory.mktemp("use"), CALLS)
    family = tools.write_outputs(tmp_path_factory.mktemp("family"), random_family(Random(tools.SEEDS[0])))
    files = {
        "family.py": (family / "models.py").read_bytes(),
        "family.ts": (family / "schema.ts").read_bytes(),
    }
    return write_tree(
        folder, files | {"use.py": PYTHON, "use.ts": TYPESCRIPT + 'import type {} from "./family.ts";\n'}
    )


def test_types_that_extend_one_another_at_random_import(folder):
    family = tools.import_models(folder / "family.py")
    classes = [
        value for name, value in vars(family).items() if name.startswith("T") and isinstance(value, type)
    ]
    assert sum(not model.__base__.__name__.startswith("_") for model in classes) > 10
    assert (family.Both.__bases__, family.Both().model_dump()) == ((family.Ab,), {})


@pytest.mark.parametrize("bases", [("Needs", "Types"), ("Types", "Needs")])
def test_a_field_that_one_base_requires_and_another_types_keeps_its_type(bases, tmp_path):
    types = {
        "Needs": record(["a", "b"], id=TEXT),
        "Types": record(a=TEXT, b={"type": "array", "items": TEXT}),
    }
    folder = tools.write_outputs(tmp_path, {"$defs": types | {"Both": {"allOf": list(map(ref, bases))}}})
    both = tools.import_models(folder / "models.py").Both
    assert (len(both.__bases__), typing.get_type_hints(both)["a"], typing.get_type_hints(both)["b"]) == (
        2,
        str,
        list[str],
    )
    assert "  a: string;\n  b: string[];\n}" in (folder / "schema.ts").read_text()
    assert "| `a` | `string` | yes |" in (folder / "schema.mdx").read_text()


def test_mypy(folder, mypy):
    output = mypy(folder)
    errors = set(re.findall(r"^(\w+)\.py:(\d+): error", output, re.MULTILINE))
    assert errors == {("use", str(line)) for line in typos(PYTHON)}, output


def test_pyright(folder, node):
    command = [tools.NODE / "node_modules/.bin/pyright", "--outputjson", "--pythonpath", sys.executable, "."]
    output = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)["generalDiagnostics"]
    errors = [message for message in output if message["severity"] == "error"]
    places = {
        (message["file"].rpartition("/")[2], message["range"]["start"]["line"] + 1) for message in errors
    }
    assert places == {("use.py", line) for line in typos(PYTHON)}, errors


def test_tsc(folder, node):
    errors = tools.tsc_errors(folder, "use.ts")
    assert {error.partition(",")[0] for error in errors} == {f"use.ts({n}" for n in typos(TYPESCRIPT)}, errors
    assert "interface Call extends Request {" in (folder / "schema.ts").read_text()


def test_extra_keys_lets_undeclared_keys_compile(node, tmp_path):
    path = tools.write_outputs(tmp_path, CALLS, typescript={"extra-keys": True}) / "schema.ts"
    cases = [(path, "Tool", {"name": "a", "title": "b", "more": 1}), (path, "Tool", {"name": "a"})]
    assert tools.typescript_verdicts(tmp_path, cases) == [True, False]
