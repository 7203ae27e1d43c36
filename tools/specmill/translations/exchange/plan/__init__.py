"""Works out what each page of a language should say, from all that the language has translated.

`bitext` pairs each translation with the source that it was made from, `assigning` finds for each section of
today's sources the translated one that serves it, and `pieces` compares the two block by block. `language`
puts these together, and `rendering` writes the result.
"""
