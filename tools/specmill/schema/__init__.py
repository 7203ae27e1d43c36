"""Reads a version's schema, resolves its references, and validates documents against it.

`load.read_schema` turns a schema of any dialect, in any number of files, into one normal form
(`model.Schema`). The rest of specmill sees only that form, so it has one meaning of "valid".

On the way in, `jsonfile` and `yamlfile` parse the files, `resolve` follows the references, and `type_names`
names the types. `validation` explains why a document is invalid, `examples` checks a version's examples,
and `detection` finds the schema files that no version reads. `values`, `keywords` and `patterns` hold what
JSON Schema itself defines.
"""
