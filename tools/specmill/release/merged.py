"""Tags the releases that `--no-tag` made, once their pull request is merged."""

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.core.words import first_few
from specmill.docs.tree import Tree, read_tree
from specmill.release.freeze import schema_changed_at, untaggable_fix
from specmill.release.frozen.pages import pages_changed_at
from specmill.release.recording import require_no_interrupted_release
from specmill.release.stored.record import ReleaseEntry, entries_in, read_record, record_path
from specmill.release.tags import all_tags, is_recorded_at, is_unmerged, tag_message
from specmill.release.transaction.locks import sole_release
from specmill.repo.frozen import commit_that_brought
from specmill.repo.root import Repo
from specmill.repo.sources import CommittedFiles
from specmill.schema.jsonfile import read_from

_MOST_NAMED = 10


def tag_merged(repo: Repo, dry_run: bool) -> tuple[dict[str, str], list[Finding]]:
    """The commit of each new tag, and the findings. A release that cannot be tagged stops no other."""
    checkout = Checkout(repo.root)
    with sole_release(checkout):
        require_no_interrupted_release(repo)
        for finding in repo.files.uncommitted_findings([record_path(repo)]):
            raise Refusal(finding)
        entries = {entry.tag_on_merge: entry for entry in read_record(repo) if entry.tag_on_merge}
        existing = entries.keys() & all_tags(repo)
        taken = (
            tag for tag in sorted(existing) if not is_recorded_at(repo, checkout, f"refs/tags/{tag}", tag)
        )
        findings = [_taken(entries[tag]) for tag in taken]
        if existing == entries.keys():
            return {}, findings
        tree, commits = read_tree(repo, save_cache=False), {}
        for tag in (tag for tag in entries if tag not in existing):
            try:
                commits[tag] = _commit_to_tag(tree, checkout, entries[tag])
            except Refusal as refusal:
                findings.append(refusal.finding)
        findings += (_unmerged(checkout, tag) for tag in commits if is_unmerged(repo, checkout, tag))
        if not dry_run:
            checkout.require_identity()
            for tag, commit in commits.items():
                message = tag_message(entries[tag].number, entries[tag].date)
                checkout.run("tag", "--annotate", f"--message={message}", "--", tag, commit)
    return commits, findings


def _commit_to_tag(tree: Tree, checkout: Checkout, entry: ReleaseEntry) -> str:
    repo, tag = tree.repo, entry.tag_on_merge
    commit = commit_that_brought(checkout, repo.layout.records, tag)
    # The oldest commit of a shallow clone seems to bring everything.
    if not commit or (checkout.is_shallow and not checkout.resolve(f"{commit}^")):
        message = f"This clone lacks the commit that brought {entry.label}."
        fix = "Run `git fetch --unshallow --tags`. In GitHub Actions, give checkout `fetch-depth: 0`."
        raise SpecmillError(Finding("history-shallow", message, fix=fix))
    source = CommittedFiles(checkout, commit, commit[:10])
    # An erratum may have changed the record since.
    recorded = next(
        each for each in entries_in(read_from(source, record_path(repo))) if each.tag_on_merge == tag
    )
    if changed := [*schema_changed_at(repo, recorded, source), *pages_changed_at(tree, recorded, source)]:
        names = first_few(list(map(repo.relative, changed)), _MOST_NAMED)
        message = (
            f"Commit {commit[:10]} brought {entry.label}, and these differ from the record there: {names}."
        )
        raise Refusal(Finding("merge-changed-release", message, fix=untaggable_fix(tag)))
    return commit


def _unmerged(checkout: Checkout, tag: str) -> Finding:
    message = f"{checkout.default_branch} does not have the release for {tag}."
    fix = f"If it is still to be merged, run `git tag --delete {tag}`, and tag it after the merge."
    return Finding("release-unmerged", message, fix=fix, level="warning")


def _taken(entry: ReleaseEntry) -> Finding:
    message = f"The tag {entry.tag_on_merge} exists, and its commit does not hold {entry.label}."
    return Finding(
        "version-taken", message, fix="If it is wrong, delete it and run this again.", level="warning"
    )
