"""The descriptions in the schemas, which are what `schema.po` translates."""

import re
from collections.abc import Mapping
from functools import partial

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import Repo
from specmill.repo.version import Version
from specmill.repo.version_cache import VersionCache

Descriptions = Mapping[str, list[str]]
"""Each description, with the places in the schemas that have it, such as `Retry.attempts`."""


def schema_descriptions(repo: Repo, save_cache: bool = True) -> tuple[Descriptions, list[Finding]]:
    """The descriptions of every version, newest first, and a finding for each schema that cannot be read."""
    cache = VersionCache(repo, "descriptions", list[tuple[str, str]], writable=save_cache)
    found: dict[str, dict[str, None]] = {}
    findings = []
    for version in reversed(repo.layout.versions):
        try:
            for text, place in cache.remember([version], partial(version_descriptions, version)):
                found.setdefault(text, {})[place] = None
        except SpecmillError as error:
            findings.append(error.finding)
    return {text: list(places) for text, places in found.items()}, findings


def version_descriptions(version: Version) -> list[tuple[str, str]]:
    """Each description of one version, with its place."""
    # The validators are slow to import, and are not needed while the cache knows every version.
    from specmill.schema.load import read_schema

    schema = read_schema(version)
    found = []
    for name, definition in {schema.root_name or "Root": schema.root, **schema.definitions}.items():
        for node in definition.walk():
            text = node.get("description", "")
            if text.strip() and node.origin.file:
                inside = node.origin.pointer.removeprefix(definition.origin.pointer)
                found.append((text, re.sub(r"[\s:-]+", "_", name + inside.replace("/properties/", "."))))
    return found
