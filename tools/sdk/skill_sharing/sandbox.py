"""Validates against an untrusted JSON Schema, which may be crafted to run for ever or overflow the stack.

A native validator cannot be interrupted. So every check that is not clearly cheap runs in a child process,
which exits when its time limit passes.
"""

import asyncio
import faulthandler
import json
import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import astuple
from functools import lru_cache
from typing import Any

import jsonschema_rs

from skill_sharing.violations import Violation, compile_schema, leading_violations

MAX_SECONDS = 2
MAX_MEMORY = 2 * 2**30

# Without these keywords, the work is at most the schema's size times the value's.
_UNBOUNDED = re.compile(r'"(?:\$ref|\$dynamicRef|\$recursiveRef|pattern\w*|unevaluated\w+|multipleOf)":')
_CHEAP_WORK = 5_000_000


class UnusableSchemaError(Exception):
    """The schema is invalid, or refers to another document."""


class Sandbox:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[str] | None = None

    async def check(self, schema: dict[str, Any], value: Any, path: str) -> list[Violation]:
        schema_text, value_text = json.dumps(schema), json.dumps(value)
        if len(schema_text) * (len(value_text) + 100) < _CHEAP_WORK and not _UNBOUNDED.search(schema_text):
            answer = _answer(schema_text, value, path)
        else:
            answer = await asyncio.to_thread(self._ask, f"{schema_text}\t{value_text}\t{json.dumps(path)}\n")
        if answer is None:
            message = f"The skill's schema could not be applied within the limit of {MAX_SECONDS} s."
            return [Violation(path, message, "a schema that can be applied", "a check that does not end")]
        if isinstance(answer, str):
            raise UnusableSchemaError(answer)
        return [Violation(*fields) for fields in answer]

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.kill()

    def _ask(self, question: str) -> Any:
        with self._lock:
            child = self._child = self._child or _start_child()
            assert child.stdin and child.stdout
            with suppress(OSError, ValueError):
                child.stdin.write(question)
                child.stdin.flush()
                return json.loads(child.stdout.readline())
            self.close()
            return None


def _start_child() -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        text=True,
        # A separate session keeps the terminal's Ctrl-C from killing the child, as the parent may carry on.
        start_new_session=True,
    )


@lru_cache(maxsize=128)
def _compiled(schema_text: str) -> jsonschema_rs.Validator:
    return compile_schema(json.loads(schema_text))


def _answer(schema_text: str, value: Any, path: str) -> str | list[tuple[Any, ...]]:
    try:
        validator = _compiled(schema_text)
    except ValueError as error:
        return str(error).partition("\n")[0][:300]
    return [astuple(each) for each in leading_violations(validator, value, path)]


def _serve() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    for question in sys.stdin:
        schema_text, value_text, path_text = question.split("\t")
        value = json.loads(value_text)
        # This watchdog is a native thread, so it fires even while the validator holds the GIL.
        faulthandler.dump_traceback_later(MAX_SECONDS, exit=True)
        answer = _answer(schema_text, value, json.loads(path_text))
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
