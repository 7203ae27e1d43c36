# The hooks of .pre-commit-hooks.yaml, run with the specmill of this checkout. Run `make` once first.
repos:
  - repo: local
    hooks:
      - id: specmill-generate
        name: Generated files are fresh
        entry: .venv/bin/specmill hook generate
        language: system
        files: ^(schema/|tools/|specmill\.toml$)
        pass_filenames: false
      - id: specmill-translations
        name: Translations have no errors
        entry: .venv/bin/specmill hook translations
        language: system
        files: ^(docs/|schema/|specmill\.toml$)
        pass_filenames: false
