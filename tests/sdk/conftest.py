import subprocess
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from skill_sharing import DiscoveryClient, InvocationClient
from skill_sharing.cli.main import main
from tests.sdk.support import minimal_provider, serving


@pytest.fixture
def minimal():
    with minimal_provider() as server:
        yield server


@pytest.fixture
def elsewhere():
    """A second origin."""
    with minimal_provider() as server:
        yield server


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda app, **config: stack.enter_context(serving(app, **config))


@pytest.fixture
def discovery():
    with DiscoveryClient() as client:
        yield client


@pytest.fixture
def client():
    with InvocationClient() as client:
        yield client


@pytest.fixture
def certificate(program, tmp_path):
    """uvicorn's settings for HTTPS as right.example."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = (
        "req -x509 -newkey ed25519 -nodes -subj /CN=right.example -addext subjectAltName=DNS:right.example"
    )
    line = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(line, check=True, capture_output=True)
    return {"ssl_keyfile": key, "ssl_certfile": certificate}


@pytest.fixture
def command():
    def run(*arguments, key=None, token=None, input=None):
        environment = {"SKILL_SHARING_API_KEY": key, "SKILL_SHARING_TOKEN": token}
        return CliRunner().invoke(main, list(map(str, arguments)), input, environment, catch_exceptions=False)

    return run
