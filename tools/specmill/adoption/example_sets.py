"""Finds a repo's examples and fixtures by validating them, and proposes `[[examples]]` entries for them.

A lax schema accepts any JSON, so a verdict alone proves nothing: a document must also use the schema's keys.
Files are handled in sets, each of which is mapped whole or not at all. A set is the files of one folder that
have the same suffix and the same label, such as `valid` or `invalid`.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from specmill.adoption.schema_layouts import VENDORED_FOLDER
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
_SKIPPED_FILE = re.compile(r"(package(-lock)?|composer|[jt]sconfig(\..*)?|mkdocs|skip[-_].*)\.\w+")
"""Matches the files of other tools, and fixtures that the repo's own tests leave out."""

_SAMPLE_SIZE = 8
"""A set is skipped if this many of its files have nothing to do with the schema."""
_LARGEST_SAMPLE = 1_000_000
_MOST_MISSES = 64
"""After this many files of one suffix that are no documents, the suffix is taken for one of code or pages."""
_BUDGET = 20_000_000
"""At most this many bytes are parsed in all. Each file counts as at least `_LEAST_COST`."""
_LEAST_COST = 2000
_MOST_PATTERNS_TRIED = 30
_MOST_ENTRIES = 6
_MOST_TYPES = 4
_MOST_NAMED = 3


class ExampleSets(NamedTuple):
    entries: list[dict[str, object]]
    """The `[[examples]]` entries to write."""
    files: set[Path]
    """The files that they map."""
    remarks: list[str]
    has_foreign_folder: bool
    """It is true if the folder of examples has files that stay unmapped, and none in a type's folder."""


@dataclass(frozen=True)
class _File:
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
        """The nearest folder that is not for invalid files. An invalid file's valid siblings lie there."""
        return next(folder for folder in self.name.parents if not _says_invalid(folder))

    @property
    def is_labelled(self) -> bool:
        """Tells whether its path speaks of examples or tests."""
        words = _WORD.findall(str(self.name.with_suffix("")))
        return any(kind.fullmatch(word) for word in words for kind in (_VALID, _INVALID, _TESTS))

    @property
    def set_pattern(self) -> str:
        """The pattern that matches its set."""
        words = _WORD.findall(self.name.stem)
        labels = (word for label in (_INVALID, _VALID) for word in words if label.fullmatch(word))
        return str(self.name.with_name(_glob(self.name, next(labels, ""))))


class _Verdict(NamedTuple):
    """The result of validating a document that seems to be written for the schema."""

    type_name: str
    agrees: bool
    """It is true if the document is valid or invalid as its path says."""
    needs_type: bool
    """It is true if an entry with no `type` would give the document another verdict."""
    is_ambiguous: bool
    """It is true if another root accepts it too, so that with no `type` a mistake in it could pass."""
    is_weak: bool
    """It is true if the document uses too little of the schema to count, unless examples lie around it."""


class _Claim(NamedTuple):
    """What an `[[examples]]` entry says of its files."""

    valid: bool
    type_name: str | None


def find_example_sets(repo: Repo, layout: Layout, project_files: Mapping[str, Path]) -> ExampleSets:
    """Proposes entries for the sets that agree with the schema, and remarks on those that do not."""
    if layout.example_sets:
        return ExampleSets([], set(), [], has_foreign_folder=False)
    on_disk = [version for version in layout.versions if not version.tag]
    judges = {schema.version: _Judge(schema) for schema in readable_schemas(on_disk)}
    in_folder = {
        path: judges[version].has_type_folder(path) for version in judges for path in version.example_files()
    }
    files = [
        file
        for file in _possible_examples(repo, layout, project_files, judges)
        if not in_folder.get(file.path)
    ]
    verdicts, untried = _judge_all(files, judges)
    examples = _likely_examples(verdicts)
    claims = _claims(examples)
    invalid = _cover(layout, verdicts, {path: claim for path, claim in claims.items() if not claim.valid})
    # A valid entry may also match invalid files, since it is written first and the last entry wins.
    overridden = set().union(*invalid.values())
    valid = _cover(
        layout, verdicts, {path: claim for path, claim in claims.items() if claim.valid}, overridden
    )

    entries: list[dict[str, object]] = []
    remarks = []
    for pattern, paths in (valid | invalid).items():
        claim = claims[min(paths)]
        entry = {"files": pattern, "type": claim.type_name, "valid": None if claim.valid else False}
        entries.append({key: value for key, value in entry.items() if value is not None})
        count = counted(len(paths), "example" if claim.valid else "invalid example")
        remarks.append(f"Mapped {count}{f' of {claim.type_name}' if claim.type_name else ''}: {pattern}")
        if any(map(parse_version_name, pattern.split("/"))):
            remarks.append(f"Whatever their folder is called, they must fit {layout.versions[-1].name}.")
    mapped = overridden.union(*valid.values())
    remarks += _unmapped_remarks(repo, examples, mapped)
    sets = {file.set_pattern for file in examples}
    unreadable = (file for judge in judges.values() for file in judge.unreadable if file.set_pattern in sets)
    if names := [repo.relative(file.path) for file in unreadable]:
        remarks.append(f"Not mapped, since they cannot be read: {first_few(names, _MOST_NAMED)}.")
    if untried:
        remarks.append(f"Too much to try as examples: {first_few(untried, _MOST_NAMED)}.")
    has_foreign_folder = not any(in_folder.values()) and not mapped.issuperset(in_folder)
    return ExampleSets(entries, mapped, remarks, has_foreign_folder)


def readable_schemas(versions: Iterable[Version]) -> Iterator[Schema]:
    """Reads each version's schema leniently, and skips those that cannot be read even so."""
    for version in versions:
        with suppress(SpecmillError):
            yield read_schema(version, lenient=True)


class _Judge:
    """Validates files against one version."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.unreadable: list[_File] = []
        self._roots = Roots(schema)
        self._parts_of = cache(lambda name: gather(schema, [schema.types[name]], keywords.DECLARING))

    def has_type_folder(self, path: Path) -> bool:
        """Tells whether a file in the folder of examples lies in a subfolder that is named for a type."""
        folders = path.relative_to(self.schema.version.examples or path.parent).parts[:-1]
        return bool(folders and find_type(self.schema, folders[0]))

    def judge(self, file: _File) -> _Verdict | None:
        """Validates a file. Returns None if it cannot be read, or does not seem meant for the schema."""
        roots = self._roots
        try:
            document = read_document(self.schema.version.source, file.path)
        except SpecmillError:
            self.unreadable.append(file)
            return None
        value = document.value
        accepting = roots.accepting(value)
        by_folder = find_type(self.schema, file.path.parent.name)
        named = roots.named_by(document)
        choices = [named] if named else [*accepting, *roots.names, *filter(None, [by_folder])]
        if not choices:
            return None
        name = roots.likeliest(choices, value)
        is_weak = not (roots.named_by(document, exactly=True) or self._resembles(file, name, value))
        # The mistake of an invalid example may be that it has none of the right keys.
        may_be_weak = value == {} or (not file.meant_valid and isinstance(value, dict | list))
        if is_weak and not may_be_weak:
            return None
        is_ambiguous = bool(set(accepting) - {name})
        return _Verdict(
            type_name=name,
            agrees=roots.validator.accepts(name, value) == file.meant_valid,
            needs_type=name not in roots.names or (is_ambiguous and not (named or file.meant_valid)),
            is_ambiguous=is_ambiguous,
            is_weak=is_weak,
        )

    def _resembles(self, file: _File, name: str, value: Json) -> bool:
        """Tells whether a document seems to be written for the type.

        Where its path speaks of examples or tests, the type must declare most of its keys, or a constant
        that it has. Anywhere else, the type must declare all of its keys, and require something.
        """
        share = self._declared_share(self._parts_of(name), value)
        requires_something = not self._roots.validator.accepts(name, {})
        if not file.is_labelled:
            return share == 1 and requires_something
        # An extension's schema describes only a part of a document, but recognises it by a constant.
        return share > 0.5 or (requires_something and self._has_constant(name, value))

    def _has_constant(self, name: str, value: Json) -> bool:
        return isinstance(value, dict) and any(
            isinstance(value.get(key), str) and node.get("const") == value[key]
            for part in gather(self.schema, [self.schema.types[name]], keywords.IN_PLACE)
            for key, node in part.get("properties", {}).items()
        )

    def _declared_share(self, parts: list[Node], value: Json) -> float:
        """Measures the share of a value's keys that are declared. A list or map goes by its first member."""
        if not (value and isinstance(value, dict | list)):
            return 0
        declared = {key for part in parts for key in part.get("properties", ())}
        if declared and isinstance(value, dict):
            keys = value.keys() - {"$schema"}
            return len(keys & declared) / max(len(keys), 1)
        member_keywords = {"items", "additionalProperties", "patternProperties"}
        members = [child for part in parts for child in part.children(member_keywords)]
        first = next(iter(value.values() if isinstance(value, dict) else value))
        return self._declared_share(gather(self.schema, members, keywords.DECLARING), first)


def _says_invalid(name: PurePosixPath | str) -> bool:
    return any(map(_INVALID.fullmatch, _WORD.findall(str(name))))


def _possible_examples(
    repo: Repo,
    layout: Layout,
    project_files: Mapping[str, Path],
    judges: dict[Version, _Judge],
) -> Iterator[_File]:
    """Pairs each file with the version that a folder above it names, or else with the newest."""
    schemas = {file.path for judge in judges.values() for file in judge.schema.files}
    by_name = {} if layout.releases_are_tags else {version.name: version for version in layout.versions}
    submodules = repo.checkout.submodules if repo.checkout else ()
    for name, path in project_files.items() if judges else ():
        steps, version = name.split("/"), layout.versions[-1]
        for index, step in enumerate(steps[:-1]):
            if named := by_name.get(step) or by_name.get(step.removeprefix("v")):
                steps[index], version = step.replace(named.name, VERSION), named
                break
        file = _File(path, version, PurePosixPath(*steps))
        is_data = len(steps) > 1 and path.suffix.lower() in DATA_SUFFIXES
        is_excluded = path in schemas or _SKIPPED_FILE.fullmatch(path.name) or not path.suffix
        is_vendored = any(map(VENDORED_FOLDER.fullmatch, steps[:-1])) or any(
            map(path.is_relative_to, submodules)
        )
        if version in judges and not (is_excluded or is_vendored) and (is_data or file.is_labelled):
            yield file


def _judge_all(
    files: Sequence[_File], judges: dict[Version, _Judge]
) -> tuple[dict[_File, _Verdict | None], list[str]]:
    """Validates a sample of each set, and the rest of the sets that seem to be examples.

    Returns the verdicts, and the patterns of the sets that were too large for what was left of the budget.
    """
    sets: dict[str, list[_File]] = defaultdict(list)
    for file in files:
        sets[file.set_pattern].append(file)
    verdicts: dict[_File, _Verdict | None] = {}
    untried, budget = [], _BUDGET

    def judge_if_affordable(batch: Sequence[_File]) -> bool:
        nonlocal budget
        cost = sum(max(file.path.stat().st_size, _LEAST_COST) for file in batch)
        if cost > budget:
            return False
        budget -= cost
        verdicts.update((file, judges[file.version].judge(file)) for file in batch)
        return True

    misses: Counter[str] = Counter()
    for pattern in sorted(sets, key=lambda pattern: (not sets[pattern][0].is_labelled, len(sets[pattern]))):
        members = sets[pattern]
        suffix = members[0].name.suffix.lower()
        is_data = suffix in DATA_SUFFIXES
        stride = math.ceil(len(members) / _SAMPLE_SIZE)
        spread = members[::stride] if is_data or misses[suffix] < _MOST_MISSES else []
        sample = [file for file in spread if file.path.stat().st_size <= _LARGEST_SAMPLE]
        if not judge_if_affordable(sample):
            untried += [pattern] if is_data and members[0].is_labelled else []
        elif not any(verdicts[file] for file in sample):
            misses[suffix] += len(sample)
        elif not judge_if_affordable([file for file in members if file not in verdicts]):
            untried.append(pattern)
            verdicts.update(dict.fromkeys(sample))
        # One file without a verdict is enough to rule out the patterns that would cover its set.
        verdicts.setdefault(members[0], None)
    return verdicts, untried


def _likely_examples(verdicts: dict[_File, _Verdict | None]) -> dict[_File, _Verdict]:
    """Selects the files that have a verdict. A weak one counts only in a folder that has others."""
    judged = {file: verdict for file, verdict in verdicts.items() if verdict}
    folders = {folder for file in judged if not judged[file].is_weak for folder in file.name.parents}
    return {file: verdict for file, verdict in judged.items() if not verdict.is_weak or file.home in folders}


def _claims(examples: dict[_File, _Verdict]) -> dict[Path, _Claim]:
    """Says what an entry may claim of each file whose whole set agrees with the schema.

    Most of the valid files nearest to a set must pass too. Otherwise an invalid set may be written for
    another version, and be rejected merely for that.
    """
    disagreeing_sets = {file.set_pattern for file, verdict in examples.items() if not verdict.agrees}
    votes: Counter[PurePosixPath] = Counter()
    for file, verdict in examples.items():
        for folder in file.name.parents if file.meant_valid else ():
            votes[folder] += 1 if verdict.agrees else -1
    agreeing = {
        file: verdict
        for file, verdict in examples.items()
        if file.set_pattern not in disagreeing_sets
        and next((votes[folder] for folder in file.name.parents if folder in votes), 1) > 0
    }
    has_few_types = len({verdict.type_name for verdict in agreeing.values()}) <= _MOST_TYPES
    names_types = has_few_types and any(verdict.is_ambiguous for verdict in agreeing.values())
    return {
        file.path: _Claim(file.meant_valid, verdict.type_name if names_types or verdict.needs_type else None)
        for file, verdict in agreeing.items()
    }


def _cover(
    layout: Layout,
    tried: Iterable[_File],
    claims: dict[Path, _Claim],
    overridden: Set[Path] = frozenset(),
) -> dict[str, set[Path]]:
    """Greedily picks a few patterns that cover the claimed files, and returns the files that each one adds.

    All files of a pattern must have the same claim, apart from those that a later entry has `overridden`.
    """

    def have_one_claim(paths: Iterable[Path]) -> bool:
        kinds = set(map(claims.get, paths))
        return len(kinds) == 1 and None not in kinds

    covered: dict[str, set[Path]] = defaultdict(set)
    for file in tried if claims else ():
        for text in _patterns(file.name) if file.path not in overridden else ():
            covered[text].add(file.path)
    covered = {text: paths for text, paths in covered.items() if have_one_claim(paths)}
    on_disk = [version for version in layout.versions if not version.tag]
    tried_pairs = {(file.path, file.version) for file in tried}
    chosen: dict[str, set[Path]] = {}
    mapped: set[Path] = set()
    for _ in range(min(len(covered), _MOST_PATTERNS_TRIED)):
        text = max(covered, key=lambda pattern: len(covered[pattern] - mapped))
        if covered.pop(text) <= mapped or len(chosen) == _MOST_ENTRIES:
            break
        # Only some files were tried, each against one version, so what `check` will read decides.
        matches = {
            (path, version)
            for version in on_disk
            for path in layout.examples_matching(PathPattern(text), version)
        }
        paths = {path for path, _ in matches} - overridden
        if matches <= tried_pairs and have_one_claim(paths) and (added := paths - mapped):
            chosen[text] = added
            mapped |= added
    return chosen


def _patterns(name: PurePosixPath) -> Iterator[str]:
    """Yields patterns that match the file. Of two that match the same files, the earlier is the better."""
    words = _WORD.findall(name.stem)
    globs = [_glob(name, word) for word in words[:1] if _VALID.fullmatch(word) or _INVALID.fullmatch(word)]
    globs += [f"*{name.suffix}", name.name, *(_glob(name, word) for word in words if len(word) > 2)]
    for glob in dict.fromkeys(globs):
        yield str(name.parent / glob)
        # No pattern searches the whole repo, or widens over a folder that names a version or a label.
        below = f"**/{glob}"
        for folder in name.parents[:-1]:
            yield f"{folder}/{below}"
            if VERSION in folder.name or parse_version_name(folder.name):
                break
            if _VALID.fullmatch(folder.name) or _says_invalid(folder.name):
                below = f"**/{folder.name}/{below if folder != name.parent else glob}"


def _glob(name: PurePosixPath, word: str) -> str:
    """Makes a pattern for the files of that suffix that have the word where this one has it."""
    start = word if name.stem.startswith(word) else f"*{word}"
    return f"{start}*{name.suffix}"


def _unmapped_remarks(repo: Repo, examples: dict[_File, _Verdict], mapped: set[Path]) -> Iterator[str]:
    unmapped = [file for file in examples if file.path not in mapped]
    sizes = Counter(file.set_pattern for file in unmapped)
    disagreeing: dict[str, list[str]] = defaultdict(list)
    for file in unmapped:
        if not examples[file].agrees:
            disagreeing[file.set_pattern].append(repo.relative(file.path))
    for pattern in sorted(disagreeing, key=lambda pattern: -sizes[pattern])[:_MOST_NAMED]:
        names, size = disagreeing[pattern], sizes.pop(pattern)
        among = f"{len(names)} of {size} in {pattern}, such as " if size > 1 else ""
        yield f"Not mapped as examples, since the schema disagrees with {among}{names[0]}."
    if sizes:
        yield f"Not mapped: {counted(sizes.total(), 'likely example')} in {first_few(list(sizes), 2)}."
