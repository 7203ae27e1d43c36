import copy
import random
import re

import pytest

from tests.site.badge_check import HEADING, ROW, badges, disagreements
from tests.site.browser_sample import SHIFTING_NAMES
from tests.site.repos import article, build, dead_links

STRING = {"type": "string"}


def an_object(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


OLD = {
    "Skill": an_object(provider=an_object(url=STRING, name=STRING), box=an_object(x=STRING), id=STRING),
    "Base": an_object(a=STRING),
    "Derived": {"allOf": [ref("Base"), an_object(b=STRING)]},
    "Flat": an_object(a=STRING, c=STRING),
}
NEW = {
    "Skill": an_object(provider=an_object(["url"], url=STRING, name=STRING), box=ref("Box"), id=STRING),
    "Box": an_object(x=STRING, y=STRING),
    "Base": an_object(a=STRING, z=STRING),
    "Derived": OLD["Derived"],
    "Flat": {"allOf": [ref("Base"), an_object(c=STRING)]},
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("badges")
    build(root, {"schema/2025-01-10/schema.json": {"$defs": OLD}, "schema/draft/schema.json": {"$defs": NEW}})
    return root


@pytest.mark.parametrize(
    ("path", "kinds"),
    [
        ("Skill", ["Changed"]),
        ("Skill.provider", ["Changed"]),
        ("Skill.provider.url", ["Changed"]),
        ("Skill.provider.name", []),
        ("Skill.id", []),
        ("Skill.box", []),
        ("Box", ["New"]),
        ("Box.x", []),
        ("Box.y", ["New"]),
        ("Derived.z", ["New"]),
        ("Flat.a", []),
        ("Flat.z", ["New"]),
    ],
)
def test_a_badge_is_on_the_very_row_and_a_moved_field_has_none(root, path, kinds):
    assert [kind for kind, _ in badges(article(root, "schema/draft/"))[tuple(path.split("."))]] == kinds


def test_each_badge_leads_to_its_own_change(root):
    links = re.findall(r'class="sm-badge sm-(?:new|changed)" href="([^"]*)"', article(root, "schema/draft/"))
    assert all("changes/#" in link for link in links)
    assert any(link.endswith("#required-added-Skill.provider.url") for link in links)
    assert dead_links(root / "site") == []


def test_badges_reach_the_objects_under_undeclared_keys(tmp_path):
    def types(edited):
        held = an_object(e=edited, same=STRING)
        matching = {"type": "object", "patternProperties": {"^x": held, "^y": an_object(e=STRING)}}
        return {
            "A": an_object(c=matching),
            "B": matching,
            "C": an_object(e=STRING) | {"additionalProperties": held},
        }

    versions = {"1.0": types(STRING), "2.0": types({"type": "integer"})}
    build(
        tmp_path,
        {f"schema/{name}/schema.json": {"$defs": definitions} for name, definitions in versions.items()},
    )
    page = article(tmp_path, "schema/2.0/").partition('class="sm-type"')[2]
    rows = [(section, field) for section, field, head, _ in ROW.findall(page) if "Changed" in head]
    assert rows == [("A", "c"), ("ACValue", "e"), ("BValue", "e"), ("CValue", "e")]
    headings = [name for _, _, name, marks in HEADING.findall(page) if "Changed" in marks]
    assert headings == ["A", "ACValue", "B", "BValue", "C", "CValue"]


def test_a_renamed_type_is_not_new_and_keeps_its_badges(tmp_path):
    def types(name, **more):
        return {"Order": an_object(p=ref(name)), name: an_object(to=STRING, box=an_object(x=STRING), **more)}

    versions = {"1.0": types("Parcel"), "1.1": types("Parcel", by=STRING), "2.0": types("Package", by=STRING)}
    build(
        tmp_path,
        {f"schema/{name}/schema.json": {"$defs": definitions} for name, definitions in versions.items()},
    )
    by_path = {path: marks for path, marks in badges(article(tmp_path, "schema/2.0/")).items() if marks}
    assert by_path == {("Package",): [("Changed", "2.0")], ("Package", "by"): [("New", "1.1")]}
    assert disagreements(tmp_path)[1] == []


def test_a_nested_object_is_known_by_the_way_to_it_and_a_root_by_its_file(tmp_path):
    build(tmp_path, SHIFTING_NAMES)
    by_path = {path: marks for path, marks in badges(article(tmp_path, "schema/3.0/")).items() if marks}
    assert by_path == {
        ("Account",): [("New", "3.0")],
        ("Contact",): [("Changed", "2.0")],
        ("Contact", "id"): [("Changed", "2.0")],
        ("Contact", "id", "phone"): [("New", "2.0")],
    }


def test_the_objects_of_a_union_keep_their_badges_when_another_is_put_before_them(tmp_path):
    def types(*branches):
        objects = [an_object([keys[0]], **dict.fromkeys(keys, STRING)) for keys in branches]
        return {"$defs": {"A": an_object(p={"anyOf": objects})}}

    versions = {"1.0": types("a", "b"), "2.0": types("ax", "b"), "3.0": types("c", "ax", "b")}
    build(tmp_path, {f"schema/{name}/schema.json": document for name, document in versions.items()})
    rows = ROW.findall(article(tmp_path, "schema/3.0/").partition('class="sm-type"')[2])
    new_in = {field: re.findall("New in ([^<]+)", head) for _, field, head, _ in rows}
    assert [new_in[field] for field in "abx"] == [[], [], ["2.0"]]


def test_a_type_that_takes_the_place_of_another_has_not_changed(tmp_path):
    types = {"B": an_object(x=STRING, y=STRING)}
    versions = {"1.0": an_object(p=an_object(x=STRING)), "2.0": an_object(p=ref("B"))}
    files = {
        f"schema/{name}/schema.json": {"$defs": types | {"C": definition}}
        for name, definition in versions.items()
    }
    build(tmp_path, files)
    assert badges(article(tmp_path, "schema/2.0/"))["B", "y"] == []


def edited(types, chance):
    """Makes one random edit, which may or may not change the meaning."""
    types = copy.deepcopy(types)
    holders = [node for node in types.values() if "properties" in node]
    holders += [node for holder in holders for node in holder["properties"].values() if "properties" in node]
    holder = chance.choice(holders)
    fields, fresh = holder["properties"], f"N{chance.randrange(10**6)}"
    name = chance.choice([*fields, fresh])
    field = fields.get(name)
    edit = chance.choice(["extract", "extract", "require", "retype", "remove", "describe", "base"])
    if not field:
        fields[name] = chance.choice([STRING, an_object(inner=STRING)])
    elif edit == "extract":
        types[fresh], fields[name] = field, ref(fresh)
    elif edit == "base" and name not in holder["required"]:
        types[fresh] = an_object(**{name: fields.pop(name)})
        holder.setdefault("allOf", []).append(ref(fresh))
    elif edit == "require":
        holder["required"] = sorted({*holder["required"]} ^ {name})
    elif edit == "remove" and name not in holder["required"]:
        del fields[name]
    else:
        fields[name] = {"type": "integer"} if edit == "retype" else field | {"description": fresh}
    return types


def test_no_badge_disagrees_with_the_schemas(tmp_path):
    chance, types, files = random.Random(0), OLD, {}
    for day in range(10, 20):
        files[f"schema/2025-01-{day}/schema.json"] = {"$defs": types}
        for _ in range(4):
            types = edited(types, chance)
    build(tmp_path, files)
    count, faults = disagreements(tmp_path)
    assert faults == []
    assert count > 50
