"""The discovery and invocation clients. Import their names from `skill_sharing`."""
