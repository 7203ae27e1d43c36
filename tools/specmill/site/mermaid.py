"""Mermaid, which a site serves itself. It comes once from its makers' npm package, at a pinned checksum."""

import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from specmill.core.cache import CACHE_FOLDER, cache_folder
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import Repo

VERSION = "11.17.2"
SHA256 = "581ed7d74bd9048d0e3a91363927d72ef22942d7722546b27f7cc29e35390eb8"
ADDRESS = f"assets/specmill/mermaid-{VERSION}.min.js"

_FOLDER = "mermaid"
_SCRIPT = "package/dist/mermaid.min.js"
_SECONDS = 120


def mermaid_script(repo: Repo) -> Path:
    """The script's file in the cache, fetched if need be. Raises a warning if that fails."""
    path = _cached(repo)
    if not _holds_it(path):
        write_atomically(cache_folder(repo.root, _FOLDER) / path.name, _download())
    return path


def read_mermaid(repo: Repo) -> bytes:
    """The script itself. Unlike `mermaid_script`, this writes nothing."""
    path = _cached(repo)
    return path.read_bytes() if _holds_it(path) else _download()


def _cached(repo: Repo) -> Path:
    return repo.root / CACHE_FOLDER / _FOLDER / f"{VERSION}.min.js"


def _holds_it(path: Path) -> bool:
    return path.is_file() and _is_genuine(path.read_bytes())


def _is_genuine(script: bytes) -> bool:
    return hashlib.sha256(script).hexdigest() == SHA256


def _download() -> bytes:
    if not (npm := shutil.which("npm")):
        raise _unavailable("npm is not installed")
    options = ["--prefer-offline", "--ignore-scripts", "--fetch-retries=0", "--loglevel=error"]
    with tempfile.TemporaryDirectory() as folder:
        try:
            command = [npm, "pack", f"mermaid@{VERSION}", *options]
            subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=_SECONDS)
            with tarfile.open(Path(folder, f"mermaid-{VERSION}.tgz")) as package:
                # Asking for it by name would unpack the whole package twice.
                member = next((each for each in package if each.name == _SCRIPT), None)
                file = member and package.extractfile(member)
                script = file.read() if file else b""
        except (subprocess.SubprocessError, OSError, tarfile.TarError) as error:
            raise _unavailable(f"`npm pack mermaid@{VERSION}` failed") from error
    if not _is_genuine(script):
        raise _unavailable("the package does not have the expected checksum")
    return script


def _unavailable(cause: str) -> SpecmillError:
    message = f"Diagrams are shown as their source, because Mermaid could not be fetched: {cause}."
    fix = "Build once with npm installed and its registry in reach."
    return SpecmillError(Finding("mermaid-unavailable", message, fix=fix, level="warning"))
