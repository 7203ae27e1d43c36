"""Moved to `status/marking.py`."""

from specmill.translations.status.marking import mark_pages

__all__ = ["mark_pages"]
