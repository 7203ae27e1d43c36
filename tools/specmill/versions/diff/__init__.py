"""Proves what a schema change breaks.

Public: `compare.compare`, `sides.load_side`, and the modules `report`, `render` and `rules`.
"""
