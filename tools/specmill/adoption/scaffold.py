"""The files that `init` writes, from the templates beside this module.

Where another repo installs specmill from. It is on no package index, so never by name.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import jinja2

from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout, is_top

REQUIREMENTS = "specmill-requirements.txt"
VENV = ".specmill-venv"
WORKFLOWS = ("check", "pages", "release")


def workflows(
    *,
    make: str = "make",
    branch: str = "main",
    folder: str = "",
    secrets: Sequence[str] = (),
    site: bool = True,
    tests: bool = False,
) -> dict[str, str]:
    """The text of each workflow, by its path.

    `folder` is the protocol's, under the root of the git repo. `secrets` are passed to the step that
    installs specmill. Without a `site`, nothing is deployed. `tests` adds the jobs that test specmill itself.
    """
    values = {"make": make, "branch": branch, "folder": folder, "secrets": secrets, "tests": tests}
    return {
        f".github/workflows/specmill-{name}.yml": render(f"workflows/{name}.yml", site=site, **values)
        for name in WORKFLOWS
        if site or name != "pages"
    }


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(requirements=REQUIREMENTS, venv=VENV, **values)


@cache
def _environment() -> jinja2.Environment:
    # Workflows and Makefiles have their own use for braces.
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("specmill.adoption"),
        undefined=jinja2.StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # A JSON string is a YAML string too.
    environment.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    return environment


TOKEN = "SPECMILL_TOKEN"

_SSH = re.compile(
    r"(?:ssh://(?:[^/@]+@)?(?P<host>[\w.-]+)(?::[0-9]+)?/|(?:[\w.-]+@)?(?P<short_host>[\w.-]{2,}):(?!//)/?)"
    r"(?P<path>.+)"
)
_SECRET = re.compile(r"(?<=://)(?!(?:[^/@:]*:)?\$\{\w+\}@)[^/]*@")
"""The user part of a URL, unless pip fills it from the environment."""


def own_source() -> str | None:
    """Where this copy came from, as its installer recorded it (PEP 610)."""
    recorded = metadata.distribution("specmill").read_text("direct_url.json")
    if not recorded:
        return None
    origin = json.loads(recorded)
    url: str = origin["url"]
    vcs = origin.get("vcs_info")
    if vcs:
        url = f"{vcs['vcs']}+{_over_https(url)}@{vcs['commit_id']}"
    elif "dir_info" in origin:
        url = _published(Path(url2pathname(urlsplit(url).path))) or url
    folder = origin.get("subdirectory")
    return _without_secret(url) + (f"#subdirectory={folder}" if folder else "")


def requirement(given: str, start: Path) -> str:
    """What the user named, as a line for pip."""

    def refuse(message: str, fix: str) -> SpecmillError:
        return SpecmillError(Finding("source-invalid", message, fix=fix))

    url = given.strip()
    if not re.fullmatch(r"[a-z][a-z0-9+]*://\S+", url):
        path = start / Path(url).expanduser()
        if url and path.exists():
            return path.resolve().as_uri()
        fix = "Give a git URL (git+https://...), the address of a wheel, or a path that exists."
        raise refuse("The source is neither a URL nor a file.", fix)
    if url != _without_secret(url):
        fix = "Write ${NAME} in its place, and pip takes it from the environment."
        raise refuse("The source holds a password or token, which would be committed.", fix)
    return f"git+{url}" if "+" not in urlsplit(url).scheme and re.search(r"\.git(@|\Z)", url) else url


def secret_names(requirements: str) -> list[str]:
    """The secrets that a workflow passes to pip: the usual one, and each `${NAME}` in the requirements."""
    names = re.findall(r"\$\{([A-Z_][A-Z0-9_]*)\}", requirements)
    return sorted({TOKEN, *names})


def is_local(source: str) -> bool:
    """Whether only this machine can reach the source."""
    return urlsplit(source).scheme.endswith("file")


def _published(clone: Path) -> str | None:
    """For a clone whose commit is on its origin: that commit there, which other machines can reach."""
    if not is_top(clone):
        return None
    with suppress(SpecmillError):
        checkout = Checkout(clone)
        url = _over_https(checkout.run("remote", "get-url", "origin"))
        pushed = checkout.run("for-each-ref", "--contains=HEAD", "refs/remotes/origin/")
        edited = checkout.run("status", "--porcelain", "--untracked-files=no")
        if urlsplit(url).scheme == "https" and pushed and not edited:
            return f"git+{url}@{checkout.resolve('HEAD')}"
    return None


def _over_https(url: str) -> str:
    """The HTTPS address for an SSH one, since a runner has no SSH key."""
    match = _SSH.fullmatch(url)
    if not match:
        return url
    # GitHub's host for SSH over port 443, and the aliases by which people tell their keys apart.
    host = re.sub(r"^(?:ssh\.)?(github\.com)(?:-.*)?$", r"\1", match["host"] or match["short_host"])
    return f"https://{host}/{match['path']}"


def _without_secret(url: str) -> str:
    return _SECRET.sub("", url, 1) if urlsplit(url).scheme.endswith(("http", "https")) else url
