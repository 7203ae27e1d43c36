"""Releases a version, keeps released ones frozen, and records corrections to them.

Other packages use these:

- `releases`: the list of releases, and what each one changed.
- `making.promote`: a release, or a release candidate.
- `merged`: tags the releases that came through a pull request.
- `recording`: puts the versions that exist into the record.
- `freeze`: checks that what was released has not changed.
- `errata`: records a correction.
- `github`: the GitHub release.
"""
