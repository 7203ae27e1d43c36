"""Which versions of the protocol this package can speak."""

import re
from typing import Any

from skill_sharing.errors import SignedEditionError, VersionIncompatibleError

PROTOCOL_VERSION = "1.0.0"
"""The protocol version that this package declares in the documents it serves."""

_VERSION = re.compile(r"([0-9]{1,100})\.([0-9]{1,100})\.[0-9]+")
_SIGNED_EDITION = re.compile(r"[0-9]{1,100}\.[0-9]{1,100}")


def is_compatible(version: str) -> bool:
    """Returns whether `version` has the same major version as the bundled schema."""
    return _major_and_minor(version)[:1] == _major_and_minor(PROTOCOL_VERSION)[:1]


def is_newer(version: str) -> bool:
    return _major_and_minor(version) > _major_and_minor(PROTOCOL_VERSION)


def declared_version(document: Any) -> str | None:
    """Returns the protocol version that a descriptor or an index declares.

    Returns None unless the version has three numbers (the unsigned edition) or two (the signed edition).
    """
    match document:
        case {"protocol": {"version": str(version)}}:
            if _VERSION.fullmatch(version) or _SIGNED_EDITION.fullmatch(version):
                return version
    return None


def require_compatible(version: str) -> None:
    """Raises VersionIncompatibleError for another major version, or for the protocol's signed edition."""
    if error := edition_error(version):
        raise VersionIncompatibleError(error.message, error.details)
    if not is_compatible(version):
        message = f"The document follows protocol {version}, and this package speaks {PROTOCOL_VERSION}."
        raise VersionIncompatibleError(message, _details(version))


def edition_error(version: str | None) -> SignedEditionError | None:
    """Returns an error if `version` has two numbers, which marks the unsupported signed edition."""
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
