import json
import subprocess
import sys

import pytest

from skill_sharing import (
    InvocationRequest,
    SkillIndex,
    ValidationError,
    is_compatible,
    parse,
    serialize,
    validate,
)
from skill_sharing.validator import MESSAGE_TYPES, guess_type
from tests.sdk.support import descriptor, entry, index, parameter
from tests.support import PROJECT

EXAMPLES = PROJECT / "schema" / "draft" / "examples"


@pytest.mark.parametrize("kind", MESSAGE_TYPES)
def test_the_examples_of_each_message_type(kind):
    valid, invalid = (list((EXAMPLES / kind.__name__).glob(each)) for each in ("*.json", "invalid/*.json"))
    assert valid and invalid
    for path in valid:
        value = json.loads(path.read_bytes())
        assert json.loads(serialize(parse(path.read_bytes(), kind))) == value
        assert guess_type(value) is kind
    for path in invalid:
        assert validate(path.read_bytes(), kind)


def test_all_violations_are_reported():
    document = descriptor(
        "", access="secret", inputs=[parameter("a", required="yes")], auth={"type": "oauth2"}
    )
    del document["name"]
    document["a/b"] = 1
    assert {each.path: (each.expected, each.actual) for each in validate(document)} == {
        "/access": (["public", "restricted", "private"], "secret"),
        "/inputs/0/required": ("boolean", "yes"),
        "/auth/oauth2": ("present", "absent"),
        "/name": ("present", "absent"),
        "/a~1b": ("absent", "present"),
    }


def test_a_duplicate_id_is_reported_beside_other_faults():
    document = index(entry("a"), entry("b", access=1), "junk")
    assert {each.path for each in validate(document, SkillIndex)} == {
        "/skills/1/id",
        "/skills/1/access",
        "/skills/2",
    }


def test_validate_is_strict_about_a_newer_minor():
    assert [each.path for each in validate(descriptor("", protocol={"version": "1.9.0"}, price=1))] == [
        "/price"
    ]


def test_serialize_indents_by_two_and_keeps_null_and_text():
    text = serialize(parse(descriptor("", name="翻訳", inputs=[parameter("a", default=None)])))
    assert text.startswith('{\n  "protocol": {\n    "version"')
    assert '"翻訳"' in text and '"default": null' in text and "tags" not in text


def test_serialize_refuses_a_model_that_was_made_invalid():
    model = parse(descriptor(""))
    model.inputs.append("text")
    with pytest.raises(ValidationError, match="/inputs/"):
        serialize(model)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_files_as_people_save_them(encoding):
    document = descriptor("", name="Übersetzer")
    text = json.dumps(document, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert parse(text.encode(encoding)) == parse("\ufeff" + text) == parse(document)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("", "Expecting value"),
        ('{"a": 1, "a": 2}', "appears twice"),
        ("[NaN]", "not a number"),
        ("[1e999]", "not a number"),
        ('{"\\ud800": 1}', "surrogate"),
        ("[" * 101 + "]" * 101, "100 levels"),
        pytest.param("[" * 200_000, "100 levels", id="very deep"),
        (b"\xff\xff\xff", "decode"),
        ({"tags": {"a"}}, "set"),
        ({1: 2}, "key"),
    ],
)
def test_what_is_not_json_is_one_violation(document, cause):
    (violation,) = validate(document)
    assert cause in violation.message


def test_a_violation_quotes_no_credentials():
    request = {"caller": {"id": "a", "type": "user", "credentials": "s3cret"}, "skill_id": "a", "inputs": {}}
    (violation,) = validate(request, InvocationRequest)
    assert "s3cret" not in repr(violation)


@pytest.mark.parametrize("version", ["0.9.0", "2.0.0", "10.0.0", "1.0", "1.0.0\n", "", "١.0.0"])
def test_incompatible_versions(version):
    assert not is_compatible(version)


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("from skill_sharing import *; InvocationClient", {"starlette", "uvicorn", "specmill", "authlib"}),
        ("import skill_sharing.validator", {"httpx"}),
        ("import skill_sharing.cli.main, skill_sharing.sandbox", {"httpx", "pydantic"}),
    ],
)
def test_each_part_loads_only_what_it_needs(statement, absent):
    code = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not absent & set(loaded)
