"""Works out what a folder lacks, and writes that."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from specmill.adoption.docs_layouts import unread_translations
from specmill.adoption.scaffold import REQUIREMENTS, VENV, is_local, render, secret_names, workflows
from specmill.adoption.settings_file import Chooser, Survey, settings_text, survey
from specmill.core import markdown
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.docs.tree import read_tree
from specmill.generate.run import generate
from specmill.release.record import record_path
from specmill.release.recording import freeze
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, SCHEMA_FILE, SETTINGS_FILE
from specmill.schema.load import read_schema

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""
_SECOND_MAKEFILE = "specmill.mk"
_MOST_NAMED = 4
_IGNORED = ("site", VENV, "__pycache__")


@dataclass
class Adoption:
    """What `init` found and did."""

    found: list[str] = field(default_factory=list)
    created: list[Path] = field(default_factory=list)
    extended: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)


def adopt(start: Path, find_source: Callable[[], str], choose: Chooser) -> Adoption:
    """Sets up the repo around `start`. `find_source` says where the Makefile installs specmill from.

    Whatever can fail, `find_source` and `choose` included, runs before the first write.
    """
    repo = _repo_around(start)
    root, checkout = repo.root, repo.checkout
    repo.files.require_checked_out([root / "docs", root / "schema"])
    seen = survey(repo, choose)
    done = Adoption(seen.lines)
    name = unicodedata.normalize("NFC", root.name) or "Protocol"
    has_docs = seen.has_docs or _holds_files(root / "docs") or not seen.has_site
    is_new = not (seen.has_schema or has_docs or _holds_files(root / "schema"))

    if not (is_new or seen.has_schema or seen.has_docs):
        done.found.append(
            "There is no schema and no docs in Markdown, so the check will fail until there is."
        )

    makefile, rules = _makefile(root)
    make = f"make -f {makefile}" if makefile == _SECOND_MAKEFILE else "make"
    wanted = {} if has_docs else _starter(name, is_new)
    if seen.has_site:
        wanted[read_mkdocs_yml(root).path.name] = render("mkdocs.yml", name=name)
    wanted[makefile] = rules
    if REQUIREMENTS in rules:
        wanted[REQUIREMENTS] = (
            "" if os.path.lexists(root / REQUIREMENTS) else _requirements(root, find_source(), done)
        )
    pinned = root / REQUIREMENTS
    secrets = secret_names(
        pinned.read_text(errors="replace") if pinned.is_file() else wanted.get(REQUIREMENTS, "")
    )
    folder = checkout.name(root) if checkout and checkout.root != root else ""
    branch = checkout.default_branch if checkout else "main"
    wanted |= workflows(make=make, branch=branch, folder=folder, secrets=secrets, site=seen.has_site)
    files = {root / name: text.encode() for name, text in wanted.items() if not os.path.lexists(root / name)}
    others = [root / name for name in (*_present(root, _MAKEFILES), *wanted)]
    done.kept += dict.fromkeys(path for path in others if path not in files)
    files |= _ignore_rules(root, checkout, seen.has_site, done)
    settings_file, settings = root / SETTINGS_FILE, settings_text(repo, seen)
    if settings_file.exists() and settings_file.read_bytes() == settings:
        done.kept.append(settings_file)
    else:
        files[settings_file] = settings
    _write(files, done)

    repo = Repo(root, saves_cache=False)
    done.findings += _untracked_translations(repo, seen)
    if not seen.is_guess:
        _record_versions(repo, done)
    if is_new:
        done.created += generate(Repo(root)).written
    elif repo.layout.draft:
        try:
            read_schema(repo.layout.draft)
        except SpecmillError as error:
            done.findings.append(replace(error.finding, level="warning"))
    done.next_steps += _next_steps(repo, seen, make, is_new)
    return done


def _write(files: dict[Path, bytes], done: Adoption) -> None:
    for path, content in files.items():
        (done.extended if path.exists() else done.created).append(path)
        write_atomically(path, content)


def _repo_around(start: Path) -> Repo:
    """The folder itself, unless it lies in the `schema/` or `docs/` of a protocol repo."""
    for folder in start.parents:
        repo, is_inside = Repo(folder), start.relative_to(folder).parts[0] in ("schema", "docs")
        if is_inside and repo.layout.with_placeholders:
            return repo
    return Repo(start)


def _holds_files(folder: Path) -> bool:
    return any(path.is_file() for path in folder.rglob("[!.]*"))


def _present(root: Path, names: tuple[str, ...]) -> list[str]:
    """Those of the names that the folder has in just that letter case, even on macOS."""
    return [name for name in names if name in {path.name for path in root.iterdir()}]


def _starter(name: str, is_new: bool) -> dict[str, str]:
    """A home page, and for a new repo a small protocol."""
    files = {"docs/en/index.md": render("starter/index.md", name=markdown.escape(name), is_new=is_new)}
    if is_new:
        files[f"docs/en/specification/{DRAFT}/index.md"] = render("starter/specification.md")
        files[f"schema/{DRAFT}/{SCHEMA_FILE}"] = render("starter/schema.json")
        files[f"schema/{DRAFT}/examples/Message/greeting.json"] = render("starter/greeting.json")
        files[f"schema/{DRAFT}/examples/Message/invalid/no-text.json"] = render("starter/no-text.json")
    return files


def _makefile(root: Path) -> tuple[str, str]:
    """The name and text of the file with specmill's targets. Another Makefile gets one beside it."""
    own = _present(root, _MAKEFILES)[:1]
    for name in (*own, *_present(root, (_SECOND_MAKEFILE,))):
        text = (root / name).read_text(errors="replace")
        if name == _SECOND_MAKEFILE or ("specmill" in text and re.search(r"(?m)^release-schema\b", text)):
            return name, text
    return _SECOND_MAKEFILE if own else "Makefile", render("Makefile")


def _requirements(root: Path, source: str, done: Adoption) -> str:
    if is_local(source):
        message = f"Specmill is installed from {source}, which only this machine can reach."
        fix = "Before others or the workflows use the repo, put a git URL or the address of a wheel here."
        done.findings.append(Finding("source-local", message, root / REQUIREMENTS, fix=fix, level="warning"))
    return render("requirements.txt", source=source)


def _ignore_rules(root: Path, checkout: Checkout | None, has_site: bool, done: Adoption) -> dict[Path, bytes]:
    """The .gitignore, with the rules that it lacks after those that it has."""
    path = root / ".gitignore"
    old = path.read_bytes() if path.is_file() else b""
    known = {line.strip().strip("/") for line in old.decode("utf-8-sig", "replace").splitlines()}
    if not has_site or (checkout and checkout.ask("ls-files", "--", checkout.pathspec(root / "site"))):
        known.add("site")
    rules = [f"{name}/" if name == "__pycache__" else f"/{name}/" for name in _IGNORED if name not in known]
    if not rules or path.is_symlink():
        done.kept.append(path)
        return {}
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    start = old + newline if old and not old.endswith(b"\n") else old
    return {path: start + b"".join(rule.encode() + newline for rule in rules)}


def _untracked_translations(repo: Repo, seen: Survey) -> Iterator[Finding]:
    # Docs that cannot be read at all are for the check to report.
    with suppress(SpecmillError):
        tree = read_tree(repo)
        read = {repo.relative(page.path) for pages in tree.pages.values() for page in pages.values()}
        if folders := unread_translations(seen.files, read, tree.layout.top):
            message = (
                f"These seem to hold a language, and are not tracked: {first_few(folders, _MOST_NAMED)}."
            )
            fix = "All languages must lie in one folder below the root, by a folder or a suffix for each."
            yield Finding("language-untracked", message, fix=fix, level="warning")


def _record_versions(repo: Repo, done: Adoption) -> None:
    """Records the versions that exist as releases. One that cannot be read does not stop `init`."""
    if not any(version.is_release for version in repo.layout.versions):
        return
    had_record = record_path(repo).exists()
    try:
        recording = freeze(repo)
    except SpecmillError as error:
        fix = f"{error.finding.fix or ''} Then run `specmill freeze`, to record the releases."
        done.findings.append(replace(error.finding, fix=fix.strip(), level="warning"))
        return
    done.findings += recording.findings
    for path in recording.files:
        (done.extended if had_record and path == record_path(repo) else done.created).append(path)


def _next_steps(repo: Repo, seen: Survey, make: str, is_new: bool) -> Iterator[str]:
    checkout, layout = repo.checkout, repo.layout
    draft = layout.place_of(DRAFT)
    if seen.is_guess:
        yield f"See that the guess above is right, or correct {SETTINGS_FILE}."
    if seen.is_guess and any(version.is_release for version in layout.versions):
        yield "Run `specmill freeze` to record the releases. Until then nothing guards them."
    if is_new:
        yield f"Describe your protocol in {draft}, its examples and its docs."
    elif not layout.versions:
        yield f"To add a schema, write it in {draft}, or set `files` under [schema] in {SETTINGS_FILE}."
    site = " and build the site" if seen.has_site else ""
    yield f"Run `{make}` to generate the outputs{site}, and `{make} check` to check the repo."
    if not is_new:
        yield "If the check finds old faults, `specmill check --write-baseline` lets only new ones fail."
    yield "Commit the files." if checkout else "Run `git init -b main`, and commit the files."
    if checkout and checkout.root != repo.root:
        yield f"Move .github/workflows/ to {checkout.root}, where GitHub looks for it."
    if seen.has_site:
        yield 'On GitHub, set Settings > Pages > Source to "GitHub Actions".'
    if layout.versions:
        when = "the draft is ready" if layout.draft else "you have added a version"
        yield f"When {when}, release it with `{make} release-schema`."
