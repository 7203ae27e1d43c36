"""Finds a repo's examples and fixtures by trying them against the schema, and words them as `[[examples]]`.

A lax schema accepts any JSON, so a verdict alone proves nothing: a document must also use the schema's keys.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from specmill.adoption.schema_layouts import VENDORED
from specmill.core.findings import SpecmillError
from specmill.core.phrases import counted, first_few
from specmill.repo.layout import Layout
from specmill.repo.root import Repo
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import VERSION, PathPattern, Version, parse_version_name
from specmill.schema import keywords
from specmill.schema.examples import Roots, find_type, read_document
from specmill.schema.load import read_schema
from specmill.schema.model import Node, Schema, gather
from specmill.schema.values import Json

_WORD = re.compile(r"(?i:no[nt][-_]?valid)|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_INVALID = re.compile(r"(in|no[nt][-_]?)valid|fail(s|ing)?|bad|negative|counterexamples?", re.IGNORECASE)
_VALID = re.compile(r"valid|pass(es|ing)?|good|positive|examples?|samples?", re.IGNORECASE)
_TESTS = re.compile(r"test(s|ing|data|cases)?|(test)?fixtures?|vectors|conformance|demos?", re.IGNORECASE)
_PASSED_OVER = re.compile(r"(package(-lock)?|composer|[jt]sconfig(\..*)?|mkdocs|skip[-_].*)\.\w+")
"""The files of other tools, and fixtures that the repo's own tests leave out."""

_SAMPLED = 8
"""A set is passed over if so many of its files have nothing to do with the schema."""
_LARGEST_SAMPLE = 1_000_000
_MOST_MISSES = 64
"""After so many files of a suffix that are no documents, it is taken for that of code or pages."""
_BUDGET = 20_000_000
"""How many bytes are parsed in all. Each file counts as at least `_LEAST_COST`."""
_LEAST_COST = 2000
_MOST_PATTERNS_TRIED = 30
_MOST_ENTRIES = 6
_MOST_TYPES = 4
_MOST_NAMED = 3


@dataclass
class FoundExamples:
    entries: list[dict[str, object]] = field(default_factory=list)
    """The `[[examples]]` to write."""
    files: set[Path] = field(default_factory=set)
    """The files that they map."""
    has_foreign_folder: bool = False
    """Whether the folder of examples has files that stay unmapped, and none that is filed under a type."""
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Candidate:
    """A file that may be an example."""

    path: Path
    version: Version
    name: PurePosixPath
    """Its path from the repo's root, with `{version}` where a folder names the version."""

    @property
    def meant_valid(self) -> bool:
        return not _says_invalid(self.name)

    @property
    def home(self) -> PurePosixPath:
        """The nearest folder that is not one of invalid files. Its valid counterparts lie there."""
        return next(folder for folder in self.name.parents if not _says_invalid(folder))

    @property
    def is_announced(self) -> bool:
        """Whether its path speaks of examples or tests."""
        words = _WORD.findall(str(self.name.with_suffix("")))
        return any(kind.fullmatch(word) for word in words for kind in (_VALID, _INVALID, _TESTS))

    @property
    def set_pattern(self) -> str:
        """Its set, which is mapped whole or not at all: the files of its folder that are labelled alike."""
        words = _WORD.findall(self.name.stem)
        labels = (word for label in (_INVALID, _VALID) for word in words if label.fullmatch(word))
        return str(self.name.with_name(_glob(self.name, next(labels, ""))))


@dataclass(frozen=True)
class _Trial:
    """What the schema makes of a document that is written for it."""

    type_name: str
    agrees: bool
    """Whether it is valid or invalid, as its path says."""
    needs_type: bool
    """Whether an entry with no `type` would give it another verdict."""
    is_ambiguous: bool
    """Whether another root accepts it too, so that with no `type` a mistake in it could pass."""
    is_faint: bool
    """Whether it shows too little of the schema to count, unless other examples lie around it."""


class _Claim(NamedTuple):
    """What an entry says of its files."""

    valid: bool
    type_name: str | None


def find_example_sets(repo: Repo, layout: Layout) -> FoundExamples:
    """The entries for each set of files that agrees with the schema, and remarks on those that do not."""
    if layout.example_sets:
        return FoundExamples()
    judges = dict(_judges(layout))
    filed = {
        path: judge.is_filed(path) for version, judge in judges.items() for path in version.example_files()
    }
    candidates = [each for each in _candidates(repo, layout, judges) if not filed.get(each.path)]
    trials, untried = _try_all(candidates, judges)
    likely = _likely_examples(trials)
    claims = _claims(likely)
    invalid = _cover(layout, trials, {path: claim for path, claim in claims.items() if not claim.valid})
    # A valid entry may also match invalid files, since it is written first and the last entry wins.
    taken = set().union(*invalid.values())
    valid = _cover(layout, trials, {path: claim for path, claim in claims.items() if claim.valid}, taken)

    found = FoundExamples()
    for text, files in (valid | invalid).items():
        claim = claims[min(files)]
        entry = {"files": text, "type": claim.type_name, "valid": None if claim.valid else False}
        found.entries.append({key: value for key, value in entry.items() if value is not None})
        found.files |= files
        what = counted(len(files), "example" if claim.valid else "invalid example")
        found.remarks.append(f"Mapped {what}{f' of {claim.type_name}' if claim.type_name else ''}: {text}")
        if any(map(parse_version_name, text.split("/"))):
            found.remarks.append(
                f"Whatever their folder is called, they must fit {layout.versions[-1].name}."
            )
    found.remarks += _unmapped_remarks(repo, likely, found.files)
    sets = {candidate.set_pattern for candidate in likely}
    unreadable = (each for judge in judges.values() for each in judge.unreadable if each.set_pattern in sets)
    if names := [repo.relative(each.path) for each in unreadable]:
        found.remarks.append(f"Not mapped, since they cannot be read: {first_few(names, _MOST_NAMED)}.")
    if untried:
        found.remarks.append(f"Too much to try as examples: {first_few(untried, _MOST_NAMED)}.")
    found.has_foreign_folder = not any(filed.values()) and not found.files.issuperset(filed)
    return found


class _Judge:
    """Tries files against one version."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.roots = Roots(schema)
        self.unreadable: list[_Candidate] = []
        self._declared = cache(lambda name: self._declarations([schema.types[name]]))

    def is_filed(self, path: Path) -> bool:
        """Whether a file in the folder of examples lies in the folder of a type."""
        *folders, _ = path.relative_to(self.schema.version.examples or path.parent).parts
        return bool(folders and find_type(self.schema, folders[0]))

    def trial(self, candidate: _Candidate) -> _Trial | None:
        """None for a file that cannot be read, or that nothing shows to be written for this schema."""
        roots = self.roots
        try:
            file = read_document(self.schema.version.source, candidate.path)
        except SpecmillError:
            self.unreadable.append(candidate)
            return None
        accepting = roots.accepting(file.value)
        by_folder = find_type(self.schema, candidate.path.parent.name)
        named = roots.named_by(file)
        choices = [named] if named else [*accepting, *roots.names, *filter(None, [by_folder])]
        if not choices:
            return None
        name = roots.likeliest(choices, file.value)
        is_faint = not (roots.named_by(file, exactly=True) or self._resembles(candidate, name, file.value))
        # The mistake of an invalid example may be that it has none of the right keys.
        may_be_faint = file.value == {} or (not candidate.meant_valid and isinstance(file.value, dict | list))
        if is_faint and not may_be_faint:
            return None
        agrees = roots.validator.accepts(name, file.value) == candidate.meant_valid
        is_ambiguous = bool(set(accepting) - {name})
        needs_type = name not in roots.names or (is_ambiguous and not (named or candidate.meant_valid))
        return _Trial(name, agrees, needs_type, is_ambiguous, is_faint)

    def _resembles(self, candidate: _Candidate, name: str, document: Json) -> bool:
        """Whether the document is written for the type. The less its path says, the more it must show."""
        share = self._known_share(self._declared(name), document)
        is_demanding = not self.roots.validator.accepts(name, {})
        if not candidate.is_announced:
            return share == 1 and is_demanding
        # An extension describes only a part of a document, but knows it by a constant.
        return share > 0.5 or (is_demanding and self._has_constant(name, document))

    def _has_constant(self, name: str, document: Json) -> bool:
        members = document if isinstance(document, dict) else {}
        return any(
            isinstance(members.get(key), str) and node.get("const") == members[key]
            for part in gather(self.schema, [self.schema.types[name]], keywords.IN_PLACE)
            for key, node in part.get("properties", {}).items()
        )

    def _declarations(self, nodes: list[Node]) -> list[Node]:
        return gather(self.schema, nodes, keywords.DECLARING)

    def _known_share(self, parts: list[Node], value: Json) -> float:
        """How many of the document's keys the schema declares. A list or a map goes by its first member."""
        if not (value and isinstance(value, dict | list)):
            return 0
        declared = {key for part in parts for key in part.get("properties", ())}
        if declared and isinstance(value, dict):
            keys = value.keys() - {"$schema"}
            return len(keys & declared) / max(len(keys), 1)
        holders = {"items", "additionalProperties", "patternProperties"}
        inner = self._declarations([child for part in parts for child in part.children(holders)])
        return self._known_share(inner, next(iter(value.values() if isinstance(value, dict) else value)))


def _says_invalid(name: PurePosixPath) -> bool:
    return any(map(_INVALID.fullmatch, _WORD.findall(str(name))))


def _judges(layout: Layout) -> Iterator[tuple[Version, _Judge]]:
    for version in layout.versions:
        if not version.tag:
            with suppress(SpecmillError):
                yield version, _Judge(read_schema(version, tolerate_slips=True))


def _candidates(repo: Repo, layout: Layout, judges: dict[Version, _Judge]) -> Iterator[_Candidate]:
    """Each file goes with the version that a folder above it names, or else with the newest."""
    schemas = {file.path for judge in judges.values() for file in judge.schema.files}
    named = {} if layout.releases_are_tags else {version.name: version for version in layout.versions}
    submodules = repo.checkout.submodules if repo.checkout else ()
    for name, path in repo.files.walk(repo.root, [repo.root]).files.items() if judges else ():
        steps, version = name.split("/"), layout.versions[-1]
        for index, step in enumerate(steps[:-1]):
            if own := named.get(step) or named.get(step.removeprefix("v")):
                steps[index], version = step.replace(own.name, VERSION), own
                break
        candidate = _Candidate(path, version, PurePosixPath(*steps))
        is_data = len(steps) > 1 and path.suffix.lower() in DATA_SUFFIXES
        is_excluded = path in schemas or _PASSED_OVER.fullmatch(path.name) or not path.suffix
        is_foreign = any(map(VENDORED.fullmatch, steps[:-1])) or any(map(path.is_relative_to, submodules))
        if version in judges and not (is_excluded or is_foreign) and (is_data or candidate.is_announced):
            yield candidate


def _try_all(
    candidates: Sequence[_Candidate], judges: dict[Version, _Judge]
) -> tuple[dict[_Candidate, _Trial | None], list[str]]:
    """The trial of each file that was read, and the sets that were too large for what time was left."""
    sets: dict[str, list[_Candidate]] = defaultdict(list)
    for candidate in candidates:
        sets[candidate.set_pattern].append(candidate)
    trials: dict[_Candidate, _Trial | None] = {}
    untried, budget = [], _BUDGET

    def could_try(files: Sequence[_Candidate]) -> bool:
        nonlocal budget
        cost = sum(max(each.path.stat().st_size, _LEAST_COST) for each in files)
        if cost > budget:
            return False
        budget -= cost
        trials.update((each, judges[each.version].trial(each)) for each in files)
        return True

    misses: Counter[str] = Counter()
    for pattern, files in sorted(sets.items(), key=lambda pair: (not pair[1][0].is_announced, len(pair[1]))):
        suffix = files[0].name.suffix.lower()
        is_data = suffix in DATA_SUFFIXES
        spread = (
            files[:: math.ceil(len(files) / _SAMPLED)] if is_data or misses[suffix] < _MOST_MISSES else []
        )
        sample = [each for each in spread if each.path.stat().st_size <= _LARGEST_SAMPLE]
        if not could_try(sample):
            untried += [pattern] if is_data and files[0].is_announced else []
        elif not any(trials[each] for each in sample):
            misses[suffix] += len(sample)
        elif not could_try([each for each in files if each not in trials]):
            untried.append(pattern)
            trials.update(dict.fromkeys(sample))
        # One file is enough to rule out the patterns that would cover a set.
        trials.setdefault(files[0], None)
    return trials, untried


def _likely_examples(trials: dict[_Candidate, _Trial | None]) -> dict[_Candidate, _Trial]:
    ours = {candidate: trial for candidate, trial in trials.items() if trial}
    folders = {folder for each, trial in ours.items() if not trial.is_faint for folder in each.name.parents}
    return {each: trial for each, trial in ours.items() if not trial.is_faint or each.home in folders}


def _claims(likely: dict[_Candidate, _Trial]) -> dict[Path, _Claim]:
    """What is proven of each file whose set agrees throughout.

    Most of the valid files nearest to a set must pass too. Otherwise an invalid set may be written for
    another version, and be rejected merely for that.
    """
    spoilt = {candidate.set_pattern for candidate, trial in likely.items() if not trial.agrees}
    votes: Counter[PurePosixPath] = Counter()
    for candidate, trial in likely.items():
        for folder in candidate.name.parents if candidate.meant_valid else ():
            votes[folder] += 1 if trial.agrees else -1
    agreeing = {
        candidate: trial
        for candidate, trial in likely.items()
        if candidate.set_pattern not in spoilt
        and next((votes[folder] for folder in candidate.name.parents if folder in votes), 1) > 0
    }
    has_few_types = len({trial.type_name for trial in agreeing.values()}) <= _MOST_TYPES
    is_typed = has_few_types and any(trial.is_ambiguous for trial in agreeing.values())
    return {
        candidate.path: _Claim(
            candidate.meant_valid, trial.type_name if is_typed or trial.needs_type else None
        )
        for candidate, trial in agreeing.items()
    }


def _cover(
    layout: Layout, tried: Iterable[_Candidate], claims: dict[Path, _Claim], taken: Set[Path] = frozenset()
) -> dict[str, set[Path]]:
    """A few patterns, each with the files that it adds. Apart from `taken`, its files have one claim."""

    def have_one_claim(paths: Iterable[Path]) -> bool:
        kinds = set(map(claims.get, paths))
        return len(kinds) == 1 and None not in kinds

    covered: dict[str, set[Path]] = defaultdict(set)
    for candidate in tried if claims else ():
        for text in _patterns(candidate) if candidate.path not in taken else ():
            covered[text].add(candidate.path)
    covered = {text: paths for text, paths in covered.items() if have_one_claim(paths)}
    on_disk = [version for version in layout.versions if not version.tag]
    tried_pairs = {(candidate.path, candidate.version) for candidate in tried}
    chosen: dict[str, set[Path]] = {}
    mapped: set[Path] = set()
    for _ in range(min(len(covered), _MOST_PATTERNS_TRIED)):
        text = max(covered, key=lambda each: len(covered[each] - mapped))
        if covered.pop(text) <= mapped or len(chosen) == _MOST_ENTRIES:
            break
        # Only some files were tried, each against one version, so what `check` will read decides.
        pattern = PathPattern(text)
        matches = {(path, each) for each in on_disk for path in layout.examples_matching(pattern, each)}
        files = {path for path, _ in matches} - taken
        if matches <= tried_pairs and have_one_claim(files) and (added := files - mapped):
            chosen[text] = added
            mapped |= added
    return chosen


def _patterns(candidate: _Candidate) -> Iterator[str]:
    """Patterns that match the file. Of two that match the same files, the earlier is the better."""
    name = candidate.name
    words = _WORD.findall(name.stem)
    globs = [_glob(name, word) for word in words[:1] if _VALID.fullmatch(word) or _INVALID.fullmatch(word)]
    globs += [f"*{name.suffix}", name.name, *(_glob(name, word) for word in words if len(word) > 2)]
    for glob in dict.fromkeys(globs):
        yield str(name.parent / glob)
        # No pattern searches the whole repo, or widens over a folder that names a version or a verdict.
        below = f"**/{glob}"
        for folder in name.parents[:-1]:
            yield f"{folder}/{below}"
            if VERSION in folder.name or parse_version_name(folder.name):
                break
            if _VALID.fullmatch(folder.name) or _says_invalid(PurePosixPath(folder.name)):
                below = f"**/{folder.name}/{below if folder != name.parent else glob}"


def _glob(name: PurePosixPath, word: str) -> str:
    """The pattern for files of that suffix that have the word where this one has it."""
    start = word if name.stem.startswith(word) else f"*{word}"
    return f"{start}*{name.suffix}"


def _unmapped_remarks(repo: Repo, likely: dict[_Candidate, _Trial], mapped: set[Path]) -> Iterator[str]:
    left = {candidate: trial for candidate, trial in likely.items() if candidate.path not in mapped}
    sizes = Counter(candidate.set_pattern for candidate in left)
    failing: dict[str, list[str]] = defaultdict(list)
    for candidate, trial in left.items():
        if not trial.agrees:
            failing[candidate.set_pattern].append(repo.relative(candidate.path))
    for pattern in sorted(failing, key=lambda each: -sizes[each])[:_MOST_NAMED]:
        names, size = failing[pattern], sizes.pop(pattern)
        among = f"{len(names)} of {size} in {pattern}, such as " if size > 1 else ""
        yield f"Not mapped as examples, since the schema disagrees with {among}{names[0]}."
    if sizes:
        yield f"Not mapped: {counted(sizes.total(), 'likely example')} in {first_few(list(sizes), 2)}."
