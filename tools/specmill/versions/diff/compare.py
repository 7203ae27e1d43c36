"""Compares two schemas by meaning."""

from specmill.schema.model import Schema
from specmill.versions.diff.report import Report


def compare(old: Schema, new: Schema) -> Report:
    raise NotImplementedError
