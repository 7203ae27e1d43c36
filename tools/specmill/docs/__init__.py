"""The pages of a repo in every language: their tree, their addresses and their links.

Start from `tree.read_tree`, which gives each `page.Page` of each `languages.Language` and its source.
`links` says where a link leads, `names` what a file's name means, and `specification` which versions the docs
have. `addresses` and `schema_files` list what else the site serves. `markdown` reads one page, and `sections`
matches the sections of two. Where the files lie is known to `repo.docs_layout`.
"""
