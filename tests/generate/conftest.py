import subprocess
import sys

import pytest

from tests.generate import tools


@pytest.fixture(scope="session")
def node(program):
    program("node")
    program("npm")
    tools.install_npm_packages()


@pytest.fixture
def models(tmp_path):
    """The imported models.py of a schema."""
    return lambda schema, **settings: tools.import_models(
        tools.write_outputs(tmp_path, schema, outputs=["python"], **settings) / "models.py"
    )


@pytest.fixture(scope="session")
def mypy(tmp_path_factory):
    """What `mypy --strict` says of the files in a folder. The runs share what they learn of Pydantic."""
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path_factory.mktemp("mypy"), "."]
    return lambda folder: subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
