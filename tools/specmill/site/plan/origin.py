"""What git knows that the site shows: the commit, and where the repo is on the web."""

import re
from dataclasses import dataclass, replace
from urllib.parse import quote, urlsplit

from specmill.core.files import as_text, relative_name
from specmill.core.git import Checkout, is_top
from specmill.repo.docs_layout import docs_layout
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
    submodules: tuple[tuple[str, "Origin"], ...] = ()
    """Those that hold docs, each by its folder with a closing slash. Their files are edited there."""

    @property
    def links(self) -> object:
        """All that the addresses are made from, for a cache's key."""
        return self.view_url(""), self.submodules

    def view_url(self, path: str) -> str:
        origin, path = self._holder(path)
        return origin._url("blob", path)

    def markdown_url(self, path: str) -> str:
        """Where a page is shown as it is written, and not rendered."""
        url = self.view_url(path)
        return url and f"{url}?plain=1"

    def edit_url(self, path: str) -> str:
        origin, path = self._holder(path)
        return origin._url("edit", path)

    def create_url(self, path: str) -> str:
        origin, path = self._holder(path)
        folder, _, name = path.rpartition("/")
        action = "file_name" if origin._is_gitlab else "filename"
        return origin.url and f"{origin._url('new', folder)}?{action}={quote(name)}"

    def _holder(self, path: str) -> tuple["Origin", str]:
        """The repository that holds a file, and the file's path in it."""
        for folder, origin in self.submodules:
            if path.startswith(folder):
                return origin, path.removeprefix(folder)
        return self, path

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
    folder = as_text(checkout.name(repo.root.resolve()))
    docs = docs_layout(repo).directory
    submodules = tuple(
        (f"{as_text(relative_name(each, repo.root))}/", _on_the_web(Checkout(each)))
        for each in checkout.submodules
        if (each.is_relative_to(docs) or docs.is_relative_to(each)) and is_top(each)
    )
    return replace(
        _on_the_web(checkout),
        history=f"{head} {checkout.is_shallow}",
        folder="" if folder == "." else f"{folder}/",
        submodules=submodules,
    )


def _on_the_web(checkout: Checkout) -> Origin:
    remote = _PUBLIC_REMOTE.fullmatch(as_text(checkout.origin_url))
    url = f"https://{remote[1]}/{remote[2]}" if remote else ""
    return Origin(url=url, branch=as_text(checkout.default_branch))
