"""One reading of a page, shared by the checks and the site."""
