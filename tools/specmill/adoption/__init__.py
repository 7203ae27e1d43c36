"""`specmill init`: sets up another repo to use specmill, and changes as little of it as possible.

`survey` works out the settings that fit the repo, from what `schema_layouts`, `docs_layouts` and
`example_sets` find in it. `adopt` then writes the files that the repo lacks, from `templates/`.
"""
