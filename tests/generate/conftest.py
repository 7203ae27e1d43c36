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
