import shutil

import pytest
from click.testing import CliRunner

from specmill.cli.main import main
from tests.translations.exchange.project import FILES, Project


@pytest.fixture(scope="session")
def marked_project(tmp_path_factory):
    def specmill(*arguments, repo):
        return CliRunner().invoke(main, ["-C", str(repo), *arguments], catch_exceptions=False)

    return Project(tmp_path_factory.mktemp("project"), specmill).start(FILES).root


@pytest.fixture
def project(marked_project, tmp_path, specmill):
    shutil.copytree(marked_project, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path, specmill)


@pytest.fixture
def empty(tmp_path, specmill):
    return Project(tmp_path, specmill)
