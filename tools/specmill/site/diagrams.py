"""Finds the Mermaid diagrams that do not parse, by running Mermaid's own parser in Node."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from specmill.core.cache import Cache, CachedTable
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.markdown.document import CodeBlock
from specmill.docs.page import Page
from specmill.repo.root import Repo
from specmill.site.npm import MERMAID, Unavailable

_PROGRAM = Path(__file__).with_name("parse_diagrams.cjs")
_SECONDS = 120
_LINE = re.compile(r"(?:Parse|Lexical|Lexer) error on line (\d+)")
_EXPECTED = re.compile(r"Expecting (?:.*, got .*|[^`]*but found `[^`]*`)")
_MANY_TOKENS = re.compile(r"((?:'[^']*', ){4}).*, (got .*)")
_DROPPED = re.compile(r"\A\s*---\n.*?\n\s*---\n|%%\{.*?\}%%|^\s*%%[^\n]*\n?", re.S | re.M)
"""Mermaid takes out the front matter, directives and comments before it counts lines."""


def diagram_findings(repo: Repo, documents: Iterable[Page], *, save_cache: bool) -> list[Finding]:
    """A warning for each diagram that does not parse. Without Node there are none."""
    diagrams = [(page, code) for page in documents for code in page.outline.diagrams]
    node = shutil.which("node") if diagrams else None
    if not node:
        return []
    known = CachedTable(Cache(repo.root, "diagrams", writable=save_cache), "errors", str)
    try:
        errors = known.get_many({code.text: code.text for _, code in diagrams}, partial(_parse, repo, node))
    except SpecmillError as error:
        return [error.finding]
    known.save()
    return [_finding(page, code, errors[code.text]) for page, code in diagrams if errors[code.text]]


def _parse(repo: Repo, node: str, diagrams: list[str]) -> list[str]:
    try:
        [script] = MERMAID.read(repo).values()
        task = json.dumps({"script": script.decode(), "diagrams": diagrams}).encode()
        done = subprocess.run([node, _PROGRAM], input=task, capture_output=True, check=True, timeout=_SECONDS)
        errors: list[str] = json.loads(done.stdout.rpartition(b"\n")[2])
    except (Unavailable, subprocess.SubprocessError, OSError, ValueError) as error:
        cause = "be fetched" if isinstance(error, Unavailable) else "be run in Node"
        message = f"The syntax of the diagrams was not checked, because Mermaid could not {cause}."
        raise SpecmillError(Finding("diagrams-unchecked", message, level="notice")) from error
    return errors


def _finding(page: Page, code: CodeBlock, error: str) -> Finding:
    message = f"The diagram that starts on line {code.line} does not parse. {_cause(error)}."
    counted = _LINE.search(error)
    line = code.line + _written_line(code.text, int(counted[1]) if counted else 1)
    return Finding("diagram-invalid", message, page.path, line, fix="Correct it.", level="warning")


def _cause(error: str) -> str:
    """Mermaid's message, without its own line number, its excerpt and its long lists of tokens."""
    if error.startswith("No diagram type"):
        return "Its first word is no type of diagram"
    expected = _EXPECTED.search(error)
    cause = expected[0] if expected else _LINE.sub("", error).strip(" .:,\n").partition("\n")[0]
    return _MANY_TOKENS.sub(r"\1…, \2", cause.replace("\n", "\\n"))[:200].rstrip(".")


def _written_line(diagram: str, counted: int) -> int:
    """The line of the diagram as written, for one that Mermaid counted."""
    marked = _DROPPED.sub(lambda dropped: "\0" * dropped[0].count("\n"), diagram)
    text = marked.lstrip("\0 \t\n")
    before = marked[: len(marked) - len(text)] + "\n".join(text.split("\n")[:counted])
    return 1 + before.count("\n") + before.count("\0")
