"""Limits how deeply input may nest, and gives Python enough stack to read that much."""

import sys

MAX_DEPTH = 200
"""The deepest nesting of a JSON or YAML value."""

_FRAMES_PER_LEVEL = 50


def allow_deep_input() -> None:
    """Raises Python's recursion limit for this process. A program calls it once, at its start."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_PER_LEVEL * MAX_DEPTH))
