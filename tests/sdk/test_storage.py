import asyncio
import gzip
import json
import shutil
import sqlite3
import stat
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest

import skill_sharing as sdk
from skill_sharing.server import ApiKeys, Provider, Registry, StorageError
from tests.sdk.network import PUBLIC, Network
from tests.sdk.support import SKILL_SHARING, WELL_KNOWN, free_port, server_process, serving, wait_until

EXECUTIONS_FORMAT_1 = """
PRAGMA application_id = 1399539064; PRAGMA user_version = 1;
CREATE TABLE executions (id TEXT PRIMARY KEY, skill_id TEXT NOT NULL, owner TEXT, status TEXT NOT NULL,
    request TEXT, outcome TEXT, created_at REAL NOT NULL, updated_at REAL NOT NULL, deadline REAL NOT NULL);
CREATE INDEX executions_by_age ON executions (updated_at);
INSERT INTO executions VALUES
    ('done', 'add', 'shop', 'completed', NULL, '{"output":7}', 4e9, 4e9, 4e9),
    ('old', 'add', 'shop', 'completed', NULL, '{"output":7}', 1e9, 1e9, 1e9),
    ('running', 'add', 'shop', 'running', '{"inputs":{"n":1},"context":{}}', NULL, 1e9, 1e9, 4e9),
    ('waiting', 'add', 'shop', 'accepted', '{"inputs":{"n":2},"context":{}}', NULL, 1e9, 1e9, 4e9),
    ('late', 'add', 'shop', 'accepted', '{"inputs":{"n":3},"context":{}}', NULL, 1e9, 1e9, 1e9),
    ('changed', 'add', 'shop', 'accepted', '{"inputs":{"m":4},"context":{}}', NULL, 1e9, 1e9, 4e9),
    ('withdrawn', 'gone', 'shop', 'accepted', '{"inputs":{},"context":{}}', NULL, 1e9, 1e9, 4e9);
"""
REGISTRY_FORMAT_1 = """
PRAGMA application_id = 1399542375; PRAGMA user_version = 1;
CREATE TABLE skills (position INTEGER PRIMARY KEY AUTOINCREMENT, provider TEXT NOT NULL, id TEXT NOT NULL,
    type TEXT NOT NULL, entry TEXT NOT NULL, seen_at REAL NOT NULL, UNIQUE (provider, id));
CREATE INDEX skills_by_type ON skills (type, position);
INSERT INTO skills VALUES (1, 'PROVIDER', 'a', 'api', '{"id":"a","name":"A","capability_type":"api",
    "description":"","descriptor_url":"PROVIDER/a","access":"public","version":"1.0.0"}', 4e9);
INSERT INTO skills SELECT 2, 'no longer named', id, type, entry, seen_at FROM skills;
"""
LEDGER = """
import os, time
from skill_sharing.server import Provider

app = Provider("Ledger", workers=4)
ledger = os.open("ledger.txt", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

@app.skill(timeout=600)
def book(number: int) -> int:
    os.write(ledger, b"%d\\n" % number)
    while number == 490:
        time.sleep(1)
    return number
"""


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def released(folder, name):
    """A database as skill-sharing 0.1.0 left it, after a stop or, with its log, after a kill."""
    for packed in Path(__file__).with_name("databases").glob(f"{name}*.gz"):
        (folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    return folder / name


def rows(path, table="executions"):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall()


@pytest.mark.parametrize("name", ["stopped.db", "killed.db"])
def test_executions_that_the_first_release_wrote_open_whole(tmp_path, serve, client, name):
    (tmp_path / "untouched").mkdir()
    before, path = rows(released(tmp_path / "untouched", name)), released(tmp_path, name)
    app = Provider("Shop", database=path, auth=ApiKeys({"shop": "key"}), keep_days=10**6)

    @app.skill
    def add(n: int) -> dict:
        return {"sum": n + 1}

    def answer(execution_id):
        try:
            return client.resume(url + "/skills/add", execution_id, auth=sdk.ApiKey("key")).output
        except sdk.SkillSharingError as error:
            return error.code

    url = serve(app)
    answers = [answer(execution_id) for execution_id, *_ in before]
    assert answers[:3] == [{"sum": 2, "note": "é"}, "SOLD_OUT", "INVOCATION_TIMEOUT"]
    assert answers[3:] == ["EXECUTION_INTERRUPTED", {"sum": 6}]
    assert rows(path)[:3] == before[:3]


def test_a_registry_that_the_first_release_wrote_opens_whole(tmp_path, serve):
    path, network = released(tmp_path, "registry.db"), Network(shop=[PUBLIC])
    network.on("https://shop.example" + WELL_KNOWN, httpx.Response(503, headers={"Retry-After": "3600"}))
    before = rows(path, "skills")
    url = serve(Registry(["https://shop.example"], database=path, grace=10**10, **network.options))
    assert httpx.get(url + "/skills", trust_env=False).json()["skills"] == [json.loads(before[0][4])]
    assert rows(path, "skills") == before


def test_a_database_is_backed_up_while_it_is_in_use(tmp_path, serve, client):
    def provider(name):
        app = Provider("Test", database=tmp_path / name)
        app.skill("one")(lambda: 1)
        return serve(app) + "/skills/one"

    def copied():
        return rows(shutil.copyfile(tmp_path / "live.db", tmp_path / "copy.db"))

    url = provider("live.db")
    assert copied() == []
    execution_id = client.invoke(url).execution_id
    with closing(sqlite3.connect(tmp_path / "live.db", timeout=0)) as live:
        live.execute("VACUUM INTO ?", [str(tmp_path / "vacuumed.db")])
        with closing(sqlite3.connect(tmp_path / "backup.db")) as backup:
            live.backup(backup)
        live.executescript("BEGIN; SELECT * FROM executions;")
        wait_until(copied)
        assert client.invoke(url).output == 1
    for name in ("vacuumed.db", "backup.db"):
        assert client.resume(provider(name), execution_id).output == 1


def test_format_1_of_executions_opens_and_each_gets_a_true_answer(tmp_path, serve, client, discovery):
    path = database(tmp_path / "executions.db", EXECUTIONS_FORMAT_1)
    app, ran, key = Provider("Test", database=path, auth=ApiKeys({"shop": "key"})), [], sdk.ApiKey("key")

    @app.skill
    def add(n: int) -> int:
        ran.append(n)
        return n + 1

    url = serve(app)
    skill = discovery.fetch(url + "/skills/add")

    def answer(execution_id):
        try:
            return client.resume(skill, execution_id, auth=key).output
        except sdk.SkillSharingError as error:
            return error.code, error.status

    expected = {
        "done": 7,
        "running": ("EXECUTION_INTERRUPTED", None),
        "waiting": 3,
        "late": ("INVOCATION_TIMEOUT", None),
        "changed": ("VALIDATION_ERROR", None),
        "withdrawn": ("SKILL_NOT_FOUND", None),
        "old": ("SKILL_NOT_FOUND", 404),
    }
    assert {name: answer(name) for name in expected} == expected
    assert ran == [2]
    assert httpx.get(url + "/executions/withdrawn", trust_env=False).status_code == 404


def test_format_1_of_the_registry_opens(tmp_path, minimal, serve, discovery):
    minimal.on(WELL_KNOWN, (503, b"", {"Retry-After": "3600"}))
    path = database(tmp_path / "registry.db", REGISTRY_FORMAT_1.replace("PROVIDER", minimal.url))
    url = serve(Registry([minimal.url], database=path))
    assert [each["id"] for each in httpx.get(url + "/skills", trust_env=False).json()["skills"]] == ["a"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (EXECUTIONS_FORMAT_1 + "PRAGMA user_version = 2;", "format 2.*Upgrade"),
        (REGISTRY_FORMAT_1, "not a database of executions"),
        (None, "not a database"),
    ],
    ids=["newer", "another kind", "not SQLite"],
)
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, script, cause):
    path = tmp_path / "file"
    database(path, script) if script else path.write_text("notes " * 100)
    before = path.read_bytes()
    with pytest.raises(StorageError, match=cause):
        asyncio.run(Provider("Test", database=path).start())
    assert path.read_bytes() == before


def test_one_server_holds_the_file_and_stores_no_credentials(tmp_path, client, monkeypatch):
    monkeypatch.setattr("skill_sharing.server.service.HANDOVER_SECONDS", -10)
    monkeypatch.chdir(tmp_path)
    app = Provider("My Shop", auth=ApiKeys({"shop": "s3cret"}))
    app.skill("one")(lambda: 1)
    auth = sdk.CustomAuth(
        lambda request, _: request.headers.update({"X-API-Key": "s3cret"}), credentials={"a": "s3cret"}
    )
    with serving(app) as url:
        execution_id = client.invoke(url + "/skills/one", auth=auth).execution_id
        with pytest.raises(StorageError, match="another server"):
            asyncio.run(Provider("My Shop").start())
        assert not any(b"s3cret" in each.read_bytes() for each in tmp_path.iterdir())
    assert stat.S_IMODE((tmp_path / "my-shop-executions.db").stat().st_mode) == 0o600
    with serving(app) as url:
        assert client.resume(url + "/skills/one", execution_id, auth=auth).output == 1


def test_a_provider_that_is_killed_half_way_runs_none_twice_and_loses_none(tmp_path):
    (tmp_path / "ledger.py").write_text(LEDGER)
    port = free_port()
    serve = [*SKILL_SHARING, "serve", "ledger:app", "--port", str(port)]
    outcomes, numbers = {}, iter(range(1000))

    def booked():
        return Counter(map(int, (tmp_path / "ledger.txt").read_text().split()))

    async def work(client, skill):
        for number in numbers:
            try:
                outcomes[number] = (await client.invoke(skill, {"number": number})).output
            except sdk.SkillSharingError as error:
                outcomes[number] = error

    async def run(servers):
        first = servers.enter_context(server_process(serve, tmp_path))
        async with sdk.AsyncDiscoveryClient() as discovery, sdk.AsyncInvocationClient() as client:
            document = (await discovery.fetch(f"http://127.0.0.1:{port}/skills/book")).descriptor.model_dump()
            document["endpoint"]["retry"] = {"max_attempts": 10, "backoff_ms": 100}
            skill = sdk.Skill.trusted(document)
            workers = asyncio.gather(*(work(client, skill) for _ in range(50)))
            while not (workers.done() or {490, 500} <= booked().keys()):
                await asyncio.sleep(0.01)
            first.kill()
            await asyncio.to_thread(servers.enter_context, server_process(serve, tmp_path))
            await workers

    with ExitStack() as servers:
        asyncio.run(run(servers))
    runs = booked()
    errors = {number: each for number, each in outcomes.items() if isinstance(each, Exception)}
    assert len(outcomes) == 1000 and len(errors) <= 54 and set(runs.values()) == {1}
    assert all(outcomes[number] == number and runs[number] for number in outcomes.keys() - errors)
    assert errors[490].code == "EXECUTION_INTERRUPTED"
    for error in errors.values():
        # Either the provider's own true answer, or the reply that was to accept it never came.
        assert error.code == ("EXECUTION_INTERRUPTED" if error.execution_id else "ENDPOINT_UNREACHABLE")
        assert error.may_have_run
    with closing(sqlite3.connect(tmp_path / "ledger-executions.db")) as connection:
        statuses = Counter(status for (status,) in connection.execute("SELECT status FROM executions"))
    assert (
        statuses.keys() == {"completed", "failed"} and statuses["completed"] <= len(runs) <= statuses.total()
    )
