"""Runs a command and measures it; shared by the benchmarks."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from tests.support import PROJECT

SPECMILL = [sys.executable, "-m", "specmill"]
PEERS = PROJECT / ".venv" / "peers"


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""


def run(command, cwd=None, ok=(0,)):
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], cwd=cwd, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in ok:
            log.seek(0)
            raise RuntimeError(f"{command} exited with {process.returncode}:\n{log.read().decode()[-2000:]}")
    return Run(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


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
