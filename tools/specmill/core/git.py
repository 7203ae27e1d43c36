"""Quick questions to git, without GitPython, whose import takes longer than a command with nothing to do."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple


class Answer(NamedTuple):
    succeeded: bool
    lines: list[str]


def ask_git(folder: Path, *arguments: str) -> Answer:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except OSError:
        return Answer(False, [])
    return Answer(not done.returncode, os.fsdecode(done.stdout).splitlines())


def origin_url(folder: Path) -> str:
    """Empty without that remote."""
    return "".join(ask_git(folder, "config", "remote.origin.url").lines)
