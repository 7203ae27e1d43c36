"""The files that keep what was released: `releases.json`, the change lists and the frozen copies."""
