"""The site's own words in each language, as PO files. Others use `catalogs`.

`locales/site.pot` lists every English text. `python -m tests.site.site_words` writes it from the code.
"""
