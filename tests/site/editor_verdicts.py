"""Validates the same documents with the editor's worker and with `specmill validate`."""

import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from click.testing import CliRunner

from specmill.cli.main import main
from specmill.core.phrases import Join, Series, Text, plain, say
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.schema.validation import Why
from specmill.site.pages.editor import EDITOR_FOLDER
from specmill.site.plan.schemas import Schemas
from tests.support import write_tree

ASK_THE_WORKER = """async ([folder, file, type, texts]) => {
  const address = (path) => new URL(path, location.href).href;
  const { Checker } = await import(address(`${folder}/checker.js`));
  window.checker ??= new Checker(address((await (await fetch(`${folder}/en.json`)).json()).validator));
  const results = [];
  for (const text of texts) {
    const start = performance.now();
    const result = await checker.check({ file: address(file), type, text, explain: true });
    const lineOf = ({ range }) => text.slice(0, range[0]).split("\\n").length;
    const violations = (result.violations ?? []).map((each) => ({ ...each, line: lineOf(each) }));
    results.push({ verdict: result.verdict, violations, milliseconds: performance.now() - start });
  }
  return JSON.stringify(results);
}"""
TEMPLATES = Why.__members__ | Join.__members__


@dataclass
class Result:
    verdict: str = "valid"
    reasons: set = field(default_factory=set)
    """The line and the English sentence of each violation."""
    anchors: list = field(default_factory=list, compare=False)
    milliseconds: float = field(default=0, compare=False)


def add_schema(root, version, schema):
    """Makes a repo of one schema, and adds only its file for the editor to the site in `root`.

    Returns that repo, the version and the name of the first type.
    """
    repo = Repo(write_tree(root / "others" / version, {f"schema/{version}/schema.json": json.dumps(schema)}))
    content = Schemas(read_tree(repo)).editor_data(version)
    write_tree(root, {f"site/{EDITOR_FOLDER}/versions/{version}.json": content})
    return repo.root, version, next(iter(json.loads(content)["types"]))


def editor_results(page, version, type_name, texts):
    """Yields the editor's result for each text. The browser's page must be at the site's root."""
    file = f"{EDITOR_FOLDER}/versions/{version}.json"
    for result in json.loads(page.evaluate(ASK_THE_WORKER, [EDITOR_FOLDER, file, type_name, texts])):
        violations = result["violations"] if result["verdict"] == "invalid" else []
        reasons = {(violation["line"], plain(_span(violation["reason"]))) for violation in violations}
        yield Result(
            result["verdict"],
            reasons,
            [violation["anchor"] for violation in violations],
            result["milliseconds"],
        )


def _span(written):
    if not isinstance(written, dict):
        return Text(str(written))
    if "items" in written:
        return Series(tuple(map(_span, written["items"])), Join.COMMA, Join[written["last"]])
    if "word" in written:
        return say(TEMPLATES[written["word"]], *map(_span, written["parts"]))
    return Text(written.get("text", written.get("name")))


def command_results(root, version, type_name, texts):
    with tempfile.TemporaryDirectory() as folder:
        files = {f"document-{number}.json": text.encode() for number, text in enumerate(texts)}
        write_tree(Path(folder), files)
        options = ["-C", str(root), "validate", "--schema", version, "--type", type_name, "--format", "json"]
        ran = CliRunner().invoke(
            main, options + [f"{folder}/{name}" for name in files], catch_exceptions=False
        )
    results = {name: Result() for name in files}
    for finding in json.loads(ran.stdout)["findings"]:
        result = results.get(Path(finding["path"]).name)
        if result and "expected" in finding:
            result.verdict = "invalid"
            result.reasons.add((finding["line"], finding["message"]))
        elif result:
            result.verdict = "unreadable"
    return list(results.values())
