"""Each version's generated files, rendered once and then kept in the cache.

The slow libraries are imported only here, and only when a version has to be rendered.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

import msgspec

from specmill.core.findings import Finding, SpecmillError
from specmill.core.workers import run_jobs, worker_count
from specmill.repo.root import Repo
from specmill.repo.settings.generate import GenerateSettings
from specmill.repo.settings.schema import SCHEMA_FILE
from specmill.repo.settings.tables import read_table
from specmill.repo.version import Version
from specmill.repo.version_cache import VersionCache

if TYPE_CHECKING:
    from specmill.generate.reference.entries import Reference
    from specmill.schema.model import Schema


class Rendered(msgspec.Struct, frozen=True):
    """What generating one version gave."""

    name: str
    files: dict[str, str] = {}
    """The outputs by file name, with whatever else a copy asks for."""
    slips: tuple[Finding, ...] = ()
    failed_examples: tuple[Finding, ...] = ()
    fault: Finding | None = None
    """Why the version cannot be read. It then has no files."""


class OutputStore:
    """Gives the generated files of a repo's versions. Unless `writable`, it leaves the cache as it is."""

    def __init__(self, repo: Repo, *, writable: bool = True) -> None:
        self.settings = read_table(repo.root, "generate", GenerateSettings)
        self._cache = VersionCache(
            repo, "outputs", Rendered, depends_on=repr(self.settings), writable=writable
        )

    def outputs(self, version: Version, reference: "Reference | None" = None) -> dict[str, str]:
        """The outputs that the settings choose, by file name. Empty for a version that cannot be read.

        Pass the version's reference if it is at hand.
        """
        files = (self._cache.get([version]) or self._render(version, reference)).files
        return {name: files[name] for name in self.settings.output_files if name in files}

    def render_all(
        self, versions: Sequence[Version], advance: Callable[[int, int, str], None] | None = None
    ) -> dict[str, Rendered]:
        """Each version's files, by its name. `advance` hears of each one that the cache did not have."""
        kept = {version.name: self._cache.get([version]) for version in versions}
        stale = [version for version in versions if not kept[version.name]]
        results = {name: rendered for name, rendered in kept.items() if rendered}
        for done, rendered in enumerate(self._render_in_workers(stale), 1):
            results[rendered.name] = rendered
            if advance:
                advance(done, len(stale), rendered.name)
        return results

    def files_of(self, schema: "Schema", reference: "Reference | None" = None) -> dict[str, str]:
        """Like `Rendered.files`, for a schema that need not be in the repo yet. Nothing is kept."""
        from specmill.generate.outputs import render_outputs, schema_as_json

        files = render_outputs(schema, self.settings, reference)
        if any(SCHEMA_FILE in copy.files for copy in self.settings.copies):
            files[SCHEMA_FILE] = schema_as_json(schema)
        return files

    def _render_in_workers(self, versions: Sequence[Version]) -> Iterator[Rendered]:
        if worker_count(len(versions)) > 1:
            # Imported once here, so that the workers start with them.
            for target in self.settings.outputs:
                import_module(f"specmill.generate.targets.{target}")
        # The newest are the largest as a rule, so they start first.
        return run_jobs([partial(self._render, version) for version in reversed(versions)])

    def _render(self, version: Version, reference: "Reference | None" = None) -> Rendered:
        from specmill.schema.examples import check_examples
        from specmill.schema.load import read_schema

        try:
            # The cache must see these very files being read, so only a reference to this object will do.
            reference = reference if reference and reference.schema.version is version else None
            schema = reference.schema if reference else read_schema(version)
            files = self.files_of(schema, reference)
            rendered = Rendered(version.name, files, schema.slips, tuple(check_examples(schema)))
        except SpecmillError as error:
            return Rendered(version.name, fault=error.finding)
        return self._cache.put([version], rendered)
