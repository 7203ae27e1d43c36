"""Lets a test give a schema as a Python value."""

import json
from pathlib import Path

from specmill.repo.settings import DRAFT, SCHEMA_FILE
from specmill.repo.sources import GivenFiles
from specmill.repo.version import Version
from specmill.schema.load import read_schema


def schema_from_value(value):
    """Reads a schema from a JSON value, which can refer to no file."""
    folder = Path("/dev/null/schema")
    source = GivenFiles({folder / SCHEMA_FILE: json.dumps(value, indent=2).encode()})
    return read_schema(Version(DRAFT, "draft", {SCHEMA_FILE: folder / SCHEMA_FILE}, source, [folder], folder))
