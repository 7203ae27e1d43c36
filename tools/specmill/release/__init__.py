"""Releases a version, keeps released ones frozen, and records corrections to them."""
