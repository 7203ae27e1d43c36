import asyncio
import threading

import pytest

from skill_sharing import (
    ApiKey,
    AsyncDiscoveryClient,
    InvalidReplyError,
    SkillNotFoundError,
    ValidationError,
)
from tests.sdk.support import HTML, WELL_KNOWN, descriptor, entry, index


def ids(found):
    return [skill.descriptor.id for skill in found.skills]


def publish(server, skill_id, **fields):
    return entry(
        server.on(f"/{skill_id}", descriptor(server.url, id=skill_id, **fields)), id=skill_id, **fields
    )


@pytest.mark.parametrize("path", ["", "/", WELL_KNOWN, "/skill", "/mounted", "/index.json"])
def test_each_way_to_name_a_provider(minimal, discovery, path):
    for place in (WELL_KNOWN, "/mounted" + WELL_KNOWN, "/index.json"):
        minimal.on(place, index(entry(minimal.skill())))
    assert ids(discovery.discover(minimal.url + path)) == ["echo"]
    assert ids(discovery.discover(minimal.url.removeprefix("http://") + path, type="task")) == []


def test_a_missing_descriptor_is_not_answered_with_the_whole_index(minimal, discovery):
    minimal.on(WELL_KNOWN, index(entry(minimal.skill())))
    with pytest.raises(SkillNotFoundError):
        discovery.discover(minimal.url + "/typo")


def test_the_filter_is_sent_and_holds_where_the_server_ignores_it(minimal, discovery):
    minimal.on(WELL_KNOWN, index(publish(minimal, "a"), publish(minimal, "b", capability_type="task")))
    assert ids(discovery.discover(minimal.url, type="task")) == ["b"]
    assert minimal.seen[0].query == {"type": "task"}
    with pytest.raises(ValidationError, match="plugin, api"):
        discovery.discover(minimal.url, type="tasks")


def test_bad_skills_do_not_hide_the_good_ones(minimal, discovery):
    bad = [
        entry(minimal.url + "/gone", id="gone"),
        entry(minimal.on("/html", (200, *HTML)), id="html"),
        entry(minimal.on("/new", descriptor("", protocol={"version": "2.0.0"})), id="new"),
        entry(minimal.on("/invalid", {}), id="invalid"),
        entry(minimal.skill(), id="impostor"),
        entry("ftp://example.com/a", id="ftp"),
        entry("http://[", id="malformed"),
        entry("x", id="entry", access=5),
        None,
    ]
    minimal.on(WELL_KNOWN, index(publish(minimal, "a"), *bad, publish(minimal, "a"), publish(minimal, "b")))
    found = discovery.discover(minimal.url)
    assert ids(found) == ["a", "b"]
    assert {each.skill_id: each.error.code for each in found.failures} == {
        "gone": "SKILL_NOT_FOUND",
        "new": "VERSION_INCOMPATIBLE",
    } | dict.fromkeys(
        ["html", "invalid", "impostor", "ftp", "malformed", "entry", None, "a"], "VALIDATION_ERROR"
    )
    with pytest.raises(InvalidReplyError):
        found.skill("html")


def test_descriptors_are_fetched_concurrently(minimal):
    all_asked = threading.Barrier(8, timeout=10)

    def answer(seen):
        all_asked.wait()
        return descriptor("", id=seen.path[1:])

    minimal.on(WELL_KNOWN, index(*(entry(minimal.on(f"/{n}", answer), id=n) for n in "abcdefgh")))

    async def discover():
        async with AsyncDiscoveryClient() as client:
            return await client.discover(minimal.url)

    assert ids(asyncio.run(discover())) == list("abcdefgh")


def test_references_can_be_fetched_later_and_may_be_relative(minimal, discovery):
    minimal.on(WELL_KNOWN, index(entry("/skill")))
    (reference,) = discovery.discover(minimal.url, descriptors=False).references
    assert len(minimal.seen) == 1
    assert minimal.skill() == discovery.fetch(reference).url


def test_etags_are_kept_apart_for_each_caller(minimal, discovery):
    def answer(seen):
        listed = [entry("/skill")] if seen.headers["X-API-Key"] else []
        return (
            (304, b"") if seen.headers["If-None-Match"] == '"1"' else (200, index(*listed), {"ETag": '"1"'})
        )

    minimal.on(WELL_KNOWN, answer)
    key = ApiKey("s3cret")
    found = [discovery.discover(minimal.url, auth=auth, descriptors=False) for auth in (key, key, None, None)]
    assert [len(each.references) for each in found] == [1, 1, 0, 0]
    assert [each.headers["If-None-Match"] for each in minimal.seen] == [None, '"1"', None, '"1"']


def test_every_page_of_a_registry_is_read(minimal, elsewhere, discovery):
    a, b = publish(minimal, "a"), publish(minimal, "b")
    pages = {"1": {"skills": [a], "next": "?page=2"}, "2": {"skills": [a, b, publish(elsewhere, "a")]}}
    minimal.on("/v1/skills", lambda seen: pages[seen.query.get("page", "1")])
    found = discovery.search(minimal.url + "/v1/")
    assert ids(found) == ["a", "b", "a"]
    with pytest.raises(ValidationError, match="2 providers"):
        found.skill("a")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"skills": [], "next": "/skills"}, "circle"),
        (lambda seen: {"skills": [], "next": f"?n={int(seen.query.get('n', 0)) + 1}"}, "over the limit"),
        ({"items": []}, "not a list of skills"),
        ({"skills": [], "next": 2}, "not a URL"),
    ],
)
def test_a_registry_that_never_ends(minimal, discovery, monkeypatch, reply, cause):
    monkeypatch.setattr("skill_sharing.client.discovery.MAX_PAGES", 5)
    minimal.on("/skills", reply)
    with pytest.raises(InvalidReplyError, match=cause):
        discovery.search(minimal.url)


def test_a_brief_fault_is_retried(minimal, discovery):
    minimal.on(WELL_KNOWN, (502, *HTML), index(entry(minimal.skill())))
    assert ids(discovery.discover(minimal.url)) == ["echo"]
