"""Outputs in every form that a result URL gives them."""

import gzip
import zlib

import pytest

import skill_sharing as sdk
from tests.sdk.support import HTML, error, state

CSV = "".join(f"{number},{number**3}\n" for number in range(2000))
PACKED = gzip.compress(CSV.encode())
PNG = b"\x89PNG\r\n\x1a\n\x00\xff"
HAS_OUTPUT = {"type": "object", "properties": {"output": {}}}


@pytest.fixture
def result(minimal, client):
    def get(body, served, declared=None, schema=None, coding="identity"):
        minimal.on("/run", state("completed"))
        minimal.on("/result/e1", (200, body, {"Content-Type": served, "Content-Encoding": coding}))
        output = {"content_type": declared or served.partition(";")[0]} | (
            {"schema": schema} if schema else {}
        )
        return client.invoke(minimal.skill(output=output)).output

    return get


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", PACKED),
        ("X-GZIP", gzip.compress(CSV[:99].encode()) + gzip.compress(CSV[99:].encode())),
        ("gzip, gzip", gzip.compress(PACKED)),
        ("deflate", zlib.compress(CSV.encode())),
    ],
    ids=["gzip", "two members", "twice", "deflate"],
)
def test_compressed_output_is_whole(result, coding, body):
    assert result(body, "text/csv", coding=coding) == CSV


@pytest.mark.parametrize(
    ("coding", "body", "cause"),
    [
        ("gzip", PACKED[: len(PACKED) // 2], "cut off"),
        ("gzip", PACKED[:-4], "cut off"),
        ("gzip", PACKED + PACKED[:50], "cut off"),
        ("gzip", PACKED[:-8] + bytes(8), "not valid gzip"),
        ("deflate", zlib.compress(CSV.encode())[:-50], "cut off"),
        ("deflate", zlib.compress(b"a") * 2, "not valid deflate"),
        ("br", b"a,b", "only gzip"),
        ("gzip", gzip.compress(bytes(2**20), 1) * 17, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_output_is_an_error(result, coding, body, cause):
    with pytest.raises(sdk.InvalidReplyError, match=cause) as caught:
        result(body, "text/csv", coding=coding)
    assert (caught.value.may_have_run, caught.value.execution_id) == (True, "e1")


@pytest.mark.parametrize(
    ("body", "served", "declared", "output"),
    [
        ("日本語".encode("utf-16"), "text/plain; charset=UTF-16", None, "日本語"),
        ("abc".encode("utf-16-le"), 'text/plain;charset="utf-16le"', None, "abc"),
        ("日本語".encode("iso-2022-jp"), "text/plain; charset=ISO-2022-JP", None, "日本語"),
        ("é".encode("latin-1"), "text/csv", "text/csv; charset=latin-1", "é"),
        ("é".encode("utf-8-sig"), "text/csv", None, "é"),
        (b"<svg/>", "image/svg+xml", None, "<svg/>"),
        (b"1\n2\n", "application/x-ndjson", None, "1\n2\n"),
        (b"a", "application/x-own", "application/x-own; charset=utf-8", "a"),
        ('"é"'.encode("latin-1"), "application/json; charset=latin-1", None, "é"),
        ('"é"'.encode(), "application/json; charset=latin-1", None, "é"),
        (PNG, "image/png", None, PNG),
        (PNG, "image/png; charset=utf-8", "image/*", PNG),
        (PNG, "application/octet-stream", "image/png", PNG),
        (b"%PDF-1.7", "application/pdf", None, b"%PDF-1.7"),
        (state("completed", output="aGk="), "application/json", "image/png", "aGk="),
        ({"output": "a,b"}, "application/json", "text/csv", "a,b"),
    ],
)
def test_text_is_decoded_and_the_rest_is_bytes(result, body, served, declared, output):
    assert result(body, served, declared, {"type": "string"}) == output


@pytest.mark.parametrize(
    ("charset", "cause"), [("utf-8", "not valid utf-8"), ("klingon", "unknown"), ("punycode", "unknown")]
)
def test_text_that_cannot_be_decoded_is_an_error_that_holds_the_bytes(result, charset, cause):
    with pytest.raises(sdk.InvalidReplyError, match=cause) as caught:
        result(b"caf\xe9", f"text/plain; charset={charset}")
    assert caught.value.body == b"caf\xe9"


@pytest.mark.parametrize(
    ("body", "served", "kind"),
    [
        (HTML[0], "text/html", sdk.InvalidReplyError),
        (error("SOLD_OUT"), "application/json", sdk.SkillSharingError),
    ],
)
def test_an_error_page_is_not_the_output(result, body, served, kind):
    with pytest.raises(kind, match=r"text/html|SOLD_OUT"):
        result(body, served, "image/png")


@pytest.mark.parametrize(
    ("body", "schema", "is_wrapper"),
    [
        ({"output": {"a": 1}}, None, True),
        ({"output": None}, None, True),
        ({"output": "a"}, {"type": "string"}, True),
        ({"output": {"a": 1}}, {"type": "object", "properties": {"a": {"type": "integer"}}}, True),
        ({"output": {"output": "a"}}, {"properties": {"output": {"type": "string"}}}, True),
        ({"output": "a"}, {"type": "object", "additionalProperties": {"type": "string"}}, False),
        ({"output": {"a": 1}}, HAS_OUTPUT, False),
        ({"output": {"a": 1}}, {"allOf": [{"$ref": "#/$defs/a~1b"}], "$defs": {"a/b": HAS_OUTPUT}}, False),
        ({"output": "a", "error": None}, {"required": ["output", "error"]}, False),
    ],
)
def test_a_result_that_is_only_an_output_field(result, body, schema, is_wrapper):
    assert result(body, "application/json", schema=schema) == (body["output"] if is_wrapper else body)


@pytest.mark.parametrize(
    ("declared", "reply", "output"),
    [("application/json", {"output": 7}, 7), ("image/png", (200, PNG, {"Content-Type": "image/png"}), PNG)],
)
def test_a_bare_result_ends_the_polling_where_there_is_no_status_url(
    minimal, client, declared, reply, output
):
    minimal.on("/run", (202, state("accepted")))
    minimal.on("/result/e1", (202, state("running")), reply)
    url = minimal.skill({"status_url": None}, output={"content_type": declared})
    assert client.invoke(url).output == client.resume(url, "e1").output == output


def test_the_declared_type_is_asked_for_and_the_command_writes_its_bytes(minimal, command):
    minimal.on("/run", (202, state("accepted")))
    minimal.on("/status/e1", state("completed"))
    minimal.on("/result/e1", (200, PNG, {"Content-Type": "image/png"}))
    assert command("invoke", minimal.skill(output={"content_type": "image/png"})).stdout_bytes == PNG
    asked = [each.headers["Accept"] for each in minimal.seen]
    assert asked == ["application/json"] * 3 + ["image/png, application/json;q=0.9"]
