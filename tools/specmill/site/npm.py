"""The npm packages whose scripts the site serves: Mermaid, and the editor's JSON Schema validator.

Each is fetched once, at a pinned version. Mermaid's parser also runs in Node, to find invalid diagrams.
"""

import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from specmill.core.cache import CACHE_FOLDER, CachedTable, cache_folder
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, RuleName
from specmill.docs.document import CodeBlock
from specmill.docs.page import Page
from specmill.repo.root import Repo

_SUBPROCESS_TIMEOUT_SECONDS = 120
_NPM_OPTIONS = (
    "--prefer-offline",
    "--ignore-scripts",
    "--fetch-retries=0",
    "--fetch-timeout=20000",
    "--loglevel=error",
)
_DIAGRAM_PARSER = Path(__file__).with_name("parse_diagrams.cjs")
_ERROR_LINE = re.compile(r"(?:Parse|Lexical|Lexer) error on line (\d+)")
_EXPECTED_TOKENS = re.compile(r"Expecting (?:.*, got .*|[^`]*but found `[^`]*`)")
_LONG_TOKEN_LIST = re.compile(r"((?:'[^']*', ){4}).*, (got .*)")
_UNCOUNTED_TEXT = re.compile(r"\A\s*---\n.*?\n\s*---\n|%%\{.*?\}%%|^\s*%%[^\n]*\n?", re.S | re.M)
"""Mermaid takes out the front matter, directives and comments before it counts lines."""


class _Unavailable(Exception):
    """A package could not be fetched. The argument says why, as the end of a sentence."""


@dataclass(frozen=True)
class Package:
    """The scripts that the site needs from one folder of an npm package."""

    name: str
    version: str
    integrity: str
    """The tarball's SHA-512 in base64, as npm states it. npm's cache files the tarball under it."""
    folder: str
    scripts: tuple[str, ...]
    sha256: str
    """The checksum of the scripts, joined in their order. Scripts that do not match it are never used."""
    if_unavailable: Finding
    """What a build reports if it cannot get the scripts. The cause is added to the message."""

    @property
    def site_folder(self) -> str:
        """The folder of the site that holds the scripts."""
        return f"assets/specmill/{self._tarball_stem}"

    def fetch(self, repo: Repo, findings: list[Finding]) -> dict[str, Path]:
        """Puts the scripts into the cache, and returns their files by their path on the site.

        If that fails, it adds the cause to `findings` and returns no files.
        """
        try:
            if not self._read_cached(repo):
                for name, script in self._download().items():
                    write_atomically(cache_folder(repo.root, "npm") / self._tarball_stem / name, script)
        except (_Unavailable, OSError) as cause:
            message = f"{self.if_unavailable.message}: {cause}."
            fix = "Build once with npm installed and its registry in reach."
            findings.append(replace(self.if_unavailable, message=message, fix=fix))
            return {}
        return {f"{self.site_folder}/{name}": self._cached_folder(repo) / name for name in self.scripts}

    def read(self, repo: Repo) -> dict[str, bytes]:
        """Returns the scripts by name. Unlike `fetch`, this writes nothing, and raises if it fails."""
        return self._read_cached(repo) or self._download()

    def is_cached(self, repo: Repo) -> bool:
        """Tells whether a cache has the package, so that fetching it is quick and need not run npm."""
        return self._cached_folder(repo).is_dir() or self._tarball_in_npm_cache.is_file()

    @property
    def _tarball_stem(self) -> str:
        """The name that `npm pack` gives the tarball, without `.tgz`."""
        return f"{self.name.lstrip('@').replace('/', '-')}-{self.version}"

    @property
    def _tarball_in_npm_cache(self) -> Path:
        folder = (
            os.environ.get("npm_config_cache")  # noqa: SIM112
            or os.environ.get("NPM_CONFIG_CACHE")
            or os.path.expanduser("~/.npm")  # noqa: PTH111
        )
        sha512 = base64.b64decode(self.integrity).hex()
        return Path(folder, "_cacache/content-v2/sha512", sha512[:2], sha512[2:4], sha512[4:])

    def _cached_folder(self, repo: Repo) -> Path:
        return repo.root / CACHE_FOLDER / "npm" / self._tarball_stem

    def _read_cached(self, repo: Repo) -> dict[str, bytes] | None:
        with suppress(OSError, _Unavailable):
            return self._verified(
                {name: (self._cached_folder(repo) / name).read_bytes() for name in self.scripts}
            )
        return None

    def _download(self) -> dict[str, bytes]:
        if not (npm := shutil.which("npm")):
            raise _Unavailable("npm is not installed")
        # Starting npm takes longer than building a small site, so first look in its cache.
        with suppress(OSError, EOFError, tarfile.TarError, _Unavailable):
            return self._unpack(self._tarball_in_npm_cache)
        spec = f"{self.name}@{self.version}"
        with tempfile.TemporaryDirectory() as folder:
            try:
                subprocess.run(
                    [npm, "pack", spec, *_NPM_OPTIONS],
                    cwd=folder,
                    capture_output=True,
                    check=True,
                    timeout=_SUBPROCESS_TIMEOUT_SECONDS,
                )
                return self._unpack(Path(folder, f"{self._tarball_stem}.tgz"))
            except (subprocess.SubprocessError, OSError, EOFError, tarfile.TarError) as error:
                raise _Unavailable(f"`npm pack {spec}` failed") from error

    def _unpack(self, tarball: Path) -> dict[str, bytes]:
        wanted = {f"package/{self.folder}/{name}": name for name in self.scripts}
        scripts = {}
        with tarfile.open(tarball) as package:
            # Asking for a member by name would unpack the whole package twice.
            for member in package:
                if member.name in wanted and (file := package.extractfile(member)):
                    scripts[wanted.pop(member.name)] = file.read()
                if not wanted:
                    break
        return self._verified(scripts)

    def _verified(self, scripts: dict[str, bytes]) -> dict[str, bytes]:
        joined = b"".join(scripts.get(name, b"") for name in self.scripts)
        if len(scripts) < len(self.scripts) or hashlib.sha256(joined).hexdigest() != self.sha256:
            raise _Unavailable("the package does not have the expected checksum")
        return scripts


MERMAID = Package(
    name="mermaid",
    version="11.17.2",
    integrity="V6K3C8EBdEsPFZXSKMJe6ppQOENxuHARr9GvHX4hh47lAbhMRD9qf4oEK7LoaRQxULMa80/qt5gHO73aCleBBg==",
    folder="dist",
    scripts=("mermaid.min.js",),
    sha256="581ed7d74bd9048d0e3a91363927d72ef22942d7722546b27f7cc29e35390eb8",
    if_unavailable=Finding(
        RuleName.MERMAID_UNAVAILABLE,
        "Diagrams are shown as their source, because Mermaid could not be fetched",
        level="warning",
    ),
)
VALIDATOR = Package(
    name="@cfworker/json-schema",
    version="4.1.8",
    integrity="VwbbNDbsYFimYnp9xSdm37HwWj8EAomlWWdPB37wzxUF6CREMB5jXvJB2+/EwLiOVmbyotefzWekLWCwVhMM8Q==",
    folder="dist/esm",
    scripts=(
        "validate.js",
        "deep-compare-strict.js",
        "dereference.js",
        "format.js",
        "pointer.js",
        "ucs2-length.js",
    ),
    sha256="52f6fec7427c202505a3769a007ee93be2eceda4d9428cdf2e88be6f6e0ec0f5",
    # Every site with a schema wants it, and a warning would fail a strict build on a machine without npm.
    if_unavailable=Finding(
        RuleName.VALIDATOR_UNAVAILABLE,
        'The reference has no "Try a document", because its validator could not be fetched',
        level="notice",
    ),
)


def diagram_findings(repo: Repo, documents: Iterable[Page]) -> list[Finding]:
    """Returns a warning for each Mermaid diagram that does not parse. Without Node it returns nothing."""
    diagrams = [(page, code) for page in documents for code in page.outline.diagrams]
    node = shutil.which("node") if diagrams else None
    if not node:
        return []
    cached = CachedTable(repo.cache("diagrams"), "errors", str)
    try:
        errors = cached.get_many(
            {code.text: code.text for _, code in diagrams},
            partial(_parse_diagrams, repo, node),
        )
    except (_Unavailable, subprocess.SubprocessError, OSError, ValueError) as error:
        cause = "be fetched" if isinstance(error, _Unavailable) else "be run in Node"
        message = f"The syntax of the diagrams was not checked, because Mermaid could not {cause}."
        return [Finding(RuleName.DIAGRAMS_UNCHECKED, message, level="notice")]
    cached.save()
    return [_diagram_finding(page, code, errors[code.text]) for page, code in diagrams if errors[code.text]]


def _parse_diagrams(repo: Repo, node: str, diagrams: list[str]) -> list[str]:
    """Returns Mermaid's error message for each diagram, or an empty text if the diagram parses."""
    [script] = MERMAID.read(repo).values()
    process = subprocess.run(
        [node, _DIAGRAM_PARSER],
        input=json.dumps({"script": script.decode(), "diagrams": diagrams}).encode(),
        capture_output=True,
        check=True,
        timeout=_SUBPROCESS_TIMEOUT_SECONDS,
    )
    return list(json.loads(process.stdout.rpartition(b"\n")[2]))


def _diagram_finding(page: Page, code: CodeBlock, error: str) -> Finding:
    message = f"The diagram that starts on line {code.line} does not parse. {_short_cause(error)}."
    reported = _ERROR_LINE.search(error)
    line = code.line + _source_line(code.text, int(reported[1]) if reported else 1)
    return Finding(RuleName.DIAGRAM_INVALID, message, page.path, line, fix="Correct it.", level="warning")


def _short_cause(error: str) -> str:
    """Returns Mermaid's message without its line number, its excerpt and its long lists of tokens."""
    if error.startswith("No diagram type"):
        return "Its first word is no type of diagram"
    expected = _EXPECTED_TOKENS.search(error)
    cause = expected[0] if expected else _ERROR_LINE.sub("", error).strip(" .:,\n").partition("\n")[0]
    return _LONG_TOKEN_LIST.sub(r"\1…, \2", cause.replace("\n", "\\n"))[:200].rstrip(".")


def _source_line(diagram: str, reported_line: int) -> int:
    """Converts a line number that Mermaid reports into one of the diagram as it is written."""
    # A NUL stands for each line break that Mermaid does not count.
    marked = _UNCOUNTED_TEXT.sub(lambda match: "\0" * match[0].count("\n"), diagram)
    text = marked.lstrip("\0 \t\n")
    before = marked[: len(marked) - len(text)] + "\n".join(text.split("\n")[:reported_line])
    return 1 + before.count("\n") + before.count("\0")
