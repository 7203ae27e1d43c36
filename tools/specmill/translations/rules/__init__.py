"""The rules that compare a translation with its source. They know nothing of states or of git.

`structure` compares headings, lists, tables and code blocks, and `content` compares text. The rules of
`links` and `glossary` need more than two pages, so the inspector runs them itself.

To add a rule:

1. Give it a member of `Rule`, and a sentence in `Feedback`. Both are in `findings`.
2. Write a generator of findings in `structure` or `content`, and list it in that module's `_RULES`.
3. The site shows the sentence, so run `python -m tests.site.site_words` and translate it in `site/locales/`.
4. Describe the rule in the manual's `translation-rules.md`.

`pairing` pairs the blocks of a section, `literals` compares their numbers and code, and `writing` knows the
script and the usual length of each language.
"""
