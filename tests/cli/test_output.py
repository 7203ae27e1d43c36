import re

import pytest

from tests.support import write_tree


@pytest.mark.parametrize("command", [["check"], ["translations", "status"]])
def test_githubs_log_names_the_place_of_a_finding_that_gets_no_annotation(tmp_path, specmill, command):
    """The log holds only what follows the second `::` of a line."""
    names = [f"page{number}.md" for number in range(12)]
    write_tree(tmp_path, {f"docs/en/{name}": "# Page\n\nSome words.\n" for name in names})
    write_tree(tmp_path, {f"docs/de/{name}": "# Seite\n\nEinige [Worte](gone.md).\n" for name in names})
    logged = re.findall(r"(?m)^::error [^:]*::(.*)", specmill(*command, "--format=github").stdout)
    assert all(any(f"(docs/de/{name}:3) [link-broken]" in line for line in logged) for name in names)
