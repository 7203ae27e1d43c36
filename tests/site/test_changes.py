import html
import json
import re

import pytest

from tests.site.repos import article, build, dead_links, schema
from tests.support import commit_all, write_tree


def words(content):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", content)).split())


def entry(root, address, anchor):
    return article(root, address).partition(f'id="{anchor}"')[2].partition("</section>")[0]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    old = schema(method={"const": "send"}, kind={"enum": ["box"]})
    old["$defs"] |= {f"Old{number}": {"minimum": number} for number in range(9)}
    new = schema(method={"const": "post"}, kind={"enum": ["box", "tube"]}, note={"type": "string"})
    new["$defs"]["Parcel"]["required"].append("to")
    root = tmp_path_factory.mktemp("changes")
    files = {"schema/2025-01-10/schema.json": old, "schema/2025-06-01/schema.json": new}
    build(root, files | {"docs/en/index.md": "# Home\n", "docs/de/index.md": "# Start\n"})
    return root


def test_a_summary_comes_first_and_changes_are_grouped_by_who_must_act(root):
    page = article(root, "schema/2025-06-01/changes/")
    assert re.findall('<h2 id="([^"]*)"', page) == ["summary", "senders", "code", "widened", "additions"]
    assert "Old0" not in page.partition('<h2 id="senders"')[0]
    assert dead_links(root / "site") == []


def test_a_change_has_the_field_before_and_after_the_document_and_the_remedy(root):
    said = words(entry(root, "schema/2025-06-01/changes/", "required-added-Parcel.to"))
    assert re.search(r"Before Address Optional After Address Required .*Always send this property", said)
    assert re.search(r'Was valid, is now rejected Parcel .*"weight".*Expected the property "to"', said)


def test_a_removed_type_links_to_its_last_definition(root):
    removed = entry(root, "schema/2025-06-01/changes/", "type-removed-Old0")
    assert all(f'schema/2025-01-10/#Old{number}"' in removed for number in range(9))


def test_sentences_and_reasons_are_in_the_readers_language(root):
    said = words(entry(root, "de/schema/2025-06-01/changes/", "required-added-Parcel.to"))
    assert "ist jetzt erforderlich" in said
    assert "Erwartet" in said
    assert not re.search(r"\b(is|the|was|found|Before|Always)\b", said)


def test_an_erratum_shows_on_the_changes_the_reference_and_the_list(tmp_path, specmill):
    commit_all(write_tree(tmp_path, {"schema/draft/schema.json": schema()}))
    assert specmill("generate").exit_code == 0
    commit_all(tmp_path)
    assert specmill("release", "--date", "2025-01-10").exit_code == 0
    build(tmp_path)
    write_tree(tmp_path, {"schema/2025-01-10/schema.json": schema(note={"type": "string"})})
    assert specmill("errata", "2025-01-10", "--reason", "A field was <left> out.").exit_code == 0
    build(tmp_path)
    for address in ("schema/2025-01-10/changes/", "schema/2025-01-10/", "schema/"):
        assert "A field was &lt;left&gt; out." in article(tmp_path, address)
    assert dead_links(tmp_path / "site") == []


def test_changes_recorded_in_english_only_are_worded_anew(tmp_path):
    site = {"type": "Parcel", "property": "note", "pointer": "/x", "file": "schema.json", "line": 1}
    change = {
        "level": "minor",
        "rule": "property-added",
        "pointer": "/x",
        "message": "Old words.",
        "sites": [site],
    }
    releases = [{"date": "2025-01-10", "version": "1.0.0"}, {"date": "2025-06-01", "version": "1.1.0"}]
    files = {
        "schema/2025-01-10/schema.json": schema(),
        "schema/2025-06-01/schema.json": schema(note={"type": "string"}),
        "schema/2025-06-01/changes.json": json.dumps({"format": 1, "changes": [change]}),
        "schema/releases.json": {
            "format": 1,
            "releases": [each | {"checksum": "sha256:" + "0" * 64} for each in releases],
        },
    }
    assert [each for each in build(tmp_path, files).findings if each.level == "error"] == []
    assert 'The property "note" was added' in words(article(tmp_path, "schema/2025-06-01/changes/"))
