"""The pages of a repo in every language: their tree, their addresses and their links.

Start from `tree.read_tree`. It gives each `page.Page` of each of the `languages` (which `discovery` finds),
with the `outline` and `record` that `reading` makes, and the source that `pairing` chooses. `links` says
where a link leads, `names` what a file's name means, and `specification` which versions the docs have.
`addresses` lists what else the site serves, and `examples` validates the JSON in pages.
`markdown` and `facts` read one page, and `sections` matches two. `repo.docs_layout` knows where files lie.
"""
