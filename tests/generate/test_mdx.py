import pytest

from specmill.generate.marker import is_generated
from tests.generate import tools
from tests.support import write_tree

SCHEMA = {
    "$defs": {
        "Overview": {"enum": ["a", "b"], "deprecated": True},
        "Job": {
            "type": "object",
            "description": "import {id} <= 3, see {@link Overview it} or {@link Overviewjobs/list}.",
            "properties": {
                "kind": {"$ref": "#/$defs/Overview", "description": "One | two.\n\n- more\n- lines"},
                "tags": {
                    "type": "array",
                    "items": {"type": "string", "pattern": "^(a|b){2}$"},
                    "maxItems": 9,
                },
            },
            "required": ["kind"],
            "if": {"properties": {"kind": {"const": "a"}}, "required": ["kind"]},
            "then": {"required": ["tags"]},
        },
    }
}


@pytest.fixture
def page(specmill, tmp_path, node):
    examples = {"Job/fine.json": {"kind": "b"}, "Job/invalid/bare.json": {"kind": "a"}}
    write_tree(
        tmp_path / "schema/draft", {"schema.json": SCHEMA} | {f"examples/{k}": v for k, v in examples.items()}
    )
    specmill("generate")
    (page,) = tools.compile_mdx([tmp_path / "schema/draft/schema.mdx"]).values()
    return page


def test_the_page_says_all_of_a_type(page):
    assert page["headings"] == ["Schema reference", "Overview", "Overview", "Job"]
    assert set(page["links"]) == {"#overview-1", "#job"}
    assert ["kind", "Overview", "yes", "", "One | two."] in page["rows"]
    assert [
        "tags",
        "array of string",
        "no",
        "number of items at most 9; each item: matches ^(a|b){2}$",
        "",
    ] in page["rows"]
    for words in (
        "import {id} <= 3, see it or jobs/list.",
        "More on kindmorelines",
        'If kind is "a", then tags is present.',
        "Deprecated.Type:",
        "Used by: Job",
        'export type Overview = "a" | "b";',
        "Valid example: fine",
        'Rejected: Expected the property "tags", found none.',
    ):
        assert words in page["text"]


ADDRESSES = {
    "See https://a.example/find?a=1&b=2.": "https://a.example/find?a=1&b=2",
    "(At https://a.example/~me/Go_(game))": "https://a.example/~me/Go_(game)",
    "Read https://a.example/__init__/*x*/y, twice": "https://a.example/__init__/*x*/y",
    "Ask https://a.example/$metadata?$top=1&page[size]=2": "https://a.example/$metadata?$top=1&page[size]=2",
    "Get https://a.example/{id}|x": "https://a.example/%7Bid%7D%7Cx",
    "Try www.a.example/_b": "http://www.a.example/_b",
    "见https://a.example/a_。其余": "https://a.example/a",
    "Write to first_last@a.example": "mailto:first_last@a.example",
    "Use $ref or $id, for $5 or $$10$$, at https://{host}/": None,
}


def test_addresses_and_dollars_come_out_as_written(node, tmp_path):
    paths = {}
    for number, text in enumerate(ADDRESSES):
        schema = tools.record(a={"description": text}) | {"description": f"First.\n\n{text}\n\n# {text}"}
        paths[text] = tools.write_outputs(tmp_path / str(number), schema, outputs=["mdx"]) / "schema.mdx"
    pages = tools.compile_mdx(paths.values())
    for text, address in ADDRESSES.items():
        page = pages[paths[text]]
        assert page["text"].count(text) == 3 and page["rows"][-1][-1] == text
        assert [link for link in page["links"] if not link.startswith("#")] == [address] * 3 * bool(address)


@pytest.mark.parametrize("title", ["From $5 to $10 at https://a.example/~b?c&d", "&" * 3000])
def test_the_title_is_the_first_line_and_the_file_is_known_as_ours(title, node, tmp_path):
    path = tools.write_outputs(tmp_path, {"title": title, "$defs": {"A": {}}}, outputs=["mdx"]) / "schema.mdx"
    assert path.read_text().startswith("# ") and is_generated(path.read_bytes())
    assert tools.compile_mdx([path])[path]["headings"][0].startswith(title[:100])
