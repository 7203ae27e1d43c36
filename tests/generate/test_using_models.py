"""What the author of an SDK does with the models."""

import copy
import json
import math
import pickle
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated

import pytest
from fastapi import FastAPI
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_serializer,
    field_validator,
)

from tests.generate import tools
from tests.generate.calls import CALLS
from tests.generate.tools import TEXT, record


@pytest.fixture(scope="module")
def m(tmp_path_factory):
    folder = tools.write_outputs(tmp_path_factory.mktemp("calls"), CALLS, outputs=["python"])
    return tools.import_models(folder / "models.py")


def test_absent_reads_as_none_and_stays_apart_from_null(m):
    absent, null = (m.CallResult.model_validate({"content": []} | more) for more in ({}, {"cursor": None}))
    assert (absent.isError, absent.cursor, null.cursor) == (None, None, None)
    assert (absent.model_fields_set, null.model_fields_set) == ({"content"}, {"content", "cursor"})
    assert absent != null == m.CallResult(content=[], cursor=None, isError=None)
    assert null.model_dump_json() == '{"content":[],"cursor":null}'
    del null.cursor
    assert null == absent
    with pytest.raises(ValidationError, match="isError"):
        m.CallResult.model_validate({"content": [], "isError": None})


def test_a_constant_fills_itself_in_but_a_document_must_have_it(m):
    assert m.Text(text="x").model_dump(exclude_unset=True) == {"type": "text", "text": "x"}
    with pytest.raises(ValidationError, match="type"):
        m.Text.model_validate({"text": "x"})


def test_a_misspelt_name_is_refused_unless_the_schema_expects_other_keys(m):
    result = m.CallResult.model_validate({"content": [], "x": 1})
    for mistake in (
        lambda: m.CallResult(content=[], is_error=True),
        lambda: setattr(result, "is_error", True),
        lambda: result.model_copy(update={"is_error": True}),
    ):
        with pytest.raises(ValidationError, match="Did you mean 'isError'"):
            mistake()
    with pytest.raises(ValidationError, match="given twice"):
        m.Result(meta={}, _meta={})
    result.x = 2
    assert (result.model_extra, m.Result(x=1).model_dump()) == ({"x": 2}, {"x": 1})


def test_nothing_that_is_set_is_lost(m):
    result = m.CallResult(content=[], isError=True)
    content = result.content
    result._meta, result.isError = {"a": 1}, None
    content.append(m.Text(text="x"))
    assert result._meta == result.meta
    changed = result.model_copy(update={"_meta": {}})
    assert changed.model_dump_json() == '{"content":[{"type":"text","text":"x"}],"_meta":{}}'
    assert result.meta == {"a": 1}
    assert copy.deepcopy(result) == pickle.loads(pickle.dumps(result)) == result


def test_nothing_invalid_leaves(m):
    login = m.Login(kind="none")
    with pytest.raises(ValidationError, match="key"):
        login.kind = "key"
    assert login.kind == "none" and login.model_copy(update={"kind": "key", "key": "k"}).key == "k"
    result = m.CallResult(content=[])
    result.content.append("text")
    for dump in (result.model_dump, result.model_dump_json, m.Text.model_construct(text=1).model_dump):
        with pytest.raises(ValueError, match="validation error"):
            dump()


def test_the_options_of_a_dump_apply_at_every_level(m):
    result = m.CallResult.model_validate(
        {"content": [{"type": "text", "text": "x"}], "cursor": None, "_meta": {"n": 1.0}}
    )
    assert result.model_dump(by_alias=False, exclude={"content": {0: {"type"}}}) == {
        "content": [{"text": "x"}],
        "cursor": None,
        "meta": {"n": 1.0},
    }
    assert result.model_dump_json(exclude_none=True, include={"meta", "cursor"}) == '{"_meta":{"n":1.0}}'


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    schema = record(
        ["kind", "lastSeen"],
        kind={"const": "user"},
        lastSeen={"type": ["integer", "null"]},
        isAdmin={"type": "boolean"},
        nickName={"type": ["string", "null"]},
        scores={"type": "array", "items": {"type": "number"}},
        notes={"type": "array"},
    )
    folder = tools.write_outputs(tmp_path_factory.mktemp("user"), schema, python={"names": "snake"})
    return tools.import_models(folder / "models.py").Root


USER = {"kind": "user", "lastSeen": None}


@pytest.mark.parametrize(
    ("more", "options"),
    [
        ({"is_admin": "false"}, {"by_name": True}),
        ({"is_admin": True}, {"by_name": True}),
        ({"last_seen": "never", "isAdmin": True}, {"by_name": True, "by_alias": False}),
        ({"isAdmin": "true"}, {"strict": False}),
    ],
)
def test_no_option_fills_a_field_unchecked(user, more, options):
    class Trusting(user):
        @field_validator("is_admin")
        @classmethod
        def truth(cls, value):
            return bool(value)

    for cls in (user, Trusting):
        with pytest.raises(ValidationError):
            cls.model_validate(USER | more, **options)
        with pytest.raises(ValidationError):
            TypeAdapter(list[cls]).validate_json(json.dumps([USER | more]), **options)


def test_no_way_out_gives_a_value_that_the_field_never_had(user):
    with pytest.raises(ValueError, match="by its key"):
        user.model_validate(USER | {"isAdmin": True, "is_admin": "no"}).model_dump(by_alias=False)
    with pytest.deprecated_call():
        part = user(last_seen=None, nick_name="a").copy(include={"last_seen", "kind"})
    assert part.model_dump() == USER


def test_no_other_way_in_fills_a_field_unchecked(user):
    class ByName(user):
        model_config = ConfigDict(validate_by_name=True)

    with pytest.raises(ValidationError, match="by its key"):
        ByName.model_validate(USER | {"is_admin": "false"})
    with pytest.raises(ValidationError, match="isAdmin"), pytest.deprecated_call():
        user(last_seen=1).copy(update={"is_admin": "false"})
    assert ByName(last_seen=1, is_admin=True).is_admin is True


@pytest.mark.parametrize(
    "value", [Decimal("1.5"), Enum("Level", {"LOW": 1}).LOW, b"1", {1}, {1: 2}, math.inf], ids=repr
)
@pytest.mark.parametrize("field", ["scores", "notes"])
def test_what_is_not_json_is_not_dumped(user, field, value):
    model = user(last_seen=1, **{field: []})
    getattr(model, field).append(value)
    for options in ({}, {"context": 1}, {"exclude_none": True}, {"serialize_as_any": True, "fallback": str}):
        for dump in (model.model_dump, model.model_dump_json):
            with pytest.raises(ValueError, match=r"not a (JSON value|string)"):
                dump(**options)


@pytest.mark.parametrize("option", ["exclude_none", "exclude_defaults"])
def test_a_thinned_dump_keeps_what_is_required(user, option):
    assert user(last_seen=None, nick_name=None).model_dump(**{option: True}) == USER


def test_what_a_serializer_or_an_adapter_gives_is_checked(user):
    class Wordy(user):
        @field_serializer("is_admin")
        def word(self, value, info):
            return "yes" if info.context else value

    with pytest.raises(ValueError, match="isAdmin"):
        Wordy(last_seen=1, is_admin=True).model_dump_json(context="words")
    with pytest.raises(ValueError, match="isAdmin"):
        TypeAdapter(user).dump_json(USER | {"isAdmin": "yes"}, warnings=False)


def test_a_subclass_stays_itself_with_its_fields_and_validators(m):
    class Dated(m.Text):
        day: date = date(2025, 1, 2)

        @field_validator("text")
        @classmethod
        def trim(cls, text):
            return text.strip()

        @field_serializer("text")
        def shout(self, text):
            return text.upper()

    dated = Dated(text=" x ")
    result = m.CallResult(content=[dated])
    assert result.content[0] is dated
    assert result.model_dump() == {"content": [{"type": "text", "text": "X", "day": "2025-01-02"}]}
    assert Dated.model_validate_json(dated.model_dump_json()).day == dated.day
    assert set(Dated.model_json_schema()["properties"]) == {"type", "text", "day"}


def test_all_of_is_a_base_class(m):
    tool = m.Tool(name="a", title="b", description="c")
    assert isinstance(tool, m.Named) and m.Response(result={}, about=tool).about is tool
    assert m.Response(result=m.CallResult(content=[]), about=tool).model_dump() == {
        "result": {"content": []},
        "about": {"name": "a", "title": "b", "description": "c"},
    }
    # Its params are a class where those of a Request are a dict.
    assert not issubclass(m.Call, m.Request)


@pytest.mark.parametrize(
    ("content", "place", "words"),
    [
        ({"type": "image", "data": 1}, ("data",), '1 is not of type "string" (as Image)'),
        ({"type": "text"}, ("text",), "Field required (as Text)"),
        ({"type": "other", "path": "a"}, ("size",), "Field required (as File)"),
        ({"type": "video"}, ("type",), 'Input should be "text" or "image" or "other"'),
        (5, (), "Input should be object"),
    ],
)
def test_an_error_names_the_field_of_the_branch_that_was_meant(m, content, place, words):
    with pytest.raises(ValidationError) as raised:
        m.CallResult.model_validate_json(json.dumps({"content": [content]}))
    assert [(error["loc"], error["msg"]) for error in raised.value.errors()] == [
        (("content", 0, *place), words)
    ]
    with pytest.raises(ValidationError, match="Content") as raised:
        TypeAdapter(m.Content).validate_python(content)
    assert "0x" not in str(raised.value)


def test_they_serve_inside_other_models(m):
    class Log(BaseModel):
        entry: Annotated[m.Text | m.Image, Field(discriminator="type")]
        more: list[int | m.Content | m.Tool]

    document = {"entry": {"type": "image", "data": ""}, "more": [1, {"name": "a", "title": "b"}]}
    log = Log.model_validate(document)
    assert (type(log.entry), type(log.more[1]), log.model_dump(warnings="error")) == (
        m.Image,
        m.Tool,
        document,
    )


def test_openapi_keeps_the_bounds_and_patterns(m):
    app = FastAPI()

    @app.post("/call")
    def call(request: m.Call) -> m.CallResult: ...

    @app.post("/text")
    def text(request: m.Text) -> m.Content: ...

    schemas = app.openapi()["components"]["schemas"]
    assert schemas["Request"]["properties"]["id"]["minimum"] == 1
    assert schemas["Params"]["properties"]["name"]["pattern"] == "^[a-z]+$"
    assert schemas["Content"]["anyOf"][0] == {"$ref": "#/components/schemas/Text"}
    assert set(schemas) <= {*CALLS["$defs"], "HTTPValidationError", "ValidationError"}


@pytest.mark.parametrize("text", ["NaN", "1e999", "-Infinity"])
def test_a_number_that_json_lacks_is_refused_in_text_too(m, text):
    with pytest.raises(ValidationError):
        m.Result.model_validate_json(f'{{"x": [{text}]}}')
    assert m.Result.model_validate_json(f'{{"x": "{text}"}}').x == text


def test_snake_names(models):
    keys = ["isError", "is_error", "HTTPServer", "baseURLs", "oauth2Token", "_meta", "Class"]
    names = ["is_error_", "is_error", "http_server", "base_urls", "oauth2_token", "meta", "class_"]
    assert (
        list(models(record(**dict.fromkeys(keys, TEXT)), python={"names": "snake"}).Root.model_fields)
        == names
    )
    root = models(record(isError={"type": "boolean"}), python={"names": "snake"}).Root
    assert root(is_error=True).model_dump() == {"isError": True}
    assert root.model_validate({"is_error": 1}).model_dump() == {"is_error": 1}


def test_no_pattern_hangs_a_model_or_passes_undecided(models):
    plain, costly = "^([a-z0-9]+-?)*$", "^((?=a)[a-z0-9]+-?)*$"
    fields = {
        "a": {"pattern": plain},
        "b": {"not": {"pattern": costly}},
        "c": {"patternProperties": {costly: TEXT}},
    }
    root, text = models(record(**fields)).Root, "a" * 38 + "_x"
    for document in ({"a": text}, {"b": text}, {"c": {text: 1}}):
        with pytest.raises(ValidationError):
            root.model_validate(document)


def test_the_file_opens_with_the_models(tmp_path):
    lines = (tools.write_outputs(tmp_path, CALLS, outputs=["python"]) / "models.py").read_text().splitlines()
    assert next(number for number, line in enumerate(lines) if line.endswith("(_Model):")) < 40
