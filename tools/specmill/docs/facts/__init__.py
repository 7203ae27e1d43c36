"""What a text says that survives translation: its numbers, code and addresses, its length and its script.

`section` sums a section up for the outline. `blocks` and `scripts` give the detail that messages need.
"""
