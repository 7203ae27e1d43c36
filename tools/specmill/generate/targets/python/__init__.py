"""Writes `models.py`."""

from specmill.generate.targets.python.module import render

__all__ = ["render"]
