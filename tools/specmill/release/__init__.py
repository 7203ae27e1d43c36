"""Releases a version, keeps released versions frozen, and records corrections to them.

Reading what has been released:

- `record`: the stored files, which are `releases.json` and each release's change list.
- `releases`: the list of releases, their tags, and what each one changed.
- `frozen`: the check that nothing released has changed.

Making a release, in order:

- `proposal`: chooses its name and number, and finds the reasons to refuse it.
- `promote`: plans every file, with `schema_copy`, `specification`, `changelog` and `recording`.
- `transaction`: writes, commits and tags, so that a crash at any point can be recovered from.
- `publishing`: tags a release after its pull request is merged, and makes the GitHub release.

`recording` also serves `specmill freeze` and `specmill errata`.
"""
