import subprocess
import sys
import typing

import pytest
from pydantic import BaseModel, TypeAdapter, ValidationError

from tests.generate import tools
from tests.generate.tools import TEXT, record

ORDER = record(
    ["id"],
    id={"type": "integer", "description": "The order's number."},
    note={"type": ["string", "null"], "default": "none"},
    customer=record(name=TEXT, addresses={"type": "array", "items": record(city=TEXT)}),
    payment={"oneOf": [record(["kind"], kind={"const": "card"}), record(["kind"], kind={"const": "cash"})]},
    old={"type": "string", "deprecated": True},
    **{"from": TEXT, "_meta": {}},
) | {"title": "Order", "description": "An order."}


def test_objects_are_classes_with_typed_fields_and_chosen_names(models):
    module = models(ORDER)
    order = module.Order.model_validate(
        {"id": 1, "customer": {"addresses": [{}]}, "payment": {"kind": "cash"}}
    )
    assert isinstance(order, BaseModel) and module.Order.__doc__ == "An order."
    assert typing.get_type_hints(module.Order)["id"] is int
    assert type(order.customer) is module.OrderCustomer
    assert type(order.customer.addresses[0]) is module.OrderCustomerAddress
    assert type(order.payment) is module.OrderPaymentCash
    assert order.note is None
    with pytest.deprecated_call():
        assert order.old is None


def test_built_from_python_values(models):
    module = models(ORDER)
    order = module.Order(id=2, note=None, from_="a", customer=module.OrderCustomer(name="N", addresses=()))
    assert order.model_dump() == {
        "id": 2,
        "note": None,
        "from": "a",
        "customer": {"name": "N", "addresses": []},
    }
    assert module.Order(**order.model_dump()) == order


@pytest.mark.parametrize("value", [b"a", {1: 2}, float("nan"), {"a"}, object, "\ud800"], ids=ascii)
def test_what_is_not_json_is_rejected(models, value):
    with pytest.raises(ValidationError):
        models(ORDER).Order(id=1, meta=[value])


def test_every_error_has_its_place(models):
    with pytest.raises(ValidationError) as raised:
        models(ORDER).Order.model_validate({"customer": {"addresses": [{"city": 1}]}})
    assert {error["loc"] for error in raised.value.errors()} == {
        ("id",),
        ("customer", "addresses", 0, "city"),
    }


def test_a_subclass_keeps_its_schema_and_pydantic_can_describe_it(models):
    class Mine(models(ORDER).Order):
        pass

    with pytest.raises(ValidationError):
        Mine(id=1, note=5)
    assert Mine.model_json_schema()["properties"]["id"]["type"] == "integer"


@pytest.mark.parametrize(
    ("schema", "document"),
    [
        (ORDER, {"id": 1.0, "meta": 1, "_meta": 2, "from_": 3, "model_config": 4}),
        (ORDER, {"id": 10**40}),
        (record(a={"type": "number"}), {"a": 2**53 + 1}),
        (record(a={"enum": [1, False, "1"]}), {"a": False}),
        (record(a={"anyOf": [{"const": 1}, {"type": "boolean"}]}), {"a": True}),
        (record(a={"type": "string", "format": "date-time"}), {"a": "2025-01-01T00:00:00+00:00"}),
        ({"anyOf": [{"type": "array", "items": {"type": t}} for t in ("boolean", "integer")]}, [1.0]),
        ({"properties": {"a": TEXT}}, "not an object"),
        ({"type": ["array", "null"], "items": {"$ref": "#"}}, [None, [None]]),
        (
            {
                "type": ["object", "null"],
                "additionalProperties": {"anyOf": [{"$ref": "#"}, {"const": "Optional["}]},
            },
            {"a": "Optional["},
        ),
        ({"title": "Any", "anyOf": [{}, TEXT]}, 1),
    ],
)
def test_a_document_comes_back_unchanged(models, schema, document):
    assert tools.model_verdict(TypeAdapter(getattr(models(schema), schema.get("title", "Root"))), document)


def test_overlapping_recursive_unions_are_read_at_depth(models):
    module = models({"anyOf": [record(next={"$ref": "#"}, **{key: TEXT}) for key in "abc"]})
    document = {}
    for _ in range(60):
        document = {"next": document}
    assert tools.model_verdict(TypeAdapter(module.Root), document)


def test_the_file_stands_alone(tmp_path):
    script = "import sys; sys.modules['specmill'] = None; import models; print(models.Order(id=1))"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tools.write_outputs(tmp_path, ORDER), capture_output=True
    )
    assert done.stdout.startswith(b"id=1"), done.stderr


def test_the_deepest_document_needs_no_larger_stack(tmp_path):
    script = """
import models
document = {}
for _ in range(199):
    document = {"next": document}
assert models.Root.model_validate(models.Root.model_validate(document)).model_dump() == document
"""
    schema = record(next={"anyOf": [{"$ref": "#"}, TEXT]})
    folder = tools.write_outputs(tmp_path, schema, outputs=["python"])
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr[-500:]


def test_a_long_ring_of_types_compiles(tmp_path):
    ring = {f"T{n}": record(next={"$ref": f"#/$defs/T{(n + 1) % 200}"}) for n in range(200)}
    script = """
import models
for number in range(0, 200, 20):
    getattr(models, f"T{number}").model_validate({})
document = {}
for _ in range(40):
    document = {"next": document}
value = models.T0.model_validate(document)
assert value.model_dump() == document
for _ in range(40):
    value = value.next
print(type(value).__name__)
"""
    folder = tools.write_outputs(tmp_path, {"$defs": ring}, outputs=["python"])
    done = subprocess.run([sys.executable, "-W", "error", "-c", script], cwd=folder, capture_output=True)
    assert done.stdout.strip() == b"T40", done.stderr
