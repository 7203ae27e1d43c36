"""Finds out which of the protocol's rules a provider breaks."""

import asyncio
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Unpack

import httpx

from skill_sharing import jsontext
from skill_sharing.client.addresses import Zone, parse_url, shown
from skill_sharing.client.connections import ClientOptions, Reply
from skill_sharing.client.discovery import index_url, named_url
from skill_sharing.client.endpoint import execution_url, invocation_request, needs_auth
from skill_sharing.client.execution import UNDER_WAY, Execution
from skill_sharing.client.found import Skill
from skill_sharing.client.http import GET_SECONDS, Auth, Credentials, Http, same_origin_redirects
from skill_sharing.client.invocation import DEFAULT_CALLER, default_seconds
from skill_sharing.client.replies import error_in, raise_for_status, read_json
from skill_sharing.client.retry import Deadline
from skill_sharing.compatibility import declared_version, is_newer, require_compatible
from skill_sharing.contract import check_inputs, check_output
from skill_sharing.errors import BY_STATUS, SkillNotFoundError, SkillSharingError, ValidationError
from skill_sharing.generated.models import (
    ErrorResponse,
    InvocationResponse,
    SkillDescriptor,
    SkillIndex,
    SkillIndexEntry,
)
from skill_sharing.sandbox import Sandbox, UnusableSchemaError
from skill_sharing.validator import CAPABILITY_TYPES, receive, repeated_ids

RULES = {
    "index-served": "The well-known address answers with JSON.",
    "index-media-type": "The index is served as application/json.",
    "version-compatible": "Each document declares a major version that we speak.",
    "index-valid": "The index is a valid SkillIndex.",
    "ids-distinct": "No two entries have the same id.",
    "private-hidden": "A stranger sees no private skill.",
    "public-listed": "A stranger sees every skill that is not private.",
    "type-filter": "A type filter returns exactly the matching entries.",
    "descriptor-served": "Each descriptor_url answers with JSON.",
    "descriptor-valid": "Each descriptor is a valid SkillDescriptor.",
    "descriptor-matches": "Each entry agrees with its descriptor.",
    "schemas-usable": "The schemas of inputs and outputs are valid and self-contained.",
    "auth-enforced": "A skill that needs authentication refuses a stranger.",
    "error-format": "A refusal is an ErrorResponse whose code fits its HTTP status.",
    "invocation-accepted": "A valid request gets 202 and accepted, or a final reply.",
    "execution-ends": "The status and result URLs lead to a valid final reply.",
    "output-matches": "The output satisfies the descriptor's schema.",
    "execution-private": "A stranger cannot read an authenticated execution.",
    "unknown-execution": "An execution that does not exist gets 404.",
}

_ENTRY_FIELDS = ("id", "capability_type", "access", "version")
_BAD_INPUTS = (400, 422)


@dataclass
class Report:
    problems: dict[str, list[str]] = field(default_factory=dict)
    """Maps each rule that was tested to its problems. A rule that was skipped has no key."""

    @property
    def conforms(self) -> bool:
        return not any(self.problems.values())

    def verdict(self, rule: str) -> str:
        return "skipped" if rule not in self.problems else "broken" if self.problems[rule] else "kept"

    def expect(self, rule: str, holds: bool, problem: str) -> None:
        self.problems.setdefault(rule, []).extend([] if holds else [problem])

    @contextmanager
    def trying(
        self, rule: str, subject: str, credentials: Credentials, *, counts: bool = True
    ) -> Iterator[None]:
        """Records an SDK error or a timeout in the block as breaking `rule`, and skips the dependent checks.

        If `counts` is true, a block that finishes without an error marks the rule as tested and kept.
        """
        if counts:
            self.problems.setdefault(rule, [])
        try:
            with credentials.redacting():
                yield
        except SkillSharingError as error:
            self.expect(rule, False, f"{subject}: {error}")
            raise _DeadEndError from None
        except TimeoutError:
            self.expect(rule, False, f"{subject}: no answer in time.")
            raise _DeadEndError from None


class _DeadEndError(Exception):
    pass


async def check_provider(
    url: str,
    *,
    auth: Auth | None = None,
    invocations: Mapping[str, Mapping[str, Any]] | None = None,
    **options: Unpack[ClientOptions],
) -> Report:
    """Tests the provider at `url` against the protocol's rules.

    Only the skills in `invocations` are run. It maps each skill's id to its inputs.
    """
    http, sandbox = Http(**options), Sandbox()
    audit = _Audit(http, sandbox, index_url(named_url(url)), auth)
    try:
        with suppress(_DeadEndError):
            await audit.run(invocations or {})
    finally:
        sandbox.close()
        await http.aclose()
    return audit.report


class _Audit:
    def __init__(self, http: Http, sandbox: Sandbox, url: httpx.URL, auth: Auth | None) -> None:
        self.report = Report()
        self._http, self._sandbox, self._url = http, sandbox, url
        self._stranger, self._member = Credentials(None, url), Credentials(auth, url)

    async def run(self, invocations: Mapping[str, Mapping[str, Any]]) -> None:
        reply, entries = await self._index(self._stranger)
        for entry in entries.values():
            self.report.expect(
                "private-hidden", entry.access != "private", f"{entry.id} is listed for a stranger."
            )
        for wanted in CAPABILITY_TYPES:
            with suppress(_DeadEndError):
                await self._filter(wanted, entries)
        public = set(entries)
        if self._member.auth:
            entries |= (await self._index(self._member))[1]
            for entry in entries.values():
                listed = entry.id in public or entry.access == "private"
                self.report.expect("public-listed", listed, f"{entry.id} is {entry.access}, but hidden.")
        if unknown := invocations.keys() - entries.keys():
            raise SkillNotFoundError(f"The index lists no {', '.join(sorted(unknown))}.")
        for entry in entries.values():
            with suppress(_DeadEndError):
                skill = await self._descriptor(
                    entry, reply, self._stranger if entry.id in public else self._member
                )
                await self._schemas(skill.descriptor)
                with suppress(_DeadEndError):
                    await self._refusal(skill, invocations.get(entry.id))
                if entry.id in invocations:
                    await self._invoke(skill, invocations[entry.id])

    async def _get(self, url: httpx.URL, source: Zone, credentials: Credentials) -> tuple[Reply, Any]:
        reply = await self._http.get(url, source, credentials)
        raise_for_status(reply)
        return reply, read_json(reply)

    def _version(self, document: Any, subject: str) -> None:
        if version := declared_version(document):
            with self.report.trying("version-compatible", subject, self._member):
                require_compatible(version)

    async def _index(self, credentials: Credentials) -> tuple[Reply, dict[str, SkillIndexEntry]]:
        with self.report.trying("index-served", "The index", credentials):
            reply, document = await self._get(self._url, Zone.CALLER, credentials)
        media_type = jsontext.essence(reply.headers.get("content-type", "nothing"))
        self.report.expect(
            "index-media-type", media_type == "application/json", f"It is served as {media_type}."
        )
        self._version(document, "The index")
        listed = _listed(document)
        repeats = list(repeated_ids(listed))
        self.report.expect("ids-distinct", not repeats, " ".join(map(str, repeats)))
        with suppress(_DeadEndError), self.report.trying("index-valid", "The index", credentials):
            try:
                receive(document, SkillIndex)
            except ValidationError as error:
                if others := [each for each in error.violations if each not in repeats]:
                    raise ValidationError.of("It is not a valid SkillIndex.", others) from None
        entries: dict[str, SkillIndexEntry] = {}
        for value in listed:
            with suppress(ValidationError):
                entry = receive(value, SkillIndexEntry, lenient=True)
                entries.setdefault(entry.id, entry)
        return reply, entries

    async def _filter(self, wanted: str, entries: Mapping[str, SkillIndexEntry]) -> None:
        subject = f"?type={wanted}"
        with self.report.trying("type-filter", subject, self._stranger):
            _, document = await self._get(
                self._url.copy_set_param("type", wanted), Zone.CALLER, self._stranger
            )
        got = [each for each in _listed(document) if isinstance(each, dict)]
        for each in got:
            name = each.get("id")
            self.report.expect(
                "private-hidden", each.get("access") != "private", f"{subject} uncovers {name}."
            )
            self.report.expect(
                "type-filter", each.get("capability_type") == wanted, f"{subject} returns {name}."
            )
        ids = {str(each.get("id")) for each in got}
        for entry in entries.values():
            complete = entry.capability_type != wanted or entry.id in ids
            self.report.expect("type-filter", complete, f"{subject} leaves out {entry.id}.")

    async def _descriptor(self, entry: SkillIndexEntry, index: Reply, credentials: Credentials) -> Skill:
        with self.report.trying("descriptor-served", entry.id, credentials):
            url = parse_url(entry.descriptor_url, index.url)
            reply, document = await self._get(url, index.zone, credentials)
        self._version(document, entry.id)
        with self.report.trying("descriptor-valid", entry.id, credentials):
            descriptor = receive(document, SkillDescriptor)
        for name in _ENTRY_FIELDS:
            listed, stated = getattr(entry, name), getattr(descriptor, name)
            problem = f"{entry.id}: {name} is {listed!r} in the index and {stated!r} in the descriptor."
            self.report.expect("descriptor-matches", listed == stated, problem)
        if descriptor.access == "private":
            with self.report.trying("private-hidden", entry.id, self._stranger):
                status = (await self._http.get(url, index.zone)).status
            self.report.expect("private-hidden", status >= 400, f"{shown(url)} is served to a stranger.")
        return Skill(descriptor, str(reply.url), reply.zone)

    async def _schemas(self, descriptor: SkillDescriptor) -> None:
        schemas = {f"input {each.name}": each.schema_ for each in descriptor.inputs}
        for name, schema in (schemas | {"output": descriptor.output.schema_}).items():
            problem = ""
            try:
                await self._sandbox.check(schema or {}, None, "")
            except UnusableSchemaError as error:
                problem = f"{descriptor.id}, {name}: {error}"
            self.report.expect("schemas-usable", not problem, problem)

    async def _refusal(self, skill: Skill, inputs: Mapping[str, Any] | None) -> None:
        """Checks that a skill which needs authentication refuses a request without credentials.

        The first request has no inputs, so that a server which wrongly accepts it has little to act on.
        """
        if not needs_auth(skill.descriptor):
            return
        name = skill.descriptor.id
        with self.report.trying("auth-enforced", name, self._stranger, counts=False):
            reply = await self._send(skill, {}, self._stranger)
            if reply.status in _BAD_INPUTS and inputs:
                reply = await self._send(skill, inputs, self._stranger)
        # A server may validate inputs before credentials, so rejecting empty inputs proves nothing.
        if reply.status not in _BAD_INPUTS or inputs is not None:
            refusals = (401, 403, 404) if skill.descriptor.access == "private" else (401, 403)
            problem = f"{name}: a stranger got HTTP {reply.status}."
            self.report.expect("auth-enforced", reply.status in refusals, problem)
        if reply.status >= 400:
            self._error_format(reply, name)

    def _error_format(self, reply: Reply, subject: str) -> None:
        with self.report.trying("error-format", subject, self._member):
            receive(read_json(reply), ErrorResponse, lenient=True)
        code, expected = error_in(reply).code, BY_STATUS.get(reply.status)
        fits = expected is None or code == expected.code
        self.report.expect("error-format", fits, f"{subject}: HTTP {reply.status} came with the code {code}.")

    async def _send(self, skill: Skill, inputs: Mapping[str, Any], credentials: Credentials) -> Reply:
        request = invocation_request(
            skill, {"caller": DEFAULT_CALLER, "skill_id": skill.descriptor.id, "inputs": inputs}
        )

        async def send(request: httpx.Request) -> Reply:
            return await self._http.send(request, await self._http.prepare(request, skill.zone, credentials))

        async with asyncio.timeout(GET_SECONDS):
            return await same_origin_redirects(request, send)

    async def _invoke(self, skill: Skill, inputs: Mapping[str, Any]) -> None:
        descriptor, name = skill.descriptor, skill.descriptor.id
        await check_inputs(descriptor.inputs, inputs, self._sandbox.check)
        with self.report.trying("invocation-accepted", name, self._member):
            auth = self._member.auth if needs_auth(descriptor) else None
            credentials = Credentials(
                auth, skill.resolve(descriptor.endpoint.url), descriptor.auth, self._member.secrets
            )
            reply = await self._send(skill, inputs, credentials)
            raise_for_status(reply)
            first = receive(
                read_json(reply), InvocationResponse, lenient=is_newer(descriptor.protocol.version)
            )
        proper = first.status not in UNDER_WAY or (reply.status, first.status) == (202, "accepted")
        self.report.expect(
            "invocation-accepted", proper, f"{name}: the reply was {reply.status} and {first.status}."
        )
        with self.report.trying("execution-ends", name, credentials):
            async with asyncio.timeout(default_seconds(descriptor)) as clock:
                deadline = Deadline(clock.when() or 0)
                execution = Execution(self._http, skill, credentials, deadline, self._sandbox.check)
                execution.execution_id, execution.response = first.execution_id, first
                final = await execution.wait()
        await self._lookups(skill, final.execution_id, credentials)
        if final.status == "completed":
            with self.report.trying("output-matches", name, credentials):
                await check_output(descriptor.output, execution.output, self._sandbox.check)

    async def _lookups(self, skill: Skill, execution_id: str, credentials: Credentials) -> None:
        endpoint, name = skill.descriptor.endpoint, skill.descriptor.id
        for template in filter(None, (endpoint.status_url, endpoint.result_url)):
            with suppress(_DeadEndError):
                if credentials.auth:
                    with self.report.trying("execution-private", name, credentials):
                        reply = await self._http.get(execution_url(skill, template, execution_id), skill.zone)
                    self.report.expect(
                        "execution-private", reply.status >= 400, f"{name}: a stranger can read {template}."
                    )
                with self.report.trying("unknown-execution", name, credentials):
                    url = execution_url(skill, template, secrets.token_hex(16))
                    reply = await self._http.get(url, skill.zone, credentials)
                self.report.expect(
                    "unknown-execution", reply.status == 404, f"{name}: {template} gave {reply.status}."
                )


def _listed(index: Any) -> list[Any]:
    match index:
        case {"skills": list(entries)}:
            return entries
    return []
