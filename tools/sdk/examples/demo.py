"""Starts a provider and a registry on loopback, runs the client commands against them, and stops them."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def command(*arguments: str) -> list[str]:
    print(f"\n$ skill-sharing {shlex.join(arguments)}", flush=True)
    return [sys.executable, "-m", "skill_sharing", *arguments]


@contextmanager
def server(folder: str, *arguments: str) -> Iterator[str]:
    """Runs a server command on a free port, and yields the URL that the server logs."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent)}
    with subprocess.Popen(
        command(*arguments, "--port", "0"), cwd=folder, env=environment, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stderr
            log = ""
            while not (announced := re.search(r"running on (http://\S+)", log)):
                line = process.stderr.readline()
                if not line:
                    sys.exit(f"The server did not start:\n{log}")
                log += line
            print(f"Listening on {announced[1]}")
            yield announced[1]
        finally:
            process.terminate()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        server(folder, "serve", "greeter:app") as provider,
        server(folder, "registry", provider) as registry,
    ):
        for arguments in (
            ("discover", provider),
            ("discover", registry, "--registry", "--type", "api"),
            ("invoke", f"{provider}/skills/example/greet", "--inputs", '{"name": "世界", "language": "ja"}'),
            ("conformance", provider, "--invoke", "example/greet", '{"name": "world"}'),
        ):
            subprocess.run(command(*arguments), check=True)
    print("\nBoth servers have stopped.")


if __name__ == "__main__":
    main()
