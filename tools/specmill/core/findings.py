"""The value that checks yield, and the exceptions that carry one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from specmill.core.phrases import Phrase

Level = Literal["error", "warning", "notice"]

_REPORTED_FIELDS = ("rule", "message", "path", "line", "pointer", "fix", "level")


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing to tell the user: where it is, its cause (`message`) and what to do (`fix`)."""

    rule: str
    message: str
    path: Path | None = None
    line: int | None = None
    pointer: str | None = None
    fix: str | None = None
    level: Level = "error"

    # Only the rules that compare a translation with its source set the fields below.
    phrase: Phrase | None = None
    """The message without its quotations, in a form that the site can show in the translator's language."""
    fix_phrase: Phrase | None = None
    source_line: int | None = None
    source_text: str = ""
    """The passage of the source that the message quotes."""
    text: str = ""
    """The passage of the translation that the message quotes."""
    left_to_do: tuple[tuple[int, float], ...] = ()
    """The index of each source section that this leaves to translate, with the share that is left."""
    members: tuple["Finding", ...] = ()
    """If this stands for several findings with one cause, all of them."""

    def reported_fields(self) -> dict[str, Any]:
        """Returns the fields that a JSON report has."""
        return {name: getattr(self, name) for name in _REPORTED_FIELDS}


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
