- id: specmill-generate
  name: Generated files are fresh
  entry: specmill generate --check
  language: python
  files: ^(schema/|specmill\.toml$)
  pass_filenames: false
- id: specmill-translations
  name: Translations have no errors
  entry: specmill translations status --fail-on error
  language: python
  files: ^(docs/|schema/|specmill\.toml$)
  pass_filenames: false
