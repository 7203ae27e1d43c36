"""Guesses where a repo keeps its docs and translations, and finds out whether something else builds its site.

Specmill must neither replace such a site nor fail on it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

from specmill.core.phrases import counted
from specmill.docs.languages import canonical_tag, is_doubtful, language_suffixes, mirrors
from specmill.docs.names import INDEX_STEMS, is_page, stem
from specmill.repo.docs_layout import pattern_of_mkdocs, split_suffix
from specmill.repo.mkdocs_yml import MkDocsYml
from specmill.repo.root import Repo
from specmill.site.mkdocs.config import missing_parts
from specmill.site.output import MANIFEST
from specmill.site.publish import Destination, read_branch

REQUIREMENTS = "specmill-requirements.txt"
"""The file that says where a repo installs specmill from. It shows that `init` has run there."""

_DOCS_FOLDERS = ("docs", "doc", "documentation", "spec", "specs", "specification", "manual", "guide", "book")
_INNER_FOLDERS = (*_DOCS_FOLDERS[:3], "content", "pages", "src", "source")
_NOT_DOCS = frozenset(
    {"node_modules", "vendor", "vendored", "third_party", "third-party", "build", "dist"}
    | {"test", "tests", "testdata", "fixtures", "example", "examples", "samples", "templates"}
)
_FEWEST_PAGES = 3
"""A folder whose name does not say that it holds docs needs this many pages to count."""

_SITE_TOOLS = {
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
"""For each tool, how the path of its settings file ends and, if that name is common, what the file holds."""
_HIDDEN_SETTINGS = (".readthedocs.*", ".nojekyll", "docs/.nojekyll", ".vitepress/*", "*/.vitepress/*")
_SITE_FOLDER = re.compile(
    r"(.*[-_])?(docs?|documentation|(web)?site|www|web|pages|book|specs?|specification)|source|src|config"
    r"|_default|\.vitepress|apps|packages|public|static|[a-z]{2}",
    re.IGNORECASE,
)
_DEPLOYS = re.compile(
    rb"(?im)^[^#\n]*((uses:|push |npx |branch:).*(deploy|gh|github)-pages|gh-deploy|mike deploy|ghp-import"
    rb"|pages: *write|w3c/spec-prod)"
)
_RUNS_OUR_SITE = re.compile(rb"(?m)^[^#\n]*specmill\b.* site (build|publish)")


@dataclass(frozen=True)
class DocsGuess:
    """One place where the docs may be, with the languages that it holds."""

    folder: str
    """The value for `[docs] folder`."""
    languages: tuple[str, ...]
    """The languages' tags, with the source language first."""
    pages: int
    is_implied: bool
    """It is true if specmill finds these docs without `[docs] folder`."""
    base: str | None
    """The value for `[translations] base`, if that must be set."""

    @property
    def is_named(self) -> bool:
        """Tells whether the folder's name says that it holds docs."""
        return not {*self.folder.lower().split("/")}.isdisjoint(_DOCS_FOLDERS)

    @property
    def is_evident(self) -> bool:
        """Tells whether anything but the number of its pages shows that the folder holds docs."""
        return self.is_implied or self.is_named or len(self.languages) > 1

    def __str__(self) -> str:
        place = self.folder.replace("{lang}", "<language>")
        by_suffix = ", named by suffix" if "{lang}" not in self.folder and len(self.languages) > 1 else ""
        return f"{place}/: {counted(self.pages, 'page')} in {', '.join(self.languages)}{by_suffix}"


def guess_docs(paths: Iterable[str], mkdocs: MkDocsYml) -> list[DocsGuess]:
    """Lists the plausible places of the docs, likeliest first. The list is empty if the repo has none.

    `paths` start from the repo's root. If mkdocs.yml leads to pages, no other place is offered, since it
    would contradict that file.
    """
    implied = pattern_of_mkdocs(mkdocs)
    implied_top = implied.partition("/{lang}")[0]
    pages = [path for path in paths if is_page(path) and not _is_set_aside(path, implied_top)]
    by_language = list(_language_folders(pages))
    tops = tuple(folder.partition("{lang}")[0] for folder, _ in by_language)
    places = [
        *((folder, counts) for folder, counts in by_language if not _lacks_its_source(folder, counts, pages)),
        *_plain_folders([page for page in pages if not page.startswith(tops)], implied_top),
    ]
    guesses = sorted(
        (_guess(folder, counts, implied, mkdocs) for folder, counts in places),
        key=lambda guess: (len(guess.languages) > 1, guess.is_implied, guess.is_named, guess.pages),
        reverse=True,
    )
    return [guess for guess in guesses if mkdocs.files and guess.is_implied] or guesses


def unread_translations(paths: Iterable[str], read: Collection[str], top: str) -> list[str]:
    """Lists the folders that seem to hold a language, but are not `read`. The docs lie in `top`."""
    folders: dict[str, None] = {}
    for path in paths:
        if path in read or not (is_page(path) or path.endswith(".po")) or _is_set_aside(path, top):
            continue
        steps = path.split("/")[:-1]
        depth = next(
            (depth for depth, step in enumerate(steps, 1) if _language(step.rpartition(".")[2])), None
        )
        is_inside = path.startswith(f"{top}/")
        if depth and not (is_inside and path.endswith(".po")):
            folders["/".join(steps[:depth])] = None
        elif is_inside and is_page(path) and _stem_of(path) != "readme":
            folders[top] = None
    return [f"{folder}/" for folder in folders]


def _guess(folder: str, counts: Counter[str], implied: str, mkdocs: MkDocsYml) -> DocsGuess:
    """Works out the settings for a folder. `counts` has the number of its pages in each language."""
    is_implied = folder == implied or (len(counts) == 1 and f"{folder}/{{lang}}" == implied)
    # The source language is English, or else the one with the most pages, unless mkdocs.yml names it.
    source = max(sorted(counts), key=lambda tag: (_is_english(tag), counts[tag]))
    languages = [source, *sorted(counts.keys() - {source})]
    default = canonical_tag(mkdocs.default_locale or "")
    if default:
        # Pages with no suffix or folder were counted as English.
        lists_english = any(entry["locale"] == "en" for entry in mkdocs.languages)
        languages = [
            default,
            *(tag for tag in languages if tag != default and (tag != "en" or lists_english)),
        ]
    base = None if default or source == "en" else source
    return DocsGuess(folder, tuple(languages), counts.total(), is_implied, base)


def _language_folders(pages: list[str]) -> Iterator[tuple[str, Counter[str]]]:
    """Yields each place that has a folder for each language, and how many pages each language has."""
    tops: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for page in pages:
        steps = page.split("/")
        for position, step in enumerate(steps[1:-1], 1):
            if tag := _language(step):
                tops["/".join(steps[:position])][tag].append("/".join(steps[position + 1 :]))
                break
    for top, folders in tops.items():
        everything = [page.removeprefix(f"{top}/") for page in pages if page.startswith(f"{top}/")]
        unmarked = [name for name in everything if canonical_tag(name.partition("/")[0]) not in folders]
        has_english = any(map(_is_english, folders))
        inner = _inner_folder(list(folders.values()))
        counts = Counter({tag: sum(name.startswith(inner) for name in folders[tag]) for tag in folders})
        translates_unmarked = (
            mirrors(names, unmarked) or set(names) <= set(unmarked) for names in folders.values()
        )
        if not has_english and any(translates_unmarked):
            yield f"{top}/{{lang}}", counts + Counter(en=len(unmarked))
        elif has_english or len(folders) > 1 or not unmarked:
            yield f"{top}/{{lang}}/{inner}".rstrip("/"), counts


def _inner_folder(languages: list[list[str]]) -> str:
    """Finds a folder such as `docs/` in which each language has most of its pages, with no index above it."""
    if any(stem(name) == "index" for names in languages for name in names):
        return ""
    for folder in (f"{name}/" for name in _INNER_FOLDERS):
        if all(2 * sum(name.startswith(folder) for name in names) >= len(names) for names in languages):
            return folder
    return ""


def _lacks_its_source(folder: str, languages: Iterable[str], pages: list[str]) -> bool:
    """Tells whether these languages translate pages that lie elsewhere, so that none is the source."""
    if any(map(_is_english, languages)):
        return False
    top = folder.partition("{lang}")[0]
    inside = [basename(page) for page in pages if page.startswith(top)]
    outside = {basename(page) for page in pages if not page.startswith(top) and _stem_of(page) != "readme"}
    return 2 * sum(name in outside for name in inside) > len(inside)


def _plain_folders(pages: list[str], implied_top: str) -> Iterator[tuple[str, Counter[str]]]:
    """Yields each place with one language or with suffixes, and how many pages each language has."""
    folders = defaultdict(list)
    for page in pages:
        steps = page.split("/")[:-1]
        depth = next((depth for depth, step in enumerate(steps, 1) if step.lower() in _DOCS_FOLDERS), 1)
        if folder := implied_top if page.startswith(f"{implied_top}/") else "/".join(steps[:depth]):
            folders[folder].append(page.removeprefix(f"{folder}/"))
    for folder, names in folders.items():
        chapters = [name for name in names if _stem_of(name) not in INDEX_STEMS]
        is_named = folder == implied_top or basename(folder).lower() in _DOCS_FOLDERS
        if is_named or len(chapters) >= _FEWEST_PAGES:
            languages = language_suffixes(names)
            suffixes = (canonical_tag(split_suffix(name)[0]) for name in names)
            yield folder, Counter(tag if tag and tag in languages else "en" for tag in suffixes)


def _is_set_aside(path: str, implied_top: str) -> bool:
    """Tells whether a page is hidden, a fixture or another project's. In docs, `examples` is a chapter."""
    for folder in path.removeprefix(f"{implied_top}/").lower().split("/")[:-1]:
        if folder.startswith(".") or folder == "node_modules":
            return True
        if folder in _NOT_DOCS:
            return not path.startswith(f"{implied_top}/")
        if folder in _DOCS_FOLDERS or canonical_tag(folder):
            break
    return False


def _language(name: str) -> str | None:
    """Returns the language that a name stands for, unless it may as well be an ordinary word."""
    tag = canonical_tag(name)
    return tag if tag and not is_doubtful(tag) else None


def _is_english(tag: str) -> bool:
    return tag.partition("-")[0] == "en"


def _stem_of(path: str) -> str:
    return stem(basename(path)).lower()


# A site that something else builds


def other_site(repo: Repo, mkdocs: MkDocsYml, names: Iterable[str]) -> str | None:
    """Gives a reason why specmill should not build the site, if any. `names` are the project's files.

    There is none once `init` has run in the repo, or specmill has built its site.
    """
    checkout = repo.checkout
    folders = (top / ".github/workflows" for top in dict.fromkeys((repo.root, (checkout or repo).root)))
    paths = (path for folder in folders for path in sorted(folder.glob("*.y*ml")) if path.is_file())
    workflows = {path.name: path.read_bytes() for path in paths}
    branches = {}
    if checkout:
        destination = Destination.of(repo)
        patterns = (destination.local_ref, f"refs/remotes/*/{destination.branch}")
        refs = checkout.run("for-each-ref", "--format=%(refname)", *patterns).split()
        branches = {ref.split("/", 2)[2]: read_branch(checkout, [ref]) for ref in refs}
    if (
        "specmill" in mkdocs.plugins
        or "specmill-pages.yml" in workflows
        or any(map(_RUNS_OUR_SITE.search, workflows.values()))
        or any(branch.ours for branch in branches.values())
        or any((repo.root / name).exists() for name in (REQUIREMENTS, f"site/{MANIFEST}"))
    ):
        return None
    reasons = [
        *_other_site_tools(repo.root, names),
        *(f"{mkdocs.path.name} needs {name}" for name in missing_parts(mkdocs)),
        *(f"something else made the branch {name}" for name in branches),
        *(f"the workflow {name} deploys one" for name, text in workflows.items() if _DEPLOYS.search(text)),
    ]
    return next(iter(reasons), None)


def _other_site_tools(root: Path, names: Iterable[str]) -> Iterator[str]:
    """Yields a reason for each settings file of another site generator."""
    hidden = (path for pattern in _HIDDEN_SETTINGS for path in sorted(root.glob(pattern)))
    for name in (*names, *(path.relative_to(root).as_posix() for path in hidden)):
        # Settings that lie neither at the root nor among the docs are a fixture's or an SDK's.
        if all(map(_SITE_FOLDER.fullmatch, name.split("/")[:-1])):
            for tool, (ending, content) in _SITE_TOOLS.items():
                has_that_name = re.search(f"(^|/)({ending})$", name) and (root / name).is_file()
                if has_that_name and re.search(content, (root / name).read_bytes()):
                    yield f"{name} is for {tool}"
