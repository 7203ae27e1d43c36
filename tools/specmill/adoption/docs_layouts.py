"""Recognises where a repo keeps its docs, from the paths of its files.

Finds out whether a repo has a site of its own, which specmill must neither replace nor fail on.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from specmill.adoption.scaffold import REQUIREMENTS
from specmill.core.phrases import counted
from specmill.docs.languages import canonical_tag, is_doubtful
from specmill.docs.names import INDEX_STEMS, is_page, stem
from specmill.docs.tree import language_suffixes, mirrors
from specmill.repo.docs_layout import pattern_of_mkdocs, split_suffix
from specmill.repo.mkdocs_yml import MkDocsYml, read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.site.mkdocs.config import missing_parts
from specmill.site.output import MANIFEST
from specmill.site.publish import Destination, PublishedBranch, read_branch

_DOCS_FOLDERS = ("docs", "doc", "documentation", "spec", "specs", "specification", "manual", "guide", "book")
_INNER_FOLDERS = (*_DOCS_FOLDERS[:3], "content", "pages", "src", "source")
_NOT_DOCS = frozenset(
    {"node_modules", "vendor", "vendored", "third_party", "third-party", "build", "dist"}
    | {"test", "tests", "testdata", "fixtures", "example", "examples", "samples", "templates"}
)
_FEWEST_PAGES = 3
"""In a folder whose name does not say that it holds docs."""


@dataclass(frozen=True)
class DocsReading:
    """One way to read a repo's docs."""

    folder: str
    """As `[docs] folder` spells it."""
    languages: tuple[str, ...]
    """Their tags, the base first."""
    pages: int
    is_implied: bool = False
    """Whether specmill reads the docs so without `[docs] folder`."""
    base: str | None = None
    """What `[translations] base` must be set to, if anything."""

    @property
    def is_named(self) -> bool:
        """Whether the folder's name says that it holds docs."""
        return not {*self.folder.lower().split("/")}.isdisjoint(_DOCS_FOLDERS)

    def __str__(self) -> str:
        place = self.folder.replace("{lang}", "<language>")
        by_suffix = ", named by suffix" if "{lang}" not in self.folder and len(self.languages) > 1 else ""
        return f"{place}/: {counted(self.pages, 'page')} in {', '.join(self.languages)}{by_suffix}"


def docs_readings(paths: Iterable[str], mkdocs: MkDocsYml) -> list[DocsReading]:
    """The plausible readings, the likeliest first. Empty where the repo has no docs.

    `paths` start from the repo's root. Where mkdocs.yml leads to pages, that is the only reading, since any
    other would contradict it.
    """
    implied = pattern_of_mkdocs(mkdocs)
    implied_top = implied.partition("/{lang}")[0]
    pages = [path for path in paths if is_page(path) and not _is_set_aside(path, implied_top)]
    by_language = list(_language_folders(pages))
    taken = tuple(reading.folder.partition("{lang}")[0] for reading in by_language)
    readings = [
        *(reading for reading in by_language if not _lacks_its_source(reading, pages)),
        *_plain_folders([page for page in pages if not page.startswith(taken)], implied_top),
    ]
    readings = [_with_settings(reading, implied, mkdocs) for reading in readings]
    readings.sort(key=_likelihood, reverse=True)
    if mkdocs.files and any(reading.is_implied for reading in readings):
        return [reading for reading in readings if reading.is_implied]
    return readings


def unread_translations(paths: Iterable[str], read: Collection[str], top: str) -> list[str]:
    """The folders that seem to hold a language, and whose pages are not `read`. The docs lie in `top`."""
    folders: dict[str, None] = {}
    for path in paths:
        if path in read or not (is_page(path) or path.endswith(".po")) or _is_set_aside(path, top):
            continue
        steps = path.split("/")[:-1]
        tags = (canonical_tag(step.rpartition(".")[2]) for step in steps)
        depth = next((depth for depth, tag in enumerate(tags, 1) if tag and not is_doubtful(tag)), None)
        is_inside = path.startswith(f"{top}/")
        if depth and not (is_inside and path.endswith(".po")):
            folders["/".join(steps[:depth])] = None
        elif is_inside and is_page(path) and stem(path.rpartition("/")[2]).lower() != "readme":
            folders[top] = None
    return [f"{folder}/" for folder in folders]


def _lacks_its_source(reading: DocsReading, pages: list[str]) -> bool:
    """Whether these languages translate pages that lie elsewhere, so that none of them is the source."""
    if reading.languages[0].partition("-")[0] == "en":
        return False
    top = reading.folder.partition("{lang}")[0]
    names = [(page.startswith(top), page.rpartition("/")[2]) for page in pages]
    outside = {name for is_inside, name in names if not is_inside and stem(name).lower() != "readme"}
    inside = [name for is_inside, name in names if is_inside]
    return 2 * sum(name in outside for name in inside) > len(inside)


def _is_set_aside(path: str, implied_top: str) -> bool:
    """Whether a page is hidden, a fixture or another project's. Inside the docs, `examples` is a chapter."""
    for folder in path.removeprefix(f"{implied_top}/").lower().split("/")[:-1]:
        if folder.startswith(".") or folder == "node_modules":
            return True
        if folder in _NOT_DOCS:
            return not path.startswith(f"{implied_top}/")
        if folder in _DOCS_FOLDERS or canonical_tag(folder):
            break
    return False


def _language_folders(pages: list[str]) -> Iterator[DocsReading]:
    tops: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for page in pages:
        steps = page.split("/")
        for position, step in enumerate(steps[1:-1], 1):
            tag = canonical_tag(step)
            if tag and not is_doubtful(tag):
                tops["/".join(steps[:position])][tag].append("/".join(steps[position + 1 :]))
                break
    for top, folders in tops.items():
        everything = [page.removeprefix(f"{top}/") for page in pages if page.startswith(f"{top}/")]
        unmarked = [name for name in everything if canonical_tag(name.partition("/")[0]) not in folders]
        has_english = any(tag.partition("-")[0] == "en" for tag in folders)
        inner = _inner_folder(folders.values())
        counts = Counter({tag: sum(name.startswith(inner) for name in own) for tag, own in folders.items()})
        if not has_english and any(_translates(own, unmarked) for own in folders.values()):
            yield _reading(f"{top}/{{lang}}", counts + Counter(en=len(unmarked)))
        elif has_english or len(folders) > 1 or not unmarked:
            yield _reading(f"{top}/{{lang}}/{inner}".rstrip("/"), counts)


def _translates(names: list[str], originals: list[str]) -> bool:
    return mirrors(names, originals) or set(names) <= set(originals)


def _inner_folder(languages: Iterable[list[str]]) -> str:
    """`docs/` where that is where each language has most of its pages, and no index lies above it."""
    own_names = list(languages)
    if any(stem(name) == "index" for names in own_names for name in names):
        return ""
    for folder in (f"{name}/" for name in _INNER_FOLDERS):
        if all(2 * sum(name.startswith(folder) for name in names) >= len(names) for names in own_names):
            return folder
    return ""


def _plain_folders(pages: list[str], implied_top: str) -> Iterator[DocsReading]:
    """Folders with one language, or with suffixes."""
    folders = defaultdict(list)
    for page in pages:
        *steps, _ = page.split("/")
        depth = next((depth for depth, step in enumerate(steps, 1) if step.lower() in _DOCS_FOLDERS), 1)
        folder = implied_top if page.startswith(f"{implied_top}/") else "/".join(steps[:depth])
        if folder:
            folders[folder].append(page.removeprefix(f"{folder}/"))
    for folder, names in folders.items():
        chapters = [name for name in names if stem(name.rpartition("/")[2]).lower() not in INDEX_STEMS]
        is_named = folder == implied_top or folder.rpartition("/")[2].lower() in _DOCS_FOLDERS
        if is_named or len(chapters) >= _FEWEST_PAGES:
            tags = language_suffixes(names)
            marks = (canonical_tag(split_suffix(name)[0]) for name in names)
            yield _reading(folder, Counter(tag if tag and tag in tags else "en" for tag in marks))


def _reading(folder: str, pages: Counter[str]) -> DocsReading:
    """The base is English, or else the language with the most pages."""
    base = max(sorted(pages), key=lambda tag: (tag.partition("-")[0] == "en", pages[tag]))
    return DocsReading(folder, (base, *sorted(pages.keys() - {base})), pages.total())


def _with_settings(reading: DocsReading, implied: str, mkdocs: MkDocsYml) -> DocsReading:
    base, *others = reading.languages
    is_implied = reading.folder == implied or (not others and f"{reading.folder}/{{lang}}" == implied)
    if default := canonical_tag(mkdocs.default_locale or ""):
        # Pages with no suffix or folder were counted as English.
        rest = [
            tag for tag in reading.languages if tag != default and (tag != "en" or tag in _locales(mkdocs))
        ]
        return replace(reading, is_implied=is_implied, languages=(default, *rest))
    return replace(reading, is_implied=is_implied, base=None if base == "en" else base)


def _locales(mkdocs: MkDocsYml) -> list[str]:
    return [entry["locale"] for entry in mkdocs.languages]


def _likelihood(reading: DocsReading) -> tuple[bool, bool, bool, int]:
    return len(reading.languages) > 1, reading.is_implied, reading.is_named, reading.pages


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
