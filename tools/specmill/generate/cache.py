"""Remembers which versions were generated from what, so that unchanged ones are skipped."""

import json
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version as installed
from pathlib import Path

import specmill
from specmill.core.files import digest, write_atomically
from specmill.repo.root import OUTPUTS, Repo, example_files

_LIBRARIES = ("datamodel-code-generator", "jinja2", "jsonschema", "jsonschema-rs", "markdown-it-py")


@cache
def _generator() -> str:
    package = Path(specmill.__file__).parent
    patterns = ("**/*.py", "**/*.jinja")
    sources = sorted(path for pattern in patterns for path in package.glob(pattern))
    return digest(*map(installed, _LIBRARIES), *(path.read_bytes() for path in sources))


def _content(path: Path) -> str:
    return digest(path.read_bytes()) if path.is_file() else ""


def inputs_digest(repo: Repo, version: str) -> str:
    """Covers the generator and the JSON in the version's own folder."""
    folder = repo.schema_dir / version
    paths = sorted({*folder.glob("*.json"), *folder.glob("*/*.json"), *example_files(folder)})
    return digest(_generator(), *(f"{repo.relative(path)} {_content(path)}" for path in paths))


def _stamp(repo: Repo, version: str, inputs: str, referenced: Iterable[str]) -> dict[str, object]:
    outputs = [_content(repo.schema_dir / version / name) for name in OUTPUTS]
    return {
        "inputs": inputs,
        "outputs": outputs,
        "referenced": {name: _content(repo.root / name) for name in referenced},
    }


def is_fresh(repo: Repo, version: str, inputs: str) -> bool:
    try:
        stamp = json.loads((repo.cache_path("generate") / f"{version}.json").read_bytes())
        return bool(stamp == _stamp(repo, version, inputs, stamp["referenced"]))
    except (OSError, ValueError, KeyError, TypeError):
        return False


def remember(repo: Repo, version: str, inputs: str, referenced: Iterable[Path]) -> None:
    stamp = _stamp(repo, version, inputs, map(repo.relative, referenced))
    write_atomically(repo.cache_dir("generate") / f"{version}.json", json.dumps(stamp))
