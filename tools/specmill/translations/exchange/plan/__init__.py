"""Works out what each page of a language should say, and how much of that is certain.

`bitext` sets each translated section beside the source that it was made from, and `language` finds the one
that serves each section of today's sources. `pieces` compares the two block by block, `pages` decides what is
done about it, and `rendering` writes the result.
"""
