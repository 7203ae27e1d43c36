"""Follows every `$id` and `$ref` through a built site, and shares no code with the build.

python -m tests.site.address_check SITE_FOLDER SITE_URL
"""

import json
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

import yaml


def schema_at(file):
    if not file.is_file() or file.suffix in (".js", ".css", ".map", ".ts", ".py", ".mdx"):
        return None
    for parse in (json.loads, yaml.safe_load):
        try:
            value = parse(file.read_bytes()) if file.read_bytes().lstrip()[:1] != b"<" else None
        except (ValueError, yaml.YAMLError):
            continue
        return value if isinstance(value, dict) else None
    return None


def references(value, base):
    """Yields each `$ref` to another file, as the standard resolves it."""
    if isinstance(value, dict):
        base = urljoin(base, identifier(value))
        if isinstance(value.get("$ref"), str) and not value["$ref"].startswith("#"):
            yield urljoin(base, value["$ref"])
        value = [item for key, item in value.items() if key not in ("examples", "const", "default")]
    for item in value if isinstance(value, list) else ():
        yield from references(item, base)


def identifier(schema):
    return next((value for value in (schema.get("$id"), schema.get("id")) if isinstance(value, str)), "")


def follow(site, site_url):
    """Yields a verdict, the file, and the address that it names."""
    root = urlsplit(site_url)

    def file_at(url):
        parts = urlsplit(url)
        if parts.hostname != root.hostname:
            return None
        if not parts.path.startswith(root.path):
            return None
        path = unquote(parts.path.removeprefix(root.path))
        return site / (path + "index.html" * path.endswith("/"))

    # The editor's files name definitions with `$ref`, and are no schemas.
    files = (file for file in sorted(site.rglob("*")) if not file.is_relative_to(site / "assets/specmill"))
    schemas = {file: schema for file in files if (schema := schema_at(file))}
    for file, schema in schemas.items():
        name = file.relative_to(site).as_posix()
        if "/examples/" in name:
            continue
        if served := file_at(identifier(schema)):
            is_same = served in schemas and served.read_bytes() == file.read_bytes()
            verdict = "id served" if is_same else "id shared" if served in schemas else "id DEAD"
            yield verdict, name, identifier(schema)
        for url in sorted(set(references(schema, site_url + quote(name)))):
            target = file_at(url)
            yield (
                "ref outside" if not target else "ref resolves" if target in schemas else "ref DEAD",
                name,
                url,
            )


if __name__ == "__main__":
    verdicts = list(follow(Path(sys.argv[1]), sys.argv[2]))
    dead = [verdict for verdict in verdicts if "DEAD" in verdict[0]]
    print(*map(" ".join, dead), dict(Counter(verdict for verdict, _, _ in verdicts)), sep="\n")
    sys.exit(bool(dead))
