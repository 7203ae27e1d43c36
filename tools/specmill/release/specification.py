"""The specification's part in a release: the state of its translations, and its dated copy."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from msgspec.structs import replace

from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import origin_url
from specmill.docs.links import is_external
from specmill.docs.markdown.frontmatter import set_entry
from specmill.docs.page import SPECIFICATION, Page, version_of
from specmill.docs.reading import read_outline
from specmill.docs.record import Record, Stamp, link_hash, quoted, stamps, with_record
from specmill.docs.tree import Tree, read_tree
from specmill.repo.docs_layout import docs_layout
from specmill.repo.root import DRAFT, Repo
from specmill.schema.jsonfile import read_json
from specmill.translations.status.gates import state_findings
from specmill.translations.status.inspector import Inspector
from specmill.translations.status.states import Row, page_states, summarize

_VERSIONED = rf"(?:schema|{SPECIFICATION})/"
_DRAFT_SEGMENT = re.compile(rf"(?<![^/]){DRAFT}(?![^/#?])")
_DRAFT_FOLDER = re.compile(rf"(?:\.\./)*/?(?:docs/)?(?:[\w-]+/)?{_VERSIONED}{DRAFT}")
_DRAFT_PATH = re.compile(rf"\b({_VERSIONED}){DRAFT}(?![\w-]|\.\w)")
_URL = re.compile(r"https?://[^\s<>\"'`()\[\]]+")
_FORGES = ("github.com", "raw.githubusercontent.com", "gitlab.com", "codeberg.org", "bitbucket.org")


def _draft_rows(tree: Tree) -> list[Row]:
    return [row for row in page_states(tree) if version_of(row.name) == DRAFT]


def specification_state(repo: Repo) -> tuple[list[Row], list[Finding]]:
    """The draft's rows, a notice for each language, and an error for each thing that the settings forbid."""
    tree = read_tree(repo, save_cache=False)
    rows, required = _draft_rows(tree), tree.settings.release_requires
    inspector = Inspector(tree)
    errors = {row: [each for each in inspector.problems(row) if each.level == "error"] for row in rows}
    findings = []
    for tag, summary in summarize(rows).items():
        counts = [f"{count} {state}" for state, count in summary.counts.items()]
        if broken := sum(bool(errors[row]) for row in rows if row.language == tag):
            counts.append(f"{broken} with errors")
        message = f"The specification in {tag}: {summary.percent:g}% translated ({', '.join(counts)})."
        findings.append(Finding("specification-translation", message, level="notice"))
    for row in rows:
        if "current" in required:
            findings += state_findings(tree, row, ("missing", "outdated", "unverified"))
        if "no-errors" in required:
            findings += errors[row]
    return rows, findings


def plan_specification(
    repo: Repo, date: str, replacements: Mapping[str, str] = MappingProxyType({})
) -> dict[Path, bytes]:
    """The files of specification/<date>/ in every language. `replacements` maps old `$id`s to new ones."""
    tree = read_tree(repo, save_cache=False)
    dater = _Dater(tree, date, replacements)
    baselines = {row.page: row.baseline for row in _draft_rows(tree) if row.state == "outdated"}
    planned = {}
    for language in tree.languages:
        folder = tree.folder(language)
        taken = folder / SPECIFICATION / date
        if any(path.is_file() for path in taken.rglob("*")):
            fix = "Remove it, or choose another date."
            raise Refusal(Finding("specification-exists", "This folder already exists.", taken, fix=fix))
        for name, path in tree.files[language.tag].items():
            if version_of(name) == DRAFT:
                planned[folder / dater.name(path.relative_to(folder).as_posix())] = path.read_bytes()
        for page in tree.pages[language.tag].values():
            if DRAFT in (version_of(page.name), version_of(page.source or "")):
                name = page.path.relative_to(folder).as_posix()
                if not _DRAFT_SEGMENT.search(name):
                    name = posixpath.join(posixpath.dirname(page.source or ""), page.path.name)
                planned[folder / dater.name(name)] = dater.page(page, tuple(baselines.get(page, ())))
    return planned


class _Dater:
    def __init__(self, tree: Tree, date: str, replacements: Mapping[str, str]) -> None:
        self._tree = tree
        self._date = date
        self._replacements = replacements
        self._own_sites = set(map(_site_of, _own_urls(tree.repo)))
        self._hashes: dict[Page, dict[str, Stamp]] = {}

    def name(self, name: str) -> str:
        return _DRAFT_SEGMENT.sub(self._date, name, 1)

    def page(self, page: Page, baseline: tuple[Stamp, ...]) -> bytes:
        if not page.readable:
            return page.path.read_bytes()
        data, record = self._text(page), page.outline.record
        source = self._tree.sources.get(page.source or "")
        if source is page:
            return data
        if (declared := page.outline.declared_source) != self.name(declared):
            data = set_entry(data, page.path, "source", f"source: {quoted(self.name(declared))}\n")
        if source and baseline and not page.record:
            # Only history knew that this page is outdated, and the copy has none.
            record = Record(source.name, page.language.tag, baseline, self._link_hashes(page, None))
        elif record:
            record = replace(record, links=self._link_hashes(page, record.links))
        if not record:
            return data
        dated = self._dated_sections(source) if source else {}
        sections = stamps(dated.get(section.hash, section) for section in record.sections)
        return with_record(
            data,
            page.path,
            replace(record, source=self.name(page.source or record.source), sections=sections),
        )

    def _link_hashes(self, page: Page, among: frozenset[str] | None) -> frozenset[str]:
        kept = (target for target in _local_targets(page) if among is None or link_hash(target) in among)
        return frozenset(link_hash(self._local_link(page, target)) for target in kept)

    def _dated_sections(self, source: Page) -> dict[str, Stamp]:
        """Each section of the dated source, by the hash that it has in the draft."""
        if source not in self._hashes:
            dated = read_outline(self._text(source), source.path).sections if source.readable else ()
            self._hashes[source] = {
                old.hash: new for old, new in zip(source.outline.sections, dated, strict=True)
            }
        return self._hashes[source]

    def _text(self, page: Page) -> bytes:
        text = _URL.sub(lambda url: self._url(url[0]), page.data.decode())
        for old, new in self._replacements.items():
            text = re.sub(rf"(?<![\w/.-]){re.escape(old)}(?![\w/-])", new.replace("\\", r"\\"), text)
        for target in _local_targets(page):
            if (dated := self._local_link(page, target)) != target:
                for form in ("NFC", "NFD"):
                    text = self._retarget(
                        text, *(unicodedata.normalize(form, each) for each in (target, dated))
                    )
        return text.encode()

    def _retarget(self, text: str, old: str, new: str) -> str:
        """Rewrites a destination wherever a link has it, and the link's text where that shows the path."""
        opening = r"""((?:\[[^\[\]\n]*)?\]\(\s*<?|\]:\s*<?|\b(?:href|src)\s*=\s*["']?)"""
        pattern = re.compile(rf"""{opening}{re.escape(old)}(?![^\s)>"'])""")
        return pattern.sub(lambda link: _DRAFT_PATH.sub(rf"\g<1>{self._date}", link[1]) + new, text)

    def _url(self, url: str) -> str:
        return _DRAFT_PATH.sub(rf"\g<1>{self._date}", url) if _site_of(url) in self._own_sites else url

    def _local_link(self, page: Page, target: str) -> str:
        folder = posixpath.join("docs", page.language.folder, posixpath.dirname(page.name))
        for segment in _DRAFT_SEGMENT.finditer(target):
            if _DRAFT_FOLDER.fullmatch(posixpath.normpath(posixpath.join(folder, target[: segment.end()]))):
                return target[: segment.start()] + self._date + target[segment.end() :]
        return target


def _local_targets(page: Page) -> list[str]:
    targets = (link.target for link in page.outline.links)
    return [target for target in dict.fromkeys(targets) if not is_external(target)]


def _own_urls(repo: Repo) -> Iterator[str]:
    """Addresses that are known to be this project's. Another project's draft has no folder of our date."""
    with suppress(SpecmillError):
        schema = read_json(repo.schema_file(DRAFT)).value
        if isinstance(schema, dict) and isinstance(identifier := schema.get("$id"), str):
            yield identifier
    mkdocs = docs_layout(repo).mkdocs
    yield from filter(None, (mkdocs.text("site_url"), mkdocs.text("repo_url")))
    yield origin_url(repo.root)


def _site_of(url: str) -> tuple[str, ...]:
    """The host of an address or, where many projects share that host, the owner and the repository."""
    host, *steps = re.split("[/:]", re.sub(r"^(?:\w+://)?(?:[^/@]*@)?(?:www\.)?", "", url.strip().lower()))
    if host in _FORGES:
        return tuple(step.removesuffix(".git") for step in steps[:2])
    return (host.removesuffix(".github.io"), *steps[:1]) if host.endswith(".github.io") else (host,)
