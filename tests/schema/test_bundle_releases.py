"""The names in a bundle last from release to release."""

import pytest

from specmill.repo.root import Repo
from specmill.schema.load import read_schema
from tests.schema.test_bundles import HOST, bundle, names_in
from tests.support import write_tree


@pytest.mark.parametrize(
    "releases",
    [
        [{"wool/1.0/yarn": "Yarn"}, {"silk/1.0/yarn": "SilkYarn", "wool/1.1/yarn": "Yarn"}],
        [{"wool/yarn": "WoolYarn", "silk/yarn": "SilkYarn"}, {"wool/yarn": "WoolYarn"}],
        [{"wool/yarn": "Yarn"}, {"own/2.0/yarn": "OwnYarn", "wool/yarn": "Yarn"}],
        [{"own/1.0/yarn": "Yarn"}, {"own/1.0/yarn": "YarnV10", "own/2.0/yarn": "Yarn"}],
        [
            {"0.1/yarn": "Yarn"},
            {"0.2/yarn": "YarnV02", "0.1/yarn": "Yarn"},
            {"0.3/yarn": "YarnV03", "0.1/yarn": "Yarn"},
            {"0.3/yarn": "YarnV03"},
        ],
    ],
)
def test_a_name_lasts_when_a_clash_comes_and_when_it_goes(tmp_path, releases):
    files = {
        f"s/{major}.0.json": bundle(*names, **{"$id": f"{HOST}own/{major}.0/loom"})
        for major, names in enumerate(releases, 1)
    }
    write_tree(tmp_path, files | {"specmill.toml": '[schema]\nfiles = "s/{version}.json"'})
    assert [names_in(read_schema(version)) for version in Repo(tmp_path).layout.versions] == releases


def test_a_diff_of_two_files_renames_nothing_for_a_new_clash(tmp_path, specmill):
    write_tree(tmp_path, {"a.json": bundle("wool/1.0/yarn"), "b.json": bundle("silk/yarn", "wool/1.1/yarn")})
    result = specmill("diff", tmp_path / "a.json", tmp_path / "b.json", "--fail-on", "major")
    assert (result.exit_code, "SilkYarn" in result.stdout) == (0, True)


@pytest.mark.parametrize("name", ["Yarn", f"{HOST}1.0/yarn.json", "HttpsLoomExample10YarnJson"])
def test_a_type_is_found_by_its_key_too(tmp_path, specmill, name):
    write_tree(tmp_path, {"schema/draft/schema.json": bundle("1.0/yarn.json"), "a.json": {}})
    assert specmill("validate", tmp_path / "a.json", "--type", name).exit_code == 0
