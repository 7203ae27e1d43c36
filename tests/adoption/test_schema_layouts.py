"""`init` on repos as people keep them: the files and tags, and the settings that it must work out."""

import json
import tomllib

import pytest

from specmill.adoption.survey import Survey
from specmill.repo.root import Repo
from tests.support import commit_all, git, write_tree

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def schema(**more):
    return {"$schema": DIALECT, "type": "object", "properties": {"id": {"type": "string"}}, **more}


def schemas(*names):
    return dict.fromkeys(names, schema())


def proposed(root, choose=lambda *_: 0):
    survey = Survey(Repo(root), choose)
    return tomllib.loads(survey.settings_text().decode()), survey


LAYOUTS = {
    "ours": (schemas("schema/2025-01-01/schema.json", "schema/draft/schema.json"), None),
    "folders at the root, beside fixtures": (
        schemas("v1.9/a.json", "v1.9/b.json", "v1.10/a.json", "testFixtures/v1.9/a.json"),
        {"files": "v{version}/*.json"},
    ),
    "deep folders, and a draft of another name": (
        schemas(*(f"spec/{name}/json-schema/{file}.json" for name in ("1.0", "unreleased") for file in "ab")),
        {"files": "spec/{version}/json-schema/*.json", "draft": "unreleased"},
    ),
    "a draft of an unusual name, beside a copy of the latest": (
        schemas(*(f"spec/{name}/a.json" for name in ("1.0", "in-progress", "latest"))),
        {"files": "spec/{version}/a.json", "draft": "in-progress", "ignore": ["spec/latest/a.json"]},
    ),
    "a prefix in the folder's name": (
        schemas("acme_2.0/json_schema/acme.json", "acme_2.1/json_schema/acme.json"),
        {"files": "acme_{version}/json_schema/acme.json"},
    ),
    "several roots beside schema.json": (
        schemas(*(f"schema/1.0/{name}.json" for name in ("schema", "order", "refund"))),
        {"files": "schema/{version}/*.json"},
    ),
    "the version in the name, with variants and a helper": (
        schemas("schema/a-1.0.schema.json", "schema/a-1.0-strict.schema.json", "schema/a-latest.schema.json")
        | {"schema/a-1.1.schema.json": schema(allOf=[{"$ref": "sign-0.8.schema.json"}])}
        | schemas("schema/sign-0.8.schema.json"),
        {
            "files": "schema/a-{version}.schema.json",
            "ignore": ["schema/a-1.0-strict.schema.json", "schema/a-latest.schema.json"],
        },
    ),
    "minor versions in the folder of each major one": (
        schemas(*(f"lib/v{number[0]}/order.v{number}.json" for number in ("2", "3", "3.0", "3.1"))),
        {"files": "lib/v*/order.v{version}.json", "ignore": ["lib/v3/order.v3.json"]},
    ),
    "minor versions with underscores in the folder of each major one": (
        schemas(*(f"json/v{number[0]}/order_v{number}.json" for number in ("1_0", "1_1", "2_0"))),
        {"files": "json/v*/order_v{version}.json"},
    ),
    "a folder for each minor version in that of the major one": (
        schemas("spec/v1/1.0/a.json", "spec/v1/1.1/a.json", "spec/v2/2.0/a.json"),
        {"files": "spec/v*/{version}/a.json"},
    ),
    "a live schema beside a larger archive": (
        {f"_Archive/schemas/{n}.0/a.json": schema(description="Long. " * 200) for n in (1, 2, 3)}
        | schemas("src/schemas/a.json"),
        {"files": "src/schemas/a.json"},
    ),
    "placeholders only": (
        {"spec/1.0/schema.json": "", "spec/draft/schema.json": "\ufeff\r\n"},
        {"files": "spec/{version}/schema.json"},
    ),
    "many variants": (
        schemas(*(f"schemas/1.{minor}{ending}.json" for minor in range(4) for ending in ("", "-no-id"))),
        {"files": "schemas/{version}.json", "ignore": ["schemas/*-no-id.json"]},
    ),
    "YAML once, and JSON later": (
        {"s/1.0/a.yaml": f"$schema: {DIALECT}\n"} | schemas("s/2.0/a.json"),
        {"files": ["s/{version}/a.json", "s/{version}/a.yaml"]},
    ),
    "two families with the same versions": (
        schemas(*(f"schemas/{name}-v{number}.json" for name in ("ask", "reply") for number in (1, 2))),
        {"files": ["schemas/ask-v{version}.json", "schemas/reply-v{version}.json"]},
    ),
    "one file at the root": (
        schemas("protocol.json") | {"package.json": {"name": "a", "type": "module"}},
        {"files": "protocol.json"},
    ),
    "a copy in a tool": (
        schemas("validation/schema.json", "tools/linter/internal/schema.json", "vendor/other.schema.json"),
        {"files": "validation/schema.json"},
    ),
    "YAML with its JSON twin": (
        {"schema/flow.yaml": f"$schema: {DIALECT}\ntype: object\n"} | schemas("schema/flow.json"),
        {"files": "schema/flow.yaml", "ignore": ["schema/flow.json"]},
    ),
    "a copy that has its original's address": (
        {f"schema/{name}.json": schema(**{"$id": "https://a.org/a"}) for name in ("a", "dereferenced-a")}
        | schemas("schema/b.json", "schema/trust-bundle.json"),
        {"files": "schema/*.json", "ignore": ["schema/dereferenced-a.json"]},
    ),
    "a folder with other data in it": (
        schemas("schemas/a.json", "schemas/b.json") | {"schemas/package.json": {"name": "a"}},
        {"files": "schemas/*.json", "ignore": ["schemas/package.json"]},
    ),
    "a folder of schemas in each chapter": (
        schemas("item-spec/json-schema/item.json", "list-spec/json-schema/list.json"),
        {"files": ["item-spec/json-schema/item.json", "list-spec/json-schema/list.json"]},
    ),
    "a reference to a vendored file": (
        {
            "spec/a.json": schema(allOf=[{"$ref": "https://example.org/geo"}]),
            "third_party/geo.json": schema(**{"$id": "https://example.org/geo"}),
        },
        {"files": "spec/a.json", "refs": ["third_party/"]},
    ),
    "examples of another shape": (
        schemas("a.schema.json") | {"examples/good/one.json": {"unknown": "a"}},
        {"files": "a.schema.json", "examples": ""},
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_layout_is_recognised(tmp_path, name):
    files, expected = LAYOUTS[name]
    settings, survey = proposed(write_tree(tmp_path, files))
    assert (settings.get("schema"), survey.has_schema) == (expected, True)


@pytest.mark.parametrize(
    ("tags", "pattern", "versions"),
    [
        (["v1.0.0", "v1.1.0", "nightly"], None, ["1.0.0", "1.1.0"]),
        (["1__9__0", "1__10__0"], "{version}", ["1__9__0", "1__10__0"]),
        (["1.0", "v1.1"], "{version}", ["1.0", "v1.1"]),
        (["cli-v1", "cli-v2", "cli-v3", "schema/v1.0"], "schema/v{version}", ["1.0"]),
    ],
)
def test_the_tags_are_recognised(tmp_path, specmill, tags, pattern, versions):
    commit_all(write_tree(tmp_path, {"README.md": "Before the schema."}))
    git(tmp_path, "tag", "v0.1")
    commit_all(write_tree(tmp_path, schemas("spec/a.json")))
    for tag in tags:
        git(tmp_path, "tag", tag)
    settings, survey = proposed(tmp_path)
    assert settings["schema"].get("tags") == pattern
    (tmp_path / "specmill.toml").write_bytes(survey.settings_text())
    listed = json.loads(specmill("info", "--format=json").stdout)["versions"]
    assert [version["name"] for version in listed] == [*versions, "draft"]


@pytest.mark.parametrize(
    ("edit", "files"), [({}, "api/v{version}/a.json"), ({"title": "New"}, "api/v1/a.json")]
)
def test_a_lone_version_that_changes_between_tags_is_a_live_file(tmp_path, edit, files):
    commit_all(write_tree(tmp_path, schemas("api/v1/a.json")))
    git(tmp_path, "tag", "v0.3.0")
    write_tree(tmp_path, {"api/v1/a.json": schema(**edit)})
    assert proposed(tmp_path)[0]["schema"] == {"files": files}


def test_a_tag_that_cannot_be_read_is_passed_over(tmp_path):
    for tag, content in (("v1.0.0", "{"), ("v1.1.0", schema())):
        commit_all(write_tree(tmp_path, {"spec/a.json": content}))
        git(tmp_path, "tag", tag)
    settings, survey = proposed(tmp_path)
    assert (settings["schema"]["ignore"], survey.report[0].endswith("(1.1.0, draft)")) == (["v1.0.0"], True)


def test_of_two_layouts_the_user_chooses_and_the_other_is_named(tmp_path):
    write_tree(tmp_path, schemas("client/a.json", "server/b.json"))
    settings, survey = proposed(tmp_path, lambda _, answers: len(answers) - 1)
    assert settings["schema"] == {"files": "server/b.json"}
    assert "not taken: client/a.json" in survey.report[1]


def test_an_output_that_is_someones_own_is_turned_off(tmp_path):
    write_tree(tmp_path, schemas("schema/draft/schema.json") | {"schema/draft/schema.ts": "// Ours."})
    assert proposed(tmp_path)[0]["generate"] == {"outputs": ["mdx", "python"]}


@pytest.mark.parametrize(
    ("folder", "others", "outputs"),
    [
        ("spec", {}, None),
        ("ours", {"ours/__init__.py": ""}, "generated/{version}"),
        ("ours", {"ours/1.0/embed.go": "", "generated/a.txt": ""}, "specmill-generated/{version}"),
        ("ours", {"package.json": {"files": ["/ours/**"]}}, "generated/{version}"),
        ("ours", {"package.json": {"files": 1}}, None),
        ("ours", {"ours/__init__.py": "", "ours/1.0/schema.ts": ""}, None),
        ("public/schemas", {}, "generated/{version}"),
        ("spec", {"CNAME": "example.org"}, "generated/{version}"),
        ("_archive_", {}, "generated/{version}"),
        ("spec", {".gitignore": "/spec/*/*.mdx"}, "generated/{version}"),
    ],
)
def test_outputs_stay_out_of_what_the_project_ships(tmp_path, folder, others, outputs):
    commit_all(write_tree(tmp_path, schemas(f"{folder}/1.0/a.json", f"{folder}/1.1/a.json") | others))
    assert proposed(tmp_path)[0].get("generate", {}).get("to") == outputs


@pytest.mark.parametrize(("values", "expected"), [(("1.0", "1.1"), ["spec"]), (("2.0", "2.0"), None)])
def test_a_constant_that_follows_the_releases_is_a_version_field(tmp_path, values, expected):
    files = {
        f"schema/1.{minor}/schema.json": schema(properties={"spec": {"const": value}})
        for minor, value in enumerate(values)
    }
    assert proposed(write_tree(tmp_path, files))[0].get("diff", {}).get("version-fields") == expected


@pytest.mark.parametrize(("page", "docs"), [("", None), ("# Ours\n", {"folder": "spec"})])
def test_a_page_that_generate_fills_is_no_sign_of_docs(tmp_path, page, docs):
    pages = {f"spec/{version}/schema.mdx": page for version in ("v1", "v2")}
    write_tree(tmp_path, schemas("spec/v1/a.json", "spec/v2/a.json") | pages)
    assert proposed(tmp_path)[0].get("docs") == docs


def test_records_stay_out_of_a_package_named_schema(tmp_path):
    write_tree(tmp_path, schemas("schema/a.json") | {"schema/embed.go": ""})
    assert proposed(tmp_path)[0]["release"] == {"records": "specmill-releases/"}


def test_fixtures_and_ignored_files_are_no_schema(tmp_path):
    commit_all(write_tree(tmp_path, schemas("tests/a.json", "local/b.json") | {".gitignore": "local/"}))
    assert not proposed(tmp_path)[1].has_schema


def test_settings_that_exist_gain_only_the_tables_they_lack(tmp_path):
    write_tree(tmp_path, schemas("spec/a.json") | {"specmill.toml": "# Ours\r\n[release]\r\n"})
    text = proposed(tmp_path)[1].settings_text()
    assert text == b'# Ours\r\n[release]\r\n\r\n[schema]\r\nfiles = "spec/a.json"\r\n'
