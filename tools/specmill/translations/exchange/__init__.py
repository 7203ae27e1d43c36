"""Moves text into and out of translations."""
