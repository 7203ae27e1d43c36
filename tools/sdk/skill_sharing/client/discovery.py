"""Finds skills by the well-known address, by a direct URL, or through a registry."""

import asyncio
import math
import re
from dataclasses import dataclass, field
from typing import Any, Unpack

import httpx

from skill_sharing.client.addresses import Zone, below, parse_url, shown
from skill_sharing.client.connections import ClientOptions, Reply
from skill_sharing.client.documents import Documents
from skill_sharing.client.found import Discovery, Failure, Reference, Skill
from skill_sharing.client.http import AsyncClient, Auth, Credentials
from skill_sharing.client.replies import read_json
from skill_sharing.compatibility import declared_version, is_newer
from skill_sharing.errors import (
    InvalidReplyError,
    InvocationTimeoutError,
    SkillNotFoundError,
    SkillSharingError,
    ValidationError,
)
from skill_sharing.generated.models import CapabilityType, SkillDescriptor, SkillIndex, SkillIndexEntry
from skill_sharing.validator import CAPABILITY_TYPES, receive
from skill_sharing.violations import Violation

WELL_KNOWN = "/.well-known/skill-sharing"
CONCURRENT_FETCHES = 16
DISCOVERY_SECONDS = 300
MAX_DESCRIPTOR_BYTES = 2**20
MAX_INDEX_ENTRIES = 10_000
MAX_REGISTRY_ENTRIES = 100_000
MAX_PAGES = 10_000
MAX_LISTING_BYTES = 64 * 2**20

_LOOPBACK_HOST = re.compile(r"(localhost|127\.[0-9.]+|\[::1\])(:|/|$)", re.IGNORECASE)


class AsyncDiscoveryClient(AsyncClient):
    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        super().__init__(**options)
        self._documents = Documents(self._http, self._http.reconnect_seconds)

    async def discover(
        self,
        url: str,
        *,
        type: CapabilityType | None = None,
        auth: Auth | None = None,
        descriptors: bool = True,
    ) -> Discovery:
        """Finds the skills at `url`, which is a provider's address, its index's URL or a descriptor's URL."""
        credentials = Credentials(auth, named_url(url))
        with credentials.redacting():
            reply, document = await self._find_document(credentials, _checked(type))
            if _is_descriptor(document):
                skill = _skill_in(reply)
                if type in (None, skill.descriptor.capability_type):
                    return Discovery([Reference(skill.entry(), reply.zone, credentials)], [skill])
                return Discovery()
            # The entries are read one by one, so that a bad one does not hide the others.
            entries = document.get("skills") if isinstance(document, dict) else None
            receive(document | {"skills": []} if isinstance(entries, list) else document, SkillIndex)
        listing = _Listing(
            credentials, type, lenient=is_newer(declared_version(document) or ""), is_index=True
        )
        await listing.add(document["skills"], reply)
        return await self._with_descriptors(listing) if descriptors else listing.found

    async def search(
        self,
        url: str,
        *,
        type: CapabilityType | None = None,
        auth: Auth | None = None,
        descriptors: bool = True,
    ) -> Discovery:
        """Finds the skills that the registry at `url` lists, across all its pages."""
        credentials = Credentials(auth, named_url(url))
        # A registry declares no protocol version and may list providers of any minor version, so unknown
        # fields are ignored.
        listing = _Listing(credentials, _checked(type), lenient=True, is_index=False)
        try:
            async with asyncio.timeout(DISCOVERY_SECONDS):
                await self._read_pages(_filtered(below(credentials.home, "/skills"), type), listing)
        except TimeoutError:
            raise InvocationTimeoutError(f"The registry's pages took over {DISCOVERY_SECONDS} s.") from None
        return await self._with_descriptors(listing) if descriptors else listing.found

    async def fetch(self, source: str | Reference, *, auth: Auth | None = None) -> Skill:
        """Fetches a descriptor, given its URL or a reference from `discover` or `search`."""
        if isinstance(source, str):
            url = named_url(source)
            return await fetch_skill(self._documents, url, Zone.CALLER, Credentials(auth, url))
        credentials = Credentials(auth, source.credentials.home) if auth else source.credentials
        skill = await fetch_skill(
            self._documents, parse_url(source.entry.descriptor_url), source.zone, credentials
        )
        if skill.descriptor.id != source.entry.id:
            message = f"Expected the id that was listed, {source.entry.id!r}, found {skill.descriptor.id!r}."
            violation = Violation("/id", message, source.entry.id, skill.descriptor.id)
            raise ValidationError.of("The descriptor is another skill's.", [violation])
        return skill

    async def _find_document(
        self, credentials: Credentials, type: CapabilityType | None
    ) -> tuple[Reply, Any]:
        url = credentials.home
        tried: tuple[str, ...] = ()
        if url.path != "/" and not url.path.rstrip("/").endswith(WELL_KNOWN):
            try:
                reply = await self._documents.get(url, Zone.CALLER, credentials)
                document = read_json(reply)
                if isinstance(document, dict) and document.keys() & {"protocol", "endpoint", "skills"}:
                    return reply, document
            except (SkillNotFoundError, InvalidReplyError) as error:
                tried = error.not_found_at  # A provider may be mounted under this path.
        try:
            reply = await self._documents.get(_filtered(index_url(url), type), Zone.CALLER, credentials)
        except SkillNotFoundError as error:
            error.not_found_at = (*tried, *error.not_found_at)
            raise
        return reply, read_json(reply)

    async def _read_pages(self, url: httpx.URL, listing: "_Listing") -> None:
        source, size, seen = Zone.CALLER, 0, set()
        while True:
            seen.add(url)
            reply = await self._documents.get(url, source, listing.credentials)
            match read_json(reply):
                case {"skills": list(entries), "next": str(following)} if following:
                    await listing.add(entries, reply)
                case {"next": following} if following:
                    raise InvalidReplyError(
                        f"The `next` of {shown(url)} is not a URL beside a list of skills."
                    )
                case {"skills": list(entries)} | list(entries):
                    return await listing.add(entries, reply)
                case _:
                    raise InvalidReplyError(f"The reply from {shown(url)} is not a list of skills.")
            url, source, size = parse_url(following, reply.url), reply.zone, size + len(reply.body)
            if url in seen:
                raise InvalidReplyError(f"The pages of {shown(url)} lead round in a circle.")
            if len(seen) >= MAX_PAGES or size > MAX_LISTING_BYTES:
                limit = f"{MAX_PAGES:,} pages or {MAX_LISTING_BYTES:,} bytes"
                raise InvalidReplyError(f"The registry's list is over the limit of {limit}.")

    async def _with_descriptors(self, listing: "_Listing") -> Discovery:
        found = listing.found
        outcomes: dict[int, Skill | SkillSharingError] = {}
        waiting = enumerate(found.references)

        async def work() -> None:
            for place, reference in waiting:
                try:
                    outcomes[place] = await self.fetch(reference)
                except SkillSharingError as error:
                    outcomes[place] = error

        try:
            async with asyncio.timeout(DISCOVERY_SECONDS):
                await asyncio.gather(*(work() for _ in range(CONCURRENT_FETCHES)))
        except TimeoutError:
            pass
        late = InvocationTimeoutError(f"The descriptor was not fetched within {DISCOVERY_SECONDS} s.")
        for place, reference in enumerate(found.references):
            outcome = outcomes.get(place, late)
            if not isinstance(outcome, Skill):
                found.failures.append(Failure(reference.entry.id, outcome, reference.entry))
            elif listing.type in (None, outcome.descriptor.capability_type):
                found.skills.append(outcome)
        return found


@dataclass
class _Listing:
    credentials: Credentials
    type: CapabilityType | None
    lenient: bool
    is_index: bool
    found: Discovery = field(default_factory=Discovery)
    _count: int = 0
    _seen: set[tuple[str, str]] = field(default_factory=set)

    async def add(self, entries: list[Any], reply: Reply) -> None:
        limit = MAX_INDEX_ENTRIES if self.is_index else MAX_REGISTRY_ENTRIES
        self._count += len(entries)
        if self._count > limit:
            raise InvalidReplyError(f"The list at {shown(reply.url)} is over the limit of {limit:,} entries.")
        for value in entries:
            await asyncio.sleep(0)  # Yield, so that a long list does not block a registry's server.
            try:
                with self.credentials.redacting():
                    self._add(receive(value, SkillIndexEntry, lenient=self.lenient), reply)
            except SkillSharingError as error:
                skill_id = value.get("id") if isinstance(value, dict) else None
                self.found.failures.append(Failure(skill_id if isinstance(skill_id, str) else None, error))

    def _add(self, entry: SkillIndexEntry, reply: Reply) -> None:
        if self.type not in (None, entry.capability_type):
            return
        entry.descriptor_url = str(parse_url(entry.descriptor_url, reply.url))
        key = (entry.id, "" if self.is_index else entry.descriptor_url)
        if key not in self._seen:
            self._seen.add(key)
            self.found.references.append(Reference(entry, reply.zone, self.credentials))
        elif self.is_index:
            violation = Violation("/id", "An earlier entry has the same id.", "a distinct id", entry.id)
            raise ValidationError.of("The index has a duplicate id.", [violation])


async def fetch_skill(
    documents: Documents, url: httpx.URL, source: Zone, credentials: Credentials, until: float = math.inf
) -> Skill:
    with credentials.redacting():
        return _skill_in(await documents.get(url, source, credentials, until))


def _skill_in(reply: Reply) -> Skill:
    if len(reply.body) > MAX_DESCRIPTOR_BYTES:
        limit = f"{MAX_DESCRIPTOR_BYTES:,} bytes"
        raise InvalidReplyError(f"The descriptor at {shown(reply.url)} is over the limit of {limit}.")
    return Skill(receive(read_json(reply), SkillDescriptor), str(reply.url), reply.zone)


def named_url(text: str) -> httpx.URL:
    """Parses a URL that a person typed. Without a scheme it means HTTPS, or HTTP on loopback."""
    text = text.strip()
    if "://" not in text:
        text = ("http://" if _LOOPBACK_HOST.match(text) else "https://") + text
    return parse_url(text)


def index_url(provider: httpx.URL) -> httpx.URL:
    return provider if provider.path.rstrip("/").endswith(WELL_KNOWN) else below(provider, WELL_KNOWN)


def _checked(type: CapabilityType | None) -> CapabilityType | None:
    if type is not None and type not in CAPABILITY_TYPES:
        raise ValidationError(f"{type!r} is not a capability type. They are {', '.join(CAPABILITY_TYPES)}.")
    return type


def _filtered(url: httpx.URL, type: CapabilityType | None) -> httpx.URL:
    return url.copy_set_param("type", type) if type else url


def _is_descriptor(document: Any) -> bool:
    return (
        isinstance(document, dict) and "skills" not in document and bool(document.keys() & {"id", "endpoint"})
    )
