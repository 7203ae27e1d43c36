"""`specmill site build`. With nothing to do it imports nothing heavy."""

import gc
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from specmill.core.files import digest, write_atomically
from specmill.repo.docs_layout import docs_layout
from specmill.repo.root import Repo
from specmill.site.incremental.snapshot import folders_digest, setup_digest
from specmill.site.incremental.state import Advance, Outcome, State
from specmill.site.incremental.store import decode, encode
from specmill.site.output import require_ours
from specmill.site.plan.origin import read_origin

_CACHES = ("site", "translations", "releases")


def build_site(repo: Repo, out: Path, *, clean: bool = False, advance: Advance | None = None) -> Outcome:
    """`out` must be missing, empty, or made by an earlier build."""
    out = out.resolve()
    require_ours(repo, out)
    setup, origin = setup_digest(repo), read_origin(repo)

    def inputs() -> str:
        return digest(setup, repr(origin), folders_digest(docs_layout(repo).directory, repo.schema_dir))

    before = inputs()
    state_file = repo.cache_path("site") / f"{digest(os.fsencode(out))}.json"
    last = State() if clean else decode(state_file, State) or State()
    if last.is_current(before, out):
        return Outcome(last.findings, last.pages, 0)

    from filelock import FileLock

    with FileLock(repo.cache_dir("locks") / "site"), _rare_collections():
        from specmill.site.mkdocs.driver import run_build

        for name in _CACHES if clean else ():
            shutil.rmtree(repo.cache_path(name), ignore_errors=True)
        state, written, lasting = run_build(repo, out, setup, origin, last, advance or (lambda *_: None))
        if lasting and inputs() == before:
            state.inputs = before
        write_atomically(state_file, encode(state))
    return Outcome(state.findings, state.pages, written)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Nearly all that a build allocates stays in use, so the garbage collector's usual pace is a waste."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)
