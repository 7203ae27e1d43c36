"""Mermaid, which a site serves itself. It comes once from its makers' npm package, at a pinned checksum."""

import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import Repo

VERSION = "11.17.2"
SHA256 = "581ed7d74bd9048d0e3a91363927d72ef22942d7722546b27f7cc29e35390eb8"
ADDRESS = f"assets/specmill/mermaid-{VERSION}.min.js"

_SECONDS = 120


def mermaid_script(repo: Repo) -> Path:
    path = repo.cache_path("mermaid") / f"{VERSION}.min.js"
    if not (path.is_file() and _is_genuine(path.read_bytes())):
        script = _download()
        if not _is_genuine(script):
            raise _unavailable("the package does not have the expected checksum")
        write_atomically(repo.cache_dir("mermaid") / path.name, script)
    return path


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
                script = package.extractfile("package/dist/mermaid.min.js")
                return script.read() if script else b""
        except (subprocess.SubprocessError, OSError, tarfile.TarError, KeyError) as error:
            raise _unavailable(f"`npm pack mermaid@{VERSION}` failed") from error


def _unavailable(cause: str) -> SpecmillError:
    message = f"Diagrams are shown as their source, because Mermaid could not be fetched: {cause}."
    fix = "Build once with npm installed and its registry in reach."
    return SpecmillError(Finding("mermaid-unavailable", message, fix=fix, level="warning"))
