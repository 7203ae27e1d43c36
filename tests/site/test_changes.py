import html
import json
import random
import re
import shutil

import pytest

from specmill.diff.rules import RULES
from specmill.release.recording import freeze
from specmill.repo.root import Repo
from tests.diff import random_schemas
from tests.diff.pairs import INT, STR, any_of, array, obj, one_of, ref
from tests.site.box_check import comparisons, disagreements
from tests.site.repos import article, build, dead_links, schema, search_docs
from tests.support import PROJECT, commit_all, write_tree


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
    shown = words(entry(root, "schema/2025-06-01/changes/", "required-added-Parcel.to"))
    assert re.search(r"Before Address Optional After Address Required .*Always send this property", shown)
    assert re.search(r'Was valid, is now rejected Parcel .*"weight".*Expected the property "to"', shown)


def test_a_removed_type_links_to_its_last_definition(root):
    removed = entry(root, "schema/2025-06-01/changes/", "type-removed-Old0")
    assert all(f'schema/2025-01-10/#Old{number}"' in removed for number in range(9))


def test_sentences_and_reasons_are_in_the_readers_language(root):
    shown = words(entry(root, "de/schema/2025-06-01/changes/", "required-added-Parcel.to"))
    assert "ist jetzt erforderlich" in shown
    assert "Erwartet" in shown
    assert not re.search(r"\b(is|the|was|found|Before|Always)\b", shown)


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
            "releases": [release | {"checksum": "sha256:" + "0" * 64} for release in releases],
        },
    }
    assert [finding for finding in build(tmp_path, files).findings if finding.level == "error"] == []
    assert 'The property "note" was added' in words(article(tmp_path, "schema/2025-06-01/changes/"))


def tagged(kind, *required, **fields):
    return obj("kind", *required, kind={"const": kind}, **fields)


def failure(code):
    return obj("error", error={"allOf": [ref("Fault"), obj(code={"const": code})]})


FEEDS = obj("feeds", feeds=array(STR))
ZONES = [f"zone{number}" for number in range(40)]
UNCHANGED = {"Fault": obj("code", code=INT), "Base": obj("id")}
HARD = {
    "Feed": (obj(data={"type": "object", "patternProperties": {"^[a-z]{2}$": FEEDS}}), obj(data=FEEDS)),
    "Both": tuple(
        obj(size=INT) | {"additionalProperties": obj(size=node)} for node in (STR, {"type": "boolean"})
    ),
    "Ask": (
        obj("form", form=STR),
        any_of(obj("form", form=STR) | {"title": "Form"}, obj("url", url=STR) | {"title": "Link"}),
    ),
    "Shape": tuple(one_of(tagged("box", size=node), tagged("tube", size=STR)) for node in (STR, INT)),
    "Last": (one_of(tagged("box", size=STR), tagged("tube", size=INT)), tagged("box", "size", size=STR)),
    "Heir": tuple({"allOf": [ref("Base"), obj(id=node)]} for node in (STR, INT)),
    "Maybe": tuple(obj(name=any_of(STR | {"maxLength": most}, {"type": "null"})) for most in (8, 4)),
    "Meta": (obj(meta=STR | {"description": "Old."}), obj("meta", meta=STR | {"description": "New."})),
    "Case": tuple(
        obj(rows=array(obj("id", id=STR)))
        | {"if": {"required": ["rows"]}, "then": obj(rows=array(obj(id=STR | {"maxLength": most})))}
        for most in (8, 4)
    ),
    "Wider": (any_of(STR, INT), any_of(STR, INT, array(STR), {"type": "boolean"})),
    "Clock": (obj(), obj(zone={"enum": ZONES})),
}
OLD_TYPES = (
    UNCHANGED | {name: old for name, (old, _) in HARD.items()} | {"Busy": failure(-42) | {"minProperties": 1}}
)
NEW_TYPES = (
    UNCHANGED
    | {name: new for name, (_, new) in HARD.items()}
    | {"Late": obj("at", "error", at=INT, why=STR, error=failure(-20)["properties"]["error"])}
)
DRAFT = "schema/draft/changes/"


def versions(old, new):
    return {"schema/2025-01-10/schema.json": {"$defs": old}, "schema/draft/schema.json": {"$defs": new}}


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    root = tmp_path_factory.mktemp("hard")
    build(root, versions(OLD_TYPES, NEW_TYPES) | {"docs/en/index.md": "# Home\n"})
    return root


@pytest.mark.parametrize(
    "expected",
    [
        'The property "feeds" was removed, in Feed.data.*¶',
        "Feed.data.*.feeds Before array of string Required After Not declared",
        "Feed.data.feeds Before Not declared After array of string Required",
        "Both.*.size Before string Optional After boolean Optional",
        '"form" is no longer required, in Ask (as Link)¶',
        "Ask (as Link).form Before string Required After Not declared",
        'Shape (as kind "box").size Before string Optional After integer Optional',
        'Last (as kind "box").size Before string Optional After string Required',
        "Heir.id Before string Required After integer Required",
        'Case (if objects with "rows").rows[].id Before string Length at most 8 After',
        '"zone7" or 32 more',
        "in Wider¶ Wider Before string or integer After string, integer, array of string or boolean",
        "No longer in the schema: code-42",
        "New in the schema: code-20",
        "Senders write documents, and receivers read them.",
    ],
)
def test_a_change_names_its_exact_place(hard, expected):
    assert expected in words(article(hard, DRAFT))


def test_a_removed_field_of_a_retitled_root_links_to_its_last_definition(tmp_path):
    old, new = obj(a=STR, b=STR) | {"title": "Old"}, obj(a=STR) | {"title": "New"}
    build(tmp_path, {"schema/1.0/schema.json": old, "schema/draft/schema.json": new})
    assert 'schema/1.0/#Old.b"><code>New.b</code>' in article(tmp_path, DRAFT)


def test_a_place_links_to_no_namesake(hard):
    links = dict(
        map(
            reversed,
            re.findall(r'"sm-place" href="[./]*([^"]*)"><code>([^<]*)</code></a>', article(hard, DRAFT)),
        )
    )
    assert links["Feed.data.feeds"] == "schema/draft/#FeedData.feeds"
    assert links["Feed.data.*.feeds"] == "schema/draft/#Feed.data"
    assert links["Both.*.size"] == "schema/draft/#BothValue.size"
    assert (
        "sm-changed"
        not in article(hard, "schema/draft/").partition('id="Both.size"')[2].partition("</tr>")[0]
    )
    assert dead_links(hard / "site") == []


def test_a_change_is_listed_and_counted_under_everyone_whom_it_breaks(hard, specmill):
    changes = json.loads(specmill("-C", str(hard), "diff", "--format", "json").stdout)["changes"]
    page = article(hard, DRAFT)
    for audience, anchor in (("senders", "senders"), ("receivers", "widened"), ("code", "code")):
        count = sum(audience in change["breaks"] for change in changes)
        section = page.partition(f'<h2 id="{anchor}"')[2].partition("<h2")[0]
        listed = {*re.findall('<li><a href="#([^"]*)"', section), *re.findall('<h3 id="([^"]*)"', section)}
        assert (
            int(re.search(rf'href="#{anchor}">[^<]*</a> <span[^>]*>(\d+)', page)[1]) == len(listed) == count
        )
    assert sum(len(change["breaks"]) > 1 for change in changes) >= 2


def test_no_box_disagrees_with_the_schemas(hard, tmp_path):
    pairs = [(rule.before, rule.after) for rule in RULES.values()]
    pairs += [random_schemas.edited_pair(random.Random(seed)) for seed in range(40)]
    sides = {}, {}
    for number, pair in enumerate(pairs):
        for types, document in zip(sides, pair, strict=True):
            renamed = json.loads(json.dumps(document).replace("#/$defs/", f"#/$defs/T{number}"))
            types |= {f"T{number}{name}": node for name, node in renamed.pop("$defs", {}).items()}
            renamed.pop("$schema", None)
            types[f"T{number}"] = renamed
    build(tmp_path, versions(*sides))
    for root, least in ((hard, 10), (tmp_path, 25)):
        count, faults = disagreements(root)
        assert faults == []
        assert count > least


def test_no_box_disagrees_with_our_own_protocol_or_an_edit_of_it(tmp_path):
    shutil.copytree(PROJECT / "schema", tmp_path / "schema")
    draft, chance = tmp_path / "schema/draft/schema.json", random.Random(0)
    edits = ('"type": "string"', '"type": "string"', '"type": "integer"', '"type": "string", "maxLength": 9')
    draft.write_text(re.sub(edits[0], lambda _: chance.choice(edits), draft.read_text("utf-8")), "utf-8")
    build(tmp_path)
    count, faults = disagreements(tmp_path)
    assert faults == []
    assert count > 20


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("sm-optional", "sm-required"),
        ("sm-required", "sm-optional"),
        ("<code>integer</code>", "<code>boolean</code>"),
        ("array of <code>string</code>", "array of <code>integer</code>"),
        ("<code>8</code></p>", "<code>9</code></p>"),
        ("<code>Feed.data.*.feeds</code>", "<code>Feed.data.feeds</code>"),
        ("kind &#34;box&#34;", "kind &#34;tube&#34;"),
        ("</code> (as <code>kind &#34;box&#34;</code>)<code>", ""),
        (", <code>&#34;zone20&#34;</code>", ""),
    ],
)
def test_the_check_of_the_boxes_finds_a_false_one(hard, tmp_path, true, false):
    shutil.copytree(hard / "schema", tmp_path / "schema")
    page = f"<article{article(hard, DRAFT)}</article>"
    write_tree(tmp_path, {f"site/{DRAFT}index.html": page.replace(true, false)})
    assert disagreements(tmp_path)[1]


@pytest.fixture
def released(tmp_path, specmill):
    """Makes two releases. The second has an accepted break, and is recorded in an older format."""
    waiver = '[[diff.accept]]\nrule = "required-added"\ntype = "Meta"\nreason = "All send it"\n'
    for date, types, settings in (("2025-01-10", OLD_TYPES, ""), ("2025-06-01", NEW_TYPES, waiver)):
        write_tree(
            tmp_path,
            {
                "schema/draft/schema.json": {"$defs": types},
                "specmill.toml": "[generate]\noutputs = []\n" + settings,
            },
        )
        commit_all(tmp_path)
        assert specmill("release", "--date", date, "--allow-breaking").exit_code == 0
    path = tmp_path / "schema/2025-06-01/changes.json"
    record = json.loads(path.read_bytes())
    for change in record["changes"]:
        change["gone"] = change["new"] = []
        change["sites"] = [
            {key: site[key] for key in site.keys() - {"way", "before", "after"}} for site in change["sites"]
        ]
    path.write_text(json.dumps(record))
    return tmp_path


def test_an_older_record_keeps_its_verdicts_and_gains_true_boxes_until_an_erratum(released, specmill):
    build(released)
    shown = words(article(released, "schema/2025-06-01/changes/"))
    assert "Accepted becauseAll send it" in shown
    assert "New in the schema: code-20" in shown
    count, faults = disagreements(released)
    assert faults == []
    assert count > 10

    write_tree(
        released, {"schema/2025-06-01/schema.json": {"$defs": NEW_TYPES | {"Heir": OLD_TYPES["Heir"]}}}
    )
    assert specmill("errata", "2025-06-01", "--reason", "It was a slip.").exit_code == 0
    build(released)
    page = article(released, "schema/2025-06-01/changes/")
    assert 'The property "feeds" was removed, in Feed.data.*¶' in words(page)
    assert "sm-comparison" not in page
    assert dead_links(released / "site") == []


def test_the_reference_folds_a_long_list_and_search_still_has_it(hard):
    row = article(hard, "schema/draft/").partition('id="Clock.zone"')[2].partition("</tr>")[0]
    summary, _, rest = row.partition("<summary>")[2].partition("</summary>")
    assert '"zone7" or 32 more' in words(summary)
    assert re.findall(r"zone\d+", rest) == ZONES
    assert any("zone39" in doc["text"] for doc in search_docs(hard) if "Clock.zone" in doc["location"])


def test_no_box_states_an_assumption_or_overstates_and_unresolved_references_are_named(tmp_path):
    far, lost = {"$ref": "https://example.org/<far>.json"}, {"$ref": "#/$defs/Lost"}
    rest = {"unevaluatedProperties": False}, {"unevaluatedProperties": INT}
    old = obj(a=far, b=array(far), c=obj() | far, d=INT, e=obj(x=STR) | rest[0], f=STR)
    new = obj(a=STR, b=array(STR), c=obj(x=STR), d=lost, e=obj(x=STR) | rest[1], f=INT)
    build(tmp_path, {"schema/1.0/schema.json": old, "schema/2.0/schema.json": new})
    page = article(tmp_path, "schema/2.0/changes/")
    assert [words(place) for _, _, place, *_ in comparisons(page + "</article>")] == ["Root.f"]
    assert "taken as any value: #/$defs/Lost, https://example.org/<far>.json Summary" in words(page)


def test_the_boxes_below_a_pattern_that_changed_are_true(tmp_path):
    old, new = {".*": obj(a=STR)}, {".+": obj("b", a=INT, b=STR)}
    files = {"1.0": old, "2.0": new}
    build(tmp_path, {f"schema/{name}/schema.json": {"patternProperties": files[name]} for name in files})
    assert disagreements(tmp_path) == (2, [])


def test_changes_recorded_under_the_name_of_a_whole_url_are_worked_out_anew(tmp_path):
    keys = {"1.0": "HttpsPostExample/1.0/stamp", "1.1": "HttpsPostExample/1.1/stamp"}
    files = {f"schema/{name}/schema.json": {"$defs": {key: STR}} for name, key in keys.items()}
    freeze(Repo(write_tree(tmp_path, files)))
    assert "HttpsPostExample10Stamp" in (tmp_path / "schema/1.1/changes.json").read_text()
    urls = {name: {"$defs": {f"https://post.example/{name}/stamp": STR}} for name in keys}
    build(tmp_path, {f"schema/{name}/schema.json": bundle for name, bundle in urls.items()})
    assert "HttpsPostExample" not in article(tmp_path, "schema/1.1/changes/")
