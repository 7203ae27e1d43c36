from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from skill_sharing import ProviderError, ValidationError
from skill_sharing.server import ApiKeys, Call, Provider


class Colour(Enum):
    RED = "red"


class Tree(BaseModel):
    node_name: str = Field(alias="nodeName")
    children: list["Tree"] = []

    @field_validator("node_name")
    @classmethod
    def not_root(cls, name):
        if name == "root":
            raise ValueError("is reserved")
        return name


@dataclass
class Point:
    x: float


@pytest.fixture
def app():
    return Provider("Test", database=":memory:")


@pytest.mark.parametrize(
    ("annotation", "type_name", "sent", "received"),
    [
        (str, "string", "é", "é"),
        (int, "integer", 2**70, 2**70),
        (int, "integer", 2.0, 2),
        (float, "number", 2, 2.0),
        (int | float, "number", 2.5, 2.5),
        (bool, "boolean", False, False),
        (date, "string", "2026-05-01", date(2026, 5, 1)),
        (Decimal, "string", "19.99", Decimal("19.99")),
        (Colour, "string", "red", Colour.RED),
        (Literal["a", "b"] | None, "string", "b", "b"),
        (tuple[int, str], "array", [1, "a"], (1, "a")),
        (dict[str, Any], "object", {"a": None}, {"a": None}),
        (Point | None, "object", {"x": 1.5}, Point(1.5)),
        (Tree, "object", {"nodeName": "a", "children": []}, Tree(nodeName="a")),
    ],
)
def test_values_arrive_as_declared_and_return_as_json(
    app, serve, client, discovery, annotation, type_name, sent, received
):
    got = []

    @app.skill
    def echo(schema: annotation) -> annotation:
        got.append(schema)
        return schema

    skill = discovery.discover(serve(app)).skill("echo")
    assert skill.descriptor.inputs[0].type == type_name
    assert client.invoke(skill, {"schema": sent}).output == sent
    assert (got, type(got[0])) == ([received], type(received))


def test_the_descriptor_comes_from_the_signature(app, serve, client, discovery):
    @app.skill("a/b c", type="task", tags=["x"], version="2.0.0-rc.1", timeout=1.5)
    async def find_rooms(
        call: Call,
        city: Annotated[str, "Where to look."],
        note: "str | None" = None,
        *,
        max_price: int = Field(100, ge=1, description="In euros."),
        extras: list[str] = Field(default_factory=list),  # noqa: B008
    ) -> list:
        """Finds rooms."""
        return [city, note, max_price, extras, call.caller, call.trace_id]

    skill = discovery.discover(serve(app)).skill("a/b c")
    document = skill.descriptor.model_dump()
    assert (document["name"], document["description"], document["endpoint"]["timeout_ms"]) == (
        "Find rooms",
        "Finds rooms.",
        1500,
    )
    assert [(each["name"], each["required"], each.get("default", ...)) for each in document["inputs"]] == [
        ("city", True, ...),
        ("note", False, None),
        ("max_price", False, 100),
        ("extras", False, ...),
    ]
    city, _, price, _ = document["inputs"]
    assert (city["description"], price["description"], price["schema"]["minimum"]) == (
        "Where to look.",
        "In euros.",
        1,
    )
    result = client.invoke(skill, {"city": "Oslo", "note": None}, context={"trace_id": "t"})
    assert result.output == ["Oslo", None, 100, [], None, "t"]


def test_a_models_own_validator_refuses_the_request(app, serve, client):
    @app.skill
    def plant(tree: Tree) -> None: ...

    with pytest.raises(ValidationError) as caught:
        client.invoke(serve(app) + "/skills/plant", {"tree": {"nodeName": "root"}})
    assert (caught.value.status, caught.value.violations[0].path) == (400, "/inputs/tree/nodeName")


@pytest.mark.parametrize(
    ("annotation", "returned"), [(int, "many"), (float, float("nan")), (Any, [float("inf")]), (Any, object())]
)
def test_a_wrong_return_value_fails_the_execution(app, serve, client, annotation, returned):
    @app.skill
    def wrong() -> annotation:
        return returned

    with pytest.raises(ProviderError, match="EXECUTION_FAILED"):
        client.invoke(serve(app) + "/skills/wrong")


def mixed(value: int | str): ...
def anything(value: Any): ...


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda value: 1, {}, "needs a type annotation"),
        (lambda *values: 1, {}, "passed by name"),
        (mixed, {}, "integer or string"),
        (anything, {}, "one JSON type"),
        (lambda: 1, {"access": "private"}, "needs `auth`"),
        (lambda: 1, {"allow": []}, "needs `auth`"),
        (lambda: 1, {"auth": ApiKeys({"a": "b"}), "allow": "shop"}, "not one string"),
        (lambda: 1, {"version": "1"}, "/version"),
        (lambda: 1, {"timeout": 0}, "positive"),
        (lambda: 1, {"id": "a\n"}, "cannot be printed"),
        (lambda: 1, {"id": "taken"}, "already"),
    ],
)
def test_mistakes_are_named_when_the_skill_is_declared(app, function, options, cause):
    app.skill("taken")(lambda: 1)
    with pytest.raises((TypeError, ValueError, ValidationError), match=cause):
        app.skill(**options)(function)
