"""Writes the files that a repo lacks in order to use specmill: a Makefile, workflows, settings and more.

Specmill is on no package index, so the Makefile never installs it by name. It gets a URL, called the source.
"""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import jinja2

from specmill.adoption.docs_layouts import REQUIREMENTS, unread_translations
from specmill.adoption.survey import Chooser, Survey
from specmill.core import markdown
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.git import Checkout, is_top
from specmill.core.phrases import first_few
from specmill.docs.tree import Tree, read_tree
from specmill.generate.run import generate
from specmill.release.record import record_path
from specmill.release.recording import freeze
from specmill.repo.journal import content
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, SCHEMA_FILE, SETTINGS_FILE
from specmill.schema.load import read_schema

_VENV = ".specmill-venv"
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""The names that make looks for, in its order."""
_SECOND_MAKEFILE = "specmill.mk"
_IGNORE_RULES = ("/site/", f"/{_VENV}/", "__pycache__/")
_STARTER_FILES = {
    f"docs/en/specification/{DRAFT}/index.md": "starter/specification.md",
    f"schema/{DRAFT}/{SCHEMA_FILE}": "starter/schema.json",
    f"schema/{DRAFT}/examples/Message/greeting.json": "starter/greeting.json",
    f"schema/{DRAFT}/examples/Message/invalid/no-text.json": "starter/no-text.json",
}
"""The small protocol that an empty repo gets, with the template of each file."""
_MOST_NAMED = 4

_SSH_URL = re.compile(
    r"(?:ssh://(?:[^/@]+@)?(?P<host>[\w.-]+)(?::[0-9]+)?/|(?:[\w.-]+@)?(?P<short_host>[\w.-]{2,}):(?!//)/?)"
    r"(?P<path>.+)"
)
_CREDENTIALS = re.compile(r"(?<=://)(?!(?:[^/@:]*:)?\$\{\w+\}@)[^/]*@")
"""Matches the user part of a URL, unless pip fills it in from the environment."""

# Workflows and Makefiles have their own use for braces.
_TEMPLATES = jinja2.Environment(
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
_TEMPLATES.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)


@dataclass
class Adoption:
    """What `init` found and did."""

    report: list[str]
    """The lines that say what was found."""
    created: list[Path] = field(default_factory=list)
    extended: list[Path] = field(default_factory=list)
    left_alone: list[Path] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)


def adopt(start: Path, find_source: Callable[[], str], choose: Chooser) -> Adoption:
    """Sets up the repo around `start`. `find_source` says where the Makefile installs specmill from.

    Whatever can fail, `find_source` and `choose` included, runs before the first write.
    """
    repo = _repo_around(start)
    root, checkout = repo.root, repo.checkout
    repo.files.require_checked_out([root / "docs", root / "schema"])
    survey = Survey(repo, choose)
    adoption = Adoption(survey.report)
    needs_home_page = survey.has_site and not (survey.has_docs or _holds_files(root / "docs"))
    is_new = needs_home_page and not (survey.has_schema or _holds_files(root / "schema"))
    if not (is_new or survey.has_schema or survey.has_docs):
        adoption.report.append(
            "There is no schema and no docs in Markdown, so the check will fail until there is."
        )

    title = unicodedata.normalize("NFC", root.name) or "Protocol"
    wanted = {}
    if needs_home_page:
        wanted["docs/en/index.md"] = render("starter/index.md", name=markdown.escape(title), is_new=is_new)
    if is_new:
        wanted |= {name: render(template) for name, template in _STARTER_FILES.items()}
    if survey.has_site:
        wanted[survey.mkdocs.path.name] = render("mkdocs.yml", name=title)
    makefile, rules = _makefile(root)
    make = f"make -f {makefile}" if makefile == _SECOND_MAKEFILE else "make"
    wanted[makefile] = rules
    requirements = root / REQUIREMENTS
    if REQUIREMENTS in rules:
        wanted[REQUIREMENTS] = (
            "" if os.path.lexists(requirements) else _requirements(root, find_source(), adoption)
        )
    pinned = (
        requirements.read_text(errors="replace") if requirements.is_file() else wanted.get(REQUIREMENTS, "")
    )
    wanted |= workflows(
        make=make,
        branch=checkout.default_branch if checkout else "main",
        folder=checkout.name(root) if checkout and checkout.root != root else "",
        secrets=sorted({"SPECMILL_TOKEN", *re.findall(r"\$\{([A-Z_][A-Z0-9_]*)\}", pinned)}),
        site=survey.has_site,
    )

    files = {root / name: text.encode() for name, text in wanted.items() if not os.path.lexists(root / name)}
    considered = dict.fromkeys(root / name for name in (*_present(root, *_MAKEFILES), *wanted))
    adoption.left_alone += (path for path in considered if path not in files)
    for path, data in (
        (root / ".gitignore", _gitignore(repo, survey.has_site)),
        (root / SETTINGS_FILE, survey.settings_text()),
    ):
        if data is None or data == content(path):
            adoption.left_alone.append(path)
        else:
            files[path] = data
    for path in files:
        (adoption.extended if path.exists() else adoption.created).append(path)
        write_atomically(path, files[path])

    repo = Repo(root, saves_cache=False)
    tree = _read_docs(repo, survey, adoption)
    if not survey.is_unconfirmed and _has_releases(repo):
        _record_releases(repo, tree, adoption)
    if is_new:
        adoption.created += generate(Repo(root)).written
    elif repo.layout.draft:
        try:
            read_schema(repo.layout.draft)
        except SpecmillError as error:
            adoption.findings.append(replace(error.finding, level="warning"))
    adoption.next_steps += _next_steps(repo, survey, make, is_new)
    return adoption


def _repo_around(start: Path) -> Repo:
    """Opens the folder itself, unless it lies in the `schema/` or `docs/` of a protocol repo."""
    for repo in map(Repo, start.parents):
        if start.relative_to(repo.root).parts[0] in ("schema", "docs") and repo.layout.with_placeholders:
            return repo
    return Repo(start)


def _holds_files(folder: Path) -> bool:
    return any(path.is_file() for path in folder.rglob("[!.]*"))


def _has_releases(repo: Repo) -> bool:
    return any(version.is_release for version in repo.layout.versions)


def _read_docs(repo: Repo, survey: Survey, adoption: Adoption) -> Tree | None:
    """Reads the docs, and warns of translations outside them. Unreadable docs are for `check` to report."""
    try:
        tree = read_tree(repo)
    except SpecmillError:
        return None
    read = {repo.relative(page.path) for pages in tree.pages.values() for page in pages.values()}
    if folders := unread_translations(survey.files, read, tree.layout.top):
        message = f"These seem to hold a language, and are not tracked: {first_few(folders, _MOST_NAMED)}."
        fix = "All languages must lie in one folder below the root, by a folder or a suffix for each."
        adoption.findings.append(Finding(RuleName.LANGUAGE_UNTRACKED, message, fix=fix, level="warning"))
    return tree


def _record_releases(repo: Repo, tree: Tree | None, adoption: Adoption) -> None:
    """Records the existing versions as releases. An error is only a warning, and does not stop `init`."""
    had_record = record_path(repo).exists()
    try:
        recording = freeze(repo, tree)
    except SpecmillError as error:
        fix = f"{error.finding.fix or ''} Then run `specmill freeze`, to record the releases."
        adoption.findings.append(replace(error.finding, fix=fix.strip(), level="warning"))
        return
    adoption.findings += recording.findings
    for path in recording.files:
        (adoption.extended if had_record and path == record_path(repo) else adoption.created).append(path)


def _next_steps(repo: Repo, survey: Survey, make: str, is_new: bool) -> Iterator[str]:
    checkout, layout = repo.checkout, repo.layout
    draft = layout.place_of(DRAFT)
    if survey.is_unconfirmed:
        yield f"See that the guess above is right, or correct {SETTINGS_FILE}."
    if survey.is_unconfirmed and _has_releases(repo):
        yield "Run `specmill freeze` to record the releases. Until then nothing guards them."
    if is_new:
        yield f"Describe your protocol in {draft}, its examples and its docs."
    elif not layout.versions:
        yield f"To add a schema, write it in {draft}, or set `files` under [schema] in {SETTINGS_FILE}."
    site = " and build the site" if survey.has_site else ""
    yield f"Run `{make}` to generate the outputs{site}, and `{make} check` to check the repo."
    if not is_new:
        yield "If the check finds old faults, `specmill check --write-baseline` lets only new ones fail."
    yield "Commit the files." if checkout else "Run `git init -b main`, and commit the files."
    if checkout and checkout.root != repo.root:
        yield f"Move .github/workflows/ to {checkout.root}, where GitHub looks for it."
    if survey.has_site:
        yield 'On GitHub, set Settings > Pages > Source to "GitHub Actions".'
    if layout.versions:
        when = "the draft is ready" if layout.draft else "you have added a version"
        yield f"When {when}, release it with `{make} release-schema`."


# The files


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(requirements=REQUIREMENTS, venv=_VENV, **values)


def workflows(
    *,
    make: str = "make",
    branch: str = "main",
    folder: str = "",
    secrets: Sequence[str] = (),
    site: bool = True,
    tests: bool = False,
) -> dict[str, str]:
    """Renders the GitHub workflows, and returns the text of each by its path.

    `folder` is the protocol's, under the root of the git repo. `secrets` are passed to the step that
    installs specmill. Without a `site`, nothing is deployed. `tests` adds the jobs that test specmill itself.
    Specmill's own workflows come from here too, and a test fails when they differ from these.
    """
    return {
        f".github/workflows/specmill-{name}.yml": render(
            f"workflows/{name}.yml",
            make=make,
            branch=branch,
            folder=folder,
            secrets=secrets,
            site=site,
            tests=tests,
        )
        for name in ("check", "pages", "release")
        if site or name != "pages"
    }


def _makefile(root: Path) -> tuple[str, str]:
    """Returns the name and text of the file with specmill's targets. It goes beside a project's Makefile."""
    projects_makefile = _present(root, *_MAKEFILES)[:1]
    for name in (*projects_makefile, *_present(root, _SECOND_MAKEFILE)):
        text = (root / name).read_text(errors="replace")
        if name == _SECOND_MAKEFILE or ("specmill" in text and re.search(r"(?m)^release-schema\b", text)):
            return name, text
    return _SECOND_MAKEFILE if projects_makefile else "Makefile", render("Makefile")


def _present(root: Path, *names: str) -> list[str]:
    """Selects the names that the folder has in exactly that letter case, even on macOS."""
    return [name for name in names if name in {path.name for path in root.iterdir()}]


def _requirements(root: Path, source: str, adoption: Adoption) -> str:
    if urlsplit(source).scheme.endswith("file"):
        message = f"Specmill is installed from {source}, which only this machine can reach."
        fix = "Before others or the workflows use the repo, put a git URL or the address of a wheel here."
        adoption.findings.append(
            Finding(RuleName.SOURCE_LOCAL, message, root / REQUIREMENTS, fix=fix, level="warning")
        )
    return render("requirements.txt", source=source)


def _gitignore(repo: Repo, has_site: bool) -> bytes | None:
    """Appends the missing rules to the .gitignore's content. Returns None if the file must stay as it is."""
    path, checkout = repo.root / ".gitignore", repo.checkout
    old = content(path) or b""
    needless = {line.strip().strip("/") for line in old.decode("utf-8-sig", "replace").splitlines()}
    if not has_site or (checkout and checkout.ask("ls-files", "--", checkout.pathspec(repo.root / "site"))):
        needless.add("site")
    rules = [rule for rule in _IGNORE_RULES if rule.strip("/") not in needless]
    if not rules or path.is_symlink():
        return None
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    start = old + newline if old and not old.endswith(b"\n") else old
    return start + b"".join(rule.encode() + newline for rule in rules)


# Where specmill is installed from


def installed_source() -> str | None:
    """Returns where this copy of specmill came from, as its installer recorded it (PEP 610).

    That is a git URL at the same commit, a wheel's address, the origin of an unedited clone, or else a
    folder. A password in the URL is dropped. With no record it returns None, and the user is asked.
    """
    recorded = metadata.distribution("specmill").read_text("direct_url.json")
    if not recorded:
        return None
    origin = json.loads(recorded)
    url: str = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{_over_https(url)}@{vcs['commit_id']}"
    elif "dir_info" in origin:
        url = _pushed_commit(Path(url2pathname(urlsplit(url).path))) or url
    folder = origin.get("subdirectory")
    return _without_credentials(url) + (f"#subdirectory={folder}" if folder else "")


def parse_source(text: str, start: Path) -> str:
    """Turns a URL that the user gave, or a path from `start`, into a requirement for pip."""
    url = text.strip()
    if not re.fullmatch(r"[a-z][a-z0-9+]*://\S+", url):
        path = start / Path(url).expanduser()
        if url and path.exists():
            return path.resolve().as_uri()
        message = "The source is neither a URL nor a file."
        fix = "Give a git URL (git+https://...), the address of a wheel, or a path that exists."
    elif url != _without_credentials(url):
        message = "The source holds a password or token, which would be committed."
        fix = "Write ${NAME} in its place, and pip takes it from the environment."
    else:
        return f"git+{url}" if "+" not in urlsplit(url).scheme and re.search(r"\.git(@|\Z)", url) else url
    raise SpecmillError(Finding(RuleName.SOURCE_INVALID, message, fix=fix))


def _pushed_commit(clone: Path) -> str | None:
    """Returns the URL of a clean clone's commit on its origin, which other machines can reach too."""
    if is_top(clone):
        with suppress(SpecmillError):
            checkout = Checkout(clone)
            url = _over_https(checkout.run("remote", "get-url", "origin"))
            is_pushed = checkout.run("for-each-ref", "--contains=HEAD", "refs/remotes/origin/")
            is_edited = checkout.run("status", "--porcelain", "--untracked-files=no")
            if urlsplit(url).scheme == "https" and is_pushed and not is_edited:
                return f"git+{url}@{checkout.resolve('HEAD')}"
    return None


def _over_https(url: str) -> str:
    """Turns an SSH URL into an HTTPS one, since a workflow's runner has no SSH key."""
    match = _SSH_URL.fullmatch(url)
    if not match:
        return url
    # This drops GitHub's host for SSH over port 443, and the aliases by which people tell their keys apart.
    host = re.sub(r"^(?:ssh\.)?(github\.com)(?:-.*)?$", r"\1", match["host"] or match["short_host"])
    return f"https://{host}/{match['path']}"


def _without_credentials(url: str) -> str:
    return _CREDENTIALS.sub("", url, 1) if urlsplit(url).scheme.endswith(("http", "https")) else url
