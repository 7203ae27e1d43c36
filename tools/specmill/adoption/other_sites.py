"""Finds out whether a repo has a site of its own, which specmill must neither replace nor fail on."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from specmill.adoption.scaffold import REQUIREMENTS
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.site.mkdocs.unsupported import missing_parts
from specmill.site.output import MANIFEST
from specmill.site.publish.branch import PublishedBranch, read_branch
from specmill.site.publish.commit import Destination

_TOOLS = {
    "Mintlify": (r"(docs|mint)\.json", rb'mintlify|"navigation"'),
    "Docusaurus": (r"docusaurus\.config\.\w+", b""),
    "Astro": (r"astro\.config\.\w+", b""),
    "Sphinx": (r"conf\.py", rb"(?im)sphinx|^(project|extensions|html_theme|master_doc)\s*="),
    "Jekyll": (r"_config\.ya?ml", b""),
    "Hugo": (r"hugo\.(toml|ya?ml|json)|config\.(toml|ya?ml)", rb"(?im)^\W*(baseurl|languagecode|theme)\b"),
    "VitePress": (r"\.vitepress/config\.\w+", b""),
    "mdBook": (r"book\.toml", b""),
    "Read the Docs": (r"\.readthedocs\.ya?ml", b""),
    "another MkDocs site": (r"[^/]+/mkdocs\.ya?ml|zensical\.toml", b""),
    "GitHub Pages": (r"CNAME|\.nojekyll", b""),
    "a site that is written by hand": (r"index\.html", b""),
}
"""How the path of each tool's settings ends, and what they hold where that name is a common one."""
_HIDDEN_SETTINGS = (".readthedocs.*", ".nojekyll", "docs/.nojekyll", ".vitepress/*", "*/.vitepress/*")
_DOCS_FOLDER = re.compile(
    r"(.*[-_])?(docs?|documentation|(web)?site|www|web|pages|book|specs?|specification)|source|src|config"
    r"|_default|\.vitepress|apps|packages|public|static|[a-z]{2}",
    re.IGNORECASE,
)
_DEPLOYS = re.compile(
    rb"(?im)^[^#\n]*((uses:|push |npx |branch:).*(deploy|gh|github)-pages|gh-deploy|mike deploy|ghp-import"
    rb"|pages: *write|w3c/spec-prod)"
)
_RUNS_OUR_SITE = re.compile(rb"(?m)^[^#\n]*specmill\b.* site (build|publish)")
_OUR_WORKFLOW = "specmill-pages.yml"


def other_site(repo: Repo, names: Sequence[str]) -> str | None:
    """Why the repo's site is not for specmill to build, if it is not. `names` are the project's files."""
    mkdocs = read_mkdocs_yml(repo.root)
    top = repo.checkout.root if repo.checkout else repo.root
    folders = (folder / ".github/workflows" for folder in dict.fromkeys((repo.root, top)))
    paths = (path for folder in folders for path in sorted(folder.glob("*.y*ml")) if path.is_file())
    workflows = {path.name: path.read_bytes() for path in paths}
    branches = _published_branches(repo)
    is_ours = (
        "specmill" in mkdocs.plugins
        or _OUR_WORKFLOW in workflows
        or any(map(_RUNS_OUR_SITE.search, workflows.values()))
        or any(branch.ours for branch in branches.values())
        or any((repo.root / name).exists() for name in (REQUIREMENTS, f"site/{MANIFEST}"))
    )
    if is_ours:
        return None
    reasons = [
        *_other_tools(repo.root, names),
        *(f"{mkdocs.path.name} needs {name}" for name in missing_parts(mkdocs)),
        *(f"something else made the branch {name}" for name in branches),
        *(f"the workflow {name} deploys one" for name, text in workflows.items() if _DEPLOYS.search(text)),
    ]
    return next(iter(reasons), None)


def _published_branches(repo: Repo) -> dict[str, PublishedBranch]:
    """The branch that a site is published to, here and on each remote."""
    if not repo.checkout:
        return {}
    to = Destination.of(repo)
    patterns = (to.local_ref, f"refs/remotes/*/{to.branch}")
    refs = repo.checkout.run("for-each-ref", "--format=%(refname)", *patterns).split()
    return {ref.split("/", 2)[2]: read_branch(repo.checkout, [ref]) for ref in refs}


def _other_tools(root: Path, names: Sequence[str]) -> Iterator[str]:
    """Settings elsewhere than at the root or among the docs are a fixture's or an SDK's."""
    hidden = (path for pattern in _HIDDEN_SETTINGS for path in sorted(root.glob(pattern)))
    for name in (*names, *(path.relative_to(root).as_posix() for path in hidden)):
        if not all(map(_DOCS_FOLDER.fullmatch, PurePosixPath(name).parts[:-1])):
            continue
        for tool, (ending, content) in _TOOLS.items():
            is_named_so = re.search(f"(^|/)({ending})$", name) and (root / name).is_file()
            if is_named_so and re.search(content, (root / name).read_bytes()):
                yield f"{name} is for {tool}"
