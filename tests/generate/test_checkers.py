"""Code that uses the outputs, under the type checkers. The lines marked `typo` must fail, and no others."""

import json
import re
import subprocess
import sys

import pytest

from tests.generate import tools
from tests.generate.calls import CALLS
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


def typos(source):
    return {number for number, line in enumerate(source.splitlines(), 1) if line.endswith("typo")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tools.write_outputs(tmp_path_factory.mktemp("use"), CALLS)
    return write_tree(folder, {"use.py": PYTHON, "use.ts": TYPESCRIPT})


def test_mypy(folder):
    command = [sys.executable, "-m", "mypy", "--strict", "use.py"]
    said = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    errors = set(re.findall(r"^(\w+)\.py:(\d+): error", said, re.MULTILINE))
    assert errors == {("use", str(line)) for line in typos(PYTHON)}, said


def test_pyright(folder, node):
    command = [tools.NODE / "node_modules/.bin/pyright", "--outputjson", "--pythonpath", sys.executable, "."]
    said = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)["generalDiagnostics"]
    errors = [each for each in said if each["severity"] == "error"]
    places = {(each["file"].rpartition("/")[2], each["range"]["start"]["line"] + 1) for each in errors}
    assert places == {("use.py", line) for line in typos(PYTHON)}, errors


def test_tsc(folder, node):
    errors = tools.tsc_errors(folder, "use.ts")
    assert {error.partition(",")[0] for error in errors} == {f"use.ts({n}" for n in typos(TYPESCRIPT)}, errors
    assert "interface Call extends Request {" in (folder / "schema.ts").read_text()


def test_extra_keys_lets_undeclared_keys_compile(node, tmp_path):
    path = tools.write_outputs(tmp_path, CALLS, typescript={"extra-keys": True}) / "schema.ts"
    cases = [(path, "Tool", {"name": "a", "title": "b", "more": 1}), (path, "Tool", {"name": "a"})]
    assert tools.typescript_verdicts(tmp_path, cases) == [True, False]
