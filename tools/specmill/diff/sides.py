"""Chooses the two versions that `diff` compares when it is not told."""

from collections.abc import Iterator

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings.schema import DRAFT
from specmill.repo.version import Version
from specmill.schema.strays import stray_schemas


def newest(repo: Repo) -> Version:
    """The draft, or where there is none the newest version."""
    return next(reversed(repo.layout.versions), None) or repo.layout.require(DRAFT)


def baseline(repo: Repo) -> Version | None:
    """What `newest` is compared with: the latest release for a draft, and otherwise the version before it."""
    layout = repo.layout
    layout.require_history()
    return (layout.draft and layout.latest) or next(reversed(layout.versions[:-1]), None)


def refuse_unseen_versions(repo: Repo) -> None:
    """Raises if the repo seems to have a version that the settings do not find. A gate must not pass then."""
    sign = next(_unseen_versions(repo), None)
    if sign:
        message = f"There is no earlier version to compare with, yet the repo has {sign}."
        fix = "Describe the versions under [schema] in specmill.toml; `specmill init` works that out."
        raise SpecmillError(Finding("version-unseen", message, fix=fix))


def _unseen_versions(repo: Repo) -> Iterator[str]:
    layout = repo.layout
    yield from (f"{repo.relative(path)}, which git ignores" for path in layout.ignored_by_git())
    yield from map(repo.relative, stray_schemas(layout))
    if layout.draft and (layout.records / RECORD_FILE).exists():
        yield repo.relative(layout.records / RECORD_FILE)
    if layout.releases_are_tags and repo.checkout:
        for tag in repo.checkout.run("tag", "--list", "*[0-9]*").split():
            if layout.draft_at(tag):
                yield f"the tag {tag}"
