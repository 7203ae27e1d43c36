"""The model of a repo: its settings, its versions, and which files belong to it."""
