"""The descriptions in the schemas, which are what `schema.po` translates."""

import re
from collections.abc import Mapping
from functools import partial

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.cache import Cache
from specmill.repo.root import Repo

Descriptions = Mapping[str, list[str]]
"""Each description, with the places in the schemas that have it."""


def schema_descriptions(repo: Repo, save_cache: bool = True) -> tuple[Descriptions, list[Finding]]:
    """The descriptions of every version, newest first, and a finding for each schema that cannot be read."""
    files = sorted(path for path in repo.schema_dir.rglob("*.json") if path.is_file())
    key = digest(*(part for path in files for part in (ascii(repo.relative(path)), path.read_bytes())))
    cache = Cache(repo, "descriptions", dict[str, list[str]])
    findings: list[Finding] = []
    descriptions = cache.get(key, partial(_extract, repo, findings))
    if save_cache and not findings:
        cache.save()
    return descriptions, findings


def _extract(repo: Repo, findings: list[Finding]) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {}
    for version in reversed(repo.versions()):
        from specmill.schema.load import load_version

        try:
            schema = load_version(repo, version)
        except SpecmillError as error:
            findings.append(error.finding)
            continue
        for name, definition in {schema.root_name or "Root": schema.root, **schema.definitions}.items():
            for node in definition.walk():
                if (text := node.get("description", "")).strip() and node.origin.file:
                    inside = node.origin.pointer.removeprefix(definition.origin.pointer)
                    place = re.sub(r"[\s:-]+", "_", name + inside.replace("/properties/", "."))
                    found.setdefault(text, {})[place] = None
    return {text: list(places) for text, places in found.items()}
