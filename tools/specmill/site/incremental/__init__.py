"""Builds only what has changed.

`snapshot` fingerprints the sources, `state` is what the last build left, and `rebuild` compares the two.
"""
