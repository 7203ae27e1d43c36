"""Pairs translations with their sources, tracks their state by content, and checks their structure."""
