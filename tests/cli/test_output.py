import re

import pytest

from specmill.cli.output import progress
from tests.support import write_tree


@pytest.mark.parametrize("command", [["check"], ["translations", "status"]])
def test_githubs_log_names_the_place_of_a_finding_that_gets_no_annotation(tmp_path, specmill, command):
    """The log holds only what follows the second `::` of a line."""
    names = [f"page{number}.md" for number in range(12)]
    write_tree(tmp_path, {f"docs/en/{name}": "# Page\n\nSome words.\n" for name in names})
    write_tree(tmp_path, {f"docs/de/{name}": "# Seite\n\nEinige [Worte](gone.md).\n" for name in names})
    logged = re.findall(r"(?m)^::error [^:]*::(.*)", specmill(*command, "--format=github").stdout)
    assert all(any(f"(docs/de/{name}:3) [link-broken]" in line for line in logged) for name in names)


def test_a_log_gets_the_first_and_the_last_step_of_the_progress(capsys, monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0)
    with progress("Building") as advance:
        for done in range(1, 58):
            advance(done, 57, "pages")
    assert capsys.readouterr().err == "Building [1/57] pages\nBuilding [57/57] pages\n"
