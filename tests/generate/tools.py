"""Runs generated files the way their users do."""

import importlib.util
import json
import os
import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import msgspec
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from specmill.generate.targets import render_outputs
from specmill.repo.settings import GenerateSettings
from tests.schema.inline import schema_from_value
from tests.support import PROJECT, write_tree

NODE = PROJECT / "tests" / "node"
SEEDS = range(*map(int, os.environ.get("SPECMILL_SEEDS", "0-40").split("-")))
"""Set SPECMILL_SEEDS=40-2000 for a longer search."""
TEXT = {"type": "string"}
_serial = count()


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def install_npm_packages(folder=NODE):
    modules = folder / "node_modules"
    with FileLock(folder / ".install.lock"):
        installed = modules / ".package-lock.json"
        if (
            not installed.exists()
            or installed.stat().st_mtime < (folder / "package-lock.json").stat().st_mtime
        ):
            subprocess.run(["npm", "ci", "--ignore-scripts"], cwd=folder, check=True, capture_output=True)


def write_outputs(folder, schema, **settings):
    """Writes the outputs of a schema. The settings are those of [generate], as in specmill.toml."""
    settings = msgspec.convert(settings, GenerateSettings)
    return write_tree(folder, render_outputs(schema_from_value(schema), settings))


def import_models(path):
    spec = importlib.util.spec_from_file_location(f"models_{next(_serial)}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def canonical(document):
    """Prints the document so that 1, 1.0 and true differ."""
    return json.dumps(document, sort_keys=True)


def model_verdict(adapter: TypeAdapter, document):
    """Validates the document as a value and as JSON text. Both must agree, and dump it back unchanged."""
    verdicts = []
    for read, given in ((adapter.validate_python, document), (adapter.validate_json, json.dumps(document))):
        try:
            value = read(given)
        except ValidationError:
            verdicts.append(False)
            continue
        verdicts.append(True)
        assert canonical(adapter.dump_python(value, warnings="error")) == canonical(document)
        assert canonical(json.loads(adapter.dump_json(value, warnings="error"))) == canonical(document)
    assert verdicts[0] == verdicts[1]
    return verdicts[0]


def tsc_errors(folder, file):
    """Lists each error of `tsc --strict`, with its explanation."""
    flags = ["--strict", "--noEmit", "--pretty", "false", "--allowImportingTsExtensions", "--lib", "es2022"]
    done = subprocess.run(
        [NODE / "node_modules/.bin/tsc", *flags, file], cwd=folder, capture_output=True, text=True
    )
    return re.findall(r"^\S.*(?:\n .*)*", done.stdout + done.stderr, re.MULTILINE)


def typescript_errors(folder, cases, modules=()):
    """Returns why tsc rejects each (schema.ts, type name, document), or "". Each schema.ts must be clean."""
    numbers = {path: n for n, path in enumerate(dict.fromkeys([*modules, *(case[0] for case in cases)]))}
    imports = "".join(f"import type * as m{n} from {json.dumps(str(path))};" for path, n in numbers.items())
    lines = [
        f"export const v{index}: m{numbers[path]}.{name} = {json.dumps(document)};"
        for index, (path, name, document) in enumerate(cases)
    ]
    write_tree(folder, {"cases.ts": "\n".join([imports, *lines])})
    reasons = [""] * len(cases)
    for error in tsc_errors(folder, "cases.ts"):
        line = re.match(r"cases\.ts\((?!1,)(\d+),", error)
        assert line, error
        reasons[int(line[1]) - 2] += error
    return reasons


def typescript_verdicts(folder, cases, modules=()):
    return [not reason for reason in typescript_errors(folder, cases, modules)]


def compile_mdx(paths):
    """Returns what each page holds. It must compile, and contain no code, JSX, HTML, image or formula."""
    done = subprocess.run(["node", NODE / "compile_mdx.js", *paths], check=True, capture_output=True)
    pages = {Path(path): page for path, page in json.loads(done.stdout).items()}
    assert {
        path: page["errors"] + page["live"] for path, page in pages.items() if page["errors"] or page["live"]
    } == {}
    return pages


def single_edits(document):
    """Yields each document that differs by one removed, added or replaced value."""
    replacements = (None, True, 7, 1.5, "other", [], {})
    yield from (value for value in replacements if canonical(value) != canonical(document))
    if isinstance(document, dict):
        yield document | {"unknown": 1}
        for key, value in document.items():
            yield {name: item for name, item in document.items() if name != key}
            yield from (document | {key: edited} for edited in single_edits(value))
    elif isinstance(document, list):
        yield [*document, "other"]
        for index, value in enumerate(document):
            yield document[:index] + document[index + 1 :]
            yield from ([*document[:index], edited, *document[index + 1 :]] for edited in single_edits(value))
