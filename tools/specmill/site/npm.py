"""The scripts of others that a site serves itself. Each comes once from its makers' npm package.

Finds the Mermaid diagrams that do not parse, by running Mermaid's own parser in Node.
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
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.document import CodeBlock
from specmill.docs.page import Page
from specmill.repo.root import Repo

_SECONDS = 120
_OPTIONS = ("--prefer-offline", "--ignore-scripts", "--fetch-retries=0", "--fetch-timeout=20000")


class Unavailable(Exception):
    """A package could not be fetched. The argument says why, as the end of a sentence."""


@dataclass(frozen=True)
class Package:
    """Some scripts of one folder of a package, at a pinned version."""

    name: str
    version: str
    integrity: str
    """The SHA-512 of the tarball, as npm states it. npm's own cache files it under that."""
    folder: str
    scripts: tuple[str, ...]
    sha256: str
    """The checksum of the scripts, joined in their order. No others are ever used."""
    lacking: Finding
    """What a build says if it cannot get them. The cause is added to the message."""

    @property
    def address(self) -> str:
        """The folder of the site in which the scripts lie."""
        return f"assets/specmill/{self._stem}"

    def fetch(self, repo: Repo, findings: list[Finding]) -> dict[str, Path]:
        """Each script's file in the cache, by its address on the site. Or none, and a finding."""
        try:
            for name, script in () if self._read_kept(repo) else self._download().items():
                write_atomically(cache_folder(repo.root, "npm") / self._stem / name, script)
        except (Unavailable, OSError) as cause:
            fix = "Build once with npm installed and its registry in reach."
            findings.append(replace(self.lacking, message=f"{self.lacking.message}: {cause}.", fix=fix))
            return {}
        return {f"{self.address}/{name}": self._kept(repo) / name for name in self.scripts}

    def read(self, repo: Repo) -> dict[str, bytes]:
        """The scripts by name. Unlike `fetch`, this writes nothing, and may raise `Unavailable`."""
        return self._read_kept(repo) or self._download()

    def is_at_hand(self, repo: Repo) -> bool:
        """Whether fetching is likely to be quick, because npm need not be run."""
        return self._kept(repo).is_dir() or self._in_npm_cache.is_file()

    @property
    def _stem(self) -> str:
        """As npm names the tarball."""
        return f"{self.name.lstrip('@').replace('/', '-')}-{self.version}"

    @property
    def _in_npm_cache(self) -> Path:
        own = os.environ.get("npm_config_cache") or os.environ.get("NPM_CONFIG_CACHE")  # noqa: SIM112
        code = base64.b64decode(self.integrity).hex()
        folder = own or os.path.expanduser("~/.npm")  # noqa: PTH111
        return Path(folder, "_cacache/content-v2/sha512", code[:2], code[2:4], code[4:])

    def _kept(self, repo: Repo) -> Path:
        return repo.root / CACHE_FOLDER / "npm" / self._stem

    def _read_kept(self, repo: Repo) -> dict[str, bytes] | None:
        with suppress(OSError, Unavailable):
            return self._verified({name: (self._kept(repo) / name).read_bytes() for name in self.scripts})
        return None

    def _download(self) -> dict[str, bytes]:
        if not (npm := shutil.which("npm")):
            raise Unavailable("npm is not installed")
        # Starting npm takes longer than building a small site, so first look where it keeps its downloads.
        with suppress(OSError, EOFError, tarfile.TarError, Unavailable):
            return self._unpack(self._in_npm_cache)
        wanted = f"{self.name}@{self.version}"
        with tempfile.TemporaryDirectory() as folder:
            try:
                command = [npm, "pack", wanted, *_OPTIONS, "--loglevel=error"]
                subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=_SECONDS)
                return self._unpack(Path(folder, f"{self._stem}.tgz"))
            except (subprocess.SubprocessError, OSError, EOFError, tarfile.TarError) as error:
                raise Unavailable(f"`npm pack {wanted}` failed") from error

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
            raise Unavailable("the package does not have the expected checksum")
        return scripts


MERMAID = Package(
    "mermaid",
    "11.17.2",
    "V6K3C8EBdEsPFZXSKMJe6ppQOENxuHARr9GvHX4hh47lAbhMRD9qf4oEK7LoaRQxULMa80/qt5gHO73aCleBBg==",
    "dist",
    ("mermaid.min.js",),
    "581ed7d74bd9048d0e3a91363927d72ef22942d7722546b27f7cc29e35390eb8",
    Finding(
        "mermaid-unavailable",
        "Diagrams are shown as their source, because Mermaid could not be fetched",
        level="warning",
    ),
)
VALIDATOR = Package(
    "@cfworker/json-schema",
    "4.1.8",
    "VwbbNDbsYFimYnp9xSdm37HwWj8EAomlWWdPB37wzxUF6CREMB5jXvJB2+/EwLiOVmbyotefzWekLWCwVhMM8Q==",
    "dist/esm",
    ("validate.js", "deep-compare-strict.js", "dereference.js", "format.js", "pointer.js", "ucs2-length.js"),
    "52f6fec7427c202505a3769a007ee93be2eceda4d9428cdf2e88be6f6e0ec0f5",
    # Every site with a schema wants it, and a warning would fail a strict build on a machine without npm.
    Finding(
        "validator-unavailable",
        'The reference has no "Try a document", because its validator could not be fetched',
        level="notice",
    ),
)


_PROGRAM = Path(__file__).with_name("parse_diagrams.cjs")
_LINE = re.compile(r"(?:Parse|Lexical|Lexer) error on line (\d+)")
_EXPECTED = re.compile(r"Expecting (?:.*, got .*|[^`]*but found `[^`]*`)")
_MANY_TOKENS = re.compile(r"((?:'[^']*', ){4}).*, (got .*)")
_DROPPED = re.compile(r"\A\s*---\n.*?\n\s*---\n|%%\{.*?\}%%|^\s*%%[^\n]*\n?", re.S | re.M)
"""Mermaid takes out the front matter, directives and comments before it counts lines."""


def diagram_findings(repo: Repo, documents: Iterable[Page]) -> list[Finding]:
    """A warning for each diagram that does not parse. Without Node there are none."""
    diagrams = [(page, code) for page in documents for code in page.outline.diagrams]
    node = shutil.which("node") if diagrams else None
    if not node:
        return []
    known = CachedTable(repo.cache("diagrams"), "errors", str)
    try:
        errors = known.get_many({code.text: code.text for _, code in diagrams}, partial(_parse, repo, node))
    except SpecmillError as error:
        return [error.finding]
    known.save()
    return [_finding(page, code, errors[code.text]) for page, code in diagrams if errors[code.text]]


def _parse(repo: Repo, node: str, diagrams: list[str]) -> list[str]:
    try:
        [script] = MERMAID.read(repo).values()
        task = json.dumps({"script": script.decode(), "diagrams": diagrams}).encode()
        done = subprocess.run([node, _PROGRAM], input=task, capture_output=True, check=True, timeout=_SECONDS)
        errors: list[str] = json.loads(done.stdout.rpartition(b"\n")[2])
    except (Unavailable, subprocess.SubprocessError, OSError, ValueError) as error:
        cause = "be fetched" if isinstance(error, Unavailable) else "be run in Node"
        message = f"The syntax of the diagrams was not checked, because Mermaid could not {cause}."
        raise SpecmillError(Finding("diagrams-unchecked", message, level="notice")) from error
    return errors


def _finding(page: Page, code: CodeBlock, error: str) -> Finding:
    message = f"The diagram that starts on line {code.line} does not parse. {_cause(error)}."
    counted = _LINE.search(error)
    line = code.line + _written_line(code.text, int(counted[1]) if counted else 1)
    return Finding("diagram-invalid", message, page.path, line, fix="Correct it.", level="warning")


def _cause(error: str) -> str:
    """Mermaid's message, without its own line number, its excerpt and its long lists of tokens."""
    if error.startswith("No diagram type"):
        return "Its first word is no type of diagram"
    expected = _EXPECTED.search(error)
    cause = expected[0] if expected else _LINE.sub("", error).strip(" .:,\n").partition("\n")[0]
    return _MANY_TOKENS.sub(r"\1…, \2", cause.replace("\n", "\\n"))[:200].rstrip(".")


def _written_line(diagram: str, counted: int) -> int:
    """The line of the diagram as written, for one that Mermaid counted."""
    marked = _DROPPED.sub(lambda dropped: "\0" * dropped[0].count("\n"), diagram)
    text = marked.lstrip("\0 \t\n")
    before = marked[: len(marked) - len(text)] + "\n".join(text.split("\n")[:counted])
    return 1 + before.count("\n") + before.count("\0")
