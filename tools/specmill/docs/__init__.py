"""The pages of a repo in every language.

Start from `tree.read_tree`, which finds the `languages`, reads each `page.Page` and pairs translations with
their sources. A page is split by `frontmatter`, rewritten by `dialects` and read by `parser` into the blocks
of `document`. `record` is what `mark` stores in a translation, and `sections` matches the sections of two
pages. `links`, `examples` and `active_content` check what pages contain.
"""
