import os
import shutil

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from specmill.cli.main import main
from specmill.core.recursion import allow_deep_input

allow_deep_input()

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_git():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GITHUB_EVENT_PATH"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def program():
    """Finds a system program. Without it the test is skipped, or fails in CI."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        if not path:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
        return path

    return find


@pytest.fixture
def specmill(tmp_path):
    """Runs the command in `tmp_path`. The result has exit_code, stdout and stderr."""

    def run(*arguments, repo=tmp_path):
        return CliRunner().invoke(main, ["-C", str(repo), *map(str, arguments)], catch_exceptions=False)

    return run
