"""The value that checks yield, and the exceptions that carry one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Level = Literal["error", "warning", "notice"]


@dataclass(frozen=True)
class Finding:
    """One thing to tell the user: where it is, its cause (`message`) and what to do (`fix`)."""

    rule: str
    message: str
    path: Path | None = None
    line: int | None = None
    pointer: str | None = None
    fix: str | None = None
    level: Level = "error"


class SpecmillError(Exception):
    """The command could not run."""

    exit_status = 2

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        finding = self.finding
        place = ":".join(str(part) for part in (finding.path, finding.line) if part)
        return " ".join(part for part in (place and f"{place}:", finding.message, finding.fix) if part)


class Refusal(SpecmillError):
    """The command ran, and declined to act."""

    exit_status = 1
