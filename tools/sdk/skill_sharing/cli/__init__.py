"""The `skill-sharing` command. This package only parses arguments and prints results."""
