"""The values that discovery returns: skills, references to them, and failures."""

from dataclasses import dataclass, field
from typing import Any, Self

import httpx

from skill_sharing.client.addresses import Zone, parse_url
from skill_sharing.client.http import Credentials
from skill_sharing.errors import (
    SkillNotFoundError,
    SkillSharingError,
    ValidationError,
)
from skill_sharing.generated.models import SkillDescriptor, SkillIndexEntry
from skill_sharing.validator import parse


@dataclass(frozen=True)
class Skill:
    """A descriptor and where it came from. Its `zone` limits the addresses that its URLs may reach."""

    descriptor: SkillDescriptor
    url: str | None = None
    zone: Zone = Zone.PUBLIC

    @classmethod
    def trusted(cls, descriptor: Any) -> Self:
        """Makes a Skill from a descriptor that you trust, so that its URLs may reach any address."""
        return cls(parse(descriptor), zone=Zone.CALLER)

    def resolve(self, url: str) -> httpx.URL:
        """Resolves a URL from the descriptor, which may be relative to the descriptor's own URL."""
        return parse_url(url, parse_url(self.url) if self.url else None)

    def entry(self) -> SkillIndexEntry:
        fields = self.descriptor.model_dump(include=set(SkillIndexEntry.model_fields))
        return SkillIndexEntry.model_validate(fields | {"descriptor_url": self.url})


@dataclass(frozen=True)
class Reference:
    """An entry of an index or a registry, with an absolute `descriptor_url`."""

    entry: SkillIndexEntry
    zone: Zone
    credentials: Credentials = field(repr=False, compare=False)


@dataclass(frozen=True)
class Failure:
    """A listed skill that cannot be used. `entry` is None if the entry itself is invalid."""

    skill_id: str | None
    error: SkillSharingError
    entry: SkillIndexEntry | None = None


@dataclass(frozen=True)
class Discovery:
    references: list[Reference] = field(default_factory=list)
    skills: list[Skill] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def skill(self, skill_id: str) -> Skill:
        """Returns the skill with this id.

        Raises the error that made the skill unusable, SkillNotFoundError if it is not listed, or
        ValidationError if several providers offer it.
        """
        found = [skill for skill in self.skills if skill.descriptor.id == skill_id]
        if len(found) > 1:
            raise ValidationError(f"{len(found)} providers offer {skill_id!r}. Choose one from `skills`.")
        if found:
            return found[0]
        reasons = (failure.error for failure in self.failures if failure.skill_id == skill_id)
        raise next(reasons, SkillNotFoundError(f"No skill with the id {skill_id!r} was found."))
