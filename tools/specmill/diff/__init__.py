"""Says what changed between two schemas, OLD and NEW, and whom it breaks.

`compare.compare` is the entry point, and returns a `report.Report`. It works in these steps:

1. `version_fields` gives OLD the version that NEW names, and `lineage` pairs the named types.
2. `edits` walks each pair of types side by side, and lists what differs in the text.
3. `judge` has the `solver` prove what each edit does to documents, and makes `verdicts`. `annotations` adds
   verdicts on the keywords that the walk misses, and `definitions` those on whole types and files.
4. `policy` applies the settings.
5. `changes` groups the verdicts, and gives each group its `counterexamples` and `places`.

`rules` defines every kind of change, `sentences` has the wording that they share, `render` prints a report,
and `sides` chooses the versions to compare.
"""
