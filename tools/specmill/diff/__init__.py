"""What changed between two schemas, and whom it breaks.

`edits/` finds where they differ, `judging/` has `solver/` prove what each edit does to documents, and
`findings/` groups the verdicts under the repo's settings.

For others: `compare.compare` gives a `report.Report`; `advice`, `sentences` and `render` put it into words;
`sides` chooses the versions; `manual.rules_page` documents the `rules`; `judging.versions.version_fields`
recognises the properties that name a version.
"""
