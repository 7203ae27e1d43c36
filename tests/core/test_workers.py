import subprocess
import sys

import pytest

from specmill.core.workers import worker_count

PROGRAM = """
import os
from specmill.core.findings import SpecmillError
from specmill.core.workers import run_jobs

parent = os.getpid()
try:
    print(sorted(run_jobs([{job}] * 3)))
except SpecmillError as error:
    print(error.finding.rule)
"""


@pytest.mark.parametrize(
    ("job", "printed"),
    [
        ("lambda: os.getpid() != parent", "[True, True, True]"),
        ("lambda: set(run_jobs([os.getpid] * 2)) == {os.getpid()}", "[True, True, True]"),
        ("lambda: os.kill(os.getpid(), 9)", "worker-killed"),
    ],
    ids=["in other processes", "a worker starts no others", "killed"],
)
def test_jobs(job, printed):
    def run(program):
        return subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, check=True
        ).stdout

    if run(f"from {worker_count.__module__} import worker_count; print(worker_count(2))").strip() == "1":
        pytest.skip("Workers need Linux and two cores.")
    assert run(PROGRAM.format(job=job)).strip() == printed
