"""The rules that compare a translation with its source. They know nothing of states or of git.

Others use `page.compare_page` and `links.link_problems` for a page, `texts.TextPair` for an entry of
schema.po, `glossary`, `silencing`, `causes`, `copies.is_copy`, and the values in `problem` and `writing`.
"""
