"""No text in a schema becomes code."""

import ast
from random import Random

import pytest
from pydantic import TypeAdapter

from tests.generate import tools
from tests.schema.inline import schema_from_value

PIECES = [
    *(
        "{evil()}",
        "{",
        "}",
        "<Evil />",
        "<",
        "<!--",
        "-->",
        "<https://a.example>",
        "<=",
        "<br>",
        "&#123;",
        "&lt;",
    ),
    *(
        "import evil from 'x'",
        "export const evil = 1",
        "`",
        "``",
        "```",
        "~~~",
        "\\",
        "|",
        "\\|",
        "`{evil()} a`",
    ),
    *(
        "\n",
        "\n\n",
        "\r",
        "\u2028",
        "\x00",
        "\x0c",
        "\x85",
        " ",
        "    ",
        "\t",
        "- ",
        "1. ",
        "> ",
        "# ",
        "---",
        "===",
    ),
    *(
        "*/",
        "/*",
        "// @ts-nocheck",
        "@ts-expect-error",
        "${evil()}",
        '"""',
        "'''",
        '"',
        "'",
        "\\N{",
        "\\u",
        "*",
        "_",
    ),
    *(
        "{{ 7*7 }}",
        "{% raw %}",
        "{@link Root}",
        "{@link Root *}",
        "{@link ",
        "[a](javascript:evil())",
        "!",
        "[",
        "]",
    ),
    *(
        "![a](https://a.example/{evil()})",
        "www.a.example",
        "www.",
        "$",
        "https://a.example/",
        "a@b.example",
        "(",
        ")",
        ":",
        "é",
    ),
    *(
        "Field",
        "Any",
        "Q0q",
        "[a]: <b>",
        "| a | b |\n|---|---|\n",
        "\nevil()\n",
        "# type: ignore",
        "\u202e",
        "😀",
    ),
]
AWKWARD_NAMES = [
    "Field",
    "Any",
    "Literal",
    "Union",
    "MISSING",
    "ConfigDict",
    "TypeAliasType",
    "BaseModel",
    "None",
]
AWKWARD_NAMES += [
    "ValueError",
    "Array",
    "Object",
    "Record",
    "Model",
    "Overview",
    "用户",
    "2fa",
    "a-b",
    "a_b",
    "AB",
    "",
]
AWKWARD_KEYS = [
    "",
    "class",
    "str",
    "list",
    "self",
    "schema",
    "model_config",
    "model_dump",
    "Config",
    "__proto__",
]
AWKWARD_KEYS += [
    "__class__",
    "_meta",
    "meta",
    "$ref",
    "Field",
    "Array",
    "ﬁ",
    "fi",
    "名",
    "1",
    "constructor",
    "mro",
]


def hostile_schema(rng):
    def text():
        return "".join(rng.choices(PIECES, k=rng.randint(1, 9)))

    def described(**schema):
        return {
            "description": text(),
            "title": text(),
            "x-python-type": "evil.Evil",
            "customTypePath": "evil.E",
        } | schema

    key, value, other = text(), text(), text()
    definitions = {text(): described(enum=[text(), text()]), text(): described(type="string", format=text())}
    definitions[text()] = {"oneOf": [described(const=text()), described(const=1)]}
    properties = {other: described(type="object", properties={text(): described(default=text())})}
    properties[key] = described(const=value)
    root = described(type="object", properties=properties, required=[key], examples=[{key: value}])
    root |= {
        "if": {"required": [text()]},
        "then": {"properties": {text(): {"const": text()}}},
        "$defs": definitions,
    }
    return root, {key: value}


def awkward_schema():
    fields = {key: {"type": "array", "items": {"$ref": "#/$defs/Any"}} for key in AWKWARD_KEYS}
    definitions = {
        name: {"type": "object", "properties": fields, "description": name} for name in AWKWARD_NAMES
    }
    definitions["Any"] = {"anyOf": [{"const": "Any"}, {"type": "array", "items": {"$ref": "#/$defs/Any"}}]}
    definitions["Union"] = {
        "anyOf": [{"$ref": "#/$defs/Field"}, {"type": "array"}, {"$ref": "#/$defs/Literal"}]
    }
    return {"$ref": "#/$defs/Union", "$defs": definitions}, {key: ["Any", []] for key in AWKWARD_KEYS}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    root = tmp_path_factory.mktemp("hostile")
    inputs = [awkward_schema(), *(hostile_schema(Random(seed)) for seed in tools.SEEDS)]
    return [
        (tools.write_outputs(root / f"case{number}", schema), schema_from_value(schema), document)
        for number, (schema, document) in enumerate(inputs)
    ]


# A resource warning can come from any earlier test, whenever its garbage is collected.
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_python_keeps_text_as_text(generated):
    for folder, schema, document in generated:
        tree = ast.parse((folder / "models.py").read_bytes())
        assert not [
            node for node in ast.walk(tree) if isinstance(node, ast.Call) and "evil" in ast.unparse(node.func)
        ]
        assert not [
            node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and "evil" in node.module
        ]
        module = tools.import_models(folder / "models.py")
        assert [getattr(module, name).__name__ for name in schema.types] == list(schema.types)
        assert tools.model_verdict(TypeAdapter(getattr(module, schema.root_name)), document), folder


def test_awkward_names_pass_mypy(generated, mypy):
    assert mypy(generated[0][0]).startswith("Success")


def test_typescript_keeps_text_as_text(generated, node, tmp_path):
    valid = [(folder / "schema.ts", schema.root_name, document) for folder, schema, document in generated]
    invalid = [(path, name, 5) for path, name, _ in valid]
    assert tools.typescript_verdicts(tmp_path, valid + invalid) == [True] * len(valid) + [False] * len(
        invalid
    )


def test_mdx_keeps_text_as_text(generated, node):
    pages = tools.compile_mdx([folder / "schema.mdx" for folder, _, _ in generated])
    for folder, schema, _ in generated:
        page = pages[folder / "schema.mdx"]
        assert set(schema.types) <= set(page["headings"]), folder
        assert all(name.isidentifier() for name in page["headings"][1:]), folder
        assert all(link.startswith(("#", "http", "mailto:")) for link in page["links"]), folder
