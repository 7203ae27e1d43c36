"""What stands in the way of a publication."""

import html
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.core.words import first_few
from specmill.docs.addresses import SCHEMA, SITEMAP
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.root import Repo
from specmill.repo.sources import GivenFiles
from specmill.repo.version_names import parse_version_name, without_v
from specmill.site.incremental.state import BuildState
from specmill.site.plan.copies import INDEX_PAGE, steps_of
from specmill.site.plan.references import identifier_of, value_of
from specmill.site.publish.branch import PublishedBranch, StoredFiles
from specmill.site.sources import site_sources

_REDIRECT = b'http-equiv="refresh"'
_SIGN_OF_AN_IDENTIFIER = re.compile(rb"""id["']?\s*:""")


def require_ready(repo: Repo, branch: str, remote: str | None) -> None:
    """Raises unless git could commit to `branch`, and push to `remote` if there is one."""
    checkout = Checkout(repo.root)
    if f"branch refs/heads/{branch}" in checkout.run("worktree", "list", "--porcelain").splitlines():
        message = f"{branch} is checked out, so a commit to it would leave that working tree behind."
        raise Refusal(Finding("branch-checked-out", message, fix="Switch that checkout to another branch."))
    if remote and remote not in checkout.run("remote").splitlines():
        message = f"There is no remote named {remote} to push to."
        raise SpecmillError(Finding("remote-missing", message, fix=f"Add it: `git remote add {remote} URL`."))
    checkout.require_identity()


def require_committed(repo: Repo, built: BuildState | None = None) -> None:
    """Raises unless the site's sources are as committed, and all else that a `built` site has read.

    A plugin or a snippet may read any file, so with one of those no tracked file may have changes.
    """
    checkout = Checkout(repo.root)
    paths = site_sources(repo)
    if built:
        questions = (question.partition(" ") for reads in built.schema_reads.values() for question in reads)
        paths += {Path(path) for asked, _, path in questions if asked == "read"}
        paths += built.included
    if built and built.is_whole:
        paths += set(checkout.paths("ls-files", "-z")).intersection(repo.files.uncommitted([repo.root]))
    for finding in repo.files.uncommitted_findings(
        path for path in paths if path.is_relative_to(checkout.root)
    ):
        raise Refusal(finding)


def require_no_release_lost(
    repo: Repo, checkout: Checkout, branch: PublishedBranch, site: Collection[str], dropped: Collection[str]
) -> None:
    """Raises if a released version on the branch is not in the new `site`, nor one to be `dropped`."""
    lost = _released(branch.ours) - _released(site)
    for section, version in _released(branch.ours) - lost:
        # Where a specification has the date, a redirect takes the place of a schema that is missing.
        page = branch.ours.get(f"{section}/{version}/index.html")
        is_missing = section == SCHEMA and not repo.layout.find(version)
        if is_missing and page and _REDIRECT not in checkout.run_bytes("cat-file", "blob", page.blob):
            lost.add((section, version))
    allowed = set(map(without_v, dropped))
    folders = sorted(
        f"{section}/{version}/" for section, version in lost if without_v(version) not in allowed
    )
    if folders:
        message = f"The published site has {', '.join(folders)}, which this checkout lacks."
        fix = (
            "Publish from a checkout that has every release: pull, and fetch the tags. "
            f"To withdraw a version, pass `--drop {folders[0].split('/')[1]}`."
        )
        raise Refusal(Finding("release-dropped", message, fix=fix))


def require_no_identifier_lost(
    checkout: Checkout, branch: PublishedBranch, site: StoredFiles, dropped: Collection[str]
) -> None:
    """Raises if a schema would leave the address in its `$id`, unless that or its version is `dropped`."""
    versions = set(map(without_v, dropped))
    withdrawn = {
        file.blob
        for name, file in branch.ours.items()
        if name.startswith(f"{SCHEMA}/") and without_v(name.split("/")[1]) in versions
    } - {file.blob for file in site.values()}
    lost = [
        identifier
        for name, identifier, root in _leaving_identifiers(checkout, branch, site)
        if branch.ours[name].blob not in withdrawn
        and not any(_lies_under(identifier, each, root) for each in dropped)
    ]
    if lost:
        message = f"The new site lacks schemas that are published at their $id: {first_few(lost, 5)}."
        fix = (
            "Move any page or file that has taken the address. Pull, fetch the tags, and give the site's "
            "address as before, in `site_url` or --site-url. "
            "To withdraw one, pass --drop with its version, its $id or a folder above that."
        )
        raise Refusal(Finding("id-dropped", message, fix=fix))


def _lies_under(identifier: str, written: str, root: list[str]) -> bool:
    """`written` is a full address, or a path from the site's `root`."""
    start = steps_of(f"{written.partition('#')[0].rstrip('/')}/")[:-1] or [
        *root,
        *written.strip("/").split("/"),
    ]
    return steps_of(identifier)[: len(start)] == start


def _leaving_identifiers(
    checkout: Checkout, branch: PublishedBranch, site: StoredFiles
) -> Iterator[tuple[str, str, list[str]]]:
    """The place and the `$id` of each schema that leaves its address, and the steps of the site's address.

    The files themselves tell, so this holds for a branch that any specmill wrote.
    """

    def read(files: StoredFiles, name: str) -> bytes:
        return (name in files and checkout.read_by_id(files[name].blob)) or b""

    def identifier_at(files: StoredFiles, name: str) -> str:
        content, path = read(files, name), Path("any.yaml")
        if content.lstrip().startswith(b"<") or not _SIGN_OF_AN_IDENTIFIER.search(
            content.replace(b"\0", b"")
        ):
            return ""
        return identifier_of(value_of(GivenFiles({path: content}), path))

    # A sitemap shows the address that its site was built for, even if this build was given none.
    entries = (re.search(rb"<loc>([^<]+)", read(files, SITEMAP)) for files in (branch.ours, site))
    pages = [steps_of(html.unescape(entry[1].decode(errors="replace"))) for entry in entries if entry]
    for name, file in branch.ours.items() if pages else ():
        if site.get(name) == file:
            continue
        identifier, place = identifier_at(branch.ours, name), name.split("/")
        *folders, last = steps_of(identifier) or [""]
        steps = [*folders, last or INDEX_PAGE]
        root = steps[: -len(place)]
        is_on_site = root and any(page[: len(root)] == root for page in pages)
        if is_on_site and steps == [*root, *place] and not identifier_at(site, name):
            yield name, identifier, root


def _released(names: Collection[str]) -> set[tuple[str, str]]:
    """The section and the version of each folder of the site that holds a release."""
    places = {(steps[0], steps[1]) for name in names if len(steps := name.split("/")) > 2}
    return {
        (section, version)
        for section, version in places
        if section in (SCHEMA, SPECIFICATION) and (parsed := parse_version_name(version)) and parsed.is_final
    }
