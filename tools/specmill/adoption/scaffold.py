"""The files that `init` writes, from the templates beside this module."""

import json
from collections.abc import Sequence
from functools import cache

import jinja2

REQUIREMENTS = "specmill-requirements.txt"
VENV = ".specmill-venv"
WORKFLOWS = ("check", "pages", "release")


def workflows(
    *,
    make: str = "make",
    branch: str = "main",
    folder: str = "",
    secrets: Sequence[str] = (),
    site: bool = True,
    tests: bool = False,
) -> dict[str, str]:
    """The text of each workflow, by its path.

    `folder` is the protocol's, under the root of the git repo. `secrets` are passed to the step that
    installs specmill. Without a `site`, nothing is deployed. `tests` adds the jobs that test specmill itself.
    """
    values = {"make": make, "branch": branch, "folder": folder, "secrets": secrets, "tests": tests}
    return {
        f".github/workflows/specmill-{name}.yml": render(f"workflows/{name}.yml", site=site, **values)
        for name in WORKFLOWS
        if site or name != "pages"
    }


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(requirements=REQUIREMENTS, venv=VENV, **values)


@cache
def _environment() -> jinja2.Environment:
    # Workflows and Makefiles have their own use for braces.
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("specmill.adoption"),
        undefined=jinja2.StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # A JSON string is a YAML string too.
    environment.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    return environment
