"""What a text says that survives translation: its numbers, code and addresses, its length and its script.

`section` is what the outline keeps, and `blocks` and `scripts` give the detail that the rules need. Their
patterns are slow to compile, so a cached report imports only `section`.
"""
