# A protocol may lie in any folder and have any layout, so no pattern of files could tell when to run.
- id: specmill-generate
  name: Generated files are fresh
  entry: specmill hook generate
  language: python
  always_run: true
  pass_filenames: false
- id: specmill-translations
  name: Translations have no errors
  entry: specmill hook translations
  language: python
  always_run: true
  pass_filenames: false
