import pytest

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
