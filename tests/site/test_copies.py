import json
import shutil

import pytest

from specmill.core.findings import Refusal
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.check import check_site
from specmill.site.publish import publish
from tests.site.address_check import follow
from tests.site.repos import assert_same_as_clean, build, text
from tests.support import commit_all, git, write_tree

URL = "https://boats.example/spec/"
SETTINGS = {"mkdocs.yml": f"site_name: Boats\nsite_url: {URL}\n"}
DRAFT_04 = "http://json-schema.org/draft-04/schema#"
DRAFT_07 = "http://json-schema.org/draft-07/schema#"


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path / "repo", SETTINGS)


def schema(identifier=None, title="Boat", refs=(), keyword="$id", dialect=DRAFT_07):
    fields = {f"part{index}": {"$ref": ref} for index, ref in enumerate(refs)}
    named = {keyword: identifier} if identifier else {}
    return json.dumps({"$schema": dialect, **named, "title": title, "type": "object", "properties": fields})


def files_setting(files, more=""):
    return {"specmill.toml": f"[schema]\nfiles = {json.dumps(files)}\n{more}"}


def tag(root, name, files):
    commit_all(write_tree(root, files))
    git(root, "tag", name)


def warnings(findings):
    return [
        (finding.rule, finding.level, finding.message)
        for finding in findings
        if finding.rule.startswith("id-")
    ]


def dead(root):
    return [verdict for verdict in follow(root / "site", URL) if "DEAD" in verdict[0]]


def test_each_spelling_of_an_id_is_served_byte_for_byte(root):
    identifiers = {
        "plain.json": f"{URL}plain.json",
        "fragment.json": f"{URL}fragment.json#",
        "query.json": f"{URL}query.json?v=1",
        "my boat/é.json": f"{URL}my%20boat/%C3%A9.json",
        "bare": f"{URL}bare",
        "slash/index.html": f"{URL}slash/",
        "steps.json": "https://boats.example/other/../spec/a/%2e%2e/./steps.json",
        "host.json": "HTTP://Boats.Example:80/spec/host.json",
        ".well-known/boat": f"{URL}.well-known/boat",
    }
    served = {place: schema(identifier).encode() for place, identifier in identifiers.items()}
    served["old.json"] = schema(f"{URL}old.json#", keyword="id", dialect=DRAFT_04).encode()
    served["saved.json"] = b"\xef\xbb\xbf" + schema(f"{URL}saved.json").encode() + b"\r\n"
    files = {f"schema/1.0/{index}.json": content for index, content in enumerate(served.values())}
    served["a.yaml"] = files["schema/1.0/a.yaml"] = f"# Kept.\n$id: {URL}a.yaml\ntype: object\n".encode()
    others = {
        "schema/1.0/host.json": schema("https://other.example/spec/no.json"),
        "schema/1.0/port.json": schema("https://boats.example:8443/spec/no.json"),
        "schema/1.0/above.json": schema(f"{URL}../no.json"),
        "schema/1.0/longer.json": schema("https://boats.example/species/no.json"),
        "schema/1.0/newer.json": schema(f"{URL}no.json", keyword="id"),
        "schema/1.0/unsound.json": schema("https://[boats/no.json"),
        "schema/1.0/examples/Boat/a.json": schema(f"{URL}no.json"),
    }
    outcome = build(root, files | others | {"schema/1.0/schema.json": schema()})
    assert {place: (root / "site" / place).read_bytes() for place in served} == served
    assert not list(root.parent.rglob("no.json"))
    assert warnings(outcome.findings) == []


@pytest.mark.parametrize("pattern", ["schema/{version}/schema.json", "boat-{version}.json", "boat.json"])
def test_the_newest_release_has_an_address_then_a_prerelease_then_the_draft(root, pattern):
    claims = {"1.9": "a", "1.10": "a", "2.0-rc.1": "a", "2.0-rc.2": "b", "draft": "b"}
    commit_all(write_tree(root, files_setting(pattern)))
    for version, place in claims.items():
        files = {pattern.format(version=version): schema(URL + place, version)}
        tag(root, f"v{version}", files)
    outcome = build(root)
    assert [json.loads(text(root, place))["title"] for place in "ab"] == ["1.10", "2.0-rc.2"]
    ((rule, level, message),) = warnings(outcome.findings)
    assert (rule, level) == ("id-shared", "warning")
    assert all(f" of {version}" in message for version in ("1.9", "1.10", "2.0-rc.1"))
    assert warnings(check_site(read_tree(Repo(root)))) == warnings(outcome.findings)

    outcome = build(root, {pattern.format(version="draft"): schema(f"{URL}c/d", "draft")})
    assert json.loads(text(root, "c/d"))["title"] == "draft"
    assert_same_as_clean(root, outcome)


def test_an_id_displaces_nothing_and_stays_inside_the_site(root):
    files = {
        "mkdocs.yml": SETTINGS["mkdocs.yml"] + "theme: {name: material, custom_dir: theme}\n",
        "theme/logo.txt": "A logo",
        "docs/en/guide.md": "# Guide\n",
        "docs/en/data.json": "[]",
        "schema/1.0/schema.json": schema(f"{URL}first"),
        "schema/1.0/same.json": schema(f"{URL}same.json"),
        "docs/en/same.json": schema(f"{URL}same.json"),
    }
    build(root, files)
    before = {path: path.read_bytes() for path in (root / "site").rglob("*") if path.is_file()}
    places = ["", "guide", "guide/", "Guide/index.html", "data.json", "data.json/below", "first/below"]
    places += ["logo.txt", "404.html", "404", "sitemap.xml", "search", "CNAME", "assets/specmill/site.css"]
    places += ["schema/latest/", "schema/1.0/schema.ts", ".specmill-site", ".git/config"]
    places += ["..%2Fout", "a%0Ab", "%ff", "x" * 300]
    claims = {f"schema/1.0/{index}.json": schema(URL + place) for index, place in enumerate(places)}
    claims["schema/1.0/tags.json"] = schema(f"{URL}tags/", "<script>alert(1)</script>")
    outcome = build(root, claims)
    assert [rule for rule, _, _ in warnings(outcome.findings)] == ["id-unserved"] * len(claims)
    after = {path: path.read_bytes() for path in (root / "site").rglob("*") if path.is_file()}
    changed = {
        path.relative_to(root / "site").as_posix() for path in after if after[path] != before.get(path)
    }
    assert changed == {*claims, *(name.replace("1.0", "latest") for name in claims), ".specmill-site"}


def test_references_resolve_from_an_id_to_files_that_have_none_or_another(root):
    files = {
        "schema/boat-1.0.json": schema(f"{URL}v1/boat.json", refs=["parts/mast.json", "typo.json#"]),
        "schema/parts/mast.json": schema(refs=["../../vendor/rope.json", "../boat-1.0.json"]),
        "schema/typo.json": schema(f"{URL}v1/typojson"),
        "schema/alone.json": schema(f"{URL}alone.json"),
        "vendor/rope.json": schema(title="Rope"),
        "vendor/unused.json": schema(f"{URL}unused.json"),
    }
    build(root, files | files_setting("schema/boat-{version}.json", 'refs = ["vendor/"]'))
    assert dead(root) == []
    for place in ("v1/typo.json", "v1/typojson", "schema/1.0/typo.json", "schema/latest/typo.json"):
        assert text(root, place) == files["schema/typo.json"]
    assert not list((root / "site").rglob("unused.json"))
    outcome = build(root, {"vendor/rope.json": schema(title="Line")})
    assert "Line" in text(root, "vendor/rope.json")
    assert_same_as_clean(root, outcome)


def test_a_referenced_copy_beats_a_file_whose_name_differs_from_another_only_in_case(root):
    files = {
        "schema/boat-1.0.json": schema(refs=["Mast.json"]),
        "schema/Mast.json": schema(title="Referenced"),
        "schema/1.0/Mast.json": schema(title="Other"),
        "schema/1.0/mast.json": schema(title="Referenced"),
    }
    build(root, files | files_setting("schema/boat-{version}.json"))
    assert text(root, "schema/1.0/Mast.json") == files["schema/Mast.json"]


def test_each_tag_of_several_folders_refers_to_its_own_files(root):
    ref = "../../dock/defs/schema.json#/properties"
    boat = json.loads(schema(refs=[ref])) | {"examples": [{"$ref": ref}]}
    names = ["dock/defs/schema.json", "boat/defs/schema.json", "boat/defs/named.json"]
    named = schema(f"{URL}v1/boat/defs/named.json", refs=[ref])
    write_tree(root, files_setting(names) | {names[1]: json.dumps(boat), names[2]: named})
    for version in ("1.0", "2.0"):
        tag(root, f"v{version}", {names[0]: schema(title=f"Dock {version}")})
    build(root)
    assert dead(root) == []
    for shown, version in (("1.0", "1.0"), ("2.0", "2.0"), ("latest", "2.0")):
        short = json.loads(text(root, f"schema/{shown}/schema.json"))
        assert short["properties"]["part0"]["$ref"] == "dock/defs/schema.json#/properties"
        assert short["examples"] == boat["examples"]
        assert f"Dock {version}" in text(root, f"schema/{shown}/dock/defs/schema.json")
        assert text(root, f"schema/{shown}/{names[1]}") == json.dumps(boat)
        assert text(root, f"schema/{shown}/named.json") == named
    assert f"1.0/{names[1]}" in text(root, "schema/1.0/")


def test_a_reference_publishes_no_ignored_file_and_ends_in_a_circle_of_links(root):
    files = {
        ".gitignore": "secret.json\n",
        "schema/1.0/secret.json": schema(),
        "schema/1.0/schema.json": schema(f"{URL}v1/a.json", refs=["secret.json", "again/schema.json"]),
    }
    (write_tree(root, files) / "schema/1.0/again").symlink_to(".")
    commit_all(root)
    build(root)
    assert not list((root / "site").rglob("secret.json"))
    assert text(root, "v1/again/schema.json") == files["schema/1.0/schema.json"]


def test_a_published_id_leaves_only_when_it_is_dropped(root, tmp_path):
    files = {
        "mkdocs.yml": "site_name: Boats\n",
        "schema/1.0/schema.json": schema(f"{URL}one/"),
        "schema/2.0-rc.1/schema.json": schema(f"{URL}two/boat#"),
        "schema/3.0-rc.1/schema.json": schema("https://other.example/schema/3.0-rc.1/schema.json"),
    }
    commit_all(write_tree(root, files))

    def put(*dropped, site_url=URL):
        build(root, site_url=site_url)
        return publish(Repo(root), root / "site", False, dropped)

    first = put().commit

    def assert_needs(allowed, refused, **options):
        for dropped in refused:
            with pytest.raises(Refusal, match="published at their"):
                put(*dropped, **options)
            assert git(root, "rev-parse", "gh-pages") == first
        for dropped in allowed:
            assert put(*dropped, **options).changed
            git(root, "branch", "-f", "gh-pages", first)

    assert_needs([["http://boats.example/"]], [[], [""], ["1.0", "2.0-rc.1"], ["one"]], site_url="")
    shutil.rmtree(root / "schema/3.0-rc.1")
    assert_needs([[]], [])
    write_tree(root, {"docs/en/two/boat": '{"an": "example"}'})
    assert_needs([], [[]])
    shutil.rmtree(root / "docs/en/two")
    shutil.rmtree(root / "schema/2.0-rc.1")
    assert_needs([["v2.0-rc.1"], [f"{URL}two/boat#"], ["/two/"]], [[], ["tw"]])
    write_tree(root, {"docs/en/one.md": "# A page in its place\n"})
    assert_needs([["two", f"{URL}one/"]], [["two"]])


def test_a_schema_is_published_with_the_line_ends_of_its_commit(root):
    path = root / "schema/1.0/schema.json"
    commit_all(
        write_tree(root, {"schema/1.0/schema.json": f'{{"$id": "{URL}boat.json",\n"type": "object"}}'})
    )
    git(root, "config", "core.autocrlf", "true")
    path.unlink()
    git(root, "checkout", "--", path)
    assert b"\r\n" in path.read_bytes()
    build(root, site_url=URL)
    publish(Repo(root), root / "site", False)
    assert git(root, "rev-parse", "gh-pages:boat.json") == git(
        root, "rev-parse", "HEAD:schema/1.0/schema.json"
    )
