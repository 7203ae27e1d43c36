"""Finds where two schemas differ, by walking them side by side. `align.Alignment` is the way in."""
