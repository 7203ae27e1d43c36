"""Which versions of the protocol this package can speak."""

import re
from typing import Any

from skill_sharing.errors import SignedEditionError, VersionIncompatibleError

PROTOCOL_VERSION = "1.0.0"
"""The release that our documents declare."""

_VERSION = re.compile(r"([0-9]{1,100})\.([0-9]{1,100})\.[0-9]+")
_SIGNED_EDITION = re.compile(r"[0-9]{1,100}\.[0-9]{1,100}")


def is_compatible(version: str) -> bool:
    """Whether we hold a schema for the major of `version`."""
    return _major_and_minor(version)[:1] == _major_and_minor(PROTOCOL_VERSION)[:1]


def is_newer(version: str) -> bool:
    return _major_and_minor(version) > _major_and_minor(PROTOCOL_VERSION)


def declared_version(document: Any) -> str | None:
    """The protocol version of a descriptor or an index, if it has the form of either edition."""
    match document:
        case {"protocol": {"version": str(version)}}:
            if _VERSION.fullmatch(version) or _SIGNED_EDITION.fullmatch(version):
                return version
    return None


def require_compatible(version: str) -> None:
    """Raises VersionIncompatibleError for another major, or for the signed edition."""
    if error := edition_error(version):
        raise VersionIncompatibleError(error.message, error.details)
    if not is_compatible(version):
        message = f"The document follows protocol {version}, and this package speaks {PROTOCOL_VERSION}."
        raise VersionIncompatibleError(message, _details(version))


def edition_error(version: str | None) -> SignedEditionError | None:
    """The explanation for a version of two numbers."""
    if not (version and _SIGNED_EDITION.fullmatch(version)):
        return None
    return SignedEditionError(
        f'The version "{version}" has two numbers, as in the signed edition of the protocol. This package'
        f" speaks only the unsigned edition, {PROTOCOL_VERSION}, whose versions have three.",
        _details(version),
    )


def _details(version: str) -> dict[str, Any]:
    major, _ = _major_and_minor(PROTOCOL_VERSION)
    return {"descriptor_version": version, "consumer_version": PROTOCOL_VERSION, "supported_major": major}


def _major_and_minor(version: str) -> tuple[int, ...]:
    match = _VERSION.fullmatch(version)
    return tuple(map(int, match.groups())) if match else ()
