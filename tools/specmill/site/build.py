"""`specmill site build`. With nothing to do it imports nothing heavy."""

import os
import shutil
from pathlib import Path

from specmill.core.files import digest, write_atomically
from specmill.core.repo import Repo
from specmill.site.origin import read_origin
from specmill.site.output import require_ours
from specmill.site.snapshot import folders_digest, setup_digest
from specmill.site.state import Advance, Outcome, State
from specmill.site.store import decode, encode

_CACHES = ("site", "translations", "releases")


def build_site(repo: Repo, out: Path, *, clean: bool = False, advance: Advance | None = None) -> Outcome:
    """`out` must be missing, empty, or made by an earlier build."""
    out = out.resolve()
    require_ours(repo, out)
    setup, origin = setup_digest(repo), read_origin(repo)

    def inputs() -> str:
        return digest(setup, repr(origin), folders_digest(repo.docs_dir, repo.schema_dir))

    before = inputs()
    state_file = repo.cache_path("site") / f"{digest(os.fsencode(out))}.json"
    last = State() if clean else decode(state_file, State) or State()
    if last.is_current(before, out):
        return Outcome(last.findings, last.pages, 0)

    from filelock import FileLock

    from specmill.site.driver import run_build

    with FileLock(repo.cache_dir("locks") / "site"):
        for name in _CACHES if clean else ():
            shutil.rmtree(repo.cache_path(name), ignore_errors=True)
        state, written, lasting = run_build(repo, out, setup, origin, last, advance or (lambda *_: None))
        if lasting and inputs() == before:
            state.inputs = before
        write_atomically(state_file, encode(state))
    return Outcome(state.findings, state.pages, written)
