"""The rules that compare a translation with its source. They know nothing of states or of git.

`structure` compares headings, lists, tables and code blocks, and `content` compares text. To add a rule,
write a generator in one of the two, list it in that module's `_RULES`, and give it a name and a sentence in
`findings`. The rules of `links` and `glossary` need more than two pages, so the inspector runs them itself.

`pairing` pairs the blocks of a section, `literals` compares their numbers and code, and `writing` knows the
script and the usual length of each language.
"""
