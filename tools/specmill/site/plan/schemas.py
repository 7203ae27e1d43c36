"""What the site needs of `schema/`. Each part is computed when first asked for, and kept by its inputs."""

import re
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, TypeVar

import msgspec

from specmill.core.cache import Cache
from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.diff.report import Change
from specmill.docs.page import schema_for
from specmill.repo.root import DATE, DRAFT, OUTPUTS, Repo
from specmill.site.plan.sources import publishable

if TYPE_CHECKING:
    from specmill.generate.reference.entries import Reference

T = TypeVar("T")
_NAMES_THE_DRAFT = re.compile(rb"draft/(?!20[0-9]{2}-)")


class Facts(msgspec.Struct):
    title: str = ""
    anchors: set[str] = set()
    fault: Finding | None = None


class Correction(msgspec.Struct):
    date: str
    reason: str
    level: str
    changes: tuple[Change, ...]


class Step(msgspec.Struct):
    """A release or the draft, and how it differs from the release before it."""

    number: str = ""
    previous: str = ""
    bump: str = ""
    changes: tuple[Change, ...] = ()
    errata: tuple[Correction, ...] = ()


class History(msgspec.Struct):
    steps: dict[str, Step] = {}
    fault: Finding | None = None


class Schemas:
    def __init__(self, repo: Repo, store: Cache, setup: str) -> None:
        self._repo, self._store, self._setup = repo, store, setup
        self._reference: tuple[str, Reference] | None = None
        self._facts: dict[str, Facts] = {}
        self.versions = repo.versions()
        self.dated = [version for version in self.versions if DATE.fullmatch(version)]
        self.latest = max(self.dated or self.versions, default="")
        self.in_force = cache(partial(schema_for, repo))
        """The schema that a version of the specification goes with."""
        self.findings: list[Finding] = []
        self.files = publishable(repo, repo.schema_dir, self.findings)
        """What may be published, by its name under `schema/`."""

    def key(self, version: str) -> str:
        """A schema may refer to any file in `schema/`, but a release hardly ever refers to the draft."""
        released, draft, entangled = self._digests
        return digest(self._setup, version, released, draft if version == DRAFT or entangled else "")

    def keys(self) -> set[str]:
        return set(self._jobs())

    def missing_jobs(self) -> list[Callable[[], object]]:
        return [job for key, job in self._jobs().items() if key not in self._store]

    def facts(self, version: str) -> Facts:
        if version not in self._facts:
            self._facts[version] = self._kept("facts", version, Facts, partial(self._read_facts, version))
        return self._facts[version]

    def outputs(self, version: str) -> dict[str, str]:
        """What `specmill generate` would write now."""
        return self._kept("outputs", version, dict[str, str], partial(self._generate, version))

    @cached_property
    def releases(self) -> History:
        return self._kept("history", "", History, self._list_releases)

    @cached_property
    def unreleased(self) -> History:
        return self._kept("history", DRAFT, History, self._compare_draft)

    def step(self, version: str) -> Step | None:
        return (self.unreleased if version == DRAFT else self.releases).steps.get(version)

    def faults(self) -> list[Finding]:
        found = [self.facts(version).fault for version in self.versions]
        return [*self.findings, *filter(None, [*found, self.releases.fault, self.unreleased.fault])]

    def reference(self, version: str) -> "Reference":
        from specmill.generate.reference.entries import build_reference
        from specmill.schema.examples import read_examples
        from specmill.schema.load import load_version

        if not self._reference or self._reference[0] != version:
            schema = load_version(self._repo, version)
            self._reference = version, build_reference(schema, read_examples(schema)[0])
        return self._reference[1]

    def _kept(self, part: str, version: str, shape: type[T], compute: Callable[[], T]) -> T:
        return self._store.remember(digest(part, self.key(version)), shape, compute)

    def _jobs(self) -> dict[str, Callable[[], object]]:
        """The slowest first."""
        jobs: dict[str, Callable[[], object]] = {
            digest("history", self.key("")): lambda: self.releases,
            digest("history", self.key(DRAFT)): lambda: self.unreleased,
        }
        for version in reversed(self.versions):
            jobs[digest("outputs", self.key(version))] = partial(self.outputs, version)
            jobs[digest("facts", self.key(version))] = partial(self.facts, version)
        return jobs

    @cached_property
    def _digests(self) -> tuple[str, str, bool]:
        released, draft, entangled = [*self.versions], [], False
        for name, path in self.files.items():
            if path.name not in OUTPUTS:
                content = path.read_bytes()
                if name.startswith(f"{DRAFT}/"):
                    draft += [name, digest(content)]
                else:
                    released += [name, digest(content)]
                    entangled = entangled or bool(_NAMES_THE_DRAFT.search(content.replace(b"\0", b"")))
        return digest(*released), digest(*draft), entangled

    def _read_facts(self, version: str) -> Facts:
        from specmill.site.plan.anchors import anchors_of

        try:
            reference = self.reference(version)
        except SpecmillError as error:
            return Facts(fault=error.finding)
        return Facts(reference.title, anchors_of(reference))

    def _generate(self, version: str) -> dict[str, str]:
        from specmill.generate.outputs import render_outputs
        from specmill.schema.load import load_version

        try:
            return render_outputs(load_version(self._repo, version))
        except SpecmillError:
            return {}

    def _list_releases(self) -> History:
        if not self.dated:
            return History()
        from specmill.release.history import list_releases

        try:
            releases = list_releases(self._repo)
        except SpecmillError as error:
            return History(fault=error.finding)
        return History(
            {
                release.date: Step(
                    release.version,
                    release.previous.date if release.previous else "",
                    release.bump or "",
                    release.changes,
                    tuple(Correction(e.date, e.reason, e.level, e.changes) for e in release.errata),
                )
                for release in releases
            }
        )

    def _compare_draft(self) -> History:
        if not (self.dated and DRAFT in self.versions):
            return History()
        from specmill.diff.compare import compare
        from specmill.schema.load import load_version

        try:
            report = compare(load_version(self._repo, self.latest), load_version(self._repo, DRAFT))
        except SpecmillError as error:
            return History(fault=error.finding)
        return History({DRAFT: Step("", self.latest, report.bump, report.changes)})
