"""The older form of `releases`. It goes when its callers have moved."""

from types import SimpleNamespace
from typing import Any

from specmill.release import releases
from specmill.repo.root import Repo


def list_releases(repo: Repo) -> list[Any]:
    repo = Repo(repo.root)
    return [
        SimpleNamespace(
            date=each.name,
            version=each.number,
            previous=each.previous and SimpleNamespace(date=each.previous.name),
            bump=each.bump,
            changes=releases.changes_of(repo, each).changes,
            errata=each.errata,
            recorded=each.recorded,
        )
        for each in releases.list_releases(repo)
        if each.version.is_release
    ]
