"""The names of definitions that are keyed by a URL."""

import pytest

from tests.schema.inline import schema_from_value

HOST = "https://loom.example/"


def bundle(*keys, **root):
    """Each definition is titled with its key, and a key without a scheme is on `HOST`."""
    urls = {key: key if ":" in key else HOST + key for key in keys}
    return root | {"$defs": {url: {"title": key} for key, url in urls.items()}}


def names_in(schema):
    return {node.get("title"): name for name, node in schema.types.items()}


@pytest.mark.parametrize(
    "names",
    [
        {"parts/2.1.0-rc1/warp.json": "Warp", "v3/weft.schema.YAML": "Weft", "2026-01-05/reed#": "Reed"},
        {"warp-2.1.json": "Warp", "weft.v3.json": "Weft", "X509.json?raw": "X509", "main.json": "Main"},
        {"urn:loom:warp:2.1": "Warp", "a.json#/$defs/heddle": "Heddle", "caf%C3%A9.json": "Café"},
        {"loom:warp": "LoomWarp", "https://": "Https", "2.1.json": "LoomExample"},
        {"wool/1.0/yarn.json": "WoolYarn", "silk/1.0/yarn.json": "SilkYarn", "own/4.0/yarn.json": "Yarn"},
        {"wool/1.0/yarn.json": "YarnV10", "wool/v2/yarn.json": "YarnV2", "wool/draft/yarn.json": "YarnDraft"},
        {"own/3.0/yarn.json": "YarnV30", "own/4.0/yarn.json": "Yarn"},
        {"yarn.json": "LoomExampleYarn", "https://mill.example/yarn.json": "MillExampleYarn"},
        {"yarn.json": "Yarn", "Yarn.json": "Yarn2"},
    ],
)
def test_a_url_gives_the_name_of_its_file_and_as_much_more_as_tells_it_apart(names):
    schema = schema_from_value(bundle(*names, **{"$id": f"{HOST}own/4.0/loom.json"}))
    assert names_in(schema) == names


def test_a_plain_definition_goes_first_and_inner_ones_that_clash_take_their_owners_name():
    inner = {"$defs": {"twist": {}, "yarn": {}}}
    definitions = {f"{HOST}wool/yarn.json": inner, f"{HOST}cord.json": {"$defs": {"twist": {}, "core": {}}}}
    schema = schema_from_value({"$defs": definitions | {"yarn": {}}})
    assert " ".join(schema.types) == "WoolYarn WoolYarnTwist WoolYarnYarn Cord CordTwist Core Yarn"
