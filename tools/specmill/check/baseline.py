"""The baseline: the findings that a repo had when it adopted the check, so that only new ones fail."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Annotated

import msgspec

from specmill.check.run import Checked
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.release.stored.formats import Stored, convert
from specmill.repo.lock import records_lock
from specmill.repo.places import BASELINE_FILE
from specmill.repo.root import Repo
from specmill.repo.settings.schema import DRAFT
from specmill.schema.jsonfile import read_json

FORMAT = 1

_LINE_NUMBERS = re.compile(r"(\blines? |\.\w+:)[0-9]+(?:(?:, | and | to |-)[0-9]+)*")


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
    """The findings of a check, held against the baseline."""

    new: list[Finding] = field(default_factory=list)
    known: list[Finding] = field(default_factory=list)
    mended: list[BaselineEntry] = field(default_factory=list)


def sift(repo: Repo, checked: Checked) -> Sifted:
    """Each entry of the baseline, if there is one, stands for one finding.

    A release copies the draft with its faults, so an entry for the draft stands for one in each copy too.
    """
    recorded, sifted = _read(repo.root / BASELINE_FILE), Sifted()
    left = recorded.copy()
    for finding in checked.findings:
        entry = _entry(repo, finding)
        is_recordable = finding not in checked.unrecordable
        if is_recordable and recorded and entry not in left:
            left[entry] = max((recorded[each] for each in _in_the_draft(repo, entry)), default=0)
        if is_recordable and left[entry]:
            left[entry] -= 1
            sifted.known.append(finding)
        else:
            sifted.new.append(finding)
    # A file that could not be read has lost its findings without being mended.
    sifted.mended += () if checked.unrecordable else (left & recorded).elements()
    return sifted


def write_baseline(repo: Repo, checked: Checked) -> None:
    """Replaces the baseline with the present findings, apart from those that can never be recorded."""
    counts = Counter(_entry(repo, each) for each in checked.findings if each not in checked.unrecordable)
    if checked.unrecordable:
        # A file that could not be read has lost its findings without being mended, so the old entries stay.
        with suppress(SpecmillError):
            counts |= _read(repo.root / BASELINE_FILE)
    for finding in checked.unrecordable:
        del counts[_entry(repo, finding)]
    entries = [
        _CountedEntry(**msgspec.structs.asdict(entry), count=counts[entry]) for entry in sorted(counts)
    ]
    # One entry to a line keeps merges and reviews simple.
    lines = ",".join(f"\n    {json.dumps(msgspec.to_builtins(each), ensure_ascii=False)}" for each in entries)
    with records_lock(repo):
        write_atomically(
            repo.root / BASELINE_FILE, f'{{\n  "format": {FORMAT},\n  "findings": [{lines}\n  ]\n}}\n'
        )


def _entry(repo: Repo, finding: Finding) -> BaselineEntry:
    path = finding.path or Path()
    name = repo.relative(path) if path.is_relative_to(repo.root) else path.as_posix()
    message = _LINE_NUMBERS.sub(r"\1N", _from_root(finding.message, repo.root))
    if finding.pointer:
        message = f"{finding.pointer}: {message}"
    return BaselineEntry(_portable(name), finding.rule, finding.level, _portable(message))


def _in_the_draft(repo: Repo, entry: BaselineEntry) -> Iterator[BaselineEntry]:
    """What the entry would be in the draft, if its file lies in a release."""
    for version in repo.layout.versions:
        if version.is_release and version.name in entry.path:
            for draft in {DRAFT, repo.layout.settings.draft}:
                path, message = (text.replace(version.name, draft) for text in (entry.path, entry.message))
                yield msgspec.structs.replace(entry, path=path, message=message)


def _from_root(message: str, root: PurePath) -> str:
    """The message with each path in the repo spelled from its root, and alike on every system."""
    paths = re.compile(rf"(?:{re.escape(str(root))}|{re.escape(root.as_posix())})[/\\](\S*)")
    return paths.sub(lambda path: path[1].replace("\\", "/"), message)


def _portable(text: str) -> str:
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def _read(path: Path) -> Counter[BaselineEntry]:
    counts: Counter[BaselineEntry] = Counter()
    if not path.exists():
        return counts
    stored = convert(read_json(path), _BaselineFile, FORMAT, "Run `specmill check --write-baseline`.")
    for entry in stored.findings:
        counts[BaselineEntry(entry.path, entry.rule, entry.level, entry.message)] += entry.count
    return counts
