"""Prevents request forgery: where a document came from limits the addresses that its URLs may reach."""

import asyncio
import re
import socket
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import quote

import httpx

from skill_sharing.errors import NotConnectedError, UnsafeRequestError

Resolver = Callable[[str], Iterable[str]]
"""A function that returns the IP addresses of a host name."""

MAX_URL_BYTES = 32_000

_HOST = re.compile(rb"[-.:\w]+")
_WRAPS_IPV4 = [ip_network(each) for each in ("64:ff9b::/96", "::/96", "::ffff:0:0:0/96")]
_DOCUMENTATION = [
    ip_network(each) for each in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")
]
_LOCAL_NAT64 = ip_network("64:ff9b:1::/48")


class Zone(Enum):
    """The kind of network that a document came from, or that an address belongs to."""

    PUBLIC = "public"
    PRIVATE = "private"
    LOOPBACK = "loopback"
    LINK_LOCAL = "link-local"
    CALLER = "caller"
    """The calling program supplied the URL or the document itself, so it may reach any address."""

    def may_reach(self, target: "Zone") -> bool:
        if self is Zone.LOOPBACK:
            return target is not Zone.LINK_LOCAL
        return self is Zone.CALLER or target in (self, Zone.PUBLIC)


@lru_cache(maxsize=1024)
def zone_of(text: str) -> Zone:
    address = ip_address(text)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if address.is_loopback or address.is_unspecified:
        return Zone.LOOPBACK
    if isinstance(address, IPv6Address):
        if address.is_site_local or address in _LOCAL_NAT64:
            return Zone.PRIVATE
        wraps = any(address in network for network in _WRAPS_IPV4)
        address = IPv4Address(address.packed[-4:]) if wraps else address.sixtofour or address
    if address.is_link_local:
        return Zone.LINK_LOCAL
    if (address.is_global and not address.is_multicast) or any(address in each for each in _DOCUMENTATION):
        return Zone.PUBLIC
    return Zone.PRIVATE


def system_resolver(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


async def resolve(host: str, resolver: Resolver) -> list[str]:
    try:
        return [str(ip_address(host))]
    except ValueError:
        pass
    try:
        addresses = list(dict.fromkeys(await asyncio.to_thread(resolver, host)))
    except (OSError, UnicodeError):
        addresses = []
    if not addresses:
        raise NotConnectedError(f"The host name {host} cannot be resolved.")
    return addresses


def evident_addresses(url: httpx.URL) -> list[str]:
    """Returns the address of a host that needs no DNS look-up: localhost, or an IP address in any notation.

    Returns an empty list for any other host.
    """
    host = url.raw_host.decode().lower().rstrip(".")
    if host.rpartition(".")[2] == "localhost":
        return ["127.0.0.1"]
    with suppress(ValueError):
        return [str(ip_address(host))]
    with suppress(OSError):
        return [socket.inet_ntoa(socket.inet_aton(host))]
    return []


def zones_of(addresses: Sequence[str]) -> list[Zone]:
    """Returns each address's zone. A name that the proxy resolves has no addresses, and counts as public."""
    return [zone_of(each) for each in addresses] or [Zone.PUBLIC]


def guard(
    url: httpx.URL, addresses: Sequence[str], source: Zone, *, secret: bool, remote_proxy: bool = False
) -> None:
    """Raises UnsafeRequestError if a document from the zone `source` may not reach one of `addresses`.

    It also raises if the request carries a `secret` that would cross the network over plain HTTP.
    """
    for zone in zones_of(addresses):
        if not source.may_reach(zone):
            raise UnsafeRequestError(
                f"{shown(url)} is at a {zone.value} address, and the document that names it is not known"
                " to come from one. If you vouch for a descriptor, pass Skill.trusted(descriptor)."
            )
        if secret and url.scheme != "https" and (remote_proxy or zone is not Zone.LOOPBACK):
            raise UnsafeRequestError(f"Credentials are not sent over plain HTTP to {shown(url)}. Use HTTPS.")


@lru_cache(maxsize=256)
def parse_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if base and url.is_relative_url:
            url = base.join(url)
        usable = (
            url.scheme in ("http", "https")
            and url.host
            and _HOST.fullmatch(url.raw_host)
            and 0 <= (url.port or 0) < 2**16
        )
    except (httpx.InvalidURL, ValueError):
        raise UnsafeRequestError("A URL is malformed.") from None
    if len(url.raw_path) > MAX_URL_BYTES:
        raise UnsafeRequestError(f"A URL is over the limit of {MAX_URL_BYTES:,} bytes.")
    if url.userinfo:
        raise UnsafeRequestError(f"The URL of {shown(url)} holds a user name. Pass credentials as `auth`.")
    if not usable:
        raise UnsafeRequestError(f"{shown(url)!r} is not an http or https URL with a valid host and port.")
    return url


def origin(url: httpx.URL) -> tuple[str, bytes, int]:
    return url.scheme, url.raw_host, url.port or (443 if url.scheme == "https" else 80)


def shown(url: httpx.URL) -> str:
    """Returns the URL for messages, without the user info, query and fragment, which may hold secrets."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))[:300]


def path_segment(text: str) -> str:
    return text.replace(".", "%2E") if text in (".", "..") else quote(text, safe="")


def below(url: httpx.URL, path: str) -> httpx.URL:
    """Appends `path`, which must already be percent-encoded, to the path of `url`."""
    head, mark, query = url.raw_path.partition(b"?")
    return url.copy_with(raw_path=head.removesuffix(b"/") + path.encode() + mark + query)
