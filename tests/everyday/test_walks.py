"""The whole product under everyday edits. A failure prints each step that led to it."""

import os
from itertools import cycle
from random import Random

import pytest

from specmill.cli.main import main
from tests.everyday import projects
from tests.everyday.walk import COMMANDS, Walk
from tests.generate.tools import install_npm_packages

STEPS = int(os.environ.get("SPECMILL_STEPS", "0"))
"""Set SPECMILL_STEPS=2000 for a long search, which is made of many walks."""
LONG_WALK = 40
ROUND = 5
"""The steps between two tests of the promise."""

SHORT = [(projects.folders, 0, 10), (projects.tags, 0, 10), (projects.this_repo, 0, 2)]
# This repo is by far the slowest, so it gets one walk in ten.
_STARTS = cycle([projects.folders, projects.tags] * 4 + [projects.folders, projects.this_repo])
LONG = [(next(_STARTS), seed, LONG_WALK) for seed in range(1, STEPS // LONG_WALK + 1)]


@pytest.mark.parametrize(("start", "seed", "steps"), LONG or SHORT)
def test_everyday_edits_break_nothing(tmp_path, program, start, seed, steps):
    program("npm")
    install_npm_packages()
    chance = Random(f"{start.__name__} {seed}")
    walk = Walk(start(tmp_path / "repo", whole=bool(LONG)), chance, tmp_path)
    walk.start()
    commands = cycle(chance.sample(list(COMMANDS), len(COMMANDS)))
    for step in range(1, steps + 1):
        walk.edit()
        for _ in range(chance.randint(2, 3)):
            walk.command(next(commands))
        if step % ROUND == 0 or step == steps:
            walk.hold_to_the_promise()
        if step % (2 * ROUND) == 0 or step == steps:
            walk.compare_warm_with_cold()
    walk.compile_typescript()
    print("passes", walk.passes)
    assert walk.passes or LONG


def test_the_walks_know_every_command():
    def names(command, above):
        listed = command.list_commands(None) if hasattr(command, "list_commands") else ()
        below = [name for each in listed for name in names(command.get_command(None, each), [*above, each])]
        return below or [" ".join(above)]

    assert sorted(names(main, [])) == sorted(COMMANDS)
