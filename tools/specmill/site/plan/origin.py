"""What git knows that the site shows: the commit, and where the repo is on the web."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from specmill.core.files import as_text
from specmill.repo.root import Repo

_PUBLIC_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?(github\.com|gitlab\.com)[:/]([\w./-]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class Origin:
    history: str = ""
    """Changes whenever the commits do, on which the state of an unmarked translation rests."""
    url: str = ""
    branch: str = "main"
    folder: str = ""
    """The repo's place in the checkout, with a closing slash."""

    def view_url(self, path: str) -> str:
        return self._url("blob", path)

    def edit_url(self, path: str) -> str:
        return self._url("edit", path)

    def create_url(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        action = "file_name" if self._is_gitlab else "filename"
        return self.url and f"{self._url('new', folder)}?{action}={quote(name)}"

    @property
    def _is_gitlab(self) -> bool:
        return "gitlab" in urlsplit(self.url).netloc

    def _url(self, action: str, path: str) -> str:
        start = self.url.rstrip("/") + ("/-" if self._is_gitlab else "")
        return self.url and f"{start}/{action}/{quote(f'{self.branch}/{self.folder}{path}')}"


def read_origin(repo: Repo) -> Origin:
    """Empty outside git, and before the first commit."""
    checkout = repo.checkout
    head = checkout and checkout.resolve("HEAD")
    if not (checkout and head):
        return Origin()
    remote = _PUBLIC_REMOTE.fullmatch(as_text(checkout.origin_url))
    known = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")
    refs = as_text(checkout.run("for-each-ref", "--format=%(symref:lstrip=3) %(refname:lstrip=2)", *known))
    # Only the remote's HEAD names another branch, so only its line does not start with a space.
    branches = [line.split()[0] for line in sorted(refs.splitlines(), key=lambda line: line.startswith(" "))]
    folder = as_text(checkout.name(repo.root.resolve()))
    return Origin(
        f"{head} {checkout.is_shallow}",
        f"https://{remote[1]}/{remote[2]}" if remote else "",
        branches[0] if branches else "main",
        "" if folder == "." else f"{folder}/",
    )
