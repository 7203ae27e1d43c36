"""Plans, builds, serves and publishes the site."""
