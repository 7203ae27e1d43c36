"""The only code that imports MkDocs: it puts the planned pages into Material's theme.

Others use `backend.Backend`. `plugin` is what plain `mkdocs build` loads.
"""
