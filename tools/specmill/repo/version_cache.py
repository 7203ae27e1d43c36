"""Keeps what was computed from versions for as long as the files that it read stay the same."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import msgspec

from specmill.core.cache import Cache
from specmill.core.files import digest
from specmill.repo.root import Repo
from specmill.repo.version import Version

T = TypeVar("T")


class _Kept(msgspec.Struct, Generic[T]):
    versions: str
    answers: list[dict[str, str]]
    value: T


class VersionCache(Generic[T]):
    """The results of one job, such as "outputs", for one version or for several together.

    The job must read files only through `version.source`, as `read_schema` and `read_examples` do.
    Whatever else it depends on, such as its settings, goes into `depends_on`.
    """

    def __init__(
        self, repo: Repo, job: str, value_type: type[T], *, depends_on: str = "", writable: bool = True
    ) -> None:
        self._cache = Cache(repo.root, job, writable=writable)
        self._kept_type: type[_Kept[T]] = _Kept[value_type]  # type: ignore[valid-type]
        self._depends_on = f"{repo.layout.settings} {repo.layout.example_sets} {depends_on}"

    def get(self, versions: Sequence[Version]) -> T | None:
        """The kept result, if every file that it read, or looked for, is as it was."""
        kept = self._cache.get(_key(versions), self._kept_type)
        if not kept or kept.versions != self._describe(versions):
            return None
        pairs = zip(versions, kept.answers, strict=True)
        return (
            kept.value if all(version.source.still_answers(answers) for version, answers in pairs) else None
        )

    def put(self, versions: Sequence[Version], value: T) -> T:
        """Keeps a result that this process computed from these very `Version` objects, and gives it back."""
        answers = [dict(version.source.answers) for version in versions]
        self._cache.put(_key(versions), _Kept(self._describe(versions), answers, value))
        return value

    def remember(self, versions: Sequence[Version], compute: Callable[[], T]) -> T:
        """The kept result, or else the computed one, which is then kept."""
        value = self.get(versions)
        return self.put(versions, compute()) if value is None else value

    def _describe(self, versions: Sequence[Version]) -> str:
        parts: list[str | bytes] = [self._depends_on]
        for version in versions:
            parts.append(ascii((version.is_draft, version.files, version.reach, version.source.commit)))
            if not version.source.commit:
                parts.append(ascii(list(version.mapped_examples)))
            for earlier in version.earlier(version):
                parts += [ascii(earlier.files), earlier.source.commit]
                if not earlier.source.commit:
                    parts += [earlier.source.read(path) or b"" for path in earlier.files.values()]
        return digest(*parts)


def _key(versions: Sequence[Version]) -> str:
    return ascii([version.name for version in versions])
