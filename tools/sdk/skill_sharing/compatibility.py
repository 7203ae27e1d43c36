"""Which versions of the protocol this package can speak."""

import re
from typing import Any

from skill_sharing.errors import VersionIncompatibleError

PROTOCOL_VERSION = "1.0.0"
"""The release that our documents declare."""

_VERSION = re.compile(r"([0-9]{1,100})\.([0-9]{1,100})\.[0-9]+")


def is_compatible(version: str) -> bool:
    """Whether we hold a schema for the major of `version`."""
    return _major_and_minor(version)[:1] == _major_and_minor(PROTOCOL_VERSION)[:1]


def is_newer(version: str) -> bool:
    return _major_and_minor(version) > _major_and_minor(PROTOCOL_VERSION)


def declared_version(document: Any) -> str | None:
    match document:
        case {"protocol": {"version": str(version)}} if _VERSION.fullmatch(version):
            return version
    return None


def require_compatible(version: str) -> None:
    if not is_compatible(version):
        raise VersionIncompatibleError(
            f"The document follows protocol {version}, and this package speaks {PROTOCOL_VERSION}.",
            {"declared": version, "supported": PROTOCOL_VERSION},
        )


def _major_and_minor(version: str) -> tuple[int, ...]:
    match = _VERSION.fullmatch(version)
    return tuple(map(int, match.groups())) if match else ()
