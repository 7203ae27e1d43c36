import asyncio
import json

import pytest

from skill_sharing import ApiKey
from skill_sharing.conformance import RULES, check_provider
from skill_sharing.server import ApiKeys, Provider
from tests.sdk.support import HTML, WELL_KNOWN, descriptor, entry, error, index, parameter, state
from tests.support import PROJECT

ENTRY = entry("/skill", access="restricted")
REFUSED = (401, error("AUTH_REQUIRED"))
HIDDEN = entry("/hidden", id="hidden", access="private")


def skill(**fields):
    return descriptor("", **{"auth": {"type": "api_key"}, "access": "restricted"} | fields)


def listing(*entries, **options):
    return lambda seen: index(
        *(each for each in entries if seen.query.get("type", "api") == "api"), **options
    )


def guarded(reply, stranger=REFUSED):
    def answer(seen):
        chosen = reply if seen.headers["X-API-Key"] else stranger
        return chosen(seen) if callable(chosen) else chosen

    return answer


SOUND = {
    WELL_KNOWN: listing(ENTRY),
    "/skill": skill(),
    "/hidden": descriptor("", id="hidden", access="private"),
    "/run": guarded((202, state("accepted"))),
    "/status/e1": guarded(state("completed")),
    "/result/e1": guarded(state("completed", output=1)),
}
FAULTS = [
    ("index-served", WELL_KNOWN, (200, *HTML)),
    (
        "index-media-type",
        WELL_KNOWN,
        lambda seen: (200, listing(ENTRY)(seen), {"Content-Type": "text/plain"}),
    ),
    ("version-compatible", "/skill", skill(protocol={"version": "2.0.0"})),
    ("index-valid", WELL_KNOWN, lambda seen: listing(ENTRY)(seen) | {"extra": 1}),
    ("ids-distinct", WELL_KNOWN, listing(ENTRY, ENTRY)),
    ("private-hidden", WELL_KNOWN, listing(ENTRY, HIDDEN)),
    ("private-hidden", WELL_KNOWN, lambda seen: listing(ENTRY, *[HIDDEN] * bool(seen.query))(seen)),
    ("private-hidden", WELL_KNOWN, guarded(listing(ENTRY, HIDDEN), listing(ENTRY))),
    ("public-listed", WELL_KNOWN, guarded(listing(ENTRY), listing())),
    ("type-filter", WELL_KNOWN, index(ENTRY)),
    ("type-filter", WELL_KNOWN, lambda seen: index() if seen.query else index(ENTRY)),
    ("descriptor-served", "/skill", (404, b"")),
    ("descriptor-valid", "/skill", skill(version="1")),
    ("descriptor-matches", "/skill", skill(capability_type="task")),
    ("schemas-usable", "/skill", skill(inputs=[parameter("a", required=False, schema={"type": "text"})])),
    ("auth-enforced", "/run", (202, state("accepted"))),
    ("error-format", "/run", guarded((202, state("accepted")), (401, {"detail": "No."}))),
    ("error-format", "/run", guarded((202, state("accepted")), (401, error("UNAUTHORIZED")))),
    ("invocation-accepted", "/run", guarded((200, state("accepted")))),
    ("execution-ends", "/status/e1", guarded(state("done"))),
    (
        "output-matches",
        "/skill",
        skill(output={"content_type": "application/json", "schema": {"type": "string"}}),
    ),
    ("execution-private", "/result/e1", state("completed", output=1)),
    ("unknown-execution", "/skill", skill(endpoint={"result_url": "/always?id={execution_id}"})),
]


def check(minimal, changes, **options):
    for path, reply in (SOUND | {"/always": SOUND["/result/e1"]} | changes).items():
        minimal.on(path, reply)
    return asyncio.run(check_provider(minimal.url, auth=ApiKey("s3cret"), **options))


def test_a_sound_provider_keeps_every_rule(minimal):
    report = check(minimal, {}, invocations={"echo": {}})
    assert {rule: report.verdict(rule) for rule in RULES} == dict.fromkeys(RULES, "kept")


@pytest.mark.parametrize(("rule", "path", "reply"), FAULTS)
def test_each_fault_breaks_its_rule_alone(minimal, rule, path, reply):
    report = check(minimal, {path: reply}, invocations={"echo": {}})
    assert [each for each in RULES if report.verdict(each) == "broken"] == [rule]


def test_every_rule_has_a_fault_here_and_a_row_in_the_reference():
    page = (PROJECT / "docs/en/develop/reference/sdk.md").read_text(encoding="utf-8")
    assert {rule for rule, *_ in FAULTS} == RULES.keys()
    assert all(f"| `{rule}` | {statement.removesuffix('.')} |" in page for rule, statement in RULES.items())


def test_a_server_that_checks_inputs_first_is_not_taken_to_check_credentials(minimal):
    def run(seen):
        return (
            state("completed", output=1)
            if json.loads(seen.body)["inputs"]
            else (400, error("VALIDATION_ERROR"))
        )

    changes = {"/skill": skill(inputs=[parameter("a")]), "/run": run}
    assert check(minimal, changes).verdict("auth-enforced") == "skipped"
    assert check(minimal, changes, invocations={"echo": {"a": ""}}).verdict("auth-enforced") == "broken"


def test_our_provider_conforms_and_only_the_named_skill_runs(serve, command):
    app, ran = Provider("Test", database=":memory:", auth=ApiKeys({"shop": "s3cret"})), []
    app.skill("open", access="public")(lambda: ran.append("open"))
    app.skill("hidden", access="private", type="task")(lambda: ran.append("hidden"))
    done = command("conformance", serve(app), "--invoke", "hidden", "{}", "--format", "json", key="s3cret")
    assert (done.exit_code, ran) == (0, ["hidden"])
    assert {each["verdict"] for each in json.loads(done.stdout)["rules"]} == {"kept"}
