"""Reads files, folders and commits out of git's store, through one git process that GitPython keeps."""

import os
from collections.abc import Mapping
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from git import Git


class ReaderEnded(Exception):
    """Git's process ended, as it does on a damaged store or when a partial clone cannot fetch."""


class ObjectReader(Git):
    """Reads the checkout at `root`. It must not be shared between threads or processes."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        super().__init__(root)
        # GitPython would start the process with all our variables, and can only add to them.
        command = ["git", "cat-file", "--batch"]
        process = Popen(command, cwd=root, env=env, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        self.cat_file_all = self.AutoInterrupt(process, command)

    def content_of(self, name: str) -> bytes | None:
        """The content of an object, named by its id or as `REF:path`. None where git has no such object."""
        try:
            return self.get_object_data(name)[3]
        except ValueError:
            return None
        except BrokenPipeError as error:
            raise ReaderEnded from error

    def end(self, owner: int) -> None:
        """Ends git's process, unless this is a fork of the process `owner` that started it."""
        if os.getpid() == owner:
            self.clear_cache()

    def _parse_object_header(self, header_line: str) -> tuple[str, str, int]:
        # GitPython's own refuses the ids of a SHA-256 repo, and takes a dead process for a missing object.
        if not header_line:
            raise ReaderEnded
        object_id, kind, size = header_line.split()
        return object_id, kind, int(size)
