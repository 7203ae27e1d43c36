"""What stands in the way of a publication."""

from collections.abc import Collection
from pathlib import Path

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.docs.addresses import SCHEMA
from specmill.repo.docs_layout import SPECIFICATION
from specmill.repo.root import Repo
from specmill.repo.version_names import parse_version_name, without_v
from specmill.site.incremental.state import BuildState
from specmill.site.publish.branch import PublishedBranch
from specmill.site.sources import site_sources

_REDIRECT = b'http-equiv="refresh"'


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


def _released(names: Collection[str]) -> set[tuple[str, str]]:
    """The section and the version of each folder of the site that holds a release."""
    places = {(steps[0], steps[1]) for name in names if len(steps := name.split("/")) > 2}
    return {
        (section, version)
        for section, version in places
        if section in (SCHEMA, SPECIFICATION) and (parsed := parse_version_name(version)) and parsed.is_final
    }
