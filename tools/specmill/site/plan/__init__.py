"""Which pages the site has, at which addresses, and where their links lead."""
