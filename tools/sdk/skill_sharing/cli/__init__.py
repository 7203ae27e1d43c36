"""The `skill-sharing` command: arguments and output only."""
