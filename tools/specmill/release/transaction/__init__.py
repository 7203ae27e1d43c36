"""Writes, commits and tags the files of a release: all of it or none, even if the process is killed.

It knows nothing of schemas. `commit.carry_out` and `commit.recover` are the ways in, and `stamping`
runs the project's own command before them.
"""
