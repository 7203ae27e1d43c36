"""The git tags of releases and of release candidates."""

import re

from specmill.core.git import Checkout
from specmill.release.numbers import FIRST, next_number, parse_number, parts
from specmill.repo.frozen import tagged_on_merge
from specmill.repo.patterns import PathPattern
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings.release import ReleaseSettings
from specmill.repo.settings.tables import read_table
from specmill.repo.version_names import without_v

_CANDIDATE = r"[0-9]+(?:[._][0-9]+)*[-._]?(?i:rc)[-._]?[0-9]{1,9}"
_FIELD = re.compile(r"\{(name|version|date)\}")


def filled(template: str, name: str, number: str, date: str) -> str:
    """A text of `[release]` with its fields filled in."""
    values = {"name": name, "version": number, "date": date}
    return _FIELD.sub(lambda field: values[field[1]], template)


def release_tag(repo: Repo, name: str, number: str, date: str) -> str:
    """The tag that a release gets."""
    if repo.layout.releases_are_tags:
        return repo.layout.tag_for(name)
    return filled(_template(repo), name, number, date)


def tag_message(number: str, date: str | None) -> str:
    return f"Schema {number}, released on {date}"


def first_number(repo: Repo) -> str:
    """The number of a first release: 1.0.0, unless pre-releases or older tags have got further."""
    pattern = PathPattern(repo.layout.settings.tags)
    names = map(pattern.version_of, all_tags(repo)) if repo.layout.releases_are_tags else ()
    taken = filter(None, (parse_number(name or "") for name in names))
    trials = (each.number for each in repo.layout.versions if each.number and each.state == "prerelease")
    awaited = (".".join(map(str, parts(number)[:3])) for number in trials)
    return max([FIRST, *awaited, *(next_number(number, "minor") for number in taken)], key=parts)


def next_candidate(repo: Repo, number: str, date: str) -> tuple[str, str]:
    """The name of the next candidate for a release of this number, such as `1.2.0-rc.3`, and its tag."""
    splits = (re.split("(?i)rc[-._]?", name) for name in candidates(repo))
    count = max((int(count) for own, count in splits if parts(own) == parts(number)), default=0)
    name = f"{number}-rc.{count + 1}"
    return name, filled(_candidate_template(repo), name, name, date)


def candidates(repo: Repo) -> dict[str, str]:
    """The tag of each release candidate, by the candidate's name."""
    # NUL is in no tag, and `re.escape` leaves it alone.
    expression = re.escape(filled(_candidate_template(repo), "\0name", "\0name", "\0date"))
    expression = expression.replace("\0name", f"({_CANDIDATE})").replace("\0date", "[-0-9]{10}")
    matches = (re.fullmatch(expression, tag) for tag in all_tags(repo))
    return {match[1]: match[0] for match in matches if match}


def candidate_tag(repo: Repo, name: str) -> str | None:
    """The tag of the candidate that has this name or this tag."""
    return next((tag for own, tag in candidates(repo).items() if name == tag or without_v(name) == own), None)


def all_tags(repo: Repo) -> list[str]:
    if not repo.checkout:
        return []
    return repo.checkout.run("for-each-ref", "--format=%(refname:strip=2)", "refs/tags").splitlines()


def is_recorded_at(repo: Repo, checkout: Checkout, ref: str, tag: str) -> bool:
    """Whether that commit holds the release that `--no-tag` made for this tag."""
    record = checkout.name((repo.layout.records / RECORD_FILE).resolve())
    return tag in tagged_on_merge(checkout.read_object(f"{ref}:{record}"))


def is_unmerged(repo: Repo, checkout: Checkout, tag: str) -> bool:
    """Whether the default branch is known to lack that release. Origin's counts before this clone's."""
    refs = (f"refs/{home}/{checkout.default_branch}" for home in ("remotes/origin", "heads"))
    ref = next(filter(checkout.resolve, refs), None)
    return bool(ref and not is_recorded_at(repo, checkout, ref, tag))


def _template(repo: Repo) -> str:
    if repo.layout.releases_are_tags:
        return repo.layout.settings.tags
    return read_table(repo.root, "release", ReleaseSettings).tag


def _candidate_template(repo: Repo) -> str:
    """Where the date is all that tells one tag from another, the candidate's name takes its place."""
    template = _template(repo)
    return template.replace("{date}", "{name}") if set(_FIELD.findall(template)) == {"date"} else template
