"""`specmill site serve`: `watching.preview` builds the site after each save, and `server` shows it."""
