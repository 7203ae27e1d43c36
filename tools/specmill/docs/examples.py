"""Validates the JSON examples in the docs whose code fence names a schema type."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from specmill.core.findings import Finding, Level, SpecmillError
from specmill.docs.markdown.document import Code
from specmill.docs.page import Page, schema_for, version_of
from specmill.repo.root import Repo
from specmill.schema.examples import find_type, suggest_type, violation_findings
from specmill.schema.fast import FastValidator
from specmill.schema.jsonfile import parse_json
from specmill.schema.load import load_version
from specmill.schema.model import Schema

_WORD = re.compile(r"""(?:([\w-]+)=)?(?:"([^"]*)"|'([^']*)'|([^\s{}:"']+))""")
_TYPE_KEYS = ("type", "schema", "data-type")


class Examples:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._schemas: dict[str, tuple[Schema, FastValidator] | None] = {}

    def problems(self, page: Page) -> Iterator[Finding]:
        if not page.outline.examples or not (
            version := schema_for(self._repo, version_of(page.source or page.name))
        ):
            return
        if version not in self._schemas:
            try:
                schema = load_version(self._repo, version)
                self._schemas[version] = schema, FastValidator(schema)
            except SpecmillError:
                # The check of the schemas reports it.
                self._schemas[version] = None
        if loaded := self._schemas[version]:
            for code in page.outline.examples:
                yield from _check(page, code, version, *loaded)


def _check(
    page: Page, code: Code, version: str, schema: Schema, validator: FastValidator
) -> Iterator[Finding]:
    words = [(key, "".join(values)) for key, *values in _WORD.findall(code.info)][1:]
    demanded = next((value for key, value in words if key in _TYPE_KEYS), None)
    labels = [value for key, value in words if key in ("", "title")]
    name = find_type(schema, demanded) if demanded else next((w for w in labels if w in schema.types), None)
    if not name:
        bare = (value for key, value in words if not key and value[:1].isupper())
        if typed := demanded or next((w for w in bare if get_close_matches(w, schema.types, 1, 0.85)), None):
            message, fix = f"Schema {version} has no type {typed}.", suggest_type(schema, typed)
            level: Level = "error" if demanded else "warning"
            yield Finding("example-type-unknown", message, page.path, code.line, fix=fix, level=level)
        return

    def placed(finding: Finding) -> Finding:
        message = f"This example is not a valid {name} of schema {version}. {finding.message}"
        return replace(finding, rule="example-invalid", message=message, line=code.line + (finding.line or 0))

    try:
        file = parse_json(code.text.encode(), page.path)
    except SpecmillError as error:
        yield placed(error.finding)
        return
    valid = validator.accepts(name, file.value)
    if ("", "invalid") not in words:
        yield from () if valid else map(placed, violation_findings(schema, name, file))
    elif valid:
        message = f"This example is labelled invalid, but it is a valid {name} of schema {version}."
        yield Finding("example-accepted", message, page.path, code.line, fix="Correct the example.")
