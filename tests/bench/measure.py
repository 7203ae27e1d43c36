"""Runs a command and measures it; shared by the benchmarks."""

import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass

from tests.support import PROJECT

SPECMILL = [sys.executable, "-m", "specmill"]
PEERS = PROJECT / ".venv" / "peers"

# A process starts with its parent's peak size, so a small one has to be the parent.
TIMER = """
import os, sys, time
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""


def run(command, cwd=None, ok=(0,)):
    with tempfile.TemporaryFile() as log:
        timed = [sys.executable, "-I", "-S", "-c", TIMER, *map(str, command)]
        report = subprocess.run(timed, cwd=cwd, stdout=subprocess.PIPE, stderr=log, check=False).stdout
        status, seconds, peak = map(float, report.split() or (-1, 0, 0))
        if status not in ok:
            log.seek(0)
            raise RuntimeError(f"{command} exited with {status:.0f}:\n{log.read().decode()[-2000:]}")
    return Run(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def median(command, cwd=None, before=lambda: None, times=3, ok=(0,)):
    runs = []
    for _ in range(times):
        before()
        runs.append(run(command, cwd, ok))
    return Run(statistics.median(each.seconds for each in runs), max(each.megabytes for each in runs))


def print_table(title, header, rows):
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
