"""The pages of a repo in every language: their tree, their addresses and their links."""
