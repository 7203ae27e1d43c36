"""The numbers of releases, as SemVer has them."""

import re

from specmill.diff.report import Level

FIRST = "1.0.0"

_NUMBER = re.compile(r"[vV]?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})")
_LEVELS: tuple[Level, ...] = ("major", "minor", "patch")


def parts(number: str) -> tuple[int, ...]:
    """Major, minor and patch, to compare by: `(3, 1, 0)` for `3.1`, and for `3.1-RC3`."""
    digits = re.match("[0-9._]*", number)
    found = [int(part) for part in re.findall("[0-9]+", digits[0] if digits else "")]
    return (*found, 0, 0, 0)[: max(3, len(found))]


def parse_number(text: str) -> str | None:
    """`0.3.0` for `v0.3`. None for what is not one to three numbers with dots between them."""
    match = _NUMBER.fullmatch(text.strip())
    return ".".join(map(str, parts(match[1]))) if match else None


def next_number(number: str, level: Level) -> str:
    """The number that a change of this level calls for. Under 1.0.0, a break raises the minor number."""
    major, minor, patch = parts(number)[:3]
    if level == "major" and major:
        return f"{major + 1}.0.0"
    return f"{major}.{minor}.{patch + 1}" if level == "patch" else f"{major}.{minor + 1}.0"


def raised_part(before: str, after: str) -> Level:
    """The first part in which two numbers differ."""
    pairs = zip(_LEVELS, parts(before), parts(after), strict=False)
    return next((level for level, old, new in pairs if old != new), "patch")


def spelled_like(number: str, model: str) -> str:
    """A number as the repo writes its names: `v3.1` for `3.1.0` where the last version is `v3.0`."""
    match = re.match(r"([vV]?)([0-9]+(?:([.]|__?)[0-9]+)*)", model)
    if not match:
        return number
    length = len(re.split("[._]+", match[2]))
    written = number.split(".") + ["0"] * (length - 3)
    while len(written) > length and written[-1] == "0":
        written.pop()
    return match[1] + (match[3] or ".").join(written)
