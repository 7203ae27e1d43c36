import httpx
import pytest

from skill_sharing import RegistryResponse, parse
from skill_sharing.server import Provider, Registry
from tests.sdk.support import HTML, WELL_KNOWN, descriptor, entry, index, wait_until

BUSY = (503, b"", {"Retry-After": "3600"})


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False) as client:
        yield client


def listed(http, url):
    return [each.id for each in parse(http.get(url + "/skills").content, RegistryResponse).skills]


def test_from_a_registry_to_an_output(serve, discovery, client, http):
    apps = [Provider(name, database=":memory:") for name in "AB"]
    for number in range(12):
        apps[number % 2].skill(f"s{number}", type="task" if number < 5 else "api")(lambda: "done")
    url = serve(Registry([serve(app) for app in apps], database=":memory:"))
    wait_until(lambda: len(listed(http, url)) == 12)
    pages, following = [], url + "/skills?type=task&limit=2"
    while following:
        page = http.get(following).json()
        pages.append([each["id"] for each in page["skills"]])
        following = page.get("next")
    assert list(map(len, pages)) == [2, 2, 1] and {each for page in pages for each in page} == {
        f"s{n}" for n in range(5)
    }
    assert client.invoke(discovery.search(url, type="task").skill("s3")).output == "done"
    assert http.get(url + "/skills", params={"type": "' OR 1=1 --"}).json() == {"skills": []}
    assert http.get(url + "/skills", params={"after": "9" * 30}).json()["error"]["code"] == "VALIDATION_ERROR"


def test_only_valid_references_that_are_not_private_are_kept(minimal, elsewhere, serve, http):
    def skill(name, listed_as="public", **fields):
        return entry(minimal.on(f"/{name}", descriptor("", id=name, **fields)), id=name, access=listed_as)

    entries = [
        skill("private", "private"),
        skill("secretly-private", access="private"),
        skill("invalid", version="one"),
        skill("newer", protocol={"version": "2.0.0"}),
        skill("huge", description="a" * 20_000),
        skill("restricted", "restricted", access="restricted"),
    ]
    minimal.on(WELL_KNOWN, index(*entries))
    elsewhere.on(WELL_KNOWN, BUSY)
    url = serve(Registry([elsewhere.url, minimal.url, minimal.url + "/"], database=":memory:"))
    assert wait_until(lambda: listed(http, url)) == ["restricted"]


@pytest.mark.parametrize(
    ("path", "reply", "grace", "kept"),
    [
        (WELL_KNOWN, index(), 60, False),
        (WELL_KNOWN, (404, b""), 60, False),
        (WELL_KNOWN, index(entry("/skill", access="private")), 60, False),
        ("/skill", (404, b""), 60, False),
        ("/skill", descriptor("", access="private"), 60, False),
        ("/skill", descriptor("", name=5), 60, False),
        (WELL_KNOWN, BUSY, 60, True),
        (WELL_KNOWN, (200, *HTML), 60, True),
        (WELL_KNOWN, {"status": "maintenance"}, 60, True),
        ("/skill", BUSY, 60, True),
        ("/skill", lambda _: iter([]), 60, True),
        (WELL_KNOWN, BUSY, 0, False),
        ("/skill", BUSY, 0, False),
    ],
)
def test_what_is_withdrawn_is_dropped_and_what_is_briefly_unreachable_is_not(
    minimal, serve, http, path, reply, grace, kept
):
    minimal.on(WELL_KNOWN, index(entry(minimal.skill())))
    url = serve(Registry([minimal.url], database=":memory:", interval=0.02, grace=grace))
    wait_until(lambda: listed(http, url) == ["echo"])
    minimal.on(path, reply)
    crawls = len(minimal.requests(WELL_KNOWN))
    wait_until(lambda: len(minimal.requests(WELL_KNOWN)) >= crawls + 2)
    assert listed(http, url) == (["echo"] if kept else [])
