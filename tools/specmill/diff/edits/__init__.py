"""Finds where two schemas differ, by walking them side by side."""
