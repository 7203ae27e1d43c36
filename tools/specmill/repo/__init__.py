"""The model of a protocol repo: its settings, its versions, and which files belong to it.

Start from `root.Repo`. Its `layout` lists each `version.Version`, whose files are read through `sources`.
`docs_layout` says where pages lie, `files` which files count, and `journal` writes several files at once.
"""
