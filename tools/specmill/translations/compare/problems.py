"""Moved to `status/inspector.py`."""

from specmill.translations.status.inspector import Inspector

__all__ = ["Inspector"]
