"""Runs `specmill check`: everything that a pull request must pass. It writes nothing.

A repo that adopts the check can record its present findings in a baseline, so that only new ones fail.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Annotated

import msgspec

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.tree import Tree, read_tree
from specmill.generate.run import generate
from specmill.release.frozen import check_frozen
from specmill.release.record import Stored, convert
from specmill.repo.journal import records_lock
from specmill.repo.places import BASELINE_FILE
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, DiffSettings, RuleLevels, is_protected, read_table
from specmill.schema.detection import unread_findings
from specmill.schema.jsonfile import read_json
from specmill.schema.load import read_schema
from specmill.site.check import LINK_RULES, STRICTER_THAN_A_BUILD, check_site
from specmill.translations.report import check_translations

_BASELINE_FORMAT = 1

_LINE_NUMBERS = re.compile(r"(\blines? |\.\w+:)[0-9]+(?:(?:, | and | to |-)[0-9]+)*")


@dataclass
class Checked:
    """The findings of a check, and a count of the versions, examples, pages and languages that it read."""

    levels: RuleLevels
    findings: dict[Finding, None] = field(default_factory=dict)
    unrecordable: set[Finding] = field(default_factory=set)
    """The errors that no baseline may hide: a changed release, a stale output, active content, and anything
    that keeps a file from being read or the site from being built.
    """
    placeholders: list[Finding] = field(default_factory=list)
    """A notice for each empty version. It is no fault, so a baseline neither records nor hides it."""
    read: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys(("version", "example", "page", "language"), 0)
    )

    def add(self, findings: Iterable[Finding], *, recordable: bool = True) -> None:
        """Adds findings at the level that `[[rules]]` gives them. An unrecordable error is never lowered."""
        for finding in findings:
            if finding.level == "error" and not recordable:
                self.findings[finding] = None
                self.unrecordable.add(finding)
            else:
                self.add_without_rules(self.levels.apply([finding]))

    def add_without_rules(self, findings: Iterable[Finding]) -> None:
        """Adds findings to which `[[rules]]` has been applied already."""
        for finding in findings:
            self.findings[finding] = None
            if finding.level == "error" and is_protected(finding.rule, finding.level):
                self.unrecordable.add(finding)


def check(repo: Repo, advance: Callable[[int, int, str], None]) -> Checked:
    """Runs every step, even if an earlier one fails. `advance` is called after each."""
    checked = Checked(RuleLevels(repo.root))
    try:
        checked.levels = repo.rule_levels
        tree = read_tree(repo)
    except SpecmillError as error:
        tree = None
        checked.add([error.finding], recordable=False)
    steps: dict[str, Callable[[], None]] = {
        "schemas, examples and generated files": lambda: _check_schemas(repo, checked),
        "frozen versions": lambda: checked.add(check_frozen(repo, tree), recordable=False),
        "pages and translations": lambda: _check_docs(tree, checked) if tree else None,
    }
    if tree and repo.has_site:
        steps["the site and its links"] = lambda: _check_site(tree, checked)
    for done, (label, step) in enumerate(steps.items(), 1):
        try:
            step()
        except SpecmillError as error:
            checked.add([error.finding], recordable=False)
        advance(done, len(steps), label)
    if not (checked.findings or checked.placeholders or any(checked.read.values())):
        message = "There is no schema and no page where specmill looks, so nothing was checked."
        fix = "Run `specmill init`, which looks for them, or name their place under [schema] or [docs]."
        checked.add([Finding(RuleName.NOTHING_READ, message, fix=fix)], recordable=False)
    return checked


def _check_schemas(repo: Repo, checked: Checked) -> None:
    for version in repo.layout.versions:
        try:
            checked.add(read_schema(version).warnings)
        except SpecmillError as error:
            fix = f'A tag cannot be mended. Add "{version.tag}" to `ignore` under [schema] in specmill.toml.'
            checked.add([replace(error.finding, fix=fix) if version.tag else error.finding], recordable=False)
            continue
        checked.read["version"] += 1
        checked.read["example"] += 0 if version.tag else len(version.example_files())
    for version in repo.layout.placeholders:
        message = f"{version.name} is empty and was never released, so it is passed over as a placeholder."
        notice = Finding(RuleName.VERSION_EMPTY, message, version.path, level="notice")
        checked.placeholders += checked.levels.apply([notice])
    checked.add(unread_findings(repo.layout), recordable=False)
    generation = generate(repo, check=True)
    checked.add(generation.findings, recordable=False)
    checked.add(generation.failed_examples)
    repo.layout.require_history()
    # A release needs these settings even where there is nothing to compare yet.
    read_table(repo.root, "diff", DiffSettings)


def _check_docs(tree: Tree, checked: Checked) -> None:
    checked.read["page"] = sum(map(len, tree.pages.values()))
    checked.read["language"] = sum(bool(pages) for pages in tree.pages.values())
    faults = (page.fault for pages in tree.pages.values() for page in pages.values())
    checked.unrecordable.update(filter(None, faults))
    checked.add_without_rules(check_translations(tree))


def _check_site(tree: Tree, checked: Checked) -> None:
    """Adds the site's findings, without those that an earlier step has reported for the same place."""
    # The site also reports a schema that cannot be read, perhaps with other advice.
    known = {replace(finding, fix=None) for finding in checked.unrecordable}
    doubted_links = {
        (earlier.path, earlier.line) for earlier in checked.findings if earlier.rule in LINK_RULES
    }
    dead_links = set()
    built_pages: set[Path] = set()
    for finding in check_site(tree, built_pages):
        place = finding.path, finding.line
        if finding.rule in LINK_RULES and place in doubted_links:
            dead_links.add(place)
        elif replace(finding, fix=None) not in known:
            checked.add([finding], recordable=finding.rule in STRICTER_THAN_A_BUILD)
    # The check of translations sees only the Markdown. Where MkDocs has built the page and the link works
    # there, its finding is withdrawn.
    pages = (page for by_name in tree.pages.values() for page in by_name.values())
    dead_links |= {(page.path, line) for page in pages for line, _ in page.outline.undefined_labels}
    for finding in list(checked.findings):
        is_cleared = finding.path in built_pages and (finding.path, finding.line) not in dead_links
        if finding.rule in LINK_RULES and is_cleared and (finding.path, finding.line) in doubted_links:
            del checked.findings[finding]


class BaselineEntry(msgspec.Struct, frozen=True, order=True, forbid_unknown_fields=True):
    """A finding without its line, so that it is still recognised after lines have moved."""

    path: str
    rule: str
    level: str
    message: str


class _CountedEntry(BaselineEntry, frozen=True):
    count: Annotated[int, msgspec.Meta(ge=1)] = 1


class _BaselineFile(Stored, frozen=True):
    format: int
    findings: list[_CountedEntry]


@dataclass
class Sifted:
    """The findings of a check, compared with the baseline."""

    new: list[Finding] = field(default_factory=list)
    known: list[Finding] = field(default_factory=list)
    mended: list[BaselineEntry] = field(default_factory=list)
    """The entries of the baseline that match no finding any more."""


def sift(repo: Repo, checked: Checked) -> Sifted:
    """Sorts the findings into new and known ones. Each entry of the baseline excuses one finding.

    A release copies the draft with its faults, so an entry for the draft excuses one in each copy too.
    """
    recorded, sifted = _read_baseline(repo.root / BASELINE_FILE), Sifted()
    unused = recorded.copy()
    for finding in checked.findings:
        entry = _entry(repo, finding)
        is_recordable = finding not in checked.unrecordable
        if is_recordable and recorded and entry not in unused:
            unused[entry] = max(
                (recorded[draft_entry] for draft_entry in _in_the_draft(repo, entry)), default=0
            )
        if is_recordable and unused[entry]:
            unused[entry] -= 1
            sifted.known.append(finding)
        else:
            sifted.new.append(finding)
    # A file that could not be read has lost its findings without being mended.
    sifted.mended += () if checked.unrecordable else (unused & recorded).elements()
    return sifted


def write_baseline(repo: Repo, checked: Checked) -> None:
    """Replaces the baseline with the present findings, apart from those that can never be recorded."""
    recordable = (finding for finding in checked.findings if finding not in checked.unrecordable)
    counts = Counter(_entry(repo, finding) for finding in recordable)
    if checked.unrecordable:
        # A file that could not be read has lost its findings without being mended, so the old entries stay.
        with suppress(SpecmillError):
            counts |= _read_baseline(repo.root / BASELINE_FILE)
    for finding in checked.unrecordable:
        del counts[_entry(repo, finding)]
    entries = [
        _CountedEntry(**msgspec.structs.asdict(entry), count=counts[entry]) for entry in sorted(counts)
    ]
    # One entry to a line keeps merges and reviews simple.
    texts = (json.dumps(msgspec.to_builtins(entry), ensure_ascii=False) for entry in entries)
    lines = ",".join(f"\n    {text}" for text in texts)
    with records_lock(repo):
        write_atomically(
            repo.root / BASELINE_FILE,
            f'{{\n  "format": {_BASELINE_FORMAT},\n  "findings": [{lines}\n  ]\n}}\n',
        )


def _entry(repo: Repo, finding: Finding) -> BaselineEntry:
    path = finding.path or Path()
    name = repo.relative(path) if path.is_relative_to(repo.root) else path.as_posix()
    message = _LINE_NUMBERS.sub(r"\1N", _from_root(finding.message, repo.root))
    if finding.pointer:
        message = f"{finding.pointer}: {message}"
    return BaselineEntry(_portable(name), finding.rule, finding.level, _portable(message))


def _in_the_draft(repo: Repo, entry: BaselineEntry) -> Iterator[BaselineEntry]:
    """Yields what the entry would be in the draft, if its file lies in a release."""
    for version in repo.layout.versions:
        if version.is_release and version.name in entry.path:
            for draft in {DRAFT, repo.layout.settings.draft}:
                path, message = (text.replace(version.name, draft) for text in (entry.path, entry.message))
                yield msgspec.structs.replace(entry, path=path, message=message)


def _from_root(message: str, root: PurePath) -> str:
    """Makes each path in the message relative to the repo's root, with forward slashes on every system."""
    paths = re.compile(rf"(?:{re.escape(str(root))}|{re.escape(root.as_posix())})[/\\](\S*)")
    return paths.sub(lambda path: path[1].replace("\\", "/"), message)


def _portable(text: str) -> str:
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def _read_baseline(path: Path) -> Counter[BaselineEntry]:
    counts: Counter[BaselineEntry] = Counter()
    if not path.exists():
        return counts
    stored = convert(
        read_json(path), _BaselineFile, _BASELINE_FORMAT, "Run `specmill check --write-baseline`."
    )
    for entry in stored.findings:
        counts[BaselineEntry(entry.path, entry.rule, entry.level, entry.message)] += entry.count
    return counts
