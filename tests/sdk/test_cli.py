import json
import os
import re
import subprocess

import psutil
import pytest

from tests.sdk.support import (
    HTML,
    SKILL_SHARING,
    WELL_KNOWN,
    descriptor,
    entry,
    error,
    index,
    parameter,
    server_process,
    state,
)
from tests.support import PROJECT, write_tree


@pytest.mark.parametrize(
    ("content", "status", "said"),
    [
        (descriptor(""), 0, "a valid SkillDescriptor"),
        (descriptor("", protocol={"version": "2.0.0"}), 0, "VERSION_INCOMPATIBLE"),
        (json.dumps(index()).encode("utf-16"), 0, "a valid SkillIndex"),
        (
            descriptor("", access="open"),
            1,
            '/access: Expected one of ["public","restricted","private"], found "open".',
        ),
        (index(entry("a"), entry("b")), 1, "/skills/1/id: Duplicate id"),
        ({}, 1, "/endpoint: The required field"),
        ({"id": "a", "name": "b"}, 1, "not a valid SkillDescriptor"),
        (json.dumps(json.dumps(descriptor(""))), 1, "Expected object"),
        ('{\n"a": 1,\nb}', 2, "line 3"),
        (b"", 2, "empty"),
        (b'"\xe9"', 2, "Save it as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_validate(command, tmp_path, content, status, said):
    done = command("validate", write_tree(tmp_path, {"a.json": content}) / "a.json")
    assert done.exit_code == status and said in done.output and "a.json" in done.output


def test_validate_with_a_type_as_json_and_beside_a_missing_file(command, tmp_path):
    done = command(
        "validate", tmp_path / "none", "-", "--type", "errorresponse", "--format", "json", input="{}"
    )
    (report,) = json.loads(done.stdout)["files"]
    assert (done.exit_code, report["type"], report["violations"][0]["path"]) == (2, "ErrorResponse", "/error")


def test_discover_lists_every_skill_as_plain_text(command, minimal):
    hostile = entry(minimal.url + "/gone", id="gone", name="\x1b[2J\nforged", capability_type="task")
    minimal.on(WELL_KNOWN, index(hostile, entry(minimal.skill())))
    minimal.on("/skills", [hostile, entry(minimal.skill())])
    done = command("discover", minimal.url, key="s3cret")
    assert done.exit_code == 0 and minimal.seen[0].headers["X-API-Key"] == "s3cret"
    assert done.stdout.splitlines()[:2] == [
        "gone  1.0.0  task  public  (unusable: SKILL_NOT_FOUND)",
        "  \\x1b[2J forged: Echoes.",
    ]
    assert "warning: gone" in done.stderr
    done = command("discover", minimal.url, "--registry", "--type", "api", "--format", "json")
    assert json.loads(done.stdout) == {"skills": [entry(minimal.skill())], "failures": []}


def test_invoke_prints_indented_unescaped_json_in_any_locale(minimal):
    minimal.on("/run", lambda seen: state("completed", output=json.loads(seen.body)["inputs"]))
    arguments = ["invoke", minimal.skill(inputs=[parameter("a")]), "--inputs", '{"a": "你好"}']
    done = subprocess.run(
        [*SKILL_SHARING, *arguments], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (done.returncode, done.stdout.decode(), done.stderr) == (0, '{\n  "a": "你好"\n}\n', b"")


def test_a_skill_gets_only_the_kind_of_credentials_that_it_asks_for(command, minimal):
    minimal.on("/run", state("completed", output=1))
    oauth = {"type": "oauth2", "oauth2": {"authorization_url": "", "token_url": "", "scopes": {}}}
    for auth in ({"type": "api_key"}, oauth, {"type": "none"}):
        assert command("invoke", minimal.skill(auth=auth), key="key", token="token").stdout == "1\n"
    sent = [(each.headers["X-API-Key"], each.headers["Authorization"]) for each in minimal.seen]
    assert sent[1::2] == [("key", None), (None, "Bearer token"), (None, None)] and set(sent[::2]) == {
        (None, None)
    }


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((401, error("AUTH_REQUIRED")), "SKILL_SHARING_API_KEY"),
        ((502, *HTML), "was not sent again"),
        (
            (400, error("VALIDATION_ERROR", details=[{"path": "/inputs/a", "message": "Too long."}])),
            "/inputs/a: Too long.",
        ),
        ((429, error("SLOW_DOWN"), {"Retry-After": "700"}), "wait 700 s"),
        (state("timeout"), "is e1"),
    ],
)
def test_invoke_explains_an_error(command, minimal, reply, said):
    minimal.on("/run", reply)
    done = command("invoke", minimal.skill())
    assert (done.exit_code, done.stdout) == (1, "") and said in done.stderr


def test_invoke_resumes(command, minimal):
    minimal.on("/status/e1", state("completed", output=None))
    assert command("invoke", minimal.skill(), "--resume", "e1").stdout == "null\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["invoke", "URL", "--inputs", "{a: 1}"], "not JSON"),
        (["invoke", "URL", "--inputs", "[]"], "a JSON object"),
        (["invoke", "URL", "--inputs", "@missing.json"], "cannot read"),
        (["discover", "URL", "--type", "tool"], "plugin, api"),
        (["discover", "ftp://a.example"], "not an http"),
        (["serve", "missing:app"], "missing"),
        (["serve", "json:__name__"], "not a Provider"),
    ],
)
def test_usage_errors(command, minimal, arguments, said):
    done = command(*(minimal.url if each == "URL" else each for each in arguments))
    assert done.exit_code == 2 and said in done.stderr and not minimal.seen


@pytest.mark.parametrize("arguments", [["serve", "greeter:app"], ["registry", "URL"]])
def test_servers_listen_on_loopback(tmp_path, minimal, arguments):
    line = [*SKILL_SHARING, *(minimal.url if each == "URL" else each for each in arguments), "--port", "0"]
    with server_process(line, tmp_path, {"PYTHONPATH": str(PROJECT / "tools/sdk/examples")}) as process:
        listening = [
            each for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"
        ]
        assert [each.laddr.ip for each in listening] == ["127.0.0.1"]


def test_a_server_that_cannot_open_its_database_says_why(tmp_path, minimal):
    write_tree(tmp_path, {"registry.db": "notes " * 100})
    done = subprocess.run(
        [*SKILL_SHARING, "registry", minimal.url, "--port", "0"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and "not a database" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "missing", "hint"),
    [
        (["discover", ""], [WELL_KNOWN], "add --registry"),
        (["discover", "/typo"], ["/typo", f"/typo{WELL_KNOWN}"], "its descriptor"),
        (["discover", "", "--registry"], ["/skills"], "leave out --registry"),
        (["invoke", "/typo"], ["/typo"], "a skill's descriptor"),
        (["invoke", "/moved"], ["/[redacted]"], "a skill's descriptor"),
        (["invoke", "/page"], ["/page"], "a skill's descriptor"),
        (["invoke", "/skill"], ["/run"], None),
    ],
)
def test_a_404_names_its_address_without_secrets(command, minimal, arguments, missing, hint):
    minimal.skill()
    minimal.on("/page", (404, *HTML))
    minimal.on("/moved", (302, b"", {"Location": "/s3cret-key?token=s3cret"}))
    name, path, *options = arguments
    done = command(name, f"{minimal.url}{path}?token=s3cret", *options, key="s3cret-key")
    problem, *hints = done.stderr.splitlines()
    assert re.findall(r"http://[^ )]+", problem) == [minimal.url + each for each in missing]
    assert [hint in each for each in hints] == [True] * bool(hint)
    assert done.exit_code == 1 and "s3cret" not in done.output
