"""Each workaround in `generate/codegen.py` and `generate/prose.py` still takes effect after an upgrade."""

import pytest

from specmill.generate.prose import Prose
from tests.generate import tools
from tests.generate.tools import TEXT, record, ref
from tests.schema.inline import schema_from_value

TREE = {"anyOf": [{"type": "array", "items": {"anyOf": [ref("Tree"), {"type": "null"}]}}, TEXT]}
TEXTS = {"type": "array", "items": TEXT}


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        pytest.param(
            {"Field": record(_a=TEXT)},
            "class Field(_Model):\n    a: str | None = _Field(default=None,",
            id="a class keeps the name of an import",
        ),
        pytest.param(
            {"TypeAliasType": TEXT},
            'TypeAliasType = _TypeAliasType("TypeAliasType", str)',
            id="an alias keeps the name of an import",
        ),
        pytest.param(
            {"Literal": {"const": "a"}},
            'Literal = TypeAliasType("Literal", _Literal["a"])',
            id="Literal is respelled",
        ),
        pytest.param(
            {"Union": TEXT, "Tree": TREE},
            '_Union["list[typing.Optional[Tree]]", str]',
            id="Union and Optional are respelled",
        ),
        pytest.param(
            {"Any": TEXT, "Bag": {"type": "object"}},
            'Bag = TypeAliasType("Bag", dict[str, object])',
            id="a dict of any values is an alias",
        ),
        pytest.param(
            {"Empty": record(a=False)},
            "class Empty(_Model):\n    pass",
            id="an object with no fields is a class",
        ),
        pytest.param(
            {
                "Needs": record(["a"], id=TEXT),
                "Has": record(a=TEXTS),
                "Both": {"allOf": [ref("Needs"), ref("Has")]},
            },
            "class Both(Needs, Has):\n    a: list[str]\n",
            id="a field is not merged with an inherited one",
        ),
    ],
)
def test_datamodel_code_generator(tmp_path, types, expected):
    source = (tools.write_outputs(tmp_path, {"$defs": types}, outputs=["python"]) / "models.py").read_text()
    assert expected in source
    assert source.count("from __future__") == 1


def test_markdown_it_gives_all_plain_text_to_our_rule():
    prose = Prose(schema_from_value({"$defs": {"Job": {}}}), "#{}".format)
    assert prose.blocks("See www.a.example/_b_/c and {@link Job}.") == (
        "See [www\\.a.example/\\_b\\_/c](http://www.a.example/_b_/c) and [`Job`](#Job)."
    )
