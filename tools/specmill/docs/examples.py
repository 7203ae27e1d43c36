"""Validates the JSON examples in the docs whose code fence names a schema type."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

from specmill.core.findings import Finding, Level, RuleName, SpecmillError
from specmill.docs.document import CodeBlock
from specmill.docs.names import schema_for, specification_version
from specmill.docs.page import Page
from specmill.repo.root import Repo
from specmill.repo.version import Version
from specmill.schema.examples import find_type, suggest_type, violation_findings
from specmill.schema.jsonfile import parse_json
from specmill.schema.load import read_schema
from specmill.schema.model import FastValidator, Schema

_WORD = re.compile(r"""(?:([\w-]+)=)?(?:"([^"]*)"|'([^']*)'|([^\s{}:"']+))""")
_LINE_RANGES = re.compile(r"\{[0-9, -]+\}")
_TYPE_KEYS = ("type", "schema", "data-type")
_INVALID = "invalid"
_DISPLAY_OPTIONS = ("copy", "expandable", "lines", "noCopy", "showLineNumbers", "wrap")
"""Options that other site generators allow on a code fence. They are neither a type nor a caption."""


def example_problems(repo: Repo, page: Page) -> Iterator[Finding]:
    """Validates the page's examples against the schema that goes with the page."""
    if not page.outline.examples:
        return
    version = schema_for(repo, specification_version(repo, page.source or page.name))
    if checker := version and _checker(version):
        for code in page.outline.examples:
            yield from checker.problems(page, code)


class _Checker:
    def __init__(self, schema: Schema, version: str) -> None:
        self._schema, self._version = schema, version
        self._validator = FastValidator(schema)

    def problems(self, page: Page, code: CodeBlock) -> Iterator[Finding]:
        """Checks one code block. `type=Name` demands a type, and a lone word or a title may name one."""
        schema, info = self._schema, _LINE_RANGES.sub("", code.info)
        words = [(key, "".join(values)) for key, *values in _WORD.findall(info)][1:]
        settings, bare = dict(words), [value for key, value in words if not key]
        others = [word for word in bare if word not in (_INVALID, *_DISPLAY_OPTIONS) and word[:1] not in ".#"]
        # Several words are a caption.
        word = others[0] if len(others) == 1 else ""
        if demanded := next((settings[key] for key in _TYPE_KEYS if key in settings), None):
            name = find_type(schema, demanded)
        else:
            name = next((label for label in (word, settings.get("title")) if label in schema.types), None)
        if name:
            yield from self._validate(page, code, name, _INVALID in bare)
        elif demanded or (word[:1].isupper() and get_close_matches(word, schema.types, 1, 0.85)):
            unknown = demanded or word
            level: Level = "error" if demanded else "warning"
            message, fix = f"Schema {self._version} has no type {unknown}.", suggest_type(schema, unknown)
            yield Finding(RuleName.EXAMPLE_TYPE_UNKNOWN, message, page.path, code.line, fix=fix, level=level)

    def _validate(self, page: Page, code: CodeBlock, name: str, meant_invalid: bool) -> Iterator[Finding]:
        what = f"{name} of schema {self._version}"

        def placed(finding: Finding) -> Finding:
            message = f"This example is not a valid {what}. {finding.message}"
            line = code.line + (finding.line or 0)
            return replace(finding, rule=RuleName.EXAMPLE_INVALID, message=message, line=line)

        try:
            file = parse_json(code.text.encode(), page.path)
        except SpecmillError as error:
            yield placed(error.finding)
            return
        is_valid = self._validator.accepts(name, file.value)
        if is_valid and meant_invalid:
            message = f"This example is labelled invalid, but it is a valid {what}."
            yield Finding(
                RuleName.EXAMPLE_ACCEPTED, message, page.path, code.line, fix="Correct the example."
            )
        elif not is_valid and not meant_invalid:
            yield from map(placed, violation_findings(self._schema, name, file))


@cache
def _checker(version: Version) -> _Checker | None:
    try:
        return _Checker(read_schema(version), version.name)
    except SpecmillError:
        # The check of the schemas reports it.
        return None
