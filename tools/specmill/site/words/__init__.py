"""The site's own words in each language. Others use `catalogs`."""
