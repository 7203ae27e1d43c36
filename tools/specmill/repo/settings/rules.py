"""The `[[rules]]` entries of specmill.toml, which raise, lower or turn off findings by rule and by path."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from specmill.core.files import as_text, relative_name
from specmill.core.findings import Finding, Level
from specmill.repo.patterns import PathPattern
from specmill.repo.settings.tables import Table, read_entries, settings_error

_PROTECTED = {
    "a changed release": ("frozen-", "pages-not-frozen"),
    "active content": ("active-",),
    "a stale output": ("output-stale", "output-missing", "output-foreign"),
    "something that is not read": (
        *("file-", "git-", "settings-", "mkdocs-config", "build-failed", "submodule-missing", "nothing-read"),
        *("json-syntax", "json-value", "json-too-deep", "yaml-syntax", "po-invalid"),
        *("schema-unread", "schema-ignored", "schema-misnamed", "schema-too-complex", "ref-loop"),
        *("page-encoding", "page-too-", "page-twice", "front-matter-", "record-", "source-unreadable"),
        *("language-misread", "language-twice"),
    ),
}
"""How the names of the rules start that nothing may hide, by what they report."""
_SLIPS = ("json-duplicate-key", "yaml-version", "ref-dangling", "ref-outside", "ref-ambiguous")
"""Where one of these is an error, its file was not read. In a released schema it is only a warning."""


class RuleSettings(Table, frozen=True):
    """One `[[rules]]`."""

    rule: Annotated[
        str,
        Meta(
            pattern=r"^[^\s,]+$",
            description="The rule of a finding. `*` stands for any text. Of several entries that match a "
            "finding, the last one wins.",
        ),
    ]
    level: Annotated[
        Literal["off", "notice", "warning", "error"],
        Meta(
            description="`off`, `notice`, `warning` or `error`. Nothing lowers a changed release, active "
            "content, a stale output or something that is not read."
        ),
    ]
    paths: Annotated[
        tuple[str, ...],
        Meta(
            min_length=1,
            description="Files, folders or globs from the repo's root, such as `docs/ja/**`. Without it, "
            "the entry holds everywhere.",
        ),
    ] = ()


@dataclass(frozen=True)
class RuleLevels:
    """The level that a repo's settings give to each finding."""

    root: Path
    entries: tuple[RuleSettings, ...] = ()

    def level_of(self, rule: str, level: Level, path: Path | None) -> Level | None:
        """What becomes of a finding that has `level` by default. None if it is turned off."""
        for entry in reversed(self.entries):
            if fnmatchcase(rule, entry.rule) and self._covers(entry, path):
                if entry.level != "error" and is_protected(rule, level):
                    return level
                return None if entry.level == "off" else entry.level
        return level

    def apply(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """The findings at their levels, without those that are turned off."""
        for finding in findings:
            if level := self.level_of(finding.rule, finding.level, finding.path):
                yield finding if level == finding.level else replace(finding, level=level)

    def _covers(self, entry: RuleSettings, path: Path | None) -> bool:
        if not (entry.paths and path):
            return not entry.paths
        name = as_text(relative_name(path, self.root))
        return any(_pattern(written).covers(name) for written in entry.paths)


def is_protected(rule: str, level: Level) -> bool:
    """Whether neither `[[rules]]`, a baseline nor a language's being prepared may hide such a finding."""
    return bool(_protected_as(rule)) or (level == "error" and rule in _SLIPS)


def read_rule_levels(root: Path) -> RuleLevels:
    """Those of the repo at `root`. An entry that could never do what it says is an error."""
    entries = read_entries(root, "rules", RuleSettings)
    for entry in entries:
        subject = _protected_as(entry.rule)
        if subject and entry.level != "error" and "*" not in entry.rule:
            message = f"In [[rules]]: `{entry.rule}` cannot be lowered, since it reports {subject}."
            raise settings_error(root, message, "Remove the entry, and mend what the rule finds.")
        for written in entry.paths:
            if not written.strip() or _pattern(written).text.split("/")[0] == ".." or written[0] == "!":
                message = f'In [[rules]]: "{written}" is not a path in the repo.'
                fix = "Write it like `docs/ja/**`. To make an exception, add a later entry."
                raise settings_error(root, message, fix)
    return RuleLevels(root, entries)


def _protected_as(rule: str) -> str | None:
    return next((subject for subject, starts in _PROTECTED.items() if rule.startswith(starts)), None)


def _pattern(written: str) -> PathPattern:
    text = posixpath.normpath(written.replace("\\", "/").lstrip("/"))
    return PathPattern("**" if text == "." else text)
