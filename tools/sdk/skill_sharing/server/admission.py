"""Decides who may see and run a skill, and which error the other callers get."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote

from starlette.requests import Request

from skill_sharing.errors import AuthRequiredError, PermissionDeniedError, SkillNotFoundError
from skill_sharing.server.access import CustomScheme, Identity, Scheme
from skill_sharing.server.service import Refusal
from skill_sharing.server.skills import HostedSkill, granted_scopes


class Admission:
    """Checks a request's credentials against all the authentication schemes of one provider."""

    def __init__(self, provider_name: str) -> None:
        self._realm = quote(provider_name, safe=" !#$&'()*+,/:;=?@[]")
        self._schemes: list[Scheme] = []
        # These are the custom schemes that guard no private skill. They can accept credentials in
        # `refuse_invalid`, but never cause its 401: a custom `verify` may expect only its own skill's
        # requests, and an `Authorization` header may belong to a gateway.
        self._witnesses: list[Scheme] = []

    def add(self, scheme: Scheme | None, *, hides: bool = False) -> None:
        """Registers a scheme for checking credentials. `hides` is true if it guards a private skill."""
        schemes = self._witnesses if isinstance(scheme, CustomScheme) and not hides else self._schemes
        if scheme and scheme not in schemes:
            schemes.append(scheme)

    async def may_see(self, skill: HostedSkill, request: Request) -> bool:
        """Whether the caller may know that the skill exists."""
        if skill.descriptor.access != "private":
            return True
        identity = await identify(skill.scheme, request)
        return identity is not None and skill.permits(identity)

    async def admit(self, skill: HostedSkill, request: Request) -> str | None:
        """Returns the caller's name, or None if the skill needs no authentication.

        Raises a 401 or a 403 if the caller may not run the skill.
        """
        if not skill.scheme:
            return None
        identity = await identify(skill.scheme, request)
        if not identity:
            raise self._unauthorized(skill.scheme, request)
        if not skill.permits(identity):
            details = {"required_scopes": list(skill.scopes), "granted_scopes": granted_scopes(identity)}
            raise PermissionDeniedError("These credentials may not use this skill.", details)
        return identity.name

    async def refuse_invalid(self, request: Request) -> None:
        """Raises a 401 if a header holds credentials that no scheme accepts, so the client renews them."""
        readers: dict[str, list[Scheme]] = defaultdict(list)
        for scheme in self._schemes:
            for header in scheme.headers_used(request):
                readers[header].append(scheme)
        for header, schemes in readers.items():
            if not (await _any_accepts(schemes, request) or await self._is_vouched_for(header, request)):
                raise self._unauthorized(schemes[0], request)

    async def not_found(self, request: Request) -> SkillNotFoundError:
        """Returns the same 404 for anything absent or hidden, so that a caller cannot tell the two apart."""
        await self.refuse_invalid(request)
        return SkillNotFoundError("Not Found")

    async def _is_vouched_for(self, header: str, request: Request) -> bool:
        for scheme in self._witnesses:
            with suppress(Exception):
                if header in scheme.headers_used(request) and await identify(scheme, request):
                    return True
        return False

    def _unauthorized(self, scheme: Scheme, request: Request) -> Refusal:
        details = {"required_auth_type": scheme.config["type"]}
        challenge = f'{scheme.challenge} realm="{self._realm}"'
        if header := scheme.config.get("header"):
            details["header"] = header
        if oauth2 := scheme.config.get("oauth2"):
            details["authorization_url"] = oauth2["authorization_url"]
            if scheme.headers_used(request):
                challenge += ', error="invalid_token"'
        error = AuthRequiredError("The credentials are missing or invalid.", details)
        return Refusal(error, 401, {"WWW-Authenticate": challenge})


async def identify(scheme: Scheme | None, request: Request) -> Identity | None:
    """Identifies the caller. The result is cached on the request, since many skills may share a scheme."""
    known: dict[Scheme | None, Identity | None] = request.scope.setdefault("skill_sharing.identities", {})
    if scheme not in known:
        known[scheme] = await scheme.identify(request) if scheme else None
    return known[scheme]


async def _any_accepts(schemes: Iterable[Scheme], request: Request) -> bool:
    for scheme in schemes:
        if await identify(scheme, request):
            return True
    return False
